//! Directed graphs over numbered nodes, for analyses that spread a fact along edges.

use std::ops::BitOr;

use cranelift_entity::EntityRef;
use groat_ir::Body;
use petgraph::Direction;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

/// A small set, which only grows as it travels through a graph.
pub(crate) trait Fact: Copy + PartialEq + BitOr<Output = Self> {}

impl<T: Copy + PartialEq + BitOr<Output = T>> Fact for T {}

#[derive(Clone, Copy)]
pub(crate) struct Arrow {
    pub(crate) from: usize,
    pub(crate) to: usize,
    /// How many edges were added before it.
    pub(crate) number: usize,
}

/// A directed graph whose nodes are the numbers below its size. It grows to hold each edge that it is given.
#[derive(Debug, Default)]
pub(crate) struct Graph(DiGraph<(), ()>);

impl Graph {
    pub(crate) fn new(size: usize) -> Self {
        let mut graph = Self(DiGraph::with_capacity(size, size));
        graph.grow(size);
        graph
    }

    /// The edges between the blocks of a body.
    pub(crate) fn of_blocks(body: &Body) -> Self {
        let mut graph = Self::new(body.blocks().len());
        for block in body.blocks() {
            body[block].terminator.edges().for_each(|edge| graph.add_edge(block.index(), edge.block.index()));
        }
        graph
    }

    pub(crate) fn size(&self) -> usize {
        self.0.node_count()
    }

    /// Makes room for this many more nodes, and as many edges.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.0.reserve_nodes(count);
        self.0.reserve_edges(count);
    }

    pub(crate) fn grow(&mut self, size: usize) {
        while self.size() < size {
            self.0.add_node(());
        }
    }

    pub(crate) fn add_edge(&mut self, from: usize, to: usize) {
        self.grow(from.max(to) + 1);
        self.0.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
    }

    /// The targets of a node's edges, the latest first.
    pub(crate) fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        self.0.neighbors(NodeIndex::new(node)).map(NodeIndex::index)
    }

    /// The edges that leave a node.
    pub(crate) fn edges(&self, node: usize) -> impl Iterator<Item = Arrow> {
        self.arrows(node, Direction::Outgoing)
    }

    fn arrows(&self, node: usize, direction: Direction) -> impl Iterator<Item = Arrow> {
        let edges = self.0.edges_directed(NodeIndex::new(node), direction);
        edges.map(|edge| Arrow { from: edge.source().index(), to: edge.target().index(), number: edge.id().index() })
    }

    /// Adds to each node's fact what `carry` brings back along its edges, until nothing changes.
    pub(crate) fn gather<T: Fact>(&self, mut facts: Vec<T>, carry: impl Fn(Arrow, T) -> T) -> Vec<T> {
        let mut work = Vec::from_iter(0..self.size());
        while let Some(node) = work.pop() {
            for edge in self.arrows(node, Direction::Incoming) {
                let joined = facts[edge.from] | carry(edge, facts[node]);
                if std::mem::replace(&mut facts[edge.from], joined) != joined {
                    work.push(edge.from);
                }
            }
        }
        facts
    }

    /// For each node, whether a path leads to it from one of `starts`.
    pub(crate) fn reached(&self, starts: impl IntoIterator<Item = usize>) -> Vec<bool> {
        let mut reached = vec![false; self.size()];
        let mut work = Vec::from_iter(starts);
        while let Some(node) = work.pop() {
            if !std::mem::replace(&mut reached[node], true) {
                work.extend(self.successors(node));
            }
        }
        reached
    }

    /// The strongly connected components, each after those that it leads to.
    pub(crate) fn components(&self) -> impl DoubleEndedIterator<Item = Vec<usize>> + use<> {
        kosaraju_scc(&self.0).into_iter().map(|nodes| nodes.into_iter().map(NodeIndex::index).collect())
    }

    pub(super) fn partition(&self) -> Partition {
        let (components, mut numbers) = (Vec::from_iter(self.components()), vec![0; self.size()]);
        for (number, nodes) in components.iter().enumerate() {
            nodes.iter().for_each(|&node| numbers[node] = number);
        }
        Partition { components, numbers }
    }

    /// Whether a component has a cycle.
    pub(crate) fn is_cyclic(&self, component: &[usize]) -> bool {
        component.len() > 1 || self.successors(component[0]).any(|next| next == component[0])
    }

    /// For each node, whether it lies on a cycle.
    pub(crate) fn on_cycles(&self) -> Vec<bool> {
        let mut cyclic = vec![false; self.size()];
        self.components().filter(|component| self.is_cyclic(component)).flatten().for_each(|node| cyclic[node] = true);
        cyclic
    }
}

/// The strongly connected components of a graph, with the one that each node is in.
#[derive(Debug)]
pub(super) struct Partition {
    components: Vec<Vec<usize>>,
    numbers: Vec<usize>,
}

impl Partition {
    pub(super) fn components(&self) -> &[Vec<usize>] {
        &self.components
    }

    pub(super) fn unites(&self, one: usize, other: usize) -> bool {
        self.numbers[one] == self.numbers[other]
    }
}
