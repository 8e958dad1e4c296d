//! Groat's C and Cranelift backends, and their runtime.
//!
//! A [`Backend`] compiles the [`Program`](groat_passes::lowered::Program) that `groat_passes::lower` makes of a module.

mod backend;
#[cfg(feature = "c")]
mod c;
mod runtime;
mod toolchain;

pub use backend::{Artifact, Backend, Error, Options};
#[cfg(feature = "c")]
pub use c::C;
