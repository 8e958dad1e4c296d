//! Replaces calls by the code that they would run.
//!
//! ```text
//! fn @twice(%x: i64) -> i64 {
//!   %y = call @plus(%x, %x)       =>       %y = add %x, %x
//!   return %y                              return %y
//! }
//! ```
//!
//! [Small](small) functions are copied to every call, from the leaves up. A function that is only reached by tail
//! calls from one other [becomes blocks](contify) of it. A function with [one call](single) left moves there. A function at which
//! a cycle of mentions was entered is never copied, so recursion is left to `unroll`. Nor does a recursion take in code that
//! needs a large stack frame: see Note: frames.

pub(crate) mod contify;
mod labour;
pub(crate) mod single;
pub(crate) mod small;

use groat_ir::{Body, Cfg, Func, Function, Inlining, Loc, Module};

use crate::analysis::{Effects, Loops, Summaries};
use crate::context::Context;

/// Whether a function's attributes let it lose its identity. One that is `noalloc` keeps it until it has earned that.
fn may_dissolve(module: &Module, summaries: &Summaries, func: Func) -> bool {
    let Function { attributes, body, .. } = &module[func];
    let must_answer = attributes.noalloc && summaries.function(func).any(Effects::ALLOCATES);
    body.is_some() && attributes.inlining != Inlining::Never && !must_answer
}

/// Says why `callee` stays out of a recursion. See Note: frames.
fn refuse_frame(module: &Module, context: &mut Context, caller: Func, loc: Loc, callee: Func) {
    let (name, limit) = (&module[callee].name, "the budget `recursive-frame`");
    context.missed(
        &module[caller],
        loc,
        format!("`@{name}` is not inlined: a recursion's frame would outgrow {limit}"),
    );
}

/// For each block, whether it is in a loop.
fn blocks_in_loops(body: &Body) -> Vec<bool> {
    let loops = Loops::new(&Cfg::new(body));
    body.blocks().map(|block| loops.around(block).is_some()).collect()
}
