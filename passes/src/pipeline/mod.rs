//! Runs passes in order. [`builtin`] lists Groat's own.

mod adapters;
mod builtin;
mod snapshot;

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use groat_ir::{Module, VerifyError};
use indexmap::IndexMap;

use crate::context::{Context, Error, MAX_REPEATS, Options, PassRun, RemarkKind, Report};
use adapters::{Hook, Monomorphize, Transform};
pub use snapshot::Subject;

/// A transformation of a whole module.
pub trait Pass: Send + Sync {
    /// Its name, as in `--passes simplify,inline`.
    fn name(&self) -> &str;

    /// What it does, in one line.
    fn summary(&self) -> &str {
        ""
    }

    /// Turns a verified module into another that means the same, and says whether it changed anything.
    fn run(&self, module: &mut Module, context: &mut Context) -> Result<bool, Error>;
}

type Shared = Arc<dyn AnyPass>;

/// How hard to optimize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only `monomorphize`, which code generation needs.
    O0,
    /// Inlining and unboxing, without copying code to specialize it.
    O1,
    /// Every pass.
    #[default]
    O2,
}

/// A pass whose type can be asked for. Its name would not tell who wrote it.
trait AnyPass: Pass + Any {}

impl<P: Pass + Any> AnyPass for P {}

/// Passes by name. A new one holds Groat's own.
#[derive(Clone)]
pub struct Registry {
    passes: IndexMap<String, Shared>,
}

impl Registry {
    /// Groat's own passes.
    pub fn new() -> Self {
        let mut registry = Self { passes: IndexMap::new() };
        registry.register(Monomorphize);
        builtin::PASSES.iter().for_each(|&pass| registry.register(pass));
        registry
    }

    /// Adds a pass, in place of any other of its name.
    pub fn register(&mut self, pass: impl Pass + 'static) {
        self.passes.insert(pass.name().to_owned(), Arc::new(pass));
    }

    /// The passes, in the order in which they were registered.
    pub fn passes(&self) -> impl Iterator<Item = &dyn Pass> {
        self.passes.values().map(|pass| &**pass as &dyn Pass)
    }

    /// The pipeline that a list such as `inline,simplify` names.
    pub fn pipeline(&self, names: &str) -> Result<Pipeline, Error> {
        let names = names.split(',').map(str::trim).filter(|name| !name.is_empty());
        let stages = names.map(|name| Ok(Stage { passes: vec![self.find(name)?], repeated: false }));
        Ok(Pipeline { stages: stages.collect::<Result<_, Error>>()?, options: Options::default() })
    }

    fn find(&self, name: &str) -> Result<Shared, Error> {
        self.passes.get(name).cloned().ok_or_else(|| unknown_pass(name, self.passes.keys().map(String::as_str)))
    }
}

impl Default for Registry {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.passes.keys()).finish()
    }
}

/// A sequence of passes, with the options to run them under.
#[derive(Clone)]
pub struct Pipeline {
    stages: Vec<Stage>,
    options: Options,
}

#[derive(Clone)]
struct Stage {
    passes: Vec<Shared>,
    /// Whether they go round until none changes anything, for at most the budget `rounds`.
    repeated: bool,
}

impl Pipeline {
    /// The standard pipeline of a level.
    pub fn new(level: OptLevel) -> Self {
        builtin::pipeline(level)
    }

    /// A pipeline without passes.
    pub fn empty() -> Self {
        Self { stages: Vec::new(), options: Options::default() }
    }

    /// The pipeline that a list of Groat's own passes names, such as `inline,simplify`.
    pub fn parse(names: &str) -> Result<Self, Error> {
        Registry::new().pipeline(names)
    }

    /// Adds a last pass.
    pub fn with(mut self, pass: impl Pass + 'static) -> Self {
        self.stages.push(Stage { passes: vec![Arc::new(pass)], repeated: false });
        self
    }

    /// Runs `pass` before each run of the pass `name`, and so in every round that has it.
    ///
    /// It finds a monomorphic program with only what the roots reach. If it changes that, the result is verified and
    /// simplified, and the rounds go on. Fails if the pipeline has no pass of that name.
    pub fn before(self, name: &str, pass: impl Pass + 'static) -> Result<Self, Error> {
        self.hook(name, Arc::new(pass), |named, hook| [hook, named])
    }

    /// Runs `pass` after each run of the pass `name`, on the same terms as [`before`](Self::before).
    pub fn after(self, name: &str, pass: impl Pass + 'static) -> Result<Self, Error> {
        self.hook(name, Arc::new(pass), |named, hook| [named, hook])
    }

    fn hook(mut self, name: &str, pass: Shared, order: fn(Shared, Shared) -> [Shared; 2]) -> Result<Self, Error> {
        if self.names().all(|known| known != name) {
            return Err(unknown_pass(name, self.names()));
        }
        let hook: Shared = Arc::new(Hook(pass));
        let expand = |pass: Shared| if pass.name() == name { order(pass, hook.clone()).into() } else { vec![pass] };
        self.stages.iter_mut().for_each(|stage| stage.passes = stage.passes.drain(..).flat_map(expand).collect());
        Ok(self)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.stages.iter().flat_map(|stage| &stage.passes).map(|pass| pass.name())
    }

    /// Sets the options.
    pub fn with_options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The options, to change in place.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Whether all its passes are Groat's own, so that each `unchecked` mark that it adds has been proved.
    #[doc(hidden)]
    pub fn is_builtin(&self) -> bool {
        let mut passes = self.stages.iter().flat_map(|stage| &stage.passes).map(|pass| &**pass as &dyn Any);
        passes.all(|pass| pass.is::<Transform>() || pass.is::<Monomorphize>())
    }

    fn then(self, passes: &[Transform]) -> Self {
        passes.iter().fold(self, |pipeline, &pass| pipeline.with(pass))
    }

    fn repeat(mut self, passes: &[Transform]) -> Self {
        self.stages.push(Stage { passes: passes.iter().map(|&pass| Arc::new(pass) as _).collect(), repeated: true });
        self
    }

    /// Verifies a whole, linked program and optimizes it. After an error the module may be half transformed.
    pub fn run(&self, module: &mut Module) -> Result<Report, Error> {
        self.run_observed(module, |_, _| {})
    }

    /// The same, showing `observe` the module after each pass.
    pub fn run_observed(
        &self,
        module: &mut Module,
        mut observe: impl FnMut(&PassRun, &Module),
    ) -> Result<Report, Error> {
        groat_ir::verify(module)
            .map_err(|error| Error::Refused { message: error.message().into(), loc: error.loc() })?;
        let mut context = Context::new(self.options.clone());
        let mut left = self.options.pass_limit.unwrap_or(usize::MAX);
        for stage in &self.stages {
            let rounds = if stage.repeated { self.options.budgets.rounds.min(MAX_REPEATS) } else { 1 };
            for pass in (0..rounds).flat_map(|_| &stage.passes) {
                let counts = pass.name() != Monomorphize.name();
                let is_past_limit = counts && left == 0;
                let is_needless = stage.repeated && has_settled(&context.report, &**pass);
                if !is_past_limit && !is_needless {
                    left -= usize::from(counts);
                    let run = run_pass(&**pass, module, &mut context)?;
                    observe(&run, module);
                    context.report.runs.push(run);
                }
            }
            if stage.repeated && left > 0 {
                context.report.is_unfinished = !stage.passes.iter().all(|pass| has_settled(&context.report, &**pass));
            }
        }
        if context.prepared {
            crate::edit::tidy(module);
            check(module, &context)?;
        }
        Ok(context.report)
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

fn run_pass(pass: &dyn Pass, module: &mut Module, context: &mut Context) -> Result<PassRun, Error> {
    let name = pass.name().to_owned();
    context.report.remarks.retain(|remark| remark.kind != RemarkKind::Missed || remark.pass != name);
    context.pass.clone_from(&name);
    context.changed = false;
    let start = Instant::now();
    let changed = pass.run(module, context)?;
    let time = start.elapsed();
    // Only a `Transform` or a `Hook` notes its changes in the context, and only they keep the normal form.
    context.prepared &= context.changed || !changed;
    check(module, context)?;
    Ok(PassRun { name, changed, time })
}

/// Whether a pass has run since the module last changed, and so would find nothing.
fn has_settled(report: &Report, pass: &dyn Pass) -> bool {
    report.runs.iter().rev().take_while(|run| !run.changed).any(|run| run.name == pass.name())
}

fn check(module: &Module, context: &Context) -> Result<(), Error> {
    if context.options.verify_each { verify_after_pass(module, context) } else { Ok(()) }
}

fn verify_after_pass(module: &Module, context: &Context) -> Result<(), Error> {
    let broken = |error: VerifyError| Error::Broken {
        pass: context.pass.clone(),
        message: error.message().into(),
        loc: error.loc(),
    };
    groat_ir::verify(module).map_err(broken)
}

fn unknown_pass<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Error {
    let distances = known.map(|known| (strsim::damerau_levenshtein(name, known), known));
    let nearest = distances.min().filter(|(distance, known)| distance * 2 < known.len());
    Error::UnknownPass { name: name.into(), nearest: nearest.map(|(_, known)| known.into()) }
}
