//! Groat's driver: the `groat` tool as a library.
//!
//! A client registers its own passes and backends, and gets every command with them.
//!
//! ```no_run
//! use groat_ir::Module;
//! use groat_passes::{Context, Error, Pass};
//!
//! struct CountFunctions;
//!
//! impl Pass for CountFunctions {
//!     fn name(&self) -> &str {
//!         "count-functions"
//!     }
//!
//!     fn run(&self, module: &mut Module, _: &mut Context) -> Result<bool, Error> {
//!         eprintln!("{} functions", module.functions().count());
//!         Ok(false)
//!     }
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     groat::Driver::new().with_pass(CountFunctions).main()
//! }
//! ```

mod cli;
mod compile;
mod dot;
mod explain;
mod filetest;
mod foreign;
mod optimize;
mod output;
pub mod reduce;
mod sources;
#[cfg(feature = "c")]
mod units;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use groat_backends::Backend;
use groat_ir::Diagnostic;
use groat_passes::{Pass, Registry};

use cli::{Cli, Command};
pub use filetest::test_files;
use sources::Sources;

/// The status for bad input, and for tests that fail.
const FAILED: u8 = 1;

/// The commands of the `groat` tool, over a set of passes and backends.
pub struct Driver {
    passes: Registry,
    backends: Vec<Box<dyn Backend>>,
}

impl Driver {
    /// A driver with Groat's own passes and backends.
    pub fn new() -> Self {
        let backends: Vec<Box<dyn Backend>> = vec![
            #[cfg(feature = "c")]
            Box::new(groat_backends::C),
            #[cfg(feature = "cranelift")]
            Box::new(groat_backends::Cranelift),
        ];
        Self { passes: Registry::new(), backends }
    }

    /// Adds a pass, which `--passes` and file tests can then name. It replaces any other of its name.
    pub fn with_pass(mut self, pass: impl Pass + 'static) -> Self {
        self.passes.register(pass);
        self
    }

    /// Adds a backend, which `--backend` can then name and on which file tests run. It replaces any other of its name.
    pub fn with_backend(mut self, backend: impl Backend + 'static) -> Self {
        self.backends.retain(|other| other.name() != backend.name());
        self.backends.push(Box::new(backend));
        self
    }

    /// Runs the command on this process's command line, and gives the status to exit with.
    pub fn main(&self) -> ExitCode {
        self.run(std::env::args_os())
    }

    /// Runs a command line, whose first word is the tool's name, on this process's standard streams.
    pub fn run(&self, words: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        let mut sources = Sources::default();
        let status = match Cli::try_parse_from(words.into_iter().map(Into::<OsString>::into)) {
            Ok(cli) => self.dispatch(cli.command, &mut sources),
            Err(help) if !help.use_stderr() => output::finish_stdout(help.print()).map(|()| 0),
            Err(usage) => {
                // There is nowhere left to report a failure to print.
                let _ = usage.print();
                Ok(usage.exit_code() as u8)
            }
        };
        ExitCode::from(status.unwrap_or_else(|error| {
            sources.report(error);
            FAILED
        }))
    }

    fn dispatch(&self, command: Command, sources: &mut Sources) -> Result<u8, Diagnostic> {
        match command {
            Command::Opt(args) => self.opt_command(&args, sources).map(|()| 0),
            Command::Run(args) => self.run_command(args, sources),
            Command::Build(args) => self.build_command(args, sources).map(|()| 0),
            Command::Explain(args) => self.explain_command(&args, sources).map(|()| 0),
            Command::Test(args) => self.test_command(&args),
            Command::Reduce(args) => reduce::reduce_command(&args, sources).map(|()| 0),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "groat", &mut script);
                output::write(None, &script).map(|()| 0)
            }
        }
    }
}

impl Default for Driver {
    fn default() -> Self {
        Self::new()
    }
}
