//! The tests in Rust that span crates. They share one binary, as each costs a link.

mod c_interop;
mod embedding;
mod ml;
mod plugin;
mod project;
