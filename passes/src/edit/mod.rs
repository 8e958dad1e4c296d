//! The ways of rewriting code that passes share.

mod cursor;
mod normalize;
pub(crate) mod retype;
mod splice;
mod sweep;
mod threads;
mod tidy;
mod version;

use groat_ir::{Body, Func, Module};

pub use cursor::Cursor;
pub(crate) use cursor::{assign, jump, unreachable};
pub(crate) use normalize::{normalize, renumber};
pub(crate) use splice::{inline_call, splice, untail};
pub(crate) use sweep::remove_unreachable_items;
pub(crate) use threads::edit_each;
pub(crate) use tidy::tidy;
pub(crate) use version::{afford_versions, copy_blocks, loop_size};

/// Lends `change` each body in turn, beside the rest of the module, and says whether any call of it said `true`.
///
/// Meanwhile that function has no body in the module, so make any analysis of the whole module beforehand.
pub fn edit_bodies(module: &mut Module, mut change: impl FnMut(&Module, Func, &mut Body) -> bool) -> bool {
    let mut changed = false;
    for func in crate::analysis::functions(module) {
        changed |= edit(module, func, |module, body| change(module, func, body));
    }
    changed
}

/// Lends `change` the body of `func` beside the rest of the module, in which that function has none meanwhile.
pub(crate) fn edit<R>(module: &mut Module, func: Func, change: impl FnOnce(&Module, &mut Body) -> R) -> R {
    let mut body = module[func].body.take().expect("only a function with code is edited");
    let result = change(module, &mut body);
    module[func].body = Some(body);
    result
}
