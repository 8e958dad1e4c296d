//! `Printf`. A literal format becomes a function with a parameter for each conversion:
//!
//! ```text
//! sprintf "%3d%%"  =>  fun arg -> concat [pad_left 3 (decimal arg); "%"]
//! ```
//!
//! The functions that it calls are in the prelude's module `Formatting`.

use super::Checker;
use super::scope::Value;
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Literal};
use crate::typed::{Con, Expr, ExprKind, Head, Pattern, Place, Shape, Step, Ty};

const RUNTIME: &str = "Formatting";

/// The most digits that the IR's formats of a float give.
const MAX_PRECISION: i64 = 100;

/// Where the text goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sink {
    Stdout,
    Stderr,
    /// A channel, which is the argument before the format.
    Channel,
    String,
}

impl Sink {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "printf" => Self::Stdout,
            "eprintf" => Self::Stderr,
            "fprintf" => Self::Channel,
            "sprintf" => Self::String,
            _ => return None,
        })
    }
}

/// A width or a precision.
#[derive(Clone, Copy)]
enum Amount {
    Fixed(i64),
    /// `*`.
    Argument,
}

struct Conversion<'f> {
    flags: &'f [u8],
    width: Option<Amount>,
    precision: Option<Amount>,
    /// `l` or `L`.
    size: Option<u8>,
    letter: u8,
}

fn take_while<'f>(text: &mut &'f [u8], wanted: impl Fn(&u8) -> bool) -> &'f [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| wanted(byte)).count());
    *text = rest;
    taken
}

fn take_one_of(text: &mut &[u8], choices: &[u8]) -> Option<u8> {
    text.first().filter(|byte| choices.contains(byte))?;
    text.split_off_first().copied()
}

fn amount(text: &mut &[u8]) -> Option<Amount> {
    if take_one_of(text, b"*").is_some() {
        return Some(Amount::Argument);
    }
    let digits = take_while(text, u8::is_ascii_digit).iter().map(|digit| i64::from(digit - b'0'));
    digits.reduce(|number, digit| number.saturating_mul(10).saturating_add(digit)).map(Amount::Fixed)
}

impl<'f> Conversion<'f> {
    /// Reads what follows a `%`.
    fn parse(text: &mut &'f [u8]) -> Option<Self> {
        Some(Self {
            flags: take_while(text, |byte| b"-0+ #".contains(byte)),
            width: amount(text),
            precision: take_one_of(text, b".").map(|_| amount(text).unwrap_or(Amount::Fixed(0))),
            size: take_one_of(text, b"lL"),
            letter: *text.split_off_first()?,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// What comes before a number that is not negative.
    fn sign(&self) -> Option<u8> {
        b"+ ".iter().copied().find(|&flag| self.has(flag))
    }
}

/// The function of one format, as it is built.
struct Formatter<'c, 's> {
    checker: &'c mut Checker<'s>,
    sink: Sink,
    /// What `%a` and `%t` pass on: the channel, or `()` for a string.
    target: Value,
    params: Vec<Pattern>,
    /// Strings to join, or else statements.
    pieces: Vec<Expr>,
    /// The calls of `%a` and `%t` for a string. They run from left to right, as the elements of a list do not.
    printers: Vec<Step>,
    pos: Pos,
}

impl<'s> Checker<'s> {
    /// The function that a format stands for, and the arguments without the format.
    pub(super) fn formatter<'a>(
        &mut self,
        sink: Sink,
        args: &'a [ast::Expr<'s>],
        pos: Pos,
    ) -> Result<(Expr, Vec<&'a ast::Expr<'s>>)> {
        let index = usize::from(sink == Sink::Channel);
        let Some(&ast::Expr { kind: ast::ExprKind::Literal(Literal::String(ref format)), pos }) = args.get(index)
        else {
            return pos.unsupported("formats other than string literals");
        };
        let start = self.start();
        let (params, body) = Formatter::new(self, sink, pos)?.function(format)?;
        let expr = if params.is_empty() {
            body
        } else {
            let ty = params.iter().rfold(body.ty, |result, param| self.types.app(Head::Arrow, [param.ty, result]));
            Expr { kind: ExprKind::Function(self.anonymous("format", start, params, body, pos), Vec::new()), ty, pos }
        };
        Ok((expr, args[..index].iter().chain(&args[index + 1..]).collect()))
    }
}

impl<'c, 's> Formatter<'c, 's> {
    fn new(checker: &'c mut Checker<'s>, sink: Sink, pos: Pos) -> Result<Self> {
        let mut params = Vec::new();
        let target = match sink {
            Sink::Stdout => checker.library(RUNTIME, "stdout", pos)?,
            Sink::Stderr => checker.library(RUNTIME, "stderr", pos)?,
            Sink::String => checker.library(RUNTIME, "nowhere", pos)?,
            Sink::Channel => {
                let stdout = checker.library(RUNTIME, "stdout", pos)?;
                let ty = checker.reference(&stdout, pos)?.ty;
                let var = checker.variable("channel", ty, Place::Local, pos);
                params.push(Pattern::variable(var, ty, pos));
                Value::Var(var)
            }
        };
        Ok(Self { checker, sink, target, params, pieces: Vec::new(), printers: Vec::new(), pos })
    }

    fn function(mut self, mut format: &[u8]) -> Result<(Vec<Pattern>, Expr)> {
        let pos = self.pos;
        while !format.is_empty() {
            if take_one_of(&mut format, b"%").is_some() {
                let conversion = Conversion::parse(&mut format);
                self.conversion(&conversion.ok_or_else(|| pos.error("this format ends inside a conversion"))?)?;
            } else {
                self.write(self.text(take_while(&mut format, |&byte| byte != b'%')))?;
            }
        }
        let pieces = std::mem::take(&mut self.pieces);
        let body = if self.sink == Sink::String {
            let ty = self.checker.types.app(Head::Declared(Con::LIST), [Ty::STRING]);
            let nil = Box::new(Expr { kind: ExprKind::Build(Shape::NIL, Vec::new()), ty, pos });
            let text = self.call("concat", [Expr { kind: ExprKind::List(pieces, nil), ty, pos }])?;
            Expr { kind: ExprKind::Block(self.printers, Box::new(text)), ty: Ty::STRING, pos }
        } else {
            let (steps, last) = (pieces.into_iter().map(Step::eval).collect(), Expr::literal(Literal::Unit, pos));
            Expr { kind: ExprKind::Block(steps, Box::new(last)), ty: Ty::UNIT, pos }
        };
        Ok((self.params, body))
    }

    fn conversion(&mut self, conversion: &Conversion<'_>) -> Result<()> {
        let width = conversion.width.map(|width| self.amount(width));
        let precision = conversion.precision.map(|precision| self.amount(precision));
        let is_integer = b"diuxXo".contains(&conversion.letter);
        let zeros = conversion.has(b'0') && !(is_integer && precision.is_some());
        let text = match conversion.letter {
            _ if is_integer => self.integer(conversion, precision)?,
            _ if conversion.size.is_some() => return self.unsupported(conversion),
            b'f' | b'e' | b'E' | b'g' | b'G' if !conversion.has(b'#') => self.float(conversion, precision)?,
            b's' => self.convert("string")?,
            b'S' => self.convert("quoted_string")?,
            b'c' => self.convert("char")?,
            b'C' => self.convert("quoted_char")?,
            b'b' | b'B' => self.convert("bool")?,
            b'F' if precision.is_none() => {
                let (sign, ty) = (self.text(conversion.sign().as_slice()), self.checker.fresh());
                let number = self.argument(ty);
                self.call("float_literal", [sign, number])?
            }
            b'%' | b'@' => self.text(&[conversion.letter]),
            b'a' | b't' => return self.delegate(conversion.letter == b'a'),
            b'!' if self.sink != Sink::String => {
                let target = self.target()?;
                return self.call("flush", [target]).map(|flush| self.pieces.push(flush));
            }
            b'!' | b',' => return Ok(()),
            _ => return self.unsupported(conversion),
        };
        let padded = match width {
            None => text,
            Some(width) if conversion.has(b'-') => self.call("pad_right", [width, text])?,
            Some(width) if zeros => self.call("pad_zeros", [width, text])?,
            Some(width) => self.call("pad_left", [width, text])?,
        };
        self.write(padded)
    }

    fn unsupported<T>(&self, conversion: &Conversion<'_>) -> Result<T> {
        self.pos.fail(format!("this form of the conversion `%{}` is not supported", conversion.letter.escape_ascii()))
    }

    fn integer(&mut self, conversion: &Conversion<'_>, precision: Option<Expr>) -> Result<Expr> {
        let signed = matches!(conversion.letter, b'd' | b'i');
        let number = match conversion.size {
            Some(b'L') => self.convert("of_int64")?,
            Some(_) => self.convert(if signed { "of_int32" } else { "of_unsigned_int32" })?,
            None => self.argument(Ty::INT),
        };
        let (digits, prefix) = match conversion.letter {
            b'u' => ("unsigned", ""),
            b'x' => ("hexadecimal", "0x"),
            b'X' => ("upper_hexadecimal", "0X"),
            b'o' => ("octal", "0"),
            _ => ("decimal", ""),
        };
        let text = self.call(digits, [number])?;
        let text = match conversion.has(b'#') {
            true if prefix.is_empty() => self.unsupported(conversion),
            true => self.call("with_radix", [self.text(prefix.as_bytes()), text]),
            false if signed => self.with_sign(conversion, text),
            false => Ok(text),
        }?;
        match precision {
            Some(precision) => self.call("pad_digits", [precision, text]),
            None => Ok(text),
        }
    }

    fn float(&mut self, conversion: &Conversion<'_>, precision: Option<Expr>) -> Result<Expr> {
        let style = match conversion.letter.to_ascii_lowercase() {
            b'f' => "fixed",
            b'e' => "exponent",
            _ => "general",
        };
        let ty = self.checker.fresh();
        let args = [self.argument(ty), precision.unwrap_or_else(|| self.amount(Amount::Fixed(6)))];
        let is_short = matches!(conversion.precision, None | Some(Amount::Fixed(..=MAX_PRECISION)));
        let mut text = self.call(&format!("{}{style}", if is_short { "" } else { "any_" }), args)?;
        if conversion.letter.is_ascii_uppercase() {
            text = self.call("uppercase", [text])?;
        }
        self.with_sign(conversion, text)
    }

    fn with_sign(&mut self, conversion: &Conversion<'_>, text: Expr) -> Result<Expr> {
        match conversion.sign() {
            Some(sign) => self.call("with_sign", [self.text(&[sign]), text]),
            None => Ok(text),
        }
    }

    /// `%t`, or `%a` if a value follows the printer.
    fn delegate(&mut self, takes_value: bool) -> Result<()> {
        let (printer, value) = (self.checker.fresh(), self.checker.fresh());
        let (printer, mut args) = (self.argument(printer), vec![self.target()?]);
        args.extend(takes_value.then(|| self.argument(value)));
        let piece = self.checker.apply(printer, args, Checker::expect, self.pos)?;
        let result = if self.sink == Sink::String { Ty::STRING } else { Ty::UNIT };
        let mut piece = self.checker.expect(piece, result)?;
        if self.sink == Sink::String {
            let (name, text) = self.checker.parameter(result, self.pos);
            self.printers.push(Step::Let(name, std::mem::replace(&mut piece, text)));
        }
        self.pieces.push(piece);
        Ok(())
    }

    fn write(&mut self, text: Expr) -> Result<()> {
        let piece = match self.sink {
            Sink::String => text,
            Sink::Stdout => self.call("print", [text])?,
            Sink::Stderr | Sink::Channel => {
                let target = self.target()?;
                self.call("output", [target, text])?
            }
        };
        self.pieces.push(piece);
        Ok(())
    }

    fn target(&mut self) -> Result<Expr> {
        self.checker.reference(&self.target, self.pos)
    }

    fn text(&self, text: &[u8]) -> Expr {
        Expr::literal(Literal::String(text.into()), self.pos)
    }

    fn amount(&mut self, amount: Amount) -> Expr {
        match amount {
            Amount::Fixed(number) => Expr::literal(Literal::Int(number), self.pos),
            Amount::Argument => self.argument(Ty::INT),
        }
    }

    fn argument(&mut self, ty: Ty) -> Expr {
        let (param, arg) = self.checker.parameter(ty, self.pos);
        self.params.push(param);
        arg
    }

    /// Calls a function of `Formatting` on the next argument.
    fn convert(&mut self, name: &str) -> Result<Expr> {
        let ty = self.checker.fresh();
        let arg = self.argument(ty);
        self.call(name, [arg])
    }

    fn call<const N: usize>(&mut self, name: &str, args: [Expr; N]) -> Result<Expr> {
        self.checker.call_library(RUNTIME, name, args, self.pos)
    }
}
