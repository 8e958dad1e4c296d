//! Runs one executable, and finds what that cost.

use std::fs::File;
use std::io::{self, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use crate::kernel::Kernel;
use crate::{Result, cannot};

pub(crate) struct Run {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// User and system CPU time.
    pub(crate) seconds: f64,
    pub(crate) elapsed_seconds: f64,
    pub(crate) peak_bytes: u64,
}

impl Run {
    /// The count that a program built with `--stats` prints.
    pub(crate) fn allocations(&self) -> Result<u64> {
        let count = self.stderr.lines().find_map(|line| line.strip_prefix("allocations: "));
        Ok(count.ok_or("it printed no count of allocations")?.parse()?)
    }

    fn require(self, status: ExitStatus) -> Result<Self> {
        if status.success() {
            Ok(self)
        } else {
            Err(format!("it ended with {status}\n{}", self.stderr).trim_end().into())
        }
    }
}

/// Runs a kernel to a successful end, with its `.in` file as input if it has one.
pub(crate) fn run(executable: &Path, kernel: &Kernel, size: u64) -> Result<Run> {
    let input = kernel.file("in");
    let input = if input.exists() { File::open(&input).map_err(cannot("read", &input))?.into() } else { Stdio::null() };
    measure(Command::new(executable).arg(size.to_string()).stdin(input))
        .map_err(|error| format!("at size {size} {error}").into())
}

/// Runs a command to a successful end.
pub(crate) fn measure(command: &mut Command) -> Result<Run> {
    let (status, run) = attempt(command)?;
    run.require(status)
}

/// The same, unless it needs more than this much CPU time.
pub(crate) fn measure_within(command: &mut Command, seconds: u64) -> Result<Option<Run>> {
    let limit = libc::rlimit { rlim_cur: seconds, rlim_max: seconds };
    // SAFETY: the child makes one system call.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_CPU, &limit) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    };
    let (status, run) = attempt(command)?;
    let was_stopped = status.signal() == Some(libc::SIGKILL) && run.seconds.round() as u64 >= seconds;
    (!was_stopped).then(|| run.require(status)).transpose()
}

fn attempt(command: &mut Command) -> Result<(ExitStatus, Run)> {
    let [stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?];
    let start = Instant::now();
    let child = command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn();
    let (status, usage) = wait(child.map_err(cannot("run", command.get_program().as_ref()))?.id())?;
    let run = Run {
        elapsed_seconds: start.elapsed().as_secs_f64(),
        seconds: [usage.ru_utime, usage.ru_stime]
            .map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6)
            .iter()
            .sum(),
        peak_bytes: usage.ru_maxrss as u64 * 1024,
        stdout: contents(stdout)?,
        stderr: contents(stderr)?,
    };
    Ok((status, run))
}

fn wait(child: u32) -> io::Result<(ExitStatus, libc::rusage)> {
    // SAFETY: an `rusage` holds only integers.
    let (mut status, mut usage) = (0, unsafe { std::mem::zeroed() });
    // SAFETY: both pointers are to locals.
    if unsafe { libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage) } < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok((ExitStatus::from_raw(status), usage))
}

fn contents(mut file: File) -> io::Result<String> {
    file.rewind()?;
    io::read_to_string(file)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::variant::{Variant, Workshop};

    #[test]
    fn a_baseline_is_built_and_run_on_its_input() {
        let (root, folder) = (Path::new("kernels"), tempfile::tempdir().unwrap());
        assert!(Kernel::load(root, &["missing".into()]).is_err());
        let kernel = &Kernel::load(root, &["machine".into()]).unwrap()[0];
        let workshop = Workshop { tools: folder.path().into(), folder: folder.path().into(), flags: &[] };
        let measured = run(&workshop.build(kernel, &Variant::C, false).unwrap(), kernel, kernel.small).unwrap();
        assert_eq!(measured.stdout, kernel.expected);
        assert!(measured.peak_bytes > 100_000);
        assert!(run(Path::new("false"), kernel, 1).is_err_and(|error| error.to_string().contains("exit status: 1")));
    }
}
