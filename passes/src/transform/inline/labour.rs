//! Finds the functions that do so much in each call that the call itself costs next to nothing.
//!
//! Copying such a one saves no time, and costs more code than its size shows: each loop that it calls may then be
//! specialized and inlined for the new place too. Joining strings and comparing them are typical.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Continuation, Function, Module, Terminator, TypeKind};

use super::blocks_in_loops;
use crate::analysis::{Effects, Summaries, direct_callee, reaches_type};

/// Whether all the ways through a function loop or allocate in bulk, and its caller could learn nothing by seeing how.
pub(super) fn is_laborious(module: &Module, summaries: &Summaries, function: &Function, code: &Body) -> bool {
    let is_code = |kind| matches!(kind, TypeKind::Fn(..) | TypeKind::Lazy(_) | TypeKind::Dyn | TypeKind::Object(..));
    // The caller may know the length of a new array, or keep a new cell in registers.
    let is_revealing = |kind| is_code(kind) || matches!(kind, TypeKind::Array(_) | TypeKind::Ref(_));
    !has_quick_way(module, summaries, code)
        && !reaches_type(module, &function.params, is_code)
        && !reaches_type(module, &function.results, is_revealing)
}

/// A way that only returns a constant does not count, since that is for a rare case such as an empty list.
fn has_quick_way(module: &Module, summaries: &Summaries, code: &Body) -> bool {
    let in_loop = blocks_in_loops(code);
    let is_slow = |block: Block| {
        let called = direct_callee(&code[block].terminator).map_or(Effects::NONE, |callee| summaries.function(callee));
        let effects = code[block].insts.iter().fold(called, |all, inst| all | Effects::of(module, inst));
        in_loop[block.index()] || effects.any(Effects::DIVERGES | Effects::SIZES)
    };
    let (mut seen, mut work) = (SecondaryMap::<Block, bool>::new(), vec![Block::ENTRY]);
    while let Some(block) = work.pop() {
        if std::mem::replace(&mut seen[block], true) || is_slow(block) {
            continue;
        }
        match &code[block].terminator {
            Terminator::Return(results) if results.is_empty() || results.iter().any(|it| it.local().is_some()) => {
                return true;
            }
            Terminator::Call(call) if call.continuation == Continuation::Tail => return true,
            other => work.extend(other.edges().map(|edge| edge.block)),
        }
    }
    false
}
