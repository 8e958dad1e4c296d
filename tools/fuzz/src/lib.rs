//! A differential fuzzer for Groat.
