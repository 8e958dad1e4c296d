//! Makes one copy of each generic function, constant and type for each set of type arguments that the roots need.
//!
//! ```text
//! enum List<T> { Nil, Cons(T, box<List<T>>) }        enum List.i64 { Nil, Cons(i64, box<List.i64>) }
//! fn @head<T>(%list: List<T>) -> T              =>   fn @head.i64(%list: List.i64) -> i64
//! call @head<i64>(%numbers)                          call @head.i64(%numbers)
//! ```
//!
//! Copies that would come out identical are one copy: see [`params`]. Recursion at ever larger types is refused, as
//! is an expansion past [`COPIES`] or [`COPIED_CODE`]. Items that the roots do not reach are dropped.

mod copy;
mod name;
mod params;
#[cfg(test)]
mod tests;

use groat_ir::{Constant, Decl, Func, Global, Loc, Module};

use crate::analysis::functions;
use crate::context::Error;
use crate::edit::{edit, renumber};
use params::Params;

/// How many copies a module may need, not counting the first of each item.
const COPIES: usize = 100_000;

/// How many instructions, blocks and fields those copies may hold together.
const COPIED_CODE: usize = 2_000_000;

/// Anything whose definition mentions types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Item {
    Func(Func),
    Constant(Constant),
    Global(Global),
    Decl(Decl),
}

impl Item {
    fn all(module: &Module) -> impl Iterator<Item = Self> {
        (module.functions().map(|(func, _)| Self::Func(func)))
            .chain(module.constants().map(|(constant, _)| Self::Constant(constant)))
            .chain(module.globals().map(|(global, _)| Self::Global(global)))
            .chain(module.decls().map(|(decl, _)| Self::Decl(decl)))
    }

    fn type_params(self, module: &Module) -> &[String] {
        match self {
            Self::Func(func) => &module[func].type_params,
            Self::Constant(constant) => &module[constant].type_params,
            Self::Global(_) => &[],
            Self::Decl(decl) => &module[decl].type_params,
        }
    }

    fn is_generic(self, module: &Module) -> bool {
        !self.type_params(module).is_empty()
    }

    /// Its name as IR text spells it, and where it was declared.
    fn origin(self, module: &Module) -> (String, Loc) {
        match self {
            Self::Func(func) => (format!("@{}", module[func].name), module[func].loc),
            Self::Constant(constant) => (format!("@{}", module[constant].name), module[constant].loc),
            Self::Global(global) => (format!("@{}", module[global].name), module[global].loc),
            Self::Decl(decl) => (module[decl].name.clone(), module[decl].loc),
        }
    }
}

/// Says whether the module had anything generic.
pub(crate) fn run(module: &mut Module) -> Result<bool, Error> {
    if !Item::all(module).any(|item| item.is_generic(module)) {
        return Ok(false);
    }
    for func in functions(module) {
        edit(module, func, |_, body| renumber(body, Default::default()));
    }
    let params = Params::new(module);
    copy::from_roots(module, &params)?;
    Ok(true)
}
