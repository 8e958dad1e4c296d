//! What machine code refers to.

use cranelift_codegen::ir::{self, UserExternalName};
use cranelift_module::ModuleRelocTarget;
use groat_ir::MathFn;
use groat_passes::lowered::{Data, Func, ObjectKind};

const KINDS: [ObjectKind; 3] = [ObjectKind::Plain, ObjectKind::Frozen, ObjectKind::Mutable];

/// Something whose address the linker or the JIT fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Symbol {
    Func(Func),
    Data(Data),
    Math(MathFn),
    /// The slow path that allocates an object of this size and kind.
    Refill(u32, ObjectKind),
    /// The word in which that leaves the object.
    Refilled,
    /// `groat_allocate`.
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
            Self::Refill(bytes, kind) => (3, bytes + kind as u32),
            Self::Refilled => (4, 0),
            Self::Allocate => (5, 0),
            Self::CallHost => (6, 0),
        };
        UserExternalName { namespace, index }
    }

    /// The symbol that a relocation refers to, unless that is one of Cranelift's own.
    pub(super) fn decode(target: &ModuleRelocTarget) -> Option<Self> {
        let &ModuleRelocTarget::User { namespace, index } = target else { return None };
        Some(match namespace {
            0 => Self::Func(Func::from_u32(index)),
            1 => Self::Data(Data::from_u32(index)),
            2 => Self::Math(MathFn::ALL[index as usize]),
            3 => Self::Refill(index / 8 * 8, KINDS[index as usize % 8]),
            4 => Self::Refilled,
            5 => Self::Allocate,
            _ => Self::CallHost,
        })
    }

    /// Declares it as a function that `clif` uses. One that is `near` is in the same object or image.
    pub(super) fn import(self, clif: &mut ir::Function, signature: ir::Signature, near: bool) -> ir::FuncRef {
        let (name, signature) = (self.name(clif), clif.import_signature(signature));
        clif.import_function(ir::ExtFuncData { name, signature, colocated: near, patchable: false })
    }

    /// Declares it as data that `clif` uses.
    pub(super) fn global(self, clif: &mut ir::Function) -> ir::GlobalValue {
        let name = self.name(clif);
        clif.create_global_value(ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: true, tls: false })
    }

    fn name(self, clif: &mut ir::Function) -> ir::ExternalName {
        ir::ExternalName::user(clif.declare_imported_user_function(self.encode()))
    }
}
