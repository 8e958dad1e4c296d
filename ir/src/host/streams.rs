//! A program's standard streams.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The streams of a [`Host`](super::Host), with one method for each intrinsic that uses them.
pub struct Streams {
    pub(super) input: Box<dyn BufRead>,
    pub(super) output: Box<dyn Write>,
    pub(super) errors: Box<dyn Write>,
}

impl Default for Streams {
    fn default() -> Self {
        Self { input: Box::new(io::empty()), output: Box::new(io::sink()), errors: Box::new(io::sink()) }
    }
}

impl Streams {
    /// Writes to standard output.
    pub fn print(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.output.write_all(bytes)
    }

    /// Flushes standard output, then writes to standard error.
    pub fn print_error(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.flush()?;
        self.errors.write_all(bytes)
    }

    /// Flushes standard output.
    pub fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }

    /// The next byte of standard input. As in C, an error reads as its end.
    pub fn read_byte(&mut self) -> Option<u8> {
        let mut byte = [0];
        self.input.read_exact(&mut byte).ok().map(|()| byte[0])
    }
}

/// A stream that keeps what is written. Its clones share that.
#[derive(Clone, Debug, Default)]
pub struct Capture(Arc<Mutex<Vec<u8>>>);

impl Capture {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Removes and gives what has been written.
    pub fn take(&self) -> Vec<u8> {
        std::mem::take(&mut self.bytes())
    }

    /// [`take`](Capture::take), with anything that is not UTF-8 replaced.
    pub fn take_text(&self) -> String {
        String::from_utf8_lossy(&self.take()).into_owned()
    }

    fn bytes(&self) -> MutexGuard<'_, Vec<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Capture {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
