//! Lowers the IR's instructions.

use groat_ir::{self as ir, BinaryOp, Case, CompareOp, Decl, Inst, Type};

use super::Lowering;
use super::control::Translation;
use super::emit::{Parts, TRUE, at, is_constant, word};
use super::enums::Held;
use super::layout::{Container, Word};
use super::memory::Filled;
use super::sequences::Sequence;
use super::shape::scalar_of;
use crate::lowered::{Address, Op, Scalar, Value};

impl Lowering<'_> {
    /// The kind of object that an operation makes. `variant` is that of a boxed enum.
    pub(super) fn cell_place(&self, op: ir::Op, ty: Type, operands: usize, variant: Option<u32>) -> Container {
        let contents = || self.module.type_arguments(ty)[0];
        match op {
            ir::Op::Box => {
                variant.map_or(Container::Cell(contents()), |variant| Container::Variant(contents(), variant))
            }
            ir::Op::Ready => Container::Ready(contents()),
            ir::Op::Closure(instance) => Container::Closure(instance.func, operands),
            ir::Op::Lazy(instance, _) => Container::Thunk(instance.func),
            _ => Container::Ref(ty),
        }
    }

    pub(super) fn instruction(&mut self, source: &mut Translation, inst: &Inst) {
        let is_known = |&arg: &ir::Value| match self.held(source, arg) {
            Held::Variant(_, parts) => inst.op == ir::Op::Box && is_constant(&parts),
            Held::Parts(parts) => {
                self.module.variants(self.module.type_of(source.body, arg)).is_none() && is_constant(&parts)
            }
            Held::Boxed(_) => false,
        };
        if self.is_bulky && !inst.rec && inst.op.is_constant() && inst.args.iter().all(is_known) {
            self.statically(|this| this.translate(source, inst));
        } else {
            self.translate(source, inst);
        }
    }

    fn translate(&mut self, source: &mut Translation, inst: &Inst) {
        self.locate(inst.loc);
        let ty = inst.result.map_or(Type::UNIT, |result| source.body[result].ty);
        let subject = inst.args.first().map_or(Type::UNIT, |&arg| self.module.type_of(source.body, arg));
        let is_enum = |ty| self.module.variants(ty).is_some();
        let one = |value| Held::Parts(Parts::from_slice(&[value]));
        let held = match inst.op {
            ir::Op::Make(Case::Variant(variant)) => Held::Variant(variant, self.operands(source, &inst.args)),
            ir::Op::Unbox if is_enum(ty) => Held::Boxed(self.operands(source, &inst.args)[0]),
            ir::Op::Box if is_enum(subject) => one(self.box_enum(subject, self.held(source, inst.args[0]))),
            ir::Op::Is(Case::Variant(variant)) => {
                one(self.is_variant(&self.held(source, inst.args[0]), subject, variant))
            }
            ir::Op::Unwrap(case, position) => {
                let failed = (!inst.unchecked).then(|| self.trap_block("unwrap of the wrong case"));
                let matched = self.dispatch(&self.held(source, inst.args[0]), subject, &[case], failed)[0];
                let (fields, types) = (self.enter(matched), self.module.case_fields(subject, case).unwrap_or_default());
                let start = self.shapes.scalars(&types[..position as usize]).len();
                Held::Parts(fields[start..][..self.shapes.of(ty).parts.len()].into())
            }
            _ => {
                let args = self.operands(source, &inst.args);
                Held::Parts(self.operation(source, inst, &args, subject, ty))
            }
        };
        if let Some(result) = inst.result {
            self.define(source, result, held);
        }
    }

    /// An operation on the flat scalars of all its operands. `subject` is the type of the first, and `ty` the result's.
    fn operation(&mut self, source: &Translation, inst: &Inst, args: &[Value], subject: Type, ty: Type) -> Parts {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let checked = !inst.unchecked;
        let scalar = scalar_of(ty).unwrap_or(Scalar::Ptr);
        #[deny(clippy::wildcard_enum_match_arm)]
        let value = match inst.op {
            ir::Op::Unary(op) => self.compute(Op::Unary(op, args[0]), scalar),
            ir::Op::Binary(op @ (SDiv | UDiv | SRem | URem)) => self.divide(op, [args[0], args[1]], checked),
            ir::Op::Binary(op) => self.binary(op, args[0], args[1]),
            ir::Op::Compare(op) => self.compare(op, args[0], args[1]),
            ir::Op::Convert(op) => self.convert_any(op, args[0], scalar),
            ir::Op::Math(function) => self.compute(Op::Math(function, args[0], args.get(1).copied()), scalar),
            ir::Op::Select => {
                let (these, those) = args[1..].split_at(args.len() / 2);
                return these.iter().zip(those).map(|(&this, &that)| self.select(args[0], this, that)).collect();
            }
            ir::Op::Intrinsic(intrinsic) => return self.intrinsic(intrinsic, args, checked),

            ir::Op::Pack | ir::Op::Upcast => return args.into(),
            ir::Op::Field(position) => return args[self.shapes.of(subject).fields[position as usize].clone()].into(),
            ir::Op::Make(Case::Tag(tag)) => {
                return self.wrap(tag, args, inst.result.is_some_and(|made| source.small.contains(&made)));
            }
            ir::Op::Is(Case::Tag(tag)) => self.has_tag(args, tag),
            ir::Op::Make(_) | ir::Op::Is(_) | ir::Op::Unwrap(..) => {
                unreachable!("`instruction` takes operations on enums")
            }

            ir::Op::Box | ir::Op::New | ir::Op::Closure(_) | ir::Op::Lazy(..) | ir::Op::Ready => {
                let place = self.cell_place(inst.op, ty, inst.args.len(), None);
                let pointer = self.reserve_cell(place, Filled::AtOnce);
                self.fill(place, pointer, args);
                pointer
            }
            ir::Op::Unbox => return self.read(Container::Cell(ty), args[0]),
            ir::Op::Get(position) | ir::Op::Set(position) => {
                let record = self.record(Container::Ref(subject));
                let slots = &record.slots[record.fields[position as usize].clone()];
                if inst.op == ir::Op::Get(position) {
                    return self.load_slots(at(args[0], 0), slots);
                }
                self.store_slots(at(args[0], 0), slots, &args[1..]);
                return Parts::new();
            }
            ir::Op::InstanceOf(class) => self.is_instance(args[0], subject, class),
            ir::Op::Downcast => {
                if checked && let ir::TypeKind::Object(class, _) = self.module.kind(ty) {
                    let is_instance = self.is_instance(args[0], subject, class);
                    self.check(is_instance, "failed downcast");
                }
                args[0]
            }

            ir::Op::Length => self.length(args[0]),
            ir::Op::NewArray | ir::Op::ArrayOf | ir::Op::SliceOf | ir::Op::Freeze => {
                self.make_sequence(inst, args, subject, ty)
            }
            ir::Op::Load | ir::Op::Store | ir::Op::Fill | ir::Op::Copy => {
                return self.access_sequence(source, inst, args, subject);
            }

            ir::Op::GetGlobal(global) => {
                let variable = self.variable(Container::Global(global));
                if checked && self.module[global].initial.is_none() {
                    let is_written = self.load_word(at(variable, 0), Word::Written);
                    self.check(is_written, "global read before it was written");
                }
                return self.read(Container::Global(global), variable);
            }
            ir::Op::SetGlobal(global) => {
                let variable = self.variable(Container::Global(global));
                self.fill(Container::Global(global), variable, args);
                return Parts::new();
            }

            ir::Op::PtrLoad => self.load_word(foreign(args), Word::Foreign(scalar)),
            ir::Op::PtrStore => {
                self.store_word(foreign(args), Word::Foreign(self.scalar(args[2])), args[2]);
                return Parts::new();
            }
            ir::Op::Address(func) => Value::Func(self.declare(super::Job::Wrapper(func))),
            _ => unreachable!("Groat's crates have one version"),
        };
        Parts::from_slice(&[value])
    }

    fn is_instance(&mut self, object: Value, ty: Type, class: Decl) -> Value {
        if matches!(self.module.kind(ty), ir::TypeKind::Object(own, _) if own == class) {
            return TRUE;
        }
        let (number, wanted) = (self.load_word(at(object, 0), Word::Class), self.classes[class].clone());
        self.within(number, wanted.start.into(), wanted.len() as u64)
    }

    fn make_sequence(&mut self, inst: &Inst, args: &[Value], subject: Type, ty: Type) -> Value {
        let length = match inst.op {
            ir::Op::NewArray => args[0],
            ir::Op::Freeze => args[2],
            _ => word(inst.args.len() as u64),
        };
        if !inst.unchecked && inst.op == ir::Op::Freeze {
            self.check_range(args[0], args[1], length);
        } else if !inst.unchecked {
            let is_natural = self.compare(CompareOp::SGe, length, word(0));
            self.check(is_natural, "negative array length");
        }
        let new = self.new_sequence(ty, length);
        match inst.op {
            ir::Op::NewArray => self.fill_elements(new, word(0), length, &args[1..]),
            ir::Op::Freeze => self.copy_elements((new, word(0)), (Sequence(args[0], subject), args[1]), length),
            _ if args.is_empty() => {}
            _ => self.store_elements(new, &args.chunks(args.len() / inst.args.len()).collect::<Vec<_>>()),
        }
        new.0
    }

    fn access_sequence(&mut self, source: &Translation, inst: &Inst, args: &[Value], subject: Type) -> Parts {
        let (sequence, index) = (Sequence(args[0], subject), args[1]);
        match inst.op {
            _ if inst.unchecked => {}
            ir::Op::Fill => self.check_range(args[0], index, args[2]),
            ir::Op::Copy => [0, 2].into_iter().for_each(|at| self.check_range(args[at], args[at + 1], args[4])),
            _ => self.check_index(args[0], index),
        }
        match inst.op {
            ir::Op::Store => self.store_element(sequence, index, &args[2..]),
            ir::Op::Fill => self.fill_elements(sequence, index, args[2], &args[3..]),
            ir::Op::Copy => {
                let from = Sequence(args[2], self.module.type_of(source.body, inst.args[2]));
                self.copy_elements((sequence, index), (from, args[3]), args[4]);
            }
            _ => return self.load_element(sequence, index),
        }
        Parts::new()
    }

    /// Reserves the cells of a `rec` group, builds its flat members, and then fills the cells.
    pub(super) fn rec_group(&mut self, source: &mut Translation, group: &[Inst]) {
        let made: rustc_hash::FxHashMap<ir::Value, &Inst> = group
            .iter()
            .filter(|inst| matches!(inst.op, ir::Op::Make(Case::Variant(_))))
            .filter_map(|inst| Some((inst.result?.into(), inst)))
            .collect();
        let mut unfilled = Vec::new();
        for inst in group.iter().filter(|inst| inst.op.is_cell()) {
            let Some(result) = inst.result else { continue };
            let ty = source.body[result].ty;
            let boxes_enum =
                inst.op == ir::Op::Box && self.module.variants(self.module.type_arguments(ty)[0]).is_some();
            let (variant, contents) = match inst.args.first().and_then(|arg| made.get(arg)) {
                Some(Inst { op: ir::Op::Make(Case::Variant(variant)), args, .. }) if boxes_enum => {
                    (Some(*variant), args)
                }
                // The enum comes from outside the group, so it cannot refer to it.
                _ if boxes_enum => {
                    self.instruction(source, inst);
                    continue;
                }
                _ => (None, &inst.args),
            };
            self.locate(inst.loc);
            let place = self.cell_place(inst.op, ty, inst.args.len(), variant);
            let pointer = self.reserve_cell(place, Filled::Later);
            self.define(source, result, Held::Parts(Parts::from_slice(&[pointer])));
            unfilled.push((place, pointer, contents));
        }
        group.iter().filter(|inst| !inst.op.is_cell()).for_each(|inst| self.instruction(source, inst));
        for (place, pointer, contents) in unfilled {
            let parts = self.operands(source, contents);
            self.fill(place, pointer, &parts);
        }
    }
}

fn foreign(args: &[Value]) -> Address {
    Address { base: args[0], index: Some((args[1], 1)), offset: 0 }
}
