//! Moves instructions that give the same in every turn to the block before their loop.
//!
//! That block also runs when the instruction would not have, so nothing moves that allocates or might trap there.

use std::cell::LazyCell;
use std::mem::take;

use cranelift_entity::SecondaryMap;
use groat_ir::{BinaryOp, Block, Body, Cfg, ConvertOp, Func, Inst, Local, Module, Op, UnaryOp};

use super::memory::{AliasClass, LoopWrites, Memory};
use crate::analysis::{
    Effects, Initialization, Intervals, Loop, Loops, Outside, Place, Ranges, Relation, Scoped, latches,
};
use crate::edit::{Cursor, jump, normalize};

/// How many loops an instruction leaves at once, which keeps the pass linear in a deep nest.
const MAX_LEVELS: usize = 8;

/// The blocks outside a loop that lead into it.
fn entries(cfg: &Cfg, header: Block) -> impl Iterator<Item = Block> {
    cfg.predecessors(header).iter().copied().filter(move |&from| !cfg.dominates(header, from))
}

/// The one block that leads into a loop. In normal form it ends in a jump.
pub(super) fn preheader(cfg: &Cfg, header: Block) -> Block {
    entries(cfg, header).next().expect("a loop is reachable")
}

/// The back edges that belong to an outer loop with the same header: those that bring another array, if others do not.
fn outer_latches(module: &Module, body: &Body, cfg: &Cfg, header: Block) -> Vec<Block> {
    let arrays =
        body[header].params.iter().enumerate().filter(|(_, param)| module.element_type(body[**param].ty).is_some());
    let changing = arrays.map(|(position, &param)| {
        let changes = |&latch: &Block| body[latch].terminator.operands().nth(position) != Some(param.into());
        Vec::from_iter(latches(cfg, header).filter(changes))
    });
    let mut partial = changing.filter(|some| (1..latches(cfg, header).count()).contains(&some.len()));
    partial.next().unwrap_or_default()
}

/// Gives each loop a single way in, and says whether one lacked it. The body stays in normal form.
pub(super) fn add_preheaders(
    module: &Module,
    body: &mut Body,
    cfg: &Cfg,
    loops: &Loops,
    followed: &mut Vec<Block>,
) -> bool {
    let mut changed = false;
    for header in loops.inside_out().map(|this| loops.header(this)) {
        let (entries, outer) = (Vec::from_iter(entries(cfg, header)), outer_latches(module, body, cfg, header));
        let mut target = header;
        if !outer.is_empty() {
            target = gather(module, body, entries.iter().chain(&outer), header);
        }
        if entries.len() > 1 {
            target = gather(module, body, &entries, target);
        }
        changed |= target != header;
    }
    if changed {
        normalize(module, body).apply(followed);
    }
    changed
}

/// Sends the jumps that end `sources` through a new block on their way to `target`.
fn gather<'a>(module: &Module, body: &mut Body, sources: impl IntoIterator<Item = &'a Block>, target: Block) -> Block {
    let types: Vec<_> = body[target].params.iter().map(|&param| body[param].ty).collect();
    let (join, values) = Cursor::new(module, body, target).new_block(&types);
    body[join].terminator = jump(target, values);
    sources.into_iter().for_each(|&from| body[from].terminator.edges_mut().for_each(|edge| edge.block = join));
    join
}

pub(super) struct Hoister<'a> {
    pub(super) module: &'a Module,
    pub(super) func: Func,
    pub(super) cfg: &'a Cfg,
    pub(super) loops: &'a Loops,
    pub(super) memory: &'a Memory<'a>,
    pub(super) writes: &'a LoopWrites,
    pub(super) initialization: &'a Initialization,
}

impl Hoister<'_> {
    /// Says whether it moved anything.
    pub(super) fn hoist(&self, body: &mut Body, outside: &Outside) -> bool {
        if self.loops.inside_out().len() == 0 {
            return false;
        }
        let moves = self.decide(body, outside);
        for block in body.blocks() {
            let goes = |inst: &Inst| inst.result.and_then(|result| moves[result]);
            if body[block].insts.iter().any(|inst| goes(inst).is_some()) {
                for mut inst in take(&mut body[block].insts) {
                    let (target, proved) = goes(&inst).unwrap_or((block, false));
                    inst.unchecked |= proved;
                    body[target].insts.push(inst);
                }
            }
        }
        moves.values().any(Option::is_some)
    }

    /// For each result that moves: where to, and whether its check is proved to pass there.
    fn decide(&self, body: &Body, outside: &Outside) -> SecondaryMap<Local, Option<(Block, bool)>> {
        let Self { module, cfg, loops, .. } = *self;
        let ranges = LazyCell::new(|| Ranges::new(Intervals::new(module, self.func, body, cfg, outside)));
        let mut homes = SecondaryMap::<Local, Block>::with_default(Block::ENTRY);
        let mut moves = SecondaryMap::<Local, Option<(Block, bool)>>::new();
        let mut accessed = Scoped::new();
        let mut recurs = SecondaryMap::<Loop, bool>::new();
        for block in body.blocks().filter(|&block| self.memory.recurs(module, self.func, body, block)) {
            let mut outwards = std::iter::successors(loops.around(block), |&inner| loops.parent(inner));
            outwards.all(|this| !std::mem::replace(&mut recurs[this], true));
        }
        for block in body.blocks() {
            for (place, inst) in Place::each(body, block) {
                if let Op::GetGlobal(global) | Op::SetGlobal(global) = inst.op {
                    accessed.push(cfg, global, place.next(), ());
                }
            }
            body[block].definitions().for_each(|local| homes[local] = block);
            // Whether nothing that can be seen has happened yet in a loop's first turn.
            let mut comes_first = loops.headed_by(block).is_some();
            for inst in body[block].insts.iter().filter(|_| loops.around(block).is_some()) {
                let effects = Effects::of(module, inst);
                let needs_guard = effects.any(Effects::TRAPS | Effects::GUARDED);
                let (mut target, mut proved) = (block, false);
                for _ in (0..MAX_LEVELS).take_while(|_| can_move(inst)) {
                    let is_invariant = |&this: &Loop| {
                        inst.args.iter().all(|arg| arg.local().is_none_or(|arg| !loops.contains(this, homes[arg])))
                            && self.is_worthwhile(body, inst, target, this, recurs[this])
                    };
                    let Some(this) = loops.around(target).filter(is_invariant) else { break };
                    let before = preheader(cfg, loops.header(this));
                    if needs_guard && !(comes_first && target == block) {
                        // The ranges of an operand that has moved may rest on tests that it has left behind.
                        let settled = inst.args.iter().all(|arg| arg.local().is_none_or(|arg| moves[arg].is_none()));
                        let check = Relation::of_check(module, body, inst).filter(|_| settled);
                        let place = Place::end(body, before);
                        let passes = match inst.op {
                            Op::GetGlobal(global) => {
                                self.initialization.is_written_before(global, self.func)
                                    || accessed.at(cfg, global, place).next().is_some()
                            }
                            _ => check.is_some_and(|check| ranges.proves(check, place)),
                        };
                        if !passes {
                            break;
                        }
                        proved = true;
                    }
                    target = before;
                }
                match inst.result.filter(|_| target != block) {
                    Some(result) => (homes[result], moves[result]) = (target, Some((target, proved))),
                    None => comes_first &= effects.is_removable(),
                }
            }
        }
        moves
    }

    /// Whether the loop leaves what `inst` reads alone, and `inst` is cheap or else runs in every whole turn. Nothing
    /// is cheap in a loop that `recurs`, which would keep the result in each frame. See Note: frames.
    fn is_worthwhile(&self, body: &Body, inst: &Inst, block: Block, this: Loop, recurs: bool) -> bool {
        use BinaryOp::{FDiv, SDiv, SRem, UDiv, URem};
        let costly = recurs
            || matches!(inst.op, Op::Binary(SDiv | SRem | UDiv | URem | FDiv) | Op::Unary(UnaryOp::Sqrt) | Op::Math(_));
        AliasClass::of(self.module, body, inst).is_none_or(|class| !self.memory.bit(class).overlaps(self.writes[this]))
            && (!costly || latches(self.cfg, self.loops.header(this)).all(|latch| self.cfg.dominates(block, latch)))
    }
}

fn can_move(inst: &Inst) -> bool {
    match inst.op {
        _ if inst.rec => false,
        // An address that has become a number no longer keeps its object alive.
        Op::Convert(op) => op != ConvertOp::Bitcast,
        Op::Select => true,
        Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Math(_) | Op::Field(_) | Op::Unbox | Op::Length => true,
        Op::Get(_) | Op::Load | Op::GetGlobal(_) | Op::Upcast | Op::Downcast | Op::InstanceOf(_) => true,
        _ => false,
    }
}
