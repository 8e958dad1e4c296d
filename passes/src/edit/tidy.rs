//! Leaves the normal form for a shorter one, at the end of a pipeline.

use groat_ir::{Body, Cfg, Edge, Module, Terminator, Value};

use super::normalize::renumber;
use super::sweep::remove_unused_decls;
use super::{edit, jump};
use crate::analysis::functions;

/// Removes the empty blocks on edges, and unused declarations.
pub(crate) fn tidy(module: &mut Module) {
    for func in functions(module) {
        edit(module, func, |_, body| bypass_empty_blocks(body));
    }
    remove_unused_decls(module);
}

fn bypass_empty_blocks(body: &mut Body) {
    let cfg = Cfg::new(body);
    for block in body.blocks() {
        // After a call, the block that follows reads as the next line.
        if matches!(body[block].terminator, Terminator::Jump(_) | Terminator::Call(_)) {
            continue;
        }
        let mut terminator = std::mem::replace(&mut body[block].terminator, jump(block, []));
        for edge in terminator.edges_mut() {
            if let Some(direct) = bypass(body, &cfg, edge) {
                *edge = direct;
            }
        }
        body[block].terminator = terminator;
    }
    renumber(body, Default::default());
}

/// An edge that skips the target of `edge`, if that only passes what it is yielded on to a join, ahead of the rest.
fn bypass(body: &Body, cfg: &Cfg, edge: &Edge) -> Option<Edge> {
    let landing = &body[edge.block];
    let Terminator::Jump(onward) = &landing.terminator else { return None };
    let (leading, rest) = onward.args.split_at_checked(landing.params.len())?;
    let yielded = || landing.params.iter().map(|&param| Value::Local(param));
    let forwards = yielded().eq(leading.iter().copied()) && yielded().all(|param| !rest.contains(&param));
    let used_later = !landing.params.is_empty() && cfg.dominates(edge.block, onward.block);
    (landing.insts.is_empty() && forwards && !used_later).then(|| Edge::new(onward.block, rest.iter().copied()))
}
