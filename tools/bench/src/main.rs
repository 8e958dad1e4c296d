//! Times Groat's code against C, OCaml and GHC. `docs/benchmarks.md` gives the method.

mod build;
mod chart;
mod kernel;
mod measure;
mod report;
mod scale;
mod variant;

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};

use kernel::Kernel;
use report::{Row, Table};
use variant::{Choice, Variant, Workshop};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Builds the kernels with Groat and its peers, checks their output, and prints their times as ratios to C's
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Command {
    #[command(subcommand)]
    other: Option<Other>,
    /// The kernels to run [default: all]
    #[arg(value_name = "KERNEL")]
    names: Vec<String>,
    #[command(flatten)]
    choice: Choice,
    /// How many times each program runs
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Run at this size instead of each kernel's own
    #[arg(long, value_name = "N")]
    size: Option<u64>,
    /// Do not count allocations, which takes one more build and two more runs
    #[arg(long)]
    no_allocations: bool,
    /// Also draw the ratios
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    /// Build in this folder and leave the executables there, for a profiler
    #[arg(long, value_name = "DIR", global = true)]
    keep: Option<PathBuf>,
    /// The folder of kernels
    #[arg(long, value_name = "DIR", default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/kernels"))]
    kernels: PathBuf,
    /// The folder of groat, groat-ml and groat-bril [default: this program's]
    #[arg(long, value_name = "DIR", global = true)]
    tools: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Other {
    /// Times Groat itself, on generated programs of growing size
    Scale(scale::Scale),
    /// Times whole builds of large programs, beside ocamlopt
    Build(build::Build),
}

fn main() -> ExitCode {
    let Err(error) = run(&Command::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(command: &Command) -> Result<()> {
    let temporary = tempfile::tempdir()?;
    let workshop = Workshop {
        tools: command.tools.clone().map_or_else(|| env::current_exe().map(|path| path.with_file_name("")), Ok)?,
        folder: std::path::absolute(command.keep.as_deref().unwrap_or(temporary.path()))?,
        flags: &command.choice.flags,
    };
    match &command.other {
        Some(Other::Scale(scale)) => return scale.run(&workshop),
        Some(Other::Build(build)) => return build.run(&workshop),
        None => {}
    }
    let kernels = Kernel::load(&command.kernels, &command.names)?;
    let (variants, missing): (Vec<_>, Vec<_>) = command.choice.variants().into_iter().partition(Variant::is_installed);
    missing.iter().for_each(|peer| eprintln!("note: {peer} is not installed, so it is left out"));
    let applicable = |kernel| variants.iter().filter(move |variant| variant.source(kernel).exists());
    let progress = ProgressBar::new(kernels.iter().flat_map(applicable).count() as u64 * u64::from(command.rounds + 1));
    progress.set_style(ProgressStyle::with_template("{bar:30} {elapsed} {wide_msg}")?);
    let mut bench = Bench { command, workshop, progress, failures: 0 };
    let mut tables = Vec::new();
    for kernel in &kernels {
        let variants: Vec<_> = applicable(kernel).collect();
        if !variants.is_empty() {
            tables.push(bench.kernel(kernel, &variants)?);
        }
    }
    bench.progress.finish_and_clear();
    if tables.is_empty() {
        return Err("none of these kernels is written in one of these sources".into());
    }
    let setups = [&Variant::C].into_iter().chain(&variants).filter_map(Variant::setup);
    let setups: String = setups.map(|setup| format!("- {setup}\n")).collect();
    write!(io::stdout(), "{}\n{setups}", report::markdown(&tables, &variants))?;
    if let Some(path) = &command.svg {
        fs::write(path, chart::svg(&tables, &variants)).map_err(cannot("write", path))?;
    }
    if bench.failures > 0 {
        return Err(format!("{} of the programs failed", bench.failures).into());
    }
    Ok(())
}

fn cannot(action: &str, path: &Path) -> impl FnOnce(io::Error) -> String {
    move |cause| format!("cannot {action} `{}`: {cause}", path.display())
}

struct Bench<'a> {
    command: &'a Command,
    workshop: Workshop<'a>,
    progress: ProgressBar,
    failures: usize,
}

impl Bench<'_> {
    /// Measures the variants of one kernel. One that fails is reported and left out, unless it is the baseline.
    fn kernel(&mut self, kernel: &Kernel, variants: &[&Variant]) -> Result<Table> {
        let size = self.command.size.unwrap_or(kernel.timed);
        let (c, mut baseline) = self.prepare(kernel, &Variant::C, size)?;
        let mut entrants = Vec::new();
        for variant in variants {
            let prepared = self.prepare(kernel, variant, size);
            entrants.extend(self.survivor(kernel, variant, prepared));
        }
        for round in 1..=self.command.rounds {
            self.progress.set_message(format!("{}: round {round}", kernel.name));
            let reference = measure::run(&c, kernel, size)?;
            baseline.record(&reference);
            entrants.retain_mut(|(executable, row)| {
                let run = measure::run(executable, kernel, size);
                let checked = run.and_then(|run| row.variant.check(&run.stdout, &reference.stdout).map(|()| run));
                self.survivor(kernel, &row.variant, checked).map(|run| row.record(&run)).is_some()
            });
        }
        Ok(Table { kernel: kernel.name.clone(), baseline, rows: entrants.into_iter().map(|(_, row)| row).collect() })
    }

    /// Builds a program, checks it at the small size, and counts its allocations.
    fn prepare(&self, kernel: &Kernel, variant: &Variant, size: u64) -> Result<(PathBuf, Row)> {
        self.progress.set_message(format!("{}: building {variant}", kernel.name));
        let executable = self.workshop.build(kernel, variant, false)?;
        variant.check(&measure::run(&executable, kernel, kernel.small)?.stdout, &kernel.expected)?;
        let mut row = Row::new(variant.clone());
        if matches!(variant, Variant::Groat { .. }) && !self.command.no_allocations {
            let counting = self.workshop.build(kernel, variant, true)?;
            let count = |size| measure::run(&counting, kernel, size)?.allocations();
            row.allocations = Some([count(kernel.small)?, count(size)?]);
        }
        Ok((executable, row))
    }

    fn survivor<T>(&mut self, kernel: &Kernel, variant: &Variant, step: Result<T>) -> Option<T> {
        self.progress.inc(1);
        let report = |error: &_| {
            self.failures += 1;
            self.progress.suspend(|| eprintln!("error: {}, {variant}: {error}", kernel.name));
        };
        step.inspect_err(report).ok()
    }
}
