//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::Shell;
use groat_backends::Collector;
use groat_passes::{Budgets, DynEncoding, LowerOptions, OptLevel};

use crate::foreign::Link;

/// An optimizing middle-end that removes boxes.
#[derive(Parser)]
#[command(name = "groat", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Optimize a program and print the result
    Opt(Opt),
    /// Optimize a program and run it
    Run(Run),
    /// Optimize a program and write an executable or an object file
    Build(Build),
    /// List the allocations that optimization leaves, and the reason for each
    Explain(Explain),
    /// Run IR files that hold their own expectations
    Test(Test),
    /// Shrink a program for as long as a command succeeds on it
    Reduce(Reduce),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Args)]
#[command(mut_arg("files", |files| files.required(false).required_unless_present("list_passes")))]
pub(crate) struct Opt {
    /// What to print: ir, lowered, dot, c or clif
    #[arg(long, value_name = "FORMAT", default_value = "ir")]
    pub(crate) emit: String,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    /// List the passes, and stop
    #[arg(long)]
    pub(crate) list_passes: bool,
    #[command(flatten)]
    pub(crate) optimize: Optimize,
    #[command(flatten)]
    pub(crate) generate: Generate,
}

#[derive(Args)]
pub(crate) struct Run {
    /// What runs the program: c, cranelift or interp
    #[arg(long, value_name = "NAME", default_value = "c")]
    pub(crate) backend: String,
    #[command(flatten)]
    pub(crate) optimize: Optimize,
    #[command(flatten)]
    pub(crate) generate: Generate,
    #[command(flatten)]
    pub(crate) link: Link,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG", help_heading = None)]
    pub(crate) args: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Build {
    /// What generates the code: c or cranelift
    #[arg(long, value_name = "NAME", default_value = "c")]
    pub(crate) backend: String,
    /// What to write
    #[arg(long, value_name = "KIND", default_value = "exe")]
    pub(crate) emit: Product,
    /// The file to write
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: PathBuf,
    #[command(flatten)]
    pub(crate) optimize: Optimize,
    #[command(flatten)]
    pub(crate) generate: Generate,
    #[command(flatten)]
    pub(crate) link: Link,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Product {
    /// An executable
    Exe,
    /// An object file that holds the program and the runtime, and beside it a C header
    Obj,
    /// A folder of C files that an edit changes few of, with a makefile
    #[cfg(feature = "c")]
    Units,
}

#[derive(Args)]
pub(crate) struct Explain {
    /// How to show the allocations
    #[arg(long, default_value = "text")]
    pub(crate) format: Format,
    /// Run the program in the interpreter, and rank the allocations by count
    #[arg(long)]
    pub(crate) profile: bool,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) optimize: Optimize,
    /// The program's arguments, for `--profile`
    #[arg(last = true, requires = "profile", value_name = "ARG", help_heading = None)]
    pub(crate) args: Vec<OsString>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Html,
}

#[derive(Args)]
pub(crate) struct Reduce {
    /// IR files to link, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// A shell command that exits with 0 while a file still shows the fault. It gets the file as $1, or else last
    #[arg(long, value_name = "COMMAND")]
    pub(crate) test: String,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "OUT")]
    pub(crate) output: Option<PathBuf>,
    /// Keep source locations
    #[arg(long)]
    pub(crate) locations: bool,
}

#[derive(Args)]
pub(crate) struct Test {
    /// IR files, or folders to search for them
    #[arg(required = true, value_name = "PATH")]
    pub(crate) paths: Vec<PathBuf>,
    /// Rewrite each file's expected output, status, allocation counts and snapshot to match what it does
    #[arg(long)]
    pub(crate) bless: bool,
}

/// The input, and what is done to it before code is generated.
#[derive(Args)]
#[command(next_help_heading = "Optimization")]
pub(crate) struct Optimize {
    /// IR files, which are linked; `-` is standard input
    #[arg(required = true, value_name = "FILE", help_heading = None)]
    pub(crate) files: Vec<PathBuf>,
    /// How hard to optimize: 0, 1 or 2
    #[arg(short = 'O', value_name = "LEVEL", default_value = "2", value_parser = parse_level, overrides_with = "level")]
    pub(crate) level: OptLevel,
    /// Run these passes, separated by commas, instead of a level's
    #[arg(long, value_name = "NAMES", conflicts_with = "level")]
    pub(crate) passes: Option<String>,
    /// Stop after this many passes, to find the one that breaks a program
    #[arg(long, value_name = "N")]
    pub(crate) pass_limit: Option<usize>,
    /// Change a limit on code growth or on the width of unboxed values
    #[arg(long = "budget", value_name = "NAME=N", value_parser = parse_budget, long_help = budget_help())]
    pub(crate) budgets: Vec<(String, usize)>,
    /// How a `dyn` is represented
    #[arg(long = "dyn", value_name = "ENCODING", default_value_t, value_parser = encodings())]
    pub(crate) dyn_encoding: DynEncoding,
    /// The width of the widest integer that a `dyn` holds without a cell
    #[arg(long, value_name = "N", default_value_t = LowerOptions::default().small_int_bits)]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=61))]
    pub(crate) small_int_bits: u32,
    /// Fail if a `noalloc` function still allocates at `-O2`
    #[arg(long)]
    pub(crate) deny_alloc: bool,
    /// The most threads or C compilers to run at once, which do not change the output [default: one for each processor]
    #[arg(long, value_name = "N")]
    pub(crate) threads: Option<NonZeroUsize>,
    #[command(flatten)]
    pub(crate) watch: Watch,
}

#[derive(Args)]
#[command(next_help_heading = "Watching the passes")]
pub(crate) struct Watch {
    /// Verify the module after each pass
    #[arg(long)]
    pub(crate) verify_each: bool,
    /// Print the module after each pass
    #[arg(long)]
    pub(crate) print_after_all: bool,
    /// Print a diff for each pass that changes the module
    #[arg(long, conflicts_with = "print_after_all")]
    pub(crate) print_changed: bool,
    /// Print how long each pass took
    #[arg(long)]
    pub(crate) time_passes: bool,
    /// Print what the passes did, and what they declined to do
    #[arg(long)]
    pub(crate) remarks: bool,
    /// Include source locations in printed IR
    #[arg(long)]
    pub(crate) locations: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Code generation")]
pub(crate) struct Generate {
    /// Count allocations, and print the totals on standard error as the program ends
    #[arg(long)]
    pub(crate) stats: bool,
    /// Collect at every allocation, to expose lost pointers
    #[arg(long)]
    pub(crate) gc_stress: bool,
    /// Compile even a large program as one file of C, on one processor
    #[arg(long)]
    pub(crate) one_unit: bool,
    /// Let a debugger see the frontend's source lines, with the C backend
    #[arg(short = 'g', long)]
    pub(crate) debug_info: bool,
    /// How hard the C compiler or Cranelift optimizes
    #[arg(long, value_name = "0-3", value_parser = clap::value_parser!(u8).range(0..=3))]
    #[arg(default_value_t = groat_backends::Options::default().native_opt_level)]
    pub(crate) native_opt: u8,
    /// Pass an argument to the C compiler, such as a library or a C file to link
    #[arg(long = "cc-arg", value_name = "ARG", allow_hyphen_values = true)]
    pub(crate) c_arguments: Vec<OsString>,
    /// What manages the program's memory: builtin, boehm or custom
    #[arg(long = "gc", value_name = "NAME", default_value = "builtin", value_parser = parse_collector)]
    pub(crate) collector: Collector,
}

fn parse_collector(text: &str) -> Result<Collector, &'static str> {
    match text {
        "builtin" => Ok(Collector::Builtin),
        "boehm" => Ok(Collector::Boehm),
        "custom" => Ok(Collector::Custom),
        _ => Err("the collectors are builtin, boehm and custom"),
    }
}

impl Optimize {
    pub(crate) fn lower_options(&self) -> LowerOptions {
        let mut options = LowerOptions::default();
        options.dyn_encoding = self.dyn_encoding;
        options.small_int_bits = self.small_int_bits;
        options
    }
}

pub(crate) fn parse_level(text: &str) -> Result<OptLevel, String> {
    match text {
        "0" => Ok(OptLevel::O0),
        "1" => Ok(OptLevel::O1),
        "2" => Ok(OptLevel::O2),
        _ => Err("the levels are 0, 1 and 2".to_owned()),
    }
}

pub(crate) fn parse_budget(text: &str) -> Result<(String, usize), String> {
    let (name, amount) = text.split_once('=').ok_or("expected NAME=N")?;
    if Budgets::default().by_name(name).is_none() {
        let names: Vec<&str> = Budgets::NAMES.iter().map(|&(name, _)| name).collect();
        return Err(format!("the budgets are {}", names.join(", ")));
    }
    Ok((name.to_owned(), amount.parse().map_err(|_| format!("`{amount}` is not a count"))?))
}

/// The default budgets, changed by results of [`parse_budget`].
pub(crate) fn budgets(changes: &[(String, usize)]) -> Budgets {
    let mut budgets = Budgets::default();
    for (name, amount) in changes {
        *budgets.by_name(name).expect("the name was checked when it was parsed") = *amount;
    }
    budgets
}

fn budget_help() -> String {
    let mut defaults = Budgets::default();
    let lines = Budgets::NAMES
        .iter()
        .filter_map(|(name, about)| Some(format!("\n- {name}={}: {about}", defaults.by_name(name)?)));
    format!(
        "Change a limit on code growth or on the width of unboxed values. The defaults are:{}",
        lines.collect::<String>()
    )
}

fn encodings() -> impl TypedValueParser<Value = DynEncoding> {
    PossibleValuesParser::new(DynEncoding::ALL.iter().map(|encoding| encoding.name())).try_map(|name| name.parse())
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;
    use groat_passes::Registry;

    use super::*;

    /// A line may be added to the listing, but never changed or removed: see `docs/stability.md`.
    #[test]
    fn the_commands_flags_and_names_are_as_listed() {
        let mut lines = Vec::new();
        for command in Cli::command().get_subcommands() {
            for arg in command.get_arguments() {
                let flags = [arg.get_short().map(|flag| format!("-{flag}")), arg.get_long().map(|f| format!("--{f}"))];
                for flag in flags.iter().flatten() {
                    lines.push(format!("{command} {flag}"));
                    let values = arg.get_possible_values().into_iter().filter(|_| arg.get_action().takes_values());
                    lines.extend(values.map(|value| format!("{command} {flag} {}", value.get_name())));
                }
            }
            lines.push(command.to_string());
        }
        lines.extend(Registry::new().passes().map(|pass| format!("--passes {}", pass.name())));
        lines.extend(Budgets::NAMES.iter().map(|(name, _)| format!("--budget {name}")));
        lines.sort();
        insta::assert_snapshot!(lines.join("\n"));
    }
}
