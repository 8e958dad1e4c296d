//! Gives a finished program odd names and true `unchecked` marks, neither of which may change what it does.

use fastrand::Rng;
use groat_ir::{Linkage, Module, Op};

use crate::anonymous::never_traps;

/// Words that a pass, the text format, C or the runtime might take for its own.
const ODD_NAMES: &str = "checked unchecked worker wrapper f.worker cold entry exit next loop self roots b1 t1 fn \
    double int goto errno stdout NULL RT AT NEW asm linux groat_allocate groat_state data_settings fn_main __x é 名";

/// Names from the C library that compiled code or the runtime may call.
const LIBRARY_NAMES: &str = "memcpy memmove memset strlen malloc free write read fwrite fflush snprintf strtod abort \
    exit mmap sigaction sqrt floor ceil errno stdout";

fn choose<'a>(random: &mut Rng, words: &'a str) -> &'a str {
    random.choice(words.split(' ').collect::<Vec<_>>()).unwrap_or_default()
}

pub(super) fn rename(module: &mut Module, random: &mut Rng) {
    let original = module.clone();
    let mut odd = || (random.u8(..4) == 0).then(|| choose(random, ODD_NAMES));
    let mut rename = |name: &mut String| odd().into_iter().for_each(|odd| *name = odd.into());
    original.decls().for_each(|(decl, _)| rename(&mut module[decl].name));
    original.constants().for_each(|(constant, _)| rename(&mut module[constant].name));
    original.globals().for_each(|(global, _)| rename(&mut module[global].name));
    let own = original.functions().filter(|(_, function)| function.linkage == Linkage::Internal && !function.is_root());
    own.for_each(|(func, _)| rename(&mut module[func].name));
    for (func, _) in original.functions() {
        let Some(mut body) = module[func].body.take() else { continue };
        let mut odd = || odd().map(|name| module.symbol(name));
        body.locals().for_each(|local| body[local].name = odd().or(body[local].name));
        body.blocks().for_each(|block| body[block].name = odd().or(body[block].name));
        module[func].body = Some(body);
    }
}

/// Names some exports after functions of the C library, first those that the program's own instructions stand for.
pub(super) fn shadow_library(module: &mut Module, random: &mut Rng) {
    let insts = module.functions().flat_map(|(_, function)| &function.body).flat_map(|body| body.insts());
    let mut math: Vec<_> = insts.filter(|inst| matches!(inst.op, Op::Math(_))).map(|inst| inst.op.name()).collect();
    let exports = module.functions().filter(|(_, function)| function.linkage == Linkage::Export);
    for func in exports.map(|(func, _)| func).collect::<Vec<_>>() {
        let name = math.pop().unwrap_or_else(|| choose(random, LIBRARY_NAMES));
        if random.bool() && module.find_function(name).is_none() {
            module[func].name = name.into();
        }
    }
}

/// Marks some of the instructions that cannot trap. In a program that guards every check, that is any of them.
pub(super) fn mark(module: &mut Module, random: &mut Rng, is_guarded: bool) {
    for func in module.functions().map(|(func, _)| func).collect::<Vec<_>>() {
        let Some(body) = &mut module[func].body else { continue };
        for block in body.blocks() {
            for inst in &mut body[block].insts {
                let is_checked_access = matches!(inst.op, Op::Load | Op::Store | Op::Unwrap(..) | Op::Downcast);
                inst.unchecked = (never_traps(inst.op) || is_guarded && is_checked_access) && random.bool();
            }
        }
    }
}
