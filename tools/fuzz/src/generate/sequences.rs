//! Arrays and slices. Their guards and loops are right, or are off by one in the way that a range analysis might be.

use groat_ir::{BinaryOp, CompareOp, Op, Type, TypeKind, Value};

use super::{Effects, Generator};

impl Generator {
    pub(super) fn some_length(&mut self, most: usize) -> usize {
        let most = if self.budget > 0 { most } else { 1 };
        self.random.usize(usize::from(!self.style.empty_sequences)..=most)
    }

    pub(super) fn sequence(&mut self, ty: Type, element: Type) -> Value {
        let is_array = matches!(self.kind(ty), TypeKind::Array(_));
        if is_array && self.chance(55) {
            let (length, fill) = (self.small(7), self.value(element));
            let least = if self.slips() { -1 } else { i64::from(!self.style.empty_sequences) };
            let length = self.b.binary(BinaryOp::Add, length, least);
            self.advance();
            return self.b.op(Op::NewArray, [length, fill]);
        }
        if ty == Type::STRING && self.random.bool() && self.spend() {
            return self.formatted();
        }
        if !is_array && self.random.bool() && self.spend() {
            let source = self.source(element);
            let length = self.b.op(Op::Length, [source]);
            let start = self.b.binary(BinaryOp::UShr, length, self.random.i64(1..4));
            let count = self.b.binary(BinaryOp::Sub, length, start);
            let count = self.maybe_off(count);
            return self.b.op(Op::Freeze, [source, start, count]);
        }
        let elements = vec![element; self.some_length(4)];
        let elements = self.values(&elements);
        self.b.op_as(if is_array { Op::ArrayOf } else { Op::SliceOf }, ty, elements)
    }

    fn source(&mut self, element: Type) -> Value {
        let ty = if self.chance(75) { self.module().array_type(element) } else { self.module().slice_type(element) };
        self.value(ty)
    }

    fn some_sequence(&mut self) -> (Value, Type) {
        self.subject(|this, ty| this.module().element_type(ty).is_some()).unwrap_or_else(|| {
            let element = self.part_type(self.frame().type_params);
            let ty = self.module().array_type(element);
            (self.fresh(ty), ty)
        })
    }

    fn maybe_off(&mut self, value: Value) -> Value {
        let error = self.pick(&[1, -1]);
        if self.slips() { self.b.binary(BinaryOp::Add, value, error) } else { value }
    }

    /// Loads, or stores where that is allowed.
    fn access(&mut self, sequence: Value, ty: Type, index: Value) {
        self.advance();
        match self.kind(ty) {
            TypeKind::Array(element) if self.may(Effects::WRITE) && self.chance(45) => {
                let value = self.value(element);
                self.b.effect(Op::Store, [sequence, index, value]);
            }
            _ => {
                let element = self.b.op(Op::Load, [sequence, index]);
                self.receive(element);
            }
        }
    }

    fn guarded_access(&mut self, sequence: Value, ty: Type, index: Value) {
        let length = self.b.op(Op::Length, [sequence]);
        let length = self.maybe_off(length);
        if self.random.bool() {
            let inside = self.b.compare(CompareOp::ULt, index, length);
            return self.when(inside, |this| this.access(sequence, ty, index));
        }
        let least = -i64::from(self.slips());
        let above = self.b.compare(CompareOp::SGe, index, least);
        self.when(above, |this| {
            let below = this.b.compare(CompareOp::SGt, length, index);
            this.when(below, |this| this.access(sequence, ty, index));
        });
    }

    pub(super) fn use_sequence(&mut self) {
        let (sequence, ty) = self.some_sequence();
        self.index_into(sequence, ty);
    }

    pub(super) fn index_into(&mut self, sequence: Value, ty: Type) {
        let index = if self.random.bool() { self.small(3) } else { self.value(Type::I64) };
        if self.slips() {
            return self.access(sequence, ty, index);
        }
        if self.style.empty_sequences || self.chance(35) {
            return self.guarded_access(sequence, ty, index);
        }
        for _ in 0..self.random.usize(1..4) {
            let length = self.b.op(Op::Length, [sequence]);
            let index = match self.random.u32(..4) {
                0 | 1 => self.b.value(0),
                2 => self.b.binary(BinaryOp::Sub, length, 1),
                _ => self.b.binary(BinaryOp::URem, index, length),
            };
            self.access(sequence, ty, index);
        }
    }

    fn minimum(&mut self, a: Value, b: Value) -> Value {
        let less = self.b.compare(CompareOp::SLt, a, b);
        self.b.op(Op::Select, [less, a, b])
    }

    /// A start in a sequence, and how many elements follow it.
    fn suffix(&mut self, sequence: Value) -> (Value, Value) {
        let (length, start) = (self.b.op(Op::Length, [sequence]), self.small(2));
        let start = self.minimum(start, length);
        (self.maybe_off(start), self.b.binary(BinaryOp::Sub, length, start))
    }

    pub(super) fn write_in_bulk(&mut self) {
        let (array, ty) = self.some_sequence();
        let (TypeKind::Array(element), true) = (self.kind(ty), self.may(Effects::WRITE)) else { return };
        let (start, room) = self.suffix(array);
        let (op, operands) = if self.random.bool() {
            (Op::Fill, vec![array, start, room, self.value(element)])
        } else {
            let source = self.source(element);
            let (from, available) = self.suffix(source);
            (Op::Copy, vec![array, start, source, from, self.minimum(room, available)])
        };
        let write = self.writer(op, operands);
        // The write must keep two equal loads apart. Once it is undone, doing it again must count.
        let has_room = self.b.compare(CompareOp::SGt, room, 0);
        self.when(has_room, |this| {
            let before = this.b.op(Op::Load, [array, start]);
            write(this);
            let after = this.b.op(Op::Load, [array, start]);
            [before, after].into_iter().for_each(|element| this.digest(element, 1));
            this.b.effect(Op::Store, [array, start, before]);
        });
        write(self);
        self.digest(array, 2);
    }

    /// A loop over the indices of a sequence, which also reaches for its neighbours and for other sequences.
    pub(super) fn sequence_loop(&mut self) {
        let (sequence, ty) = self.some_sequence();
        let (other, other_ty) = self.some_sequence();
        let (before, after) = (self.pick(&[0, 0, 0, 1, 2]), self.pick(&[0, 0, 0, 1]));
        let mut length = self.b.op(Op::Length, [sequence]);
        let shared = self.random.bool();
        if shared && !self.slips() {
            let other_length = self.b.op(Op::Length, [other]);
            length = self.minimum(length, other_length);
        }
        if self.chance(25) {
            // The same bound, by a way that hides it, so that it has to be tested before the loop.
            let zero = self.number(0);
            length = self.b.binary(BinaryOp::Xor, length, zero);
        }
        let (start, end) = (self.number(before), self.b.binary(BinaryOp::Sub, length, after));
        let (start, end) = (self.maybe_off(start), self.maybe_off(end));
        self.range_loop(start, end, &mut |this, index| {
            for _ in 0..this.random.usize(1..4) {
                let shifted = this.b.binary(BinaryOp::Add, index, this.random.i64(-before..=after));
                match this.random.u32(..6) {
                    0 | 1 if shared => this.access(other, other_ty, shifted),
                    0 => this.guarded_access(other, other_ty, shifted),
                    2 => {
                        let last = this.b.binary(BinaryOp::Sub, length, 1);
                        let mirrored = this.b.binary(BinaryOp::Sub, last, index);
                        this.access(sequence, ty, mirrored);
                    }
                    _ => this.access(sequence, ty, shifted),
                }
                this.statements(0..2);
            }
        });
    }

    /// Visits the elements, or the first few.
    pub(super) fn each_element(&mut self, sequence: Value, mut visit: impl FnMut(&mut Self, Value)) {
        let (length, most) = (self.b.op(Op::Length, [sequence]), self.b.value(8));
        self.mix(length);
        let (start, end) = (self.b.value(0), if self.random.bool() { length } else { self.minimum(length, most) });
        self.range_loop(start, end, &mut |this, index| {
            let element = this.b.op(Op::Load, [sequence, index]);
            visit(this, element);
        });
    }
}
