//! Says why each allocation that is left in a module is there.
//!
//! An allocated value is followed forward, through calls, joins and flat aggregates, to the use that needs it in
//! memory. The passes' refusals along that path say why nothing was done about it.

mod calls;
mod flow;
mod need;
pub(crate) mod outgrowth;
#[cfg(test)]
mod tests;

use cranelift_entity::SecondaryMap;
use groat_ir::{Body, Case, Cfg, Diagnostic, Func, Inst, Laziness, Loc, Module, Op, Tag, TypeKind};
use rustc_hash::{FxHashMap, FxHashSet};

use self::calls::Calls;
use self::flow::{Flow, Path};
use self::need::Hop;
pub use self::need::Reason;
use crate::analysis::small_integers;
use crate::context::{Budgets, DynEncoding, Error, Remark, RemarkKind, Report};
use crate::lower::{Cells, LowerOptions, dyn_cells};

/// An instruction that allocates, and why it does.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocation {
    /// The function that it is in now.
    pub func: Func,
    /// Its place in the frontend's source.
    pub loc: Loc,
    /// What it makes, as in "a `box<f64>`".
    pub object: String,
    /// Whether it is in a loop or a recursion, or in a function that one calls.
    pub in_loop: bool,
    /// What kind of thing keeps it in memory.
    pub reason: Reason,
    /// The same as a clause, as in "it is stored in the global `@cache`".
    pub message: String,
    /// The way from the allocation to that use, which is the last step. The middle of a long one is left out.
    pub chain: Vec<Step>,
    /// What the passes declined to do on that way.
    pub remarks: Vec<Remark>,
    /// Options or attributes that may remove it.
    pub hints: Vec<String>,
    /// A `noalloc` function that it is in, or that can call the one that it is in.
    pub noalloc: Option<Func>,
}

/// One thing that happens to an allocated value.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Step {
    /// Where.
    pub loc: Loc,
    /// What, as in "returned from `@build`".
    pub message: String,
}

/// Lists the allocations that `main` and the exports can reach, by their place in the source.
///
/// `report` is that of the pipeline which made `module`. `lowering` decides which `dyn` values need a cell.
///
/// ```
/// use groat_passes::{LowerOptions, OptLevel, Pipeline, Reason, explain};
///
/// let text = "export fn @wrap(%n: i64) -> box<i64> {
///   %boxed = box %n
///   return %boxed
/// }";
/// let mut module = groat_ir::parse("wrap.groat", text)?;
/// let report = Pipeline::new(OptLevel::O2).run(&mut module)?;
/// let allocations = explain(&module, &report, &LowerOptions::default())?;
/// assert_eq!((allocations[0].loc.line(), allocations[0].reason), (2, Reason::Foreign));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn explain(module: &Module, report: &Report, lowering: &LowerOptions) -> Result<Vec<Allocation>, Error> {
    groat_ir::verify(module).map_err(|error| Error::Refused { message: error.message().into(), loc: error.loc() })?;
    let cells = dyn_cells(module, lowering)
        .map_err(|error| Error::Refused { message: error.to_string(), loc: Loc::UNKNOWN })?;
    let calls = Calls::new(module);
    let mut refusals = FxHashMap::<Loc, Vec<&Remark>>::default();
    // What `loops` declines is checks, which would only be noise beside an allocation on the same line.
    let is_refusal = |remark: &&Remark| remark.kind == RemarkKind::Missed && remark.pass != "loops";
    for remark in report.remarks().filter(is_refusal).filter(|remark| remark.loc != Loc::UNKNOWN) {
        refusals.entry(remark.loc).or_default().push(remark);
    }
    let explainer = Explainer {
        module,
        report,
        refusals,
        flow: Flow::new(module, &calls),
        calls: &calls,
        cells,
        encoding: lowering.dyn_encoding,
    };

    let mut allocations = Vec::new();
    for (func, body) in calls.reached() {
        let small = small_integers(module, func, body, |tag| explainer.cells[tag].integer_bits());
        for &block in Cfg::new(body).reverse_postorder() {
            let in_loop = calls.repeats(func, block);
            let insts = body[block].insts.iter().filter(|inst| inst.result.is_some_and(|it| !small.contains(&it)));
            allocations.extend(insts.filter_map(|inst| explainer.allocation(func, body, inst, in_loop)));
        }
    }
    let place = |loc: Loc| (loc.file().map(|file| module.text(file)), loc.line(), loc.column());
    allocations.sort_by_key(|allocation| (place(allocation.loc), allocation.func, allocation.chain.len()));
    // The copies of one instruction in a function differ only in their paths, and the shortest serves.
    let mut seen = FxHashSet::default();
    allocations.retain(|it| seen.insert((it.func, it.loc, it.in_loop, it.object.clone(), it.message.clone())));
    Ok(allocations)
}

impl Allocation {
    /// The warning, or with `deny` the error, that it breaks a `noalloc`, if it does.
    pub fn violation(&self, module: &Module, deny: bool) -> Option<Diagnostic> {
        let promiser = module.function(self.noalloc?)?;
        let mut message = format!("`@{}` is `noalloc`, but allocates {}", promiser.name, self.object);
        if self.noalloc != Some(self.func) {
            message += &format!(" in `@{}`", module.function(self.func)?.name);
        }
        let diagnostic = if deny { Diagnostic::error(message) } else { Diagnostic::warning(message) };
        let details = self.details(module).into_iter();
        Some(details.fold(diagnostic.at(module, self.loc), |all, (label, text)| all.labelled_note(label, text)))
    }

    /// The explanation as lines of text, each with a label: `because`, `path`, `missed` or `help`.
    pub fn details(&self, module: &Module) -> Vec<(&'static str, String)> {
        let elsewhere = |loc| module.show_loc(loc).filter(|_| loc != self.loc);
        let at = |loc| elsewhere(loc).map_or_else(String::new, |place| format!(" ({place})"));
        // A chain whose only step is the reason would say it twice.
        let (because, steps) = match &self.chain[..] {
            [only] if self.message.ends_with(&only.message) => (self.message.clone() + &at(only.loc), &[][..]),
            steps => (self.message.clone(), steps),
        };
        let steps = steps.iter().map(|step| ("path", format!("{}{}", step.message, at(step.loc))));
        let remarks = self.remarks.iter().map(|it| ("missed", format!("{}: {}{}", it.pass, it.message, at(it.loc))));
        let hints = self.hints.iter().map(|hint| ("help", hint.clone()));
        [("because", because)].into_iter().chain(steps).chain(remarks).chain(hints).collect()
    }
}

struct Explainer<'a> {
    module: &'a Module,
    report: &'a Report,
    refusals: FxHashMap<Loc, Vec<&'a Remark>>,
    flow: Flow,
    calls: &'a Calls<'a>,
    cells: SecondaryMap<Tag, Cells>,
    encoding: DynEncoding,
}

/// How many refusals one allocation shows. A line that was inlined in many places can have thousands.
const REMARKS: usize = 4;

impl Explainer<'_> {
    fn allocation(&self, func: Func, body: &Body, inst: &Inst, in_loop: bool) -> Option<Allocation> {
        let (module, result) = (self.module, inst.result?);
        let cell = match inst.op {
            Op::Make(Case::Tag(tag)) => Some(need::why_cell(self.cells[tag], self.encoding)?),
            op if op.allocates(inst.args.len()) => None,
            _ => return None,
        };
        let ty = body[result].ty;
        let path =
            if need::has_dynamic_size(module, inst) { Path::default() } else { self.flow.path(func, result, ty) };
        let (reason, message) =
            cell.map_or_else(|| need::conclude(module, inst, ty, &path), |why| (Reason::Encoding, why));
        let mut chain: Vec<Step> =
            path.hops.iter().map(|&(hop, loc)| Step { loc, message: hop.show(module) }).collect();
        chain.extend(path.end.map(|(need, loc)| Step { loc, message: need.show(module, ty) }));

        let mut remarks: Vec<Remark> = Vec::new();
        let places = [inst.loc].into_iter().chain(chain.iter().map(|step| step.loc));
        for &remark in places.filter_map(|loc| self.refusals.get(&loc)).flat_map(|here| here.iter().take(REMARKS)) {
            if remarks.len() < REMARKS && remarks.iter().all(|other| other.message != remark.message) {
                remarks.push(remark.clone());
            }
        }
        let object = match (inst.op, inst.op.instance()) {
            (Op::Intrinsic(intrinsic), _) => format!("a string for `{}`", intrinsic.name()),
            (Op::Make(Case::Tag(tag)), _) => format!("a cell for `dyn::{}`", module[tag].name),
            (Op::Closure(_), Some(held)) => format!("a closure of `@{}`", module[held.func].name),
            (_, Some(held)) => format!("a thunk of `@{}`", module[held.func].name),
            _ => need::with_article(module, ty),
        };
        let (loc, noalloc) = (inst.loc.or(module[func].loc), self.calls.noalloc(func));
        let hints = self.hints(inst, module.kind(ty), reason, &path, &remarks);
        Some(Allocation { func, loc, object, in_loop, reason, message, chain, remarks, hints, noalloc })
    }

    fn hints(&self, inst: &Inst, kind: TypeKind, reason: Reason, path: &Path, remarks: &[Remark]) -> Vec<String> {
        let pass = match (reason, kind) {
            (Reason::DynamicSize | Reason::RecursiveType | Reason::Foreign | Reason::Identity, _) => return Vec::new(),
            (Reason::Encoding, _) if self.encoding != DynEncoding::Union => {
                return vec!["`--dyn union` holds any one scalar without a cell".to_owned()];
            }
            (Reason::Unused, _) => "simplify",
            (_, TypeKind::Fn(..) | TypeKind::Dyn) => "close",
            (_, TypeKind::Lazy(_)) => "strictness",
            (Reason::Stored | Reason::Dynamic | Reason::Thrown, TypeKind::Box(_)) => "flatten",
            (_, TypeKind::Box(_)) => "worker-wrapper",
            _ => "escape",
        };
        if !self.report.is_unfinished && self.report.runs().iter().all(|run| run.name != pass) {
            return vec![format!("`{pass}` did not run; `-O2` runs it")];
        }
        if inst.op.is_constant() && !inst.rec && inst.args.iter().all(|arg| arg.constant().is_some()) {
            return vec!["it is too large or deep to fold into static data; make it a named constant".to_owned()];
        }
        let names = Budgets::NAMES.iter().map(|&(name, _)| name);
        let spent = names.filter(|name| remarks.iter().any(|remark| remark.message.contains(&format!("`{name}`"))));
        let mut hints: Vec<String> = spent.map(|name| format!("raise the limit with `--budget {name}=N`")).collect();
        if self.report.is_unfinished {
            hints.push("the passes were still at work when they stopped; raise `--budget rounds=N`".to_owned());
        }
        if reason == Reason::Forced && matches!(inst.op, Op::Lazy(_, Laziness::Exact)) {
            hints.push("if its failure may happen before it is forced, make it `lazy movable`".to_owned());
        }
        // A box crosses a call in pieces, so only other objects gain from there being no call.
        if matches!(reason, Reason::Crosses | Reason::UnknownCallee)
            && !matches!(kind, TypeKind::Box(_))
            && let [(Hop::Passed(callee) | Hop::Returned(callee), _)] = path.hops[..]
            && !self.calls.graph.is_recursive(callee)
        {
            hints.push(format!("marking `@{}` as `inline` would keep it in one function", self.module[callee].name));
        }
        hints
    }
}
