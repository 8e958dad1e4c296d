//! Turns a global that is written once, before any read, into a constant.
//!
//! That is how a naive frontend keeps its top-level values. The write must be in `main`, where later reads get even a
//! value that is no constant.

use cranelift_entity::SecondaryMap;
use groat_ir::{Cfg, ConstantDecl, Func, Global, Module, Op, Value};

use crate::analysis::{Initialization, Place, References, bodies, functions};
use crate::context::Context;
use crate::edit::{assign, edit};
use crate::transform::simplify::repeat;

/// A larger constant gets the global's name, so that it is written out only once.
const MAX_UNNAMED_SIZE: u32 = 6;

#[derive(Clone, Copy, Default)]
enum Writes {
    #[default]
    Never,
    Once(Place, Value),
    Otherwise,
}

/// Forwarding values within `main` may fold more of them to constants.
pub(crate) fn run(module: &mut Module, context: &mut Context) {
    repeat(module, context, |module, context| module.globals().next().is_some() && forward(module, context));
}

fn forward(module: &mut Module, context: &mut Context) -> bool {
    let references = References::new(module);
    let (main, initialization) = (module.main(), Initialization::new(module, &references));
    let is_reentered = main.is_some_and(|main| references.may_reenter(module, main));
    let mut writes = find_writes(module, main);
    name_large_constants(module, &mut writes);
    let mut changed = false;
    for func in functions(module) {
        let forwarded = edit(module, func, |module, body| {
            let in_main = (Some(func) == main).then(|| Cfg::new(body));
            let value_at = |global: Global, here: Place| match (writes[global], &in_main) {
                (Writes::Never, _) => module[global].initial.map(Value::Const),
                (Writes::Once(write, value), Some(cfg)) if value.constant().is_some() || !is_reentered => {
                    write.dominates(here, cfg).then_some(value)
                }
                (Writes::Once(_, value @ Value::Const(_)), None) => {
                    initialization.is_written_before(global, func).then_some(value)
                }
                _ => None,
            };
            let mut forwarded = false;
            for block in body.blocks() {
                for (index, inst) in body[block].insts.iter_mut().enumerate() {
                    if let (Op::GetGlobal(global), Some(result)) = (inst.op, inst.result)
                        && let Some(value) = value_at(global, Place { block, index })
                    {
                        *inst = assign(module, result, value, inst.loc);
                        forwarded = true;
                    }
                }
            }
            forwarded
        });
        if forwarded {
            context.touch(func);
            changed = true;
        }
    }
    changed
}

fn find_writes(module: &Module, main: Option<Func>) -> SecondaryMap<Global, Writes> {
    let mut writes = SecondaryMap::new();
    for (func, body) in bodies(module) {
        for (place, inst) in body.blocks().flat_map(|block| Place::each(body, block)) {
            if let Op::SetGlobal(global) = inst.op {
                writes[global] = match writes[global] {
                    Writes::Never if Some(func) == main => Writes::Once(place, inst.args[0]),
                    _ => Writes::Otherwise,
                };
            }
        }
    }
    writes
}

fn name_large_constants(module: &mut Module, writes: &mut SecondaryMap<Global, Writes>) {
    for global in module.globals().map(|(global, _)| global).collect::<Vec<_>>() {
        let mut initial = module[global].initial;
        let constant = match &mut writes[global] {
            Writes::Once(_, Value::Const(constant)) => Some(constant),
            Writes::Never => initial.as_mut(),
            _ => None,
        };
        if let Some(constant) = constant.filter(|constant| module.const_extent(**constant).size > MAX_UNNAMED_SIZE) {
            let mut named = ConstantDecl::new(module[global].name.clone(), module[global].ty, Some(*constant));
            named.loc = module[global].loc;
            let named = module.add_constant(named);
            *constant = module.named_const(named, &[]);
        }
        module[global].initial = initial;
    }
}
