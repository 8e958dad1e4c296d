//! Which parameters only borrow a cell: they read and write it, and lend it on, but never let it escape.
//!
//! A virtual cell that is passed once has no other name in the callee, so a [variant](super::variants) of the callee
//! can take its contents and hand back what it wrote.

use groat_ir::{Block, Body, Call, Continuation, Func, Module, TypeKind};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::cells::{Cells, Escape, MAX_FIELDS, Origin, Use};
use crate::analysis::{Effects, Place, Summaries, TailCycles, Target, bodies, size};
use crate::context::Budgets;

/// What a function and its callees do with one parameter.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Loan {
    /// A bit for each field that is read or written.
    pub(super) used: u64,
    pub(super) written: u64,
    /// Whether a tail call in a cycle goes on without it. Nothing can be returned after that call.
    dropped: bool,
    refusal: Option<Escape>,
}

pub(super) struct Lending {
    loans: IndexMap<(Func, usize), Loan, FxBuildHasher>,
    summaries: Option<Summaries>,
}

impl Lending {
    pub(super) fn new(module: &Module, budgets: &Budgets) -> Self {
        let is_cell = |&ty: &_| matches!(module.kind(ty), TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Array(_));
        let borrowers: Vec<_> = bodies(module).filter(|&(func, _)| module[func].params.iter().any(is_cell)).collect();
        let mut loans = IndexMap::<_, _, FxBuildHasher>::default();
        if borrowers.is_empty() {
            return Self { loans, summaries: None };
        }
        let summaries = Summaries::new(module);
        let cycles = summaries.calls().tail_cycles(|_| true);
        let mut passes = Vec::new();
        for (func, body) in borrowers {
            let too_large = (size(body) > budgets.clone_size).then_some(Escape::OverBudget);
            let is_cyclic = |block| ends_on_cycle(module, &cycles, func, body, block);
            let cyclic = body.blocks().filter(|&block| is_cyclic(block)).count();
            let cells = Cells::new(module, body, 0, |origin| matches!(origin, Origin::Received(_)));
            for cell in cells.all.values() {
                let Origin::Received(own) = cell.origin else { continue };
                let (mut loan, mut carried) = (Loan::default(), 0);
                for &(Place { block, .. }, used) in &cell.uses {
                    match used {
                        Use::Read(field) => loan.used |= 1 << field,
                        Use::Write(field) => loan.written |= 1 << field,
                        Use::Inspect => {}
                        Use::Pass { callee, position, tail } => {
                            carried += usize::from(is_cyclic(block));
                            passes.push((loans.len(), (callee, position), tail));
                        }
                        Use::Move(_) => loan.refusal = Some(Escape::Merged),
                        Use::Escape(reason) => loan.refusal = Some(reason),
                    }
                }
                (loan.dropped, loan.refusal) = (carried < cyclic, loan.refusal.or(too_large));
                loans.insert((func, own), Loan { used: loan.used | loan.written, ..loan });
            }
        }
        let mut lenders = vec![Vec::new(); loans.len()];
        for (lender, borrower, tail) in passes {
            match loans.get_index_of(&borrower) {
                Some(borrower) => lenders[borrower].push((lender, tail)),
                None => loans[lender].refusal = Some(Escape::TooWide),
            }
        }
        let mut work: Vec<usize> = (0..loans.len()).collect();
        while let Some(borrower) = work.pop() {
            let loan = &mut loans[borrower];
            let stuck = (loan.dropped && loan.written != 0).then_some(Escape::TailCall);
            let wide = (loan.used.count_ones() as usize > budgets.unboxed_width).then_some(Escape::TooWide);
            loan.refusal = loan.refusal.or(stuck).or(wide);
            let loan = *loan;
            for &(lender, tail) in &lenders[borrower] {
                let old = loans[lender];
                loans[lender] = Loan {
                    used: old.used | loan.used,
                    written: old.written | loan.written,
                    dropped: old.dropped || tail && loan.dropped,
                    refusal: old.refusal.or(loan.refusal),
                };
                work.extend((loans[lender] != old).then_some(lender));
            }
        }
        Self { loans, summaries: Some(summaries) }
    }

    pub(super) fn loan(&self, func: Func, position: usize) -> Result<Loan, Escape> {
        let loan = *self.loans.get(&(func, position)).ok_or(Escape::TooWide)?;
        loan.refusal.map_or(Ok(loan), Err)
    }

    pub(super) fn may_throw(&self, module: &Module, body: &Body, call: &Call) -> bool {
        self.summaries.as_ref().is_none_or(|summaries| summaries.call(module, body, call.callee).any(Effects::THROWS))
    }
}

/// The fields in a set of them.
pub(super) fn members(fields: u64) -> impl Iterator<Item = usize> {
    (0..MAX_FIELDS - fields.leading_zeros() as usize).filter(move |field| fields >> field & 1 != 0)
}

/// Whether `block` of `func` ends in a tail call from which more of them may lead back.
fn ends_on_cycle(module: &Module, cycles: &TailCycles, func: Func, body: &Body, block: Block) -> bool {
    let tail_call = body[block].terminator.call().filter(|call| call.continuation == Continuation::Tail);
    tail_call.is_some_and(|call| cycles.include(func, Target::of(module, body, call.callee)))
}
