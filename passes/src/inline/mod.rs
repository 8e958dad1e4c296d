//! Replaces calls by the code that they would run.
//!
//! ```text
//! fn @twice(%x: i64) -> i64 {
//!   %y = call @plus(%x, %x)       =>       %y = add %x, %x
//!   return %y                              return %y
//! }
//! ```
//!
//! [Small](small) functions are copied to every call, from the leaves up. A function that is only reached by tail
//! calls from one other [becomes blocks](contify) of it. A function with one call left moves there. A function at which
//! a cycle of mentions was entered is never copied, so recursion is not unrolled.

mod contify;
mod small;

use cranelift_entity::EntityRef;
use groat_ir::{Block, Body, Func, Function, Inlining, Module, Terminator};

use crate::Context;
use crate::analysis::{Effects, References, Summaries, direct_callee, size};
use crate::edit::{jump, splice};
use crate::simplify::settle;
pub(crate) use small::Inliner;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let references = References::new(module);
    let mut inliner = Inliner::new(module, &references);
    for &func in references.bottom_up() {
        inliner.inline_into(module, context, func);
    }
    settle(module, context);
    contify::run(module, context);
    settle(module, context);
    move_into_only_caller(module, context);
}

/// Whether a function's attributes let it lose its identity. One that is `noalloc` keeps it until it has earned that.
fn may_dissolve(module: &Module, summaries: &Summaries, func: Func) -> bool {
    let Function { attributes, body, .. } = &module[func];
    let must_answer = attributes.noalloc && summaries.function(func).any(Effects::ALLOCATES);
    body.is_some() && attributes.inlining != Inlining::Never && !must_answer
}

/// Replaces the call that ends `block` by a copy of `callee`.
fn inline_call(body: &mut Body, block: Block, callee: &Body) {
    if let Terminator::Call(call) = body[block].terminator.clone() {
        let entry = splice(body, callee, &call.continuation);
        body[block].terminator = jump(entry, call.args);
    }
}

/// Works from the roots down, so that each body moves once however long the chain.
fn move_into_only_caller(module: &mut Module, context: &mut Context) {
    let (references, summaries) = (References::new(module), Summaries::new(module));
    let limit = context.budgets().function_size;
    for &caller in references.bottom_up().iter().rev() {
        let Some(mut body) = module.function(caller).is_some().then(|| module[caller].body.take()).flatten() else {
            continue;
        };
        let mut total = size(&body);
        let mut next = 0;
        while next < body.blocks().len() {
            let block = Block::new(next);
            next += 1;
            let is_movable = |&callee: &Func| {
                let has_one_use = references.calls(callee) == 1 && !references.escapes(callee);
                has_one_use && !module[callee].attributes.cold && may_dissolve(module, &summaries, callee)
            };
            let Some(callee) = direct_callee(&body[block].terminator).filter(is_movable) else { continue };
            let Some(code) = &module[callee].body else { continue };
            let (name, added) = (&module[callee].name, size(code));
            if total + added > limit {
                let message = format!("`@{name}` is not inlined: its caller would outgrow the budget `function-size`");
                context.missed(&module[caller], body[block].loc, message);
                continue;
            }
            context.done(&module[caller], body[block].loc, format!("inlined `@{name}` at its only call"));
            total += added;
            inline_call(&mut body, block, code);
            module.remove_function(callee);
            context.touch(caller);
        }
        module[caller].body = Some(body);
    }
}
