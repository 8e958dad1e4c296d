//! Writes results to standard output or a file, and messages to standard error.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use groat_ir::Diagnostic;

/// Writes a result. A file is replaced whole or not at all, and a reader that has left is no error.
pub(crate) fn write(path: Option<&Path>, bytes: &[u8]) -> Result<(), Diagnostic> {
    match path.filter(|&path| path != Path::new("-")) {
        Some(path) => check(&format!("`{}`", path.display()), replace(path, bytes)),
        None => finish_stdout(io::stdout().write_all(bytes)),
    }
}

/// Flushes what has been `written` to standard output.
pub(crate) fn finish_stdout(written: io::Result<()>) -> Result<(), Diagnostic> {
    check("to standard output", written.and_then(|()| io::stdout().flush()))
}

fn check(name: &str, written: io::Result<()>) -> Result<(), Diagnostic> {
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write {name}: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Refuses to write something other than IR over an input.
pub(crate) fn spare_inputs(output: Option<&Path>, inputs: &[PathBuf]) -> Result<(), Diagnostic> {
    let Some(output) = output.filter(|path| path.is_file()) else { return Ok(()) };
    if inputs.iter().any(|input| input.canonicalize().ok() == output.canonicalize().ok()) {
        return Err(Diagnostic::error(format!("the output `{}` is also an input", output.display())));
    }
    Ok(())
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (path, mode) = match fs::metadata(path) {
        // A device or a pipe must be written, not replaced.
        Ok(existing) if !existing.is_file() => return fs::write(path, bytes),
        Ok(existing) => (path.canonicalize()?, existing.permissions().mode()),
        Err(_) => (std::path::absolute(path)?, 0o666),
    };
    // The error of `tempfile_in` would name the temporary file, which the user never asked for.
    let create = |path: &Path| fs::File::options().write(true).create_new(true).mode(mode).open(path);
    let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    file.as_file_mut().write_all(bytes)?;
    file.persist(&path)?;
    Ok(())
}

/// Prints a line on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub(crate) fn log(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub(crate) fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A unified diff, without a final newline.
pub(crate) fn diff(before: &str, after: &str, colour: bool) -> String {
    // Patience keeps to the lines that are unique, so functions do not match one another's braces.
    let diff = similar::TextDiff::configure().algorithm(similar::Algorithm::Patience).diff_lines(before, after);
    let text = diff.unified_diff().to_string();
    let paint = |line: &str| match line.as_bytes().first() {
        Some(b'+') if colour => format!("\x1b[32m{line}\x1b[0m"),
        Some(b'-') if colour => format!("\x1b[31m{line}\x1b[0m"),
        _ => line.to_owned(),
    };
    text.lines().map(paint).collect::<Vec<_>>().join("\n")
}
