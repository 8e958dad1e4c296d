//! Runs the system's C compiler, which is also the linker.

use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Collector, Error, Options};

/// The arguments that link what the runtime needs into an executable.
pub(crate) fn libraries(options: &Options) -> &'static [&'static str] {
    if options.collector == Collector::Boehm { &["-lm", "-pthread", "-lgc"] } else { &["-lm", "-pthread"] }
}

/// Runs the compiler with `args` and then the client's own arguments, to make `output`.
///
/// A file that is already at `output` is replaced only by a whole new one.
pub(crate) fn compile(options: &Options, args: &[&OsStr], output: &Path) -> Result<(), Error> {
    let failed_write = || Error::io(format!("write `{}`", output.display()));
    // A device such as `/dev/null` is written to, and must not be replaced.
    let is_special = output.metadata().is_ok_and(|found| !found.is_file());
    let beside = if is_special { std::env::temp_dir() } else { Path::new(".").join(output).with_file_name("") };
    // The error of `tempdir_in` would name the temporary folder, which the user never asked for.
    beside.join(".").metadata().map_err(failed_write())?;
    let directory = tempfile::Builder::new().prefix(".groat").tempdir_in(beside).map_err(failed_write())?;
    let product = directory.path().join("product");

    let chosen = options.c_compiler.clone().or_else(|| std::env::var("CC").ok());
    let command = chosen.filter(|command| !command.trim().is_empty()).unwrap_or_else(|| "cc".into());
    let mut words = command.split_whitespace();
    let mut compiler = Command::new(words.next().unwrap_or_default());
    compiler.args(words).arg("-o").arg(&product).args(args).args(&options.c_arguments).stdin(Stdio::null());
    match compiler.output() {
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
