//! Finds the functions that are worth inlining into themselves.

use groat_ir::Inlining;
use groat_passes::lowered::{Callee, Func, Function, Op};

/// How many times a function calls itself, if that is in several places and it may be inlined.
///
/// Most calls in such a tree are its leaves, which pay for a frame only to return.
pub(crate) fn tree_calls(func: Func, function: &Function) -> Option<usize> {
    let insts = function.body.as_ref()?.blocks.values().filter(|block| !block.cold).flat_map(|block| &block.insts);
    let calls = insts.filter(|inst| matches!(inst.op, Op::Call(Callee::Direct(callee), _) if callee == func)).count();
    (calls > 1 && function.attributes.inlining != Inlining::Never && !function.attributes.cold).then_some(calls)
}
