//! Places in a body, and notes that hold from one of them on.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Cfg, Inst};
use smallvec::SmallVec;

/// The point before an instruction, by its index, or before the terminator, which has the index after the last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    pub(crate) block: Block,
    pub(crate) index: usize,
}

impl Place {
    pub(crate) fn start(block: Block) -> Self {
        Self { block, index: 0 }
    }

    pub(crate) fn end(body: &Body, block: Block) -> Self {
        Self { block, index: body[block].insts.len() }
    }

    /// Each instruction of `block`, with the place before it.
    pub(crate) fn each(body: &Body, block: Block) -> impl Iterator<Item = (Self, &Inst)> {
        body[block].insts.iter().enumerate().map(move |(index, inst)| (Self { block, index }, inst))
    }

    pub(crate) fn next(self) -> Self {
        Self { index: self.index + 1, ..self }
    }

    /// Whether every path to `other` passes this place. A place dominates itself.
    pub(crate) fn dominates(self, other: Self, cfg: &Cfg) -> bool {
        if self.block == other.block { self.index <= other.index } else { cfg.dominates(self.block, other.block) }
    }
}

/// How many notes a search passes over before it gives up, which keeps it quick on a key that has thousands.
const MAX_SKIPPED: usize = 64;

#[derive(Clone)]
struct Note<T> {
    from: Place,
    /// The nearest other note that dominates this one.
    above: Option<u32>,
    content: T,
}

/// For each key, notes that hold wherever their place dominates. A search may miss some.
pub(crate) struct Scoped<K: EntityRef, T: Clone>(SecondaryMap<K, SmallVec<[Note<T>; 1]>>);

impl<K: EntityRef, T: Clone> Scoped<K, T> {
    pub(crate) fn new() -> Self {
        Self::with_capacity(0)
    }

    pub(crate) fn with_capacity(keys: usize) -> Self {
        Self(SecondaryMap::with_capacity(keys))
    }

    /// Adds a note. Places must come in [preorder](Cfg::preorder).
    pub(crate) fn push(&mut self, cfg: &Cfg, key: K, from: Place, content: T) {
        let above = self.nearest(cfg, key, from);
        self.0[key].push(Note { from, above, content });
    }

    /// The notes that hold at `place`, the nearest first.
    pub(crate) fn at(&self, cfg: &Cfg, key: K, place: Place) -> impl Iterator<Item = &T> + use<'_, K, T> {
        let notes = &self.0[key];
        std::iter::successors(self.nearest(cfg, key, place), |&note| notes[note as usize].above)
            .map(|note| &notes[note as usize].content)
    }

    fn nearest(&self, cfg: &Cfg, key: K, place: Place) -> Option<u32> {
        let (notes, order) = (&self.0[key], |place: Place| (cfg.position(place.block), place.index));
        let before = notes.partition_point(|note| order(note.from) <= order(place)) as u32;
        std::iter::successors(before.checked_sub(1), |&note| notes[note as usize].above)
            .take(MAX_SKIPPED)
            .find(|&note| notes[note as usize].from.dominates(place, cfg))
    }
}
