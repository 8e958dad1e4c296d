//! `let`, `let rec` and functions: generalization, and what each function captures.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::Checker;
use super::pattern::Binder;
use super::scope::Value;
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Binding, Literal};
use crate::typed::{
    Expr, ExprKind, Free, Function, FunctionId, Group, GroupId, Head, Pattern, PatternKind, Place, Shape, Step, Ty,
    VarId,
};

/// Where a group starts. Handles grow, so the earlier ones are what it can capture.
#[derive(Clone, Copy)]
pub(super) struct Start {
    var: VarId,
    group: GroupId,
    uses: usize,
}

/// A binding's type as far as it is written down.
struct Signature {
    ty: Ty,
    /// The variables of `'a 'b.`, if the type starts so.
    quantified: Rc<[Ty]>,
}

/// The names that one `let ... and ...` defines. They come into scope together.
type Definitions<'s> = IndexMap<&'s str, Value>;

fn is_function(expr: &ast::Expr<'_>) -> bool {
    match &expr.kind {
        ast::ExprKind::Fun(..) | ast::ExprKind::Function(..) => true,
        ast::ExprKind::Annotated(inner, _) => is_function(inner),
        _ => false,
    }
}

fn add<'s>(definitions: &mut Definitions<'s>, name: &'s str, value: Value, pos: Pos) -> Result<()> {
    match definitions.insert(name, value) {
        Some(_) => pos.fail(format!("`{name}` is bound twice here")),
        None => Ok(()),
    }
}

impl<'s> Checker<'s> {
    pub(super) fn bindings(&mut self, bindings: &[Binding<'s>], place: Place, steps: &mut Vec<Step>) -> Result<()> {
        let mut definitions = Definitions::new();
        for binding in bindings {
            if place == Place::TopLevel {
                self.named_variables.clear();
            }
            steps.push(match binding.pattern.kind {
                ast::PatternKind::Var(name) => {
                    let (step, value) = self.named_binding(name, binding, place)?;
                    add(&mut definitions, name, value, binding.pattern.pos)?;
                    step
                }
                _ => self.pattern_binding(binding, place, &mut definitions)?,
            });
        }
        self.define_all(&definitions);
        Ok(())
    }

    fn define_all(&mut self, definitions: &Definitions<'s>) {
        definitions.iter().for_each(|(name, value)| self.scope.values.define(name, value.clone()));
    }

    fn named_binding(&mut self, name: &'s str, binding: &Binding<'s>, place: Place) -> Result<(Step, Value)> {
        let (pos, start) = (binding.pattern.pos, self.start());
        self.enter_definition(name, place);
        let signature @ Signature { ty, .. } = &self.signature(binding)?;
        let (params, body) = self.deeper(|this| this.abstraction(&binding.value, *ty))?;
        let mut generics = self.types.deeper_than(self.level, *ty);
        if params.is_empty() && !generics.is_empty() && !self.is_value(&body) {
            self.types.hoist(&std::mem::take(&mut generics), self.level);
        }
        self.check_generality(signature, &generics, pos)?;
        if params.is_empty() && generics.is_empty() {
            let var = self.variable(name, *ty, place, pos);
            return Ok((Step::Let(Pattern::variable(var, *ty, pos), body), Value::Var(var)));
        }
        let group = self.group(place);
        let function = self.declare(name, group, pos);
        (self.functions[function].params, self.functions[function].body) = (params, body);
        Ok((Step::Define(group, Vec::new()), Value::Function(function, *ty, self.finish(group, start, generics))))
    }

    /// A `let` that takes its value apart. The names that it binds are not polymorphic.
    fn pattern_binding(&mut self, binding: &Binding<'s>, place: Place, names: &mut Definitions<'s>) -> Result<Step> {
        self.enter_definition("main", place);
        let ty = self.signature(binding)?.ty;
        let mut binder = Binder::new(place);
        // The value goes first, since its type tells which record or variant the pattern means.
        let value = self.deeper(|this| this.check(&binding.value, ty))?;
        let pattern = self.deeper(|this| this.pattern(&binding.pattern, ty, &mut binder))?;
        self.keep_monomorphic(ty);
        binder.bound().try_for_each(|(name, var)| add(names, name, Value::Var(var), pattern.pos))?;
        Ok(Step::Let(pattern, value))
    }

    pub(super) fn recursive_bindings(&mut self, bindings: &[Binding<'s>], place: Place) -> Result<Step> {
        let (mut functions, mut values, mut definitions) = (Vec::new(), Vec::new(), Definitions::new());
        for binding in bindings {
            let pos = binding.pattern.pos;
            let ast::PatternKind::Var(name) = binding.pattern.kind else {
                return pos.fail("`let rec` can only define names");
            };
            let signature = self.signature(binding)?;
            if is_function(&binding.value) {
                functions.push((name, binding, signature));
            } else {
                // It is declared before the group starts, so that the group captures it.
                let var = self.variable(name, signature.ty, place, pos);
                add(&mut definitions, name, Value::Var(var), pos)?;
                self.keep_monomorphic(signature.ty);
                values.push((var, name, binding));
            }
        }

        let start = self.start();
        let group = self.group(place);
        for (name, binding, Signature { ty, quantified }) in &functions {
            let function = self.declare(name, group, binding.pattern.pos);
            add(&mut definitions, name, Value::Function(function, *ty, quantified.clone()), binding.pattern.pos)?;
        }
        self.define_all(&definitions);
        let members = self.groups[group].members.clone();
        for ((name, binding, signature), &function) in functions.iter().zip(&members) {
            self.enter_definition(name, place);
            let (params, body) = self.deeper(|this| this.abstraction(&binding.value, signature.ty))?;
            (self.functions[function].params, self.functions[function].body) = (params, body);
        }
        let generics: IndexSet<Ty> =
            functions.iter().flat_map(|(.., signature)| self.types.deeper_than(self.level, signature.ty)).collect();
        let generics = self.finish(group, start, generics.into_iter().collect());
        for ((name, binding, signature), function) in functions.into_iter().zip(members) {
            self.check_generality(&signature, &generics, binding.pattern.pos)?;
            self.scope.values.define(name, Value::Function(function, signature.ty, generics.clone()));
        }

        let values = values.into_iter().map(|(var, name, binding)| {
            self.enter_definition(name, place);
            Ok((var, self.deeper(|this| this.check(&binding.value, this.variables[var].ty))?))
        });
        Ok(Step::Define(group, values.collect::<Result<_>>()?))
    }

    fn keep_monomorphic(&mut self, ty: Ty) {
        let variables = self.types.variables(ty);
        self.types.hoist(&variables, self.level);
    }

    fn signature(&mut self, binding: &Binding<'s>) -> Result<Signature> {
        let quantified: Rc<[Ty]> = binding.quantified.iter().map(|_| self.types.var(self.level + 1)).collect();
        let Some(annotation) = &binding.ty else {
            return Ok(Signature { ty: self.types.var(self.level + 1), quantified });
        };
        let outer = self.named_variables.clone();
        self.named_variables.extend(binding.quantified.iter().copied().zip(quantified.iter().copied()));
        let ty = self.deeper(|this| this.annotation(annotation))?;
        if !quantified.is_empty() {
            self.named_variables = outer;
            // A recursive use replaces only the quantified variables, so the others must never come to hold them.
            let mut others = self.types.variables(ty);
            others.retain(|var| !quantified.contains(var));
            self.types.hoist(&others, self.level);
        }
        Ok(Signature { ty, quantified })
    }

    fn check_generality(&self, signature: &Signature, generics: &[Ty], pos: Pos) -> Result<()> {
        let mut seen = IndexSet::new();
        let mut quantified = signature.quantified.iter().map(|&var| self.types.find(var));
        if quantified.all(|var| generics.contains(&var) && seen.insert(var)) {
            return Ok(());
        }
        pos.fail(format!("this has type `{}`, which is less general than its annotation", self.show(signature.ty)))
    }

    /// The value restriction: whether computing `expr` again would give the same result, with no effect.
    fn is_value(&self, expr: &Expr) -> bool {
        let all = |exprs: &[Expr]| exprs.iter().all(|expr| self.is_value(expr));
        match &expr.kind {
            ExprKind::Literal(_) | ExprKind::Var(_) | ExprKind::Function(..) => true,
            ExprKind::Build(Shape::Array, elements) => elements.is_empty(),
            ExprKind::Build(_, parts) => !self.types.is_mutable_record(expr.ty) && all(parts),
            ExprKind::List(elements, tail) => all(elements) && self.is_value(tail),
            ExprKind::Field(record, _) => !self.types.is_mutable_record(record.ty) && self.is_value(record),
            ExprKind::If(parts) => all(&parts[..]),
            ExprKind::Block(steps, last) => {
                let is_pure = |step: &Step| match step {
                    Step::Let(pattern, value) => {
                        matches!(pattern.kind, PatternKind::Bind(_, None)) && self.is_value(value)
                    }
                    Step::Define(_, values) => values.is_empty(),
                };
                steps.iter().all(is_pure) && self.is_value(last)
            }
            _ => false,
        }
    }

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
