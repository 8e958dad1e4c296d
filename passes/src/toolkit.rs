//! What Groat's own passes are built from, for a [`Pass`](crate::Pass) of your own.

pub use groat_ir::Cfg;

pub use crate::analysis::{CallGraph, Effects, Loop, Loops, Summaries};
