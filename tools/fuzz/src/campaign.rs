//! Hands seeds to the workers, shrinks what fails, and sums up.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use groat::reduce::reduce;
use indicatif::{ProgressBar, ProgressStyle};

use crate::check::{Failure, located_text};
use crate::corpus::Corpus;
use crate::trial::{BATCH, Trial, trials};
use crate::worker::{Request, Verdict, Worker};
use crate::{Cli, world};

/// The processor time after which one program's trials count as hung.
const HANG_SECONDS: u32 = 20;

/// The same while shrinking, when there is one trial and most candidates may hang.
const SHRINKING_HANG_SECONDS: u32 = 2;

/// The same for a whole batch, not counting the C compiler's time.
const BATCH_HANG_SECONDS: u32 = 120;

/// How often each event happened. A tab parts its heading from its name.
type Tally = BTreeMap<String, u64>;

struct Campaign<'a> {
    cli: &'a Cli,
    corpus: &'a Corpus,
    first_seed: u64,
    deadline: Option<Instant>,
    /// How many batches have been handed out.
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
    fn is_over(&self) -> bool {
        let is_late = self.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        is_late || self.failures.load(Ordering::Relaxed) >= self.cli.failures
    }

    /// The seeds of the next batch. The first and the last may be short.
    fn next_batch(&self) -> Option<impl Iterator<Item = u64>> {
        let (number, skipped) = (self.started.fetch_add(1, Ordering::Relaxed), self.first_seed % BATCH);
        let [start, end] = [number, number + 1].map(|number| (number * BATCH).saturating_sub(skipped));
        let offsets = start..end.min(self.cli.programs.unwrap_or(u64::MAX));
        (!offsets.is_empty() && !self.is_over()).then(|| offsets.map(|offset| self.first_seed.wrapping_add(offset)))
    }

    fn job(&self) -> io::Result<Tally> {
        let (mut worker, mut tally) = (Worker::default(), Tally::new());
        while let Some(seeds) = self.next_batch() {
            let (mut events, mut deferred) = (Vec::new(), Vec::new());
            for seed in seeds.take_while(|_| !self.is_over()) {
                if let Some((passed, later)) = self.check(&mut worker, seed, None)? {
                    events.extend(passed);
                    deferred.extend(later.map(|trial| (seed, trial)));
                }
                self.progress.inc(1);
            }
            events.extend(self.finish_batch(&mut worker, &deferred)?);
            events.into_iter().for_each(|event| *tally.entry(event).or_default() += 1);
        }
        Ok(tally)
    }

    /// Gives what a [`Verdict::Passed`] holds, or reports the failure.
    fn check(
        &self,
        worker: &mut Worker,
        seed: u64,
        trial: Option<usize>,
    ) -> io::Result<Option<(Vec<String>, Option<usize>)>> {
        match worker.check(Request { seed, text: None, trial, seconds: HANG_SECONDS })? {
            Verdict::Passed(events, deferred) => Ok(Some((events, deferred))),
            Verdict::Failed(trial, failure) => self.fail(self.report(worker, seed, trial, failure)?).map(|()| None),
        }
    }

    /// Runs the trials that were put off, and gives the events. Any that the batch does not clear is repeated alone.
    fn finish_batch(&self, worker: &mut Worker, deferred: &[(u64, usize)]) -> io::Result<Vec<String>> {
        let mut outcomes: HashMap<_, _> = worker.drain(BATCH_HANG_SECONDS)?.into_iter().collect();
        let (mut events, mut unexplained, mut has_culprit) = (Vec::new(), None, false);
        for &(seed, trial) in deferred {
            match outcomes.remove(&seed) {
                Some(Ok(passed)) => events.extend(passed),
                _ if self.failures.load(Ordering::Relaxed) >= self.cli.failures => return Ok(events),
                outcome => {
                    let alone = self.check(worker, seed, Some(trial))?;
                    has_culprit |= alone.is_none();
                    events.extend(alone.map(|_| "runs on\tc outside a batch".into()));
                    unexplained = unexplained.or(outcome.and_then(Result::err).map(|failure| (seed, failure)));
                }
            }
        }
        if let Some((seed, Failure { kind, detail })) = unexplained.filter(|_| !has_culprit) {
            let (first, count) = (deferred[0].0, deferred[deferred.len() - 1].0 - deferred[0].0 + 1);
            let heading = format!("seed {seed}: {kind}, only in the batch of --seed {first} --programs {count}");
            self.fail(commented([&*heading].into_iter().chain(detail.lines())))?;
        }
        Ok(events)
    }

    fn fail(&self, report: String) -> io::Result<()> {
        self.failures.fetch_add(1, Ordering::Relaxed);
        self.progress.suspend(|| io::stdout().write_all(report.as_bytes()))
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
        if let Some(Trial::Run(run)) =
            trial.filter(|_| !self.cli.damage).map(|at| trials(seed, &self.cli.compilers).swap_remove(at))
        {
            let (input, args) = (world::STDIN.trim_end(), world::ARGS.join(" "));
            let compiler: String = run.backend.c_compiler.iter().map(|command| format!("CC='{command}' ")).collect();
            lines.push(format!("on {}, as in: echo {input} | {compiler}groat run FILE {run} -- {args}", run.executor));
        }
        Ok(format!("{}{}\n", commented(lines.iter().map(String::as_str)), shrunk.unwrap_or_default()))
    }
}

fn commented<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("// {line}\n")).collect()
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
