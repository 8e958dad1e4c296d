//! Turns thunks into values.
//!
//! ```text
//! %t = lazy @next(%n)                     %t = call @next(%n)
//! tail call @steps(%t)                    tail call @steps(%t)
//!                                    =>
//! fn @steps(%t: lazy<i64>) {              fn @steps(%n: i64) {
//!   %n = force %t
//! ```
//!
//! A thunk that is only forced once, where it was made, becomes a call [there](once). One that is [sure to be
//! forced](demand), or is [cheap and total](cheap), is evaluated as it is made. Then a class that is always ready
//! becomes a box, and a parameter or capture that is only forced is passed [by value](by_value).
//!
//! A failure moves only if the thunk is `movable`, and never past output, a write, a trap or a `throw`.

mod by_value;
mod cheap;
mod demand;
mod effects;
mod handover;
mod once;

use std::mem::replace;

use groat_ir::{Block, Body, Call, Callee, Continuation, Func, Inst, Local, Module, Op, Terminator, TypeKind};

use crate::analysis::bodies;
use crate::analysis::flow::{Class, Flow, any_local};
use crate::context::{Budgets, Context};
use crate::edit::retype::{Change, Plan, retype};
use crate::edit::{Cursor, edit, normalize};
use crate::transform::simplify::repeat;
use cheap::Evaluated;
use demand::Demand;
use handover::Handover;

/// Evaluating one thunk early can clear the way for the next.
pub(crate) fn run(module: &mut Module, context: &mut Context) {
    repeat(module, context, step);
}

fn step(module: &mut Module, context: &mut Context) -> bool {
    if !any_local(module, |ty| matches!(module.kind(ty), TypeKind::Lazy(_))) {
        return false;
    }
    once::call_in_place(module, context);
    let facts = Facts::new(module, context.budgets());
    if evaluate_early(module, context, &facts) {
        // A cheap thunk may allocate only because its own cell goes, so nothing may come between the two steps.
        unwrap_ready(module, context, &Flow::new(module));
        return true;
    }
    let changed = unwrap_ready(module, context, &facts.flow) || by_value::pass(module, context, &facts);
    if !changed {
        facts.demand.explain(module, context);
        explain_ready(module, context);
    }
    changed
}

fn explain_ready(module: &Module, context: &mut Context) {
    for (func, body) in bodies(module) {
        for inst in body.insts().filter(|inst| inst.op == Op::Ready) {
            let message = "this value stays a thunk, because it goes to the same places as thunks that are still lazy";
            context.missed(&module[func], inst.loc, message);
        }
    }
}

/// A parameter of a function or a block that holds a thunk, or the result of `lazy`.
type Binding = (Func, Local);

/// What one round knows.
struct Facts {
    flow: Flow,
    handover: Handover,
    demand: Demand,
    evaluated: Evaluated,
}

impl Facts {
    fn new(module: &Module, budgets: &Budgets) -> Self {
        let (flow, handover) = (Flow::new(module), Handover::new(module));
        let (demand, evaluated) =
            (Demand::new(module, budgets, &flow), Evaluated::new(module, budgets, &flow, &handover));
        Self { flow, handover, demand, evaluated }
    }
}

/// Makes each thunk that is cheap or sure to be forced from its value, and leaves normal form intact.
fn evaluate_early(module: &mut Module, context: &mut Context, facts: &Facts) -> bool {
    let Facts { flow, demand, evaluated, .. } = facts;
    let mut work = Vec::new();
    for (func, body) in flow.bodies(module) {
        let mut early = rustc_hash::FxHashSet::default();
        for inst in flow.blocks(func).flat_map(|block| &body[block].insts) {
            let (Op::Lazy(..), Some(thunk)) = (inst.op, inst.result) else { continue };
            let reason = match evaluated.holds(flow, (func, thunk)) {
                true => "it is cheap and cannot fail",
                false if demand.is_strict((func, thunk)) => "it is sure to be forced",
                false => continue,
            };
            context.done(&module[func], inst.loc, format!("evaluated this thunk at once, because {reason}"));
            early.insert(thunk);
        }
        if !early.is_empty() {
            work.push((func, early));
        }
    }
    for (func, early) in &work {
        edit(module, *func, |module, body| {
            body.blocks().for_each(|block| evaluate(module, body, block, |thunk| early.contains(&thunk)));
            normalize(module, body);
        });
        context.touch(*func);
    }
    !work.is_empty()
}

fn evaluate(module: &Module, body: &mut Body, block: Block, is_early: impl Fn(Local) -> bool) {
    // From the last to the first, so that each split leaves the earlier ones where they were.
    for index in (0..body[block].insts.len()).rev() {
        let Inst { op: Op::Lazy(function, _), result: Some(thunk), loc, .. } = body[block].insts[index] else {
            continue;
        };
        if is_early(thunk) {
            let next = Cursor::new(module, body, block).split(index);
            let value = body.add_param(next, module.type_arguments(body[thunk].ty)[0], None);
            let lazy = replace(&mut body[next].insts[0], Inst::new(Op::Ready, [value.into()], Some(thunk), loc));
            let continuation = Continuation::Next { next: next.into(), handler: None };
            let call = Call { callee: Callee::Direct(function), args: lazy.args, continuation };
            (body[block].terminator, body[block].loc) = (Terminator::Call(call), loc);
        }
    }
}

/// Whether a thunk of `class` that is always ready can be its value, with no box in its place.
fn holds_pointer(module: &Module, flow: &Flow, class: Class) -> bool {
    let TypeKind::Lazy(value) = module.kind(flow.ty(class)) else { return false };
    matches!(module.kind(value), TypeKind::Box(_) | TypeKind::Fn(..))
}

/// Turns the classes of thunks that are always ready into boxes.
fn unwrap_ready(module: &mut Module, context: &mut Context, flow: &Flow) -> bool {
    let mut plan = Plan::new();
    for (class, sources) in flow.sources().iter() {
        if !sources.is_empty() && sources.iter().all(|source| source.op == Op::Ready) && !flow.is_pinned(class) {
            plan[class] = Some(if holds_pointer(module, flow, class) { Change::Erase } else { Change::Box });
        }
    }
    let found = !plan.is_empty();
    if found {
        retype(module, context, flow, plan);
    }
    found
}
