//! What the analyses of a whole module need from one body.
//!
//! They run after every step of every pass, when most functions are as they were. So a body remembers its digest until
//! it is edited, and they take time in proportion to the call graph and not to the code.
//!
//! Outside its body, a digest depends only on whether each global has an initial value, which no built-in pass changes.

use std::sync::Arc;

use groat_ir::{Body, Call, Callee, Continuation, Func, Module, Type, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{Effects, Item, Target};

#[derive(Default)]
pub(crate) struct Digest {
    pub(crate) mentions: IndexSet<Item, FxBuildHasher>,
    /// The functions that its instructions put in closures and thunks, or take the address of, with the results' types.
    pub(crate) held: Vec<(Func, Type)>,
    /// Those of them whose closures or thunks are made in a `rec` group, and so may reach themselves.
    pub(crate) knotted: Vec<Func>,
    pub(crate) calls: IndexMap<Target, Calls, FxBuildHasher>,
    /// Its effects, apart from those of its calls.
    pub(crate) effects: Effects,
}

/// The calls that a body makes to one target.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Calls {
    pub(crate) count: u32,
    /// The effects of the callee that become the caller's.
    pub(crate) passed_on: Effects,
    /// Whether any of them is sure to run in constant stack, and whether any is not.
    pub(crate) is_tail: bool,
    pub(crate) keeps_frame: bool,
}

impl Calls {
    /// The way from a closure or thunk to its function.
    pub(super) const DISPATCH: Self = Self { count: 1, passed_on: Effects::ALL, is_tail: true, keeps_frame: false };
}

impl Digest {
    pub(crate) fn of(module: &Module, body: &Body) -> Arc<Self> {
        body.remember(|| Self::new(module, body))
    }

    fn new(module: &Module, body: &Body) -> Self {
        let mut digest = Self::default();
        let constant = |value: Value| Item::of(module, value.constant()?);
        for block in body.blocks() {
            for inst in &body[block].insts {
                let held = inst.op.instance().map(|instance| instance.func);
                digest.held.extend(held.zip(inst.result).map(|(func, result)| (func, body[result].ty)));
                digest.knotted.extend(held.filter(|_| inst.rec));
                digest.mentions.extend(Item::named_by(inst.op));
                digest.mentions.extend(inst.args.iter().filter_map(|&arg| constant(arg)));
            }
            let terminator = &body[block].terminator;
            digest.mentions.extend(terminator.operands().filter_map(constant));
            digest.effects |= Effects::of_block(module, body, block);
            if let Some(call) = terminator.call() {
                digest.add_call(Target::of(module, body, call.callee), call);
            }
        }
        digest
    }

    fn add_call(&mut self, target: Target, call: &Call) {
        let passed_on = match call.continuation {
            Continuation::Tail => Effects::ALL,
            Continuation::Next { handler: None, .. } => Effects::ALL.without(Effects::RETURNS),
            Continuation::Next { handler: Some(_), .. } => Effects::ALL.without(Effects::RETURNS | Effects::THROWS),
        };
        self.mentions.extend(target.func().map(Item::Func));
        let is_tail = call.continuation == Continuation::Tail && !matches!(call.callee, Callee::Force(_));
        let calls = self.calls.entry(target).or_default();
        calls.count += 1;
        calls.passed_on |= passed_on;
        calls.is_tail |= is_tail;
        calls.keeps_frame |= !is_tail;
    }
}
