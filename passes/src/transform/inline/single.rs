//! Moves a function to its only call.

use cranelift_entity::EntityRef;
use groat_ir::{Block, Body, Func, Function, Module, Op, Type, TypeKind};

use super::{blocks_in_loops, may_dissolve, refuse_frame};
use crate::analysis::{Frame, References, Summaries, Target, direct_callee, size};
use crate::context::{Budgets, Context};
use crate::edit::inline_call;

/// Works from the roots down, so that each body moves once however long the chain.
pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let (references, summaries) = (References::new(module), Summaries::new(module));
    let Budgets { function_size, recursive_frame, .. } = *context.budgets();
    let calls = summaries.calls();
    for &caller in references.bottom_up().iter().rev() {
        let Some(mut body) = module.function(caller).is_some().then(|| module[caller].body.take()).flatten() else {
            continue;
        };
        let mut total = size(&body);
        let mut in_loop = Vec::new();
        let mut stack = None;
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
            if in_loop.is_empty() {
                in_loop = blocks_in_loops(&body);
            }
            let in_callee_loop = blocks_in_loops(code);
            if !in_loop[block.index()] && in_callee_loop.contains(&true) && stands_alone(module, &module[callee], code)
            {
                continue;
            }
            let (name, added) = (&module[callee].name, size(code));
            if total + added > function_size {
                let message = format!("`@{name}` is not inlined: its caller would outgrow the budget `function-size`");
                context.missed(&module[caller], body[block].loc, message);
                continue;
            }
            if calls.is_recursive(caller) {
                let (frame, kept) = stack.get_or_insert_with(|| Frame::of(module, &body, calls.nests(caller)));
                let nests = calls.nests(callee) && calls.leads_back(caller, Target::Func(callee));
                let (own, inner) = Frame::of(module, code, nests);
                if frame.with(kept[block], own).is_swollen(recursive_frame) {
                    refuse_frame(module, context, caller, body[block].loc, callee);
                    continue;
                }
                *frame = frame.with(kept[block], own);
                let copies = (body.blocks().len()..).map(Block::new).zip(code.blocks());
                copies.for_each(|(copy, original)| kept[copy] = kept[block].saturating_add(inner[original]));
            }
            context.done(&module[caller], body[block].loc, format!("inlined `@{name}` at its only call"));
            total += added;
            let is_repeated = in_loop[block.index()];
            in_loop.extend(in_callee_loop.into_iter().map(|inner| inner || is_repeated));
            inline_call(&mut body, block, code);
            module.remove_function(callee);
            context.growth.bequeath(callee, caller);
            context.touch(caller);
        }
        module[caller].body = Some(body);
    }
}

/// Whether a function shares only numbers and strings with its caller. One that loops then gains nothing by moving,
/// and both read better and get better registers apart.
fn stands_alone(module: &Module, function: &Function, code: &Body) -> bool {
    let is_plain = |&ty: &Type| match module.kind(ty) {
        TypeKind::Box(contents) => contents.is_scalar(),
        _ => ty.is_scalar() || ty == Type::STRING || ty == Type::UNIT,
    };
    let shares_globals = code.insts().any(|inst| matches!(inst.op, Op::GetGlobal(_) | Op::SetGlobal(_)));
    function.params.iter().chain(&function.results).all(is_plain) && !shares_globals
}
