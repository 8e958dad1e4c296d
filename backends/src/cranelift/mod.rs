//! The Cranelift backend.
//!
//! [`translate`] turns one function into CLIF, and [`compile`] all of them into machine code, by way of Cranelift's
//! optimizer and [`polish`]. [`define`] then puts that in an [`object`] file or in the memory of a [`jit`].

mod compile;
mod define;
mod jit;
mod object;
mod polish;
mod stubs;
mod symbol;
mod target;
mod translate;

use std::ffi::OsString;
use std::fmt::Display;
use std::path::Path;

use cranelift_codegen::ir;
use cranelift_frontend::FunctionBuilderContext;
use groat_passes::lowered::{Linkage, Program};

pub use self::jit::{Jit, JitOptions};
use self::target::{Destination, Target};
use crate::backend::{run_executable, shell_status};
use crate::{Artifact, Backend, Collector, Error, Options};

/// The backend that compiles quickly, for the processor that it runs on. It needs the C compiler only as a linker.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cranelift;

impl Backend for Cranelift {
    fn name(&self) -> &str {
        "cranelift"
    }

    fn text_format(&self) -> &str {
        "clif"
    }

    fn emit(&self, program: &Program, options: &Options) -> Result<String, Error> {
        let target = Target::new(options, Destination::File)?;
        let mut scratch = FunctionBuilderContext::new();
        let functions = compile::definitions(program).map(|definition| {
            let mut clif = ir::Function::new();
            translate::translate(program, &target, definition, &mut clif, &mut scratch);
            format!("; @{}\n{clif}", program.functions[definition.0].name.escape_debug())
        });
        Ok(functions.collect::<Vec<_>>().join("\n"))
    }

    fn build(&self, program: &Program, options: &Options, artifact: Artifact, output: &Path) -> Result<(), Error> {
        object::build(program, options, artifact, output)
    }

    /// Runs the program in a child process. It needs the linker only to find foreign code.
    fn run(&self, program: &Program, options: &Options, args: &[OsString]) -> Result<i32, Error> {
        let has_externs = program.functions.values().any(|function| matches!(function.linkage, Linkage::Extern { .. }));
        if has_externs || !options.c_arguments.is_empty() || options.collector != Collector::Builtin {
            return run_executable(self, program, options, args);
        }
        jit::child::run(program, options, args).map(shell_status)
    }
}

fn failed(cause: impl Display) -> Error {
    Error::Other(format!("Cranelift failed: {cause}"))
}
