//! The limits on a module's size and nesting. The verifier refuses input past them, and passes stay within them.
//!
//! Code may recurse over a type or an unnamed constant, since these bound both. It may not recurse over blocks,
//! calls, declarations or named constants.

/// How deeply a type may nest.
pub const TYPE_DEPTH: u32 = 128;

/// How many nodes a type may have when written out.
pub const TYPE_SIZE: u32 = 100_000;

/// How deeply a constant may nest without going through a named one.
pub const CONST_DEPTH: u32 = 64;

/// How many nodes a constant may have when written out, counting a named one as a single node.
pub const CONST_SIZE: u32 = 10_000_000;
