//! The control-flow graph of a body, with its dominator tree.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::{Block, Body};

/// The blocks that a body can reach, their predecessors and their dominators. It does not follow later edits.
#[derive(Clone, Debug)]
pub struct Cfg {
    nodes: SecondaryMap<Block, Node>,
    reverse_postorder: Vec<Block>,
    preorder: Vec<Block>,
}

#[derive(Clone, Debug, Default)]
struct Node {
    /// Its position in reverse postorder, if it is reachable.
    rank: Option<u32>,
    predecessors: SmallVec<[Block; 2]>,
    dominator: Option<Block>,
    /// The blocks that it dominates are `preorder[first..first + dominated]`.
    first: u32,
    dominated: u32,
}

impl Cfg {
    /// Analyses `body`. Edges to blocks that it does not have are ignored.
    pub fn new(body: &Body) -> Self {
        let successors = Successors::new(body);
        let reverse_postorder = successors.reverse_postorder();
        let mut nodes = SecondaryMap::<Block, Node>::new();
        nodes.resize(body.blocks().len());
        for (rank, &block) in reverse_postorder.iter().enumerate() {
            nodes[block].rank = Some(rank as u32);
            successors.of(block).iter().for_each(|&successor| nodes[successor].predecessors.push(block));
        }
        let mut cfg = Self { nodes, preorder: reverse_postorder.clone(), reverse_postorder };
        cfg.improve_dominators();
        cfg.number_tree();
        if !cfg.is_reducible() {
            while cfg.improve_dominators() {}
            cfg.number_tree();
        }
        cfg
    }

    /// The reachable blocks, each after its predecessors except along [back edges](Cfg::is_back_edge).
    pub fn reverse_postorder(&self) -> &[Block] {
        &self.reverse_postorder
    }

    /// The reachable blocks, each followed by those that it dominates. Only back edges lead backwards here too.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The position of a reachable block in [`Cfg::preorder`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block].first as usize
    }

    /// The position that follows those of all the blocks that `block` dominates.
    pub(crate) fn end(&self, block: Block) -> usize {
        (self.nodes[block].first + self.nodes[block].dominated) as usize
    }

    /// Whether some path from the entry leads to `block`.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].rank.is_some()
    }

    /// The reachable blocks that lead to `block`, once for each edge, in reverse postorder.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    /// The nearest other block that dominates `block`.
    #[inline]
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].dominator
    }

    /// Whether `block` is reachable, and only through `dominator`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let (above, below) = (&self.nodes[dominator], &self.nodes[block]);
        below.rank.is_some() && below.first.wrapping_sub(above.first) < above.dominated
    }

    /// The nearest block that dominates two reachable ones.
    pub fn common_dominator(&self, mut one: Block, mut other: Block) -> Block {
        while one != other {
            let later = if self.nodes[one].rank > self.nodes[other].rank { &mut one } else { &mut other };
            *later = self.nodes[*later].dominator.unwrap_or(Block::ENTRY);
            if !(self.is_reachable(one) && self.is_reachable(other)) {
                return Block::ENTRY;
            }
        }
        one
    }

    /// Whether an edge closes a cycle. Every cycle has such an edge. Its target dominates its source, unless the
    /// cycle has several entries.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        self.nodes[to].rank <= self.nodes[from].rank
    }

    /// Whether a back edge leads to `block`.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.predecessors(block).last().is_some_and(|&last| self.is_back_edge(last, block))
    }

    /// One step of Cooper, Harvey and Kennedy's iteration, which says whether it changed anything. Taking the latest
    /// predecessor first keeps it linear on a long chain of blocks that all leave to one exit.
    fn improve_dominators(&mut self) -> bool {
        let mut changed = false;
        for &block in self.reverse_postorder.iter().skip(1) {
            let placed = |&from: &Block| from == Block::ENTRY || self.nodes[from].dominator.is_some();
            let predecessors = self.predecessors(block).iter().rev().copied().filter(placed);
            let dominator = predecessors.reduce(|one, other| self.common_dominator(one, other));
            changed |= std::mem::replace(&mut self.nodes[block].dominator, dominator) != dominator;
        }
        changed
    }

    /// Whether each back edge leads to a dominator. Then the first step, which ignores them, has found the tree.
    fn is_reducible(&self) -> bool {
        self.reverse_postorder.iter().all(|&block| {
            let mut latches = self.predecessors(block).iter().rev().take_while(|&&from| self.is_back_edge(from, block));
            latches.all(|&latch| self.dominates(block, latch))
        })
    }

    fn number_tree(&mut self) {
        self.nodes.values_mut().for_each(|node| node.dominated = 0);
        for &block in self.reverse_postorder.iter().rev() {
            self.nodes[block].dominated += 1;
            if let Some(dominator) = self.nodes[block].dominator {
                self.nodes[dominator].dominated += self.nodes[block].dominated;
            }
        }
        let mut next_child = SecondaryMap::<Block, u32>::with_capacity(self.preorder.len());
        for &block in &self.reverse_postorder {
            let node = &mut self.nodes[block];
            if let Some(dominator) = node.dominator {
                node.first = next_child[dominator];
                next_child[dominator] += node.dominated;
            }
            next_child[block] = node.first + 1;
            self.preorder[node.first as usize] = block;
        }
    }
}

/// The targets of each block's edges, side by side, which is much quicker to search than the terminators.
struct Successors {
    targets: Vec<Block>,
    starts: Vec<u32>,
}

impl Successors {
    fn new(body: &Body) -> Self {
        let count = body.blocks().len();
        let (mut targets, mut starts) = (Vec::with_capacity(2 * count), Vec::with_capacity(count + 1));
        starts.push(0);
        for block in body.blocks() {
            let edges = body[block].terminator.edges().filter(|edge| edge.block.index() < count);
            edges.for_each(|edge| targets.push(edge.block));
            starts.push(targets.len() as u32);
        }
        Self { targets, starts }
    }

    fn of(&self, block: Block) -> &[Block] {
        &self.targets[self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// Where the graph leaves a choice, the target of an earlier edge comes first.
    fn reverse_postorder(&self) -> Vec<Block> {
        let count = self.starts.len() - 1;
        let (mut order, mut seen, mut stack) =
            (Vec::with_capacity(count), vec![false; count], Vec::with_capacity(count));
        stack.extend((count > 0).then_some((Block::ENTRY, false)));
        while let Some((block, finished)) = stack.pop() {
            if finished {
                order.push(block);
            } else if !std::mem::replace(&mut seen[block.index()], true) {
                stack.push((block, true));
                stack.extend(self.of(block).iter().filter(|next| !seen[next.index()]).map(|&next| (next, false)));
            }
        }
        order.reverse();
        order
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Module, Terminator};

    fn reaches(body: &Body, target: Block, avoiding: Option<Block>) -> bool {
        let (mut seen, mut stack) = (Vec::from_iter(avoiding), vec![Block::ENTRY]);
        while let Some(block) = stack.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                stack.extend(body[block].terminator.edges().map(|edge| edge.block));
            }
        }
        Some(target) != avoiding && seen.contains(&target)
    }

    #[test]
    fn dominance_matches_its_definition_on_random_graphs() {
        let mut random = fastrand::Rng::with_seed(1);
        let condition = Module::new().literal(true).into();
        for _ in 0..300 {
            let mut body = Body::new();
            let blocks: Vec<Block> = (0..random.usize(2..12)).map(|_| body.add_block()).collect();
            for &block in &blocks {
                let [then, otherwise] = [(); 2].map(|()| blocks[random.usize(1..blocks.len())].into());
                if random.u8(..6) > 0 {
                    body[block].terminator = Terminator::Branch { condition, then, otherwise };
                }
            }
            let cfg = Cfg::new(&body);
            for &block in &blocks {
                for &other in &blocks {
                    let expected = reaches(&body, block, None) && !reaches(&body, block, Some(other));
                    assert_eq!(cfg.dominates(other, block), expected);
                }
                for &from in cfg.predecessors(block).iter().filter(|&&from| !cfg.is_back_edge(from, block)) {
                    assert!(cfg.position(from) < cfg.position(block));
                }
            }
        }
    }
}
