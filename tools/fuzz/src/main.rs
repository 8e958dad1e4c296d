//! `groat-fuzz`: generates programs, and checks that every pipeline and executor agrees with the interpreter on them.
//!
//! [`corpus`] gives a seed's program and [`trial`] its trials. [`check`] carries them out inside a [`worker`] process,
//! which may crash or hang, and leaves the runs through C for a [`batch`]. [`campaign`] drives the workers, and shrinks and reports what fails.

mod anonymous;
mod batch;
mod behaviour;
mod campaign;
mod check;
mod corpus;
mod execute;
mod generate;
mod mutate;
mod trial;
mod worker;
mod world;

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use corpus::Corpus;
use trial::Executor;

/// As in the `groat` tool: the system's allocator would take a sixth of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Checks that Groat's passes and backends agree with its interpreter on generated programs.
#[derive(Parser)]
#[command(name = "groat-fuzz", version)]
struct Cli {
    /// The seed of the first program; the others count up from it [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop after this long [default: 60, unless there is a number of programs]
    #[arg(long, value_name = "N")]
    seconds: Option<u64>,
    /// Stop after this many programs
    #[arg(long, value_name = "N")]
    programs: Option<u64>,
    /// What runs the optimized programs
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "interp,jit,c")]
    executors: Vec<Executor>,
    /// The C compilers, of which each batch of programs gets one
    #[arg(long, value_name = "COMMANDS", value_delimiter = ',', default_values_t = usual_compilers())]
    compilers: Vec<String>,
    /// How many programs to check at once [default: one for each processor]
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Stop after this many failures
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    failures: u64,
    /// The most time to spend on shrinking each failure
    #[arg(long, value_name = "N", default_value_t = 120)]
    shrink_seconds: u64,
    /// Take these IR, .bril and .ml files in turn, in place of generated programs
    #[arg(long, value_name = "FILE", num_args = 1..)]
    input: Vec<PathBuf>,
    /// Damage each program's text, and check that it is refused or compiled without a panic
    #[arg(long)]
    damage: bool,
    /// Print the seed's program, and stop
    #[arg(long, requires = "seed")]
    print: bool,
    #[arg(long, hide = true)]
    worker: bool,
}

/// `$CC` or `cc`, and clang where it is installed.
fn usual_compilers() -> Vec<String> {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed = |name: &&str| env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let clang = ["clang", "clang-19"].into_iter().find(is_installed).map(String::from);
    [env::var("CC").unwrap_or_else(|_| "cc".into())].into_iter().chain(clang).collect()
}

fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Says whether nothing failed.
fn run(cli: &Cli) -> io::Result<bool> {
    let corpus = Corpus::read(&cli.input)?;
    if cli.worker {
        return worker::serve(cli, &corpus).map(|()| true);
    }
    if !cli.damage {
        corpus.validate()?;
    }
    let text = match cli.seed.filter(|_| cli.print) {
        Some(seed) if cli.damage => corpus.damaged(seed).text,
        Some(seed) => check::located_text(&corpus.program(seed).map_err(|error| io::Error::other(error.to_string()))?),
        None => return campaign::run(cli, &corpus),
    };
    io::stdout().write_all(text.as_bytes()).map(|()| true)
}
