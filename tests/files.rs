//! Runs each IR file under `files/` and `examples/` as `groat test` does, with `insta` keeping the snapshots.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;

use groat::Driver;
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut trials = Vec::new();
    for (folder, hidden) in [("files", "files"), ("../examples", "..")] {
        for path in groat::test_files(Path::new(folder))? {
            trials.push(Trial::test(path.strip_prefix(hidden)?.display().to_string(), move || check(&path)));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn check(path: &Path) -> Result<(), Failed> {
    let Some(ir) = Driver::new().check_file(path)? else { return Ok(()) };
    let name = path.file_stem().ok_or("the file has no name")?.to_string_lossy();
    let folder = std::path::absolute(path.with_file_name(""))?;
    insta::with_settings!({ snapshot_path => folder, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(&*name, ir, "optimized IR");
    });
    Ok(())
}
