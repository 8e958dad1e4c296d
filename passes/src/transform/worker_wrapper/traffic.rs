//! What arrives in each slot, and what becomes of the values that are read from one or built in place.

use std::cell::LazyCell;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use groat_ir::{
    Block, Body, Case, Cfg, Const, Continuation, Func, Inst, Loc, Local, Module, Op, Terminator, Type, Value,
};
use smallvec::SmallVec;

use super::slots::{Slot, Slots};
use crate::analysis::{Graph, Known, bodies};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Tracked(u32);
entity_impl!(Tracked);

/// A value that might be replaced by its parts.
pub(super) struct TrackedData {
    pub(super) func: Func,
    /// A result that a wrapper or a tail call passes on has no local yet.
    pub(super) local: Option<Local>,
    pub(super) block: Block,
    pub(super) origin: Origin,
    pub(super) uses: SmallVec<[(Block, Use); 2]>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Received(Slot),
    /// By an instruction that could run later instead.
    Built(Loc),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    /// Takes it apart.
    Reads,
    Flows(Slot),
    /// Must have it whole.
    Needs,
}

/// One way in which a value gets into a slot.
pub(super) struct Arrival {
    pub(super) slot: Slot,
    pub(super) sender: Sender,
    /// The case that it is known to be in at that point.
    pub(super) case: Option<Case>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sender {
    Tracked(Tracked),
    Const(Const),
    /// Loaded from memory, passed by an unknown caller, or the like.
    Opaque,
}

#[derive(Default)]
pub(super) struct Traffic {
    /// How many slots there are.
    slots: usize,
    pub(super) values: PrimaryMap<Tracked, TrackedData>,
    pub(super) arrivals: Vec<Arrival>,
    pub(super) cfgs: SecondaryMap<Func, Option<Cfg>>,
}

/// Whether an instruction builds a value from its operands, and could as well do so later.
fn is_movable(inst: &Inst) -> bool {
    !inst.rec && (inst.op.is_constant() || matches!(inst.op, Op::Lazy(..)))
}

impl Traffic {
    pub(super) fn new(module: &Module, slots: &Slots) -> Self {
        let mut traffic = Self { slots: slots.types.len(), ..Self::default() };
        for (func, body) in bodies(module) {
            let cfg = Cfg::new(body);
            traffic.add_body(module, slots, func, body, &cfg);
            traffic.cfgs[func] = Some(cfg);
            let view = &slots.views[func];
            if view.is_fixed {
                view.received[Block::ENTRY].iter().for_each(|slot| traffic.pass_on(func, None, Some(slot)));
                view.results.iter().for_each(|slot| traffic.pass_on(func, Some(slot), None));
            }
        }
        traffic
    }

    fn add_body(&mut self, module: &Module, slots: &Slots, func: Func, body: &Body, cfg: &Cfg) {
        let known = LazyCell::new(|| Known::new(module, body, cfg));
        let has_cases = |slot| slots.types[slot] == Type::DYN || module.variants(slots.types[slot]).is_some();
        let view = &slots.views[func];
        let mut tracked = SecondaryMap::<Local, Option<Tracked>>::with_capacity(body.locals().len());
        for block in body.blocks() {
            let received = body[block].params.iter().copied().zip(view.received[block].iter().map(Origin::Received));
            let movable = body[block].insts.iter().filter(|inst| is_movable(inst));
            for (local, origin) in
                received.chain(movable.filter_map(|inst| Some((inst.result?, Origin::Built(inst.loc)))))
            {
                let data = TrackedData { func, local: Some(local), block, origin, uses: SmallVec::new() };
                tracked[local] = Some(self.values.push(data));
            }
            let find = |value: Value| tracked[value.local()?];
            for inst in &body[block].insts {
                let usage = if matches!(inst.op, Op::Unbox | Op::Field(_)) { Use::Reads } else { Use::Needs };
                for value in inst.args.iter().filter_map(|&arg| find(arg)) {
                    // Nothing can be built in the middle of a `rec` group. Counting twice keeps the value whole.
                    self.values[value].uses.extend(std::iter::repeat_n((block, usage), 1 + usize::from(inst.rec)));
                }
            }
            let terminator = &body[block].terminator;
            let filled = slots.filled_by(view, terminator);
            for (position, operand) in terminator.operands().enumerate() {
                let otherwise = if matches!(terminator, Terminator::Match { .. }) { Use::Reads } else { Use::Needs };
                if let Some(value) = find(operand) {
                    self.values[value].uses.push((block, filled.at(position).map_or(otherwise, Use::Flows)));
                }
                if let Some(slot) = filled.at(position) {
                    let sender = operand.constant().map(Sender::Const).or(find(operand).map(Sender::Tracked));
                    let case = if has_cases(slot) { known.case(operand, block) } else { None };
                    self.arrivals.push(Arrival { slot, sender: sender.unwrap_or(Sender::Opaque), case });
                }
            }
            let given = slots.results_of(terminator);
            if terminator.call().is_some_and(|call| call.continuation == Continuation::Tail) && given != view.results {
                for position in 0..given.iter().count().max(view.results.iter().count()) {
                    self.pass_on(func, given.at(position), view.results.at(position));
                }
            }
        }
    }

    /// Records a value that goes straight from one place to another, either of which may be no slot.
    fn pass_on(&mut self, func: Func, from: Option<Slot>, to: Option<Slot>) {
        let sender = from.map_or(Sender::Opaque, |from| {
            let uses = SmallVec::from_elem((Block::ENTRY, to.map_or(Use::Needs, Use::Flows)), 1);
            let origin = Origin::Received(from);
            Sender::Tracked(self.values.push(TrackedData { func, local: None, block: Block::ENTRY, origin, uses }))
        });
        self.arrivals.extend(to.map(|slot| Arrival { slot, sender, case: None }));
    }

    /// Where an arriving value comes from, if it is tracked.
    pub(super) fn origin(&self, arrival: &Arrival) -> Option<Origin> {
        match arrival.sender {
            Sender::Tracked(value) => Some(self.values[value].origin),
            Sender::Const(_) | Sender::Opaque => None,
        }
    }

    pub(super) fn is_built(&self, arrival: &Arrival) -> bool {
        matches!(self.origin(arrival), Some(Origin::Built(_)))
    }

    /// The slots that an arrival that `starts` can get to, by way of arrivals that `continue`.
    pub(super) fn downstream(
        &self,
        starts: impl Fn(&Arrival) -> bool,
        continues: impl Fn(&Arrival) -> bool,
    ) -> SlotSet {
        let mut graph = Graph::new(self.slots);
        for arrival in self.arrivals.iter().filter(|arrival| continues(arrival)) {
            if let Some(Origin::Received(from)) = self.origin(arrival) {
                graph.add_edge(from.index(), arrival.slot.index());
            }
        }
        graph.reached(self.arrivals.iter().filter(|arrival| starts(arrival)).map(|a| a.slot.index())).into()
    }

    /// The slots from which a value is read that `starts`, or that gets to one by way of flows that `continue`.
    pub(super) fn upstream(
        &self,
        starts: impl Fn(Tracked) -> bool,
        continues: impl Fn(Tracked, Slot) -> bool,
    ) -> SlotSet {
        let mut graph = Graph::new(self.slots);
        let mut found = Vec::new();
        for (value, data) in &self.values {
            let Origin::Received(slot) = data.origin else { continue };
            found.extend(starts(value).then_some(slot.index()));
            for &(_, usage) in &data.uses {
                if let Use::Flows(to) = usage
                    && continues(value, to)
                {
                    graph.add_edge(to.index(), slot.index());
                }
            }
        }
        graph.reached(found).into()
    }
}

/// Whether each slot is a member.
pub(super) type SlotSet = PrimaryMap<Slot, bool>;
