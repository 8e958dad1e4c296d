//! Where each pointer of a body is live.

use cranelift_entity::SecondaryMap;

use super::safepoints::Safepoint;
use crate::lowered::{Block, Body, Local, Scalar, Value};

/// What the steps of this module all need to know of a body.
pub(super) struct Outline {
    pub(super) predecessors: SecondaryMap<Block, Vec<Block>>,
    /// One entry for each instruction.
    pub(super) safepoints: SecondaryMap<Block, Vec<Option<Safepoint>>>,
}

pub(super) struct Liveness {
    /// The pointers that are live as each block starts, apart from its parameters, in order.
    live_in: SecondaryMap<Block, Vec<Local>>,
    /// How many safepoints each pointer is live across.
    pub(super) crossings: SecondaryMap<Local, usize>,
    /// For the pointers of the block in focus, the position of the last step that needs each. The terminator comes
    /// after the instructions, and the successors after that.
    last_use: SecondaryMap<Local, usize>,
}

pub(super) fn is_pointer(body: &Body, local: Local) -> bool {
    body.locals[local].scalar == Scalar::Ptr
}

impl Liveness {
    pub(super) fn new(body: &Body, outline: &Outline) -> Self {
        let mut this =
            Self { live_in: live_in(body, outline), crossings: SecondaryMap::new(), last_use: SecondaryMap::new() };
        for (block, data) in body.blocks.iter() {
            let positions: Vec<usize> =
                (0..data.insts.len()).filter(|&position| outline.safepoints[block][position].is_some()).collect();
            if positions.is_empty() {
                continue;
            }
            this.focus(body, outline, block);
            let before = |position| positions.partition_point(|&safepoint| safepoint < position);
            let arriving = this.live_in[block].iter().chain(&data.params).map(|&local| (local, 0));
            let defined =
                data.insts.iter().zip(1..).flat_map(|(inst, next)| inst.results.iter().map(move |&r| (r, next)));
            for (local, start) in arriving.chain(defined) {
                this.crossings[local] += before(this.last_use[local]).saturating_sub(before(start));
            }
        }
        this
    }

    pub(super) fn live_in(&self, block: Block) -> &[Local] {
        &self.live_in[block]
    }

    /// Prepares [`Self::outlives`] for a block.
    pub(super) fn focus(&mut self, body: &Body, outline: &Outline, block: Block) {
        let (data, last_use) = (&body.blocks[block], &mut self.last_use);
        self.live_in[block].iter().for_each(|&local| last_use[local] = 0);
        let mut need = |value: Value, position| value.local().into_iter().for_each(|local| last_use[local] = position);
        data.params.iter().for_each(|&param| need(Value::Local(param), 0));
        for (position, (inst, safepoint)) in data.insts.iter().zip(&outline.safepoints[block]).enumerate() {
            // C keeps no roots, so its caller holds the arguments until it returns.
            let is_lent = matches!(safepoint, Some(Safepoint::Service | Safepoint::Extern));
            inst.op.operands().for_each(|operand| need(operand, position + usize::from(is_lent)));
            inst.results.iter().for_each(|&result| need(Value::Local(result), position));
        }
        let passed = data.terminator.edges().flat_map(|edge| edge.args.iter().copied());
        data.terminator.operands().chain(passed).for_each(|operand| need(operand, data.insts.len()));
        for &local in data.terminator.edges().flat_map(|edge| &self.live_in[edge.block]) {
            last_use[local] = data.insts.len() + 1;
        }
    }

    /// Whether a pointer that is available at this position of the block in focus is still needed after it.
    pub(super) fn outlives(&self, local: Local, position: usize) -> bool {
        self.last_use[local] > position
    }
}

/// Walks back from each use of a pointer to its definition, which takes time in proportion to the answer.
fn live_in(body: &Body, outline: &Outline) -> SecondaryMap<Block, Vec<Local>> {
    let mut homes = SecondaryMap::<Local, Option<Block>>::new();
    let mut uses = Vec::new();
    for (block, data) in body.blocks.iter() {
        let results = data.insts.iter().flat_map(|inst| &inst.results);
        data.params.iter().chain(results).for_each(|&local| homes[local] = Some(block));
        let used = data.operands().filter_map(Value::local);
        uses.extend(used.filter(|&local| is_pointer(body, local) && homes[local] != Some(block)).map(|l| (l, block)));
    }
    uses.sort_unstable();
    let (mut live_in, mut work) = (SecondaryMap::<Block, Vec<Local>>::new(), Vec::new());
    for (local, user) in uses {
        work.push(user);
        while let Some(block) = work.pop() {
            if homes[local] != Some(block) && live_in[block].last() != Some(&local) {
                live_in[block].push(local);
                work.extend(&outline.predecessors[block]);
            }
        }
    }
    live_in
}
