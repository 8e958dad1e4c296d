//! Constant folding and identities on scalars. None applies to floats beyond literals, since IEEE 754 has so few.

use groat_ir::{
    BinaryOp, Block, Body, CompareOp, ConvertOp, Inst, Literal, Module, Op, Type, UnaryOp, Value, Values, arith,
};
use smallvec::SmallVec;

use crate::analysis::{Construction, Known};

/// A value in scope that the scalar operation `inst` is sure to give. It may also put `inst` in a simpler form.
pub(super) fn fold(
    module: &Module,
    body: &Body,
    known: &Known,
    block: Block,
    inst: &mut Inst,
    ty: Type,
) -> Option<Value> {
    let literals: Option<SmallVec<[Literal; 2]>> = inst.args.iter().map(|&arg| known.literal(arg, block)).collect();
    if let Some(literals) = literals {
        return arith::evaluate(inst.op, &literals, ty).map(|literal| module.literal(literal).into());
    }
    let rules = Rules { module, body, known, ty };
    if inst.args[0].constant().is_some()
        && let Some(mirrored) = mirror(inst.op)
    {
        inst.op = mirrored;
        inst.args.swap(0, 1);
    }
    match (inst.op, &inst.args[..]) {
        (Op::Unary(op), &[x]) => rules.unary(op, x, inst),
        (Op::Binary(op), &[x, y]) => rules.binary(op, x, y, inst),
        (Op::Compare(op), &[x, y]) => rules.compare(op, x, y, inst),
        (Op::Convert(op), &[x]) => rules.convert(op, x),
        _ => None,
    }
}

/// The operation that gives the same on swapped operands.
fn mirror(op: Op) -> Option<Op> {
    use {BinaryOp::*, CompareOp::*};
    const PAIRS: [[CompareOp; 2]; 4] = [[SLt, SGt], [SLe, SGe], [ULt, UGt], [ULe, UGe]];
    match op {
        Op::Binary(Add | Mul | And | Or | Xor) | Op::Compare(Eq | Ne | SAddOverflows | SMulOverflows) => Some(op),
        Op::Compare(op) => partner(&PAIRS, op).map(Op::Compare),
        _ => None,
    }
}

/// The comparison that gives the opposite answer.
fn opposite(op: CompareOp) -> Option<CompareOp> {
    use CompareOp::*;
    partner(&[[Eq, Ne], [SLt, SGe], [SLe, SGt], [ULt, UGe], [ULe, UGt], [FEq, FNe]], op)
}

fn partner(pairs: &[[CompareOp; 2]], op: CompareOp) -> Option<CompareOp> {
    pairs.iter().find(|pair| pair.contains(&op)).map(|pair| pair[usize::from(pair[0] == op)])
}

struct Rules<'a> {
    module: &'a Module,
    body: &'a Body,
    known: &'a Known<'a>,
    /// The type of the result.
    ty: Type,
}

fn rewrite(inst: &mut Inst, op: Op, args: &[Value]) -> Option<Value> {
    (inst.op, inst.args) = (op, Values::from(args));
    None
}

impl Rules<'_> {
    /// The number that an integer literal is. `true` counts as -1, which has every bit set.
    fn number(&self, value: Value) -> Option<i64> {
        match self.module.as_literal(value)? {
            Literal::Int(_, number) => Some(number),
            Literal::Bool(truth) => Some(-i64::from(truth)),
            _ => None,
        }
    }

    fn result(&self, number: i64) -> Value {
        self.module.literal(self.ty.int_width().map_or(Literal::Bool(number != 0), |w| Literal::Int(w, number))).into()
    }

    fn unary(&self, op: UnaryOp, x: Value, inst: &mut Inst) -> Option<Value> {
        let inner = self.known.definition(x)?;
        match (op, inner.op) {
            (UnaryOp::Not | UnaryOp::Neg | UnaryOp::FNeg, Op::Unary(same)) if same == op => Some(inner.args[0]),
            (UnaryOp::Not, Op::Compare(comparison)) => rewrite(inst, Op::Compare(opposite(comparison)?), &inner.args),
            _ => None,
        }
    }

    fn binary(&self, op: BinaryOp, x: Value, y: Value, inst: &mut Inst) -> Option<Value> {
        use BinaryOp::*;
        match (op, self.number(y)) {
            (Add | Sub | Or | Xor | Shl | SShr | UShr, Some(0)) | (Mul | SDiv | UDiv, Some(1)) | (And, Some(-1)) => {
                Some(x)
            }
            (Mul | And, Some(0)) | (Or, Some(-1)) => Some(y),
            (SRem | URem, Some(1)) => Some(self.result(0)),
            (Xor, Some(-1)) => rewrite(inst, Op::Unary(UnaryOp::Not), &[x]),
            (Add | Sub, Some(step)) => {
                let signed = |op, number: i64| if op == Sub { number.wrapping_neg() } else { number };
                let Construction { op: Op::Binary(inner @ (Add | Sub)), args } = self.known.definition(x)? else {
                    return None;
                };
                let total = signed(op, step).wrapping_add(signed(*inner, self.number(args[1])?));
                let op = if total < 0 { Sub } else { Add };
                if total == 0 {
                    Some(args[0])
                } else {
                    rewrite(inst, Op::Binary(op), &[args[0], self.result(signed(op, total))])
                }
            }
            (Sub | Xor, _) if x == y => Some(self.result(0)),
            (And | Or, _) if x == y => Some(x),
            _ => None,
        }
    }

    fn compare(&self, op: CompareOp, x: Value, y: Value, inst: &mut Inst) -> Option<Value> {
        use CompareOp::*;
        let is_new = |value| {
            self.known.definition(value).is_some_and(|def| matches!(def.op, Op::New | Op::NewArray | Op::ArrayOf))
        };
        match (op, self.module.as_literal(y)) {
            (Eq | SLe | SGe | ULe | UGe, _) if x == y => Some(self.result(1)),
            (Ne | SLt | SGt | ULt | UGt, _) if x == y => Some(self.result(0)),
            (Eq | Ne, _) if is_new(x) && is_new(y) => Some(self.result((op == Ne).into())),
            (Eq | Ne, Some(Literal::Bool(truth))) if truth == (op == Eq) => Some(x),
            (Eq | Ne, Some(Literal::Bool(_))) => rewrite(inst, Op::Unary(UnaryOp::Not), &[x]),
            (Eq | Ne, Some(Literal::Int(_, number @ (0 | 1)))) => {
                let widened = self.known.definition(x).filter(|def| def.op == Op::Convert(ConvertOp::ZExt))?.args[0];
                match (self.module.type_of(self.body, widened), (number == 1) == (op == Eq)) {
                    (Type::BOOL, true) => Some(widened),
                    (Type::BOOL, false) => rewrite(inst, Op::Unary(UnaryOp::Not), &[widened]),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    fn convert(&self, op: ConvertOp, x: Value) -> Option<Value> {
        use ConvertOp::*;
        let inner = self.known.definition(x)?;
        let undone = match (op, inner.op) {
            (Trunc, Op::Convert(SExt | ZExt)) => true,
            // An address that has been a number may be all that keeps an object alive.
            (Bitcast, Op::Convert(Bitcast)) => self.module.type_of(self.body, x) != Type::GC_PTR,
            _ => false,
        };
        inner.args.first().copied().filter(|&original| undone && self.module.type_of(self.body, original) == self.ty)
    }
}
