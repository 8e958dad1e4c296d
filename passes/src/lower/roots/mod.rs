//! Keeps the live pointers of each function on the root stack, which is all that the collector knows of the frames.
//!
//! ```text
//! fn map(list):                    fn map(roots, list):
//!   ...                              ...
//!                                    roots[0] = head
//!   rest = map(tail)                 rest = map(roots + 8, tail)
//!   cell = allocate 16               cell = cut 16 bytes from the run, or else:
//!                                      roots[1] = rest;  state.top = roots + 16;  cell = allocate 16
//!   cell[0] = head                   cell[0] = roots[0]
//! ```
//!
//! A *safepoint* is an instruction during which the collector may run. At each, the slots below the top hold just the
//! pointers that are live across it, and nulls. So no compiler can hide a pointer or keep a dead one.
//!
//! A function that may collect takes the address of its first slot as a parameter, and gives a callee the address after
//! its last. Nothing is ever popped: returns, tail calls and throws need no code, and the runtime learns where the top
//! is only when control passes to it.
//!
//! This is the last step of lowering, as no load may be moved past a safepoint afterwards.

mod frame;
mod liveness;
mod loops;
mod rewrite;
mod safepoints;

use super::Lowering;
use super::hints::Rare;
use crate::lowered::{Aliasing, Linkage, Scalar};
use safepoints::Safepoints;

impl Lowering<'_> {
    pub(super) fn keep_roots(&mut self, rare: &Rare) {
        let safepoints = Safepoints::new(&self.program);
        let collecting: Vec<_> = self.program.functions.keys().filter(|&func| safepoints.may_collect(func)).collect();
        for &func in &collecting {
            let Some(body) = self.program.functions[func].body.take() else { continue };
            (self.func, self.body) = (func, body);
            rewrite::rewrite(self, &safepoints, rare[func]);
            let function = &mut self.program.functions[func];
            function.body = Some(std::mem::take(&mut self.body));
            if function.linkage == Linkage::Internal {
                function.signature.params.insert(0, Scalar::Ptr);
            }
        }
        // A call may free an object after its last use and fill the memory again, which is a write like any other.
        for region in self.program.regions.values_mut() {
            if region.aliasing == Aliasing::Immutable && !collecting.is_empty() {
                region.aliasing = Aliasing::Mutable;
            }
        }
    }
}
