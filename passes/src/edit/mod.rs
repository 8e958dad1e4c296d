//! The ways of rewriting code that passes share.

mod cursor;
mod normalize;
pub(crate) mod retype;
mod splice;
mod sweep;
mod threads;
mod tidy;

use groat_ir::{Body, Func, Module};

pub(crate) use cursor::{Cursor, assign, jump, unreachable};
pub(crate) use normalize::{normalize, renumber};
pub(crate) use splice::{splice, untail};
pub(crate) use sweep::remove_unreachable_items;
pub(crate) use threads::edit_each;
pub(crate) use tidy::tidy;

/// Lends `change` the body of `func` beside the rest of the module, in which that function has none meanwhile.
pub(crate) fn edit<R>(module: &mut Module, func: Func, change: impl FnOnce(&Module, &mut Body) -> R) -> R {
    let mut body = module[func].body.take().expect("only a function with code is edited");
    let result = change(module, &mut body);
    module[func].body = Some(body);
    result
}
