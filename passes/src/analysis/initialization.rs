//! Which reads of globals are sure to come after a write.
//!
//! `main` may run many times, or never, and a run may stop at any trap. So nothing here assumes that a global has yet
//! to be written, or that code which `main` has stored away runs only after `main` has gone on.

use cranelift_entity::SecondaryMap;
use groat_ir::{Body, Cfg, Func, Global, Inst, Module, Op, Value};
use rustc_hash::FxHashMap;

use super::{Effects, Item, Place, References, Scoped, bodies, direct_callee};

/// A read or a write of a global.
#[derive(Clone, Copy)]
pub(crate) struct Access {
    pub(crate) func: Func,
    pub(crate) place: Place,
    pub(crate) written: Option<Value>,
}

/// The accesses of each global, in the order of the functions and their blocks.
pub(crate) type Accesses = SecondaryMap<Global, Vec<Access>>;

pub(crate) fn accesses(module: &Module) -> Accesses {
    let mut accesses = Accesses::new();
    for (func, body) in bodies(module) {
        for (place, inst) in body.blocks().flat_map(|block| Place::each(body, block)) {
            if let Op::GetGlobal(global) | Op::SetGlobal(global) = inst.op {
                accesses[global].push(Access { func, place, written: inst.args.first().copied() });
            }
        }
    }
    accesses
}

/// The first and the last, in preorder, of some places in `main`. What dominates both dominates them all.
type Span = [Place; 2];

/// Code cannot run before something mentions it. So a function finds a global written if the write dominates each place
/// in `main` from which mentions lead to the function.
pub(crate) struct Initialization {
    main: Option<(Cfg, Scoped<Global, Place>)>,
    /// No span means that a root may get there at any time.
    spans: FxHashMap<Item, Option<Span>>,
}

impl Initialization {
    /// Analyses a module in normal form.
    pub(crate) fn new(module: &Module, references: &References) -> Self {
        let mut this = Self { main: None, spans: FxHashMap::default() };
        let main = module.main().filter(|_| module.globals().next().is_some());
        let Some((main, body)) = main.and_then(|main| Some((main, module[main].body.as_ref()?))) else { return this };
        this.main = Some(this.follow_main(module, body));
        for (func, _) in module.functions().filter(|&(func, function)| function.is_root() && func != main) {
            this.widen(func.into(), None);
        }
        for group in references.components().rev() {
            let known = group.iter().filter_map(|item| this.spans.get(item).copied());
            let Some(span) = known.reduce(cover) else { continue };
            for &item in &group {
                references.mentioned_by(item).chain([item]).for_each(|next| this.widen(next, span));
            }
        }
        this.widen(main.into(), None);
        this
    }

    /// Notes what `main` mentions, and gives its writes.
    ///
    /// All that happens in a *stretch* of a block counts as happening at its start, so that a closure may read the
    /// global in which it is put. A stretch ends where `main` might stop with such a closure already stored.
    fn follow_main(&mut self, module: &Module, body: &Body) -> (Cfg, Scoped<Global, Place>) {
        let (cfg, mut written) = (Cfg::new(body), Scoped::new());
        let constant = |value: Value| Item::of(module, value.constant()?);
        for block in body.blocks() {
            let (mut stretch, mut has_stored) = (Place::start(block), false);
            for (place, inst) in Place::each(body, block) {
                let effects = Effects::of(module, inst);
                if has_stored && effects.any(Effects::TRAPS | Effects::IO | Effects::ALLOCATES) {
                    (stretch, has_stored) = (place, false);
                }
                has_stored |= effects.any(Effects::WRITES);
                if let Op::SetGlobal(global) = inst.op {
                    written.push(&cfg, global, stretch, stretch);
                }
                let mentioned = inst.args.iter().copied().filter_map(constant).chain(Item::named_by(inst.op));
                mentioned.for_each(|item| self.widen(item, Some([stretch; 2])));
            }
            let terminator = &body[block].terminator;
            let mentioned = terminator.operands().filter_map(constant).chain(direct_callee(terminator).map(Item::Func));
            mentioned.for_each(|item| self.widen(item, Some([stretch; 2])));
        }
        (cfg, written)
    }

    fn widen(&mut self, item: Item, span: Option<Span>) {
        self.spans.entry(item).and_modify(|known| *known = cover(*known, span)).or_insert(span);
    }

    /// Whether `global` is sure to have been written whenever `func` starts.
    pub(crate) fn is_written_before(&self, global: Global, func: Func) -> bool {
        let (Some((cfg, written)), Some(&Some([first, last]))) = (&self.main, self.spans.get(&func.into())) else {
            return false;
        };
        written.at(cfg, global, last).any(|write| write.dominates(first, cfg))
    }

    /// The reads that still have a check, and need none.
    pub(crate) fn safe_reads(&self, module: &Module) -> Vec<(Func, Place)> {
        let is_checked =
            |inst: &Inst| matches!(inst.op, Op::GetGlobal(_)) && Effects::of(module, inst).any(Effects::TRAPS);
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
