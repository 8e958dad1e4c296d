//! Puts the stores to the root stack into one body, in a single walk that tracks what its [`Frame`] holds.
//!
//! Note [Late stores]: a pointer is stored at the first safepoint that it outlives, so a path without one pays nothing,
//! and an allocation stores only on its slow path. Two exceptions keep that cheap. A loop that often reaches a safepoint
//! has its invariant pointers stored before it starts. And a pointer that outlives many safepoints is *overdue*: it is
//! stored once, on the common path, or else the code would grow with the product of pointers and safepoints.
//!
//! Note [Slots are spills]: objects never move, so a saved pointer need not be loaded back. But after a call it is, at
//! its next use. Otherwise the backend would save it a second time, in the native frame.

use cranelift_entity::SecondaryMap;
use groat_ir::{BinaryOp, CompareOp};

use super::frame::Frame;
use super::liveness::{Liveness, Outline, is_pointer};
use super::loops::Loops;
use super::safepoints::{Safepoint, Safepoints};
use crate::lower::emit::{at, edge};
use crate::lower::layout::Word;
use crate::lower::{Lowering, tidy};
use crate::lowered::{Address, Block, Inst, Linkage, Local, Op, Scalar, Service, Terminator, Value, state};

/// The most safepoints that each store one pointer for themselves, and the most stale slots that each clears.
const MAX_REPEATED_STORES: usize = 4;

/// An edge into a loop's header, whose frame is not known when the edge is met.
struct Arrival {
    from: Block,
    /// Its position among that block's edges.
    position: usize,
    frame: Frame,
}

struct Rewriter<'l, 'm> {
    code: &'l mut Lowering<'m>,
    liveness: Liveness,
    loops: Loops,
    /// Whether the function runs so seldom that, outside its loops, it may as well call the runtime for each object.
    is_rare: bool,
    /// The address of the first slot.
    roots: Value,
    /// What is known as each block starts: the meet of the edges so far, and for a header what all edges must give.
    entries: SecondaryMap<Block, Option<Frame>>,
    arrivals: Vec<Arrival>,
    frame: Frame,
    /// The pointers that have no slot. Some may be dead.
    unsaved: Vec<Local>,
}

/// Rewrites the body that `code` is building.
pub(super) fn rewrite(code: &mut Lowering, safepoints: &Safepoints, is_rare: bool) {
    let mut outline = Outline { predecessors: SecondaryMap::new(), safepoints: SecondaryMap::new() };
    for (block, data) in code.body.blocks.iter() {
        data.terminator.edges().for_each(|edge| outline.predecessors[edge.block].push(block));
        outline.safepoints[block] = data.insts.iter().map(|inst| safepoints.at(&code.body, inst)).collect();
    }
    let (liveness, loops) = (Liveness::new(&code.body, &outline), Loops::new(&code.body, &outline));
    let (blocks, roots) = (code.body.blocks.keys(), code.new_local(Scalar::Ptr));
    code.name(&[Value::Local(roots)], "roots");
    let (entries, arrivals, frame, unsaved) = Default::default();
    let mut this =
        Rewriter { code, liveness, loops, is_rare, roots: Value::Local(roots), entries, arrivals, frame, unsaved };
    blocks.for_each(|block| this.block(block, &outline, safepoints));
    this.enter_loops();
    receive_roots(code, roots);
    tidy::sort(&mut code.body);
}

/// The runtime calls an entry, perhaps from within an extern, and says where the free slots start.
fn receive_roots(code: &mut Lowering, roots: Local) {
    if code.program.functions[code.func].linkage == Linkage::Internal {
        return code.body.blocks[Block::ENTRY].params.insert(0, roots);
    }
    let op = Op::Load { address: code.runtime_field(state::ROOTS_TOP), region: code.region(Word::Top) };
    code.body.blocks[Block::ENTRY].insts.insert(0, Inst { op, results: [roots][..].into(), location: None });
}

impl Rewriter<'_, '_> {
    fn block(&mut self, block: Block, outline: &Outline, safepoints: &Safepoints) {
        self.liveness.focus(&self.code.body, outline, block);
        self.enter(block);
        let data = &mut self.code.body.blocks[block];
        let (insts, location) = (std::mem::take(&mut data.insts), data.location);
        let mut terminator = std::mem::replace(&mut data.terminator, Terminator::Unreachable);
        let end = insts.len();
        for (position, (inst, &safepoint)) in insts.into_iter().zip(&outline.safepoints[block]).enumerate() {
            self.instruction(block, position, inst, safepoint);
        }

        self.code.location = location;
        let caller = &self.code.program.functions[self.code.func].signature;
        let passes_roots = safepoints.passes_roots(&self.code.body, &terminator, caller);
        terminator.operands_mut().for_each(|operand| self.fetch(operand));
        terminator.edges_mut().flat_map(|edge| &mut edge.args).for_each(|arg| self.fetch(arg));
        if let (true, Terminator::TailCall(_, args)) = (passes_roots, &mut terminator) {
            args.insert(0, self.roots);
        }
        self.bury(end);
        self.catch_up(block);
        terminator.edges().enumerate().for_each(|(position, edge)| self.leave(block, position, edge.block));
        self.code.end(terminator);
    }

    fn enter(&mut self, block: Block) {
        self.code.block = block;
        self.frame = self.entries[block].take().unwrap_or_default();
        let mut saved: Vec<Local> = self.frame.pointers().collect();
        saved.sort_unstable();
        self.unsaved.clear();
        self.unsaved.extend(self.liveness.live_in(block).iter().filter(|live| saved.binary_search(live).is_err()));
        if let Some(cycle) = self.loops.headed_by(block) {
            if !cycle.is_quiet() {
                self.frame.save(self.unsaved.drain(..));
                self.frame.clear_stale();
            }
            self.frame.published = None;
            // A copy that was loaded on the way here need not dominate the header of an irreducible loop.
            self.frame.reset_copies(|pointer| (!cycle.calls).then_some(pointer));
            self.entries[block] = Some(self.frame.clone());
        }
        let body = &self.code.body;
        self.unsaved.extend(body.blocks[block].params.iter().filter(|&&param| is_pointer(body, param)));
    }

    fn leave(&mut self, source: Block, position: usize, target: Block) {
        let (mut frame, live) = (self.frame.clone(), self.liveness.live_in(target));
        frame.retain(|pointer| live.binary_search(&pointer).is_ok());
        if self.loops.headed_by(target).is_some() {
            self.arrivals.push(Arrival { from: self.code.block, position, frame: self.frame.clone() });
        }
        match &mut self.entries[target] {
            // A header has made its demands by the time that an edge goes back to it.
            Some(_) if target <= source => {}
            Some(known) => known.meet(&frame),
            // The clone has no spare capacity, which matters for the many cold blocks that wait until the end.
            unknown => *unknown = Some(frame.clone()),
        }
    }

    /// Makes each edge into a loop give the frame that its header assumed.
    fn enter_loops(&mut self) {
        for Arrival { from, position, frame } in std::mem::take(&mut self.arrivals) {
            let data = &self.code.body.blocks[from];
            let Some(onward) = data.terminator.edges().nth(position).cloned() else { continue };
            let stores = self.entries[onward.block].as_ref().map(|wanted| frame.stores_for(wanted));
            let Some(stores) = stores.filter(|stores| !stores.is_empty()) else { continue };
            (self.code.block, self.code.location) = (from, data.location);
            if !matches!(data.terminator, Terminator::Jump(_)) {
                let side = self.follower();
                let edges = self.code.body.blocks[from].terminator.edges_mut();
                edges.skip(position).take(1).for_each(|own| *own = edge(side, &[]));
                self.code.block = side;
                self.code.end(Terminator::Jump(onward));
            }
            self.store(stores);
        }
    }

    fn instruction(&mut self, block: Block, position: usize, mut inst: Inst, safepoint: Option<Safepoint>) {
        self.code.location = inst.location;
        inst.op.operands_mut().for_each(|operand| self.fetch(operand));
        let results = inst.results.clone();
        if safepoint.is_some() {
            self.bury(position);
        }
        match safepoint {
            None => self.append(inst),
            Some(Safepoint::Allocation) if !self.is_rare || self.loops.contain(block) => {
                self.catch_up(block);
                self.allocate(inst);
            }
            Some(safepoint) => self.call(inst, safepoint),
        }
        self.unsaved.extend(results.into_iter().filter(|&result| is_pointer(&self.code.body, result)));
    }

    fn call(&mut self, mut inst: Inst, safepoint: Safepoint) {
        self.frame = self.exact_frame();
        self.unsaved.clear();
        match (safepoint, &mut inst.op) {
            (Safepoint::Call, Op::Call(_, args)) => args.insert(0, self.code.offset(self.slot(self.frame.len()))),
            (Safepoint::Extern, _) => self.show_roots(),
            _ => self.publish(self.frame.len()),
        }
        // A callee publishes its own top. The runtime restores it after an extern, but that is not worth relying on.
        let keeps_top = matches!(safepoint, Safepoint::Allocation | Safepoint::Service);
        self.frame.published = keeps_top.then_some(self.frame.len());
        self.append(inst);
        if !self.is_cold() {
            self.frame.reset_copies(|_| None);
        }
    }

    /// Cuts an object from its run, and leaves the instruction for when that is spent. The cursor moves in any case,
    /// since one that is past its limit still means a spent run.
    fn allocate(&mut self, inst: Inst) {
        let Op::Allocate { bytes, kind } = inst.op else { return };
        let (slow, done) = (self.code.new_cold_block(), self.follower());
        self.code.body.blocks[done].params = inst.results.to_vec();
        let [cursor, limit] = [0, 8].map(|offset| self.code.runtime_field(state::run(bytes, kind) + offset));
        let (start, limit) = (self.code.load_word(cursor, Word::Run), self.code.load_word(limit, Word::Run));
        let end = self.code.binary_with(BinaryOp::Add, start, bytes.into());
        self.code.store_word(cursor, Word::Run, end);
        let (object, fits) = (self.code.coerce(start, Scalar::Ptr), self.code.compare(CompareOp::ULe, end, limit));
        self.code.branch(fits, edge(done, &[object]), edge(slow, &[]));

        self.code.enter(slow);
        let mut exact = self.exact_frame();
        self.publish(exact.len());
        exact.published = Some(exact.len());
        self.frame.meet(&exact);
        let object = self.code.compute(inst.op, Scalar::Ptr);
        self.code.jump(done, &[object]);
        self.code.enter(done);
    }

    /// Publishes the top for foreign code, and makes sure that a collector which it shares can see that far.
    fn show_roots(&mut self) {
        let (hidden, done) = (self.code.new_cold_block(), self.follower());
        let top = self.code.offset(self.slot(self.frame.len()));
        self.store_top(top);
        let top = self.code.coerce(top, Scalar::I64);
        let shown = self.code.load_word(self.code.runtime_field(state::ROOTS_SHOWN), Word::Runtime);
        let is_shown = self.code.compare(CompareOp::ULe, top, shown);
        self.code.branch(is_shown, edge(done, &[]), edge(hidden, &[]));
        self.code.enter(hidden);
        self.code.service(Service::ShowRoots, &[]);
        self.code.jump(done, &[]);
        self.code.enter(done);
    }

    /// Tells the runtime that this many slots are in use, unless it knows.
    fn publish(&mut self, slots: usize) {
        if self.frame.published != Some(slots) {
            let top = self.code.offset(self.slot(slots));
            self.store_top(top);
        }
    }

    fn store_top(&mut self, top: Value) {
        self.code.store_word(self.code.runtime_field(state::ROOTS_TOP), Word::Top, top);
    }

    /// Forgets the pointers that are not needed after this position.
    fn bury(&mut self, position: usize) {
        self.frame.retain(|pointer| self.liveness.outlives(pointer, position));
        self.unsaved.retain(|&pointer| self.liveness.outlives(pointer, position));
    }

    /// Makes the stores that a collection needs, and gives the frame after them.
    fn exact_frame(&mut self) -> Frame {
        let mut exact = self.frame.clone();
        exact.save(self.unsaved.iter().copied());
        exact.clear_stale();
        self.store(self.frame.stores_for(&exact));
        exact
    }

    /// Makes the stores that too many safepoints would each repeat. See Note [Late stores].
    fn catch_up(&mut self, block: Block) {
        if self.loops.is_in_quiet_loop(block) {
            return;
        }
        let mut frame = self.frame.clone();
        frame.save(self.unsaved.extract_if(.., |&mut pointer| self.liveness.crossings[pointer] > MAX_REPEATED_STORES));
        if frame.stale_count() > MAX_REPEATED_STORES {
            frame.clear_stale();
        }
        self.store(self.frame.stores_for(&frame));
        self.frame = frame;
    }

    /// Replaces a saved pointer by its copy, which is loaded if it has none. See Note [Slots are spills].
    fn fetch(&mut self, operand: &mut Value) {
        let Some(pointer) = operand.local().filter(|&local| is_pointer(&self.code.body, local)) else { return };
        let Some((slot, copy)) = self.frame.find(pointer) else { return };
        if copy.is_none() {
            *copy = self.code.load_word(at(self.roots, 8 * slot as i32), Word::Root).local();
            let name = self.code.body.locals[pointer].name.clone();
            copy.iter().for_each(|&copy| self.code.body.locals[copy].name = name.clone());
        }
        *operand = Value::Local(copy.unwrap_or(pointer));
    }

    fn store(&mut self, stores: Vec<(usize, Value)>) {
        stores.into_iter().for_each(|(slot, value)| self.code.store_word(self.slot(slot), Word::Root, value));
    }

    fn slot(&self, slot: usize) -> Address {
        at(self.roots, 8 * slot as i32)
    }

    fn append(&mut self, inst: Inst) {
        self.code.body.blocks[self.code.block].insts.push(inst);
    }

    fn is_cold(&self) -> bool {
        self.code.body.blocks[self.code.block].cold
    }

    /// A new block that is as cold as the current one.
    fn follower(&mut self) -> Block {
        if self.is_cold() { self.code.new_cold_block() } else { self.code.new_block(&[]) }
    }
}
