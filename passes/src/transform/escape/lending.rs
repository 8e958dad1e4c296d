//! Which parameters only borrow a cell: they read and write it, and lend it on, but never let it escape.
//!
//! A virtual cell that is passed once has no other name in the callee, so a [variant](super::variants) of the callee
//! can take its contents and hand back what it wrote.

use cranelift_entity::EntityRef;
use groat_ir::{Body, Call, Continuation, Func, Module, Terminator, TypeKind};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::cells::{Cells, Escape, MAX_FIELDS, Origin, Use};
use crate::analysis::{Effects, Graph, Place, References, Summaries, bodies, direct_callee, size};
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
        let cycles = TailCycles::new(module);
        let mut passes = Vec::new();
        for (func, body) in borrowers {
            let too_large = (size(body) > budgets.clone_size).then_some(Escape::OverBudget);
            let cyclic = body.blocks().filter(|&block| cycles.includes(func, &body[block].terminator)).count();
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
                            carried += usize::from(cycles.includes(func, &body[block].terminator));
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
        Self { loans, summaries: Some(Summaries::new(module)) }
    }

    pub(super) fn loan(&self, func: Func, position: usize) -> Result<Loan, Escape> {
        let loan = *self.loans.get(&(func, position)).ok_or(Escape::TooWide)?;
        loan.refusal.map_or(Ok(loan), Err)
    }

    pub(super) fn may_throw(&self, call: &Call) -> bool {
        self.summaries.as_ref().is_none_or(|summaries| summaries.call(call).any(Effects::THROWS))
    }
}

/// The fields in a set of them.
pub(super) fn members(fields: u64) -> impl Iterator<Item = usize> {
    (0..MAX_FIELDS - fields.leading_zeros() as usize).filter(move |field| fields >> field & 1 != 0)
}

/// The components of the graph of tail calls. A function is the node after its index, and node 0 is any closure.
struct TailCycles(Vec<usize>);

impl TailCycles {
    fn new(module: &Module) -> Self {
        let references = References::new(module);
        let mut graph = Graph::new(module.functions().last().map_or(1, |(func, _)| func.index() + 2));
        let targets = |body: &Body| Vec::from_iter(body.blocks().filter_map(|b| Self::target(&body[b].terminator)));
        for (func, body) in bodies(module) {
            targets(body).into_iter().for_each(|target| graph.add_edge(func.index() + 1, target));
            if references.is_held(func) {
                graph.add_edge(0, func.index() + 1);
            }
        }
        let mut components = vec![0; graph.size()];
        for (number, nodes) in graph.components().enumerate() {
            nodes.into_iter().for_each(|node| components[node] = number);
        }
        Self(components)
    }

    fn target(terminator: &Terminator) -> Option<usize> {
        let tail = terminator.call()?.continuation == Continuation::Tail;
        tail.then(|| direct_callee(terminator).map_or(0, |callee| callee.index() + 1))
    }

    /// Whether a terminator of `func` is a tail call from which more of them may lead back.
    fn includes(&self, func: Func, terminator: &Terminator) -> bool {
        Self::target(terminator).is_some_and(|target| self.0[target] == self.0[func.index() + 1])
    }
}
