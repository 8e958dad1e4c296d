//! Copies small functions to their calls.

use std::cell::OnceCell;

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Func, Inlining, Module};

use super::labour::is_laborious;
use super::{blocks_in_loops, may_dissolve, refuse_frame};
use crate::analysis::{Effects, Frame, Kept, References, Target, Twins, call_size, direct_callee, size, spares_code};
use crate::context::Context;
use crate::edit::{edit, inline_call};
use crate::transform::simplify::{Cleaner, Simplifier};

/// An argument that is a constant, or is built for the call, lets a callee be larger by this part of the budget.
const BONUS_DIVISOR: usize = 3;

#[derive(Clone, Copy)]
struct Measure {
    size: usize,
    calls_itself: bool,
    is_laborious: bool,
}

/// What a call's place and arguments say for inlining it.
#[derive(Clone, Copy)]
struct Prospect {
    size: usize,
    /// How many arguments are constants or are built for the call.
    known: usize,
    runs_once: bool,
    /// Whether the caller is past the budget `function-size`.
    is_full: bool,
    is_cold: bool,
}

/// Inlines small callees into one function at a time.
pub(crate) struct Inliner {
    simplifier: Simplifier,
    recursive: SecondaryMap<Func, bool>,
    /// For each function that is newer than the analyses, the one that it is a copy of.
    originals: SecondaryMap<Func, Option<Func>>,
    runs_once: SecondaryMap<Func, bool>,
    measures: SecondaryMap<Func, Option<Measure>>,
    frames: SecondaryMap<Func, Option<Frame>>,
}

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let references = References::new(module);
    let mut inliner = Inliner::new(module, &references, Twins::default());
    references.bottom_up().iter().for_each(|&func| inliner.inline_into(module, context, func));
}

impl Cleaner for Inliner {
    fn new(module: &Module, references: &References, twins: Twins) -> Self {
        let (mut recursive, originals, measures, frames): (SecondaryMap<Func, bool>, _, _, _) = Default::default();
        references.bottom_up().iter().for_each(|&func| recursive[func] = references.breaks_cycle(func));
        let simplifier = Simplifier { twins, ..Simplifier::new(module) };
        Self { simplifier, recursive, originals, runs_once: find_run_once(module, references), measures, frames }
    }

    fn adopt(&mut self, copy: Func, original: Func) {
        self.originals[copy] = Some(self.original(original));
    }

    fn clean(&mut self, module: &mut Module, context: &mut Context, func: Func) {
        edit(module, func, |module, body| self.simplifier.simplify(module, body, &mut vec![]));
        self.inline_into(module, context, func);
    }
}

impl Inliner {
    fn original(&self, func: Func) -> Func {
        self.originals[func].unwrap_or(func)
    }

    /// Inlines and simplifies until `func`, which is in normal form, calls nothing small.
    fn inline_into(&mut self, module: &mut Module, context: &mut Context, func: Func) {
        // Inlining a call can make a call through a closure direct, which may then be inlined in turn.
        let rounds =
            |module: &Module, body: &mut Body| context.repeats().all(|_| self.round(module, context, func, body));
        if module[func].body.is_some() && edit(module, func, rounds) {
            context.ran_out_of_repeats(&module[func]);
        }
        (self.measures[func], self.frames[func]) = (None, None);
    }

    fn round(&mut self, module: &Module, context: &mut Context, caller: Func, body: &mut Body) -> bool {
        if !body.blocks().any(|block| direct_callee(&body[block].terminator).is_some()) {
            return false;
        }
        let mut built = SecondaryMap::new();
        let constructions = body.insts().filter(|inst| inst.op.is_constant());
        constructions.filter_map(|inst| inst.result).for_each(|made| built[made] = true);
        let in_loop = self.runs_once[caller].then(|| blocks_in_loops(body));
        let mut expected = size(body);
        let stack = OnceCell::new();
        let mut chosen = Vec::new();
        for block in body.blocks() {
            let terminator = &body[block].terminator;
            let (Some(callee), Some(call)) = (direct_callee(terminator), terminator.call()) else { continue };
            let Some(code) = module[callee].body.as_ref() else { continue };
            let prospect = Prospect {
                size: call_size(call),
                known: call.args.iter().filter(|arg| arg.local().is_none_or(|local| built[local])).count(),
                runs_once: in_loop.as_ref().is_some_and(|in_loop| !in_loop[block.index()]),
                is_full: expected > context.budgets().function_size,
                is_cold: spares_code(&module[caller]),
            };
            let Some(growth) = self.growth(module, context, callee, code, prospect) else { continue };
            let (name, loc) = (&module[callee].name, body[block].loc);
            if self.would_swell(module, context, (caller, body, block), &stack, (callee, code)) {
                refuse_frame(module, context, caller, loc, callee);
                continue;
            }
            if !context.growth.spend(caller, growth) {
                context.missed(&module[caller], loc, format!("`@{name}` is not inlined: the budget `growth` is spent"));
                continue;
            }
            context.done(&module[caller], loc, format!("inlined `@{name}`"));
            expected += growth;
            chosen.push((block, code));
        }
        chosen.iter().for_each(|&(block, code)| inline_call(body, block, code));
        let inlined = !chosen.is_empty();
        if inlined {
            self.simplifier.simplify(module, body, &mut vec![]);
            context.growth.refund(caller, expected.saturating_sub(size(body)));
            context.note_change();
        }
        inlined
    }

    /// Whether inlining the call that ends `block` would enlarge the frame of a recursion. See Note: frames.
    fn would_swell(
        &mut self,
        module: &Module,
        context: &Context,
        (caller, body, block): (Func, &Body, Block),
        stack: &OnceCell<(Frame, Kept)>,
        (callee, code): (Func, &Body),
    ) -> bool {
        let (calls, outer, inner) = (self.simplifier.summaries.calls(), self.original(caller), self.original(callee));
        if !calls.is_recursive(outer) || module[callee].attributes.inlining == Inlining::Always {
            return false;
        }
        let own = self.frames[callee].get_or_insert_with(|| Frame::of(module, code, false).0);
        let own = own.nesting(calls.leads_back(outer, Target::Func(inner)) && calls.nests(inner));
        !own.is_nothing() && {
            let (frame, kept) = stack.get_or_init(|| Frame::of(module, body, calls.nests(outer)));
            frame.with(kept[block], own).is_swollen(context.budgets().recursive_frame)
        }
    }

    /// How much a call would grow by being inlined, if that is worthwhile.
    fn growth(
        &mut self,
        module: &Module,
        context: &Context,
        callee: Func,
        code: &Body,
        prospect: Prospect,
    ) -> Option<usize> {
        let calls_itself = |block: Block| direct_callee(&code[block].terminator) == Some(callee);
        let (summaries, budget) = (&self.simplifier.summaries, context.budgets().inline_size);
        let measure = || Measure {
            size: size(code),
            calls_itself: code.blocks().any(calls_itself),
            is_laborious: size(code) <= budget.saturating_mul(2)
                && is_laborious(module, summaries, &module[callee], code),
        };
        let Measure { size, calls_itself, is_laborious } = *self.measures[callee].get_or_insert_with(measure);
        let (attributes, effects) = (module[callee].attributes, self.simplifier.summaries.function(callee));
        // Straight-line code may fold to a constant that hot code then uses. Anything longer is not worth a copy.
        let is_setup = prospect.runs_once && effects.any(Effects::DIVERGES);
        let limit = match attributes.inlining {
            _ if calls_itself || !may_dissolve(module, &self.simplifier.summaries, callee) => return None,
            _ if self.recursive[self.original(callee)] => return None,
            Inlining::Always => usize::MAX,
            _ if prospect.runs_once && prospect.is_full => prospect.size,
            _ if attributes.cold || prospect.is_cold || !effects.any(Effects::RETURNS) || is_setup => prospect.size + 1,
            _ if prospect.is_full || is_laborious => prospect.size + budget / BONUS_DIVISOR,
            _ => budget.saturating_add(prospect.known.min(BONUS_DIVISOR).saturating_mul(budget / BONUS_DIVISOR)),
        };
        (size <= limit).then(|| size.saturating_sub(prospect.size))
    }
}

/// For each function, whether it runs at most once each time that `main` does.
fn find_run_once(module: &Module, references: &References) -> SecondaryMap<Func, bool> {
    let mut runs_once = SecondaryMap::new();
    let mut work =
        Vec::from_iter(module.main().filter(|&main| references.calls(main) == 0 && !references.is_held(main)));
    while let Some(func) = work.pop() {
        runs_once[func] = true;
        let Some(body) = &module[func].body else { continue };
        let straight = body.blocks().zip(blocks_in_loops(body)).filter(|&(_, in_loop)| !in_loop);
        let callees = straight.filter_map(|(block, _)| direct_callee(&body[block].terminator));
        work.extend(callees.filter(|&callee| references.calls(callee) == 1 && !references.escapes(callee)));
    }
    runs_once
}
