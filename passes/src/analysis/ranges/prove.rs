//! Proves that a linear form is not negative, by removing its latest local again and again.
//!
//! A local goes by a fact that bounds it on the right side, or, if it is a block's parameter, by proving the goal of
//! what each jump passes. At a loop's header that is induction: the goal may be assumed of the turn before.

use groat_ir::{Block, Local, Op, Terminator};

use super::{Interval, Kind, Linear, Ranges, Relation};
use crate::analysis::Place;

/// How many locals one proof may remove, which bounds the recursion.
const MAX_DEPTH: usize = 10;

/// How many steps a search may take. Most ordinary tests go both ways, so a long search there is mostly wasted.
const THOROUGH: usize = 200;
const BRIEF: usize = 6;

/// How many of the nearest facts about a local are tried, and how many jumps into its block. Each multiplies the search.
const MAX_FACTS: usize = 12;
const MAX_JUMPS: usize = 8;

/// An interval wider than this comes from a type or from widening, and a condition built on it would never be met.
const MAX_PLAUSIBLE: u64 = 1 << 24;

/// A loop before which conditions can be tested.
#[derive(Clone, Copy)]
struct Guarded<'a> {
    entry: Place,
    is_inside: &'a dyn Fn(Block) -> bool,
    /// Whether to use what other checks show. `i < length(a)` leads to `length(a) <= length(b)`, which asks too much.
    trusts_checks: bool,
}

struct Search<'a> {
    ranges: &'a Ranges<'a>,
    fuel: usize,
    /// The goals that hold, by induction, in what a header dominates.
    hypotheses: Vec<(Block, Linear)>,
    /// The facts that led to the present goal.
    used: Vec<usize>,
    guarded: Option<Guarded<'a>>,
    conditions: Vec<Linear>,
}

impl Ranges<'_> {
    /// Whether `relation` is sure to hold at `place`, where both its sides must be in scope.
    pub(crate) fn proves(&self, relation: Relation, place: Place) -> bool {
        self.is_evident(relation, place) || self.search(relation, place, None, THOROUGH).is_some()
    }

    /// The same, but it gives up soon.
    pub(crate) fn readily_proves(&self, relation: Relation, place: Place) -> bool {
        self.is_evident(relation, place) || self.search(relation, place, None, BRIEF).is_some()
    }

    /// Inequalities over what is in scope at `entry`, the one way into a loop, under which `relation` holds at
    /// `place` in every turn.
    pub(crate) fn conditions(
        &self,
        relation: Relation,
        place: Place,
        entry: Place,
        is_inside: &dyn Fn(Block) -> bool,
    ) -> Option<Vec<Linear>> {
        let attempt =
            |trusts_checks| self.search(relation, place, Some(Guarded { entry, is_inside, trusts_checks }), THOROUGH);
        attempt(false).or_else(|| attempt(true))
    }

    fn is_evident(&self, Relation { kind, left, right }: Relation, place: Place) -> bool {
        let (x, y) = (self.intervals.at(left, place), self.intervals.at(right, place));
        match kind {
            Kind::Equal => x == y && x.single().is_some(),
            Kind::Unequal => x.high < y.low || y.high < x.low,
            Kind::Less { strict, signed } => (signed || x.low >= 0) && (x.high < y.low || !strict && x.high == y.low),
            Kind::Fits(op) => {
                let width = self.intervals.module.type_of(self.intervals.body, left).int_width();
                width.and_then(|width| Interval::without_wrapping(op, x, y, width)).is_some()
            }
        }
    }

    /// Whether `goal` is sure to hold at `place` if `condition` does.
    pub(crate) fn implies(&self, condition: &Linear, goal: &Linear, place: Place) -> bool {
        goal.clone().minus(condition).is_some_and(|rest| self.search_all(&[rest], place, None, BRIEF).is_some())
    }

    fn search(&self, relation: Relation, place: Place, guarded: Option<Guarded>, steps: usize) -> Option<Vec<Linear>> {
        let attempt = |relation| self.search_all(&self.inequalities(relation)?, place, guarded, steps);
        let swapped = Relation { left: relation.right, right: relation.left, ..relation };
        attempt(relation).or_else(|| if relation.kind == Kind::Unequal { attempt(swapped) } else { None })
    }

    fn search_all(
        &self,
        goals: &[Linear],
        place: Place,
        guarded: Option<Guarded>,
        steps: usize,
    ) -> Option<Vec<Linear>> {
        let (hypotheses, used, conditions) = Default::default();
        let fuel = self.fuel.get().min(steps);
        let mut search = Search { ranges: self, fuel, hypotheses, used, guarded, conditions };
        let proved = search.all(goals, |search, goal| search.holds(goal, place, MAX_DEPTH));
        self.fuel.set(self.fuel.get() - (fuel - search.fuel));
        proved.then_some(search.conditions)
    }
}

impl Search<'_> {
    /// Whether every case can be proved. If not, their conditions are dropped.
    fn all<T>(&mut self, cases: impl IntoIterator<Item = T>, mut prove: impl FnMut(&mut Self, T) -> bool) -> bool {
        let kept = self.conditions.len();
        let proved = cases.into_iter().all(|case| prove(self, case));
        self.conditions.truncate(if proved { usize::MAX } else { kept });
        proved
    }

    fn holds(&mut self, goal: &Linear, place: Place, depth: usize) -> bool {
        let ranges = self.ranges;
        let (least, greatest) = goal.extremes(|local| ranges.intervals.at(local.into(), place));
        let Some(&(local, _)) = goal.terms().last().filter(|_| least < 0 && greatest >= 0) else { return least >= 0 };
        if let Some(guarded) = self.guarded.filter(|guarded| !(guarded.is_inside)(ranges.home(local))) {
            return self.require(goal, guarded.entry);
        }
        if depth == 0 || self.fuel == 0 {
            return false;
        }
        self.fuel -= 1;
        self.by_hypothesis(goal, local, place, depth - 1)
            || self.by_test(goal, local, place, depth - 1)
            || ranges.definition_facts(local).is_some_and(|facts| {
                facts.iter().any(|fact| self.by_fact(goal, local, &fact.holds, &fact.given, place, depth - 1))
            })
            || self.by_cases(goal, local, place, depth - 1)
            || self.by_interval(goal, local, place, depth - 1)
    }

    /// Makes a goal that does not change in the loop a condition, unless it is known either way.
    fn require(&mut self, goal: &Linear, entry: Place) -> bool {
        // The hypotheses rest on the conditions, so they say nothing of earlier runs of the loop.
        let (hypotheses, used, conditions) = Default::default();
        let mut plain =
            Search { ranges: self.ranges, fuel: self.fuel / 2, hypotheses, used, guarded: None, conditions };
        self.fuel -= plain.fuel;
        let proved = plain.holds(goal, entry, MAX_DEPTH);
        let refuted = !proved && goal.times(-1).is_none_or(|negated| plain.holds(&negated.offset(-1), entry, 2));
        self.fuel += plain.fuel;
        self.conditions.extend((!proved && !refuted).then(|| goal.clone()));
        !refuted
    }

    fn by_fact(
        &mut self,
        goal: &Linear,
        local: Local,
        fact: &Linear,
        given: &[Linear],
        at: Place,
        depth: usize,
    ) -> bool {
        let Some(rest) = goal.eliminate(local, fact) else { return false };
        self.all([&rest].into_iter().chain(given), |search, goal| search.holds(goal, at, depth))
    }

    fn by_hypothesis(&mut self, goal: &Linear, local: Local, place: Place, depth: usize) -> bool {
        (0..self.hypotheses.len()).rev().any(|number| {
            let (header, hypothesis) = &self.hypotheses[number];
            *header == self.ranges.home(local) && self.by_fact(goal, local, &hypothesis.clone(), &[], place, depth)
        })
    }

    fn by_test(&mut self, goal: &Linear, local: Local, place: Place, depth: usize) -> bool {
        let ranges = self.ranges;
        ranges.mentions.at(ranges.intervals.cfg, local, place).take(MAX_FACTS).any(|&number| {
            let fact = &ranges.facts[number];
            if self.used.contains(&number) || fact.from_check && self.guarded.is_some_and(|g| !g.trusts_checks) {
                return false;
            }
            self.used.push(number);
            let proved = self.by_fact(goal, local, &fact.holds, &fact.given, place, depth);
            self.used.pop();
            proved
        })
    }

    fn by_interval(&mut self, goal: &Linear, local: Local, place: Place, depth: usize) -> bool {
        let Interval { low, high } = self.ranges.intervals.at(local.into(), place);
        let bound = if goal.factor(local) > 0 { low } else { high };
        let rest = goal.substitute(|other| Some(if other == local { bound.into() } else { other.into() }));
        let plausible =
            if self.guarded.is_some() { high.abs_diff(low) <= MAX_PLAUSIBLE } else { bound.unsigned_abs() >> 62 == 0 };
        plausible && rest.is_some_and(|rest| self.holds(&rest, place, depth))
    }

    /// Proves the goal for each value that `local` is chosen from. Its other locals are earlier, so they are the same
    /// at each jump, or else are parameters of the same block.
    fn by_cases(&mut self, goal: &Linear, local: Local, place: Place, depth: usize) -> bool {
        let ranges = self.ranges;
        if let Some(inst) = ranges.definition(local.into()) {
            let case = |value| goal.substitute(|other| ranges.form(if other == local { value } else { other.into() }));
            return inst.op == Op::Select
                && self.all(&inst.args[1..], |search, &arg| case(arg).is_some_and(|c| search.holds(&c, place, depth)));
        }
        let (body, block) = (ranges.intervals.body, ranges.home(local));
        let jumps = ranges.intervals.cfg.predecessors(block);
        let repeats = self.hypotheses.iter().filter(|(header, _)| *header == block).count();
        if !(2..=MAX_JUMPS).contains(&jumps.len()) || repeats >= 2 {
            return false;
        }
        let (used, assumed) = (std::mem::take(&mut self.used), self.hypotheses.len());
        self.hypotheses.extend(ranges.intervals.cfg.is_header(block).then(|| (block, goal.clone())));
        let proved = self.all(jumps, |search, &from| {
            let Terminator::Jump(edge) = &body[from].terminator else { return false };
            let passed = |local| body[block].params.binary_search(&local).map_or(local.into(), |at| edge.args[at]);
            let goal = goal.substitute(|local| ranges.form(passed(local)));
            goal.is_some_and(|goal| search.holds(&goal, Place::end(body, from), depth))
        });
        self.hypotheses.truncate(assumed);
        self.used = used;
        proved
    }
}
