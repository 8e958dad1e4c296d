//! Inlines a function that calls itself in several places into itself, as a C compiler would and Cranelift does not.
//!
//! Each call first tries a copy of the function's *quick* blocks: those on a way from its entry to a return that has no
//! effect. Any other way makes the real call, which starts over. A small function is first copied whole, a few levels
//! deep.

use cranelift_codegen::ir::{self, BlockArg, InstBuilder};
use cranelift_entity::SecondaryMap;
use groat_passes::lowered::{Block, BlockData, Body, Func, Function, Op, Terminator};

use super::{Expansion, Translator};
use crate::cranelift::compile::size;
use crate::recursion::tree_calls;

/// The most instructions that the quick blocks may have.
const MAX_QUICK_SIZE: usize = 20;
/// The most instructions that a function may grow to.
const MAX_EXPANDED_SIZE: usize = 160;

/// How a function's calls to itself are inlined.
#[derive(Default)]
pub(super) struct Recursion {
    /// How many levels of whole copies there are.
    levels: u32,
    quick: SecondaryMap<Block, bool>,
}

impl Recursion {
    pub(super) fn plan(func: Func, function: &Function, body: &Body) -> Self {
        let Some(calls) = tree_calls(func, function) else { return Self::default() };
        let quick = quick_blocks(body);
        let quick_size: usize =
            body.blocks.iter().filter(|&(block, _)| quick[block]).map(|(_, data)| data.insts.len() + 1).sum();
        if quick_size > MAX_QUICK_SIZE {
            return Self::default();
        }
        let mut copies = (1..).scan(1, |total, level| {
            *total += calls.pow(level);
            Some(*total)
        });
        let levels = copies.position(|copies| copies * (size(body) + calls * quick_size) > MAX_EXPANDED_SIZE);
        Self { levels: levels.unwrap_or(0) as u32, quick }
    }
}

/// Blocks are in reverse postorder, so two sweeps find the ways that have no loop.
fn quick_blocks(body: &Body) -> SecondaryMap<Block, bool> {
    let has_effect = |op: &Op| matches!(op, Op::Store { .. } | Op::Allocate { .. } | Op::Call(..) | Op::Math(..));
    let is_quiet = |data: &BlockData| !data.cold && !data.insts.iter().any(|inst| has_effect(&inst.op));
    let mut returns = SecondaryMap::<Block, bool>::new();
    for (block, data) in body.blocks.iter().rev() {
        let ends = matches!(data.terminator, Terminator::Return(_));
        let loops = data.terminator.edges().any(|edge| edge.block <= block);
        returns[block] = is_quiet(data) && !loops && (ends || data.terminator.edges().any(|edge| returns[edge.block]));
    }
    let mut quick = SecondaryMap::<Block, bool>::new();
    quick[Block::ENTRY] = returns[Block::ENTRY];
    for (block, data) in body.blocks.iter() {
        for edge in data.terminator.edges() {
            quick[edge.block] |= quick[block] && returns[edge.block];
        }
    }
    quick
}

impl Translator<'_> {
    /// Makes a call of the function to itself, and gives its results.
    pub(super) fn call_self(&mut self, args: &[ir::Value]) -> Vec<ir::Value> {
        let is_whole = self.expansion.depth < self.recursion.levels;
        if self.is_cold() || !is_whole && !self.recursion.quick[Block::ENTRY] {
            return self.call_direct(self.func, args);
        }
        let (exit, fallback) = (self.builder.create_block(), self.builder.create_block());
        self.builder.append_block_params_for_function_returns(exit);
        let mut inner = Expansion { depth: self.expansion.depth + 1, exit: Some(exit), ..Expansion::default() };
        for block in self.body.blocks.keys() {
            let is_copied = is_whole || self.recursion.quick[block];
            if is_copied { self.declare_block(&mut inner, block) } else { inner.fallback = Some(fallback) }
        }
        let falls_back = inner.fallback.is_some();

        let outer = std::mem::replace(&mut self.expansion, inner);
        self.builder.ins().jump(self.expansion.blocks[Block::ENTRY].unwrap(), &block_args(args));
        self.translate_blocks();
        self.expansion = outer;

        if falls_back {
            self.builder.switch_to_block(fallback);
            let results = self.call_direct(self.func, args);
            self.builder.ins().jump(exit, &block_args(&results));
        }
        self.builder.switch_to_block(exit);
        self.builder.block_params(exit).to_vec()
    }
}

pub(super) fn block_args(values: &[ir::Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::from).collect()
}
