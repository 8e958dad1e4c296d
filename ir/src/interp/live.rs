//! Measures the memory that live variables reach, which is the yardstick for the promise of space.

use std::iter::once;

use cranelift_entity::SecondaryMap;

use super::Interpreter;
use super::code::{Action, Code, Operand, Routine, Span};
use super::control::Position;
use super::heap::Word;
use crate::Func;

/// The heap is traced again only when it may have passed its peak by this fraction of it, which keeps the cost of a
/// growing heap in proportion to its size.
const TOLERANCE: u64 = 32;

#[derive(Default)]
pub(super) struct Gauge {
    pub(super) peak: u64,
    /// What was live at the last trace, and all that has been allocated since.
    bound: u64,
    /// For each step of a function, the slots that are needed after it.
    needed: SecondaryMap<Func, Vec<Vec<u32>>>,
}

impl Interpreter<'_> {
    /// Takes note that the step at this position has just allocated `object`.
    #[cold]
    pub(super) fn gauge(&mut self, at: Position, object: Word, bytes: u64) {
        let Some(gauge) = &mut self.gauge else { return };
        self.heap.weigh(object, bytes);
        gauge.bound = gauge.bound.saturating_add(bytes);
        if gauge.bound <= gauge.peak.saturating_add(gauge.peak / TOLERANCE) {
            return;
        }
        let (code, stack, step) = (&self.code, &self.stack, self.code.steps[at]);
        let mut roots = vec![object];
        for (position, slots) in stack.callers().chain([(at, stack.running())]) {
            let func = code.origins[position].site.func;
            let routine = code.translated(func);
            if gauge.needed[func].is_empty() {
                gauge.needed[func] = needed_after(code, routine);
            }
            let needed = gauge.needed[func][position - routine.start as usize].iter().copied();
            // The new object's slot may still hold that of an earlier turn.
            let is_set = |&slot: &u32| position != at || slot != step.result;
            let operands = locals(code, if position == at { step.operands } else { Span::default() });
            roots.extend(needed.filter(is_set).chain(operands).map(|slot| slots[slot as usize]));
        }
        roots.extend(stack.forcing());
        let roots = roots.into_iter().chain(self.globals.values().flatten().copied());
        gauge.bound = self.heap.weight_from(roots.chain(code.constants.roots()).chain(self.boundary.roots()));
        gauge.peak = gauge.peak.max(gauge.bound);
    }
}

fn locals(code: &Code, operands: Span) -> impl Iterator<Item = u32> {
    code.operands[operands.range()].iter().filter_map(|&operand: &Operand| u32::try_from(operand).ok())
}

/// Walks back from each use of a slot to the step at which it is first available.
fn needed_after(code: &Code, routine: Routine) -> Vec<Vec<u32>> {
    let (start, steps) = (routine.start as usize, &code.steps[routine.start as usize..routine.end as usize]);
    let mut predecessors = vec![Vec::new(); steps.len()];
    // A slot, a step that uses it, and whether that is on an edge.
    let mut uses = Vec::new();
    for (position, step) in steps.iter().enumerate() {
        uses.extend(locals(code, step.operands).map(|slot| (slot, position, false)));
        for transfer in &code.transfers[step.transfers.range()] {
            predecessors[transfer.step as usize - start].push(position);
            uses.extend(locals(code, transfer.args).map(|slot| (slot, position, true)));
        }
        if let Action::Complete(_) = step.action {
            uses.push((step.result, position, false));
        }
        if let Action::Compute(..) | Action::Build(_) | Action::Reserve | Action::Complete(_) = step.action {
            predecessors[position + 1].push(position);
        }
    }
    uses.sort_unstable();
    let mut needed = vec![Vec::new(); steps.len()];
    for (slot, user, is_on_edge) in uses {
        let birth = code.births[(routine.births + slot) as usize] as usize - start;
        let earlier = |position: usize| predecessors[position].iter().copied().filter(move |_| position != birth);
        let mut work: Vec<usize> = if is_on_edge { once(user).collect() } else { earlier(user).collect() };
        while let Some(position) = work.pop() {
            if needed[position].last() != Some(&slot) {
                needed[position].push(slot);
                work.extend(earlier(position));
            }
        }
    }
    needed
}
