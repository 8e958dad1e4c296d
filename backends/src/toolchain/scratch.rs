//! Temporary folders that go even if this process is killed, with the tools that were working in them.
//!
//! A library must leave signals to its host. So each folder has a janitor: a shell that waits on a pipe from this
//! process, and cleans up if that closes. The tools run in the janitor's process group.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// A dying compiler may add a file while the folder is being emptied.
const JANITOR: &str = r#"trap '' TERM; read line; kill 0; command -p rm -rf -- "$0" 2>&- || command -p rm -rf -- "$0""#;

pub(crate) struct Scratch {
    folder: TempDir,
    janitor: Child,
}

impl Scratch {
    pub(crate) fn within(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix(".groat").tempdir_in(parent)?;
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR]).arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
        Ok(Self { janitor: janitor.spawn()?, folder })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Makes a command end if this process does.
    pub(super) fn adopt<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.process_group(self.janitor.id().cast_signed())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // It can only fail to be killed if it has gone already.
        let _ = self.janitor.kill().and_then(|()| self.janitor.wait());
    }
}
