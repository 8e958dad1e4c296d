//! Compiles a program's functions, on several threads if it is large.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::{CodegenError, Context};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_module::{FuncId, ModuleReloc};
use groat_passes::lowered::{Body, Func, Program};
use indexmap::IndexSet;

use super::polish::polish;
use super::symbol::Symbol;
use super::target::Target;
use super::translate::translate;
use super::{failed, stubs};
use crate::{Error, Options, parallel};

/// A thread is started for at least this many instructions.
const INSTRUCTIONS_PER_THREAD: usize = 1000;

/// The machine code of one function.
pub(super) struct Code {
    pub(super) symbol: Symbol,
    pub(super) alignment: u64,
    pub(super) bytes: Vec<u8>,
    /// Their targets are encoded [`Symbol`]s.
    pub(super) relocations: Vec<ModuleReloc>,
}

impl Code {
    /// Compiles the function in `context`, and leaves that empty.
    pub(super) fn compile(symbol: Symbol, target: &Target, context: &mut Context) -> Result<Self, Error> {
        if let Some(optimizer) = &target.optimizer {
            context.optimize(&**optimizer, &mut ControlPlane::default()).map_err(explain)?;
            polish(context);
        }
        context.compile(&*target.isa, &mut ControlPlane::default()).map_err(|error| explain(error.inner))?;
        let buffer = &context.compiled_code().expect("it was just compiled").buffer;
        // Only a handler of Cranelift's own exceptions would refer to the function by this.
        let id = FuncId::from_u32(0);
        let relocation = |reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, id);
        let relocations = buffer.relocs().iter().map(relocation).collect();
        let code = Self { symbol, alignment: buffer.alignment.into(), bytes: buffer.data().to_vec(), relocations };
        context.clear();
        Ok(code)
    }
}

/// A plain `CodegenError` does not say what the verifier found.
fn explain(error: CodegenError) -> Error {
    if let CodegenError::Verifier(faults) = error { failed(faults) } else { failed(error) }
}

/// The functions that have code, in order.
pub(super) fn definitions(program: &Program) -> impl Iterator<Item = (Func, &Body)> {
    program.functions.iter().filter_map(|(func, function)| Some((func, function.body.as_ref()?)))
}

/// The number of instructions and terminators.
fn size(body: &Body) -> usize {
    body.blocks.values().map(|block| block.insts.len() + 1).sum()
}

/// The code of each definition, and of the refills that those use.
pub(super) fn compile(program: &Program, target: &Target, options: &Options) -> Result<Vec<Code>, Error> {
    let mut code = compile_definitions(program, target, options)?;
    let used = code.iter().flat_map(|code| &code.relocations).filter_map(|reloc| Symbol::decode(&reloc.name));
    for symbol in used.collect::<IndexSet<_>>() {
        if let Symbol::Refill(bytes, kind) = symbol {
            let mut context = Context::for_function(stubs::refill(program, target, bytes, kind));
            code.push(Code::compile(symbol, target, &mut context)?);
        }
    }
    Ok(code)
}

/// Each function's code depends on the program alone, and so not on the number of threads.
fn compile_definitions(program: &Program, target: &Target, options: &Options) -> Result<Vec<Code>, Error> {
    let mut jobs: Vec<_> = definitions(program).map(|job| (size(job.1), job)).collect();
    // The largest go first, so that no thread is left with one at the end.
    jobs.sort_by_key(|&(size, _)| std::cmp::Reverse(size));

    let worthwhile = jobs.iter().map(|(size, _)| size).sum::<usize>() / INSTRUCTIONS_PER_THREAD;
    let scratch = || (Context::new(), FunctionBuilderContext::new());
    let mut code = parallel::run(options, worthwhile, &jobs, scratch, |(context, scratch), &(_, definition)| {
        translate(program, target, definition, &mut context.func, scratch);
        Code::compile(Symbol::Func(definition.0), target, context)
    })?;
    code.sort_by_key(|code| code.symbol.encode().index);
    Ok(code)
}
