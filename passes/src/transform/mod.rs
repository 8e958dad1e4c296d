//! The passes, one to a folder. Any of them may call on [`simplify`], and none on another: the pipeline combines them.

pub(crate) mod close;
pub(crate) mod escape;
pub(crate) mod flatten;
pub(crate) mod inline;
pub(crate) mod loops;
pub(crate) mod monomorphize;
pub(crate) mod preallocate;
pub(crate) mod simplify;
pub(crate) mod specialize;
pub(crate) mod strictness;
pub(crate) mod unroll;
pub(crate) mod version_loops;
pub(crate) mod worker_wrapper;
