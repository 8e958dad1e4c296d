//! `rec` groups. Nothing else can be built inside one, so its members are planned first.

use groat_ir::{Op, Type, TypeKind, Value};

use super::{Effects, Generator};

enum Plan {
    Ready(Value),
    /// One of the cells that the group is tied through.
    Knot(usize),
    Member(Op, Type, Vec<Plan>),
}

impl Generator {
    pub(super) fn rec_group(&mut self) {
        let mut knots = Vec::new();
        for _ in 0..self.random.usize(1..4) {
            let ty = match knots.last() {
                Some(&same) if self.random.bool() => same,
                _ => self.some_type(0),
            };
            knots.push(self.link_type(ty));
        }
        let plans: Vec<Plan> = knots.iter().map(|&ty| self.plan_member(ty, &knots, 3)).collect();
        let stand_ins = self.b.begin_rec(&knots);
        let members: Vec<Value> = plans.into_iter().map(|plan| self.carry_out(plan, &stand_ins)).collect();
        self.b.end_rec(&members);
        members.into_iter().for_each(|member| self.receive(member));
    }

    /// A type of cell that is likely to lead back to `ty`.
    fn link_type(&mut self, ty: Type) -> Type {
        let module = self.module();
        let is_cell = |ty| {
            matches!(module.kind(ty), TypeKind::Box(_) | TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Lazy(_))
        };
        let fields = module.variants(ty).map(|_| self.cases(ty)).unwrap_or_default().into_iter();
        let mut fields = fields.flat_map(|case| module.case_fields(ty, case).unwrap_or_default());
        let link = fields.find(|&field| is_cell(field) && module.type_arguments(field).contains(&ty));
        let otherwise = match is_cell(ty) {
            true => [ty; 3],
            false => {
                [module.lazy_type(ty), module.box_type(module.named_type(self.decls[1], &[ty])), module.ref_type(ty)]
            }
        };
        link.unwrap_or_else(|| self.pick(&otherwise))
    }

    fn plan(&mut self, ty: Type, knots: &[Type], depth: u32) -> Plan {
        match self.pick_from((0..knots.len()).filter(|&index| knots[index] == ty).collect()) {
            Some(index) => Plan::Knot(index),
            None if depth == 0 || !self.spend() && depth < 2 => Plan::Ready(self.value(ty)),
            None => self.plan_member(ty, knots, depth - 1),
        }
    }

    fn plan_member(&mut self, ty: Type, knots: &[Type], depth: u32) -> Plan {
        let (op, parts) = match self.kind(ty) {
            _ if self.is_sum(ty) => {
                let cases = self.cases(ty);
                let case = self.pick(&cases).max(self.pick(&cases));
                (Op::Make(case), self.module().case_fields(ty, case))
            }
            TypeKind::Tuple(_) | TypeKind::Named(..) => (Op::Pack, self.module().product_fields(ty)),
            TypeKind::Box(_) => (Op::Box, Some(self.module().type_arguments(ty))),
            TypeKind::Ref(_) | TypeKind::Object(..) => (Op::New, self.module().ref_fields(ty)),
            TypeKind::Lazy(_) | TypeKind::Fn(..) => {
                // Looking through the knots could reach this very thunk or closure again.
                let effects = self.some_effects();
                let effects = if self.slips() { effects } else { effects.without(Effects::INDIRECT) };
                let op = self.lambda(ty, knots, 0, effects, None);
                return Plan::Member(op, ty, (0..knots.len()).map(Plan::Knot).collect());
            }
            _ => return Plan::Ready(self.value(ty)),
        };
        Plan::Member(op, ty, parts.unwrap_or_default().iter().map(|&part| self.plan(part, knots, depth)).collect())
    }

    fn carry_out(&mut self, plan: Plan, stand_ins: &[Value]) -> Value {
        match plan {
            Plan::Ready(value) => value,
            Plan::Knot(index) => stand_ins[index],
            Plan::Member(op, ty, parts) => {
                let operands: Vec<Value> = parts.into_iter().map(|part| self.carry_out(part, stand_ins)).collect();
                self.b.op_as(op, ty, operands)
            }
        }
    }
}
