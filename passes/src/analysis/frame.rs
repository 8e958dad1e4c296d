//! Estimates of stack frames.
//!
//! # Note: frames
//!
//! A function's frame has room for its most demanding path, and a recursion pays for that room at every level. So code
//! that ran once at the bottom, or between two levels, must not be merged into a function that [nests] if it needs much
//! more than that function did.
//!
//! [nests]: super::CallGraph::nests

use cranelift_entity::{PrimaryMap, SecondaryMap};
use groat_ir::{Block, Body, Continuation, Local, Module, Op, Value};

use super::{TypeFacts, count_uses};

/// How many values stay out of the frame while no call is made.
const REGISTERS: usize = 14;

/// A wider value counts as this wide, so that no sum overflows.
const MAX_WIDTH: usize = 1 << 16;

/// The frame of a function, or of several that have been merged.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frame {
    words: usize,
    /// The largest frame that a recursion kept at each level before they were merged.
    repeated: Option<usize>,
}

/// For each block, how many words its call keeps in the frame.
pub(crate) type Kept = SecondaryMap<Block, usize>;

impl Frame {
    /// The frame of a body, in which a value is taken to be live from its definition to its last use, in the order
    /// of the blocks.
    pub(crate) fn of(module: &Module, body: &Body, nests: bool) -> (Self, Kept) {
        let (mut types, mut reads) = (TypeFacts::default(), count_uses(body));
        let weigh =
            |local: Local| if reads[local] > 0 { types.width(module, body[local].ty).min(MAX_WIDTH) } else { 0 };
        let widths: PrimaryMap<Local, usize> = body.locals().map(weigh).collect();
        let mut free = |value: Value| {
            let local = value.local()?;
            reads[local] -= 1;
            (reads[local] == 0).then_some(widths[local])
        };
        let (mut live, mut words, mut kept) = (0usize, 0, Kept::new());
        for block in body.blocks() {
            live += body[block].params.iter().map(|&param| widths[param]).sum::<usize>();
            for inst in &body[block].insts {
                live = live.saturating_sub(inst.args.iter().copied().filter_map(&mut free).sum());
                let is_call = matches!(inst.op, Op::Math(_) | Op::Intrinsic(_));
                words = words.max(live.saturating_sub(if is_call { 0 } else { REGISTERS }));
                live += inst.result.map_or(0, |result| widths[result]);
            }
            live = live.saturating_sub(body[block].terminator.operands().filter_map(&mut free).sum());
            if body[block].terminator.call().is_some_and(|call| call.continuation != Continuation::Tail) {
                (words, kept[block]) = (words.max(live), live);
            }
        }
        (Self { words, repeated: None }.nesting(nests), kept)
    }

    /// Whether merging it into another frame can make no difference.
    pub(crate) fn is_nothing(self) -> bool {
        self.words == 0 && self.repeated.is_none()
    }

    /// The same frame, for a function that `nests` or does not.
    pub(crate) fn nesting(self, nests: bool) -> Self {
        Self { repeated: nests.then_some(self.words), ..self }
    }

    /// The frame once `callee` has been merged in, at a call that `kept` this many words.
    pub(crate) fn with(self, kept: usize, callee: Self) -> Self {
        let words = self.words.max(kept.saturating_add(callee.words));
        Self { words, repeated: self.repeated.max(callee.repeated) }
    }

    /// Whether merging has taken the frame of a recursion past both `limit` and what it was.
    pub(crate) fn is_swollen(self, limit: usize) -> bool {
        self.repeated.is_some_and(|before| self.words > before.max(limit))
    }
}
