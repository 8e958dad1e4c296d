//! The classes in which every thunk is cheaper to evaluate than to make, and cannot fail.
//!
//! A thunk may force others of such classes, its own included, since those will be values by then.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Callee, Func, Module, Op, Terminator};

use super::holds_pointer;
use crate::Budgets;
use crate::analysis::{Effects, Graph, size};
use crate::flow::{Class, Flow};

/// What a cheap and total function needs.
#[derive(Clone)]
struct Cost {
    /// The most objects that it allocates on any path.
    allocations: usize,
    forces: Vec<Class>,
}

pub(super) fn classes(module: &Module, budgets: &Budgets, flow: &Flow) -> SecondaryMap<Class, bool> {
    let mut costs = rustc_hash::FxHashMap::default();
    let mut forced_by = Graph::new(flow.bound());
    let mut costly: Vec<Class> = flow.classes().filter(|&class| flow.is_pinned(class)).collect();
    for (class, sources) in flow.sources().iter() {
        for source in sources {
            let Op::Lazy(function, _) = source.op else { continue };
            let cost = costs.entry(function.func).or_insert_with(|| cost(module, budgets, flow, function.func));
            // A thunk that is never forced cost one object, and its value must not cost more.
            let allowed = usize::from(holds_pointer(module, flow, class));
            match cost {
                Some(cost) if cost.allocations <= allowed && source.site.is_some() && !source.rec => {
                    cost.forces.iter().for_each(|forced| forced_by.add_edge(forced.index(), class.index()));
                }
                _ => costly.push(class),
            }
        }
    }
    let mut cheap = SecondaryMap::new();
    let costly = forced_by.reached(costly.into_iter().map(Class::index));
    flow.classes().for_each(|class| cheap[class] = !costly[class.index()]);
    cheap
}

fn cost(module: &Module, budgets: &Budgets, flow: &Flow, func: Func) -> Option<Cost> {
    let body = module[func].body.as_ref().filter(|body| size(body) <= budgets.speculation_size)?;
    let mut cost = Cost { allocations: 0, forces: Vec::new() };
    let mut before = SecondaryMap::<Block, usize>::new();
    for block in flow.blocks(func) {
        let mut allocations = before[block];
        for inst in &body[block].insts {
            match Effects::of(module, inst) {
                Effects::NONE => {}
                Effects::ALLOCATES if inst.op.is_constant() => allocations += 1,
                _ => return None,
            }
        }
        match &body[block].terminator {
            Terminator::Call(call) if matches!(call.callee, Callee::Force(_)) => {
                cost.forces.push(flow.subject(func, body, block));
            }
            Terminator::Call(_) | Terminator::Throw(_) | Terminator::Trap(_) => return None,
            _ => {}
        }
        for edge in body[block].terminator.edges() {
            if edge.block <= block {
                return None;
            }
            before[edge.block] = before[edge.block].max(allocations);
        }
        cost.allocations = cost.allocations.max(allocations);
    }
    Some(cost)
}
