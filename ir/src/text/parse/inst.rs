//! Instructions.

use super::body::Binding;
use super::cursor::quote;
use super::operand::Application;
use super::{Item, Parsed, Parser};
use crate::text::lex::{Kind, Token};
use crate::{Global, Inst, Op, TypeKind, Value};

impl<'a> Parser<'a> {
    /// Reads the rest of an instruction that began at `start`.
    pub(super) fn inst(&mut self, start: Token<'a>, mut bindings: Vec<Binding<'a>>) -> Parsed<Inst> {
        let unchecked = self.eat("unchecked");
        let token = self.peek();
        let mut application = self.application()?;
        if let Some(extra) = bindings.get(1) {
            return self.fail(extra.token, "only a call has several results");
        }
        let binding = bindings.pop();
        application.stated = application.stated.or(binding.as_ref().and_then(|binding| binding.stated));
        let result = match (self.result_type(token, &application)?, binding) {
            (Some(ty), Some(binding)) => Some(self.bind(binding, ty)?),
            (Some(ty), None) => Some(self.scope.body.add_local(ty, None)),
            (None, Some(binding)) => return self.fail(binding.token, format!("{} has no result", quote(token))),
            (None, None) => None,
        };
        Ok(Inst { unchecked, ..Inst::new(application.op, application.args, result, self.location(start)?) })
    }

    fn application(&mut self) -> Parsed<Application> {
        let token = self.peek();
        if matches!(token.text, "closure" | "lazy") {
            return self.suspension(0);
        }
        if token.kind != Kind::Word {
            return self.expected("an instruction");
        }
        self.advance();
        Ok(match token.text {
            "pack" if self.at("(") => Application::new(Op::Pack, self.arguments(0)?),
            "pack" | "make" => match self.construction(0)? {
                found if found.op.name() == token.text => found,
                _ => {
                    return self
                        .fail(token, "`pack` builds a struct, and `make` builds a case such as `Option<T>::None`");
                }
            },
            "new" if self.at_class() => {
                let stated = Some(self.named_type(1)?);
                Application { op: Op::New, args: self.arguments(0)?, stated }
            }
            "new" => Application::new(Op::New, self.operands()?),
            "field" | "get" | "set" | "is" | "unwrap" | "instance_of" => self.access(token.text)?,
            "get_global" => Application::new(Op::GetGlobal(self.global()?), Vec::new()),
            "set_global" => Application::new(Op::SetGlobal(self.global()?), vec![self.after_comma(Self::operand)?]),
            "address" => Application::new(Op::Address(self.instance()?.func), Vec::new()),
            name => {
                let Some(&op) = self.plain_ops.get(name) else {
                    return self.fail(token, format!("there is no instruction {}", quote(token)));
                };
                let args = self.operands()?;
                Application { op, args, stated: self.eat_on_line("to").then(|| self.ty()).transpose()? }
            }
        })
    }

    /// Reads an operation whose first operand's type gives meaning to the name that follows.
    fn access(&mut self, name: &str) -> Parsed<Application> {
        let mut args = vec![self.operand()?];
        let ty = self.type_of(args[0]);
        let field = |parser: &mut Self| match parser.module.kind(ty) {
            TypeKind::Object(..) => parser.after_comma(|parser| parser.field(ty)),
            _ => Ok(0),
        };
        let op = match name {
            "field" => Op::Field(self.after_comma(|parser| parser.field(ty))?),
            "get" => Op::Get(field(self)?),
            "set" => Op::Set(field(self)?),
            "is" => Op::Is(self.after_comma(|parser| parser.case(ty))?),
            "unwrap" => {
                let case = self.after_comma(|parser| parser.case(ty))?;
                Op::Unwrap(case, if self.eat(",") { self.index("the position of a field")? } else { 0 })
            }
            _ => Op::InstanceOf(self.after_comma(Self::class)?),
        };
        if name == "set" {
            args.push(self.after_comma(Self::operand)?);
        }
        Ok(Application::new(op, args))
    }

    /// Reads operands separated by commas, of which the first, if there is one, is on this line.
    pub(super) fn operands(&mut self) -> Parsed<Vec<Value>> {
        let at_location = self.at("at") && !matches!(self.ahead(1).text, "(" | "<" | "::");
        if self.at_line_end() || at_location {
            return Ok(Vec::new());
        }
        let mut operands = vec![self.operand()?];
        while self.eat(",") {
            operands.push(self.operand()?);
        }
        Ok(operands)
    }

    pub(super) fn after_comma<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(",")?;
        read(self)
    }

    fn global(&mut self) -> Parsed<Global> {
        let token = self.peek();
        match self.item()? {
            Item::Global(global) => Ok(global),
            _ => self.fail(token, format!("{} is not a global", quote(token))),
        }
    }
}
