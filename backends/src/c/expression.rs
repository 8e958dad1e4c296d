//! Operations as C expressions.
//!
//! An expression other than a literal has the type of its scalar, or the `int` that C promotes that to.

use std::fmt::{self, Display};

use groat_ir::{BinaryOp, CompareOp, ConvertOp, UnaryOp};
use groat_passes::lowered::{Address, Callee, Inst, Linkage, Local, Op, Region, Scalar, Signature, Value};

use super::function::Writer;
use super::names::{c_type, parameter_list, result_type, signed_type};
use super::tails::signature_of;

/// How tightly an expression binds. The operators that compilers ask for parentheses around are all `Loose`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Unary,
    Product,
    Sum,
    Loose,
}

pub(super) struct Expression(pub(super) String, pub(super) Binding);

impl Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Expression {
    /// The text, in parentheses if it binds less tightly than `binding`.
    fn within(self, binding: Binding) -> String {
        if self.1 > binding { format!("({})", self.0) } else { self.0 }
    }

    fn cast(self, to: &str) -> Self {
        tight(format!("({to}){}", self.within(Binding::Unary)))
    }

    fn prefixed(self, operator: char) -> Self {
        let operand = self.within(Binding::Unary);
        tight(if operand.starts_with(operator) {
            format!("{operator}({operand})")
        } else {
            format!("{operator}{operand}")
        })
    }

    fn infix(self, operator: &str, right: Self) -> Self {
        let (own, on_left, on_right) = match operator {
            "*" | "/" | "%" => (Binding::Product, Binding::Product, Binding::Unary),
            "+" | "-" => (Binding::Sum, Binding::Sum, Binding::Product),
            "==" | "!=" | "<" | "<=" | ">" | ">=" => (Binding::Loose, Binding::Sum, Binding::Sum),
            _ => (Binding::Loose, Binding::Unary, Binding::Unary),
        };
        // Compilers take a bare `!x` on the left for a mistake.
        let left = if self.0.starts_with('!') { format!("({self})") } else { self.within(on_left) };
        Self(format!("{left} {operator} {}", right.within(on_right)), own)
    }
}

pub(super) fn tight(text: impl Into<String>) -> Expression {
    Expression(text.into(), Binding::Unary)
}

/// A literal. That of a small integer is an `int`.
pub(super) fn literal(scalar: Scalar, bits: u64) -> Expression {
    let (single, double, signed) = (f32::from_bits(bits as u32), f64::from_bits(bits), scalar.signed(bits));
    tight(match scalar {
        Scalar::F32 if single.is_finite() => format!("{single:?}f"),
        Scalar::F64 if double.is_finite() => format!("{double:?}"),
        Scalar::F32 | Scalar::F64 => format!("groat_float{}({bits:#x}u)", width(scalar)),
        Scalar::Ptr if bits != 0 => format!("(ptr){}", literal(Scalar::I64, bits)),
        _ if bits <= i32::MAX as u64 => bits.to_string(),
        _ if (-0x7fff_ffff..0).contains(&signed) => format!("({}){signed}", c_type(scalar)),
        _ if scalar == Scalar::I64 => format!("{bits:#x}ul"),
        _ => format!("{bits:#x}u"),
    })
}

fn width(scalar: Scalar) -> u32 {
    8 * scalar.bytes()
}

/// The C operator of a comparison, whether it is signed, and the operator of its negation if it has one.
fn comparison(op: CompareOp) -> Option<(&'static str, bool, Option<&'static str>)> {
    use CompareOp::*;
    #[deny(clippy::wildcard_enum_match_arm)]
    let (operator, negation) = match op {
        Eq | FEq => ("==", "!="),
        Ne | FNe => ("!=", "=="),
        SLt | ULt | FLt => ("<", ">="),
        SLe | ULe | FLe => ("<=", ">"),
        SGt | UGt | FGt => (">", "<="),
        SGe | UGe | FGe => (">=", "<"),
        SAddOverflows | SSubOverflows | SMulOverflows | UAddOverflows | USubOverflows | UMulOverflows => return None,
        _ => unreachable!("Groat's crates have one version"),
    };
    Some((operator, matches!(op, SLt | SLe | SGt | SGe), (!matches!(op, FLt | FLe | FGt | FGe)).then_some(negation)))
}

pub(super) fn function_pointer(signature: &Signature, name: &str) -> String {
    let params = parameter_list(signature.params.iter().map(|&param| c_type(param)));
    format!("{} (*{name})({params})", result_type(&signature.results))
}

impl Writer<'_, '_> {
    pub(super) fn value(&self, value: Value) -> Expression {
        match value {
            Value::Local(local) => {
                self.nesting.nested[local].map_or_else(|| tight(&*self.names[local]), |inst| self.inst(inst))
            }
            _ => self.unit.constant(value),
        }
    }

    pub(super) fn values(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.value(value).0).collect::<Vec<_>>().join(", ")
    }

    /// The value that an edge gives to a parameter.
    pub(super) fn argument(&self, param: Local, value: Value) -> Expression {
        let bitcast_from = |value: &Value| match self.nesting.nested[value.local()?]?.op {
            Op::Convert(ConvertOp::Bitcast, source) => Some(source),
            _ => None,
        };
        let was_float =
            std::iter::successors(Some(value), bitcast_from).any(|value| self.body.scalar(value).is_float());
        let is_stored_word =
            !self.body.scalar(value).is_float() && self.nesting.stores[param] == self.nesting.uses[param];
        if was_float && is_stored_word { tight(format!("IN_WORD({})", self.value(value))) } else { self.value(value) }
    }

    /// An operand that has its own type even if it is a literal.
    pub(super) fn typed(&self, value: Value) -> Expression {
        match value {
            Value::Bits(scalar @ (Scalar::I32 | Scalar::I64 | Scalar::Ptr), _) => {
                self.value(value).cast(c_type(scalar))
            }
            _ => self.value(value),
        }
    }

    /// Two operands, of which at least one has its own type.
    fn pair(&self, x: Value, y: Value) -> (Expression, Expression) {
        (if matches!(y, Value::Bits(..)) { self.typed(x) } else { self.value(x) }, self.value(y))
    }

    fn signed(&self, value: Value) -> Expression {
        match value {
            Value::Bits(scalar, bits) if scalar.signed(bits).unsigned_abs() < 1 << 31 => {
                tight(scalar.signed(bits).to_string())
            }
            _ => self.value(value).cast(signed_type(self.body.scalar(value))),
        }
    }

    /// Whether a `Bool` is `sense`.
    pub(super) fn condition(&self, value: Value, sense: bool) -> Expression {
        match value.local().and_then(|local| self.nesting.nested[local]).map(|inst| &inst.op) {
            Some(&Op::Unary(UnaryOp::Not, inner)) => self.condition(inner, !sense),
            Some(&Op::Compare(op, x, y)) => self.compare(op, x, y, sense),
            _ if sense => self.value(value),
            _ => self.value(value).prefixed('!'),
        }
    }

    pub(super) fn inst(&self, inst: &Inst) -> Expression {
        let result = inst.results().first().map_or(Scalar::Ptr, |&result| self.body.locals[result].scalar);
        match inst.op {
            Op::Unary(op, x) => self.unary(op, x, result),
            Op::Binary(op, x, y) => self.binary(op, x, y, result),
            Op::Compare(op, x, y) => self.compare(op, x, y, true),
            Op::Convert(op, x) => self.convert(op, x, result),
            Op::Math(function, x, None) => tight(format!("MATH({}, {})", function.name(), self.value(x))),
            Op::Math(function, x, Some(y)) => tight(format!("MATH2({}, {})", function.name(), self.values(&[x, y]))),
            Op::Select(condition, x, y) => {
                let (x, y) = self.pair(x, y);
                let [condition, x, y] = [self.value(condition), x, y].map(|operand| operand.within(Binding::Sum));
                Expression(format!("{condition} ? {x} : {y}"), Binding::Loose)
            }
            Op::Offset(address) => self.typed(address.base).infix("+", self.distance(address)),
            Op::Load { address, region } => tight(self.place(address, region)),
            Op::Store { address, region, value } => {
                Expression(format!("{} = {}", self.place(address, region), self.value(value)), Binding::Loose)
            }
            Op::Allocate { bytes, kind } => tight(format!("NEW({bytes}, {})", format!("{kind:?}").to_uppercase())),
            Op::Call(callee, ref args) => {
                let results = inst.results().iter().map(|&result| self.body.locals[result].scalar);
                let call = self.call(callee, args, &signature_of(self.body, args, results));
                // Only internal functions return unsigned integers.
                let is_foreign = matches!(callee, Callee::Direct(func) if self.unit.program.functions[func].linkage != Linkage::Internal);
                let is_nested = inst.results().first().is_some_and(|&result| self.nesting.nested[result].is_some());
                if is_foreign && is_nested && c_type(result) != signed_type(result) {
                    call.cast(c_type(result))
                } else {
                    call
                }
            }
        }
    }

    /// The function that a call runs, as a C function or a pointer to one.
    pub(super) fn callee(&self, callee: Callee, signature: &Signature) -> String {
        match callee {
            Callee::Direct(func) => self.unit.symbols.functions[func].clone(),
            Callee::Indirect(code) => format!("({})", self.value(code).cast(&function_pointer(signature, ""))),
        }
    }

    pub(super) fn call(&self, callee: Callee, args: &[Value], signature: &Signature) -> Expression {
        let is_signed =
            matches!(callee, Callee::Direct(func) if self.unit.program.functions[func].linkage != Linkage::Internal);
        let arg = |&arg: &Value| match arg {
            Value::Bits(Scalar::I8 | Scalar::I16, _) if is_signed => self.signed(arg).0,
            _ => self.value(arg).0,
        };
        tight(format!("{}({})", self.callee(callee, signature), args.iter().map(arg).collect::<Vec<_>>().join(", ")))
    }

    /// How far an address is from its base.
    fn distance(&self, Address { index, offset, .. }: Address) -> Expression {
        let Some((index, stride)) = index else { return tight(offset.to_string()) };
        let scaled =
            if stride == 1 { self.typed(index) } else { self.typed(index).infix("*", tight(stride.to_string())) };
        if offset == 0 { scaled } else { scaled.infix("+", tight(offset.to_string())) }
    }

    fn place(&self, address: Address, region: Region) -> String {
        if let Address { base: Value::Data(data, start @ 1..), index: None, offset: 0 } = address {
            return format!("AT({}, {}, {start})", self.unit.regions[region], self.value(Value::Data(data, 0)));
        }
        let (name, base) = (&self.unit.regions[region], self.value(address.base));
        match address.index {
            Some((index, stride))
                if address.offset == 8 && stride == self.unit.program.regions[region].scalar.bytes() =>
            {
                format!("ELEMENT({name}, {base}, {})", self.typed(index))
            }
            _ => format!("AT({name}, {base}, {})", self.distance(address)),
        }
    }

    fn builtin(&self, name: &str, scalar: Scalar, args: &[Value]) -> Expression {
        tight(format!("__builtin_{name}{}({})", if scalar == Scalar::F32 { "f" } else { "" }, self.values(args)))
    }

    /// A call to the prelude's function for an operation at a width.
    fn helper(&self, name: &str, scalar: Scalar, args: &[Value]) -> Expression {
        tight(format!("groat_{name}{}({})", width(scalar), self.values(args)))
    }

    fn unary(&self, op: UnaryOp, x: Value, scalar: Scalar) -> Expression {
        use UnaryOp::*;
        #[deny(clippy::wildcard_enum_match_arm)]
        match op {
            Not if scalar == Scalar::Bool => self.condition(x, false),
            Neg => narrowed(self.typed(x).prefixed('-'), scalar),
            Not => narrowed(self.typed(x).prefixed('~'), scalar),
            Clz | Ctz | Popcount => self.helper(op.name(), scalar, &[x]),
            FNeg => self.value(x).prefixed('-'),
            FAbs | Sqrt | Floor | Ceil => self.builtin(op.name(), scalar, &[x]),
            FTrunc => self.builtin("trunc", scalar, &[x]),
            Nearest => self.builtin("rint", scalar, &[x]),
            _ => unreachable!("Groat's crates have one version"),
        }
    }

    fn binary(&self, op: BinaryOp, x: Value, y: Value, scalar: Scalar) -> Expression {
        use BinaryOp::*;
        let plain = |operator, y| {
            let (x, y) = self.pair(x, y);
            narrowed(x.infix(operator, y), scalar)
        };
        let signed = |operator, y| self.value(x).cast(signed_type(scalar)).infix(operator, y).cast(c_type(scalar));
        let count = || match y {
            Value::Bits(_, count) => tight((count % u64::from(width(scalar))).to_string()),
            _ => self.value(y).infix("&", tight((width(scalar) - 1).to_string())),
        };
        match (op, y) {
            (Add | Sub, Value::Bits(_, bits)) if (-0x7fff_ffff..0).contains(&scalar.signed(bits)) => {
                plain(if op == Add { "-" } else { "+" }, Value::Bits(scalar, scalar.signed(bits).unsigned_abs()))
            }
            (Add | FAdd, _) => plain("+", y),
            (Sub | FSub, _) => plain("-", y),
            (Mul, _) if scalar == Scalar::I16 => narrowed(self.value(x).cast("u32").infix("*", self.value(y)), scalar),
            (Mul | FMul, _) => plain("*", y),
            (UDiv | FDiv, _) => plain("/", y),
            (URem, _) => plain("%", y),
            (SDiv, _) => signed("/", self.signed(y)),
            (SRem, _) => signed("%", self.signed(y)),
            (And, _) => plain("&", y),
            (Or, _) => plain("|", y),
            (Xor, _) => plain(if scalar == Scalar::Bool { "!=" } else { "^" }, y),
            (Shl, _) => narrowed(self.typed(x).infix("<<", count()), scalar),
            (UShr, _) => narrowed(self.typed(x).infix(">>", count()), scalar),
            (SShr, _) => signed(">>", count()),
            (CopySign, _) => self.builtin("copysign", scalar, &[x, y]),
            _ => unreachable!("Groat's crates have one version"),
        }
    }

    fn compare(&self, op: CompareOp, x: Value, y: Value, sense: bool) -> Expression {
        let test = match comparison(op) {
            None => self.helper(op.name(), self.body.scalar(x), &[x, y]),
            Some((operator, is_signed, negation)) => {
                let (x, y) = if is_signed { (self.signed(x), self.signed(y)) } else { self.pair(x, y) };
                match negation {
                    Some(negation) if !sense => return x.infix(negation, y),
                    _ => x.infix(operator, y),
                }
            }
        };
        if sense { test } else { test.prefixed('!') }
    }

    fn convert(&self, op: ConvertOp, x: Value, to: Scalar) -> Expression {
        use ConvertOp::*;
        let from = self.body.scalar(x);
        #[deny(clippy::wildcard_enum_match_arm)]
        match op {
            SExt | SToF => self.signed(x).cast(c_type(to)),
            FToS | FToU => self.helper(op.name(), to, &[x]),
            Bitcast if from.is_float() => self.helper("bits", from, &[x]),
            Bitcast if to.is_float() => self.helper("float", to, &[x]),
            ZExt | Trunc | UToF | FConv | Bitcast => self.value(x).cast(c_type(to)),
            _ => unreachable!("Groat's crates have one version"),
        }
    }
}

/// Undoes C's promotion of a narrow integer.
fn narrowed(expression: Expression, scalar: Scalar) -> Expression {
    if matches!(scalar, Scalar::I8 | Scalar::I16) { expression.cast(c_type(scalar)) } else { expression }
}
