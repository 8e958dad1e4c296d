//! Which memory an instruction, a call or a loop may write.
//!
//! Types never mix, so memory falls into *classes* that cannot overlap: one for each global, each field of a class,
//! and each type of cell or array.

use std::ops::{BitOr, BitOrAssign};

use cranelift_entity::SecondaryMap;
use groat_ir::{Block, Body, Decl, ExternEffects, Func, Function, Global, Inst, Linkage, Module, Op, Type, TypeKind};
use rustc_hash::FxHashMap;

use crate::analysis::{CallGraph, Loop, Loops, Target, bodies};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum AliasClass {
    Global(Global),
    /// By the class that declares it.
    Field(Decl, u32),
    /// By the type of the `ref` or array.
    Contents(Type),
}

impl AliasClass {
    /// The mutable memory that `inst` writes or, if it writes none, reads.
    pub(super) fn of(module: &Module, body: &Body, inst: &Inst) -> Option<Self> {
        let subject = || module.type_of(body, inst.args[0]);
        match inst.op {
            Op::GetGlobal(global) | Op::SetGlobal(global) => Some(Self::Global(global)),
            Op::Get(field) | Op::Set(field) => Self::of_field(module, subject(), field),
            Op::Load | Op::Store | Op::Fill | Op::Copy => {
                matches!(module.kind(subject()), TypeKind::Array(_)).then(|| Self::Contents(subject()))
            }
            _ => None,
        }
    }

    pub(super) fn of_field(module: &Module, ty: Type, field: u32) -> Option<Self> {
        let TypeKind::Object(class, _) = module.kind(ty) else { return Some(Self::Contents(ty)) };
        let declaring =
            module.ancestry(class).take_while(|&class| module.declared_fields(class).len() > field as usize);
        Some(Self::Field(declaring.last()?, field)).filter(|_| module.is_mutable_field(ty, field))
    }
}

/// A set of classes. In a module that writes very many, some share a bit.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Writes(u128);

impl Writes {
    const NONE: Self = Self(0);
    const ALL: Self = Self(u128::MAX);

    pub(super) fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Writes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Writes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

pub(super) type LoopWrites = SecondaryMap<Loop, Writes>;

/// The bit of the classes that no instruction writes.
const FOREIGN: Writes = Writes(1);

/// Where the bits of what only `main` writes begin.
const MAIN_BITS: usize = 96;

pub(super) struct Memory<'a> {
    bits: FxHashMap<AliasClass, Writes>,
    /// The classes that foreign code can write without calling an export.
    arrays: Writes,
    calls: &'a CallGraph,
    /// What each node of the graph may write.
    callees: Vec<Writes>,
}

impl<'a> Memory<'a> {
    pub(super) fn new(module: &Module, calls: &'a CallGraph) -> Self {
        let mut this = Self { bits: FxHashMap::default(), arrays: FOREIGN, calls, callees: Vec::new() };
        this.number_classes(module);
        let own = |target: Target| {
            let function = target.func().and_then(|func| module.function(func));
            function.map_or(Writes::NONE, |function| this.own_writes(module, function))
        };
        this.callees = calls.gather(own, |writes, _| writes);
        this
    }

    fn own_writes(&self, module: &Module, function: &Function) -> Writes {
        match (&function.body, function.linkage) {
            (Some(body), _) => body.insts().fold(Writes::NONE, |all, inst| all | self.inst_writes(module, body, inst)),
            (None, Linkage::Extern(ExternEffects::Pure)) => Writes::NONE,
            (None, Linkage::Extern(ExternEffects::Io)) => self.arrays,
            (None, _) => Writes::ALL,
        }
    }

    /// What only `main` writes gets bits apart, or a program's many top-level globals would crowd out the rest.
    fn number_classes(&mut self, module: &Module) {
        let main = module.main();
        for (in_main, bits) in [(false, 1..MAIN_BITS), (true, MAIN_BITS..u128::BITS as usize)] {
            for (_, body) in bodies(module).filter(|&(func, _)| (Some(func) == main) == in_main) {
                for class in
                    body.insts().filter(|inst| writes(inst.op)).filter_map(|inst| AliasClass::of(module, body, inst))
                {
                    let next = Writes(1 << (bits.start + self.bits.len() % bits.len()));
                    let bit = *self.bits.entry(class).or_insert(next);
                    if is_array(module, class) {
                        self.arrays |= bit;
                    }
                }
            }
        }
    }

    /// The bit that every write to `class` sets.
    pub(super) fn bit(&self, class: AliasClass) -> Writes {
        self.bits.get(&class).copied().unwrap_or(FOREIGN)
    }

    pub(super) fn inst_writes(&self, module: &Module, body: &Body, inst: &Inst) -> Writes {
        match inst.op {
            Op::PtrStore => self.arrays,
            op if writes(op) => AliasClass::of(module, body, inst).map_or(Writes::ALL, |class| self.bit(class)),
            _ => Writes::NONE,
        }
    }

    pub(super) fn call_writes(&self, module: &Module, body: &Body, block: Block) -> Writes {
        let Some(call) = body[block].terminator.call() else { return Writes::NONE };
        self.calls.node(Target::of(module, body, call.callee)).map_or(Writes::ALL, |node| self.callees[node])
    }

    /// Whether the call that ends `block` may lead back to `func`. What is kept across it is kept at every level.
    pub(super) fn recurs(&self, module: &Module, func: Func, body: &Body, block: Block) -> bool {
        let call = body[block].terminator.call();
        call.is_some_and(|call| self.calls.leads_back(func, Target::of(module, body, call.callee)))
    }

    pub(super) fn loop_writes(&self, module: &Module, body: &Body, loops: &Loops) -> LoopWrites {
        let mut all = LoopWrites::new();
        for block in body.blocks() {
            let Some(this) = loops.around(block) else { continue };
            let own = body[block].insts.iter().map(|inst| self.inst_writes(module, body, inst));
            all[this] |= own.fold(self.call_writes(module, body, block), BitOr::bitor);
        }
        for inner in loops.inside_out() {
            let writes = all[inner];
            loops.parent(inner).into_iter().for_each(|outer| all[outer] |= writes);
        }
        all
    }
}

fn writes(op: Op) -> bool {
    matches!(op, Op::Set(_) | Op::SetGlobal(_) | Op::Store | Op::Fill | Op::Copy)
}

fn is_array(module: &Module, class: AliasClass) -> bool {
    matches!(class, AliasClass::Contents(ty) if module.element_type(ty).is_some())
}
