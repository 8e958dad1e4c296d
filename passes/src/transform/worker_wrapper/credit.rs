//! Makes sure that no path allocates more than it did.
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

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Module};

use super::paths::{Demand, demand};
use super::plan::{Plan, Shape};
use super::slots::{Slot, Slots};
use super::traffic::{Arrival, Origin, Sender, Tracked, Traffic, Use};
use crate::analysis::TypeFacts;
use crate::context::Context;

/// Withdraws the shapes that would not pay, and decides how the rest are paid for.
pub(super) fn settle(
    module: &Module,
    context: &mut Context,
    slots: &Slots,
    traffic: &Traffic,
    types: &mut TypeFacts,
    plan: &mut Plan,
) {
    let (values, shapes) = (&traffic.values, plan.shapes.clone());
    let needs_whole = |usage: Use| usage == Use::Needs || matches!(usage, Use::Flows(to) if shapes[to] == Shape::Whole);
    let is_needed = |value: Tracked| values[value].uses.iter().any(|&(_, usage)| needs_whole(usage));
    let needy = traffic.upstream(is_needed, |_, to| shapes[to].allocates());
    let on_credit = |slot: Slot| shapes[slot].allocates() && needy[slot];
    let spends = |usage: Use| needs_whole(usage) || matches!(usage, Use::Flows(to) if on_credit(to));

    let mut demands = SecondaryMap::<Tracked, Demand>::new();
    for (value, data) in values {
        if !matches!(data.origin, Origin::Received(slot) if !shapes[slot].allocates())
            && let (Some(body), Some(cfg)) = (&module[data.func].body, &traffic.cfgs[data.func])
        {
            let needs: Vec<Block> = data.uses.iter().filter(|used| spends(used.1)).map(|used| used.0).collect();
            let found = demand(body, cfg, data.block, &needs, context.budgets().search_length);
            if let (None, Origin::Built(loc)) = (found, data.origin) {
                let message = "this is built at once: it is needed further away than the budget `search-length`";
                context.missed(&module[data.func], loc, message);
            }
            demands[value] = found.unwrap_or(Demand::Many);
        }
    }
    let is_linear = |value: Tracked| demands[value] != Demand::Many;

    let mut may_split = SecondaryMap::<Slot, bool>::new();
    for (slot, &ty) in &slots.types {
        // To take a recursive value apart, only to build it again one call up, would slow every level.
        may_split[slot] = on_credit(slot) && !types.is_recursive(module, ty);
    }
    let drops = traffic.upstream(|v| demands[v] == Demand::Sometimes, |value, to| is_linear(value) && may_split[to]);
    let brings_credit = |arrival: &Arrival| {
        may_split[arrival.slot] && drops[arrival.slot] && matches!(arrival.sender, Sender::Tracked(v) if is_linear(v))
    };
    let funded = traffic.downstream(|arrival| brings_credit(arrival) && traffic.is_built(arrival), brings_credit);
    let is_unfunded = |arrival: &Arrival| matches!(traffic.origin(arrival), Some(Origin::Received(s)) if !funded[s]);
    let optional = traffic.downstream(|arrival| !brings_credit(arrival) || is_unfunded(arrival), |_| true);

    // Other changes may yet remove a need, so originals wait until there are none.
    let changes = |slot: Slot| shapes[slot] != Shape::Whole && (!on_credit(slot) || funded[slot] && !optional[slot]);
    let sinks =
        |value: Tracked| matches!(values[value].origin, Origin::Built(_)) && demands[value] == Demand::Sometimes;
    let is_last_resort = !slots.types.keys().any(changes) && !values.keys().any(sinks);
    for slot in slots.types.keys().filter(|&slot| !changes(slot)) {
        plan.keeps_original[slot] = funded[slot] && is_last_resort;
        if !plan.keeps_original[slot] {
            plan.shapes[slot] = Shape::Whole;
        }
    }

    for (value, data) in values.iter().filter(|&(value, _)| is_linear(value)) {
        let is_split = |slot: Slot| plan.shapes[slot].allocates();
        let is_deferred = match data.origin {
            Origin::Received(slot) => is_split(slot),
            Origin::Built(_) => {
                sinks(value) || data.uses.iter().any(|used| matches!(used.1, Use::Flows(s) if is_split(s)))
            }
        };
        plan.deferred[data.func].extend(data.local.filter(|_| is_deferred));
    }
}
