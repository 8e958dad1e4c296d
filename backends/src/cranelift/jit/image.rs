//! A program's code and data in this process's memory.

use std::mem::ManuallyDrop;

use cranelift_codegen::Context;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use groat_passes::lowered::{Func, Linkage, Program};

use super::runtime::{self, Settings, State};
use crate::cranelift::compile::{Code, compile};
use crate::cranelift::define::{Ids, define};
use crate::cranelift::symbol::Symbol;
use crate::cranelift::target::{Destination, Target};
use crate::cranelift::{failed, stubs};
use crate::{Error, Options};

/// Room for each of the code, the constant data and the mutable data to end in a page that is mostly empty.
const SPARE_BYTES: usize = 4 << 16;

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
        for (func, function) in program.functions.iter() {
            if let Linkage::Extern { .. } = function.linkage {
                let mut context = Context::for_function(stubs::host_call(program, &target, func));
                code.push(Code::compile(Symbol::Func(func), &target, &mut context)?);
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
        let ids = define(&mut *memory.0, Destination::Memory, program, code)?;
        memory.0.finalize_definitions().map_err(failed)?;
        let [state, settings] =
            [program.state, program.settings].map(|data| memory.0.get_finalized_data(ids.data[data]).0);
        Ok(Self { memory, ids, state: state.cast_mut().cast(), settings: settings.cast() })
    }

    pub(super) fn address(&self, func: Func) -> *const u8 {
        self.memory.0.get_finalized_function(self.ids.code[&Symbol::Func(func)])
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
