//! Makes a value of a given type.

use groat_ir::{Case, Op, Type, TypeKind, Value};

use super::Generator;

impl Generator {
    /// Any value of `ty`: one that is in scope, a constant, a call's result, a join of others or a new one.
    pub(super) fn value(&mut self, ty: Type) -> Value {
        if self.chance(if self.budget == 0 { 85 } else { 55 })
            && let Some(value) = self.existing(ty)
        {
            return value;
        }
        self.fresh(ty)
    }

    pub(super) fn values(&mut self, types: &[Type]) -> Vec<Value> {
        types.iter().map(|&ty| self.value(ty)).collect()
    }

    /// A value of `ty` that was not in scope before, where that can be.
    pub(super) fn fresh(&mut self, ty: Type) -> Value {
        let value = self.deeper(|this| match this.weighted(&[(12, 0), (2, 1), (3, 2), (2, 3), (1, 4)]) {
            1 => this.constant(ty).map(Value::from),
            2 if this.spend() => this.call_for(ty),
            3 if this.spend() => Some(this.joined(ty)),
            4 if this.spend() => {
                let (condition, then, otherwise) = (this.condition(), this.value(ty), this.value(ty));
                Some(this.b.op(Op::Select, [condition, then, otherwise]))
            }
            _ => None,
        });
        let value = value.unwrap_or_else(|| self.deeper(|this| this.construct(ty)));
        self.keep(value)
    }

    fn existing(&mut self, ty: Type) -> Option<Value> {
        if ty == Type::I64 && self.chance(25) {
            return Some(self.hash());
        }
        self.in_scope(|_, found| found == ty).map(|(value, _)| value)
    }

    /// A value or a variable whose type passes `test`. The latest are the likeliest, which makes long chains of uses.
    pub(super) fn in_scope(&mut self, test: impl Fn(&Self, Type) -> bool) -> Option<(Value, Type)> {
        let variables: Vec<_> = self.frame().variables.iter().copied().filter(|&(_, ty)| test(self, ty)).collect();
        let values: Vec<_> = self.frame().scope.iter().rev().copied().filter(|&(_, ty)| test(self, ty)).collect();
        if (values.is_empty() || self.chance(40))
            && let Some((variable, ty)) = self.pick_from(variables)
        {
            return Some((self.b.value(variable), ty));
        }
        let reach = if self.chance(55) { values.len().min(2) } else { values.len() };
        self.random.choice(&values[..reach]).copied()
    }

    /// A value whose type passes `test`, which is made if none is in scope and the palette has such a type.
    pub(super) fn subject(&mut self, test: impl Fn(&Self, Type) -> bool) -> Option<(Value, Type)> {
        self.in_scope(&test).or_else(|| {
            let ty = self.pick_from(self.palette.iter().copied().filter(|&ty| test(self, ty)).collect())?;
            Some((self.fresh(ty), ty))
        })
    }

    fn joined(&mut self, ty: Type) -> Value {
        let join = self.b.block_with("join", &[ty]);
        self.fork(&mut |this| {
            this.statements(0..2);
            let value = this.value(ty);
            this.b.jump_with(join, [value]);
        });
        self.b.switch_to(join)[0]
    }

    pub(super) fn cases(&self, ty: Type) -> Vec<Case> {
        match self.module().variants(ty) {
            Some(variants) => (0..variants.len() as u32).map(Case::Variant).collect(),
            None => self.tags.iter().copied().map(Case::Tag).collect(),
        }
    }

    /// A case of a sum, with its fields. Deep down it is the first, which is never recursive.
    pub(super) fn some_case(&mut self, ty: Type) -> (Case, Vec<Type>) {
        let cases = self.cases(ty);
        let case = if self.spend() || self.depth < 6 && self.chance(50) { self.pick(&cases) } else { cases[0] };
        (case, self.module().case_fields(ty, case).unwrap_or_default().to_vec())
    }

    pub(super) fn construct(&mut self, ty: Type) -> Value {
        #[deny(clippy::wildcard_enum_match_arm)]
        let (op, parts) = match self.kind(ty) {
            TypeKind::Bool | TypeKind::Int(_) | TypeKind::Float(_) | TypeKind::Ptr | TypeKind::GcPtr => {
                return self.scalar(ty);
            }
            TypeKind::Param(_) => return self.existing(ty).expect("a generic function has a value of each parameter"),
            TypeKind::Dyn if self.chance(30) && self.spend() => return self.dynamic_sum(),
            _ if self.is_sum(ty) => {
                let (case, fields) = self.some_case(ty);
                (Op::Make(case), fields)
            }
            TypeKind::Dyn | TypeKind::Tuple(_) | TypeKind::Named(..) => {
                (Op::Pack, self.module().product_fields(ty).unwrap_or_default().to_vec())
            }
            TypeKind::Box(contents) => (Op::Box, vec![contents]),
            TypeKind::Ref(contents) => (Op::New, vec![contents]),
            TypeKind::Object(class, _) => {
                let (_, exact) = self.descendant(ty, class);
                let fields = self.values(&self.module().ref_fields(exact).unwrap_or_default());
                let object = self.b.op_as(Op::New, exact, fields);
                if exact == ty {
                    return object;
                }
                self.keep(object);
                return self.b.op_as(Op::Upcast, ty, [object]);
            }
            TypeKind::Array(element) | TypeKind::Slice(element) => return self.sequence(ty, element),
            TypeKind::Lazy(value) if self.chance(15) => (Op::Ready, vec![value]),
            TypeKind::Lazy(_) | TypeKind::Fn(..) => return self.suspension(ty),
            _ => unreachable!("Groat's crates have one version"),
        };
        let operands = self.values(&parts);
        self.b.op_as(op, ty, operands)
    }

    fn dynamic_sum(&mut self) -> Value {
        let operands = self.values(&[Type::DYN; 2]);
        let plus = self.prelude_function("plus");
        self.b.apply(plus, operands)
    }
}
