//! What a client can tune.

use std::num::NonZeroUsize;

use super::DynEncoding;

/// How to run a pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether to verify the module after each pass, and so name a pass that breaks it.
    pub verify_each: bool,
    /// How many passes to run before skipping the rest, for bisecting. `monomorphize` always runs, and does not count.
    pub pass_limit: Option<usize>,
    /// The encoding that the module will be lowered with. Any other still runs it correctly.
    pub dyn_encoding: DynEncoding,
    /// The [`small_int_bits`](crate::LowerOptions::small_int_bits) that it will be lowered with. Only remarks depend on it.
    pub small_int_bits: u32,
    /// The limits on code growth and on the width of unboxed values.
    pub budgets: Budgets,
    /// The most threads that work on functions, which do not change the result. The default is one for each processor.
    pub threads: Option<NonZeroUsize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            verify_each: false,
            pass_limit: None,
            dyn_encoding: DynEncoding::default(),
            small_int_bits: 61,
            budgets: Budgets::default(),
            threads: None,
        }
    }
}

/// Declares each budget once, with its name on the command line and its default.
macro_rules! budgets {
    ($($(#[doc = $doc:literal])+ $field:ident: $name:literal = $default:literal,)*) => {
        /// The limits on code growth and on the width of unboxed values. Each refusal leaves a remark.
        ///
        /// Sizes count instructions and terminators.
        #[derive(Clone, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Budgets {
            $($(#[doc = $doc])+ pub $field: usize,)*
        }

        impl Default for Budgets {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        impl Budgets {
            /// The name of each budget, with what it limits.
            pub const NAMES: &[(&str, &str)] = &[$(($name, concat!($($doc),+).trim_ascii()),)*];

            /// The budget of this name.
            pub fn by_name(&mut self, name: &str) -> Option<&mut usize> {
                match name {
                    $($name => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

budgets! {
    /// How many times `-O2` may repeat its main passes.
    rounds: "rounds" = 4,
    /// How many times one pass may repeat a step on its own results, such as removing one layer of boxes.
    repeats: "repeats" = 12,
    /// How far a search follows one value through a function, in blocks and instructions.
    search_length: "search-length" = 500,
    /// How much code all passes together may add by copying for one function, as a percentage of its size plus 2,000.
    growth: "growth" = 100,
    /// The size up to which a function is inlined at every call.
    inline_size: "inline-size" = 24,
    /// The size past which a function takes in no larger callee and no copy of a loop.
    function_size: "function-size" = 3000,
    /// The words past which inlining does not enlarge the stack frame of a recursive function.
    recursive_frame: "recursive-frame" = 12,
    /// The size of the largest function or loop that is copied to specialize it.
    clone_size: "clone-size" = 1000,
    /// How many specialized copies one function may have, apart from those for known closures.
    clones: "clones" = 8,
    /// How many scalars may replace one argument or result.
    unboxed_width: "unboxed-width" = 12,
    /// How many functions or tags may reach a slot that becomes an enum.
    closed_cases: "closed-cases" = 8,
    /// The size of the largest thunk that is evaluated although it may never be forced.
    speculation_size: "speculation-size" = 20,
    /// The length of the longest array that may become SSA values.
    array_length: "array-length" = 16,
}
