//! Finds the tail calls that could nest without end, since a C compiler need not turn any into a jump.
//!
//! One call on each cycle of tail calls tests the depth of the stack, and may be deferred: see `prelude.h`.

use cranelift_entity::EntityRef;
use groat_passes::lowered::{Body, Callee, Func, Linkage, Program, Scalar, Signature, Terminator, Value};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, Reversed};
use rustc_hash::FxHashMap;

/// A graph of tail calls. It has a node for each function, and then one for all indirect calls of each signature.
pub(super) struct Tails {
    indirect: FxHashMap<Signature, NodeIndex>,
    /// The strongly connected component of each node, by the direct calls alone and by all.
    direct_cycles: Vec<usize>,
    cycles: Vec<usize>,
    may_defer: Vec<bool>,
}

/// The signature of a call in `body`.
pub(super) fn signature_of(body: &Body, args: &[Value], results: impl IntoIterator<Item = Scalar>) -> Signature {
    Signature { params: args.iter().map(|&arg| body.scalar(arg)).collect(), results: results.into_iter().collect() }
}

fn components(graph: &DiGraph<(), ()>) -> Vec<usize> {
    let mut numbers = vec![0; graph.node_count()];
    for (number, component) in kosaraju_scc(graph).into_iter().enumerate() {
        component.into_iter().for_each(|node| numbers[node.index()] = number);
    }
    numbers
}

fn node(func: Func) -> NodeIndex {
    NodeIndex::new(func.index())
}

impl Tails {
    pub(super) fn new(program: &Program) -> Self {
        let mut graph = DiGraph::<(), ()>::new();
        program.functions.keys().for_each(|_| _ = graph.add_node(()));
        let mut calls = Vec::new();
        let mut addresses: Vec<Value> = program.data.values().flat_map(|data| &data.relocations).map(|r| r.1).collect();
        for (func, function) in program.functions.iter() {
            let Some(body) = &function.body else { continue };
            for block in body.blocks.values() {
                let passed = block.terminator.edges().flat_map(|edge| edge.args.iter().copied());
                let used = block.insts.iter().flat_map(|inst| inst.op.operands()).chain(block.terminator.operands());
                addresses.extend(used.chain(passed).filter(|value| matches!(value, Value::Func(_))));
                if let Terminator::TailCall(callee, args) = &block.terminator {
                    calls.push((func, *callee, signature_of(body, args, function.signature.results.iter().copied())));
                    if let Callee::Direct(target) = *callee {
                        graph.add_edge(node(func), node(target), ());
                    }
                }
            }
        }
        let direct_cycles = components(&graph);

        let mut indirect = FxHashMap::default();
        for address in addresses {
            if let Value::Func(func) = address
                && program.functions[func].linkage == Linkage::Internal
            {
                let any =
                    *indirect.entry(program.functions[func].signature.clone()).or_insert_with(|| graph.add_node(()));
                graph.add_edge(any, node(func), ());
            }
        }
        for (func, callee, signature) in &calls {
            if let (Callee::Indirect(_), Some(&any)) = (callee, indirect.get(signature)) {
                graph.add_edge(node(*func), any, ());
            }
        }
        let may_defer = vec![false; graph.node_count()];
        let mut this = Self { indirect, direct_cycles, cycles: components(&graph), may_defer };

        let mut callers = Dfs::empty(Reversed(&graph));
        let tested = calls.iter().filter(|(func, callee, signature)| this.is_tested(*func, *callee, signature));
        callers.stack.extend(tested.map(|&(func, ..)| node(func)));
        while let Some(caller) = callers.next(Reversed(&graph)) {
            this.may_defer[caller.index()] = true;
        }
        this
    }

    /// Whether a tail call tests the depth of the stack. Every cycle of direct calls has one to an earlier function.
    pub(super) fn is_tested(&self, caller: Func, callee: Callee, signature: &Signature) -> bool {
        match callee {
            Callee::Direct(func) => {
                func <= caller && self.direct_cycles[func.index()] == self.direct_cycles[caller.index()]
            }
            Callee::Indirect(_) => {
                self.indirect.get(signature).is_some_and(|any| self.cycles[any.index()] == self.cycles[caller.index()])
            }
        }
    }

    /// Whether a call may come back with a deferred call still to be made.
    pub(super) fn may_defer(&self, callee: Callee, signature: &Signature) -> bool {
        match callee {
            Callee::Direct(func) => self.may_defer[func.index()],
            Callee::Indirect(_) => self.indirect.get(signature).is_some_and(|any| self.may_defer[any.index()]),
        }
    }
}
