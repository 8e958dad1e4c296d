//! Functions, named constants and globals.

use cranelift_entity::entity_impl;

use crate::{Body, Const, Loc, Type};

/// A function of one module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Func(u32);
entity_impl!(Func, "func");

/// A named constant of one module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Constant(u32);
entity_impl!(Constant, "constant");

/// A mutable global of one module.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Global(u32);
entity_impl!(Global, "global");

/// Who else can see an item. Only a function can be `Main`, `Export` or `Extern`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Linkage {
    /// Nobody. Passes may change or remove it, and its name need not be unique.
    #[default]
    Internal,
    /// Other modules, which import it by name. Linking makes it internal, and passes treat it so.
    Public,
    /// Another module defines it.
    Import,
    /// The program starts here. It is named `main`, takes nothing, and returns nothing or an `i32` status.
    Main,
    /// Foreign code calls it by name, so its monomorphic signature is fixed.
    Export,
    /// Foreign code defines it. It is monomorphic, only ever called directly, and never throws.
    Extern(ExternEffects),
}

/// What an extern promises about itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExternEffects {
    /// Its results depend on its arguments alone, and it returns: calls may be merged or dropped.
    Pure,
    /// It may touch foreign state and the arrays that it is passed, but calls no export.
    Io,
    /// It may also call exports.
    Any,
}

/// A frontend's wish about inlining.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Inlining {
    /// The cost model decides.
    #[default]
    Auto,
    /// `inline`: at every direct call, unless it is recursive.
    Always,
    /// `noinline`: never. It may still be split and specialized.
    Never,
}

/// Hints about a function. None changes what a program does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Attributes {
    /// `inline` or `noinline`.
    pub inlining: Inlining,
    /// `cold`: it is rarely called.
    pub cold: bool,
    /// `noalloc`: report any allocation that survives in it or its callees.
    pub noalloc: bool,
}

/// A function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// Its name.
    pub name: String,
    /// Who else can see it.
    pub linkage: Linkage,
    /// The names of its type parameters.
    pub type_params: Vec<String>,
    /// The types of its parameters.
    pub params: Vec<Type>,
    /// The types of its results.
    pub results: Vec<Type>,
    /// Hints.
    pub attributes: Attributes,
    /// Its code. Imports and externs have none.
    pub body: Option<Body>,
    /// Where it was declared.
    pub loc: Loc,
}

impl Function {
    /// A function without type parameters or, as yet, a body. It is internal, unless it is named `main`.
    pub fn new(name: impl Into<String>, params: &[Type], results: &[Type]) -> Self {
        let name = name.into();
        Self {
            linkage: if name == "main" { Linkage::Main } else { Linkage::Internal },
            name,
            type_params: Vec::new(),
            params: params.to_vec(),
            results: results.to_vec(),
            attributes: Attributes::default(),
            body: None,
            loc: Loc::UNKNOWN,
        }
    }

    /// The same function, with another linkage.
    pub fn with_linkage(self, linkage: Linkage) -> Self {
        Self { linkage, ..self }
    }

    /// The same function, with type parameters of these names.
    pub fn with_type_params(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { type_params: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// Whether it is entered from outside: `main` or an export.
    pub fn is_root(&self) -> bool {
        matches!(self.linkage, Linkage::Main | Linkage::Export)
    }
}

/// A named constant. It may refer to itself and to others, through a box, slice, closure or thunk.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConstantDecl {
    /// Its name.
    pub name: String,
    /// Who else can see it.
    pub linkage: Linkage,
    /// The names of its type parameters.
    pub type_params: Vec<String>,
    /// Its type.
    pub ty: Type,
    /// Its value. An import has none.
    pub value: Option<Const>,
    /// Where it was declared.
    pub loc: Loc,
}

impl ConstantDecl {
    /// An internal constant without type parameters. Give it its value later to tie a cycle.
    pub fn new(name: impl Into<String>, ty: Type, value: Option<Const>) -> Self {
        Self { name: name.into(), linkage: Linkage::Internal, type_params: Vec::new(), ty, value, loc: Loc::UNKNOWN }
    }
}

/// A mutable global of a monomorphic type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GlobalDecl {
    /// Its name.
    pub name: String,
    /// Who else can see it.
    pub linkage: Linkage,
    /// Its type.
    pub ty: Type,
    /// Its first value. Without one, reading the global traps until it has been written.
    pub initial: Option<Const>,
    /// Where it was declared.
    pub loc: Loc,
}

impl GlobalDecl {
    /// An internal global.
    pub fn new(name: impl Into<String>, ty: Type, initial: Option<Const>) -> Self {
        Self { name: name.into(), linkage: Linkage::Internal, ty, initial, loc: Loc::UNKNOWN }
    }
}
