//! Copies a function for the callers that know something about its arguments, or about what they do with its result.
//!
//! ```text
//! %f = closure @plus(%n)                      %r = call @fold.plus(%n, %list)
//! %r = call @fold(%f, %list)           =>
//!
//! %step = call @counter(%n)                   %r = call @counter.apply(%n, %state)
//! %r = call %step(%state)              =>
//! ```
//!
//! One memoized [cloner](clone) serves constructors, closures, dictionaries and constants. A call is described by a
//! [`pattern`] for each argument, cut down to what the callee takes an [`interest`] in. A new copy is simplified and
//! searched in its turn, so a recursive call finds the copy that it is in.
//!
//! Beforehand, [`globals`] that are written once become constants.
//!
//! # Note: growth
//!
//! A copy's *lineage* is the chain of copies whose calls asked for it. A function may come up again in a lineage
//! freely, unless its patterns have all the constructors that they had before: in any endless chain, some must. Then
//! they lose whatever is new and could nest without end, and the copy counts against the budget `clones`.

mod candidate;
mod clone;
pub(crate) mod globals;
mod interest;
mod pattern;

use cranelift_entity::SecondaryMap;
use groat_ir::{Cfg, ConstantDecl, Func, Module, Type};
use rustc_hash::FxHashMap;

use crate::analysis::{Known, References, Twins, TypeFacts, count_uses, direct_callee, size, spares_code};
use crate::context::Context;
use crate::edit::edit;
use crate::transform::simplify::{Cleaner, remove_dead_signatures, settle};
use candidate::Candidate;
use clone::Request;
use interest::Interests;
use pattern::{Pattern, Reader};

/// How long a lineage may be. Note: growth ends every one, but only after exponentially many steps.
const MAX_LINEAGE: usize = 48;

/// A copy that only knows scalars and flat cases must shed this part of its code, unless it is this small.
const SHED_PART: usize = 8;
const SMALL_COPY: usize = 60;

pub(crate) fn run<C: Cleaner>(module: &mut Module, context: &mut Context) {
    let references = References::new(module);
    let never = module.add_constant(ConstantDecl::new("twin", Type::BOOL, Some(module.literal(false))));
    let twins = Twins(Some(module.named_const(never, &[])));
    let mut specializer = Specializer {
        twins,
        references: &references,
        cleaner: C::new(module, &references, twins),
        interests: Interests::new(module, &references),
        types: TypeFacts::default(),
        copies: FxHashMap::default(),
        lineages: SecondaryMap::new(),
        counted: SecondaryMap::new(),
        is_first_run: !context.is_rerun(),
    };
    // Only what is still called is searched, so no copy is made for a function that is about to go.
    let mut work: Vec<Func> = references.bottom_up().iter().copied().filter(|&func| references.escapes(func)).collect();
    let mut searched = SecondaryMap::<Func, bool>::new();
    while let Some(func) = work.pop() {
        if !std::mem::replace(&mut searched[func], true) {
            // Each search may inline copies, and so show more calls.
            if context.repeats().all(|_| specializer.search(module, context, func)) {
                context.ran_out_of_repeats(&module[func]);
            }
            let Some(body) = &module[func].body else { continue };
            work.extend(body.blocks().rev().filter_map(|block| direct_callee(&body[block].terminator)));
        }
    }
    // Each function that has a twin has been touched, so this folds them all.
    settle(module, context);
    module.remove_constant(never);
    if !specializer.copies.is_empty() {
        remove_dead_signatures(module, context);
    }
}

/// Where a copy came from.
#[derive(Clone)]
struct Lineage {
    /// The function, itself no copy, that it stands for.
    origin: Func,
    /// The function whose call asked for it.
    parent: Func,
    request: Request,
}

struct Specializer<'a, C> {
    twins: Twins,
    references: &'a References,
    cleaner: C,
    interests: Interests,
    types: TypeFacts,
    /// The copy for each request, unless it turned out not to pay.
    copies: FxHashMap<Request, Option<Func>>,
    lineages: SecondaryMap<Func, Option<Lineage>>,
    /// How many of each origin's copies count against the budget `clones`.
    counted: SecondaryMap<Func, usize>,
    is_first_run: bool,
}

impl<C: Cleaner> Specializer<'_, C> {
    /// Sends the calls of `caller` to copies, and says whether any went.
    fn search(&mut self, module: &mut Module, context: &mut Context, caller: Func) -> bool {
        let mut chosen = Vec::new();
        for (is_counted, candidate) in self.candidates(module, context, caller) {
            let copy = match self.copies.get(&candidate.request) {
                Some(&copy) => copy,
                None => self.copy(module, context, caller, &candidate, is_counted),
            };
            chosen.extend(copy.map(|copy| (candidate, copy)));
        }
        if chosen.is_empty() {
            return false;
        }
        edit(module, caller, |_, body| chosen.into_iter().for_each(|(candidate, copy)| candidate.redirect(body, copy)));
        self.cleaner.clean(module, context, caller);
        context.touch(caller);
        true
    }

    /// The calls that could go to a copy, and whether a new one would count against `clones`. See Note: growth.
    fn candidates(&mut self, module: &Module, context: &mut Context, caller: Func) -> Vec<(bool, Candidate)> {
        let Some(body) = module[caller].body.as_ref().filter(|_| !spares_code(&module[caller])) else {
            return Vec::new();
        };
        let is_promising = |callee: Func| !module[callee].attributes.cold && self.interests.has_any(callee);
        let blocks: Vec<_> =
            body.blocks().filter(|&block| direct_callee(&body[block].terminator).is_some_and(is_promising)).collect();
        if blocks.is_empty() {
            return Vec::new();
        }
        let cfg = Cfg::new(body);
        let known = Known::with_twins(module, body, &cfg, self.twins);
        let uses = count_uses(body);
        let mut candidates = Vec::new();
        for block in blocks {
            let mut types = std::mem::take(&mut self.types);
            let mut reader = Reader {
                module,
                body,
                known: &known,
                interests: &self.interests,
                types: &mut types,
                block,
                enters_recursive_types: self.is_first_run,
                visits_left: 0,
                was_cut_short: false,
            };
            if let Some(candidate) = Candidate::read(&mut reader, &uses, None) {
                match self.outgrown(caller, &candidate.request) {
                    None => candidates.push((!candidate.request.knows_code(), candidate)),
                    earlier => candidates.extend(Candidate::read(&mut reader, &uses, earlier).map(|it| (true, it))),
                }
            }
            if reader.was_cut_short {
                context.missed(&module[caller], body[block].loc, pattern::cut_short());
            }
            self.types = types;
        }
        candidates
    }

    /// The patterns of the nearest ancestor of `caller` that a new copy for `request` would grow out of.
    fn outgrown(&self, caller: Func, request: &Request) -> Option<&[Pattern]> {
        let origin = self.origin(request.callee);
        let mut relatives = self.ancestors(caller).filter(|&ancestor| self.origin(ancestor) == origin);
        let outgrown = relatives.find_map(|relative| match &self.lineages[relative] {
            Some(Lineage { request: earlier, .. }) if earlier.callee == request.callee => {
                request.grows_from(earlier).then_some(&earlier.patterns[..])
            }
            _ => Some(&[]),
        });
        outgrown.filter(|_| !self.copies.contains_key(request))
    }

    fn origin(&self, func: Func) -> Func {
        self.lineages[func].as_ref().map_or(func, |lineage| lineage.origin)
    }

    fn ancestors(&self, func: Func) -> impl Iterator<Item = Func> {
        std::iter::successors(Some(func), |&func| Some(self.lineages[func].as_ref()?.parent))
    }

    fn copy(
        &mut self,
        module: &mut Module,
        context: &mut Context,
        caller: Func,
        candidate: &Candidate,
        is_counted: bool,
    ) -> Option<Func> {
        let request = &candidate.request;
        let origin = self.origin(request.callee);
        let before = size(module[request.callee].body.as_ref()?);
        // A copy starts by building its patterns again, and whatever it passes on whole stays built.
        let cost = before + request.patterns.iter().map(|pattern| pattern.nodes().count() - 1).sum::<usize>();
        let refusal = if before > context.budgets().clone_size {
            Some("it is larger than the budget `clone-size`")
        } else if is_counted && self.counted[origin] >= context.budgets().clones {
            Some("it has as many copies as the budget `clones` allows")
        } else if self.ancestors(caller).count() > MAX_LINEAGE {
            Some("the chain of copies that leads here is too long")
        } else {
            (!context.growth.spend(caller, cost)).then_some("the budget `growth` is spent")
        };
        if let Some(reason) = refusal {
            context.missed(
                &module[caller],
                candidate.loc,
                format!("`@{}` is not specialized: {reason}", module[origin].name),
            );
            return None;
        }
        let copy = module.add_function(request.instantiate(module, &module[origin].name, self.twins));
        context.growth.share(copy, caller);
        self.cleaner.adopt(copy, request.callee);
        self.cleaner.clean(module, context, copy);
        let after = module[copy].body.as_ref().map_or(0, size);
        let is_cheap = after <= SMALL_COPY || after * SHED_PART <= before * (SHED_PART - 1);
        let pays = request.knows_code() || request.saves_allocation() || is_cheap;
        self.copies.insert(request.clone(), pays.then_some(copy));
        if !pays {
            module.remove_function(copy);
            context.growth.refund(caller, cost);
            return None;
        }
        context.growth.refund(caller, cost.saturating_sub(after));
        context.done(
            &module[caller],
            candidate.loc,
            format!("specialized `@{}` as `@{}`", module[origin].name, module[copy].name),
        );
        context.touch(copy);
        self.lineages[copy] = Some(Lineage { origin, parent: caller, request: request.clone() });
        self.counted[origin] += usize::from(is_counted);
        self.interests.update(module, copy);
        if self.references.breaks_cycle(origin) {
            // It does not call itself until it has been searched, so a further copy might only peel it.
            self.interests.forget_params(copy);
        }
        Some(copy)
    }
}
