//! Groat's analyses, optimizations and lowering.
