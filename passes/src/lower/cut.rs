//! Cuts huge functions into pieces, since a compiler's time and memory grow faster than a function does.
//!
//! A piece starts at a *leader*, and has the blocks that are reached only through it. An edge into another piece becomes
//! a tail call, which passes along the values that are live there. Loops stay whole unless they are huge themselves.

use std::collections::BTreeSet;

use cranelift_entity::{EntityRef, SecondaryMap};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::emit::edge;
use super::graphs::{control_flow, size};
use super::hints::Rare;
use super::tidy;
use crate::lowered::{Block, BlockData, Body, Callee, Func, Function, Linkage, Local, Program, Terminator, Value};

/// The size past which a function is cut. Below it, gcc's time is about in proportion to the size.
const HUGE_FUNCTION: usize = 4000;

/// The same for a loop, whose cuts are paid for in every turn.
const HUGE_LOOP: usize = 20_000;

/// The size at which a piece is complete.
const PIECE: usize = 1000;

/// The most values that are worth passing from one piece to the next.
const MAX_PASSED: isize = 32;

#[derive(Default)]
struct Piece {
    blocks: Vec<Block>,
    /// The locals of other pieces that are live at its leader.
    needs: BTreeSet<Local>,
}

/// The pieces, by their leaders. The first is the entry's.
type Pieces = IndexMap<Block, Piece, FxBuildHasher>;

/// A piece is as rare as its function.
pub(super) fn cut_huge_functions(program: &mut Program, rare: &mut Rare) {
    for func in program.functions.keys() {
        let (first_new, function) = (program.functions.len(), &mut program.functions[func]);
        let is_huge = |body: &mut Body| function.linkage == Linkage::Internal && size(body) > HUGE_FUNCTION;
        let Some(mut body) = function.body.take_if(is_huge) else { continue };
        split_long_blocks(&mut body);
        let pieces = plan(&body);
        let callee = |leader| pieces.get_index_of(&leader).map(|number| Func::new(first_new + number - 1));
        for (number, (&leader, piece)) in pieces.iter().enumerate() {
            let cold = body.blocks[leader].cold;
            let code = extract(&mut body, leader, piece, |target| Some((callee(target)?, &pieces[&target].needs)));
            if number == 0 {
                program.functions[func].body = Some(code);
                continue;
            }
            let whole = &program.functions[func];
            let (mut signature, mut attributes) = (whole.signature.clone(), whole.attributes);
            signature.params = code.blocks[Block::ENTRY].params.iter().map(|&it| code.locals[it].scalar).collect();
            attributes.cold |= cold;
            let (name, linkage) = (format!("{}.piece{number}", whole.name), Linkage::Internal);
            let piece =
                program.functions.push(Function { name, linkage, signature, attributes, body: Some(code), ..*whole });
            rare[piece] = rare[func];
        }
    }
}

fn empty_block(terminator: Terminator, like: &BlockData) -> BlockData {
    BlockData {
        name: None,
        params: Vec::new(),
        insts: Vec::new(),
        terminator,
        location: like.location,
        cold: like.cold,
    }
}

fn split_long_blocks(body: &mut Body) {
    for block in body.blocks.keys() {
        while let Some(start @ 1..) = body.blocks[block].insts.len().checked_sub(PIECE / 4) {
            let jump = Terminator::Jump(edge(Block::new(body.blocks.len()), &[]));
            let data = &mut body.blocks[block];
            let (insts, terminator) = (data.insts.split_off(start), std::mem::replace(&mut data.terminator, jump));
            let rest = BlockData { insts, ..empty_block(terminator, data) };
            body.blocks.push(rest);
        }
    }
    tidy::sort(body);
}

fn plan(body: &Body) -> Pieces {
    let mut earlier = SecondaryMap::<Block, Vec<Block>>::new();
    let mut homes = SecondaryMap::<Local, Block>::with_default(Block::ENTRY);
    for (block, data) in body.blocks.iter() {
        data.terminator.edges().filter(|edge| edge.block > block).for_each(|edge| earlier[edge.block].push(block));
        data.params
            .iter()
            .chain(data.insts.iter().flat_map(|inst| &inst.results))
            .for_each(|&local| homes[local] = block);
    }
    let owners = find_owners(body, &earlier, choose_leaders(body, &earlier, &homes));

    let (mut pieces, mut callers, mut work) = (Pieces::default(), FxHashMap::<_, BTreeSet<_>>::default(), Vec::new());
    for (block, data) in body.blocks.iter() {
        let owner = owners[block];
        pieces.entry(owner).or_default().blocks.push(block);
        for target in data.terminator.edges().map(|edge| edge.block).filter(|&target| owners[target] != owner) {
            callers.entry(target).or_default().insert(owner);
        }
        work.extend(data.operands().filter_map(Value::local).map(|local| (owner, local)));
    }
    while let Some((leader, local)) = work.pop() {
        if owners[homes[local]] != leader && pieces[&leader].needs.insert(local) {
            work.extend(callers[&leader].iter().map(|&caller| (caller, local)));
        }
    }
    pieces
}

/// Goes up the dominator tree, and cuts off each subtree that has grown to a piece.
fn choose_leaders(
    body: &Body,
    earlier: &SecondaryMap<Block, Vec<Block>>,
    homes: &SecondaryMap<Local, Block>,
) -> SecondaryMap<Block, bool> {
    let mut parents = SecondaryMap::with_default(Block::ENTRY);
    for block in body.blocks.keys() {
        let meet = |mut one: Block, mut other: Block| {
            while one != other {
                (one, other) = (one.min(other), parents[one.max(other)]);
            }
            one
        };
        parents[block] = earlier[block].iter().rev().copied().reduce(meet).unwrap_or(Block::ENTRY);
    }
    let mut weights: Vec<usize> = body.blocks.values().map(|block| block.insts.len() + 1).collect();
    let mut may_lead: Vec<bool> = crossing_counts(body, homes).map(|count| count <= MAX_PASSED).collect();
    let graph = control_flow(body);
    for cycle in graph.components().filter(|component| graph.is_cyclic(component)) {
        if cycle.iter().map(|&node| weights[node]).sum::<usize>() <= HUGE_LOOP {
            let header = cycle.iter().min();
            cycle.iter().filter(|&node| Some(node) != header).for_each(|&node| may_lead[node] = false);
        }
    }
    let mut leaders = SecondaryMap::new();
    for block in body.blocks.keys().rev() {
        leaders[block] = block == Block::ENTRY || may_lead[block.index()] && weights[block.index()] >= PIECE;
        if !leaders[block] {
            weights[parents[block].index()] += weights[block.index()];
        }
    }
    leaders
}

/// For each block, how many locals are defined before it and used in it or later, which is about how many are live.
fn crossing_counts(body: &Body, homes: &SecondaryMap<Local, Block>) -> impl Iterator<Item = isize> {
    let mut last_uses = FxHashMap::default();
    for (block, data) in body.blocks.iter() {
        last_uses.extend(data.operands().filter_map(Value::local).map(|local| (local, block)));
    }
    let mut changes = vec![0; body.blocks.len() + 1];
    for (local, last) in last_uses {
        changes[homes[local].index() + 1] += 1;
        changes[last.index() + 1] -= 1;
    }
    changes.into_iter().scan(0, |count, change| {
        *count += change;
        Some(*count)
    })
}

/// The leader of each block's piece. A block that two pieces reach becomes a leader too.
fn find_owners(
    body: &Body,
    earlier: &SecondaryMap<Block, Vec<Block>>,
    mut leaders: SecondaryMap<Block, bool>,
) -> SecondaryMap<Block, Block> {
    let mut owners = SecondaryMap::with_default(Block::ENTRY);
    loop {
        for block in body.blocks.keys() {
            let mut inherited = earlier[block].iter().map(|&before| owners[before]);
            let shared = inherited.next().filter(|&first| !leaders[block] && inherited.all(|other| other == first));
            owners[block] = shared.unwrap_or(block);
        }
        let edges = body.blocks.iter().flat_map(|(from, data)| data.terminator.edges().map(move |to| (from, to.block)));
        let mut intruding = edges.filter(|&(from, to)| owners[to] != to && owners[to] != owners[from]).peekable();
        if intruding.peek().is_none() {
            return owners;
        }
        intruding.for_each(|(_, to)| leaders[to] = true);
    }
}

/// Moves a piece into a body of its own. `enter` gives the function of another piece, and what that needs.
fn extract<'p>(
    whole: &mut Body,
    leader: Block,
    piece: &Piece,
    enter: impl Fn(Block) -> Option<(Func, &'p BTreeSet<Local>)>,
) -> Body {
    let (mut body, mut locals) = (Body::default(), FxHashMap::default());
    let mut entry = empty_block(Terminator::Unreachable, &whole.blocks[leader]);
    let inputs = piece.needs.iter().chain(&whole.blocks[leader].params);
    entry.params = inputs.map(|&local| body.locals.push(whole.locals[local].clone())).collect();
    locals.extend(piece.needs.iter().copied().zip(entry.params.iter().copied()));
    let passed: Vec<Value> = entry.params[piece.needs.len()..].iter().copied().map(Value::Local).collect();
    entry.terminator = Terminator::Jump(edge(Block::new(1), &passed));
    body.blocks.push(entry);

    let mut exits = Vec::new();
    for &block in &piece.blocks {
        let hollow = empty_block(Terminator::Unreachable, &whole.blocks[block]);
        let mut data = std::mem::replace(&mut whole.blocks[block], hollow);
        for local in data.params.iter_mut().chain(data.insts.iter_mut().flat_map(|inst| &mut inst.results)) {
            *local = *locals.entry(*local).or_insert(body.locals.push(whole.locals[*local].clone()));
        }
        let rename =
            |value: &mut Value| value.local().into_iter().for_each(|local| *value = Value::Local(locals[&local]));
        tidy::operands_mut(&mut data, rename);
        for own in data.terminator.edges_mut() {
            if let Ok(position) = piece.blocks.binary_search(&own.block) {
                own.block = Block::new(1 + position);
            } else if let Some((func, needs)) = enter(own.block) {
                let args = needs.iter().map(|local| Value::Local(locals[local])).chain(own.args.drain(..)).collect();
                exits.push(empty_block(Terminator::TailCall(Callee::Direct(func), args), &whole.blocks[own.block]));
                own.block = Block::new(piece.blocks.len() + exits.len());
            }
        }
        body.blocks.push(data);
    }
    exits.into_iter().for_each(|exit| _ = body.blocks.push(exit));
    tidy::tidy(&mut body);
    body
}
