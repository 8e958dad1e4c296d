//! Operands: locals, literals and constant expressions.

use super::cursor::quote;
use super::{Item, Parsed, Parser};
use crate::limits::CONST_DEPTH;
use crate::text::lex::{Kind, Token};
use crate::{Const, ConstKind, Func, Instance, IntWidth, Laziness, Literal, Op, Type, Value};

/// An operation with its operands, which may become an instruction or a constant.
pub(super) struct Application {
    pub(super) op: Op,
    pub(super) args: Vec<Value>,
    /// The result's type, where the text states it.
    pub(super) stated: Option<Type>,
}

impl Application {
    pub(super) fn new(op: Op, args: Vec<Value>) -> Self {
        Self { op, args, stated: None }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn operand(&mut self) -> Parsed<Value> {
        self.nested_operand(0)
    }

    pub(super) fn constant(&mut self) -> Parsed<Const> {
        self.nested_constant(1)
    }

    /// Reads an operand that has `depth` constants around it.
    fn nested_operand(&mut self, depth: u32) -> Parsed<Value> {
        if depth == 0 && self.peek().kind == Kind::Local {
            self.local().map(Value::Local)
        } else {
            self.nested_constant(depth + 1).map(Value::Const)
        }
    }

    /// Reads `(a, b)`, if it is there.
    pub(super) fn arguments(&mut self, depth: u32) -> Parsed<Vec<Value>> {
        if self.eat("(") { self.list(")", |parser| parser.nested_operand(depth)) } else { Ok(Vec::new()) }
    }

    fn nested_constant(&mut self, depth: u32) -> Parsed<Const> {
        let token = self.peek();
        if depth > CONST_DEPTH {
            let message =
                format!("this constant nests deeper than the limit of {CONST_DEPTH}; name a part with `const`");
            return self.fail(token, message);
        }
        if let Some(literal) = self.literal()? {
            return Ok(self.module.literal(literal));
        }
        let application = match (token.kind, token.text) {
            (Kind::String, text) => {
                self.advance();
                return Ok(self.module.string(self.quoted_bytes(token, text)?));
            }
            (Kind::Local, _) => {
                return self.fail(token, "a constant cannot hold a local; build the value with an instruction");
            }
            (Kind::Item, _) => match self.item()? {
                Item::Function(func) => Application::new(Op::Closure(self.instance_of(func)?), Vec::new()),
                Item::Constant(constant) => {
                    let arguments = self.type_arguments(self.module[constant].type_params.len(), 1)?;
                    return Ok(self.module.named_const(constant, &arguments));
                }
                Item::Global(_) => return self.fail(token, "a global is not a constant; read it with `get_global`"),
            },
            (_, "(") => match self.arguments(depth)?[..] {
                [Value::Const(only)] if self.closed_group(1) => return Ok(only),
                ref fields => Application::new(Op::Pack, fields.to_vec()),
            },
            (_, "[" | "slice") => {
                let stated = self.at("slice").then(|| self.ty()).transpose()?;
                self.expect("[")?;
                let args = self.list("]", |parser| parser.nested_operand(depth))?;
                if args.is_empty() && stated.is_none() {
                    return self.fail(token, "an empty slice states its type, as in `slice<i64>[]`");
                }
                Application { op: Op::SliceOf, args, stated }
            }
            (_, "box" | "ready") => {
                self.advance();
                Application::new(if token.text == "box" { Op::Box } else { Op::Ready }, self.arguments(depth)?)
            }
            (_, "closure" | "lazy") => self.suspension(depth)?,
            (_, "new") if self.ahead(1).kind == Kind::Word => self.object(depth)?,
            (Kind::Word, _) if matches!(self.ahead(1).text, "(" | "<" | "::") => self.construction(depth)?,
            _ => return self.expected("an operand"),
        };
        let ty = self.result_type(token, &application)?.expect("each constant operation has a result");
        let parts = application.args.iter().filter_map(|arg| arg.constant()).collect();
        Ok(self.module.intern_const(ty, ConstKind::Build(application.op, parts)))
    }

    /// Reads `Struct(fields)` or `Enum::Case(fields)`.
    pub(super) fn construction(&mut self, depth: u32) -> Parsed<Application> {
        let ty = self.ty()?;
        let op = if self.eat("::") { Op::Make(self.case(ty)?) } else { Op::Pack };
        Ok(Application { op, args: self.arguments(depth)?, stated: Some(ty) })
    }

    /// Reads `new Class(fields)`, `new ref<T>(contents)` or `new array<T>(elements)`.
    fn object(&mut self, depth: u32) -> Parsed<Application> {
        self.advance();
        let ty = if self.at_class() { self.named_type(1)? } else { self.ty()? };
        let op = if self.module.element_type(ty).is_some() { Op::ArrayOf } else { Op::New };
        Ok(Application { op, args: self.arguments(depth)?, stated: Some(ty) })
    }

    /// Reads `closure @f(captures)` or `lazy @f(captures)`.
    pub(super) fn suspension(&mut self, depth: u32) -> Parsed<Application> {
        let op = if self.advance().text == "closure" {
            Op::Closure(self.instance()?)
        } else {
            let laziness = if self.eat("movable") { Laziness::Movable } else { Laziness::Exact };
            Op::Lazy(self.instance()?, laziness)
        };
        Ok(Application::new(op, self.arguments(depth)?))
    }

    pub(super) fn result_type(&self, token: Token<'a>, application: &Application) -> Parsed<Option<Type>> {
        let operands: Vec<Type> = application.args.iter().map(|&arg| self.type_of(arg)).collect();
        let result = self.typed(token, |typing| typing.result(application.op, &operands, application.stated))?;
        result.map(|ty| self.within_limits(token, ty)).transpose()
    }

    pub(super) fn item(&mut self) -> Parsed<Item> {
        let (token, name) = self.name(Kind::Item, "a name that starts with `@`")?;
        self.items.get(&name).map_or_else(|| self.fail(token, format!("{} is not defined", quote(token))), |&it| Ok(it))
    }

    pub(super) fn instance(&mut self) -> Parsed<Instance> {
        let token = self.peek();
        match self.item()? {
            Item::Function(func) => self.instance_of(func),
            _ => self.fail(token, format!("{} is not a function", quote(token))),
        }
    }

    /// Reads the type arguments of a function that was just named.
    pub(super) fn instance_of(&mut self, func: Func) -> Parsed<Instance> {
        let arguments = self.type_arguments(self.module[func].type_params.len(), 1)?;
        Ok(Instance { func, types: self.module.type_list(&arguments) })
    }

    fn literal(&mut self) -> Parsed<Option<Literal>> {
        let token = self.peek();
        let literal = match token.text {
            "true" => true.into(),
            "false" => false.into(),
            "null" => Literal::Null,
            "gcnull" => Literal::GcNull,
            "inf" => f64::INFINITY.into(),
            "-inf" => f64::NEG_INFINITY.into(),
            "inf_f32" => f32::INFINITY.into(),
            "-inf_f32" => f32::NEG_INFINITY.into(),
            "nan" | "nan_f32" => return self.nan().map(Some),
            _ if token.kind == Kind::Number => self.number(token, IntWidth::I64)?,
            _ => return Ok(None),
        };
        self.advance();
        Ok(Some(literal))
    }

    /// Reads `nan` or `nan(bits)`.
    fn nan(&mut self) -> Parsed<Literal> {
        let is_single = self.advance().text == "nan_f32";
        if !self.eat("(") {
            return Ok(if is_single { f32::NAN.into() } else { f64::NAN.into() });
        }
        let token = self.peek();
        let bits = self.integer(if is_single { IntWidth::I32 } else { IntWidth::I64 })?;
        self.expect(")")?;
        match is_single {
            true if f32::from_bits(bits as u32).is_nan() => Ok(Literal::F32(bits as u32)),
            false if f64::from_bits(bits as u64).is_nan() => Ok(Literal::F64(bits as u64)),
            _ => self.fail(token, "these are not the bits of a NaN"),
        }
    }

    /// Reads an integer whose width is known, so that it needs no suffix.
    pub(super) fn integer(&mut self, width: IntWidth) -> Parsed<i64> {
        let token = self.peek();
        match (token.kind == Kind::Number).then(|| self.number(token, width)).transpose()? {
            Some(Literal::Int(found, value)) if found == width => {
                self.advance();
                Ok(value)
            }
            _ => self.expected(&format!("an `i{}`", width.bits())),
        }
    }

    fn number(&self, token: Token<'a>, default: IntWidth) -> Parsed<Literal> {
        use IntWidth::*;
        let malformed = || self.fail(token, format!("{} is not a number", quote(token)));
        let text = token.text.replace('_', "");
        let (sign, magnitude) = text.strip_prefix('-').map_or((1, &*text), |magnitude| (-1, magnitude));
        if !magnitude.starts_with(|first: char| first.is_ascii_digit()) {
            return malformed();
        }
        let (radix, digits) = magnitude.strip_prefix("0x").map_or((10, magnitude), |digits| (16, digits));
        if radix == 10 && digits.contains(['.', 'e', 'E', 'f']) {
            let literal = match text.strip_suffix("f32") {
                Some(text) => text.parse::<f32>().map(|value| (value.into(), value.is_finite())),
                None => text.strip_suffix("f64").unwrap_or(&text).parse::<f64>().map(|v| (v.into(), v.is_finite())),
            };
            return match literal {
                Ok((literal, true)) => Ok(literal),
                Ok((_, false)) => self.fail(token, format!("{} is too large for its type", quote(token))),
                Err(_) => malformed(),
            };
        }
        let suffixes = [("i8", I8), ("i16", I16), ("i32", I32), ("i64", I64)];
        let suffixed = suffixes.iter().find_map(|&(suffix, width)| Some((digits.strip_suffix(suffix)?, width)));
        let (digits, width) = suffixed.unwrap_or((digits, default));
        if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
            return malformed();
        }
        // Signedness belongs to operations, so either reading of the bits may be written.
        let range = -(1i128 << (width.bits() - 1))..1 << width.bits();
        match i128::from_str_radix(digits, radix).map(|magnitude| sign * magnitude) {
            Ok(value) if range.contains(&value) => Ok(Literal::int(width, value as i64)),
            _ => self.fail(token, format!("{} does not fit in `i{}`", quote(token), width.bits())),
        }
    }
}
