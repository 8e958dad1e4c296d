//! Parsing expressions.

use super::ast::{Binding, Clause, Direction, Expr, ExprKind, Literal, Path, Pattern, PatternKind, Step, Type};
use super::lexer::Token;
use super::parser::{Level, Parser, is_binding_operator, is_prefix_operator};
use crate::error::{Pos, Result};

fn call<'s>(function: Path<'s>, args: Vec<Expr<'s>>) -> Expr<'s> {
    let pos = function.pos;
    Expr { kind: ExprKind::Apply(Box::new(Expr { kind: ExprKind::Var(function), pos }), args), pos }
}

fn annotated<'s>(expr: Expr<'s>, ty: Option<Type<'s>>) -> Expr<'s> {
    match ty {
        Some(ty) => Expr { pos: expr.pos, kind: ExprKind::Annotated(Box::new(expr), ty) },
        None => expr,
    }
}

/// `fun params -> body`. As in OCaml, a `function` that is the whole body adds to the parameters.
fn abstraction<'s>(params: Vec<Pattern<'s>>, body: Expr<'s>) -> ExprKind<'s> {
    match body.kind {
        ExprKind::Function(others, clauses) if others.is_empty() => ExprKind::Function(params, clauses),
        _ => ExprKind::Fun(params, Box::new(body)),
    }
}

/// `target <- value`.
fn assignment<'s>(target: Expr<'s>, value: Expr<'s>) -> Result<Expr<'s>> {
    let pos = target.pos;
    match target.kind {
        ExprKind::Field(record, label) => Ok(Expr { kind: ExprKind::SetField(record, label, Box::new(value)), pos }),
        ExprKind::Apply(function, mut args)
            if let ExprKind::Var(Path { modules, name: "get", .. }) = &function.kind
                && let [module @ ("Array" | "String")] = modules[..] =>
        {
            args.push(value);
            let module = if module == "String" { "Bytes" } else { module };
            Ok(call(Path { modules: vec![module], name: "set", pos }, args))
        }
        _ => pos.fail("only a record's field or an array's element can be assigned with `<-`"),
    }
}

impl<'s> Parser<'s> {
    /// An expression that may hold `;`.
    pub(super) fn sequence(&mut self) -> Result<Expr<'s>> {
        self.block(Vec::new(), self.pos())
    }

    /// The rest of a sequence that has begun with `steps`.
    pub(super) fn block(&mut self, mut steps: Vec<Step<'s>>, pos: Pos) -> Result<Expr<'s>> {
        loop {
            if self.eat("let") {
                steps.push(self.nested(Self::definition)?);
                self.expect("in")?;
                continue;
            }
            let last = self.expr()?;
            if self.eat(";") && self.starts_expr() {
                steps.push(Step::Eval(last));
            } else if steps.is_empty() {
                return Ok(last);
            } else {
                return Ok(Expr { kind: ExprKind::Block(steps, Box::new(last)), pos });
            }
        }
    }

    /// What follows `let`.
    pub(super) fn definition(&mut self) -> Result<Step<'s>> {
        self.refuse("module", "local modules")?;
        self.refuse("exception", "local exceptions")?;
        if self.eat("open") {
            self.open()
        } else if self.eat("rec") {
            self.separated("and", Self::binding).map(Step::LetRec)
        } else {
            self.separated("and", Self::binding).map(Step::Let)
        }
    }

    /// What follows `open`.
    pub(super) fn open(&mut self) -> Result<Step<'s>> {
        self.eat("!");
        self.path(Self::upper).map(Step::Open)
    }

    fn binding(&mut self) -> Result<Binding<'s>> {
        let mut pattern = self.pattern()?;
        let params = if matches!(pattern.kind, PatternKind::Var(_)) { self.params()? } else { Vec::new() };
        let (mut quantified, mut ty) = (Vec::new(), None);
        if self.eat(":") {
            if params.is_empty() {
                quantified = self.quantifiers()?;
            }
            ty = Some(self.type_expr()?);
        } else if let PatternKind::Annotated(inner, stated) = pattern.kind {
            (pattern, ty) = (*inner, Some(stated));
        }
        self.expect("=")?;
        let mut value = self.sequence()?;
        if !params.is_empty() {
            value = Expr { kind: abstraction(params, annotated(value, ty.take())), pos: pattern.pos };
        }
        Ok(Binding { pattern, quantified, ty, value })
    }

    fn at_binding_operator(&self, keyword: &str) -> Option<Path<'s>> {
        let Token::Symbol(symbol) = self.peek() else { return None };
        is_binding_operator(symbol, keyword).then(|| Path::plain(symbol, self.pos()))
    }

    /// `let* p = a and* q = b in body`, which is `( let* ) (( and* ) a b) (fun (p, q) -> body)`.
    fn operator_binding(&mut self, operator: Path<'s>) -> Result<Expr<'s>> {
        let binding = |this: &mut Self| {
            this.skip(1);
            let Binding { pattern, ty, value, .. } = this.binding()?;
            Ok(match ty {
                Some(ty) => (Pattern { pos: pattern.pos, kind: PatternKind::Annotated(Box::new(pattern), ty) }, value),
                None => (pattern, value),
            })
        };
        let (mut pattern, mut value) = binding(self)?;
        while let Some(joiner) = self.at_binding_operator("and") {
            let (next_pattern, next_value) = binding(self)?;
            pattern = Pattern { pos: pattern.pos, kind: PatternKind::Tuple(vec![pattern, next_pattern]) };
            value = call(joiner, vec![value, next_value]);
            self.deepen()?;
        }
        self.expect("in")?;
        let rest = Expr { pos: pattern.pos, kind: ExprKind::Fun(vec![pattern], Box::new(self.sequence()?)) };
        Ok(call(operator, vec![value, rest]))
    }

    fn params(&mut self) -> Result<Vec<Pattern<'s>>> {
        let mut params = Vec::new();
        while self.starts_pattern() {
            params.push(self.simple_pattern()?);
        }
        Ok(params)
    }

    fn expr(&mut self) -> Result<Expr<'s>> {
        self.infix(Level::Assign)
    }

    /// An expression whose operators are no looser than `loosest`.
    fn infix(&mut self, loosest: Level) -> Result<Expr<'s>> {
        self.nested(|this| {
            let mut left = this.operand()?;
            while let Token::Symbol(operator) = this.peek()
                && let Some(level) = Level::of(operator).filter(|&level| level >= loosest)
            {
                let (start, pos) = (left.pos, this.pos());
                this.skip(1);
                left = match operator {
                    "," | "::" => {
                        let mut all = this.separated(operator, |this| this.infix(level.right()))?;
                        all.insert(0, left);
                        let tail = if operator == "::" { all.pop().map(Box::new) } else { None };
                        let kind = if tail.is_some() { ExprKind::List(all, tail) } else { ExprKind::Tuple(all) };
                        Expr { kind, pos: start }
                    }
                    "<-" => assignment(left, this.infix(level.right())?)?,
                    _ => {
                        Expr { pos: start, ..call(Path::plain(operator, pos), vec![left, this.infix(level.right())?]) }
                    }
                };
                this.deepen()?;
            }
            Ok(left)
        })
    }

    fn starts_expr(&self) -> bool {
        let keyword = ["let", "fun", "function", "match", "try", "if", "while", "for", "lazy", "assert", "-", "-."];
        self.starts_simple()
            || self.at_binding_operator("let").is_some()
            || keyword.iter().any(|symbol| self.at(symbol))
    }

    fn starts_simple(&self) -> bool {
        match self.peek() {
            Token::Lower(_) | Token::Upper(_) | Token::Literal(_) => true,
            Token::Symbol(symbol) => matches!(symbol, "(" | "[" | "[|" | "{" | "begin") || is_prefix_operator(symbol),
            Token::End => false,
        }
    }

    /// What stands between infix operators.
    fn operand(&mut self) -> Result<Expr<'s>> {
        let pos = self.pos();
        let kind = if self.at("let") {
            return self.sequence();
        } else if let Some(operator) = self.at_binding_operator("let") {
            return self.operator_binding(operator);
        } else if let Token::Symbol(sign @ ("-" | "-." | "+" | "+.")) = self.peek() {
            self.skip(1);
            return self.signed(sign, pos);
        } else if self.eat("fun") {
            let mut params = vec![self.simple_pattern()?];
            params.extend(self.params()?);
            let ty = self.after(":", Self::applied_type)?;
            self.expect("->")?;
            abstraction(params, annotated(self.sequence()?, ty))
        } else if self.eat("function") {
            self.eat("|");
            ExprKind::Function(Vec::new(), self.separated("|", Self::clause)?)
        } else if self.at("match") || self.at("try") {
            self.matching()?
        } else if self.eat("if") {
            let condition = self.sequence_then("then")?;
            ExprKind::If(condition, Box::new(self.expr()?), self.after("else", Self::expr)?.map(Box::new))
        } else if self.eat("while") {
            ExprKind::While(self.sequence_then("do")?, self.sequence_then("done")?)
        } else if self.eat("for") {
            self.for_loop()?
        } else if self.eat("lazy") {
            ExprKind::Lazy(Box::new(self.simple()?))
        } else if self.eat("assert") {
            ExprKind::Assert(Box::new(self.simple()?))
        } else {
            return self.application();
        };
        Ok(Expr { kind, pos })
    }

    fn sequence_then(&mut self, keyword: &str) -> Result<Box<Expr<'s>>> {
        let expr = self.sequence()?;
        self.expect(keyword)?;
        Ok(Box::new(expr))
    }

    fn signed(&mut self, sign: &str, pos: Pos) -> Result<Expr<'s>> {
        let operand = self.infix(Level::Negate)?;
        if let ExprKind::Literal(literal) = &operand.kind
            && let Some(negated) = literal.negated()
            && (sign.len() == 1 || matches!(literal, Literal::Float(_)))
        {
            return Ok(if sign.starts_with('-') { Expr { kind: ExprKind::Literal(negated), pos } } else { operand });
        }
        let name = match sign {
            "-" => "~-",
            "-." => "~-.",
            "+" => "~+",
            _ => "~+.",
        };
        Ok(call(Path::plain(name, pos), vec![operand]))
    }

    fn matching(&mut self) -> Result<ExprKind<'s>> {
        let (is_try, pos) = (self.at("try"), self.pos());
        self.skip(1);
        let scrutinee = self.sequence_then("with")?;
        let (mut clauses, mut handlers) = (Vec::new(), Vec::new());
        self.eat("|");
        self.separated("|", |this| {
            let list = if is_try || this.eat("exception") { &mut handlers } else { &mut clauses };
            this.clause().map(|clause| list.push(clause))
        })?;
        if clauses.is_empty() && !is_try {
            return pos.fail("this match has no clause for a value");
        }
        Ok(ExprKind::Match { scrutinee, clauses, handlers })
    }

    fn clause(&mut self) -> Result<Clause<'s>> {
        let (pattern, guard) = (self.pattern()?, self.after("when", Self::sequence)?);
        self.expect("->")?;
        Ok(Clause { pattern, guard, body: self.sequence()? })
    }

    fn for_loop(&mut self) -> Result<ExprKind<'s>> {
        let index = self.simple_pattern()?;
        self.expect("=")?;
        let first = Box::new(self.sequence()?);
        let direction = if self.eat("downto") { Direction::Down } else { self.expect("to").map(|()| Direction::Up)? };
        Ok(ExprKind::For {
            index,
            first,
            direction,
            last: self.sequence_then("do")?,
            body: self.sequence_then("done")?,
        })
    }

    fn application(&mut self) -> Result<Expr<'s>> {
        let mut head = self.simple()?;
        if let ExprKind::Construct(_, arg @ None) = &mut head.kind
            && self.starts_simple()
        {
            *arg = Some(Box::new(self.simple()?));
            if self.starts_simple() {
                return self.pos().fail("a constructor takes its arguments as one tuple, as in `C (a, b)`");
            }
        }
        let mut args = Vec::new();
        while self.starts_simple() {
            args.push(self.simple()?);
        }
        Ok(if args.is_empty() { head } else { Expr { pos: head.pos, kind: ExprKind::Apply(Box::new(head), args) } })
    }

    /// What can be an argument: an atom, with its fields and indices.
    fn simple(&mut self) -> Result<Expr<'s>> {
        self.nested(|this| {
            let mut expr = this.atom()?;
            let pos = expr.pos;
            while this.eat(".") {
                let get = |module| Path { modules: vec![module], name: "get", pos };
                expr = if this.eat("(") {
                    call(get("Array"), vec![expr, *this.sequence_then(")")?])
                } else if this.eat("[") {
                    call(get("String"), vec![expr, *this.sequence_then("]")?])
                } else {
                    Expr { kind: ExprKind::Field(Box::new(expr), this.path(Self::lower)?), pos }
                };
                this.deepen()?;
            }
            Ok(expr)
        })
    }

    fn atom(&mut self) -> Result<Expr<'s>> {
        let pos = self.pos();
        let mut modules = self.qualifiers();
        let kind = if self.peek_value_name().is_some() {
            ExprKind::Var(Path { modules, name: self.value_name()?, pos })
        } else if let Token::Upper(_) = self.peek() {
            ExprKind::Construct(Path { modules, name: self.upper()?, pos }, None)
        } else if let Some(name) = modules.pop() {
            ExprKind::Block(vec![Step::Open(Path { modules, name, pos })], Box::new(self.nested(Self::atom)?))
        } else if let Token::Literal(literal) = self.peek() {
            self.skip(1);
            ExprKind::Literal(literal)
        } else if let Token::Symbol(operator) = self.peek()
            && is_prefix_operator(operator)
        {
            self.skip(1);
            return Ok(call(Path::plain(operator, pos), vec![self.nested(Self::atom)?]));
        } else if self.eat("(") {
            return self.parenthesized(")", pos);
        } else if self.eat("begin") {
            return self.parenthesized("end", pos);
        } else if self.eat("[") {
            ExprKind::List(self.elements("]", Self::expr)?, None)
        } else if self.eat("[|") {
            ExprKind::Array(self.elements("|]", Self::expr)?)
        } else if self.eat("{") {
            self.record()?
        } else {
            return self.unexpected("an expression");
        };
        Ok(Expr { kind, pos })
    }

    fn parenthesized(&mut self, close: &str, pos: Pos) -> Result<Expr<'s>> {
        self.refuse("module", "first-class modules")?;
        if self.eat(close) {
            return Ok(Expr { kind: ExprKind::Literal(Literal::Unit), pos });
        }
        let inner = annotated(self.sequence()?, self.after(":", Self::type_expr)?);
        self.expect(close)?;
        // A failure names the opening bracket, except that around a `function`, and a parenthesis around an `assert`.
        let keeps_place = matches!((&inner.kind, close), (ExprKind::Function(..), _) | (ExprKind::Assert(_), ")"));
        Ok(if keeps_place { inner } else { Expr { pos, ..inner } })
    }

    fn record(&mut self) -> Result<ExprKind<'s>> {
        let mut distance = 0;
        while matches!(self.ahead(distance), Token::Upper(_)) && self.ahead(distance + 1) == Token::Symbol(".") {
            distance += 2;
        }
        let starts_with_label = matches!(self.ahead(distance), Token::Lower(_))
            && matches!(self.ahead(distance + 1), Token::Symbol("=" | ";" | ":" | "}"));
        let mut base = None;
        if !starts_with_label {
            base = Some(Box::new(self.simple()?));
            self.expect("with")?;
        }
        let fields = self.elements("}", |this| {
            let (label, ty) = (this.path(Self::lower)?, this.after(":", Self::type_expr)?);
            let pun = || Expr { kind: ExprKind::Var(Path::plain(label.name, label.pos)), pos: label.pos };
            let value = this.after("=", Self::expr)?.unwrap_or_else(pun);
            Ok((label, annotated(value, ty)))
        })?;
        Ok(ExprKind::Record(base, fields))
    }
}
