//! What the analyses of a whole module need from one body.
//!
//! They run after every step of every pass, when most functions are as they were. So a body remembers its digest until
//! it is edited, and they take time in proportion to the call graph and not to the code.
//!
//! Outside its body, a digest depends only on whether each global has an initial value, which no built-in pass changes.

use std::sync::Arc;

use groat_ir::{Body, Call, Callee, Continuation, Func, Module, Terminator, Value};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{Effects, Item};

#[derive(Default)]
pub(crate) struct Digest {
    pub(crate) mentions: IndexSet<Item, FxBuildHasher>,
    /// The functions that its instructions put in closures and thunks, or take the address of.
    pub(crate) held: Vec<Func>,
    /// Those of them whose closures or thunks are made in a `rec` group, and so may reach themselves.
    pub(crate) knotted: Vec<Func>,
    pub(crate) calls: IndexMap<Func, Calls, FxBuildHasher>,
    /// Its effects, apart from those of the functions that it calls by name.
    pub(crate) effects: Effects,
}

/// The calls that a body makes to one function.
#[derive(Default)]
pub(crate) struct Calls {
    pub(crate) count: u32,
    /// The effects of the callee that become the caller's.
    pub(crate) passed_on: Effects,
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
                digest.effects |= Effects::of(module, inst);
                let held = inst.op.instance().map(|instance| instance.func);
                digest.held.extend(held);
                digest.knotted.extend(held.filter(|_| inst.rec));
                Item::named_by(inst.op).into_iter().for_each(|item| digest.mention(item));
                inst.args.iter().filter_map(|&arg| constant(arg)).for_each(|item| digest.mention(item));
            }
            let terminator = &body[block].terminator;
            terminator.operands().filter_map(constant).for_each(|item| digest.mention(item));
            match terminator {
                Terminator::Return(_) => digest.effects |= Effects::RETURNS,
                Terminator::Throw(_) => digest.effects |= Effects::THROWS,
                Terminator::Trap(_) => digest.effects |= Effects::TRAPS,
                Terminator::Call(call) => digest.add_call(call),
                _ => {}
            }
            if terminator.edges().any(|edge| edge.block <= block) {
                digest.effects |= Effects::DIVERGES;
            }
        }
        digest
    }

    fn mention(&mut self, item: Item) {
        self.mentions.insert(item);
    }

    fn add_call(&mut self, call: &Call) {
        let passed_on = match call.continuation {
            Continuation::Tail => Effects::ALL,
            Continuation::Next { handler: None, .. } => Effects::ALL.without(Effects::RETURNS),
            Continuation::Next { handler: Some(_), .. } => Effects::ALL.without(Effects::RETURNS | Effects::THROWS),
        };
        let Callee::Direct(callee) = call.callee else { return self.effects |= passed_on };
        self.mention(Item::Func(callee.func));
        let calls = self.calls.entry(callee.func).or_default();
        calls.count += 1;
        calls.passed_on |= passed_on;
    }
}
