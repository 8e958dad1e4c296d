//! What calls and forces may do, seen through the closures and thunks that reach them, and what a thunk may be moved past.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Callee, Func, Laziness, Module, Op, Terminator, TypeKind};

use crate::analysis::flow::{Class, Flow};
use crate::analysis::{Effects, Graph, Summaries};

/// The effects of running each function, and of calling or forcing each class.
pub(super) struct Latent<'a> {
    flow: &'a Flow,
    all: Vec<Effects>,
    /// The same, without the failures of movable thunks.
    exact: Vec<Effects>,
    /// The classes of thunks that are movable and do nothing but fail.
    movable: SecondaryMap<Class, bool>,
}

fn failure() -> Effects {
    Effects::TRAPS | Effects::THROWS
}

fn outward() -> Effects {
    Effects::IO | Effects::WRITES
}

impl<'a> Latent<'a> {
    pub(super) fn new(module: &Module, flow: &'a Flow) -> Self {
        let mut this = Self { flow, all: Vec::new(), exact: Vec::new(), movable: SecondaryMap::new() };
        let count = module.functions().map(|(func, _)| this.function(func) + 1).max().unwrap_or(0);
        let (mut own, mut runs_in) = (vec![Effects::NONE; count], Graph::new(count));
        let summaries = Summaries::new(module);
        for (func, _) in module.functions().filter(|(_, function)| function.body.is_none()) {
            own[this.function(func)] = summaries.function(func);
        }
        for (func, body) in flow.bodies(module) {
            for block in flow.blocks(func) {
                own[this.function(func)] |= own_effects(module, body, block);
                this.callee(func, body, block)
                    .into_iter()
                    .for_each(|callee| runs_in.add_edge(callee, this.function(func)));
            }
        }
        let sources = flow.sources();
        let is_thunk = |class| matches!(module.kind(flow.ty(class)), TypeKind::Lazy(_));
        for class in flow.classes() {
            for source in &sources[class] {
                source.op.instance().into_iter().for_each(|it| runs_in.add_edge(this.function(it.func), class.index()));
                // A thunk can come to force itself only through a cycle of values, or through mutable memory.
                if matches!(source.op, Op::Lazy(..)) && (source.rec || source.site.is_none()) {
                    own[class.index()] |= Effects::TRAPS;
                }
            }
            if flow.is_pinned(class) {
                own[class.index()] = Effects::ALL;
            }
        }
        own.iter_mut().zip(runs_in.on_cycles()).filter(|it| it.1).for_each(|(own, _)| *own |= Effects::DIVERGES);
        let is_thunk = |node: usize| node < flow.bound() && is_thunk(Class::new(node));
        let reentrant = |node, effects: Effects| match is_thunk(node) && effects.any(Effects::READS) {
            true => effects | Effects::TRAPS,
            false => effects,
        };
        this.all = spread(&runs_in, own.clone(), reentrant);
        for class in flow.classes().filter(|class| is_thunk(class.index())) {
            let is_exact = sources[class].iter().any(|source| matches!(source.op, Op::Lazy(_, Laziness::Exact)));
            this.movable[class] = !is_exact && !this.all[class.index()].any(outward());
        }
        this.exact = spread(&runs_in, own, |node, effects| match is_thunk(node) && this.movable[Class::new(node)] {
            true => effects.without(failure()),
            false => reentrant(node, effects),
        });
        this
    }

    fn function(&self, func: Func) -> usize {
        self.flow.bound() + func.index()
    }

    /// The node of what the terminator of `block` runs.
    fn callee(&self, func: Func, body: &Body, block: Block) -> Option<usize> {
        Some(match body[block].terminator.call()?.callee {
            Callee::Direct(instance) => self.function(instance.func),
            Callee::Closure(_) | Callee::Force(_) => self.flow.subject(func, body, block).index(),
        })
    }

    /// The effects of the call that ends `block`, as they matter to a thunk of class `moved` that is evaluated first.
    pub(super) fn call(&self, func: Func, body: &Body, block: Block, moved: Class) -> Effects {
        let effects = if self.movable[moved] { &self.exact } else { &self.all };
        self.callee(func, body, block).map_or(Effects::NONE, |callee| effects[callee])
    }

    pub(super) fn may_throw(&self, class: Class) -> bool {
        self.all[class.index()].any(Effects::THROWS)
    }

    /// The effects before which a thunk of `class` may not be evaluated.
    pub(super) fn barrier(&self, class: Class) -> Effects {
        let effects = self.all[class.index()];
        // Each of these may end the program or leave the function, and then the thunk is never forced.
        let mut barrier = Effects::IO | failure();
        if effects.any(outward() | failure() | Effects::READS) {
            barrier |= Effects::WRITES;
        }
        if effects.any(outward()) {
            barrier |= Effects::READS;
        }
        if effects.any(outward() | failure()) && !self.movable[class] {
            barrier |= Effects::DIVERGES;
        }
        barrier
    }
}

fn own_effects(module: &Module, body: &Body, block: Block) -> Effects {
    let ending = match &body[block].terminator {
        Terminator::Throw(_) => Effects::THROWS,
        Terminator::Trap(_) => Effects::TRAPS,
        other if other.edges().any(|edge| edge.block <= block) => Effects::DIVERGES,
        _ => Effects::NONE,
    };
    body[block].insts.iter().fold(ending, |all, inst| all | Effects::of(module, inst))
}

/// Spreads effects along the edges of `graph`. `adjust` turns what reaches a node into what it has.
fn spread(graph: &Graph, mut effects: Vec<Effects>, adjust: impl Fn(usize, Effects) -> Effects) -> Vec<Effects> {
    effects.iter_mut().enumerate().for_each(|(node, own)| *own = adjust(node, *own));
    let mut work = Vec::from_iter(0..effects.len());
    while let Some(from) = work.pop() {
        for to in graph.successors(from) {
            let joined = adjust(to, effects[to] | effects[from]);
            if std::mem::replace(&mut effects[to], joined) != joined {
                work.push(to);
            }
        }
    }
    effects
}
