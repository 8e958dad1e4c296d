//! Copies a loop without its checks, behind a test that shows that they would all pass.
//!
//! When the test fails the original loop runs, and fails in the right turn, with the earlier effects done.

use groat_ir::{Block, Body, Cfg, Edge, Func, Loc, Module, Op, Terminator, repair_ssa};
use rustc_hash::{FxHashMap, FxHashSet};

use super::checks::{self, Settled, Verdict};
use super::guard::Guard;
use super::hoist::preheader;
use crate::analysis::{Effects, Kind, Loop, Loops, Place, Ranges, Relation};
use crate::context::Context;
use crate::edit::{Cursor, afford_versions, copy_blocks, loop_size};

/// A check must be at least this share of a loop, or its removal would not be noticed.
const SIZE_PER_CHECK: usize = 40;

/// A guard runs each time that its loop starts, and more comparisons than this would outweigh a short loop.
const MAX_GUARD: usize = 16;

type Refusals = Vec<(Loc, String)>;

struct Check {
    place: Place,
    loc: Loc,
    needs: Vec<Relation>,
    verdict: Verdict,
}

pub(super) struct Version {
    original: Loop,
    preheader: Block,
    guard: Guard,
    removed: Vec<Check>,
}

pub(super) struct Planner<'a> {
    pub(super) module: &'a Module,
    pub(super) func: Func,
    pub(super) body: &'a Body,
    pub(super) cfg: &'a Cfg,
    pub(super) loops: &'a Loops,
    pub(super) ranges: &'a Ranges<'a>,
    pub(super) may_copy: bool,
}

impl Planner<'_> {
    /// `fallbacks` are the headers of the loops that only run when a guard has failed.
    pub(super) fn plan(
        &self,
        context: &mut Context,
        settled: &Settled,
        fallbacks: &[Block],
        stay: &mut Refusals,
    ) -> Vec<Version> {
        let fallbacks: FxHashSet<Loop> = fallbacks.iter().filter_map(|&it| self.loops.headed_by(it)).collect();
        let candidates =
            self.loops.inside_out().filter(|&this| self.loops.is_innermost(this) && !fallbacks.contains(&this));
        candidates.filter_map(|this| self.plan_loop(context, this, settled, stay)).collect()
    }

    fn plan_loop(&self, context: &mut Context, this: Loop, settled: &Settled, stay: &mut Refusals) -> Option<Version> {
        let preheader = preheader(self.cfg, self.loops.header(this));
        let mut version = Version { original: this, preheader, guard: Guard::default(), removed: Vec::new() };
        let blocks = self.loops.blocks(this);
        let mut stays = |check: &Check, why: &str| stay.push((check.loc, format!("{} stays: {why}", check.noun())));
        for check in blocks.iter().flat_map(|&block| self.checks(block)).filter(|check| !settled.removes(check.place)) {
            match self.extend(&version, &check) {
                Some(guard) => {
                    version.guard = guard;
                    version.removed.push(check);
                }
                None if check.is_evident() => stays(&check, "no test before the loop can show that it passes"),
                None => {}
            }
        }
        if version.removed.is_empty() {
            return None;
        }
        let size = loop_size(self.body, blocks);
        let verdict = match self.may_copy && size <= version.removed.len() * SIZE_PER_CHECK {
            true => afford_versions(context, (self.func, self.body), blocks, size + version.guard.size()),
            false => Err("a copy of the loop would gain little"),
        };
        let Err(refusal) = verdict else {
            let message = |check: &Check| format!("{} is made once, before the loop", check.noun());
            version.removed.iter().for_each(|check| context.done(&self.module[self.func], check.loc, message(check)));
            return Some(version);
        };
        version.removed.iter().for_each(|check| stays(check, refusal));
        None
    }

    fn checks(&self, block: Block) -> impl Iterator<Item = Check> {
        let (module, body) = (self.module, self.body);
        let built_in = Place::each(body, block).filter_map(move |(place, inst)| {
            let counts = inst.op != Op::NewArray && Effects::of(module, inst).any(Effects::TRAPS);
            let needs = vec![Relation::of_check(module, body, inst).filter(|_| counts)?];
            Some(Check { place, loc: inst.loc, needs, verdict: Verdict::Passes })
        });
        built_in.chain(self.ranges.frontend_check(block).map(|(needs, answer)| {
            let (place, loc) = (Place::end(body, block), body[block].loc);
            Check { place, loc, needs: needs.into_vec(), verdict: Verdict::Answer(answer) }
        }))
    }

    /// The guard of `version`, with what `check` needs.
    fn extend(&self, version: &Version, check: &Check) -> Option<Guard> {
        let (mut guard, entry) = (version.guard.clone(), Place::end(self.body, version.preheader));
        let is_inside = |block| self.loops.contains(version.original, block);
        for &relation in &check.needs {
            for condition in self.ranges.conditions(relation, check.place, entry, &is_inside)? {
                guard.add(condition, self.ranges, entry)?;
            }
        }
        (guard.size() <= MAX_GUARD).then_some(guard)
    }
}

impl Check {
    /// Whether it is surely a check, and not a test that happens to end in a throw.
    fn is_evident(&self) -> bool {
        self.verdict == Verdict::Passes || self.noun() != "the check"
    }

    fn noun(&self) -> &'static str {
        match self.needs[0].kind {
            Kind::Less { signed: false, .. } => "the bounds check",
            Kind::Fits(_) => "the overflow check",
            Kind::Unequal if self.verdict == Verdict::Passes => "the check for division by zero",
            _ => "the check",
        }
    }
}

/// Adds the header of each original loop to `fallbacks`.
pub(super) fn apply(module: &Module, body: &mut Body, loops: &Loops, versions: &[Version], fallbacks: &mut Vec<Block>) {
    for Version { original, preheader, guard, removed } in versions {
        let blocks = loops.blocks(*original);
        let copies: FxHashMap<Block, Block> = blocks.iter().copied().zip(copy_blocks(body, blocks)).collect();
        for copy in copies.values() {
            body[*copy]
                .terminator
                .edges_mut()
                .for_each(|edge| edge.block = *copies.get(&edge.block).unwrap_or(&edge.block));
        }
        for check in removed {
            checks::apply(module, body, Place { block: copies[&check.place.block], ..check.place }, check.verdict);
        }
        let Terminator::Jump(otherwise) = body[*preheader].terminator.clone() else { continue };
        body[otherwise.block].name = Some(module.symbol("checked"));
        fallbacks.push(otherwise.block);
        let mut at = Cursor::new(module, body, *preheader);
        let (condition, then) = (guard.emit(&mut at), Edge::new(copies[&otherwise.block], otherwise.args.clone()));
        at.end(Terminator::Branch { condition, then, otherwise });
    }
    if !versions.is_empty() {
        repair_ssa(body);
    }
}
