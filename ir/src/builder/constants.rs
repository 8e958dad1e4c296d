//! The builder's static data, which belongs to no function.

use std::panic::Location;

use super::{Builder, Built, Operands, fail, operand};
use crate::{Const, ConstKind, Literal, Op, Type, Types, Typing};

impl Builder {
    /// Static data: an operation that [is constant](Op::is_constant), applied to constants.
    ///
    /// It can be any function's operand, or the value of a named constant or a global. No function need have been begun.
    /// [`Op::Lazy`], [`Op::New`] and [`Op::ArrayOf`] are allowed too, but only as the whole value of a named constant.
    #[track_caller]
    pub fn constant(&mut self, op: Op, parts: impl Operands) -> Const {
        let built = self.build_constant(op, None, parts);
        self.constant_or_poison(built)
    }

    /// The same, with its type stated. Structs, enums and empty slices need that.
    #[track_caller]
    pub fn constant_as(&mut self, op: Op, ty: Type, parts: impl Operands) -> Const {
        let built = self.build_constant(op, Some(ty), parts);
        self.constant_or_poison(built)
    }

    fn build_constant(&self, op: Op, wanted: Option<Type>, parts: impl Operands) -> Built<Const> {
        if !op.is_constant() && !op.needs_name() {
            return fail(format!("`{}` does not make a constant", op.name()));
        }
        let parts = operand::constants(&self.module, parts)?;
        let types: Types = parts.iter().map(|&part| self.module.const_type(part)).collect();
        let type_params = self.drafts.last().map_or(&[][..], |draft| &draft.type_params);
        let ty = Typing::new(&self.module, type_params).result(op, &types, wanted)?;
        Ok(self.module.intern_const(ty.expect("a constant has a type"), ConstKind::Build(op, parts.into())))
    }

    #[track_caller]
    fn constant_or_poison(&mut self, built: Built<Const>) -> Const {
        let caller = Location::caller();
        built.unwrap_or_else(|mistake| {
            self.report(mistake, caller);
            self.module.literal(Literal::Null)
        })
    }
}
