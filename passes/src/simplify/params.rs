//! Finds the parameters of loops that always hold one value.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Cfg, Local, Terminator, Value};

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
