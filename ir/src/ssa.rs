//! Turns variables into SSA values, for the builder and for passes.
//!
//! The values of a variable may meet at the iterated dominance frontier of its writes. A merge is made there only when
//! a read reaches it.

use std::mem::{replace, take};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, Body, Cfg, Local, Terminator, Value, Values};

/// Gives each definition of a local that has several a local of its own, and adds the block parameters that join them.
///
/// So a pass may treat locals as variables: it copies blocks without renaming anything, or defines one local in several
/// places, and then calls this. A use that some path reaches with no definition is left for the verifier to report.
pub fn repair_ssa(body: &mut Body) {
    let mut definitions = SecondaryMap::<Local, u32>::with_capacity(body.locals().len());
    body.blocks().flat_map(|block| body[block].definitions()).for_each(|local| definitions[local] += 1);
    let (cfg, mut writes) = (Cfg::new(body), Writes::default());
    writes.extend(definitions.iter().filter(|&(_, &count)| count > 1).map(|(local, _)| (local, Vec::new())));
    cfg.preorder().iter().for_each(|&block| rename_within(body, block, &mut writes));

    let mut ssa = Ssa::new(&cfg);
    writes.into_iter().for_each(|(variable, writes)| ssa.declare(variable, writes));
    // A merge's local is numbered here, and added to the body once that is no longer borrowed.
    let mut merged = Vec::new();
    let first = body.locals().len() as u32;
    let mut fresh = |variable| {
        merged.push(variable);
        Local::from_u32(first + merged.len() as u32 - 1)
    };
    for &block in cfg.preorder() {
        for operand in body[block].operands_mut() {
            if let Some(variable) = operand.local().filter(|&local| definitions[local] > 1) {
                *operand = ssa.at_start(variable, block, &mut fresh);
            }
        }
    }
    let merges = ssa.take_merges(&mut fresh);
    merged.into_iter().for_each(|variable| _ = body.add_local(body[variable].ty, body[variable].name));
    add_merges(body, &cfg, merges);
}

/// For each variable, the blocks that write it, with its value at the end of each.
type Writes = FxHashMap<Local, Vec<(Block, Value)>>;

/// Renames the writes in a block, and the reads that follow one there.
fn rename_within(body: &mut Body, block: Block, writes: &mut Writes) {
    let read = |writes: &Writes, operand: &mut Value| {
        let latest = operand.local().and_then(|local| writes.get(&local)?.last());
        *operand = latest.filter(|write| write.0 == block).map_or(*operand, |write| write.1);
    };
    let (mut params, mut insts) = (take(&mut body[block].params), take(&mut body[block].insts));
    let mut terminator = replace(&mut body[block].terminator, Terminator::Return(Values::new()));
    let mut write = |writes: &mut Writes, local: &mut Local| {
        if let Some(earlier) = writes.get_mut(local) {
            *local = body.add_local(body[*local].ty, body[*local].name);
            earlier.pop_if(|write| write.0 == block);
            earlier.push((block, (*local).into()));
        }
    };
    params.iter_mut().for_each(|param| write(writes, param));
    for group in insts.chunk_by_mut(|one, next| one.rec && next.rec) {
        // The members of a `rec` group are all defined before any is used.
        group.iter_mut().filter(|inst| !inst.rec).flat_map(|inst| &mut inst.args).for_each(|arg| read(writes, arg));
        group.iter_mut().flat_map(|inst| &mut inst.result).for_each(|result| write(writes, result));
        group.iter_mut().filter(|inst| inst.rec).flat_map(|inst| &mut inst.args).for_each(|arg| read(writes, arg));
    }
    terminator.operands_mut().for_each(|operand| read(writes, operand));
    (body[block].params, body[block].insts, body[block].terminator) = (params, insts, terminator);
}

/// A place where values of one variable meet.
pub(crate) struct Merge {
    variable: Local,
    pub(crate) block: Block,
    pub(crate) local: Local,
    /// What arrives from each predecessor.
    pub(crate) arrivals: Vec<Value>,
}

/// Finds what variables hold. A variable is a local without a definition, and holds itself until it is written.
pub(crate) struct Ssa<'a> {
    cfg: &'a Cfg,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    written: FxHashMap<(Local, Block), Value>,
    /// Where a variable's values may meet, with the merge's local once a read has reached it.
    joins: FxHashMap<(Local, Block), Option<Local>>,
    /// For each variable, the blocks that write or join it.
    stops: FxHashMap<Local, Nearest>,
    merges: Vec<Merge>,
}

impl<'a> Ssa<'a> {
    pub(crate) fn new(cfg: &'a Cfg) -> Self {
        let (written, joins, stops, merges) = Default::default();
        Self { cfg, frontiers: frontiers(cfg), written, joins, stops, merges }
    }

    /// Adds a variable, with its value at the end of each block that writes it.
    pub(crate) fn declare(&mut self, variable: Local, writes: impl IntoIterator<Item = (Block, Value)>) {
        let mut stops = Vec::new();
        for (block, value) in writes.into_iter().filter(|write| self.cfg.is_reachable(write.0)) {
            self.written.insert((variable, block), value);
            stops.push(block);
        }
        let mut next = 0;
        while let Some(&block) = stops.get(next) {
            let is_new = |&&join: &&Block| self.joins.insert((variable, join), None).is_none();
            stops.extend(self.frontiers[block].iter().filter(is_new));
            next += 1;
        }
        self.stops.insert(variable, Nearest::new(self.cfg, stops));
    }

    /// What `variable` holds as a reachable block starts. `fresh` makes a local for a merge of it.
    pub(crate) fn at_start(&mut self, variable: Local, block: Block, fresh: &mut impl FnMut(Local) -> Local) -> Value {
        match (self.joins.get_mut(&(variable, block)), self.cfg.immediate_dominator(block)) {
            (Some(merged), _) => Value::Local(*merged.get_or_insert_with(|| {
                let local = fresh(variable);
                self.merges.push(Merge { variable, block, local, arrivals: Vec::new() });
                local
            })),
            (None, Some(above)) => self.at_end(variable, above, fresh),
            (None, None) => variable.into(),
        }
    }

    fn at_end(&mut self, variable: Local, block: Block, fresh: &mut impl FnMut(Local) -> Local) -> Value {
        let Some(stop) = self.stops[&variable].dominator(self.cfg, block) else { return variable.into() };
        self.written.get(&(variable, stop)).copied().unwrap_or_else(|| self.at_start(variable, stop, fresh))
    }

    /// The merges that the reads since the last call need, directly or through one another.
    pub(crate) fn take_merges(&mut self, fresh: &mut impl FnMut(Local) -> Local) -> Vec<Merge> {
        let mut next = 0;
        while let Some(&Merge { variable, block, .. }) = self.merges.get(next) {
            let arrivals = sources(self.cfg, block).map(|source| self.at_end(variable, source, fresh)).collect();
            self.merges[next].arrivals = arrivals;
            next += 1;
        }
        take(&mut self.merges)
    }
}

/// Makes each merge a parameter of its block, which the edges there pass.
pub(crate) fn add_merges(body: &mut Body, cfg: &Cfg, merges: Vec<Merge>) {
    let mut passed = FxHashMap::<(Block, Block), Vec<Value>>::default();
    for Merge { block, local, arrivals, .. } in merges {
        body[block].params.push(local);
        sources(cfg, block)
            .zip(arrivals)
            .for_each(|(from, value)| passed.entry((from, block)).or_default().push(value));
    }
    for &block in cfg.preorder() {
        for edge in body[block].terminator.edges_mut() {
            edge.args.extend(passed.get(&(block, edge.block)).into_iter().flatten());
        }
    }
}

/// The blocks that lead to `block`, each once.
fn sources(cfg: &Cfg, block: Block) -> impl Iterator<Item = Block> {
    cfg.predecessors(block).chunk_by(Block::eq).map(|edges| edges[0])
}

fn frontiers(cfg: &Cfg) -> SecondaryMap<Block, SmallVec<[Block; 2]>> {
    let mut frontiers = SecondaryMap::<Block, SmallVec<[Block; 2]>>::new();
    for &join in cfg.preorder() {
        for &from in cfg.predecessors(join) {
            let mut runner = Some(from);
            while runner != cfg.immediate_dominator(join)
                && let Some(block) = runner.filter(|&block| frontiers[block].last() != Some(&join))
            {
                frontiers[block].push(join);
                runner = cfg.immediate_dominator(block);
            }
        }
    }
    frontiers
}

/// For every block, the nearest of some chosen blocks that dominates it: a step function over positions in preorder.
struct Nearest(Vec<(usize, Option<Block>)>);

impl Nearest {
    fn new(cfg: &Cfg, mut chosen: Vec<Block>) -> Self {
        chosen.sort_unstable_by_key(|&block| cfg.position(block));
        let (mut steps, mut open) = (vec![(0, None)], Vec::<Block>::new());
        for block in chosen.into_iter().map(Some).chain([None]) {
            let start = block.map_or(usize::MAX, |block| cfg.position(block));
            while let Some(closed) = open.pop_if(|open| cfg.end(*open) <= start) {
                steps.push((cfg.end(closed), open.last().copied()));
            }
            steps.push((start, block));
            open.extend(block);
        }
        Self(steps)
    }

    fn dominator(&self, cfg: &Cfg, block: Block) -> Option<Block> {
        self.0[self.0.partition_point(|&(start, _)| start <= cfg.position(block)) - 1].1
    }
}
