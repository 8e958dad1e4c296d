//! Translates a verified, monomorphic module to the [lowered form](crate::lowered).

mod options;

pub use options::{DynEncoding, LowerError, LowerOptions};
