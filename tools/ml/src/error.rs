//! Positions in the source, and errors at them.

/// How deeply expressions, patterns, types and modules may nest. The later stages recurse over all four.
pub(crate) const NESTING_LIMIT: u32 = 4096;

/// A source file: one of the prelude's, or the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FileId(pub(crate) u8);

/// Where a token starts. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pos {
    pub(crate) file: FileId,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

/// The first fault in a program.
#[derive(Debug)]
pub(crate) struct Error {
    pub(crate) pos: Pos,
    pub(crate) message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Pos {
    pub(crate) fn error(self, message: impl Into<String>) -> Error {
        Error { pos: self, message: message.into() }
    }

    pub(crate) fn fail<T>(self, message: impl Into<String>) -> Result<T> {
        Err(self.error(message))
    }

    /// Refuses valid OCaml that is outside the subset. `features` is a plural.
    pub(crate) fn unsupported<T>(self, features: &str) -> Result<T> {
        self.fail(format!("{features} are not supported"))
    }
}
