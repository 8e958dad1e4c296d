//! The tests in Rust that span crates. They share one binary, as each costs a link.

mod bril;
mod c_interop;
mod cranelift;
mod embedding;
mod manual;
mod ml;
mod plugin;
mod project;
