//! Turns a global that is written once, before any read, into a constant.
//!
//! That is how a naive frontend keeps its top-level values. The write must be in `main`. A function can run no earlier
//! than the place in `main` that dominates all mentions that lead to it, so a write that dominates that place has
//! happened by the time of any read in the function.

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Cfg, ConstantDecl, Func, Global, Module, Op, Value};
use rustc_hash::FxHashMap;

use crate::analysis::{Item, References, bodies, direct_callee, functions};
use crate::context::Context;
use crate::edit::{assign, edit};
use crate::transform::simplify::settle;

/// A larger constant gets the global's name, so that it is written out only once.
const MAX_UNNAMED_SIZE: u32 = 6;

/// The point before an instruction of `main`.
#[derive(Clone, Copy)]
struct Place(Block, usize);

const START: Place = Place(Block::ENTRY, 0);

#[derive(Clone, Copy, Default)]
enum Writes {
    #[default]
    Never,
    Once(Place, Value),
    Otherwise,
}

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    // The first round forwards values within `main`, which may fold more of them to constants.
    for _ in 0..3 {
        if module.globals().next().is_none() || !forward(module, context) {
            break;
        }
        settle(module, context);
    }
}

fn forward(module: &mut Module, context: &mut Context) -> bool {
    let references = References::new(module);
    let mentions_main = |main: Func| {
        references.components().flatten().any(|item| references.mentioned_by(item).any(|m| m == Item::Func(main)))
    };
    let main = module.main().filter(|&main| !mentions_main(main));
    let mut writes = find_writes(module, main);
    name_large_constants(module, &mut writes);
    let timeline =
        main.and_then(|main| module[main].body.as_ref()).map(|body| Timeline::new(module, &references, body));
    let mut changed = false;
    for func in functions(module) {
        let forwarded = edit(module, func, |module, body| {
            let value_at = |global: Global, here: Place| match writes[global] {
                Writes::Never => module[global].initial.map(Value::Const),
                Writes::Once(write, value) if Some(func) == main => {
                    timeline.as_ref()?.precedes(write, here).then_some(value)
                }
                Writes::Once(write, value @ Value::Const(_)) => {
                    timeline.as_ref()?.precedes_item(write, Item::Func(func)).then_some(value)
                }
                Writes::Once(..) | Writes::Otherwise => None,
            };
            let mut forwarded = false;
            for block in body.blocks() {
                for (index, inst) in body[block].insts.iter_mut().enumerate() {
                    if let (Op::GetGlobal(global), Some(result)) = (inst.op, inst.result)
                        && let Some(value) = value_at(global, Place(block, index))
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
        for block in body.blocks() {
            for (index, inst) in body[block].insts.iter().enumerate() {
                if let Op::SetGlobal(global) = inst.op {
                    writes[global] = match writes[global] {
                        Writes::Never if Some(func) == main => Writes::Once(Place(block, index), inst.args[0]),
                        _ => Writes::Otherwise,
                    };
                }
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

/// For each item, the latest place in `main` that is sure to have been reached when it is used.
struct Timeline {
    cfg: Cfg,
    earliest: FxHashMap<Item, Place>,
}

impl Timeline {
    fn new(module: &Module, references: &References, main: &Body) -> Self {
        let mut timeline = Self { cfg: Cfg::new(main), earliest: FxHashMap::default() };
        for (func, _) in
            module.functions().filter(|&(func, function)| function.is_root() && Some(func) != module.main())
        {
            timeline.mention(Item::Func(func), START);
        }
        let constant = |value: Value| Item::of(module, value.constant()?);
        for block in main.blocks() {
            let (insts, terminator) = (&main[block].insts, &main[block].terminator);
            for (index, inst) in insts.iter().enumerate() {
                let items = inst.args.iter().filter_map(|&arg| constant(arg)).chain(Item::named_by(inst.op));
                items.for_each(|item| timeline.mention(item, Place(block, index)));
            }
            let items = terminator.operands().filter_map(constant).chain(direct_callee(terminator).map(Item::Func));
            items.for_each(|item| timeline.mention(item, Place(block, insts.len())));
        }
        for group in references.components().rev() {
            let places = group.iter().filter_map(|item| timeline.earliest.get(item).copied());
            let Some(place) = places.reduce(|one, other| timeline.common(one, other)) else { continue };
            group.iter().flat_map(|&item| references.mentioned_by(item)).for_each(|item| timeline.mention(item, place));
        }
        timeline
    }

    fn mention(&mut self, item: Item, place: Place) {
        let place = self.earliest.get(&item).map_or(place, |&other| self.common(place, other));
        self.earliest.insert(item, place);
    }

    fn common(&self, one: Place, other: Place) -> Place {
        let block = match (one.0, other.0) {
            (above, below) | (below, above) if self.cfg.dominates(above, below) => above,
            _ => self.cfg.common_dominator(one.0, other.0),
        };
        let indices = [one, other].into_iter().filter(|place| place.0 == block).map(|place| place.1);
        Place(block, indices.min().unwrap_or(usize::MAX))
    }

    fn precedes(&self, write: Place, place: Place) -> bool {
        if write.0 == place.0 { write.1 < place.1 } else { self.cfg.dominates(write.0, place.0) }
    }

    fn precedes_item(&self, write: Place, item: Item) -> bool {
        self.earliest.get(&item).is_some_and(|&place| self.precedes(write, place))
    }
}
