//! Follows objects from slot to slot, and finds for each the use that most needs it in memory.
//!
//! A node is a slot together with the type of an object that the slot is or holds flat. So two objects in one tuple
//! are told apart by their types. One search runs backward from all uses at once, which keeps the whole linear.

use std::collections::VecDeque;
use std::rc::Rc;

use groat_ir::{
    Body, Call, Callee, Case, Cfg, Continuation, Edge, Func, Inst, Linkage, Loc, Local, Module, Op, Terminator, Type,
    TypeKind, Value,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::calls::Calls;
use super::need::{Hop, Need};
use crate::analysis::TypeFacts;

/// How many hops a path keeps.
const HOPS: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Carrier {
    Local(Func, Local),
    Result(Func, usize),
}

/// What happens to an object after it is made.
#[derive(Default)]
pub(super) struct Path {
    pub(super) hops: Vec<(Hop, Loc)>,
    /// The use that needs it, unless nothing uses it.
    pub(super) end: Option<(Need, Loc)>,
    pub(super) is_recursive: bool,
}

/// The way on from a node.
#[derive(Clone, Copy)]
struct Way {
    /// Where its hops start in [`Flow::hops`].
    first: Option<usize>,
    need: Need,
    loc: Loc,
}

pub(super) struct Flow {
    nodes: IndexSet<(Carrier, Type), FxBuildHasher>,
    ways: Vec<Option<Way>>,
    /// Linked lists, which share their tails.
    hops: Vec<((Hop, Loc), Option<usize>)>,
    recursive: FxHashMap<Type, bool>,
}

impl Way {
    /// A use that a pass could serve in place explains an object only if it is reached across some boundary.
    fn beats(self, found: Self) -> bool {
        self.need.is_servable() && found.need.is_servable() && self.first.is_some() && found.first.is_none()
    }
}

impl Flow {
    pub(super) fn new(module: &Module, calls: &Calls<'_>) -> Self {
        let mut builder = Builder { module, graph: Graph::default() };
        for (func, body) in calls.reached() {
            builder.function(func, body, calls.references.escapes(func));
        }
        let Graph { nodes, sources, mut uses, recursive, .. } = builder.graph;
        uses.sort_by_key(|(_, way)| way.need.rank());
        let (mut ways, mut hops) = (vec![None; nodes.len()], Vec::new());
        for equals in uses.chunk_by(|(_, one), (_, other)| one.need.rank() == other.need.rank()) {
            let mut queue = VecDeque::from_iter(equals.iter().copied());
            while let Some((node, way)) = queue.pop_front() {
                if ways[node].is_some_and(|found| !way.beats(found)) {
                    continue;
                }
                ways[node] = Some(way);
                for &(source, hop) in &sources[node] {
                    let first = hop.map(|_| hops.len()).or(way.first);
                    hops.extend(hop.map(|hop| (hop, way.first)));
                    queue.push_back((source, Way { first, ..way }));
                }
            }
        }
        Self { nodes, ways, hops, recursive }
    }

    /// The path of the object of type `ty` that `local` is.
    pub(super) fn path(&self, func: Func, local: Local, ty: Type) -> Path {
        let way = self.nodes.get_index_of(&(Carrier::Local(func, local), ty)).and_then(|node| self.ways[node]);
        let links = std::iter::successors(way.and_then(|way| way.first), |&link| self.hops[link].1);
        Path {
            hops: links.map(|link| self.hops[link].0).take(HOPS).collect(),
            end: way.map(|way| (way.need, way.loc)),
            is_recursive: self.recursive.get(&ty) == Some(&true),
        }
    }
}

/// A node that flows into another, with the hop between them if it is worth telling.
type Inflow = (usize, Option<(Hop, Loc)>);

#[derive(Default)]
struct Graph {
    nodes: IndexSet<(Carrier, Type), FxBuildHasher>,
    /// For each node, those that flow into it.
    sources: Vec<Vec<Inflow>>,
    uses: Vec<(usize, Way)>,
    objects: FxHashMap<Type, Rc<[Type]>>,
    recursive: FxHashMap<Type, bool>,
    facts: TypeFacts,
}

struct Builder<'a> {
    module: &'a Module,
    graph: Graph,
}

/// A slot with its type. A constant has none, since it is never allocated.
type Holder = Option<(Carrier, Type)>;

/// The function that is being read.
#[derive(Clone, Copy)]
struct Scope<'a>(Func, &'a Body);

impl Scope<'_> {
    fn holder(self, value: impl Into<Value>) -> Holder {
        value.into().local().map(|local| (Carrier::Local(self.0, local), self.1[local].ty))
    }
}

impl Builder<'_> {
    fn function(&mut self, func: Func, body: &Body, is_held: bool) {
        let (scope, function) = (Scope(func, body), &self.module[func]);
        if is_held {
            let need = if function.is_root() { Need::Exported(func) } else { Need::Suspended(func) };
            (0..function.results.len())
                .for_each(|position| self.needs(self.result(func, position), need, function.loc));
        }
        let cfg = Cfg::new(body);
        for data in cfg.reverse_postorder().iter().map(|&block| &body[block]) {
            data.insts.iter().for_each(|inst| self.inst(scope, inst));
            for Edge { block, args } in data.terminator.edges() {
                let hop = if cfg.is_header(*block) { Hop::Looped } else { Hop::Joined };
                let hop = (cfg.predecessors(*block).len() > 1).then_some((hop, data.loc));
                for (&arg, &param) in args.iter().rev().zip(body[*block].params.iter().rev()) {
                    self.flow(scope.holder(arg), scope.holder(param), hop);
                }
            }
            #[deny(clippy::wildcard_enum_match_arm)]
            match &data.terminator {
                Terminator::Match { value, arms, .. } => {
                    for (_, Edge { block, args }) in arms {
                        let params = &body[*block].params;
                        for &field in &params[..params.len() - args.len()] {
                            self.project(scope.holder(*value), scope.holder(field));
                        }
                    }
                    self.itself_needs(scope.holder(*value), Need::Read, data.loc);
                }
                Terminator::Call(call) => self.call(scope, call, data.loc),
                Terminator::Return(values) => {
                    for (position, &value) in values.iter().enumerate() {
                        self.flow(
                            scope.holder(value),
                            self.result(func, position),
                            Some((Hop::Returned(func), data.loc)),
                        );
                    }
                }
                Terminator::Throw(value) => self.needs(scope.holder(*value), Need::Thrown, data.loc),
                Terminator::Trap(value) => self.needs(scope.holder(*value), Need::Operand("trap"), data.loc),
                Terminator::Jump(_) | Terminator::Branch { .. } | Terminator::Switch { .. } => {}
                _ => unreachable!("Groat's crates have one version"),
            }
        }
    }

    fn inst(&mut self, scope: Scope<'_>, inst: &Inst) {
        let (result, loc) = (inst.result.and_then(|result| scope.holder(result)), inst.loc);
        let made = inst.result.map_or(Type::UNIT, |result| scope.1[result].ty);
        for (position, &arg) in inst.args.iter().enumerate() {
            let holder = scope.holder(arg);
            let is_variable = |index: usize| self.module.as_literal(inst.args[index]).is_none();
            let need = match (inst.op, position) {
                (Op::Make(Case::Tag(tag)), _) => Need::Wrapped(tag),
                (Op::Pack | Op::Make(_), _) => {
                    self.flow(holder, result, None);
                    continue;
                }
                (Op::Select, _) => {
                    self.flow(holder, result, Some((Hop::Joined, loc)));
                    continue;
                }
                (Op::Upcast | Op::Downcast, _) => {
                    self.connect(holder, result, None);
                    continue;
                }
                (Op::Field(_) | Op::Unwrap(..) | Op::Is(_), _) => {
                    self.project(holder, result);
                    self.itself_needs(holder, Need::Read, loc);
                    continue;
                }
                (Op::Closure(held) | Op::Lazy(held, _), _) => Need::Captured(held.func),
                (Op::Box | Op::New | Op::Ready | Op::NewArray | Op::ArrayOf | Op::SliceOf, _) => Need::Stored(made),
                (Op::Set(_), 1) | (Op::Store, 2) | (Op::Fill, 3) => {
                    Need::Stored(self.module.type_of(scope.1, inst.args[0]))
                }
                (Op::SetGlobal(global), _) => Need::Global(global),
                (Op::Compare(_), _) => Need::Compared,
                (Op::Load | Op::Store, 0) if is_variable(1) => Need::Indexed,
                (Op::Intrinsic(_) | Op::Fill | Op::Copy | Op::Freeze, _) => Need::Operand(inst.op.name()),
                _ => Need::Read,
            };
            self.needs(holder, need, loc);
        }
    }

    fn call(&mut self, scope: Scope<'_>, call: &Call, loc: Loc) {
        let need = match call.callee {
            Callee::Direct(callee) if matches!(self.module[callee.func].linkage, Linkage::Extern(_)) => {
                Need::Extern(callee.func)
            }
            Callee::Direct(callee) => return self.direct_call(scope, callee.func, call, loc),
            Callee::Closure(closure) => {
                self.needs(scope.holder(closure), Need::Called, loc);
                Need::Argument
            }
            Callee::Force(thunk) => return self.needs(scope.holder(thunk), Need::Forced, loc),
        };
        call.args.iter().for_each(|&arg| self.needs(scope.holder(arg), need, loc));
    }

    fn direct_call(&mut self, scope: Scope<'_>, callee: Func, call: &Call, loc: Loc) {
        let Some(body) = &self.module[callee].body else { return };
        for (&arg, &param) in call.args.iter().zip(body.params()) {
            self.flow(scope.holder(arg), Scope(callee, body).holder(param), Some((Hop::Passed(callee), loc)));
        }
        for position in 0..self.module[callee].results.len() {
            let receiver = match &call.continuation {
                Continuation::Tail => self.result(scope.0, position),
                Continuation::Next { next, .. } => scope.holder(scope.1[next.block].params[position]),
            };
            self.flow(self.result(callee, position), receiver, None);
        }
    }

    fn result(&self, func: Func, position: usize) -> Holder {
        Some((Carrier::Result(func, position), self.module[func].results[position]))
    }

    /// Everything in `from` goes to `to`.
    fn flow(&mut self, from: Holder, to: Holder, hop: Option<(Hop, Loc)>) {
        let Some(((from, ty), (to, _))) = from.zip(to) else { return };
        self.objects(ty).iter().for_each(|&object| self.connect(Some((from, object)), Some((to, object)), hop));
    }

    /// `part` is taken out of `whole`.
    fn project(&mut self, whole: Holder, part: Holder) {
        if let Some(((whole, whole_type), (_, part_type))) = whole.zip(part)
            && whole_type != Type::DYN
        {
            self.flow(Some((whole, part_type)), part, None);
        }
    }

    fn connect(&mut self, from: Holder, to: Holder, hop: Option<(Hop, Loc)>) {
        if let Some((from, to)) = from.zip(to) {
            let (from, to) = (self.node(from), self.node(to));
            self.graph.sources[to].push((from, hop));
        }
    }

    /// Everything in `holder` is used so.
    fn needs(&mut self, holder: Holder, need: Need, loc: Loc) {
        let Some((slot, ty)) = holder else { return };
        for &object in self.objects(ty).iter() {
            let node = self.node((slot, object));
            let need = match need {
                Need::Stored(container) if self.graph.recursive[&object] => Need::Nested(container),
                _ => need,
            };
            self.graph.uses.push((node, Way { first: None, need, loc }));
        }
    }

    /// A `dyn` is an object, whereas to look at a flat value is not to use the objects in it.
    fn itself_needs(&mut self, holder: Holder, need: Need, loc: Loc) {
        self.needs(holder.filter(|&(_, ty)| ty == Type::DYN), need, loc);
    }

    fn node(&mut self, key: (Carrier, Type)) -> usize {
        let (node, is_new) = self.graph.nodes.insert_full(key);
        if is_new {
            self.graph.sources.push(Vec::new());
            self.graph.recursive.entry(key.1).or_insert_with(|| self.graph.facts.is_recursive(self.module, key.1));
        }
        node
    }

    /// The types of the objects that a value of type `ty` is or holds flat.
    fn objects(&mut self, ty: Type) -> Rc<[Type]> {
        let module = self.module;
        let objects = self.graph.objects.entry(ty).or_insert_with(|| {
            let is_flat = |ty| matches!(module.kind(ty), TypeKind::Tuple(_) | TypeKind::Named(..));
            let (mut found, mut next) = (IndexSet::<Type, FxBuildHasher>::from_iter([ty]), 0);
            while let Some(&whole) = found.get_index(next) {
                let cases = (0..module.variants(whole).map_or(0, <[_]>::len) as u32).map(Case::Variant);
                found.extend(cases.filter_map(|case| module.case_fields(whole, case)).flatten());
                found.extend(module.product_fields(whole).into_iter().flatten());
                next += 1;
            }
            found.into_iter().filter(|&ty| !ty.is_scalar() && !is_flat(ty)).collect()
        });
        objects.clone()
    }
}
