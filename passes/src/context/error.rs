//! The ways in which a pipeline can fail.

use groat_ir::{Diagnostic, Loc, Module};

/// Why a pipeline could not be made or run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No pass has this name.
    #[error("unknown pass `{name}`{}", .nearest.as_ref().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default())]
    UnknownPass {
        /// The name that was asked for.
        name: String,
        /// A similar name that exists.
        nearest: Option<String>,
    },
    /// The module is not valid, or is one that a pass cannot handle.
    #[error("{message}")]
    Refused {
        /// What is wrong with it.
        message: String,
        /// Where.
        loc: Loc,
    },
    /// A pass left a module that does not verify.
    #[error("the pass `{pass}` left invalid IR: {message}")]
    Broken {
        /// Its name.
        pass: String,
        /// What the verifier said.
        message: String,
        /// Where.
        loc: Loc,
    },
}

impl Error {
    /// The error with its place in `module`, ready to show.
    pub fn diagnostic(&self, module: &Module) -> Diagnostic {
        Diagnostic::error(self).at(module, self.loc())
    }

    /// The place in the frontend's source, if there is one.
    pub fn loc(&self) -> Loc {
        match self {
            Self::UnknownPass { .. } => Loc::UNKNOWN,
            Self::Refused { loc, .. } | Self::Broken { loc, .. } => *loc,
        }
    }
}
