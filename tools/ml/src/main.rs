//! The `groat-ml` command.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clap::Parser;
use groat_ir::{Diagnostic, Printer};

/// Compiles a subset of OCaml to Groat IR
#[derive(Parser)]
#[command(version)]
struct Command {
    /// The OCaml program, or `-` for standard input
    file: PathBuf,
    /// Where to write the IR, instead of standard output
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
}

fn main() -> ExitCode {
    let Err(error) = run(&Command::parse()) else { return ExitCode::SUCCESS };
    // There is nowhere left to report a failure to print.
    let _ = writeln!(io::stderr(), "{}", error.render(io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none()));
    ExitCode::FAILURE
}

fn run(command: &Command) -> Result<(), Diagnostic> {
    let (name, source) = if command.file == Path::new("-") {
        ("<stdin>".into(), io::read_to_string(io::stdin()))
    } else {
        (command.file.to_string_lossy(), fs::read_to_string(&command.file))
    };
    let source = source.map_err(|cause| Diagnostic::error(format!("cannot read `{name}`: {cause}")))?;
    let text = Printer::new(&groat_ml::compile(&name, &source)?).locations(true).to_string();
    let (target, written) = match &command.output {
        Some(path) if path.is_file() && path.canonicalize().ok() == command.file.canonicalize().ok() => {
            return Err(Diagnostic::error(format!("the output `{}` is also the input", path.display())));
        }
        Some(path) => (format!("`{}`", path.display()), fs::write(path, text)),
        None => ("the output".into(), io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush())),
    };
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(format!("cannot write {target}: {cause}")))
        }
        _ => Ok(()),
    }
}
