//! Compiles a program's functions, on several threads if it is large.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_frontend::FunctionBuilderContext;
use cranelift_module::{FuncId, ModuleReloc};
use groat_passes::lowered::{Body, Func, Program};

use super::failed;
use super::target::Target;
use super::translate::translate;
use crate::{Error, Options};

/// A thread is started for at least this many instructions.
const INSTRUCTIONS_PER_THREAD: usize = 1000;

/// The machine code of one function.
pub(super) struct Code {
    pub(super) func: Func,
    pub(super) alignment: u64,
    pub(super) bytes: Vec<u8>,
    /// Their targets are encoded [`Symbol`](super::symbol::Symbol)s.
    pub(super) relocations: Vec<ModuleReloc>,
}

impl Code {
    /// Compiles the function in `context`, and leaves that empty.
    pub(super) fn compile(func: Func, target: &Target, context: &mut Context) -> Result<Self, Error> {
        context.compile(&*target.isa, &mut ControlPlane::default()).map_err(|error| failed(&error.inner))?;
        let buffer = &context.compiled_code().expect("it was just compiled").buffer;
        let id = FuncId::from_u32(func.as_u32());
        let relocation = |reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, id);
        let relocations = buffer.relocs().iter().map(relocation).collect();
        let code = Self { func, alignment: buffer.alignment.into(), bytes: buffer.data().to_vec(), relocations };
        context.clear();
        Ok(code)
    }
}

/// The functions that have code, in order.
pub(super) fn definitions(program: &Program) -> impl Iterator<Item = (Func, &Body)> {
    program.functions.iter().filter_map(|(func, function)| Some((func, function.body.as_ref()?)))
}

/// The code of each definition, in order. Each depends on the program alone, and so not on the number of threads.
pub(super) fn compile(program: &Program, target: &Target, options: &Options) -> Result<Vec<Code>, Error> {
    let size = |body: &Body| body.blocks.values().map(|block| block.insts.len() + 1).sum::<usize>();
    let mut jobs: Vec<_> = definitions(program).map(|job| (size(job.1), job)).collect();
    // The largest go first, so that no thread is left with one at the end.
    jobs.sort_by_key(|&(size, _)| std::cmp::Reverse(size));

    let next = AtomicUsize::new(0);
    let work = || {
        let (mut context, mut scratch) = (Context::new(), FunctionBuilderContext::new());
        let mut done = Vec::new();
        while let Some(&(_, definition)) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            translate(program, target, definition, &mut context.func, &mut scratch);
            done.push(Code::compile(definition.0, target, &mut context)?);
        }
        Ok::<_, Error>(done)
    };

    let worthwhile = jobs.iter().map(|(size, _)| size).sum::<usize>() / INSTRUCTIONS_PER_THREAD;
    let allowed = || options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let threads = if worthwhile > 1 { allowed().min(worthwhile).min(jobs.len()) } else { 1 };
    thread::scope(|scope| {
        // The share of a thread that cannot be started falls to the others.
        let others: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, work)).collect();
        let mut code = work()?;
        for other in others {
            code.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        code.sort_by_key(|code| code.func);
        Ok(code)
    })
}
