//! Copies one body into another.

use cranelift_entity::EntityRef;
use groat_ir::{Block, Body, Call, Continuation, Edge, Local, Terminator, Type, Value};

/// Copies `callee` into `body`, so that it goes on as `continuation` says. Gives the copy of its entry, which is the
/// first of the new blocks. The edges of `continuation` must have no arguments.
pub(crate) fn splice(body: &mut Body, callee: &Body, continuation: &Continuation) -> Block {
    let (first_block, first_local) = (body.blocks().len(), body.locals().len());
    let moved = |local: Local| Local::new(first_local + local.index());
    for local in callee.locals() {
        body.add_local(callee[local].ty, callee[local].name);
    }
    for from in callee.blocks() {
        let mut copy = callee[from].clone();
        let results = copy.insts.iter_mut().filter_map(|inst| inst.result.as_mut());
        copy.params.iter_mut().chain(results).for_each(|local| *local = moved(*local));
        for operand in copy.operands_mut() {
            if let Value::Local(local) = operand {
                *local = moved(*local);
            }
        }
        copy.terminator.edges_mut().for_each(|edge| edge.block = Block::new(first_block + edge.block.index()));
        if let Continuation::Next { next, handler } = continuation {
            redirect(&mut copy.terminator, next, handler.as_ref());
        }
        let block = body.add_block();
        body[block] = copy;
    }
    Block::new(first_block)
}

/// Replaces the call that ends `block` by a copy of `callee`. Code that has no location takes the call's.
pub(crate) fn inline_call(body: &mut Body, block: Block, callee: &Body) {
    if let Terminator::Call(call) = body[block].terminator.clone() {
        let entry = splice(body, callee, &call.continuation);
        body[block].terminator = super::jump(entry, call.args);
        let loc = body[block].loc;
        for copy in (entry.index()..body.blocks().len()).map(Block::new) {
            body[copy].loc = body[copy].loc.or(loc);
            body[copy].insts.iter_mut().for_each(|inst| inst.loc = inst.loc.or(loc));
        }
    }
}

/// Makes a terminator that would leave the function go to `next` or `handler` instead.
fn redirect(terminator: &mut Terminator, next: &Edge, handler: Option<&Edge>) {
    match (&mut *terminator, handler) {
        (Terminator::Return(results), _) => *terminator = super::jump(next.block, std::mem::take(results)),
        (&mut Terminator::Throw(exception), Some(handler)) => *terminator = super::jump(handler.block, [exception]),
        (Terminator::Call(Call { continuation, .. }), _) => match continuation {
            Continuation::Tail => *continuation = Continuation::Next { next: next.clone(), handler: handler.cloned() },
            Continuation::Next { handler: own @ None, .. } => *own = handler.cloned(),
            Continuation::Next { .. } => {}
        },
        _ => {}
    }
}

/// Turns the tail call that ends `block` into a call and a return of `results`, and gives the block that returns.
pub(crate) fn untail(body: &mut Body, block: Block, results: &[Type]) -> Block {
    let next = body.add_block();
    body[next].terminator =
        Terminator::Return(results.iter().map(|&ty| body.add_param(next, ty, None).into()).collect());
    body[next].loc = body[block].loc;
    if let Terminator::Call(call) = &mut body[block].terminator {
        call.continuation = Continuation::Next { next: next.into(), handler: None };
    }
    next
}
