//! What each instruction does.

use std::ops::Range;

use super::code::{Action, Step, case_number};
use super::control::Position;
use super::heap::{Header, Object, Word, Words};
use super::{Allocations, Interpreter};
use crate::host::Failure;
use crate::{Decl, Op, Type, TypeKind, arith};

impl Interpreter<'_> {
    #[inline(always)]
    pub(super) fn compute(&mut self, at: Position, step: &Step, op: Op, ty: Type) -> Result<(), Failure> {
        let arg = |position| self.operand(step, position);
        *self.stack.slot(step.result) = match op {
            Op::Unary(op) => arith::unary(op, ty, arg(0)),
            Op::Binary(op) => match arith::binary(op, ty, arg(0), arg(1)) {
                Some(word) => word,
                None => return Err(self.trap(at, "division by zero")),
            },
            Op::Compare(op) => arith::compare(op, ty, arg(0), arg(1)).into(),
            Op::Convert(op) => arith::convert(op, ty, step.result_type, arg(0)),
            Op::Select => arg(if arg(0) != 0 { 1 } else { 2 }),
            Op::Field(position) | Op::Get(position) => self.heap[arg(0)].words[position as usize],
            Op::Unbox => self.heap[arg(0)].words[0],
            Op::Is(case) => (self.heap[arg(0)].header == Header::Case(case_number(case))).into(),
            Op::Unwrap(case, position) => match &self.heap[arg(0)] {
                sum if sum.header == Header::Case(case_number(case)) => sum.words[position as usize],
                _ => return Err(self.trap(at, "unwrap of the wrong case")),
            },
            Op::Upcast => arg(0),
            Op::Length => self.heap[arg(0)].words.len() as Word,
            Op::Load => self.heap[arg(0)].words[self.within(at, arg(0), arg(1), 1)?.start],
            _ => match self.compute_other(at, step, op, ty)? {
                Some(word) => word,
                None => return Ok(()),
            },
        };
        Ok(())
    }

    /// The operations that are too large or too rare for the main loop.
    #[inline(never)]
    fn compute_other(&mut self, at: Position, step: &Step, op: Op, ty: Type) -> Result<Option<Word>, Failure> {
        let mut args = [0; 5];
        step.operands.range().zip(&mut args).for_each(|(index, arg)| *arg = self.read(self.code.operands[index]));
        let [first, second, third, fourth, fifth] = args;
        match op {
            Op::Math(function) => return Ok(Some(super::intrinsics::math(function, first, second))),
            Op::Intrinsic(intrinsic) => return self.intrinsic(at, intrinsic, first, second),
            Op::InstanceOf(class) => return Ok(Some(self.is_instance(first, class).into())),
            Op::Downcast => {
                return match self.module.kind(step.result_type) {
                    TypeKind::Object(class, _) if self.is_instance(first, class) => Ok(Some(first)),
                    _ => Err(self.trap(at, "failed downcast")),
                };
            }
            Op::NewArray => {
                let length = usize::try_from(first).map_err(|_| self.trap(at, "negative array length"))?;
                return self.new_sequence(at, length, |_| Words::from_elem(second, length)).map(Some);
            }
            Op::Freeze => {
                let range = self.within(at, first, second, third)?;
                return self.new_sequence(at, range.len(), |this| this.heap[first].words[range].into()).map(Some);
            }
            Op::GetGlobal(global) => {
                return self.globals[global]
                    .map(Some)
                    .ok_or_else(|| self.trap(at, "global read before it was written"));
            }
            Op::PtrLoad => return self.load_foreign(step.result_type, first.wrapping_add(second)).map(Some),
            Op::Address(func) => {
                let name = &self.module[func].name;
                return Err(Failure::Misuse(format!(
                    "`@{name}` has no address in the interpreter: compile the program"
                )));
            }
            Op::Set(position) => self.heap[first].words[position as usize] = second,
            Op::Store => {
                let index = self.within(at, first, second, 1)?.start;
                self.heap[first].words[index] = third;
            }
            Op::Fill => {
                let range = self.within(at, first, second, third)?;
                self.burn(range.len())?;
                self.heap[first].words[range].fill(fourth);
            }
            Op::Copy => {
                let (target, source) = (self.within(at, first, second, fifth)?, self.within(at, third, fourth, fifth)?);
                self.burn(source.len())?;
                let elements = Words::from_slice(&self.heap[third].words[source]);
                self.heap[first].words[target].copy_from_slice(&elements);
            }
            Op::SetGlobal(global) => self.globals[global] = Some(first),
            Op::PtrStore => self.store_foreign(ty, first.wrapping_add(second), third)?,
            _ => unreachable!("the main loop runs {op:?}"),
        }
        Ok(None)
    }

    pub(super) fn build(&mut self, at: Position, step: &Step) -> Result<(), Failure> {
        self.make_room(0)?;
        let words = self.code.operands[step.operands.range()].iter().map(|&operand| self.read(operand));
        match step.action {
            Action::Build(header) => {
                let object = Object::new(header, words);
                *self.stack.slot(step.result) = self.heap.add(object);
            }
            Action::Complete(header) => {
                let object = Object::new(header, words);
                self.heap[*self.stack.slot(step.result)] = object;
            }
            _ => *self.stack.slot(step.result) = self.heap.add(Object::default()),
        }
        if step.allocates {
            let object = *self.stack.slot(step.result);
            self.count(at, object, step.operands.range().len());
        }
        Ok(())
    }

    pub(super) fn new_sequence(
        &mut self,
        at: Position,
        length: usize,
        elements: impl FnOnce(&Self) -> Words,
    ) -> Result<Word, Failure> {
        self.make_room(length.saturating_mul(size_of::<Word>()))?;
        self.burn(length)?;
        let object = self.heap.add(Object { header: Header::Plain, words: elements(self) });
        self.count(at, object, length);
        Ok(object)
    }

    fn count(&mut self, at: Position, object: Word, elements: usize) {
        let origin = &mut self.code.origins[at];
        let allocated = Allocations { objects: 1, bytes: origin.size.bytes(elements) };
        origin.site.allocations = origin.site.allocations.plus(allocated);
        if self.gauge.is_some() {
            self.gauge(at, object, allocated.bytes);
        }
    }

    /// Collects if it is time to. Every word that is still needed must be in a slot or another root.
    #[inline]
    pub(super) fn make_room(&mut self, bytes: usize) -> Result<(), Failure> {
        if self.heap.is_due(bytes) { self.collect(bytes) } else { Ok(()) }
    }

    #[cold]
    fn collect(&mut self, bytes: usize) -> Result<(), Failure> {
        let globals = self.globals.values().flatten().copied();
        self.heap
            .collect(self.stack.roots().chain(globals).chain(self.code.constants.roots()).chain(self.boundary.roots()));
        if self.heap.live.saturating_add(bytes) > self.limits.heap_bytes {
            return Err(Failure::trap("out of memory"));
        }
        Ok(())
    }

    /// The positions of `count` elements of a sequence, from `start` on.
    #[inline]
    fn within(&self, at: Position, sequence: Word, start: Word, count: Word) -> Result<Range<usize>, Failure> {
        let (length, start, count) = (self.heap[sequence].words.len(), start as usize, count as usize);
        if start > length || count > length - start {
            return Err(self.trap(at, "index out of bounds"));
        }
        Ok(start..start + count)
    }

    fn is_instance(&self, object: Word, class: Decl) -> bool {
        matches!(self.heap[object].header, Header::Instance(own) if self.module.ancestry(own).any(|decl| decl == class))
    }
}
