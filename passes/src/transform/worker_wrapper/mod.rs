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

use groat_ir::Module;

use crate::context::Context;
use crate::transform::simplify::repeat;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    repeat(module, context, |module, context| {
        let slots = slots::Slots::new(module);
        let plan = plan::Plan::new(module, &slots, context);
        rewrite::apply(module, &slots, &plan, context)
    });
}
