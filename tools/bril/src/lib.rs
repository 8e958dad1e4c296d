//! A small example frontend: it turns the text form of [Bril](https://capra.cs.cornell.edu/bril/) into Groat IR.
//!
//! It is as naive as a first compiler, and uses only the public API of `groat_ir`.
//!
//! ```
//! use groat_ir::{host::Host, interp};
//!
//! let source = "@main(n: int) { square: int = mul n n; print square; }";
//! let module = groat_bril::compile("square.bril", source, groat_bril::Values::Boxed)?;
//! assert_eq!(interp::run(&module, Host::new().args(["12"]), Default::default()).stdout, b"144\n");
//! # Ok::<(), groat_ir::Diagnostic>(())
//! ```

mod operators;
mod parse;
mod syntax;
#[cfg(test)]
mod tests;
mod translate;
mod unset;
mod values;

use groat_ir::{Diagnostic, Module};

pub use values::Values;

/// Compiles a whole program. `file` is the name that its locations get.
pub fn compile(file: &str, source: &str, values: Values) -> Result<Module, Diagnostic> {
    let functions = parse::program(source);
    functions.and_then(|functions| translate::program(file, &functions, values)).map_err(|error| {
        let syntax::Word { text, line, column } = error.at;
        let diagnostic = Diagnostic::error(error.message).at_position(file, line, column);
        diagnostic.underline(text.chars().count()).with_source(file, source)
    })
}
