//! The ways in which running code can end without a result.

use std::io;

/// Why a call into a guest gave no result. A trap or an exception is shown as a standalone program would print it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The program trapped. This is the message, then ` at FILE:LINE:COLUMN` where the place is known.
    #[error("trap: {0}")]
    Trap(String),
    /// An exception with this tag reached `main` or an export.
    #[error("uncaught exception: {0}")]
    Uncaught(String),
    /// An export called `exit`.
    #[error("the program exited with status {0}")]
    Exit(i32),
    /// The interpreter used up its fuel.
    #[error("out of fuel")]
    OutOfFuel,
    /// The interpreter met this trap at an instruction that is marked `unchecked`, so whatever marked it is wrong.
    #[error("false `unchecked` mark: {0}")]
    Unchecked(String),
    /// One of the host's streams failed.
    #[error("cannot use a standard stream: {0}")]
    Stream(io::ErrorKind),
    /// The host asked for something that cannot be: a missing export or extern, a wrong signature, a stray handle.
    #[error("{0}")]
    Misuse(String),
}

impl Failure {
    /// A trap, as a host function reports an error of its own.
    pub fn trap(message: impl Into<String>) -> Self {
        Self::Trap(message.into())
    }

    /// What this becomes when a host function returns it, since an extern never throws.
    pub(super) fn uncatchable(self) -> Self {
        match self {
            Self::Uncaught(_) | Self::Misuse(_) => Self::Trap(self.to_string()),
            _ => self,
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Stream(error.kind())
    }
}
