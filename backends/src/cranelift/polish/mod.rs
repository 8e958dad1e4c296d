//! Changes to optimized CLIF that give better machine code, and that Cranelift's optimizer would undo.

mod layout;
mod registers;

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, InstructionData, Opcode};
use smallvec::SmallVec;

use super::target::WORD;

/// `context` holds a function that has just been optimized, with its graph and dominators.
pub(super) fn polish(context: &mut Context) {
    context.compute_loop_analysis();
    let mut cursor = FuncCursor::new(&mut context.func);
    while cursor.next_block().is_some() {
        while let Some(inst) = cursor.next_inst() {
            remake_addresses(&mut cursor, inst);
            shift_and_add(&mut cursor, inst);
        }
    }
    registers::split_at_loops(context);
    layout::orient_branches(context);
    // It holds the old order of the blocks.
    context.domtree.clear();
}

fn definition(clif: &ir::Function, value: ir::Value) -> Option<InstructionData> {
    clif.dfg.value_def(value).inst().map(|inst| clif.dfg.insts[inst])
}

/// Replaces each operand of `inst`. `replace` may insert instructions.
fn map_operands(
    cursor: &mut FuncCursor,
    inst: ir::Inst,
    mut replace: impl FnMut(&mut FuncCursor, ir::Value) -> ir::Value,
) {
    let mut operands: SmallVec<[_; 8]> = cursor.func.dfg.inst_values(inst).collect();
    operands.iter_mut().for_each(|operand| *operand = replace(cursor, *operand));
    cursor.func.dfg.overwrite_inst_values(inst, operands.into_iter());
}

/// One instruction makes the address of static data, which is cheaper than holding it in a register or spilling it.
fn remake_addresses(cursor: &mut FuncCursor, inst: ir::Inst) {
    map_operands(cursor, inst, |cursor, operand| match definition(cursor.func, operand) {
        Some(InstructionData::UnaryGlobalValue { global_value, .. }) => cursor.ins().symbol_value(WORD, global_value),
        _ => operand,
    });
}

/// Three, five or nine times a number is an address computation, which takes a third as long as a multiplication.
fn shift_and_add(cursor: &mut FuncCursor, inst: ir::Inst) {
    if let InstructionData::Binary { opcode: Opcode::Imul, args: [x, factor] } = cursor.func.dfg.insts[inst]
        && let Some(InstructionData::UnaryImm { imm, .. }) = definition(cursor.func, factor)
        && let factor @ (3 | 5 | 9) = imm.bits()
    {
        let shifted = cursor.ins().ishl_imm_u(x, i64::from(factor.ilog2()));
        cursor.func.dfg.insts[inst] = InstructionData::Binary { opcode: Opcode::Iadd, args: [x, shifted] };
    }
}
