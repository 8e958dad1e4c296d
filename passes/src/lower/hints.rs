//! Tells a backend's own inliner which functions to leave alone.
//!
//! A C compiler inlines any function that is called once, however large it is and however rarely the call is made. In a
//! recursion, every frame then pays for that function's registers. The passes have inlined all that is worth it by now.

use cranelift_entity::SecondaryMap;
use groat_ir::Inlining;

use crate::lowered::{Callee, Func, Op, Program, Terminator};

/// The most instructions that a backend may inline at one call, with all that it may inline into those.
const MAX_INLINED: usize = 64;

pub(super) fn forbid_large_inlining(program: &mut Program) {
    // How much inlining a function would bring in. That is nothing while it is being visited, which cuts each cycle.
    let mut sizes = SecondaryMap::<Func, Option<usize>>::new();
    let mut work: Vec<(Func, bool)> = program.functions.keys().map(|func| (func, false)).collect();
    while let Some((func, is_ready)) = work.pop() {
        let function = &mut program.functions[func];
        let blocks = || function.body.iter().flat_map(|body| body.blocks.values());
        let calls = blocks().flat_map(|block| &block.insts).filter_map(|inst| match inst.op {
            Op::Call(Callee::Direct(callee), _) => Some(callee),
            _ => None,
        });
        let tail_calls = blocks().filter_map(|block| match block.terminator {
            Terminator::TailCall(Callee::Direct(callee), _) => Some(callee),
            _ => None,
        });
        let callees = calls.chain(tail_calls);
        if is_ready {
            let own: usize = blocks().map(|block| block.insts.len()).sum();
            let size = own + callees.clone().filter_map(|callee| sizes[callee]).sum::<usize>();
            // A function that calls itself has two callers, and inlining it into itself may well pay.
            if size > MAX_INLINED && callees.into_iter().all(|callee| callee != func) {
                function.attributes.inlining = Inlining::Never;
            } else if function.attributes.inlining != Inlining::Never {
                sizes[func] = Some(size.min(MAX_INLINED));
            }
        } else if sizes[func].is_none() {
            sizes[func] = Some(0);
            work.push((func, true));
            work.extend(callees.map(|callee| (callee, false)));
        }
    }
}
