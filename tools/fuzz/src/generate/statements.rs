//! Statements: taking values apart, writing to them, and choosing among all the other kinds.

use std::ops::Range;

use groat_ir::{Intrinsic, Op, Type, TypeKind, Value};

use super::{Effects, Generator};

pub(super) type Statement = fn(&mut Generator);

const STATEMENTS: &[(u32, Statement)] = &[
    (8, Generator::make_something),
    (14, Generator::open_something),
    (12, Generator::call_something),
    (6, Generator::observe),
    (6, Generator::write_field),
    (4, Generator::assign_variable),
    (5, Generator::choice),
    (6, Generator::counted_loop),
    (1, Generator::wrapping_loop),
    (1, Generator::float_loop),
    (2, Generator::tangle),
    (3, Generator::handle),
    (6, Generator::leave_early),
    (3, Generator::use_sequence),
    (3, Generator::sequence_loop),
    (1, Generator::write_in_bulk),
    (4, Generator::use_global),
    (1, Generator::rec_group),
    (1, Generator::recursive_closures),
    (3, Generator::print),
    (3, Generator::probe),
];

impl Generator {
    pub(super) fn statements(&mut self, count: Range<usize>) {
        for _ in 0..self.random.usize(count) {
            if self.spend() {
                self.advance();
                let statement = self.weighted(STATEMENTS);
                statement(self);
            }
        }
    }

    /// Statements, and then an assignment to each of the latest variables, so that values flow through joins.
    pub(super) fn step(&mut self, count: Range<usize>) {
        let variables: Vec<_> = self.frame().variables.iter().rev().take(2).copied().collect();
        for &(variable, _) in &variables {
            if self.random.bool() {
                let current = self.b.value(variable);
                self.open(current);
            }
        }
        self.statements(count);
        for (variable, ty) in variables {
            if self.chance(70) {
                let value = if self.chance(60) { self.construct(ty) } else { self.value(ty) };
                self.b.assign(variable, value);
            }
        }
    }

    pub(super) fn declare_variables(&mut self, count: Range<usize>) {
        for _ in 0..self.random.usize(count) {
            let ty = self.some_type(self.frame().type_params);
            let (value, variable) = (self.value(ty), self.b.variable("v", ty));
            self.b.assign(variable, value);
            self.frame_mut().variables.push((variable, ty));
        }
    }

    fn assign_variable(&mut self) {
        let Some((variable, ty)) = self.pick_from(self.frame().variables.clone()) else { return self.make_something() };
        let value = self.value(ty);
        self.b.assign(variable, value);
    }

    pub(super) fn use_variable(&mut self) {
        let Some(&(variable, _)) = self.frame().variables.last() else { return };
        let value = self.b.value(variable);
        self.keep(value);
        self.digest(value, 2);
    }

    /// Brings a value that has just been obtained into scope, and often uses it at once.
    pub(super) fn receive(&mut self, value: Value) {
        self.keep(value);
        match self.b.type_of(value).is_scalar() {
            true if self.chance(65) => self.digest(value, 0),
            false if self.chance(50) && self.depth < super::DEPTH => self.deeper(|this| this.open(value)),
            _ => {}
        }
    }

    fn make_something(&mut self) {
        let ty = self.some_type(self.frame().type_params);
        let value = self.fresh(ty);
        self.receive(value);
    }

    fn open_something(&mut self) {
        if let Some((value, _)) = self.subject(|_, ty| !ty.is_scalar()) {
            self.open(value);
        }
    }

    /// Brings the parts of a value into scope.
    fn open(&mut self, value: Value) {
        let ty = self.b.type_of(value);
        match self.kind(ty) {
            _ if ty.is_scalar() => self.digest(value, 0),
            _ if self.is_sum(ty) && self.spend() => self.open_sum(value, ty),
            TypeKind::Array(_) | TypeKind::Slice(_) if self.spend() => self.index_into(value, ty),
            TypeKind::Fn(..) if !self.spend() => {}
            TypeKind::Object(class, _) if self.chance(30) => {
                let (class, lower) = self.descendant(ty, class);
                let is = if self.slips() { self.b.value(true) } else { self.b.op(Op::InstanceOf(class), [value]) };
                self.when(is, |this| {
                    let object = this.b.op_as(Op::Downcast, lower, [value]);
                    this.receive(object);
                    this.step(0..2);
                });
            }
            _ => self.parts(value, ty).into_iter().for_each(|part| self.receive(part)),
        }
    }

    fn open_sum(&mut self, sum: Value, ty: Type) {
        if self.chance(65) {
            let join = self.b.block("join");
            self.match_on(sum, ty, &mut |this, fields| {
                fields.iter().for_each(|&field| this.receive(field));
                this.statements(0..2);
                this.b.jump(join);
            });
            self.b.switch_to(join);
            return;
        }
        let case = self.pick(&self.cases(ty));
        let is = if self.slips() { self.condition() } else { self.b.op(Op::Is(case), [sum]) };
        self.keep(is);
        self.when(is, |this| {
            for position in 0..this.module().case_fields(ty, case).unwrap_or_default().len() as u32 {
                let field = this.b.op(Op::Unwrap(case, position), [sum]);
                this.receive(field);
            }
            this.step(0..2);
        });
    }

    fn observe(&mut self) {
        if let Some((value, _)) = self.in_scope(|_, _| true) {
            self.digest(value, 2);
        }
    }

    /// Writes through one reference, and often reads through another that may be the same.
    fn write_field(&mut self) {
        if !self.may(Effects::WRITE) {
            return;
        }
        let found = self.subject(|this, ty| matches!(this.kind(ty), TypeKind::Ref(_) | TypeKind::Object(..)));
        let (reference, ty) = found.unwrap_or_else(|| {
            let contents = self.part_type(self.frame().type_params);
            let ty = self.module().ref_type(contents);
            (self.fresh(ty), ty)
        });
        let fields = self.module().ref_fields(ty).unwrap_or_default();
        let mutable = (0..fields.len() as u32).filter(|&position| self.module().is_mutable_field(ty, position));
        let Some(position) = self.pick_from(mutable.collect()) else { return };
        let alias = self.value(ty);
        let read = |this: &mut Self| {
            if this.chance(55) {
                let contents = this.b.op(Op::Get(position), [alias]);
                this.receive(contents);
            }
        };
        read(self);
        let value = self.fresh(fields[position as usize]);
        let write = self.writer(Op::Set(position), vec![reference, value]);
        write(self);
        self.statements(0..2);
        if self.chance(15) {
            write(self);
        }
        read(self);
    }

    fn print(&mut self) {
        match self.random.u32(..10) {
            _ if !self.may(Effects::PRINT) => {}
            0 => self.b.effect(Op::Intrinsic(Intrinsic::Flush), ()),
            1 | 2 => {
                let (text, stream) = (self.value(Type::STRING), self.pick(&[Intrinsic::Print, Intrinsic::PrintError]));
                self.b.effect(Op::Intrinsic(stream), [text]);
            }
            _ => self.print_hash(),
        }
    }
}
