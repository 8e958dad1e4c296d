//! Finds the types of refs, objects and arrays that a program treats as plain values.

use groat_ir::{Body, Inst, Linkage, Local, Module, Op, Type, TypeKind};
use rustc_hash::FxHashSet;

use crate::analysis::bodies;

/// A type is *frozen* if nothing writes to a value of it, compares two, or shows one to foreign code.
pub(super) struct Frozen {
    /// All the other types. The root of a class's family stands for the whole family.
    others: FxHashSet<Type>,
}

fn family(module: &Module, ty: Type) -> Type {
    let TypeKind::Object(class, _) = module.kind(ty) else { return ty };
    module.named_type(module.ancestry(class).last().unwrap_or(class), &[])
}

impl Frozen {
    pub(super) fn new(module: &Module) -> Self {
        let mut others = FxHashSet::default();
        for (_, body) in bodies(module) {
            let uses = body
                .insts()
                .filter(|it| matches!(it.op, Op::Set(_) | Op::Store | Op::Fill | Op::Copy | Op::Compare(_)));
            others.extend(uses.map(|inst| family(module, module.type_of(body, inst.args[0]))));
        }
        for (_, function) in
            module.functions().filter(|(_, it)| matches!(it.linkage, Linkage::Export | Linkage::Extern(_)))
        {
            others.extend(function.params.iter().chain(&function.results).map(|&ty| family(module, ty)));
        }
        Self { others }
    }

    /// Whether an instruction would give a constant if its operands were constants.
    pub(super) fn builds_data(&self, module: &Module, body: &Body, inst: &Inst) -> bool {
        let is_frozen = |result: Local| !self.others.contains(&family(module, body[result].ty));
        !inst.rec && (inst.op.is_constant() || inst.op.is_static_object() && inst.result.is_some_and(is_frozen))
    }
}
