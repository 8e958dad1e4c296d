//! Shares a list of jobs among threads.

use std::num::NonZeroUsize;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::{Error, Options};

/// Does the jobs on at most `worthwhile` threads, and gives their results in order. They are started in order too, and
/// none is started once one has failed. Each thread has a `scratch` of its own.
pub(crate) fn run<Job: Sync, Scratch, Done: Send>(
    options: &Options,
    worthwhile: usize,
    jobs: &[Job],
    scratch: impl Fn() -> Scratch + Sync,
    work: impl Fn(&mut Scratch, &Job) -> Result<Done, Error> + Sync,
) -> Result<Vec<Done>, Error> {
    let next = AtomicUsize::new(0);
    let share = || {
        let (mut scratch, mut done) = (scratch(), Vec::new());
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(job) = jobs.get(position) else { return Ok::<_, Error>(done) };
            let result = work(&mut scratch, job).inspect_err(|_| next.store(jobs.len(), Ordering::Relaxed))?;
            done.push((position, result));
        }
    };
    let allowed = || options.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let threads = if worthwhile > 1 { allowed().min(worthwhile).min(jobs.len()) } else { 1 };
    thread::scope(|scope| {
        // The share of a thread that cannot be started falls to the others.
        let others: Vec<_> = (1..threads).flat_map(|_| thread::Builder::new().spawn_scoped(scope, share)).collect();
        let mut done = share()?;
        for other in others {
            done.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic))?);
        }
        done.sort_by_key(|&(position, _)| position);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    })
}
