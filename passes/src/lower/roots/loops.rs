//! How much each loop has to do with the collector. That decides only where stores go, never which are needed.

use cranelift_entity::SecondaryMap;

use super::liveness::Outline;
use super::safepoints::Safepoint;
use crate::lowered::{Block, Body};

/// The most safepoints that a quiet loop has, all of them cold. Each saves every live pointer by itself.
const MAX_COLD_SAFEPOINTS: usize = 16;

/// The safepoints of a loop, with those of the loops inside it.
#[derive(Clone, Copy, Default)]
pub(super) struct Loop {
    cold: usize,
    has_warm: bool,
    /// Whether it makes a call in the usual course, after which registers are not worth keeping.
    pub(super) calls: bool,
}

impl Loop {
    /// Whether its usual path is to have no stores to the root stack.
    pub(super) fn is_quiet(self) -> bool {
        !self.has_warm && self.cold <= MAX_COLD_SAFEPOINTS
    }

    fn of_block(is_cold: bool, safepoints: &[Option<Safepoint>]) -> Self {
        let count = safepoints.iter().flatten().count();
        let calls = safepoints.iter().flatten().any(|&safepoint| safepoint != Safepoint::Allocation);
        if is_cold { Self { cold: count, ..Self::default() } } else { Self { cold: 0, has_warm: count > 0, calls } }
    }

    fn with(self, other: Self) -> Self {
        Self {
            cold: self.cold + other.cold,
            has_warm: self.has_warm || other.has_warm,
            calls: self.calls || other.calls,
        }
    }
}

/// A loop's header is a block that some edge goes back to, in reverse postorder.
pub(super) struct Loops {
    by_header: SecondaryMap<Block, Option<Loop>>,
    /// The header of the innermost loop round each block, other than its own.
    enclosing: SecondaryMap<Block, Option<Block>>,
}

impl Loops {
    /// Inner loops come first, and each then stands for all its blocks.
    pub(super) fn new(body: &Body, outline: &Outline) -> Self {
        let mut this = Self { by_header: SecondaryMap::new(), enclosing: SecondaryMap::new() };
        let mut merged_into = SecondaryMap::<Block, Option<Block>>::new();
        let own = |block| Loop::of_block(body.blocks[block].cold, &outline.safepoints[block]);
        for header in body.blocks.keys().rev() {
            let mut work: Vec<Block> = outline.predecessors[header].iter().copied().filter(|&p| p >= header).collect();
            if work.is_empty() {
                continue;
            }
            let mut total = own(header);
            while let Some(block) = work.pop() {
                if block <= header {
                    continue;
                }
                match merged_into[block].replace(header) {
                    Some(inner) => work.push(inner),
                    None => {
                        this.enclosing[block] = Some(header);
                        total = total.with(this.by_header[block].unwrap_or_else(|| own(block)));
                        work.extend(&outline.predecessors[block]);
                    }
                }
            }
            this.by_header[header] = Some(total);
        }
        this
    }

    pub(super) fn headed_by(&self, block: Block) -> Option<Loop> {
        self.by_header[block]
    }

    pub(super) fn contain(&self, block: Block) -> bool {
        self.by_header[block].is_some() || self.enclosing[block].is_some()
    }

    pub(super) fn is_in_quiet_loop(&self, block: Block) -> bool {
        self.by_header[block].or_else(|| self.by_header[self.enclosing[block]?]).is_some_and(Loop::is_quiet)
    }
}
