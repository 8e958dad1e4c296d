//! The values that cross between a host and a guest, and their Rust types.

use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::rc::Rc;

use super::Failure;
use crate::{Function, Type};

/// A managed value of one guest, which stays alive until the last clone of its handle is dropped.
#[derive(Clone)]
pub struct Handle {
    ty: Type,
    root: Rc<dyn Any>,
}

impl Handle {
    /// For an executor: a handle to a value of type `ty`, which `root` keeps alive.
    #[doc(hidden)]
    pub fn new(ty: Type, root: Rc<dyn Any>) -> Self {
        Self { ty, root }
    }

    /// The value's type, in the guest's module.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// For an executor: the root, if it is a `T`.
    #[doc(hidden)]
    pub fn root<T: Any>(&self) -> Option<&T> {
        self.root.downcast_ref()
    }
}

/// Two handles are equal if one is a clone of the other.
impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.root, &other.root)
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").field("ty", &self.ty).finish_non_exhaustive()
    }
}

/// A Rust type that stands for one [`Kind`] of value.
pub trait Argument: Into<Value> {
    /// That kind.
    const KIND: Kind;

    /// The value, if it is of that kind.
    fn from_value(value: &Value) -> Option<Self>;
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident($rust:ty) = $name:literal,)*) => {
        /// An argument or a result of an export or an extern.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Value {
            $($(#[$doc])* $variant($rust),)*
        }

        /// What a [`Value`] is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Kind {
            $($(#[$doc])* $variant,)*
        }

        impl Value {
            /// What it is.
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$variant(_) => Kind::$variant,)*
                }
            }
        }

        impl Kind {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }

        $(
            impl From<$rust> for Value {
                fn from(value: $rust) -> Self {
                    Self::$variant(value)
                }
            }

            impl Argument for $rust {
                const KIND: Kind = Kind::$variant;

                fn from_value(value: &Value) -> Option<Self> {
                    if let Value::$variant(value) = value { Some(Clone::clone(value)) } else { None }
                }
            }
        )*
    };
}

kinds! {
    /// A `bool`.
    Bool(bool) = "bool",
    /// An `i8`.
    I8(i8) = "i8",
    /// An `i16`.
    I16(i16) = "i16",
    /// An `i32`.
    I32(i32) = "i32",
    /// An `i64`.
    I64(i64) = "i64",
    /// An `f32`.
    F32(f32) = "f32",
    /// An `f64`.
    F64(f64) = "f64",
    /// A `ptr` or a `gcptr`.
    Ptr(*mut c_void) = "ptr",
    /// Any managed value, arrays and slices included.
    Handle(Handle) = "handle",
}

impl Kind {
    /// How a value of type `ty` crosses.
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::BOOL => Self::Bool,
            Type::I8 => Self::I8,
            Type::I16 => Self::I16,
            Type::I32 => Self::I32,
            Type::I64 => Self::I64,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            Type::PTR | Type::GC_PTR => Self::Ptr,
            _ => Self::Handle,
        }
    }
}

impl Value {
    /// For an executor: the scalar of a kind that has the low bits of `word`. There is none for a handle.
    #[doc(hidden)]
    pub fn from_word(kind: Kind, word: i64) -> Option<Self> {
        Some(match kind {
            Kind::Bool => Self::Bool(word as u8 != 0),
            Kind::I8 => Self::I8(word as i8),
            Kind::I16 => Self::I16(word as i16),
            Kind::I32 => Self::I32(word as i32),
            Kind::I64 => Self::I64(word),
            Kind::F32 => Self::F32(f32::from_bits(word as u32)),
            Kind::F64 => Self::F64(f64::from_bits(word as u64)),
            Kind::Ptr => Self::Ptr(std::ptr::with_exposed_provenance_mut(word as usize)),
            Kind::Handle => return None,
        })
    }

    /// For an executor: the bits of a scalar, sign-extended, or else the handle.
    #[doc(hidden)]
    pub fn to_word(&self) -> Result<i64, &Handle> {
        Ok(match *self {
            Self::Bool(value) => value.into(),
            Self::I8(value) => value.into(),
            Self::I16(value) => value.into(),
            Self::I32(value) => value.into(),
            Self::I64(value) => value,
            Self::F32(value) => (value.to_bits() as i32).into(),
            Self::F64(value) => value.to_bits() as i64,
            Self::Ptr(address) => address.expose_provenance() as i64,
            Self::Handle(ref handle) => return Err(handle),
        })
    }
}

/// A Rust type that stands for a function's result: an [`Argument`], or `()` for none.
pub trait Returned: Sized {
    /// The result's kind.
    const RESULT: Option<Kind>;

    /// The result, if it is of that kind.
    fn from_result(result: Option<Value>) -> Option<Self>;

    /// The result as a value.
    fn into_result(self) -> Option<Value>;
}

impl Returned for () {
    const RESULT: Option<Kind> = None;

    fn from_result(result: Option<Value>) -> Option<Self> {
        result.is_none().then_some(())
    }

    fn into_result(self) -> Option<Value> {
        None
    }
}

impl<T: Argument> Returned for T {
    const RESULT: Option<Kind> = Some(T::KIND);

    fn from_result(result: Option<Value>) -> Option<Self> {
        T::from_value(&result?)
    }

    fn into_result(self) -> Option<Value> {
        Some(self.into())
    }
}

/// A tuple of up to eight [`Argument`]s.
pub trait Arguments: Sized {
    /// The kinds of its members.
    const KINDS: &[Kind];

    /// The tuple, if `values` are of those kinds.
    fn from_values(values: &[Value]) -> Option<Self>;

    /// Its members as values.
    fn into_values(self) -> Vec<Value>;
}

macro_rules! tuples {
    ($(($($member:ident $name:ident),*))*) => {$(
        impl<$($member: Argument),*> Arguments for ($($member,)*) {
            const KINDS: &[Kind] = &[$($member::KIND),*];

            fn from_values(values: &[Value]) -> Option<Self> {
                let [$($name),*] = values else { return None };
                Some(($($member::from_value($name)?,)*))
            }

            fn into_values(self) -> Vec<Value> {
                let ($($name,)*) = self;
                vec![$($name.into()),*]
            }
        }
    )*};
}

tuples! {
    () (A a) (A a, B b) (A a, B b, C c) (A a, B b, C c, D d) (A a, B b, C c, D d, E e) (A a, B b, C c, D d, E e, F f)
    (A a, B b, C c, D d, E e, F f, G g) (A a, B b, C c, D d, E e, F f, G g, H h)
}

/// What an export or an extern takes and gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    params: Vec<Kind>,
    result: Option<Kind>,
}

impl Signature {
    /// A signature.
    pub fn new(params: impl IntoIterator<Item = Kind>, result: Option<Kind>) -> Self {
        Self { params: params.into_iter().collect(), result }
    }

    /// The signature of an export or an extern.
    pub fn of(function: &Function) -> Self {
        Self::new(function.params.iter().copied().map(Kind::of), function.results.first().copied().map(Kind::of))
    }

    pub(super) fn from_rust<A: Arguments, R: Returned>() -> Self {
        Self::new(A::KINDS.iter().copied(), R::RESULT)
    }

    /// The kinds of its parameters.
    pub fn params(&self) -> &[Kind] {
        &self.params
    }

    /// The kind of its result.
    pub fn result(&self) -> Option<Kind> {
        self.result
    }

    /// For an executor: checks the kinds of the arguments to the export `name`.
    #[doc(hidden)]
    pub fn check(&self, name: &str, args: &[Value]) -> Result<(), Failure> {
        self.expect(name, &Self::new(args.iter().map(Value::kind), self.result))
    }

    pub(super) fn expect(&self, name: &str, assumed: &Self) -> Result<(), Failure> {
        if self == assumed {
            return Ok(());
        }
        Err(Failure::Misuse(format!("`@{name}` is `{self}` in the program, but `{assumed}` in the host")))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "fn({})", self.params.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", "))?;
        self.result.map_or(Ok(()), |kind| write!(f, " -> {}", kind.name()))
    }
}
