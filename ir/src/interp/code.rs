//! Translates a function, at its first call, into flat steps over numbered slots.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::constants::Constants;
use super::heap::{Header, Heap, Word};
use super::sizes::{Size, Sizes};
use super::{Allocations, Site};
use crate::{
    Block, Body, Callee, Case, Edge, Func, Inst, Loc, Local, Module, Op, Terminator, Type, TypeKind, Types, Value,
};

/// A slot of the running function or, if it is negative, the complement of a position in [`Code::pool`].
pub(super) type Operand = i32;

/// A run of entries in one of the tables of [`Code`].
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Span {
    #[inline]
    pub(super) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    fn appended<T>(table: &mut Vec<T>, entries: impl IntoIterator<Item = T>) -> Self {
        let start = table.len() as u32;
        table.extend(entries);
        Self { start, end: table.len() as u32 }
    }
}

/// What a step does. A terminator's subject is its first operand.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// An operation whose last operand has this type.
    Compute(Op, Type),
    /// Makes an object of its operands.
    Build(Header),
    /// Makes an empty object, for a cell of a `rec` group.
    Reserve,
    /// `Build`, into the object that was reserved.
    Complete(Header),
    Jump,
    Branch,
    /// Takes the transfer whose key is the operand. The last is the default.
    Switch,
    /// The same for the operand's case.
    Match,
    /// It has no transfer in tail position; otherwise the next block's, then the handler's if there is one.
    Call(Target),
    Return,
    Throw,
    Trap,
}

#[derive(Clone, Copy)]
pub(super) enum Target {
    Function(Func),
    Extern(Func),
    Closure,
    Thunk,
}

#[derive(Clone, Copy)]
pub(super) struct Step {
    pub(super) action: Action,
    pub(super) operands: Span,
    pub(super) transfers: Span,
    pub(super) result: u32,
    pub(super) result_type: Type,
    pub(super) allocates: bool,
}

/// What is seldom needed of a step.
pub(super) struct Origin {
    pub(super) site: Site,
    pub(super) size: Size,
    pub(super) unchecked: bool,
}

/// An edge.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) key: i64,
    /// The target's first step.
    pub(super) step: u32,
    /// The slot of its first parameter. The others follow.
    pub(super) params: u32,
    pub(super) args: Span,
}

/// A translated function. Its parameters are its first slots.
#[derive(Clone, Copy)]
pub(super) struct Routine {
    /// Its steps are `start..end`.
    pub(super) start: u32,
    pub(super) end: u32,
    pub(super) slots: u32,
    /// Where its slots start in [`Code::births`].
    pub(super) births: u32,
}

/// Every function that has been translated.
#[derive(Default)]
pub(super) struct Code {
    routines: SecondaryMap<Func, Option<Routine>>,
    pub(super) steps: Vec<Step>,
    /// One for each step.
    pub(super) origins: Vec<Origin>,
    pub(super) operands: Vec<Operand>,
    pub(super) transfers: Vec<Transfer>,
    /// For each slot, the step before which it has just been written.
    pub(super) births: Vec<u32>,
    pub(super) pool: Vec<Word>,
    pub(super) constants: Constants,
    sizes: Sizes,
}

impl Code {
    #[inline]
    pub(super) fn routine(&mut self, module: &Module, heap: &mut Heap, func: Func) -> Routine {
        self.routines[func].unwrap_or_else(|| self.translate(module, heap, func))
    }

    pub(super) fn translated(&self, func: Func) -> Routine {
        self.routines[func].expect("a function that is running has been translated")
    }

    #[cold]
    fn translate(&mut self, module: &Module, heap: &mut Heap, func: Func) -> Routine {
        let body = module[func].body.as_ref().expect("only imports and externs lack a body");
        let births = self.births.len() as u32;
        let mut translator = Translator {
            module,
            heap,
            code: self,
            func,
            body,
            slots: SecondaryMap::new(),
            places: SecondaryMap::new(),
            births,
        };
        let routine = translator.function();
        self.routines[func] = Some(routine);
        routine
    }
}

pub(super) fn case_number(case: Case) -> u32 {
    match case {
        Case::Variant(position) => position,
        Case::Tag(tag) => tag.index() as u32,
    }
}

/// The header of the object of type `ty` that `op` builds.
pub(super) fn header(module: &Module, op: Op, ty: Type) -> Header {
    match (op, module.kind(ty)) {
        (Op::Make(case), _) => Header::Case(case_number(case)),
        (Op::Closure(instance) | Op::Lazy(instance, _), _) => Header::Suspended(instance.func),
        (Op::Ready, _) => Header::Evaluated,
        (_, TypeKind::Object(class, _)) => Header::Instance(class),
        _ => Header::Plain,
    }
}

/// Where a block starts, among the steps and among the slots.
#[derive(Clone, Copy, Default)]
struct BlockStart {
    step: u32,
    slot: u32,
}

struct Translator<'a> {
    module: &'a Module,
    heap: &'a mut Heap,
    code: &'a mut Code,
    func: Func,
    body: &'a Body,
    slots: SecondaryMap<Local, u32>,
    places: SecondaryMap<Block, BlockStart>,
    births: u32,
}

impl Translator<'_> {
    fn function(&mut self) -> Routine {
        let (body, start) = (self.body, self.code.steps.len() as u32);
        let (blocks, mut next) = (reachable(body), BlockStart { step: start, slot: 0 });
        for &block in &blocks {
            self.places[block] = next;
            self.code.births.extend(body[block].definitions().map(|_| next.step));
            let reserved = body[block].insts.iter().filter(|inst| is_reserved(inst)).count();
            next.step += (reserved + body[block].insts.len() + 1) as u32;
            for local in body[block].definitions() {
                self.slots[local] = next.slot;
                next.slot += 1;
            }
        }
        for &block in &blocks {
            for group in body[block].insts.chunk_by(|a, b| a.rec && b.rec) {
                let cells = group.iter().filter(|inst| is_reserved(inst));
                cells.clone().for_each(|cell| self.inst(cell, |_| Action::Reserve));
                group.iter().filter(|inst| !is_reserved(inst)).for_each(|inst| self.inst(inst, Action::Build));
                cells.for_each(|cell| self.inst(cell, Action::Complete));
            }
            self.terminator(&body[block].terminator, body[block].loc);
        }
        Routine { start, end: next.step, slots: next.slot, births: self.births }
    }

    fn inst(&mut self, inst: &Inst, build: fn(Header) -> Action) {
        let (module, op) = (self.module, inst.op);
        let types: Types = inst.args.iter().map(|&arg| module.type_of(self.body, arg)).collect();
        let result_type = inst.result.map_or(Type::UNIT, |result| self.body[result].ty);
        let action = if op.is_constant() || op.is_cell() || op == Op::ArrayOf {
            build(header(module, op, result_type))
        } else {
            Action::Compute(op, types.last().copied().unwrap_or(Type::UNIT))
        };
        let allocates = op.allocates(types.len()) && !matches!(action, Action::Reserve);
        let size = if allocates { self.code.sizes.object(module, op, &types, result_type) } else { Size::default() };
        let result = inst.result.map_or(0, |result| self.slots[result]);
        let (operands, transfers) = (self.operands(inst.args.iter().copied()), Span::default());
        self.code.steps.push(Step { action, operands, transfers, result, result_type, allocates });
        self.origin(inst.loc, size, inst.unchecked);
        if inst.result.is_some() && !matches!(action, Action::Complete(_)) {
            self.code.births[(self.births + result) as usize] = self.code.steps.len() as u32;
        }
    }

    fn terminator(&mut self, terminator: &Terminator, loc: Loc) {
        let mut keys = Vec::new();
        let action = match terminator {
            Terminator::Jump(_) => Action::Jump,
            Terminator::Branch { .. } => Action::Branch,
            Terminator::Switch { arms, .. } => {
                keys.extend(arms.iter().map(|&(key, _)| key));
                Action::Switch
            }
            Terminator::Match { arms, .. } => {
                keys.extend(arms.iter().map(|&(case, _)| i64::from(case_number(case))));
                Action::Match
            }
            Terminator::Call(call) => Action::Call(match call.callee {
                Callee::Direct(callee) if self.module[callee.func].body.is_none() => Target::Extern(callee.func),
                Callee::Direct(callee) => Target::Function(callee.func),
                Callee::Closure(_) => Target::Closure,
                Callee::Force(_) => Target::Thunk,
            }),
            Terminator::Return(_) => Action::Return,
            Terminator::Throw(_) => Action::Throw,
            Terminator::Trap(_) => Action::Trap,
        };
        let padded = keys.iter().copied().chain(std::iter::repeat(0));
        let mut transfers: Vec<_> = terminator.edges().zip(padded).map(|(edge, key)| self.edge(edge, key)).collect();
        transfers[..keys.len()].sort_unstable_by_key(|transfer| transfer.key);
        if let Terminator::Match { default: None, .. } = terminator {
            // It is never taken, but lets every choice end in a default.
            transfers.extend(transfers.last().copied());
        }
        let own = terminator.operands().count() - terminator.edges().map(|edge| edge.args.len()).sum::<usize>();
        let operands = self.operands(terminator.operands().take(own));
        let transfers = Span::appended(&mut self.code.transfers, transfers);
        self.code.steps.push(Step {
            action,
            operands,
            transfers,
            result: 0,
            result_type: Type::UNIT,
            allocates: false,
        });
        self.origin(loc, Size::default(), false);
    }

    fn origin(&mut self, loc: Loc, size: Size, unchecked: bool) {
        let site = Site { func: self.func, loc, allocations: Allocations::default() };
        self.code.origins.push(Origin { site, size, unchecked });
    }

    fn edge(&mut self, edge: &Edge, key: i64) -> Transfer {
        let BlockStart { step, slot } = self.places[edge.block];
        Transfer { key, step, params: slot, args: self.operands(edge.args.iter().copied()) }
    }

    fn operands(&mut self, values: impl Iterator<Item = Value>) -> Span {
        let Code { operands, pool, constants, .. } = self.code;
        let translated = values.map(|value| match value {
            Value::Local(local) => self.slots[local] as Operand,
            Value::Const(constant) => {
                pool.push(constants.word(self.module, self.heap, constant));
                !(pool.len() as Operand - 1)
            }
        });
        Span::appended(operands, translated)
    }
}

fn is_reserved(inst: &Inst) -> bool {
    inst.rec && inst.op.is_cell()
}

/// The blocks that can be reached, with the entry first.
fn reachable(body: &Body) -> Vec<Block> {
    let (mut blocks, mut seen, mut done) = (vec![Block::ENTRY], SecondaryMap::<Block, bool>::new(), 0);
    while let Some(&block) = blocks.get(done) {
        let targets = body[block].terminator.edges().map(|edge| edge.block);
        blocks.extend(targets.filter(|&target| !std::mem::replace(&mut seen[target], true)));
        done += 1;
    }
    blocks
}
