//! Carries out a plan: each field of a virtual cell becomes a variable.

use std::mem::{replace, take};

use groat_ir::{
    Block, Body, Call, Callee, Case, CompareOp, Continuation, Edge, Inst, Local, Module, Op, Terminator, Type, Value,
    repair_ssa,
};
use rustc_hash::FxHashMap;

use super::cells::{Cell, Origin, as_index, is_instance};
use super::lending::{Lending, members};
use super::plan::Plan;
use super::variants::{LentField, Variant, Variants};
use crate::analysis::{Place, direct_callee};
use crate::edit::{Cursor, assign, jump, untail};

const RETURNED: Case = Case::Variant(0);
const THREW: Case = Case::Variant(1);

pub(super) struct Rewriter<'a> {
    module: &'a mut Module,
    variants: &'a mut Variants,
    lending: &'a Lending,
    plan: &'a Plan,
    body: &'a mut Body,
    variables: FxHashMap<(Cell, usize), Local>,
    /// In a variant: the fields that it hands back.
    outputs: Vec<(Cell, usize)>,
    /// In a variant that catches: the enum that it returns.
    outcome: Option<Type>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(
        module: &'a mut Module,
        variants: &'a mut Variants,
        lending: &'a Lending,
        plan: &'a Plan,
        body: &'a mut Body,
    ) -> Self {
        let (variables, outputs, outcome) = Default::default();
        Self { module, variants, lending, plan, body, variables, outputs, outcome }
    }

    /// Rewrites the body of an owner, or makes it that of `variant`.
    pub(super) fn run(mut self, variant: Option<&Variant>) {
        let plan = self.plan;
        let mut sites = FxHashMap::<(Block, usize), Vec<Cell>>::default();
        for (cell, data) in plan.cells.all.iter().filter(|_| variant.is_none()) {
            let Some(region) = &plan.regions[cell] else { continue };
            region.sites.iter().for_each(|site| sites.entry((site.block, site.index)).or_default().push(cell));
            data.fields.iter().enumerate().for_each(|(field, &ty)| _ = self.declare(cell, field, ty));
        }
        if let Some(variant) = variant {
            self.receive(variant);
        }
        let original = self.body.blocks();
        for block in original {
            let insts = take(&mut self.body[block].insts);
            let end = Place { block, index: insts.len() };
            for (index, inst) in insts.into_iter().map(Some).chain([None]).enumerate() {
                sites.remove(&(block, index)).into_iter().flatten().for_each(|cell| self.allocate(cell, block));
                inst.into_iter().for_each(|inst| self.instruction(inst, Place { block, index }));
            }
            self.join(end);
            self.call(end);
        }
        if !self.outputs.is_empty() {
            self.body.blocks().for_each(|block| self.hand_back(block));
        }
        repair_ssa(self.body);
    }

    fn declare(&mut self, cell: Cell, field: usize, ty: Type) -> Local {
        let variable = self.body.add_local(ty, self.body[self.plan.cells.all[cell].local].name);
        self.variables.insert((cell, field), variable);
        variable
    }

    fn contents(&self, cell: Cell) -> impl Iterator<Item = Local> {
        (0..self.plan.cells.all[cell].fields.len()).map(move |field| self.variables[&(cell, field)])
    }

    fn receive(&mut self, variant: &Variant) {
        let cells = &self.plan.cells;
        let params = take(&mut self.body[Block::ENTRY].params);
        let cell = |part: &LentField| cells.of(params[part.param].into()).expect("a lent parameter is a cell");
        let kept = params.iter().copied().filter(|&param| cells.of(param.into()).is_none());
        let fields = variant.inputs.iter().map(|part| self.declare(cell(part), part.field, part.ty));
        self.body[Block::ENTRY].params = kept.chain(fields).collect();
        self.outputs = variant.outputs.iter().map(|part| (cell(part), part.field)).collect();
        self.outcome = variant.catches.then(|| self.variants.outcome(self.module, variant.original));
    }

    fn allocate(&mut self, cell: Cell, block: Block) {
        let data = &self.plan.cells.all[cell];
        let (ty, loc) = (self.body[data.local].ty, self.plan.regions[cell].as_ref().map(|region| region.loc));
        let (op, loc) =
            (if self.module.element_type(ty).is_some() { Op::ArrayOf } else { Op::New }, loc.unwrap_or_default());
        let allocation = Inst::new(op, self.contents(cell).map(Value::from), Some(data.local), loc);
        self.body[block].insts.push(allocation);
        for &alias in &data.aliases {
            let cast = match self.body[alias].ty == ty {
                true => assign(self.module, alias, data.local.into(), loc),
                false => Inst::new(Op::Upcast, [data.local.into()], Some(alias), loc),
            };
            self.body[block].insts.push(cast);
        }
    }

    fn instruction(&mut self, inst: Inst, place: Place) {
        let (module, plan) = (&*self.module, self.plan);
        if let Some(cell) = inst.result.and_then(|result| plan.cells.of(result.into()))
            && matches!(inst.op, Op::New | Op::ArrayOf | Op::NewArray)
            && plan.regions[cell].is_some()
        {
            for (field, variable) in Vec::from_iter(self.contents(cell)).into_iter().enumerate() {
                let value = inst.args[if inst.op == Op::NewArray { 1 } else { field }];
                self.body[place.block].insts.push(assign(module, variable, value, inst.loc));
            }
            return;
        }
        let Some(cell) = inst.args.iter().find_map(|&arg| plan.virtual_at(arg, place)) else {
            return self.body[place.block].insts.push(inst);
        };
        let data = &plan.cells.all[cell];
        let variable = || match inst.op {
            Op::Get(field) | Op::Set(field) => self.variables[&(cell, field as usize)],
            _ => self.variables[&(cell, as_index(module, inst.args[1]).expect("any other index is an escape"))],
        };
        let (target, value) = match inst.op {
            Op::Get(_) | Op::Load => (inst.result, variable().into()),
            Op::Set(_) | Op::Store => (Some(variable()), inst.args[inst.args.len() - 1]),
            Op::Length => (inst.result, module.literal(data.fields.len() as i64).into()),
            Op::InstanceOf(class) => {
                (inst.result, module.literal(is_instance(module, self.body[data.local].ty, Some(class))).into())
            }
            Op::Compare(op) => {
                let same = plan.cells.of(inst.args[0]) == plan.cells.of(inst.args[1]);
                (inst.result, module.literal(same == (op == CompareOp::Eq)).into())
            }
            // A cast's result is defined where the cell is allocated.
            _ => return,
        };
        self.body[place.block].insts.extend(target.map(|target| assign(module, target, value, inst.loc)));
    }

    /// Passes fields in place of the virtual cells that a block receives and that its jump hands on.
    fn join(&mut self, end: Place) {
        let plan = self.plan;
        let joined = |cell: &Cell| plan.cells.all[*cell].origin == Origin::Joined && plan.regions[*cell].is_some();
        let mut params = Vec::new();
        for &param in &self.body[end.block].params {
            match plan.cells.of(param.into()).filter(joined) {
                Some(cell) => params.extend(self.contents(cell)),
                None => params.push(param),
            }
        }
        self.body[end.block].params = params;
        let Terminator::Jump(edge) = &self.body[end.block].terminator else { return };
        let mut args = Vec::new();
        for &arg in &edge.args {
            match plan.virtual_at(arg, end) {
                Some(cell) => args.extend(self.contents(cell).map(Value::from)),
                None => args.push(arg),
            }
        }
        self.body[end.block].terminator = jump(edge.block, args);
    }

    fn call(&mut self, end: Place) {
        let block = end.block;
        let Some(call) = self.body[block].terminator.call() else { return };
        let lent = call.args.iter().enumerate().filter_map(|(at, &arg)| Some((at, self.plan.virtual_at(arg, end)?)));
        let (lent, throws) = (Vec::from_iter(lent), self.lending.may_throw(self.module, self.body, call));
        let lent_at = |cell: Cell| lent.iter().find(|&&(_, other)| other == cell).map(|&(position, _)| position);
        if call.continuation == Continuation::Tail && self.outputs.iter().any(|&(cell, _)| lent_at(cell).is_none()) {
            let typing = groat_ir::Typing::new(self.module, &[]);
            let signature = match call.callee {
                Callee::Direct(instance) => typing.direct(instance),
                Callee::Closure(closure) => typing.closure(self.module.type_of(self.body, closure)),
                Callee::Force(thunk) => typing.force(self.module.type_of(self.body, thunk)),
            };
            untail(self.body, block, &signature.expect("the call is valid").results);
        }
        let callee = direct_callee(&self.body[block].terminator);
        let Terminator::Call(mut call) = replace(&mut self.body[block].terminator, jump(block, [])) else { return };
        if let Continuation::Next { handler: handler @ None, .. } = &mut call.continuation
            && self.outcome.is_some()
            && throws
        {
            let (rethrow, exception) = Cursor::new(self.module, self.body, block).new_block(&[Type::DYN]);
            self.body[rethrow].terminator = Terminator::Throw(exception[0]);
            *handler = Some(rethrow.into());
        }
        if let Some(callee) = callee.filter(|_| !lent.is_empty()) {
            self.lend(block, &mut call, callee, &lent, throws);
        }
        self.body[block].terminator = Terminator::Call(call);
    }

    /// Makes `call` run a variant of `callee` on the contents of the `lent` arguments.
    fn lend(&mut self, block: Block, call: &mut Call, callee: groat_ir::Func, lent: &[(usize, Cell)], throws: bool) {
        let loan = |param| self.lending.loan(callee, param).unwrap_or_default();
        let (outputs, catches): (Vec<(Cell, usize)>, _) = match &call.continuation {
            Continuation::Tail => (self.outputs.clone(), self.outcome.is_some()),
            Continuation::Next { handler, .. } => {
                let is_handed_back = |cell| self.outputs.iter().any(|output| output.0 == cell);
                let needed =
                    lent.iter().filter(|it| is_handed_back(it.1) || !self.plan.last_loans.contains(&(it.1, block)));
                let written = needed.flat_map(|&(at, cell)| members(loan(at).written).map(move |f| (cell, f)));
                let written = Vec::from_iter(written);
                let catches = throws && handler.is_some() && !written.is_empty();
                (written, catches)
            }
        };
        let mut inputs = Vec::new();
        for &(param, cell) in lent {
            let handed_back =
                outputs.iter().filter(|output| output.0 == cell).fold(0, |all, output| all | 1 << output.1);
            inputs.extend(members(loan(param).used | handed_back).map(|field| (cell, field)));
        }
        let part = |key: &(Cell, usize)| LentField {
            param: lent.iter().find(|lent| lent.1 == key.0).expect("its cell is lent").0,
            field: key.1,
            ty: self.body[self.variables[key]].ty,
        };
        let variant = Variant {
            original: callee,
            lent: lent.iter().map(|&(param, _)| param).collect(),
            inputs: inputs.iter().map(part).collect(),
            outputs: outputs.iter().map(part).collect(),
            catches,
        };
        let kept = call.args.iter().enumerate().filter(|(position, _)| !variant.lent.contains(position));
        call.args = kept.map(|(_, &arg)| arg).chain(inputs.iter().map(|key| self.variables[key].into())).collect();
        call.callee = Callee::Direct(self.variants.request(self.module, variant).into());
        let Continuation::Next { next, handler } = &mut call.continuation else { return };
        if let Some(handler) = handler.take_if(|_| catches) {
            let outcome = self.variants.outcome(self.module, callee);
            let (test, value) = Cursor::new(self.module, self.body, block).new_block(&[outcome]);
            let arms = vec![(RETURNED, replace(next, Edge::from(test))), (THREW, handler)];
            self.body[test].terminator = Terminator::Match { value: value[0], arms, default: None };
        }
        self.body[next.block].params.extend(outputs.iter().map(|key| self.variables[key]));
    }

    /// Adds the fields to what a block of a variant returns or, if the variant catches, throws.
    fn hand_back(&mut self, block: Block) {
        let (case, mut results) = match (&mut self.body[block].terminator, self.outcome) {
            (Terminator::Return(results), _) => (RETURNED, take(results)),
            (&mut Terminator::Throw(exception), Some(_)) => (THREW, [exception].into_iter().collect()),
            _ => return,
        };
        if let Some(outcome) = self.outcome {
            let made = Cursor::new(self.module, self.body, block).emit(Op::Make(case), take(&mut results), outcome);
            results.push(made);
        }
        results.extend(self.outputs.iter().map(|key| self.variables[key].into()));
        self.body[block].terminator = Terminator::Return(results);
    }
}
