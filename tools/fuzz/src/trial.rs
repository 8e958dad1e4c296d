//! The trials of a seed: which passes to run, and what then runs the result.

use std::fmt;
use std::num::NonZeroUsize;

use clap::ValueEnum;
use fastrand::Rng;
use groat_passes::{Budgets, DynEncoding, LowerOptions, OptLevel, Options, Pipeline, Registry};

/// How many seeds in a row share all that lowering and the C compiler are told, so that they can share a C file.
pub(crate) const BATCH: u64 = 64;

/// What runs a program.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Executor {
    /// The interpreter
    Interp,
    /// Cranelift, in this process
    Jit,
    /// An executable from the C backend
    C,
    /// An executable from Cranelift
    Cranelift,
}

impl fmt::Display for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.write_str(value.get_name()))
    }
}

pub(crate) enum Trial {
    /// Printing the program and parsing it gives the same program.
    Text,
    /// The optimized program behaves as the original does.
    Run(Run),
}

#[derive(Clone)]
pub(crate) struct Run {
    pub(crate) recipe: Recipe,
    pub(crate) executor: Executor,
    pub(crate) lower: LowerOptions,
    pub(crate) backend: groat_backends::Options,
    /// Whether to check too that optimizing again gives the same text, under any names, and that this text round-trips.
    pub(crate) thorough: bool,
}

/// How to optimize.
#[derive(Clone, PartialEq)]
pub(crate) struct Recipe {
    passes: Passes,
    budgets: Vec<(&'static str, usize)>,
    encoding: DynEncoding,
}

#[derive(Clone, PartialEq)]
enum Passes {
    Level(OptLevel, u8),
    List(String),
}

/// The trials of a seed. They do not depend on which executors are in use, so a position names one.
///
/// A new program finds more than another configuration of an old one, so each gets one recipe, and only a share get the
/// checks that seldom fail.
pub(crate) fn trials(seed: u64, compilers: &[String]) -> Vec<Trial> {
    let (mut random, mut shared) = (Rng::with_seed(!seed), Rng::with_seed(seed / BATCH));
    let encoding = DynEncoding::ALL[shared.usize(..DynEncoding::ALL.len())];
    let passes = match random.u8(..20) {
        0 => Passes::Level(OptLevel::O0, 0),
        1 => Passes::Level(OptLevel::O1, 1),
        2..12 => Passes::Level(OptLevel::O2, 2),
        _ => random_passes(&mut random),
    };
    let budgets = if random.u8(..3) == 0 { random_budgets(&mut random) } else { Vec::new() };
    let recipe = Recipe { passes, budgets, encoding };

    let mut trials = Vec::from_iter((random.u8(..32) == 0).then_some(Trial::Text));
    trials.extend([Executor::Interp, Executor::Jit, Executor::C, Executor::Cranelift].map(|executor| {
        let is_c = executor == Executor::C;
        let random = if is_c { &mut shared } else { &mut random };
        let (mut lower, mut backend) = (LowerOptions::default(), groat_backends::Options::default());
        lower.dyn_encoding = encoding;
        lower.small_int_bits = [61, 61, 29, 8, 2][random.usize(..5)];
        lower.stress_collector = random.bool();
        // An executable tells its live bytes only among its statistics.
        lower.count_allocations = random.u8(..if is_c { 2 } else { 4 }) == 0;
        backend.native_opt_level = if is_c { [2, 3, 3, 3] } else { [0, 0, 2, 3] }[random.usize(..4)];
        backend.c_compiler = is_c.then(|| random.choice(compilers).cloned()).flatten();
        (backend.threads, backend.reuse_runtime) = (Some(NonZeroUsize::MIN), true);
        // Most of a generated program runs once, and in a unit of its own that would not be optimized.
        backend.one_unit = random.u8(..8) > 0;
        let thorough = executor == Executor::Interp && random.u8(..16) == 0;
        Trial::Run(Run { recipe: recipe.clone(), executor, lower, backend, thorough })
    }));
    trials
}

fn random_passes(random: &mut Rng) -> Passes {
    let registry = Registry::new();
    let names: Vec<&str> = registry.passes().map(|pass| pass.name()).filter(|&name| name != "monomorphize").collect();
    let count = [1, 1, 2, 3, 4, 6, 9][random.usize(..7)];
    Passes::List((0..count).map(|_| names[random.usize(..names.len())]).collect::<Vec<_>>().join(","))
}

/// Small budgets make passes stop half way, and large ones let them go further than usual.
fn random_budgets(random: &mut Rng) -> Vec<(&'static str, usize)> {
    let vary = |&(name, _): &(&'static str, &str)| {
        let usual = *Budgets::default().by_name(name)?;
        [0, 1, 3, usual / 4, usual * 2].get(random.usize(..20)).map(|&value| (name, value))
    };
    Budgets::NAMES.iter().filter_map(vary).collect()
}

impl Recipe {
    /// The pipeline, which verifies after each pass and stops after `pass_limit` of them.
    pub(crate) fn pipeline(&self, pass_limit: Option<usize>) -> Pipeline {
        let mut options = Options::default();
        (options.verify_each, options.pass_limit, options.dyn_encoding) = (true, pass_limit, self.encoding);
        for &(name, value) in &self.budgets {
            options.budgets.by_name(name).into_iter().for_each(|budget| *budget = value);
        }
        let pipeline = match &self.passes {
            &Passes::Level(level, _) => Pipeline::new(level),
            Passes::List(names) => Pipeline::parse(names).expect("the names come from the registry"),
        };
        pipeline.with_options(options)
    }
}

impl Run {
    /// What to count once it has passed.
    pub(crate) fn events(&self) -> Vec<String> {
        let mut settings = vec![format!("--dyn {}", self.lower.dyn_encoding)];
        settings.extend(self.lower.stress_collector.then(|| "--gc-stress".into()));
        settings.extend(self.backend.c_compiler.iter().map(|command| format!("CC={command}")));
        let settings = settings.into_iter().filter(|_| self.executor != Executor::Interp);
        let settings = settings.map(|setting| format!("compiled runs with\t{setting}"));
        settings.chain([format!("runs on\t{}", self.executor)]).collect()
    }
}

/// The flags that make `groat run` do the same.
impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.recipe.passes {
            Passes::Level(_, number) => write!(f, "-O{number}")?,
            Passes::List(names) => write!(f, "--passes {names}")?,
        }
        self.recipe.budgets.iter().try_for_each(|(name, value)| write!(f, " --budget {name}={value}"))?;
        let backend = if self.executor == Executor::Jit { Executor::Cranelift } else { self.executor };
        write!(f, " --verify-each --dyn {} --backend {backend}", self.recipe.encoding)?;
        if self.executor != Executor::Interp {
            write!(
                f,
                " --small-int-bits {} --native-opt {}",
                self.lower.small_int_bits, self.backend.native_opt_level
            )?;
            f.write_str(if self.lower.stress_collector { " --gc-stress" } else { "" })?;
            f.write_str(if self.backend.one_unit { " --one-unit" } else { "" })?;
            f.write_str(if self.lower.count_allocations { " --stats" } else { "" })?;
        }
        Ok(())
    }
}
