//! Times Groat's code against C, OCaml and GHC.
