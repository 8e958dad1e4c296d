//! Where thunks are handed to parameters: by jumps, by direct calls, and as the captures of closures and thunks.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, ConstKind, Func, Inst, Module, Terminator};

use super::Binding;
use crate::analysis::{Item, References, bodies, direct_callee};

/// For each function, how many leading parameters only ever get their values from such places.
pub(super) struct Handover(SecondaryMap<Func, usize>);

impl Handover {
    pub(super) fn new(module: &Module) -> Self {
        let mut known = SecondaryMap::<Func, usize>::with_default(usize::MAX);
        for (func, body) in bodies(module) {
            if module[func].is_root() {
                known[func] = 0;
            }
            for (inst, held) in body.insts().filter_map(|inst| Some((inst, inst.op.instance()?.func))) {
                known[held] = known[held].min(if inst.rec { 0 } else { inst.args.len() });
            }
        }
        for item in References::new(module).components().flatten() {
            if let Item::Const(constant) = item
                && let ConstKind::Build(op, _) = module.const_kind(constant)
            {
                op.instance().into_iter().for_each(|held| known[held.func] = 0);
            }
        }
        Self(known)
    }

    /// The leading parameters of `func` whose arguments are all in sight.
    pub(super) fn params(&self, module: &Module, func: Func) -> Vec<Binding> {
        let params = module[func].body.iter().flat_map(Body::params);
        params.take(self.0[func]).map(|&param| (func, param)).collect()
    }

    /// Those that receive the leading operands of `inst`.
    pub(super) fn captures(&self, module: &Module, inst: &Inst) -> Vec<Binding> {
        inst.op.instance().map_or_else(Vec::new, |held| self.params(module, held.func))
    }

    /// The parameters that receive the leading operands of the terminator of `block`.
    pub(super) fn receivers(&self, module: &Module, func: Func, body: &Body, block: Block) -> Vec<Binding> {
        match &body[block].terminator {
            Terminator::Jump(edge) => body[edge.block].params.iter().map(|&param| (func, param)).collect(),
            other => direct_callee(other).map_or_else(Vec::new, |callee| self.params(module, callee)),
        }
    }
}
