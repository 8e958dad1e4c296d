//! Groat's own passes, and the order in which each level runs them.

use super::adapters::{Monomorphize, Transform};
use super::{OptLevel, Pipeline};
use crate::explain::outgrowth;
use crate::transform::{
    close, escape, flatten, inline, loops, simplify, specialize, strictness, unroll, version_loops, worker_wrapper,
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
            .then(&[LOOPS, UNROLL, OUTGROWTH]),
    }
}

/// Each of these makes work for the others.
const ROUND: &[Transform] = &[SPECIALIZE, CLOSE, STRICTNESS, FLATTEN, WORKER_WRAPPER, ESCAPE, INLINE];

/// Every pass that can be named.
pub(super) const PASSES: &[Transform] = &[
    SIMPLIFY,
    INLINE,
    WORKER_WRAPPER,
    SPECIALIZE,
    VERSION_LOOPS,
    CLOSE,
    STRICTNESS,
    ESCAPE,
    FLATTEN,
    LOOPS,
    UNROLL,
    OUTGROWTH,
];

const SIMPLIFY: Transform = Transform {
    name: "simplify",
    summary: "Folds known values and constructors, threads jumps, and removes repeated and dead code",
    steps: &[simplify::run],
};

const INLINE: Transform = Transform {
    name: "inline",
    summary: "Inlines small functions and those with one call, and turns tail calls into jumps",
    steps: &[inline::small::run, inline::contify::run, inline::single::run],
};

/// A box inside an enum is out of a slot's reach, so `flatten` follows, for the boxes that are never in the heap.
const WORKER_WRAPPER: Transform = Transform {
    name: "worker-wrapper",
    summary: "Splits parameters, results and joins into their parts, and drops dead ones",
    steps: &[worker_wrapper::run, flatten::in_registers, simplify::remove_dead_signatures],
};

/// Small functions are inlined into each copy as it is made, which shows the calls that need copies in their turn.
const SPECIALIZE: Transform = Transform {
    name: "specialize",
    summary: "Copies functions for known constructors, closures, dictionaries and constants",
    steps: &[specialize::globals::run, specialize::run::<inline::small::Inliner>],
};

const VERSION_LOOPS: Transform = Transform {
    name: "version-loops",
    summary: "Copies loops for the cases and tags that their variables usually have",
    steps: &[version_loops::run],
};

const CLOSE: Transform = Transform {
    name: "close",
    summary: "Turns closures that few functions reach, and `dyn`s that few tags reach, into enums",
    steps: &[close::run],
};

const STRICTNESS: Transform = Transform {
    name: "strictness",
    summary: "Evaluates thunks that are sure to be forced, or cheap and total, and passes their values",
    steps: &[strictness::run],
};

const ESCAPE: Transform = Transform {
    name: "escape",
    summary: "Turns refs, objects and small arrays into SSA values, and allocates them only where they escape",
    steps: &[escape::run],
};

const FLATTEN: Transform = Transform {
    name: "flatten",
    summary: "Erases boxes in fields, elements, captures, globals and registers, a whole flow class at a time",
    steps: &[flatten::run],
};

const LOOPS: Transform = Transform {
    name: "loops",
    summary: "Removes checks by integer ranges or by one test before a loop, and forwards and hoists loads",
    steps: &[loops::run],
};

const UNROLL: Transform = Transform {
    name: "unroll",
    summary: "Inlines a function that calls itself in several places into itself",
    steps: &[unroll::run],
};

const OUTGROWTH: Transform = Transform {
    name: "outgrowth",
    summary: "Only remarks where an integer in a loop may outgrow the encoding of `dyn`, and start to allocate",
    steps: &[outgrowth::run],
};
