//! The small functions that stand between a program and the runtime.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types};
use cranelift_codegen::isa::CallConv;
use groat_passes::lowered::{Func, ObjectKind, Program, Scalar, Service};

use super::symbol::Symbol;
use super::target::{Target, WORD};

/// Note [Refills keep every register]: a call clobbers most registers, so Cranelift would spill the values that are
/// live across the allocator's slow path, and do so on the fast path too. This convention clobbers none. It has no
/// results, so the object comes back in [`Symbol::Refilled`].
pub(super) fn refill_signature() -> ir::Signature {
    ir::Signature::new(CallConv::PreserveAll)
}

/// The definition of [`Symbol::Refill`].
pub(super) fn refill(program: &Program, target: &Target, bytes: u32, kind: ObjectKind) -> ir::Function {
    let mut clif = ir::Function::with_name_signature(ir::UserFuncName::default(), refill_signature());
    let signature = Service::Allocate.signature();
    let allocate = Symbol::Allocate.import(&mut clif, target.c_signature(&signature.params, &signature.results), false);
    let [state, refilled] = [Symbol::Data(program.state), Symbol::Refilled].map(|data| data.global(&mut clif));

    let block = clif.dfg.make_block();
    let mut cursor = FuncCursor::new(&mut clif);
    cursor.insert_block(block);
    let args = [
        cursor.ins().symbol_value(WORD, state),
        cursor.ins().iconst(WORD, i64::from(bytes)),
        cursor.ins().iconst(types::I32, kind as i64),
    ];
    let call = cursor.ins().call(allocate, &args);
    let (object, refilled) = (cursor.func.dfg.first_result(call), cursor.ins().symbol_value(WORD, refilled));
    cursor.ins().store(MemFlagsData::trusted(), object, refilled, 0);
    cursor.ins().return_(&[]);
    clif
}

/// The definition of an extern in the JIT: it puts its arguments in slots, and asks the host to call the extern of its number.
pub(super) fn host_call(program: &Program, target: &Target, func: Func) -> ir::Function {
    let signature = target.signature(&program.functions[func]);
    let mut clif = ir::Function::with_name_signature(ir::UserFuncName::default(), signature.clone());
    let state = Symbol::Data(program.state).global(&mut clif);
    let call_host =
        Symbol::CallHost.import(&mut clif, target.c_signature(&[Scalar::Ptr, Scalar::I32, Scalar::Ptr], &[]), false);
    let bytes = 8 * signature.params.len().max(1) as u32;
    let slots = clif.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3));

    let block = clif.dfg.make_block();
    let mut cursor = FuncCursor::new(&mut clif);
    cursor.insert_block(block);
    for (offset, param) in (0..).step_by(8).zip(&signature.params) {
        let mut word = cursor.func.dfg.append_block_param(block, param.value_type);
        if param.value_type == types::F32 {
            word = cursor.ins().bitcast(types::I32, MemFlagsData::new(), word);
        }
        if param.value_type.bytes() < 8 {
            word = cursor.ins().uextend(WORD, word);
        }
        cursor.ins().stack_store(WORD, word, slots, offset);
    }
    let args = [
        cursor.ins().symbol_value(WORD, state),
        cursor.ins().iconst(types::I32, i64::from(func.as_u32())),
        cursor.ins().stack_addr(WORD, slots, 0),
    ];
    cursor.ins().call(call_host, &args);
    let result = signature.returns.first().map(|result| cursor.ins().stack_load(WORD, result.value_type, slots, 0));
    cursor.ins().return_(result.as_slice());
    clif
}
