//! Carries out the trials of one program.

use groat_ir::interp::Limits;
use groat_ir::{ConstKind, Laziness, Module, Op, Printer, Terminator, parse, verify};
use groat_passes::{OptLevel, Pipeline, Report};

use crate::anonymous::anonymous;
use crate::batch::Member;
use crate::behaviour::{Behaviour, Ending, Expectation};
use crate::corpus::Source;
use crate::execute;
use crate::trial::{Executor, Recipe, Run, Trial};

/// The fuel of the original program. One that needs more is set aside.
const FUEL: u64 = 800_000;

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

pub(crate) type Checked<T = ()> = Result<T, Failure>;

/// A program, with what its trials share.
pub(crate) struct Subject<'a> {
    module: &'a Module,
    /// What it does, unless it takes too long to tell.
    expected: Option<Expectation>,
    /// What an optimized form of it may use.
    limits: Limits,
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
        let expected =
            expected.map(|behaviour| Expectation { behaviour, has_movable_thunk: has_movable_thunk(module) });
        Ok(Self { module, expected, limits, optimized: Vec::new(), events })
    }

    pub(crate) fn check(&mut self, trial: &Trial) -> Checked {
        match trial {
            Trial::Text => round_trip(self.module).map(drop),
            Trial::Run(run) => self.run(run),
        }
    }

    /// Prepares a run through C for a batch, unless there is nothing to run.
    pub(crate) fn defer(&mut self, seed: u64, run: &Run) -> Checked<Option<Member>> {
        let index = self.optimized_by(&run.recipe)?;
        let member = |(run, expected): (Run, &Expectation)| Member {
            seed,
            optimized: self.optimized[index].1.clone(),
            run,
            expected: expected.clone(),
        };
        Ok(self.native(run).map(member))
    }

    /// The position of the program that a recipe makes.
    fn optimized_by(&mut self, recipe: &Recipe) -> Checked<usize> {
        if let Some(index) = self.optimized.iter().position(|(known, ..)| known == recipe) {
            return Ok(index);
        }
        let (module, report) = optimize(self.module, recipe, None)?;
        let mut fired: Vec<_> = report.runs().iter().filter(|pass| pass.changed).map(|pass| &pass.name).collect();
        fired.sort();
        fired.dedup();
        self.events.extend(fired.into_iter().map(|name| format!("pipelines changed by\t{name}")));
        self.events.push("pipelines\trun".into());
        self.optimized.push((recipe.clone(), module, report));
        Ok(self.optimized.len() - 1)
    }

    fn run(&mut self, run: &Run) -> Checked {
        let index = self.optimized_by(&run.recipe)?;
        let (_, module, report) = &self.optimized[index];
        if run.thorough {
            let (again, _) = optimize(self.module, &run.recipe, None)?;
            same_text("nondeterminism", &located_text(module), &located_text(&again))?;
            self.interpret(&round_trip(module)?)?;
            let (plain, _) = optimize(&anonymous(self.module), &run.recipe, None)?;
            let [dressed, plain] = [module, &plain].map(|module| anonymous(module).to_string());
            same_text("swayed by a name or a mark", &dressed, &plain)?;
        }
        if run.executor == Executor::Interp {
            self.interpret(module).map_err(|failure| self.blame(failure, &run.recipe, report))?;
            self.events.extend(self.expected.iter().flat_map(|_| run.events()));
        } else if let Some((run, expected)) = self.native(run) {
            expected.judge(&execute::compiled(module, &run).map_err(|error| Failure::new("backend error", error))?)?;
            self.events.extend(run.events());
        }
        Ok(())
    }

    /// A run of compiled code as this program can bear it, if it can at all.
    fn native(&self, run: &Run) -> Option<(Run, &Expectation)> {
        let expected = self.expected.as_ref().filter(|expected| !expected.may_never_end())?;
        let mut run = run.clone();
        run.lower.stress_collector &= expected.behaviour.allocations.is_some_and(|count| count <= STRESSED_OBJECTS);
        Some((run, expected))
    }

    fn interpret(&self, module: &Module) -> Checked {
        let Some(expected) = &self.expected else { return Ok(()) };
        expected.judge(&execute::interpret(module, self.limits).map_err(|error| Failure::new("invalid IR", error))?)
    }

    /// Adds to a failure the first pass after which it shows.
    fn blame(&self, failure: Failure, recipe: &Recipe, report: &Report) -> Failure {
        let culprit = (0..=report.runs().len()).find_map(|limit| {
            let (module, report) = optimize(self.module, recipe, Some(limit)).ok()?;
            self.interpret(&module).err().filter(|found| found.kind == failure.kind)?;
            Some((report.runs().last()?.name.clone(), limit))
        });
        let Some((pass, limit)) = culprit else { return failure };
        Failure::new(failure.kind, format!("{}\nfirst after `{pass}`, with --pass-limit {limit}", failure.detail))
    }
}

fn optimize(module: &Module, recipe: &Recipe, pass_limit: Option<usize>) -> Checked<(Module, Report)> {
    let mut module = module.clone();
    match recipe.pipeline(pass_limit).run(&mut module) {
        Ok(report) => Ok((module, report)),
        Err(error @ groat_passes::Error::Broken { .. }) => Err(Failure::new("invalid IR", error)),
        Err(error) => Err(Failure::new("refusal", error)),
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
