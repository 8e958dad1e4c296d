//! A large example frontend: it compiles one file in a subset of OCaml to generic Groat IR.
//!
//! It uses only the public API of `groat_ir`, and leaves every optimization to Groat. The stages are `syntax`, `infer`
//! (which builds the tree in `typed`) and `emit`.
//!
//! ```
//! use groat_ir::{host::Host, interp};
//!
//! let source = r#"let () = List.iter (Printf.printf "%d ") (List.sort compare [3; 1; 2])"#;
//! let module = groat_ml::compile("sort.ml", source)?;
//! assert_eq!(interp::run(&module, Host::new(), Default::default()).stdout, b"1 2 3 ");
//! # Ok::<(), groat_ir::Diagnostic>(())
//! ```

mod emit;
mod error;
mod infer;
mod prelude;
mod syntax;
mod typed;

use std::{panic, thread};

use groat_ir::{Diagnostic, Module};

use error::{Error, FileId, NESTING_LIMIT, Pos};

/// The stack that input at the nesting limit can need, with room to spare in a debug build.
const STACK_SIZE: usize = NESTING_LIMIT as usize * 64 * 1024;

/// Compiles a whole program. `file` is the name that its locations get.
///
/// The work is done on a thread of its own, so it asks nothing of the caller's stack.
pub fn compile(file: &str, source: &str) -> Result<Module, Diagnostic> {
    let (names, texts): (Vec<&str>, Vec<&str>) = prelude::FILES.iter().copied().chain([(file, source)]).unzip();
    let compiled = thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || translate(&names, source));
        thread.map(|thread| thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    });
    let compiled = compiled.map_err(|cause| Diagnostic::error(format!("cannot start a thread: {cause}")))?;
    compiled.map_err(|Error { pos, message }| {
        let (name, text) = (names[usize::from(pos.file.0)], texts[usize::from(pos.file.0)]);
        Diagnostic::error(message).at_position(name, pos.line, pos.column).underline(1).with_source(name, text)
    })
}

fn translate(files: &[&str], source: &str) -> error::Result<Module> {
    let file = FileId(prelude::FILES.len() as u8);
    let start = Pos { file, line: 1, column: 1 };
    let program = infer::check(&prelude::items()?, &syntax::parse(file, source)?, start)?;
    emit::emit(&program, files, start)
}
