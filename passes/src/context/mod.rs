//! What a pass is given: the options with their budgets, and a place for its remarks.

mod encoding;
mod error;
mod growth;
mod options;
mod report;

use std::ops::Range;

use groat_ir::{Body, Func, Function, Loc};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

pub use encoding::DynEncoding;
pub use error::Error;
pub(crate) use growth::Growth;
pub use options::{Budgets, Options};
pub use report::{PassRun, Remark, RemarkKind, Report};

/// Where the budgets `rounds` and `repeats` stop having any effect, so that a pipeline ends whatever they are.
pub(crate) const MAX_REPEATS: usize = 100;

/// What the passes of one run share.
#[derive(Debug)]
pub struct Context {
    pub(crate) options: Options,
    pub(crate) report: Report,
    /// The name of the pass that is running.
    pub(crate) pass: String,
    /// Whether the module is monomorphic and in [normal form](crate::edit::normalize).
    pub(crate) prepared: bool,
    /// The functions that the running pass has edited, and that have yet to be simplified.
    pub(crate) touched: IndexSet<Func, FxBuildHasher>,
    pub(crate) changed: bool,
    unswept: bool,
    /// Whether nothing has changed since `flatten` found no box to erase.
    pub(crate) is_flat: bool,
    /// How much more code may be added by copying.
    pub(crate) growth: Growth,
}

impl Context {
    pub(crate) fn new(options: Options) -> Self {
        let (report, pass, touched) = Default::default();
        Self {
            options,
            report,
            pass,
            prepared: false,
            touched,
            changed: false,
            unswept: false,
            is_flat: false,
            growth: Growth::default(),
        }
    }

    /// The options of this run.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Records a change that the pass made at `loc` in `function`.
    pub fn done(&mut self, function: &Function, loc: Loc, message: impl Into<String>) {
        self.remark(RemarkKind::Done, function, loc, message.into());
    }

    /// Records why the pass declined a change at `loc` in `function`.
    pub fn missed(&mut self, function: &Function, loc: Loc, message: impl Into<String>) {
        self.remark(RemarkKind::Missed, function, loc, message.into());
    }

    /// The turns that a step may take.
    pub(crate) fn repeats(&self) -> Range<usize> {
        0..self.budgets().repeats.min(MAX_REPEATS)
    }

    /// Says of each allocation in `function` that the pass was still at work there when it had to stop.
    pub(crate) fn ran_out_of_repeats(&mut self, function: &Function) {
        for inst in function.body.iter().flat_map(Body::insts).filter(|inst| inst.op.allocates(inst.args.len())) {
            self.missed(
                function,
                inst.loc,
                "the pass was still changing this function when the budget `repeats` ran out",
            );
        }
    }

    fn remark(&mut self, kind: RemarkKind, function: &Function, loc: Loc, message: String) {
        let (pass, loc) = (self.pass.clone(), loc.or(function.loc));
        self.report.remarks.insert(Remark { pass, kind, function: function.name.clone(), loc, message });
    }

    pub(crate) fn budgets(&self) -> &Budgets {
        &self.options.budgets
    }

    /// Notes that `func` has been edited or added. It will be put back in normal form and simplified.
    pub(crate) fn touch(&mut self, func: Func) {
        self.touched.insert(func);
        self.note_change();
    }

    /// Notes a change that leaves nothing to simplify.
    pub(crate) fn note_change(&mut self) {
        (self.changed, self.unswept, self.is_flat) = (true, true, false);
    }

    /// Whether the running pass has run before.
    pub(crate) fn is_rerun(&self) -> bool {
        self.report.runs.iter().any(|run| run.name == self.pass)
    }

    /// Whether anything has changed since this was last asked, so that some item may have lost its last use.
    pub(crate) fn take_unswept(&mut self) -> bool {
        std::mem::take(&mut self.unswept)
    }

    pub(crate) fn take_touched(&mut self) -> Vec<Func> {
        self.touched.drain(..).collect()
    }
}
