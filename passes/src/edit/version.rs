//! Loop versioning: copies of a loop's blocks, beside the originals.
//!
//! Nothing in a copy is renamed. The pass sends edges to the copies, and then calls [`groat_ir::repair_ssa`].

use groat_ir::{Block, Body, Func};

use crate::analysis::block_size;
use crate::context::Context;

/// Pays for versions of the loop of `blocks` that add `growth` to a function, or says why not.
pub(crate) fn afford_versions(
    context: &mut Context,
    (func, body): (Func, &Body),
    blocks: &[Block],
    growth: usize,
) -> Result<(), &'static str> {
    if loop_size(body, blocks) > context.budgets().clone_size {
        return Err("the loop is too large to copy; raise `clone-size`");
    }
    context.growth.spend(func, growth).then_some(()).ok_or("its function may grow no more; raise `growth`")
}

pub(crate) fn loop_size<'a>(body: &Body, blocks: impl IntoIterator<Item = &'a Block>) -> usize {
    blocks.into_iter().map(|&block| block_size(&body[block])).sum()
}

/// Adds a copy of each block, whose edges still lead where the original's do.
pub(crate) fn copy_blocks<'a>(body: &mut Body, originals: impl IntoIterator<Item = &'a Block>) -> Vec<Block> {
    let copy = |&original: &Block| {
        let copy = body.add_block();
        body[copy] = body[original].clone();
        copy
    };
    originals.into_iter().map(copy).collect()
}
