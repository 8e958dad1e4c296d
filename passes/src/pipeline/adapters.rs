//! What happens before and after a pass, so that it finds the program monomorphic and in normal form.

use groat_ir::{Body, Linkage, Module};

use super::{Pass, Shared, verify_after_pass};
use crate::analysis::{functions, size};
use crate::context::{Context, Error};
use crate::edit::{edit, normalize, remove_unreachable_items};
use crate::transform::monomorphize;
use crate::transform::simplify::settle;

/// The one pass that takes generic code. The others run it first if they must.
pub(super) struct Monomorphize;

impl Pass for Monomorphize {
    fn name(&self) -> &str {
        "monomorphize"
    }

    fn summary(&self) -> &str {
        "Makes one copy of each generic item for each set of type arguments"
    }

    fn run(&self, module: &mut Module, _context: &mut Context) -> Result<bool, Error> {
        monomorphize::run(module)
    }
}

/// One of Groat's own passes. After each step, the functions that it has [touched](Context::touch) are simplified.
#[derive(Clone, Copy)]
pub(super) struct Transform {
    pub(super) name: &'static str,
    pub(super) summary: &'static str,
    pub(super) steps: &'static [fn(&mut Module, &mut Context)],
}

impl Pass for Transform {
    fn name(&self) -> &str {
        self.name
    }

    fn summary(&self) -> &str {
        self.summary
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> Result<bool, Error> {
        prepare(module, context)?;
        for step in self.steps {
            step(module, context);
            settle(module, context);
        }
        Ok(context.changed)
    }
}

/// A client's pass among Groat's own. It may change anything, so all is then verified and simplified.
pub(super) struct Hook(pub(super) Shared);

impl Pass for Hook {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> Result<bool, Error> {
        prepare(module, context)?;
        if self.0.run(module, context)? {
            verify_after_pass(module, context)?;
            context.prepared = false;
            prepare(module, context)?;
            functions(module).into_iter().for_each(|func| context.touch(func));
            settle(module, context);
            context.note_change();
        }
        Ok(context.changed)
    }
}

fn prepare(module: &mut Module, context: &mut Context) -> Result<(), Error> {
    if context.prepared {
        return Ok(());
    }
    context.changed |= monomorphize::run(module)?;
    remove_unreachable_items(module, context);
    refuse_imports(module)?;
    let normalized = |module: &Module, body: &mut Body| {
        normalize(module, body);
        size(body)
    };
    let sizes: Vec<_> = functions(module).into_iter().map(|func| (func, edit(module, func, normalized))).collect();
    context.growth.open(context.options.budgets.growth, &sizes);
    (context.prepared, context.is_flat) = (true, false);
    Ok(())
}

fn refuse_imports(module: &Module) -> Result<(), Error> {
    let functions = module.functions().map(|(_, item)| (item.linkage, &item.name, item.loc));
    let constants = module.constants().map(|(_, item)| (item.linkage, &item.name, item.loc));
    let globals = module.globals().map(|(_, item)| (item.linkage, &item.name, item.loc));
    match functions.chain(constants).chain(globals).find(|&(linkage, ..)| linkage == Linkage::Import) {
        Some((_, name, loc)) => {
            let message = format!("`@{name}` is imported but never defined: link the module that defines it");
            Err(Error::Refused { message, loc })
        }
        None => Ok(()),
    }
}
