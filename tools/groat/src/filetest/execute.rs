//! Runs a test's module on every executor, compiled as a user would ship it.

use std::env;
use std::fs::{self, File};
use std::io::Cursor;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use groat_backends::{Artifact, Backend};
use groat_ir::host::{Failure, Host};
use groat_ir::interp::{self, Allocations, Limits};
use groat_ir::{Diagnostic, Module};
use groat_passes::LowerOptions;

use super::check::Optimized;
use super::directives::{Behaviour, Directives};
use crate::compile::{INTERPRETER, ending, lower};

/// Enough for seconds of work, and so ends a test that a pass has sent into an endless loop.
const FUEL: u64 = 1_000_000_000;

/// A program that collects at every allocation may mark all its bytes for each of its objects. Up to this product of
/// the two, that takes no longer than compiling it.
const MAX_STRESS_WORK: u64 = 1 << 28;

/// The runs of one test.
pub(super) struct Executors<'a> {
    pub(super) backends: &'a [Box<dyn Backend>],
    pub(super) directives: &'a Directives,
    /// Each run so far, after the words that name it.
    pub(super) runs: Vec<(String, Run)>,
}

/// Everything that a run wrote, and its status.
#[derive(PartialEq, Eq)]
pub(super) struct Run {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    status: u8,
}

impl Executors<'_> {
    /// Runs a module in the interpreter if the test allows that, and counts its allocations.
    pub(super) fn interpret(&mut self, name: String, module: &Module) -> Result<Option<Allocations>, Diagnostic> {
        if !self.directives.runs_on(INTERPRETER) {
            return Ok(None);
        }
        let outcome = interp::run(module, self.host(), Limits::with_fuel(FUEL));
        self.record(name, Run::new(outcome.result, outcome.stdout, outcome.stderr))?;
        Ok(Some(outcome.allocations))
    }

    /// Runs a stage on each executor that the test allows, and gives the interpreter's count of allocations.
    ///
    /// A collection at every allocation finds lost pointers, but never takes the inline path. So where it is cheap,
    /// each backend runs once with it and once without: the JIT and clang take those turns. For the last stage the
    /// usual C compiler takes both.
    pub(super) fn run_everywhere(
        &mut self,
        stage: &Optimized,
        is_last: bool,
    ) -> Result<Option<Allocations>, Diagnostic> {
        let allocations = self.interpret(format!("`{} --backend {INTERPRETER}`", stage.flags), &stage.module)?;
        let always = self.directives.gc_stress;
        let work = allocations.map(|total| total.objects.saturating_mul(total.bytes));
        let stress = always || work.is_some_and(|work| (1..=MAX_STRESS_WORK).contains(&work));
        for backend in self.backends.iter().filter(|backend| self.directives.runs_on(backend.name())) {
            self.run_executable(stage, &**backend, None, always)?;
            if backend.name() == "c" && is_last && stress != always {
                self.run_executable(stage, &**backend, None, stress)?;
            }
            if let ("c", Some(clang)) = (backend.name(), clang()) {
                self.run_executable(stage, &**backend, Some(clang), stress)?;
            }
            #[cfg(feature = "cranelift")]
            if backend.name() == "cranelift" {
                self.run_in_process(stage, stress)?;
            }
        }
        Ok(allocations)
    }

    fn record(&mut self, name: String, run: Result<Run, Diagnostic>) -> Result<(), Diagnostic> {
        let run = run.map_err(|error| error.note(format!("with {name}")))?;
        self.runs.push((name, run));
        Ok(())
    }

    fn host(&self) -> Host {
        Host::new().args(&self.directives.args).stdin(Cursor::new(self.directives.stdin.clone()))
    }

    /// How to lower a stage, and the flags of `groat run` that do the same.
    fn lowering(&self, stage: &Optimized, stress: bool) -> (LowerOptions, String) {
        let mut lowering = LowerOptions::default();
        lowering.dyn_encoding = stage.encoding;
        lowering.stress_collector = stress;
        lowering.small_int_bits = self.directives.small_int_bits.unwrap_or(lowering.small_int_bits);
        (lowering, format!("{}{}", stage.flags, if stress { " --gc-stress" } else { "" }))
    }

    /// Runs a module in Cranelift's JIT, unless it needs a linker or could break this process's memory.
    #[cfg(feature = "cranelift")]
    fn run_in_process(&mut self, stage: &Optimized, stress: bool) -> Result<(), Diagnostic> {
        use groat_backends::{Jit, JitOptions};
        use groat_ir::host::{Capture, Guest};
        use groat_ir::{Linkage, Op};

        let functions = || stage.module.functions().map(|(_, function)| function);
        let mut insts = functions().flat_map(|function| &function.body).flat_map(|body| body.insts());
        if functions().any(|function| matches!(function.linkage, Linkage::Extern(_)))
            || insts.any(|inst| inst.unchecked && !stage.is_trusted || matches!(inst.op, Op::PtrLoad | Op::PtrStore))
        {
            return Ok(());
        }
        let (mut options, (lowering, flags)) = (JitOptions::default(), self.lowering(stage, stress));
        (options.pipeline, options.lower) = (groat_passes::Pipeline::new(groat_passes::OptLevel::O0), lowering);
        // SAFETY: the only `unchecked` marks are those that Groat's own passes have proved.
        unsafe { options.trust() };
        let (stdout, stderr) = (Capture::new(), Capture::new());
        let host = self.host().stdout(stdout.clone()).stderr(stderr.clone());
        let jit = Jit::with_options(stage.module.clone(), host, &options).map_err(Diagnostic::error);
        let run = jit.and_then(|mut jit| Run::new(jit.run_main(), stdout.take(), stderr.take()));
        self.record(format!("`{flags}` in the JIT"), run)
    }

    fn run_executable(
        &mut self,
        stage: &Optimized,
        backend: &dyn Backend,
        compiler: Option<&str>,
        stress: bool,
    ) -> Result<(), Diagnostic> {
        let (mut options, (lowering, flags)) = (groat_backends::Options::default(), self.lowering(stage, stress));
        (options.c_compiler, options.reuse_runtime) = (compiler.map(String::from), true);
        let run = lower(&stage.module, &lowering).and_then(|program| {
            let failed = |cause| Diagnostic::error(format!("cannot run the compiled program: {cause}"));
            let directory = tempfile::tempdir().map_err(failed)?;
            let (executable, input) = (directory.path().join("program"), directory.path().join("input"));
            backend.build(&program, &options, Artifact::Executable, &executable).map_err(Diagnostic::error)?;
            let stdin = fs::write(&input, &self.directives.stdin).and_then(|()| File::open(&input)).map_err(failed)?;
            let output = Command::new(&executable).args(&self.directives.args).stdin(stdin).output().map_err(failed)?;
            let status = output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap_or(0));
            Ok(Run { stdout: output.stdout, stderr: output.stderr, status: status as u8 })
        });
        let compiler = compiler.map(|compiler| format!(" and `CC={compiler}`")).unwrap_or_default();
        self.record(format!("`{flags} --backend {}`{compiler}", backend.name()), run)
    }
}

/// The command of clang, if it is installed.
fn clang() -> Option<&'static str> {
    let path = env::var_os("PATH")?;
    ["clang", "clang-19"].into_iter().find(|name| env::split_paths(&path).any(|folder| folder.join(name).is_file()))
}

impl Run {
    /// What a process would have done, for a run in this one.
    fn new(result: Result<i32, Failure>, stdout: Vec<u8>, mut stderr: Vec<u8>) -> Result<Self, Diagnostic> {
        let (status, message) = ending(result)?;
        stderr.extend(message.iter().flat_map(|message| message.bytes().chain([b'\n'])));
        Ok(Self { stdout, stderr, status })
    }

    pub(super) fn behaviour(&self) -> Behaviour {
        Behaviour::new(&self.stdout, &self.stderr, self.status)
    }

    /// Passes merge equal checks, so two runs may blame different places for one trap.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        self.stdout == other.stdout && self.behaviour().without_place() == other.behaviour().without_place()
    }
}
