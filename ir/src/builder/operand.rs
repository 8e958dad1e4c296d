//! What a frontend may pass where the builder wants values.

use super::{Built, Cursor, Var, fail};
use crate::{Const, Literal, Local, Module, Value, Values};

/// Something that stands for a value: a [`Value`], [`Local`], [`Const`], [`Var`] or [`Literal`], or a Rust `i64`,
/// `f64`, `bool` or `&str`. As in IR text, `1` is an `i64` and `2.5` an `f64`; write `Literal::from(1i32)` for others.
pub trait Operand: sealed::One {}

/// A list of operands: an array, slice or vector of [`Value`]s, a slice or vector of [`Const`]s, or a tuple of up to six [`Operand`]s.
pub trait Operands: sealed::Many {}

impl<T: sealed::One> Operand for T {}
impl<T: sealed::Many> Operands for T {}

mod sealed {
    use super::{Module, Value, Var};

    /// An operand that may still have to be read.
    pub enum Pending {
        Value(Value),
        Var(Var),
    }

    pub trait One {
        fn pending(self, module: &Module) -> Pending;
    }

    pub trait Many {
        fn each(self, module: &Module) -> impl Iterator<Item = Pending>;
    }
}

use sealed::{Many, One, Pending};

macro_rules! operands {
    ($($ty:ty: $make:expr,)*) => {$(
        impl One for $ty {
            fn pending(self, module: &Module) -> Pending {
                let make: fn(&Module, Self) -> Value = $make;
                Pending::Value(make(module, self))
            }
        }
    )*};
}

operands! {
    Value: |_, value| value,
    Local: |_, local| local.into(),
    Const: |_, constant| constant.into(),
    Literal: |module, literal| module.literal(literal).into(),
    i64: |module, literal| module.literal(literal).into(),
    f64: |module, literal| module.literal(literal).into(),
    bool: |module, literal| module.literal(literal).into(),
    &str: |module, text| module.string(text).into(),
}

impl One for Var {
    fn pending(self, _: &Module) -> Pending {
        Pending::Var(self)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $ty:ty,)*) => {$(
        impl<$($generics)*> Many for $ty {
            fn each(self, _: &Module) -> impl Iterator<Item = Pending> {
                self.iter().map(|&member| Value::from(member)).collect::<Values>().into_iter().map(Pending::Value)
            }
        }
    )*};
}

lists! {
    [const N: usize] [Value; N],
    [const N: usize] &[Value; N],
    [] &[Value],
    [] Vec<Value>,
    [] &Vec<Value>,
    [] Values,
    [] &Values,
    [] &[Const],
    [] Vec<Const>,
    [] &Vec<Const>,
}

macro_rules! tuples {
    ($(($($member:ident $position:tt),*))*) => {$(
        impl<$($member: One),*> Many for ($($member,)*) {
            fn each(self, _module: &Module) -> impl Iterator<Item = Pending> {
                [$(self.$position.pending(_module)),*].into_iter()
            }
        }
    )*};
}

tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5)
}

/// Operands that must all be constants.
pub(super) fn constants(module: &Module, operands: impl Operands) -> Built<Vec<Const>> {
    let constant = |pending| match pending {
        Pending::Value(Value::Const(constant)) => known(module, constant),
        _ => fail("the parts of a constant must be constants"),
    };
    operands.each(module).map(constant).collect()
}

fn known(module: &Module, constant: Const) -> Built<Const> {
    if module.has_const(constant) { Ok(constant) } else { fail("the constant belongs to another module") }
}

impl Cursor<'_> {
    pub(super) fn operand(&mut self, operand: impl Operand) -> Built<Value> {
        self.read(operand.pending(self.module))
    }

    pub(super) fn operands(&mut self, operands: impl Operands) -> Built<Values> {
        operands.each(self.module).map(|pending| self.read(pending)).collect()
    }

    fn read(&mut self, pending: Pending) -> Built<Value> {
        match pending {
            Pending::Value(Value::Local(local)) if self.locals.owner(local) != Some(self.draft.func) => {
                fail("the value belongs to another function; pass it as an argument or a capture")
            }
            Pending::Value(Value::Const(constant)) => known(self.module, constant).map(Value::Const),
            Pending::Value(local) => Ok(local),
            Pending::Var(var) => {
                let (index, block) = (self.variable(var)?, self.open_block()?);
                Ok(self.draft.variables.read(self.locals, block, index, self.caller))
            }
        }
    }
}
