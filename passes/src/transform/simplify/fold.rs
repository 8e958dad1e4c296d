//! One walk down the dominator tree that replaces each value and each test by what is already known.

use std::mem::{replace, take};

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Block, Body, Call, Callee, Case, Cfg, Const, ConstKind, Continuation, Edge, Func, Inst, Literal, Local, Module, Op,
    Terminator, Type, TypeKind, UnaryOp, Value, Values, limits,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Change, arithmetic};
use crate::analysis::{Construction, Effects, Known, Summaries, Twins, magnitude, unnamed};
use crate::edit::{jump, unreachable};

/// How many nodes a folded constant may have for each operand. Constants print as trees, so sharing must not hide
/// an exponential one.
const NODES_PER_OPERAND: u32 = 256;

/// How many casts are looked through. A chain of them is seldom longer than a hierarchy is deep.
const MAX_CASTS: usize = 8;

struct Folder<'a> {
    module: &'a Module,
    body: &'a mut Body,
    cfg: &'a Cfg,
    summaries: &'a Summaries,
    twins: Twins,
    known: Known<'a>,
    replaced: SecondaryMap<Local, Option<Value>>,
    /// The latest value of each computation. Once the walk has left its block's subtree it is never needed again.
    available: FxHashMap<(Construction, Type), (Block, Value)>,
    /// The block that received the results of each repeatable call.
    returned: FxHashMap<(Func, Values), Block>,
    entered: SecondaryMap<Block, bool>,
    block: Block,
    change: Change,
}

/// Afterwards each block is still entered by jumps or by one other edge, and those that are cut off are empty.
pub(super) fn fold(module: &Module, body: &mut Body, cfg: &Cfg, summaries: &Summaries, twins: Twins) -> Change {
    let (locals, blocks) = (body.locals().len(), body.blocks().len());
    let (replaced, entered) = (SecondaryMap::with_capacity(locals), SecondaryMap::with_capacity(blocks));
    let (available, returned) = (FxHashMap::with_capacity_and_hasher(locals / 2, FxBuildHasher), FxHashMap::default());
    let (known, block, change) = (Known::empty(module, body, cfg, twins), Block::ENTRY, Change::Nothing);
    let mut folder =
        Folder { module, body, cfg, summaries, twins, known, replaced, available, returned, entered, block, change };
    for &block in cfg.preorder() {
        folder.visit(block);
    }
    folder.change
}

impl Folder<'_> {
    fn visit(&mut self, block: Block) {
        self.block = block;
        // A cycle with several entries may be entered along a back edge, which has not been seen yet.
        let may_be_entered = |above| self.cfg.is_header(block) && self.entered[above];
        self.entered[block] |= self.cfg.immediate_dominator(block).is_none_or(may_be_entered);
        let mut insts = take(&mut self.body[block].insts);
        let mut terminator = replace(&mut self.body[block].terminator, jump(block, []));
        if !self.entered[block] {
            self.body[block].terminator = unreachable(self.module);
            return;
        }
        self.enter();
        for group in insts.chunk_by_mut(|one, next| one.rec && next.rec).filter(|group| group[0].rec) {
            self.untie(group);
        }
        insts.retain_mut(|inst| self.keeps(inst));
        self.body[block].insts = insts;
        terminator.operands_mut().for_each(|operand| *operand = self.resolve(*operand));
        if let Some(simpler) = self.terminator(&mut terminator) {
            terminator = simpler;
            self.change.raise(Change::Graph);
        }
        terminator.edges().for_each(|edge| self.entered[edge.block] = true);
        self.body[block].terminator = terminator;
    }

    fn resolve(&self, value: Value) -> Value {
        value.local().and_then(|local| self.replaced[local]).unwrap_or(value)
    }

    fn enter(&mut self) {
        let block = self.block;
        self.known.enter(self.body, block);
        if self.cfg.is_header(block) {
            return;
        }
        let predecessors = self.cfg.predecessors(block);
        let arrivals = predecessors.iter().filter_map(|&from| match &self.body[from].terminator {
            Terminator::Jump(edge) if edge.block == block => Some(&edge.args),
            _ => None,
        });
        for (position, &param) in self.body[block].params.iter().enumerate() {
            let mut args = arrivals.clone().map(|args| args[position]);
            self.replaced[param] = args.next().filter(|&first| args.all(|arg| arg == first));
        }
        // Rebuilding what was just matched gives the original.
        if let &[from] = predecessors
            && let Terminator::Match { value, .. } = self.body[from].terminator
            && let Some(built) = self.known.construction(value, block)
        {
            self.available.insert((built, self.module.type_of(self.body, value)), (block, value));
        }
    }

    /// Makes a `rec` group ordinary code if no member uses a later one.
    fn untie(&mut self, group: &mut [Inst]) {
        // Locals are numbered in order, in normal form.
        let looks_ahead = |inst: &Inst| inst.args.iter().any(|arg| arg.local() >= inst.result);
        if !group.iter().any(looks_ahead) {
            group.iter_mut().for_each(|inst| inst.rec = false);
            self.change.raise(Change::Code);
        }
    }

    fn keeps(&mut self, inst: &mut Inst) -> bool {
        inst.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
        let Some(result) = inst.result else { return true };
        let ty = self.body[result].ty;
        if !inst.rec
            && let Some(value) = self.value_of(inst, ty).or_else(|| self.reuse(inst, result.into(), ty))
        {
            if let Value::Local(local) = value {
                self.body[local].name = self.body[local].name.or(self.body[result].name);
            }
            self.replaced[result] = Some(value);
            self.change.raise(Change::Code);
            return false;
        }
        self.known.define(inst, self.block);
        if inst.op == Op::Unbox {
            let (boxed, args) = (inst.args[0], Values::from([result.into()]));
            let key = (Construction { op: Op::Box, args }, self.module.type_of(self.body, boxed));
            self.available.insert(key, (self.block, boxed));
        } else if let Some(rebuilt) = self.known.definition(result.into()).filter(|_| self.twins.include(inst)) {
            self.available.insert((rebuilt.clone(), ty), (self.block, result.into()));
        }
        true
    }

    /// An earlier result of the same computation. If there is none, `result` serves later ones.
    fn reuse(&mut self, inst: &Inst, result: Value, ty: Type) -> Option<Value> {
        let subject = || self.module.type_of(self.body, inst.args[0]);
        let repeatable = match inst.op {
            Op::Get(position) => !self.module.is_mutable_field(subject(), position),
            Op::Load => matches!(self.module.kind(subject()), TypeKind::Slice(_)),
            _ => Effects::of(self.module, inst).is_repeatable(),
        };
        if !repeatable {
            return None;
        }
        let key = (Construction { op: inst.op, args: inst.args.clone() }, ty);
        let latest = self.available.entry(key).or_insert((self.block, result));
        if !self.cfg.dominates(latest.0, self.block) {
            *latest = (self.block, result);
        }
        Some(latest.1).filter(|&value| value != result)
    }

    /// A value in scope that `inst` is sure to give. It may also put `inst` in a simpler form.
    fn value_of(&mut self, inst: &mut Inst, ty: Type) -> Option<Value> {
        let (module, block) = (self.module, self.block);
        let first = inst.args.first().copied();
        match inst.op {
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Convert(_) => {
                arithmetic::fold(module, self.body, &self.known, block, inst, ty)
            }
            Op::Select if self.twins.include(inst) => None,
            Op::Select => match self.known.literal(first?, block) {
                Some(chosen) => Some(inst.args[if chosen == true.into() { 1 } else { 2 }]),
                None if inst.args[1..] == [true, false].map(|answer| module.literal(answer).into()) => first,
                None => Some(inst.args[1]).filter(|&value| value == inst.args[2]),
            },
            Op::Unbox | Op::Field(_) => self.known.project(inst.op, first?, block),
            Op::Pack => self.constant(inst, ty).or_else(|| self.unpacked_from(&inst.args, ty)),
            op if op.is_constant() => self.constant(inst, ty),
            Op::Get(position) => {
                let (object, class) = self.created(first?)?;
                (!module.is_mutable_field(class, position)).then(|| object.args[position as usize])
            }
            Op::Upcast | Op::Downcast => {
                let has_type = |&value: &Value| module.type_of(self.body, value) == ty;
                self.casts(first?).find(has_type)
            }
            Op::InstanceOf(asked) => {
                let TypeKind::Object(class, _) = module.kind(self.created(first?)?.1) else { return None };
                Some(module.literal(module.ancestry(class).any(|ancestor| ancestor == asked)).into())
            }
            Op::Length => self.length(first?),
            Op::Load => self.element(first?, self.known.literal(inst.args[1], block)?),
            _ => None,
        }
    }

    fn constant(&self, inst: &Inst, ty: Type) -> Option<Value> {
        let parts: Vec<Const> = inst.args.iter().map(|arg| arg.constant()).collect::<Option<_>>()?;
        let built = self.module.intern_const(ty, ConstKind::Build(inst.op, parts.into()));
        let extent = self.module.const_extent(built);
        let allowed = NODES_PER_OPERAND.saturating_mul(inst.args.len() as u32 + 1).min(limits::CONST_SIZE);
        (extent.size <= allowed && extent.depth <= limits::CONST_DEPTH / 2).then_some(built.into())
    }

    /// The product of type `ty` whose fields, in order, are `fields`.
    fn unpacked_from(&self, fields: &[Value], ty: Type) -> Option<Value> {
        let whole_of = |(position, &field): (usize, &Value)| {
            self.known.definition(field).filter(|read| read.op == Op::Field(position as u32)).map(|read| read.args[0])
        };
        let mut wholes = fields.iter().enumerate().map(whole_of);
        let whole = wholes.next()??;
        (wholes.all(|other| other == Some(whole)) && self.module.type_of(self.body, whole) == ty).then_some(whole)
    }

    /// `object`, what it was cast from, and so on for a few steps.
    fn casts(&self, object: Value) -> impl Iterator<Item = Value> {
        let source = |&cast: &Value| {
            self.known.definition(cast).filter(|def| matches!(def.op, Op::Upcast | Op::Downcast)).map(|def| def.args[0])
        };
        std::iter::successors(Some(object), source).take(MAX_CASTS)
    }

    /// The `New` that made an object, with its exact type.
    fn created(&self, object: Value) -> Option<(&Construction, Type)> {
        let original = self.casts(object).last()?;
        let exact = self.module.type_of(self.body, original);
        // After a downcast that is sure to fail, the object may lack the field that is asked for.
        let fits = match (self.module.kind(exact), self.module.kind(self.module.type_of(self.body, object))) {
            (TypeKind::Object(class, _), TypeKind::Object(seen, _)) => self.module.ancestry(class).any(|c| c == seen),
            _ => true,
        };
        self.known.definition(original).filter(|def| def.op == Op::New && fits).map(|def| (def, exact))
    }

    fn length(&self, sequence: Value) -> Option<Value> {
        let count = match (sequence, self.known.definition(sequence)) {
            (Value::Const(constant), _) => magnitude(self.module, constant)?,
            (_, Some(Construction { op: Op::NewArray, args })) => return Some(args[0]),
            (_, Some(Construction { op: Op::Freeze, args })) => return Some(args[2]),
            (_, Some(Construction { op: Op::ArrayOf | Op::SliceOf, args })) => args.len() as i64,
            _ => return None,
        };
        Some(self.module.literal(count).into())
    }

    fn element(&self, sequence: Value, index: Literal) -> Option<Value> {
        let Literal::Int(_, index) = index else { return None };
        let index = usize::try_from(index).ok()?;
        match sequence {
            Value::Const(constant) => match self.module.const_kind(unnamed(self.module, constant)) {
                ConstKind::Bytes(bytes) => Some(self.module.literal(*bytes.get(index)? as i8).into()),
                ConstKind::Build(_, elements) => Some((*elements.get(index)?).into()),
                ConstKind::Literal(_) | ConstKind::Named(..) => None,
            },
            Value::Local(_) => {
                self.known.definition(sequence).filter(|def| def.op == Op::SliceOf)?.args.get(index).copied()
            }
        }
    }

    /// A simpler terminator. It may also change `terminator` itself.
    fn terminator(&mut self, terminator: &mut Terminator) -> Option<Terminator> {
        if let Some(edge) = decide(&self.known, terminator, self.block, Some) {
            return Some(Terminator::Jump(edge));
        }
        match terminator {
            Terminator::Branch { condition, then, otherwise } => {
                let negation = self.known.definition(*condition).filter(|def| def.op == Op::Unary(UnaryOp::Not))?;
                Some(Terminator::Branch {
                    condition: negation.args[0],
                    then: otherwise.clone(),
                    otherwise: then.clone(),
                })
            }
            Terminator::Match { value, arms, default } if default.is_some() => {
                self.complete(*value, arms, default);
                None
            }
            Terminator::Call(call) => self.call(call),
            _ => None,
        }
    }

    /// Replaces a default that stands for at most one variant, so that the variant is known there.
    fn complete(&mut self, value: Value, arms: &mut Vec<(Case, Edge)>, default: &mut Option<Edge>) {
        let Some(variants) = self.module.variants(self.module.type_of(self.body, value)) else { return };
        let Some(edge) = default.take_if(|_| arms.len() + 1 >= variants.len()) else { return };
        let mut missing = vec![true; variants.len()];
        for &(case, _) in &*arms {
            if let Case::Variant(position) = case {
                missing[position as usize] = false;
            }
        }
        if let Some(position) = missing.iter().position(|&missing| missing) {
            for &ty in &variants[position].fields {
                self.body.add_param(edge.block, ty, None);
            }
            arms.push((Case::Variant(position as u32), edge));
        }
        self.change.raise(Change::Graph);
    }

    fn call(&mut self, call: &mut Call) -> Option<Terminator> {
        let give = |call: &Call, results: Values| match &call.continuation {
            Continuation::Tail => Terminator::Return(results),
            Continuation::Next { next, .. } => jump(next.block, results),
        };
        if let Callee::Closure(callee) | Callee::Force(callee) = call.callee {
            match self.known.construction(callee, self.block)? {
                Construction { op: Op::Closure(instance), args: captures } => {
                    call.callee = Callee::Direct(instance);
                    call.args = captures.into_iter().chain(call.args.iter().copied()).collect();
                    self.change.raise(Change::Code);
                }
                ready => return Some(give(call, ready.args)),
            }
        }
        let Callee::Direct(callee) = call.callee else { return None };
        let effects = self.summaries.function(callee.func);
        if effects.is_repeatable() && !effects.any(Effects::ALLOCATES) && effects.any(Effects::RETURNS) {
            let key = (callee.func, call.args.clone());
            if let Some(&earlier) = self.returned.get(&key).filter(|&&earlier| self.cfg.dominates(earlier, self.block))
            {
                return Some(give(call, self.body[earlier].params.iter().map(|&result| result.into()).collect()));
            }
            if let Continuation::Next { next, .. } = &call.continuation {
                self.returned.insert(key, next.block);
            }
        }
        let Continuation::Next { next, handler } = &mut call.continuation else { return None };
        if handler.take_if(|_| !effects.any(Effects::THROWS)).is_some() {
            self.change.raise(Change::Graph);
        }
        let after = &mut self.body[next.block];
        let is_dead_end = after.insts.is_empty() && matches!(after.terminator, Terminator::Trap(_));
        if !effects.any(Effects::RETURNS) && !is_dead_end {
            after.insts.clear();
            after.terminator = unreachable(self.module);
            self.change.raise(Change::Graph);
        }
        None
    }
}

/// The jump that a test comes to in `block`, where `translate` says what its subject is called there.
pub(super) fn decide(
    known: &Known,
    test: &Terminator,
    block: Block,
    translate: impl FnOnce(Value) -> Option<Value>,
) -> Option<Edge> {
    match test {
        Terminator::Branch { condition, then, otherwise } => {
            Some(if known.literal(translate(*condition)?, block)? == true.into() { then } else { otherwise }.clone())
        }
        Terminator::Switch { arms, default, .. } if arms.is_empty() => Some(default.clone()),
        Terminator::Switch { value, arms, default } => {
            let Literal::Int(_, number) = known.literal(translate(*value)?, block)? else { return None };
            Some(arms.iter().find(|(arm, _)| *arm == number).map_or(default, |(_, edge)| edge).clone())
        }
        Terminator::Match { arms, default, .. } if arms.is_empty() => default.clone(),
        Terminator::Match { value, arms, default } => {
            let built = known.construction(translate(*value)?, block)?;
            match arms.iter().find(|(case, _)| built.op == Op::Make(*case)) {
                Some((_, edge)) => Some(Edge::new(edge.block, built.args)),
                None => default.clone(),
            }
        }
        _ => None,
    }
}
