//! A small example frontend for Groat: the text form of Bril.
