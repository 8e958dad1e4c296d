//! Tests that are IR files. Each holds its own expectations, as `//@` comments.

mod bless;
mod check;
mod directives;
mod execute;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, io, thread};

use groat_ir::Diagnostic;
use indicatif::ProgressBar;

use self::check::Test;
use crate::{Driver, FAILED, cli, output};

/// The `.groat` files in a folder and below it, in order. A path that is not a folder is taken as it is.
pub fn test_files(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !fs::metadata(path)?.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut files, mut folders) = (Vec::new(), vec![path.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else if entry.path().extension().is_some_and(|extension| extension == "groat") {
                files.push(entry.path());
            }
        }
    }
    files.sort();
    Ok(files)
}

impl Driver {
    /// Runs a test file as `groat test` does, apart from comparing its snapshot.
    ///
    /// If the file asks for a snapshot, this gives the optimized IR, for a harness such as `insta` to keep.
    pub fn check_file(&self, path: &Path) -> Result<Option<String>, Diagnostic> {
        let test = Test::open(self, path)?;
        let observed = test.observe()?;
        test.judge(&observed)?;
        Ok(test.directives.snapshot.then_some(observed.ir))
    }

    pub(crate) fn test_command(&self, args: &cli::Test) -> Result<u8, Diagnostic> {
        let mut files = Vec::new();
        for path in &args.paths {
            let unreadable = |cause| Diagnostic::error(format!("cannot read `{}`: {cause}", path.display()));
            files.extend(test_files(path).map_err(unreadable)?);
        }
        if files.is_empty() {
            return Err(Diagnostic::error("there are no `.groat` files to test"));
        }
        let (progress, queue) = (ProgressBar::new(files.len() as u64), Mutex::new(files.iter()));
        let work = || -> Vec<(&PathBuf, Diagnostic)> {
            let taken = std::iter::from_fn(|| queue.lock().ok()?.next()).inspect(|_| progress.inc(1));
            taken.filter_map(|file| Some((file, self.test_file(file, args.bless).err()?))).collect()
        };
        let mut failures: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> =
                (0..thread::available_parallelism().map_or(1, NonZero::get)).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        progress.finish_and_clear();
        failures.sort_by_key(|&(file, _)| file);
        let colour = output::wants_colour(&io::stdout());
        let shown =
            failures.iter().map(|(file, error)| format!("FAILED {}\n{}\n\n", file.display(), error.render(colour)));
        let summary = format!("{} passed, {} failed\n", files.len() - failures.len(), failures.len());
        output::write(None, shown.chain([summary]).collect::<String>().as_bytes())?;
        Ok(if failures.is_empty() { 0 } else { FAILED })
    }

    fn test_file(&self, path: &Path, bless: bool) -> Result<(), Diagnostic> {
        let mut test = Test::open(self, path)?;
        let observed = test.observe()?;
        if bless
            && let text = bless::blessed(&test, &observed)
            && text != test.text
        {
            output::write(Some(path), text.as_bytes())?;
            test = Test::open(self, path)?;
        }
        test.judge(&observed)?;
        if test.directives.snapshot {
            check_snapshot(&path.with_extension("snap"), &observed.ir, bless)
        } else {
            Ok(())
        }
    }
}

/// Compares IR with a snapshot file, which has the form that `insta` keeps: a header between two `---`, then the text.
fn check_snapshot(path: &Path, ir: &str, bless: bool) -> Result<(), Diagnostic> {
    let file = fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    let kept = format!("{}\n", file.split_once("\n---\n").map_or("", |(_, text)| text.trim_end()));
    if kept == ir {
        Ok(())
    } else if bless {
        output::write(Some(path), format!("---\nexpression: optimized IR\n---\n{ir}").as_bytes())
    } else {
        let error = Diagnostic::error(format!("the optimized IR differs from `{}`", path.display()));
        Err(error.note(output::diff(&kept, ir, false)).note("`groat test --bless` accepts the new IR"))
    }
}
