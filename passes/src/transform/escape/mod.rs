//! Turns refs, objects and small arrays, here all called *cells*, into SSA values.
//!
//! ```text
//! %count = new 0                           %n = call @walk.lent(%tree, 0)
//! call @walk(%tree, %count)                branch %rare, keep, done
//! branch %rare, keep, done         =>    keep:
//! keep:                                    %count = new %n
//! set_global @kept, %count                 set_global @kept, %count
//! ```
//!
//! A cell is *virtual*, a variable for each field, from its allocation until it escapes: there it is allocated, so no
//! path gains an allocation. It stays virtual through a block parameter that takes it over, and through a call that
//! only [borrows](lending) it. [Globals](globals) lose a level of indirection in the same way.
//!
//! An array needs a constant length and constant indices. A cell that is returned, or made in a `rec` group, stays.

mod cells;
mod globals;
mod lending;
mod plan;
mod rewrite;
mod variants;

use groat_ir::{Body, Func, Loc, Module, Op};
use indexmap::IndexMap;

use crate::analysis::bodies;
use crate::context::Context;
use crate::transform::simplify::repeat;
use lending::Lending;
use plan::Plan;
use variants::Variants;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let mut variants = Variants::default();
    let mut refusals = IndexMap::new();
    // Each step frees the cells that were held by those of the last.
    repeat(module, context, |module, context| {
        variants.forget_removed(module);
        replace_cells(module, context, &mut variants, &mut refusals) || globals::unwrap_globals(module, context)
    });
    for (func, refusals) in refusals.into_iter().filter(|&(func, _)| module.function(func).is_some()) {
        refusals.into_iter().for_each(|(loc, message)| context.missed(&module[func], loc, message));
    }
}

fn replace_cells(
    module: &mut Module,
    context: &mut Context,
    variants: &mut Variants,
    refusals: &mut IndexMap<Func, Vec<(Loc, String)>>,
) -> bool {
    let allocates = |body: &Body| body.insts().any(|inst| matches!(inst.op, Op::New | Op::ArrayOf | Op::NewArray));
    let owners: Vec<Func> = bodies(module).filter(|(_, body)| allocates(body)).map(|(func, _)| func).collect();
    if owners.is_empty() {
        return false;
    }
    let lending = Lending::new(module, context.budgets());
    // Variants are copied from the bodies that `lending` describes, so none changes until all are done.
    let mut rewritten = Vec::new();
    for func in owners {
        for loans in [Some(&lending), None] {
            let original = module[func].body.as_ref().expect("an owner has code");
            let (plan, refused) = Plan::for_owner(module, original, loans, context.budgets());
            refusals.insert(func, refused);
            if plan.is_empty() {
                break;
            }
            let (body, replaced) = (original.clone(), plan.replaced().collect::<Vec<_>>());
            if let Some(bodies) = variants.rewrite(module, context, &lending, func, body, plan) {
                rewritten.extend(bodies);
                replaced.into_iter().for_each(|(loc, message)| context.done(&module[func], loc, message));
                break;
            }
        }
    }
    let changed = !rewritten.is_empty();
    for (func, body) in rewritten {
        module[func].body = Some(body);
        context.touch(func);
    }
    changed
}
