//! Generated programs of any size, for measuring and testing how Groat scales.

mod bulk;
mod ocaml;
mod shapes;

pub use bulk::Bulk;
pub use ocaml::ocaml_program;
pub use shapes::Shape;
