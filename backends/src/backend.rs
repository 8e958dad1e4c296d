//! What every backend offers.

use std::ffi::OsString;
use std::io;
use std::num::NonZeroUsize;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};

use groat_passes::LowerError;
use groat_passes::lowered::Program;

/// A code generator.
pub trait Backend: Send + Sync {
    /// Its name, as in `--backend c`.
    fn name(&self) -> &str;

    /// The name of the text that [`Backend::emit`] gives, as in `--emit clif`.
    fn text_format(&self) -> &str {
        self.name()
    }

    /// Whether it heeds [`Options::debug_info`].
    fn has_debug_info(&self) -> bool {
        false
    }

    /// The generated code, as text.
    fn emit(&self, program: &Program, options: &Options) -> Result<String, Error>;

    /// Writes an executable or an object file. A failure leaves any file at `output` as it was.
    fn build(&self, program: &Program, options: &Options, artifact: Artifact, output: &Path) -> Result<(), Error>;

    /// Runs `main` on this process's standard streams, and gives its exit status.
    ///
    /// By default it builds a temporary executable. If a signal ends that, the status is 128 plus its number.
    fn run(&self, program: &Program, options: &Options, args: &[OsString]) -> Result<i32, Error> {
        run_executable(self, program, options, args)
    }
}

pub(crate) fn run_executable(
    backend: &(impl Backend + ?Sized),
    program: &Program,
    options: &Options,
    args: &[OsString],
) -> Result<i32, Error> {
    let directory = crate::toolchain::temporary_folder()?;
    let executable = directory.path().join("program");
    backend.build(program, options, Artifact::Executable, &executable)?;
    Command::new(&executable).args(args).status().map(shell_status).map_err(Error::io("run the compiled program"))
}

/// The status as a shell reports it.
pub(crate) fn shell_status(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// A kind of file that a backend builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Artifact {
    /// A program that starts at `main`.
    Executable,
    /// An object file that holds the program and the runtime, for C to link.
    Object,
}

/// What manages a program's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Collector {
    /// Groat's own, with a heap for each program.
    #[default]
    Builtin,
    /// The system's `libgc`.
    Boehm,
    /// Four functions that the client links: `groat_gc_allocate`, `groat_gc_allocate_plain`, `groat_gc_add_roots` and
    /// `groat_gc_run`. A library that is unloaded also needs `groat_gc_remove_roots`.
    Custom,
}

/// How to generate code. Choices that change the lowered program are in [`groat_passes::LowerOptions`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether a debugger can see the frontend's source lines.
    pub debug_info: bool,
    /// How hard the C compiler or Cranelift optimizes, from 0 to 3 as in `cc -O3`, which is the default.
    pub native_opt_level: u8,
    /// The C compiler's command, whose words are split at spaces. The default is `$CC`, else `cc`.
    pub c_compiler: Option<String>,
    /// More arguments for the C compiler, which come after Groat's own and its input.
    pub c_arguments: Vec<OsString>,
    /// What manages the program's memory.
    pub collector: Collector,
    /// The name of an [`Artifact::Object`] in its [header](crate::c_header), which tells it from others in one program.
    pub library_name: String,
    /// The most threads or C compilers that generate code at once, which do not change it. The default is one for each processor.
    pub threads: Option<NonZeroUsize>,
    /// Whether the C backend compiles the runtime once in this process, and links that into each executable. It saves
    /// most of the time that a small program takes. The runtime is then compiled without `c_arguments`.
    pub reuse_runtime: bool,
    /// Whether the C backend compiles even a large program as one file, in place of several units.
    pub one_unit: bool,
    /// Whether a build of several units shows a progress bar on standard error, if that is a terminal.
    pub progress: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            debug_info: false,
            native_opt_level: 3,
            c_compiler: None,
            c_arguments: Vec::new(),
            collector: Collector::Builtin,
            library_name: "program".into(),
            threads: None,
            reuse_runtime: false,
            one_unit: false,
            progress: false,
        }
    }
}

/// Why code could not be generated or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The module is not valid, or could not be optimized.
    #[error(transparent)]
    Pipeline(groat_ir::Diagnostic),
    /// This function could break the host's memory, and the JIT has not been told to trust it.
    #[error("`@{0}` uses `ptr_load`, `ptr_store` or `unchecked`, which the JIT accepts only after `JitOptions::trust`")]
    Untrusted(String),
    /// C would see an export under the name of something in the C library that the program needs.
    #[error("the export `@{0}` would replace the C library's `{0}`, which the program needs: give it another name")]
    ExportName(String),
    /// The host does not fit the program, or one of its streams failed.
    #[error(transparent)]
    Host(#[from] groat_ir::host::Failure),
    /// The module could not be lowered.
    #[error(transparent)]
    Lower(#[from] LowerError),
    /// An executable was asked of a program without `main`.
    #[error("the program has no `main`")]
    NoMain,
    /// The C compiler could not be started.
    #[error("cannot run the C compiler `{command}`: {cause}; install one, or name it in CC")]
    NoCompiler {
        /// Its command.
        command: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The C compiler or the linker failed.
    #[error("`{command}` failed:\n{diagnostics}")]
    Compiler {
        /// Its command.
        command: String,
        /// What it printed.
        diagnostics: String,
    },
    /// A file or a process could not be used.
    #[error("cannot {action}: {cause}")]
    Io {
        /// What was being done.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
    /// Any other failure of a backend, in its own words.
    #[error("{0}")]
    Other(String),
}

impl Error {
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }
}
