//! Runs one test file.

use std::path::Path;

use groat_ir::{Diagnostic, Module, Printer};
use groat_passes::{DynEncoding, Options, Pipeline, Report};

use super::directives::{Behaviour, Directives, Stage};
use super::execute::Executors;
use crate::compile::INTERPRETER;
use crate::optimize::show_remark;
use crate::sources::{self, Sources};
use crate::{Driver, cli, output};

/// A test file, ready to run.
pub(super) struct Test<'a> {
    driver: &'a Driver,
    path: &'a Path,
    pub(super) text: String,
    pub(super) directives: Directives,
}

/// The module after one stage.
pub(super) struct Optimized {
    /// The stage, as flags of `groat run`.
    pub(super) flags: String,
    pub(super) encoding: DynEncoding,
    pub(super) module: Module,
    /// Whether only Groat's own passes have marked anything `unchecked`.
    #[cfg_attr(not(feature = "cranelift"), expect(dead_code, reason = "only the JIT asks"))]
    pub(super) is_trusted: bool,
    report: Report,
}

/// What a test did. It passes if this is what its directives expect.
#[derive(Default)]
pub(super) struct Observed {
    /// What the first run did, which every other run has matched.
    pub(super) behaviour: Option<Behaviour>,
    pub(super) allocations: Option<[u64; 2]>,
    pub(super) ir: String,
    remarks: Vec<String>,
}

impl<'a> Test<'a> {
    pub(super) fn open(driver: &'a Driver, path: &'a Path) -> Result<Self, Diagnostic> {
        let (name, text) = sources::read(path)?;
        Ok(Self { driver, path, directives: Directives::parse(&name, &text)?, text })
    }

    /// Optimizes and runs the file in every way that it asks for, and checks that the runs agree with one another.
    pub(super) fn observe(&self) -> Result<Observed, Diagnostic> {
        let mut sources = Sources::default();
        let observed = match (self.optimize(&mut sources), &self.directives.error) {
            (Ok((original, optimized)), None) => self.run(&original, &optimized),
            (Ok(_), Some(expected)) => Err(Diagnostic::error(format!("expected an error with `{expected}`"))),
            (Err(error), Some(expected)) if error.message().contains(expected) => Ok(Observed::default()),
            (Err(error), Some(expected)) => Err(error.note(format!("the test expects an error with `{expected}`"))),
            (Err(error), None) => Err(error),
        };
        observed.map_err(|error| sources.quote(error))
    }

    fn optimize(&self, sources: &mut Sources) -> Result<(Module, Vec<Optimized>), Diagnostic> {
        let links = self.directives.links.iter().map(|link| self.path.with_file_name(link));
        let original = sources.load(&[self.path.to_owned()].into_iter().chain(links).collect::<Vec<_>>())?;
        let mut optimized = Vec::new();
        if self.directives.is_empty && original.main().is_none() {
            return Ok((original, optimized));
        }
        let bodies = original.functions().flat_map(|(_, function)| &function.body);
        let has_marks = bodies.flat_map(|body| body.insts()).any(|inst| inst.unchecked);
        for stage in &self.directives.stages {
            let (pipeline, flags) = match stage {
                Stage::Level(level) => (Pipeline::new(*level), format!("-{level:?}")),
                Stage::Passes(names) => {
                    (self.driver.passes.pipeline(names).map_err(Diagnostic::error)?, format!("--passes '{names}'"))
                }
            };
            for &encoding in self.directives.encodings.iter().rev() {
                let mut options = Options::default();
                options.verify_each = true;
                options.dyn_encoding = encoding;
                options.small_int_bits = self.directives.small_int_bits.unwrap_or(options.small_int_bits);
                options.budgets = cli::budgets(&self.directives.budgets);
                let mut module = original.clone();
                let report = pipeline.clone().with_options(options).run(&mut module);
                let report = report.map_err(|error| error.diagnostic(&module))?;
                let (flags, is_trusted) = (format!("{flags} --dyn {encoding}"), !has_marks && pipeline.is_builtin());
                optimized.push(Optimized { flags, encoding, module, is_trusted, report });
            }
        }
        Ok((original, optimized))
    }

    fn run(&self, original: &Module, optimized: &[Optimized]) -> Result<Observed, Diagnostic> {
        [original].into_iter().chain(optimized.iter().map(|stage| &stage.module)).try_for_each(round_trip)?;
        let Some(last) = optimized.last() else { return Ok(Observed::default()) };
        let remarks = last.report.remarks().map(|remark| show_remark(&last.module, remark)).collect();
        let mut observed = Observed { ir: last.module.to_string(), remarks, ..Observed::default() };
        if original.main().is_none() {
            return Ok(observed);
        }
        for name in self.directives.backends.iter().flatten().filter(|name| *name != INTERPRETER) {
            self.driver.backend(name, &[INTERPRETER])?;
        }
        let mut executors =
            Executors { backends: &self.driver.backends, directives: &self.directives, runs: Vec::new() };
        let before = executors.interpret("the unoptimized program".into(), original)?;
        for stage in optimized {
            let after = executors.run_everywhere(stage, std::ptr::eq(stage, last))?;
            observed.allocations = before.zip(after).map(|(before, after)| [before.objects, after.objects]);
        }
        if let Some(((first_name, first), others)) = executors.runs.split_first() {
            if let Some((name, run)) = others.iter().find(|(_, run)| !run.agrees_with(first)) {
                let diff = output::diff(&first.behaviour().directives(), &run.behaviour().directives(), false);
                return Err(Diagnostic::error(format!("{name} does not behave as {first_name} does")).note(diff));
            }
            observed.behaviour = Some(first.behaviour());
        }
        Ok(observed)
    }

    /// Compares what the test did with what it expects, apart from its snapshot.
    pub(super) fn judge(&self, observed: &Observed) -> Result<(), Diagnostic> {
        let expected = &self.directives;
        let behaviour = observed.behaviour.clone().unwrap_or_default();
        if !self.expects(&behaviour) {
            let diff = output::diff(&expected.behaviour.directives(), &behaviour.without_place().directives(), false);
            return Err(Diagnostic::error("the program does not do what the test expects").note(diff));
        }
        if let Some([before, after]) = &expected.allocations {
            let Some([found_before, found_after]) = observed.allocations else {
                return Err(Diagnostic::error("allocations are counted by running `main` in the interpreter"));
            };
            if !before.allowed.contains(&found_before) || !after.allowed.contains(&found_after) {
                let (before, after) = (&before.text, &after.text);
                let message =
                    format!("expected allocations: {before} -> {after}, found {found_before} -> {found_after}");
                return Err(Diagnostic::error(message).note(&observed.ir));
            }
        }
        if let Some(text) = expected.contains.iter().find(|&text| !observed.ir.contains(text)) {
            return Err(Diagnostic::error(format!("the optimized IR lacks `{text}`")).note(&observed.ir));
        }
        if let Some(text) = expected.lacks.iter().find(|&text| observed.ir.contains(text)) {
            return Err(Diagnostic::error(format!("the optimized IR contains `{text}`")).note(&observed.ir));
        }
        if let Some(text) = expected.remarks.iter().find(|&text| !observed.remarks.iter().any(|r| r.contains(text))) {
            return Err(observed
                .remarks
                .iter()
                .fold(Diagnostic::error(format!("no remark has `{text}`")), Diagnostic::note));
        }
        Ok(())
    }

    pub(super) fn expects(&self, behaviour: &Behaviour) -> bool {
        *behaviour == self.directives.behaviour || behaviour.clone().without_place() == self.directives.behaviour
    }
}

/// Checks that a module's text reads back as a module with the same text.
fn round_trip(module: &Module) -> Result<(), Diagnostic> {
    let print = |module: &Module| Printer::new(module).locations(true).to_string();
    let text = print(module);
    let again = print(&groat_ir::parse("<printed>", &text).map_err(|error| error.note("the printer wrote this"))?);
    if again == text {
        Ok(())
    } else {
        Err(Diagnostic::error("the IR changes when it is printed and parsed").note(output::diff(&text, &again, false)))
    }
}
