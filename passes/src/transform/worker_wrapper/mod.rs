//! Passes the parts of a value in place of the value, through parameters, results and joins.
//!
//! ```text
//! export fn @next(%n: box<i64>) -> box<i64> {       export fn @next(%n: box<i64>) -> box<i64> {
//!   %x = unbox %n                                     %x = unbox %n
//!   %y = add %x, 1                          =>        %y = call @next.worker(%x)
//!   %r = box %y                                       %r = box %y
//!   return %r                                         return %r
//! }                                                 }
//! ```
//!
//! A function whose signature is fixed becomes a wrapper round a worker, which its direct callers then call. Any other
//! changes in place. Each step removes one layer from each [slot](slots), and steps repeat to reach nested values.
//! An allocation that only some paths need also moves down to those paths.
//!
//! [`credit`] explains why no path allocates more than it did, and [`slots`] why no tail call is lost.

mod credit;
mod paths;
mod plan;
mod rewrite;
mod slots;
mod traffic;

use groat_ir::{Module, Type};
use rustc_hash::FxHashSet;

use crate::analysis::TypeFacts;
use crate::context::Context;
use crate::transform::simplify::{remove_dead_signatures, settle};

/// How many layers of a value are removed in one run.
const MAX_LAYERS: usize = 12;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    for layer in 0.. {
        let slots = slots::Slots::new(module);
        let plan = plan::Plan::new(module, &slots, context);
        if layer == MAX_LAYERS || !rewrite::apply(module, &slots, &plan, context) {
            if has_boxed_payload(module, &slots) {
                crate::transform::flatten::in_registers(module, context);
            }
            break;
        }
        settle(module, context);
    }
    remove_dead_signatures(module, context);
}

/// Whether some slot holds an enum with a box inside. Erasing that takes a new enum, wherever the value flows.
fn has_boxed_payload(module: &Module, slots: &slots::Slots) -> bool {
    let mut facts = TypeFacts::default();
    let enums: FxHashSet<Type> = slots.types.values().copied().filter(|&ty| module.variants(ty).is_some()).collect();
    let mut fields =
        enums.into_iter().filter_map(|ty| module.variants(ty)).flatten().flat_map(|variant| &variant.fields);
    fields.any(|&field| !field.is_scalar() && !facts.is_recursive(module, field))
}
