//! Runs one test file.

use std::fs::{self, File};
use std::io::Cursor;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;

use groat_backends::{Artifact, Backend};
use groat_ir::host::{Failure, Host};
use groat_ir::interp::{self, Limits};
use groat_ir::{Diagnostic, Module, Printer};
use groat_passes::{DynEncoding, LowerOptions, Options, Pipeline, Report};

use super::directives::{Behaviour, Directives, Stage};
use crate::compile::{INTERPRETER, ending, lower};
use crate::optimize::show_remark;
use crate::sources::{self, Sources};
use crate::{Driver, cli, output};

/// Enough for seconds of work, and so ends a test that a pass has sent into an endless loop.
const FUEL: u64 = 1_000_000_000;

/// A test file, ready to run.
pub(super) struct Test<'a> {
    driver: &'a Driver,
    path: &'a Path,
    pub(super) text: String,
    pub(super) directives: Directives,
}

/// The module after one stage.
struct Optimized {
    /// The stage, as flags of `groat run`.
    flags: String,
    encoding: DynEncoding,
    module: Module,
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

/// Everything that a run wrote, and its status.
#[derive(PartialEq, Eq)]
struct Run {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    status: u8,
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
                optimized.push(Optimized { flags: format!("{flags} --dyn {encoding}"), encoding, module, report });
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
        let mut runs = Vec::new();
        if self.directives.runs_on(INTERPRETER) {
            let (run, before) = self.interpret(original)?;
            runs.push(("the unoptimized program".to_owned(), run));
            for stage in optimized {
                let flags = format!("`{} --backend {INTERPRETER}`", stage.flags);
                let (run, after) =
                    self.interpret(&stage.module).map_err(|error| error.note(format!("with {flags}")))?;
                runs.push((flags, run));
                observed.allocations = Some([before, after]);
            }
        }
        for name in self.directives.backends.iter().flatten().filter(|name| *name != INTERPRETER) {
            self.driver.backend(name, &[INTERPRETER])?;
        }
        for backend in self.driver.backends.iter().filter(|backend| self.directives.runs_on(backend.name())) {
            for stage in optimized {
                let flags = format!("`{} --backend {}`", stage.flags, backend.name());
                let run = self.execute(&**backend, stage).map_err(|error| error.note(format!("with {flags}")))?;
                runs.push((flags, run));
            }
        }
        #[cfg(feature = "cranelift")]
        for stage in optimized.iter().filter(|_| self.directives.runs_on("cranelift")) {
            let flags = format!("`{}` in the JIT", stage.flags);
            let run = self.run_in_process(stage, original).map_err(|error| error.note(format!("with {flags}")))?;
            runs.extend(run.map(|run| (flags, run)));
        }
        if let Some(((first_name, first), others)) = runs.split_first() {
            if let Some((name, run)) = others.iter().find(|(_, run)| !run.agrees_with(first)) {
                let diff = output::diff(&first.behaviour().directives(), &run.behaviour().directives(), false);
                return Err(Diagnostic::error(format!("{name} does not behave as {first_name} does")).note(diff));
            }
            observed.behaviour = Some(first.behaviour());
        }
        Ok(observed)
    }

    /// Runs a module in the interpreter, and counts its allocations.
    fn interpret(&self, module: &Module) -> Result<(Run, u64), Diagnostic> {
        let outcome = interp::run(module, self.host(), Limits::with_fuel(FUEL));
        Ok((Run::new(outcome.result, outcome.stdout, outcome.stderr)?, outcome.allocations.objects))
    }

    fn host(&self) -> Host {
        Host::new().args(&self.directives.args).stdin(Cursor::new(self.directives.stdin.clone()))
    }

    fn lowering(&self, stage: &Optimized) -> LowerOptions {
        let mut lowering = LowerOptions::default();
        lowering.dyn_encoding = stage.encoding;
        lowering.stress_collector = self.directives.gc_stress;
        lowering.small_int_bits = self.directives.small_int_bits.unwrap_or(lowering.small_int_bits);
        lowering
    }

    /// Runs a module in Cranelift's JIT, unless it needs a linker or could break this process's memory.
    #[cfg(feature = "cranelift")]
    fn run_in_process(&self, stage: &Optimized, original: &Module) -> Result<Option<Run>, Diagnostic> {
        use groat_backends::{Jit, JitOptions};
        use groat_ir::host::{Capture, Guest};
        use groat_ir::{Linkage, Op};

        let mut functions = original.functions().map(|(_, function)| function);
        let mut insts = original.functions().flat_map(|(_, function)| &function.body).flat_map(|body| body.insts());
        if functions.any(|function| matches!(function.linkage, Linkage::Extern(_)))
            || insts.any(|inst| inst.unchecked || matches!(inst.op, Op::PtrLoad | Op::PtrStore))
        {
            return Ok(None);
        }
        let mut options = JitOptions::default();
        (options.pipeline, options.lower) = (Pipeline::new(groat_passes::OptLevel::O0), self.lowering(stage));
        // SAFETY: the only `unchecked` marks are those of the passes, which are part of this program.
        unsafe { options.trust() };
        let (stdout, stderr) = (Capture::new(), Capture::new());
        let host = self.host().stdout(stdout.clone()).stderr(stderr.clone());
        let result = Jit::with_options(stage.module.clone(), host, &options).map_err(Diagnostic::error)?.run_main();
        Run::new(result, stdout.take(), stderr.take()).map(Some)
    }

    fn execute(&self, backend: &dyn Backend, stage: &Optimized) -> Result<Run, Diagnostic> {
        let mut options = groat_backends::Options::default();
        // A C compiler takes nearly all of a test's time, and far less of it without optimization.
        if backend.name() != "cranelift" {
            options.native_opt_level = 0;
        }

        let failed = |cause| Diagnostic::error(format!("cannot run the compiled program: {cause}"));
        let directory = tempfile::tempdir().map_err(failed)?;
        let (executable, input) = (directory.path().join("program"), directory.path().join("input"));
        let program = lower(&stage.module, &self.lowering(stage))?;
        backend.build(&program, &options, Artifact::Executable, &executable).map_err(Diagnostic::error)?;
        let stdin = fs::write(&input, &self.directives.stdin).and_then(|()| File::open(&input)).map_err(failed)?;
        let output = Command::new(&executable).args(&self.directives.args).stdin(stdin).output().map_err(failed)?;
        let status = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap_or(0));
        Ok(Run { stdout: output.stdout, stderr: output.stderr, status: status as u8 })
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

impl Run {
    /// What a process would have done, for a run in this one.
    fn new(result: Result<i32, Failure>, stdout: Vec<u8>, mut stderr: Vec<u8>) -> Result<Self, Diagnostic> {
        let (status, message) = ending(result)?;
        stderr.extend(message.iter().flat_map(|message| message.bytes().chain([b'\n'])));
        Ok(Self { stdout, stderr, status })
    }

    fn behaviour(&self) -> Behaviour {
        Behaviour::new(&self.stdout, &self.stderr, self.status)
    }

    /// Passes merge equal checks, so two runs may blame different places for one trap.
    fn agrees_with(&self, other: &Self) -> bool {
        self.stdout == other.stdout && self.behaviour().without_place() == other.behaviour().without_place()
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
