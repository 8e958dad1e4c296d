//! The thunks that are cheaper to evaluate than to make and cannot fail, and the bindings that then only hold values.
//!
//! A cheap thunk may force another only if that one is sure to be a value by then: because its whole class is cheap,
//! or because of where it comes from. Both are assumed until something shows otherwise, so an accumulator that only
//! adds to its last value is cheap.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Call, Callee, Cfg, Func, Inst, Module, Op, Terminator, TypeKind, Value};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::handover::Handover;
use super::{Binding, holds_pointer};
use crate::analysis::flow::{Class, Flow};
use crate::analysis::{Effects, Graph, Known, size};
use crate::context::Budgets;

/// What a cheap and total function needs.
struct Cost {
    /// The most objects that it allocates on any path.
    allocations: usize,
    /// The class of each thunk that it forces, and its position if it is a parameter.
    forces: Vec<(Class, Option<usize>)>,
}

/// The cost of each function that a thunk holds, if it is cheap and total.
type Costs = FxHashMap<Func, Cost>;

/// What holds once every cheap thunk is evaluated as it is made.
pub(super) struct Evaluated {
    classes: SecondaryMap<Class, bool>,
    bindings: IndexSet<Binding, FxBuildHasher>,
}

impl Evaluated {
    pub(super) fn new(module: &Module, budgets: &Budgets, flow: &Flow, handover: &Handover) -> Self {
        let costs: Costs = (flow.bodies(module))
            .filter(|(_, body)| size(body) <= budgets.speculation_size)
            .filter_map(|(func, _)| Some((func, cost(module, flow, func)?)))
            .collect();
        let mut this = Self { classes: cheap_classes(module, flow, &costs), bindings: IndexSet::default() };
        this.find_bindings(module, flow, handover, &costs);
        this
    }

    pub(super) fn holds(&self, flow: &Flow, (func, local): Binding) -> bool {
        self.classes[flow.local(func, local)] || self.bindings.contains(&(func, local))
    }

    fn find_bindings(&mut self, module: &Module, flow: &Flow, handover: &Handover, costs: &Costs) {
        // Each need is of one binding for an operand to be a value. If that is not known yet, it depends on another binding.
        let mut needs: Vec<(Binding, Option<Binding>)> = Vec::new();
        let mut bindings = IndexSet::<Binding, FxBuildHasher>::default();
        for (func, body) in flow.bodies(module) {
            let is_thunk = |value| matches!(module.kind(module.type_of(body, value)), TypeKind::Lazy(_));
            let cfg = Cfg::new(body);
            let known = Known::new(module, body, &cfg);
            for block in flow.blocks(func) {
                let mut need = |binding: Binding, operand: Value| {
                    let is_value = || {
                        known.construction(operand, block).is_some()
                            || operand.local().is_some_and(|local| self.classes[flow.local(func, local)])
                    };
                    if is_thunk(operand) {
                        bindings.insert(binding);
                        needs.extend((!is_value()).then(|| (binding, operand.local().map(|local| (func, local)))));
                    }
                };
                let mut cheap = Vec::new();
                for inst in &body[block].insts {
                    handover.captures(module, inst).into_iter().zip(&inst.args).for_each(|(to, &arg)| need(to, arg));
                    if let Some((thunk, forced)) = inst.result.zip(self.forced_captures(inst, costs)) {
                        forced.into_iter().for_each(|capture| need((func, thunk), capture));
                        cheap.push((func, thunk));
                    }
                }
                let receivers = handover.receivers(module, func, body, block).into_iter();
                receivers.zip(body[block].terminator.operands()).for_each(|(to, operand)| need(to, operand));
                bindings.extend(cheap);
            }
        }
        let mut feeds = Graph::new(bindings.len());
        let mut lazy = Vec::new();
        for (binding, source) in needs {
            let index = bindings.get_index_of(&binding).unwrap_or_default();
            match source.and_then(|source| bindings.get_index_of(&source)) {
                Some(source) => feeds.add_edge(source, index),
                None => lazy.push(index),
            }
        }
        self.bindings = bindings.into_iter().zip(feeds.reached(lazy)).filter(|it| !it.1).map(|it| it.0).collect();
    }

    /// If `inst` makes a thunk that is cheap as long as some of its captures are values: those captures.
    fn forced_captures(&self, inst: &Inst, costs: &Costs) -> Option<Vec<Value>> {
        let Op::Lazy(function, _) = inst.op else { return None };
        let cost = costs.get(&function.func).filter(|cost| cost.allocations == 0 && !inst.rec)?;
        let doubtful = cost.forces.iter().filter(|&&(class, _)| !self.classes[class]);
        doubtful.map(|&(_, position)| Some(inst.args[position?])).collect()
    }
}

fn cheap_classes(module: &Module, flow: &Flow, costs: &Costs) -> SecondaryMap<Class, bool> {
    let mut forced_by = Graph::new(flow.bound());
    let mut costly: Vec<Class> = flow.classes().filter(|&class| flow.is_pinned(class)).collect();
    for (class, sources) in flow.sources().iter() {
        for source in sources {
            let Op::Lazy(function, _) = source.op else { continue };
            // A thunk that is never forced cost one object, and its value must not cost more.
            let allowed = usize::from(holds_pointer(module, flow, class));
            match costs.get(&function.func) {
                Some(cost) if cost.allocations <= allowed && source.site.is_some() && !source.rec => {
                    cost.forces.iter().for_each(|(forced, _)| forced_by.add_edge(forced.index(), class.index()));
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

fn cost(module: &Module, flow: &Flow, func: Func) -> Option<Cost> {
    let body = module[func].body.as_ref()?;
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
        match body[block].terminator {
            Terminator::Call(Call { callee: Callee::Force(thunk), .. }) => {
                let position = body.params().iter().position(|&param| thunk == param.into());
                cost.forces.push((flow.subject(func, body, block), position));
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
