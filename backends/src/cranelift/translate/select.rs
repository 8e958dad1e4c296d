//! Turns a branch that only chooses a number, as in counting or taking a maximum, into a conditional move.
//!
//! Such a branch usually follows the data, so the processor cannot predict it. One that chooses what is loaded next
//! stays: even a guess starts that load early.

use cranelift_codegen::ir::{self, BlockArg, InstBuilder};
use groat_ir::{BinaryOp, UnaryOp};
use groat_passes::lowered::{Body, Edge, Inst, Local, Op, Scalar, Terminator};
use rustc_hash::FxHashSet;

use super::Translator;

/// The locals by which the body indexes memory.
pub(super) fn indices(body: &Body) -> FxHashSet<Local> {
    let index = |inst: &Inst| match inst.op {
        Op::Load { address, .. } => address.index?.0.local(),
        _ => None,
    };
    body.blocks.values().flat_map(|block| &block.insts).filter_map(index).collect()
}

impl<'a> Translator<'a> {
    /// Ends the block without a branch, if the edges meet at once and differ in one integer.
    pub(super) fn select_edges(&mut self, condition: ir::Value, then: &'a Edge, otherwise: &'a Edge) -> bool {
        let ((then_insts, yes), (otherwise_insts, no)) = (self.arm(then), self.arm(otherwise));
        let Some(join) = self.blocks[yes.block].expand().filter(|_| yes.block == no.block) else {
            return false;
        };
        let params = self.body.blocks[yes.block].params.iter().zip(yes.args.iter().zip(&no.args));
        let mut chosen = params.filter(|(_, (x, y))| x != y).map(|(&param, _)| param);
        let (Some(param), None) = (chosen.next(), chosen.next()) else { return false };
        // Cranelift selects between floats by a branch.
        let is_integer = !matches!(self.body.locals[param].scalar, Scalar::F32 | Scalar::F64 | Scalar::Ptr);
        if !is_integer || self.indices.contains(&param) || then_insts.len() + otherwise_insts.len() > 1 {
            return false;
        }

        for arm in [then, otherwise].into_iter().filter(|arm| arm.block != yes.block) {
            self.blocks[arm.block] = None.into();
        }
        then_insts.iter().chain(otherwise_insts).for_each(|inst| self.instruction(inst));
        let mut args = Vec::<BlockArg>::new();
        for (&x, &y) in yes.args.iter().zip(&no.args) {
            let (first, second) = (self.value(x), self.value(y));
            args.push(if x == y { first } else { self.builder.ins().select(condition, first, second) }.into());
        }
        self.builder.ins().jump(join, &args);
        true
    }

    /// What an edge computes, if that may be done beforehand, and where it then goes.
    fn arm(&self, edge: &'a Edge) -> (&'a [Inst], &'a Edge) {
        use BinaryOp::{Add, And, Or, Sub, Xor};
        let is_cheap =
            |inst: &Inst| matches!(inst.op, Op::Binary(Add | Sub | And | Or | Xor, ..) | Op::Unary(UnaryOp::Neg, _));
        let block = &self.body.blocks[edge.block];
        let is_private = self.sole_predecessor(edge.block).is_some() && edge.args.is_empty();
        match &block.terminator {
            Terminator::Jump(onward) if is_private && !block.cold && block.insts.iter().all(is_cheap) => {
                (&block.insts, onward)
            }
            _ => (&[], edge),
        }
    }
}
