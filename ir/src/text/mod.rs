//! The text format, and the words that its parser and printer share.

mod lex;
mod parse;
mod print;
#[cfg(test)]
mod tests;

pub use parse::parse;
pub use print::Printer;

use crate::{BinaryOp, CompareOp, ConvertOp, ExternEffects, Intrinsic, MathFn, Op, Type, UnaryOp};

/// The version of the text format, as in a file's first line `groat 1`.
pub const FORMAT_VERSION: u32 = 1;

const BASIC_TYPES: [(&str, Type); 10] = [
    ("bool", Type::BOOL),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("ptr", Type::PTR),
    ("gcptr", Type::GC_PTR),
    ("dyn", Type::DYN),
];

const EXTERN_EFFECTS: [(&str, ExternEffects); 3] =
    [("pure", ExternEffects::Pure), ("io", ExternEffects::Io), ("any", ExternEffects::Any)];

/// The words that start an item, apart from `fn`, which also starts a type.
const ITEM_WORDS: [&str; 10] =
    ["struct", "enum", "class", "tag", "const", "global", "pub", "import", "export", "extern"];

/// Whether `word` already means something where a type or a constant starts, so that a type of that name is quoted.
fn is_reserved(word: &str) -> bool {
    const TYPES: [&str; 6] = ["box", "ref", "array", "slice", "lazy", "fn"];
    const CONSTANTS: [&str; 10] =
        ["true", "false", "null", "gcnull", "inf", "nan", "inf_f32", "nan_f32", "closure", "ready"];
    [&TYPES[..], &CONSTANTS, &ITEM_WORDS].iter().any(|words| words.contains(&word))
        || BASIC_TYPES.iter().any(|&(name, _)| name == word)
}

/// Whether `name` is `prefix` and a number, which is how a local or a block without a name is written.
fn is_numbered(prefix: &str, name: &str) -> bool {
    name.strip_prefix(prefix)
        .is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The operations that are written as a name and a list of operands.
fn plain_ops() -> impl Iterator<Item = Op> {
    use Op::*;
    let others = [
        Select, Box, Unbox, Upcast, Downcast, NewArray, ArrayOf, SliceOf, Freeze, Length, Load, Store, Fill, Copy,
        Ready, PtrLoad, PtrStore,
    ];
    (UnaryOp::ALL.iter().copied().map(Unary))
        .chain(BinaryOp::ALL.iter().copied().map(Binary))
        .chain(CompareOp::ALL.iter().copied().map(Compare))
        .chain(ConvertOp::ALL.iter().copied().map(Convert))
        .chain(MathFn::ALL.iter().copied().map(Math))
        .chain(self::Intrinsic::ALL.iter().copied().map(Intrinsic))
        .chain(others)
}

impl Op {
    /// Its name in IR text.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unary(op) => op.name(),
            Self::Binary(op) => op.name(),
            Self::Compare(op) => op.name(),
            Self::Convert(op) => op.name(),
            Self::Math(function) => function.name(),
            Self::Intrinsic(intrinsic) => intrinsic.name(),
            Self::Select => "select",
            Self::Pack => "pack",
            Self::Field(_) => "field",
            Self::Make(_) => "make",
            Self::Is(_) => "is",
            Self::Unwrap(..) => "unwrap",
            Self::Box => "box",
            Self::Unbox => "unbox",
            Self::New => "new",
            Self::Get(_) => "get",
            Self::Set(_) => "set",
            Self::Upcast => "upcast",
            Self::Downcast => "downcast",
            Self::InstanceOf(_) => "instance_of",
            Self::NewArray => "new_array",
            Self::ArrayOf => "array_of",
            Self::SliceOf => "slice_of",
            Self::Freeze => "freeze",
            Self::Length => "length",
            Self::Load => "load",
            Self::Store => "store",
            Self::Fill => "fill",
            Self::Copy => "copy",
            Self::Closure(_) => "closure",
            Self::Lazy(..) => "lazy",
            Self::Ready => "ready",
            Self::GetGlobal(_) => "get_global",
            Self::SetGlobal(_) => "set_global",
            Self::PtrLoad => "ptr_load",
            Self::PtrStore => "ptr_store",
            Self::Address(_) => "address",
        }
    }
}
