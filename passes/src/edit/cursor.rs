//! Appends code to a body.

use groat_ir::{Block, Body, Edge, Inst, Loc, Local, Module, Op, Terminator, Type, Value};

/// The end of a block, at which to add code.
pub(crate) struct Cursor<'a> {
    pub(crate) module: &'a Module,
    pub(crate) body: &'a mut Body,
    pub(crate) block: Block,
    /// The location that new code is given.
    pub(crate) loc: Loc,
}

impl<'a> Cursor<'a> {
    /// Before the terminator of `block`, and at its location.
    pub(crate) fn new(module: &'a Module, body: &'a mut Body, block: Block) -> Self {
        let loc = body[block].loc;
        Self { module, body, block, loc }
    }

    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.module.type_of(self.body, value)
    }

    pub(crate) fn push(&mut self, inst: Inst) {
        self.body[self.block].insts.push(inst);
    }

    /// Adds an instruction whose result has type `ty`.
    pub(crate) fn emit(&mut self, op: Op, args: impl IntoIterator<Item = Value>, ty: Type) -> Value {
        let result = self.body.add_local(ty, None);
        self.push(Inst::new(op, args, Some(result), self.loc));
        result.into()
    }

    /// A new block with parameters of these types. The cursor stays where it is.
    pub(crate) fn new_block(&mut self, params: &[Type]) -> (Block, Vec<Value>) {
        let block = self.body.add_block();
        self.body[block].loc = self.loc;
        (block, params.iter().map(|&ty| self.body.add_param(block, ty, None).into()).collect())
    }

    /// Ends the current block.
    pub(crate) fn end(&mut self, terminator: Terminator) {
        self.body[self.block].terminator = terminator;
        self.body[self.block].loc = self.loc;
    }

    /// Ends the current block, and moves to `next`.
    pub(crate) fn end_and_enter(&mut self, terminator: Terminator, next: Block) {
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
