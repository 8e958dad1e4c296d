//! Does a signed operation and the test of its overflow as one instruction. Cranelift merges neither with the other.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder};
use groat_ir::{BinaryOp, CompareOp};
use groat_passes::lowered::{Body, Op, Value};
use rustc_hash::FxHashSet;

use super::Translator;

/// An addition, subtraction or multiplication, with its operands.
pub(super) type Operation = (BinaryOp, Value, Value);

/// The operation whose signed overflow `op` tests.
pub(super) fn tested_by(op: &Op) -> Option<Operation> {
    match *op {
        Op::Compare(CompareOp::SAddOverflows, x, y) => Some((BinaryOp::Add, x, y)),
        Op::Compare(CompareOp::SSubOverflows, x, y) => Some((BinaryOp::Sub, x, y)),
        Op::Compare(CompareOp::SMulOverflows, x, y) => Some((BinaryOp::Mul, x, y)),
        _ => None,
    }
}

pub(super) fn tested_operations(body: &Body) -> FxHashSet<Operation> {
    body.blocks.values().flat_map(|block| &block.insts).filter_map(|inst| tested_by(&inst.op)).collect()
}

impl Translator<'_> {
    /// The result of an operation, and whether it overflowed.
    pub(super) fn overflowing(&mut self, operation: Operation) -> (ir::Value, ir::Value) {
        let here = self.current;
        if let Some(&(block, pair)) = self.overflowing.get(&operation)
            && (block == here || block == here.and_then(|here| self.sole_predecessor(here)))
        {
            return pair;
        }
        let (op, x, y) = (operation.0, self.value(operation.1), self.value(operation.2));
        let pair = match (op, operation.2) {
            // A comparison folds into its branch, which the overflow flag does not.
            (BinaryOp::Add | BinaryOp::Sub, Value::Bits(scalar, bits)) => {
                let step = i128::from(scalar.signed(bits)) * if op == BinaryOp::Add { 1 } else { -1 };
                let max = i128::from(i64::MAX >> (64 - 8 * scalar.bytes()));
                let (beyond, edge) =
                    if step < 0 { (IntCC::SignedLessThan, !max) } else { (IntCC::SignedGreaterThan, max) };
                let overflows = self.builder.ins().icmp_imm_s(beyond, x, (edge - step) as i64);
                (super::arithmetic::binary(&mut self.builder, op, x, y), overflows)
            }
            (BinaryOp::Add, _) => self.builder.ins().sadd_overflow(x, y),
            (BinaryOp::Sub, _) => self.builder.ins().ssub_overflow(x, y),
            _ => self.builder.ins().smul_overflow(x, y),
        };
        self.overflowing.insert(operation, (here, pair));
        pair
    }
}
