//! Hands seeds to the workers, shrinks what fails, and sums up.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use groat::reduce::reduce;
use indicatif::{ProgressBar, ProgressStyle};

use crate::check::{Failure, located_text};
use crate::corpus::Corpus;
use crate::trial::{Trial, trials};
use crate::worker::{Request, Verdict, Worker};
use crate::{Cli, world};

/// The processor time after which one program's trials count as hung.
const HANG_SECONDS: u32 = 20;

/// The same while shrinking, when there is one trial and most candidates may hang.
const SHRINKING_HANG_SECONDS: u32 = 2;

/// How often each event happened. A tab parts its heading from its name.
type Tally = BTreeMap<String, u64>;

struct Campaign<'a> {
    cli: &'a Cli,
    corpus: &'a Corpus,
    first_seed: u64,
    deadline: Option<Instant>,
    started: AtomicU64,
    failures: AtomicU64,
    progress: ProgressBar,
}

/// Says whether nothing failed.
pub(crate) fn run(cli: &Cli, corpus: &Corpus) -> io::Result<bool> {
    let (start, seconds) = (Instant::now(), cli.seconds.or(cli.programs.is_none().then_some(60)));
    let style = ProgressStyle::with_template("{pos} programs in {elapsed}").expect("the template is valid");
    let campaign = Campaign {
        cli,
        corpus,
        first_seed: cli.seed.unwrap_or_else(|| fastrand::u64(..1 << 40)),
        deadline: seconds.and_then(|seconds| start.checked_add(Duration::from_secs(seconds))),
        started: AtomicU64::new(0),
        failures: AtomicU64::new(0),
        progress: ProgressBar::no_length().with_style(style),
    };
    let jobs = cli.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let tallies = thread::scope(|scope| {
        let jobs: Vec<_> = (0..jobs).map(|_| scope.spawn(|| campaign.job())).collect();
        jobs.into_iter().map(|job| job.join().expect("only workers run what may panic")).collect::<io::Result<Vec<_>>>()
    })?;
    campaign.progress.finish_and_clear();

    let mut total = Tally::new();
    tallies.into_iter().flatten().for_each(|(event, count)| *total.entry(event).or_default() += count);
    let mut lines = BTreeMap::<&str, Vec<String>>::new();
    for (event, count) in &total {
        let (heading, name) = event.split_once('\t').unwrap_or((event, ""));
        lines.entry(heading).or_default().push(format!("{name} {count}"));
    }
    let mut out = io::stdout().lock();
    lines.iter().try_for_each(|(heading, counts)| writeln!(out, "{heading}: {}", counts.join(", ")))?;
    let (programs, failures) = (campaign.progress.position(), campaign.failures.into_inner());
    let time = start.elapsed().as_secs_f64();
    writeln!(out, "{programs} programs from seed {} in {time:.1} s: {failures} failed", campaign.first_seed)?;
    Ok(failures == 0)
}

impl Campaign<'_> {
    fn next_seed(&self) -> Option<u64> {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if is_late || self.failures.load(Ordering::Relaxed) >= self.cli.failures {
            return None;
        }
        let number = self.started.fetch_add(1, Ordering::Relaxed);
        self.cli.programs.is_none_or(|count| number < count).then(|| self.first_seed.wrapping_add(number))
    }

    fn job(&self) -> io::Result<Tally> {
        let (mut worker, mut tally) = (Worker::default(), Tally::new());
        while let Some(seed) = self.next_seed() {
            match worker.check(Request { seed, text: None, trial: None, seconds: HANG_SECONDS })? {
                Verdict::Passed(events) => events.into_iter().for_each(|event| *tally.entry(event).or_default() += 1),
                Verdict::Failed(trial, failure) => {
                    self.failures.fetch_add(1, Ordering::Relaxed);
                    let report = self.report(&mut worker, seed, trial, failure)?;
                    self.progress.suspend(|| io::stdout().write_all(report.as_bytes()))?;
                }
            }
            self.progress.inc(1);
        }
        Ok(tally)
    }

    /// The shrunk program, under comments that say what went wrong and how to see it again.
    fn report(&self, worker: &mut Worker, seed: u64, trial: Option<usize>, mut failure: Failure) -> io::Result<String> {
        self.progress.suspend(|| writeln!(io::stderr(), "seed {seed}: {}", failure.kind))?;
        let deadline = Instant::now().checked_add(Duration::from_secs(self.cli.shrink_seconds));
        let mut still_fails = |text: &str| {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return false;
            }
            match worker.check(Request { seed, text: Some(text), trial, seconds: SHRINKING_HANG_SECONDS }) {
                Ok(Verdict::Failed(at, found)) if (at, &found.kind) == (trial, &failure.kind) => failure = found,
                _ => return false,
            }
            true
        };
        // Before the first trial it may have been the generator that failed, which must not happen in this process.
        let shrunk = match trial.is_some() || self.corpus.file(seed).is_some() {
            true if self.cli.damage => Some(fewer_lines(&self.corpus.damaged(seed).text, still_fails)),
            true => (self.corpus.program(seed).ok())
                .map(|module| reduce(module, |module| still_fails(&located_text(module))).to_string()),
            false => None,
        };

        let file = self.corpus.file(seed).map(|file| format!(" in {}", file.name)).unwrap_or_default();
        let mut lines = vec![format!("seed {seed}: {}{file}", failure.kind)];
        lines.extend(failure.detail.lines().map(String::from));
        if let Some(Trial::Run(run)) = trial.filter(|_| !self.cli.damage).map(|at| trials(seed).swap_remove(at)) {
            let (input, args) = (world::STDIN.trim_end(), world::ARGS.join(" "));
            lines.push(format!("on {}, as in: echo {input} | groat run FILE {run} -- {args}", run.executor));
        }
        let comments: String = lines.iter().map(|line| format!("// {line}\n")).collect();
        Ok(format!("{comments}{}\n", shrunk.unwrap_or_default()))
    }
}

/// Shrinks text that may not parse, by leaving out ever shorter runs of lines.
fn fewer_lines(text: &str, mut still_fails: impl FnMut(&str) -> bool) -> String {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    for length in std::iter::successors(Some(lines.len().max(1)), |&length| (length > 1).then_some(length / 2)) {
        for start in (0..lines.len()).step_by(length).rev() {
            let rest = [&lines[..start], &lines[lines.len().min(start + length)..]].concat();
            if still_fails(&rest.concat()) {
                lines = rest;
            }
        }
    }
    lines.concat()
}
