//! Shrinks a module while it keeps some property, as `groat reduce` and the fuzzer do.
//!
//! Each kind of edit is tried on all its sites at once, then on halves, quarters and so on. An edit need not keep the
//! module valid or its meaning the same: the verifier and the caller's test decide.

mod command;
mod edits;
mod stand_in;
mod unused;

use groat_ir::{Module, Value, verify};

pub(crate) use command::reduce_command;
pub use unused::remove_unused;

/// A module that verifies, is `interesting`, and from which no single edit leads to a smaller such module.
///
/// The given module must verify and be interesting. `interesting` is asked only about smaller modules that verify.
pub fn reduce(mut module: Module, mut interesting: impl FnMut(&Module) -> bool) -> Module {
    let mut adopt = |module: &mut Module, candidate: Module| {
        let better = weight(&candidate) < weight(module) && verify(&candidate).is_ok() && interesting(&candidate);
        if better {
            *module = candidate;
        }
        better
    };
    let mut swept = module.clone();
    remove_unused(&mut swept);
    // The property may lie in code that nothing uses, as in a library without roots.
    let sweeps = weight(&swept) == weight(&module) || adopt(&mut module, swept);
    loop {
        let before = weight(&module);
        for find in edits::KINDS {
            let mut sites = find(&module);
            let mut chunk = sites.len();
            while chunk > 0 {
                let mut start = 0;
                while start < sites.len() {
                    let mut candidate = module.clone();
                    edits::apply(&mut candidate, &sites[start..sites.len().min(start + chunk)]);
                    if sweeps {
                        remove_unused(&mut candidate);
                    }
                    if adopt(&mut module, candidate) {
                        sites = find(&module);
                    } else {
                        start += chunk;
                    }
                }
                chunk = (chunk / 2).min(sites.len());
            }
        }
        if weight(&module) == before {
            return module;
        }
    }
}

/// What every accepted edit lowers: first the amount of code, then the size of its operands.
fn weight(module: &Module) -> (usize, usize) {
    let size =
        |constant| module.const_extent(constant).size as usize + usize::from(!stand_in::is_plain(module, constant));
    let values = module.constants().map(|(_, item)| item.value).chain(module.globals().map(|(_, item)| item.initial));
    let (mut code, mut operands) = (module.decls().count() + module.tags().count(), 0);
    for value in values {
        code += 1;
        operands += value.map_or(0, size);
    }
    for (_, function) in module.functions() {
        code += 1 + function.params.len() + function.results.len() + usize::from(function.is_root());
        operands += usize::from(function.attributes != Default::default());
        for block in function.body.iter().flat_map(|body| body.blocks().map(|block| &body[block])) {
            code += 1 + block.params.len() + block.insts.len() + block.terminator.edges().count();
            code += usize::from(block.terminator.call().is_some());
            operands += block.operands().filter_map(Value::constant).map(size).sum::<usize>();
        }
    }
    (code, operands)
}
