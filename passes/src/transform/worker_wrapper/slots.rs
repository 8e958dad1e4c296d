//! The places through which values pass and whose type may change: parameters, results and the parameters of joins.
//!
//! # Note: tail calls
//!
//! Only a cycle of tail calls can make a chain of them long. So the functions on one cycle share their result slots,
//! and their calls stay tail calls. If the cycle may pass through a closure, its results are not slots at all. Any
//! other tail call may become a call and a return, which adds one frame to a chain at most once.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use groat_ir::{Block, Body, Func, Module, Terminator, Type};

use crate::analysis::{CallGraph, References, bodies, direct_callee};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot(u32);
entity_impl!(Slot);

/// The slots of a list of parameters or results, if that list may change.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct List(Option<(u32, u32)>);

impl List {
    pub(super) fn at(self, position: usize) -> Option<Slot> {
        self.0.map(|(first, _)| Slot(first + position as u32))
    }

    pub(super) fn iter(self) -> impl Iterator<Item = Slot> {
        self.0.into_iter().flat_map(|(first, end)| first..end).map(Slot)
    }
}

/// The slots as one function sees them.
#[derive(Clone, Default)]
pub(super) struct View {
    /// The slots that each block's parameters read: the function's own, a join's, or the results of a callee.
    pub(super) received: SecondaryMap<Block, List>,
    pub(super) results: List,
    /// Whether a wrapper must keep the signature, if a slot changes.
    pub(super) is_fixed: bool,
}

pub(super) struct Slots {
    pub(super) types: PrimaryMap<Slot, Type>,
    pub(super) lists: Vec<List>,
    pub(super) views: SecondaryMap<Func, View>,
}

impl Slots {
    pub(super) fn new(module: &Module) -> Self {
        let references = References::new(module);
        let mut slots = Self { types: PrimaryMap::new(), lists: Vec::new(), views: SecondaryMap::new() };
        // Splitting a function that nothing calls by name would only add a call.
        let is_called = |func: Func| references.calls(func) > 0;
        for cycle in CallGraph::new(module).tail_cycles(|_| true).groups(module) {
            let results = if cycle.iter().all(|&func| is_called(func)) {
                slots.add(&module[cycle[0]].results)
            } else {
                List(None)
            };
            cycle.into_iter().for_each(|func| slots.views[func].results = results);
        }
        for (func, body) in bodies(module) {
            slots.views[func].is_fixed = references.escapes(func);
            if is_called(func) {
                slots.views[func].received[Block::ENTRY] = slots.add(&module[func].params);
            }
            for block in body.blocks() {
                slots.add_successor(func, body, &body[block].terminator);
            }
        }
        slots
    }

    fn add(&mut self, types: &[Type]) -> List {
        let first = self.types.len() as u32;
        self.types.extend(types.iter().copied());
        let list = List(Some((first, self.types.len() as u32)));
        self.lists.push(list);
        list
    }

    fn add_successor(&mut self, func: Func, body: &Body, terminator: &Terminator) {
        match (terminator, terminator.edges().next()) {
            (Terminator::Jump(_), Some(edge)) if self.views[func].received[edge.block] == List(None) => {
                let types: Vec<Type> = body[edge.block].params.iter().map(|&param| body[param].ty).collect();
                self.views[func].received[edge.block] = self.add(&types);
            }
            (Terminator::Call(_), Some(next)) => self.views[func].received[next.block] = self.results_of(terminator),
            _ => {}
        }
    }

    /// The slots that the operands of a terminator go to.
    pub(super) fn filled_by(&self, view: &View, terminator: &Terminator) -> List {
        match terminator {
            Terminator::Jump(edge) => view.received[edge.block],
            Terminator::Return(_) => view.results,
            _ => direct_callee(terminator).map_or(List(None), |callee| self.views[callee].received[Block::ENTRY]),
        }
    }

    /// The slots that the results of a call come from.
    pub(super) fn results_of(&self, call: &Terminator) -> List {
        direct_callee(call).map_or(List(None), |callee| self.views[callee].results)
    }
}
