//! Turns open types into enums: closures that few functions reach, and `dyn`s that few tags reach.
//!
//! ```text
//! %f = closure @scale(%k)                %f = make Closure::scale(box %k)
//! ...                                    ...
//! %y = call %f(%x)                  =>   match %f { scale => one, negate => two }
//!                                      one(%captures: box<f64>):
//!                                        %y = call @scale(unbox %captures, %x)
//! ```
//!
//! It works on whole [flow classes](crate::analysis::flow), so a method table in the heap is closed like a local. A class with
//! one alternative needs no enum, and becomes that one's captures or payload. Captures stay in a box, for `flatten` to
//! erase. Enums lose the variants that are never built, and a `match` the arms that are never taken.

mod closures;
mod dyns;

use groat_ir::{Block, Module, Terminator, Type, TypeKind};

use crate::analysis::flow::{Flow, any_local};
use crate::context::Context;
use crate::edit::retype::{narrow_enums, retype};

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let is_sum = |ty| ty == Type::DYN || module.variants(ty).is_some();
    if !any_local(module, |ty| is_sum(ty) || matches!(module.kind(ty), TypeKind::Fn(..))) {
        return;
    }
    let mut flow = Flow::with_separate_dyns(module);
    let mut plan = dyns::plan(module, context, &mut flow);
    closures::plan(module, context, &flow, &mut plan);
    narrow_enums(module, &flow, flow.classes(), &mut plan);
    if !plan.is_empty() || has_dead_arm(module, &flow) {
        retype(module, context, &flow, plan);
    }
}

/// Whether a `match` has an arm that is never taken, other than a default that only traps.
fn has_dead_arm(module: &Module, flow: &Flow) -> bool {
    flow.bodies(module).any(|(func, body)| {
        let is_trap =
            |block: Block| body[block].insts.is_empty() && matches!(body[block].terminator, Terminator::Trap(_));
        flow.blocks(func).any(|block| match &body[block].terminator {
            Terminator::Match { arms, default, .. } => {
                let default = default.iter().filter(|edge| !is_trap(edge.block));
                arms.iter().map(|(_, edge)| edge).chain(default).any(|edge| !flow.can_run(func, edge.block))
            }
            _ => false,
        })
    })
}
