//! Bril's operators on scalars.

use groat_ir::{BinaryOp, CompareOp, Op, UnaryOp};

use crate::syntax::Scalar::{self, Bool, Char, Float, Int};

pub(crate) struct Operator {
    pub(crate) operands: &'static [Scalar],
    pub(crate) result: Scalar,
    /// What it does to raw values. The boxed prelude has a function of the same name.
    pub(crate) op: Op,
    /// Its function in the dynamic prelude, where integers and floats share their operators.
    pub(crate) dynamic: &'static str,
}

pub(crate) fn find(name: &str) -> Option<Operator> {
    let binary = |operands: &'static [Scalar; 2], op, dynamic| Operator {
        operands,
        result: operands[0],
        op: Op::Binary(op),
        dynamic,
    };
    let compare =
        |operands: &'static [Scalar; 2], op, dynamic| Operator { operands, result: Bool, op: Op::Compare(op), dynamic };
    Some(match name {
        "add" => binary(&[Int; 2], BinaryOp::Add, "plus"),
        "sub" => binary(&[Int; 2], BinaryOp::Sub, "minus"),
        "mul" => binary(&[Int; 2], BinaryOp::Mul, "times"),
        "div" => binary(&[Int; 2], BinaryOp::SDiv, "divide"),
        "eq" => compare(&[Int; 2], CompareOp::Eq, "equal"),
        "lt" => compare(&[Int; 2], CompareOp::SLt, "less"),
        "le" => compare(&[Int; 2], CompareOp::SLe, "at_most"),
        "gt" => compare(&[Int; 2], CompareOp::SGt, "greater"),
        "ge" => compare(&[Int; 2], CompareOp::SGe, "at_least"),
        "fadd" => binary(&[Float; 2], BinaryOp::FAdd, "plus"),
        "fsub" => binary(&[Float; 2], BinaryOp::FSub, "minus"),
        "fmul" => binary(&[Float; 2], BinaryOp::FMul, "times"),
        "fdiv" => binary(&[Float; 2], BinaryOp::FDiv, "divide"),
        "feq" => compare(&[Float; 2], CompareOp::FEq, "equal"),
        "flt" => compare(&[Float; 2], CompareOp::FLt, "less"),
        "fle" => compare(&[Float; 2], CompareOp::FLe, "at_most"),
        "fgt" => compare(&[Float; 2], CompareOp::FGt, "greater"),
        "fge" => compare(&[Float; 2], CompareOp::FGe, "at_least"),
        "ceq" => compare(&[Char; 2], CompareOp::Eq, "equal"),
        "clt" => compare(&[Char; 2], CompareOp::SLt, "less"),
        "cle" => compare(&[Char; 2], CompareOp::SLe, "at_most"),
        "cgt" => compare(&[Char; 2], CompareOp::SGt, "greater"),
        "cge" => compare(&[Char; 2], CompareOp::SGe, "at_least"),
        "and" => binary(&[Bool; 2], BinaryOp::And, "and"),
        "or" => binary(&[Bool; 2], BinaryOp::Or, "or"),
        "not" => Operator { operands: &[Bool], result: Bool, op: Op::Unary(UnaryOp::Not), dynamic: "not" },
        _ => return None,
    })
}

/// The operand and the result of a conversion, which is a function of the runtime.
pub(crate) fn conversion(name: &str) -> Option<(Scalar, Scalar)> {
    match name {
        "char2int" => Some((Char, Int)),
        "int2char" => Some((Int, Char)),
        "float2bits" => Some((Float, Int)),
        "bits2float" => Some((Int, Float)),
        _ => None,
    }
}
