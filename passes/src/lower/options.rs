//! The choices that lowering makes for the client, and the ways in which it can fail.

use std::str::FromStr;

use crate::context::{DynEncoding, Options};

impl FromStr for DynEncoding {
    type Err = LowerError;

    fn from_str(name: &str) -> Result<Self, LowerError> {
        let found = Self::ALL.iter().find(|encoding| encoding.name() == name);
        found.copied().ok_or_else(|| LowerError::UnknownEncoding(name.into()))
    }
}

/// How to lower a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LowerOptions {
    /// How a `dyn` is represented.
    pub dyn_encoding: DynEncoding,
    /// The width, from 2 to 61, of the widest signed integer that a `dyn` holds without a cell under `tagged`.
    /// `nanbox` holds at most 48 bits and `range` at most 32. The default is 61.
    pub small_int_bits: u32,
    /// Whether the program counts its allocations. A standalone one prints the totals on standard error as it ends.
    pub count_allocations: bool,
    /// Whether the built-in collector runs at every allocation and overwrites what it frees, to expose lost pointers.
    pub stress_collector: bool,
    /// The size of the program's stack, of which only the part in use takes memory. The default is 1 GiB.
    pub stack_bytes: u64,
    /// Whether functions that lower to the same code become one, which is the default. A debugger cannot tell them apart.
    pub merge_functions: bool,
}

impl Default for LowerOptions {
    fn default() -> Self {
        let Options { dyn_encoding, small_int_bits, .. } = Options::default();
        Self {
            dyn_encoding,
            small_int_bits,
            count_allocations: false,
            stress_collector: false,
            stack_bytes: 1 << 30,
            merge_functions: true,
        }
    }
}

/// Why a module cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LowerError {
    /// The module does not verify.
    #[error(transparent)]
    Invalid(#[from] groat_ir::VerifyError),
    /// There is no encoding of this name.
    #[error("unknown encoding `{0}`: expected union, heap, tagged, range or nanbox")]
    UnknownEncoding(String),
    /// [`LowerOptions::small_int_bits`] is out of range.
    #[error("small integers must have from 2 to 61 bits, not {0}")]
    SmallIntBits(u32),
    /// The program uses this generic item.
    #[error("`@{0}` is generic: run `monomorphize` before generating code")]
    Generic(String),
    /// The program uses this import.
    #[error("`@{0}` is imported but never defined: link the module that defines it")]
    Undefined(String),
    /// A value of this type has too many scalars.
    #[error("a value of type `{ty}` has more than {limit} scalars: put some of its parts in boxes")]
    TooWide {
        /// The type, as IR text spells it.
        ty: String,
        /// The most scalars that a value may have.
        limit: usize,
    },
    /// An export or extern has a name that C cannot link.
    #[error("`@{0}` cannot be a foreign symbol: it must be a C identifier, and neither `main` nor start with `groat_`")]
    Symbol(String),
}
