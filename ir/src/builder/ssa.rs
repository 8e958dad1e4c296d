//! Turns a finished draft's variables into block parameters.
//!
//! While a function is built, the first read of a variable in a block gives a stand-in local. At the end, a
//! variable's definitions may meet at their iterated dominance frontier. A merge there is made only when a read
//! reaches it, and becomes a parameter only when different values arrive.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Caller, Cursor, Draft, Locals, Mistake};
use crate::{Block, Body, Cfg, Func, Local, Symbol, Type, Value};

/// The variables of a draft.
#[derive(Default)]
pub(super) struct Variables {
    declared: Vec<Variable>,
    /// What a variable holds at the end of a block that reads or writes it.
    latest: FxHashMap<(u32, Block), Value>,
}

struct Variable {
    name: Option<Symbol>,
    ty: Type,
    writers: Vec<Block>,
    /// The reads that come before any write in their block.
    reads: Vec<(Block, Local, Caller)>,
}

impl Variables {
    pub(super) fn declare(&mut self, name: Option<Symbol>, ty: Type) -> u32 {
        self.declared.push(Variable { name, ty, writers: Vec::new(), reads: Vec::new() });
        self.declared.len() as u32 - 1
    }

    pub(super) fn has(&self, index: u32) -> bool {
        (index as usize) < self.declared.len()
    }

    pub(super) fn ty(&self, index: u32) -> Type {
        self.declared[index as usize].ty
    }

    pub(super) fn write(&mut self, locals: &mut Locals, block: Block, index: u32, value: Value) {
        let variable = &mut self.declared[index as usize];
        variable.writers.push(block);
        if let Value::Local(local) = value {
            locals[local].name = locals[local].name.or(variable.name);
        }
        self.latest.insert((index, block), value);
    }

    pub(super) fn read(&mut self, locals: &mut Locals, func: Func, block: Block, index: u32, caller: Caller) -> Value {
        *self.latest.entry((index, block)).or_insert_with(|| {
            let variable = &mut self.declared[index as usize];
            let stand_in = locals.add(func, variable.ty, variable.name);
            variable.reads.push((block, stand_in, caller));
            stand_in.into()
        })
    }
}

/// The control-flow graph, with what placing merges needs.
struct Flow {
    cfg: Cfg,
    frontier: SecondaryMap<Block, Vec<Block>>,
    /// The position that follows the blocks which a block dominates.
    end: SecondaryMap<Block, usize>,
}

impl Flow {
    fn new(body: &Body) -> Self {
        let (cfg, mut frontier, mut end) = (Cfg::new(body), SecondaryMap::new(), SecondaryMap::<Block, usize>::new());
        for &block in cfg.preorder().iter().rev() {
            let parent = cfg.immediate_dominator(block);
            end[block] = end[block].max(cfg.position(block) + 1);
            if let Some(parent) = parent {
                end[parent] = end[parent].max(end[block]);
            }
            for &source in cfg.predecessors(block) {
                let mut runner = Some(source);
                while let Some(below) = runner
                    && runner != parent
                    && push_once(&mut frontier[below], block)
                {
                    runner = cfg.immediate_dominator(below);
                }
            }
        }
        Self { cfg, frontier, end }
    }

    /// The blocks that lead to `block`, each once.
    fn sources(&self, block: Block) -> impl Iterator<Item = Block> {
        self.cfg.predecessors(block).chunk_by(Block::eq).map(|edges| edges[0])
    }

    /// The iterated dominance frontier of `blocks`.
    fn joins(&self, blocks: &[Block]) -> FxHashSet<Block> {
        let (mut joins, mut work) = (FxHashSet::default(), blocks.to_vec());
        while let Some(block) = work.pop() {
            work.extend(self.frontier[block].iter().filter(|&&join| joins.insert(join)));
        }
        joins
    }
}

/// Adds `block` unless it was the last one added.
fn push_once(blocks: &mut Vec<Block>, block: Block) -> bool {
    let new = blocks.last() != Some(&block);
    blocks.extend(new.then_some(block));
    new
}

/// For every block, the nearest of some chosen blocks that dominates it: a step function over positions.
struct Nearest(Vec<(usize, Option<Block>)>);

impl Nearest {
    fn new(flow: &Flow, mut chosen: Vec<Block>) -> Self {
        chosen.sort_unstable_by_key(|&block| flow.cfg.position(block));
        let (mut steps, mut open) = (vec![(0, None)], Vec::<Block>::new());
        for block in chosen.into_iter().map(Some).chain([None]) {
            let start = block.map_or(usize::MAX, |block| flow.cfg.position(block));
            while let Some(closed) = open.pop_if(|open| flow.end[*open] <= start) {
                steps.push((flow.end[closed], open.last().copied()));
            }
            steps.push((start, block));
            open.extend(block);
        }
        Self(steps)
    }

    fn dominator(&self, flow: &Flow, block: Block) -> Option<Block> {
        self.0[self.0.partition_point(|&(start, _)| start <= flow.cfg.position(block)) - 1].1
    }
}

/// A place where values of one variable meet.
struct Merge {
    block: Block,
    local: Local,
    /// What arrives from each predecessor.
    arrivals: Vec<Value>,
}

/// The finished body of a draft.
pub(super) fn complete(cursor: &mut Cursor<'_>) -> Result<(Func, Body), (Mistake, Caller)> {
    let Cursor { module, draft, locals, .. } = cursor;
    let flow = Flow::new(&draft.body);
    if let Some(&block) = flow.cfg.reverse_postorder().iter().find(|block| !draft.progress[block.index()].ended) {
        let name = draft.body[block].name.map(|name| format!(" `{}`", module.text(name))).unwrap_or_default();
        let message = format!("the block{name} that starts here never ends");
        return Err((Mistake(message), draft.progress[block.index()].creator));
    }
    let mut merges = Vec::new();
    for index in 0..draft.variables.declared.len() {
        resolve_reads(draft, locals, &flow, index as u32, &mut merges).map_err(|caller| {
            let name = draft.variables.declared[index].name.map_or("", |name| module.text(name));
            (Mistake(format!("the variable `{name}` may be read before it is assigned")), caller)
        })?;
    }
    drop_trivial(&mut merges, &flow, &mut draft.aliases);
    Ok((draft.func, rewrite(draft, locals, &flow, merges)))
}

/// Makes each stand-in of a variable an alias of a written value or of a merge. Fails with a read that may see neither.
fn resolve_reads(
    draft: &mut Draft,
    locals: &mut Locals,
    flow: &Flow,
    index: u32,
    merges: &mut Vec<Merge>,
) -> Result<(), Caller> {
    let Draft { func, variables, aliases, .. } = draft;
    let variable = &variables.declared[index as usize];
    if variable.reads.is_empty() {
        return Ok(());
    }
    let joins = flow.joins(&variable.writers);
    let writers: FxHashSet<Block> =
        variable.writers.iter().copied().filter(|&block| flow.cfg.is_reachable(block)).collect();
    let nearest = Nearest::new(flow, writers.union(&joins).copied().collect());

    let mut made = FxHashMap::default();
    let mut merged = |block, work: &mut Vec<(Block, Local)>| {
        Value::Local(*made.entry(block).or_insert_with(|| {
            let local = locals.add(*func, variable.ty, variable.name);
            work.push((block, local));
            local
        }))
    };
    // The block that decides the value at the end of `block`, and that value if it is written there.
    let at_end = |block| {
        let site = nearest.dominator(flow, block)?;
        Some((site, writers.contains(&site).then(|| variables.latest[&(index, site)])))
    };
    for &(block, stand_in, caller) in variable.reads.iter().filter(|read| flow.cfg.is_reachable(read.0)) {
        let mut work = Vec::new();
        let source = if joins.contains(&block) {
            Some((block, None))
        } else {
            flow.cfg.immediate_dominator(block).and_then(at_end)
        };
        let (site, written) = source.ok_or(caller)?;
        aliases.insert(stand_in, written.unwrap_or_else(|| merged(site, &mut work)));
        while let Some((block, local)) = work.pop() {
            let arrivals = flow.sources(block).map(|source| {
                at_end(source).map(|(site, written)| written.unwrap_or_else(|| merged(site, &mut work))).ok_or(caller)
            });
            merges.push(Merge { block, local, arrivals: arrivals.collect::<Result<_, _>>()? });
        }
    }
    Ok(())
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
fn drop_trivial(merges: &mut Vec<Merge>, flow: &Flow, aliases: &mut FxHashMap<Local, Value>) {
    // In this order, only a loop needs another round.
    let rank: FxHashMap<Block, usize> = flow.cfg.reverse_postorder().iter().copied().zip(0..).collect();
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

/// A copy of the reachable blocks, in reverse postorder, with merges as parameters and no stand-ins.
fn rewrite(draft: &mut Draft, locals: &Locals, flow: &Flow, merges: Vec<Merge>) -> Body {
    let mut passed = FxHashMap::<(Block, Block), Vec<Value>>::default();
    for Merge { block, local, arrivals } in merges {
        draft.body[block].params.push(local);
        for (source, value) in flow.sources(block).zip(arrivals) {
            passed.entry((source, block)).or_default().push(value);
        }
    }
    let (mut body, mut own) = (Body::new(), FxHashMap::default());
    let renumbered: FxHashMap<Block, Block> =
        flow.cfg.reverse_postorder().iter().map(|&block| (block, body.add_block())).collect();
    for &block in flow.cfg.reverse_postorder() {
        let data = &mut draft.body[block];
        for edge in data.terminator.edges_mut() {
            edge.args.extend(passed.get(&(block, edge.block)).into_iter().flatten());
            edge.block = renumbered[&edge.block];
        }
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
