//! The ranges of integers, in two layers.
//!
//! - [`Intervals`] gives constant bounds, on any valid body.
//! - [`Ranges`] proves linear inequalities such as `i + 1 < length(a)`, on demand, in a body in normal form.
//!
//! Both read an integer as signed, and an array or slice as its length. Neither assumes that arithmetic does not wrap.

mod facts;
mod interval;
mod intervals;
mod linear;
mod prove;
mod relation;

pub(crate) use facts::Ranges;
pub(crate) use interval::Interval;
pub(crate) use intervals::{Intervals, Outside, magnitude, small_integers};
pub(crate) use linear::Linear;
pub(crate) use relation::{Kind, Relation};
