//! Runs the driver and the C toolchain on files in a temporary folder.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

pub(crate) const BACKENDS: [&str; 2] = ["c", "cranelift"];

/// The plugin is the driver, and more.
pub(crate) const DRIVER: &str = env!("CARGO_BIN_EXE_example-plugin");

/// A file of `tests/c-interop`.
pub(crate) fn fixture(name: &str) -> String {
    fs::read_to_string(format!("c-interop/{name}")).unwrap()
}

/// A folder in which commands run.
pub(crate) struct Project(TempDir);

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(directory.path().join(name), text).unwrap());
        Self(directory)
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    /// Runs a command line whose words are split at spaces. As in a shell, any `NAME=VALUE` come first.
    pub(crate) fn attempt(&self, line: &str) -> Output {
        let mut words = line.split_whitespace().peekable();
        let variables: Vec<_> =
            std::iter::from_fn(|| words.next_if(|word| word.contains('='))?.split_once('=')).collect();
        let tool = words.next().unwrap();
        let mut command = match tool {
            "groat" | "plugin" => Command::new(DRIVER),
            _ if self.path(tool).is_file() => Command::new(self.path(tool)),
            _ => Command::new(tool),
        };
        command.args(words).envs(variables).current_dir(&self.0);
        command.output().unwrap_or_else(|cause| panic!("cannot run `{tool}`: {cause}"))
    }

    pub(crate) fn run(&self, line: &str) -> String {
        let output = self.attempt(line);
        assert!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        String::from_utf8(output.stdout).unwrap()
    }

    pub(crate) fn fail(&self, line: &str, status: i32) -> String {
        let output = self.attempt(line);
        assert_eq!(output.status.code(), Some(status), "`{line}`: {output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }
}
