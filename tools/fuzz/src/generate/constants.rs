//! Constants, named and cyclic ones included, and globals.

use groat_ir::{Const, ConstKind, ConstantDecl, GlobalDecl, Op, Type, TypeKind};

use super::types::type_param_names;
use super::{Effects, Generator};

impl Generator {
    /// A constant of `ty`, unless that needs a value of a type parameter, or an object in a program without static ones.
    pub(super) fn constant(&mut self, ty: Type) -> Option<Const> {
        let known = self.constants.iter().copied().filter(|&known| self.module().const_type(known) == ty).collect();
        if self.chance(55)
            && let Some(known) = self.pick_from(known)
        {
            return Some(known);
        }
        self.deeper(|this| {
            let is_thunk = matches!(this.kind(ty), TypeKind::Lazy(_)) && !this.is_generic(ty);
            let named = this.has_identity(ty) || this.chance(if is_thunk { 75 } else { 25 }) && this.spend();
            if named && this.is_constant_type(ty, 6) { Some(this.named_constant(ty)) } else { this.built_constant(ty) }
        })
    }

    fn has_identity(&self, ty: Type) -> bool {
        matches!(self.kind(ty), TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Array(_))
    }

    /// Whether [`Self::built_constant`] cannot fail, in which case others may refer to it before it is finished.
    fn is_constant_type(&self, ty: Type, depth: u32) -> bool {
        let module = self.module();
        let all = |types: &[Type]| depth > 0 && types.iter().all(|&part| self.is_constant_type(part, depth - 1));
        match self.kind(ty) {
            TypeKind::Param(_) => false,
            _ if self.has_identity(ty) => {
                let parts = module.ref_fields(ty).unwrap_or_else(|| module.type_arguments(ty));
                self.style.static_objects && !self.is_generic(ty) && all(&parts)
            }
            TypeKind::Fn(..) => !self.is_generic(ty),
            _ if self.is_sum(ty) => all(&module.case_fields(ty, self.cases(ty)[0]).unwrap_or_default()),
            _ => all(&module.product_fields(ty).unwrap_or_else(|| module.type_arguments(ty))),
        }
    }

    fn named_constant(&mut self, ty: Type) -> Const {
        let type_params = if self.is_generic(ty) { self.frame().type_params } else { 0 };
        let mut decl = ConstantDecl::new(self.name("c"), ty, None);
        decl.type_params = type_param_names(type_params);
        let constant = self.b.module_mut().add_constant(decl);
        let reference = self.module().named_const(constant, &self.own_type_arguments(type_params));
        let is_indirect = self.has_identity(ty) || matches!(self.kind(ty), TypeKind::Box(_) | TypeKind::Lazy(_));
        let may_be_cyclic = is_indirect && type_params == 0;
        self.constants.extend(may_be_cyclic.then_some(reference));
        let value = match self.kind(ty) {
            TypeKind::Lazy(_) if type_params == 0 => self.constant_suspension(ty),
            TypeKind::Array(element) => {
                let elements = vec![element; self.some_length(3)];
                self.build(Op::ArrayOf, ty, &elements)
            }
            TypeKind::Ref(_) | TypeKind::Object(..) => {
                self.build(Op::New, ty, &self.module().ref_fields(ty).unwrap_or_default())
            }
            _ => self.built_constant(ty),
        };
        self.b.module_mut()[constant].value = value;
        self.constants.extend((!may_be_cyclic && type_params == 0).then_some(reference));
        reference
    }

    fn built_constant(&mut self, ty: Type) -> Option<Const> {
        let (op, parts) = match self.kind(ty) {
            TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Array(_) | TypeKind::Param(_) => return None,
            TypeKind::Fn(..) => return self.constant_suspension(ty),
            TypeKind::Slice(Type::I8) if self.random.bool() => {
                let text = self.pick(&["a", "text\n", "\"\\%s??/", "é\0z"]);
                return Some(self.module().string(text));
            }
            _ if ty.is_scalar() => {
                let literal = self.literal(ty);
                return Some(self.module().literal(literal));
            }
            _ if self.is_sum(ty) => {
                let (case, fields) = self.some_case(ty);
                let first = self.cases(ty)[0];
                let fields_of_first = self.module().case_fields(ty, first)?;
                return self
                    .build(Op::Make(case), ty, &fields)
                    .or_else(|| self.build(Op::Make(first), ty, &fields_of_first));
            }
            TypeKind::Box(contents) => (Op::Box, vec![contents]),
            TypeKind::Lazy(value) => (Op::Ready, vec![value]),
            TypeKind::Slice(element) => (Op::SliceOf, vec![element; self.some_length(3)]),
            _ => (Op::Pack, self.module().product_fields(ty)?.to_vec()),
        };
        self.build(op, ty, &parts)
    }

    fn build(&mut self, op: Op, ty: Type, parts: &[Type]) -> Option<Const> {
        let parts = parts.iter().map(|&part| self.constant(part)).collect::<Option<_>>()?;
        Some(self.module().intern_const(ty, ConstKind::Build(op, parts)))
    }

    fn constant_suspension(&mut self, ty: Type) -> Option<Const> {
        if self.is_generic(ty) {
            return None;
        }
        let types = self.some_types(&[0, 0, 0, 1], 0);
        let captures: Vec<Const> =
            if self.spend() { types.iter().filter_map(|&ty| self.constant(ty)).collect() } else { Vec::new() };
        let types: Vec<Type> = captures.iter().map(|&capture| self.module().const_type(capture)).collect();
        let effects = self.some_effects();
        let op = self.lambda(ty, &types, 0, effects, None);
        Some(self.module().intern_const(ty, ConstKind::Build(op, captures.into())))
    }

    /// Declares a global in `main`. One without a first value is written here, but for a slip.
    pub(super) fn declare_global(&mut self) {
        let ty = self.some_type(0);
        let initial = if self.random.bool() { self.constant(ty) } else { None };
        let decl = GlobalDecl::new(self.name("g"), ty, initial);
        let global = self.b.module_mut().add_global(decl);
        let early = self.slips();
        self.globals.extend(early.then_some(global));
        if initial.is_none() {
            let value = self.value(ty);
            let condition = if early { self.condition() } else { self.b.value(true) };
            match early {
                true => self.when(condition, |this| this.b.effect(Op::SetGlobal(global), [value])),
                false => self.b.effect(Op::SetGlobal(global), [value]),
            }
        }
        self.globals.push(global);
    }

    pub(super) fn use_global(&mut self) {
        let Some(global) = self.pick_from(self.globals.clone()) else { return };
        if self.may(Effects::WRITE) && self.chance(35) {
            let value = self.value(self.module()[global].ty);
            return self.b.effect(Op::SetGlobal(global), [value]);
        }
        let value = self.b.op(Op::GetGlobal(global), ());
        self.receive(value);
    }
}
