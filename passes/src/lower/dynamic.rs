//! The encodings of `dyn`.
//!
//! An encoding gives each tag a [`Form`] in its words, if it has one to spare. A value that has no form, or that does
//! not fit its form, goes into a cell. A one-word encoding finds the tag of a cell in the cell.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{BinaryOp, CompareOp, ConvertOp, Module, Tag, Type, TypeKind};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::emit::{FALSE, NULL, Parts, TRUE, at, bits, edge, word};
use super::layout::{Container, Word};
use super::shape::{Part, Shapes};
use super::{LowerError, LowerOptions, Lowering};
use crate::context::DynEncoding;
use crate::lowered::{Block, Edge, Scalar, Value, state};

/// The low bits of a `tagged` word. Those that are left are for pointers.
mod low {
    pub(super) const INTEGER: u64 = 0;
    pub(super) const DOUBLE: u64 = 1;
    pub(super) const IMMEDIATE: u64 = 2;
    pub(super) const CELL: u32 = 3;
}

/// The top 16 bits of a `nanbox` word. They are zero for a pointer, and a double has any others.
mod top {
    pub(super) const IMMEDIATE: u64 = 0xfffe;
    pub(super) const INTEGER: u64 = 0xffff;
}

const DOUBLE_OFFSET: u64 = 1 << 48;
const QUIET_NAN: u64 = 0x7ff8 << 48;

// Note [Self-tagged doubles]: adding 1 at bit 58 and rotating left by 5 leaves the three low bits zero just when bits
// 58 to 61, which are in the exponent, are all equal. That is so from 2^-63 up to 2^65, below 2^-959 and from 2^961 up:
// for everyday numbers, zeros, infinities and NaNs. The wanted tag is added in the same step.
const ROTATION_BIAS: u64 = (1 + 2 * low::DOUBLE) << 58;

/// How a tag's payload is kept without a cell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// Two words: the second is the payload's only scalar, or null.
    Word,
    /// Two words: the second is the address in the reserved range that stands for an integer.
    Address,
    /// One word: an `i64` of few enough bits.
    Integer,
    /// One word: an `f64`.
    Double,
    /// One word: the tag's number and at most 32 bits.
    Immediate,
    /// One word: an aligned pointer, with these low bits.
    Pointer(u32),
}

/// The part of a `dyn` that is compared to find its form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Probe {
    Number,
    Mask(u64),
    Shift(u64),
    IsOffsetDouble,
}

impl DynEncoding {
    pub(super) fn parts(self) -> &'static [Part] {
        const NUMBERED: &[Part] = &[Part::plain(Scalar::I32), Part::POINTER];
        if matches!(self, Self::Union | Self::Range) { NUMBERED } else { &[Part::POINTER] }
    }

    /// The width of the widest signed integer that it holds without a cell.
    pub(super) fn integer_bits(self, small_int_bits: u32) -> u32 {
        match self {
            Self::Union => 64,
            Self::Heap => 0,
            Self::Tagged => small_int_bits,
            Self::Range => small_int_bits.min(32),
            Self::NanBox => small_int_bits.min(48),
        }
    }
}

/// Which payloads of a tag go into cells.
#[derive(Clone, Copy, Default)]
pub(crate) enum Cells {
    #[default]
    None,
    All,
    /// Integers that need more than this many bits.
    WideIntegers(u32),
    /// Doubles of an unusual magnitude. See Note [Self-tagged doubles].
    RareDoubles,
}

impl Cells {
    /// The bits of the integers that need no cell, if others do.
    pub(crate) fn integer_bits(self) -> Option<u32> {
        if let Self::WideIntegers(bits) = self { Some(bits) } else { None }
    }
}

/// What [`lower`](super::lower) would do with each tag.
pub(crate) fn dyn_cells(module: &Module, options: &LowerOptions) -> Result<SecondaryMap<Tag, Cells>, LowerError> {
    let lowering = Lowering::with_forms(module, options)?;
    let cells = |tag| match lowering.forms[tag] {
        _ if !lowering.has_cells(tag) => Cells::None,
        None => Cells::All,
        Some(Form::Double) => Cells::RareDoubles,
        Some(_) => Cells::WideIntegers(lowering.integer_bits()),
    };
    Ok(module.tags().map(|(tag, _)| (tag, cells(tag))).collect())
}

fn number(tag: Tag) -> u64 {
    tag.index() as u64
}

/// Hands out the forms, in the order in which the tags were declared.
pub(super) fn assign_forms(
    module: &Module,
    encoding: DynEncoding,
    shapes: &mut Shapes,
) -> SecondaryMap<Tag, Option<Form>> {
    use {DynEncoding::*, Scalar::*};
    let mut pointers = (if encoding == Tagged { low::CELL + 1 } else { 1 }..8).map(Form::Pointer);
    let (mut integer, mut double) = (Some(Form::Integer), Some(Form::Double));
    let mut forms = SecondaryMap::new();
    for (tag, decl) in module.tags() {
        let payload = decl.payload.unwrap_or(Type::UNIT);
        let is_aligned = match module.kind(payload) {
            TypeKind::Box(contents) => module.variants(contents).is_none(),
            TypeKind::Object(..) | TypeKind::Ref(_) | TypeKind::Array(_) | TypeKind::Slice(_) => true,
            kind => matches!(kind, TypeKind::Lazy(_) | TypeKind::Fn(..)),
        };
        let shape = shapes.of(payload);
        forms[tag] = match (encoding, &shape.parts[..]) {
            (Heap, _) | (_, [_, _, ..]) => None,
            (Union, _) | (Range, [] | [Part { traced: true, .. }]) => Some(Form::Word),
            (Range, [part]) => matches!(part.scalar, Bool | I8 | I16 | I32 | I64).then_some(Form::Address),
            (_, [Part { scalar: I64, .. }]) => integer.take(),
            (_, [Part { scalar: F64, .. }]) => double.take(),
            (_, [Part { scalar: Ptr, .. }]) => is_aligned.then(|| pointers.next()).flatten(),
            _ => (number(tag) <= u16::MAX.into()).then_some(Form::Immediate),
        };
    }
    forms
}

impl Lowering<'_> {
    pub(super) fn integer_bits(&self) -> u32 {
        self.options.dyn_encoding.integer_bits(self.options.small_int_bits)
    }

    fn is_numbered(&self) -> bool {
        self.options.dyn_encoding.parts().len() == 2
    }

    fn is_tagged(&self) -> bool {
        self.options.dyn_encoding == DynEncoding::Tagged
    }

    /// The header of a tag's cell, and the low bits of the pointer to it.
    pub(super) fn cell_marks(&self, tag: Tag) -> (Option<(Word, Value)>, u32) {
        let header = (Word::Tag, bits(Scalar::I32, number(tag)));
        ((!self.is_numbered()).then_some(header), self.cell_bits())
    }

    fn cell_bits(&self) -> u32 {
        if self.is_tagged() { low::CELL } else { 0 }
    }

    /// Whether some payloads of a tag are in cells.
    fn has_cells(&self, tag: Tag) -> bool {
        match self.forms[tag] {
            None | Some(Form::Integer | Form::Address) => true,
            Some(Form::Double) => self.is_tagged(),
            Some(Form::Word | Form::Immediate | Form::Pointer(_)) => false,
        }
    }

    /// Makes a `dyn`. `is_small` says that an integer payload is known to have few enough bits.
    pub(super) fn wrap(&mut self, tag: Tag, payload: &[Value], is_small: bool) -> Parts {
        let cell = |this: &mut Self| this.create(Container::Payload(tag), payload);
        let data = match self.forms[tag] {
            // The reserved range has no address until the program runs.
            Some(Form::Address) if self.is_static => cell(self),
            Some(form) => {
                let (fits, data) = self.encode(tag, form, payload.first().copied().unwrap_or(word(0)));
                self.choose(if is_small && form == Form::Integer { TRUE } else { fits }, |_| data, cell)
            }
            None => cell(self),
        };
        if self.is_numbered() { [bits(Scalar::I32, number(tag)), data].into() } else { Parts::from_slice(&[data]) }
    }

    /// Whether a scalar fits a form, and if so the word that holds it.
    fn encode(&mut self, tag: Tag, form: Form, value: Value) -> (Value, Value) {
        use BinaryOp::*;
        let (fits, encoded) = match form {
            Form::Word => (TRUE, value),
            Form::Pointer(low_bits) => (TRUE, self.offset(at(value, low_bits as i32))),
            Form::Address => {
                let signed = matches!(self.scalar(value), Scalar::I8 | Scalar::I16 | Scalar::I32);
                let value = if signed { self.convert(ConvertOp::SExt, value, Scalar::I64) } else { value };
                let value = self.coerce(value, Scalar::I64);
                let zero = self.load_word(self.runtime_field(state::RANGE_ZERO), Word::Runtime);
                (self.is_in_range(value), self.binary(Add, zero, value))
            }
            Form::Integer => {
                let half = 1u64 << (self.integer_bits() - 1);
                let fits = self.within(value, half.wrapping_neg(), 2 * half);
                (
                    fits,
                    if self.is_tagged() {
                        self.binary_with(Shl, value, 3)
                    } else {
                        self.binary_with(Or, value, top::INTEGER << 48)
                    },
                )
            }
            Form::Double if self.is_tagged() => {
                let raw = self.coerce(value, Scalar::I64);
                let biased = self.binary_with(Add, raw, ROTATION_BIAS);
                let rotated = self.rotate_left(biased, 5);
                let low_bits = self.binary_with(And, rotated, 7);
                (self.within(low_bits, low::DOUBLE, 1), rotated)
            }
            Form::Double => {
                // The bits of other NaNs would pass for a pointer or an integer.
                let (is_number, raw) = (self.compare(CompareOp::FEq, value, value), self.coerce(value, Scalar::I64));
                let raw = self.choose(is_number, |_| raw, |_| word(QUIET_NAN));
                (TRUE, self.binary_with(Add, raw, DOUBLE_OFFSET))
            }
            Form::Immediate => {
                let (value, (_, key)) = (self.coerce(value, Scalar::I64), self.probe_for(tag, form));
                let (value, key) =
                    if self.is_tagged() { (self.binary_with(Shl, value, 32), key) } else { (value, key << 32) };
                (TRUE, self.binary_with(Or, value, key))
            }
        };
        (fits, self.coerce(encoded, Scalar::Ptr))
    }

    /// The payload in a word that has this form.
    fn decode(&mut self, tag: Tag, form: Form, data: Value) -> Parts {
        use BinaryOp::*;
        let Some(&scalar) = self.shapes.scalars(self.module[tag].payload.as_slice()).first() else {
            return Parts::new();
        };
        let raw = self.coerce(data, Scalar::I64);
        let decoded = match form {
            Form::Word => data,
            Form::Pointer(low_bits) => self.offset(at(data, -(low_bits as i32))),
            Form::Address => {
                let zero = self.load_word(self.runtime_field(state::RANGE_ZERO), Word::Runtime);
                let value = self.binary(Sub, raw, zero);
                let fits = self.is_in_range(value);
                self.choose(fits, |this| this.coerce(value, scalar), |this| this.read(Container::Payload(tag), data)[0])
            }
            Form::Integer if self.is_tagged() => self.binary_with(SShr, raw, 3),
            Form::Integer => {
                let raised = self.binary_with(Shl, raw, 16);
                self.binary_with(SShr, raised, 16)
            }
            Form::Double if self.is_tagged() => {
                let biased = self.rotate_left(raw, 64 - 5);
                self.binary_with(Sub, biased, ROTATION_BIAS)
            }
            Form::Double => self.binary_with(Sub, raw, DOUBLE_OFFSET),
            Form::Immediate => self.binary_with(UShr, raw, if self.is_tagged() { 32 } else { 0 }),
        };
        Parts::from_slice(&[self.coerce(decoded, scalar)])
    }

    fn rotate_left(&mut self, value: Value, by: u64) -> Value {
        let (high, low) =
            (self.binary_with(BinaryOp::Shl, value, by), self.binary_with(BinaryOp::UShr, value, 64 - by));
        self.binary(BinaryOp::Or, high, low)
    }

    /// Whether the reserved range has an address for an integer.
    fn is_in_range(&mut self, value: Value) -> Value {
        self.uses_range = true;
        let half = self.load_word(self.runtime_field(state::RANGE_HALF), Word::Runtime);
        let (position, size) = (self.binary(BinaryOp::Add, value, half), self.binary(BinaryOp::Add, half, half));
        self.compare(CompareOp::ULt, position, size)
    }

    /// The probe that recognizes a tag in a form, and what it then gives.
    fn probe_for(&self, tag: Tag, form: Form) -> (Probe, u64) {
        match (form, self.is_tagged()) {
            (Form::Word | Form::Address, _) => (Probe::Number, number(tag)),
            (Form::Integer, true) => (Probe::Mask(7), low::INTEGER),
            (Form::Double, true) => (Probe::Mask(7), low::DOUBLE),
            (Form::Immediate, true) => (Probe::Mask(u32::MAX.into()), number(tag) << 3 | low::IMMEDIATE),
            (Form::Pointer(low_bits), true) => (Probe::Mask(7), low_bits.into()),
            (Form::Integer, false) => (Probe::Shift(48), top::INTEGER),
            (Form::Double, false) => (Probe::IsOffsetDouble, 1),
            (Form::Immediate, false) => (Probe::Shift(32), top::IMMEDIATE << 16 | number(tag)),
            (Form::Pointer(low_bits), false) => (Probe::Mask(0xffff << 48 | 7), low_bits.into()),
        }
    }

    fn probe(&mut self, probe: Probe, value: &[Value]) -> Value {
        let raw = self.coerce(value[0], Scalar::I64);
        match probe {
            Probe::Number => value[0],
            Probe::Mask(mask) => self.binary_with(BinaryOp::And, raw, mask),
            Probe::Shift(by) => self.binary_with(BinaryOp::UShr, raw, by),
            Probe::IsOffsetDouble => self.within(raw, DOUBLE_OFFSET, (top::IMMEDIATE << 48) - DOUBLE_OFFSET),
        }
    }

    /// Ends the block by going to the block for the tag of `value`, with its payload, or else to `default`.
    pub(super) fn switch_tag(&mut self, value: &[Value], arms: &[(Tag, Block)], default: Block) {
        let (start, data) = (self.block, value.last().copied().unwrap_or(NULL));
        let mut probes = IndexMap::<Probe, Vec<(u64, Edge)>, FxBuildHasher>::default();
        let mut cells = Vec::new();
        for &(tag, target) in arms {
            if let Some(form) = self.forms[tag] {
                let ((probe, key), block) = (self.probe_for(tag, form), self.new_block(&[]));
                probes.entry(probe).or_default().push((key, edge(block, &[])));
                self.enter(block);
                let payload = self.decode(tag, form, data);
                self.jump(target, &payload);
            }
            if self.forms[tag].is_none() || self.has_cells(tag) && !self.is_numbered() {
                let block = if self.forms[tag].is_some() { self.new_cold_block() } else { self.new_block(&[]) };
                let group = if self.is_numbered() { probes.entry(Probe::Number).or_default() } else { &mut cells };
                group.push((number(tag), edge(block, &[])));
                self.enter(block);
                let payload = self.read(Container::Payload(tag), data);
                self.jump(target, &payload);
            }
        }
        self.enter(start);
        for (probe, arms) in probes {
            let (key, next) = (self.probe(probe, value), self.new_block(&[]));
            self.switch(key, arms, edge(next, &[]));
            self.enter(next);
        }
        if cells.is_empty() {
            return self.jump(default, &[]);
        }
        if self.options.dyn_encoding != DynEncoding::Heap {
            let (probe, key) = self.probe_for(Tag::new(0), Form::Pointer(self.cell_bits()));
            let probed = self.probe(probe, value);
            let is_cell = self.within(probed, key, 1);
            self.unless(is_cell, default);
        }
        let key = self.load_word(at(data, -(self.cell_bits() as i32)), Word::Tag);
        self.switch(key, cells, edge(default, &[]));
    }

    pub(super) fn has_tag(&mut self, value: &[Value], tag: Tag) -> Value {
        if self.is_numbered() {
            return self.within(value[0], number(tag), 1);
        }
        let payload = self.shapes.scalars(self.module[tag].payload.as_slice());
        let (yes, no, join) = (self.new_block(&payload), self.new_block(&[]), self.new_block(&[Scalar::Bool]));
        self.switch_tag(value, &[(tag, yes)], no);
        for (block, answer) in [(yes, TRUE), (no, FALSE)] {
            self.enter(block);
            self.jump(join, &[answer]);
        }
        self.enter(join)[0]
    }
}
