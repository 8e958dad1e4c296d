//! Checks programs in a child process, so that a panic, a crash or a hang is one more kind of failure.
//!
//! Each message is a line of JSON. The child names each trial before it starts it, and ends with a verdict. It keeps
//! what it has put off for a batch until it is told to drain that, or dies.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Cli;
use crate::batch::{self, Member, Outcome};
use crate::check::{self, Checked, Failure, Subject};
use crate::corpus::{Corpus, Source};
use crate::trial::{Executor, Trial, trials};

/// What to check.
pub(crate) struct Request<'a> {
    pub(crate) seed: u64,
    /// The program, if it is not the seed's.
    pub(crate) text: Option<&'a str>,
    /// The one trial to carry out. Without one it is all of them, with that through C put off for a batch.
    pub(crate) trial: Option<usize>,
    /// The processor time after which the check counts as hung.
    pub(crate) seconds: u32,
}

pub(crate) enum Verdict {
    /// The events to count, and the position of a trial that was put off.
    Passed(Vec<String>, Option<usize>),
    /// The position of the trial, unless the program failed before its first.
    Failed(Option<usize>, Failure),
}

/// The parent's end. It starts a child when it has none.
#[derive(Default)]
pub(crate) struct Worker {
    child: Option<(Child, BufReader<ChildStdout>)>,
}

impl Worker {
    fn start() -> io::Result<(Child, BufReader<ChildStdout>)> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--worker").args(std::env::args_os().skip(1));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let replies = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok((child, replies))
    }

    pub(crate) fn check(&mut self, Request { seed, text, trial, seconds }: Request) -> io::Result<Verdict> {
        let (mut child, mut replies) = self.child.take().map_or_else(Self::start, Ok)?;
        send(&mut child, json!({ "seed": seed, "text": text, "trial": trial, "seconds": seconds }))?;
        let mut current = None;
        while let Some(line) = (&mut replies).lines().next() {
            let reply: Value = serde_json::from_str(&line?)?;
            match decode(&reply) {
                Some(Ok(events)) => {
                    self.child = Some((child, replies));
                    return Ok(Verdict::Passed(events, position(&reply["deferred"])));
                }
                Some(Err(failure)) => {
                    // Whatever went wrong may have damaged the process.
                    child.kill()?;
                    child.wait()?;
                    return Ok(Verdict::Failed(current, failure));
                }
                None => current = position(&reply["trial"]),
            }
        }
        let status = child.wait()?;
        let failure = match status.signal() {
            Some(libc::SIGPROF) => Failure::new("hang", format!("no verdict after {seconds} s of processor time")),
            _ => Failure::new("crash", status),
        };
        Ok(Verdict::Failed(current, failure))
    }

    /// Runs the batch. A seed has no outcome if the child that held it has died.
    pub(crate) fn drain(&mut self, seconds: u32) -> io::Result<Vec<Outcome>> {
        let Some((mut child, mut replies)) = self.child.take() else { return Ok(Vec::new()) };
        send(&mut child, json!({ "drain": true, "seconds": seconds }))?;
        let reply: Value = (&mut replies)
            .lines()
            .next()
            .map_or(Ok(Value::Null), |line| io::Result::Ok(serde_json::from_str(&line?)?))?;
        let Some(outcomes) = reply.as_array() else { return child.wait().map(|_| Vec::new()) };
        self.child = Some((child, replies));
        Ok(outcomes.iter().filter_map(|outcome| outcome[0].as_u64().zip(decode(&outcome[1]))).collect())
    }
}

fn send(child: &mut Child, request: Value) -> io::Result<()> {
    child.stdin.as_mut().expect("it is piped").write_all(format!("{request}\n").as_bytes())
}

fn position(value: &Value) -> Option<usize> {
    value.as_u64().map(|position| position as usize)
}

fn encode(result: Checked<Vec<String>>) -> Value {
    match result {
        Ok(events) => json!({ "passed": events }),
        Err(Failure { kind, detail }) => json!({ "failed": kind, "detail": detail }),
    }
}

fn decode(reply: &Value) -> Option<Checked<Vec<String>>> {
    let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match reply["passed"].as_array() {
        Some(events) => Some(Ok(events.iter().map(string).collect())),
        None => Some(Err(Failure::new(reply["failed"].as_str()?, string(&reply["detail"])))),
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Some((mut child, _)) = self.child.take() {
            // Waiting closes its input, at which it ends.
            let _ = child.wait();
        }
    }
}

/// The child's end.
pub(crate) fn serve(cli: &Cli, corpus: &Corpus) -> io::Result<()> {
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        reply(json!({ "failed": format!("panic at {place}"), "detail": panic.payload_as_str() }));
    }));
    let mut members = Vec::new();
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let number = |name: &str| request[name].as_u64();
        limit_processor_time(number("seconds").unwrap_or(0));
        if request["drain"] == true {
            let outcomes = batch::run(std::mem::take(&mut members));
            reply(outcomes.into_iter().map(|(seed, result)| json!([seed, encode(result)])).collect());
            continue;
        }
        let (seed, mut deferred) = (number("seed").unwrap_or(0), None);
        let mut verdict =
            encode(check(cli, corpus, seed, request["text"].as_str(), position(&request["trial"]), &mut deferred));
        if let Some((position, member)) = deferred {
            verdict["deferred"] = position.into();
            members.push(member);
        }
        reply(verdict);
    }
    Ok(())
}

fn reply(message: Value) {
    // If the parent has gone, the next read ends this process.
    let _ = io::stdout().write_all(format!("{message}\n").as_bytes());
}

/// Ends this process with `SIGPROF` once it has used this much more time. A busy machine does not hasten that.
pub(crate) fn limit_processor_time(seconds: u64) {
    let time = |seconds| libc::timeval { tv_sec: seconds as libc::time_t, tv_usec: 0 };
    let timer = libc::itimerval { it_interval: time(0), it_value: time(seconds) };
    // SAFETY: the call only reads `timer`.
    unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) };
}

fn check(
    cli: &Cli,
    corpus: &Corpus,
    seed: u64,
    text: Option<&str>,
    only: Option<usize>,
    deferred: &mut Option<(usize, Member)>,
) -> Checked<Vec<String>> {
    if cli.damage {
        let source = corpus.damaged(seed);
        reply(json!({ "trial": 0 }));
        return check::damaged(&Source { text: text.map_or(source.text, String::from), name: source.name }, seed);
    }
    let module = text.map_or_else(|| corpus.program(seed), |text| groat_ir::parse("fuzz", text));
    let module = module.map_err(|error| Failure::new("unreadable program", error))?;
    let mut subject = Subject::new(&module)?;
    for (position, trial) in trials(seed, &cli.compilers).iter().enumerate() {
        let is_wanted = !matches!(trial, Trial::Run(run) if !cli.executors.contains(&run.executor));
        if only.map_or(is_wanted, |only| only == position) {
            reply(json!({ "trial": position }));
            match trial {
                Trial::Run(run) if run.executor == Executor::C && only.is_none() => {
                    *deferred = subject.defer(seed, run)?.map(|member| (position, member));
                }
                _ => subject.check(trial)?,
            }
        }
    }
    Ok(subject.events)
}
