//! Takes from a module all that must not sway a pass.

use groat_ir::{Linkage, Module, Op, TypeDef};

/// The module without the names that are its own, and without `unchecked` marks on what could never trap.
pub(crate) fn anonymous(module: &Module) -> Module {
    let mut plain = module.clone();
    for (decl, _) in module.decls() {
        let names: Vec<&mut String> = match &mut plain[decl].def {
            TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => {
                fields.iter_mut().map(|it| &mut it.name).collect()
            }
            TypeDef::Enum(variants) => variants.iter_mut().map(|it| &mut it.name).collect(),
        };
        // An inherited field's name may not be used again.
        names.into_iter().enumerate().for_each(|(position, name)| *name = format!("{decl}_{position}"));
        plain[decl].name = "T".into();
    }
    module.constants().for_each(|(constant, _)| plain[constant].name = "c".into());
    module.globals().for_each(|(global, _)| plain[global].name = "g".into());
    for (func, function) in module.functions() {
        if function.linkage == Linkage::Internal && module.main() != Some(func) {
            plain[func].name = "f".into();
        }
        let Some(body) = &mut plain[func].body else { continue };
        body.locals().for_each(|local| body[local].name = None);
        for block in body.blocks() {
            body[block].name = None;
            body[block].insts.iter_mut().for_each(|inst| inst.unchecked &= !never_traps(inst.op));
        }
    }
    plain
}

/// Whether an `unchecked` mark on this operation is true wherever it stands. It need not say so of every such one.
pub(crate) fn never_traps(op: Op) -> bool {
    use Op::*;
    matches!(op, Select | Compare(_) | Convert(_) | Unary(_) | Pack | Field(_) | Make(_) | Is(_) | Length)
        || matches!(op, Box | Unbox | New | Get(_) | Set(_) | Closure(_) | Upcast | InstanceOf(_))
}
