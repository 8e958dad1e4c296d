//! Which functions can run, which can run again and again, and which a `noalloc` function can call.

use std::collections::VecDeque;

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Callee, ConstKind, Func, Module, Type};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::analysis::{Graph, Item, References};

/// What a call can lead to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Func(Func),
    /// Any closure or thunk of this type.
    Suspended(Type),
}

pub(super) struct Calls<'a> {
    module: &'a Module,
    references: References,
    targets: IndexSet<Target, FxBuildHasher>,
    /// For each block of each function, whether it is on a cycle.
    looping: SecondaryMap<Func, Vec<bool>>,
    recursive: Vec<bool>,
    repeated: Vec<bool>,
    noalloc: Vec<Option<Func>>,
}

impl<'a> Calls<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        let references = References::new(module);
        let mut targets: IndexSet<_, _> = references.bottom_up().iter().copied().map(Target::Func).collect();
        let (mut graph, mut looping, mut called_in_loops) =
            (Graph::new(targets.len()), SecondaryMap::new(), Vec::new());
        let mut link = |from, to| {
            let (from, to) = (targets.insert_full(from).0, targets.insert_full(to).0);
            graph.add_edge(from, to);
            to
        };
        for item in references.components().flatten() {
            match item {
                Item::Const(constant) => {
                    if let ConstKind::Build(op, _) = module.const_kind(constant)
                        && let Some(held) = op.instance()
                    {
                        link(Target::Suspended(module.const_type(constant)), Target::Func(held.func));
                    }
                }
                Item::Func(func) => {
                    let Some(body) = &module[func].body else { continue };
                    looping[func] = blocks_on_cycles(body);
                    for (held, result) in body.insts().filter_map(|inst| inst.op.instance().zip(inst.result)) {
                        link(Target::Suspended(body[result].ty), Target::Func(held.func));
                    }
                    for (block, call) in body.blocks().filter_map(|block| Some((block, body[block].terminator.call()?)))
                    {
                        let callee = match call.callee {
                            Callee::Direct(instance) => Target::Func(instance.func),
                            Callee::Closure(held) | Callee::Force(held) => {
                                Target::Suspended(module.type_of(body, held))
                            }
                        };
                        let callee = link(Target::Func(func), callee);
                        called_in_loops.extend(looping[func][block.index()].then_some(callee));
                    }
                }
                Item::Constant(_) | Item::Global(_) => {}
            }
        }
        let recursive = graph.on_cycles();
        let repeated = graph.reached((0..graph.size()).filter(|&node| recursive[node]).chain(called_in_loops));
        let noalloc = nearest_noalloc(module, &targets, &graph);
        Self { module, references, targets, looping, recursive, repeated, noalloc }
    }

    /// The functions with bodies that the roots reach.
    pub(super) fn reached(&self) -> impl Iterator<Item = (Func, &'a Body)> {
        self.references.bottom_up().iter().filter_map(|&func| Some((func, self.module[func].body.as_ref()?)))
    }

    pub(super) fn repeats(&self, func: Func, block: Block) -> bool {
        self.looping[func][block.index()] || self.repeated[self.node(func)]
    }

    /// Whether it is a root, or a closure or thunk holds it.
    pub(super) fn has_unknown_callers(&self, func: Func) -> bool {
        self.references.escapes(func)
    }

    pub(super) fn is_recursive(&self, func: Func) -> bool {
        self.recursive[self.node(func)]
    }

    pub(super) fn noalloc(&self, func: Func) -> Option<Func> {
        self.noalloc[self.node(func)]
    }

    fn node(&self, func: Func) -> usize {
        self.targets.get_index_of(&Target::Func(func)).expect("each function that is reached has a node")
    }
}

fn blocks_on_cycles(body: &Body) -> Vec<bool> {
    let mut graph = Graph::new(body.blocks().len());
    for block in body.blocks() {
        body[block].terminator.edges().for_each(|edge| graph.add_edge(block.index(), edge.block.index()));
    }
    graph.on_cycles()
}

fn nearest_noalloc(module: &Module, targets: &IndexSet<Target, FxBuildHasher>, graph: &Graph) -> Vec<Option<Func>> {
    let promiser = |&target: &Target| match target {
        Target::Func(func) if module[func].attributes.noalloc => Some(func),
        _ => None,
    };
    let mut nearest: Vec<Option<Func>> = targets.iter().map(promiser).collect();
    let mut queue: VecDeque<usize> = (0..nearest.len()).filter(|&node| nearest[node].is_some()).collect();
    while let Some(node) = queue.pop_front() {
        for callee in graph.successors(node) {
            if nearest[callee].is_none() {
                nearest[callee] = nearest[node];
                queue.push_back(callee);
            }
        }
    }
    nearest
}
