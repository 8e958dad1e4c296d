//! The conventions for results, exceptions, closures and thunks.
//!
//! A throw writes the exception and its flag, and returns zeros. A closure's code takes the closure itself first. A
//! thunk's code takes only the thunk: it runs the function, records the outcome, and then has that outcome too.

use groat_ir::{self as ir, Type};

use super::emit::{FALSE, NULL, Parts, at, bits, edge};
use super::layout::{Container, Word};
use super::{Job, Lowering};
use crate::analysis::Effects;
use crate::lowered::{Address, Block, Callee, DataKind, MAX_RESULTS, Op, Scalar, Signature, Terminator, Value};

/// The state of a thunk that is being forced.
pub(super) const RUNNING: Value = Value::Bits(Scalar::Ptr, 1);

impl Lowering<'_> {
    /// The signature of an internal function.
    pub(super) fn signature(&mut self, params: &[Type], results: &[Type]) -> Signature {
        let mut signature = Signature { params: self.shapes.scalars(params), results: self.shapes.scalars(results) };
        signature.results.truncate(MAX_RESULTS);
        signature
    }

    /// Where a result past the first [`MAX_RESULTS`] waits. Nothing is allocated meanwhile, so it is not a root.
    fn extra_result(&mut self, position: usize) -> Address {
        at(Value::Data(self.shared_data("results", DataKind::Mutable, 8 * (position + 1)), 8 * position as u32), 0)
    }

    pub(super) fn call(&mut self, callee: Callee, args: Vec<Value>, results: &[Type]) -> Parts {
        let scalars = self.shapes.scalars(results);
        let (direct, extra) = scalars.split_at(scalars.len().min(MAX_RESULTS));
        let mut parts = self.push(Op::Call(callee, args), direct);
        for (position, &scalar) in extra.iter().enumerate() {
            let address = self.extra_result(position);
            let stored = self.load_word(address, Word::Result);
            parts.push(self.coerce(stored, scalar));
        }
        parts
    }

    pub(super) fn give(&mut self, results: &[Value]) {
        let (direct, extra) = results.split_at(results.len().min(MAX_RESULTS));
        for (position, &value) in extra.iter().enumerate() {
            let address = self.extra_result(position);
            self.store_word(address, Word::Result, value);
        }
        self.end(Terminator::Return(direct.to_vec()));
    }

    /// Leaves the function while an exception is being thrown.
    pub(super) fn unwind(&mut self) {
        let zeros = self.program.functions[self.func].signature.results.iter().map(|&scalar| bits(scalar, 0)).collect();
        self.body.blocks[self.block].cold = true;
        self.end(Terminator::Return(zeros));
    }

    pub(super) fn throw(&mut self, exception: &[Value]) {
        let variable = self.variable(Container::Exception);
        self.fill(Container::Exception, variable, exception);
        self.unwind();
    }

    /// Builds what happens if the last call threw, and goes on with what happens if it did not.
    pub(super) fn on_throw(&mut self, handle: impl FnOnce(&mut Self)) {
        let (variable, threw, returned): (_, Block, _) =
            (self.variable(Container::Exception), self.new_cold_block(), self.new_block(&[]));
        let flag = self.load_word(at(variable, 0), Word::Thrown);
        self.branch(flag, edge(threw, &[]), edge(returned, &[]));
        self.enter(threw);
        handle(self);
        self.enter(returned);
    }

    /// Takes the exception that is being thrown, leaving nothing that would keep it alive.
    pub(super) fn catch(&mut self) -> Parts {
        let (variable, record) = (self.variable(Container::Exception), self.record(Container::Exception));
        let exception = self.read(Container::Exception, variable);
        self.store_word(at(variable, 0), Word::Thrown, FALSE);
        self.store_slots(at(variable, 0), &record.slots[record.slots.len() - 1..], &[NULL]);
        exception
    }

    pub(super) fn closure_code(&mut self, func: ir::Func, captures: usize, params: &[Value]) {
        self.name(&params[..1], "closure");
        let mut args = self.read(Container::Closure(func, captures), params[0]).to_vec();
        args.extend(&params[1..]);
        let target = self.declare(Job::Function(func));
        self.end(Terminator::TailCall(Callee::Direct(target), args));
    }

    pub(super) fn thunk_code(&mut self, func: ir::Func, thunk: Value) {
        self.name(&[thunk], "thunk");
        let (record, ty) = (self.record(Container::Thunk(func)), self.module[func].results[0]);
        let captures = self.read(Container::Thunk(func), thunk);
        self.store_word(at(thunk, 0), Word::State, RUNNING);
        for slot in record.slots.iter().filter(|slot| slot.scalar == Scalar::Ptr) {
            self.store_slots(at(thunk, 0), &[*slot], &[NULL]);
        }
        let target = self.declare(Job::Function(func));
        let value = self.call(Callee::Direct(target), captures.to_vec(), &[ty]);
        if self.summaries.function(func).any(Effects::THROWS) {
            self.on_throw(|this| {
                let variable = this.variable(Container::Exception);
                let exception = this.read(Container::Exception, variable);
                let (saved, rethrow) = (this.pack_word(Type::DYN, &exception), this.declare(Job::Rethrow(ty)));
                this.store_word(at(thunk, 8), Word::Thunk, saved);
                this.store_word(at(thunk, 0), Word::State, Value::Func(rethrow));
                this.unwind();
            });
        }
        let ready = self.record(Container::Ready(ty));
        self.store_slots(at(thunk, 0), &ready.slots, &value);
        self.store_word(at(thunk, 0), Word::State, NULL);
        self.give(&value);
    }

    /// The code of a thunk that has thrown.
    pub(super) fn rethrow_code(&mut self, thunk: Value) {
        let saved = self.load_word(at(thunk, 8), Word::Thunk);
        let exception = self.unpack_word(Type::DYN, saved);
        self.throw(&exception);
    }
}
