//! What lowered code asks of the runtime. The runtime's header, `groat.h`, is the other side of this contract.

use super::{Scalar, Signature};

/// What the collector may assume of an object. A service takes its number as an `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ObjectKind {
    /// It holds no pointers, so it is never scanned.
    Plain = 0,
    /// Its pointers are all written before the next allocation, so it never points to a younger object.
    Frozen = 1,
    /// Its pointers may be written at any time.
    Mutable = 2,
}

/// The parts of the runtime's state that compiled code accesses itself, as offsets in bytes.
pub mod state {
    /// The size of the state.
    pub const BYTES: u32 = 2048;

    /// The largest object that is allocated inline.
    pub const MAX_INLINE_BYTES: u32 = 256;

    /// Where the run of free memory for objects of this kind is: a cursor, and in the next word a limit.
    ///
    /// If `cursor + bytes <= limit`, unsigned, the object is at the cursor, which moves up by `bytes`.
    /// Otherwise [`Service::Allocate`](super::Service::Allocate) gives it.
    pub const fn run(bytes: u32, kind: super::ObjectKind) -> u32 {
        (bytes / 8 - 1) * 48 + kind as u32 * 16
    }

    pub(crate) const ALLOCATIONS: u32 = 1536;
    pub(crate) const ALLOCATED_BYTES: u32 = 1544;
    /// The middle of the addresses that stand for integers under the `range` encoding.
    pub(crate) const RANGE_ZERO: u32 = 1552;
    /// Half the number of those addresses.
    pub(crate) const RANGE_HALF: u32 = 1560;
    /// The end of the root stack, whenever control passes to the runtime or to foreign code that may collect.
    pub(crate) const ROOTS_TOP: u32 = 1568;
    /// The end of the part of the root stack that the collector knows of.
    pub(crate) const ROOTS_SHOWN: u32 = 1576;
}

macro_rules! services {
    ($($(#[$doc:meta])* $variant:ident = $symbol:literal ($($param:ident),*) $(-> $result:ident)?;)*) => {
        /// A function of the runtime. Its first parameter is the address of the state, and the rest are listed here.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Service {
            $($(#[$doc])* $variant,)*
        }

        impl Service {
            /// Every service.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in C.
            pub fn symbol(self) -> &'static str {
                match self {
                    $(Self::$variant => $symbol,)*
                }
            }

            /// What it takes, the state included, and what it gives.
            pub fn signature(self) -> Signature {
                match self {
                    $(Self::$variant => Signature {
                        params: vec![Scalar::Ptr, $(Scalar::$param),*],
                        results: vec![$(Scalar::$result)?],
                    },)*
                }
            }
        }
    };
}

services! {
    /// `(settings, entry, argc, argv)`: runs a standalone program, and gives its exit status.
    Main = "groat_main" (Ptr, Ptr, I32, Ptr) -> I32;
    /// `(settings, entry, slots)`: runs an entry on the program's stack, and gives a `groat_status`.
    Enter = "groat_enter" (Ptr, Ptr, Ptr) -> I32;
    /// `(text)`: stops the program with a message that includes the location. It does not return.
    Trap = "groat_trap" (Ptr);
    /// `(string, text)`: the same for a message of the program's own, and what follows it.
    TrapWith = "groat_trap_with" (Ptr, Ptr);
    /// `(text)`: records that an exception with this tag has reached the current entry.
    Uncaught = "groat_uncaught" (Ptr);
    /// `(status)`: ends the program. It does not return.
    Exit = "groat_exit" (I32);
    /// `(bytes, kind)`: an uninitialized object, whose size is a multiple of 8.
    Allocate = "groat_allocate" (I64, I32) -> Ptr;
    /// `(length, stride, kind)`: a sequence that has its length, but uninitialized elements.
    NewSequence = "groat_new_sequence" (I64, I64, I32) -> Ptr;
    /// `(to, from, bytes)`: copies memory that may overlap.
    Move = "groat_move" (Ptr, Ptr, I64);
    /// `(word)`: a new handle. Its first word is `word`.
    NewHandle = "groat_new_handle" (Ptr) -> Ptr;
    /// `(handle)`.
    ReleaseHandle = "groat_release_handle" (Ptr);
    /// `(string)`.
    Print = "groat_print" (Ptr);
    /// `(string)`.
    PrintError = "groat_print_error" (Ptr);
    /// `()`.
    Flush = "groat_flush" ();
    /// `()`.
    ReadByte = "groat_read_byte" () -> I64;
    /// `()`.
    ArgCount = "groat_arg_count" () -> I64;
    /// `(index)`, which is in range.
    Arg = "groat_arg" (I64) -> Ptr;
    /// `()`.
    Clock = "groat_clock" () -> F64;
    /// `(number)`.
    FormatInt = "groat_format_int" (I64) -> Ptr;
    /// `(number, precision, conversion)`, where the last is C's letter for it.
    FormatFloat = "groat_format_float" (F64, I64, I32) -> Ptr;
    /// `(string, address)`: whether it is an integer. Writes the number or 0.
    ParseInt = "groat_parse_int" (Ptr, Ptr) -> Bool;
    /// `(string, address)`: whether it is a float. Writes the number or 0.
    ParseFloat = "groat_parse_float" (Ptr, Ptr) -> Bool;
    /// `()`: tells the collector that the root stack has grown past the part that it knows of.
    ShowRoots = "groat_show_roots" ();
}
