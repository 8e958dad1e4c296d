//! The linear facts that the tests and definitions of a body give.

use std::cell::Cell;

use cranelift_entity::SecondaryMap;
use groat_ir::{BinaryOp, Block, ConvertOp, Inst, Local, Op, Terminator, UnaryOp, Value};
use smallvec::{SmallVec, smallvec};

use super::intervals::magnitude;
use super::relation::Relations;
use super::{Interval, Intervals, Kind, Linear, Relation};
use crate::analysis::{Place, Scoped};

/// How many steps all searches together may take for each local, so that a large body takes linear time.
const FUEL_PER_LOCAL: usize = 40;
const BASE_FUEL: usize = 20_000;

/// An inequality that holds if those that it is `given` do.
pub(super) struct Fact {
    pub(super) given: Vec<Linear>,
    pub(super) holds: Linear,
    /// Whether it comes from a check that the program means to pass.
    pub(super) from_check: bool,
}

type Facts = SmallVec<[Fact; 2]>;

/// An inequality, after the one that it depends on if there is any.
type Consequence = (Option<Linear>, Linear);

/// Answers questions about the integers of a body in normal form.
pub(crate) struct Ranges<'a> {
    pub(crate) intervals: Intervals<'a>,
    /// The locals that are sure to equal a form over earlier ones. Facts and goals mention only the others.
    forms: SecondaryMap<Local, Option<Box<Linear>>>,
    pub(super) facts: Vec<Fact>,
    pub(super) mentions: Scoped<Local, usize>,
    pub(super) fuel: Cell<usize>,
}

impl<'a> Ranges<'a> {
    pub(crate) fn new(intervals: Intervals<'a>) -> Self {
        let (module, body, cfg) = (intervals.module, intervals.body, intervals.cfg);
        let locals = body.locals().len();
        let fuel = Cell::new(BASE_FUEL + FUEL_PER_LOCAL * locals);
        let (forms, mentions) = (SecondaryMap::with_capacity(locals), Scoped::with_capacity(locals));
        let mut this = Self { intervals, forms, facts: Vec::with_capacity(2 * body.blocks().len()), mentions, fuel };
        for &block in cfg.preorder() {
            for relation in this.intervals.definitions.on_entry(cfg, block) {
                let from_check = this.intervals.definitions.expected(cfg.predecessors(block)[0]).is_some();
                this.learn(relation, Place::start(block), from_check);
            }
            for (place, inst) in Place::each(body, block) {
                if let Some(relation) = Relation::of_check(module, body, inst) {
                    this.learn(relation, place.next(), true);
                }
                if let Some((result, form)) = inst.result.zip(this.exact_form(inst, place.next())) {
                    this.forms[result] = Some(Box::new(form));
                }
            }
        }
        this
    }

    /// The block that defines `local`.
    pub(crate) fn home(&self, local: Local) -> Block {
        self.intervals.definitions.place(local).block
    }

    /// Whatever makes the frontend's check at the end of `block` pass, with the answer that it then gives.
    pub(crate) fn frontend_check(&self, block: Block) -> Option<(Relations, bool)> {
        let definitions = &self.intervals.definitions;
        let Terminator::Branch { condition, .. } = self.intervals.body[block].terminator else { return None };
        let answer = definitions.expected(block)?;
        let (relations, complete) = definitions.meaning(condition, answer);
        complete.then_some((relations, answer))
    }

    /// The instruction that computes `value`.
    pub(crate) fn definition(&self, value: Value) -> Option<&'a Inst> {
        self.intervals.definitions.inst(value)
    }

    pub(super) fn form(&self, value: Value) -> Option<Linear> {
        match value {
            Value::Local(local) => Some(self.forms[local].as_deref().cloned().unwrap_or_else(|| local.into())),
            Value::Const(constant) => magnitude(self.intervals.module, constant).map(Linear::from),
        }
    }

    fn number(&self, value: Value) -> Option<i64> {
        magnitude(self.intervals.module, value.constant()?)
    }

    pub(super) fn limit(&self, value: Value) -> Option<Interval> {
        Interval::of_type(self.intervals.module, self.intervals.module.type_of(self.intervals.body, value))
    }

    /// What an operation would give if it did not wrap.
    fn ideal_binary(&self, op: BinaryOp, x: Value, y: Value) -> Option<Linear> {
        match op {
            BinaryOp::Add => self.form(x)?.plus(1, &self.form(y)?),
            BinaryOp::Sub => self.form(x)?.minus(&self.form(y)?),
            BinaryOp::Mul => self.number(y).and_then(|factor| self.form(x)?.times(factor)),
            BinaryOp::Shl => self.form(x)?.times(self.power(x, y)?),
            _ => None,
        }
    }

    /// The power of two by which a shift of `x` scales it.
    fn power(&self, x: Value, count: Value) -> Option<i64> {
        let power = 1 << self.number(count).filter(|count| (0..62).contains(count))?;
        (power <= self.limit(x)?.high).then_some(power)
    }

    fn ideal(&self, inst: &Inst) -> Option<Linear> {
        match (inst.op, &inst.args[..]) {
            (Op::Binary(op), &[x, y]) => self.ideal_binary(op, x, y),
            (Op::Unary(UnaryOp::Neg), &[x]) => self.form(x)?.times(-1),
            (Op::Convert(ConvertOp::Trunc), &[x]) => self.form(x),
            _ => None,
        }
    }

    fn exact_form(&self, inst: &Inst, place: Place) -> Option<Linear> {
        let limit = self.limit(inst.result?.into())?;
        match (inst.op, &inst.args[..]) {
            (Op::Length | Op::NewArray | Op::Convert(ConvertOp::SExt), &[x, ..]) | (Op::Freeze, &[_, _, x]) => {
                self.form(x)
            }
            (Op::ArrayOf | Op::SliceOf, elements) => Some((elements.len() as i64).into()),
            (Op::Binary(op), &[x, y]) => {
                let width = self.intervals.body[inst.result?].ty.int_width()?;
                Interval::without_wrapping(op, self.intervals.at(x, place), self.intervals.at(y, place), width)?;
                self.ideal_binary(op, x, y)
            }
            (Op::Unary(UnaryOp::Neg), &[x]) if self.intervals.at(x, place).low > limit.low => self.ideal(inst),
            (Op::Convert(ConvertOp::Trunc), &[x]) if limit.contains(self.intervals.at(x, place)) => self.ideal(inst),
            _ => None,
        }
    }

    /// Inequalities that together make `relation` hold. Apart from [`Kind::Unequal`] and unsigned comparisons with a
    /// negative right side, they also follow from it.
    pub(super) fn inequalities(&self, Relation { kind, left, right }: Relation) -> Option<SmallVec<[Linear; 2]>> {
        let gap = || self.form(right)?.minus(&self.form(left)?);
        Some(match kind {
            Kind::Equal => smallvec![gap()?, gap()?.times(-1)?],
            Kind::Unequal => smallvec![gap()?.times(-1)?.offset(-1)],
            Kind::Less { strict, signed: true } => smallvec![gap()?.offset(-i64::from(strict))],
            Kind::Less { strict, signed: false } => smallvec![gap()?.offset(-i64::from(strict)), self.form(left)?],
            Kind::Fits(op) => within(&self.ideal_binary(op, left, right)?, self.limit(left)?)?.into(),
        })
    }

    fn learn(&mut self, relation: Relation, from: Place, from_check: bool) {
        for (given, holds) in self.consequences(relation, from).unwrap_or_default() {
            holds
                .terms()
                .iter()
                .for_each(|term| self.mentions.push(self.intervals.cfg, term.0, from, self.facts.len()));
            self.facts.push(Fact { given: Vec::from_iter(given), holds, from_check });
        }
    }

    fn consequences(&self, relation: Relation, from: Place) -> Option<SmallVec<[Consequence; 2]>> {
        let inequalities = self.inequalities(relation)?;
        let given = match relation.kind {
            Kind::Unequal => {
                let above = inequalities[0].clone().offset(1);
                let sides = [above.times(-1)?, above];
                return Some(sides.into_iter().map(|side| (Some(side.clone()), side.offset(-1))).collect());
            }
            Kind::Less { signed: false, .. } if self.intervals.at(relation.right, from).low < 0 => {
                Some(self.form(relation.right)?)
            }
            _ => None,
        };
        Some(inequalities.into_iter().map(|holds| (given.clone(), holds)).collect())
    }

    /// The facts about `local` that its definition gives.
    pub(super) fn definition_facts(&self, local: Local) -> Option<Facts> {
        use BinaryOp::*;
        let (inst, this) = (self.definition(local.into())?, Linear::from(local));
        let fact = |given: &[&Linear], holds| Fact {
            given: given.iter().map(|&given| given.clone()).collect(),
            holds,
            from_check: false,
        };
        if let Some(ideal) = self.ideal(inst) {
            // Wrapping at the top only lowers a result, and at the bottom only raises it.
            let [below_top, above_bottom] = within(&ideal, self.limit(local.into())?)?;
            let excess = this.minus(&ideal)?;
            return Some(smallvec![fact(&[&above_bottom], excess.times(-1)?), fact(&[&below_top], excess)]);
        }
        let (Op::Binary(op), &[first, second]) = (inst.op, &inst.args[..]) else { return None };
        let (x, y) = (self.form(first)?, self.form(second)?);
        let at_most = |bound: &Linear| bound.clone().minus(&this);
        let quotient = |given: &[&Linear], divisor: i64| {
            let remainder = x.clone().plus(-divisor, &this)?;
            Some(smallvec![fact(given, remainder.times(-1)?.offset(divisor - 1)), fact(given, remainder)])
        };
        match (op, self.number(second)) {
            (SDiv | UDiv, Some(divisor @ 1..)) => quotient(&[&x], divisor),
            (SShr, Some(_)) => quotient(&[], self.power(first, second)?),
            (UShr, Some(_)) => quotient(&[&x], self.power(first, second)?),
            (SDiv, _) => Some(smallvec![fact(&[&x], at_most(&x)?), fact(&[&x, &y], this)]),
            (UDiv | SShr | UShr, _) => Some(smallvec![fact(&[&x], at_most(&x)?), fact(&[&x], this)]),
            (SRem | URem, _) => {
                Some(smallvec![fact(&[&y], at_most(&y)?.offset(-1)), fact(&[&x], at_most(&x)?), fact(&[&x], this)])
            }
            (And, _) => {
                let [of_x, of_y] = [fact(&[&x], at_most(&x)?), fact(&[&y], at_most(&y)?)];
                Some(smallvec![of_y, of_x, fact(&[&y], this.clone()), fact(&[&x], this)])
            }
            _ => None,
        }
    }
}

/// That `form` is not above `limit`, and that it is not below.
fn within(form: &Linear, limit: Interval) -> Option<[Linear; 2]> {
    Some([Linear::from(limit.high).minus(form)?, form.clone().minus(&limit.low.into())?])
}
