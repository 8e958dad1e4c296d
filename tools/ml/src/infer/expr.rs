//! Checking expressions.

use super::scope::Value;
use super::{Checker, counted};
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Literal};
use crate::typed::{Builtin, Clause, Con, Expr, ExprKind, Free, Head, Place, Primitive, Shape, Ty};

fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> ExprKind {
    ExprKind::If(Box::new([condition, then, otherwise]))
}

impl<'s> Checker<'s> {
    pub(super) fn infer(&mut self, expr: &ast::Expr<'s>) -> Result<Expr> {
        let ty = self.fresh();
        self.check(expr, ty)
    }

    pub(super) fn check(&mut self, expr: &ast::Expr<'s>, ty: Ty) -> Result<Expr> {
        use ast::ExprKind as Source;
        let pos = expr.pos;
        let kind = match &expr.kind {
            Source::Literal(literal) => return self.expect(Expr::literal(literal.clone(), pos), ty),
            Source::Var(path) => {
                let found = self.reference(&self.value(path)?, pos)?;
                return self.expect(found, ty);
            }
            Source::Apply(function, args) => {
                let found = self.application(function, args, pos)?;
                return self.expect(found, ty);
            }
            Source::Annotated(inner, annotation) => {
                let stated = self.annotation(annotation)?;
                let found = self.check(inner, stated)?;
                return self.expect(found, ty);
            }
            Source::Fun(..) | Source::Function(..) => {
                let start = self.start();
                let (params, body) = self.abstraction(expr, ty)?;
                ExprKind::Function(self.anonymous("fun", start, params, body, pos), Vec::new())
            }
            Source::Lazy(body) => {
                let value = self.split("expression", Head::Builtin(Builtin::Lazy), 1, ty, pos)?[0];
                let (start, body) = (self.start(), self.check(body, value)?);
                ExprKind::Lazy(self.anonymous("lazy", start, Vec::new(), body, pos))
            }
            Source::Tuple(parts) => {
                let types = self.split("expression", Head::Tuple, parts.len(), ty, pos)?;
                ExprKind::Build(Shape::Product, self.check_each(parts, types.iter().copied())?)
            }
            Source::Array(elements) => {
                let element = self.split("expression", Head::Builtin(Builtin::Array), 1, ty, pos)?[0];
                ExprKind::Build(Shape::Array, self.check_each(elements, std::iter::repeat(element))?)
            }
            Source::List(elements, tail) => self.list(elements, tail.as_deref(), ty, pos)?,
            Source::Construct(path, arg) => self.construct(path, arg.as_deref(), ty)?,
            Source::Record(base, fields) => self.record(base.as_deref(), fields, ty, pos)?,
            Source::Field(record, label) => self.field(record, label, ty)?,
            Source::SetField(record, label, value) => self.set_field(record, label, value, ty)?,
            Source::Assert(condition) => self.assertion(condition, ty, pos)?,
            Source::Block(steps, last) => self.block(steps, last, ty)?,
            Source::If(condition, then, otherwise) => self.choice(condition, then, otherwise.as_deref(), ty, pos)?,
            Source::Match { scrutinee, clauses, handlers } => self.matching(scrutinee, clauses, handlers, ty)?,
            Source::While(condition, body) => {
                self.unify("loop", Ty::UNIT, ty, pos)?;
                ExprKind::While(Box::new(self.check(condition, Ty::BOOL)?), Box::new(self.infer(body)?))
            }
            Source::For { index, first, direction, last, body } => self.scoped(|this| {
                this.unify("loop", Ty::UNIT, ty, pos)?;
                let bounds = Box::new([this.check(first, Ty::INT)?, this.check(last, Ty::INT)?]);
                let index = this.local_pattern(index, Ty::INT)?;
                Ok(ExprKind::For { index, bounds, direction: *direction, body: Box::new(this.infer(body)?) })
            })?,
        };
        Ok(Expr { kind, ty, pos })
    }

    pub(super) fn check_each(&mut self, exprs: &[ast::Expr<'s>], types: impl Iterator<Item = Ty>) -> Result<Vec<Expr>> {
        exprs.iter().zip(types).map(|(expr, ty)| self.check(expr, ty)).collect()
    }

    pub(super) fn expect(&mut self, expr: Expr, expected: Ty) -> Result<Expr> {
        self.unify("expression", expr.ty, expected, expr.pos).map(|()| expr)
    }

    fn value(&self, path: &ast::Path<'s>) -> Result<Value> {
        self.scope.owner(path)?.values.find(path, "value").cloned()
    }

    /// A use of a value, at new types if it is polymorphic.
    pub(super) fn reference(&mut self, value: &Value, pos: Pos) -> Result<Expr> {
        match *value {
            Value::Var(var) => {
                self.variables[var].uses += 1;
                self.uses.extend((self.variables[var].place == Place::Local).then_some(Free::Var(var)));
                Ok(Expr { kind: ExprKind::Var(var), ty: self.variables[var].ty, pos })
            }
            Value::Function(function, ty, ref generics) => {
                let group = self.functions[function].group;
                self.uses.extend((self.groups[group].place == Place::Local).then_some(Free::Group(group)));
                let pairs: Vec<_> = generics.iter().map(|&param| (param, self.fresh())).collect();
                self.instantiations.extend(&pairs);
                Ok(Expr { ty: self.types.substitute(ty, &pairs), kind: ExprKind::Function(function, pairs), pos })
            }
            Value::Format(_) => pos.unsupported("formats other than string literals"),
        }
    }

    fn application(&mut self, function: &ast::Expr<'s>, args: &[ast::Expr<'s>], pos: Pos) -> Result<Expr> {
        if let ast::ExprKind::Var(path) = &function.kind
            && let Value::Format(sink) = self.value(path)?
        {
            let (function, args) = self.formatter(sink, args, pos)?;
            return self.apply(function, args, Self::check, pos);
        }
        let function = self.infer(function)?;
        let applied = self.apply(function, args, Self::check, pos)?;
        self.argument_access(applied)
    }

    /// A value of one of the prelude's modules, whatever the program has defined since.
    pub(super) fn library(&self, module: &str, name: &str, pos: Pos) -> Result<Value> {
        let path = ast::Path { modules: vec![module], name, pos };
        self.stdlib.as_deref().unwrap_or(&self.scope).owner(&path)?.values.find(&path, "value").cloned()
    }

    pub(super) fn call_library<const N: usize>(
        &mut self,
        module: &str,
        name: &str,
        args: [Expr; N],
        pos: Pos,
    ) -> Result<Expr> {
        let function = self.reference(&self.library(module, name, pos)?, pos)?;
        self.apply(function, args, Self::expect, pos)
    }

    /// Applies `function` to what `check` makes of each argument at its parameter's type.
    pub(super) fn apply<A>(
        &mut self,
        function: Expr,
        args: impl IntoIterator<Item = A>,
        check: impl Fn(&mut Self, A, Ty) -> Result<Expr>,
        pos: Pos,
    ) -> Result<Expr> {
        let (mut checked, mut ty) = (Vec::new(), function.ty);
        for arg in args {
            if self.types.head(ty).is_some_and(|head| head != Head::Arrow) {
                let problem = match checked.len() {
                    0 => "is not a function".into(),
                    count => format!("takes only {}", counted(count, "argument")),
                };
                return function.pos.fail(format!("this has type `{}`, so it {problem}", self.show(function.ty)));
            }
            let parts = self.split("function", Head::Arrow, 2, ty, function.pos)?;
            checked.push(check(self, arg, parts[0])?);
            ty = parts[1];
        }
        Ok(if checked.is_empty() { function } else { self.applied(function, checked, ty, pos) })
    }

    /// An application of type `ty`. The operators that decide what is evaluated become what they stand for.
    pub(super) fn applied(&self, function: Expr, args: Vec<Expr>, ty: Ty, pos: Pos) -> Expr {
        let primitive = match function.kind {
            ExprKind::Apply(inner, mut first) => {
                first.extend(args);
                return self.applied(*inner, first, ty, pos);
            }
            ExprKind::Function(function, _) => self.functions[function].primitive,
            _ => None,
        };
        let constant = |truth| Expr::literal(Literal::Bool(truth), pos);
        let mut args = args.into_iter();
        let kind = match (primitive, args.next(), args.next()) {
            (Some(Primitive::And), Some(left), Some(right)) => conditional(left, right, constant(false)),
            (Some(Primitive::Or), Some(left), Some(right)) => conditional(left, constant(true), right),
            (Some(Primitive::Apply), Some(function), Some(arg))
            | (Some(Primitive::Pipe), Some(arg), Some(function)) => {
                return self.applied(function, [arg].into_iter().chain(args).collect(), ty, pos);
            }
            (_, first, second) => {
                ExprKind::Apply(Box::new(function), first.into_iter().chain(second).chain(args).collect())
            }
        };
        Expr { kind, ty, pos }
    }

    fn list(&mut self, elements: &[ast::Expr<'s>], tail: Option<&ast::Expr<'s>>, ty: Ty, pos: Pos) -> Result<ExprKind> {
        let element = self.split("expression", Head::Declared(Con::LIST), 1, ty, pos)?[0];
        let elements = self.check_each(elements, std::iter::repeat(element))?;
        let tail = match tail {
            Some(tail) => self.check(tail, ty)?,
            None => Expr { kind: ExprKind::Build(Shape::NIL, Vec::new()), ty, pos },
        };
        Ok(ExprKind::List(elements, Box::new(tail)))
    }

    fn assertion(&mut self, condition: &ast::Expr<'s>, ty: Ty, pos: Pos) -> Result<ExprKind> {
        if let ast::ExprKind::Literal(Literal::Bool(false)) = condition.kind {
            return Ok(ExprKind::Absurd);
        }
        let holds = self.expect(Expr::literal(Literal::Unit, pos), ty)?;
        Ok(conditional(self.check(condition, Ty::BOOL)?, holds, Expr { kind: ExprKind::Absurd, ty, pos }))
    }

    fn block(&mut self, steps: &[ast::Step<'s>], last: &ast::Expr<'s>, ty: Ty) -> Result<ExprKind> {
        self.scoped(|this| {
            let mut checked = Vec::new();
            steps.iter().try_for_each(|step| this.step(step, Place::Local, &mut checked))?;
            Ok(ExprKind::Block(checked, Box::new(this.check(last, ty)?)))
        })
    }

    fn choice(
        &mut self,
        condition: &ast::Expr<'s>,
        then: &ast::Expr<'s>,
        otherwise: Option<&ast::Expr<'s>>,
        ty: Ty,
        pos: Pos,
    ) -> Result<ExprKind> {
        let condition = self.check(condition, Ty::BOOL)?;
        let Some(otherwise) = otherwise else {
            self.unify("`if` without `else`", Ty::UNIT, ty, pos)?;
            return Ok(conditional(condition, self.check(then, ty)?, Expr::literal(Literal::Unit, pos)));
        };
        Ok(conditional(condition, self.check(then, ty)?, self.check(otherwise, ty)?))
    }

    fn matching(
        &mut self,
        scrutinee: &ast::Expr<'s>,
        clauses: &[ast::Clause<'s>],
        handlers: &[ast::Clause<'s>],
        ty: Ty,
    ) -> Result<ExprKind> {
        let scrutinee = Box::new(if clauses.is_empty() { self.check(scrutinee, ty) } else { self.infer(scrutinee) }?);
        let exn = self.types.app(Head::Declared(Con::EXN), []);
        let (clauses, handlers) = (self.clauses(clauses, scrutinee.ty, ty)?, self.clauses(handlers, exn, ty)?);
        Ok(ExprKind::Match { scrutinee, clauses, handlers })
    }

    pub(super) fn clauses(&mut self, clauses: &[ast::Clause<'s>], subject: Ty, result: Ty) -> Result<Vec<Clause>> {
        let checked = clauses.iter().map(|clause| {
            self.scoped(|this| {
                let pattern = this.local_pattern(&clause.pattern, subject)?;
                let guard = clause.guard.as_ref().map(|guard| this.check(guard, Ty::BOOL)).transpose()?;
                Ok(Clause { pattern, guard, body: this.check(&clause.body, result)? })
            })
        });
        checked.collect()
    }
}
