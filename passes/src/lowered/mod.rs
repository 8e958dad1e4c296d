//! The lowered form: what a backend compiles.
//!
//! [`lower`](crate::lower()) has decided every layout and encoding, so a [`Program`] has only scalars, memory accesses
//! and calls. Checks are branches, an exception is a flag in static data, and closures, thunks, exports and C's `main`
//! are ordinary functions. The target has 64-bit addresses and is little-endian.
//!
//! All the state of a running program is in its [`Data`], so each loaded copy is an independent instance. The code
//! keeps its live pointers on a root stack, by plain loads and stores, so the collector asks nothing of a backend.
//!
//! A backend must handle all of this form, so its enums are closed. It grows only by [`Service`]s, which a backend calls
//! by their symbols, and by the IR's scalar operations.

mod code;
mod display;
mod service;
mod table;

use std::sync::Arc;

use cranelift_entity::entity_impl;
use groat_ir::{Attributes, Type};

pub use code::{
    Address, Block, BlockData, Body, Callee, Edge, Inst, Local, LocalData, Location, Op, Scalar, Terminator, Value,
};
pub use service::{ObjectKind, Service, state};
pub use table::{Key, Table};

/// The most results that a function has. Lowering passes any others through static data.
pub const MAX_RESULTS: usize = 8;

/// A function of one program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Func(u32);
entity_impl!(Func, "func");

/// A piece of static data of one program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Data(u32);
entity_impl!(Data, "data");

/// A class of memory locations of one program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Region(u32);
entity_impl!(Region, "region");

/// A source file of one program.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct File(u32);
entity_impl!(File, "file");

/// A whole lowered program.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    /// Its functions, and those that it imports.
    pub functions: Table<Func, Function>,
    /// Its static data.
    pub data: Table<Data, DataObject>,
    /// The classes of memory that it accesses.
    pub regions: Table<Region, RegionData>,
    /// The paths of its source files.
    pub files: Table<File, String>,
    /// The runtime's state, a `groat_runtime`: [`state::BYTES`] zero bytes.
    pub state: Data,
    /// The `groat_settings` that a host passes to `groat_enter`.
    pub settings: Data,
    /// The way in to `main`. Its result, if it has one, is the exit status.
    pub main: Option<Entry>,
    /// The ways in to the exported functions.
    pub exports: Vec<Entry>,
}

/// A way in from foreign code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The name of the function in the IR.
    pub name: String,
    /// Its parameters.
    pub params: Vec<Foreign>,
    /// Its result.
    pub result: Option<Foreign>,
    /// A [`Linkage::Entry`] function, for a host to pass to `groat_enter`. It takes the address of 8-byte slots, at
    /// least one. It reads an argument from the start of each, and writes its result to the start of the first.
    pub entry: Func,
    /// The [`Linkage::Export`] function that C calls, which does just that. For `main` it is C's `main`.
    pub wrapper: Func,
}

/// How a value of an IR type crosses to or from foreign code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// A `bool`, number or address, as itself.
    Scalar(Scalar),
    /// An array or slice of scalars, as the address of its elements. Only an extern's parameter crosses so.
    Elements(Scalar),
    /// A value of this type, as a `groat_handle *`. An argument is lent for the call, and a result is given away.
    Handle(Type),
}

impl Foreign {
    /// What is passed.
    pub fn scalar(self) -> Scalar {
        match self {
            Self::Scalar(scalar) => scalar,
            Self::Elements(_) | Self::Handle(_) => Scalar::Ptr,
        }
    }
}

/// What a function takes and gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature {
    /// Its parameters.
    pub params: Vec<Scalar>,
    /// Its results: at most [`MAX_RESULTS`], and at most one under C's calling convention.
    pub results: Vec<Scalar>,
}

/// Who defines a function and who calls it.
///
/// All but `Internal` follow C's calling convention, with `I8` and `I16` signed. They neither make nor receive a
/// [tail call](Terminator::TailCall).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// Only this program calls it, by a convention of the backend's choice.
    Internal,
    /// The runtime calls it, through its address.
    Entry,
    /// Foreign code calls it. Its name is its symbol.
    Export,
    /// Foreign code defines it. Its name is its symbol.
    ///
    /// Where a host is attached, the backend reaches it through `groat_call_host`.
    Extern {
        /// How its arguments cross.
        params: Vec<Foreign>,
        /// How its result crosses.
        result: Option<Foreign>,
    },
    /// The runtime defines it. Its name is its symbol.
    Service(Service),
}

/// A function.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its name, which is any text and need not be unique unless it is a symbol.
    pub name: String,
    /// Who defines it and who calls it.
    pub linkage: Linkage,
    /// What it takes and gives.
    pub signature: Signature,
    /// The frontend's hints. Lowering adds `noinline` to a large function, which would swell its caller's frame.
    pub attributes: Attributes,
    /// Its code. Externs and services have none.
    pub body: Option<Body>,
    /// Where it was declared.
    pub location: Option<Location>,
    /// How much of a backend's time it is worth, where that is short.
    pub effort: Effort,
}

/// How much a function is likely to gain from being optimized further, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effort {
    /// It runs a few times, and has no loop.
    None,
    /// It runs a few times, and little of it is in loops.
    Light,
    /// It may run often.
    Usual,
    /// It has a loop over numbers or arrays.
    Full,
}

impl Function {
    /// The blocks of its code, if it has any.
    pub fn blocks(&self) -> impl Iterator<Item = &BlockData> {
        self.body.iter().flat_map(|body| body.blocks.values())
    }
}

/// Static data. It is aligned to 8 bytes, unless it is text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DataObject {
    /// Its name, which is any text and need not be unique.
    pub name: String,
    /// How it is used.
    pub kind: DataKind,
    /// Its first contents: never empty, and whole words unless it is text.
    pub bytes: Vec<u8>,
    /// The words that hold addresses, by increasing offset. Each is a [`Value::Data`] or a [`Value::Func`].
    pub relocations: Vec<(u32, Value)>,
}

/// How static data is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataKind {
    /// It is never written.
    Constant,
    /// It is written. The settings list the parts that are the collector's roots, so a backend need not.
    Mutable,
    /// A C string for the runtime, with its final zero. Only instructions refer to it.
    Text,
}

/// A class of memory locations, such as one field of one type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RegionData {
    /// Its name, which is any text and need not be unique.
    pub name: Arc<str>,
    /// What each location holds.
    pub scalar: Scalar,
    /// What may write it.
    pub aliasing: Aliasing,
}

/// What may write the locations of a region.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aliasing {
    /// Nothing, once they have been initialized. They are aligned. Memory that a collection may use again is not so.
    Immutable,
    /// Calls, and stores to this region or to an `Any` one. They are aligned.
    Mutable,
    /// Calls, and any store. They need not be aligned.
    Any,
}
