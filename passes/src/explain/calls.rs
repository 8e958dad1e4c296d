//! Which code can run again and again, and which a `noalloc` function can call.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Func, Module};

use crate::analysis::{CallGraph, Graph, References, Target, bodies};

pub(super) struct Calls<'a> {
    module: &'a Module,
    pub(super) references: References,
    pub(super) graph: CallGraph,
    /// For each block of each function, whether it is on a cycle.
    looping: SecondaryMap<Func, Vec<bool>>,
    repeated: Vec<bool>,
    noalloc: Vec<Option<Func>>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let (references, graph) = (References::new(module), CallGraph::new(module));
        let (mut looping, mut starts) = (SecondaryMap::<Func, Vec<bool>>::new(), Vec::new());
        for (func, body) in bodies(module).filter(|&(func, _)| references.reaches(func.into())) {
            looping[func] = Graph::of_blocks(body).on_cycles();
            let in_loops = body.blocks().filter(|block| looping[func][block.index()]);
            let calls = in_loops.filter_map(|block| body[block].terminator.call());
            starts.extend(calls.map(|call| Target::of(module, body, call.callee)));
            starts.extend(graph.is_recursive(func).then_some(Target::Func(func)));
        }
        let repeated = graph.graph().reached(starts.into_iter().filter_map(|target| graph.node(target)));
        let noalloc = nearest_noalloc(module, &references, graph.graph());
        Self { module, references, graph, looping, repeated, noalloc }
    }

    /// The functions with bodies that the roots reach.
    pub(super) fn reached(&self) -> impl Iterator<Item = (Func, &'a Body)> {
        self.references.bottom_up().iter().filter_map(|&func| Some((func, self.module[func].body.as_ref()?)))
    }

    pub(super) fn repeats(&self, func: Func, block: Block) -> bool {
        self.looping[func].get(block.index()) == Some(&true) || self.repeated[func.index()]
    }

    pub(super) fn noalloc(&self, func: Func) -> Option<Func> {
        self.noalloc[func.index()]
    }
}

fn nearest_noalloc(module: &Module, references: &References, calls: &Graph) -> Vec<Option<Func>> {
    let (mut nearest, mut queue) = (vec![None; calls.size()], VecDeque::new());
    for &func in references.bottom_up().iter().filter(|&&func| module[func].attributes.noalloc) {
        nearest[func.index()] = Some(func);
        queue.push_back(func.index());
    }
    while let Some(node) = queue.pop_front() {
        for callee in calls.successors(node) {
            if nearest[callee].is_none() {
                nearest[callee] = nearest[node];
                queue.push_back(callee);
            }
        }
    }
    nearest
}
