//! Runs the pipeline that the flags ask for, and shows its work.

use std::io;
use std::time::Duration;

use groat_ir::{Diagnostic, Module, Printer};
use groat_passes::{OptLevel, Options, Pipeline, Remark, RemarkKind, Report};

use crate::cli::{self, Optimize, Watch};
use crate::explain::check_noalloc;
use crate::sources::Sources;
use crate::{Driver, output};

impl Driver {
    /// Loads the input files and optimizes them.
    pub(crate) fn load(&self, args: &Optimize, sources: &mut Sources) -> Result<Module, Diagnostic> {
        let pipeline = self.pipeline(args)?;
        let mut module = sources.load(&args.files)?;
        run(&pipeline, args, &mut module, sources)?;
        Ok(module)
    }

    pub(crate) fn pipeline(&self, args: &Optimize) -> Result<Pipeline, Diagnostic> {
        let mut options = options(args);
        options.pass_limit = args.pass_limit;
        let pipeline = match &args.passes {
            Some(names) => (self.passes.pipeline(names))
                .map_err(|error| Diagnostic::error(error).note("`groat opt --list-passes` lists the passes"))?,
            None => Pipeline::new(args.level),
        };
        Ok(pipeline.with_options(options))
    }

    pub(crate) fn list_passes(&self) -> String {
        let width = self.passes.passes().map(|pass| pass.name().len()).max().unwrap_or(0);
        let lines = self.passes.passes().map(|pass| format!("{:width$}  {}", pass.name(), pass.summary()));
        lines.map(|line| format!("{}\n", line.trim_end())).collect()
    }
}

fn options(args: &Optimize) -> Options {
    let mut options = Options::default();
    options.verify_each = args.watch.verify_each;
    options.dyn_encoding = args.dyn_encoding;
    options.small_int_bits = args.small_int_bits;
    options.threads = args.threads;
    options.budgets = cli::budgets(&args.budgets);
    options
}

/// Optimizes a module, and checks its `noalloc` functions.
pub(crate) fn run(
    pipeline: &Pipeline,
    args: &Optimize,
    module: &mut Module,
    sources: &mut Sources,
) -> Result<Report, Diagnostic> {
    // `noalloc` is a promise about `-O2`. Under another pipeline it is checked only on demand, on a copy.
    let is_full = args.level == OptLevel::O2 && args.passes.is_none() && args.pass_limit.is_none();
    if args.deny_alloc && !is_full {
        let mut copy = module.clone();
        let report = Pipeline::new(OptLevel::O2).with_options(options(args)).run(&mut copy);
        check_noalloc(&copy, &report.map_err(|error| error.diagnostic(&copy))?, args, sources)?;
    }
    let report = run_watched(pipeline, &args.watch, module)?;
    if is_full {
        check_noalloc(module, &report, args, sources)?;
    }
    Ok(report)
}

fn run_watched(pipeline: &Pipeline, watch: &Watch, module: &mut Module) -> Result<Report, Diagnostic> {
    let print = |module: &Module| Printer::new(module).locations(watch.locations).to_string();
    let mut previous = watch.print_changed.then(|| print(module));
    let mut count = 0;
    let report = pipeline.run_observed(module, |pass, module| {
        // The numbers are those that `--pass-limit` counts.
        count += usize::from(pass.name != "monomorphize");
        let heading = format!("// after pass {count}: {}", pass.name);
        if let Some(previous) = &mut previous {
            let text = print(module);
            if text != *previous {
                output::log(format!(
                    "{heading}\n{}\n",
                    output::diff(previous, &text, output::wants_colour(&io::stderr()))
                ));
            }
            *previous = text;
        } else if watch.print_after_all {
            output::log(format!("{heading}\n{}", print(module)));
        }
    });
    let report = report.map_err(|error| error.diagnostic(module))?;
    if watch.remarks {
        report.remarks().for_each(|remark| output::log(show_remark(module, remark)));
    }
    if watch.time_passes {
        output::log(timings(&report));
    }
    Ok(report)
}

pub(crate) fn show_remark(module: &Module, remark: &Remark) -> String {
    let place = module.show_loc(remark.loc).map_or_else(String::new, |place| place + ": ");
    let kind = if remark.kind == RemarkKind::Missed { "missed" } else { "done" };
    format!("{place}{kind}: {} in `@{}`: {}", remark.pass, remark.function, remark.message)
}

fn timings(report: &Report) -> String {
    let mut totals: Vec<(&str, usize, Duration)> = Vec::new();
    for run in report.runs() {
        match totals.iter_mut().find(|(name, ..)| *name == run.name) {
            Some((_, runs, time)) => (*runs, *time) = (*runs + 1, *time + run.time),
            None => totals.push((&run.name, 1, run.time)),
        }
    }
    totals.push(("total", report.runs().len(), report.runs().iter().map(|run| run.time).sum()));
    let rows = totals.iter().map(|(name, runs, time)| format!("\n{:10.3} {runs:5}  {name}", time.as_secs_f64() * 1e3));
    format!("{:>10} {:>5}  pass{}", "ms", "runs", rows.collect::<String>())
}
