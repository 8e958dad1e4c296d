//! Generated programs of any size, for measuring and testing how Groat scales.

mod shapes;

pub use shapes::{Shape, ocaml_program};
