//! Turns tail calls into jumps.
//!
//! A function that only one other ever tail-calls, directly or through more of its kind, always returns to that
//! other's caller. So it can be a part of that function, its *owner*. A self tail call is the simplest case.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Continuation, Func, Module, Terminator, Value};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::may_dissolve;
use crate::analysis::{Frame, References, Summaries, bodies, direct_callee, size};
use crate::context::{Budgets, Context};
use crate::edit::{jump, splice};

type Ordered<K, V> = IndexMap<K, V, FxBuildHasher>;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    for (owner, members) in groups(module, context.budgets()) {
        let Some(body) = &module[owner].body else { continue };
        if members.len() > 1 || tail_callees(body).any(|callee| callee == owner) {
            module[owner].body = Some(merge(module, &members));
            context.done(&module[owner], module[owner].loc, "turned tail calls into jumps");
            for &member in &members[1..] {
                module.remove_function(member);
                context.growth.bequeath(member, owner);
            }
            context.touch(owner);
        }
    }
}

fn tail_callee(terminator: &Terminator) -> Option<Func> {
    direct_callee(terminator).filter(|_| terminator.call().is_some_and(|call| call.continuation == Continuation::Tail))
}

fn tail_callees(body: &Body) -> impl Iterator<Item = Func> {
    body.blocks().filter_map(|block| tail_callee(&body[block].terminator))
}

/// What some functions would come to as one.
#[derive(Clone, Copy, Default)]
struct Weight {
    size: usize,
    frame: Frame,
}

impl Weight {
    fn plus(self, other: Self) -> Self {
        Self { size: self.size + other.size, frame: self.frame.with(0, other.frame) }
    }

    fn fits(self, budgets: &Budgets) -> bool {
        self.size <= budgets.function_size && !self.frame.is_swollen(budgets.recursive_frame)
    }
}

/// For each owner, itself and then the functions that it owns.
fn groups(module: &Module, budgets: &Budgets) -> Ordered<Func, Vec<Func>> {
    let (references, summaries) = (References::new(module), Summaries::new(module));
    let mut callers = SecondaryMap::<Func, Vec<Func>>::new();
    for (caller, body) in bodies(module) {
        tail_callees(body).for_each(|callee| callers[callee].push(caller));
    }
    let calls = summaries.calls();
    let weigh = |func: Func, may_recur: bool| match &module[func].body {
        Some(body) if !callers[func].is_empty() || tail_callees(body).next().is_some() => {
            let frame = may_recur.then(|| Frame::of(module, body, calls.nests(func)).0);
            Weight { size: size(body), frame: frame.unwrap_or_default() }
        }
        _ => Weight::default(),
    };
    let is_anchored = |func: Func| {
        let has_other_uses = references.escapes(func) || references.calls(func) as usize > callers[func].len();
        has_other_uses || module[func].attributes.cold || !may_dissolve(module, &summaries, func)
    };
    let mut owners = SecondaryMap::<Func, Option<Func>>::new();
    let mut weights = SecondaryMap::<Func, Weight>::new();
    let mut groups = Ordered::<Func, Vec<Func>>::default();
    for members in calls.tail_cycles(|target| target.func().is_some()).groups(module).rev() {
        // Callers outside the component have their owners by now, and those inside have none.
        let outside = |member: Func| callers[member].iter().filter_map(|&caller| owners[caller]);
        let entries: Vec<Func> =
            members.iter().copied().filter(|&m| is_anchored(m) || outside(m).next().is_some()).collect();
        let may_recur = members.iter().flat_map(|&it| outside(it).chain([it])).any(|func| calls.is_recursive(func));
        let own: Vec<Weight> = members.iter().map(|&member| weigh(member, may_recur)).collect();
        let total = own.iter().copied().fold(Weight::default(), Weight::plus);
        let mut above = entries.iter().flat_map(|&entry| outside(entry));
        let sole_above =
            above.next().filter(|&first| above.all(|other| other == first) && weights[first].plus(total).fits(budgets));
        let owner = match (sole_above, &entries[..]) {
            (Some(above), _) if !entries.iter().any(|&entry| is_anchored(entry)) => Some(above),
            (_, &[entry]) if total.fits(budgets) => Some(entry),
            _ => None,
        };
        for (member, weight) in members.into_iter().zip(own) {
            let owner = owner.unwrap_or(member);
            owners[member] = Some(owner);
            weights[owner] = weights[owner].plus(weight);
            let group = groups.entry(owner).or_insert_with(|| vec![owner]);
            group.extend((member != owner).then_some(member));
        }
    }
    groups
}

/// One body that starts as the first of `members` does, and in which their tail calls to one another are jumps.
fn merge(module: &Module, members: &[Func]) -> Body {
    let mut merged = Body::new();
    merged.add_block();
    let code = |member: Func| module[member].body.as_ref().expect("a member has code");
    let entries: Ordered<Func, Block> =
        members.iter().map(|&member| (member, splice(&mut merged, code(member), &Continuation::Tail))).collect();
    entries.iter().for_each(|(&member, &entry)| merged[entry].name = Some(module.symbol(&module[member].name)));
    let start = entries[0];
    let params: Vec<Value> = (merged[start].params.clone().into_iter())
        .map(|param| merged.add_param(Block::ENTRY, merged[param].ty, merged[param].name).into())
        .collect();
    merged[Block::ENTRY].terminator = jump(start, params);
    for block in merged.blocks() {
        let terminator = &mut merged[block].terminator;
        if let (Some(&entry), Some(call)) = (tail_callee(terminator).and_then(|f| entries.get(&f)), terminator.call()) {
            *terminator = jump(entry, call.args.clone());
        }
    }
    merged
}
