//! Groat's C and Cranelift backends, and their runtime.
//!
//! A [`Backend`] compiles the [`Program`](groat_passes::lowered::Program) that `groat_passes::lower` makes of a module.

mod backend;
#[cfg(feature = "c")]
mod c;
#[cfg(feature = "cranelift")]
mod cranelift;
#[cfg(any(feature = "c", feature = "cranelift"))]
mod exports;
mod library;
#[cfg(any(feature = "c", feature = "cranelift"))]
mod parallel;
mod runtime;
mod toolchain;

pub use backend::{Artifact, Backend, Collector, Error, Options};
#[cfg(feature = "c")]
pub use c::{C, CUnit};
#[cfg(feature = "cranelift")]
pub use cranelift::{Cranelift, Jit, JitOptions};
pub use library::c_header;
pub use runtime::runtime_source;
