//! Runs a module on each kind of executor.

use std::error::Error;
use std::fs::{self, File};
use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::process::Command;

use groat_backends::{Artifact, Backend, C, Cranelift, Jit, JitOptions, Options};
use groat_ir::host::{Capture, Failure, Guest, Host, Value};
use groat_ir::interp::{Interpreter, Limits};
use groat_ir::{Linkage, Module};
use groat_passes::{Pipeline, lower};

use crate::behaviour::{Behaviour, Ending, Step};
use crate::trial::{Executor, Run};
use crate::worker::limit_processor_time;
use crate::world;

/// The processor time after which an executable counts as hung.
const EXECUTABLE_SECONDS: u64 = 5;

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

    /// Calls `main`, and then twice each export whose parameters are all scalars.
    fn drive(&self, module: &Module, guest: &mut dyn Guest) -> Vec<Step> {
        let mut steps = vec![self.step("main", guest.run_main().map(Ending::Status))];
        let exports = module.functions().filter(|(_, function)| function.linkage == Linkage::Export);
        let mut exports: Vec<_> = exports.map(|(_, function)| function).collect();
        exports.sort_by_key(|function| &function.name);
        for (function, word) in [1, 2].into_iter().flat_map(|word| exports.iter().map(move |function| (function, word)))
        {
            // A status of more than 1 comes from `exit`, after which nothing more may be called.
            if !matches!(steps[steps.len() - 1].ending, Ending::Status(0 | 1) | Ending::Returned(_)) {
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
        steps
    }
}

/// Bytes as text, one character for each, so that no two outputs look alike.
fn text(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}

pub(crate) fn interpret(module: &Module, limits: Limits) -> Result<Behaviour, String> {
    let output = Output::default();
    let mut guest = Interpreter::new(module, output.host()).map_err(|failure| failure.to_string())?;
    guest.set_limits(limits);
    Ok(Behaviour { steps: output.drive(module, &mut guest), allocations: Some(guest.allocations().objects) })
}

/// Compiles a module that has been optimized already, and runs it.
pub(crate) fn compiled(module: &Module, run: &Run) -> Result<Behaviour, Box<dyn Error>> {
    let mut options = Options::default();
    (options.native_opt_level, options.threads) = (run.native_opt_level, Some(NonZeroUsize::MIN));
    let steps = match run.executor {
        Executor::C => vec![executable(&C, module, run, &options)?],
        Executor::Cranelift => vec![executable(&Cranelift, module, run, &options)?],
        Executor::Jit | Executor::Interp => in_process(module, run, options)?,
    };
    Ok(Behaviour { steps, allocations: None })
}

fn in_process(module: &Module, run: &Run, backend: Options) -> Result<Vec<Step>, Box<dyn Error>> {
    let (mut options, output) = (JitOptions::default(), Output::default());
    (options.pipeline, options.lower, options.backend) = (Pipeline::empty(), run.lower.clone(), backend);
    // SAFETY: a false `unchecked` mark is what is being looked for, and this is a worker, which may crash.
    unsafe { options.trust() };
    Ok(output.drive(module, &mut Jit::with_options(module.clone(), output.host(), &options)?))
}

fn executable(backend: &dyn Backend, module: &Module, run: &Run, options: &Options) -> Result<Step, Box<dyn Error>> {
    let directory = tempfile::tempdir()?;
    let (program, input) = (directory.path().join("program"), directory.path().join("input"));
    backend.build(&lower(module, &run.lower)?, options, Artifact::Executable, &program)?;
    fs::write(&input, world::STDIN)?;
    let mut command = Command::new(program);
    command.args(world::ARGS).stdin(File::open(input)?);
    // SAFETY: setting a timer is safe between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            limit_processor_time(EXECUTABLE_SECONDS);
            Ok(())
        })
    };
    let output = command.output()?;

    let mut stderr = text(&output.stderr);
    if run.lower.count_allocations {
        stderr.truncate(stderr.rfind("allocations: ").unwrap_or(stderr.len()));
    }
    let report = stderr.rfind("trap: ").or_else(|| stderr.rfind("uncaught exception: "));
    let ending = match (output.status.code(), report) {
        (Some(2), Some(start)) => Ending::failed(stderr.split_off(start).trim_end_matches('\n')),
        (Some(status), _) => Ending::Status(status),
        (None, _) => Ending::Broken(output.status.to_string()),
    };
    Ok(Step { function: "main".into(), stdout: text(&output.stdout), stderr, ending })
}
