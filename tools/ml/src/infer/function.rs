//! Checking functions, and finding what each captures.

use std::rc::Rc;

use super::Checker;
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Literal};
use crate::typed::{Expr, ExprKind, Free, Function, FunctionId, Group, GroupId, Head, Pattern, Place, Ty, VarId};

/// Where a group starts. Handles grow, so the earlier ones are what it can capture.
#[derive(Clone, Copy)]
pub(super) struct Start {
    var: VarId,
    group: GroupId,
    uses: usize,
}

pub(super) fn is_function(expr: &ast::Expr<'_>) -> bool {
    match &expr.kind {
        ast::ExprKind::Fun(..) | ast::ExprKind::Function(..) => true,
        ast::ExprKind::Annotated(inner, _) => is_function(inner),
        _ => false,
    }
}

impl<'s> Checker<'s> {
    /// The parameters and the body of `expr`. Only a `fun` or a `function` has parameters.
    pub(super) fn abstraction(&mut self, expr: &ast::Expr<'s>, expected: Ty) -> Result<(Vec<Pattern>, Expr)> {
        let pos = expr.pos;
        match &expr.kind {
            ast::ExprKind::Annotated(inner, ty) if is_function(inner) => {
                let ty = self.annotation(ty)?;
                self.unify("expression", ty, expected, pos)?;
                self.abstraction(inner, ty)
            }
            ast::ExprKind::Fun(params, body) => self.scoped(|this| {
                let (params, result) = this.params(params, expected, pos)?;
                Ok((params, this.check(body, result)?))
            }),
            ast::ExprKind::Function(params, clauses) => self.scoped(|this| {
                let (mut params, rest) = this.params(params, expected, pos)?;
                let parts = this.split("function", Head::Arrow, 2, rest, pos)?;
                let (param, scrutinee) = this.parameter(parts[0], pos);
                params.push(param);
                let clauses = this.clauses(clauses, parts[0], parts[1])?;
                let kind = ExprKind::Match { scrutinee: Box::new(scrutinee), clauses, handlers: Vec::new() };
                Ok((params, Expr { kind, ty: parts[1], pos }))
            }),
            _ => Ok((Vec::new(), self.check(expr, expected)?)),
        }
    }

    /// Brings the parameters of a function of type `ty` into scope, and gives the type that remains.
    fn params(&mut self, params: &[ast::Pattern<'s>], mut ty: Ty, pos: Pos) -> Result<(Vec<Pattern>, Ty)> {
        let mut checked = Vec::new();
        for param in params {
            let parts = self.split("function", Head::Arrow, 2, ty, pos)?;
            checked.push(self.local_pattern(param, parts[0])?);
            ty = parts[1];
        }
        Ok((checked, ty))
    }

    /// A variable that the source does not name: the pattern that binds it, and a use.
    pub(super) fn parameter(&mut self, ty: Ty, pos: Pos) -> (Pattern, Expr) {
        let var = self.variable("arg", ty, Place::Local, pos);
        (Pattern::variable(var, ty, pos), Expr { kind: ExprKind::Var(var), ty, pos })
    }

    /// A function without a name of its own, whose code has been checked since `start`.
    pub(super) fn anonymous(
        &mut self,
        kind: &str,
        start: Start,
        params: Vec<Pattern>,
        body: Expr,
        pos: Pos,
    ) -> FunctionId {
        let group = self.group(Place::Local);
        let function = self.declare(kind, group, pos);
        (self.functions[function].params, self.functions[function].body) = (params, body);
        self.finish(group, start, Vec::new());
        function
    }

    /// Local functions are named after the top-level definition that holds them.
    pub(super) fn enter_definition(&mut self, name: &str, place: Place) {
        if place == Place::TopLevel {
            self.owner = format!("{}{name}.", self.qualifier);
        }
    }

    pub(super) fn start(&self) -> Start {
        Start { var: self.variables.next_key(), group: self.groups.next_key(), uses: self.uses.len() }
    }

    pub(super) fn group(&mut self, place: Place) -> GroupId {
        self.groups.push(Group { members: Vec::new(), generics: Vec::new(), free: Vec::new(), place })
    }

    /// Adds a function to a group. Its parameters and body come later.
    pub(super) fn declare(&mut self, name: &str, group: GroupId, pos: Pos) -> FunctionId {
        let prefix = if self.groups[group].place == Place::TopLevel { &self.qualifier } else { &self.owner };
        let (name, body) = (format!("{prefix}{name}"), Expr::literal(Literal::Unit, pos));
        let function = self.functions.push(Function { name, group, params: Vec::new(), body, primitive: None, pos });
        self.groups[group].members.push(function);
        function
    }

    /// Completes a group whose code has been checked since `start`.
    pub(super) fn finish(&mut self, group: GroupId, start: Start, generics: Vec<Ty>) -> Rc<[Ty]> {
        let mut free = self.uses.split_off(start.uses);
        free.retain(|&used| match used {
            Free::Var(var) => var < start.var,
            Free::Group(other) => other < start.group,
        });
        free.sort_unstable();
        free.dedup();
        self.uses.extend(&free);
        (self.groups[group].free, self.groups[group].generics) = (free, generics);
        self.groups[group].generics[..].into()
    }
}
