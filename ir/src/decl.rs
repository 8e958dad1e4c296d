//! Declarations of named types and of the tags of `dyn`, and what they say about a type's parts.

use cranelift_entity::entity_impl;
use id_arena::ArenaBehavior;

use crate::{Loc, Module, Type, TypeKind, Types};

/// A declared struct, enum or class.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Decl(u32);
entity_impl!(Decl, "decl");

/// A declared case of `dyn`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Tag(u32);
entity_impl!(Tag, "tag");

/// Makes the arena of declarations hand out 4-byte handles, without its process-wide counter.
#[derive(Clone)]
pub(crate) struct DeclIds;

impl ArenaBehavior for DeclIds {
    type Id = Decl;

    fn new_id(_arena: u32, index: usize) -> Decl {
        Decl(index as u32)
    }

    fn index(decl: Decl) -> usize {
        decl.0 as usize
    }

    fn arena_id(_: Decl) -> u32 {
        0
    }

    fn new_arena_id() -> u32 {
        0
    }
}

/// One alternative of an enum or of `dyn`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Case {
    /// An enum's variant, by position.
    Variant(u32),
    /// A tag of `dyn`.
    Tag(Tag),
}

impl From<Tag> for Case {
    fn from(tag: Tag) -> Self {
        Self::Tag(tag)
    }
}

/// The declaration of a named type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TypeDecl {
    /// Its name, which need not be unique.
    pub name: String,
    /// The names of its type parameters.
    pub type_params: Vec<String>,
    /// What it holds.
    pub def: TypeDef,
    /// Where it was declared.
    pub loc: Loc,
}

/// What a named type holds. It may hold itself only behind a box, ref, array, slice, thunk or closure.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeDef {
    /// A flat immutable record.
    Struct(Vec<Field>),
    /// A flat immutable sum.
    Enum(Vec<Variant>),
    /// The layout of an object. A class is not a type: only `ref<Class>` is.
    Class {
        /// The class that it extends, which has the same type parameters.
        parent: Option<Decl>,
        /// Its own fields, which are numbered after the inherited ones.
        fields: Vec<Field>,
    },
}

/// A field of a struct or class.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Type,
    /// Whether it can be written. Only a class's field can.
    pub mutable: bool,
}

/// A variant of an enum.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Variant {
    /// Its name.
    pub name: String,
    /// The types of its fields.
    pub fields: Vec<Type>,
}

/// The declaration of a case of `dyn`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TagDecl {
    /// Its name, by which linked modules share it.
    pub name: String,
    /// The monomorphic type that it carries, if any.
    pub payload: Option<Type>,
    /// Where it was declared.
    pub loc: Loc,
}

impl TypeDecl {
    /// A declaration without type parameters.
    pub fn new(name: impl Into<String>, def: TypeDef) -> Self {
        Self { name: name.into(), type_params: Vec::new(), def, loc: Loc::UNKNOWN }
    }
}

impl Field {
    /// An immutable field.
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, mutable: false }
    }

    /// A mutable field of a class.
    pub fn mutable(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, mutable: true }
    }
}

impl Variant {
    /// A variant that holds `fields`.
    pub fn new(name: impl Into<String>, fields: &[Type]) -> Self {
        Self { name: name.into(), fields: fields.to_vec() }
    }
}

impl TagDecl {
    /// A tag that carries `payload`.
    pub fn new(name: impl Into<String>, payload: Option<Type>) -> Self {
        Self { name: name.into(), payload, loc: Loc::UNKNOWN }
    }
}

impl Module {
    /// The type that `decl` names at `arguments`: the struct or enum, or a reference to the class.
    pub fn named_type(&self, decl: Decl, arguments: &[Type]) -> Type {
        let arguments = self.type_list(arguments);
        match self[decl].def {
            TypeDef::Class { .. } => self.ty(TypeKind::Object(decl, arguments)),
            TypeDef::Struct(_) | TypeDef::Enum(_) => self.ty(TypeKind::Named(decl, arguments)),
        }
    }

    /// `class`, its parent, and so on up to the root of its family.
    pub fn ancestry(&self, class: Decl) -> impl Iterator<Item = Decl> {
        let parent = |&decl: &Decl| match self[decl].def {
            TypeDef::Class { parent, .. } => parent,
            TypeDef::Struct(_) | TypeDef::Enum(_) => None,
        };
        // The bound ends a cycle of parents, which only an unverified module has.
        std::iter::successors(Some(class), parent).take(self.decls.len())
    }

    /// The fields of a struct, or of a class with the inherited ones first. An enum has none.
    pub fn declared_fields(&self, decl: Decl) -> Vec<&Field> {
        let lineage: Vec<Decl> = self.ancestry(decl).collect();
        let own = |&decl: &Decl| match &self[decl].def {
            TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => &fields[..],
            TypeDef::Enum(_) => &[],
        };
        lineage.iter().rev().flat_map(own).collect()
    }

    /// The position of a field of a struct or class, counting inherited ones.
    pub fn find_field(&self, decl: Decl, name: &str) -> Option<u32> {
        (0..).zip(self.declared_fields(decl)).find(|(_, field)| field.name == name).map(|(position, _)| position)
    }

    /// The types of the fields, if `ty` is a tuple or a struct.
    pub fn product_fields(&self, ty: Type) -> Option<Types> {
        match self.kind(ty) {
            TypeKind::Tuple(fields) => Some(self.types(fields).into()),
            TypeKind::Named(decl, arguments) => match &self[decl].def {
                TypeDef::Struct(fields) => Some(fields.iter().map(|f| self.substitute(f.ty, arguments)).collect()),
                TypeDef::Enum(_) | TypeDef::Class { .. } => None,
            },
            _ => None,
        }
    }

    /// The types of the fields, if `ty` is a `ref`: those of its class, or else the one that a cell holds.
    pub fn ref_fields(&self, ty: Type) -> Option<Types> {
        match self.kind(ty) {
            TypeKind::Ref(contents) => Some(Types::from([contents])),
            TypeKind::Object(class, arguments) => {
                Some(self.declared_fields(class).iter().map(|f| self.substitute(f.ty, arguments)).collect())
            }
            _ => None,
        }
    }

    /// Whether `ty` is a `ref` whose field at `position` can be written.
    pub fn is_mutable_field(&self, ty: Type, position: u32) -> bool {
        match self.kind(ty) {
            TypeKind::Ref(_) => position == 0,
            TypeKind::Object(class, _) => self.declared_fields(class).get(position as usize).is_some_and(|f| f.mutable),
            _ => false,
        }
    }

    /// The variants as declared, if `ty` is an enum.
    pub fn variants(&self, ty: Type) -> Option<&[Variant]> {
        let TypeKind::Named(decl, _) = self.kind(ty) else { return None };
        match &self[decl].def {
            TypeDef::Enum(variants) => Some(variants),
            TypeDef::Struct(_) | TypeDef::Class { .. } => None,
        }
    }

    /// The types that `case` carries, if it is a case of `ty`.
    pub fn case_fields(&self, ty: Type, case: Case) -> Option<Types> {
        match (self.kind(ty), case) {
            (TypeKind::Named(_, arguments), Case::Variant(position)) => {
                Some(self.substitute_all(&self.variants(ty)?.get(position as usize)?.fields, arguments))
            }
            (TypeKind::Dyn, Case::Tag(tag)) => Some(self.tag(tag)?.payload.into_iter().collect()),
            _ => None,
        }
    }

    /// The name of `case`, if it is a case of `ty`.
    pub fn case_name(&self, ty: Type, case: Case) -> Option<&str> {
        match case {
            Case::Variant(position) => Some(&self.variants(ty)?.get(position as usize)?.name),
            Case::Tag(tag) => Some(&self.tag(tag)?.name),
        }
    }

    /// The type of the elements, if `ty` is an array or a slice.
    pub fn element_type(&self, ty: Type) -> Option<Type> {
        match self.kind(ty) {
            TypeKind::Array(element) | TypeKind::Slice(element) => Some(element),
            _ => None,
        }
    }
}
