//! Carries out a plan.

use std::mem::{replace, take};

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Block, Body, Call, Callee, Case, Continuation, Edge, Func, Function, Inlining, Inst, Loc, Local, Module, Op,
    Terminator, Type, TypeDecl, TypeDef, Value, Values, Variant,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{Plan, Shape};
use super::slots::{List, Slot, Slots, View};
use crate::analysis::{direct_callee, functions};
use crate::context::Context;
use crate::edit::{Cursor, assign, edit, jump, untail};

/// The variants of the option that holds an original.
const ABSENT: Case = Case::Variant(0);
const PRESENT: Case = Case::Variant(1);

/// What the rewriting of every function consults.
struct Changes<'a> {
    slots: &'a Slots,
    plan: &'a Plan,
    /// For each type whose original some slot keeps, the option that holds one.
    options: FxHashMap<Type, Type>,
    workers: SecondaryMap<Func, Option<Func>>,
}

/// Says whether there was anything to do.
pub(super) fn apply(module: &mut Module, slots: &Slots, plan: &Plan, context: &mut Context) -> bool {
    let mut changes = Changes { slots, plan, options: FxHashMap::default(), workers: SecondaryMap::new() };
    for (_, &ty) in slots.types.iter().filter(|&(slot, _)| plan.keeps_original[slot]) {
        changes.options.entry(ty).or_insert_with(|| {
            let variants = vec![Variant::new("Absent", &[]), Variant::new("Present", &[ty])];
            let decl = module.add_decl(TypeDecl::new("Original", TypeDef::Enum(variants)));
            module.named_type(decl, &[])
        });
    }
    let affected: Vec<Func> = functions(module).into_iter().filter(|&func| changes.affects(module, func)).collect();
    let old_results: Vec<Vec<Type>> = affected.iter().map(|&func| module[func].results.clone()).collect();
    affected.iter().for_each(|&func| changes.change_signature(module, context, func));
    for (&func, results) in affected.iter().zip(&old_results) {
        let worker = changes.workers[func];
        edit(module, worker.unwrap_or(func), |module, body| {
            changes.rewrite(module, body, slots.views[func].clone(), plan.deferred[func].clone(), results);
        });
        if let Some(worker) = worker {
            edit(module, func, |module, body| {
                changes.rewrite(module, body, View::default(), FxHashSet::default(), results)
            });
            context.touch(worker);
        }
        context.touch(func);
    }
    !affected.is_empty()
}

impl Changes<'_> {
    fn alters(&self, list: List) -> bool {
        list.iter().any(|slot| self.plan.shapes[slot] != Shape::Whole)
    }

    fn affects(&self, module: &Module, func: Func) -> bool {
        let (view, Some(body)) = (&self.slots.views[func], &module[func].body) else { return false };
        let ends = body.blocks().map(|block| &body[block].terminator);
        let mut lists = ends.flat_map(|end| [self.slots.filled_by(view, end), self.slots.results_of(end)]);
        let own = [view.received[Block::ENTRY], view.results];
        !self.plan.deferred[func].is_empty()
            || own.into_iter().any(|list| self.alters(list))
            || lists.any(|list| self.alters(list))
    }

    /// The types that replace a slot.
    fn types(&self, module: &Module, slot: Slot) -> impl Iterator<Item = Type> + use<> {
        let ty = self.slots.types[slot];
        self.plan.shapes[slot]
            .parts(module, ty)
            .into_iter()
            .chain(self.plan.keeps_original[slot].then(|| self.options[&ty]))
    }

    /// Gives `func` its new signature. If that is fixed, its body moves to a worker and leaves a call behind.
    fn change_signature(&mut self, module: &mut Module, context: &mut Context, func: Func) {
        let view = &self.slots.views[func];
        let (params, results) = (view.received[Block::ENTRY], view.results);
        if !self.alters(params) && !self.alters(results) {
            return;
        }
        let split = |list: List, old: &[Type]| -> Vec<Type> {
            if self.alters(list) {
                list.iter().flat_map(|slot| self.types(module, slot)).collect()
            } else {
                old.to_vec()
            }
        };
        let (params, results) = (split(params, &module[func].params), split(results, &module[func].results));
        context.done(&module[func], Loc::UNKNOWN, "split arguments or results into their parts");
        let wrapper = &mut module[func];
        if !view.is_fixed {
            (wrapper.params, wrapper.results) = (params, results);
            return;
        }
        let mut worker = Function::new(format!("{}.worker", wrapper.name), &params, &results);
        (worker.attributes, worker.loc, worker.body) = (wrapper.attributes, wrapper.loc, wrapper.body.take());
        wrapper.attributes.inlining = Inlining::Auto;
        wrapper.body = worker.body.as_ref().map(|code| forwarder(func, code, worker.loc));
        self.workers[func] = Some(module.add_function(worker));
    }

    fn rewrite(
        &self,
        module: &Module,
        body: &mut Body,
        mut view: View,
        mut deferred: FxHashSet<Local>,
        results: &[Type],
    ) {
        for block in body.blocks() {
            let given = self.slots.results_of(&body[block].terminator);
            let is_tail = body[block].terminator.call().is_some_and(|call| call.continuation == Continuation::Tail);
            if is_tail && given != view.results && (self.alters(given) || self.alters(view.results)) {
                let next = untail(body, block, results);
                view.received[next] = given;
                deferred.extend(&body[next].params);
            }
        }
        let blocks = body.blocks();
        let at = Cursor::new(module, body, Block::ENTRY);
        let mut rewriter = Rewriter { changes: self, view, deferred, at, split: FxHashMap::default() };
        blocks.for_each(|block| rewriter.block(block));
    }
}

/// A body that only calls `func`, and whose parameters are like those of `model`.
fn forwarder(func: Func, model: &Body, loc: Loc) -> Body {
    let mut body = Body::new();
    let entry = body.add_block();
    let args = model.params().iter().map(|&p| body.add_param(entry, model[p].ty, model[p].name).into()).collect();
    let call = Call { callee: Callee::Direct(func.into()), args, continuation: Continuation::Tail };
    (body[entry].terminator, body[entry].loc) = (Terminator::Call(call), loc);
    body
}

/// A local whose parts are at hand.
#[derive(Clone)]
struct Split {
    op: Op,
    parts: Values,
    whole: Whole,
    loc: Loc,
}

#[derive(Clone, Copy)]
enum Whole {
    /// The local itself is defined.
    Built,
    Unbuilt,
    /// This option may hold it.
    Optional(Value),
}

struct Rewriter<'a> {
    changes: &'a Changes<'a>,
    view: View,
    deferred: FxHashSet<Local>,
    at: Cursor<'a>,
    split: FxHashMap<Local, Split>,
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        let old = &mut self.at.body[block];
        let (params, insts, loc) = (take(&mut old.params), take(&mut old.insts), old.loc);
        let terminator = replace(&mut old.terminator, jump(block, []));
        self.at.block = block;
        self.at.loc = insts.first().map_or(loc, |inst| inst.loc);
        for (position, param) in params.into_iter().enumerate() {
            self.receive(block, param, self.view.received[block].at(position));
        }
        insts.into_iter().for_each(|inst| self.instruction(inst));
        self.at.loc = loc;
        let terminator = self.terminator(terminator);
        self.at.end(terminator);
    }

    fn receive(&mut self, block: Block, param: Local, slot: Option<Slot>) {
        let (module, loc, plan) = (self.at.module, self.at.loc, self.changes.plan);
        match slot.map(|slot| (slot, plan.shapes[slot])) {
            None | Some((_, Shape::Whole)) => self.at.body[block].params.push(param),
            Some((_, Shape::Unused)) => {}
            Some((_, Shape::Known(constant))) => self.at.push(assign(module, param, constant.into(), loc)),
            Some((slot, Shape::Parts(op))) => {
                let name = self.at.body[param].name;
                let types = self.changes.types(module, slot);
                let mut parts: Values = types.map(|ty| self.at.body.add_param(block, ty, name).into()).collect();
                let original = if plan.keeps_original[slot] { parts.pop() } else { None };
                let mut split =
                    Split { op, parts, whole: original.map_or(Whole::Unbuilt, Whole::Optional), loc: Loc::UNKNOWN };
                if !self.deferred.contains(&param) {
                    let whole = self.build(param, &split);
                    self.at.push(assign(module, param, whole, loc));
                    split.whole = Whole::Built;
                }
                self.split.insert(param, split);
            }
        }
    }

    fn split_of(&self, value: Value) -> Option<&Split> {
        self.split.get(&value.local()?)
    }

    fn instruction(&mut self, mut inst: Inst) {
        self.at.loc = inst.loc;
        let position = match inst.op {
            Op::Unbox => Some(0),
            Op::Field(position) => Some(position as usize),
            _ => None,
        };
        if let (Some(position), Some(result)) = (position, inst.result)
            && let Some(part) = self.split_of(inst.args[0]).map(|split| split.parts[position])
        {
            return self.at.push(assign(self.at.module, result, part, inst.loc));
        }
        inst.args.iter_mut().for_each(|arg| *arg = self.whole(*arg));
        match inst.result.filter(|result| self.deferred.contains(result)) {
            Some(result) => drop(
                self.split
                    .insert(result, Split { op: inst.op, parts: inst.args, whole: Whole::Unbuilt, loc: inst.loc }),
            ),
            None => self.at.push(inst),
        }
    }

    fn terminator(&mut self, mut terminator: Terminator) -> Terminator {
        if let Terminator::Match { value, arms, default } = &terminator
            && let Some(split) = self.split_of(*value)
        {
            let taken = arms.iter().find(|&&(case, _)| split.op == Op::Make(case));
            let taken = taken.map(|(_, edge)| Edge::new(edge.block, split.parts.clone()));
            return Terminator::Jump(taken.or(default.clone()).expect("a match is exhaustive"));
        }
        let filled = self.changes.slots.filled_by(&self.view, &terminator);
        if self.changes.alters(filled) {
            let mut sent = Vec::new();
            terminator.operands().zip(filled.iter()).for_each(|(value, slot)| self.send(value, slot, &mut sent));
            match &mut terminator {
                Terminator::Jump(edge) => edge.args = sent,
                Terminator::Return(values) | Terminator::Call(Call { args: values, .. }) => *values = sent.into(),
                _ => {}
            }
        } else {
            terminator.operands_mut().for_each(|operand| *operand = self.whole(*operand));
        }
        let worker = direct_callee(&terminator).and_then(|callee| self.changes.workers[callee]);
        if let (Some(worker), Terminator::Call(call)) = (worker, &mut terminator) {
            call.callee = Callee::Direct(worker.into());
        }
        terminator
    }

    /// Adds to `sent` what stands for `value` in `slot`.
    fn send(&mut self, value: Value, slot: Slot, sent: &mut Vec<Value>) {
        let (shape, ty) = (self.changes.plan.shapes[slot], self.changes.slots.types[slot]);
        let op = match shape {
            Shape::Whole => return sent.push(self.whole(value)),
            Shape::Unused | Shape::Known(_) => return,
            Shape::Parts(op) => op,
        };
        let (value, whole) = match self.split_of(value).filter(|split| split.op == op) {
            Some(split) => {
                sent.extend(&split.parts);
                (value, split.whole)
            }
            None => {
                let value = self.whole(value);
                for (position, part) in (0..).zip(shape.parts(self.at.module, ty)) {
                    let projection = match op {
                        Op::Make(case) => Op::Unwrap(case, position),
                        Op::Pack => Op::Field(position),
                        _ => Op::Unbox,
                    };
                    sent.push(self.at.emit(projection, [value], part));
                }
                (value, Whole::Built)
            }
        };
        if self.changes.plan.keeps_original[slot] {
            sent.push(match whole {
                Whole::Built => self.at.emit(Op::Make(PRESENT), [value], self.changes.options[&ty]),
                Whole::Unbuilt => self.at.emit(Op::Make(ABSENT), [], self.changes.options[&ty]),
                Whole::Optional(option) => option,
            });
        }
    }

    /// `value` itself, which is built here if it was deferred.
    fn whole(&mut self, value: Value) -> Value {
        match (value, self.split_of(value).cloned()) {
            (Value::Local(local), Some(split)) => self.build(local, &split),
            _ => value,
        }
    }

    fn build(&mut self, local: Local, split: &Split) -> Value {
        let (ty, name) = (self.at.body[local].ty, self.at.body[local].name);
        let anew = |at: &mut Cursor| {
            let result = at.body.add_local(ty, name);
            at.push(Inst::new(split.op, split.parts.clone(), Some(result), split.loc.or(at.loc)));
            result.into()
        };
        match split.whole {
            Whole::Built => local.into(),
            Whole::Unbuilt => anew(&mut self.at),
            Whole::Optional(value) => {
                let [(absent, _), (present, original), (rest, whole)] =
                    [&[][..], &[ty], &[ty]].map(|p| self.at.new_block(p));
                let arms = vec![(ABSENT, absent.into()), (PRESENT, present.into())];
                self.at.body[present].terminator = jump(rest, original);
                self.at.end_and_enter(Terminator::Match { value, arms, default: None }, absent);
                let built = anew(&mut self.at);
                self.at.end_and_enter(jump(rest, [built]), rest);
                whole[0]
            }
        }
    }
}
