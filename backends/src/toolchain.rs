//! Runs the system's C compiler, which is also the linker.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Collector, Error, Options};

/// The arguments that link what the runtime needs into an executable.
pub(crate) fn libraries(options: &Options) -> &'static [&'static str] {
    if options.collector == Collector::Boehm { &["-lm", "-pthread", "-lgc"] } else { &["-lm", "-pthread"] }
}

/// The compiler's command.
pub(crate) fn compiler(options: &Options) -> String {
    let chosen = options.c_compiler.clone().or_else(|| std::env::var("CC").ok());
    chosen.filter(|command| !command.trim().is_empty()).unwrap_or_else(|| "cc".into())
}

/// Files for the compiler, in a temporary folder.
pub(crate) struct Inputs {
    folder: TempDir,
    paths: Vec<PathBuf>,
}

impl Inputs {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self { folder: tempfile::tempdir().map_err(Error::io("create a temporary directory"))?, paths: Vec::new() })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn add(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Error> {
        let path = self.folder().join(name);
        std::fs::write(&path, contents).map_err(Error::io("write a temporary file"))?;
        self.paths.push(path);
        Ok(())
    }

    /// Runs the compiler on the files, with `flags` and then the client's own arguments, to make `output`.
    ///
    /// A file that is already at `output` is replaced only by a whole new one.
    pub(crate) fn compile(&self, options: &Options, flags: &[&str], output: &Path) -> Result<(), Error> {
        let failed_write = || Error::io(format!("write `{}`", output.display()));
        // A device such as `/dev/null` is written to, and must not be replaced.
        let is_special = output.metadata().is_ok_and(|found| !found.is_file());
        let beside = if is_special { std::env::temp_dir() } else { Path::new(".").join(output).with_file_name("") };
        // The error of `tempdir_in` would name the temporary folder, which the user never asked for.
        beside.join(".").metadata().map_err(failed_write())?;
        let directory = tempfile::Builder::new().prefix(".groat").tempdir_in(beside).map_err(failed_write())?;
        let product = directory.path().join("product");

        let command = compiler(options);
        let mut words = command.split_whitespace();
        let mut compiler = Command::new(words.next().unwrap_or_default());
        compiler.args(words).arg("-o").arg(&product).args(&self.paths).args(flags).args(&options.c_arguments);
        match compiler.stdin(Stdio::null()).output() {
            Err(cause) => Err(Error::NoCompiler { command, cause }),
            Ok(ended) if ended.status.success() && is_special => {
                std::fs::read(&product).and_then(|bytes| std::fs::write(output, bytes)).map_err(failed_write())
            }
            Ok(ended) if ended.status.success() => std::fs::rename(&product, output).map_err(failed_write()),
            Ok(ended) => {
                Err(Error::Compiler { command, diagnostics: String::from_utf8_lossy(&ended.stderr).trim_end().into() })
            }
        }
    }
}
