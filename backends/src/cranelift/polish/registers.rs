//! Gives a loop that makes no calls its own copies of its variables.
//!
//! A value that lives across a call has to be split or spilled, and the register allocator picks its places with no
//! regard for loops. A sum that is printed afterwards may then go through memory in every iteration. Copies at the
//! loop's edges leave it nothing to split inside.

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, Block, InstBuilder, InstructionData, Opcode, ValueDef};
use cranelift_codegen::isa::CallConv;
use cranelift_codegen::loop_analysis::Loop;
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{definition, map_operands};
use crate::cranelift::target::WORD;

/// For each block, the outermost loop around it that makes no calls.
type QuietLoops = SecondaryMap<Block, Option<Loop>>;

pub(super) fn split_at_loops(context: &mut Context) {
    let Some(around) = quiet_loops(context) else { return };
    if split_edges(&mut context.func, &around) {
        context.flowgraph();
    }
    let (tree, mut cursor) = (&context.domtree, FuncCursor::new(&mut context.func));
    // For each loop, the first block past it among the dominators of the current block.
    let mut exits = SecondaryMap::<Loop, Option<Block>>::new();
    let mut copies = FxHashMap::default();

    let mut work = Vec::from_iter(cursor.func.layout.entry_block());
    while let Some(block) = work.pop() {
        work.extend(tree.children(block));
        if let Some(left) = tree.idom(block).and_then(|dominator| around[dominator]) {
            exits[left] = around[block].is_none().then_some(block);
        }
        for inst in cursor.func.layout.block_insts(block).collect::<Vec<_>>() {
            let dfg = &cursor.func.dfg;
            let enters = matches!(dfg.insts[inst], InstructionData::Jump { destination, .. }
                if around[block].is_none() && around[destination.block(&dfg.value_lists)].is_some());
            map_operands(&mut cursor, inst, |cursor, value| {
                let Some(home) = home(cursor.func, value) else { return value };
                match around[home].filter(|&left| Some(left) != around[block]).and_then(|left| exits[left]) {
                    Some(exit) => *copies.entry((value, exit)).or_insert_with(|| {
                        cursor.goto_first_inst(exit);
                        copy(cursor, value)
                    }),
                    None if enters => {
                        cursor.goto_inst(inst);
                        copy(cursor, value)
                    }
                    None => value,
                }
            });
        }
    }
    context.compute_loop_analysis();
}

/// There is nothing to report unless the function has both a loop and a call.
fn quiet_loops(context: &Context) -> Option<QuietLoops> {
    let (clif, loops) = (&context.func, &context.loop_analysis);
    let clobbers = |inst| {
        clif.dfg.call_signature(inst).is_some_and(|sig| clif.dfg.signatures[sig].call_conv != CallConv::PreserveAll)
    };
    let mut calling = clif
        .layout
        .blocks()
        .filter(|&block| !clif.layout.is_cold(block) && clif.layout.block_insts(block).any(clobbers))
        .peekable();
    loops.loops().next().and_then(|_| calling.peek())?;
    let mut noisy = EntitySet::new();
    for block in calling {
        let mut outwards = std::iter::successors(loops.innermost_loop(block), |&inner| loops.loop_parent(inner));
        outwards.all(|around| noisy.insert(around));
    }
    // A loop is numbered after those around it.
    let mut outermost = SecondaryMap::<Loop, Option<Loop>>::new();
    for inner in loops.loops().filter(|&inner| !noisy.contains(inner)) {
        outermost[inner] = loops.loop_parent(inner).and_then(|outer| outermost[outer]).or(Some(inner));
    }
    let mut around = QuietLoops::new();
    clif.layout
        .blocks()
        .for_each(|block| around[block] = loops.innermost_loop(block).and_then(|inner| outermost[inner]));
    Some(around)
}

/// Makes room for copies on each branch that takes arguments into or out of a loop, and says whether there was one.
fn split_edges(clif: &mut ir::Function, around: &QuietLoops) -> bool {
    let blocks = clif.dfg.num_blocks();
    for block in clif.layout.blocks().collect::<Vec<_>>() {
        let Some(branch) = clif.layout.last_inst(block) else { continue };
        let InstructionData::Brif { opcode, arg, blocks: mut targets } = clif.dfg.insts[branch] else { continue };
        for destination in &mut targets {
            let target = destination.block(&clif.dfg.value_lists);
            if around[target] != around[block] && clif.dfg.num_block_params(target) > 0 && !clif.layout.is_cold(target)
            {
                let (between, jump) =
                    (clif.dfg.make_block(), InstructionData::Jump { opcode: Opcode::Jump, destination: *destination });
                clif.layout.append_block(between);
                let jump = clif.dfg.make_inst(jump);
                clif.layout.append_inst(jump, between);
                *destination = clif.dfg.block_call(between, &[]);
            }
        }
        clif.dfg.insts[branch] = InstructionData::Brif { opcode, arg, blocks: targets };
    }
    clif.dfg.num_blocks() > blocks
}

/// The block that defines a value, unless that is narrow or a constant.
fn home(clif: &ir::Function, value: ir::Value) -> Option<Block> {
    let ty = clif.dfg.value_type(value);
    let is_constant = definition(clif, value)
        .is_some_and(|data| data.arguments(&clif.dfg.value_lists).is_empty() && !data.opcode().is_call());
    match clif.dfg.value_def(value) {
        _ if is_constant || ty != WORD && !ty.is_float() => None,
        ValueDef::Result(inst, _) => clif.layout.inst_block(inst),
        ValueDef::Param(block, _) => Some(block),
        ValueDef::Union(..) => None,
    }
}

/// CLIF has no move, and the allocator would merge the two ends of one. These give their operand in a new register.
fn copy(cursor: &mut FuncCursor, value: ir::Value) -> ir::Value {
    if cursor.func.dfg.value_type(value) == WORD {
        cursor.ins().rotr_imm_u(value, 0)
    } else {
        cursor.ins().bor(value, value)
    }
}
