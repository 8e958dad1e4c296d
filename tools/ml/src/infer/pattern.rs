//! Checking patterns.

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Checker;
use super::data::wrong_arity;
use super::scope::Value;
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Literal};
use crate::typed::{Builtin, Head, Pattern, PatternKind, Place, Ty, VarId};

/// The variables of one pattern.
pub(super) struct Binder<'s> {
    place: Place,
    /// Those that are bound so far, on the way through the current alternatives.
    bound: IndexMap<&'s str, VarId>,
    /// Those of every alternative, so that each alternative binds the same variable for a name.
    seen: FxHashMap<&'s str, VarId>,
}

impl<'s> Binder<'s> {
    pub(super) fn new(place: Place) -> Self {
        Self { place, bound: IndexMap::new(), seen: FxHashMap::default() }
    }

    pub(super) fn bound(self) -> impl Iterator<Item = (&'s str, VarId)> {
        self.bound.into_iter()
    }
}

impl<'s> Checker<'s> {
    /// Checks a pattern, and brings its variables into scope.
    pub(super) fn local_pattern(&mut self, pattern: &ast::Pattern<'s>, ty: Ty) -> Result<Pattern> {
        let mut binder = Binder::new(Place::Local);
        let pattern = self.pattern(pattern, ty, &mut binder)?;
        binder.bound().for_each(|(name, var)| self.scope.values.define(name, Value::Var(var)));
        Ok(pattern)
    }

    pub(super) fn pattern(&mut self, pattern: &ast::Pattern<'s>, ty: Ty, binder: &mut Binder<'s>) -> Result<Pattern> {
        use ast::PatternKind as Source;
        let pos = pattern.pos;
        let kind = match &pattern.kind {
            Source::Any => PatternKind::Any,
            Source::Var(name) => PatternKind::Bind(self.bind(name, ty, binder, pos)?, None),
            Source::Alias(inner, name) => {
                let inner = Box::new(self.pattern(inner, ty, binder)?);
                PatternKind::Bind(self.bind(name, ty, binder, pos)?, Some(inner))
            }
            Source::Annotated(inner, annotation) => {
                let stated = self.annotation(annotation)?;
                self.unify("pattern", stated, ty, pos)?;
                return self.pattern(inner, ty, binder);
            }
            Source::Literal(literal) => {
                self.unify("pattern", Ty::of(literal), ty, pos)?;
                if *literal == Literal::Unit { PatternKind::Any } else { PatternKind::Literal(literal.clone()) }
            }
            &Source::Range(low, high) => {
                self.unify("pattern", Ty::CHAR, ty, pos)?;
                PatternKind::Range(low, high)
            }
            Source::Tuple(parts) => {
                let types = self.split("pattern", Head::Tuple, parts.len(), ty, pos)?;
                PatternKind::Product((0..).zip(self.patterns(parts, types.iter().copied(), binder)?).collect())
            }
            Source::Record(fields) => {
                let labels: Vec<_> = fields.iter().map(|(label, _)| label).collect();
                let fields = fields.iter().zip(self.labels("pattern", &labels, ty, pos)?);
                let fields =
                    fields.map(|((_, field), (position, ty))| Ok((position, self.pattern(field, ty, binder)?)));
                PatternKind::Product(fields.collect::<Result<_>>()?)
            }
            Source::Construct(path, arg) => self.constructor_pattern(path, arg.as_deref(), ty, binder)?,
            Source::Array(elements) => {
                let element = self.split("pattern", Head::Builtin(Builtin::Array), 1, ty, pos)?[0];
                PatternKind::Array(self.patterns(elements, std::iter::repeat(element), binder)?)
            }
            Source::Lazy(inner) => {
                let value = self.split("pattern", Head::Builtin(Builtin::Lazy), 1, ty, pos)?[0];
                PatternKind::Lazy(Box::new(self.pattern(inner, value, binder)?))
            }
            Source::Or(alternatives) => self.alternatives(alternatives, ty, binder)?,
        };
        Ok(Pattern { kind, ty, pos })
    }

    fn patterns(
        &mut self,
        patterns: &[ast::Pattern<'s>],
        types: impl Iterator<Item = Ty>,
        binder: &mut Binder<'s>,
    ) -> Result<Vec<Pattern>> {
        patterns.iter().zip(types).map(|(pattern, ty)| self.pattern(pattern, ty, binder)).collect()
    }

    fn bind(&mut self, name: &'s str, ty: Ty, binder: &mut Binder<'s>, pos: Pos) -> Result<VarId> {
        let var = *binder.seen.entry(name).or_insert_with(|| self.variable(name, ty, binder.place, pos));
        if binder.bound.insert(name, var).is_some() {
            return pos.fail(format!("`{name}` is bound twice here"));
        }
        self.unify("variable", ty, self.variables[var].ty, pos).map(|()| var)
    }

    fn constructor_pattern(
        &mut self,
        path: &ast::Path<'s>,
        arg: Option<&ast::Pattern<'s>>,
        ty: Ty,
        binder: &mut Binder<'s>,
    ) -> Result<PatternKind> {
        let (position, types) = self.constructor("pattern", path, ty)?;
        let args = match arg.map(|arg| &arg.kind) {
            Some(ast::PatternKind::Any) => return Ok(PatternKind::Constructor(position, Vec::new())),
            Some(ast::PatternKind::Tuple(parts)) if types.len() != 1 => &parts[..],
            _ => arg.map_or(&[][..], std::slice::from_ref),
        };
        if args.len() != types.len() {
            return wrong_arity(path, types.len(), args.len());
        }
        Ok(PatternKind::Constructor(position, self.patterns(args, types.into_iter(), binder)?))
    }

    fn alternatives(&mut self, choices: &[ast::Pattern<'s>], ty: Ty, binder: &mut Binder<'s>) -> Result<PatternKind> {
        let (outer, mut checked, mut common) = (binder.bound.len(), Vec::new(), None);
        for choice in choices {
            checked.push(self.pattern(choice, ty, binder)?);
            let own = binder.bound.split_off(outer);
            let first = common.get_or_insert_with(|| own.clone());
            let mut names = own.keys().chain(first.keys());
            if let Some(name) = names.find(|&name| own.contains_key(name) != first.contains_key(name)) {
                return choice.pos.fail(format!("`{name}` must be bound on both sides of `|`"));
            }
        }
        binder.bound.extend(common.into_iter().flatten());
        Ok(PatternKind::Or(checked))
    }
}
