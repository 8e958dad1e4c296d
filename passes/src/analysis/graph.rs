//! Directed graphs over numbered nodes, for analyses that spread a fact along edges.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// A directed graph whose nodes are the numbers below its size. It grows to hold each edge that it is given.
#[derive(Default)]
pub(crate) struct Graph(DiGraph<(), ()>);

impl Graph {
    pub(crate) fn new(size: usize) -> Self {
        let mut graph = Self(DiGraph::with_capacity(size, size));
        graph.grow(size);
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
