//! What an `external` of the prelude can stand for.

use groat_ir::{BinaryOp, ConvertOp, Intrinsic, MathFn, Op, UnaryOp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Primitive {
    /// An instruction. Operands and results that the `external` declares as numbers or characters are unboxed.
    Op(Op),
    /// The same, after a check for `Division_by_zero`.
    Divide(BinaryOp),
    /// The same, after a check of the index.
    Index(Op),
    /// Adds a constant.
    Offset(i64),
    Relation(Relation),
    Compare,
    Identity,
    Raise,
    Force,
    ParseFloat,
    /// `&&`. This and the next three decide what is evaluated, so inference rewrites them.
    And,
    /// `||`.
    Or,
    /// `@@`.
    Apply,
    /// `|>`.
    Pipe,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Same,
    Distinct,
}

impl Primitive {
    /// The primitive with this name. Most have the name of their instruction.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sdiv" => Self::Divide(BinaryOp::SDiv),
            "srem" => Self::Divide(BinaryOp::SRem),
            "checked_load" => Self::Index(Op::Load),
            "checked_store" => Self::Index(Op::Store),
            "succ" => Self::Offset(1),
            "pred" => Self::Offset(-1),
            "=" => Self::Relation(Relation::Equal),
            "<>" => Self::Relation(Relation::Unequal),
            "<" => Self::Relation(Relation::Less),
            "<=" => Self::Relation(Relation::AtMost),
            ">" => Self::Relation(Relation::Greater),
            ">=" => Self::Relation(Relation::AtLeast),
            "==" => Self::Relation(Relation::Same),
            "!=" => Self::Relation(Relation::Distinct),
            "compare" => Self::Compare,
            "identity" => Self::Identity,
            "throw" => Self::Raise,
            "force" => Self::Force,
            "parse_float" => Self::ParseFloat,
            "&&" => Self::And,
            "||" => Self::Or,
            "@@" => Self::Apply,
            "|>" => Self::Pipe,
            _ => Self::Op(instruction(name)?),
        })
    }

    /// Whether it compares its operands.
    pub(crate) fn compares(self) -> bool {
        matches!(self, Self::Relation(_) | Self::Compare)
    }
}

fn instruction(name: &str) -> Option<Op> {
    let memory = [
        ("new", Op::New),
        ("get", Op::Get(0)),
        ("set", Op::Set(0)),
        ("new_array", Op::NewArray),
        ("freeze", Op::Freeze),
        ("length", Op::Length),
        ("load", Op::Load),
        ("store", Op::Store),
        ("fill", Op::Fill),
        ("copy", Op::Copy),
        ("ready", Op::Ready),
    ];
    (memory.into_iter())
        .chain(UnaryOp::ALL.iter().map(|&op| (op.name(), Op::Unary(op))))
        .chain(BinaryOp::ALL.iter().map(|&op| (op.name(), Op::Binary(op))))
        .chain(ConvertOp::ALL.iter().map(|&op| (op.name(), Op::Convert(op))))
        .chain(MathFn::ALL.iter().map(|&op| (op.name(), Op::Math(op))))
        .chain(Intrinsic::ALL.iter().map(|&op| (op.name(), Op::Intrinsic(op))))
        .find_map(|(known, op)| (known == name).then_some(op))
}
