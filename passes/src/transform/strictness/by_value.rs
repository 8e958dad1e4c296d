//! Passes a thunk's value in place of the thunk, to a parameter that is strict or only ever gets evaluated thunks.
//!
//! The parameter must only be forced, or handed on to its like: any other use would need a new cell round the value.

use std::mem::{replace, take};

use groat_ir::{Block, Body, Call, Callee, Continuation, Edge, Func, Inst, Module, Op, Terminator, TypeKind, Value};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{Binding, Facts};
use crate::analysis::{Graph, References, TypeFacts, bodies};
use crate::context::Context;
use crate::edit::{Cursor, edit, jump};

type Bindings = IndexSet<Binding, FxBuildHasher>;

/// Says whether it found any such parameter.
pub(super) fn pass(module: &mut Module, context: &mut Context, facts: &Facts) -> bool {
    let chosen = choose(module, facts, context.budgets().unboxed_width);
    let mut work = Vec::new();
    for (func, body) in bodies(module) {
        let is_chosen = |binding: Option<Binding>| binding.is_some_and(|binding| chosen.contains(&binding));
        let forced = |block| destinations(module, facts, func, body, block).into_iter().map(is_chosen).collect();
        let forced = body.blocks().map(|block| (block, forced(block)));
        let forced: Vec<(Block, Vec<bool>)> =
            forced.filter(|(_, forced): &(_, Vec<_>)| forced.contains(&true)).collect();
        if !forced.is_empty() || body.params().iter().any(|&param| chosen.contains(&(func, param))) {
            work.push((func, forced));
        }
    }
    for (func, forced) in work {
        module[func].params = edit(module, func, |module, body| {
            forced.into_iter().for_each(|(block, forced)| force_operands(module, body, block, forced));
            body.blocks().for_each(|block| receive_values(module, func, body, block, &chosen));
            body.params().iter().map(|&param| body[param].ty).collect()
        });
        context.touch(func);
    }
    !chosen.is_empty()
}

/// For each operand of `block`, the parameter that it is handed to.
fn destinations(module: &Module, facts: &Facts, func: Func, body: &Body, block: Block) -> Vec<Option<Binding>> {
    let padded =
        |bindings: Vec<Binding>, count| bindings.into_iter().map(Some).chain(std::iter::repeat(None)).take(count);
    let captures =
        body[block].insts.iter().flat_map(|inst| padded(facts.handover.captures(module, inst), inst.args.len()));
    let receivers = facts.handover.receivers(module, func, body, block);
    captures.chain(padded(receivers, body[block].terminator.operands().count())).collect()
}

fn choose(module: &Module, facts: &Facts, widest: usize) -> Bindings {
    let (flow, references, mut types) = (&facts.flow, References::new(module), TypeFacts::default());
    let mut candidates = Bindings::default();
    for (func, body) in flow.bodies(module) {
        let joins = flow.blocks(func).filter(|&block| matches!(body[block].terminator, Terminator::Jump(_)));
        let joined = joins.flat_map(|block| facts.handover.receivers(module, func, body, block)).map(|it| (it, true));
        // A closure or a thunk may never run, so its captures cannot be forced on the strength of their strictness.
        let params = facts.handover.params(module, func).into_iter().map(|it| (it, !references.escapes(func)));
        for (binding, is_entered) in params.chain(joined) {
            if let TypeKind::Lazy(value) = module.kind(body[binding.1].ty)
                && (is_entered && facts.demand.is_strict(binding) || facts.evaluated.holds(flow, binding))
                && types.width(module, value) <= widest
            {
                candidates.insert(binding);
            }
        }
    }
    // An edge leads from a binding to each that is handed to it, and so needs its thunk if the first does.
    let mut needs = Graph::new(candidates.len());
    let mut needed = Vec::new();
    for (func, body) in bodies(module) {
        for block in body.blocks() {
            let mut destinations = destinations(module, facts, func, body, block);
            if body[block].terminator.call().is_some_and(|call| matches!(call.callee, Callee::Force(_))) {
                destinations.pop();
            }
            for (operand, destination) in body[block].operands().zip(destinations) {
                let passed = operand.local().and_then(|local| candidates.get_index_of(&(func, local)));
                match (passed, destination.and_then(|binding| candidates.get_index_of(&binding))) {
                    (Some(passed), Some(receiver)) => needs.add_edge(receiver, passed),
                    _ => needed.extend(passed),
                }
            }
        }
    }
    candidates
        .into_iter()
        .zip(needs.reached(needed))
        .filter(|&(_, needed)| !needed)
        .map(|(binding, _)| binding)
        .collect()
}

/// Gives each chosen parameter its value's type. The thunk is rebuilt for its uses, which `simplify` then folds.
fn receive_values(module: &Module, func: Func, body: &mut Body, block: Block, chosen: &Bindings) {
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

/// Forces some of the operands of `block` just before their uses. Those of a call are forced under its handler.
fn force_operands(module: &Module, body: &mut Body, block: Block, forced: Vec<bool>) {
    let mut forced = forced.into_iter();
    let mut force = |at: &mut Cursor, operand: &mut Value, handler: Option<Edge>| {
        if forced.next() == Some(true) {
            let (next, value) = at.new_block(&module.type_arguments(at.type_of(*operand)));
            let continuation = Continuation::Next { next: next.into(), handler };
            let callee = Callee::Force(replace(operand, value[0]));
            at.end_and_enter(Terminator::Call(Call { callee, args: Default::default(), continuation }), next);
        }
    };
    let (insts, mut terminator) = (take(&mut body[block].insts), replace(&mut body[block].terminator, jump(block, [])));
    let handler = match terminator.call().map(|call| &call.continuation) {
        Some(Continuation::Next { handler, .. }) => handler.clone(),
        _ => None,
    };
    let mut at = Cursor::new(module, body, block);
    for mut inst in insts {
        inst.args.iter_mut().for_each(|arg| force(&mut at, arg, None));
        at.push(inst);
    }
    terminator.operands_mut().for_each(|operand| force(&mut at, operand, handler.clone()));
    at.end(terminator);
}
