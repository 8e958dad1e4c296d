//! What an instruction computes.

use crate::{Case, Decl, Func, Global, TypeList};

/// Defines an enum of operations together with each one's name in IR text.
macro_rules! named_ops {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`", $text, "`.")] $(#[$doc])* $variant,)*
        }

        impl $name {
            /// Every operation of this kind.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in IR text.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }
    };
}

named_ops! {
    /// An operation from a scalar to one of the same type.
    UnaryOp {
        /// Wrapping negation of an integer.
        Neg = "neg",
        /// Complement of an integer or a `bool`.
        Not = "not",
        /// Leading zero bits; the width for 0.
        Clz = "clz",
        /// Trailing zero bits; the width for 0.
        Ctz = "ctz",
        /// Bits that are set.
        Popcount = "popcount",
        FNeg = "fneg",
        FAbs = "fabs",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        /// Rounds towards zero.
        FTrunc = "ftrunc",
        /// Rounds to the nearest integer, ties to even.
        Nearest = "nearest",
    }
}

named_ops! {
    /// An operation from two scalars of one type to a third. Integers wrap, and floats are strict IEEE 754.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// Rounds towards zero. Traps on a zero divisor. The minimum divided by -1 is the minimum.
        SDiv = "sdiv",
        /// Traps on a zero divisor.
        UDiv = "udiv",
        /// Has the dividend's sign. Traps on a zero divisor. Anything modulo -1 is 0.
        SRem = "srem",
        /// Traps on a zero divisor.
        URem = "urem",
        /// Also for `bool`.
        And = "and",
        /// Also for `bool`.
        Or = "or",
        /// Also for `bool`.
        Xor = "xor",
        /// The count is taken modulo the width.
        Shl = "shl",
        /// Shifts copies of the sign bit in. The count is taken modulo the width.
        SShr = "sshr",
        /// Shifts zeros in. The count is taken modulo the width.
        UShr = "ushr",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// The first operand's magnitude with the second one's sign.
        CopySign = "copysign",
    }
}

named_ops! {
    /// A question about two values of one type, which gives a `bool`.
    CompareOp {
        /// For integers, `bool` and foreign addresses; for refs and arrays it compares identity.
        Eq = "eq",
        /// The negation of `eq`.
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        SGt = "sgt",
        SGe = "sge",
        ULt = "ult",
        ULe = "ule",
        UGt = "ugt",
        UGe = "uge",
        FEq = "feq",
        /// The one float comparison that is true when an operand is NaN.
        FNe = "fne",
        FLt = "flt",
        FLe = "fle",
        FGt = "fgt",
        FGe = "fge",
        /// Whether `add` would wrap, reading the operands as signed.
        SAddOverflows = "sadd_overflows",
        SSubOverflows = "ssub_overflows",
        SMulOverflows = "smul_overflows",
        /// Whether `add` would wrap, reading the operands as unsigned.
        UAddOverflows = "uadd_overflows",
        USubOverflows = "usub_overflows",
        UMulOverflows = "umul_overflows",
    }
}

named_ops! {
    /// A conversion to the scalar type of the result.
    ConvertOp {
        /// To a wider integer, keeping the signed value.
        SExt = "sext",
        /// From an integer or a `bool` to a wider integer, keeping the unsigned value.
        ZExt = "zext",
        /// To a narrower integer, keeping the low bits.
        Trunc = "trunc",
        /// From a signed integer to the nearest float.
        SToF = "stof",
        /// From an unsigned integer to the nearest float.
        UToF = "utof",
        /// From a float to a signed integer, towards zero. It saturates, and NaN gives 0.
        FToS = "ftos",
        /// From a float to an unsigned integer, towards zero. It saturates, and NaN gives 0.
        FToU = "ftou",
        /// From one float width to the other.
        FConv = "fconv",
        /// Between an integer and a float of one width, or between any two of `i64`, `ptr` and `gcptr`.
        Bitcast = "bitcast",
    }
}

named_ops! {
    /// The `libm` function of the same name, on `f64`. It is never folded.
    MathFn {
        Sin = "sin",
        Cos = "cos",
        Tan = "tan",
        Asin = "asin",
        Acos = "acos",
        Atan = "atan",
        Sinh = "sinh",
        Cosh = "cosh",
        Tanh = "tanh",
        Exp = "exp",
        Expm1 = "expm1",
        Log = "log",
        Log1p = "log1p",
        Log2 = "log2",
        Log10 = "log10",
        Cbrt = "cbrt",
        Round = "round",
        Atan2 = "atan2",
        Pow = "pow",
        Hypot = "hypot",
        Fmod = "fmod",
    }
}

named_ops! {
    /// A service that every executor provides. A string is a `slice<i8>`.
    Intrinsic {
        /// `(string)`: writes to standard output, which is buffered.
        Print = "print",
        /// `(string)`: flushes standard output, then writes to standard error.
        PrintError = "print_error",
        /// `()`: flushes standard output.
        Flush = "flush",
        /// `() -> i64`: the next byte of standard input, or -1 at its end.
        ReadByte = "read_byte",
        /// `() -> i64`: the number of arguments, without the program's name.
        ArgCount = "arg_count",
        /// `(i64) -> string`: an argument, counting from 0. Traps when there is none.
        Arg = "arg",
        /// `(i32)`: flushes, and ends the program with a status.
        Exit = "exit",
        /// `() -> f64`: seconds on a monotonic clock.
        Clock = "clock",
        /// `(i64) -> string`: signed decimal.
        FormatInt = "format_int",
        /// `(f64, i64) -> string`: as C's `%.*f`. The precision is clamped to 0..=100, and NaN is `nan`.
        FormatFixed = "format_fixed",
        /// `(f64, i64) -> string`: the same for `%.*e`.
        FormatExponent = "format_exponent",
        /// `(f64, i64) -> string`: the same for `%.*g`.
        FormatGeneral = "format_general",
        /// `(string) -> (bool, i64)`: an optional sign and decimal digits that fit; else `(false, 0)`.
        ParseInt = "parse_int",
        /// `(string) -> (bool, f64)`: an optional sign, then a decimal number with an optional exponent, or
        /// `inf`, `infinity` or `nan` in any case; else `(false, 0.0)`.
        ParseFloat = "parse_float",
    }
}

/// A function at type arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instance {
    /// The function.
    pub func: Func,
    /// One type for each of its type parameters.
    pub types: TypeList,
}

impl From<Func> for Instance {
    fn from(func: Func) -> Self {
        Self { func, types: TypeList::EMPTY }
    }
}

/// Whether a thunk's failure must stay where it is forced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Laziness {
    /// Its effects, failure and divergence keep their place.
    Exact,
    /// If it is sure to be forced, its failure or divergence may happen earlier.
    Movable,
}

/// What an instruction computes. None calls, throws or loops: those are [terminators](crate::Terminator).
///
/// Each operation lists its operands. It has at most one result. Lengths and indices are `i64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Op {
    /// `(x)`.
    Unary(UnaryOp),
    /// `(x, y)`.
    Binary(BinaryOp),
    /// `(x, y)`.
    Compare(CompareOp),
    /// `(x)`.
    Convert(ConvertOp),
    /// `(x)` or `(x, y)`.
    Math(MathFn),
    /// `(condition, if_true, if_false)`, of any type.
    Select,

    /// `(fields...)`: a tuple or struct.
    Pack,
    /// `(product)`: the field of a tuple or struct at a position.
    Field(u32),
    /// `(fields...)`: an enum or a `dyn` in a case.
    Make(Case),
    /// `(sum)`: whether an enum or a `dyn` is in a case.
    Is(Case),
    /// `(sum)`: the field at a position of a case. Traps in any other case.
    Unwrap(Case, u32),

    /// `(contents)`.
    Box,
    /// `(box)`.
    Unbox,

    /// `(fields...)`: a new cell or object.
    New,
    /// `(ref)`: the field at a position.
    Get(u32),
    /// `(ref, value)`: writes the mutable field at a position.
    Set(u32),
    /// `(object)`: the same object, typed as an ancestor.
    Upcast,
    /// `(object)`: the same object, typed as a descendant. Traps if it is not one.
    Downcast,
    /// `(object)`: whether it is of a class, or of one that descends from it.
    InstanceOf(Decl),

    /// `(length, fill)`: a new array. Traps on a negative length.
    NewArray,
    /// `(elements...)`: a new array.
    ArrayOf,
    /// `(elements...)`: a slice.
    SliceOf,
    /// `(sequence, start, count)`: a slice copied from an array or slice. Traps out of bounds.
    Freeze,
    /// `(sequence)`: the length of an array or slice.
    Length,
    /// `(sequence, index)`: an element of an array or slice. Traps out of bounds.
    Load,
    /// `(array, index, value)`. Traps out of bounds.
    Store,
    /// `(array, start, count, value)`. Traps out of bounds, before it writes.
    Fill,
    /// `(array, start, sequence, from, count)`. The ranges may overlap. Traps out of bounds, before it writes.
    Copy,

    /// `(captures...)`: a closure, which supplies the function's leading parameters.
    Closure(Instance),
    /// `(captures...)`: a thunk, which supplies all the parameters of a function with one result.
    Lazy(Instance, Laziness),
    /// `(value)`: a thunk that is already evaluated.
    Ready,

    /// `()`: the value of a global.
    GetGlobal(Global),
    /// `(value)`: writes a global.
    SetGlobal(Global),

    /// The intrinsic's operands.
    Intrinsic(Intrinsic),

    /// `(address, byte_offset)`: reads a scalar from foreign memory, at any alignment.
    PtrLoad,
    /// `(address, byte_offset, scalar)`: writes foreign memory, at any alignment.
    PtrStore,
    /// `()`: the `ptr` through which C calls an exported function.
    Address(Func),
}

impl Op {
    /// Whether it builds a value without identity or state, so that on constants it is a constant.
    pub fn is_constant(self) -> bool {
        matches!(self, Self::Pack | Self::Make(_) | Self::Box | Self::SliceOf | Self::Closure(_) | Self::Ready)
    }

    /// Whether it makes something with identity, which can exist from the start as the whole value of a named constant.
    pub fn is_static_object(self) -> bool {
        matches!(self, Self::New | Self::ArrayOf)
    }

    /// Whether it may stand only as the whole value of a named constant, since two of it are not the same as one.
    pub(crate) fn needs_name(self) -> bool {
        self.is_static_object() || matches!(self, Self::Lazy(..))
    }

    /// Whether it makes a heap cell whose operands can be filled in later, as a `rec` group needs.
    pub fn is_cell(self) -> bool {
        matches!(self, Self::Box | Self::New | Self::Closure(_) | Self::Lazy(..))
    }

    /// Whether, with this many operands, it counts as one allocated object.
    ///
    /// A closure without captures is static. What a `dyn` needs depends on its encoding, and is not counted here.
    #[inline]
    pub fn allocates(self, operands: usize) -> bool {
        use Intrinsic::*;
        match self {
            Self::Box | Self::New | Self::Lazy(..) | Self::Ready => true,
            Self::NewArray | Self::ArrayOf | Self::SliceOf | Self::Freeze => true,
            Self::Closure(_) => operands > 0,
            Self::Intrinsic(which) => matches!(which, Arg | FormatInt | FormatFixed | FormatExponent | FormatGeneral),
            _ => false,
        }
    }

    /// The function that it refers to.
    #[inline]
    pub fn instance(self) -> Option<Instance> {
        match self {
            Self::Closure(instance) | Self::Lazy(instance, _) => Some(instance),
            Self::Address(func) => Some(func.into()),
            _ => None,
        }
    }

    /// The same operation, with `map` applied to the function that it refers to.
    pub fn map_instance(self, map: impl FnOnce(Instance) -> Instance) -> Self {
        match self {
            Self::Closure(instance) => Self::Closure(map(instance)),
            Self::Lazy(instance, laziness) => Self::Lazy(map(instance), laziness),
            Self::Address(func) => Self::Address(map(func.into()).func),
            _ => self,
        }
    }
}

impl MathFn {
    /// The number of operands.
    pub fn arity(self) -> usize {
        if matches!(self, Self::Atan2 | Self::Pow | Self::Hypot | Self::Fmod) { 2 } else { 1 }
    }
}
