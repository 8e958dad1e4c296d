//! The variables of a draft, and how they become block parameters when it is finished.
//!
//! While a function is built, the first read of a variable in a block gives a stand-in local. At the end that becomes
//! an alias of what [`Ssa`] finds there, and a merge becomes a parameter only if different values arrive.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::{Caller, Cursor, Draft, Locals, Mistake};
use crate::ssa::{Merge, Ssa, add_merges};
use crate::{Block, Body, Cfg, Func, Local, Value};

/// The variables of a draft.
#[derive(Default)]
pub(super) struct Variables {
    declared: Vec<Variable>,
    /// What a variable holds at the end of a block that reads or writes it.
    latest: FxHashMap<(u32, Block), Value>,
}

struct Variable {
    /// It has the variable's type and name, and no definition.
    local: Local,
    writers: Vec<Block>,
    /// The reads that come before any write in their block.
    reads: Vec<(Block, Local, Caller)>,
}

impl Variables {
    pub(super) fn declare(&mut self, local: Local) -> u32 {
        self.declared.push(Variable { local, writers: Vec::new(), reads: Vec::new() });
        self.declared.len() as u32 - 1
    }

    pub(super) fn has(&self, index: u32) -> bool {
        (index as usize) < self.declared.len()
    }

    pub(super) fn local(&self, index: u32) -> Local {
        self.declared[index as usize].local
    }

    pub(super) fn write(&mut self, locals: &mut Locals, block: Block, index: u32, value: Value) {
        let variable = &mut self.declared[index as usize];
        variable.writers.push(block);
        if let Value::Local(local) = value {
            locals[local].name = locals[local].name.or(locals[variable.local].name);
        }
        self.latest.insert((index, block), value);
    }

    pub(super) fn read(&mut self, locals: &mut Locals, block: Block, index: u32, caller: Caller) -> Value {
        *self.latest.entry((index, block)).or_insert_with(|| {
            let variable = &mut self.declared[index as usize];
            let stand_in = locals.add_like(variable.local);
            variable.reads.push((block, stand_in, caller));
            stand_in.into()
        })
    }
}

/// The finished body of a draft.
pub(super) fn complete(cursor: &mut Cursor<'_>) -> Result<(Func, Body), (Mistake, Caller)> {
    let Cursor { module, draft, locals, .. } = cursor;
    let cfg = Cfg::new(&draft.body);
    if let Some(&block) = cfg.reverse_postorder().iter().find(|block| !draft.progress[block.index()].ended) {
        let name = draft.body[block].name.map(|name| format!(" `{}`", module.text(name))).unwrap_or_default();
        let message = format!("the block{name} that starts here never ends");
        return Err((Mistake(message), draft.progress[block.index()].creator));
    }
    let (mut ssa, mut merges) = (Ssa::new(&cfg), Vec::new());
    for (variable, index) in draft.variables.declared.iter().zip(0..).filter(|it| !it.0.reads.is_empty()) {
        let (local, name) = (variable.local, locals[variable.local].name.map_or("", |name| module.text(name)));
        ssa.declare(local, variable.writers.iter().map(|&block| (block, draft.variables.latest[&(index, block)])));
        for &(block, stand_in, caller) in variable.reads.iter().filter(|read| cfg.is_reachable(read.0)) {
            let mut fresh = |variable| locals.add_like(variable);
            let (value, needed) = (ssa.at_start(local, block, &mut fresh), ssa.take_merges(&mut fresh));
            if value == local.into() || needed.iter().any(|merge| merge.arrivals.contains(&local.into())) {
                return Err((Mistake(format!("the variable `{name}` may be read before it is assigned")), caller));
            }
            draft.aliases.insert(stand_in, value);
            merges.extend(needed);
        }
    }
    drop_trivial(&mut merges, &cfg, &mut draft.aliases);
    add_merges(&mut draft.body, &cfg, merges);
    Ok((draft.func, rewrite(draft, locals, &cfg)))
}

/// What `value` stands for. The chain of aliases is shortened on the way.
fn find(aliases: &mut FxHashMap<Local, Value>, value: Value) -> Value {
    let next = |value: &Value| aliases.get(&value.local()?).copied();
    let root = std::iter::successors(Some(value), next).last().unwrap_or(value);
    let mut link = value;
    while let Some(target) = link.local().and_then(|local| aliases.get_mut(&local)) {
        link = std::mem::replace(target, root);
    }
    root
}

/// Makes an alias of each merge at which only one other value arrives.
fn drop_trivial(merges: &mut Vec<Merge>, cfg: &Cfg, aliases: &mut FxHashMap<Local, Value>) {
    // In this order, only a loop needs another round.
    let rank: FxHashMap<Block, usize> = cfg.reverse_postorder().iter().copied().zip(0..).collect();
    merges.sort_by_key(|merge| rank[&merge.block]);
    loop {
        let before = merges.len();
        merges.retain(|merge| {
            let arrivals = merge.arrivals.iter().map(|&value| find(aliases, value));
            let mut others = arrivals.filter(|&value| value != merge.local.into());
            let only = others.next().filter(|&first| others.all(|value| value == first));
            aliases.extend(only.map(|value| (merge.local, value)));
            only.is_none()
        });
        if merges.len() == before {
            return;
        }
    }
}

/// A copy of the reachable blocks, in reverse postorder and without stand-ins.
fn rewrite(draft: &mut Draft, locals: &Locals, cfg: &Cfg) -> Body {
    let (mut body, mut own) = (Body::new(), FxHashMap::default());
    let renumbered: FxHashMap<Block, Block> =
        cfg.reverse_postorder().iter().map(|&block| (block, body.add_block())).collect();
    for &block in cfg.reverse_postorder() {
        let data = &mut draft.body[block];
        data.terminator.edges_mut().for_each(|edge| edge.block = renumbered[&edge.block]);
        let mut renumber = |local: &mut Local| {
            *local = *own.entry(*local).or_insert_with(|| body.add_local(locals[*local].ty, locals[*local].name));
        };
        data.params.iter_mut().chain(data.insts.iter_mut().flat_map(|inst| &mut inst.result)).for_each(&mut renumber);
        for value in data.operands_mut() {
            *value = find(&mut draft.aliases, *value);
            if let Value::Local(local) = value {
                renumber(local);
            }
        }
        std::mem::swap(data, &mut body[renumbered[&block]]);
    }
    body
}
