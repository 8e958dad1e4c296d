//! The one definition of scalar operations, which the interpreter runs and the constant folder evaluates.
//!
//! Inside, a scalar is a word: an integer is sign-extended, a `bool` is 0 or 1, and a float is its bits.

use crate::{BinaryOp, CompareOp, ConvertOp, IntWidth, Literal, Op, Type, UnaryOp};

/// The result of a unary, binary, comparing or converting operation on well-typed literals.
///
/// There is none where the operation traps, where it is of any other kind, or where the result is an address
/// other than null, which no literal names.
pub fn evaluate(op: Op, operands: &[Literal], result: Type) -> Option<Literal> {
    let word = match (op, operands) {
        (Op::Unary(op), &[x]) => unary(op, x.ty(), to_word(x)),
        (Op::Binary(op), &[x, y]) => binary(op, x.ty(), to_word(x), to_word(y))?,
        (Op::Compare(op), &[x, y]) => compare(op, x.ty(), to_word(x), to_word(y)).into(),
        (Op::Convert(op), &[x]) => convert(op, x.ty(), result, to_word(x)),
        _ => return None,
    };
    from_word(result, word)
}

pub(crate) fn to_word(literal: Literal) -> i64 {
    match literal {
        Literal::Bool(value) => value.into(),
        Literal::Int(width, value) => width.wrap(value),
        Literal::F32(bits) => (bits as i32).into(),
        Literal::F64(bits) => bits as i64,
        Literal::Null | Literal::GcNull => 0,
    }
}

fn from_word(ty: Type, word: i64) -> Option<Literal> {
    match ty {
        Type::BOOL => Some(Literal::Bool(word != 0)),
        Type::F32 => Some(Literal::F32(word as u32)),
        Type::F64 => Some(Literal::F64(word as u64)),
        Type::PTR => (word == 0).then_some(Literal::Null),
        Type::GC_PTR => (word == 0).then_some(Literal::GcNull),
        _ => ty.int_width().map(|width| Literal::Int(width, word)),
    }
}

/// How much of a word a scalar of type `ty` fills.
#[inline]
pub(crate) fn width(ty: Type) -> IntWidth {
    match ty {
        Type::BOOL | Type::I8 => IntWidth::I8,
        Type::I16 => IntWidth::I16,
        Type::I32 | Type::F32 => IntWidth::I32,
        _ => IntWidth::I64,
    }
}

// Note [Single floats]: an `f32` operation is done in `f64` and rounded. An `f64` has more than twice the digits, so
// for sums, products, quotients and square roots the two roundings give what one would.
#[inline]
fn float(ty: Type, word: i64) -> f64 {
    if ty == Type::F32 { f32::from_bits(word as u32).into() } else { f64::from_bits(word as u64) }
}

#[inline]
fn rounded(ty: Type, value: f64) -> i64 {
    to_word(if ty == Type::F32 { (value as f32).into() } else { value.into() })
}

/// The sign bit and its copies above the width.
#[inline]
fn sign(width: IntWidth) -> i64 {
    -1 << (width.bits() - 1)
}

#[inline]
pub(crate) fn unary(op: UnaryOp, ty: Type, x: i64) -> i64 {
    use UnaryOp::*;
    let width = width(ty);
    match op {
        Neg => width.wrap(x.wrapping_neg()),
        Not if ty == Type::BOOL => x ^ 1,
        Not => !x,
        Clz => (width.unsigned(x).leading_zeros() - (64 - width.bits())).into(),
        Ctz => x.trailing_zeros().min(width.bits()).into(),
        Popcount => width.unsigned(x).count_ones().into(),
        FNeg => x ^ sign(width),
        FAbs => x & !sign(width),
        Sqrt => rounded(ty, float(ty, x).sqrt()),
        Floor => rounded(ty, float(ty, x).floor()),
        Ceil => rounded(ty, float(ty, x).ceil()),
        FTrunc => rounded(ty, float(ty, x).trunc()),
        Nearest => rounded(ty, float(ty, x).round_ties_even()),
    }
}

/// There is no result for a zero divisor.
#[inline]
pub(crate) fn binary(op: BinaryOp, ty: Type, x: i64, y: i64) -> Option<i64> {
    use BinaryOp::*;
    let width = width(ty);
    let count = y as u32 & (width.bits() - 1);
    Some(width.wrap(match op {
        SDiv | UDiv | SRem | URem if y == 0 => return None,
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        SDiv => x.wrapping_div(y),
        SRem => x.wrapping_rem(y),
        UDiv => width.unsigned(x).checked_div(width.unsigned(y))? as i64,
        URem => width.unsigned(x).checked_rem(width.unsigned(y))? as i64,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << count,
        SShr => x >> count,
        UShr => (width.unsigned(x) >> count) as i64,
        FAdd => rounded(ty, float(ty, x) + float(ty, y)),
        FSub => rounded(ty, float(ty, x) - float(ty, y)),
        FMul => rounded(ty, float(ty, x) * float(ty, y)),
        FDiv => rounded(ty, float(ty, x) / float(ty, y)),
        CopySign => x & !sign(width) | y & sign(width),
    }))
}

#[inline]
pub(crate) fn compare(op: CompareOp, ty: Type, x: i64, y: i64) -> bool {
    use CompareOp::*;
    let width = width(ty);
    let (ux, uy) = (width.unsigned(x), width.unsigned(y));
    let wraps = |exact: Option<i64>| exact.is_none_or(|exact| width.wrap(exact) != exact);
    let carries = |exact: Option<u64>| exact.is_none_or(|exact| exact > width.unsigned(-1));
    match op {
        Eq => x == y,
        Ne => x != y,
        SLt => x < y,
        SLe => x <= y,
        SGt => x > y,
        SGe => x >= y,
        ULt => ux < uy,
        ULe => ux <= uy,
        UGt => ux > uy,
        UGe => ux >= uy,
        FEq => float(ty, x) == float(ty, y),
        FNe => float(ty, x) != float(ty, y),
        FLt => float(ty, x) < float(ty, y),
        FLe => float(ty, x) <= float(ty, y),
        FGt => float(ty, x) > float(ty, y),
        FGe => float(ty, x) >= float(ty, y),
        SAddOverflows => wraps(x.checked_add(y)),
        SSubOverflows => wraps(x.checked_sub(y)),
        SMulOverflows => wraps(x.checked_mul(y)),
        UAddOverflows => carries(ux.checked_add(uy)),
        USubOverflows => carries(ux.checked_sub(uy)),
        UMulOverflows => carries(ux.checked_mul(uy)),
    }
}

#[inline]
pub(crate) fn convert(op: ConvertOp, from: Type, to: Type, x: i64) -> i64 {
    use ConvertOp::*;
    let (unsigned, target) = (width(from).unsigned(x), width(to));
    target.wrap(match op {
        SExt | Trunc | Bitcast => x,
        ZExt => unsigned as i64,
        // Going through `f64` would round a wide integer twice.
        SToF if to == Type::F32 => to_word((x as f32).into()),
        UToF if to == Type::F32 => to_word((unsigned as f32).into()),
        SToF => rounded(to, x as f64),
        UToF => rounded(to, unsigned as f64),
        FToS => (float(from, x) as i64).clamp(sign(target), !sign(target)),
        FToU => (float(from, x) as u64).min(target.unsigned(-1)) as i64,
        FConv => rounded(to, float(from, x)),
    })
}
