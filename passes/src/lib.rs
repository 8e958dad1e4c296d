//! Groat's analyses, optimizations and lowering.
//!
//! A [`Pipeline`] optimizes a module in place, and gives a [`Report`] of what each [`Pass`] did and declined to do.

mod analysis;
mod close;
mod edit;
mod escape;
mod explain;
mod flatten;
mod flow;
mod inline;
mod loops;
mod lower;
pub mod lowered;
mod monomorphize;
mod pipeline;
mod retype;
mod simplify;
mod specialize;
mod strictness;
mod version_loops;
mod worker_wrapper;

pub use explain::{Allocation, Reason, Step, explain};
pub use lower::{DynEncoding, LowerError, LowerOptions, lower};
pub use pipeline::{
    Budgets, Context, Error, OptLevel, Options, Pass, PassRun, Pipeline, Registry, Remark, RemarkKind, Report, Subject,
};
