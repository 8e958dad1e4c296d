//! The call graph, and its cycles.

use cranelift_entity::EntityRef;
use groat_ir::{Body, Callee, Const, ConstKind, Func, Module, Type};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::digest::{Calls, Digest};
use super::graph::{Fact, Partition};
use super::{Effects, Graph, Item, bodies};

/// What a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Func(Func),
    /// Any closure or thunk of this type.
    Held(Type),
}

impl Target {
    pub(crate) fn of(module: &Module, body: &Body, callee: Callee) -> Self {
        match callee {
            Callee::Direct(instance) => Self::Func(instance.func),
            Callee::Closure(held) | Callee::Force(held) => Self::Held(module.type_of(body, held)),
        }
    }

    pub(crate) fn func(self) -> Option<Func> {
        if let Self::Func(func) = self { Some(func) } else { None }
    }
}

/// Which functions may call which, in a whole, monomorphic program. It does not follow later edits.
///
/// A call through a closure or thunk may run any function that one of its type holds. What foreign code calls is not
/// part of the graph.
#[derive(Debug)]
pub struct CallGraph {
    /// A function's node is its index, which is below this. The nodes of `held` come next.
    functions: usize,
    held: IndexSet<Type, FxBuildHasher>,
    graph: Graph,
    /// What each edge stands for.
    edges: Vec<Calls>,
    cycles: Partition,
}

impl CallGraph {
    /// Analyses `module`.
    pub fn new(module: &Module) -> Self {
        let functions = module.functions().last().map_or(0, |(func, _)| func.index() + 1);
        let (mut held, mut graph, mut edges) = (IndexSet::default(), Graph::new(functions), Vec::new());
        let mut link = |from, to, calls| {
            let [from, to] = [from, to].map(|target| match target {
                Target::Func(func) => func.index(),
                Target::Held(ty) => functions + held.insert_full(ty).0,
            });
            graph.add_edge(from, to);
            edges.push(calls);
        };
        let named = module.constants().filter_map(|(_, constant)| constant.value);
        let mut constants: Vec<Const> = named.chain(module.globals().filter_map(|(_, it)| it.initial)).collect();
        for (func, body) in bodies(module) {
            let digest = Digest::of(module, body);
            digest.calls.iter().for_each(|(&callee, &calls)| link(Target::Func(func), callee, calls));
            digest.held.iter().for_each(|&(func, ty)| link(Target::Held(ty), Target::Func(func), Calls::DISPATCH));
            constants.extend(digest.mentions.iter().filter_map(|item| item.unnamed_constant()));
        }
        let mut seen = FxHashSet::default();
        while let Some(constant) = constants.pop() {
            if let (Some(Item::Const(_)), ConstKind::Build(op, parts)) =
                (Item::of(module, constant), module.const_kind(constant))
                && seen.insert(constant)
            {
                if let Some(code) = op.instance() {
                    link(Target::Held(module.const_type(constant)), Target::Func(code.func), Calls::DISPATCH);
                }
                constants.extend(parts.iter());
            }
        }
        Self { functions, held, cycles: graph.partition(), graph, edges }
    }

    /// The functions that `func` may call, in the order of their handles.
    pub fn callees(&self, func: Func) -> Vec<Func> {
        let called = self.node(Target::Func(func)).into_iter().flat_map(|node| self.graph.successors(node));
        let (direct, held): (Vec<_>, Vec<_>) = called.partition(|&node| node < self.functions);
        let dispatched = held.into_iter().flat_map(|node| self.graph.successors(node));
        let mut callees: Vec<Func> = direct.into_iter().chain(dispatched).map(Func::new).collect();
        callees.sort_unstable();
        callees.dedup();
        callees
    }

    /// Whether a call of `func` may lead to another before it is over.
    pub fn is_recursive(&self, func: Func) -> bool {
        self.calls_on_cycle(func).next().is_some()
    }

    /// Whether `func` may keep its frame while it is called again, so that the stack holds any number of them.
    pub(crate) fn nests(&self, func: Func) -> bool {
        self.calls_on_cycle(func).any(|calls| calls.keeps_frame)
    }

    fn calls_on_cycle(&self, func: Func) -> impl Iterator<Item = Calls> {
        let edges = self.node(Target::Func(func)).into_iter().flat_map(|node| self.graph.edges(node));
        edges.filter(|edge| self.cycles.unites(edge.from, edge.to)).map(|edge| self.edges[edge.number])
    }

    /// Whether the call that `caller` makes to `callee` may lead back to it.
    pub(crate) fn leads_back(&self, caller: Func, callee: Target) -> bool {
        self.node(Target::Func(caller)).zip(self.node(callee)).is_some_and(|(from, to)| self.cycles.unites(from, to))
    }

    /// The cycles of tail calls to the targets that `follows` accepts. Only they make a chain of tail calls long.
    pub(crate) fn tail_cycles(&self, follows: impl Fn(Target) -> bool) -> TailCycles<'_> {
        let mut graph = Graph::new(self.graph.size());
        for edge in (0..graph.size()).flat_map(|node| self.graph.edges(node)) {
            if self.edges[edge.number].is_tail && follows(self.target(edge.to)) {
                graph.add_edge(edge.from, edge.to);
            }
        }
        TailCycles { calls: self, cycles: graph.partition() }
    }

    /// For each target, its `own` fact and those of all that it may run. A call hands back what `passes` lets through.
    pub(crate) fn gather<T: Fact>(&self, own: impl Fn(Target) -> T, passes: impl Fn(T, Effects) -> T) -> Vec<T> {
        let own = (0..self.graph.size()).map(|node| own(self.target(node))).collect();
        self.graph.gather(own, |edge, fact| passes(fact, self.edges[edge.number].passed_on))
    }

    /// The calls between nodes.
    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    /// A target that is newer than the graph has none.
    pub(crate) fn node(&self, target: Target) -> Option<usize> {
        match target {
            Target::Func(func) => Some(func.index()).filter(|&node| node < self.functions),
            Target::Held(ty) => Some(self.functions + self.held.get_index_of(&ty)?),
        }
    }

    fn target(&self, node: usize) -> Target {
        node.checked_sub(self.functions).map_or(Target::Func(Func::new(node)), |held| Target::Held(self.held[held]))
    }
}

/// The strongly connected components of the graph of tail calls.
pub(crate) struct TailCycles<'a> {
    calls: &'a CallGraph,
    cycles: Partition,
}

impl TailCycles<'_> {
    /// Whether the tail call that `caller` makes to `callee` lies on a cycle.
    pub(crate) fn include(&self, caller: Func, callee: Target) -> bool {
        let ends = self.calls.node(Target::Func(caller)).zip(self.calls.node(callee));
        ends.is_some_and(|(from, to)| self.cycles.unites(from, to))
    }

    /// The components that have only functions with code, each after those that it calls.
    pub(crate) fn groups(&self, module: &Module) -> impl DoubleEndedIterator<Item = Vec<Func>> {
        let has_code = |&func: &Func| module.function(func).is_some_and(|function| function.body.is_some());
        let member = move |&node: &usize| self.calls.target(node).func().filter(has_code);
        self.cycles.components().iter().filter_map(move |nodes| nodes.iter().map(member).collect())
    }
}
