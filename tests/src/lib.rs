//! Tests that span Groat's crates.

/// The programs on these pages of the manual run as documentation tests.
#[cfg(doctest)]
#[doc = include_str!("../../docs/builder.md")]
#[doc = include_str!("../../docs/embedding.md")]
struct Manual;
