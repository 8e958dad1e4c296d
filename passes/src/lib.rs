//! Groat's analyses, optimizations and lowering.

mod lower;
pub mod lowered;

pub use lower::{DynEncoding, LowerError, LowerOptions};
