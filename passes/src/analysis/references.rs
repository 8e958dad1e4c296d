//! Which items the roots reach, and through what.

use cranelift_entity::SecondaryMap;
use groat_ir::{Const, ConstKind, Constant, ExternEffects, Func, Global, Linkage, Module, Op};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Digest, Graph};

/// Something that code can mention. A compound constant is one too, so that a shared one is visited once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Item {
    Func(Func),
    Constant(Constant),
    Global(Global),
    Const(Const),
}

impl From<Func> for Item {
    fn from(func: Func) -> Self {
        Self::Func(func)
    }
}

impl Item {
    /// The item that an operation mentions.
    pub(crate) fn named_by(op: Op) -> Option<Self> {
        if let Op::GetGlobal(global) = op { Some(Self::Global(global)) } else { Some(Self::Func(op.instance()?.func)) }
    }

    /// The item that a constant is, unless it mentions nothing.
    pub(crate) fn of(module: &Module, constant: Const) -> Option<Self> {
        match module.const_kind(constant) {
            _ if !module.const_extent(constant).mentions_items => None,
            &ConstKind::Named(named, _) => Some(Self::Constant(named)),
            _ => Some(Self::Const(constant)),
        }
    }

    pub(crate) fn unnamed_constant(self) -> Option<Const> {
        if let Self::Const(constant) = self { Some(constant) } else { None }
    }
}

#[derive(Clone, Copy, Default)]
struct Uses {
    calls: u32,
    root: bool,
    held: bool,
    breaks_cycle: bool,
}

/// The graph of mentions, searched depth first from `main` and the exports. Writing a global does not mention it.
pub(crate) struct References {
    items: IndexSet<Item, FxBuildHasher>,
    graph: Graph,
    uses: SecondaryMap<Func, Uses>,
    bottom_up: Vec<Func>,
}

impl References {
    pub(crate) fn new(module: &Module) -> Self {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Waiting,
            Open,
            Closed,
        }
        let (items, graph, uses, bottom_up) = Default::default();
        let mut this = Self { items, graph, uses, bottom_up };
        for (func, _) in module.functions().filter(|(_, function)| function.is_root()) {
            this.items.insert(Item::Func(func));
            this.uses[func].root = true;
        }
        let mut visits = vec![Visit::Waiting; this.items.len()];
        let mut stack: Vec<(usize, bool)> = (0..this.items.len()).rev().map(|root| (root, false)).collect();
        while let Some((node, leaving)) = stack.pop() {
            let item = this.items[node];
            if leaving {
                visits[node] = Visit::Closed;
                if let Item::Func(func) = item {
                    this.bottom_up.push(func);
                }
            } else if visits[node] == Visit::Waiting {
                visits[node] = Visit::Open;
                stack.push((node, true));
                for mentioned in this.mentions(module, item).into_iter().rev() {
                    let next = this.items.insert_full(mentioned).0;
                    visits.resize(this.items.len(), Visit::Waiting);
                    this.graph.add_edge(node, next);
                    match (visits[next], mentioned, item) {
                        (Visit::Waiting, ..) => stack.push((next, false)),
                        // Where the cycle closes on data, the function that closes it has to do.
                        (Visit::Open, Item::Func(func), _) | (Visit::Open, _, Item::Func(func)) => {
                            this.uses[func].breaks_cycle = true;
                        }
                        _ => {}
                    }
                }
            }
        }
        this.graph.grow(this.items.len());
        this
    }

    fn mentions(&mut self, module: &Module, item: Item) -> Vec<Item> {
        let constant = |constant| Item::of(module, constant);
        match item {
            Item::Constant(named) => Vec::from_iter(module[named].value.and_then(constant)),
            Item::Global(global) => Vec::from_iter(module[global].initial.and_then(constant)),
            Item::Const(built) => {
                let ConstKind::Build(op, parts) = module.const_kind(built) else { return Vec::new() };
                op.instance().into_iter().for_each(|instance| self.uses[instance.func].held = true);
                parts.iter().copied().filter_map(constant).chain(Item::named_by(*op)).collect()
            }
            Item::Func(func) => module[func].body.as_ref().map_or_else(Vec::new, |body| {
                let digest = Digest::of(module, body);
                digest.held.iter().for_each(|&(held, _)| self.uses[held].held = true);
                digest.knotted.iter().for_each(|&knotted| self.uses[knotted].breaks_cycle = true);
                for (callee, calls) in digest.calls.iter().filter_map(|(target, calls)| Some((target.func()?, calls))) {
                    self.uses[callee].calls += calls.count;
                }
                digest.mentions.iter().copied().collect()
            }),
        }
    }

    pub(crate) fn reaches(&self, item: Item) -> bool {
        self.items.contains(&item)
    }

    /// The functions, each after those that it mentions, except for those that [break a cycle](Self::breaks_cycle).
    pub(crate) fn bottom_up(&self) -> &[Func] {
        &self.bottom_up
    }

    /// The number of calls that name `func`.
    pub(crate) fn calls(&self, func: Func) -> u32 {
        self.uses[func].calls
    }

    /// Whether `func` is a root or is held by a closure or thunk, which fixes its signature.
    pub(crate) fn escapes(&self, func: Func) -> bool {
        self.uses[func].root || self.is_held(func)
    }

    /// Whether a closure, a thunk or a foreign address refers to `func`.
    pub(crate) fn is_held(&self, func: Func) -> bool {
        self.uses[func].held
    }

    /// Whether `main` may start while the program is running: from the program itself, or from a host that it calls.
    pub(crate) fn may_reenter(&self, module: &Module, main: Func) -> bool {
        let calls_back = |&func: &Func| module[func].linkage == Linkage::Extern(ExternEffects::Any);
        self.calls(main) > 0 || self.is_held(main) || self.bottom_up.iter().any(calls_back)
    }

    /// Whether a cycle of mentions was first entered at `func`, or it may reach itself through what it captures.
    pub(crate) fn breaks_cycle(&self, func: Func) -> bool {
        self.uses[func].breaks_cycle
    }

    /// The items that `item` mentions.
    pub(crate) fn mentioned_by(&self, item: Item) -> impl Iterator<Item = Item> {
        self.items.get_index_of(&item).into_iter().flat_map(|node| self.graph.successors(node)).map(|n| self.items[n])
    }

    /// The groups of items that mention one another, each after those that it mentions.
    pub(crate) fn components(&self) -> impl DoubleEndedIterator<Item = Vec<Item>> {
        self.graph.components().map(|nodes| nodes.into_iter().map(|node| self.items[node]).collect())
    }
}
