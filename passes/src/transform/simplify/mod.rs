//! The clean-up that follows every other pass, within one function at a time.
//!
//! ```text
//! %b = box %x                              %sum = add %x, %x
//! %o = make Option::Some(%b)               return %sum
//! match %o { Some => found, _ => none }
//! found(%p: box<i64>):                 =>
//! %y = unbox %p
//! %sum = add %x, %y
//! return %sum
//! ```
//!
//! It never adds an allocation, and copies only a few instructions at a time, to [thread] a jump. Loads of mutable
//! memory are left to `loops`.

mod arithmetic;
mod dead;
mod fold;
mod params;
mod shortcuts;
mod thread;

use groat_ir::{Body, Cfg, Module};

use crate::analysis::{Summaries, functions};
use crate::context::Context;
use crate::edit::{edit_each, normalize, remove_unreachable_items};
pub(crate) use dead::remove_dead_signatures;

/// A round finds more only where the last one changed the graph, so few functions need more than three.
const MAX_ROUNDS: usize = 12;

/// How much a step changed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Nothing,
    /// Instructions changed, and it has drawn all the consequences.
    Code,
    /// Another round may find more.
    Values,
    /// The body has also left normal form.
    Graph,
}

impl Change {
    fn raise(&mut self, to: Self) {
        *self = to.max(*self);
    }
}

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let summaries = Summaries::new(module);
    let all = functions(module);
    if edit_each(module, context, &all, |module, _, body| shrink(module, body, &summaries)).contains(&true) {
        context.note_change();
    }
}

/// Simplifies the functions that have been touched, and removes the items that are no longer used.
pub(crate) fn settle(module: &mut Module, context: &mut Context) {
    let mut touched = context.take_touched();
    while context.take_unswept() {
        touched.retain(|&func| module.function(func).is_some());
        if !touched.is_empty() {
            edit_each(module, context, &touched, |module, _, body| normalize(module, body));
            let summaries = Summaries::new(module);
            edit_each(module, context, &touched, |module, _, body| shrink(module, body, &summaries));
        }
        remove_unreachable_items(module, context);
        touched = context.take_touched();
        if touched.is_empty() {
            context.take_unswept();
        }
    }
}

/// Puts any valid body in normal form, and simplifies it.
pub(crate) fn simplify(module: &Module, body: &mut Body, summaries: &Summaries) {
    normalize(module, body);
    shrink(module, body, summaries);
}

/// Simplifies a body that is in normal form, and says whether it changed.
fn shrink(module: &Module, body: &mut Body, summaries: &Summaries) -> bool {
    let mut cfg = Cfg::new(body);
    let mut changed = false;
    for _ in 0..MAX_ROUNDS {
        let mut round = Change::Nothing;
        let mut restore = |change: Change, body: &mut Body, cfg: &mut Cfg| {
            round.raise(change);
            if change == Change::Graph {
                normalize(module, body);
                *cfg = Cfg::new(body);
            }
        };
        let folded = fold::fold(module, body, &cfg, summaries);
        let merged = params::merge_equal(body, &cfg).max(params::merge_duplicates(body, &cfg));
        restore(folded.max(merged).max(dead::remove_dead_code(module, body, summaries)), body, &mut cfg);
        restore(shortcuts::take(module, body, &cfg), body, &mut cfg);
        restore(thread::thread(module, body, &cfg), body, &mut cfg);
        changed |= round > Change::Nothing;
        if round <= Change::Code {
            break;
        }
    }
    changed
}
