//! Which classes of closures become enums.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Callee, Module, Op, Type};

use crate::analysis::flow::{Class, Flow};
use crate::context::Context;
use crate::edit::retype::{Alternative, Change, Plan};

/// Roughly the size of one arm of a dispatch.
const ARM_SIZE: usize = 4;

pub(super) fn plan(module: &Module, context: &mut Context, flow: &Flow, plan: &mut Plan) {
    let mut calls = SecondaryMap::<Class, usize>::new();
    for (func, body) in flow.bodies(module) {
        for block in flow.blocks(func) {
            if body[block].terminator.call().is_some_and(|call| matches!(call.callee, Callee::Closure(_))) {
                calls[flow.subject(func, body, block)] += 1;
            }
        }
    }
    let payloads = flow.parts(flow.open()).map(|(_, payload)| payload.index());
    let in_payload =
        flow.containment(module, |class| flow.ty(class) == Type::DYN && class != flow.open()).reached(payloads);
    for (class, sources) in flow.sources().iter() {
        let mut alternatives: Vec<Alternative> = (sources.iter())
            .filter_map(|source| match source.op {
                Op::Closure(instance) => Some(Alternative::Closure(instance.func, source.operands)),
                _ => None,
            })
            .collect();
        alternatives.sort_unstable();
        alternatives.dedup();
        let refusal = match alternatives.len() {
            0 => continue,
            _ if flow.is_pinned(class) => Some("an export or an extern can see it".into()),
            2.. if in_payload[class.index()] => {
                Some("it is carried by a `dyn`, which would need a cell for an enum".into())
            }
            count if count > context.budgets().closed_cases => {
                Some(format!("it meets {count} functions in one slot, which is more than the budget `closed-cases`"))
            }
            count => (!context.growth.spend_widely((count - 1) * calls[class] * ARM_SIZE))
                .then(|| "a `match` at each of its calls would pass the budget `growth`".into()),
        };
        for (func, loc) in sources.iter().filter_map(|source| source.site) {
            match &refusal {
                Some(reason) => context.missed(&module[func], loc, format!("this closure stays, because {reason}")),
                None => context.done(&module[func], loc, "made the calls of this closure direct"),
            }
        }
        if refusal.is_none() {
            plan[class] = Some(Change::Close(alternatives));
        }
    }
}
