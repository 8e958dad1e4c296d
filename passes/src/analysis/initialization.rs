//! Which reads of globals are sure to come after a write.

use groat_ir::{Block, Cfg, Func, Global, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::{Item, Place, References, Scoped, bodies, direct_callee};

/// The first and the last, in preorder, of some blocks of `main`. What dominates both dominates them all.
type Span = [Block; 2];

/// Code cannot run before something mentions it. So a function finds a global written if the write dominates each block
/// of `main` from which mentions lead to the function.
pub(crate) struct Initialization {
    main: Option<(Cfg, Scoped<Global, Block>)>,
    /// No span means that an export may get there at any time.
    spans: FxHashMap<Item, Option<Span>>,
}

impl Initialization {
    /// Analyses a module in normal form.
    pub(crate) fn new(module: &Module, references: &References) -> Self {
        let mut this = Self { main: None, spans: FxHashMap::default() };
        let unset = module.globals().any(|(_, global)| global.initial.is_none());
        let Some((main, body)) = module.main().filter(|_| unset).and_then(|f| Some((f, module[f].body.as_ref()?)))
        else {
            return this;
        };
        let (cfg, mut written) = (Cfg::new(body), Scoped::new());
        for block in body.blocks() {
            let mut mentioned = Vec::from_iter(direct_callee(&body[block].terminator).map(Item::Func));
            mentioned.extend(body[block].operands().filter_map(Value::constant).filter_map(|c| Item::of(module, c)));
            for (place, inst) in Place::each(body, block) {
                match inst.op {
                    Op::SetGlobal(global) => written.push(&cfg, global, place, block),
                    Op::GetGlobal(global) => mentioned.push(Item::Global(global)),
                    op => mentioned.extend(op.instance().map(|instance| Item::Func(instance.func))),
                }
            }
            mentioned.into_iter().for_each(|item| this.widen(item, Some([block; 2])));
        }
        for (func, _) in module.functions().filter(|&(func, function)| function.is_root() && func != main) {
            this.widen(Item::Func(func), None);
        }
        for group in references.components().rev() {
            let known = group.iter().filter_map(|item| this.spans.get(item).copied());
            let Some(span) = known.reduce(cover) else { continue };
            for &item in &group {
                references.mentioned_by(item).chain([item]).for_each(|next| this.widen(next, span));
            }
        }
        this.main = Some((cfg, written));
        this
    }

    fn widen(&mut self, item: Item, span: Option<Span>) {
        self.spans.entry(item).and_modify(|known| *known = cover(*known, span)).or_insert(span);
    }

    /// Whether `global` is sure to have been written whenever `func` starts. Calls end blocks, so a write anywhere in a
    /// block comes before what the block mentions can run.
    pub(crate) fn is_written_before(&self, global: Global, func: Func) -> bool {
        let (Some((cfg, written)), Some(Some(span))) = (&self.main, self.spans.get(&Item::Func(func))) else {
            return false;
        };
        written.at(cfg, global, Place { block: span[1], index: usize::MAX }).any(|&write| cfg.dominates(write, span[0]))
    }

    /// The reads that still have a check, and need none.
    pub(crate) fn safe_reads(&self, module: &Module) -> Vec<(Func, Place)> {
        let is_checked = |inst: &groat_ir::Inst| matches!(inst.op, Op::GetGlobal(global) if !inst.unchecked && module[global].initial.is_none());
        let mut reads = Vec::new();
        for (func, body) in bodies(module).filter(|(_, body)| body.insts().any(is_checked)) {
            let (cfg, mut accessed) = (Cfg::new(body), FxHashMap::<Global, Place>::default());
            for (place, inst) in body.blocks().flat_map(|block| Place::each(body, block)) {
                let (Op::GetGlobal(global) | Op::SetGlobal(global)) = inst.op else { continue };
                let after_access = accessed.get(&global).is_some_and(|earlier| earlier.dominates(place, &cfg));
                if !after_access {
                    accessed.insert(global, place);
                }
                if is_checked(inst) && (after_access || self.is_written_before(global, func)) {
                    reads.push((func, place));
                }
            }
        }
        reads
    }
}

/// In normal form, blocks are numbered in preorder.
fn cover(one: Option<Span>, other: Option<Span>) -> Option<Span> {
    let ([first, last], [other_first, other_last]) = (one?, other?);
    Some([first.min(other_first), last.max(other_last)])
}
