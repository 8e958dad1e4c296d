//! Calls of externals, which become instructions.

use groat_ir::{self as ir, BinaryOp, Callee, CompareOp, IntWidth, Intrinsic, Op, UnaryOp, Value};

use super::Emitter;
use super::expr::Outcome;
use super::types::boxed_scalar;
use crate::typed::{Builtin, Function, Head, Primitive, Ty, View};

impl Emitter<'_> {
    /// Applies an external to all its arguments. `ty` is its type at this use.
    pub(super) fn primitive(&mut self, primitive: Primitive, external: &Function, ty: Ty, args: &[Value]) -> Outcome {
        let types = &self.program.types;
        let part = |ty, index: usize| if let View::App(_, parts) = types.view(ty) { parts[index] } else { ty };
        let (first, result) = (part(ty, 0), args.iter().fold(ty, |ty, _| part(ty, 1)));
        Outcome::Value(match primitive {
            Primitive::Op(op) => {
                let operands = self.operands(external, args);
                self.instruction(op, external, &operands)
            }
            Primitive::Divide(op) => {
                let operands = self.operands(external, args);
                let zero = ir::Literal::int(self.b.type_of(operands[1]).int_width().unwrap_or(IntWidth::I64), 0);
                let by_zero = self.b.compare(CompareOp::Eq, operands[1], zero);
                self.when(by_zero, |this| this.throw("Division_by_zero", &[]));
                self.instruction(Op::Binary(op), external, &operands)
            }
            Primitive::Index(op) => {
                let operands = self.operands(external, args);
                let length = self.b.op(Op::Length, (operands[0],));
                let outside = self.b.compare(CompareOp::UGe, operands[1], length);
                self.when(outside, |this| this.throw_message("Invalid_argument", "index out of bounds"));
                self.instruction(op, external, &operands)
            }
            Primitive::Offset(amount) => {
                let operands = [self.b.unbox(args[0]), self.b.value(amount)];
                self.instruction(Op::Binary(BinaryOp::Add), external, &operands)
            }
            Primitive::ParseFloat => {
                let parsed = self.b.op(Op::Intrinsic(Intrinsic::ParseFloat), args);
                let (valid, number) = (self.b.field(parsed, 0), self.b.field(parsed, 1));
                let invalid = self.b.unary(UnaryOp::Not, valid);
                self.when(invalid, |this| this.throw_message("Failure", "float_of_string"));
                self.b.boxed(number)
            }
            Primitive::Relation(relation) => self.relation(relation, first, args[0], args[1]),
            Primitive::Compare => self.total_order(first, args[0], args[1]),
            Primitive::Identity => args[0],
            Primitive::Raise => self.joined(result, |this, _| this.b.throw(args[0])),
            Primitive::Force => return Outcome::Call(Callee::Force(args[0]), Vec::new()),
            Primitive::And | Primitive::Or | Primitive::Apply | Primitive::Pipe => {
                unreachable!("inference rewrites these when they have all their arguments")
            }
        })
    }

    /// The operands of an external's instruction. A parameter of type `'a` stays as it is, whatever `'a` is here.
    fn operands(&mut self, external: &Function, args: &[Value]) -> Vec<Value> {
        let heads = external.params.iter().map(|param| self.program.types.head(param.ty));
        let given = heads.zip(args).filter(|&(head, _)| head != Some(Head::Builtin(Builtin::Unit)));
        given.map(|(head, &arg)| if boxed_scalar(head).is_some() { self.b.unbox(arg) } else { arg }).collect()
    }

    fn instruction(&mut self, op: Op, external: &Function, operands: &[Value]) -> Value {
        let head = self.program.types.head(external.body.ty);
        if head == Some(Head::Builtin(Builtin::Unit)) {
            self.b.effect(op, operands);
            return self.unit();
        }
        let Some(scalar) = boxed_scalar(head) else { return self.b.op(op, operands) };
        let result = self.b.op_as(op, scalar, operands);
        self.b.boxed(result)
    }
}
