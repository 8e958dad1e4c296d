//! Rewrites one body to its classes' new types.

use std::mem::{replace, take};

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Block, Body, Call, Callee, Case, Continuation, Edge, Func, Inst, Local, Module, Op, Terminator, Type, TypeKind,
    Value,
};

use super::constants::Constants;
use super::types::{Form, Types};
use super::{Alternative, construct};
use crate::analysis::Graph;
use crate::analysis::flow::{Class, Flow};
use crate::edit::{Cursor, jump, unreachable};

struct Rewriter<'a> {
    at: Cursor<'a>,
    func: Func,
    flow: &'a Flow,
    types: &'a Types,
    /// What replaces the result of each instruction that has gone.
    aliases: SecondaryMap<Local, Option<Value>>,
    changed: bool,
}

/// Rewrites the body of `func`, and says whether more than the types of its locals changed.
pub(super) fn rewrite(
    module: &mut Module,
    func: Func,
    body: &mut Body,
    flow: &Flow,
    types: &Types,
    constants: &mut Constants,
) -> bool {
    let mut changed = false;
    body.locals().for_each(|local| types.update(&mut body[local].ty, flow.local(func, local)));
    for block in flow.blocks(func) {
        for (operand, class) in body[block].operands_mut().zip(flow.operands(func, block)) {
            if let Value::Const(constant) = operand {
                let new = constants.rewrite(module, *constant, class);
                changed |= replace(constant, new) != new;
            }
        }
    }
    let at = Cursor::new(module, body, Block::ENTRY);
    let mut rewriter = Rewriter { at, func, flow, types, aliases: SecondaryMap::new(), changed };
    flow.blocks(func).for_each(|block| rewriter.block(block));
    if rewriter.changed {
        rewriter.apply_aliases();
    }
    rewriter.changed
}

impl Rewriter<'_> {
    fn block(&mut self, block: Block) {
        let classes: Vec<Class> = self.flow.operands(self.func, block).collect();
        let first_from = |next: usize| classes.get(next).copied().unwrap_or(Class::PLAIN);
        let data = &mut self.at.body[block];
        let (insts, mut terminator, loc) =
            (take(&mut data.insts), replace(&mut data.terminator, jump(block, [])), data.loc);
        self.at.block = block;
        let mut next = 0;
        for mut inst in insts {
            self.at.loc = inst.loc;
            inst.args.iter_mut().zip(&classes[next..]).for_each(|(arg, &class)| self.convert(arg, class));
            let first = first_from(next);
            next += inst.args.len();
            self.inst(inst, first);
        }
        self.at.loc = loc;
        terminator.operands_mut().zip(&classes[next..]).for_each(|(operand, &class)| self.convert(operand, class));
        let terminator = self.terminator(terminator, first_from(next));
        self.at.end(terminator);
    }

    /// Puts its one tag back on an operand that goes along a link, to `class`.
    fn convert(&mut self, operand: &mut Value, class: Class) {
        let Some(own) = operand.local().map(|local| self.flow.local(self.func, local)).filter(|&own| own != class)
        else {
            return;
        };
        let (module, case) = (self.at.module, self.flow.cases(own)[0]);
        let payload = match self.types.get(own) {
            _ if module.case_fields(Type::DYN, case).is_some_and(|fields| fields.is_empty()) => None,
            Some((Form::Enum(_), ty)) => {
                let fields = module.case_fields(ty, Case::Variant(0)).unwrap_or_default();
                Some(self.at.emit(Op::Unwrap(Case::Variant(0), 0), [*operand], fields[0]))
            }
            _ => Some(*operand),
        };
        let payload = payload.map(|value| (value, self.at.type_of(value)));
        let target = self.types.get(class).unwrap_or((&Form::Same, Type::DYN));
        let emit = |op, args: &[Value], ty| self.at.emit(op, args.iter().copied(), ty);
        *operand = construct(module, target, Op::Make(case), payload.as_slice(), emit);
        self.changed = true;
    }

    /// The form of a class that is itself represented in a new way.
    fn new_form(types: &Types, class: Class) -> Option<(&Form, Type)> {
        types.get(class).filter(|(form, _)| !matches!(form, Form::Same))
    }

    /// `first` is the class of the first operand.
    fn inst(&mut self, inst: Inst, first: Class) {
        let Some(result) = inst.result else { return self.at.push(inst) };
        let value = if inst.op == Op::Unbox && Self::new_form(self.types, first).is_some() {
            inst.args[0]
        } else if let Some(new) = Self::new_form(self.types, self.flow.local(self.func, result))
            && inst.op.is_constant()
        {
            let operands: Vec<(Value, Type)> = inst.args.iter().map(|&arg| (arg, self.at.type_of(arg))).collect();
            construct(self.at.module, new, inst.op, &operands, |op, args, ty| {
                let local = self.at.body.add_local(ty, None);
                let mut part = Inst::new(op, args.iter().copied(), Some(local), inst.loc);
                part.rec = inst.rec;
                self.at.push(part);
                local.into()
            })
        } else {
            return self.at.push(inst);
        };
        if let Value::Local(local) = value {
            self.at.body[local].name = self.at.body[local].name.or(self.at.body[result].name);
        }
        self.aliases[result] = Some(value);
        self.changed = true;
    }

    fn terminator(&mut self, terminator: Terminator, subject: Class) -> Terminator {
        let form = Self::new_form(self.types, subject).map(|(form, _)| form);
        let rewritten = match (terminator, form) {
            (Terminator::Match { value, arms, default }, _) => return self.match_cases(value, form, arms, default),
            (Terminator::Call(call @ Call { callee: Callee::Closure(closure), .. }), Some(form)) => {
                self.dispatch(closure, form, &call)
            }
            (Terminator::Call(Call { callee: Callee::Force(thunk), continuation, .. }), Some(form)) => {
                let value = if let Form::Boxed = form { self.unbox(thunk) } else { thunk };
                match continuation {
                    Continuation::Tail => Terminator::Return([value].into_iter().collect()),
                    Continuation::Next { next, .. } => jump(next.block, [value]),
                }
            }
            (other, _) => return other,
        };
        self.changed = true;
        rewritten
    }

    fn match_cases(
        &mut self,
        value: Value,
        form: Option<&Form>,
        mut arms: Vec<(Case, Edge)>,
        default: Option<Edge>,
    ) -> Terminator {
        let (module, count) = (self.at.module, arms.len());
        arms.retain(|(_, edge)| self.flow.can_run(self.func, edge.block));
        let live_default = default.clone().filter(|edge| self.flow.can_run(self.func, edge.block));
        if let Some(Form::Fields(_)) = form {
            self.changed = true;
            return match (arms.pop(), live_default) {
                (Some((_, arm)), _) => jump(arm.block, self.unpack(value, self.at.body[arm.block].params.len())),
                (None, default) => default.map_or_else(|| unreachable(module), Terminator::Jump),
            };
        }
        if let Some(form) = form {
            arms.iter_mut().for_each(|(case, _)| *case = form.variant(Alternative::Case(*case)).unwrap_or(*case));
        }
        let covered = module.variants(self.at.type_of(value)).is_some_and(|variants| variants.len() == arms.len());
        self.changed |= form.is_some() || arms.len() < count || live_default != default;
        let default = (!covered).then(|| {
            live_default.unwrap_or_else(|| {
                let (never, _) = self.at.new_block(&[]);
                self.at.body[never].terminator = unreachable(module);
                never.into()
            })
        });
        Terminator::Match { value, arms, default }
    }

    /// Calls the function that a closed closure stands for.
    fn dispatch(&mut self, closure: Value, form: &Form, call: &Call) -> Terminator {
        let alternatives = match form {
            &Form::Fields(only) => return self.call_directly(only, closure, call),
            Form::Enum(alternatives) => alternatives,
            Form::Same | Form::Erased | Form::Boxed => unreachable!("a closure can only be closed"),
        };
        let (start, ty) = (self.at.block, self.at.type_of(closure));
        let mut arms = Vec::new();
        for (case, &alternative) in (0..).map(Case::Variant).zip(alternatives) {
            let (arm, fields) = self.at.new_block(&self.at.module.case_fields(ty, case).unwrap_or_default());
            self.at.block = arm;
            let direct = self.call_directly(alternative, fields.first().copied().unwrap_or(closure), call);
            self.at.end(direct);
            arms.push((case, arm.into()));
        }
        self.at.block = start;
        Terminator::Match { value: closure, arms, default: None }
    }

    /// `captures` is the box of the captures, if there are any.
    fn call_directly(&mut self, alternative: Alternative, captures: Value, call: &Call) -> Terminator {
        let Alternative::Closure(func, count) = alternative else { unreachable!("a closure has no cases") };
        let contents = if count == 0 { captures } else { self.unbox(captures) };
        let args = self.unpack(contents, count).into_iter().chain(call.args.iter().copied()).collect();
        Terminator::Call(Call { callee: Callee::Direct(func.into()), args, continuation: call.continuation.clone() })
    }

    fn unbox(&mut self, boxed: Value) -> Value {
        let TypeKind::Box(contents) = self.at.module.kind(self.at.type_of(boxed)) else { unreachable!("not a box") };
        self.at.emit(Op::Unbox, [boxed], contents)
    }

    /// The `count` fields of a [product](super::product).
    fn unpack(&mut self, value: Value, count: usize) -> Vec<Value> {
        if count <= 1 {
            return vec![value; count];
        }
        let fields = self.at.module.product_fields(self.at.type_of(value)).unwrap_or_default();
        (0..).zip(fields).map(|(position, ty)| self.at.emit(Op::Field(position), [value], ty)).collect()
    }

    fn apply_aliases(&mut self) {
        let body = &mut *self.at.body;
        for block in body.blocks() {
            for operand in body[block].operands_mut() {
                let chain: Vec<Value> =
                    std::iter::successors(operand.local().and_then(|local| self.aliases[local]), |value| {
                        self.aliases[value.local()?]
                    })
                    .collect();
                if let Some((&last, passed)) = chain.split_last() {
                    let passed = passed.iter().chain([&*operand]).filter_map(|value| value.local());
                    passed.for_each(|local| self.aliases[local] = Some(last));
                    *operand = last;
                }
            }
            body[block].insts.chunk_by_mut(|one, next| one.rec && next.rec).for_each(sort_group);
        }
    }
}

/// Orders a `rec` group so that each flat member follows the flat members that it uses.
fn sort_group(group: &mut [Inst]) {
    if group.len() == 1 {
        return;
    }
    let flat = group.iter().enumerate().filter(|(_, inst)| !inst.op.is_cell());
    let positions: rustc_hash::FxHashMap<Value, usize> =
        flat.filter_map(|(position, inst)| Some((inst.result?.into(), position))).collect();
    let mut uses = Graph::new(group.len());
    for (user, inst) in group.iter().enumerate().filter(|(_, inst)| !inst.op.is_cell()) {
        inst.args.iter().filter_map(|arg| positions.get(arg)).for_each(|&used| uses.add_edge(user, used));
    }
    let sorted: Vec<Inst> = uses.components().flatten().map(|position| group[position].clone()).collect();
    group.clone_from_slice(&sorted);
}
