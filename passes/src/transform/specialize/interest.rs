//! What each function would gain from knowing about its arguments.

use std::ops::BitOrAssign;

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Callee, CompareOp, Func, Local, Module, Op, Terminator, Type, TypeKind, Value};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::analysis::{References, direct_callee};

/// The types of the things inside a value that are called, matched or branched on. Types may share a bit, which costs
/// at worst a needless copy.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Interest(u64);

impl BitOrAssign for Interest {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

#[derive(Default)]
pub(super) struct Interests {
    types: IndexSet<Type, FxBuildHasher>,
    params: SecondaryMap<Func, Vec<Interest>>,
    builds_result: SecondaryMap<Func, bool>,
}

impl Interests {
    pub(super) fn new(module: &Module, references: &References) -> Self {
        let mut interests = Self::default();
        // The second sweep carries interest once round each cycle of calls.
        references.bottom_up().iter().chain(references.bottom_up()).for_each(|&func| interests.update(module, func));
        interests
    }

    pub(super) fn has_any(&self, func: Func) -> bool {
        self.builds_result[func] || self.params[func].iter().any(|&interest| interest != Interest(0))
    }

    pub(super) fn of(&self, func: Func, position: usize) -> Interest {
        self.params[func].get(position).copied().unwrap_or_default()
    }

    /// Whether `func` may build the closure or thunk that it returns.
    pub(super) fn builds_result(&self, func: Func) -> bool {
        self.builds_result[func]
    }

    pub(super) fn includes(&self, interest: Interest, ty: Type) -> bool {
        self.types.get_index_of(&ty).is_some_and(|index| interest.0 >> (index % 64) & 1 != 0)
    }

    pub(super) fn forget_params(&mut self, func: Func) {
        self.params[func].clear();
    }

    fn interest_in(&mut self, ty: Type) -> Interest {
        Interest(1 << (self.types.insert_full(ty).0 % 64))
    }

    pub(super) fn update(&mut self, module: &Module, func: Func) {
        let Some(body) = &module[func].body else { return };
        let locals = self.trace(module, body);
        let mut built = SecondaryMap::<Local, bool>::new();
        let constructions = body.insts().filter(|inst| inst.op.is_constant() || inst.op.is_cell());
        constructions.filter_map(|inst| inst.result).for_each(|result| built[result] = true);
        let is_built = |value: Value| value.local().is_none_or(|local| built[local]);
        let ends = || body.blocks().map(|block| &body[block].terminator);
        let recursions: Vec<_> =
            ends().filter(|end| direct_callee(end) == Some(func)).filter_map(Terminator::call).collect();
        let interest = |(position, &param): (usize, &Local)| {
            // Where no recursive call would know the argument too, a copy would only peel off the first call.
            let mut passed = recursions.iter().map(|call| call.args[position]);
            let lasts = recursions.is_empty() || passed.any(|arg| arg == param.into() || is_built(arg));
            let is_code = matches!(module.kind(body[param].ty), TypeKind::Fn(..));
            if lasts || is_code { locals[param] } else { Interest(0) }
        };
        self.params[func] = body.params().iter().enumerate().map(interest).collect();
        let gives_code =
            matches!(module[func].results[..], [ty] if matches!(module.kind(ty), TypeKind::Fn(..) | TypeKind::Lazy(_)));
        self.builds_result[func] = gives_code
            && ends().any(|end| match end {
                Terminator::Return(results) => is_built(results[0]),
                _ => end.edges().next().is_none() && direct_callee(end).is_some_and(|next| self.builds_result[next]),
            });
    }

    /// Carries interest from uses back to definitions. It does not enter a loop's varying parameters.
    fn trace(&mut self, module: &Module, body: &Body) -> SecondaryMap<Local, Interest> {
        let mut locals = SecondaryMap::<Local, Interest>::with_capacity(body.locals().len());
        let mut is_header = SecondaryMap::<Block, bool>::new();
        let add = |locals: &mut SecondaryMap<Local, Interest>, value: Value, interest: Interest| {
            if let Value::Local(local) = value {
                locals[local] |= interest;
            }
        };
        for block in body.blocks().rev() {
            let terminator = &body[block].terminator;
            #[deny(clippy::wildcard_enum_match_arm)]
            match terminator {
                Terminator::Jump(edge) => {
                    is_header[edge.block] |= edge.block <= block;
                    for (&param, &arg) in
                        body[edge.block].params.iter().zip(&edge.args).filter(|_| !is_header[edge.block])
                    {
                        let interest = locals[param];
                        add(&mut locals, arg, interest);
                    }
                }
                Terminator::Branch { condition: value, .. }
                | Terminator::Switch { value, .. }
                | Terminator::Match { value, .. } => {
                    let mut interest = self.interest_in(module.type_of(body, *value));
                    terminator
                        .edges()
                        .flat_map(|edge| &body[edge.block].params)
                        .for_each(|&field| interest |= locals[field]);
                    add(&mut locals, *value, interest);
                }
                Terminator::Call(call) => match call.callee {
                    Callee::Closure(closure) => {
                        add(&mut locals, closure, self.interest_in(module.type_of(body, closure)))
                    }
                    Callee::Force(_) => {}
                    Callee::Direct(callee) => {
                        call.args
                            .iter()
                            .enumerate()
                            .for_each(|(at, &arg)| add(&mut locals, arg, self.of(callee.func, at)));
                    }
                },
                Terminator::Return(_) | Terminator::Throw(_) | Terminator::Trap(_) => {}
                _ => unreachable!("Groat's crates have one version"),
            }
            for inst in body[block].insts.iter().rev() {
                let wanted = inst.result.map_or(Interest(0), |result| locals[result]);
                let against_literal = || wanted != Interest(0) && inst.args[1].constant().is_some();
                for (position, &arg) in inst.args.iter().enumerate() {
                    let interest = match inst.op {
                        Op::Closure(code) | Op::Lazy(code, _) => self.of(code.func, position),
                        Op::Compare(CompareOp::Eq | CompareOp::Ne) if against_literal() => {
                            self.interest_in(module.type_of(body, arg))
                        }
                        Op::Unbox | Op::Field(_) | Op::Box | Op::Pack | Op::Make(_) | Op::Select => wanted,
                        _ => continue,
                    };
                    add(&mut locals, arg, interest);
                }
            }
        }
        locals
    }
}
