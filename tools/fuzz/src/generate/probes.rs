//! Short runs of code that each aim at one kind of reasoning.
//!
//! Random code has the shapes that the passes look for, but seldom the values that tell a right rule from one that is
//! nearly right. A probe supplies both, and hides the values from the folder.

use std::mem::{replace, take};
use std::ops::Range;

use groat_ir::{BinaryOp, Callee, CompareOp, Inlining, Literal, Op, Type, Value};

use super::statements::Statement;
use super::{Effects, Generator};

/// How many pairs of operands go through one probe of identities.
const SAMPLES: i64 = 8;

impl Generator {
    pub(super) fn probe(&mut self) {
        let probes: [(u32, Statement); _] = [
            (3, Self::probe_ranges),
            (3, Self::probe_bound),
            (3, Self::probe_identities),
            (3, Self::probe_aliases),
            (3, Self::probe_guards),
            (2, Self::probe_offsets),
            (1, Self::probe_callbacks),
            (1, Self::probe_table),
        ];
        self.weighted(&probes)(self);
    }

    /// A number at one of `distances` from `value`, which no analysis can relate to it.
    fn near(&mut self, value: Value, distances: Range<i64>) -> Value {
        let distance = self.random.i64(distances);
        let (moved, zero) = (self.b.binary(BinaryOp::Add, value, distance), self.disguised(0));
        self.b.binary(BinaryOp::Xor, moved, zero)
    }

    /// Asks questions about numbers under a guard, whose answers a range analysis may think it knows.
    fn probe_ranges(&mut self) {
        let guard = self.comparison();
        self.when(guard, |this| {
            for _ in 0..this.random.usize(1..4) {
                let ty = this.in_scope(|_, ty| ty.int_width().is_some()).map_or(Type::I64, |(_, ty)| ty);
                let number = this.construct(ty);
                this.receive(number);
                let answer = this.comparison();
                this.digest(answer, 0);
            }
        });
    }

    /// Compares a result with the numbers next to one of its operands, where an analysis that is off by one shows.
    fn probe_bound(&mut self) {
        use BinaryOp::*;
        let hash = self.hash();
        let unknown = self.near(hash, 0..1);
        let [x, y] = [(0, 7), (3, 3)].map(|(shift, mask)| {
            let shifted = self.b.binary(UShr, unknown, shift);
            self.b.binary(And, shifted, mask)
        });
        let (y, op) = (self.b.binary(Add, y, 1), self.pick(&[SRem, URem, SDiv, UDiv, And, SShr, UShr, Add, Sub]));
        let result = self.b.binary(op, x, y);
        let (operand, op) = (self.pick(&[x, y]), self.pick(&[CompareOp::SLt, CompareOp::SGt]));
        for distance in [-1, 0, 1] {
            let bound = self.b.binary(Add, operand, distance);
            let answer = self.b.compare(op, result, bound);
            self.digest(answer, 0);
        }
    }

    /// Runs a chain of operations, each on the latest results, over the extreme values of a type.
    fn probe_identities(&mut self) {
        let ty = self.pick(&[Type::I8, Type::I32, Type::I64, Type::I64, Type::F32, Type::F64, Type::F64]);
        let tables = [(); 2].map(|()| {
            let extremes: Vec<_> = (0..SAMPLES).map(|_| self.extreme(ty)).collect();
            self.b.op(Op::SliceOf, extremes)
        });
        let (start, end) = (self.b.value(0), self.b.value(SAMPLES));
        self.range_loop(start, end, &mut |this, index| {
            let operands = tables.map(|table| (this.b.op(Op::Load, [table, index]), ty));
            let frame = this.frame_mut();
            let outside =
                (replace(&mut frame.scope, operands.into()), take(&mut frame.variables), take(&mut this.budget));
            for _ in 0..this.random.usize(4..10) {
                let result = this.pick(&[ty, ty, ty, Type::BOOL, Type::BOOL, Type::BOOL, Type::I64]);
                let result = this.operation(result);
                this.keep(result);
                this.digest(result, 0);
            }
            (this.frame_mut().scope, this.frame_mut().variables, this.budget) = outside;
        });
    }

    fn extreme(&mut self, ty: Type) -> Value {
        let float = self.pick(&[0.0, -0.0, 1.0, -1.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
        let literal = match ty.int_width() {
            _ if self.chance(25) => self.literal(ty),
            Some(width) => {
                let least = 1i64 << (width.bits() - 1);
                Literal::int(width, self.pick(&[0, 1, -1, 2, least, !least]))
            }
            None if ty == Type::F32 => (float as f32).into(),
            None => float.into(),
        };
        self.b.value(literal)
    }

    /// Reads and writes two cells or arrays under several names, some of which turn out to mean the same place.
    fn probe_aliases(&mut self) {
        if !self.may(Effects::WRITE) {
            return;
        }
        let element = if self.chance(60) { Type::I64 } else { self.part_type(self.frame().type_params) };
        let is_array = self.random.bool();
        let [one, other] = [(); 2].map(|()| {
            let first = self.value(element);
            if is_array { self.b.op(Op::NewArray, (3, first)) } else { self.b.op(Op::New, [first]) }
        });
        let zero = self.b.value(0);
        let [start, choice] = [(); 2].map(|()| self.near(zero, 0..2));
        let is_one = self.b.compare(CompareOp::Eq, choice, 0);
        let names = [one, other, self.b.op(Op::Select, [is_one, one, other])];
        let indices = [start, self.b.binary(BinaryOp::Add, start, 1), self.b.value(1)];
        let (read, write) = if is_array { (Op::Load, Op::Store) } else { (Op::Get(0), Op::Set(0)) };
        let mut accesses = |this: &mut Self, _| {
            for _ in 0..this.random.usize(2..6) {
                let mut place = vec![this.pick(&names)];
                place.extend(is_array.then(|| this.pick(&indices)));
                if this.chance(60) {
                    let contents = this.b.op(read, place);
                    this.digest(contents, 1);
                } else {
                    place.push(if element == Type::I64 { this.hash() } else { this.value(element) });
                    this.writer(write, place)(this);
                }
            }
        };
        accesses(self, zero);
        let end = self.number(3);
        self.range_loop(zero, end, &mut accesses);
    }

    /// A loop whose checks can only be tested before it, and which runs just inside an array or just outside.
    fn probe_guards(&mut self) {
        let (zero, fill) = (self.b.value(0), self.hash());
        let length = self.near(zero, 1..6);
        let array = self.b.op(Op::NewArray, [length, fill]);
        let (start, end, shift) = (self.near(zero, -1..3), self.near(length, -2..2), self.near(zero, -1..2));
        self.range_loop(start, end, &mut |this, index| {
            let index = match this.random.u32(..6) {
                0 => this.b.binary(BinaryOp::Add, index, shift),
                1 => this.b.binary(BinaryOp::Sub, length, index),
                2 => this.b.binary(BinaryOp::Mul, index, 2),
                _ => index,
            };
            let index = this.b.binary(BinaryOp::Add, index, this.random.i64(-1..2));
            let inside = this.b.compare(CompareOp::ULt, index, length);
            this.when(inside, |this| {
                let element = this.b.op(Op::Load, [array, index]);
                this.mix(element);
            });
        });
    }

    /// Builds a long array that is mostly constants, and reads some of it.
    fn probe_table(&mut self) {
        let element = self.part_type(0);
        let (budget, length) = (take(&mut self.budget), self.random.usize(16..24));
        let elements: Vec<_> =
            (0..length).map(|_| self.constant(element).map_or_else(|| self.construct(element), Value::Const)).collect();
        self.budget = budget;
        let table = self.b.op(Op::ArrayOf, elements);
        self.keep(table);
        self.digest(table, 2);
    }

    /// Calls one function with several closures, as `specialize` likes, and has it choose between its other arguments.
    pub(super) fn probe_callbacks(&mut self) {
        let callback = self.module().fn_type(&[Type::I64], &[Type::I64]);
        let func = self.declare_function("apply", 0, &[callback, Type::BOOL, Type::I64, Type::I64], &[Type::I64]);
        self.b.module_mut()[func].attributes.inlining = Inlining::Never;
        self.define(func, Effects::INDIRECT, 0, |this, params| {
            let chosen = this.b.op(Op::Select, &params[1..]);
            this.b.tail_call(Callee::Closure(params[0]), [chosen]);
        });
        for _ in 0..2 {
            let known = self.identity(Type::I64);
            let args = [self.b.closure(known, ()), self.one_in(2), self.hash(), self.number(100)];
            let result = self.b.apply(func, args);
            self.mix(result);
        }
    }
}
