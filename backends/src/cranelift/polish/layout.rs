//! Keeps the blocks of each loop together, so that an iteration takes one jump.
//!
//! Cranelift lays a branch's second target out before its first, whichever of them leaves the loop.

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{InstBuilder, InstructionData};

use super::definition;

/// Inverts each branch whose second target leaves a loop that its first stays in.
pub(super) fn orient_branches(context: &mut Context) {
    let loops = &context.loop_analysis;
    let mut cursor = FuncCursor::new(&mut context.func);
    while let Some(block) = cursor.next_block() {
        let (Some(own), Some(branch)) = (loops.innermost_loop(block), cursor.func.layout.last_inst(block)) else {
            continue;
        };
        let InstructionData::Brif { opcode, arg, blocks: [first, second] } = cursor.func.dfg.insts[branch] else {
            continue;
        };
        let stays = [first, second].map(|target| loops.is_in_loop(target.block(&cursor.func.dfg.value_lists), own));
        if stays != [true, false] {
            continue;
        }
        cursor.goto_inst(branch);
        let opposite = match definition(cursor.func, arg) {
            Some(InstructionData::IntCompare { cond, args: [x, y], .. }) => cursor.ins().icmp(cond.complement(), x, y),
            Some(InstructionData::FloatCompare { cond, args: [x, y], .. }) => {
                cursor.ins().fcmp(cond.complement(), x, y)
            }
            _ => cursor.ins().icmp_imm_u(IntCC::Equal, arg, 0),
        };
        cursor.func.dfg.insts[branch] = InstructionData::Brif { opcode, arg: opposite, blocks: [second, first] };
    }
}
