//! Bodies: locals, labels, `rec` groups and terminators.

use std::mem;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cursor::quote;
use super::{Item, Name, Parsed, Parser};
use crate::text::is_numbered;
use crate::text::lex::{Kind, Token};
use crate::{Block, Body, Call, Callee, Continuation, Edge, Inst, Local, Terminator, Type, Types, Value};

/// The function that is being read.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub(super) body: Body,
    locals: FxHashMap<Name<'a>, Local>,
    /// The members of the current `rec` group that state their type and whose line is still to come.
    promised: FxHashMap<Name<'a>, Local>,
    labels: IndexMap<Name<'a>, Label<'a>, FxBuildHasher>,
}

struct Label<'a> {
    block: Block,
    first_mention: Token<'a>,
    defined: bool,
}

/// The arms of a `switch` or a `match`, and its default.
type Arms<K> = (Vec<(K, Edge)>, Option<Edge>);

/// `%name` or `%name: type`, where it is defined.
pub(super) struct Binding<'a> {
    pub(super) token: Token<'a>,
    name: Name<'a>,
    pub(super) stated: Option<Type>,
}

impl<'a> Parser<'a> {
    /// Reads a function from its parameters to its closing brace.
    pub(super) fn body(&mut self) -> Parsed<Body> {
        let entry = self.scope.body.add_block();
        self.params(entry)?;
        while !self.eat("{") {
            self.advance();
        }
        if self.at_label() {
            return self.fail(self.peek(), "the first block has no label, since nothing can jump to it");
        }
        self.statements(entry)?;
        while !self.eat("}") {
            if !self.at_label() {
                return self.expected("a label or `}` after the block's terminator");
            }
            let token = self.peek();
            let label = self.label()?;
            let block = label.block;
            if mem::replace(&mut label.defined, true) {
                return self.defined_twice(token);
            }
            self.params(block)?;
            self.expect(":")?;
            self.statements(block)?;
        }
        match self.scope.labels.values().find(|label| !label.defined) {
            Some(label) => self.fail(label.first_mention, format!("there is no block {}", quote(label.first_mention))),
            None => Ok(mem::take(&mut self.scope.body)),
        }
    }

    fn at_label(&self) -> bool {
        let has_params = || self.ahead(2).kind == Kind::Local || self.ahead(2).text == ")";
        self.peek().kind == Kind::Word
            && (self.ahead(1).text == ":" || self.ahead(1).text == "(" && has_params() && self.ahead(3).text == ":")
    }

    fn label(&mut self) -> Parsed<&mut Label<'a>> {
        let (token, name) = self.name(Kind::Word, "a label")?;
        let Scope { body, labels, .. } = &mut self.scope;
        Ok(labels.entry(name).or_insert_with_key(|name| {
            let block = body.add_block();
            body[block].name = (!is_numbered("b", name)).then(|| self.module.symbol(name));
            Label { block, first_mention: token, defined: false }
        }))
    }

    fn params(&mut self, block: Block) -> Parsed<()> {
        if self.eat("(") {
            self.scope.body[block].params = self.list(")", |parser| {
                let binding = parser.binding()?;
                let Some(ty) = binding.stated else { return parser.expected("`:` and the parameter's type") };
                parser.bind(binding, ty)
            })?;
        }
        Ok(())
    }

    /// Reads up to a terminator. A call that is written as an ordinary line starts a new block.
    fn statements(&mut self, mut block: Block) -> Parsed<()> {
        loop {
            let start = self.peek();
            if self.at("}") || self.at_label() {
                return self.expected("a terminator, such as `return` or `jump`");
            }
            if self.eat("rec") {
                self.rec_group(block)?;
                continue;
            }
            let bindings = self.bindings()?;
            let (terminator, rest) = if self.at("call") || self.at("force") {
                self.call(bindings)?
            } else if let Some(terminator) = if bindings.is_empty() { self.terminator()? } else { None } {
                (terminator, None)
            } else {
                let inst = self.inst(start, bindings)?;
                self.scope.body[block].insts.push(inst);
                self.end_line()?;
                continue;
            };
            self.scope.body[block].terminator = terminator;
            self.scope.body[block].loc = self.location(start)?;
            self.end_line()?;
            let Some(rest) = rest else { return Ok(()) };
            block = rest;
        }
    }

    fn end_line(&self) -> Parsed<()> {
        if self.at_line_end() { Ok(()) } else { self.expected("the end of the line") }
    }

    fn rec_group(&mut self, block: Block) -> Parsed<()> {
        self.expect("{")?;
        let first = self.position;
        while !self.at("}") {
            if self.peek().kind == Kind::Local
                && let Binding { name, stated: Some(ty), .. } = self.binding()?
            {
                let local = self.new_local(&name, ty);
                self.scope.promised.insert(name, local);
            } else if !self.at("}") && self.peek().kind != Kind::Local {
                self.skip_tree();
            }
        }
        self.position = first;
        while !self.eat("}") {
            let start = self.peek();
            let bindings = self.bindings()?;
            if self.at("call") || self.at("force") {
                return self.fail(self.peek(), "a `rec` group cannot hold a call");
            }
            let inst = Inst { rec: true, ..self.inst(start, bindings)? };
            self.scope.body[block].insts.push(inst);
            self.end_line()?;
        }
        Ok(())
    }

    fn binding(&mut self) -> Parsed<Binding<'a>> {
        let (token, name) = self.name(Kind::Local, "a name that starts with `%`")?;
        Ok(Binding { token, name, stated: self.eat(":").then(|| self.ty()).transpose()? })
    }

    /// Reads `%a, %b =`, if it is there.
    fn bindings(&mut self) -> Parsed<Vec<Binding<'a>>> {
        if self.peek().kind == Kind::Local { self.list("=", Self::binding) } else { Ok(Vec::new()) }
    }

    pub(super) fn bind(&mut self, Binding { token, name, stated }: Binding<'a>, ty: Type) -> Parsed<Local> {
        self.within_limits(token, ty)?;
        if let Some(stated) = stated {
            self.typed(token, |typing| typing.check("result", &[stated], &[ty]))?;
        }
        let local = self.scope.promised.remove(&name).unwrap_or_else(|| self.new_local(&name, ty));
        self.scope.locals.insert(name, local).map_or(Ok(local), |_| self.defined_twice(token))
    }

    fn new_local(&mut self, name: &str, ty: Type) -> Local {
        self.scope.body.add_local(ty, (!is_numbered("", name)).then(|| self.module.symbol(name)))
    }

    pub(super) fn local(&mut self) -> Parsed<Local> {
        let (token, name) = self.name(Kind::Local, "a local")?;
        match self.scope.locals.get(&name).or_else(|| self.scope.promised.get(&name)) {
            Some(&local) => Ok(local),
            None => self.fail(token, format!("{} is not defined above this use", quote(token))),
        }
    }

    pub(super) fn type_of(&self, value: Value) -> Type {
        self.module.type_of(&self.scope.body, value)
    }

    /// Reads any terminator but a call that comes back.
    fn terminator(&mut self) -> Parsed<Option<Terminator>> {
        let read: fn(&mut Self) -> Parsed<Terminator> = match self.peek().text {
            "jump" => |parser| parser.edge().map(Terminator::Jump),
            "branch" => |parser| {
                let (condition, then) = (parser.operand()?, parser.after_comma(Self::edge)?);
                Ok(Terminator::Branch { condition, then, otherwise: parser.after_comma(Self::edge)? })
            },
            "switch" => Self::switch,
            "match" => |parser| {
                let value = parser.operand()?;
                let (arms, default) = parser.arms(|parser| parser.case(parser.type_of(value)))?;
                Ok(Terminator::Match { value, arms, default })
            },
            "tail" => |parser| parser.tail_call().map(|(call, _)| Terminator::Call(call)),
            "return" => |parser| Ok(Terminator::Return(parser.operands()?.into())),
            "throw" => |parser| parser.operand().map(Terminator::Throw),
            "trap" => |parser| parser.operand().map(Terminator::Trap),
            _ => return Ok(None),
        };
        self.advance();
        read(self).map(Some)
    }

    fn edge(&mut self) -> Parsed<Edge> {
        Ok(Edge { block: self.label()?.block, args: self.arguments(0)? })
    }

    fn switch(&mut self) -> Parsed<Terminator> {
        let token = self.peek();
        let value = self.operand()?;
        let ty = self.type_of(value);
        let Some(width) = ty.int_width() else {
            return self.fail(token, format!("expected the operand to be an integer, found {}", self.quote_type(ty)));
        };
        match self.arms(|parser| parser.integer(width))? {
            (arms, Some(default)) => Ok(Terminator::Switch { value, arms, default }),
            (_, None) => self.fail(token, "a `switch` needs a default arm, `_ => label`"),
        }
    }

    /// Reads `{ key => edge, _ => edge }`.
    fn arms<K>(&mut self, key: impl Fn(&mut Self) -> Parsed<K>) -> Parsed<Arms<K>> {
        let (mut arms, mut default) = (Vec::new(), None);
        self.expect("{")?;
        self.list("}", |parser| {
            if default.is_some() {
                return parser.expected("`}` after the default arm");
            }
            let key = (!parser.eat("_")).then(|| key(parser)).transpose()?;
            parser.expect("=>")?;
            match key {
                Some(key) => arms.push((key, parser.edge()?)),
                None => default = Some(parser.edge()?),
            }
            Ok(())
        })?;
        Ok((arms, default))
    }

    /// Reads `call f(args)` or `force thunk`, and gives the types of its results too.
    fn tail_call(&mut self) -> Parsed<(Call, Types)> {
        let is_force = self.eat("force");
        if !is_force {
            self.expect("call")?;
        }
        let (token, position) = (self.peek(), self.position);
        let (callee, signature) = if !is_force
            && token.kind == Kind::Item
            && let Item::Function(func) = self.item()?
        {
            let instance = self.instance_of(func)?;
            (Callee::Direct(instance), self.typed(token, |typing| typing.direct(instance))?)
        } else {
            self.position = position;
            let value = self.operand()?;
            let ty = self.type_of(value);
            match is_force {
                true => (Callee::Force(value), self.typed(token, |typing| typing.force(ty))?),
                false => (Callee::Closure(value), self.typed(token, |typing| typing.closure(ty))?),
            }
        };
        if !is_force && !self.at("(") {
            return self.expected("`(`");
        }
        let args = if is_force { Vec::new() } else { self.arguments(0)? };
        Ok((Call { callee, args: args.into(), continuation: Continuation::Tail }, signature.results))
    }

    /// Reads a call that comes back. If it names no `next` block, also gives the new one that the lines below go in.
    fn call(&mut self, bindings: Vec<Binding<'a>>) -> Parsed<(Terminator, Option<Block>)> {
        let token = self.peek();
        let (call, results) = self.tail_call()?;
        let next = self.eat("=>").then(|| self.edge()).transpose()?;
        let handler = self.eat_on_line("catch").then(|| self.edge()).transpose()?;
        let finish = |next| Terminator::Call(Call { continuation: Continuation::Next { next, handler }, ..call });
        if let Some(next) = next {
            return match bindings.first() {
                Some(binding) => self.fail(binding.token, "the results of a call with `=>` are its block's parameters"),
                None => Ok((finish(next), None)),
            };
        }
        let rest = self.scope.body.add_block();
        self.scope.body[rest].params = if bindings.is_empty() {
            results.iter().map(|&ty| self.scope.body.add_local(ty, None)).collect()
        } else if bindings.len() == results.len() {
            bindings.into_iter().zip(results).map(|(binding, ty)| self.bind(binding, ty)).collect::<Parsed<_>>()?
        } else {
            let (count, plural) = (results.len(), if results.len() == 1 { "" } else { "s" });
            return self.fail(token, format!("this call has {count} result{plural}, not {}", bindings.len()));
        };
        Ok((finish(rest.into()), Some(rest)))
    }
}
