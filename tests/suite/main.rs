//! The tests in Rust that span crates. They share one binary, as each costs a link.

mod bril;
mod c_interop;
mod c_text;
mod collector;
mod cranelift;
mod cutoffs;
mod depth;
mod embedding;
mod encodings;
mod entries;
mod explanations;
#[path = "../../examples/fusion/fuse_concat.rs"]
mod fusion;
mod layers;
mod layouts;
mod manual;
mod marks;
mod ml;
mod names;
mod plugin;
mod project;
mod released;
mod roots;
mod safety;
mod signals;
mod size;
mod space;
mod streams;
mod toolkit;
mod walkthrough;
