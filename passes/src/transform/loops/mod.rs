//! Removes checks and repeated loads, above all from loops.
//!
//! ```text
//! loop(%i: i64):                           %a = get %cell
//!   %more = slt %i, %n                     %length = length %a
//!   branch %more, step, done               %fits = sle %n, %length
//! step:                              =>    branch %fits, loop(0), checked(0)
//!   %a = get %cell                       loop(%i: i64):
//!   store %a, %i, 0                        ...
//!   %next = add %i, 1                      unchecked store %a, %i, 0
//!   jump loop(%next)                       ...
//! ```
//!
//! Loads are [forwarded](forward) and [hoisted](hoist) first, so that each array has one name. Then the
//! [checks] that ranges settle go, and an innermost loop is versioned behind a [precheck] for those that they do not.
//!
//! Only constant bounds cross calls, from callers to callees. A check stays if its index is not linear in what the
//! loop tests. No store is moved.

mod checks;
mod forward;
mod guard;
mod hoist;
mod memory;
mod precheck;

use groat_ir::{Block, Body, Cfg, Func, Module, Op};
use rustc_hash::FxHashSet;

use crate::analysis::{
    Access, Initialization, Intervals, Item, Loops, Outside, Place, Ranges, References, accesses, direct_callee,
};
use crate::context::Context;
use crate::edit::edit;
use crate::transform::simplify::Simplifier;
use memory::Memory;

/// Hoisting a row out of a loop lets the checks on that row be versioned, so each round serves one more dimension.
const MAX_ROUNDS: usize = 3;

/// What the functions of a module share while each is optimized.
struct Program<'a> {
    references: References,
    initialization: Initialization,
    simplifier: &'a Simplifier,
    memory: Memory<'a>,
    outside: Outside,
    /// The functions whose callers have not all been seen by the time that they are.
    open: FxHashSet<Func>,
    /// The globals that a function other than `main` writes.
    shared: FxHashSet<groat_ir::Global>,
}

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let references = References::new(module);
    let initialization = Initialization::new(module, &references);
    for (func, place) in initialization.safe_reads(module) {
        edit(module, func, |_, body| body[place.block].insts[place.index].unchecked = true);
        context.touch(func);
    }
    let function = |item| if let Item::Func(func) = item { module[func].body.is_some().then_some(func) } else { None };
    let groups: Vec<Vec<Func>> =
        references.components().rev().map(|items| items.into_iter().filter_map(function).collect()).collect();
    let main = module.main();
    let is_shared = |access: &Access| access.written.is_some() && Some(access.func) != main;
    let simplifier = Simplifier::new(module);
    let mut program = Program {
        simplifier: &simplifier,
        memory: Memory::new(module, simplifier.summaries.calls()),
        outside: Outside::default(),
        open: groups.iter().filter(|group| group.len() > 1).flatten().copied().collect(),
        shared: accesses(module).iter().filter(|(_, all)| all.iter().any(is_shared)).map(|it| it.0).collect(),
        references,
        initialization,
    };
    for func in groups.into_iter().flatten() {
        if edit(module, func, |module, body| program.optimize(module, context, func, body)) {
            context.note_change();
        }
    }
}

impl Program<'_> {
    fn optimize(&mut self, module: &Module, context: &mut Context, func: Func, body: &mut Body) -> bool {
        let (mut changed, mut fallbacks, mut refusals) = (false, Vec::new(), Vec::new());
        for round in 0..=MAX_ROUNDS {
            let (cfg, loops) = self.move_loads(module, func, body, &mut fallbacks, &mut changed);
            let ranges = Ranges::new(Intervals::new(module, func, body, &cfg, &self.outside));
            if round == 0 {
                self.export_bounds(module, func, body, &ranges.intervals);
            }
            refusals.clear();
            let settled = checks::settle(module, body, &ranges);
            let may_copy = round < MAX_ROUNDS && !module[func].attributes.cold;
            let planner = precheck::Planner { module, func, body, cfg: &cfg, loops: &loops, ranges: &ranges, may_copy };
            let versions = planner.plan(context, &settled, &fallbacks, &mut refusals);
            if settled.is_empty() && versions.is_empty() {
                break;
            }
            changed = true;
            let again = !versions.is_empty() || settled.opens_hoisting(body, &loops);
            settled.apply(module, body);
            precheck::apply(module, body, &loops, &versions, &mut fallbacks);
            self.simplifier.simplify(module, body, &mut fallbacks);
            if !again {
                break;
            }
        }
        refusals.into_iter().for_each(|(loc, message)| context.missed(&module[func], loc, message));
        changed
    }

    /// Forwards and hoists, each of which can give the other more to do. Leaves each loop with one way in, and gives
    /// the body's graph and loops.
    fn move_loads(
        &self,
        module: &Module,
        func: Func,
        body: &mut Body,
        followed: &mut Vec<Block>,
        changed: &mut bool,
    ) -> (Cfg, Loops) {
        let analyse = |body: &Body| {
            let cfg = Cfg::new(body);
            (Loops::new(&cfg), cfg)
        };
        let mut rounds = 0..MAX_ROUNDS;
        loop {
            let (mut loops, mut cfg) = analyse(body);
            if hoist::add_preheaders(module, body, &cfg, &loops, followed) {
                (loops, cfg) = analyse(body);
                *changed = true;
            }
            if rounds.next().is_none() {
                return (cfg, loops);
            }
            let Self { memory, initialization, .. } = self;
            let writes = memory.loop_writes(module, body, &loops);
            let forwarded = forward::forward(module, func, body, &cfg, &loops, memory, &writes);
            let hoister =
                hoist::Hoister { module, func, cfg: &cfg, loops: &loops, memory, writes: &writes, initialization };
            if !(hoister.hoist(body, &self.outside) || forwarded) {
                return (cfg, loops);
            }
            self.simplifier.simplify(module, body, followed);
            *changed = true;
        }
    }

    /// Notes the bounds of what a body passes to other functions and, if it is `main`, of what it puts in globals.
    fn export_bounds(&mut self, module: &Module, func: Func, body: &Body, intervals: &Intervals) {
        for block in body.blocks() {
            for (place, inst) in Place::each(body, block) {
                if let Op::SetGlobal(global) = inst.op
                    && !self.shared.contains(&global)
                {
                    let new = intervals.at(inst.args[0], place);
                    let first = module[global].initial.map_or(new, |initial| intervals.at(initial.into(), place));
                    let known = self.outside.globals.entry(global).or_insert(first);
                    *known = known.union(new);
                }
            }
            let terminator = &body[block].terminator;
            let is_closed = |&callee: &Func| !self.references.escapes(callee) && !self.open.contains(&callee);
            if let (Some(callee), Some(call)) = (direct_callee(terminator).filter(is_closed), terminator.call())
                && callee != func
            {
                let passed = call.args.iter().map(|&arg| intervals.at(arg, Place::end(body, block)));
                let known = self.outside.arguments.entry(callee).or_insert_with(|| passed.clone().collect());
                known.iter_mut().zip(passed).for_each(|(known, new)| *known = known.union(new));
            }
        }
    }
}
