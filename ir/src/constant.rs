//! Interned constants: literals, and immutable data built from them.

use std::sync::Arc;

use crate::intern::{Extent, Interner};
use crate::{Constant, IntWidth, Module, Op, Type, TypeList};

/// A value of a scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Literal {
    /// `true` or `false`.
    Bool(bool),
    /// An integer, sign-extended from its width.
    Int(IntWidth, i64),
    /// The bits of an `f32`.
    F32(u32),
    /// The bits of an `f64`.
    F64(u64),
    /// The null `ptr`.
    Null,
    /// The null `gcptr`.
    GcNull,
}

impl Literal {
    /// The integer of `width` that has the low bits of `value`.
    pub fn int(width: IntWidth, value: i64) -> Self {
        Self::Int(width, width.wrap(value))
    }

    /// Its type.
    pub fn ty(self) -> Type {
        match self {
            Self::Bool(_) => Type::BOOL,
            Self::Int(width, _) => Type::int(width),
            Self::F32(_) => Type::F32,
            Self::F64(_) => Type::F64,
            Self::Null => Type::PTR,
            Self::GcNull => Type::GC_PTR,
        }
    }
}

macro_rules! literal_from {
    ($($rust:ty => $make:expr),* $(,)?) => {$(
        impl From<$rust> for Literal {
            fn from(value: $rust) -> Self {
                $make(value)
            }
        }
    )*};
}

literal_from! {
    bool => Self::Bool,
    i8 => |value| Self::Int(IntWidth::I8, i64::from(value)),
    i16 => |value| Self::Int(IntWidth::I16, i64::from(value)),
    i32 => |value| Self::Int(IntWidth::I32, i64::from(value)),
    i64 => |value| Self::Int(IntWidth::I64, value),
    f32 => |value| Self::F32(f32::to_bits(value)),
    f64 => |value| Self::F64(f64::to_bits(value)),
}

/// An interned constant expression. It can be any instruction's operand, and using it allocates nothing.
///
/// Constants are trees, as types are. Cycles, thunks, objects and anything past the [limits](crate::limits) on a tree
/// go through a named [`Constant`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Const(u32);

/// The outermost constructor of a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstKind {
    /// A scalar.
    Literal(Literal),
    /// A `slice<i8>`.
    Bytes(Arc<[u8]>),
    /// An operation that [is constant](Op::is_constant), applied to constants.
    ///
    /// [`Op::Lazy`] and an [object](Op::is_static_object) are allowed too, as the whole value of a named constant without type parameters.
    Build(Op, Arc<[Const]>),
    /// A named constant at type arguments.
    Named(Constant, TypeList),
}

pub(crate) type ConstTable = Interner<(Type, ConstKind), Extent>;

impl Module {
    /// Interns a constant of type `ty`. The verifier checks that the two agree.
    pub fn intern_const(&self, ty: Type, kind: ConstKind) -> Const {
        Const(self.consts.intern((ty, kind), |(_, kind)| {
            let (parts, arguments) = match kind {
                ConstKind::Literal(_) | ConstKind::Bytes(_) => (&[][..], TypeList::EMPTY),
                ConstKind::Build(op, parts) => (&parts[..], op.instance().map_or(TypeList::EMPTY, |i| i.types)),
                ConstKind::Named(_, arguments) => (&[][..], *arguments),
            };
            let extent = Extent::above(parts.iter().map(|&part| self.const_extent(part)));
            let generic = self.types(arguments).iter().chain([&ty]).any(|&ty| self.type_extent(ty).generic);
            let is_item = matches!(kind, ConstKind::Named(..) | ConstKind::Build(Op::Closure(_) | Op::Lazy(..), _));
            Extent { generic: extent.generic || generic, mentions_items: extent.mentions_items || is_item, ..extent }
        }))
    }

    /// Interns a scalar.
    pub fn literal(&self, literal: impl Into<Literal>) -> Const {
        let literal = match literal.into() {
            Literal::Int(width, value) => Literal::int(width, value),
            other => other,
        };
        self.intern_const(literal.ty(), ConstKind::Literal(literal))
    }

    /// Interns a `slice<i8>`.
    pub fn string(&self, bytes: impl AsRef<[u8]>) -> Const {
        self.intern_const(Type::STRING, ConstKind::Bytes(bytes.as_ref().into()))
    }

    /// Interns a reference to a named constant.
    pub fn named_const(&self, constant: Constant, arguments: &[Type]) -> Const {
        let arguments = self.type_list(arguments);
        self.intern_const(self.substitute(self[constant].ty, arguments), ConstKind::Named(constant, arguments))
    }

    pub(crate) fn has_const(&self, constant: Const) -> bool {
        self.consts.has(constant.0)
    }

    /// The outermost constructor of a constant.
    #[inline]
    pub fn const_kind(&self, constant: Const) -> &ConstKind {
        &self.consts.key(constant.0).1
    }

    /// The type of a constant.
    #[inline]
    pub fn const_type(&self, constant: Const) -> Type {
        self.consts.key(constant.0).0
    }

    /// How large a constant is when written out. A named constant counts as one node.
    #[inline]
    pub fn const_extent(&self, constant: Const) -> Extent {
        *self.consts.facts(constant.0)
    }
}
