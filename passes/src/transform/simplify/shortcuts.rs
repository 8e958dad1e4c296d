//! Shortens paths through blocks that have no instructions.

use groat_ir::{Block, Body, Call, Callee, Cfg, Continuation, Edge, Module, Terminator, Value};
use rustc_hash::FxHashSet;

use super::Change;

/// Works from the last block to the first, so that each shortcut can use those that lie beyond it.
pub(super) fn take(module: &Module, body: &mut Body, cfg: &Cfg) -> Change {
    let mut change = Change::Nothing;
    for &block in cfg.preorder().iter().rev() {
        let merged = merge_arms(module, body, &body[block].terminator);
        let terminator = merged.as_ref().unwrap_or(&body[block].terminator);
        let shorter = match terminator {
            Terminator::Jump(edge) => skip_join(body, cfg, edge),
            Terminator::Call(call) => as_tail_call(module, body, call),
            Terminator::Match { .. } => absorb_default(body, terminator),
            _ => None,
        };
        if let Some(shorter) = shorter.or(merged) {
            body[block].terminator = shorter;
            change = Change::Graph;
        }
    }
    change
}

fn bare(body: &Body, block: Block) -> Option<&Terminator> {
    body[block].insts.is_empty().then(|| &body[block].terminator)
}

/// What all the arms of a test do, if they do the same or only spell out its answer.
fn merge_arms(module: &Module, body: &Body, test: &Terminator) -> Option<Terminator> {
    if !matches!(test, Terminator::Branch { .. } | Terminator::Switch { .. } | Terminator::Match { .. }) {
        return None;
    }
    let outcome = |edge: &Edge| {
        let end = bare(body, edge.block).filter(|end| matches!(end, Terminator::Jump(_) | Terminator::Return(_)))?;
        let is_yielded = |value: Value| value.local().is_some_and(|local| body[edge.block].params.contains(&local));
        (!end.operands().any(is_yielded)).then_some(end)
    };
    let mut outcomes = test.edges().map(outcome);
    let mut merged = outcomes.next()??.clone();
    if let Terminator::Branch { condition, .. } = test {
        let mut other = outcomes.next()??.clone();
        for (then, otherwise) in merged.operands_mut().zip(other.operands_mut()) {
            if [*then, *otherwise].map(|value| module.as_literal(value)) == [true, false].map(|b| Some(b.into())) {
                (*then, *otherwise) = (*condition, *condition);
            }
        }
        return (merged == other).then_some(merged);
    }
    // With one arm, a jump may be all that keeps its fields in scope.
    (test.edges().count() > 1 && outcomes.all(|other| other == Some(&merged))).then_some(merged)
}

/// What a join does, if it only jumps on or returns and nothing further uses its parameters.
fn skip_join(body: &Body, cfg: &Cfg, edge: &Edge) -> Option<Terminator> {
    let mut onward = match bare(body, edge.block)? {
        Terminator::Jump(next) if cfg.dominates(edge.block, next.block) || cfg.is_header(edge.block) => return None,
        end @ (Terminator::Jump(_) | Terminator::Return(_)) => end.clone(),
        _ => return None,
    };
    let params = &body[edge.block].params;
    for operand in onward.operands_mut() {
        if let Some(position) = params.iter().position(|&param| *operand == param.into()) {
            *operand = edge.args[position];
        }
    }
    Some(onward)
}

/// A call through a closure is left alone: as a tail call it might close a cycle, which costs more in C.
fn as_tail_call(module: &Module, body: &Body, call: &Call) -> Option<Terminator> {
    let (Callee::Direct(callee), Continuation::Next { next, handler: None }) = (call.callee, &call.continuation) else {
        return None;
    };
    let Terminator::Return(results) = bare(body, next.block)? else { return None };
    let returns_results = results.iter().copied().eq(body[next.block].params.iter().map(|&param| param.into()));
    let is_extern = matches!(module[callee.func].linkage, groat_ir::Linkage::Extern(_));
    (returns_results && !is_extern).then(|| Terminator::Call(Call { continuation: Continuation::Tail, ..call.clone() }))
}

/// One match in place of two, where the default of the first matches the same value again.
fn absorb_default(body: &Body, outer: &Terminator) -> Option<Terminator> {
    let Terminator::Match { value, arms, default: Some(default) } = outer else { return None };
    let Terminator::Match { value: again, arms: later, default } = bare(body, default.block)? else { return None };
    (value == again).then(|| {
        let taken: FxHashSet<_> = arms.iter().map(|&(case, _)| case).collect();
        let arms = arms.iter().chain(later.iter().filter(|(case, _)| !taken.contains(case))).cloned().collect();
        Terminator::Match { value: *value, arms, default: default.clone() }
    })
}
