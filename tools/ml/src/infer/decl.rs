//! Type expressions, and the declarations of types, exceptions and externals.

use rustc_hash::{FxHashMap, FxHashSet};

use super::format::Sink;
use super::scope::{TypeName, Value};
use super::{Checker, counted};
use crate::error::{NESTING_LIMIT, Pos, Result};
use crate::syntax::ast::{self, ConstructorDecl, External, TypeDecl, TypeDef};
use crate::typed::{Con, Constructor, Decl, Def, Field, Head, Place, Primitive, Ty, View};

/// Where a type is written.
#[derive(Default)]
struct Context<'a, 's> {
    /// The parameters, in a declaration. An annotation may name any variable.
    params: Option<FxHashMap<&'s str, Ty>>,
    /// The aliases of the current `type ... and ...` that are not expanded yet, and `None` for those under way.
    aliases: FxHashMap<Con, Option<&'a TypeDecl<'s>>>,
    depth: u32,
}

fn distinct<'s>(names: impl IntoIterator<Item = &'s str>, pos: Pos) -> Result<()> {
    let mut seen = FxHashSet::default();
    match names.into_iter().find(|&name| name != "_" && !seen.insert(name)) {
        Some(name) => pos.fail(format!("`{name}` is declared twice here")),
        None => Ok(()),
    }
}

impl<'s> Checker<'s> {
    /// The type that an annotation states.
    pub(super) fn annotation(&mut self, ty: &ast::Type<'s>) -> Result<Ty> {
        self.type_expr(ty, &mut Context::default())
    }

    fn type_expr(&mut self, ty: &ast::Type<'s>, context: &mut Context<'_, 's>) -> Result<Ty> {
        context.depth += 1;
        let ty = match ty {
            ast::Type::Any(_) if context.params.is_none() => self.fresh(),
            ast::Type::Any(pos) => return pos.fail("a declaration cannot leave a type open"),
            ast::Type::Var(name, pos) => match &context.params {
                Some(params) => {
                    *params.get(name).ok_or_else(|| pos.error(format!("unknown type variable `'{name}`")))?
                }
                // As in OCaml, only the top-level definition may generalize it.
                None => *self.named_variables.entry(name).or_insert_with(|| self.types.var(1)),
            },
            ast::Type::Tuple(parts) => {
                let parts = self.type_exprs(parts, context)?;
                self.types.app(Head::Tuple, parts)
            }
            ast::Type::Arrow(from, to) => {
                let parts = [self.type_expr(from, context)?, self.type_expr(to, context)?];
                self.types.app(Head::Arrow, parts)
            }
            ast::Type::Named(path, args) => {
                let args = self.type_exprs(args, context)?;
                self.applied_type(path, args, context)?
            }
        };
        context.depth -= 1;
        Ok(ty)
    }

    fn type_exprs(&mut self, types: &[ast::Type<'s>], context: &mut Context<'_, 's>) -> Result<Vec<Ty>> {
        types.iter().map(|ty| self.type_expr(ty, context)).collect()
    }

    fn applied_type(&mut self, path: &ast::Path<'s>, args: Vec<Ty>, context: &mut Context<'_, 's>) -> Result<Ty> {
        let (head, arity) = match *self.scope.owner(path)?.types.find(path, "type")? {
            TypeName::Builtin(builtin, arity) => (Head::Builtin(builtin), arity),
            TypeName::Declared(con) => (Head::Declared(con), self.types.decls[con].params.len()),
        };
        if args.len() != arity {
            return path.pos.fail(format!("`{path}` takes {}, not {}", counted(arity, "type argument"), args.len()));
        }
        if let Head::Declared(con) = head {
            self.expand_alias(con, context)?;
            let decl = &self.types.decls[con];
            if let Def::Alias(ty) = decl.def {
                let pairs: Vec<_> = decl.params.iter().copied().zip(args).collect();
                return Ok(self.types.substitute(ty, &pairs));
            }
        }
        Ok(self.types.app(head, args))
    }

    /// Defines `con` now, if it is an alias that is still waiting.
    fn expand_alias(&mut self, con: Con, context: &mut Context<'_, 's>) -> Result<()> {
        let Some(waiting) = context.aliases.get_mut(&con) else { return Ok(()) };
        let Decl { name, pos, .. } = &self.types.decls[con];
        let decl = waiting.take().ok_or_else(|| pos.error(format!("the type `{name}` is an alias of itself")))?;
        if context.depth > NESTING_LIMIT {
            return pos.fail(format!("these aliases nest more than {NESTING_LIMIT} levels deep"));
        }
        self.define_type(con, decl, context)?;
        context.aliases.remove(&con);
        Ok(())
    }

    pub(super) fn type_decls(&mut self, decls: &[TypeDecl<'s>]) -> Result<()> {
        distinct(decls.iter().map(|decl| decl.name), decls[0].pos)?;
        let (mut context, mut cons) = (Context::default(), Vec::new());
        for decl in decls {
            let (name, params) =
                (self.qualifier.clone() + decl.name, decl.params.iter().map(|_| self.fresh()).collect());
            let con = self.types.decls.push(Decl { name, params, def: Def::Variant(Vec::new()), pos: decl.pos });
            self.scope.types.define(decl.name, TypeName::Declared(con));
            context.aliases.extend(matches!(decl.def, TypeDef::Alias(_)).then_some((con, Some(decl))));
            cons.push(con);
        }
        cons.into_iter().zip(decls).try_for_each(|(con, decl)| match decl.def {
            TypeDef::Alias(_) => self.expand_alias(con, &mut context),
            TypeDef::Record(_) | TypeDef::Variant(_) => self.define_type(con, decl, &mut context),
        })
    }

    fn define_type(&mut self, con: Con, decl: &TypeDecl<'s>, context: &mut Context<'_, 's>) -> Result<()> {
        distinct(decl.params.iter().copied(), decl.pos)?;
        let params = decl.params.iter().copied().zip(self.types.decls[con].params.iter().copied());
        let outer = context.params.replace(params.collect());
        self.types.decls[con].def = match &decl.def {
            TypeDef::Alias(ty) => Def::Alias(self.type_expr(ty, context)?),
            TypeDef::Record(fields) => {
                distinct(fields.iter().map(|field| field.name), decl.pos)?;
                let fields = fields.iter().zip(0..).map(|(field, position)| {
                    self.scope.fields.define(field.name, (con, position));
                    Ok(Field { name: field.name, mutable: field.mutable, ty: self.type_expr(&field.ty, context)? })
                });
                Def::Record(fields.collect::<Result<_>>()?)
            }
            TypeDef::Variant(cases) => {
                distinct(cases.iter().map(|case| case.name), decl.pos)?;
                let cases = cases.iter().zip(0..).map(|(case, position)| {
                    self.scope.constructors.define(case.name, (con, position));
                    Ok(Constructor { name: case.name, args: self.type_exprs(&case.args, context)?, pos: case.pos })
                });
                Def::Variant(cases.collect::<Result<_>>()?)
            }
        };
        context.params = outer;
        Ok(())
    }

    pub(super) fn exception(&mut self, decl: &ConstructorDecl<'s>) -> Result<()> {
        let mut context = Context { params: Some(FxHashMap::default()), ..Context::default() };
        let args = self.type_exprs(&decl.args, &mut context)?;
        if let Def::Variant(exceptions) = &mut self.types.decls[Con::EXN].def {
            self.scope.constructors.define(decl.name, (Con::EXN, exceptions.len() as u32));
            exceptions.push(Constructor { name: decl.name, args, pos: decl.pos });
        }
        Ok(())
    }

    /// The prelude writes `external f : t = "OCaml's name" "the primitive"`, where the first string is optional.
    /// A program may give another name to any that has both.
    pub(super) fn external(&mut self, external: &External<'s>) -> Result<()> {
        let ty = self.annotation(&external.ty)?;
        let unknown = || external.pos.error(format!("the primitive {:?} is not supported", external.primitives[0]));
        let value = if self.stdlib.is_some() {
            let value = self.externals.get(&external.primitives[0]).ok_or_else(unknown)?.clone();
            let found = self.reference(&value, external.pos)?.ty;
            self.unify("primitive", found, ty, external.pos)?;
            value
        } else {
            let (own, public) = external.primitives.split_last().ok_or_else(unknown)?;
            let value = match Sink::named(own) {
                Some(sink) => Value::Format(sink),
                None => self.primitive(external, Primitive::named(own).ok_or_else(unknown)?, ty)?,
            };
            self.externals.extend(public.iter().map(|name| (name.clone(), value.clone())));
            value
        };
        self.scope.values.define(external.name, value);
        Ok(())
    }

    /// A function whose body applies the primitive, for the uses that do not give it all its arguments.
    fn primitive(&mut self, external: &External<'s>, primitive: Primitive, ty: Ty) -> Result<Value> {
        let (pos, start) = (external.pos, self.start());
        let group = self.group(Place::TopLevel);
        let function = self.declare(external.name, group, pos);
        self.functions[function].primitive = Some(primitive);
        let (mut params, mut args, mut rest) = (Vec::new(), Vec::new(), ty);
        while let View::App(Head::Arrow, parts) = self.types.view(rest).clone() {
            let (param, arg) = self.parameter(parts[0], pos);
            params.push(param);
            args.push(arg);
            rest = parts[1];
        }
        let callee = self.reference(&Value::Function(function, ty, [].into()), pos)?;
        self.functions[function].body = self.applied(callee, args, rest, pos);
        self.functions[function].params = params;
        let generics = self.types.variables(ty);
        Ok(Value::Function(function, ty, self.finish(group, start, generics)))
    }
}
