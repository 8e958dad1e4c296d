//! Interned types.

use crate::intern::{Extent, Interner};
use crate::{Decl, Module, Types};

/// An interned type: two are the same type exactly when they are equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// An interned sequence of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeList(u32);

/// The width of an integer. Signedness belongs to the operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum IntWidth {
    I8,
    I16,
    I32,
    I64,
}

/// The width of an IEEE 754 binary float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum FloatWidth {
    F32,
    F64,
}

impl IntWidth {
    /// The number of bits.
    pub fn bits(self) -> u32 {
        8 << self as u32
    }

    /// The low bits of `value`, sign-extended: the form in which integers of this width are kept.
    pub fn wrap(self, value: i64) -> i64 {
        let spare = 64 - self.bits();
        value << spare >> spare
    }

    /// The low bits of `value`, zero-extended.
    pub fn unsigned(self, value: i64) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits()))
    }
}

/// The outermost constructor of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TypeKind {
    /// `bool`.
    Bool,
    /// `i8` to `i64`.
    Int(IntWidth),
    /// `f32` or `f64`.
    Float(FloatWidth),
    /// `ptr`: a foreign address.
    Ptr,
    /// `gcptr`: a foreign address that the collector traces.
    GcPtr,
    /// `dyn`: an open enum, whose cases are the module's tags.
    Dyn,
    /// `(A, B)`: a flat immutable product.
    Tuple(TypeList),
    /// A declared struct or enum at type arguments: a flat immutable value.
    Named(Decl, TypeList),
    /// `ref<Class>`: an instance of a declared class or of a descendant. It has identity.
    Object(Decl, TypeList),
    /// `box<T>`: an immutable heap cell without identity.
    Box(Type),
    /// `ref<T>`: a mutable cell with identity. It is accessed as an object with one field.
    Ref(Type),
    /// `array<T>`: a mutable sequence with identity and a fixed length.
    Array(Type),
    /// `slice<T>`: an immutable sequence without identity.
    Slice(Type),
    /// `lazy<T>`: a thunk, which remembers its value or its exception.
    Lazy(Type),
    /// `fn(A, B) -> R`: a closure, with its parameters and results.
    Fn(TypeList, TypeList),
    /// The type parameter at this position in the enclosing item's list.
    Param(u32),
}

/// The types that every module has, in the order of the constants of [`Type`].
const PREDEFINED: [TypeKind; 12] = [
    TypeKind::Bool,
    TypeKind::Int(IntWidth::I8),
    TypeKind::Int(IntWidth::I16),
    TypeKind::Int(IntWidth::I32),
    TypeKind::Int(IntWidth::I64),
    TypeKind::Float(FloatWidth::F32),
    TypeKind::Float(FloatWidth::F64),
    TypeKind::Ptr,
    TypeKind::GcPtr,
    TypeKind::Dyn,
    TypeKind::Tuple(TypeList::EMPTY),
    TypeKind::Slice(Type::I8),
];

#[allow(missing_docs)]
impl Type {
    pub const BOOL: Self = Self(0);
    pub const I8: Self = Self(1);
    pub const I16: Self = Self(2);
    pub const I32: Self = Self(3);
    pub const I64: Self = Self(4);
    pub const F32: Self = Self(5);
    pub const F64: Self = Self(6);
    pub const PTR: Self = Self(7);
    pub const GC_PTR: Self = Self(8);
    pub const DYN: Self = Self(9);
    /// `()`.
    pub const UNIT: Self = Self(10);
    /// `slice<i8>`.
    pub const STRING: Self = Self(11);

    /// The integer type of a width.
    pub fn int(width: IntWidth) -> Self {
        Self(Self::I8.0 + width as u32)
    }

    /// The width, if this is an integer type.
    #[inline]
    pub fn int_width(self) -> Option<IntWidth> {
        match PREDEFINED.get(self.0 as usize) {
            Some(&TypeKind::Int(width)) => Some(width),
            _ => None,
        }
    }

    /// Whether this is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        self == Self::F32 || self == Self::F64
    }

    /// Whether this is `bool`, a number or a foreign address: a type that has literals.
    pub fn is_scalar(self) -> bool {
        self.0 <= Self::GC_PTR.0
    }
}

impl TypeList {
    /// No types.
    pub const EMPTY: Self = Self(0);
}

#[derive(Clone)]
pub(crate) struct TypeTable {
    kinds: Interner<TypeKind, Extent>,
    lists: Interner<[Type]>,
}

impl Default for TypeTable {
    fn default() -> Self {
        let table = Self { kinds: Interner::new(), lists: Interner::new() };
        table.lists.intern(&[][..], |_| ());
        for kind in PREDEFINED {
            table.intern(kind);
        }
        table
    }
}

impl TypeTable {
    fn intern(&self, kind: TypeKind) -> Type {
        Type(self.kinds.intern(kind, |_| {
            let extent = Extent::above(self.arguments(kind).iter().map(|ty| *self.kinds.facts(ty.0)));
            Extent { generic: extent.generic || matches!(kind, TypeKind::Param(_)), ..extent }
        }))
    }

    fn arguments(&self, kind: TypeKind) -> Types {
        use TypeKind::*;
        match kind {
            Bool | Int(_) | Float(_) | Ptr | GcPtr | Dyn | Param(_) => Types::new(),
            Tuple(list) | Named(_, list) | Object(_, list) => self.lists.key(list.0).into(),
            Box(ty) | Ref(ty) | Array(ty) | Slice(ty) | Lazy(ty) => Types::from([ty]),
            Fn(params, results) => self.lists.key(params.0).iter().chain(self.lists.key(results.0)).copied().collect(),
        }
    }
}

impl Module {
    /// Interns a type.
    pub fn ty(&self, kind: TypeKind) -> Type {
        self.types.intern(kind)
    }

    /// Interns a sequence of types.
    pub fn type_list(&self, types: &[Type]) -> TypeList {
        if types.is_empty() { TypeList::EMPTY } else { TypeList(self.types.lists.intern(types, |_| ())) }
    }

    pub(crate) fn has_type(&self, ty: Type) -> bool {
        self.types.kinds.has(ty.0)
    }

    pub(crate) fn has_type_list(&self, list: TypeList) -> bool {
        self.types.lists.has(list.0)
    }

    /// The outermost constructor of a type.
    #[inline]
    pub fn kind(&self, ty: Type) -> TypeKind {
        *self.types.kinds.key(ty.0)
    }

    /// The members of a sequence of types.
    #[inline]
    pub fn types(&self, list: TypeList) -> &[Type] {
        self.types.lists.key(list.0)
    }

    /// How large a type is when written out.
    #[inline]
    pub fn type_extent(&self, ty: Type) -> Extent {
        *self.types.kinds.facts(ty.0)
    }

    /// The types written directly inside `ty`, from left to right.
    pub fn type_arguments(&self, ty: Type) -> Types {
        self.types.arguments(self.kind(ty))
    }

    /// `box<contents>`.
    pub fn box_type(&self, contents: Type) -> Type {
        self.ty(TypeKind::Box(contents))
    }

    /// `ref<contents>`.
    pub fn ref_type(&self, contents: Type) -> Type {
        self.ty(TypeKind::Ref(contents))
    }

    /// `array<element>`.
    pub fn array_type(&self, element: Type) -> Type {
        self.ty(TypeKind::Array(element))
    }

    /// `slice<element>`.
    pub fn slice_type(&self, element: Type) -> Type {
        self.ty(TypeKind::Slice(element))
    }

    /// `lazy<value>`.
    pub fn lazy_type(&self, value: Type) -> Type {
        self.ty(TypeKind::Lazy(value))
    }

    /// The tuple of `fields`.
    pub fn tuple_type(&self, fields: &[Type]) -> Type {
        self.ty(TypeKind::Tuple(self.type_list(fields)))
    }

    /// `fn(params) -> results`.
    pub fn fn_type(&self, params: &[Type], results: &[Type]) -> Type {
        self.ty(TypeKind::Fn(self.type_list(params), self.type_list(results)))
    }

    /// The type parameter at `position` in the enclosing item's list.
    pub fn param_type(&self, position: u32) -> Type {
        self.ty(TypeKind::Param(position))
    }

    /// `ty` with `map` applied to each type written directly inside it.
    pub fn map_type(&self, ty: Type, mut map: impl FnMut(Type) -> Type) -> Type {
        use TypeKind::*;
        let mut each = |list| self.type_list(&self.types(list).iter().map(|&ty| map(ty)).collect::<Types>());
        let kind = match self.kind(ty) {
            Bool | Int(_) | Float(_) | Ptr | GcPtr | Dyn | Param(_) => return ty,
            Tuple(list) => Tuple(each(list)),
            Named(decl, list) => Named(decl, each(list)),
            Object(decl, list) => Object(decl, each(list)),
            Fn(params, results) => Fn(each(params), each(results)),
            Box(inner) => Box(map(inner)),
            Ref(inner) => Ref(map(inner)),
            Array(inner) => Array(map(inner)),
            Slice(inner) => Slice(map(inner)),
            Lazy(inner) => Lazy(map(inner)),
        };
        self.ty(kind)
    }

    /// `ty` with `arguments` in place of its type parameters. A parameter without an argument stays.
    pub fn substitute(&self, ty: Type, arguments: TypeList) -> Type {
        if arguments == TypeList::EMPTY || !self.type_extent(ty).generic {
            return ty;
        }
        match self.kind(ty) {
            TypeKind::Param(position) => self.types(arguments).get(position as usize).copied().unwrap_or(ty),
            _ => self.map_type(ty, |inner| self.substitute(inner, arguments)),
        }
    }

    /// [`Module::substitute`] for each of `types`.
    pub fn substitute_all(&self, types: &[Type], arguments: TypeList) -> Types {
        types.iter().map(|&ty| self.substitute(ty, arguments)).collect()
    }
}
