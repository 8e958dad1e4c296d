//! `groat reduce`.

use std::path::Path;
use std::process::{Command, Stdio};

use groat_ir::{Diagnostic, Module, Printer};

use crate::cli::Reduce;
use crate::output;
use crate::sources::Sources;

pub(crate) fn reduce_command(args: &Reduce, sources: &mut Sources) -> Result<(), Diagnostic> {
    let module = sources.load(&args.files)?;
    let directory = tempfile::tempdir();
    let directory =
        directory.map_err(|cause| Diagnostic::error(format!("cannot create a temporary directory: {cause}")))?;
    let candidate = directory.path().join("candidate.groat");
    let text = |module: &Module| Printer::new(module).locations(args.locations).to_string();
    let test = |module: &Module| passes(&args.test, &candidate, &text(module));
    if !test(&module)? {
        let advice =
            "it gets a file as `$1` or as its last argument, and must exit with 0 while the file shows the fault";
        return Err(Diagnostic::error(format!("`{}` fails on the original program", args.test)).note(advice));
    }
    let (before, mut tests, mut failure) = (text(&module).lines().count(), 1, None);
    let reduced = text(&super::reduce(module, |module| {
        tests += 1;
        failure.is_none() && test(module).map_err(|error| failure = Some(error)) == Ok(true)
    }));
    failure.map_or(Ok(()), Err)?;
    output::log(format_args!("reduced from {before} lines to {} in {tests} tests", reduced.lines().count()));
    output::write(args.output.as_deref(), reduced.as_bytes())
}

/// Whether a shell command succeeds on a file that holds `text`.
fn passes(command: &str, file: &Path, text: &str) -> Result<bool, Diagnostic> {
    output::write(Some(file), text.as_bytes())?;
    let script = if command.contains("$1") { command.to_owned() } else { format!("{command} \"$1\"") };
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, "sh"]).arg(file).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    let status = shell.status().map_err(|cause| Diagnostic::error(format!("cannot run `sh`: {cause}")))?;
    Ok(status.success())
}
