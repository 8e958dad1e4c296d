//! Name resolution and Hindley-Milner inference: from syntax to the typed tree.
//!
//! Each expression is checked against the type that its context expects. That puts errors at the innermost cause, and
//! tells apart constructors and fields that share a name.

mod arguments;
mod binding;
mod data;
mod decl;
mod dictionaries;
mod expr;
mod format;
mod function;
mod pattern;
mod scope;

use std::rc::Rc;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use crate::error::{Pos, Result};
use crate::syntax::ast::{self, Item, ModuleExpr};
use crate::typed::{
    Builtin, Clash, Free, Function, FunctionId, Group, GroupId, Head, Place, Printer, Program, Step, TYPE_LIMIT, Ty,
    Types, VarId, Variable, View,
};
use scope::{Scope, TypeName, Value, Visibility};

/// Checks a program, which sees what the prelude defines.
pub(crate) fn check<'s>(prelude: &[Item<'s>], program: &[Item<'s>], start: Pos) -> Result<Program<'s>> {
    let mut checker = Checker::new();
    let (mut prelude_steps, mut steps) = (Vec::new(), Vec::new());
    let mark = checker.scope.mark();
    checker.items(prelude, &mut prelude_steps)?;
    let stdlib = Rc::new(checker.scope.exports(mark));
    checker.scope.modules.define("Stdlib", stdlib.clone());
    checker.stdlib = Some(stdlib);
    checker.items(program, &mut steps)?;
    checker.settle_arguments(start)?;

    let Checker { types, variables, functions, groups, instantiations, .. } = checker;
    let compared = dictionaries::compared(&types, &functions, &groups, &instantiations);
    Ok(Program { types, variables, functions, groups, compared, prelude: prelude_steps, steps })
}

struct Checker<'s> {
    types: Types<'s>,
    variables: PrimaryMap<VarId, Variable>,
    functions: PrimaryMap<FunctionId, Function>,
    groups: PrimaryMap<GroupId, Group>,
    scope: Scope<'s>,
    /// What the prelude defined, once it has been checked.
    stdlib: Option<Rc<Scope<'s>>>,
    /// The prelude's externals, by the names that OCaml gives their primitives.
    externals: FxHashMap<String, Value>,
    /// How many `let`s are being checked.
    level: u32,
    /// The `'a` of the annotations in the current top-level definition.
    named_variables: FxHashMap<&'s str, Ty>,
    /// The modules around this point, as `A.B.`.
    qualifier: String,
    /// The name of the current top-level definition.
    owner: String,
    /// The uses of local definitions, from which each function takes those that are free in it.
    uses: Vec<Free>,
    /// Each type parameter with each type that a use gives it.
    instantiations: Vec<(Ty, Ty)>,
}

impl<'s> Checker<'s> {
    fn new() -> Self {
        let mut scope = Scope::default();
        for (builtin, name, arity) in Builtin::ALL {
            scope.types.define(name, TypeName::Builtin(builtin, arity));
        }
        Self {
            types: Types::new(),
            variables: PrimaryMap::new(),
            functions: PrimaryMap::new(),
            groups: PrimaryMap::new(),
            scope,
            stdlib: None,
            externals: FxHashMap::default(),
            level: 0,
            named_variables: FxHashMap::default(),
            qualifier: String::new(),
            owner: String::new(),
            uses: Vec::new(),
            instantiations: Vec::new(),
        }
    }

    fn items(&mut self, items: &[Item<'s>], steps: &mut Vec<Step>) -> Result<()> {
        for item in items {
            self.named_variables.clear();
            self.uses.clear();
            match item {
                Item::Step(step) => self.step(step, Place::TopLevel, steps)?,
                Item::Types(decls) => self.type_decls(decls)?,
                Item::Exception(decl) => self.exception(decl)?,
                Item::External(external) => self.external(external)?,
                Item::Module(name, module) => {
                    let outer = self.qualifier.len();
                    self.qualifier.extend([*name, "."]);
                    let module = self.module(module, steps)?;
                    self.qualifier.truncate(outer);
                    self.scope.modules.define(name, module);
                }
                Item::Include(module) => {
                    let module = self.module(module, steps)?;
                    self.scope.open(&module, Visibility::Exported);
                }
            }
        }
        Ok(())
    }

    fn module(&mut self, module: &ModuleExpr<'s>, steps: &mut Vec<Step>) -> Result<Rc<Scope<'s>>> {
        match module {
            ModuleExpr::Path(path) => self.scope.module(path),
            ModuleExpr::Struct(items) => self.scoped(|this| {
                let start = this.scope.mark();
                this.items(items, steps)?;
                Ok(Rc::new(this.scope.exports(start)))
            }),
        }
    }

    fn step(&mut self, step: &ast::Step<'s>, place: Place, steps: &mut Vec<Step>) -> Result<()> {
        match step {
            ast::Step::Eval(expr) => {
                self.enter_definition("main", place);
                steps.push(Step::eval(self.deeper(|this| this.infer(expr))?));
            }
            ast::Step::Let(bindings) => self.bindings(bindings, place, steps)?,
            ast::Step::LetRec(bindings) => steps.push(self.recursive_bindings(bindings, place)?),
            ast::Step::Open(path) => {
                let module = self.scope.module(path)?;
                self.scope.open(&module, Visibility::Private);
            }
        }
        Ok(())
    }

    /// Runs `check`, and then forgets the names that it defined.
    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mark = self.scope.mark();
        let checked = check(self);
        self.scope.restore(mark);
        checked
    }

    /// Runs `check` on the right of a `let`.
    fn deeper<T>(&mut self, check: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.level += 1;
        let checked = check(self);
        self.level -= 1;
        checked
    }

    fn fresh(&mut self) -> Ty {
        self.types.var(self.level)
    }

    fn variable(&mut self, name: &str, ty: Ty, place: Place, pos: Pos) -> VarId {
        let qualifier = if place == Place::TopLevel { &self.qualifier[..] } else { "" };
        self.variables.push(Variable { name: format!("{qualifier}{name}"), ty, place, uses: 0, pos })
    }

    /// Requires `subject`, which has type `found`, to have type `expected`.
    fn unify(&mut self, subject: &str, found: Ty, expected: Ty, pos: Pos) -> Result<()> {
        let unified = self.types.unify(found, expected);
        if self.types.overflowed() {
            return pos.fail(format!("a type here has more than {TYPE_LIMIT} parts"));
        }
        unified.map_err(|clash| {
            let mut printer = Printer::new(&self.types);
            let (found, expected) = (printer.show(found), printer.show(expected));
            let reason = match clash {
                Clash::Cycle => ", and a type cannot contain itself",
                Clash::Mismatch if found == expected => ", which is another type of the same name",
                Clash::Mismatch => "",
            };
            pos.error(format!("this {subject} has type `{found}`, but `{expected}` is expected{reason}"))
        })
    }

    /// Requires `subject` to be of a type with this head, and gives that type's arguments.
    fn split(&mut self, subject: &str, head: Head, arity: usize, expected: Ty, pos: Pos) -> Result<Rc<[Ty]>> {
        if let View::App(known, args) = self.types.view(expected)
            && (*known, args.len()) == (head, arity)
        {
            return Ok(args.clone());
        }
        let args: Rc<[Ty]> = (0..arity).map(|_| self.fresh()).collect();
        let found = self.types.app(head, args.clone());
        self.unify(subject, found, expected, pos).map(|()| args)
    }

    fn show(&self, ty: Ty) -> String {
        Printer::new(&self.types).show(ty)
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
