//! What an instruction or a call may do besides giving its result.

use std::ops::{BitAnd, BitOr, BitOrAssign};

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{BinaryOp, Call, Callee, ExternEffects, Func, Inst, Intrinsic, Linkage, Literal, Module, Op};

use super::{Digest, Graph};

/// A set of things that may happen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Effects(u16);

impl Effects {
    pub(crate) const NONE: Self = Self(0);
    /// Reads a mutable field, an array or a global.
    pub(crate) const READS: Self = Self(1);
    /// Writes one.
    pub(crate) const WRITES: Self = Self(1 << 1);
    /// Deals with the world outside, foreign memory included.
    pub(crate) const IO: Self = Self(1 << 2);
    pub(crate) const TRAPS: Self = Self(1 << 3);
    pub(crate) const THROWS: Self = Self(1 << 4);
    pub(crate) const DIVERGES: Self = Self(1 << 5);
    pub(crate) const ALLOCATES: Self = Self(1 << 6);
    /// Makes something with identity or state, so that two runs give different results.
    pub(crate) const FRESH: Self = Self(1 << 7);
    /// Is safe only after the tests that come before it.
    pub(crate) const GUARDED: Self = Self(1 << 8);
    /// For a call: comes back with results.
    pub(crate) const RETURNS: Self = Self(1 << 9);
    pub(crate) const ALL: Self = Self((1 << 10) - 1);

    pub(crate) fn of(module: &Module, inst: &Inst) -> Self {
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
            Op::NewArray => Self::FRESH | checked,
            Op::Get(_) => Self::READS,
            Op::Set(_) | Op::SetGlobal(_) => Self::WRITES,
            Op::GetGlobal(global) if module[global].initial.is_some() => Self::READS,
            Op::GetGlobal(_) | Op::Load | Op::Freeze => Self::READS | checked,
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

    pub(crate) fn any(self, effects: Self) -> bool {
        self & effects != Self::NONE
    }

    pub(crate) fn without(self, effects: Self) -> Self {
        Self(self.0 & !effects.0)
    }

    /// Whether nobody can tell that it ran, if its result is unused.
    pub(crate) fn is_removable(self) -> bool {
        !self.any(Self::WRITES | Self::IO | Self::TRAPS | Self::THROWS | Self::DIVERGES)
    }

    /// Whether, once it has given a result, it would give the same again and do nothing else.
    pub(crate) fn is_repeatable(self) -> bool {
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

/// The effects of calling each function. They stay true as passes rewrite it, and a function added later has all.
pub(crate) struct Summaries(SecondaryMap<Func, Effects>);

impl Summaries {
    /// Summarizes a module. In a body that is not in normal form, an edge that leads backwards may pass for a loop.
    pub(crate) fn new(module: &Module) -> Self {
        let mut summaries = Self(SecondaryMap::with_default(Effects::ALL));
        let mut callers = SecondaryMap::<Func, Vec<(Func, Effects)>>::new();
        let mut calls = Graph::default();
        for (func, function) in module.functions() {
            let digest = function.body.as_ref().map(|body| Digest::of(module, body));
            summaries.0[func] = match (&digest, function.linkage) {
                (Some(digest), _) => digest.effects,
                (None, Linkage::Extern(ExternEffects::Pure)) if function.params.iter().all(|ty| ty.is_scalar()) => {
                    Effects::RETURNS
                }
                (None, Linkage::Extern(ExternEffects::Pure)) => Effects::RETURNS | Effects::READS,
                (None, _) => Effects::ALL.without(Effects::THROWS),
            };
            for (&callee, made) in digest.iter().flat_map(|digest| &digest.calls) {
                callers[callee].push((func, made.passed_on));
                calls.add_edge(func.index(), callee.index());
            }
        }
        for (index, _) in calls.on_cycles().iter().enumerate().filter(|&(_, &recursive)| recursive) {
            summaries.0[Func::new(index)] |= Effects::DIVERGES;
        }
        let mut work: Vec<Func> = module.functions().map(|(func, _)| func).collect();
        while let Some(callee) = work.pop() {
            for &(caller, mask) in &callers[callee] {
                let joined = summaries.0[caller] | summaries.0[callee] & mask;
                if std::mem::replace(&mut summaries.0[caller], joined) != joined {
                    work.push(caller);
                }
            }
        }
        summaries
    }

    pub(crate) fn function(&self, func: Func) -> Effects {
        self.0[func]
    }

    pub(crate) fn call(&self, call: &Call) -> Effects {
        match call.callee {
            Callee::Direct(instance) => self.0[instance.func],
            Callee::Closure(_) | Callee::Force(_) => Effects::ALL,
        }
    }
}
