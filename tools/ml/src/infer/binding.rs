//! `let` and `let rec`, and which type variables they generalize.

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::Checker;
use super::function::{Start, is_function};
use super::pattern::Binder;
use super::scope::Value;
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Binding};
use crate::typed::{Expr, ExprKind, Pattern, PatternKind, Place, Shape, Step, Ty};

/// How many names one pattern may take from a polymorphic value. Each gets a copy of the pattern.
const PROJECTION_LIMIT: usize = 256;

/// A binding's type as far as it is written down.
struct Signature {
    ty: Ty,
    /// The variables of `'a 'b.`, if the type starts so.
    quantified: Rc<[Ty]>,
}

/// The checked right side of a `let`.
struct Definition {
    start: Start,
    generics: Vec<Ty>,
    params: Vec<Pattern>,
    body: Expr,
    ty: Ty,
    pos: Pos,
}

impl Definition {
    /// Whether it is neither a function nor polymorphic, so that a variable can hold it.
    fn is_plain(&self) -> bool {
        self.params.is_empty() && self.generics.is_empty()
    }
}

/// The names that one `let ... and ...` defines. They come into scope together.
type Definitions<'s> = IndexMap<&'s str, Value>;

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
            for (name, value) in self.binding(binding, place, steps)? {
                add(&mut definitions, name, value, binding.pattern.pos)?;
            }
        }
        self.define_all(&definitions);
        Ok(())
    }

    fn define_all(&mut self, definitions: &Definitions<'s>) {
        definitions.iter().for_each(|(name, value)| self.scope.values.define(name, value.clone()));
    }

    fn binding(&mut self, binding: &Binding<'s>, place: Place, steps: &mut Vec<Step>) -> Result<Vec<(&'s str, Value)>> {
        let (pos, start) = (binding.pattern.pos, self.start());
        let name = if let ast::PatternKind::Var(name) = binding.pattern.kind { Some(name) } else { None };
        self.enter_definition(name.unwrap_or("main"), place);
        let signature = self.signature(binding)?;
        let ty = signature.ty;
        let (params, body) = self.deeper(|this| this.abstraction(&binding.value, ty))?;
        let mut generics = self.types.deeper_than(self.level, ty);
        if params.is_empty() && !generics.is_empty() && !self.is_value(&body) {
            self.types.hoist(&std::mem::take(&mut generics), self.level);
        }
        self.check_generality(&signature, &generics, pos)?;
        let definition = Definition { start, generics, params, body, ty, pos };
        match name {
            Some(name) => Ok(vec![(name, self.define(name, definition, place, steps))]),
            None if definition.is_plain() => {
                let mut binder = Binder::new(place);
                steps.push(Step::Let(self.pattern(&binding.pattern, ty, &mut binder)?, definition.body));
                Ok(binder.bound().map(|(name, var)| (name, Value::Var(var))).collect())
            }
            None => {
                let whole = self.define("whole", definition, place, steps);
                self.projections(&binding.pattern, &whole, place, steps)
            }
        }
    }

    fn define(&mut self, name: &str, definition: Definition, place: Place, steps: &mut Vec<Step>) -> Value {
        let Definition { start, ty, pos, .. } = definition;
        if definition.is_plain() {
            let var = self.variable(name, ty, place, pos);
            steps.push(Step::Let(Pattern::variable(var, ty, pos), definition.body));
            return Value::Var(var);
        }
        let group = self.group(place);
        let function = self.declare(name, group, pos);
        (self.functions[function].params, self.functions[function].body) = (definition.params, definition.body);
        steps.push(Step::Define(group, Vec::new()));
        Value::Function(function, ty, self.finish(group, start, definition.generics))
    }

    /// Takes a polymorphic value apart: each name `x` is defined as `let pattern = whole in x`.
    fn projections(
        &mut self,
        pattern: &ast::Pattern<'s>,
        whole: &Value,
        place: Place,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<(&'s str, Value)>> {
        let pos = pattern.pos;
        let destructure = |this: &mut Self| {
            let (value, mut binder) = (this.reference(whole, pos)?, Binder::new(Place::Local));
            Ok((Step::Let(this.pattern(pattern, value.ty, &mut binder)?, value), binder.bound().collect::<Vec<_>>()))
        };
        // The pattern is matched here, whether or not any name is used.
        let (step, names) = self.deeper(destructure)?;
        steps.push(step);
        if names.len() > PROJECTION_LIMIT {
            return pos.fail(format!("this takes a polymorphic value apart into more than {PROJECTION_LIMIT} names"));
        }
        let definitions = names.into_iter().enumerate().map(|(index, (name, _))| {
            let start = self.start();
            let (step, bound) = self.deeper(destructure)?;
            let part = self.reference(&Value::Var(bound[index].1), pos)?;
            let (ty, generics) = (part.ty, self.types.deeper_than(self.level, part.ty));
            let body = Expr { kind: ExprKind::Block(vec![step], Box::new(part)), ty, pos };
            Ok((
                name,
                self.define(name, Definition { start, generics, params: Vec::new(), body, ty, pos }, place, steps),
            ))
        });
        definitions.collect()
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
                self.types.hoist(&self.types.variables(signature.ty), self.level);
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
}
