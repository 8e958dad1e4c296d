//! Remarks on each place in a loop where an integer may outgrow the encoding of `dyn`, and so start to allocate.

use cranelift_entity::EntityRef;
use groat_ir::{Case, Cfg, Module, Op};

use crate::analysis::{Graph, Interval, Intervals, Loops, Outside, Place, References, bodies, direct_callee};
use crate::context::{Context, Options};
use crate::lower::{Cells, LowerOptions, dyn_cells};

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let Options { dyn_encoding: encoding, small_int_bits, .. } = *context.options();
    // Lowering itself reports whatever is wrong with the options.
    let Ok(cells) =
        dyn_cells(module, &LowerOptions { dyn_encoding: encoding, small_int_bits, ..LowerOptions::default() })
    else {
        return;
    };
    let limit = |op| match op {
        Op::Make(Case::Tag(tag)) => {
            if let Cells::WideIntegers(bits) = cells[tag] {
                Some(bits)
            } else {
                None
            }
        }
        _ => None,
    };
    let mut wrappers = bodies(module).filter(|(_, body)| body.insts().any(|inst| limit(inst.op).is_some())).peekable();
    if wrappers.peek().is_none() {
        return;
    }
    let repeated = repeated_functions(module);
    for (func, body) in wrappers {
        let cfg = Cfg::new(body);
        let (loops, intervals) = (Loops::new(&cfg), Intervals::new(module, func, body, &cfg, &Outside::default()));
        let repeats = |&&block: &&_| repeated[func.index()] || loops.depth(block) > 0;
        for (place, inst) in cfg.reverse_postorder().iter().filter(repeats).flat_map(|&block| Place::each(body, block))
        {
            if let Some(bits) = limit(inst.op)
                && module.type_of(body, inst.args[0]).int_width().is_some()
                && !Interval::of_bits(bits).contains(intervals.at(inst.args[0], place))
            {
                let message = format!(
                    "this integer may outgrow the {bits} bits that `--dyn {encoding}` holds in a word, and then \
                     allocates each time; `--dyn union` holds all 64"
                );
                context.missed(&module[func], inst.loc, message);
            }
        }
    }
}

/// For each function, whether a loop, a recursion or a closure may call it, directly or not.
fn repeated_functions(module: &Module) -> Vec<bool> {
    let references = References::new(module);
    let (mut calls, mut starts) = (Graph::default(), Vec::new());
    for (func, body) in bodies(module) {
        calls.grow(func.index() + 1);
        starts.extend((references.escapes(func) && !module[func].is_root()).then_some(func.index()));
        let loops = Loops::new(&Cfg::new(body));
        for (block, callee) in body.blocks().filter_map(|block| Some((block, direct_callee(&body[block].terminator)?)))
        {
            calls.add_edge(func.index(), callee.index());
            starts.extend((loops.depth(block) > 0).then_some(callee.index()));
        }
    }
    let recursive = calls.on_cycles().into_iter().enumerate().filter_map(|(func, cyclic)| cyclic.then_some(func));
    calls.reached(starts.into_iter().chain(recursive))
}
