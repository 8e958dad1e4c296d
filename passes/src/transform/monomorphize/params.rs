//! Which type parameters matter, and which of them grow without bound.
//!
//! A parameter matters if the item's definition mentions it, other than inside an argument for a parameter that does
//! not matter. Copies that differ only in the others would be identical, so those arguments are ignored.
//!
//! Where `f<T>` mentions `g<box<T>>`, an edge leads from `f`'s parameter to `g`'s, and it grows unless the argument is
//! the bare parameter. The copies are infinite exactly when a cycle has a growing edge.

use std::collections::VecDeque;

use groat_ir::{Body, Callee, Const, ConstKind, Decl, Loc, Module, Op, Type, TypeDef, TypeKind, TypeList, Value};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Item;
use crate::analysis::Graph;
use crate::context::Error;

/// How many steps of a cycle a message shows.
const SHOWN_STEPS: usize = 12;

type Param = (Item, u32);

/// A place where `from` names `to` at type arguments.
#[derive(Clone, Copy)]
struct Mention {
    from: Item,
    to: Item,
    arguments: TypeList,
    loc: Loc,
}

#[derive(Clone, Copy)]
struct Edge {
    from: usize,
    to: usize,
    grows: bool,
    mention: Mention,
}

#[derive(Default)]
pub(super) struct Params {
    /// The parameters that matter, which are the nodes of `edges`.
    matter: IndexSet<Param, FxBuildHasher>,
    edges: Vec<Edge>,
    /// A growing edge on a cycle through each item that has one.
    growth: FxHashMap<Item, Edge>,
}

impl Params {
    pub(super) fn new(module: &Module) -> Self {
        let mut search = Search::new(module);
        Item::all(module).filter(|item| item.is_generic(module)).for_each(|item| search.item(item));
        search.finish();
        let mut params = Self { matter: search.matter, ..Self::default() };
        search.mentions.into_iter().for_each(|mention| params.add_edges(module, mention));
        params.find_growth();
        params
    }

    pub(super) fn matters(&self, item: Item, position: usize) -> bool {
        self.matter.contains(&(item, position as u32))
    }

    fn add_edges(&mut self, module: &Module, mention: Mention) {
        for (position, &argument) in (0..).zip(module.types(mention.arguments)) {
            let Some(to) = self.matter.get_index_of(&(mention.to, position)) else { continue };
            let mut pending = vec![argument];
            let mut seen = FxHashSet::default();
            while let Some(ty) = pending.pop() {
                match module.kind(ty) {
                    _ if !module.type_extent(ty).generic || !seen.insert(ty) => {}
                    TypeKind::Param(position) => {
                        let from = self.matter.get_index_of(&(mention.from, position));
                        self.edges.extend(from.map(|from| Edge { from, to, grows: ty != argument, mention }));
                    }
                    TypeKind::Named(decl, list) | TypeKind::Object(decl, list) => {
                        let inner = module.types(list).iter().enumerate();
                        pending.extend(inner.filter(|&(i, _)| self.matters(Item::Decl(decl), i)).map(|(_, &ty)| ty));
                    }
                    _ => pending.extend(module.type_arguments(ty)),
                }
            }
        }
    }

    fn find_growth(&mut self) {
        let mut graph = Graph::new(self.matter.len());
        self.edges.iter().for_each(|edge| graph.add_edge(edge.from, edge.to));
        let mut component_of = vec![0; graph.size()];
        for (number, component) in graph.components().enumerate() {
            component.into_iter().for_each(|node| component_of[node] = number);
        }
        let growing = self.edges.iter().filter(|edge| edge.grows && component_of[edge.from] == component_of[edge.to]);
        let growing: FxHashMap<_, _> = growing.rev().map(|&edge| (component_of[edge.from], edge)).collect();
        let nodes = self.matter.iter().zip(component_of);
        self.growth = nodes.filter_map(|(&(item, _), component)| Some((item, *growing.get(&component)?))).collect();
    }

    /// Refuses an item of which one copy needs infinitely many more.
    pub(super) fn check_growth(&self, module: &Module, item: Item) -> Result<(), Error> {
        let Some(&growing) = self.growth.get(&item) else { return Ok(()) };
        let (owner, position) = self.matter[growing.from];
        let cycle = self.cycle_through(growing);
        let mut chain = format!("`{}<{}>`", owner.origin(module).0, owner.type_params(module).join(", "));
        for Mention { from, to, arguments, .. } in cycle.iter().take(SHOWN_STEPS).map(|edge| edge.mention) {
            let arguments = module.types(arguments).iter().map(|&ty| module.show_type(ty, from.type_params(module)));
            chain += &format!(" -> `{}<{}>`", to.origin(module).0, arguments.collect::<Vec<_>>().join(", "));
        }
        if cycle.len() > SHOWN_STEPS {
            chain += &format!(" -> {} more", cycle.len() - SHOWN_STEPS);
        }
        let (param, (name, loc)) = (&owner.type_params(module)[position as usize], owner.origin(module));
        let message = format!(
            "polymorphic recursion: the type parameter `{param}` of `{name}` grows on each trip round {chain}, \
             so there is no end to its copies; erase that parameter to `dyn`"
        );
        Err(Error::Refused { message, loc: growing.mention.loc.or(loc) })
    }

    /// A shortest cycle that starts with `first`.
    fn cycle_through(&self, first: Edge) -> Vec<Edge> {
        let mut incoming = vec![Vec::new(); self.matter.len()];
        self.edges.iter().for_each(|&edge| incoming[edge.to].push(edge));
        let mut onward = FxHashMap::from_iter([(first.from, None)]);
        let mut queue = VecDeque::from([first.from]);
        while let Some(node) = queue.pop_front() {
            for &edge in &incoming[node] {
                onward.entry(edge.from).or_insert_with(|| {
                    queue.push_back(edge.from);
                    Some(edge)
                });
            }
        }
        std::iter::successors(Some(first), |edge| onward[&edge.to]).collect()
    }
}

/// Finds the parameters that matter, and the mentions that survive ignoring the others.
struct Search<'a> {
    module: &'a Module,
    matter: IndexSet<Param, FxBuildHasher>,
    mentions: Vec<Mention>,
    /// Types that matter to an item, and have yet to be looked into.
    pending: Vec<(Item, Type)>,
    seen: FxHashSet<(Item, Type)>,
    seen_consts: FxHashSet<(Item, Const)>,
    /// The arguments that matter if a parameter turns out to.
    waiting: FxHashMap<Param, Vec<(Item, Type)>>,
}

impl<'a> Search<'a> {
    fn new(module: &'a Module) -> Self {
        let (matter, mentions, pending, seen, seen_consts, waiting) = Default::default();
        Self { module, matter, mentions, pending, seen, seen_consts, waiting }
    }

    fn item(&mut self, item: Item) {
        let module = self.module;
        match item {
            Item::Func(func) => {
                let function = &module[func];
                self.types(item, function.params.iter().chain(&function.results).copied());
                function.body.iter().for_each(|body| self.body(item, body));
            }
            Item::Constant(constant) => {
                self.types(item, [module[constant].ty]);
                module[constant].value.into_iter().for_each(|value| self.constant(item, value, Loc::UNKNOWN));
            }
            Item::Global(_) => {}
            Item::Decl(decl) => self.decl(decl),
        }
    }

    fn decl(&mut self, decl: Decl) {
        let (module, item) = (self.module, Item::Decl(decl));
        match &module[decl].def {
            TypeDef::Struct(fields) => self.types(item, fields.iter().map(|field| field.ty)),
            TypeDef::Enum(variants) => self.types(item, variants.iter().flat_map(|variant| &variant.fields).copied()),
            TypeDef::Class { parent, fields } => {
                self.types(item, fields.iter().map(|field| field.ty));
                let own: Vec<Type> = (0..).zip(item.type_params(module)).map(|(i, _)| module.param_type(i)).collect();
                self.types(item, parent.map(|parent| module.named_type(parent, &own)));
            }
        }
    }

    fn body(&mut self, item: Item, body: &Body) {
        self.types(item, body.locals().map(|local| body[local].ty));
        for block in body.blocks().map(|block| &body[block]) {
            for inst in &block.insts {
                self.op(item, inst.op, inst.loc);
                if let Op::InstanceOf(class) = inst.op {
                    self.types(item, [tested_type(self.module, body, class, inst.args[0])]);
                }
            }
            if let Some(Callee::Direct(instance)) = block.terminator.call().map(|call| call.callee) {
                self.mention(item, Item::Func(instance.func), instance.types, block.loc);
            }
            block.operands().filter_map(Value::constant).for_each(|constant| self.constant(item, constant, block.loc));
        }
    }

    fn op(&mut self, item: Item, op: Op, loc: Loc) {
        if let Some(instance) = op.instance() {
            self.mention(item, Item::Func(instance.func), instance.types, loc);
        }
    }

    fn constant(&mut self, item: Item, constant: Const, loc: Loc) {
        if !self.module.const_extent(constant).generic || !self.seen_consts.insert((item, constant)) {
            return;
        }
        self.types(item, [self.module.const_type(constant)]);
        match *self.module.const_kind(constant) {
            ConstKind::Literal(_) | ConstKind::Bytes(_) => {}
            ConstKind::Build(op, ref parts) => {
                self.op(item, op, loc);
                parts.iter().for_each(|&part| self.constant(item, part, loc));
            }
            ConstKind::Named(named, arguments) => self.mention(item, Item::Constant(named), arguments, loc),
        }
    }

    fn types(&mut self, item: Item, types: impl IntoIterator<Item = Type>) {
        let generic = types.into_iter().filter(|&ty| self.module.type_extent(ty).generic);
        self.pending.extend(generic.map(|ty| (item, ty)));
    }

    fn mention(&mut self, from: Item, to: Item, arguments: TypeList, loc: Loc) {
        self.mentions.push(Mention { from, to, arguments, loc });
        for (position, &argument) in (0..).zip(self.module.types(arguments)) {
            let param = (to, position);
            let queue =
                if self.matter.contains(&param) { &mut self.pending } else { self.waiting.entry(param).or_default() };
            queue.push((from, argument));
        }
    }

    fn finish(&mut self) {
        while let Some((item, ty)) = self.pending.pop() {
            match self.module.kind(ty) {
                _ if !self.seen.insert((item, ty)) => {}
                TypeKind::Param(position) => {
                    self.matter.insert((item, position));
                    self.pending.extend(self.waiting.remove(&(item, position)).unwrap_or_default());
                }
                TypeKind::Named(decl, arguments) | TypeKind::Object(decl, arguments) => {
                    self.mention(item, Item::Decl(decl), arguments, Loc::UNKNOWN);
                }
                _ => self.types(item, self.module.type_arguments(ty)),
            }
        }
    }
}

/// The type that `instance_of object, class` asks about.
pub(super) fn tested_type(module: &Module, body: &Body, class: Decl, object: Value) -> Type {
    module.named_type(class, &module.type_arguments(module.type_of(body, object)))
}
