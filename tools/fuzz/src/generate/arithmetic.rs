//! Scalars: boundary literals, input, and every scalar operation.
//!
//! A NaN's bits are not defined, so a float is made canonical before anything that could reveal them.

use groat_ir::{
    BinaryOp, CompareOp, ConvertOp, IntWidth, Intrinsic, Literal, MathFn, Op, Type, TypeKind, UnaryOp, Value,
};

use super::{Effects, Generator};
use crate::world;

const INTEGERS: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];

impl Generator {
    pub(super) fn literal(&mut self, ty: Type) -> Literal {
        match self.kind(ty) {
            TypeKind::Int(width) => Literal::int(width, self.integer_literal(width)),
            _ if ty == Type::F64 => self.float_literal().into(),
            _ if ty == Type::F32 => (self.float_literal() as f32).into(),
            TypeKind::Ptr => Literal::Null,
            TypeKind::GcPtr => Literal::GcNull,
            _ => self.random.bool().into(),
        }
    }

    /// Mostly small, else near the limit of a width or of an encoding of `dyn`.
    fn integer_literal(&mut self, width: IntWidth) -> i64 {
        let bit = match self.random.u32(..20) {
            0..13 => return self.random.i64(-2..9),
            13 => return self.random.i64(..),
            14..17 => width.bits() - 1,
            17 => self.random.u32(..width.bits()),
            _ => self.pick(&[7, 8, 15, 28, 31, 32, 47, 53, 60, 62]),
        };
        (1i64 << bit).wrapping_mul(self.pick(&[1, -1])).wrapping_add(self.random.i64(-2..2))
    }

    fn float_literal(&mut self) -> f64 {
        const EDGES: &[f64] =
            &[0.0, 0.1, 0.5, 2.5, 1e-320, 1e-77, 1e77, 1e300, f64::INFINITY, 2147483648.0, 9.223372036854776e18];
        match self.random.u32(..20) {
            0..12 => f64::from(self.random.i32(-20..40)) / 4.0,
            12 => f64::from_bits(self.random.u64(..)),
            13 => f64::from_bits(self.random.u64(..) | 0x7ff << 52),
            _ => self.pick(EDGES) * self.pick(&[1.0, -1.0]),
        }
    }

    /// The number `n`, which may be disguised as input.
    pub(super) fn number(&mut self, n: i64) -> Value {
        if self.chance(self.style.hidden) { self.disguised(n) } else { self.b.value(n) }
    }

    pub(super) fn disguised(&mut self, n: i64) -> Value {
        let count = self.b.op(Op::Intrinsic(Intrinsic::ArgCount), ());
        self.b.binary(BinaryOp::Xor, count, n ^ world::ARGS.len() as i64)
    }

    /// A number from 0 to about `most`.
    pub(super) fn small(&mut self, most: i64) -> Value {
        if self.chance(25) {
            let any = self.value(Type::I64);
            return self.b.binary(BinaryOp::And, any, if most < 6 { 3 } else { 7 });
        }
        let n = self.random.i64(0..=most).max(self.random.i64(0..=most));
        self.number(n)
    }

    pub(super) fn scalar(&mut self, ty: Type) -> Value {
        let has_operand = self.in_scope(|_, found| found.is_scalar()).is_some();
        if !(has_operand && self.depth < super::DEPTH + 2 && self.chance(if self.budget > 0 { 70 } else { 40 })) {
            return self.leaf(ty);
        }
        self.operation(ty)
    }

    /// A scalar that an instruction computes.
    pub(super) fn operation(&mut self, ty: Type) -> Value {
        match self.kind(ty) {
            TypeKind::Bool => self.comparison(),
            TypeKind::Int(_) => self.integer(ty),
            TypeKind::Float(_) => self.float(ty),
            _ => self.converted(ConvertOp::Bitcast, Type::I64, ty),
        }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let literal = self.literal(ty);
        match literal {
            Literal::Int(IntWidth::I64, n) => self.number(n),
            Literal::Int(_, n) if self.chance(self.style.hidden) => {
                let wide = self.number(n);
                self.b.convert(ConvertOp::Trunc, ty, wide)
            }
            Literal::F64(bits) if self.chance(self.style.hidden) => {
                let bits = self.number(bits as i64);
                self.b.convert(ConvertOp::Bitcast, ty, bits)
            }
            _ => self.b.value(literal),
        }
    }

    /// A second operand, which is often a literal, as the folder's identities need.
    fn partner(&mut self, ty: Type) -> Value {
        if self.chance(45) {
            let literal = self.literal(ty);
            return self.b.value(literal);
        }
        self.value(ty)
    }

    fn converted(&mut self, op: ConvertOp, from: Type, to: Type) -> Value {
        let operand = self.value(from);
        let operand = if op == ConvertOp::Bitcast && from.is_float() { self.canonical(operand) } else { operand };
        self.b.convert(op, to, operand)
    }

    pub(super) fn canonical(&mut self, float: Value) -> Value {
        let is_number = self.b.compare(CompareOp::FEq, float, float);
        let stand_in = if self.b.type_of(float) == Type::F32 { Literal::from(7.25f32) } else { 7.25f64.into() };
        self.b.op(Op::Select, (is_number, float, stand_in))
    }

    fn integer(&mut self, ty: Type) -> Value {
        use BinaryOp::*;
        match self.weighted(&[(20, 0), (3, 1), (2, 2), (5, 3), (1, 4)]) {
            0 => {
                let op = self.pick(&[Add, Add, Add, Sub, Sub, Mul, Mul, And, And, Or, Xor, Shl, SShr, UShr]);
                let mut operands = [self.value(ty), self.partner(ty)];
                operands.rotate_left(usize::from(self.chance(20)));
                self.b.op(Op::Binary(op), operands)
            }
            1 => {
                let (op, dividend) = (self.pick(&[SDiv, UDiv, SRem, URem]), self.value(ty));
                let mut divisor = self.partner(ty);
                let width = ty.int_width().unwrap_or(IntWidth::I64);
                let is_safe =
                    self.module().as_literal(divisor).is_some_and(|literal| literal != Literal::int(width, 0));
                if !is_safe && !self.slips() {
                    divisor = self.b.binary(Or, divisor, Literal::int(width, self.random.i64(1..3)));
                }
                self.advance();
                self.b.binary(op, dividend, divisor)
            }
            2 => {
                let op = self.pick(&[
                    UnaryOp::Neg,
                    UnaryOp::Neg,
                    UnaryOp::Not,
                    UnaryOp::Clz,
                    UnaryOp::Ctz,
                    UnaryOp::Popcount,
                ]);
                let operand = self.value(ty);
                self.b.unary(op, operand)
            }
            4 if ty == Type::I64 && self.may(Effects::PRINT) => self.input(),
            _ => self.integer_conversion(ty),
        }
    }

    fn integer_conversion(&mut self, to: Type) -> Value {
        use ConvertOp::*;
        let other = |_: &Self, found: Type| found != to && found.is_scalar() && found != Type::PTR;
        let from = match self.in_scope(other) {
            Some((_, from)) if self.chance(70) => from,
            _ => self.pick_from(INTEGERS.into_iter().filter(|&ty| ty != to).collect()).unwrap_or(Type::BOOL),
        };
        let op = match from {
            Type::BOOL => ZExt,
            _ if [(Type::F64, Type::I64), (Type::F32, Type::I32)].contains(&(from, to)) => {
                self.pick(&[FToS, FToU, Bitcast])
            }
            Type::F32 | Type::F64 => self.pick(&[FToS, FToU]),
            _ if from.int_width() < to.int_width() => self.pick(&[SExt, ZExt]),
            _ => Trunc,
        };
        self.converted(op, from, to)
    }

    fn input(&mut self) -> Value {
        match self.random.u32(..4) {
            0 | 1 if self.style.externs => {
                let operand = self.value(Type::I64);
                let (pure, io) = (self.prelude_function("ffsll"), self.prelude_function("lrand48"));
                let narrow = self.b.apply(pure, [operand]);
                self.keep(narrow);
                self.b.apply(io, ())
            }
            2 => {
                let text = self.argument();
                let parsed = self.b.op(Op::Intrinsic(Intrinsic::ParseInt), [text]);
                self.b.field(parsed, 1)
            }
            _ => self.b.op(Op::Intrinsic(Intrinsic::ReadByte), ()),
        }
    }

    fn argument(&mut self) -> Value {
        let count = world::ARGS.len() as i64 + i64::from(self.slips());
        self.b.op(Op::Intrinsic(Intrinsic::Arg), (self.random.i64(0..count),))
    }

    fn float(&mut self, ty: Type) -> Value {
        use {BinaryOp::*, UnaryOp::*};
        let (other, bits) = if ty == Type::F64 { (Type::F32, Type::I64) } else { (Type::F64, Type::I32) };
        match self.weighted(&[(12, 0), (3, 1), (4, 2), (1, 3), (1, 4), (1, 5), (1, 6)]) {
            1 => {
                let (op, operand) = (self.pick(&[FNeg, FAbs, Sqrt, Floor, Ceil, FTrunc, Nearest]), self.value(ty));
                self.b.unary(op, operand)
            }
            2 => {
                let op = self.pick(&[ConvertOp::SToF, ConvertOp::UToF]);
                let from = if self.chance(70) { Type::I64 } else { self.pick(&INTEGERS) };
                self.converted(op, from, ty)
            }
            3 => self.converted(ConvertOp::FConv, other, ty),
            4 => self.converted(ConvertOp::Bitcast, bits, ty),
            5 if ty == Type::F64 => {
                let function = self.pick(MathFn::ALL);
                let operands = self.values(&[ty; 2][..function.arity()]);
                let operands: Vec<_> = operands.into_iter().map(|operand| self.canonical(operand)).collect();
                self.b.op(Op::Math(function), operands)
            }
            6 if ty == Type::F64 => {
                let text = if self.random.bool() { self.argument() } else { self.formatted() };
                let parsed = self.b.op(Op::Intrinsic(Intrinsic::ParseFloat), [text]);
                self.b.field(parsed, 1)
            }
            _ => {
                let op = self.pick(&[FAdd, FAdd, FSub, FSub, FMul, FMul, FDiv, CopySign]);
                let (left, right) = (self.value(ty), self.partner(ty));
                let right = if op == CopySign { self.canonical(right) } else { right };
                self.b.binary(op, left, right)
            }
        }
    }

    pub(super) fn formatted(&mut self) -> Value {
        use Intrinsic::*;
        let format = self.pick(&[FormatInt, FormatFixed, FormatExponent, FormatGeneral]);
        let operands =
            if format == FormatInt { self.values(&[Type::I64]) } else { self.values(&[Type::F64, Type::I64]) };
        self.b.op(Op::Intrinsic(format), operands)
    }

    pub(super) fn comparison(&mut self) -> Value {
        use CompareOp::*;
        let comparable = |this: &Self, ty: Type| {
            ty.is_scalar() || matches!(this.kind(ty), TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Array(_))
        };
        let (left, ty) = self.in_scope(comparable).unwrap_or_else(|| (self.hash(), Type::I64));
        let right = if ty.is_scalar() { self.partner(ty) } else { self.value(ty) };
        let op = match self.kind(ty) {
            TypeKind::Bool if self.chance(25) => return self.b.unary(UnaryOp::Not, left),
            TypeKind::Bool if self.chance(70) => {
                let op = self.pick(&[BinaryOp::And, BinaryOp::Or, BinaryOp::Xor]);
                return self.b.binary(op, left, right);
            }
            TypeKind::Float(_) => self.pick(&[FEq, FNe, FLt, FLe, FGt, FGe]),
            TypeKind::Int(_) if self.chance(20) => {
                self.pick(&[SAddOverflows, SSubOverflows, SMulOverflows, UAddOverflows, USubOverflows, UMulOverflows])
            }
            TypeKind::Int(_) => self.pick(&[Eq, Ne, SLt, SLt, SLe, SGt, SGe, ULt, ULe, UGt, UGe]),
            _ => self.pick(&[Eq, Ne]),
        };
        let operands = if self.chance(25) { [right, left] } else { [left, right] };
        self.b.op(Op::Compare(op), operands)
    }

    /// A `bool` that is not likely to be constant.
    pub(super) fn condition(&mut self) -> Value {
        match self.random.u32(..10) {
            0..3 => self.one_in(2),
            3..5 => self.value(Type::BOOL),
            _ => {
                let comparison = self.comparison();
                self.keep(comparison)
            }
        }
    }

    /// A `bool` that is true about once in `odds` times, which is a power of two.
    pub(super) fn one_in(&mut self, odds: i64) -> Value {
        let any = if self.random.bool() { self.hash() } else { self.value(Type::I64) };
        let low = self.b.binary(BinaryOp::And, any, odds - 1);
        self.b.compare(CompareOp::Eq, low, self.random.i64(0..odds))
    }
}
