//! Inlines a function that calls itself in several places into itself.
//!
//! ```text
//! %x = call @fib(%a)                     %small = slt %a, 2
//!                                 =>     branch %small, done(%a), deeper
//!                                      deeper:
//!                                        %y = call @fib(%a)
//! ```
//!
//! Most calls in such a tree are its leaves, which pay for a frame only to return. So each call first tries a copy of the
//! function's *quick* blocks: those on a way from its entry to a return that has no effect. Any other way makes the real
//! call, which starts over. A small function is first copied whole, a few levels deep.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Call, Continuation, Func, Inlining, Inst, Module, Op, Terminator};

use crate::analysis::{Effects, Frame, Graph, direct_callee, functions, size};
use crate::context::Context;
use crate::edit::{inline_call, jump, normalize};

/// The most that the quick blocks may come to, since a call that is no leaf runs them twice.
const MAX_QUICK_SIZE: usize = 20;

/// The size past which a function takes in no whole copy. Each level saves fewer calls than the last, for more code.
const MAX_UNROLLED_SIZE: usize = 160;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    for func in functions(module) {
        let Some(unrolled) = unroll(module, context, func) else { continue };
        module[func].body = Some(unrolled);
        context.done(&module[func], module[func].loc, "inlined this function into itself");
        context.touch(func);
    }
}

fn unroll(module: &Module, context: &mut Context, func: Func) -> Option<Body> {
    let (body, attributes) = (module[func].body.as_ref()?, module[func].attributes);
    let is_recursion = |&block: &Block| {
        let terminator = &body[block].terminator;
        direct_callee(terminator) == Some(func) && terminator.edges().next().is_some()
    };
    let calls: Vec<Block> = body.blocks().filter(is_recursion).collect();
    if calls.len() < 2 || !follow_one_another(body, &calls) || attributes.cold || attributes.inlining == Inlining::Never
    {
        return None;
    }
    let expand = |callee: &Body| {
        let mut expanded = body.clone();
        calls.iter().for_each(|&call| inline_call(&mut expanded, call, callee));
        normalize(module, &mut expanded);
        expanded
    };
    let (frame, limit) = (Frame::of(module, body, true).0, context.budgets().recursive_frame);
    let mut deepest = expand(&Some(quick_blocks(module, func, body)).filter(|it| size(it) <= MAX_QUICK_SIZE)?);
    while size(body) + calls.len() * size(&deepest) <= MAX_UNROLLED_SIZE {
        let deeper = expand(&deepest);
        if frame.with(0, Frame::of(module, &deeper, false).0).is_swollen(limit) {
            break;
        }
        deepest = deeper;
    }
    let growth = size(&deepest).saturating_sub(size(body));
    (growth > 0 && context.growth.spend(func, growth)).then_some(deepest)
}

/// Whether one run may make two of the calls. If each is on a way of its own, the recursion is a chain with one leaf.
fn follow_one_another(body: &Body, calls: &[Block]) -> bool {
    let next = calls.iter().flat_map(|&call| body[call].terminator.edges()).map(|edge| edge.block.index());
    let reached = Graph::of_blocks(body).reached(next);
    calls.iter().any(|call| reached[call.index()])
}

/// A copy of the body of `func` in which any block that is not quick calls `func` afresh.
fn quick_blocks(module: &Module, func: Func, body: &Body) -> Body {
    let is_quiet = |inst: &Inst| {
        let lasting = Effects::WRITES | Effects::IO | Effects::ALLOCATES;
        !Effects::of(module, inst).any(lasting) && !matches!(inst.op, Op::Math(_) | Op::Intrinsic(_))
    };
    let (mut copy, mut is_quick) = (body.clone(), SecondaryMap::<Block, bool>::new());
    let (afresh, args) = (copy.add_block(), body.params().iter().map(|&param| param.into()).collect());
    copy[afresh].terminator = Terminator::Call(Call { callee: func.into(), args, continuation: Continuation::Tail });
    // In normal form only a loop leads backwards, and so to a block that is not yet known to be quick.
    for block in body.blocks().rev() {
        let goes_on = match &body[block].terminator {
            Terminator::Return(_) => true,
            Terminator::Call(_) => false,
            other => other.edges().any(|edge| is_quick[edge.block]),
        };
        is_quick[block] = goes_on && body[block].insts.iter().all(is_quiet);
        if !is_quick[block] {
            copy[block].insts.clear();
            copy[block].terminator = jump(afresh, []);
        }
    }
    normalize(module, &mut copy);
    copy
}
