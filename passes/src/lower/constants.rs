//! Constants, which become scalars and static data. They are evaluated with worklists, as they may be deep or cyclic.

use groat_ir::{self as ir, Case, Const, ConstKind, Linkage, Module, Op};

use super::emit::{Parts, from_literal, word};
use super::enums::Held;
use super::layout::Container;
use super::memory::Filled;
use super::sequences::Sequence;
use super::{LowerError, Lowering};
use crate::lowered::Value;

/// A static object that has an address but no contents yet.
enum Unfilled<'m> {
    Cell(Container, Value, &'m [Const]),
    Sequence(Sequence, &'m [Const]),
}

/// A constant, or the thunk or object that it names: two names for equal ones still have one each.
fn own_value(module: &Module, constant: Const) -> Const {
    let ConstKind::Named(named, _) = *module.const_kind(constant) else { return constant };
    let is_own = |&value: &Const| matches!(module.const_kind(value), ConstKind::Build(op, _) if !op.is_constant());
    module[named].value.filter(is_own).unwrap_or(constant)
}

impl<'m> Lowering<'m> {
    /// What a constant is, behind any names.
    fn resolve(&self, mut constant: Const) -> Result<Const, LowerError> {
        while let ConstKind::Named(named, _) = *self.module.const_kind(constant) {
            let decl = &self.module[named];
            if !decl.type_params.is_empty() {
                return Err(LowerError::Generic(decl.name.clone()));
            }
            constant = decl.value.ok_or_else(|| LowerError::Undefined(decl.name.clone()))?;
        }
        Ok(constant)
    }

    /// Gives `constant`, and all that it refers to, a place in [`Lowering::constants`].
    pub(super) fn admit_constant(&mut self, constant: Const) -> Result<(), LowerError> {
        if self.constants.contains_key(&constant) {
            return Ok(());
        }
        self.statically(|this| {
            let mut unfilled = Vec::new();
            this.evaluate(constant, &mut unfilled)?;
            while let Some(object) = unfilled.pop() {
                let (Unfilled::Cell(_, _, operands) | Unfilled::Sequence(_, operands)) = object;
                operands.iter().try_for_each(|&operand| this.evaluate(operand, &mut unfilled))?;
                match object {
                    Unfilled::Cell(place, pointer, _) => {
                        let parts = this.constant_parts(operands);
                        this.fill(place, pointer, &parts);
                    }
                    Unfilled::Sequence(sequence, _) => {
                        for (index, &element) in operands.iter().enumerate() {
                            let parts = this.constant_parts(&[element]);
                            this.store_element(sequence, word(index as u64), &parts);
                        }
                    }
                }
            }
            Ok(())
        })
    }

    fn constant_parts(&mut self, constants: &[Const]) -> Parts {
        let flat = |constant: &Const| self.flatten(self.constants[constant].clone(), self.module.const_type(*constant));
        constants.iter().flat_map(flat).collect()
    }

    /// Finds the scalars of a constant. The objects that they point to are only reserved.
    fn evaluate(&mut self, constant: Const, unfilled: &mut Vec<Unfilled<'m>>) -> Result<(), LowerError> {
        let module = self.module;
        let mut work = vec![(constant, false)];
        while let Some((constant, ready)) = work.pop() {
            if self.constants.contains_key(&constant) {
                continue;
            }
            let own = own_value(module, constant);
            let (ty, kind) = (module.const_type(own), module.const_kind(own));
            let one = |value| Held::Parts(Parts::from_slice(&[value]));
            self.admit_type(ty)?;
            let held = match *kind {
                ConstKind::Literal(literal) => one(from_literal(literal)),
                ConstKind::Bytes(ref text) => one(self.static_string(text)),
                ConstKind::Named(named, _) => {
                    match module[named].value.filter(|_| module[named].type_params.is_empty()) {
                        Some(value) if ready => self.constants[&value].clone(),
                        Some(value) => {
                            work.extend([(constant, true), (value, false)]);
                            continue;
                        }
                        None => return self.resolve(constant).map(drop),
                    }
                }
                ConstKind::Build(Op::Pack | Op::Make(_), ref operands) if !ready => {
                    work.push((constant, true));
                    work.extend(operands.iter().map(|&operand| (operand, false)));
                    continue;
                }
                ConstKind::Build(op @ (Op::Pack | Op::Make(_)), ref operands) => {
                    let parts = self.constant_parts(operands);
                    match op {
                        Op::Make(Case::Variant(variant)) => Held::Variant(variant, parts),
                        Op::Make(Case::Tag(tag)) => Held::Parts(self.wrap(tag, &parts, false)),
                        _ => Held::Parts(parts),
                    }
                }
                ConstKind::Build(Op::SliceOf | Op::ArrayOf, ref elements) => {
                    let sequence = self.new_sequence(ty, word(elements.len() as u64));
                    unfilled.push(Unfilled::Sequence(sequence, elements));
                    one(sequence.0)
                }
                ConstKind::Build(op, ref operands) => {
                    operands.iter().try_for_each(|&operand| self.admit_type(module.const_type(operand)))?;
                    self.admit_op(op)?;
                    let boxed = if op == Op::Box { Some(module.const_kind(self.resolve(operands[0])?)) } else { None };
                    let (variant, contents) = match boxed {
                        Some(&ConstKind::Build(Op::Make(Case::Variant(variant)), ref fields)) => {
                            (Some(variant), fields)
                        }
                        _ => (None, operands),
                    };
                    let place = self.cell_place(op, ty, operands.len(), variant);
                    let pointer = self.reserve_cell(place, Filled::AtOnce);
                    unfilled.push(Unfilled::Cell(place, pointer, contents));
                    one(pointer)
                }
            };
            self.constants.insert(constant, held);
        }
        Ok(())
    }

    /// Gives a global its static data and its first value.
    pub(super) fn admit_global(&mut self, global: ir::Global) -> Result<(), LowerError> {
        let (decl, place) = (&self.module[global], Container::Global(global));
        if decl.linkage == Linkage::Import {
            return Err(LowerError::Undefined(decl.name.clone()));
        }
        if self.statics.contains_key(&place) {
            return Ok(());
        }
        self.admit_type(decl.ty)?;
        let address = self.variable(place);
        if let Some(initial) = decl.initial {
            self.admit_constant(initial)?;
            let parts = self.constant_parts(&[initial]);
            self.statically(|this| this.fill(place, address, &parts));
        }
        Ok(())
    }
}
