//! A large example frontend for Groat: a subset of OCaml.
