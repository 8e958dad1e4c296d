//! A program's standard streams.

use std::io::{self, BufRead, Read, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Failure;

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
        self.errors.write_all(bytes)?;
        flush(&mut self.errors)
    }

    /// Flushes standard output.
    pub fn flush(&mut self) -> io::Result<()> {
        flush(&mut self.output)
    }

    /// Flushes standard output at the end of a call. Lost output is a failure, unless the call has one of its own.
    pub fn settle<T>(&mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        match (outcome, self.flush()) {
            (Ok(_) | Err(Failure::Exit(_)), Err(error)) => Err(error.into()),
            (outcome, _) => outcome,
        }
    }

    /// The next byte of standard input. An interrupted read is tried again.
    pub fn read_byte(&mut self) -> io::Result<Option<u8>> {
        (&mut self.input).bytes().next().transpose()
    }
}

/// Unlike `write_all`, a stream's `flush` need not try again when it is interrupted.
fn flush(stream: &mut dyn Write) -> io::Result<()> {
    loop {
        match stream.flush() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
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
