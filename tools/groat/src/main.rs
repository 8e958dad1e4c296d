//! The `groat` tool.

fn main() {}
