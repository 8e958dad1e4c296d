//! Decides the shape of each slot.
//!
//! # Note: credit
//!
//! Taking apart a flat value is free. Taking apart a box (or a `dyn`, which some encodings allocate) is free only if
//! nothing downstream needs it whole. Otherwise the slot is *needy*, and building the box again must be paid for.
//!
//! A box that is built in place, and needed at most once on any path, can go unbuilt. That leaves a *credit* of one
//! allocation, which travels with the contents. Whoever receives them may spend it: at each need if there is at most
//! one on a path, or else at once. A box from anywhere else (a constant, a field, one that is also stored) carries no
//! credit, so its slot also passes the original, as an option that is empty where there is credit.
//!
//! A needy slot is split only if some credit reaches it and some path drops that credit unspent.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Case, Const, Func, Local, Module, Op, Type, TypeKind, Types};
use rustc_hash::FxHashSet;

use super::paths::{Demand, demand};
use super::slots::{Slot, Slots};
use super::traffic::{Arrival, Origin, Source, Tracked, TrackedData, Traffic, Use};
use crate::Context;
use crate::analysis::{Graph, TypeFacts};

/// A list of parameters or results may grow to this many times the width allowed for one value.
const VALUES_PER_LIST: usize = 4;

/// What takes a slot's place.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shape {
    #[default]
    Whole,
    /// Nothing, since nothing reads it.
    Unused,
    /// Nothing, since it always holds this.
    Known(Const),
    /// The operands of a `Pack`, `Make` or `Box`.
    Parts(Op),
}

impl Shape {
    fn allocates(self) -> bool {
        matches!(self, Self::Parts(Op::Box | Op::Make(Case::Tag(_))))
    }

    /// The types that replace `ty`.
    pub(super) fn parts(self, module: &Module, ty: Type) -> Types {
        match self {
            Self::Whole => Types::from_slice(&[ty]),
            Self::Unused | Self::Known(_) => Types::new(),
            Self::Parts(Op::Make(case)) => module.case_fields(ty, case).unwrap_or_default(),
            Self::Parts(_) => module.product_fields(ty).unwrap_or_else(|| module.type_arguments(ty)),
        }
    }
}

#[derive(Default)]
pub(super) struct Plan {
    pub(super) shapes: SecondaryMap<Slot, Shape>,
    /// Whether an optional original follows the parts.
    pub(super) keeps_original: SecondaryMap<Slot, bool>,
    /// The locals that are not built where they are defined, but at each use that needs them.
    pub(super) deferred: SecondaryMap<Func, FxHashSet<Local>>,
}

/// What all the values that reach a slot have in common.
#[derive(Clone, Copy, Default, PartialEq)]
enum Form {
    #[default]
    Unreached,
    Const(Const, Option<Case>),
    Case(Case),
    Any,
}

impl Form {
    fn case(self) -> Option<Case> {
        match self {
            Self::Const(_, case) => case,
            Self::Case(case) => Some(case),
            Self::Unreached | Self::Any => None,
        }
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unreached, form) | (form, Self::Unreached) => form,
            _ if self == other => self,
            _ => self.case().filter(|&case| other.case() == Some(case)).map_or(Self::Any, Self::Case),
        }
    }
}

struct Planner<'a> {
    module: &'a Module,
    slots: &'a Slots,
    traffic: Traffic,
    types: TypeFacts,
    plan: Plan,
    /// Why a box that reaches a slot stays whole, where the reason is not simply that it is needed.
    refusals: SecondaryMap<Slot, Option<&'static str>>,
}

impl Plan {
    pub(super) fn new(module: &Module, slots: &Slots, context: &mut Context) -> Self {
        let (types, plan, refusals) = Default::default();
        let mut planner = Planner { module, slots, traffic: Traffic::new(module, slots), types, plan, refusals };
        planner.propose(context.budgets().unboxed_width);
        planner.settle_credit();
        for arrival in &planner.traffic.arrivals {
            if let (Source::Tracked(value), Some(reason)) = (arrival.source, planner.refusals[arrival.slot])
                && let TrackedData { func, origin: Origin::Built(loc), .. } = planner.traffic.values[value]
            {
                context.missed(&module[func], loc, format!("this box is passed on whole: {reason}"));
            }
        }
        planner.plan
    }
}

impl Planner<'_> {
    fn forms(&self) -> SecondaryMap<Slot, Form> {
        let mut forms = SecondaryMap::<Slot, Form>::new();
        let mut onward = Graph::new(self.slots.types.len());
        for arrival in &self.traffic.arrivals {
            let form = match (arrival.source, arrival.case, self.traffic.origin(arrival)) {
                (Source::Const(constant), case, _) => Form::Const(constant, case),
                (_, Some(case), _) => Form::Case(case),
                (_, None, Some(Origin::Received(from))) => {
                    onward.add_edge(from.index(), arrival.slot.index());
                    continue;
                }
                _ => Form::Any,
            };
            forms[arrival.slot] = forms[arrival.slot].join(form);
        }
        let mut work: Vec<Slot> = self.slots.types.keys().collect();
        while let Some(from) = work.pop() {
            for to in onward.successors(from.index()).map(Slot::new) {
                let joined = forms[to].join(forms[from]);
                if std::mem::replace(&mut forms[to], joined) != joined {
                    work.push(to);
                }
            }
        }
        forms
    }

    /// For each slot, whether some arrival that `starts` can get there by way of arrivals that `continue`.
    fn downstream(&self, starts: impl Fn(&Arrival) -> bool, continues: impl Fn(&Arrival, Slot) -> bool) -> Vec<bool> {
        let mut graph = Graph::new(self.slots.types.len());
        for arrival in &self.traffic.arrivals {
            if let Some(Origin::Received(from)) = self.traffic.origin(arrival)
                && continues(arrival, from)
            {
                graph.add_edge(from.index(), arrival.slot.index());
            }
        }
        graph
            .reached(self.traffic.arrivals.iter().filter(|arrival| starts(arrival)).map(|arrival| arrival.slot.index()))
    }

    /// For each slot, whether a value read from it `starts`, or flows by way of values that `continue` to one that does.
    fn upstream(&self, starts: impl Fn(Tracked) -> bool, continues: impl Fn(Tracked, Slot) -> bool) -> Vec<bool> {
        let mut graph = Graph::new(self.slots.types.len());
        let mut found = Vec::new();
        for (value, data) in &self.traffic.values {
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
        graph.reached(found)
    }

    /// Gives each slot the shape that its type and its arrivals allow.
    fn propose(&mut self, max_width: usize) {
        let (module, forms) = (self.module, self.forms());
        let is_built = |arrival: &Arrival| matches!(self.traffic.origin(arrival), Some(Origin::Built(_)));
        let is_visible = |arrival: &Arrival| is_built(arrival) || matches!(arrival.source, Source::Const(_));
        let sees_contents = self.downstream(is_visible, |_, _| true);
        let sees_opaque = self.downstream(|arrival| arrival.source == Source::Opaque, |_, _| true);
        let is_read = self.upstream(|value| !self.traffic.values[value].uses.is_empty(), |_, _| false);
        let list_width = max_width.saturating_mul(VALUES_PER_LIST);
        for list in &self.slots.lists {
            let widths = list.iter().map(|slot| self.types.width(module, self.slots.types[slot]));
            let mut room = widths.fold(list_width, usize::saturating_sub);
            for slot in list.iter() {
                let ty = self.slots.types[slot];
                let only_case = module.variants(ty).filter(|variants| variants.len() == 1).map(|_| Case::Variant(0));
                self.plan.shapes[slot] = match (forms[slot], module.kind(ty)) {
                    _ if !is_read[slot.index()] => Shape::Unused,
                    (Form::Const(constant, _), _) => Shape::Known(constant),
                    (_, TypeKind::Box(contents)) if contents.is_scalar() || sees_contents[slot.index()] => {
                        let width = self.types.width(module, contents);
                        self.refusals[slot] = if width > max_width || width > room + 1 {
                            Some("its contents are wider than the budget `unboxed-width` allows")
                        } else if sees_opaque[slot.index()] && self.types.is_recursive(module, ty) {
                            Some("its type is recursive, and boxes that are already in memory come the same way")
                        } else {
                            room -= width.saturating_sub(1);
                            None
                        };
                        self.refusals[slot].map_or(Shape::Parts(Op::Box), |_| Shape::Whole)
                    }
                    _ if ty.is_scalar() || self.types.width(module, ty) > list_width => Shape::Whole,
                    (form, _) => match form.case().or(only_case) {
                        Some(case) => Shape::Parts(Op::Make(case)),
                        None => module.product_fields(ty).map_or(Shape::Whole, |_| Shape::Parts(Op::Pack)),
                    },
                };
            }
        }
    }

    /// Withdraws the shapes that would not pay, and decides how the rest are paid for. See Note: credit.
    fn settle_credit(&mut self) {
        let recursive: Vec<bool> = (self.slots.types.iter())
            .map(|(slot, &ty)| self.plan.shapes[slot].allocates() && self.types.is_recursive(self.module, ty))
            .collect();
        let (values, shapes) = (&self.traffic.values, &self.plan.shapes);
        let needs_whole = |&(_, usage): &(Block, Use)| match usage {
            Use::Flows(to) => shapes[to] == Shape::Whole,
            other => other == Use::Needs,
        };
        let needy = self.upstream(|value| values[value].uses.iter().any(needs_whole), |_, to| shapes[to].allocates());
        let on_credit = |slot: Slot| shapes[slot].allocates() && needy[slot.index()];
        let spends = |used: &&(Block, Use)| needs_whole(used) || matches!(used.1, Use::Flows(to) if on_credit(to));
        let mut demands = SecondaryMap::<Tracked, Demand>::new();
        for (value, data) in values {
            if !matches!(data.origin, Origin::Received(slot) if !shapes[slot].allocates())
                && let (Some(body), Some(cfg)) = (&self.module[data.func].body, &self.traffic.cfgs[data.func])
            {
                let needs: Vec<Block> = data.uses.iter().filter(spends).map(|&(block, _)| block).collect();
                demands[value] = demand(body, cfg, data.block, &needs);
            }
        }

        // Taking a recursive value apart only to build it again one call up would slow every level.
        let may_split = |slot: Slot| on_credit(slot) && !recursive[slot.index()];
        let is_linear = |value: Tracked| demands[value] != Demand::Many;
        let drops =
            self.upstream(|value| demands[value] == Demand::Sometimes, |value, to| is_linear(value) && may_split(to));
        let takes_credit = |arrival: &Arrival| {
            let slot = arrival.slot;
            may_split(slot)
                && drops[slot.index()]
                && matches!(arrival.source, Source::Tracked(value) if is_linear(value))
        };
        let is_built = |arrival: &Arrival| matches!(self.traffic.origin(arrival), Some(Origin::Built(_)));
        let funded =
            self.downstream(|arrival| takes_credit(arrival) && is_built(arrival), |arrival, _| takes_credit(arrival));
        let lacks_credit = |arrival: &Arrival| {
            !takes_credit(arrival)
                || matches!(self.traffic.origin(arrival), Some(Origin::Received(from)) if !funded[from.index()])
        };
        let optional = self.downstream(lacks_credit, |_, _| true);

        let withdrawn: Vec<Slot> =
            self.slots.types.keys().filter(|&slot| on_credit(slot) && !funded[slot.index()]).collect();
        withdrawn.into_iter().for_each(|slot| self.plan.shapes[slot] = Shape::Whole);
        self.slots
            .types
            .keys()
            .for_each(|slot| self.plan.keeps_original[slot] = funded[slot.index()] && optional[slot.index()]);
        for (value, data) in &self.traffic.values {
            let funds = |&(_, usage): &(Block, Use)| matches!(usage, Use::Flows(to) if funded[to.index()]);
            let is_deferred = match (data.origin, demands[value]) {
                (_, Demand::Many) => false,
                (Origin::Received(slot), _) => self.plan.shapes[slot].allocates(),
                (Origin::Built(_), demand) => demand == Demand::Sometimes || data.uses.iter().any(funds),
            };
            self.plan.deferred[data.func].extend(data.local.filter(|_| is_deferred));
        }
    }
}
