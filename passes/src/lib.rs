//! Groat's analyses, optimizations and lowering.
//!
//! A [`Pipeline`] optimizes a module in place, and gives a [`Report`] of what each [`Pass`] did and declined to do.

mod analysis;
mod context;
mod edit;
mod explain;
mod lower;
pub mod lowered;
mod pipeline;
pub mod toolkit;
mod transform;

pub use context::{Budgets, Context, DynEncoding, Error, Options, PassRun, Remark, RemarkKind, Report};
pub use explain::{Allocation, Reason, Step, explain};
pub use lower::{LowerError, LowerOptions, lower};
pub use pipeline::{OptLevel, Pass, Pipeline, Registry, Subject};
