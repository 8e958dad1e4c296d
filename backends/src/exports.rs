//! Keeps Groat's own calls from reaching a client's export.
//!
//! C has one namespace, so an export named `pow` or `malloc` would replace the C library's function for the program and
//! its runtime too. Where nothing can call an export by its name, it gets another symbol. Where something can, such a
//! name is refused.

use std::borrow::Cow;

use groat_ir::UnaryOp;
use groat_passes::lowered::{Linkage, Op, Program, Scalar};
use rustc_hash::FxHashSet;

use crate::{Artifact, Collector, Error, Options};

/// What the runtime and a C program's start use, and what a compiler or the C library may call on their behalf.
const RUNTIME_SYMBOLS: &str = include_str!("runtime/symbols.txt");

/// What Boehm's collector uses besides, apart from names that start with `GC_`, `pthread_` or `sem_`.
const BOEHM_SYMBOLS: &str = "_end _setjmp abort close data_start dl_iterate_phdr dlopen fcntl getcontext getenv \
    getpagesize getpid gnu_get_libc_version lseek open read sbrk sched_yield select sigdelset sigfillset signal \
    sigsuspend strtol strtoul uname usleep write";

/// The program to compile into an artifact, or into text if there is none.
pub(crate) fn arrange<'a>(
    program: &'a Program,
    options: &Options,
    artifact: Option<Artifact>,
) -> Result<Cow<'a, Program>, Error> {
    let mut arranged = Cow::Borrowed(program);
    if program.exports.is_empty() {
        return Ok(arranged);
    }
    let is_alone = artifact == Some(Artifact::Executable) && options.c_arguments.is_empty();
    let is_library = artifact == Some(Artifact::Object) || program.main.is_none();
    let calls_out = program.functions.values().any(|function| matches!(function.linkage, Linkage::Extern { .. }));
    let math = math_symbols(program);
    for export in &program.exports {
        let is_taken = math.contains(&export.name) || is_used_by_runtime(&export.name, options.collector);
        if is_taken && !is_alone && (is_library || calls_out) {
            return Err(Error::ExportName(export.name.clone()));
        }
        if is_taken || is_alone {
            arranged.to_mut().functions[export.wrapper].name = format!("groat_export_{}", export.name);
        }
    }
    Ok(arranged)
}

fn is_used_by_runtime(name: &str, collector: Collector) -> bool {
    let fortified = name.strip_prefix("__").and_then(|name| name.strip_suffix("_chk"));
    let is_in = |list: &str| list.split_whitespace().any(|symbol| symbol == fortified.unwrap_or(name));
    let is_boehms = || is_in(BOEHM_SYMBOLS) || ["GC_", "pthread_", "sem_"].iter().any(|start| name.starts_with(start));
    is_in(RUNTIME_SYMBOLS) || collector == Collector::Boehm && is_boehms()
}

/// The functions of `libm` that the program's instructions may become, on a processor that has none for them.
fn math_symbols(program: &Program) -> FxHashSet<String> {
    let mut symbols = FxHashSet::default();
    for body in program.functions.values().flat_map(|function| &function.body) {
        for inst in body.blocks.values().flat_map(|block| &block.insts) {
            let names: &[&str] = match inst.op {
                Op::Math(function, ..) => &[function.name()],
                Op::Unary(op @ (UnaryOp::Sqrt | UnaryOp::Floor | UnaryOp::Ceil), _) => &[op.name()],
                Op::Unary(UnaryOp::FTrunc, _) => &["trunc"],
                Op::Unary(UnaryOp::Nearest, _) => &["rint", "nearbyint"],
                _ => continue,
            };
            let is_narrow = inst.results().iter().any(|&result| body.locals[result].scalar == Scalar::F32);
            symbols.extend(names.iter().map(|name| format!("{name}{}", if is_narrow { "f" } else { "" })));
        }
    }
    symbols
}
