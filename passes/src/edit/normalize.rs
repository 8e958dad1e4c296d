//! The normal form in which passes find each body.
//!
//! - Every block is reachable, and they are numbered in [`Cfg::preorder`].
//! - A *join* is a block with several predecessors. Only jumps lead to joins, and jumps lead only to joins.
//! - So any other edge has no arguments, and its target has no other predecessor: what the edge proves holds in all
//!   that the target dominates, and code for the edge can go at the start of the target.
//! - `match` is the only way to look into an enum or a `dyn`, and `select` only chooses between scalars.

use std::mem::{replace, take};

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Cfg, Edge, Inst, Local, Module, Op, Terminator, Value};
use smallvec::SmallVec;

use super::{Cursor, jump};

/// Where the blocks of a body went.
pub(crate) struct Renumbering(Cfg);

impl Renumbering {
    /// Gives blocks their new numbers, and drops those that have gone.
    pub(crate) fn apply(&self, blocks: &mut Vec<Block>) {
        blocks.retain(|&block| self.0.is_reachable(block));
        blocks.iter_mut().for_each(|block| *block = Block::new(self.0.position(*block)));
    }
}

/// Puts a valid body in normal form, and drops its unused locals. Only reachable blocks need be valid.
pub(crate) fn normalize(module: &Module, body: &mut Body) -> Renumbering {
    for block in body.blocks() {
        if body[block].insts.iter().any(|inst| hides_control(body, inst)) {
            expose_control(module, body, block);
        }
    }
    let (reachable, mut entries) = count_entries(body);
    let mut aliases = SecondaryMap::with_capacity(body.locals().len());
    for block in reachable {
        if entries[block] > 0 {
            absorb_successors(body, block, &mut entries, &mut aliases);
            split_edges(body, block, &entries, &mut aliases);
        }
    }
    renumber(body, aliases)
}

fn hides_control(body: &Body, inst: &Inst) -> bool {
    match (inst.op, inst.result) {
        (Op::Is(_) | Op::Unwrap(..), _) => true,
        (Op::Select, Some(result)) => !body[result].ty.is_scalar() && inst.args[0].local().is_some(),
        _ => false,
    }
}

fn expose_control(module: &Module, body: &mut Body, block: Block) {
    let (insts, terminator, loc) = (take(&mut body[block].insts), body[block].terminator.clone(), body[block].loc);
    let mut at = Cursor::new(module, body, block);
    for inst in insts {
        let Some(result) = inst.result.filter(|_| hides_control(at.body, &inst)) else {
            at.push(inst);
            continue;
        };
        at.loc = inst.loc;
        let (rest, _) = at.new_block(&[]);
        at.body[rest].params.push(result);
        let give = |value: Value| Edge::new(rest, [value]);
        let value = inst.args[0];
        let test = match inst.op {
            Op::Is(case) | Op::Unwrap(case, _) => {
                let (found, fields) = at.new_block(&module.case_fields(at.type_of(value), case).unwrap_or_default());
                let (other, _) = at.new_block(&[]);
                [at.body[found].terminator, at.body[other].terminator] = match inst.op {
                    Op::Unwrap(_, position) => {
                        let message = module.string("unwrap of the wrong case");
                        [Terminator::Jump(give(fields[position as usize])), Terminator::Trap(message.into())]
                    }
                    _ => [true, false].map(|answer| Terminator::Jump(give(module.literal(answer).into()))),
                };
                Terminator::Match { value, arms: vec![(case, found.into())], default: Some(other.into()) }
            }
            _ => Terminator::Branch { condition: value, then: give(inst.args[1]), otherwise: give(inst.args[2]) },
        };
        at.end_and_enter(test, rest);
    }
    at.loc = loc;
    at.end(terminator);
}

/// The reachable blocks, each after some predecessor, and how many ways lead into each.
fn count_entries(body: &Body) -> (Vec<Block>, SecondaryMap<Block, u32>) {
    let mut entries = SecondaryMap::with_capacity(body.blocks().len());
    entries[Block::ENTRY] = 1;
    let mut reachable = Vec::with_capacity(body.blocks().len());
    reachable.push(Block::ENTRY);
    let mut next = 0;
    while let Some(&block) = reachable.get(next) {
        for edge in body[block].terminator.edges() {
            entries[edge.block] += 1;
            if entries[edge.block] == 1 {
                reachable.push(edge.block);
            }
        }
        next += 1;
    }
    (reachable, entries)
}

type Aliases = SecondaryMap<Local, Option<Value>>;

fn absorb_successors(body: &mut Body, block: Block, entries: &mut SecondaryMap<Block, u32>, aliases: &mut Aliases) {
    while let Terminator::Jump(Edge { block: next, args }) = &mut body[block].terminator
        && entries[*next] == 1
    {
        let (next, args) = (*next, take(args));
        entries[next] = 0;
        for (param, arg) in take(&mut body[next].params).into_iter().zip(args) {
            aliases[param] = Some(arg);
            if let Value::Local(arg) = arg {
                body[arg].name = body[arg].name.or(body[param].name);
            }
        }
        let insts = take(&mut body[next].insts);
        body[block].insts.extend(insts);
        body[block].terminator = replace(&mut body[next].terminator, jump(next, []));
        body[block].loc = body[next].loc;
        body[block].name = body[block].name.or(body[next].name).filter(|_| block != Block::ENTRY);
    }
}

fn split_edges(body: &mut Body, block: Block, entries: &SecondaryMap<Block, u32>, aliases: &mut Aliases) {
    let needs_block = |edge: &Edge| entries[edge.block] > 1 || !edge.args.is_empty();
    if matches!(body[block].terminator, Terminator::Jump(_)) || !body[block].terminator.edges().any(needs_block) {
        return;
    }
    let mut terminator = replace(&mut body[block].terminator, jump(block, []));
    for edge in terminator.edges_mut().filter(|edge| needs_block(edge)) {
        let yields = body[edge.block].params.len() - edge.args.len();
        if entries[edge.block] == 1 {
            let passed = body[edge.block].params.drain(yields..).zip(edge.args.drain(..));
            passed.for_each(|(param, arg)| aliases[param] = Some(arg));
            continue;
        }
        let landing = body.add_block();
        let Edge { block: target, args } = replace(edge, landing.into());
        let yielded = body[target].params[..yields].to_vec();
        let mut passed: Vec<Value> =
            yielded.iter().map(|&param| body.add_param(landing, body[param].ty, body[param].name).into()).collect();
        passed.extend(args);
        body[landing].terminator = jump(target, passed);
        body[landing].loc = body[block].loc;
    }
    body[block].terminator = terminator;
}

/// Moves the reachable blocks to a new body, in order.
pub(crate) fn renumber(body: &mut Body, aliases: Aliases) -> Renumbering {
    let cfg = Cfg::new(body);
    let locals = cfg.preorder().iter().map(|&block| body[block].params.len() + body[block].insts.len()).sum();
    let mut old = replace(body, Body::with_capacity(cfg.preorder().len(), locals));
    let mut renamed = SecondaryMap::<Local, Option<Value>>::with_capacity(old.locals().len());
    for &from in cfg.preorder() {
        let block = body.add_block();
        std::mem::swap(&mut body[block], &mut old[from]);
        let (mut params, mut insts) = (take(&mut body[block].params), take(&mut body[block].insts));
        for local in params.iter_mut().chain(insts.iter_mut().filter_map(|inst| inst.result.as_mut())) {
            let new = body.add_local(old[*local].ty, old[*local].name);
            renamed[replace(local, new)] = Some(new.into());
        }
        (body[block].params, body[block].insts) = (params, insts);
        for operand in body[block].operands_mut() {
            *operand = resolve(*operand, &aliases, &mut renamed);
        }
        body[block].terminator.edges_mut().for_each(|edge| edge.block = Block::new(cfg.position(edge.block)));
    }
    Renumbering(cfg)
}

fn resolve(mut value: Value, aliases: &Aliases, renamed: &mut Aliases) -> Value {
    let mut passed = SmallVec::<[Local; 4]>::new();
    while let Value::Local(local) = value {
        if let Some(new) = renamed[local] {
            value = new;
            break;
        }
        passed.push(local);
        value = aliases[local].expect("a definition dominates each use");
    }
    passed.into_iter().for_each(|local| renamed[local] = Some(value));
    value
}
