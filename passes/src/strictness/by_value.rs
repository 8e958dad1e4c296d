//! Passes a thunk's value in place of the thunk, to a strict parameter that is only forced or passed on to its like.
//!
//! Any other use would need a new cell around the value.

use std::mem::replace;

use groat_ir::{Block, Body, Call, Callee, Continuation, Func, Inst, Module, Op, Terminator, Value};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::demand::{Demand, Slot};
use crate::Context;
use crate::analysis::{Graph, References, direct_callee};
use crate::edit::{Cursor, bodies, edit, jump};
use crate::flow::Flow;

type Slots = IndexSet<Slot, FxBuildHasher>;

/// Says whether it found any such parameter.
pub(super) fn pass(module: &mut Module, context: &mut Context, flow: &Flow, demand: &Demand) -> bool {
    let chosen = choose(module, flow, demand);
    let mut work = Vec::new();
    for (func, body) in bodies(module) {
        let passes = body.blocks().map(|block| {
            let receivers = receivers(module, func, body, block).into_iter().enumerate();
            (block, receivers.filter(|(_, slot)| chosen.contains(slot)).map(|(at, _)| at).collect::<Vec<_>>())
        });
        let passes: Vec<_> = passes.filter(|(_, positions)| !positions.is_empty()).collect();
        if !passes.is_empty() || body.params().iter().any(|&param| chosen.contains(&(func, param))) {
            work.push((func, passes));
        }
    }
    for (func, passes) in work {
        module[func].params = edit(module, func, |module, body| {
            body.blocks().for_each(|block| receive_values(module, func, body, block, &chosen));
            passes.iter().for_each(|(block, positions)| force_arguments(module, body, *block, positions));
            body.params().iter().map(|&param| body[param].ty).collect()
        });
        context.touch(func);
    }
    !chosen.is_empty()
}

/// The parameters that receive the operands of the terminator of `block`, if it is a jump or a direct call.
fn receivers(module: &Module, func: Func, body: &Body, block: Block) -> Vec<Slot> {
    let terminator = &body[block].terminator;
    let (owner, params) = match (terminator, direct_callee(terminator)) {
        (Terminator::Jump(edge), _) => (func, &body[edge.block].params[..]),
        (_, Some(callee)) => (callee, module[callee].body.as_ref().map_or(&[][..], Body::params)),
        _ => return Vec::new(),
    };
    params.iter().map(|&param| (owner, param)).collect()
}

fn choose(module: &Module, flow: &Flow, demand: &Demand) -> Slots {
    let references = References::new(module);
    let mut candidates = Slots::default();
    for (func, body) in flow.bodies(module) {
        let slots = flow.blocks(func).flat_map(|block| receivers(module, func, body, block));
        let is_fixed = |(owner, param): Slot| {
            references.escapes(owner) && module[owner].body.iter().any(|code| code.params().contains(&param))
        };
        candidates.extend(slots.filter(|&slot| demand.is_strict(slot) && !is_fixed(slot)));
    }
    // An edge leads from a slot to each that is passed to it, and so needs its thunk if the first does.
    let mut needs = Graph::new(candidates.len());
    let mut needed = Vec::new();
    for (func, body) in bodies(module) {
        let index = |value: Value| candidates.get_index_of(&(func, value.local()?));
        for block in body.blocks() {
            needed.extend(body[block].insts.iter().flat_map(|inst| &inst.args).filter_map(|&arg| index(arg)));
            if body[block].terminator.call().is_some_and(|call| matches!(call.callee, Callee::Force(_))) {
                continue;
            }
            let receivers = receivers(module, func, body, block);
            for (position, operand) in body[block].terminator.operands().enumerate() {
                match (index(operand), receivers.get(position).and_then(|slot| candidates.get_index_of(slot))) {
                    (Some(passed), Some(receiver)) => needs.add_edge(receiver, passed),
                    (passed, _) => needed.extend(passed),
                }
            }
        }
    }
    candidates.into_iter().zip(needs.reached(needed)).filter(|&(_, needed)| !needed).map(|(slot, _)| slot).collect()
}

/// Gives each chosen parameter its value's type. The thunk is rebuilt for its uses, which `simplify` then folds.
fn receive_values(module: &Module, func: Func, body: &mut Body, block: Block, chosen: &Slots) {
    for position in 0..body[block].params.len() {
        let thunk = body[block].params[position];
        if chosen.contains(&(func, thunk)) {
            let value = body.add_local(module.type_arguments(body[thunk].ty)[0], body[thunk].name);
            let data = &mut body[block];
            data.params[position] = value;
            data.insts.insert(0, Inst::new(Op::Ready, [value.into()], Some(thunk), data.loc));
        }
    }
}

/// Forces the operands at `positions` before the terminator of `block`, under the same handler.
fn force_arguments(module: &Module, body: &mut Body, block: Block, positions: &[usize]) {
    let mut terminator = replace(&mut body[block].terminator, jump(block, []));
    let handler = match terminator.call().map(|call| &call.continuation) {
        Some(Continuation::Next { handler, .. }) => handler.clone(),
        _ => None,
    };
    let mut at = Cursor::new(module, body, block);
    for (_, operand) in terminator.operands_mut().enumerate().filter(|(at, _)| positions.binary_search(at).is_ok()) {
        let (next, value) = at.new_block(&module.type_arguments(at.type_of(*operand)));
        let continuation = Continuation::Next { next: next.into(), handler: handler.clone() };
        let callee = Callee::Force(replace(operand, value[0]));
        at.end_and_enter(Terminator::Call(Call { callee, args: Default::default(), continuation }), next);
    }
    at.end(terminator);
}
