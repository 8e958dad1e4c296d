//! How a block ends. Calls are here too, so that all control flow is in one place.

use std::slice;

use crate::{Block, Case, Instance, Value, Values};

/// A transfer to a block of the same body.
///
/// The block's parameters receive what the terminator yields on this edge (a case's fields, a call's results or a
/// caught exception), and then `args`.
#[derive(Clone, Debug, PartialEq)]
pub struct Edge {
    /// The target.
    pub block: Block,
    /// The values of its trailing parameters.
    pub args: Vec<Value>,
}

impl Edge {
    /// An edge that passes `args`.
    pub fn new(block: Block, args: impl IntoIterator<Item = Value>) -> Self {
        Self { block, args: args.into_iter().collect() }
    }
}

impl From<Block> for Edge {
    fn from(block: Block) -> Self {
        Self { block, args: Vec::new() }
    }
}

/// What a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function or an extern.
    Direct(Instance),
    /// A closure.
    Closure(Value),
    /// A thunk, which takes no arguments. Forcing one from inside itself traps.
    Force(Value),
}

/// Where a call goes on.
#[derive(Clone, Debug, PartialEq)]
pub enum Continuation {
    /// To the caller's caller. A chain of such calls to functions and closures runs in constant stack.
    Tail,
    /// In this body.
    Next {
        /// Yields the results.
        next: Edge,
        /// Yields the thrown `dyn`. Without a handler, an exception leaves the function.
        handler: Option<Edge>,
    },
}

/// A call.
#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    /// What it runs.
    pub callee: Callee,
    /// The arguments.
    pub args: Values,
    /// Where it goes on.
    pub continuation: Continuation,
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Terminator {
    /// Goes to a block.
    Jump(Edge),
    /// Chooses by a `bool`.
    Branch {
        /// The `bool`.
        condition: Value,
        /// Taken when it is true.
        then: Edge,
        /// Taken when it is false.
        otherwise: Edge,
    },
    /// Chooses by an integer.
    Switch {
        /// The integer.
        value: Value,
        /// Distinct values, sign-extended from the integer's width.
        arms: Vec<(i64, Edge)>,
        /// Taken for any other value.
        default: Edge,
    },
    /// Chooses by the case of an enum or a `dyn`.
    Match {
        /// The enum or `dyn`.
        value: Value,
        /// Distinct cases. Each edge yields its case's fields.
        arms: Vec<(Case, Edge)>,
        /// Taken in any other case, and yields nothing. Required unless the arms cover an enum.
        default: Option<Edge>,
    },
    /// Calls a function or closure, or forces a thunk.
    Call(Call),
    /// Leaves the function with its results.
    Return(Values),
    /// Leaves the function with a `dyn`, for the nearest caller that has a handler.
    Throw(Value),
    /// Ends the program with a `slice<i8>` as its message. Nothing catches it.
    Trap(Value),
}

/// Takes a terminator apart into its subject, its arguments and its edges, by `&` or by `&mut`.
macro_rules! parts {
    ($terminator:expr, $single:path, $iter:ident, $as_ref:ident $(, $mut:tt)?) => {{
        let (mut subject, mut args): (&$($mut)? [Value], &$($mut)? [Value]) = (&$($mut)? [], &$($mut)? []);
        let (mut by_value, mut by_case): (&$($mut)? [(i64, Edge)], &$($mut)? [(Case, Edge)]) = (&$($mut)? [], &$($mut)? []);
        let mut last = [None, None];
        match $terminator {
            Terminator::Jump(edge) => last[0] = Some(edge),
            Terminator::Branch { condition, then, otherwise } => {
                (subject, last) = ($single(condition), [Some(then), Some(otherwise)]);
            }
            Terminator::Switch { value, arms, default } => {
                (subject, by_value, last[0]) = ($single(value), arms, Some(default));
            }
            Terminator::Match { value, arms, default } => {
                (subject, by_case, last[0]) = ($single(value), arms, default.$as_ref());
            }
            Terminator::Call(Call { callee, args: passed, continuation }) => {
                args = passed;
                if let Callee::Closure(value) | Callee::Force(value) = callee {
                    subject = $single(value);
                }
                if let Continuation::Next { next, handler } = continuation {
                    last = [Some(next), handler.$as_ref()];
                }
            }
            Terminator::Return(results) => args = results,
            Terminator::Throw(value) | Terminator::Trap(value) => subject = $single(value),
        }
        let arms = by_value.$iter().map(|(_, edge)| edge).chain(by_case.$iter().map(|(_, edge)| edge));
        (subject.$iter().chain(args), arms.chain(last.into_iter().flatten()))
    }};
}

impl Terminator {
    /// Its edges: arms before the default, `then` before `otherwise`, and `next` before the handler.
    #[inline]
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        parts!(self, slice::from_ref, iter, as_ref).1
    }

    /// Its edges, in the order of [`Terminator::edges`].
    #[inline]
    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        parts!(self, slice::from_mut, iter_mut, as_mut, mut).1
    }

    /// Every value that it uses, with the arguments of its edges last.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let (own, edges) = parts!(self, slice::from_ref, iter, as_ref);
        own.chain(edges.flat_map(|edge| &edge.args)).copied()
    }

    /// Every value that it uses, in the order of [`Terminator::operands`].
    #[inline]
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (own, edges) = parts!(self, slice::from_mut, iter_mut, as_mut, mut);
        own.chain(edges.flat_map(|edge| &mut edge.args))
    }

    /// The call, if it is one.
    pub fn call(&self) -> Option<&Call> {
        match self {
            Self::Call(call) => Some(call),
            _ => None,
        }
    }
}
