//! Removes the items and declarations that nothing uses.

use groat_ir::{Body, Const, ConstKind, Module, Op, Type, TypeDef, TypeKind, Value};
use rustc_hash::FxHashSet;

use super::edit;
use crate::analysis::{Item, References, bodies, size};
use crate::context::Context;

/// Removes the functions, constants and globals that the roots do not reach, and the writes to those globals.
pub(crate) fn remove_unreachable_items(module: &mut Module, context: &mut Context) {
    let references = References::new(module);
    let functions = module.functions().map(|(func, _)| Item::Func(func));
    let constants = module.constants().map(|(constant, _)| Item::Constant(constant));
    let globals = module.globals().map(|(global, _)| Item::Global(global));
    let dead: Vec<Item> = functions.chain(constants).chain(globals).filter(|&item| !references.reaches(item)).collect();
    for &item in &dead {
        match item {
            Item::Func(func) => {
                context.growth.refund(func, module.remove_function(func).and_then(|f| f.body).as_ref().map_or(0, size))
            }
            Item::Constant(constant) => drop(module.remove_constant(constant)),
            Item::Global(global) => drop(module.remove_global(global)),
            Item::Const(_) => {}
        }
        context.note_change();
    }
    if dead.iter().any(|item| matches!(item, Item::Global(_))) {
        let unread = |op| matches!(op, Op::SetGlobal(global) if !references.reaches(Item::Global(global)));
        let writes = |body: &Body| body.insts().any(|inst| unread(inst.op));
        for func in bodies(module).filter(|(_, body)| writes(body)).map(|(func, _)| func).collect::<Vec<_>>() {
            edit(module, func, |_, body| body.blocks().for_each(|block| body[block].insts.retain(|i| !unread(i.op))));
            context.touch(func);
        }
    }
}

/// Removes the type declarations that no item or tag mentions.
pub(super) fn remove_unused_decls(module: &mut Module) {
    let mut types: Vec<Type> = module.tags().filter_map(|(_, tag)| tag.payload).collect();
    let mut constants: Vec<Const> = module.constants().filter_map(|(_, constant)| constant.value).collect();
    let mut decls = Vec::new();
    for (_, global) in module.globals() {
        types.push(global.ty);
        constants.extend(global.initial);
    }
    types.extend(module.functions().flat_map(|(_, function)| function.params.iter().chain(&function.results)));
    for (_, body) in bodies(module) {
        types.extend(body.locals().map(|local| body[local].ty).filter(|ty| !ty.is_scalar()));
        constants.extend(body.blocks().flat_map(|block| body[block].operands()).filter_map(Value::constant));
        decls.extend(
            body.insts().filter_map(|inst| if let Op::InstanceOf(class) = inst.op { Some(class) } else { None }),
        );
    }
    let (mut seen_constants, mut seen_types, mut used) = <(FxHashSet<_>, FxHashSet<_>, FxHashSet<_>)>::default();
    while let Some(constant) = constants.pop() {
        types.push(module.const_type(constant));
        if let ConstKind::Build(_, parts) = module.const_kind(constant)
            && seen_constants.insert(constant)
        {
            constants.extend(parts.iter());
        }
    }
    while !(types.is_empty() && decls.is_empty()) {
        if let Some(ty) = types.pop().filter(|&ty| seen_types.insert(ty)) {
            types.extend(module.type_arguments(ty));
            if let TypeKind::Named(decl, _) | TypeKind::Object(decl, _) = module.kind(ty) {
                decls.push(decl);
            }
        }
        match decls.pop().filter(|&decl| used.insert(decl)).map(|decl| &module[decl].def) {
            Some(TypeDef::Enum(variants)) => types.extend(variants.iter().flat_map(|variant| &variant.fields)),
            Some(TypeDef::Struct(fields)) => types.extend(fields.iter().map(|field| field.ty)),
            Some(TypeDef::Class { parent, fields }) => {
                types.extend(fields.iter().map(|field| field.ty));
                decls.extend(parent);
            }
            None => {}
        }
    }
    for decl in module.decls().map(|(decl, _)| decl).filter(|decl| !used.contains(decl)).collect::<Vec<_>>() {
        module.remove_decl(decl);
    }
}
