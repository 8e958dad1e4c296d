//! Does the same work on many bodies, on several threads if there is enough of it.
//!
//! The work on one body sees no other, so only the order in which constants are interned depends on the threads. No
//! pass lets that order show.

use std::cmp::Reverse;
use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};
use std::thread;

use groat_ir::{Body, Func, Module};

use crate::context::Context;

/// A thread is started for at least this many blocks.
const BLOCKS_PER_THREAD: usize = 400;

/// Lends `change` the body of each of `functions` beside the rest of the module, in which those have none meanwhile.
/// The results are in the order of the functions.
pub(crate) fn edit_each<R: Send>(
    module: &mut Module,
    context: &Context,
    functions: &[Func],
    change: impl Fn(&Module, &mut Body) -> R + Sync,
) -> Vec<R> {
    let lend = |&func: &Func| (func, module[func].body.take().expect("only a function with code is edited"), None);
    let mut jobs: Vec<(Func, Body, Option<R>)> = functions.iter().map(lend).collect();
    let worthwhile = jobs.iter().map(|(_, body, _)| body.blocks().len()).sum::<usize>() / BLOCKS_PER_THREAD;
    let allowed = || context.options().threads.or_else(|| thread::available_parallelism().ok());
    let threads =
        if worthwhile > 1 { allowed().map_or(1, NonZeroUsize::get).min(worthwhile).min(jobs.len()) } else { 1 };

    // The largest go first, so that no thread is left with one at the end.
    let mut queue = Vec::from_iter(&mut jobs);
    queue.sort_by_key(|(_, body, _)| Reverse(body.blocks().len().ilog2()));
    let queue = Mutex::new(queue.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let work = || std::iter::from_fn(next).for_each(|(_, body, result)| *result = Some(change(module, body)));
    thread::scope(|scope| {
        // The share of a thread that cannot be started falls to the others.
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });

    let give_back = |(func, body, result): (Func, Body, Option<R>)| {
        module[func].body = Some(body);
        result
    };
    jobs.into_iter().filter_map(give_back).collect()
}
