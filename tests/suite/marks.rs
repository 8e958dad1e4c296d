//! The passes keep no notes in the program. So its names, and an `unchecked` where nothing can trap, decide nothing.

use std::path::Path;

use groat_ir::{Module, TypeDef};
use groat_passes::toolkit::Effects;
use groat_passes::{OptLevel, Pipeline};

/// Gives one name to all that may have any, and sets the mark of each instruction that cannot trap.
fn disguise(module: &mut Module, name: &str, unchecked: bool) {
    let symbol = Some(module.symbol(name));
    for func in Vec::from_iter(module.functions().map(|(func, _)| func)) {
        let Some(mut body) = module[func].body.take() else { continue };
        body.locals().for_each(|local| body[local].name = symbol);
        for block in body.blocks() {
            body[block].name = symbol;
            for inst in &mut body[block].insts {
                if !Effects::of(module, inst).any(Effects::TRAPS | Effects::GUARDED) {
                    inst.unchecked = unchecked;
                }
            }
        }
        module[func].body = Some(body);
        if !module[func].is_root() {
            module[func].name = name.into();
        }
    }
    Vec::from_iter(module.globals().map(|it| it.0)).into_iter().for_each(|it| module[it].name = name.into());
    Vec::from_iter(module.constants().map(|it| it.0)).into_iter().for_each(|it| module[it].name = name.into());
    for decl in Vec::from_iter(module.decls().map(|(decl, _)| decl)) {
        module[decl].name = name.into();
        if let TypeDef::Enum(variants) = &mut module[decl].def {
            variants.iter_mut().zip(0..).for_each(|(variant, position)| variant.name = format!("{name}{position}"));
        }
    }
}

#[test]
fn a_disguised_program_is_optimized_alike() {
    let folders = ["close", "escape", "flatten", "loops", "specialize", "strictness", "worker-wrapper"];
    let paths = folders.iter().flat_map(|folder| groat::test_files(&Path::new("files").join(folder)).unwrap());
    for path in paths {
        let texts = [&std::fs::read_to_string(&path).unwrap(), include_str!("../files/show.groat")];
        let parts = texts.map(|text| groat_ir::parse("test.groat", text).unwrap());
        let original = groat_ir::link(parts).unwrap();
        let mut disguised = original.clone();
        disguise(&mut disguised, "checked", true);
        let [plain, disguised] = [original, disguised].map(|mut module| {
            Pipeline::new(OptLevel::O2).run(&mut module).unwrap();
            disguise(&mut module, "any", false);
            module.to_string()
        });
        assert_eq!(plain, disguised, "{}", path.display());
    }
}
