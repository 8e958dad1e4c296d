//! Tells a backend where its effort would be wasted.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{BinaryOp, Inlining};

use super::graphs::{all_addressed, bottom_up, control_flow, size};
use crate::lowered::{Address, BlockData, Body, Effort, Func, Inst, Op, Program};

/// The most instructions that a backend may inline at one call, with all that it may inline into those.
const MAX_INLINED: usize = 64;

/// The most times that a rare function runs. Unoptimized, even a long one then takes about a millisecond in all.
const MAX_RARE_RUNS: u32 = 256;

/// A rare function with more than this part of its code in loops may well be where the time goes.
const LOOP_PART: usize = 4;

/// For each function, whether it runs only a few times.
pub(super) type Rare = SecondaryMap<Func, bool>;

pub(super) fn add_hints(program: &mut Program, rare: &mut Rare) {
    let order = bottom_up(program);
    forbid_large_inlining(program, &order);
    for (func, is_recursive) in order {
        // The pieces of a huge loop call one another.
        rare[func] &= !is_recursive;
        let function = &mut program.functions[func];
        function.effort = function.body.as_ref().map_or(Effort::None, |body| effort(body, rare[func]));
    }
}

/// A C compiler inlines any function that is called once, however large it is and however rarely the call is made. In a
/// recursion, every frame then pays for that function's registers. The passes have inlined all that is worth it by now.
fn forbid_large_inlining(program: &mut Program, bottom_up: &[(Func, bool)]) {
    let mut sizes = SecondaryMap::<Func, usize>::new();
    for &(func, _) in bottom_up {
        let function = &mut program.functions[func];
        let size = |block: &BlockData| block.insts.len() + block.callees().map(|callee| sizes[callee]).sum::<usize>();
        match function.blocks().map(size).sum() {
            _ if function.attributes.inlining == Inlining::Never => {}
            size @ ..=MAX_INLINED => sizes[func] = size,
            _ => function.attributes.inlining = Inlining::Never,
        }
    }
}

/// Counts the paths of calls from `main` to each function. A loop, a recursion or an address makes that count boundless.
pub(super) fn find_rare(program: &Program) -> Rare {
    const BOUNDLESS: u32 = u32::MAX;
    let (mut runs, mut rare) = (SecondaryMap::<Func, u32>::new(), Rare::new());
    all_addressed(program)
        .chain(program.exports.iter().map(|export| export.wrapper))
        .for_each(|func| runs[func] = BOUNDLESS);
    program.main.iter().for_each(|main| (runs[main.wrapper], runs[main.entry]) = (1, 1));
    for (func, is_recursive) in bottom_up(program).into_iter().rev() {
        let function = &program.functions[func];
        let Some(body) = &function.body else { continue };
        let own = match runs[func] {
            _ if is_recursive => BOUNDLESS,
            _ if function.attributes.cold => 1,
            own => own,
        };
        let in_loop = control_flow(body).on_cycles();
        for (block, data) in body.blocks.iter() {
            let calls = if in_loop[block.index()] { BOUNDLESS } else { own };
            data.callees().for_each(|callee| runs[callee] = runs[callee].saturating_add(calls));
        }
        rare[func] = own <= MAX_RARE_RUNS;
    }
    rare
}

fn effort(body: &Body, is_rare: bool) -> Effort {
    let in_loop = control_flow(body).on_cycles();
    let is_numeric = |inst: &Inst| match inst.op {
        Op::Load { address: Address { index, .. }, .. } => index.is_some(),
        // Any loop counts, and any match on a box masks its pointer.
        Op::Binary(op, ..) => !matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::And),
        _ => false,
    };
    let repeated = || body.blocks.values().zip(&in_loop).filter(|(_, in_loop)| **in_loop).map(|(block, _)| block);
    match repeated().map(|block| block.insts.len() + 1).sum::<usize>() {
        _ if repeated().flat_map(|block| &block.insts).any(is_numeric) => Effort::Full,
        0 if is_rare => Effort::None,
        repeated if is_rare && repeated * LOOP_PART <= size(body) => Effort::Light,
        _ => Effort::Usual,
    }
}
