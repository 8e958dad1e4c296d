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

use groat_ir::{Block, Body, Cfg, Func, Module};

use crate::analysis::{References, Summaries, Twins, functions};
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
    if shrink_each(module, context, &functions(module)) {
        context.note_change();
    }
}

fn shrink_each(module: &mut Module, context: &Context, functions: &[Func]) -> bool {
    let simplifier = Simplifier::new(module);
    edit_each(module, context, functions, |module, body| simplifier.shrink(module, body, &mut vec![])).contains(&true)
}

/// Repeats a step for as long as it says that it changed something, and [settles](settle) after each.
pub(crate) fn repeat(
    module: &mut Module,
    context: &mut Context,
    mut step: impl FnMut(&mut Module, &mut Context) -> bool,
) {
    let mut unfinished = Vec::new();
    for _ in context.repeats() {
        if !step(module, context) {
            return;
        }
        unfinished = Vec::from_iter(context.touched.iter().copied());
        settle(module, context);
    }
    unfinished.into_iter().filter_map(|func| module.function(func)).for_each(|it| context.ran_out_of_repeats(it));
}

/// Simplifies the functions that have been touched, and removes the items that are no longer used.
pub(crate) fn settle(module: &mut Module, context: &mut Context) {
    let mut touched = context.take_touched();
    while context.take_unswept() {
        touched.retain(|&func| module.function(func).is_some());
        if !touched.is_empty() {
            edit_each(module, context, &touched, |module, body| drop(normalize(module, body)));
            shrink_each(module, context, &touched);
        }
        remove_unreachable_items(module, context);
        touched = context.take_touched();
        if touched.is_empty() {
            context.take_unswept();
        }
    }
}

/// What the pipeline lends a pass that must see what its edits come to before it can go on.
pub(crate) trait Cleaner {
    fn new(module: &Module, references: &References, twins: Twins) -> Self;

    /// Treats a new copy of a function as the original is treated.
    fn adopt(&mut self, copy: Func, original: Func);

    /// Simplifies a function that has been edited, and leaves it in normal form.
    fn clean(&mut self, module: &mut Module, context: &mut Context, func: Func);
}

/// Simplifies one body at a time, with what is known of the whole module.
pub(crate) struct Simplifier {
    pub(crate) summaries: Summaries,
    pub(crate) twins: Twins,
}

impl Simplifier {
    pub(crate) fn new(module: &Module) -> Self {
        Self { summaries: Summaries::new(module), twins: Twins::default() }
    }

    /// Puts any valid body in normal form, and simplifies it. The blocks in `followed` get their new numbers, or go.
    pub(crate) fn simplify(&self, module: &Module, body: &mut Body, followed: &mut Vec<Block>) {
        normalize(module, body).apply(followed);
        self.shrink(module, body, followed);
    }

    /// Simplifies a body that is in normal form, and says whether it changed.
    fn shrink(&self, module: &Module, body: &mut Body, followed: &mut Vec<Block>) -> bool {
        let mut cfg = Cfg::new(body);
        let mut changed = false;
        for _ in 0..MAX_ROUNDS {
            let mut round = Change::Nothing;
            let mut restore = |change: Change, body: &mut Body, cfg: &mut Cfg| {
                round.raise(change);
                if change == Change::Graph {
                    normalize(module, body).apply(followed);
                    *cfg = Cfg::new(body);
                }
            };
            let folded = fold::fold(module, body, &cfg, &self.summaries, self.twins);
            let merged = params::merge_equal(body, &cfg).max(params::merge_duplicates(body, &cfg));
            restore(folded.max(merged).max(dead::remove_dead_code(module, body, &self.summaries)), body, &mut cfg);
            restore(shortcuts::take(module, body, &cfg), body, &mut cfg);
            restore(thread::thread(module, body, &cfg, self.twins), body, &mut cfg);
            changed |= round > Change::Nothing;
            if round <= Change::Code {
                break;
            }
        }
        changed
    }
}
