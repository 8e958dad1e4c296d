//! Runs a module on each kind of executor.

use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use groat_backends::{Artifact, Backend, C, Cranelift, Jit, JitOptions};
use groat_ir::host::{Capture, Failure, Guest, Host, Value};
use groat_ir::interp::{Interpreter, Limits};
use groat_ir::{Linkage, Module};
use groat_passes::{Pipeline, lower};
use tempfile::TempDir;

use crate::behaviour::{Behaviour, Ending, Step};
use crate::trial::{Executor, Run};
use crate::worker::limit_processor_time;
use crate::world;

/// The processor time after which an executable counts as hung.
const EXECUTABLE_SECONDS: u64 = 5;

/// The same in elapsed time, for one that waits on a lock.
const BLOCKED_SECONDS: u32 = 60;

/// A program's two output streams.
#[derive(Default)]
struct Output {
    stdout: Capture,
    stderr: Capture,
}

impl Output {
    fn host(&self) -> Host {
        world::host().stdout(self.stdout.clone()).stderr(self.stderr.clone())
    }

    fn step(&self, function: &str, ending: Result<Ending, Failure>) -> Step {
        let ending = ending.unwrap_or_else(|failure| match failure {
            Failure::Trap(_) | Failure::Uncaught(_) => Ending::failed(&failure.to_string()),
            Failure::Exit(status) => Ending::Failed(format!("exit {status}")),
            Failure::OutOfFuel => Ending::Endless,
            _ => Ending::Broken(failure.to_string()),
        });
        Step { function: function.into(), stdout: text(&self.stdout.take()), stderr: text(&self.stderr.take()), ending }
    }

    /// Calls `main`, twice each export whose parameters are all scalars, and `main` again.
    fn drive(&self, module: &Module, guest: &mut dyn Guest) -> Vec<Step> {
        let mut steps = vec![self.step("main", guest.run_main().map(Ending::Status))];
        let exports = module.functions().filter(|(_, function)| function.linkage == Linkage::Export);
        let mut exports: Vec<_> = exports.map(|(_, function)| function).collect();
        exports.sort_by_key(|function| &function.name);
        for (function, word) in [1, 2].into_iter().flat_map(|word| exports.iter().map(move |function| (function, word)))
        {
            if !may_go_on(&steps) {
                break;
            }
            let args = function.params.iter().map(|&ty| Value::from_word(groat_ir::host::Kind::of(ty), word & 1));
            let Some(args) = args.collect::<Option<Vec<_>>>() else { continue };
            let result = guest.call(&function.name, &args).map(|result| match result {
                Some(Value::Handle(_)) => Ending::Returned("a handle".into()),
                scalar => Ending::Returned(format!("{scalar:?}")),
            });
            steps.push(self.step(&function.name, result));
        }
        if may_go_on(&steps) {
            steps.push(self.step("main", guest.run_main().map(Ending::Status)));
        }
        steps
    }
}

/// A status of more than 1 comes from `exit`, after which nothing more may be called.
fn may_go_on(steps: &[Step]) -> bool {
    steps.last().is_some_and(|step| matches!(step.ending, Ending::Status(0 | 1) | Ending::Returned(_)))
}

/// Bytes as text, one character for each, so that no two outputs look alike.
fn text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub(crate) fn interpret(module: &Module, limits: Limits) -> Result<Behaviour, String> {
    let output = Output::default();
    let mut guest = Interpreter::new(module, output.host()).map_err(|failure| failure.to_string())?;
    guest.set_limits(limits);
    guest.measure_live_bytes();
    let steps = output.drive(module, &mut guest);
    Ok(Behaviour { steps, allocations: Some(guest.allocations().objects), live_bytes: guest.peak_live_bytes() })
}

/// Compiles a module that has been optimized already, and runs it.
pub(crate) fn compiled(module: &Module, run: &Run) -> Result<Behaviour, Box<dyn Error>> {
    let backend: &dyn Backend = match run.executor {
        Executor::C => &C,
        Executor::Cranelift => &Cranelift,
        Executor::Jit | Executor::Interp => return in_process(module, run),
    };
    Ok(Executable::build(backend, module, run)?.run(&[])?)
}

fn in_process(module: &Module, run: &Run) -> Result<Behaviour, Box<dyn Error>> {
    let (mut options, output) = (JitOptions::default(), Output::default());
    (options.pipeline, options.lower, options.backend) = (Pipeline::empty(), run.lower.clone(), run.backend.clone());
    // SAFETY: a false `unchecked` mark is what is being looked for, and this is a worker, which may crash.
    unsafe { options.trust() };
    let mut guest = Jit::with_options(module.clone(), output.host(), &options)?;
    let steps = output.drive(module, &mut guest);
    Ok(Behaviour { steps, allocations: None, live_bytes: run.lower.stress_collector.then(|| guest.peak_live_bytes()) })
}

pub(crate) struct Executable {
    directory: TempDir,
    prints_stats: bool,
}

impl Executable {
    pub(crate) fn build(backend: &dyn Backend, module: &Module, run: &Run) -> Result<Self, Box<dyn Error>> {
        let directory = tempfile::tempdir()?;
        let program = lower(module, &run.lower)?;
        backend.build(&program, &run.backend, Artifact::Executable, &directory.path().join("program"))?;
        Ok(Self { directory, prints_stats: run.lower.count_allocations })
    }

    /// Runs it on the usual input, which comes after `prefix`.
    pub(crate) fn run(&self, prefix: &[u8]) -> io::Result<Behaviour> {
        let input = self.directory.path().join("input");
        fs::write(&input, [prefix, world::STDIN.as_bytes()].concat())?;
        let mut command = Command::new(self.directory.path().join("program"));
        command.args(world::ARGS).stdin(File::open(input)?);
        // SAFETY: setting a timer is safe between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                limit_processor_time(EXECUTABLE_SECONDS);
                libc::alarm(BLOCKED_SECONDS);
                Ok(())
            })
        };
        let output = command.output()?;

        let mut stderr = text(&output.stderr);
        let stats = stderr.rfind("allocations: ").filter(|_| self.prints_stats).map(|start| stderr.split_off(start));
        let live_bytes = stats.and_then(|stats| stats.split_once("peak live bytes: ")?.1.trim_end().parse().ok());
        let report = stderr.rfind("trap: ").or_else(|| stderr.rfind("uncaught exception: "));
        let ending = match (output.status.code(), report) {
            (Some(2), Some(start)) => Ending::failed(stderr.split_off(start).trim_end_matches('\n')),
            (Some(status), _) => Ending::Status(status),
            (None, _) => Ending::Broken(output.status.to_string()),
        };
        let step = Step { function: "main".into(), stdout: text(&output.stdout), stderr, ending };
        Ok(Behaviour { steps: vec![step], allocations: None, live_bytes })
    }
}
