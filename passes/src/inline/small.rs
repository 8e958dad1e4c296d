//! Copies small functions to their calls.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Call, Func, Inlining, Module};

use super::{inline_call, may_dissolve};
use crate::Context;
use crate::analysis::{Effects, References, Summaries, call_size, direct_callee, size};
use crate::edit::edit;
use crate::simplify::simplify;

/// Inlining a call can make a call through a closure direct, which may then be inlined in turn.
const MAX_ROUNDS: usize = 10;

/// An argument that is a constant, or is built for the call, lets a callee be larger by this part of the budget.
const BONUS_DIVISOR: usize = 3;

#[derive(Clone, Copy)]
struct Measure {
    size: usize,
    calls_itself: bool,
}

/// Inlines small callees into one function at a time.
pub(crate) struct Inliner {
    summaries: Summaries,
    recursive: SecondaryMap<Func, bool>,
    measures: SecondaryMap<Func, Option<Measure>>,
}

impl Inliner {
    pub(crate) fn new(module: &Module, references: &References) -> Self {
        let mut recursive = SecondaryMap::new();
        references.bottom_up().iter().for_each(|&func| recursive[func] = references.breaks_cycle(func));
        Self { summaries: Summaries::new(module), recursive, measures: SecondaryMap::new() }
    }

    /// Treats a new copy of a function as the original is treated.
    pub(crate) fn adopt(&mut self, copy: Func, original: Func) {
        self.recursive[copy] = self.recursive[original];
    }

    pub(crate) fn is_recursive(&self, func: Func) -> bool {
        self.recursive[func]
    }

    /// Simplifies a function that has been edited, and inlines into it.
    pub(crate) fn refresh(&mut self, module: &mut Module, context: &mut Context, func: Func) {
        edit(module, func, |module, body| simplify(module, body, &self.summaries));
        self.inline_into(module, context, func);
    }

    /// Inlines and simplifies until `func`, which is in normal form, calls nothing small.
    pub(crate) fn inline_into(&mut self, module: &mut Module, context: &mut Context, func: Func) {
        if module[func].body.is_some() {
            edit(module, func, |module, body| {
                let _ = (0..MAX_ROUNDS).find(|_| !self.round(module, context, func, body));
            });
        }
        self.measures[func] = None;
    }

    fn round(&mut self, module: &Module, context: &mut Context, caller: Func, body: &mut Body) -> bool {
        let mut built = SecondaryMap::new();
        body.insts()
            .filter(|inst| inst.op.is_constant())
            .filter_map(|inst| inst.result)
            .for_each(|made| built[made] = true);
        let mut expected = size(body);
        let mut inlined = false;
        for block in body.blocks() {
            let terminator = &body[block].terminator;
            let (Some(callee), Some(call)) = (direct_callee(terminator), terminator.call()) else { continue };
            let Some(code) = module[callee].body.as_ref().filter(|_| may_dissolve(module, &self.summaries, callee))
            else {
                continue;
            };
            let known = call.args.iter().filter(|arg| arg.local().is_none_or(|local| built[local])).count();
            let Some(growth) = self.growth(module, context, callee, code, call, known) else { continue };
            let (name, loc) = (&module[callee].name, body[block].loc);
            if !context.spend(growth) {
                context.missed(&module[caller], loc, format!("`@{name}` is not inlined: the budget `growth` is spent"));
                continue;
            }
            context.done(&module[caller], loc, format!("inlined `@{name}`"));
            expected += growth;
            inline_call(body, block, code);
            inlined = true;
        }
        if inlined {
            simplify(module, body, &self.summaries);
            context.refund(expected.saturating_sub(size(body)));
            context.note_change();
        }
        inlined
    }

    /// How much a call would grow by being inlined, if that is worthwhile.
    fn growth(
        &mut self,
        module: &Module,
        context: &Context,
        callee: Func,
        code: &Body,
        call: &Call,
        known: usize,
    ) -> Option<usize> {
        let calls_itself = |block: Block| direct_callee(&code[block].terminator) == Some(callee);
        let measure = || Measure { size: size(code), calls_itself: code.blocks().any(calls_itself) };
        let Measure { size, calls_itself } = *self.measures[callee].get_or_insert_with(measure);
        let attributes = module[callee].attributes;
        let is_cold = attributes.cold || !self.summaries.function(callee).any(Effects::RETURNS);
        let budget = context.budgets().inline_size;
        let limit = match attributes.inlining {
            _ if calls_itself => return None,
            Inlining::Always => usize::MAX,
            _ if self.recursive[callee] => return None,
            _ if is_cold => call_size(call) + 1,
            _ => budget.saturating_add(known.min(BONUS_DIVISOR).saturating_mul(budget / BONUS_DIVISOR)),
        };
        (size <= limit).then(|| size.saturating_sub(call_size(call)))
    }
}
