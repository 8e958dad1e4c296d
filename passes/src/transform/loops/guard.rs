//! The test before a versioned loop: linear conditions, computed so that nothing in them wraps.

use groat_ir::{BinaryOp, CompareOp, ConvertOp, Local, Op, Type, Value};

use crate::analysis::{Interval, Linear, Place, Ranges};
use crate::edit::Cursor;

/// A local with wider bounds than a length is first tested to be [`MODEST`], if arithmetic is done on it.
const WIDEST: Interval = Interval::new(-1 << 58, 1 << 58);
const MODEST: Interval = Interval::new(-1 << 48, 1 << 48);

#[derive(Clone, Default)]
pub(super) struct Guard {
    modest: Vec<Local>,
    conditions: Vec<Linear>,
}

impl Guard {
    /// How many comparisons it makes.
    pub(super) fn size(&self) -> usize {
        self.modest.len() + self.conditions.len()
    }

    /// Adds a condition to a guard at `place`. Fails if it cannot be computed, or could never be met.
    pub(super) fn add(&mut self, condition: Linear, ranges: &Ranges, place: Place) -> Option<()> {
        let bounds = |local: Local| ranges.intervals.at(local.into(), place);
        if self.conditions.iter().any(|other| ranges.implies(other, &condition, place)) {
            return Some(());
        }
        if !is_comparison(&condition) {
            for &(local, _) in condition.terms() {
                if !WIDEST.contains(bounds(local)) && !self.modest.contains(&local) {
                    self.modest.push(local);
                }
            }
            let tested = |local| if WIDEST.contains(bounds(local)) { bounds(local) } else { MODEST };
            let (least, greatest) = condition.extremes(tested);
            if least >= 0 {
                return Some(());
            }
            // Only the whole sum need fit, since what wraps on the way there wraps back.
            i64::try_from(least).ok().and(i64::try_from(greatest).ok().filter(|&greatest| greatest >= 0))?;
        }
        self.conditions.retain(|other| !ranges.implies(&condition, other, place));
        self.conditions.push(condition);
        Some(())
    }

    /// Computes whether every condition is met.
    pub(super) fn emit(&self, at: &mut Cursor) -> Value {
        let mut tests = Vec::new();
        for &local in &self.modest {
            let value = wide(at, local);
            tests.push(compare(at, CompareOp::SGe, value, number(at, MODEST.low)));
            tests.push(compare(at, CompareOp::SLe, value, number(at, MODEST.high)));
        }
        tests.extend(self.conditions.iter().map(|condition| test(at, condition)));
        let all = tests.into_iter().reduce(|all, test| at.emit(Op::Binary(BinaryOp::And), [all, test], Type::BOOL));
        all.unwrap_or_else(|| at.module.literal(true).into())
    }
}

/// Whether it compares a local with another or with a literal, and needs no arithmetic.
fn is_comparison(condition: &Linear) -> bool {
    match condition.terms() {
        [(_, 1 | -1)] => condition.constant().unsigned_abs() <= i64::MAX as u128,
        [(_, 1), (_, -1)] | [(_, -1), (_, 1)] => matches!(condition.constant(), 0 | -1),
        _ => false,
    }
}

fn test(at: &mut Cursor, condition: &Linear) -> Value {
    let constant = condition.constant() as i64;
    let (op, left, right) = match *condition.terms() {
        [(local, 1)] if is_comparison(condition) => (CompareOp::SGe, wide(at, local), number(at, -constant)),
        [(local, -1)] if is_comparison(condition) => (CompareOp::SLe, wide(at, local), number(at, constant)),
        [(high, 1), (low, -1)] | [(low, -1), (high, 1)] if is_comparison(condition) => {
            (if constant == 0 { CompareOp::SLe } else { CompareOp::SLt }, wide(at, low), wide(at, high))
        }
        _ => {
            let sum = condition.terms().iter().fold(number(at, constant), |sum, &(local, factor)| {
                let factors = [wide(at, local), number(at, factor.abs())];
                let term = at.emit(Op::Binary(BinaryOp::Mul), factors, Type::I64);
                at.emit(Op::Binary(if factor > 0 { BinaryOp::Add } else { BinaryOp::Sub }), [sum, term], Type::I64)
            });
            (CompareOp::SGe, sum, number(at, 0))
        }
    };
    compare(at, op, left, right)
}

fn number(at: &Cursor, number: i64) -> Value {
    at.module.literal(number).into()
}

fn compare(at: &mut Cursor, op: CompareOp, left: Value, right: Value) -> Value {
    at.emit(Op::Compare(op), [left, right], Type::BOOL)
}

/// The `i64` that a local stands for in a linear form. A sequence that the loop does not use got into the form through
/// an earlier `length`, whose result `simplify` reuses, so the guard keeps no sequence alive.
fn wide(at: &mut Cursor, local: Local) -> Value {
    match at.body[local].ty {
        Type::I64 => local.into(),
        ty if ty.is_scalar() => at.emit(Op::Convert(ConvertOp::SExt), [local.into()], Type::I64),
        _ => at.emit(Op::Length, [local.into()], Type::I64),
    }
}
