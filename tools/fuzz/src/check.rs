//! Carries out the trials of one program.

use groat_ir::interp::Limits;
use groat_ir::{ConstKind, Laziness, Module, Op, Printer, Terminator, parse, verify};
use groat_passes::{OptLevel, Pipeline, Report};

use crate::behaviour::{Behaviour, Ending};
use crate::corpus::Source;
use crate::execute;
use crate::trial::{Executor, Recipe, Run, Trial};

/// The fuel of the original program. One that needs more is set aside.
const FUEL: u64 = 400_000;

/// The stack within which an original program shows that it runs in constant stack.
const SHALLOW_STACK: usize = 4 << 10;

/// How many times the original's fuel or stack an optimized program may use.
const SLACK: u64 = 8;

/// The most objects that a program may allocate to be run with `--gc-stress`, whose cost is their square.
const STRESSED_OBJECTS: u64 = 2000;

/// The message of the trap that stands for an endless loop in the original program.
const ENDLESS: &str = "endless loop";

/// A failed trial. Shrinking keeps to the same kind.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) kind: String,
    pub(crate) detail: String,
}

impl Failure {
    pub(crate) fn new(kind: impl Into<String>, detail: impl ToString) -> Self {
        Self { kind: kind.into(), detail: detail.to_string() }
    }
}

type Checked<T = ()> = Result<T, Failure>;

/// A program, with what its trials share.
pub(crate) struct Subject<'a> {
    module: &'a Module,
    /// What it does, unless it takes too long to tell.
    expected: Option<Behaviour>,
    /// What an optimized form of it may use.
    limits: Limits,
    movable: bool,
    optimized: Vec<(Recipe, Module, Report)>,
    /// The events to count, such as a pass that fired.
    pub(crate) events: Vec<String>,
}

impl<'a> Subject<'a> {
    pub(crate) fn new(module: &'a Module) -> Checked<Self> {
        module.main().ok_or_else(|| Failure::new("invalid program", "it has no `main`"))?;
        let (expected, mut limits) = reference(module)?;
        limits.fuel *= SLACK;
        limits.stack_bytes *= SLACK as usize;
        let outcome = match expected.as_ref().and_then(|expected| expected.steps.first()).map(|step| &step.ending) {
            None => "are set aside as too long",
            Some(Ending::Failed(_)) => "trap or throw",
            Some(Ending::Endless) => "loop for ever",
            Some(_) => "end normally",
        };
        let events = vec![format!("programs that\t{outcome}")];
        Ok(Self { module, expected, limits, movable: has_movable_thunk(module), optimized: Vec::new(), events })
    }

    pub(crate) fn check(&mut self, trial: &Trial) -> Checked {
        match trial {
            Trial::Text => round_trip(self.module).map(drop),
            Trial::Run(run) => self.run(run),
        }
    }

    fn optimize(&self, recipe: &Recipe, pass_limit: Option<usize>) -> Checked<(Module, Report)> {
        let mut module = self.module.clone();
        match recipe.pipeline(pass_limit).run(&mut module) {
            Ok(report) => Ok((module, report)),
            Err(error @ groat_passes::Error::Broken { .. }) => Err(Failure::new("invalid IR", error)),
            Err(error) => Err(Failure::new("refusal", error)),
        }
    }

    fn run(&mut self, run: &Run) -> Checked {
        let index =
            self.optimized.iter().position(|(recipe, ..)| *recipe == run.recipe).unwrap_or(self.optimized.len());
        if index == self.optimized.len() {
            let (module, report) = self.optimize(&run.recipe, None)?;
            let mut fired: Vec<_> = report.runs().iter().filter(|pass| pass.changed).map(|pass| &pass.name).collect();
            fired.sort();
            fired.dedup();
            self.events.extend(fired.into_iter().map(|name| format!("pipelines changed by\t{name}")));
            self.events.push("pipelines\trun".into());
            self.optimized.push((run.recipe.clone(), module, report));
        }
        let (_, module, report) = &self.optimized[index];
        if run.thorough {
            let (again, _) = self.optimize(&run.recipe, None)?;
            same_text("nondeterminism", &located_text(module), &located_text(&again))?;
            self.interpret(&round_trip(module)?)?;
        }
        let Some(expected) = &self.expected else { return Ok(()) };
        if run.executor == Executor::Interp {
            self.interpret(module).map_err(|failure| self.blame(failure, &run.recipe, report))?;
        } else if expected.ends_with(|ending| *ending == Ending::Endless) || self.movable && !expected.is_normal() {
            // Only the interpreter can be stopped, and a thunk that moves may put an endless loop before a trap.
            return Ok(());
        } else {
            let mut run = run.clone();
            run.lower.stress_collector &= expected.allocations.is_some_and(|count| count <= STRESSED_OBJECTS);
            self.compare(&execute::compiled(module, &run).map_err(|error| Failure::new("backend error", error))?)?;
            self.events.push(format!("compiled runs with\t--dyn {}", run.lower.dyn_encoding));
            self.events.extend(run.lower.stress_collector.then(|| "compiled runs with\t--gc-stress".into()));
        }
        self.events.push(format!("runs on\t{}", run.executor));
        Ok(())
    }

    fn compare(&self, found: &Behaviour) -> Checked {
        let difference = self.expected.as_ref().and_then(|expected| found.difference(expected, self.movable));
        difference.map_or(Ok(()), |difference| Err(Failure::new("wrong behaviour", difference)))
    }

    fn interpret(&self, module: &Module) -> Checked {
        let Some(expected) = &self.expected else { return Ok(()) };
        let found = execute::interpret(module, self.limits).map_err(|error| Failure::new("invalid IR", error))?;
        self.compare(&found)?;
        // Work may move ahead of a failure, which then no longer spares it.
        match (expected.allocations, found.allocations) {
            (Some(before), Some(after)) if after > before && expected.is_normal() => {
                Err(Failure::new("more allocations", format!("{before} objects became {after}")))
            }
            _ => Ok(()),
        }
    }

    /// Adds to a failure the first pass after which it shows.
    fn blame(&self, failure: Failure, recipe: &Recipe, report: &Report) -> Failure {
        let culprit = (0..=report.runs().len()).find_map(|limit| {
            let (module, report) = self.optimize(recipe, Some(limit)).ok()?;
            self.interpret(&module).err().filter(|found| found.kind == failure.kind)?;
            Some((report.runs().last()?.name.clone(), limit))
        });
        let Some((pass, limit)) = culprit else { return failure };
        Failure::new(failure.kind, format!("{}\nfirst after `{pass}`, with --pass-limit {limit}", failure.detail))
    }
}

/// Checks that damaged text gets a located error, or else becomes valid IR that can be optimized. Gives the events.
pub(crate) fn damaged(source: &Source, seed: u64) -> Checked<Vec<String>> {
    let outcome = match source.compile(seed) {
        Err(error) if error.position().is_none() => return Err(Failure::new("error without a place", error)),
        Err(_) => "refused",
        Ok(mut module) => {
            verify(&module).map_err(|error| Failure::new("invalid IR", error))?;
            round_trip(&module)?;
            if Pipeline::new(OptLevel::O2).run(&mut module).is_ok() {
                verify(&module).map_err(|error| Failure::new("invalid optimized IR", error))?;
            }
            "still valid"
        }
    };
    Ok(vec![format!("damaged texts\t{outcome}")])
}

/// What the original program does, and within which limits.
///
/// A block that only jumps to itself is made a trap, which tells a loop that is endless from one that is long.
fn reference(module: &Module) -> Checked<(Option<Behaviour>, Limits)> {
    let mut marked = module.clone();
    let trap = Terminator::Trap(marked.string(ENDLESS).into());
    for (func, _) in module.functions() {
        let Some(body) = &mut marked[func].body else { continue };
        for block in body.blocks() {
            if body[block].insts.is_empty() && body[block].terminator == Terminator::Jump(block.into()) {
                body[block].terminator = trap.clone();
            }
        }
    }
    let failed_with = |behaviour: &Behaviour, text: &str| {
        behaviour.ends_with(|ending| matches!(ending, Ending::Failed(message) if message.contains(text)))
    };
    let mut limits = Limits::with_fuel(FUEL);
    for stack_bytes in [SHALLOW_STACK, 1 << 20] {
        limits.stack_bytes = stack_bytes;
        let mut behaviour =
            execute::interpret(&marked, limits).map_err(|error| Failure::new("invalid program", error))?;
        if failed_with(&behaviour, "stack overflow") {
            continue;
        }
        let (is_endless, is_large) = (failed_with(&behaviour, ENDLESS), failed_with(&behaviour, "out of memory"));
        match behaviour.steps.last_mut().map(|step| &mut step.ending) {
            Some(Ending::Broken(message)) => return Err(Failure::new("undefined behaviour", message)),
            Some(Ending::Endless) => break,
            Some(_) if is_large => break,
            Some(ending) if is_endless => *ending = Ending::Endless,
            _ => {}
        }
        return Ok((Some(behaviour), limits));
    }
    Ok((None, limits))
}

fn has_movable_thunk(module: &Module) -> bool {
    let insts = module.functions().flat_map(|(_, function)| &function.body).flat_map(|body| body.insts());
    let constants = module.constants().filter_map(|(_, constant)| match module.const_kind(constant.value?) {
        &ConstKind::Build(op, _) => Some(op),
        _ => None,
    });
    insts.map(|inst| inst.op).chain(constants).any(|op| matches!(op, Op::Lazy(_, Laziness::Movable)))
}

pub(crate) fn located_text(module: &Module) -> String {
    Printer::new(module).locations(true).to_string()
}

/// The module that the text of `module` parses to, provided that it prints the same.
fn round_trip(module: &Module) -> Checked<Module> {
    let parsed = parse("fuzz", &located_text(module)).map_err(|error| Failure::new("unreadable text", error))?;
    same_text("changed text", &module.to_string(), &parsed.to_string())?;
    Ok(parsed)
}

fn same_text(kind: &str, first: &str, second: &str) -> Checked {
    if first == second {
        return Ok(());
    }
    let (first, second) = first.lines().zip(second.lines()).find(|(first, second)| first != second).unwrap_or_default();
    Err(Failure::new(kind, format!("first:  {first}\nsecond: {second}")))
}
