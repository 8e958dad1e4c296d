//! Generated programs of any size, for measuring and testing how Groat scales.

mod ocaml;
mod shapes;

pub use ocaml::ocaml_program;
pub use shapes::Shape;
