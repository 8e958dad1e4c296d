//! The machine that code is generated for, and its calling conventions.

use cranelift_codegen::ir::{self, AbiParam, types};
use cranelift_codegen::isa::{CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use groat_passes::lowered::{Function, Linkage, Scalar};

use super::failed;
use crate::{Error, Options};

/// The type of an address.
pub(super) const WORD: ir::Type = types::I64;

/// Where the code will be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Destination {
    /// In an object file, for the system's linker.
    File,
    /// In this process, whose host defines the externs.
    Memory,
}

/// This machine, and how to generate code for it.
pub(super) struct Target {
    /// It generates code without optimizing.
    pub(super) isa: OwnedTargetIsa,
    /// The same with the optimizer, if that is wanted. Running the two apart lets a step come between.
    pub(super) optimizer: Option<OwnedTargetIsa>,
}

impl Target {
    pub(super) fn new(options: &Options, destination: Destination) -> Result<Self, Error> {
        let optimizer = (options.native_opt_level > 0).then(|| isa("speed", destination)).transpose()?;
        Ok(Self { isa: isa("none", destination)?, optimizer })
    }

    pub(super) fn signature(&self, function: &Function) -> ir::Signature {
        let (params, results) = (&function.signature.params, &function.signature.results);
        match function.linkage {
            Linkage::Internal => internal_signature(params, results),
            _ => self.c_signature(params, results),
        }
    }

    pub(super) fn c_signature(&self, params: &[Scalar], results: &[Scalar]) -> ir::Signature {
        // Code from clang relies on its caller to widen these.
        let widened = |&scalar: &Scalar| match scalar {
            Scalar::Bool => AbiParam::new(types::I8).uext(),
            Scalar::I8 | Scalar::I16 => AbiParam::new(machine_type(scalar)).sext(),
            _ => AbiParam::new(machine_type(scalar)),
        };
        ir::Signature {
            params: params.iter().map(widened).collect(),
            returns: results.iter().map(widened).collect(),
            call_conv: self.isa.default_call_conv(),
        }
    }
}

fn isa(opt_level: &str, destination: Destination) -> Result<OwnedTargetIsa, Error> {
    let switch = |on| if on { "true" } else { "false" };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", opt_level),
        ("is_pic", switch(destination == Destination::File)),
        ("enable_verifier", switch(cfg!(debug_assertions))),
        // Tail calls need them.
        ("preserve_frame_pointers", "true"),
        // A frame larger than the guard would otherwise step over it.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        // Nothing unwinds: a throw is a return, and a trap resets the stack pointer.
        ("unwind_info", "false"),
        ("log2_min_function_alignment", "4"),
    ] {
        flags.set(name, value).map_err(failed)?;
    }
    cranelift_native::builder().map_err(failed)?.finish(settings::Flags::new(flags)).map_err(failed)
}

/// The convention of internal functions: it allows any tail call, and returns eight scalars in registers.
pub(super) fn internal_signature(params: &[Scalar], results: &[Scalar]) -> ir::Signature {
    let plain = |scalars: &[Scalar]| scalars.iter().map(|&scalar| AbiParam::new(machine_type(scalar))).collect();
    ir::Signature { params: plain(params), returns: plain(results), call_conv: CallConv::Tail }
}

pub(super) fn machine_type(scalar: Scalar) -> ir::Type {
    match scalar {
        Scalar::Bool | Scalar::I8 => types::I8,
        Scalar::I16 => types::I16,
        Scalar::I32 => types::I32,
        Scalar::I64 | Scalar::Ptr => WORD,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    }
}
