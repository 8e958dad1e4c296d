//! Constructors and records: which declaration a name means, and the expressions that use them.

use super::{Checker, counted};
use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Path};
use crate::typed::{Con, Expr, ExprKind, Head, Instantiation, Pattern, Place, Shape, Step, Ty};

pub(super) fn wrong_arity<T>(constructor: &Path<'_>, arity: usize, given: usize) -> Result<T> {
    constructor.pos.fail(format!("`{constructor}` takes {}, not {given}", counted(arity, "argument")))
}

impl<'s> Checker<'s> {
    /// Requires `subject` to be of the declared type, and says what the type's parameters are.
    fn instance(&mut self, subject: &str, con: Con, ty: Ty, pos: Pos) -> Result<Instantiation> {
        let args = self.split(subject, Head::Declared(con), self.types.decls[con].params.len(), ty, pos)?;
        Ok(self.types.decls[con].params.iter().copied().zip(args.iter().copied()).collect())
    }

    /// The position of a constructor of `ty`, and the types of its arguments.
    pub(super) fn constructor(&mut self, subject: &str, path: &Path<'s>, ty: Ty) -> Result<(u32, Vec<Ty>)> {
        let (names, known) = (&self.scope.owner(path)?.constructors, self.types.con(ty));
        let in_scope = names.meanings(path.name).next().copied().filter(|&(con, _)| Some(con) == known);
        let by_type = || {
            let con = known.filter(|&con| con != Con::EXN)?;
            let position = self.types.decls[con].constructors().iter().position(|case| case.name == path.name)?;
            Some((con, position as u32))
        };
        let (con, position) = match in_scope.or_else(by_type) {
            Some(member) => member,
            None => *names.find(path, "constructor")?,
        };
        let pairs = self.instance(subject, con, ty, path.pos)?;
        let args = self.types.decls[con].constructors()[position as usize].args.clone();
        Ok((position, args.into_iter().map(|arg| self.types.substitute(arg, &pairs)).collect()))
    }

    pub(super) fn construct(&mut self, path: &Path<'s>, arg: Option<&ast::Expr<'s>>, ty: Ty) -> Result<ExprKind> {
        let (position, types) = self.constructor("expression", path, ty)?;
        let args = match arg {
            Some(ast::Expr { kind: ast::ExprKind::Tuple(parts), .. }) if types.len() != 1 => &parts[..],
            Some(arg) => std::slice::from_ref(arg),
            None => &[],
        };
        if args.len() != types.len() {
            return wrong_arity(path, types.len(), args.len());
        }
        Ok(ExprKind::Build(Shape::Constructor(position), self.check_each(args, types.into_iter())?))
    }

    fn position(&self, con: Con, label: &str) -> Option<usize> {
        self.types.decls[con].fields().iter().position(|field| field.name == label)
    }

    /// The record that `labels` belong to: the one that `ty` is known to be, or else the latest that has them all,
    /// and no others if they are `complete`.
    fn record_type(&self, labels: &[&Path<'s>], complete: bool, ty: Ty, pos: Pos) -> Result<Con> {
        let known = self.types.con(ty).filter(|&con| !self.types.decls[con].fields().is_empty());
        let Some(label) = labels.iter().find(|label| !label.modules.is_empty()).or(labels.first()) else {
            return known.ok_or_else(|| pos.error("a record needs a field"));
        };
        let names = &self.scope.owner(label)?.fields;
        let has_all = |&con: &Con| {
            (!complete || self.types.decls[con].fields().len() == labels.len())
                && labels.iter().all(|label| self.position(con, label.name).is_some())
        };
        match known.or_else(|| names.meanings(label.name).map(|&(con, _)| con).find(has_all)) {
            Some(con) => Ok(con),
            None => names.find(label, "field").map(|&(con, _)| con),
        }
    }

    /// Requires `subject`, of type `ty`, to be a record with `labels`. Gives the position and the type of each.
    pub(super) fn labels(&mut self, subject: &str, labels: &[&Path<'s>], ty: Ty, pos: Pos) -> Result<Vec<(u32, Ty)>> {
        let con = self.record_type(labels, false, ty, pos)?;
        let pairs = self.instance(subject, con, ty, pos)?;
        let mut given = vec![false; self.types.decls[con].fields().len()];
        let fields = labels.iter().map(|label| {
            let Some(position) = self.position(con, label.name) else {
                return label.pos.fail(format!("the record `{}` has no field `{label}`", self.types.decls[con].name));
            };
            if std::mem::replace(&mut given[position], true) {
                return label.pos.fail(format!("the field `{label}` is given twice"));
            }
            Ok((position as u32, self.types.substitute(self.types.decls[con].fields()[position].ty, &pairs)))
        });
        fields.collect()
    }

    pub(super) fn field(&mut self, record: &ast::Expr<'s>, label: &Path<'s>, ty: Ty) -> Result<ExprKind> {
        let record = self.infer(record)?;
        let (position, found) = self.labels("expression", &[label], record.ty, record.pos)?[0];
        self.unify("field", found, ty, label.pos)?;
        Ok(ExprKind::Field(Box::new(record), position))
    }

    pub(super) fn set_field(
        &mut self,
        record: &ast::Expr<'s>,
        label: &Path<'s>,
        value: &ast::Expr<'s>,
        ty: Ty,
    ) -> Result<ExprKind> {
        let record = self.infer(record)?;
        let (position, field) = self.labels("expression", &[label], record.ty, record.pos)?[0];
        if !self.types.con(record.ty).is_some_and(|con| self.types.decls[con].fields()[position as usize].mutable) {
            return label.pos.fail(format!("the field `{label}` is not mutable"));
        }
        self.unify("assignment", Ty::UNIT, ty, record.pos)?;
        Ok(ExprKind::SetField(Box::new(record), position, Box::new(self.check(value, field)?)))
    }

    pub(super) fn record(
        &mut self,
        base: Option<&ast::Expr<'s>>,
        given: &[(Path<'s>, ast::Expr<'s>)],
        ty: Ty,
        pos: Pos,
    ) -> Result<ExprKind> {
        let base = base.map(|base| self.infer(base)).transpose()?;
        let labels: Vec<_> = given.iter().map(|(label, _)| label).collect();
        let hint = base.as_ref().map(|base| base.ty).filter(|&ty| self.types.con(ty).is_some());
        let con = self.record_type(&labels, base.is_none(), hint.unwrap_or(ty), pos)?;
        let pairs = self.instance("expression", con, ty, pos)?;
        let declared = self.types.decls[con].fields().to_vec();
        let mut values: Vec<Option<Expr>> = declared.iter().map(|_| None).collect();
        for ((_, value), (position, ty)) in given.iter().zip(self.labels("expression", &labels, ty, pos)?) {
            values[position as usize] = Some(self.check(value, ty)?);
        }
        let Some(base) = base else {
            let values = values.into_iter().zip(declared).map(|(value, field)| {
                value.ok_or_else(|| pos.error(format!("this record lacks the field `{}`", field.name)))
            });
            return Ok(ExprKind::Build(Shape::Product, values.collect::<Result<_>>()?));
        };

        // The copy may have other type arguments than the original, where only the given fields use them.
        let base_pairs = self.instance("expression", con, base.ty, base.pos)?;
        let var = self.variable("original", base.ty, Place::Local, pos);
        let values = values.into_iter().zip(declared).zip(0..).map(|((value, field), position)| {
            let Some(value) = value else {
                let (old, new) =
                    (self.types.substitute(field.ty, &base_pairs), self.types.substitute(field.ty, &pairs));
                self.unify(&format!("record's field `{}`", field.name), old, new, base.pos)?;
                let original = Box::new(Expr { kind: ExprKind::Var(var), ty: base.ty, pos });
                return Ok(Expr { kind: ExprKind::Field(original, position), ty: new, pos });
            };
            Ok(value)
        });
        let copy = Expr { kind: ExprKind::Build(Shape::Product, values.collect::<Result<_>>()?), ty, pos };
        let original = Pattern::variable(var, base.ty, pos);
        Ok(ExprKind::Block(vec![Step::Let(original, base)], Box::new(copy)))
    }
}
