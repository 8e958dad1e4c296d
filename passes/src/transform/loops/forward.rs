//! Replaces a load by what was last loaded from or stored to its address, and drops a store of what is there.

use std::mem::take;

use cranelift_entity::SecondaryMap;
use groat_ir::{BinaryOp, Block, Body, Cfg, Func, Inst, Literal, Local, Module, Op, Value};

use super::memory::{AliasClass, LoopWrites, Memory, Writes};
use crate::analysis::Loops;

/// How many addresses are remembered. Each forwarded value takes a register until its use.
const MAX_KNOWN: usize = 32;

#[derive(Clone, Copy, PartialEq)]
struct Address {
    class: AliasClass,
    /// The ref or array.
    base: Option<Value>,
    index: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
struct Content {
    address: Address,
    bit: Writes,
    value: Value,
}

/// What shows that two addresses differ.
#[derive(Clone, Copy, Default)]
enum Shape {
    #[default]
    Unknown,
    /// It is not any object that was in scope before it.
    Fresh,
    Offset(Local, i64),
}

struct Forwarder<'a> {
    module: &'a Module,
    memory: &'a Memory<'a>,
    shapes: SecondaryMap<Local, Shape>,
    replaced: SecondaryMap<Local, Option<Value>>,
    known: Vec<Content>,
}

/// Says whether it changed anything. The body stays in normal form.
pub(super) fn forward(
    module: &Module,
    func: Func,
    body: &mut Body,
    cfg: &Cfg,
    loops: &Loops,
    memory: &Memory,
    writes: &LoopWrites,
) -> bool {
    let (shapes, replaced, known) = Default::default();
    let mut forwarder = Forwarder { module, memory, shapes, replaced, known };
    let mut arriving = SecondaryMap::<Block, Option<Vec<Content>>>::new();
    let mut changed = false;
    for &block in cfg.preorder() {
        forwarder.known = arriving[block].take().unwrap_or_default();
        if cfg.predecessors(block).iter().any(|&from| cfg.is_back_edge(from, block) && !cfg.dominates(block, from)) {
            forwarder.known.clear();
        }
        loops.headed_by(block).into_iter().for_each(|this| forwarder.forget(writes[this]));
        let mut insts = take(&mut body[block].insts);
        let count = insts.len();
        insts.retain_mut(|inst| forwarder.keeps(body, inst));
        changed |= insts.len() < count;
        body[block].insts = insts;
        body[block].terminator.operands_mut().for_each(|operand| forwarder.resolve(operand));
        forwarder.forget(memory.call_writes(module, body, block));
        // To load again after a recursive call costs what a spill would, and takes no room. See Note: frames.
        if memory.recurs(module, func, body, block) {
            forwarder.known.clear();
        }
        for edge in body[block].terminator.edges().filter(|edge| !cfg.is_back_edge(block, edge.block)) {
            let common = arriving[edge.block].get_or_insert_with(|| forwarder.known.clone());
            common.retain(|content| forwarder.known.contains(content));
        }
    }
    changed
}

impl Forwarder<'_> {
    fn resolve(&self, operand: &mut Value) {
        *operand = operand.local().and_then(|local| self.replaced[local]).unwrap_or(*operand);
    }

    fn forget(&mut self, writes: Writes) {
        self.known.retain(|content| !content.bit.overlaps(writes));
    }

    fn remember(&mut self, address: Address, value: Value) {
        self.known.drain(..(self.known.len() + 1).saturating_sub(MAX_KNOWN));
        self.known.push(Content { address, bit: self.memory.bit(address.class), value });
    }

    fn keeps(&mut self, body: &Body, inst: &mut Inst) -> bool {
        inst.args.iter_mut().for_each(|arg| self.resolve(arg));
        let (base, index) = match inst.op {
            Op::GetGlobal(_) | Op::SetGlobal(_) => (None, None),
            Op::Get(_) | Op::Set(_) => (Some(inst.args[0]), None),
            Op::Load | Op::Store => (Some(inst.args[0]), Some(inst.args[1])),
            _ => {
                self.forget(self.memory.inst_writes(self.module, body, inst));
                inst.result.into_iter().for_each(|result| self.define(body, inst, result));
                return true;
            }
        };
        let Some(class) = AliasClass::of(self.module, body, inst) else { return true };
        let address = Address { class, base, index };
        let held = self.known.iter().find(|content| content.address == address).map(|content| content.value);
        match (inst.result, inst.args.last().copied()) {
            (Some(result), _) if held.is_some() => self.replaced[result] = held,
            (Some(result), _) => self.remember(address, result.into()),
            (None, Some(stored)) if held != Some(stored) => {
                let mut known = take(&mut self.known);
                known.retain(|content| !self.may_alias(content.address, address));
                self.known = known;
                self.remember(address, stored);
                return true;
            }
            (None, _) => {}
        }
        held.is_none()
    }

    fn define(&mut self, body: &Body, inst: &Inst, result: Local) {
        self.shapes[result] = match (inst.op, &inst.args[..]) {
            (Op::New | Op::NewArray | Op::ArrayOf, _) if !inst.rec => Shape::Fresh,
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[Value::Local(start), step]) => {
                match self.split(step) {
                    (None, step) => Shape::Offset(start, if op == BinaryOp::Add { step } else { step.wrapping_neg() }),
                    _ => return,
                }
            }
            _ => return,
        };
        for (field, &value) in inst.args.iter().enumerate().filter(|_| inst.op == Op::New) {
            if let Some(class) = AliasClass::of_field(self.module, body[result].ty, field as u32) {
                self.remember(Address { class, base: Some(result.into()), index: None }, value);
            }
        }
    }

    /// An index as a local and a constant.
    fn split(&self, index: Value) -> (Option<Value>, i64) {
        match (index.local().map(|local| self.shapes[local]), self.module.as_literal(index)) {
            (Some(Shape::Offset(start, step)), _) => (Some(start.into()), step),
            (_, Some(Literal::Int(_, number))) => (None, number),
            _ => (Some(index), 0),
        }
    }

    fn may_alias(&self, one: Address, other: Address) -> bool {
        let apart = |(one, other): (Value, Value)| {
            // Locals are numbered in order, in normal form.
            one != other
                && one.local().max(other.local()).is_some_and(|later| matches!(self.shapes[later], Shape::Fresh))
        };
        let offset = |(one, other): (Value, Value)| {
            let (one, other) = (self.split(one), self.split(other));
            one.0 == other.0 && one.1 != other.1
        };
        one.class == other.class
            && !one.base.zip(other.base).is_some_and(apart)
            && !one.index.zip(other.index).is_some_and(offset)
    }
}
