//! Branches, loops, irreducible graphs, handlers and ways of leaving.

use groat_ir::{
    BinaryOp, Block, Callee, CompareOp, ConvertOp, IntWidth, Intrinsic, Literal, Op, Type, TypeKind, Value,
};

use super::{Effects, Generator};

/// Generates one arm of a choice, and ends its block.
type Arm<'a> = &'a mut dyn FnMut(&mut Generator);

impl Generator {
    pub(super) fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let (yes, rest) = (self.b.block("then"), self.b.block("rest"));
        self.b.branch(condition, yes, rest);
        self.b.switch_to(yes);
        self.scoped(then);
        self.go_on(rest);
        self.b.switch_to(rest);
    }

    /// Jumps to `block`, unless the current block has ended.
    fn go_on(&mut self, block: Block) {
        if self.b.current_block().is_some() {
            self.b.jump(block);
        }
    }

    fn arms(&mut self, blocks: &[Block], arm: Arm) {
        for &block in blocks {
            self.b.switch_to(block);
            self.scoped(&mut *arm);
        }
    }

    /// A choice of any kind.
    pub(super) fn fork(&mut self, arm: Arm) {
        match self.weighted(&[(5, 0), (6, 1), (1, 2)]) {
            1 if let Some((sum, ty)) = self.some_sum() => self.match_on(sum, ty, &mut |this, fields| {
                fields.iter().for_each(|&field| this.receive(field));
                arm(this);
            }),
            2 => {
                let (value, ty) =
                    self.in_scope(|_, ty| ty.int_width().is_some()).unwrap_or_else(|| (self.hash(), Type::I64));
                let width = ty.int_width().unwrap_or(IntWidth::I64);
                let value =
                    if self.chance(60) { self.b.binary(BinaryOp::SRem, value, Literal::int(width, 4)) } else { value };
                let mut keys = vec![0, 1, 2, 3, -1, -2, width.wrap(1 << (width.bits() - 1)), 127];
                keys.retain(|_| self.chance(45));
                let blocks = [(); 3].map(|()| self.b.block("case"));
                let arms: Vec<_> = keys.into_iter().map(|key| (key, self.pick(&blocks))).collect();
                self.b.switch(value, arms, blocks[0]);
                self.arms(&blocks, arm);
            }
            _ => {
                let (condition, blocks) = (self.condition(), [self.b.block("then"), self.b.block("else")]);
                self.b.branch(condition, blocks[0], blocks[1]);
                self.arms(&blocks, arm);
            }
        }
    }

    /// An enum or a `dyn`, which may have been in a box or a thunk.
    fn some_sum(&mut self) -> Option<(Value, Type)> {
        let holds_sum = |this: &Self, ty| match this.kind(ty) {
            TypeKind::Box(inner) | TypeKind::Ref(inner) => this.is_sum(inner),
            TypeKind::Lazy(inner) => this.is_sum(inner) && this.may(Effects::INDIRECT),
            _ => this.is_sum(ty),
        };
        let (value, ty) = self.in_scope(holds_sum)?;
        let sum = if self.is_sum(ty) { value } else { self.parts(value, ty)[0] };
        Some((sum, self.b.type_of(sum)))
    }

    /// A match on some or all of the cases. Each arm is given its fields, and ends its block.
    pub(super) fn match_on(&mut self, sum: Value, ty: Type, arm: &mut dyn FnMut(&mut Self, &[Value])) {
        let mut cases = self.cases(ty);
        let all = cases.len();
        self.random.shuffle(&mut cases);
        cases.truncate(if all > 5 || self.chance(25) { self.random.usize(1..5) } else { all });
        let arms: Vec<_> = cases.into_iter().map(|case| (case, self.b.block("case"))).collect();
        let default = (ty == Type::DYN || arms.len() < all || self.chance(5)).then(|| self.b.block("other"));
        self.b.match_on(sum, arms.clone(), default);
        for block in arms.into_iter().map(|(_, block)| block).chain(default) {
            let fields = self.b.switch_to(block);
            self.scoped(|this| arm(this, &fields));
        }
    }

    pub(super) fn choice(&mut self) {
        self.declare_variables(0..2);
        let join = self.b.block("join");
        self.fork(&mut |this| {
            this.step(0..3);
            this.b.jump(join);
        });
        self.b.switch_to(join);
    }

    pub(super) fn counted_loop(&mut self) {
        let count = self.small(if self.frame().loops.is_empty() { 6 } else { 3 });
        let start = match self.random.u32(..8) {
            0 => self.pick(&[i64::MAX - 9, i64::MIN + 2, (1 << 28) - 3, (1 << 31) - 3, (1 << 60) - 3, -3]),
            _ => 0,
        };
        let start = self.number(start);
        let end = self.b.binary(BinaryOp::Add, start, count);
        self.declare_variables(1..3);
        self.range_loop(start, end, &mut |this, _| this.step(1..4));
        self.use_variable();
    }

    /// A loop that also counts in a double, which may lose a sign or stop being exact.
    pub(super) fn float_loop(&mut self) {
        let exact = 2f64.powi(53);
        let first = self.pick(&[0.0, 0.0, -0.0, -2.0, 0.5, exact - 2.0, exact + 2.0, -exact, -exact - 2.0]);
        let (counter, stride) = (self.b.variable("x", Type::F64), self.pick(&[1.0, 1.0, 1.0, 2.0]));
        self.b.assign(counter, first);
        let (start, end) = (self.b.value(0), self.small(7));
        self.range_loop(start, end, &mut |this, _| {
            let current = this.b.value(counter);
            let bits = this.b.convert(ConvertOp::Bitcast, Type::I64, current);
            this.mix(bits);
            this.keep(current);
            let next = this.b.binary(BinaryOp::FAdd, current, stride);
            this.b.assign(counter, next);
            this.step(0..2);
        });
    }

    /// A loop over some of `start..end`, in either direction and with the test at either end.
    pub(super) fn range_loop(&mut self, start: Value, end: Value, body: &mut dyn FnMut(&mut Self, Value)) {
        use CompareOp::*;
        let (downward, stride) = (self.chance(25), self.pick(&[1, 1, 1, 1, 2]));
        let last = self.b.binary(BinaryOp::Sub, end, 1);
        let (first, op, bound) = match self.random.u32(..4) {
            _ if downward => (last, SGe, start),
            0 => (start, SLe, last),
            _ => (start, SLt, end),
        };
        let counter = self.b.variable("i", Type::I64);
        self.b.assign(counter, first);
        let [test, work, latch, done] = ["test", "loop", "latch", "done"].map(|name| self.b.block(name));
        let rotated = self.chance(30);
        self.go_on(test);
        self.b.switch_to(test);
        let more = self.b.compare(op, counter, bound);
        self.b.branch(more, work, done);

        self.b.switch_to(work);
        self.frame_mut().loops.push([done, latch]);
        self.scoped(|this| {
            let index = this.b.value(counter);
            this.keep(index);
            body(this, index);
        });
        self.frame_mut().loops.pop();
        self.go_on(latch);

        self.b.switch_to(latch);
        let next = self.b.binary(if downward { BinaryOp::Sub } else { BinaryOp::Add }, counter, stride);
        self.b.assign(counter, next);
        if rotated {
            let more =
                self.b.compare(if op == SLt && stride == 1 && self.random.bool() { Ne } else { op }, next, bound);
            self.b.branch(more, work, done);
        } else {
            self.b.jump(test);
        }
        self.b.switch_to(done);
        let after = self.b.value(counter);
        self.keep(after);
    }

    /// A loop whose narrow counter wraps round, and is compared with a bound in any way.
    pub(super) fn wrapping_loop(&mut self) {
        let (ty, width) =
            self.pick(&[(Type::I8, IntWidth::I8), (Type::I32, IntWidth::I32), (Type::I64, IntWidth::I64)]);
        let (first, counter) = (self.value(ty), self.b.variable("w", ty));
        self.b.assign(counter, first);
        self.frame_mut().variables.push((counter, ty));
        let (start, end) = (self.b.value(0), self.small(7));
        let stride = Literal::int(width, self.pick(&[1, -1, 3, 100, 1 << (width.bits() - 2)]));
        self.range_loop(start, end, &mut |this, _| {
            let current = this.b.value(counter);
            this.keep(current);
            let (leave, done) = (this.comparison(), this.frame().loops[this.frame().loops.len() - 1][0]);
            this.when(leave, |this| this.b.jump(done));
            let probe = this.comparison();
            let word = this.b.convert(ConvertOp::ZExt, Type::I64, probe);
            this.mix(word);
            let next = this.b.binary(BinaryOp::Add, current, stride);
            this.b.assign(counter, next);
        });
    }

    /// Blocks that lead to one another at random, and so usually form a cycle with several entries.
    pub(super) fn tangle(&mut self) {
        self.declare_variables(1..3);
        let (fuel, count) = (self.b.variable("fuel", Type::I64), self.small(6));
        self.b.assign(fuel, count);
        let (done, size) = (self.b.block("untangled"), self.random.usize(2..5));
        let nodes: Vec<Block> = (0..size).map(|_| self.b.block("node")).collect();
        let mut wander = |this: &mut Self| {
            let target = this.pick(&nodes);
            this.b.jump(target);
        };
        self.fork(&mut wander);
        self.frame_mut().loops.push([done, nodes[0]]);
        self.arms(&nodes, &mut |this| {
            let left = this.b.binary(BinaryOp::Sub, fuel, 1);
            this.b.assign(fuel, left);
            let empty = this.b.compare(CompareOp::SLt, left, 0);
            this.when(empty, |this| this.b.jump(done));
            this.keep(left);
            this.step(0..3);
            if this.chance(60) { this.fork(&mut wander) } else { wander(this) }
        });
        self.frame_mut().loops.pop();
        self.b.switch_to(done);
        self.use_variable();
    }

    /// Generates `body` under a handler, and then `handler`, which is given the exception.
    pub(super) fn catching(&mut self, body: impl FnOnce(&mut Self), handler: impl FnOnce(&mut Self, Value)) {
        let (caught, rest) = (self.b.block("caught"), self.b.block("rest"));
        let outer = self.b.set_handler(Some(caught));
        let handled = std::mem::replace(&mut self.frame_mut().handled, true);
        self.scoped(body);
        self.go_on(rest);
        self.b.set_handler(outer);
        self.frame_mut().handled = handled;
        let exception = self.b.switch_to(caught)[0];
        self.scoped(|this| handler(this, exception));
        self.go_on(rest);
        self.b.switch_to(rest);
    }

    pub(super) fn handle(&mut self) {
        if !self.style.effects.has(Effects::THROW) {
            return self.call_something();
        }
        self.declare_variables(0..2);
        let body = |this: &mut Self| {
            let outside = this.frame().effects;
            this.frame_mut().effects.0 |= Effects::THROW.0;
            this.step(0..2);
            this.call_something();
            this.step(0..3);
            this.frame_mut().effects = outside;
        };
        self.catching(body, |this, exception| {
            this.receive(exception);
            this.step(0..3);
        });
        self.use_variable();
    }

    /// Leaves the loop, the function or the program, on some condition.
    pub(super) fn leave_early(&mut self) {
        let target = self.pick_from(self.frame().loops.concat());
        let way = self.weighted(&[(4, 0), (3, 1), (8, 2), (3, 3)]);
        let is_fatal = way == 3 && self.may(Effects::TRAP);
        let condition = if is_fatal {
            self.one_in(16)
        } else if self.random.bool() {
            self.one_in(4)
        } else {
            self.condition()
        };
        self.when(condition, |this| match (way, target) {
            _ if is_fatal => this.end_program(),
            (2, _) if this.may(Effects::THROW) => {
                let exception = this.value(Type::DYN);
                this.b.throw(exception);
            }
            (0 | 2, Some(target)) => this.b.jump(target),
            _ if this.frames.len() > 1 => this.finish(),
            _ => this.step(1..2),
        });
    }

    fn end_program(&mut self) {
        match self.random.u32(..8) {
            0 if self.may(Effects::PRINT) => self.b.effect(Op::Intrinsic(Intrinsic::Exit), (Literal::from(7i32),)),
            1 => {
                let spin = self.b.block("spin");
                self.b.jump(spin);
                self.b.switch_to(spin);
                self.b.jump(spin);
            }
            2 => {
                let message = self.formatted();
                self.b.trap(message);
            }
            _ => self.b.trap("stop"),
        }
    }

    /// Ends the function on every path, by returning or by a tail call.
    pub(super) fn finish(&mut self) {
        if self.chance(35) && self.spend() {
            return self.fork(&mut |this| {
                this.statements(0..2);
                this.finish();
            });
        }
        if !self.frame().handled
            && let Some((callee, args)) = self.tail_callee()
        {
            return self.b.tail_call(callee, args);
        }
        let results = self.frame().results.clone();
        let results: Vec<_> = results.into_iter().map(|ty| self.result(ty)).collect();
        self.b.ret(results);
    }

    /// A result that is likely to depend on the hash.
    fn result(&mut self, ty: Type) -> Value {
        let hash = self.hash();
        self.keep(hash);
        match ty {
            _ if self.chance(35) => self.value(ty),
            Type::I64 => hash,
            _ => self.construct(ty),
        }
    }

    fn tail_callee(&mut self) -> Option<(Callee, Vec<Value>)> {
        let results = self.frame().results.clone();
        if self.chance(60)
            && let Some(call) = self.recursive_call(Some(&results))
        {
            return Some(call);
        }
        if self.may(Effects::INDIRECT) && self.chance(40) {
            let fits = |this: &Self, ty| match this.kind(ty) {
                TypeKind::Lazy(value) => results == [value],
                TypeKind::Fn(_, found) => this.module().types(found) == results,
                _ => false,
            };
            if let Some((value, ty)) = self.in_scope(fits) {
                let TypeKind::Fn(params, _) = self.kind(ty) else { return Some((Callee::Force(value), Vec::new())) };
                let params = self.module().types(params).to_vec();
                return Some((Callee::Closure(value), self.values(&params)));
            }
        }
        (self.chance(25) && self.spend()).then(|| self.direct_call(Some(&results)))
    }
}
