//! Groat's typed SSA IR: builder, text format, verifier, interpreter and linker.
