//! Lowers a function's blocks and terminators.

use cranelift_entity::SecondaryMap;
use groat_ir::{self as ir, Call, Case, CompareOp, Continuation, Type};
use rustc_hash::FxHashSet;

use super::calls::RUNNING;
use super::dynamic::Form;
use super::emit::{NULL, Parts, at, bits, edge};
use super::enums::Held;
use super::layout::{Container, Word};
use super::tidy::reverse_postorder;
use super::{Job, LowerError, Lowering};
use crate::analysis::{Effects, small_integers};
use crate::lowered::{Block, Callee, Edge, Service, Terminator, Value};

/// The instructions and operands past which a function's constant objects become static even if no pass has made them so.
/// A smaller function allocates just what the IR says.
const BULKY_FUNCTION: usize = 5000;

/// The function being lowered, and what its blocks and locals have become.
pub(super) struct Translation<'m> {
    func: ir::Func,
    pub(super) body: &'m ir::Body,
    blocks: SecondaryMap<ir::Block, Block>,
    locals: SecondaryMap<ir::Local, Held>,
    /// The `dyn`s whose integers are known to need no cell.
    pub(super) small: FxHashSet<ir::Local>,
}

impl<'m> Lowering<'m> {
    pub(super) fn function_code(
        &mut self,
        func: ir::Func,
        body: &'m ir::Body,
        params: &[Value],
    ) -> Result<(), LowerError> {
        self.is_bulky = body.insts().map(|inst| 1 + inst.args.len()).sum::<usize>() > BULKY_FUNCTION;
        let order = reverse_postorder(ir::Block::ENTRY, |block| {
            let terminator = &body[block].terminator;
            let is_quiet = terminator.call().is_some_and(|call| !self.may_throw(body, call.callee));
            terminator.edges().take(if is_quiet { 1 } else { usize::MAX }).map(|edge| edge.block).collect()
        });
        let blocks = SecondaryMap::with_default(Block::ENTRY);
        let bits = |tag| (self.forms[tag] == Some(Form::Integer)).then(|| self.integer_bits());
        let small = small_integers(self.module, func, body, bits);
        let mut source = Translation { func, body, blocks, locals: SecondaryMap::new(), small };
        for &block in &order {
            self.admit_block(body, &body[block])?;
            let types: Vec<Type> = body[block].params.iter().map(|&param| body[param].ty).collect();
            let scalars = self.shapes.scalars(&types);
            let lowered = self.new_block(&scalars);
            self.body.blocks[lowered].name = body[block].name.map(|name| self.shared_name(name));
            source.blocks[block] = lowered;
        }
        self.jump(source.blocks[ir::Block::ENTRY], params);
        for block in order {
            let mut params = self.enter(source.blocks[block]).into_iter();
            for &param in &body[block].params {
                let parts = params.by_ref().take(self.shapes.of(body[param].ty).parts.len()).collect();
                self.define(&mut source, param, Held::Parts(parts));
            }
            for run in body[block].insts.chunk_by(|this, next| this.rec && next.rec) {
                if run[0].rec { self.rec_group(&mut source, run) } else { self.instruction(&mut source, &run[0]) }
            }
            self.locate(body[block].loc);
            self.terminator(&source, &body[block].terminator);
        }
        Ok(())
    }

    /// Whether a call may throw. Only after those is the exception flag tested.
    pub(super) fn may_throw(&self, body: &ir::Body, callee: ir::Callee) -> bool {
        self.summaries.call(self.module, body, callee).any(Effects::THROWS)
    }

    /// Finds all that could go wrong with a block, so that lowering it cannot fail.
    fn admit_block(&mut self, body: &ir::Body, block: &ir::BlockData) -> Result<(), LowerError> {
        block.definitions().try_for_each(|local| self.admit_type(body[local].ty))?;
        block.operands().filter_map(ir::Value::constant).try_for_each(|constant| self.admit_constant(constant))?;
        block.insts.iter().try_for_each(|inst| self.admit_op(inst.op))?;
        match block.terminator.call() {
            Some(&Call { callee: ir::Callee::Direct(instance), .. }) => self.admit_function(instance.func),
            _ => Ok(()),
        }
    }

    pub(super) fn define(&mut self, source: &mut Translation, local: ir::Local, held: Held) {
        if let (Held::Parts(parts), Some(name)) = (&held, source.body[local].name) {
            let name = self.shared_name(name);
            for part in parts.iter().filter_map(|part| part.local()) {
                self.body.locals[part].name.get_or_insert_with(|| name.clone());
            }
        }
        source.locals[local] = held;
    }

    pub(super) fn held(&self, source: &Translation, value: ir::Value) -> Held {
        match value {
            ir::Value::Local(local) => source.locals[local].clone(),
            ir::Value::Const(constant) => self.constants[&constant].clone(),
        }
    }

    /// The scalars of several values in a row.
    pub(super) fn operands(&mut self, source: &Translation, values: &[ir::Value]) -> Parts {
        let flat = |&value: &ir::Value| self.flatten(self.held(source, value), self.module.type_of(source.body, value));
        values.iter().flat_map(flat).collect()
    }

    fn follow(&mut self, source: &Translation, target: &ir::Edge, yielded: &[Value]) {
        let args = self.operands(source, &target.args);
        self.jump(source.blocks[target.block], &[yielded, &args].concat());
    }

    /// One of several edges. It goes through a block of its own, where its arguments are flattened.
    fn side_edge(&mut self, source: &Translation, target: &ir::Edge) -> Edge {
        if target.args.is_empty() {
            return edge(source.blocks[target.block], &[]);
        }
        let (current, side) = (self.block, self.new_block(&[]));
        self.enter(side);
        self.follow(source, target, &[]);
        self.block = current;
        edge(side, &[])
    }

    fn terminator(&mut self, source: &Translation, terminator: &ir::Terminator) {
        #[deny(clippy::wildcard_enum_match_arm)]
        match terminator {
            ir::Terminator::Jump(target) => self.follow(source, target, &[]),
            ir::Terminator::Branch { condition, then, otherwise } => {
                let condition = self.operands(source, &[*condition])[0];
                let (then, otherwise) = (self.side_edge(source, then), self.side_edge(source, otherwise));
                self.branch(condition, then, otherwise);
            }
            ir::Terminator::Switch { value, arms, default } => {
                let key = self.operands(source, &[*value])[0];
                let Value::Bits(_, mask) = bits(self.scalar(key), !0) else { return };
                let arms =
                    arms.iter().map(|(arm, target)| (*arm as u64 & mask, self.side_edge(source, target))).collect();
                let default = self.side_edge(source, default);
                self.switch(key, arms, default);
            }
            ir::Terminator::Match { value, arms, default } => {
                let cases: Vec<Case> = arms.iter().map(|&(case, _)| case).collect();
                let default = default.as_ref().map(|default| self.side_edge(source, default).block);
                let (held, ty) = (self.held(source, *value), self.module.type_of(source.body, *value));
                for (block, (_, target)) in self.dispatch(&held, ty, &cases, default).into_iter().zip(arms) {
                    let fields = self.enter(block);
                    self.follow(source, target, &fields);
                }
            }
            ir::Terminator::Call(call) => self.call_terminator(source, call),
            ir::Terminator::Return(results) => {
                let results = self.operands(source, results);
                self.give(&results);
            }
            ir::Terminator::Throw(exception) => {
                let exception = self.operands(source, &[*exception]);
                self.throw(&exception);
            }
            ir::Terminator::Trap(message) => {
                let (message, location) = (self.operands(source, &[*message])[0], self.located_text(""));
                self.body.blocks[self.block].cold = true;
                self.service(Service::TrapWith, &[message, location]);
            }
            _ => unreachable!("Groat's crates have one version"),
        }
    }

    fn call_terminator(&mut self, source: &Translation, call: &Call) {
        let module = self.module;
        let (callee, args, results) = match call.callee {
            ir::Callee::Direct(ir::Instance { func, .. }) if module[func].body.is_none() => {
                let args: Vec<Parts> = call.args.iter().map(|&arg| self.operands(source, &[arg])).collect();
                let results = self.call_extern(func, &args);
                return self.resume(source, &call.continuation, &results, false);
            }
            ir::Callee::Direct(ir::Instance { func, .. }) => {
                let args = self.operands(source, &call.args);
                if func == source.func && call.continuation == Continuation::Tail {
                    return self.jump(source.blocks[ir::Block::ENTRY], &args);
                }
                self.body.blocks[self.block].cold |=
                    module[func].attributes.cold && !module[source.func].attributes.cold;
                (Callee::Direct(self.declare(Job::Function(func))), args, &module[func].results[..])
            }
            ir::Callee::Closure(closure) => {
                let ir::TypeKind::Fn(_, results) = module.kind(module.type_of(source.body, closure)) else { return };
                let args = self.operands(source, &[&[closure], &call.args[..]].concat());
                (Callee::Indirect(self.load_word(at(args[0], 0), Word::Code)), args, module.types(results))
            }
            ir::Callee::Force(thunk) => return self.force(source, call, thunk),
        };
        if call.continuation == Continuation::Tail {
            return self.end(Terminator::TailCall(callee, args.to_vec()));
        }
        let results = self.call(callee, args.to_vec(), results);
        self.resume(source, &call.continuation, &results, self.may_throw(source.body, call.callee));
    }

    fn force(&mut self, source: &Translation, call: &Call, thunk: ir::Value) {
        let ty = self.module.type_arguments(self.module.type_of(source.body, thunk))[0];
        let (thunk, run) = (self.operands(source, &[thunk])[0], self.new_block(&[]));
        let state = self.load_word(at(thunk, 0), Word::State);
        let is_ready = self.compare(CompareOp::Eq, state, NULL);
        self.unless(is_ready, run);
        let value = self.read(Container::Ready(ty), thunk);
        self.resume(source, &call.continuation, &value, false);

        self.enter(run);
        let is_waiting = self.compare(CompareOp::Ne, state, RUNNING);
        self.check(is_waiting, "thunk forced itself");
        let value = self.call(Callee::Indirect(state), vec![thunk], &[ty]);
        self.resume(source, &call.continuation, &value, self.may_throw(source.body, call.callee));
    }

    /// Goes on after a call that has given `results`, unless it threw.
    fn resume(&mut self, source: &Translation, continuation: &Continuation, results: &[Value], may_throw: bool) {
        let Continuation::Next { next, handler } = continuation else { return self.give(results) };
        if may_throw {
            self.on_throw(|this| match handler {
                Some(handler) => {
                    let exception = this.catch();
                    this.follow(source, handler, &exception);
                }
                None => this.unwind(),
            });
        }
        self.follow(source, next, results);
    }
}
