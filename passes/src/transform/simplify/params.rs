//! Finds the parameters of joins that always hold one value, or the same as another.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Cfg, Local, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Change;

/// Replaces each parameter of a join to which only one value ever flows, other than itself, by that value.
///
/// It starts by assuming that nothing flows along back edges, and so sees through nests of loops and inner joins.
pub(super) fn merge_equal(body: &mut Body, cfg: &Cfg) -> Change {
    let joins: Vec<Block> = cfg.preorder().iter().copied().filter(|&block| cfg.predecessors(block).len() > 1).collect();
    if !joins.iter().any(|&join| cfg.is_header(join)) {
        return Change::Nothing;
    }
    let mut values = SecondaryMap::<Local, Flow>::with_default(Flow::Itself);
    joins.iter().flat_map(|&join| &body[join].params).for_each(|&param| values[param] = Flow::Nothing);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &join in &joins {
            for (position, &param) in body[join].params.iter().enumerate() {
                let args = cfg.predecessors(join).iter().filter_map(|&from| match &body[from].terminator {
                    Terminator::Jump(edge) if edge.block == join => Some(edge.args[position]),
                    _ => None,
                });
                let flow = match values[param] {
                    Flow::Itself => continue,
                    _ => args.filter_map(|arg| stands_for(arg, param, &values)).fold(Flow::Nothing, Flow::meet),
                };
                changed |= std::mem::replace(&mut values[param], flow) != flow;
            }
        }
    }
    let mut change = Change::Nothing;
    for block in body.blocks() {
        for operand in body[block].operands_mut() {
            if let Some(Flow::Only(value)) = operand.local().map(|local| values[local]) {
                *operand = value;
                change = Change::Values;
            }
        }
    }
    change
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Nothing,
    Only(Value),
    Itself,
}

impl Flow {
    fn meet(self, value: Value) -> Self {
        if self == Self::Nothing || self == Self::Only(value) { Self::Only(value) } else { Self::Itself }
    }
}

/// What `arg` brings to `param` as far as is known, unless that is nothing new.
fn stands_for(mut arg: Value, param: Local, values: &SecondaryMap<Local, Flow>) -> Option<Value> {
    while let Value::Local(local) = arg {
        match values[local] {
            _ if local == param => return None,
            Flow::Nothing => return None,
            Flow::Only(value) => arg = value,
            Flow::Itself => break,
        }
    }
    Some(arg)
}

/// After this many sweeps the search for duplicates gives up. Each level of loops can take one more.
const MAX_SWEEPS: usize = 16;

/// Replaces each parameter of a join that always equals an earlier one by that one.
///
/// It starts by assuming that all of one type are equal, and tells them apart by what flows to them.
pub(super) fn merge_duplicates(body: &mut Body, cfg: &Cfg) -> Change {
    let has_several = |&join: &Block| body[join].params.len() > 1 && cfg.predecessors(join).len() > 1;
    let joins: Vec<Block> = cfg.preorder().iter().copied().filter(has_several).collect();
    let mut leaders = SecondaryMap::<Local, Option<Local>>::new();
    let lead = |leaders: &SecondaryMap<Local, _>, value: Value| {
        value.local().and_then(|local| leaders[local]).map_or(value, Value::Local)
    };
    let mut groups = FxHashMap::default();
    let mut sweep = |leaders: &mut SecondaryMap<Local, Option<Local>>, first: bool| {
        let mut changed = false;
        for &join in &joins {
            let params = &body[join].params;
            let mut split: SmallVec<[Local; 8]> =
                params.iter().map(|&param| leaders[param].unwrap_or(params[0])).collect();
            for &from in cfg.predecessors(join).iter().filter(|&&from| !(first && cfg.is_back_edge(from, join))) {
                let Terminator::Jump(edge) = &body[from].terminator else { continue };
                if edge.block != join || split[..] == params[..] {
                    continue;
                }
                groups.clear();
                for ((leader, &param), &arg) in split.iter_mut().zip(params).zip(&edge.args) {
                    *leader = *groups.entry((*leader, lead(leaders, arg))).or_insert(param);
                }
            }
            params
                .iter()
                .zip(split)
                .for_each(|(&param, leader)| changed |= leaders[param].replace(leader) != Some(leader));
        }
        changed
    };
    let any = |leaders: &SecondaryMap<Local, Option<Local>>| {
        leaders.iter().any(|(param, leader)| leader.is_some_and(|leader| leader != param))
    };
    sweep(&mut leaders, true);
    if !any(&leaders) || (0..MAX_SWEEPS).all(|_| sweep(&mut leaders, false)) {
        return Change::Nothing;
    }
    let mut change = Change::Nothing;
    for block in body.blocks() {
        for operand in body[block].operands_mut().filter(|operand| lead(&leaders, **operand) != **operand) {
            *operand = lead(&leaders, *operand);
            change = Change::Values;
        }
    }
    change
}
