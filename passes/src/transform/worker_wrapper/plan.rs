//! Decides the shape of each slot.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Case, Const, Func, Local, Module, Op, Type, TypeKind, Types};
use rustc_hash::FxHashSet;

use super::credit;
use super::slots::{Slot, Slots};
use super::traffic::{Arrival, Origin, Sender, TrackedData, Traffic};
use crate::analysis::{Graph, TypeFacts};
use crate::context::Context;

/// A list of parameters or results may grow to this many times the width allowed for one value. Past that, most
/// of them would travel through memory anyway.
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
    pub(super) fn allocates(self) -> bool {
        matches!(self, Self::Parts(Op::Box | Op::Make(Case::Tag(_))))
    }

    /// The types that replace `ty`.
    pub(super) fn parts(self, module: &Module, ty: Type) -> Types {
        match self {
            Self::Whole => Types::from([ty]),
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
        credit::settle(module, context, slots, &planner.traffic, &mut planner.types, &mut planner.plan);
        for arrival in &planner.traffic.arrivals {
            if let (Sender::Tracked(value), Some(reason)) = (arrival.sender, planner.refusals[arrival.slot])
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
            let form = match (arrival.sender, arrival.case, self.traffic.origin(arrival)) {
                (Sender::Const(constant), case, _) => Form::Const(constant, case),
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

    /// Gives each slot the shape that its type and its arrivals allow.
    fn propose(&mut self, max_width: usize) {
        let (module, forms) = (self.module, self.forms());
        let is_visible =
            |arrival: &Arrival| self.traffic.is_built(arrival) || matches!(arrival.sender, Sender::Const(_));
        let sees_contents = self.traffic.downstream(is_visible, |_| true);
        let sees_opaque = self.traffic.downstream(|arrival| arrival.sender == Sender::Opaque, |_| true);
        let is_read = self.traffic.upstream(|value| !self.traffic.values[value].uses.is_empty(), |_, _| false);
        let list_width = max_width.saturating_mul(VALUES_PER_LIST);
        for list in &self.slots.lists {
            let widths = list.iter().map(|slot| self.types.width(module, self.slots.types[slot]));
            let mut room = widths.fold(list_width, usize::saturating_sub);
            for slot in list.iter() {
                let ty = self.slots.types[slot];
                let only_case = module.variants(ty).filter(|variants| variants.len() == 1).map(|_| Case::Variant(0));
                self.plan.shapes[slot] = match (forms[slot], module.kind(ty)) {
                    _ if !is_read[slot] => Shape::Unused,
                    (Form::Const(constant, _), _) => Shape::Known(constant),
                    (_, TypeKind::Box(contents)) if contents.is_scalar() || sees_contents[slot] => {
                        let width = self.types.width(module, contents);
                        self.refusals[slot] = if width > max_width || width > room + 1 {
                            Some("its contents are wider than the budget `unboxed-width` allows")
                        } else if sees_opaque[slot] && self.types.is_recursive(module, ty) {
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
}
