//! Removes the blocks, items and declarations that cannot be reached.

use std::collections::HashSet;

use groat_ir::{
    Body, Callee, Case, Cfg, Const, ConstKind, Constant, Decl, Func, Global, Module, Op, Tag, Terminator, Type,
    TypeDef, TypeKind, Value,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Entity {
    Func(Func),
    Constant(Constant),
    Global(Global),
    Decl(Decl),
    Tag(Tag),
    Const(Const),
    Type(Type),
}

impl Entity {
    pub(super) fn items(module: &Module) -> impl Iterator<Item = Self> {
        (module.functions().map(|(func, _)| Self::Func(func)))
            .chain(module.constants().map(|(constant, _)| Self::Constant(constant)))
            .chain(module.globals().map(|(global, _)| Self::Global(global)))
            .chain(module.decls().map(|(decl, _)| Self::Decl(decl)))
            .chain(module.tags().map(|(tag, _)| Self::Tag(tag)))
    }

    pub(super) fn remove(self, module: &mut Module) {
        match self {
            Self::Func(func) => drop(module.remove_function(func)),
            Self::Constant(constant) => drop(module.remove_constant(constant)),
            Self::Global(global) => drop(module.remove_global(global)),
            Self::Decl(decl) => drop(module.remove_decl(decl)),
            Self::Tag(tag) => drop(module.remove_tag(tag)),
            Self::Const(_) | Self::Type(_) => {}
        }
    }

    /// Adds what this mentions to `found`. There is nothing for an item that an edit has removed.
    fn mentions(self, module: &Module, found: &mut Vec<Self>) -> Option<()> {
        let mut types = Vec::new();
        match self {
            Self::Func(func) => {
                let function = module.function(func)?;
                types.extend(function.params.iter().chain(&function.results));
                function.body.iter().for_each(|body| body_mentions(module, body, found));
            }
            Self::Constant(constant) => {
                types.push(module.constant(constant)?.ty);
                found.extend(module[constant].value.map(Self::Const));
            }
            Self::Global(global) => {
                types.push(module.global(global)?.ty);
                found.extend(module[global].initial.map(Self::Const));
            }
            Self::Decl(decl) => match &module.decl(decl)?.def {
                TypeDef::Struct(fields) => types.extend(fields.iter().map(|field| field.ty)),
                TypeDef::Enum(variants) => types.extend(variants.iter().flat_map(|variant| &variant.fields)),
                TypeDef::Class { parent, fields } => {
                    types.extend(fields.iter().map(|field| field.ty));
                    found.extend(parent.map(Self::Decl));
                }
            },
            Self::Tag(tag) => types.extend(module.tag(tag)?.payload),
            Self::Const(constant) => {
                types.push(module.const_type(constant));
                match module.const_kind(constant) {
                    ConstKind::Literal(_) | ConstKind::Bytes(_) => {}
                    ConstKind::Build(op, parts) => {
                        op_mentions(module, *op, found);
                        found.extend(parts.iter().copied().map(Self::Const));
                    }
                    &ConstKind::Named(named, arguments) => {
                        found.push(Self::Constant(named));
                        types.extend(module.types(arguments));
                    }
                }
            }
            Self::Type(ty) => {
                types.extend(module.type_arguments(ty));
                if let TypeKind::Named(decl, _) | TypeKind::Object(decl, _) = module.kind(ty) {
                    found.push(Self::Decl(decl));
                }
            }
        }
        found.extend(types.into_iter().map(Self::Type));
        Some(())
    }
}

fn body_mentions(module: &Module, body: &Body, found: &mut Vec<Entity>) {
    for block in body.blocks().map(|block| &body[block]) {
        let types = block.definitions().map(|local| body[local].ty);
        found.extend(types.filter(|ty| !ty.is_scalar()).map(Entity::Type));
        let constants = block.operands().filter(|&value| module.as_literal(value).is_none());
        found.extend(constants.filter_map(Value::constant).map(Entity::Const));
        block.insts.iter().for_each(|inst| op_mentions(module, inst.op, found));
        if let Some(Callee::Direct(instance)) = block.terminator.call().map(|call| call.callee) {
            op_mentions(module, Op::Closure(instance), found);
        }
        if let Terminator::Match { arms, .. } = &block.terminator {
            arms.iter().for_each(|&(case, _)| op_mentions(module, Op::Is(case), found));
        }
    }
}

fn op_mentions(module: &Module, op: Op, found: &mut Vec<Entity>) {
    match op {
        Op::Make(Case::Tag(tag)) | Op::Is(Case::Tag(tag)) | Op::Unwrap(Case::Tag(tag), _) => {
            found.push(Entity::Tag(tag))
        }
        Op::InstanceOf(class) => found.push(Entity::Decl(class)),
        Op::GetGlobal(global) | Op::SetGlobal(global) => found.push(Entity::Global(global)),
        _ => {}
    }
    if let Some(instance) = op.instance() {
        found.push(Entity::Func(instance.func));
        found.extend(module.types(instance.types).iter().copied().map(Entity::Type));
    }
}

/// Removes every item, declaration and tag that `main` and the exports do not reach.
pub fn remove_unused(module: &mut Module) {
    let roots = module.functions().filter(|(_, function)| function.is_root());
    let mut pending: Vec<Entity> = roots.map(|(func, _)| Entity::Func(func)).collect();
    let mut used = HashSet::new();
    while let Some(entity) = pending.pop() {
        if used.insert(entity) {
            entity.mentions(module, &mut pending);
        }
    }
    let unused: Vec<Entity> = Entity::items(module).filter(|item| !used.contains(item)).collect();
    unused.into_iter().for_each(|item| item.remove(module));
}

/// Drops the blocks that cannot be reached, and renumbers the others.
pub(super) fn remove_unreachable_blocks(body: &mut Body) {
    let (cfg, old) = (Cfg::new(body), std::mem::take(body));
    old.locals().for_each(|local| _ = body.add_local(old[local].ty, old[local].name));
    let blocks: Vec<_> = cfg.preorder().iter().map(|_| body.add_block()).collect();
    for (&from, &to) in cfg.preorder().iter().zip(&blocks) {
        body[to] = old[from].clone();
        body[to].terminator.edges_mut().for_each(|edge| edge.block = blocks[cfg.position(edge.block)]);
    }
}
