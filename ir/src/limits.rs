//! The limits on a module's size and nesting. The verifier refuses input past them, and passes stay within them.
//! A later release may raise a limit, but never lowers one.
//!
//! Code may recurse over a type or an unnamed constant, since these bound both. It may not recurse over blocks,
//! calls, declarations or named constants.

/// How many bytes one file of IR text may have.
pub const TEXT_BYTES: usize = 256 << 20;

/// How many commas a line of IR text may have, with the lines that continue it.
pub const LINE_COMMAS: usize = 2_000_000;

/// How many tokens may follow one another on a line of IR text without a comma.
pub const TOKEN_RUN: usize = 1_000_000;

/// How deeply a type may nest.
pub const TYPE_DEPTH: u32 = 128;

/// How many nodes a type may have when written out.
pub const TYPE_SIZE: u32 = 100_000;

/// How deeply a constant may nest without going through a named one.
pub const CONST_DEPTH: u32 = 64;

/// How many nodes a constant may have when written out, counting a named one as a single node.
pub const CONST_SIZE: u32 = 1_000_000;
