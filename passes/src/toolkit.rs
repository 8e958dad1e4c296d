//! What Groat's own passes are built from, for a [`Pass`](crate::Pass) of your own.
//!
//! | To | Use |
//! |---|---|
//! | Find dominators and loops | [`Cfg`], [`Loops`] |
//! | Ask who calls whom, and what a call or an instruction may do | [`CallGraph`], [`Summaries`], [`Effects`] |
//! | Change code | [`edit_bodies`], [`Cursor`], [`repair_ssa`] |
//! | Leave a remark | [`Context::done`](crate::Context::done), [`Context::missed`](crate::Context::missed) |
//! | Run in the rounds of `-O2` | [`Pipeline::before`](crate::Pipeline::before), [`Pipeline::after`](crate::Pipeline::after) |
//!
//! Each analysis takes verified code, and describes it as it was when the analysis was made.

pub use groat_ir::{Cfg, repair_ssa};

pub use crate::analysis::{CallGraph, Effects, Loop, Loops, Summaries};
pub use crate::edit::{Cursor, edit_bodies};
