//! Arrays and slices: a 64-bit length, and then the elements.

use groat_ir::{BinaryOp, CompareOp, Type, TypeKind};

use super::Lowering;
use super::emit::{Parts, at, bits, edge, is_constant, word};
use super::layout::{Container, Word};
use crate::lowered::{Address, DataKind, ObjectKind, Scalar, Service, Value, state};

const OUT_OF_BOUNDS: &str = "index out of bounds";

/// The fewest constant elements that are worth a call to copy them.
const MIN_COPIED: usize = 16;

/// A sequence and its type.
#[derive(Clone, Copy)]
pub(super) struct Sequence(pub(super) Value, pub(super) Type);

impl Lowering<'_> {
    fn stride(&mut self, ty: Type) -> u32 {
        self.record(Container::Element(ty)).stride()
    }

    fn element(&mut self, Sequence(base, ty): Sequence, index: Value) -> Address {
        Address { base, index: Some((index, self.stride(ty))), offset: 8 }
    }

    pub(super) fn length(&mut self, sequence: Value) -> Value {
        self.load_word(at(sequence, 0), Word::Length)
    }

    pub(super) fn check_index(&mut self, sequence: Value, index: Value) {
        let length = self.length(sequence);
        let is_inside = self.compare(CompareOp::ULt, index, length);
        self.check(is_inside, OUT_OF_BOUNDS);
    }

    pub(super) fn check_range(&mut self, sequence: Value, start: Value, count: Value) {
        let length = self.length(sequence);
        let room = self.binary(BinaryOp::Sub, length, start);
        let (starts, ends) = (self.compare(CompareOp::ULe, start, length), self.compare(CompareOp::ULe, count, room));
        let is_inside = self.binary(BinaryOp::And, starts, ends);
        self.check(is_inside, OUT_OF_BOUNDS);
    }

    /// A sequence whose elements must be written before anything else is allocated.
    pub(super) fn new_sequence(&mut self, ty: Type, length: Value) -> Sequence {
        let (stride, kind) = (u64::from(self.stride(ty)), self.record(Container::Element(ty)).kind);
        let kind = if self.is_static && matches!(self.module.kind(ty), TypeKind::Array(_)) {
            ObjectKind::Mutable
        } else {
            kind
        };
        let limit = if self.is_static { u32::MAX - 15 } else { state::MAX_INLINE_BYTES - 8 };
        let base = match length {
            Value::Bits(_, count) if count.saturating_mul(stride) <= limit.into() => {
                let base = self.allocate(8 + (count * stride).next_multiple_of(8) as u32, kind);
                self.store_word(at(base, 0), Word::Length, length);
                base
            }
            _ => self.service(Service::NewSequence, &[length, word(stride), bits(Scalar::I32, kind as u64)])[0],
        };
        self.count_sequence(length, stride);
        Sequence(base, ty)
    }

    pub(super) fn count_sequence(&mut self, length: Value, stride: u64) {
        let elements = self.binary_with(BinaryOp::Mul, length, stride);
        let padded = self.binary_with(BinaryOp::Add, elements, 15);
        let bytes = self.binary_with(BinaryOp::And, padded, !7);
        self.count(bytes);
    }

    pub(super) fn load_element(&mut self, sequence: Sequence, index: Value) -> Parts {
        let (address, record) = (self.element(sequence, index), self.record(Container::Element(sequence.1)));
        self.load_slots(address, &record.slots)
    }

    pub(super) fn store_element(&mut self, sequence: Sequence, index: Value, parts: &[Value]) {
        let (address, record) = (self.element(sequence, index), self.record(Container::Element(sequence.1)));
        self.store_slots(address, &record.slots, parts);
    }

    /// Writes all the elements of a new sequence. If many are constants, they are copied from static data.
    pub(super) fn store_elements(&mut self, sequence: Sequence, elements: &[&[Value]]) {
        let (mut copied, mut stored): (Vec<_>, Vec<_>) = (0..).zip(elements).partition(|(_, parts)| is_constant(parts));
        if self.is_static || copied.len() < MIN_COPIED.max(stored.len()) {
            stored.append(&mut copied);
            stored.sort_by_key(|&(index, _)| index);
        } else {
            let bytes = 8 + (elements.len() * self.stride(sequence.1) as usize).next_multiple_of(8);
            let template = self.new_data("elements", DataKind::Constant, vec![0; bytes]);
            let template = Sequence(Value::Data(template, 0), sequence.1);
            self.statically(|this| {
                copied.iter().for_each(|&(index, parts)| this.store_element(template, word(index), parts))
            });
            self.copy_elements((sequence, word(0)), (template, word(0)), word(elements.len() as u64));
        }
        stored.into_iter().for_each(|(index, parts)| self.store_element(sequence, word(index), parts));
    }

    pub(super) fn fill_elements(&mut self, sequence: Sequence, start: Value, count: Value, parts: &[Value]) {
        if parts.is_empty() {
            return;
        }
        let end = self.binary(BinaryOp::Add, count, start);
        let (test, step, done) = (self.new_block(&[Scalar::I64]), self.new_block(&[]), self.new_block(&[]));
        self.jump(test, &[start]);
        let index = self.enter(test)[0];
        self.name(&[index], "i");
        let remains = self.compare(CompareOp::ULt, index, end);
        self.branch(remains, edge(step, &[]), edge(done, &[]));
        self.enter(step);
        self.store_element(sequence, index, parts);
        let next = self.binary_with(BinaryOp::Add, index, 1);
        self.jump(test, &[next]);
        self.enter(done);
    }

    pub(super) fn copy_elements(&mut self, to: (Sequence, Value), from: (Sequence, Value), count: Value) {
        let stride = self.stride(to.0.1);
        let [to, from] = [to, from].map(|(sequence, index)| {
            let address = self.element(sequence, index);
            self.offset(address)
        });
        let bytes = self.binary_with(BinaryOp::Mul, count, stride.into());
        self.service(Service::Move, &[to, from, bytes]);
    }
}
