//! Groat's own passes, and the order in which each level runs them.

use super::adapters::{Monomorphize, Transform};
use super::{OptLevel, Pipeline};
use crate::explain::outgrowth;
use crate::transform::{
    close, escape, flatten, inline, loops, preallocate, simplify, specialize, strictness, unroll, version_loops,
    worker_wrapper,
};

pub(super) fn pipeline(level: OptLevel) -> Pipeline {
    let base = Pipeline::empty().with(Monomorphize);
    match level {
        OptLevel::O0 => base,
        OptLevel::O1 => base.then(&[SIMPLIFY, INLINE, WORKER_WRAPPER, ESCAPE, INLINE]),
        OptLevel::O2 => base
            .then(&[SIMPLIFY, INLINE, FLATTEN, WORKER_WRAPPER])
            .repeat(ROUND)
            .then(&[VERSION_LOOPS])
            .repeat(ROUND)
            .then(&[PREALLOCATE, LOOPS, UNROLL, OUTGROWTH]),
    }
}

/// Each of these makes work for the others.
const ROUND: &[Transform] = &[SPECIALIZE, CLOSE, STRICTNESS, FLATTEN, WORKER_WRAPPER, ESCAPE, INLINE];

/// Declares each pass once, with its name, its steps and its summary.
macro_rules! passes {
    ($($pass:ident: $name:literal = $steps:expr, $summary:literal;)*) => {
        $(const $pass: Transform = Transform { name: $name, summary: $summary, steps: &$steps };)*

        pub(super) const PASSES: &[Transform] = &[$($pass),*];
    };
}

passes! {
    SIMPLIFY: "simplify" = [simplify::run],
        "Folds known values and constructors, threads jumps, and removes repeated and dead code";
    INLINE: "inline" = [inline::small::run, inline::contify::run, inline::single::run],
        "Inlines small functions and those with one call, and turns tail calls into jumps";
    // A box inside an enum is out of a slot's reach, so `flatten` follows, for the boxes that are never in the heap.
    WORKER_WRAPPER: "worker-wrapper" = [worker_wrapper::run, flatten::in_registers, simplify::remove_dead_signatures],
        "Splits parameters, results and joins into their parts, and drops dead ones";
    // Small functions are inlined into each copy as it is made, which shows the calls that need copies in their turn.
    SPECIALIZE: "specialize" = [specialize::globals::run, specialize::run::<inline::small::Inliner>],
        "Copies functions for known constructors, closures, dictionaries and constants";
    VERSION_LOOPS: "version-loops" = [version_loops::run],
        "Copies loops for the cases and tags that their variables usually have";
    CLOSE: "close" = [close::run],
        "Turns closures that few functions reach, and `dyn`s that few tags reach, into enums";
    STRICTNESS: "strictness" = [strictness::run],
        "Evaluates thunks that are sure to be forced, or cheap and total, and passes their values";
    ESCAPE: "escape" = [escape::run],
        "Turns refs, objects and small arrays into SSA values, and allocates them only where they escape";
    FLATTEN: "flatten" = [flatten::run],
        "Erases boxes in fields, elements, captures, globals and registers, a whole flow class at a time";
    PREALLOCATE: "preallocate" = [preallocate::run],
        "Turns code that only builds data, which nothing writes or compares, into static data";
    LOOPS: "loops" = [loops::run],
        "Removes checks by integer ranges or by one test before a loop, and forwards and hoists loads";
    UNROLL: "unroll" = [unroll::run],
        "Inlines a function that calls itself in several places into itself";
    OUTGROWTH: "outgrowth" = [outgrowth::run],
        "Only remarks where an integer in a loop may outgrow the encoding of `dyn`, and start to allocate";
}
