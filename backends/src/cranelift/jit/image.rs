//! A program's code and data in this process's memory.

use std::mem::ManuallyDrop;

use cranelift_codegen::Context;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, InstBuilder, StackSlotData, StackSlotKind, types};
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use groat_passes::lowered::{Func, Linkage, Program, Scalar};

use super::runtime::{self, Settings, State};
use crate::cranelift::compile::{Code, compile};
use crate::cranelift::define::{Ids, define};
use crate::cranelift::failed;
use crate::cranelift::symbol::Symbol;
use crate::cranelift::target::{Destination, Target, WORD};
use crate::{Error, Options};

/// Room for each of the code, the constant data and the mutable data to end in a page that is mostly empty.
const SPARE_BYTES: usize = 3 << 16;

/// One loaded copy of a program. Dropping it frees that, and all that the runtime made for it.
pub(super) struct Image {
    memory: Memory,
    ids: Ids,
    pub(super) state: State,
    pub(super) settings: *const Settings,
}

impl Image {
    pub(super) fn load(program: &Program, options: &Options) -> Result<Self, Error> {
        let target = Target::new(options, Destination::Memory)?;
        let mut code = compile(program, &target, options)?;
        for (func, function) in &program.functions {
            if let Linkage::Extern { .. } = function.linkage {
                code.push(Code::compile(func, &target, &mut Context::for_function(stub(program, &target, func)))?);
            }
        }

        // One range holds everything, so that code reaches it by 32-bit displacements. A piece is padded for its
        // alignment, and on AArch64 for a veneer at each call.
        let code_bytes =
            code.iter().map(|code| code.bytes.len() + code.alignment as usize + 24 * code.relocations.len());
        let data_bytes = program.data.values().map(|data| data.bytes.len() + 8);
        let bytes = 2 * code_bytes.chain(data_bytes).sum::<usize>() + SPARE_BYTES;
        let mut builder = JITBuilder::with_isa(target.isa, cranelift_module::default_libcall_names());
        builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(bytes).map_err(failed)?));
        builder.symbol_lookup_fn(Box::new(runtime::address));

        let mut memory = Memory(ManuallyDrop::new(JITModule::new(builder)));
        let ids = define(&mut *memory.0, program, code)?;
        memory.0.finalize_definitions().map_err(failed)?;
        let [state, settings] =
            [program.state, program.settings].map(|data| memory.0.get_finalized_data(ids.data[data]).0);
        Ok(Self { memory, ids, state: state.cast_mut().cast(), settings: settings.cast() })
    }

    pub(super) fn address(&self, func: Func) -> *const u8 {
        self.memory.0.get_finalized_function(self.ids.functions[func].expect("only functions with code are entered"))
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: whatever enters the program borrows its image, so it is not running.
        unsafe { runtime::groat_destroy(self.state) }
    }
}

/// A module that frees its memory, which Cranelift would leak.
struct Memory(ManuallyDrop<JITModule>);

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the module is not used again, and no address in it outlives the image.
        unsafe { ManuallyDrop::take(&mut self.0).free_memory() }
    }
}

/// The definition of an extern: it puts its arguments in slots, and asks the host to call the extern of its number.
fn stub(program: &Program, target: &Target, func: Func) -> ir::Function {
    let signature = target.signature(&program.functions[func]);
    let mut clif = ir::Function::with_name_signature(ir::UserFuncName::default(), signature.clone());
    let [state, call_host] = [Symbol::Data(program.state), Symbol::CallHost]
        .map(|symbol| ir::ExternalName::user(clif.declare_imported_user_function(symbol.encode())));
    let state = ir::GlobalValueData::Symbol { name: state, offset: 0.into(), colocated: true, tls: false };
    let state = clif.create_global_value(state);
    let host_signature = clif.import_signature(target.c_signature(&[Scalar::Ptr, Scalar::I32, Scalar::Ptr], &[]));
    let call_host = ir::ExtFuncData { name: call_host, signature: host_signature, colocated: false, patchable: false };
    let call_host = clif.import_function(call_host);
    let bytes = 8 * signature.params.len().max(1) as u32;
    let slots = clif.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3));

    let block = clif.dfg.make_block();
    let mut cursor = FuncCursor::new(&mut clif);
    cursor.insert_block(block);
    for (offset, param) in (0..).step_by(8).zip(&signature.params) {
        let mut word = cursor.func.dfg.append_block_param(block, param.value_type);
        if param.value_type == types::F32 {
            word = cursor.ins().bitcast(types::I32, ir::MemFlagsData::new(), word);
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
