//! Clears away the scaffolding that lowering leaves: unreachable, empty and chained blocks, and unused values.

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};

use crate::lowered::{Block, BlockData, Body, Edge, Local, Op, Table, Terminator, Value};

/// The nodes that `entry` reaches. Of a node's successors, the first comes first.
pub(super) fn reverse_postorder<N: EntityRef>(entry: N, mut successors: impl FnMut(N) -> Vec<N>) -> Vec<N> {
    let mut seen = SecondaryMap::<N, bool>::new();
    let (mut order, mut work) = (Vec::new(), vec![(entry, false)]);
    while let Some((node, leaving)) = work.pop() {
        if leaving {
            order.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
            work.push((node, true));
            work.extend(successors(node).into_iter().map(|next| (next, false)));
        }
    }
    order.reverse();
    order
}

pub(super) fn tidy(body: &mut Body) {
    drop_impossible_edges(body);
    sort(body);
    merge(body);
    drop_unused(body);
    skip_empty(body);
    sort(body);
    spread_cold(body);
}

/// Keeps the reachable blocks, in reverse postorder.
pub(super) fn sort(body: &mut Body) {
    let successors = |block| body.blocks[block].terminator.edges().map(|edge| edge.block).collect();
    let order = reverse_postorder(Block::ENTRY, successors);
    let mut numbers = SecondaryMap::with_default(Block::ENTRY);
    order.iter().enumerate().for_each(|(position, &block)| numbers[block] = Block::new(position));
    let mut old: Vec<Option<BlockData>> = std::mem::take(&mut body.blocks).into_values().map(Some).collect();
    body.blocks = Table::of(order.iter().filter_map(|block| old[block.index()].take()));
    for edge in body.blocks.values_mut().flat_map(|block| block.terminator.edges_mut()) {
        edge.block = numbers[edge.block];
    }
}

/// Drops the test in a branch of which one side is never taken.
fn drop_impossible_edges(body: &mut Body) {
    let is_impossible = |body: &Body, mut block: Block| {
        // The default of a `dyn` is at most this many jumps away.
        for _ in 0..3 {
            match &body.blocks[block] {
                BlockData { insts, terminator: Terminator::Jump(next), .. } if insts.is_empty() => block = next.block,
                data => return data.insts.is_empty() && matches!(data.terminator, Terminator::Unreachable),
            }
        }
        false
    };
    for block in body.blocks.keys() {
        if let Terminator::Branch(_, then, otherwise) = &body.blocks[block].terminator
            && is_impossible(body, otherwise.block)
        {
            body.blocks[block].terminator = Terminator::Jump(then.clone());
        }
    }
}

pub(super) fn operands_mut(block: &mut BlockData, mut visit: impl FnMut(&mut Value)) {
    block.insts.iter_mut().flat_map(|inst| inst.op.operands_mut()).for_each(&mut visit);
    block.terminator.operands_mut().for_each(&mut visit);
    block.terminator.edges_mut().flat_map(|edge| &mut edge.args).for_each(visit);
}

/// Replaces the parameters of each block that has one way in, and appends it to its predecessor if that just jumps.
fn merge(body: &mut Body) {
    let mut ways_in = SecondaryMap::<Block, u32>::new();
    body.blocks.values().flat_map(|block| block.terminator.edges()).for_each(|edge| ways_in[edge.block] += 1);
    let mut aliases = SecondaryMap::<Local, Option<Value>>::new();
    for block in body.blocks.keys() {
        let mut terminator = std::mem::replace(&mut body.blocks[block].terminator, Terminator::Unreachable);
        for edge in terminator.edges_mut().filter(|edge| ways_in[edge.block] == 1) {
            for (param, arg) in body.blocks[edge.block].params.drain(..).zip(edge.args.drain(..)) {
                aliases[param] = arg.local().and_then(|local| aliases[local]).or(Some(arg));
            }
        }
        body.blocks[block].terminator = terminator;
    }
    for (param, &alias) in aliases.iter() {
        if let Some(Value::Local(local)) = alias
            && body.locals[local].name.is_none()
        {
            body.locals[local].name = body.locals[param].name.clone();
        }
    }
    for block in body.blocks.values_mut() {
        operands_mut(block, |value| *value = value.local().and_then(|local| aliases[local]).unwrap_or(*value));
    }
    for block in body.blocks.keys() {
        while let Terminator::Jump(Edge { block: next, .. }) = body.blocks[block].terminator
            && ways_in[next] == 1
        {
            let next = &mut body.blocks[next];
            let (insts, location, cold) = (std::mem::take(&mut next.insts), next.location, next.cold);
            let terminator = std::mem::replace(&mut next.terminator, Terminator::Unreachable);
            let merged = &mut body.blocks[block];
            merged.insts.extend(insts);
            (merged.terminator, merged.location, merged.cold) = (terminator, location, merged.cold || cold);
        }
    }
}

/// Drops the instructions and block parameters on which no effect depends.
fn drop_unused(body: &mut Body) {
    let has_effect = |op: &Op| matches!(op, Op::Store { .. } | Op::Call(..));
    let mut needs: Vec<(Local, Local)> = Vec::new();
    let mut work = body.blocks[Block::ENTRY].params.clone();
    for block in body.blocks.values() {
        for inst in &block.insts {
            let operands = inst.op.operands().filter_map(Value::local);
            if has_effect(&inst.op) {
                work.extend(operands)
            } else {
                needs.extend(operands.map(|used| (inst.results[0], used)))
            }
        }
        work.extend(block.terminator.operands().filter_map(Value::local));
        for edge in block.terminator.edges() {
            let passed = body.blocks[edge.block].params.iter().zip(&edge.args);
            needs.extend(passed.filter_map(|(&param, arg)| Some((param, arg.local()?))));
        }
    }
    needs.sort_unstable();
    let mut used = SecondaryMap::<Local, bool>::new();
    while let Some(local) = work.pop() {
        if !std::mem::replace(&mut used[local], true) {
            let own = needs[needs.partition_point(|&(user, _)| user < local)..].iter();
            work.extend(own.take_while(|&&(user, _)| user == local).map(|&(_, needed)| needed));
        }
    }
    let params: PrimaryMap<Block, Vec<Local>> = body.blocks.values().map(|block| block.params.clone()).collect();
    for block in body.blocks.values_mut() {
        block.params.retain(|&param| used[param]);
        block.insts.retain(|inst| has_effect(&inst.op) || used[inst.results[0]]);
        for edge in block.terminator.edges_mut() {
            let mut params = params[edge.block].iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| used[param]));
        }
    }
}

/// Sends each edge past a block that only jumps on. Blocks are taken last first, so that one step is enough.
fn skip_empty(body: &mut Body) {
    for block in body.blocks.keys().rev() {
        let mut terminator = std::mem::replace(&mut body.blocks[block].terminator, Terminator::Unreachable);
        for edge in terminator.edges_mut() {
            if let BlockData { params, insts, terminator: Terminator::Jump(onward), cold: false, .. } =
                &body.blocks[edge.block]
                && params.is_empty()
                && insts.is_empty()
            {
                *edge = onward.clone();
            }
        }
        body.blocks[block].terminator = terminator;
    }
}

/// A block is cold if it leads only to cold blocks, or if only cold ones lead to it.
fn spread_cold(body: &mut Body) {
    for block in body.blocks.keys().rev() {
        let successors: Vec<bool> =
            body.blocks[block].terminator.edges().map(|edge| body.blocks[edge.block].cold).collect();
        body.blocks[block].cold |= !successors.is_empty() && successors.iter().all(|&cold| cold);
    }
    let mut is_warm = SecondaryMap::<Block, bool>::new();
    is_warm[Block::ENTRY] = true;
    body.blocks[Block::ENTRY].cold = false;
    for (block, data) in body.blocks.iter_mut() {
        data.cold |= !is_warm[block];
        data.terminator.edges().for_each(|edge| is_warm[edge.block] |= !data.cold);
    }
}
