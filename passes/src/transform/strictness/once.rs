//! A thunk that nothing else sees, and that no path forces twice, has nothing to remember: each force is a call.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Call, Callee, Cfg, Local, Module, Op, Terminator, Value};
use rustc_hash::FxHashSet;

use crate::analysis::{count_uses, functions};
use crate::context::Context;
use crate::edit::edit;

/// Keeps normal form.
pub(super) fn call_in_place(module: &mut Module, context: &mut Context) {
    for func in functions(module) {
        for loc in edit(module, func, |_, body| rewrite(body, context.budgets().search_length)) {
            context.done(&module[func], loc, "made this thunk a call where it is forced");
            context.touch(func);
        }
    }
}

fn rewrite(body: &mut Body, reach: usize) -> Vec<groat_ir::Loc> {
    if !body.insts().any(|inst| matches!(inst.op, Op::Lazy(..))) {
        return Vec::new();
    }
    let cfg = Cfg::new(body);
    let uses = count_uses(body);
    let mut forces = SecondaryMap::<Local, Vec<Block>>::new();
    for block in body.blocks() {
        if let Some(Call { callee: Callee::Force(Value::Local(thunk)), .. }) = body[block].terminator.call() {
            forces[*thunk].push(block);
        }
    }
    let mut locs = Vec::new();
    for block in body.blocks() {
        let is_once =
            |thunk: Local| uses[thunk] == forces[thunk].len() && are_exclusive(&cfg, block, &forces[thunk], reach);
        let thunks = body[block]
            .insts
            .extract_if(.., |inst| matches!(inst.op, Op::Lazy(..)) && inst.result.is_some_and(is_once));
        for inst in thunks.collect::<Vec<_>>() {
            let (Op::Lazy(function, _), Some(thunk)) = (inst.op, inst.result) else { continue };
            for &force in &forces[thunk] {
                if let Terminator::Call(call) = &mut body[force].terminator {
                    (call.callee, call.args) = (Callee::Direct(function), inst.args.clone());
                }
            }
            locs.push(inst.loc);
        }
    }
    locs
}

/// Whether each path from one of the sorted blocks `forces` to another, or to itself, passes through `made`.
/// It looks at no more than `reach` blocks.
fn are_exclusive(cfg: &Cfg, made: Block, forces: &[Block], reach: usize) -> bool {
    let mut seen = FxHashSet::default();
    let mut work = forces.to_vec();
    while let Some(block) = work.pop() {
        for &before in cfg.predecessors(block).iter().filter(|_| block != made) {
            if forces.binary_search(&before).is_ok() || seen.len() > reach {
                return false;
            }
            work.extend(seen.insert(before).then_some(before));
        }
    }
    true
}
