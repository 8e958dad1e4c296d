//! Decides where each cell of a body is virtual.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Cfg, Loc, Local, Module, Op, Terminator, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cells::{Cell, CellData, Cells, Escape, MAX_FIELDS, Origin, Use, as_index};
use super::lending::{Lending, members};
use crate::analysis::Place;
use crate::context::Budgets;

/// At how many places one cell may come to be allocated. Each is a copy of the code that fills it.
const MAX_SITES: usize = 8;

/// How many steps the search for live ranges may take for each block, so that the pass stays linear.
const FUEL_PER_BLOCK: usize = 64;
const BASE_FUEL: usize = 1000 * FUEL_PER_BLOCK;

/// Where a cell is virtual.
#[derive(Clone, Default)]
pub(super) struct Region {
    /// The blocks in which it is on the heap, from some index on.
    real_from: FxHashMap<Block, usize>,
    /// The places before which it is allocated.
    pub(super) sites: Vec<Place>,
    /// The jumps after which it is unused, and the parameter that each gives it to while it is still virtual.
    moves: Vec<(Block, Local)>,
    /// Whether some path saves the allocation.
    dies: bool,
    /// Where the frontend allocated it.
    pub(super) loc: Loc,
}

impl Region {
    fn covers(&self, place: Place) -> bool {
        self.real_from.get(&place.block).is_none_or(|&from| place.index < from)
    }
}

pub(super) struct Plan {
    pub(super) cells: Cells,
    /// A cell without a region is left alone.
    pub(super) regions: SecondaryMap<Cell, Option<Region>>,
    /// The calls after which a cell that they borrow is dead. To hand its contents back would only keep them alive.
    pub(super) last_loans: FxHashSet<(Cell, Block)>,
}

/// The first reason why a cell escapes, with the callee in which it does.
type Refusal = (Escape, Option<groat_ir::Func>);

impl Plan {
    /// Makes the given parameters virtual throughout.
    pub(super) fn for_borrower(module: &Module, body: &Body, lent: &[usize]) -> Self {
        let cells = Cells::new(module, body, 0, |origin| matches!(origin, Origin::Received(at) if lent.contains(&at)));
        let last_loans = Search::new(body, &Cfg::new(body)).last_loans(&cells);
        Self { cells, regions: SecondaryMap::with_default(Some(Region::default())), last_loans }
    }

    /// Plans for the cells that a body allocates, and explains those that stay. Without `lending`, none is lent.
    pub(super) fn for_owner(
        module: &Module,
        body: &Body,
        lending: Option<&Lending>,
        budgets: &Budgets,
    ) -> (Self, Vec<(Loc, String)>) {
        let cfg = Cfg::new(body);
        let own = |origin| matches!(origin, Origin::Allocated(_) | Origin::Joined);
        let cells = Cells::new(module, body, budgets.array_length, own);
        let last_loans = Search::new(body, &cfg).last_loans(&cells);
        let (mut plan, mut search) =
            (Self { cells, regions: SecondaryMap::new(), last_loans }, Search::new(body, &cfg));
        let mut reasons = SecondaryMap::<Cell, Option<Refusal>>::new();
        for (cell, data) in &plan.cells.all {
            if data.origin == Origin::Joined && cfg.predecessors(data.block).len() < 2 {
                continue;
            }
            let mut region = search.region(data, lending);
            // Copying a callee is not worth it for a cell that is allocated anyway.
            if region.as_ref().is_ok_and(|region| !region.dies && region.moves.is_empty()) && lends(data) {
                region = search.region(data, None);
            }
            let gave_up = region.as_ref().err().map(|&limit| (limit, None));
            reasons[cell] = gave_up.or_else(|| data.uses.iter().find_map(|&(_, used)| refusal(data, used, lending)));
            plan.regions[cell] = region.ok();
        }
        let moved = plan.settle_moves(body, &cfg);
        let mut refusals = plan.explain_others(module, body, budgets);
        for (cell, data) in &plan.cells.all {
            let Origin::Allocated(loc) = data.origin else { continue };
            let gains = |region: &Region| {
                region.dies || data.uses.iter().any(|&(place, used)| is_access(used) && region.covers(place))
            };
            plan.regions[cell].take_if(|region| !moved.contains(&cell) && !gains(region));
            refusals.extend(reasons[cell].map(|(reason, callee)| {
                let within = callee.map(|callee| format!("is passed to `@{}`, where it ", module[callee].name));
                (loc, format!("stays on the heap: it {}{}", within.unwrap_or_default(), reason.describe()))
            }));
        }
        (plan, refusals)
    }

    /// Keeps the joined cells that every jump hands a virtual cell, and gives the cells that are handed on.
    fn settle_moves(&mut self, body: &Body, cfg: &Cfg) -> FxHashSet<Cell> {
        let mut sources = SecondaryMap::<Cell, Vec<(Cell, Block)>>::new();
        let mut targets = SecondaryMap::<Cell, Vec<Cell>>::new();
        for (cell, data) in &self.cells.all {
            for &(block, param) in self.regions[cell].iter().flat_map(|region| &region.moves) {
                if let Some(target) = self.cells.of(param.into()).filter(|_| body[param].ty == body[data.local].ty) {
                    sources[target].push((cell, block));
                    targets[cell].push(target);
                }
            }
        }
        let fails = |cell: Cell, data: &CellData| {
            data.origin == Origin::Joined
                && (self.regions[cell].is_none() || sources[cell].len() < cfg.predecessors(data.block).len())
        };
        let mut work = Vec::from_iter(self.cells.all.iter().filter(|&(cell, data)| fails(cell, data)).map(|c| c.0));
        while let Some(cell) = work.pop() {
            self.regions[cell] = None;
            work.append(&mut targets[cell]);
        }
        let mut moved = FxHashSet::default();
        for target in self.cells.all.keys() {
            for &(source, block) in &sources[target] {
                let (true, Some(region)) = (self.regions[target].is_some(), &mut self.regions[source]) else { break };
                region.real_from.remove(&block);
                region.sites.retain(|site| site.block != block);
                moved.insert(source);
                let loc = region.loc;
                self.regions[target].iter_mut().for_each(|region| region.loc = region.loc.or(loc));
            }
        }
        moved
    }

    fn explain_others(&self, module: &Module, body: &Body, budgets: &Budgets) -> Vec<(Loc, String)> {
        let others = body.insts().filter(|inst| inst.result.is_some_and(|cell| self.cells.of(cell.into()).is_none()));
        let explained = others.filter_map(|inst| {
            let reason = match inst.op {
                Op::New if inst.rec => "it is part of a cycle".into(),
                Op::New => format!("it has more than {MAX_FIELDS} fields"),
                Op::NewArray if as_index(module, inst.args[0]).is_none() => "its length is not a constant".into(),
                Op::NewArray | Op::ArrayOf => format!("it is longer than `array-length` ({})", budgets.array_length),
                _ => return None,
            };
            Some((inst.loc, format!("stays on the heap: {reason}")))
        });
        explained.collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.all.keys().all(|cell| self.regions[cell].is_none())
    }

    /// The cell that `value` refers to, if it is virtual at `place`.
    pub(super) fn virtual_at(&self, value: Value, place: Place) -> Option<Cell> {
        self.cells.of(value).filter(|&cell| self.regions[cell].as_ref().is_some_and(|region| region.covers(place)))
    }

    /// A remark for each allocation that some path saves.
    pub(super) fn replaced(&self) -> impl Iterator<Item = (Loc, &'static str)> {
        self.cells.all.iter().filter_map(|(cell, data)| match (data.origin, self.regions[cell].as_ref()?) {
            (Origin::Allocated(loc), region) if region.sites.is_empty() => Some((loc, "replaced by its fields")),
            (Origin::Allocated(loc), region) if region.dies => Some((loc, "allocated only where it escapes")),
            _ => None,
        })
    }
}

fn is_access(used: Use) -> bool {
    matches!(used, Use::Read(_) | Use::Write(_))
}

fn lends(cell: &CellData) -> bool {
    cell.uses.iter().any(|(_, used)| matches!(used, Use::Pass { .. }))
}

/// Why a use needs the cell on the heap, if it does. A move does, until a joined cell takes it up.
fn refusal(cell: &CellData, used: Use, lending: Option<&Lending>) -> Option<Refusal> {
    match used {
        Use::Read(_) | Use::Write(_) | Use::Inspect => None,
        Use::Pass { callee, position, .. } => match lending.map(|lending| lending.loan(callee, position)) {
            Some(Ok(loan)) if members(loan.used).all(|field| field < cell.fields.len()) => None,
            Some(Ok(_)) => Some((Escape::Indexed, Some(callee))),
            None | Some(Err(Escape::OverBudget)) => Some((Escape::OverBudget, None)),
            Some(Err(Escape::TooWide)) => Some((Escape::TooWide, None)),
            Some(Err(reason)) => Some((reason, Some(callee))),
        },
        Use::Move(_) => Some((Escape::Merged, None)),
        Use::Escape(reason) => Some((reason, None)),
    }
}

struct Search<'a> {
    body: &'a Body,
    cfg: &'a Cfg,
    fuel: usize,
}

impl<'a> Search<'a> {
    fn new(body: &'a Body, cfg: &'a Cfg) -> Self {
        Self { body, cfg, fuel: BASE_FUEL + body.blocks().len() * FUEL_PER_BLOCK }
    }

    fn last_loans(mut self, cells: &Cells) -> FxHashSet<(Cell, Block)> {
        let mut loans = FxHashSet::default();
        for (cell, data) in cells.all.iter().filter(|(_, data)| lends(data)) {
            let Some(live) = self.live_in(data) else { break };
            let calls = data.uses.iter().filter(|(_, used)| matches!(used, Use::Pass { .. })).map(|it| it.0.block);
            let last = calls.filter(|&call| !self.successors(call).any(|next| live.contains(&next)));
            loans.extend(last.map(|call| (cell, call)));
        }
        loans
    }

    /// A cell is on the heap wherever it is live after a possible escape, and is allocated on the way in there.
    fn region(&mut self, cell: &CellData, lending: Option<&Lending>) -> Result<Region, Escape> {
        let loc = if let Origin::Allocated(loc) = cell.origin { loc } else { Loc::UNKNOWN };
        let mut region = Region { loc, ..Region::default() };
        for &(Place { block, mut index }, _) in cell.uses.iter().filter(|used| refusal(cell, used.1, lending).is_some())
        {
            if let std::collections::hash_map::Entry::Vacant(first) = region.real_from.entry(block) {
                let insts = &self.body[block].insts;
                while index > 0 && insts[index - 1].rec && insts.get(index).is_some_and(|inst| inst.rec) {
                    index -= 1;
                }
                region.sites.push(Place { block, index: *first.insert(index) });
            }
        }
        if region.sites.is_empty() {
            return Ok(Region { dies: true, ..region });
        }
        let live = self.live_in(cell).ok_or(Escape::TooFar)?;
        let (mut entered, mut joins) = (FxHashSet::default(), Vec::new());
        let mut work: Vec<Block> = region.sites.iter().map(|site| site.block).collect();
        while let Some(block) = work.pop() {
            self.fuel = self.fuel.checked_sub(self.successors(block).count()).ok_or(Escape::TooFar)?;
            for next in self.successors(block).filter(|next| live.contains(next) && entered.insert(*next)) {
                work.extend(region.real_from.insert(next, 0).is_none().then_some(next));
                joins.extend((self.cfg.predecessors(next).len() > 1).then_some(next));
            }
        }
        region.sites.retain(|site| !entered.contains(&site.block));
        for &block in joins.iter().flat_map(|&join| self.cfg.predecessors(join)) {
            region.real_from.entry(block).or_insert_with(|| {
                region.sites.push(Place { block, index: self.body[block].insts.len() });
                self.body[block].insts.len()
            });
        }
        for &(place, used) in &cell.uses {
            if let Use::Move(param) = used
                && !entered.contains(&place.block)
                && region.real_from[&place.block] == place.index
                && !self.successors(place.block).any(|next| live.contains(&next))
            {
                region.moves.push((place.block, param));
            }
        }
        let goes_on = |next: Block| !live.contains(&next) && !matches!(self.body[next].terminator, Terminator::Trap(_));
        let ends = |block: Block| self.successors(block).next().is_none() || self.successors(block).any(goes_on);
        region.dies =
            live.iter().chain([&cell.block]).any(|&block| !region.real_from.contains_key(&block) && ends(block));
        (region.sites.len() - region.moves.len() <= MAX_SITES).then_some(region).ok_or(Escape::TooOften)
    }

    fn successors(&self, block: Block) -> impl Iterator<Item = Block> + use<'_> {
        self.body[block].terminator.edges().map(|edge| edge.block)
    }

    /// The blocks at whose start the cell is live.
    fn live_in(&mut self, cell: &CellData) -> Option<FxHashSet<Block>> {
        let mut live = FxHashSet::default();
        let mut work: Vec<Block> = cell.uses.iter().map(|(place, _)| place.block).collect();
        while let Some(block) = work.pop() {
            if block != cell.block && live.insert(block) {
                self.fuel = self.fuel.checked_sub(self.cfg.predecessors(block).len())?;
                work.extend(self.cfg.predecessors(block));
            }
        }
        Some(live)
    }
}
