//! What machine code refers to.

use cranelift_codegen::ir::UserExternalName;
use groat_ir::MathFn;
use groat_passes::lowered::{Data, Func};

/// Something whose address the linker or the JIT fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    Func(Func),
    Data(Data),
    Math(MathFn),
    /// The allocation service, which the program need not declare in order to allocate.
    Allocate,
    /// `groat_call_host`.
    CallHost,
}

impl Symbol {
    /// Its name in CLIF, such as `u0:7` for function 7.
    pub(super) fn encode(self) -> UserExternalName {
        let (namespace, index) = match self {
            Self::Func(func) => (0, func.as_u32()),
            Self::Data(data) => (1, data.as_u32()),
            Self::Math(function) => (2, function as u32),
            Self::Allocate => (3, 0),
            Self::CallHost => (4, 0),
        };
        UserExternalName { namespace, index }
    }

    pub(super) fn decode(namespace: u32, index: u32) -> Self {
        match namespace {
            0 => Self::Func(Func::from_u32(index)),
            1 => Self::Data(Data::from_u32(index)),
            2 => Self::Math(MathFn::ALL[index as usize]),
            3 => Self::Allocate,
            _ => Self::CallHost,
        }
    }
}
