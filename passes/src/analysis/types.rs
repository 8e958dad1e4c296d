//! How wide a type is, and whether it contains itself.

use groat_ir::{Module, Type, TypeDef, TypeKind};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Graph;

/// Answers questions about monomorphic types, and remembers the answers.
#[derive(Default)]
pub(crate) struct TypeFacts {
    widths: FxHashMap<Type, usize>,
    recursive: FxHashMap<Type, bool>,
}

impl TypeFacts {
    /// Roughly how many registers a value takes. It saturates.
    pub(crate) fn width(&mut self, module: &Module, ty: Type) -> usize {
        if ty.is_scalar() {
            return 1;
        }
        let mut stack = vec![ty];
        while let Some(&ty) = stack.last() {
            if self.widths.contains_key(&ty) {
                stack.pop();
                continue;
            }
            let flat = matches!(module.kind(ty), TypeKind::Tuple(_) | TypeKind::Named(..));
            let waiting = stack.len();
            stack.extend(parts(module, ty).into_iter().filter(|part| flat && !self.widths.contains_key(part)));
            if stack.len() == waiting {
                let sum =
                    |fields: &[Type]| fields.iter().map(|field| self.widths[field]).fold(0, usize::saturating_add);
                let width = match module.variants(ty) {
                    Some(variants) => {
                        let payload = variants.iter().map(|variant| sum(&variant.fields)).max().unwrap_or(0);
                        payload.saturating_add(usize::from(variants.len() > 1))
                    }
                    None if flat => sum(&parts(module, ty)),
                    None if ty == Type::DYN => 2,
                    None => 1,
                };
                self.widths.insert(ty, width);
            }
        }
        self.widths[&ty]
    }

    /// Whether the type alone limits how much memory a value reaches.
    pub(crate) fn is_bounded(&mut self, module: &Module, ty: Type) -> bool {
        let mut found = IndexSet::<Type, FxBuildHasher>::from_iter([ty]);
        let mut next = 0;
        while let Some(&ty) = found.get_index(next) {
            let is_plain = match module.kind(ty) {
                TypeKind::Tuple(_) | TypeKind::Named(..) | TypeKind::Box(_) | TypeKind::Ref(_) => true,
                _ => ty.is_scalar() && ty != Type::GC_PTR,
            };
            if !is_plain || self.is_recursive(module, ty) {
                return false;
            }
            found.extend(parts(module, ty));
            next += 1;
        }
        true
    }

    /// Whether a value of this type can hold another of the same, other than inside a closure, object or `dyn`.
    pub(crate) fn is_recursive(&mut self, module: &Module, ty: Type) -> bool {
        if let Some(&known) = self.recursive.get(&ty) {
            return known;
        }
        let mut found = IndexSet::<Type, FxBuildHasher>::from_iter([ty]);
        let mut graph = Graph::new(1);
        let mut next = 0;
        while let Some(&whole) = found.get_index(next) {
            for part in parts(module, whole).into_iter().filter(|part| !self.recursive.contains_key(part)) {
                graph.add_edge(next, found.insert_full(part).0);
            }
            next += 1;
        }
        self.recursive.extend(found.into_iter().zip(graph.on_cycles()));
        self.recursive[&ty]
    }
}

/// Whether a value of any of `types` is, or may hold, one of a kind. It says yes of types too large to search quickly.
pub(crate) fn reaches_type(module: &Module, types: &[Type], is_wanted: impl Fn(TypeKind) -> bool) -> bool {
    const MAX_SEARCHED: usize = 64;
    let mut found: IndexSet<Type, FxBuildHasher> = types.iter().copied().collect();
    let mut next = 0;
    while let Some(&ty) = found.get_index(next) {
        if is_wanted(module.kind(ty)) || next == MAX_SEARCHED {
            return true;
        }
        found.extend(parts(module, ty));
        next += 1;
    }
    false
}

fn parts(module: &Module, ty: Type) -> Vec<Type> {
    match module.kind(ty) {
        TypeKind::Named(decl, _) => match &module[decl].def {
            TypeDef::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields).copied().collect(),
            TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => fields.iter().map(|field| field.ty).collect(),
        },
        TypeKind::Fn(..) | TypeKind::Object(..) => Vec::new(),
        _ => module.type_arguments(ty).to_vec(),
    }
}
