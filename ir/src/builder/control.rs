//! The builder's blocks, terminators and calls.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashSet;

use super::{Builder, Built, Cursor, Operand, Operands, Progress, fail};
use crate::{
    Block, Call, Callee, Case, Continuation, Edge, Func, Instance, Linkage, Signature, Terminator, Type, Types, Value,
    Values,
};

/// How many parameters a block seems to have after a mistake, if it has none.
const POISONED_PARAMS: usize = 16;

impl From<Func> for Callee {
    fn from(func: Func) -> Self {
        Self::Direct(func.into())
    }
}

impl From<Instance> for Callee {
    fn from(instance: Instance) -> Self {
        Self::Direct(instance)
    }
}

/// A value is called as a closure.
impl From<Value> for Callee {
    fn from(closure: Value) -> Self {
        Self::Closure(closure)
    }
}

impl Builder {
    /// A new block, which takes its parameters from the first edge that leads to it. It has none if it is entered
    /// first. The name may be empty.
    #[track_caller]
    pub fn block(&mut self, name: &str) -> Block {
        self.at(|cursor| Ok(cursor.block(name))).unwrap_or(Block::ENTRY)
    }

    /// A new block with parameters.
    #[track_caller]
    pub fn block_with(&mut self, name: &str, params: &[Type]) -> Block {
        let block = self.block(name);
        self.at(|cursor| cursor.shape(block, params));
        block
    }

    /// Goes on at the end of `block`, and gives its parameters. The block that is left may be returned to later.
    #[track_caller]
    pub fn switch_to(&mut self, block: Block) -> Values {
        let mut params = self.at(|cursor| cursor.enter(block)).unwrap_or_default();
        if self.error.is_some() && params.is_empty() {
            // The mistake may have lost the edge that would give them, and the frontend is about to index them.
            params.extend([self.poison(); POISONED_PARAMS]);
        }
        params
    }

    /// The block that takes the next instruction, unless it has ended.
    pub fn current_block(&self) -> Option<Block> {
        let draft = self.drafts.last()?;
        (!draft.progress[draft.current.index()].ended).then_some(draft.current)
    }

    /// If the current block has ended, goes on in one that nothing leads to. Code that follows a `return` or a `throw`
    /// in the source then needs no special case: it is checked, and dropped.
    #[track_caller]
    pub fn ensure_block(&mut self) {
        if self.current_block().is_none() {
            let unreachable = self.block("");
            self.switch_to(unreachable);
        }
    }

    /// Sets the block that catches what is thrown from now on, and gives the previous one. Its parameter is the `dyn`.
    #[track_caller]
    pub fn set_handler(&mut self, handler: Option<Block>) -> Option<Block> {
        let previous = self.at(|cursor| {
            if let Some(block) = handler {
                cursor.shape(block, &[Type::DYN])?;
            }
            Ok(std::mem::replace(&mut cursor.draft.handler, handler))
        });
        previous.flatten()
    }

    /// Ends the block with a jump.
    #[track_caller]
    pub fn jump(&mut self, target: impl Into<Edge>) {
        self.terminate(|cursor| Ok(Terminator::Jump(cursor.edge(target, &[])?)));
    }

    /// Ends the block with a jump that passes `args`.
    #[track_caller]
    pub fn jump_with(&mut self, target: Block, args: impl Operands) {
        if let Some(args) = self.at(|cursor| cursor.operands(args)) {
            self.jump(Edge::new(target, args));
        }
    }

    /// Ends the block with a choice by a `bool`.
    #[track_caller]
    pub fn branch(&mut self, condition: impl Operand, then: impl Into<Edge>, otherwise: impl Into<Edge>) {
        self.terminate(|cursor| {
            let condition = cursor.single("condition", Type::BOOL, condition)?;
            Ok(Terminator::Branch { condition, then: cursor.edge(then, &[])?, otherwise: cursor.edge(otherwise, &[])? })
        });
    }

    /// Ends the block with a choice by an integer.
    #[track_caller]
    pub fn switch(&mut self, value: impl Operand, arms: impl IntoIterator<Item = (i64, Block)>, default: Block) {
        self.terminate(|cursor| {
            let value = cursor.operand(value)?;
            let Some(width) = cursor.type_of(value).int_width() else { return fail("expected an integer") };
            let mut seen = FxHashSet::default();
            let arms = arms.into_iter().map(|(key, block)| {
                if !seen.insert(width.wrap(key)) {
                    return fail(format!("there are two arms for {key}"));
                }
                Ok((width.wrap(key), cursor.edge(block, &[])?))
            });
            Ok(Terminator::Switch { value, arms: arms.collect::<Built<_>>()?, default: cursor.edge(default, &[])? })
        });
    }

    /// Ends the block with a choice by the case of an enum or a `dyn`. An arm's parameters are its case's fields.
    #[track_caller]
    pub fn match_on(
        &mut self,
        value: impl Operand,
        arms: impl IntoIterator<Item = (Case, Block)>,
        default: Option<Block>,
    ) {
        self.terminate(|cursor| {
            let value = cursor.operand(value)?;
            let (ty, mut seen) = (cursor.type_of(value), FxHashSet::default());
            let arms = arms.into_iter().map(|(case, block)| {
                let fields = cursor.typing().case(ty, case)?;
                if !seen.insert(case) {
                    let name = cursor.module.case_name(ty, case).unwrap_or_default();
                    return fail(format!("there are two arms for `{name}`"));
                }
                Ok((case, cursor.edge(block, &fields)?))
            });
            let arms: Vec<_> = arms.collect::<Built<_>>()?;
            if default.is_none() && cursor.module.variants(ty).is_none_or(|variants| variants.len() != arms.len()) {
                return fail("the arms do not cover every case, so a default is needed");
            }
            Ok(Terminator::Match { value, arms, default: default.map(|block| cursor.edge(block, &[])).transpose()? })
        });
    }

    /// Ends the block by returning.
    #[track_caller]
    pub fn ret(&mut self, results: impl Operands) {
        self.terminate(|cursor| {
            let results = cursor.operands(results)?;
            cursor.check("result", &cursor.draft.results, &results)?;
            Ok(Terminator::Return(results))
        });
    }

    /// Ends the block by throwing a `dyn`, to the current handler if there is one.
    #[track_caller]
    pub fn throw(&mut self, exception: impl Operand) {
        self.terminate(|cursor| {
            let exception = cursor.single("exception", Type::DYN, exception)?;
            Ok(match cursor.draft.handler {
                Some(handler) => Terminator::Jump(Edge::new(handler, [exception])),
                None => Terminator::Throw(exception),
            })
        });
    }

    /// Ends the block, and the program, with a message.
    #[track_caller]
    pub fn trap(&mut self, message: impl Operand) {
        self.terminate(|cursor| Ok(Terminator::Trap(cursor.single("message", Type::STRING, message)?)));
    }

    /// Calls a [`Func`], an [`Instance`] or a closure under the current handler, and gives the results. Building
    /// goes on in a new block.
    #[track_caller]
    pub fn call(&mut self, callee: impl Into<Callee>, args: impl Operands) -> Values {
        let callee = callee.into();
        self.at(|cursor| cursor.call(callee, args)).unwrap_or_else(|| {
            // The frontend is about to index the results.
            let count = self.at(|cursor| cursor.signature(callee)).map_or(1, |signature| signature.results.len());
            Values::from(vec![self.poison(); count])
        })
    }

    /// [`call`](Builder::call), for a callee with one result.
    #[track_caller]
    pub fn apply(&mut self, callee: impl Into<Callee>, args: impl Operands) -> Value {
        self.give(|cursor| match cursor.call(callee.into(), args)?[..] {
            [result] => Ok(result),
            ref results => fail(format!("expected a callee with 1 result, found {}", results.len())),
        })
    }

    /// Forces a thunk, as a [`call`](Builder::call).
    #[track_caller]
    pub fn force(&mut self, thunk: impl Operand) -> Value {
        let thunk = self.value(thunk);
        self.apply(Callee::Force(thunk), ())
    }

    /// Ends the block with a guaranteed tail call. There must be no current handler.
    #[track_caller]
    pub fn tail_call(&mut self, callee: impl Into<Callee>, args: impl Operands) {
        self.terminate(|cursor| {
            if cursor.draft.handler.is_some() {
                return fail("a tail call would leave the current handler behind");
            }
            let callee = callee.into();
            let (args, results) = cursor.arguments(callee, args)?;
            cursor.typing().check("result", &cursor.draft.results, &results)?;
            Ok(Terminator::Call(Call { callee, args, continuation: Continuation::Tail }))
        });
    }

    #[track_caller]
    fn terminate(&mut self, make: impl FnOnce(&mut Cursor<'_>) -> Built<Terminator>) {
        self.at(|cursor| make(cursor).and_then(|terminator| cursor.end_block(terminator)));
    }
}

impl Cursor<'_> {
    fn block(&mut self, name: &str) -> Block {
        let block = self.draft.body.add_block();
        self.draft.body[block].name = self.symbol(name);
        self.draft.progress.push(Progress { shaped: false, ended: false, creator: self.caller });
        block
    }

    /// Settles the parameters of `block`, and says whether they were settled before.
    fn settle(&mut self, block: Block) -> Built<bool> {
        match self.draft.progress.get_mut(block.index()) {
            Some(progress) => Ok(std::mem::replace(&mut progress.shaped, true)),
            None => fail("the block belongs to another function"),
        }
    }

    /// Gives a target its parameters, or checks those that it has.
    fn shape(&mut self, block: Block, types: &[Type]) -> Built<()> {
        if block == Block::ENTRY {
            return fail("no edge may lead to the entry block");
        }
        if self.settle(block)? {
            return Ok(self.typing().check("block argument", &self.types_of(&self.params(block)), types)?);
        }
        for &ty in types {
            let param = self.local(ty);
            self.draft.body[block].params.push(param);
        }
        Ok(())
    }

    fn params(&self, block: Block) -> Values {
        self.draft.body[block].params.iter().map(|&param| param.into()).collect()
    }

    fn enter(&mut self, block: Block) -> Built<Values> {
        self.outside_group()?;
        self.settle(block)?;
        self.draft.current = block;
        Ok(self.params(block))
    }

    fn edge(&mut self, target: impl Into<Edge>, yielded: &[Type]) -> Built<Edge> {
        let edge: Edge = target.into();
        let args = self.operands(&edge.args)?;
        let types: Types = yielded.iter().copied().chain(self.types_of(&args)).collect();
        self.shape(edge.block, &types)?;
        Ok(edge)
    }

    fn single(&mut self, noun: &str, ty: Type, operand: impl Operand) -> Built<Value> {
        let value = self.operand(operand)?;
        self.check(noun, &[ty], &[value]).map(|()| value)
    }

    fn outside_group(&self) -> Built<()> {
        if self.draft.group.is_some() { fail("the `rec` group has not been ended") } else { Ok(()) }
    }

    fn end_block(&mut self, terminator: Terminator) -> Built<()> {
        self.outside_group()?;
        let block = self.open_block()?;
        self.draft.progress[block.index()].ended = true;
        (self.draft.body[block].terminator, self.draft.body[block].loc) = (terminator, self.loc);
        Ok(())
    }

    fn signature(&mut self, callee: Callee) -> Built<Signature> {
        Ok(match callee {
            Callee::Direct(instance) => self.typing().direct(instance)?,
            Callee::Closure(value) => self.operand(value).map(|_| self.typing().closure(self.type_of(value)))??,
            Callee::Force(value) => self.operand(value).map(|_| self.typing().force(self.type_of(value)))??,
        })
    }

    /// The checked arguments of a call, and the types of its results.
    fn arguments(&mut self, callee: Callee, args: impl Operands) -> Built<(Values, Types)> {
        let (Signature { params, results }, args) = (self.signature(callee)?, self.operands(args)?);
        self.check("argument", &params, &args).map(|()| (args, results))
    }

    fn call(&mut self, callee: Callee, args: impl Operands) -> Built<Values> {
        let (args, results) = self.arguments(callee, args)?;
        let foreign =
            matches!(callee, Callee::Direct(to) if matches!(self.module[to.func].linkage, Linkage::Extern(_)));
        let (block, handler) = (self.block(""), self.draft.handler.filter(|_| !foreign).map(Edge::from));
        let continuation = Continuation::Next { next: self.edge(block, &results)?, handler };
        self.end_block(Terminator::Call(Call { callee, args, continuation }))?;
        self.enter(block)
    }
}
