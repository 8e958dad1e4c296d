//! Appends code to a body.

use groat_ir::{Block, Body, Edge, Inst, Loc, Local, Module, Op, Terminator, Type, Value};

/// The end of a block, before its terminator, at which to add code.
#[derive(Debug)]
#[non_exhaustive]
pub struct Cursor<'a> {
    /// The module, in which to name types and constants.
    pub module: &'a Module,
    /// The body that is being edited.
    pub body: &'a mut Body,
    /// The block that takes the next instruction.
    pub block: Block,
    /// The location that new code is given.
    pub loc: Loc,
}

impl<'a> Cursor<'a> {
    /// Before the terminator of `block`, and at its location.
    pub fn new(module: &'a Module, body: &'a mut Body, block: Block) -> Self {
        let loc = body[block].loc;
        Self { module, body, block, loc }
    }

    /// Moves the block's terminator, and its instructions from `index` on, to a new block that it then jumps to. Gives
    /// that block. The cursor stays, and so now adds code before the instruction that was at `index`.
    pub fn split(&mut self, index: usize) -> Block {
        let (rest, first) = (self.body.add_block(), &mut self.body[self.block]);
        let insts = first.insts.split_off(index.min(first.insts.len()));
        let (terminator, loc) = (std::mem::replace(&mut first.terminator, jump(rest, [])), first.loc);
        (self.body[rest].insts, self.body[rest].terminator, self.body[rest].loc) = (insts, terminator, loc);
        rest
    }

    /// The type of an operand.
    pub fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.body, value)
    }

    /// Adds an instruction.
    pub fn push(&mut self, inst: Inst) {
        self.body[self.block].insts.push(inst);
    }

    /// Adds an instruction whose result has type `ty`.
    pub fn emit(&mut self, op: Op, args: impl IntoIterator<Item = Value>, ty: Type) -> Value {
        let result = self.body.add_local(ty, None);
        self.push(Inst::new(op, args, Some(result), self.loc));
        result.into()
    }

    /// Adds an instruction that has no result.
    pub fn effect(&mut self, op: Op, args: impl IntoIterator<Item = Value>) {
        self.push(Inst::new(op, args, None, self.loc));
    }

    /// Defines `local` as `value`. If that gives it several definitions, [`repair_ssa`](groat_ir::repair_ssa) must follow.
    pub fn assign(&mut self, local: Local, value: Value) {
        self.push(assign(self.module, local, value, self.loc));
    }

    /// A new block with parameters of these types. The cursor stays where it is.
    pub fn new_block(&mut self, params: &[Type]) -> (Block, Vec<Value>) {
        let block = self.body.add_block();
        self.body[block].loc = self.loc;
        (block, params.iter().map(|&ty| self.body.add_param(block, ty, None).into()).collect())
    }

    /// Gives the current block a terminator, in place of the one that it had.
    pub fn end(&mut self, terminator: Terminator) {
        self.body[self.block].terminator = terminator;
        self.body[self.block].loc = self.loc;
    }

    /// Ends the current block, and moves to `next`.
    pub fn end_and_enter(&mut self, terminator: Terminator, next: Block) {
        self.end(terminator);
        self.block = next;
    }
}

pub(crate) fn jump(block: Block, args: impl IntoIterator<Item = Value>) -> Terminator {
    Terminator::Jump(Edge::new(block, args))
}

/// The end of a block that never runs.
pub(crate) fn unreachable(module: &Module) -> Terminator {
    Terminator::Trap(module.string("unreachable").into())
}

/// An instruction that only copies `value` to `local`. `simplify` removes it.
pub(crate) fn assign(module: &Module, local: Local, value: Value, loc: Loc) -> Inst {
    Inst::new(Op::Select, [module.literal(true).into(), value, value], Some(local), loc)
}
