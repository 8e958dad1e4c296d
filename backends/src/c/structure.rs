//! Arranges a control-flow graph as nested `if`, `switch` and loop statements, with `goto` for whatever is left.
//!
//! A block that has one way in goes right where it is reached. Any other goes after the statement of its immediate
//! dominator, or after the loops that it leaves. So no `goto` ever enters a scope.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use groat_passes::lowered::{Block, Body, Edge, Terminator};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

/// Past this depth only the smaller side of a branch nests, which adds at most the logarithm of the size.
const MAX_DEPTH: usize = 24;

/// A statement.
pub(super) enum Node<'a> {
    /// A block's label and instructions, and its terminator if that has no edges.
    Block(Block),
    /// The assignments to the parameters of an edge's target.
    Pass(&'a Edge),
    Goto(Block),
    Break,
    Continue,
    /// The branch that ends a block. `sense` is the value of its condition for which `then` runs.
    If {
        block: Block,
        sense: bool,
        then: Vec<Node<'a>>,
        otherwise: Vec<Node<'a>>,
    },
    /// The switch that ends a block. The arm without keys is the default.
    Switch(Block, Vec<(Vec<u64>, Vec<Node<'a>>)>),
    /// An endless loop, which starts with this block.
    Loop(Block, Vec<Node<'a>>),
}

/// The statements of a function, and for each block whether a `goto` names it.
pub(super) fn structure(body: &Body) -> (Vec<Node<'_>>, SecondaryMap<Block, bool>) {
    let mut nodes = Placement::new(body).sequence(Block::ENTRY, 0, false);
    let mut labelled = SecondaryMap::new();
    drop_gotos(&mut nodes, Exits::default(), &mut labelled);
    (nodes, labelled)
}

struct Placement<'a> {
    body: &'a Body,
    is_header: SecondaryMap<Block, bool>,
    /// Whether a block goes where its one forward edge is.
    is_inline: SecondaryMap<Block, bool>,
    /// The blocks that go after a block's own statement, and those that go after the loop that it heads.
    after_block: SecondaryMap<Block, Vec<Block>>,
    after_loop: SecondaryMap<Block, Vec<Block>>,
    /// How many blocks a block dominates.
    size: SecondaryMap<Block, u32>,
}

type Ancestors = SecondaryMap<Block, Option<Block>>;

/// Each block's immediate dominator, by the iterative algorithm of Cooper, Harvey and Kennedy.
fn dominators(body: &Body, predecessors: &SecondaryMap<Block, Vec<Block>>) -> Ancestors {
    let mut parents = Ancestors::new();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in body.blocks.keys().skip(1) {
            let meet = |mut one: Block, mut other: Block| {
                while one != other {
                    (one, other) = (one.min(other), parents[one.max(other)].unwrap_or(Block::ENTRY));
                }
                one
            };
            // Taking the latest first walks up a long chain of predecessors only once.
            let known =
                predecessors[block].iter().rev().filter(|&&from| from == Block::ENTRY || parents[from].is_some());
            let parent = known.copied().reduce(meet);
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    parents
}

impl<'a> Placement<'a> {
    fn new(body: &'a Body) -> Self {
        let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
        for (block, data) in body.blocks.iter() {
            data.terminator.edges().for_each(|edge| predecessors[edge.block].push(block));
        }
        let dominators = dominators(body, &predecessors);
        let (is_header, is_inline, after_block, after_loop) = Default::default();
        let mut this =
            Self { body, is_header, is_inline, after_block, after_loop, size: SecondaryMap::with_default(1) };
        for block in body.blocks.keys().rev() {
            if let Some(parent) = dominators[block] {
                this.size[parent] += this.size[block];
            }
        }
        let enclosing = this.find_loops(&predecessors, &dominators);
        for (block, parent) in body.blocks.keys().filter_map(|block| Some((block, dominators[block]?))) {
            let around_parent = if this.is_header[parent] { Some(parent) } else { enclosing[parent] };
            let loops = std::iter::successors(around_parent, |&header| enclosing[header]);
            let left = loops.take_while(|&header| Some(header) != enclosing[block]).last();
            // Edges from within a block's own loop do not count, and the arms of a switch may share one.
            let mut entries = predecessors[block].iter().filter(|&&from| !this.is_header[block] || from < block);
            let (first, is_shared) = (entries.next(), entries.next().is_some());
            let arms = || body.blocks[parent].terminator.edges().filter(|edge| edge.block == block);
            let has_one_entry = !is_shared
                || matches!(body.blocks[parent].terminator, Terminator::Switch(..))
                    && predecessors[block].iter().all(|from| Some(from) == first)
                    && (body.blocks[block].params.is_empty() || arms().all(|edge| Some(edge) == arms().next()));
            let is_early_exit = this.size[block] == 1
                && body.blocks[block].terminator.edges().next().is_none()
                && (body.blocks[block].cold || !this.is_header[parent]);
            match left {
                _ if has_one_entry && first == Some(&parent) && (left.is_none() || is_early_exit) => {
                    this.is_inline[block] = true
                }
                Some(header) => this.after_loop[header].push(block),
                None => this.after_block[parent].push(block),
            }
        }
        this
    }

    /// Marks the headers of the natural loops, and gives the innermost around each block other than its own.
    fn find_loops(&mut self, predecessors: &SecondaryMap<Block, Vec<Block>>, dominators: &Ancestors) -> Ancestors {
        // Blocks that a block dominates have the numbers from its own up to its size further.
        let (mut numbers, mut next) = (SecondaryMap::<Block, u32>::new(), SecondaryMap::with_default(1));
        for (block, parent) in self.body.blocks.keys().filter_map(|block| Some((block, dominators[block]?))) {
            numbers[block] = numbers[parent] + next[parent];
            next[parent] += self.size[block];
        }
        let (mut enclosing, mut outermost) = (Ancestors::new(), Ancestors::new());
        for header in self.body.blocks.keys().rev() {
            let dominated = numbers[header]..numbers[header] + self.size[header];
            let back = || predecessors[header].iter().copied().filter(|&from| from >= header);
            if back().next().is_none() || !back().all(|from| dominated.contains(&numbers[from])) {
                continue;
            }
            self.is_header[header] = true;
            let mut work: Vec<Block> = back().collect();
            while let Some(mut block) = work.pop() {
                while let Some(outer) = outermost[block].replace(header).filter(|_| block != header) {
                    block = outer;
                }
                if block == header {
                    outermost[header] = None;
                } else {
                    enclosing[block] = Some(header);
                    work.extend(&predecessors[block]);
                }
            }
        }
        // A loop that is nested too deeply is left to `goto`.
        let mut depths = SecondaryMap::<Block, usize>::new();
        for block in self.body.blocks.keys() {
            enclosing[block] =
                enclosing[block].and_then(|outer| if self.is_header[outer] { Some(outer) } else { enclosing[outer] });
            depths[block] = enclosing[block].map_or(0, |outer| depths[outer] + 1);
            self.is_header[block] &= depths[block] < MAX_DEPTH;
        }
        enclosing
    }

    /// The statements for `start` and for all that goes with it. `in_own_loop` says that its loop has been opened.
    fn sequence(&self, start: Block, depth: usize, in_own_loop: bool) -> Vec<Node<'a>> {
        let (mut nodes, mut waiting, mut next) = (Vec::new(), BinaryHeap::new(), Some(start));
        while let Some(block) = next.take().or_else(|| waiting.pop().map(|Reverse(block)| block)) {
            let is_open = in_own_loop && block == start;
            if !is_open {
                waiting.extend(self.after_loop[block].iter().copied().map(Reverse));
            }
            if self.is_header[block] && !is_open && depth < MAX_DEPTH {
                nodes.push(Node::Loop(block, self.sequence(block, depth + 1, true)));
                continue;
            }
            nodes.push(Node::Block(block));
            waiting.extend(self.after_block[block].iter().copied().map(Reverse));
            match &self.body.blocks[block].terminator {
                Terminator::Jump(edge) => next = self.pass(block, edge, &mut nodes),
                Terminator::Branch(_, then, otherwise) => {
                    next = self.branch(block, [then, otherwise], depth, &mut nodes)
                }
                Terminator::Switch(_, arms, default) => {
                    let mut groups = IndexMap::<_, (Vec<u64>, &Edge), FxBuildHasher>::default();
                    for (key, edge) in arms.iter().filter(|(_, edge)| edge != default) {
                        groups.entry((edge.block, &edge.args)).or_insert((Vec::new(), edge)).0.push(*key);
                    }
                    let arms = groups.into_values().chain([(Vec::new(), default)]).map(|(keys, edge)| {
                        if depth < MAX_DEPTH || !self.goes_inline(block, edge) {
                            return (keys, self.nested(block, edge, depth));
                        }
                        waiting.push(Reverse(edge.block));
                        (keys, vec![Node::Pass(edge), Node::Goto(edge.block)])
                    });
                    nodes.push(Node::Switch(block, arms.collect()));
                }
                Terminator::Return(_) | Terminator::TailCall(..) | Terminator::Unreachable => {}
            }
        }
        nodes
    }

    fn goes_inline(&self, from: Block, edge: &Edge) -> bool {
        self.is_inline[edge.block] && from < edge.block
    }

    /// Takes an edge, and gives its target if that goes right here.
    fn pass(&self, from: Block, edge: &'a Edge, nodes: &mut Vec<Node<'a>>) -> Option<Block> {
        if !edge.args.is_empty() {
            nodes.push(Node::Pass(edge));
        }
        if !self.goes_inline(from, edge) {
            nodes.push(Node::Goto(edge.block));
        }
        self.goes_inline(from, edge).then_some(edge.block)
    }

    fn nested(&self, from: Block, edge: &'a Edge, depth: usize) -> Vec<Node<'a>> {
        let mut nodes = Vec::new();
        if let Some(target) = self.pass(from, edge, &mut nodes) {
            nodes.extend(self.sequence(target, depth + 1, false));
        }
        nodes
    }

    /// Nests both sides of a branch if they meet again, and otherwise the rarer or smaller one.
    fn branch(&self, block: Block, edges: [&'a Edge; 2], depth: usize, nodes: &mut Vec<Node<'a>>) -> Option<Block> {
        let is_cold = edges.map(|edge| self.body.blocks[edge.block].cold && depth < MAX_DEPTH);
        if !self.after_block[block].is_empty() && is_cold[0] == is_cold[1] && depth < MAX_DEPTH {
            let [then, otherwise] = edges.map(|edge| self.nested(block, edge, depth));
            nodes.push(Node::If { block, sense: true, then, otherwise });
            return None;
        }
        let weight = |side: usize| {
            let edge = edges[side];
            (!is_cold[side], if self.goes_inline(block, edge) { self.size[edge.block] } else { 0 })
        };
        let inner = usize::from(weight(1) < weight(0));
        let then = self.nested(block, edges[inner], depth);
        nodes.push(Node::If { block, sense: inner == 0, then, otherwise: Vec::new() });
        self.pass(block, edges[1 - inner], nodes)
    }
}

/// Where control goes from the end of a sequence, from `break` and from `continue`.
#[derive(Clone, Copy, Default)]
struct Exits {
    end: Option<Block>,
    on_break: Option<Block>,
    on_continue: Option<Block>,
}

/// Removes each `goto` that leads where control would go anyway, and renames those that C has a word for.
fn drop_gotos(nodes: &mut Vec<Node>, exits: Exits, labelled: &mut SecondaryMap<Block, bool>) {
    let mut next = exits.end;
    let mut kept = Vec::with_capacity(nodes.len());
    while let Some(mut node) = nodes.pop() {
        match &mut node {
            Node::Goto(target) if Some(*target) == next => continue,
            Node::Goto(target) if Some(*target) == exits.on_break => node = Node::Break,
            Node::Goto(target) if Some(*target) == exits.on_continue => node = Node::Continue,
            Node::Goto(target) => labelled[*target] = true,
            Node::If { sense, then, otherwise, .. } => {
                drop_gotos(then, Exits { end: next, ..exits }, labelled);
                drop_gotos(otherwise, Exits { end: next, ..exits }, labelled);
                if then.is_empty() {
                    *sense = !*sense;
                    std::mem::swap(then, otherwise);
                }
            }
            Node::Switch(_, arms) => {
                arms.iter_mut()
                    .for_each(|(_, arm)| drop_gotos(arm, Exits { end: None, on_break: next, ..exits }, labelled));
            }
            Node::Loop(header, body) => {
                drop_gotos(body, Exits { end: Some(*header), on_break: next, on_continue: Some(*header) }, labelled);
            }
            Node::Block(_) | Node::Pass(_) | Node::Break | Node::Continue => {}
        }
        next = if let Node::Block(block) | Node::Loop(block, _) = node { Some(block) } else { None };
        kept.push(node);
    }
    kept.reverse();
    *nodes = kept;
}
