//! How often the paths from a definition pass the places that need its value whole.

use groat_ir::{Block, Body, Cfg, Terminator};
use rustc_hash::FxHashSet;

/// How many blocks a failing path may take to get to its trap or throw: enough to build a message.
const FAILURE_LENGTH: usize = 4;

/// How many times a value is needed for each time that it is defined.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Demand {
    /// Never more than once, and on some path not at all.
    Sometimes,
    /// Once on each path, unless that path fails.
    Once,
    /// More than once on some path.
    #[default]
    Many,
}

/// The demand on a value that is defined in `definition`, given the block of each use that needs it. It is
/// unknown if more than `reach` blocks lie between them.
pub(super) fn demand(body: &Body, cfg: &Cfg, definition: Block, needs: &[Block], reach: usize) -> Option<Demand> {
    match *needs {
        [] => return Some(Demand::Sometimes),
        [only] if only == definition => return Some(Demand::Once),
        _ => {}
    }
    let needing: FxHashSet<Block> = needs.iter().copied().collect();
    if needing.len() < needs.len() {
        return Some(Demand::Many);
    }
    // The blocks from whose start a path leads to a need, without passing the definition again.
    let mut ahead = FxHashSet::default();
    let mut work = needs.to_vec();
    while let Some(block) = work.pop() {
        if block != definition && ahead.insert(block) {
            let predecessors = cfg.predecessors(block);
            reach.checked_sub(ahead.len() + predecessors.len())?;
            if predecessors.iter().any(|from| needing.contains(from)) {
                return Some(Demand::Many);
            }
            work.extend(predecessors);
        }
    }
    let undecided = ahead.iter().chain([&definition]).filter(|block| !needing.contains(block));
    let mut exits = undecided.flat_map(|&block| body[block].terminator.edges()).map(|edge| edge.block);
    let may_skip = exits.any(|next| !ahead.contains(&next) && !fails(body, next));
    Some(if may_skip { Demand::Sometimes } else { Demand::Once })
}

/// Whether `block` soon and surely traps or throws.
fn fails(body: &Body, block: Block) -> bool {
    let onward = |&block: &Block| match &body[block].terminator {
        end @ (Terminator::Jump(_) | Terminator::Call(_)) => end.edges().next().map(|edge| edge.block),
        _ => None,
    };
    let mut path = std::iter::successors(Some(block), onward).take(FAILURE_LENGTH);
    path.any(|block| matches!(body[block].terminator, Terminator::Trap(_) | Terminator::Throw(_)))
}
