//! Takes a level of indirection out of globals, which is how frontends keep their top-level variables.
//!
//! - A global that only `main` uses becomes a variable of `main`. If one run may read what the last one left, the
//!   variable starts from the global, and the writes go to both.
//! - A global that is written once, with a cell that gets no other name, becomes one global for each field.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Cfg, Func, Global, GlobalDecl, Inst, Local, Module, Op, repair_ssa};
use rustc_hash::FxHashMap;

use super::cells::{CellData, Cells, Origin, Use};
use crate::analysis::{Accesses, Graph, References, accesses};
use crate::context::Context;
use crate::edit::{assign, edit};

/// Says whether anything changed.
pub(super) fn unwrap_globals(module: &mut Module, context: &mut Context) -> bool {
    let Some(main) = module.main().filter(|_| module.globals().next().is_some()) else { return false };
    if References::new(module).may_reenter(module, main) {
        return false;
    }
    let accesses = accesses(module);
    let changed = edit(module, main, |module, body| localize(module, main, body, &accesses));
    if changed {
        context.touch(main);
    }
    changed || split_cells(module, context, main, &accesses)
}

fn localize(module: &Module, main: Func, body: &mut Body, accesses: &Accesses) -> bool {
    let cfg = Cfg::new(body);
    let mut variables = FxHashMap::default();
    let mut first_reads = Vec::new();
    for (global, decl) in module.globals().filter(|&(global, _)| accesses[global].iter().all(|it| it.func == main)) {
        let Some((first, later)) = accesses[global].split_first() else { continue };
        let is_written_first = first.written.is_some() && later.iter().all(|it| first.place.dominates(it.place, &cfg));
        let is_read_later = accesses[global].iter().any(|it| it.written.is_none() && it.place.block != Block::ENTRY);
        if is_written_first || is_read_later && decl.initial.is_some() {
            let variable = body.add_local(decl.ty, Some(module.symbol(&decl.name)));
            variables.insert(global, variable);
            let read = Inst::new(Op::GetGlobal(global), [], Some(variable), decl.loc);
            first_reads.extend((!is_written_first).then_some(read));
        }
    }
    if variables.is_empty() {
        return false;
    }
    // A global that is no longer read goes, with its writes.
    for block in body.blocks() {
        for inst in std::mem::take(&mut body[block].insts) {
            match (inst.op, inst.result) {
                (Op::GetGlobal(global), Some(result)) if let Some(&variable) = variables.get(&global) => {
                    body[block].insts.push(assign(module, result, variable.into(), inst.loc));
                }
                (Op::SetGlobal(global), _) if let Some(&variable) = variables.get(&global) => {
                    body[block].insts.extend([assign(module, variable, inst.args[0], inst.loc), inst]);
                }
                _ => body[block].insts.push(inst),
            }
        }
    }
    body[Block::ENTRY].insts.splice(0..0, first_reads);
    repair_ssa(body);
    true
}

fn split_cells(module: &mut Module, context: &mut Context, main: Func, accesses: &Accesses) -> bool {
    let mut held = find_held_cells(module, main, accesses);
    let mut users: Vec<Func> =
        held.keys().flat_map(|&global| &accesses[global]).map(|it| it.func).chain([main]).collect();
    users.sort_unstable();
    users.dedup();
    for body in users.iter().filter_map(|&func| module[func].body.as_ref()) {
        for cell in Cells::new(module, body, 0, |origin| matches!(origin, Origin::Loaded(_))).all.values() {
            if let Origin::Loaded(global) = cell.origin
                && !cell.uses.iter().all(|(_, used)| matches!(used, Use::Read(_) | Use::Write(_)))
            {
                held.remove(&global);
            }
        }
    }
    if held.is_empty() {
        return false;
    }
    let mut parts = SecondaryMap::<Global, Vec<Global>>::new();
    for global in Vec::from_iter(module.globals().map(|(global, _)| global).filter(|global| held.contains_key(global)))
    {
        let whole = module[global].clone();
        let fields = module.ref_fields(whole.ty).unwrap_or_default();
        for (position, &ty) in fields.iter().enumerate() {
            let name = if fields.len() == 1 { whole.name.clone() } else { format!("{}.{position}", whole.name) };
            let mut part = GlobalDecl::new(name, ty, None);
            part.loc = whole.loc;
            parts[global].push(module.add_global(part));
        }
        context.done(&module[main], held[&global].loc, format!("replaced by static storage for `@{}`", whole.name));
    }
    for func in users {
        let names = held.iter().filter(|_| func == main).filter_map(|(&global, new)| Some((new.result?, global)));
        edit(module, func, |module, body| redirect(module, body, names.collect(), &held, &parts));
        context.touch(func);
    }
    true
}

/// The allocation that each global holds, where `main` makes and stores it at most once, and then only accesses it.
fn find_held_cells(module: &Module, main: Func, accesses: &Accesses) -> FxHashMap<Global, Inst> {
    let Some(body) = &module[main].body else { return FxHashMap::default() };
    let cfg = Cfg::new(body);
    let repeats = Graph::of_blocks(body).on_cycles();
    let holder = |cell: &CellData| {
        let (&(store, _), later) = cell.uses.split_first()?;
        let Op::SetGlobal(global) = body[store.block].insts.get(store.index)?.op else { return None };
        let accessed =
            |&(place, used): &_| matches!(used, Use::Read(_) | Use::Write(_)) && store.dominates(place, &cfg);
        let writes = accesses[global].iter().filter(|access| access.written.is_some()).count();
        let once = writes == 1 && !repeats[store.block.index()];
        (once && module[global].initial.is_none() && !cell.fields.is_empty() && later.iter().all(accessed))
            .then_some(global)
    };
    let cells = Cells::new(module, body, 0, |origin| matches!(origin, Origin::Allocated(_)));
    let allocations = body.insts().filter(|inst| inst.op == Op::New);
    allocations.filter_map(|new| Some((holder(&cells.all[cells.of(new.result?.into())?])?, new.clone()))).collect()
}

/// Makes a body use the `parts` of globals. `names` tells which global's cell a local refers to.
fn redirect(
    module: &Module,
    body: &mut Body,
    mut names: FxHashMap<Local, Global>,
    held: &FxHashMap<Global, Inst>,
    parts: &SecondaryMap<Global, Vec<Global>>,
) {
    for block in body.blocks() {
        for mut inst in std::mem::take(&mut body[block].insts) {
            let whole = inst.args.first().and_then(|arg| names.get(&arg.local()?)).copied();
            match (inst.op, whole, inst.result) {
                // What is left of the read is its trap.
                (Op::GetGlobal(global), _, Some(result)) if held.contains_key(&global) => {
                    names.insert(result, global);
                    let ty = module[parts[global][0]].ty;
                    (inst.op, inst.result) = (Op::GetGlobal(parts[global][0]), Some(body.add_local(ty, None)));
                }
                (Op::SetGlobal(_), Some(global), _) => {
                    let write =
                        |(&part, &value): (&Global, &_)| Inst::new(Op::SetGlobal(part), [value], None, inst.loc);
                    body[block].insts.extend(parts[global].iter().zip(&held[&global].args).map(write));
                    continue;
                }
                (Op::Get(field), Some(global), _) => {
                    (inst.op, inst.unchecked) = (Op::GetGlobal(parts[global][field as usize]), true);
                    inst.args.clear();
                }
                (Op::Set(field), Some(global), _) => {
                    inst.op = Op::SetGlobal(parts[global][field as usize]);
                    inst.args.remove(0);
                }
                _ => {}
            }
            body[block].insts.push(inst);
        }
    }
}
