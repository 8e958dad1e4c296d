//! Restores SSA form after a pass has defined locals more than once.
//!
//! A pass may treat locals as variables: it copies blocks without renaming anything, or [assigns](super::assign) to a
//! local in several places, and then calls [`repair_ssa`]. A block gets a new parameter only when a use asks for it.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Cfg, Local, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// A block in which a variable gets a new value.
struct Site {
    block: Block,
    /// Whether different values of the variable meet at its start.
    merges: bool,
    /// The variable's value at its end, or for now at the point that renaming has reached.
    value: Option<Local>,
    /// The nearest other site that dominates it.
    above: Option<usize>,
}

struct Repair<'a> {
    body: &'a mut Body,
    cfg: &'a Cfg,
    /// For each variable, its sites in preorder.
    sites: FxHashMap<Local, Vec<Site>>,
    /// The variables that have become parameters of a block, and whose arguments have yet to be passed.
    unpassed: Vec<(Block, Local)>,
}

/// Gives each definition of a local that has several, counting unreachable ones, a local of its own.
///
/// Every path from the entry to a use must pass a definition.
pub(crate) fn repair_ssa(body: &mut Body) {
    let mut defined = SecondaryMap::<Local, SmallVec<[Block; 2]>>::with_capacity(body.locals().len());
    for block in body.blocks() {
        body[block].definitions().for_each(|local| defined[local].push(block));
    }
    let cfg = Cfg::new(body);
    let frontiers = frontiers(&cfg);
    let variables = defined.iter().filter(|(_, blocks)| blocks.len() > 1);
    let sites = variables.map(|(local, blocks)| (local, place_sites(&cfg, &frontiers, blocks))).collect();
    let mut repair = Repair { body, cfg: &cfg, sites, unpassed: Vec::new() };
    let is_variable = |local: Local| defined[local].len() > 1;
    cfg.preorder().iter().for_each(|&block| repair.rename(block, is_variable));
    repair.pass_arguments();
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

fn place_sites(cfg: &Cfg, frontiers: &SecondaryMap<Block, SmallVec<[Block; 2]>>, defined: &[Block]) -> Vec<Site> {
    let mut blocks: Vec<Block> = defined.iter().copied().filter(|&block| cfg.is_reachable(block)).collect();
    let mut merges = FxHashSet::default();
    let mut next = 0;
    while let Some(&block) = blocks.get(next) {
        blocks.extend(frontiers[block].iter().filter(|&&join| merges.insert(join)));
        next += 1;
    }
    blocks.sort_unstable_by_key(|&block| cfg.position(block));
    blocks.dedup();
    let mut sites = Vec::with_capacity(blocks.len());
    for block in blocks {
        let above = nearest(cfg, &sites, block);
        sites.push(Site { block, merges: merges.contains(&block), value: None, above });
    }
    sites
}

/// The nearest of `sites` that dominates `block`.
fn nearest(cfg: &Cfg, sites: &[Site], block: Block) -> Option<usize> {
    let before = sites.partition_point(|site| cfg.position(site.block) <= cfg.position(block));
    std::iter::successors(before.checked_sub(1), |&site| sites[site].above)
        .find(|&site| cfg.dominates(sites[site].block, block))
}

impl Repair<'_> {
    fn rename(&mut self, block: Block, is_variable: impl Fn(Local) -> bool) {
        let read = |this: &mut Self, operand: &mut Value| {
            if let Some(variable) = operand.local().filter(|&local| is_variable(local)) {
                *operand = this.read(variable, block).into();
            }
        };
        let write = |this: &mut Self, local: Local| if is_variable(local) { this.write(local, block) } else { local };
        for position in 0..self.body[block].params.len() {
            let param = self.body[block].params[position];
            self.body[block].params[position] = write(self, param);
        }
        let mut insts = std::mem::take(&mut self.body[block].insts);
        // The members of a `rec` group are all defined before any is used.
        for group in insts.chunk_by_mut(|one, next| one.rec && next.rec) {
            let rec = group[0].rec;
            for defining in [rec, !rec] {
                for inst in &mut *group {
                    if defining {
                        inst.result = inst.result.map(|result| write(self, result));
                    } else {
                        inst.args.iter_mut().for_each(|arg| read(self, arg));
                    }
                }
            }
        }
        self.body[block].insts = insts;
        let mut terminator = std::mem::replace(&mut self.body[block].terminator, super::jump(block, []));
        terminator.operands_mut().for_each(|operand| read(self, operand));
        self.body[block].terminator = terminator;
    }

    fn write(&mut self, variable: Local, block: Block) -> Local {
        let local = self.body.add_local(self.body[variable].ty, self.body[variable].name);
        let sites = self.sites.get_mut(&variable).expect("every variable has sites");
        let site = nearest(self.cfg, sites, block).expect("every definition has a site");
        sites[site].value = Some(local);
        local
    }

    fn read(&mut self, variable: Local, block: Block) -> Local {
        let sites = self.sites.get_mut(&variable).expect("every variable has sites");
        let mut found = nearest(self.cfg, sites, block);
        loop {
            let site = &mut sites[found.expect("a definition lies on every path to a use")];
            if site.value.is_none() && site.merges {
                site.value = Some(self.body.add_param(site.block, self.body[variable].ty, self.body[variable].name));
                self.unpassed.push((site.block, variable));
            }
            match site.value {
                Some(value) => return value,
                None => found = site.above,
            }
        }
    }

    /// Takes the new parameters in the order in which they were added, so that arguments line up with them.
    fn pass_arguments(&mut self) {
        let mut next = 0;
        while let Some(&(join, variable)) = self.unpassed.get(next) {
            for same in self.cfg.predecessors(join).chunk_by(Block::eq) {
                let value = self.read(variable, same[0]);
                let edges = self.body[same[0]].terminator.edges_mut().filter(|edge| edge.block == join);
                edges.for_each(|edge| edge.args.push(value.into()));
            }
            next += 1;
        }
    }
}
