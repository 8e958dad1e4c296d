//! Keeps a module that nobody has vouched for from breaking the host's memory.

use groat_ir::{Func, Module, Op};

use crate::Error;

/// Refuses the instructions that can.
pub(super) fn check(module: &Module) -> Result<(), Error> {
    for (_, function) in module.functions() {
        let mut insts = function.body.iter().flat_map(|body| body.insts());
        if insts.any(|inst| inst.unchecked || matches!(inst.op, Op::PtrLoad | Op::PtrStore)) {
            return Err(Error::Untrusted(function.name.clone()));
        }
    }
    Ok(())
}

/// Removes every `unchecked` mark. To refuse only new ones would not do: a client's pass can also falsify a mark that
/// Groat proved, by changing an operand.
pub(super) fn restore_checks(module: &mut Module) {
    for func in module.functions().map(|(func, _)| func).collect::<Vec<Func>>() {
        let Some(body) = &mut module[func].body else { continue };
        for block in body.blocks() {
            body[block].insts.iter_mut().for_each(|inst| inst.unchecked = false);
        }
    }
}
