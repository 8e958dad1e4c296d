//! The things that can happen to an object, and the words for them.

use groat_ir::{Func, Global, Inst, Module, Op, Tag, Type, TypeKind};

use super::flow::Path;
use crate::context::DynEncoding;
use crate::lower::Cells;

/// What kind of thing keeps an object in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Its size is known only at run time.
    DynamicSize,
    /// Its type is recursive, so has no flat form.
    RecursiveType,
    /// It reaches an extern, or the result of an export.
    Foreign,
    /// It is stored in another object or in a global.
    Stored,
    /// It is wrapped in a `dyn`.
    Dynamic,
    /// It is the payload of a `dyn`, and does not fit the encoding.
    Encoding,
    /// It is thrown.
    Thrown,
    /// Its identity is compared.
    Identity,
    /// It is a closure that is called where its function is not known, or is such a call's argument or result.
    UnknownCallee,
    /// It is a thunk that is forced later.
    Forced,
    /// It is a sequence that is indexed at run time, or used whole.
    Sequence,
    /// It crosses a call, a join or a loop whole.
    Crosses,
    /// It never leaves the code that makes it.
    Local,
    /// Nothing uses it.
    Unused,
}

impl Reason {
    /// Its name in `groat explain --format json`.
    pub fn name(self) -> &'static str {
        match self {
            Self::DynamicSize => "dynamic-size",
            Self::RecursiveType => "recursive-type",
            Self::Foreign => "foreign",
            Self::Stored => "stored",
            Self::Dynamic => "dyn",
            Self::Encoding => "encoding",
            Self::Thrown => "thrown",
            Self::Identity => "identity",
            Self::UnknownCallee => "unknown-callee",
            Self::Forced => "forced",
            Self::Sequence => "sequence",
            Self::Crosses => "crosses",
            Self::Local => "local",
            Self::Unused => "unused",
        }
    }
}

/// A move from one slot to another that the source shows.
#[derive(Clone, Copy)]
pub(super) enum Hop {
    Passed(Func),
    Returned(Func),
    Joined,
    Looped,
}

impl Hop {
    pub(super) fn show(self, module: &Module) -> String {
        match self {
            Self::Passed(func) => format!("passed to `@{}`", module[func].name),
            Self::Returned(func) => format!("returned from `@{}`", module[func].name),
            Self::Joined => "passed into a join".to_owned(),
            Self::Looped => "carried around a loop".to_owned(),
        }
    }
}

/// A use of an object.
#[derive(Clone, Copy)]
pub(super) enum Need {
    /// The object's type is recursive, and it is stored in one of this type.
    Nested(Type),
    Extern(Func),
    Exported(Func),
    Compared,
    Global(Global),
    Stored(Type),
    Captured(Func),
    Wrapped(Tag),
    Thrown,
    /// It is an argument of a closure.
    Argument,
    /// It is a result of this function, which a closure or thunk holds.
    Suspended(Func),
    Called,
    Forced,
    Indexed,
    /// The operation of this name takes a whole sequence.
    Operand(&'static str),
    Read,
}

impl Need {
    /// Of the uses that an object reaches, the one with the lowest rank explains it: no pass could get past it.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::Nested(_) => 0,
            Self::Extern(_) | Self::Exported(_) => 1,
            Self::Global(_) | Self::Stored(_) | Self::Captured(_) | Self::Wrapped(_) | Self::Thrown => 2,
            Self::Indexed | Self::Operand(_) => 3,
            Self::Argument | Self::Suspended(_) | Self::Compared => 4,
            Self::Called | Self::Forced => 5,
            Self::Read => 6,
        }
    }

    /// Whether the use needs no memory where the object's construction is in sight.
    pub(super) fn is_servable(self) -> bool {
        matches!(self, Self::Called | Self::Forced | Self::Read)
    }

    /// What is done to an object of type `ty`.
    pub(super) fn show(self, module: &Module, ty: Type) -> String {
        match self {
            Self::Nested(container) | Self::Stored(container) if container == ty => {
                format!("stored in another `{}`", module.show_type(ty, &[]))
            }
            Self::Nested(container) | Self::Stored(container) => {
                format!("stored in {}", with_article(module, container))
            }
            Self::Extern(func) => format!("passed to the extern `@{}`", module[func].name),
            Self::Exported(func) => format!("handed to the caller of the export `@{}`", module[func].name),
            Self::Compared => "compared by identity".to_owned(),
            Self::Global(global) => format!("stored in the global `@{}`", module[global].name),
            Self::Captured(func) => format!("captured for a later call of `@{}`", module[func].name),
            Self::Wrapped(tag) => format!("wrapped in a `dyn` with the tag `{}`", module[tag].name),
            Self::Thrown => "thrown".to_owned(),
            Self::Argument => "passed to a closure whose function is not known".to_owned(),
            Self::Suspended(func) => format!("the result of `@{}`, which a closure or thunk holds", module[func].name),
            Self::Called => "called where its function is not known".to_owned(),
            Self::Forced => "forced".to_owned(),
            Self::Indexed => "indexed by a number that is known only at run time".to_owned(),
            Self::Operand(name) => format!("used whole by `{name}`"),
            Self::Read if matches!(module.kind(ty), TypeKind::Box(_) | TypeKind::Dyn) => "opened".to_owned(),
            Self::Read => "read or written".to_owned(),
        }
    }
}

pub(super) fn has_dynamic_size(module: &Module, inst: &Inst) -> bool {
    match inst.op {
        Op::Intrinsic(_) => true,
        Op::NewArray => module.as_literal(inst.args[0]).is_none(),
        Op::Freeze => module.as_literal(inst.args[2]).is_none(),
        _ => false,
    }
}

/// Why wrapping a payload allocates, if it ever does.
pub(super) fn why_cell(cells: Cells, encoding: DynEncoding) -> Option<String> {
    let which = match cells {
        Cells::None => return None,
        Cells::All => "a payload of this tag".to_owned(),
        Cells::WideIntegers(bits) => format!("an integer of more than {bits} bits, though a smaller one needs no cell"),
        Cells::RareDoubles => "a very large or small double, though most need no cell".to_owned(),
    };
    Some(format!("the `{encoding}` encoding has no room for {which}"))
}

/// Sums up the path of the object of type `ty` that `inst` makes.
pub(super) fn conclude(module: &Module, inst: &Inst, ty: Type, path: &Path) -> (Reason, String) {
    if has_dynamic_size(module, inst) {
        return (Reason::DynamicSize, "its length is known only at run time".to_owned());
    }
    let Some((need, _)) = path.end else {
        return (Reason::Unused, "nothing uses it, but no pass removed it".to_owned());
    };
    let crossing = path.hops.first().map(|(hop, _)| hop.show(module));
    let recursive = || {
        let contents = module.type_arguments(ty).first().copied().unwrap_or(ty);
        format!("the recursive type `{}`", module.show_type(contents, &[]))
    };
    let reason = match (need, crossing) {
        (Need::Nested(_), _) => {
            return (Reason::RecursiveType, format!("it is part of {}, which has no flat form", recursive()));
        }
        (Need::Read, Some(crossing)) if path.is_recursive => {
            return (Reason::RecursiveType, format!("as part of {}, it is {crossing}", recursive()));
        }
        (Need::Read, Some(crossing)) => {
            let nature = if matches!(module.kind(ty), TypeKind::Box(_)) { "whole" } else { "by reference" };
            return (Reason::Crosses, format!("it is {crossing} {nature}"));
        }
        (Need::Argument | Need::Suspended(_), _) if path.is_recursive => {
            return (Reason::RecursiveType, format!("as part of {}, it is {}", recursive(), need.show(module, ty)));
        }
        (Need::Read, None) if inst.op == Op::Freeze => {
            return (Reason::Sequence, "it is a copy of part of an array, which may be written later".to_owned());
        }
        (Need::Read | Need::Called, None) => {
            return (Reason::Local, "it is only used where it is made, but no pass took it apart".to_owned());
        }
        (Need::Forced, _) => {
            return (
                Reason::Forced,
                "it is forced later, and no pass showed that it can be computed at once".to_owned(),
            );
        }
        (Need::Extern(_) | Need::Exported(_), _) => Reason::Foreign,
        (Need::Compared, _) => Reason::Identity,
        (Need::Global(_) | Need::Stored(_) | Need::Captured(_), _) => Reason::Stored,
        (Need::Wrapped(_), _) => Reason::Dynamic,
        (Need::Thrown, _) => Reason::Thrown,
        (Need::Argument | Need::Suspended(_) | Need::Called, _) => Reason::UnknownCallee,
        (Need::Indexed | Need::Operand(_), _) => Reason::Sequence,
    };
    (reason, format!("it is {}", need.show(module, ty)))
}

pub(super) fn with_article(module: &Module, ty: Type) -> String {
    let article = if matches!(module.kind(ty), TypeKind::Array(_)) { "an" } else { "a" };
    format!("{article} `{}`", module.show_type(ty, &[]))
}
