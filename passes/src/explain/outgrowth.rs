//! Remarks on each place in a loop where an integer may outgrow the encoding of `dyn`, and so start to allocate.

use std::cell::LazyCell;

use groat_ir::{Case, Module, Op};

use super::calls::Calls;
use crate::analysis::{Place, bodies, small_integers};
use crate::context::{Context, Options};
use crate::lower::{Cells, LowerOptions, dyn_cells};

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let Options { dyn_encoding: encoding, small_int_bits, .. } = *context.options();
    let lowering = LowerOptions { dyn_encoding: encoding, small_int_bits, ..LowerOptions::default() };
    // Lowering itself reports whatever is wrong with the options.
    let Ok(cells) = dyn_cells(module, &lowering) else { return };
    let calls = LazyCell::new(|| Calls::new(module));
    for (func, body) in bodies(module) {
        let small = small_integers(module, func, body, |tag| cells[tag].integer_bits());
        for (place, inst) in body.blocks().flat_map(|block| Place::each(body, block)) {
            if let Op::Make(Case::Tag(tag)) = inst.op
                && let Cells::WideIntegers(bits) = cells[tag]
                && module.type_of(body, inst.args[0]).int_width().is_some()
                && inst.result.is_some_and(|made| !small.contains(&made))
                && calls.repeats(func, place.block)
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
