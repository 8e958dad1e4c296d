//! Groat's C and Cranelift backends, and their runtime.
