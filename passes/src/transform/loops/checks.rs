//! Settles the comparisons, checks and divisions that ranges decide.

use groat_ir::{BinaryOp, Body, Inst, Literal, Module, Op, Terminator, Value};

use crate::analysis::{Effects, Kind, Loops, Place, Ranges, Relation};
use crate::edit::assign;

/// What is known of the instruction or branch at a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    /// Its built-in check passes.
    Passes,
    /// The comparison, or the branch's condition, has this answer.
    Answer(bool),
    /// Neither operand of the division is negative.
    Unsigned,
}

#[derive(Default)]
pub(super) struct Settled {
    verdicts: Vec<(Place, Verdict)>,
}

pub(super) fn settle(module: &Module, body: &Body, ranges: &Ranges) -> Settled {
    let mut settled = Settled::default();
    for block in body.blocks() {
        let is_check = ranges.frontend_check(block).is_some();
        let decide = |comparison: &Inst, place| {
            let holds = |answer| match Relation::of_comparison(module, body, comparison, answer) {
                Some(relation) if is_check => ranges.proves(relation, place),
                Some(relation) => ranges.readily_proves(relation, place),
                None => false,
            };
            [false, true].into_iter().find(|&answer| holds(answer)).map(|answer| (place, Verdict::Answer(answer)))
        };
        let condition = match body[block].terminator {
            Terminator::Branch { condition, .. } => Some(condition),
            _ => None,
        };
        for (place, inst) in Place::each(body, block) {
            if Effects::of(module, inst).any(Effects::TRAPS)
                && Relation::of_check(module, body, inst).is_some_and(|check| ranges.proves(check, place))
            {
                settled.verdicts.push((place, Verdict::Passes));
            }
            settled.division(module, body, ranges, inst, place);
            if inst.result.map(Value::from) != condition {
                settled.verdicts.extend(decide(inst, place));
            }
        }
        let comparison = condition.and_then(|condition| ranges.definition(condition));
        settled.verdicts.extend(comparison.and_then(|comparison| decide(comparison, Place::end(body, block))));
    }
    settled
}

impl Settled {
    fn division(&mut self, module: &Module, body: &Body, ranges: &Ranges, inst: &Inst, place: Place) {
        use BinaryOp::{SDiv, SRem};
        let (Op::Binary(SDiv | SRem), Some(result)) = (inst.op, inst.result) else { return };
        let Some(width) = body[result].ty.int_width() else { return };
        let (kind, left) = (Kind::Less { strict: false, signed: true }, module.literal(Literal::Int(width, 0)).into());
        if inst.args.iter().all(|&right| ranges.proves(Relation { kind, left, right }, place)) {
            self.verdicts.push((place, Verdict::Unsigned));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.verdicts.is_empty()
    }

    /// Whether the check or branch at `place` is gone.
    pub(super) fn removes(&self, place: Place) -> bool {
        let first = self.verdicts.partition_point(|&(at, _)| at < place);
        self.verdicts.get(first).is_some_and(|&(at, verdict)| at == place && verdict != Verdict::Unsigned)
    }

    /// Whether a branch in a loop is gone, so that what lay behind it may now be hoisted.
    pub(super) fn opens_hoisting(&self, body: &Body, loops: &Loops) -> bool {
        self.verdicts.iter().any(|&(place, _)| place == Place::end(body, place.block) && loops.depth(place.block) > 0)
    }

    /// Every place stays what it was.
    pub(super) fn apply(&self, module: &Module, body: &mut Body) {
        self.verdicts.iter().for_each(|&(place, verdict)| apply(module, body, place, verdict));
    }
}

pub(super) fn apply(module: &Module, body: &mut Body, place: Place, verdict: Verdict) {
    let block = &mut body[place.block];
    match (block.insts.get_mut(place.index), verdict) {
        (Some(inst), Verdict::Passes) => inst.unchecked = true,
        (Some(inst), Verdict::Answer(answer)) => {
            let result = inst.result.expect("a comparison has a result");
            *inst = assign(module, result, module.literal(answer).into(), inst.loc);
        }
        (Some(inst), Verdict::Unsigned) => {
            let divides = inst.op == Op::Binary(BinaryOp::SDiv);
            inst.op = Op::Binary(if divides { BinaryOp::UDiv } else { BinaryOp::URem });
            if let Some(Literal::Int(width, divisor)) = module.as_literal(inst.args[1])
                && divisor.count_ones() == 1
            {
                let (op, operand) =
                    if divides { (BinaryOp::UShr, divisor.ilog2().into()) } else { (BinaryOp::And, divisor - 1) };
                (inst.op, inst.args[1], inst.unchecked) =
                    (Op::Binary(op), module.literal(Literal::Int(width, operand)).into(), false);
            }
        }
        (None, _) => {
            if let Terminator::Branch { condition, .. } = &mut block.terminator {
                *condition = module.literal(verdict == Verdict::Answer(true)).into();
            }
        }
    }
}
