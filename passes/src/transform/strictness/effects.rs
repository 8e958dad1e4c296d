//! What a thunk may be moved past.
//!
//! The call graph tells thunks apart only by their types. So effects are gathered here over flow classes, which are finer.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Callee, Func, Laziness, Module, Op, TypeKind};

use crate::analysis::flow::{Class, Flow};
use crate::analysis::{Effects, Graph, TypeFacts};

/// The effects of running each function, and of calling or forcing each class.
pub(super) struct Latent<'a> {
    flow: &'a Flow,
    all: Vec<Effects>,
    /// The same, without the failures of movable thunks.
    exact: Vec<Effects>,
    /// The classes of thunks that are movable and do nothing but fail.
    movable: SecondaryMap<Class, bool>,
    /// The classes of thunks whose values may hold any amount of memory that they allocate.
    pub(super) bulky: SecondaryMap<Class, bool>,
}

fn failure() -> Effects {
    Effects::TRAPS | Effects::THROWS
}

fn outward() -> Effects {
    Effects::IO | Effects::WRITES
}

impl<'a> Latent<'a> {
    pub(super) fn new(module: &Module, flow: &'a Flow) -> Self {
        let (all, exact, movable, bulky, mut types): (_, _, _, _, TypeFacts) = Default::default();
        let mut this = Self { flow, all, exact, movable, bulky };
        let count = module.functions().map(|(func, _)| this.function(func) + 1).max().unwrap_or(0);
        let (mut own, mut runs) = (vec![Effects::NONE; count], Graph::new(count));
        for (func, function) in module.functions().filter(|(_, function)| function.body.is_none()) {
            own[this.function(func)] = Effects::of_declaration(function);
        }
        for (func, body) in flow.bodies(module) {
            for block in flow.blocks(func) {
                own[this.function(func)] |= Effects::of_block(module, body, block);
                this.callee(func, body, block)
                    .into_iter()
                    .for_each(|callee| runs.add_edge(this.function(func), callee));
            }
        }
        let sources = flow.sources();
        let is_thunk = |class| matches!(module.kind(flow.ty(class)), TypeKind::Lazy(_));
        for class in flow.classes() {
            for source in &sources[class] {
                source.op.instance().into_iter().for_each(|it| runs.add_edge(class.index(), this.function(it.func)));
                // A thunk can come to force itself only through a cycle of values, or through mutable memory.
                if matches!(source.op, Op::Lazy(..)) && (source.rec || source.site.is_none()) {
                    own[class.index()] |= Effects::TRAPS;
                }
            }
            if flow.is_pinned(class) {
                own[class.index()] = Effects::ALL;
            }
        }
        own.iter_mut().zip(runs.on_cycles()).filter(|it| it.1).for_each(|(own, _)| *own |= Effects::DIVERGES);
        let is_thunk = |node: usize| node < flow.bound() && is_thunk(Class::new(node));
        let reentrant = |node, effects: Effects| match is_thunk(node) && effects.any(Effects::READS) {
            true => effects | Effects::TRAPS,
            false => effects,
        };
        this.all = gather(&runs, &own, reentrant);
        for class in flow.classes().filter(|class| is_thunk(class.index())) {
            let is_exact = sources[class].iter().any(|source| matches!(source.op, Op::Lazy(_, Laziness::Exact)));
            this.movable[class] = !is_exact && !this.all[class.index()].any(outward());
            let value = module.type_arguments(flow.ty(class))[0];
            this.bulky[class] = this.all[class.index()].is_bulky() && !types.is_bounded(module, value);
        }
        this.exact = gather(&runs, &own, |node, effects| match is_thunk(node) && this.movable[Class::new(node)] {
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

/// The effects of each node with those of all that it runs. `adjust` turns what reaches a node into what it has.
fn gather(runs: &Graph, own: &[Effects], adjust: impl Fn(usize, Effects) -> Effects) -> Vec<Effects> {
    let own = own.iter().enumerate().map(|(node, &effects)| adjust(node, effects)).collect();
    runs.gather(own, |edge, effects| adjust(edge.from, effects))
}
