//! What an instruction or a call may do besides giving its result.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use groat_ir::{
    BinaryOp, Block, Body, Callee, ExternEffects, Func, Function, Inst, Intrinsic, Linkage, Literal, Module, Op,
    Terminator, TypeKind,
};

use super::{CallGraph, Digest, Target};

/// A set of things that may happen. Combine sets with `|` and `&`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects(u16);

impl Effects {
    /// Nothing.
    pub const NONE: Self = Self(0);
    /// Reads a mutable field, an array or a global.
    pub const READS: Self = Self(1);
    /// Writes one.
    pub const WRITES: Self = Self(1 << 1);
    /// Deals with the world outside, foreign memory included.
    pub const IO: Self = Self(1 << 2);
    /// Ends the program with a trap.
    pub const TRAPS: Self = Self(1 << 3);
    /// Throws an exception.
    pub const THROWS: Self = Self(1 << 4);
    /// Loops or recurs, and so might not end.
    pub const DIVERGES: Self = Self(1 << 5);
    /// Allocates an object.
    pub const ALLOCATES: Self = Self(1 << 6);
    /// Makes something with identity or state, so that two runs give different results.
    pub const FRESH: Self = Self(1 << 7);
    /// Is safe only after the tests that come before it, and so must not move above them.
    pub const GUARDED: Self = Self(1 << 8);
    /// For a call: comes back with results.
    pub const RETURNS: Self = Self(1 << 9);
    /// Allocates an object whose size is known only at run time.
    pub(crate) const SIZES: Self = Self(1 << 10);
    pub(crate) const ALL: Self = Self((1 << 11) - 1);

    /// The effects of an instruction.
    pub fn of(module: &Module, inst: &Inst) -> Self {
        use BinaryOp::{SDiv, SRem, UDiv, URem};
        let checked = if inst.unchecked { Self::GUARDED } else { Self::TRAPS };
        #[deny(clippy::wildcard_enum_match_arm)]
        let own = match inst.op {
            Op::Binary(SDiv | UDiv | SRem | URem) => match module.as_literal(inst.args[1]) {
                Some(Literal::Int(_, divisor)) if divisor != 0 => Self::NONE,
                _ => checked,
            },
            Op::Unary(_) | Op::Binary(_) | Op::Compare(_) | Op::Convert(_) | Op::Math(_) | Op::Select => Self::NONE,
            Op::Pack | Op::Field(_) | Op::Make(_) | Op::Is(_) | Op::Box | Op::Unbox | Op::SliceOf => Self::NONE,
            Op::Upcast | Op::InstanceOf(_) | Op::Length | Op::Closure(_) | Op::Ready | Op::Address(_) => Self::NONE,
            Op::Unwrap(..) | Op::Downcast => checked,
            Op::New | Op::ArrayOf | Op::Lazy(..) => Self::FRESH,
            Op::NewArray => Self::FRESH | Self::SIZES | checked,
            Op::Freeze => Self::READS | Self::SIZES | checked,
            Op::Get(_) => Self::READS,
            Op::Set(_) | Op::SetGlobal(_) => Self::WRITES,
            Op::GetGlobal(global) if module[global].initial.is_some() => Self::READS,
            Op::GetGlobal(_) | Op::Load => Self::READS | checked,
            Op::Store | Op::Fill => Self::WRITES | checked,
            Op::Copy => Self::READS | Self::WRITES | checked,
            Op::Intrinsic(intrinsic) => Self::of_intrinsic(intrinsic, checked),
            // A foreign address may point into an array that an extern was shown.
            Op::PtrLoad => Self::IO | Self::READS,
            Op::PtrStore => Self::IO | Self::WRITES,
            _ => unreachable!("Groat's crates have one version"),
        };
        if inst.op.allocates(inst.args.len()) { own | Self::ALLOCATES } else { own }
    }

    /// The effects of a block, apart from its call. An edge to an earlier block is taken for a loop.
    pub(crate) fn of_block(module: &Module, body: &Body, block: Block) -> Self {
        let ending = match &body[block].terminator {
            Terminator::Return(_) => Self::RETURNS,
            Terminator::Throw(_) => Self::THROWS,
            Terminator::Trap(_) => Self::TRAPS,
            other if other.edges().any(|edge| edge.block <= block) => Self::DIVERGES,
            _ => Self::NONE,
        };
        body[block].insts.iter().fold(ending, |all, inst| all | Self::of(module, inst))
    }

    /// The effects of calling a function that has no code.
    pub(crate) fn of_declaration(function: &Function) -> Self {
        match function.linkage {
            Linkage::Extern(ExternEffects::Pure) if function.params.iter().all(|ty| ty.is_scalar()) => Self::RETURNS,
            Linkage::Extern(ExternEffects::Pure) => Self::RETURNS | Self::READS,
            Linkage::Extern(_) => Self::ALL.without(Self::THROWS),
            _ => Self::ALL,
        }
    }

    fn of_intrinsic(intrinsic: Intrinsic, checked: Self) -> Self {
        use Intrinsic::*;
        #[deny(clippy::wildcard_enum_match_arm)]
        match intrinsic {
            Print | PrintError | Flush | ReadByte | Exit | Clock => Self::IO,
            Arg => checked,
            ArgCount | FormatInt | FormatFixed | FormatExponent | FormatGeneral | ParseInt | ParseFloat => Self::NONE,
            _ => unreachable!("Groat's crates have one version"),
        }
    }

    /// Whether it has any of `effects`.
    pub fn any(self, effects: Self) -> bool {
        self & effects != Self::NONE
    }

    pub(crate) fn without(self, effects: Self) -> Self {
        Self(self.0 & !effects.0)
    }

    /// Whether it may allocate any amount of memory.
    pub(crate) fn is_bulky(self) -> bool {
        self.any(Self::ALLOCATES) && self.any(Self::DIVERGES | Self::SIZES)
    }

    /// Whether nobody can tell that it ran, if its result is unused.
    pub fn is_removable(self) -> bool {
        !self.any(Self::WRITES | Self::IO | Self::TRAPS | Self::THROWS | Self::DIVERGES)
    }

    /// Whether, once it has given a result, it would give the same again and do nothing else.
    pub fn is_repeatable(self) -> bool {
        !self.any(Self::READS | Self::WRITES | Self::IO | Self::FRESH)
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Effects {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Effects {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// What each call in a module may do, with all that it calls in turn.
///
/// It stays true while a pass rewrites functions and keeps their meaning. A function that is added later may do anything.
#[derive(Debug)]
pub struct Summaries {
    calls: CallGraph,
    effects: Vec<Effects>,
}

impl Summaries {
    /// Analyses `module`.
    pub fn new(module: &Module) -> Self {
        let (calls, sees_all) = (CallGraph::new(module), shows_every_closure(module));
        let own = |target| match target {
            Target::Func(func) => module.function(func).map_or(Effects::ALL, |function| match &function.body {
                Some(body) if calls.is_recursive(func) => Digest::of(module, body).effects | Effects::DIVERGES,
                Some(body) => Digest::of(module, body).effects,
                None => Effects::of_declaration(function),
            }),
            Target::Held(_) if !sees_all => Effects::ALL,
            // A thunk may be ready, or be running already.
            Target::Held(ty) if matches!(module.kind(ty), TypeKind::Lazy(_)) => Effects::RETURNS | Effects::TRAPS,
            Target::Held(_) => Effects::NONE,
        };
        Self { effects: calls.gather(own, Effects::bitand), calls }
    }

    /// The graph that they were gathered over.
    pub fn calls(&self) -> &CallGraph {
        &self.calls
    }

    /// The effects of calling `func`.
    pub fn function(&self, func: Func) -> Effects {
        self.target(Target::Func(func))
    }

    /// The effects of a call that `body` makes to a function, closure or thunk.
    pub fn call(&self, module: &Module, body: &Body, callee: Callee) -> Effects {
        self.target(Target::of(module, body, callee))
    }

    fn target(&self, target: Target) -> Effects {
        self.calls.node(target).map_or(Effects::ALL, |node| self.effects[node])
    }
}

/// Whether every closure and thunk is made in code or data that is at hand, and at its final type.
fn shows_every_closure(module: &Module) -> bool {
    let is_foreign = |function: &Function| matches!(function.linkage, Linkage::Extern(_));
    module.functions().all(|(_, it)| it.type_params.is_empty() && (it.body.is_some() || is_foreign(it)))
        && module.constants().all(|(_, it)| it.type_params.is_empty() && it.value.is_some())
        && module.globals().all(|(_, it)| it.linkage != Linkage::Import)
}
