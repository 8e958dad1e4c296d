//! Turns a global that is written once, before any read, into a constant.
//!
//! That is how a naive frontend keeps its top-level values. The write must be in `main`, where later reads get even a
//! value that is no constant.

use groat_ir::{Cfg, ConstantDecl, Global, Module, Value};

use crate::analysis::{Access, Initialization, References, accesses};
use crate::context::Context;
use crate::edit::{assign, edit};
use crate::transform::simplify::repeat;

/// A larger constant gets the global's name, so that it is written out only once.
const MAX_UNNAMED_SIZE: u32 = 6;

/// Forwarding values within `main` may fold more of them to constants.
pub(crate) fn run(module: &mut Module, context: &mut Context) {
    repeat(module, context, |module, context| module.globals().next().is_some() && forward(module, context));
}

fn forward(module: &mut Module, context: &mut Context) -> bool {
    let references = References::new(module);
    let (main, initialization) = (module.main(), Initialization::new(module, &references));
    let is_reentered = main.is_some_and(|main| references.may_reenter(module, main));
    let cfg = main.and_then(|main| module[main].body.as_ref()).map(Cfg::new);
    let mut changed = false;
    for (global, accesses) in accesses(module).iter().filter(|(_, accesses)| !accesses.is_empty()) {
        let (writes, mut reads): (Vec<Access>, Vec<Access>) = accesses.iter().partition(|it| it.written.is_some());
        let value = match (&writes[..], module[global].initial, &cfg) {
            ([], Some(initial), _) => initial.into(),
            (&[Access { func, place, written: Some(value) }], _, Some(cfg)) if Some(func) == main => {
                let is_constant = value.constant().is_some();
                reads.retain(|read| match read.func == func {
                    true => (is_constant || !is_reentered) && place.dominates(read.place, cfg),
                    false => is_constant && initialization.is_written_before(global, read.func),
                });
                value
            }
            _ => continue,
        };
        let value = if reads.is_empty() { continue } else { name_if_large(module, global, value) };
        for Access { func, place, .. } in reads {
            edit(module, func, |module, body| {
                let read = &mut body[place.block].insts[place.index];
                *read = assign(module, read.result.expect("a read has a result"), value, read.loc);
            });
            context.touch(func);
        }
        changed = true;
    }
    changed
}

fn name_if_large(module: &mut Module, global: Global, value: Value) -> Value {
    let Some(large) = value.constant().filter(|&it| module.const_extent(it).size > MAX_UNNAMED_SIZE) else {
        return value;
    };
    let mut named = ConstantDecl::new(module[global].name.clone(), module[global].ty, Some(large));
    named.loc = module[global].loc;
    let named = module.add_constant(named);
    module.named_const(named, &[]).into()
}
