//! What a test or a built-in check says about two integers.

use cranelift_entity::SecondaryMap;
use groat_ir::{BinaryOp, Block, Body, Cfg, CompareOp, Inst, Literal, Local, Module, Op, Terminator, UnaryOp, Value};
use smallvec::SmallVec;

use crate::analysis::Place;

/// How many parts of a compound condition are looked at. They may be shared, and so exponentially many.
const MAX_PARTS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Equal,
    Unequal,
    /// `left < right`, or `<=` if it is not strict.
    Less {
        strict: bool,
        signed: bool,
    },
    /// The signed operation does not wrap.
    Fits(BinaryOp),
}

#[derive(Clone, Copy)]
pub(crate) struct Relation {
    pub(crate) kind: Kind,
    pub(crate) left: Value,
    pub(crate) right: Value,
}

pub(crate) type Relations = SmallVec<[Relation; 2]>;

impl Relation {
    /// What it means for a comparison of integers to give `answer`.
    pub(crate) fn of_comparison(module: &Module, body: &Body, inst: &Inst, answer: bool) -> Option<Self> {
        use CompareOp::*;
        let (Op::Compare(op), &[x, y]) = (inst.op, &inst.args[..]) else { return None };
        module.type_of(body, x).int_width()?;
        let less = |left, right, strict: bool| {
            let (left, right) = if answer { (left, right) } else { (right, left) };
            (Kind::Less { strict: strict == answer, signed: matches!(op, SLt | SLe | SGt | SGe) }, left, right)
        };
        let (kind, left, right) = match op {
            Eq | Ne => (if answer == (op == Eq) { Kind::Equal } else { Kind::Unequal }, x, y),
            SLt | ULt | USubOverflows => less(x, y, true),
            SLe | ULe => less(x, y, false),
            SGt | UGt => less(y, x, true),
            SGe | UGe => less(y, x, false),
            SAddOverflows if !answer => (Kind::Fits(BinaryOp::Add), x, y),
            SSubOverflows if !answer => (Kind::Fits(BinaryOp::Sub), x, y),
            SMulOverflows if !answer => (Kind::Fits(BinaryOp::Mul), x, y),
            _ => return None,
        };
        Some(Self { kind, left, right })
    }

    /// What an instruction needs so as not to trap, and so what holds after it.
    pub(crate) fn of_check(module: &Module, body: &Body, inst: &Inst) -> Option<Self> {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let zero = |like| Some(module.literal(Literal::Int(module.type_of(body, like).int_width()?, 0)).into());
        let (kind, left, right) = match (inst.op, &inst.args[..]) {
            (Op::Load | Op::Store, &[sequence, index, ..]) => {
                (Kind::Less { strict: true, signed: false }, index, sequence)
            }
            (Op::NewArray, &[length, _]) => (Kind::Less { strict: false, signed: true }, zero(length)?, length),
            (Op::Binary(SDiv | SRem | UDiv | URem), &[_, divisor]) => (Kind::Unequal, divisor, zero(divisor)?),
            _ => return None,
        };
        Some(Self { kind, left, right })
    }
}

/// Where each local is defined. A parameter is at the start of its block, and a result after its instruction.
pub(super) struct Definitions<'a> {
    module: &'a Module,
    body: &'a Body,
    places: SecondaryMap<Local, Place>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(module: &'a Module, body: &'a Body) -> Self {
        let mut places = SecondaryMap::with_default(Place::start(Block::ENTRY));
        places.resize(body.locals().len());
        for block in body.blocks() {
            body[block].params.iter().for_each(|&param| places[param] = Place::start(block));
            for (place, inst) in Place::each(body, block) {
                inst.result.into_iter().for_each(|result| places[result] = place.next());
            }
        }
        Self { module, body, places }
    }

    pub(super) fn place(&self, local: Local) -> Place {
        self.places[local]
    }

    pub(super) fn inst(&self, value: Value) -> Option<&'a Inst> {
        let Place { block, index } = self.places[value.local()?];
        Some(&self.body[block].insts[index.checked_sub(1)?])
    }

    /// What holds when `condition` is `answer`, and whether that is also enough to make it so.
    pub(super) fn meaning(&self, condition: Value, answer: bool) -> (Relations, bool) {
        let (mut relations, mut complete) = (Relations::new(), true);
        let mut parts = SmallVec::<[(Value, bool); 4]>::from_slice(&[(condition, answer)]);
        for _ in 0..MAX_PARTS {
            let Some((part, answer)) = parts.pop() else { break };
            let inst = self.inst(part);
            match (inst.map(|inst| (inst.op, &inst.args[..])), answer) {
                (Some((Op::Unary(UnaryOp::Not), &[inner])), _) => parts.push((inner, !answer)),
                (Some((Op::Binary(BinaryOp::And), both)), true) | (Some((Op::Binary(BinaryOp::Or), both)), false) => {
                    parts.extend(both.iter().map(|&inner| (inner, answer)));
                }
                _ => match inst.and_then(|inst| Relation::of_comparison(self.module, self.body, inst, answer)) {
                    Some(relation) => relations.push(relation),
                    None => complete = false,
                },
            }
        }
        (relations, complete && parts.is_empty())
    }

    /// What the one edge into `block` shows.
    pub(super) fn on_entry(&self, cfg: &Cfg, block: Block) -> Relations {
        match cfg.predecessors(block) {
            &[from] => match &self.body[from].terminator {
                Terminator::Branch { condition, then, .. } => self.meaning(*condition, then.block == block).0,
                _ => Relations::new(),
            },
            _ => Relations::new(),
        }
    }

    /// If `block` ends in a frontend's own check: the answer that lets the program go on.
    pub(super) fn expected(&self, block: Block) -> Option<bool> {
        let Terminator::Branch { condition, then, otherwise } = &self.body[block].terminator else { return None };
        let ends = |block: Block| matches!(self.body[block].terminator, Terminator::Throw(_) | Terminator::Trap(_));
        let fails = |block: Block| match &self.body[block].terminator {
            call @ Terminator::Call(_) => call.edges().next().is_some_and(|next| ends(next.block)),
            _ => ends(block),
        };
        // Under a handler the failing side is only a jump, so these are known by their test.
        let is_check = |relation: &Relation| match relation.kind {
            Kind::Less { strict: true, signed: false } | Kind::Fits(_) => true,
            Kind::Less { .. } | Kind::Equal | Kind::Unequal => false,
        };
        match (fails(then.block), fails(otherwise.block)) {
            (true, false) => Some(false),
            (false, true) => Some(true),
            _ => [false, true].into_iter().find(|&answer| self.meaning(*condition, answer).0.iter().any(is_check)),
        }
    }
}
