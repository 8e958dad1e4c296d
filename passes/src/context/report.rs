//! What a run of a pipeline did, and what it declined to do.

use std::time::Duration;

use groat_ir::Loc;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Whether a remark reports a change or a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RemarkKind {
    /// The pass made a change.
    Done,
    /// The pass declined one, for the reason given.
    Missed,
}

/// A pass's note about one place in the program.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Remark {
    /// The name of the pass.
    pub pass: String,
    /// Whether it reports a change or a refusal.
    pub kind: RemarkKind,
    /// The name of the function at the time.
    pub function: String,
    /// The place in the frontend's source.
    pub loc: Loc,
    /// What happened and why.
    pub message: String,
}

/// One run of one pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PassRun {
    /// The name of the pass.
    pub name: String,
    /// Whether it changed the module.
    pub changed: bool,
    /// How long it took, with the simplification that followed it.
    pub time: Duration,
}

/// The record of a run of a pipeline.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) runs: Vec<PassRun>,
    pub(crate) remarks: IndexSet<Remark, FxBuildHasher>,
    /// Whether the last rounds were still changing the module when the budget `rounds` ran out.
    pub(crate) is_unfinished: bool,
}

impl Report {
    /// The passes that ran, in order.
    pub fn runs(&self) -> &[PassRun] {
        &self.runs
    }

    /// The remarks, in order and without repeats. Refusals are those of each pass's last run.
    pub fn remarks(&self) -> impl Iterator<Item = &Remark> {
        self.remarks.iter()
    }
}
