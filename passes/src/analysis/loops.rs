//! The natural loops of a body, and how they nest.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use groat_ir::{Block, Cfg};

/// A header, with the blocks that it dominates and that can get back to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Debug)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    depth: u32,
    is_innermost: bool,
    /// Where its blocks are in [`Loops::order`].
    extent: Range<usize>,
}

/// The forest of natural loops. A cycle with several entries is not a loop, but may be in one and hold some.
#[derive(Debug)]
pub struct Loops {
    loops: PrimaryMap<Loop, LoopData>,
    innermost: SecondaryMap<Block, Option<Loop>>,
    order: Vec<Block>,
}

impl Loops {
    /// Finds the loops of the body that `cfg` describes.
    pub fn new(cfg: &Cfg) -> Self {
        let mut forest = Self { loops: PrimaryMap::new(), innermost: SecondaryMap::new(), order: Vec::new() };
        // For each loop, some loop around it, which lets a search skip a whole nest.
        let mut around = SecondaryMap::<Loop, Option<Loop>>::new();
        for &header in cfg.preorder().iter().rev() {
            let mut work: Vec<Block> = latches(cfg, header).collect();
            if work.is_empty() {
                continue;
            }
            let this = forest.loops.push(LoopData { header, parent: None, depth: 1, is_innermost: true, extent: 0..1 });
            forest.innermost[header] = Some(this);
            while let Some(block) = work.pop() {
                match forest.innermost[block].map(|inner| outermost(&mut around, inner)) {
                    None => {
                        forest.innermost[block] = Some(this);
                        forest.loops[this].extent.end += 1;
                        work.extend(cfg.predecessors(block));
                    }
                    Some(inner) if inner != this => {
                        (around[inner], forest.loops[inner].parent) = (Some(this), Some(this));
                        forest.loops[this].extent.end += forest.loops[inner].extent.len();
                        forest.loops[this].is_innermost = false;
                        work.extend(cfg.predecessors(forest.loops[inner].header));
                    }
                    Some(_) => {}
                }
            }
        }
        forest.lay_out(cfg);
        forest
    }

    fn lay_out(&mut self, cfg: &Cfg) {
        let mut free = SecondaryMap::<Loop, usize>::new();
        for &block in cfg.preorder() {
            let Some(this) = self.innermost[block] else { continue };
            if self.loops[this].header == block {
                let size = self.loops[this].extent.len();
                let start = match self.loops[this].parent {
                    Some(parent) => {
                        self.loops[this].depth += self.loops[parent].depth;
                        free[parent] += size;
                        free[parent] - size
                    }
                    None => {
                        self.order.resize(self.order.len() + size, block);
                        self.order.len() - size
                    }
                };
                (self.loops[this].extent, free[this]) = (start..start + size, start);
            }
            self.order[free[this]] = block;
            free[this] += 1;
        }
    }

    /// Every loop, each after those inside it. The iterator does not borrow the forest.
    pub fn inside_out(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        self.loops.keys()
    }

    /// The innermost loop that holds `block`.
    pub fn around(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// The loop that starts at `block`.
    pub(crate) fn headed_by(&self, block: Block) -> Option<Loop> {
        self.innermost[block].filter(|&this| self.header(this) == block)
    }

    /// How many loops hold `block`.
    pub fn depth(&self, block: Block) -> u32 {
        self.innermost[block].map_or(0, |this| self.loops[this].depth)
    }

    /// The block through which a loop is entered.
    pub fn header(&self, this: Loop) -> Block {
        self.loops[this].header
    }

    /// The nearest loop around this one.
    pub fn parent(&self, this: Loop) -> Option<Loop> {
        self.loops[this].parent
    }

    pub(crate) fn is_innermost(&self, this: Loop) -> bool {
        self.loops[this].is_innermost
    }

    /// The blocks of a loop and of those inside it, each after its dominators.
    pub fn blocks(&self, this: Loop) -> &[Block] {
        &self.order[self.loops[this].extent.clone()]
    }

    /// Whether a loop holds `block`, itself or in an inner loop.
    pub fn contains(&self, this: Loop, block: Block) -> bool {
        self.innermost[block].is_some_and(|inner| self.loops[this].extent.contains(&self.loops[inner].extent.start))
    }
}

/// The blocks that lead back to `header` from inside its loop.
pub(crate) fn latches(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> {
    cfg.predecessors(header).iter().copied().filter(move |&from| cfg.dominates(header, from))
}

fn outermost(around: &mut SecondaryMap<Loop, Option<Loop>>, mut inner: Loop) -> Loop {
    while let Some(outer) = around[inner] {
        around[inner] = around[outer].or(Some(outer));
        inner = outer;
    }
    inner
}

#[cfg(test)]
mod tests {
    use groat_ir::{Body, Module, Terminator};

    use super::*;

    #[test]
    fn loops_match_their_definition_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        let condition = Module::new().literal(true).into();
        for _ in 0..500 {
            let mut body = Body::new();
            let blocks: Vec<Block> = (0..random.usize(2..14)).map(|_| body.add_block()).collect();
            for (position, &block) in blocks.iter().enumerate().take(blocks.len() - 1) {
                let (then, otherwise) = (blocks[position + 1].into(), blocks[random.usize(1..blocks.len())].into());
                body[block].terminator = Terminator::Branch { condition, then, otherwise };
            }
            let cfg = Cfg::new(&body);
            let loops = Loops::new(&cfg);
            let mut depths = SecondaryMap::<Block, u32>::new();
            for &header in &blocks {
                let (mut members, mut work) = (vec![header], Vec::from_iter(latches(&cfg, header)));
                assert_eq!(loops.headed_by(header).is_some(), !work.is_empty());
                let Some(this) = loops.headed_by(header) else { continue };
                while let Some(block) = work.pop() {
                    if !members.contains(&block) {
                        members.push(block);
                        work.extend(cfg.predecessors(block));
                    }
                }
                members.iter().for_each(|&block| depths[block] += 1);
                assert_eq!(loops.blocks(this).len(), members.len());
                assert!(members.iter().all(|block| loops.blocks(this).contains(block)));
                assert!(blocks.iter().all(|&block| loops.contains(this, block) == members.contains(&block)));
            }
            assert!(blocks.iter().all(|&block| loops.depth(block) == depths[block]));
        }
    }
}
