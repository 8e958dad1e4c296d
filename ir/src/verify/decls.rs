//! Types and their declarations.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checked, Fault, Item, Verifier, ensure, on_cycles};
use crate::{Decl, Module, TagDecl, Type, TypeDecl, TypeDef, TypeKind, TypeList, limits};

impl<'a> From<&'a TypeDecl> for Item<'a> {
    fn from(decl: &'a TypeDecl) -> Self {
        let kind = match decl.def {
            TypeDef::Struct(_) => "struct",
            TypeDef::Enum(_) => "enum",
            TypeDef::Class { .. } => "class",
        };
        Self { kind, sigil: "", name: &decl.name, type_params: &decl.type_params, loc: decl.loc }
    }
}

impl<'a> From<&'a TagDecl> for Item<'a> {
    fn from(tag: &'a TagDecl) -> Self {
        Self { kind: "tag", sigil: "", name: &tag.name, type_params: &[], loc: tag.loc }
    }
}

impl Verifier<'_> {
    pub(super) fn decls(&mut self) -> Checked {
        let module = self.module;
        for (_, decl) in module.decls() {
            self.enter(decl)?;
            self.decl(decl)?;
        }
        let parents = module.decls().filter_map(|(class, _)| Some((class, module.ancestry(class).nth(1)?)));
        self.refuse_cycle(parents, "it extends itself")?;
        let advice = "it holds itself, so its size has no bound; put a `box` or another indirection in between";
        self.refuse_cycle(flat_containment(module), advice)?;

        let mut names = FxHashSet::default();
        for (_, tag) in module.tags() {
            self.enter(tag)?;
            ensure!(names.insert(&tag.name), "another tag has this name");
            self.all_types(tag.payload.as_slice())?;
        }
        Ok(())
    }

    fn refuse_cycle(&mut self, edges: impl IntoIterator<Item = (Decl, Decl)>, fault: &str) -> Checked {
        let Some(decl) = on_cycles(edges).into_iter().min() else { return Ok(()) };
        self.enter(&self.module[decl])?;
        Err(Fault(fault.into()))
    }

    fn decl(&mut self, decl: &TypeDecl) -> Checked {
        self.all_types(&own_types(&decl.def))?;
        match decl.def {
            TypeDef::Struct(ref fields) => {
                for field in fields {
                    ensure!(!field.mutable, "the field `{}` is `mut`, but only a class's fields can be", field.name);
                }
            }
            TypeDef::Class { parent: Some(parent), .. } => {
                let parent = self.declared(parent)?;
                let (name, expected) = (&parent.name, parent.type_params.len());
                ensure!(matches!(parent.def, TypeDef::Class { .. }), "expected its parent `{name}` to be a class");
                let found = decl.type_params.len();
                ensure!(
                    found == expected,
                    "expected as many type parameters as `{name}` has: {expected}, found {found}"
                );
                ensure!(!std::ptr::eq(parent, decl), "it extends itself");
            }
            TypeDef::Class { parent: None, .. } | TypeDef::Enum(_) => {}
        }
        Ok(())
    }

    fn declared(&self, decl: Decl) -> Checked<&TypeDecl> {
        self.module.decl(decl).ok_or_else(|| Fault("a type's declaration is not in this module".into()))
    }

    /// Checks types that are written in the current item.
    pub(super) fn all_types(&mut self, types: &[Type]) -> Checked {
        let needed = self.needed_by_types(types)?;
        self.in_scope(needed)
    }

    /// Checks type arguments, and gives how many type parameters they need in scope.
    pub(super) fn needed_by_list(&mut self, list: TypeList) -> Checked<u32> {
        ensure!(self.module.has_type_list(list), "a list of types belongs to another module");
        self.needed_by_types(self.module.types(list))
    }

    pub(super) fn needed_by_types(&mut self, types: &[Type]) -> Checked<u32> {
        types.iter().try_fold(0, |most, &ty| Ok(most.max(self.needed_by_type(ty)?)))
    }

    fn needed_by_type(&mut self, ty: Type) -> Checked<u32> {
        if ty.is_scalar() {
            return Ok(0);
        }
        if let Some(&needed) = self.types.get(&ty) {
            return Ok(needed);
        }
        let module = self.module;
        ensure!(module.has_type(ty), "a type belongs to another module");
        let extent = module.type_extent(ty);
        ensure!(extent.depth <= limits::TYPE_DEPTH, "a type nests deeper than the limit of {}", limits::TYPE_DEPTH);
        ensure!(extent.size <= limits::TYPE_SIZE, "a type has more than the limit of {} nodes", limits::TYPE_SIZE);
        let mut needed = self.needed_by_types(&module.type_arguments(ty))?;
        match module.kind(ty) {
            TypeKind::Param(position) => needed = position.saturating_add(1),
            kind @ (TypeKind::Named(decl, arguments) | TypeKind::Object(decl, arguments)) => {
                let TypeDecl { name, type_params, def, .. } = self.declared(decl)?;
                let (expected, found) = (type_params.len(), module.types(arguments).len());
                ensure!(expected == found, "expected type arguments for `{name}`: {expected}, found {found}");
                let class = matches!(def, TypeDef::Class { .. });
                match kind {
                    TypeKind::Named(..) => ensure!(!class, "the class `{name}` is not a type; use `ref<{name}>`"),
                    _ => ensure!(class, "expected `{name}` to be a class, as it is the type of an object"),
                }
            }
            _ => {}
        }
        self.types.insert(ty, needed);
        Ok(needed)
    }
}

fn own_types(def: &TypeDef) -> Vec<Type> {
    match def {
        TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => fields.iter().map(|field| field.ty).collect(),
        TypeDef::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields).copied().collect(),
    }
}

/// The pairs of a struct or enum and one that its fields hold with no indirection.
///
/// Whether `Outer<Inner>` holds `Inner` so depends on whether `Outer` holds its parameter so, which may be learnt
/// later: until then the argument waits.
fn flat_containment(module: &Module) -> Vec<(Decl, Decl)> {
    let flat = module.decls().filter(|(_, decl)| !matches!(decl.def, TypeDef::Class { .. }));
    let mut pending: Vec<_> =
        flat.flat_map(|(holder, decl)| own_types(&decl.def).into_iter().map(move |ty| (holder, ty))).collect();
    let mut held = FxHashSet::default();
    let mut waiting = FxHashMap::<(Decl, Type), Vec<(Decl, Type)>>::default();
    let mut edges = Vec::new();
    while let Some((holder, ty)) = pending.pop() {
        if !held.insert((holder, ty)) {
            continue;
        }
        match module.kind(ty) {
            TypeKind::Param(_) => pending.extend(waiting.remove(&(holder, ty)).unwrap_or_default()),
            TypeKind::Tuple(fields) => pending.extend(module.types(fields).iter().map(|&field| (holder, field))),
            TypeKind::Named(decl, arguments) => {
                edges.push((holder, decl));
                for (position, &argument) in (0..).zip(module.types(arguments)) {
                    let param = (decl, module.param_type(position));
                    let queue = if held.contains(&param) { &mut pending } else { waiting.entry(param).or_default() };
                    queue.push((holder, argument));
                }
            }
            _ => {}
        }
    }
    edges
}
