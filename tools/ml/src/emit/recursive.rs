//! The values of a `let rec`, such as `let rec ones = 1 :: ones` or a lazy stream that refers to itself.
//!
//! The parts that do not lead to the new variables are evaluated first. The constructors, closures and thunks that do
//! are then allocated together, in one `rec` group.

use groat_ir::Value;
use rustc_hash::FxHashSet;

use super::Emitter;
use crate::typed::{Con, Expr, ExprKind, Shape, Ty, VarId};

/// An expression whose effects have happened.
enum Plan<'e> {
    Done(Value),
    /// One of the new variables.
    Var(VarId),
    /// A closure or a thunk.
    Suspension(&'e Expr),
    Build(Shape, Ty, Vec<Plan<'e>>),
    List(Ty, Vec<Plan<'e>>, Box<Plan<'e>>),
}

impl Emitter<'_> {
    pub(super) fn recursive_values(&mut self, values: &[(VarId, Expr)]) {
        let own: FxHashSet<VarId> = values.iter().map(|&(var, _)| var).collect();
        self.frame.undefined.extend(&own);
        let mut members = Vec::new();
        for (var, expr) in values {
            let value = match self.plan(expr, &own) {
                Plan::Done(value) => value,
                // Reading it reports the fault.
                Plan::Var(_) => self.value(expr),
                plan => {
                    members.push((*var, plan));
                    continue;
                }
            };
            self.frame.undefined.remove(var);
            self.frame.values.insert(*var, value);
            self.write(*var, value);
        }
        if members.is_empty() {
            return;
        }
        let types = self.tys(members.iter().map(|&(var, _)| self.program.variables[var].ty));
        let stand_ins = self.b.begin_rec(&types);
        for (&(var, _), stand_in) in members.iter().zip(stand_ins) {
            self.frame.undefined.remove(&var);
            self.frame.values.insert(var, stand_in);
        }
        let built: Vec<Value> = members.iter().map(|(_, plan)| self.carry_out(plan)).collect();
        self.b.end_rec(&built);
        members.iter().zip(built).for_each(|(&(var, _), value)| self.write(var, value));
    }

    fn plan<'e>(&mut self, expr: &'e Expr, own: &FxHashSet<VarId>) -> Plan<'e> {
        let is_exception = self.program.types.con(expr.ty) == Some(Con::EXN);
        match &expr.kind {
            ExprKind::Var(var) if own.contains(var) && self.frame.undefined.contains(var) => Plan::Var(*var),
            ExprKind::Lazy(_) => Plan::Suspension(expr),
            ExprKind::Function(id, _) if !self.program.functions[*id].params.is_empty() => Plan::Suspension(expr),
            // Arrays and exceptions cannot be filled in later.
            ExprKind::Build(shape, operands) if *shape != Shape::Array && !is_exception => {
                Plan::Build(*shape, expr.ty, self.plans(operands, own))
            }
            ExprKind::List(elements, tail) if !elements.is_empty() => {
                let tail = Box::new(self.plan(tail, own));
                Plan::List(expr.ty, self.plans(elements, own), tail)
            }
            _ => Plan::Done(self.value(expr)),
        }
    }

    fn plans<'e>(&mut self, exprs: &'e [Expr], own: &FxHashSet<VarId>) -> Vec<Plan<'e>> {
        let mut plans: Vec<Plan<'_>> = exprs.iter().rev().map(|expr| self.plan(expr, own)).collect();
        plans.reverse();
        plans
    }

    fn carry_out(&mut self, plan: &Plan<'_>) -> Value {
        match plan {
            Plan::Done(value) => *value,
            Plan::Var(var) => self.frame.values[var],
            Plan::Suspension(expr) => self.value(expr),
            Plan::Build(shape, ty, operands) => {
                let operands: Vec<Value> = operands.iter().map(|operand| self.carry_out(operand)).collect();
                self.build(*shape, *ty, &operands)
            }
            Plan::List(ty, elements, tail) => elements.iter().rfold(self.carry_out(tail), |tail, element| {
                let head = self.carry_out(element);
                self.build(Shape::CONS, *ty, &[head, tail])
            }),
        }
    }
}
