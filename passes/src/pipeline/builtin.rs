//! Groat's own passes, and the order in which each level runs them.

use groat_ir::{Linkage, Module};

use super::{OptLevel, Pass, Pipeline};
use crate::analysis::{functions, size};
use crate::context::{Context, Error};
use crate::edit::{edit, normalize};
use crate::transform;

/// Every pass that can be named.
pub(super) const PASSES: &[Transform] = &[
    SIMPLIFY,
    INLINE,
    WORKER_WRAPPER,
    SPECIALIZE,
    VERSION_LOOPS,
    CLOSE,
    STRICTNESS,
    ESCAPE,
    FLATTEN,
    LOOPS,
    OUTGROWTH,
];

const SIMPLIFY: Transform = Transform {
    name: "simplify",
    summary: "Folds known values and constructors, threads jumps, and removes repeated and dead code",
    run: transform::simplify::run,
};

const INLINE: Transform = Transform {
    name: "inline",
    summary: "Inlines small functions and those with one call, and turns tail calls into jumps",
    run: transform::inline::run,
};

const WORKER_WRAPPER: Transform = Transform {
    name: "worker-wrapper",
    summary: "Splits parameters, results and joins into their parts, and drops dead ones",
    run: transform::worker_wrapper::run,
};

const SPECIALIZE: Transform = Transform {
    name: "specialize",
    summary: "Copies functions for known constructors, closures, dictionaries and constants",
    run: transform::specialize::run,
};

const VERSION_LOOPS: Transform = Transform {
    name: "version-loops",
    summary: "Copies loops for the cases and tags that their variables usually have",
    run: transform::version_loops::run,
};

const ESCAPE: Transform = Transform {
    name: "escape",
    summary: "Turns refs, objects and small arrays into SSA values, and allocates them only where they escape",
    run: transform::escape::run,
};

const LOOPS: Transform = Transform {
    name: "loops",
    summary: "Removes checks by integer ranges or by one test before a loop, and forwards and hoists loads",
    run: transform::loops::run,
};

/// Each of these makes work for the others.
const ROUND: &[Transform] = &[SPECIALIZE, CLOSE, STRICTNESS, FLATTEN, WORKER_WRAPPER, ESCAPE, INLINE];

const CLOSE: Transform = Transform {
    name: "close",
    summary: "Turns closures that few functions reach, and `dyn`s that few tags reach, into enums",
    run: transform::close::run,
};

const STRICTNESS: Transform = Transform {
    name: "strictness",
    summary: "Evaluates thunks that are sure to be forced, or cheap and total, and passes their values",
    run: transform::strictness::run,
};

const FLATTEN: Transform = Transform {
    name: "flatten",
    summary: "Erases boxes in fields, elements, captures, globals and registers, a whole flow class at a time",
    run: transform::flatten::run,
};

const OUTGROWTH: Transform = Transform {
    name: "outgrowth",
    summary: "Only remarks where an integer in a loop may outgrow the encoding of `dyn`, and start to allocate",
    run: crate::explain::outgrowth::run,
};

pub(super) fn pipeline(level: OptLevel) -> Pipeline {
    let base = Pipeline::empty().with(Monomorphize);
    match level {
        OptLevel::O0 => base,
        OptLevel::O1 => base.then(&[SIMPLIFY, INLINE, WORKER_WRAPPER, ESCAPE, INLINE]),
        OptLevel::O2 => base
            .then(&[SIMPLIFY, INLINE, FLATTEN, WORKER_WRAPPER])
            .repeat(ROUND)
            .then(&[VERSION_LOOPS])
            .repeat(ROUND)
            .then(&[LOOPS, OUTGROWTH]),
    }
}

/// The one pass that takes generic code. The others run it first if they must.
pub(super) struct Monomorphize;

impl Pass for Monomorphize {
    fn name(&self) -> &str {
        "monomorphize"
    }

    fn summary(&self) -> &str {
        "Makes one copy of each generic item for each set of type arguments"
    }

    fn run(&self, module: &mut Module, _context: &mut Context) -> Result<bool, Error> {
        transform::monomorphize::run(module)
    }
}

/// A pass that takes a whole monomorphic program in normal form, and leaves `simplify` to restore that form in each
/// function that it [touches](Context::touch).
#[derive(Clone, Copy)]
pub(super) struct Transform {
    name: &'static str,
    summary: &'static str,
    run: fn(&mut Module, &mut Context),
}

impl Pass for Transform {
    fn name(&self) -> &str {
        self.name
    }

    fn summary(&self) -> &str {
        self.summary
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> Result<bool, Error> {
        let was_prepared = std::mem::take(&mut context.prepared);
        if !was_prepared {
            prepare(module, context)?;
        }
        (self.run)(module, context);
        transform::simplify::settle(module, context);
        context.prepared = true;
        Ok(context.changed)
    }
}

fn prepare(module: &mut Module, context: &mut Context) -> Result<(), Error> {
    context.changed = Monomorphize.run(module, context)?;
    crate::edit::remove_unreachable_items(module, context);
    refuse_imports(module)?;
    let mut total = 0;
    for func in functions(module) {
        total += edit(module, func, |module, body| {
            normalize(module, body);
            size(body)
        });
    }
    let growth = context.budgets().growth;
    context.allowance.get_or_insert((total + 2000).saturating_mul(growth) / 100);
    Ok(())
}

fn refuse_imports(module: &Module) -> Result<(), Error> {
    let functions = module.functions().map(|(_, item)| (item.linkage, &item.name, item.loc));
    let constants = module.constants().map(|(_, item)| (item.linkage, &item.name, item.loc));
    let globals = module.globals().map(|(_, item)| (item.linkage, &item.name, item.loc));
    match functions.chain(constants).chain(globals).find(|&(linkage, ..)| linkage == Linkage::Import) {
        Some((_, name, loc)) => {
            let message = format!("`@{name}` is imported but never defined: link the module that defines it");
            Err(Error::Refused { message, loc })
        }
        None => Ok(()),
    }
}
