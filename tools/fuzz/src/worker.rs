//! Checks programs in a child process, so that a panic, a crash or a hang is one more kind of failure.
//!
//! Each message is a line of JSON. The child names each trial before it starts it, and ends with a verdict.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::Cli;
use crate::check::{self, Failure, Subject};
use crate::corpus::{Corpus, Source};
use crate::trial::{Trial, trials};

/// What to check.
pub(crate) struct Request<'a> {
    pub(crate) seed: u64,
    /// The program, if it is not the seed's.
    pub(crate) text: Option<&'a str>,
    /// The one trial to carry out, if not all.
    pub(crate) trial: Option<usize>,
    /// The processor time after which the check counts as hung.
    pub(crate) seconds: u32,
}

pub(crate) enum Verdict {
    /// The events to count.
    Passed(Vec<String>),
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
        let request = json!({ "seed": seed, "text": text, "trial": trial, "seconds": seconds });
        child.stdin.as_mut().expect("it is piped").write_all(format!("{request}\n").as_bytes())?;
        let mut current = None;
        while let Some(line) = (&mut replies).lines().next() {
            let reply: Value = serde_json::from_str(&line?)?;
            let string = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            if let Some(events) = reply["passed"].as_array() {
                self.child = Some((child, replies));
                return Ok(Verdict::Passed(events.iter().map(string).collect()));
            }
            if reply["failed"].is_string() {
                // Whatever went wrong may have damaged the process.
                child.kill()?;
                child.wait()?;
                return Ok(Verdict::Failed(current, Failure::new(string(&reply["failed"]), string(&reply["detail"]))));
            }
            current = reply["trial"].as_u64().map(|trial| trial as usize);
        }
        let status = child.wait()?;
        let failure = match status.signal() {
            Some(libc::SIGPROF) => Failure::new("hang", format!("no verdict after {seconds} s of processor time")),
            _ => Failure::new("crash", status),
        };
        Ok(Verdict::Failed(current, failure))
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
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let number = |name: &str| request[name].as_u64();
        limit_processor_time(number("seconds").unwrap_or(0));
        let only = number("trial").map(|trial| trial as usize);
        reply(match check(cli, corpus, number("seed").unwrap_or(0), request["text"].as_str(), only) {
            Ok(events) => json!({ "passed": events }),
            Err(Failure { kind, detail }) => json!({ "failed": kind, "detail": detail }),
        });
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
) -> Result<Vec<String>, Failure> {
    if cli.damage {
        let source = corpus.damaged(seed);
        reply(json!({ "trial": 0 }));
        return check::damaged(&Source { text: text.map_or(source.text, String::from), name: source.name }, seed);
    }
    let module = text.map_or_else(|| corpus.program(seed), |text| groat_ir::parse("fuzz", text));
    let module = module.map_err(|error| Failure::new("unreadable program", error))?;
    let mut subject = Subject::new(&module)?;
    for (position, trial) in trials(seed).iter().enumerate() {
        let is_wanted = !matches!(trial, Trial::Run(run) if !cli.executors.contains(&run.executor));
        if only.map_or(is_wanted, |only| only == position) {
            reply(json!({ "trial": position }));
            subject.check(trial)?;
        }
    }
    Ok(subject.events)
}
