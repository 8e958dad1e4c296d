//! Tests that span Groat's crates.
