//! Scalar operations in CLIF. Cranelift defines shifts, bit counts and saturating conversions as the IR does.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use cranelift_frontend::FunctionBuilder;
use groat_ir::{BinaryOp, CompareOp, ConvertOp, UnaryOp};
use groat_passes::lowered::Scalar;

use crate::cranelift::target::machine_type;

pub(super) fn constant(builder: &mut FunctionBuilder, scalar: Scalar, bits: u64) -> ir::Value {
    match scalar {
        Scalar::F32 => builder.ins().f32const(ir::immediates::Ieee32::with_bits(bits as u32)),
        Scalar::F64 => builder.ins().f64const(ir::immediates::Ieee64::with_bits(bits)),
        _ => builder.ins().iconst(machine_type(scalar), bits as i64),
    }
}

/// The reciprocal of a float that is a power of two. Multiplying by it gives just what dividing would, and is quicker.
pub(super) fn reciprocal(scalar: Scalar, bits: u64) -> Option<u64> {
    if scalar == Scalar::F32 {
        let inverse = f32::from_bits(bits as u32).recip();
        (bits.trailing_zeros() >= f32::MANTISSA_DIGITS - 1 && inverse.is_normal()).then_some(inverse.to_bits().into())
    } else {
        let inverse = f64::from_bits(bits).recip();
        (bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1 && inverse.is_normal()).then_some(inverse.to_bits())
    }
}

pub(super) fn unary(builder: &mut FunctionBuilder, op: UnaryOp, scalar: Scalar, x: ir::Value) -> ir::Value {
    let ins = builder.ins();
    #[deny(clippy::wildcard_enum_match_arm)]
    match op {
        UnaryOp::Neg => ins.ineg(x),
        // Unlike an exclusive or, a comparison folds into the branch that uses it.
        UnaryOp::Not if scalar == Scalar::Bool => ins.icmp_imm_u(IntCC::Equal, x, 0),
        UnaryOp::Not => ins.bnot(x),
        UnaryOp::Clz => ins.clz(x),
        UnaryOp::Ctz => ins.ctz(x),
        UnaryOp::Popcount => ins.popcnt(x),
        UnaryOp::FNeg => ins.fneg(x),
        UnaryOp::FAbs => ins.fabs(x),
        UnaryOp::Sqrt => ins.sqrt(x),
        UnaryOp::Floor => ins.floor(x),
        UnaryOp::Ceil => ins.ceil(x),
        UnaryOp::FTrunc => ins.trunc(x),
        UnaryOp::Nearest => ins.nearest(x),
        _ => unreachable!("Groat's crates have one version"),
    }
}

pub(super) fn binary(builder: &mut FunctionBuilder, op: BinaryOp, x: ir::Value, y: ir::Value) -> ir::Value {
    let ins = builder.ins();
    #[deny(clippy::wildcard_enum_match_arm)]
    match op {
        BinaryOp::Add => ins.iadd(x, y),
        BinaryOp::Sub => ins.isub(x, y),
        BinaryOp::Mul => ins.imul(x, y),
        BinaryOp::SDiv => ins.sdiv(x, y),
        BinaryOp::UDiv => ins.udiv(x, y),
        BinaryOp::SRem => ins.srem(x, y),
        BinaryOp::URem => ins.urem(x, y),
        BinaryOp::And => ins.band(x, y),
        BinaryOp::Or => ins.bor(x, y),
        BinaryOp::Xor => ins.bxor(x, y),
        BinaryOp::Shl => ins.ishl(x, y),
        BinaryOp::SShr => ins.sshr(x, y),
        BinaryOp::UShr => ins.ushr(x, y),
        BinaryOp::FAdd => ins.fadd(x, y),
        BinaryOp::FSub => ins.fsub(x, y),
        BinaryOp::FMul => ins.fmul(x, y),
        BinaryOp::FDiv => ins.fdiv(x, y),
        BinaryOp::CopySign => ins.fcopysign(x, y),
        _ => unreachable!("Groat's crates have one version"),
    }
}

pub(super) fn compare(builder: &mut FunctionBuilder, op: CompareOp, x: ir::Value, y: ir::Value) -> ir::Value {
    let ins = builder.ins();
    #[deny(clippy::wildcard_enum_match_arm)]
    match op {
        CompareOp::Eq => ins.icmp(IntCC::Equal, x, y),
        CompareOp::Ne => ins.icmp(IntCC::NotEqual, x, y),
        CompareOp::SLt => ins.icmp(IntCC::SignedLessThan, x, y),
        CompareOp::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
        CompareOp::SGt => ins.icmp(IntCC::SignedGreaterThan, x, y),
        CompareOp::SGe => ins.icmp(IntCC::SignedGreaterThanOrEqual, x, y),
        CompareOp::ULt | CompareOp::USubOverflows => ins.icmp(IntCC::UnsignedLessThan, x, y),
        CompareOp::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
        CompareOp::UGt => ins.icmp(IntCC::UnsignedGreaterThan, x, y),
        CompareOp::UGe => ins.icmp(IntCC::UnsignedGreaterThanOrEqual, x, y),
        CompareOp::FEq => ins.fcmp(FloatCC::Equal, x, y),
        CompareOp::FNe => ins.fcmp(FloatCC::NotEqual, x, y),
        CompareOp::FLt => ins.fcmp(FloatCC::LessThan, x, y),
        CompareOp::FLe => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
        CompareOp::FGt => ins.fcmp(FloatCC::GreaterThan, x, y),
        CompareOp::FGe => ins.fcmp(FloatCC::GreaterThanOrEqual, x, y),
        CompareOp::SAddOverflows => ins.sadd_overflow(x, y).1,
        CompareOp::SSubOverflows => ins.ssub_overflow(x, y).1,
        CompareOp::SMulOverflows => ins.smul_overflow(x, y).1,
        CompareOp::UAddOverflows => ins.uadd_overflow(x, y).1,
        CompareOp::UMulOverflows => ins.umul_overflow(x, y).1,
        _ => unreachable!("Groat's crates have one version"),
    }
}

pub(super) fn convert(builder: &mut FunctionBuilder, op: ConvertOp, to: Scalar, x: ir::Value) -> ir::Value {
    let to = machine_type(to);
    // A `Bool` is held as an `I8`, and a `Ptr` as an `I64`.
    if builder.func.dfg.value_type(x) == to {
        return x;
    }
    let ins = builder.ins();
    #[deny(clippy::wildcard_enum_match_arm)]
    match op {
        ConvertOp::SExt => ins.sextend(to, x),
        ConvertOp::ZExt => ins.uextend(to, x),
        ConvertOp::Trunc => ins.ireduce(to, x),
        ConvertOp::SToF => ins.fcvt_from_sint(to, x),
        ConvertOp::UToF => ins.fcvt_from_uint(to, x),
        ConvertOp::FToS => ins.fcvt_to_sint_sat(to, x),
        ConvertOp::FToU => ins.fcvt_to_uint_sat(to, x),
        ConvertOp::FConv if to == types::F64 => ins.fpromote(to, x),
        ConvertOp::FConv => ins.fdemote(to, x),
        ConvertOp::Bitcast => ins.bitcast(to, MemFlagsData::new(), x),
        _ => unreachable!("Groat's crates have one version"),
    }
}
