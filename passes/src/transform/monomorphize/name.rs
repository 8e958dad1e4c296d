//! The names of copies: the original's, then its type arguments in prefix order, as in `map.i64.box.f64`.

use groat_ir::{Module, Type, TypeKind};

/// How many bytes the type arguments may add to a name. Names need not be unique, so the rest is left out.
const SUFFIX_LENGTH: usize = 60;

pub(super) fn suffix(module: &Module, arguments: impl DoubleEndedIterator<Item = Type>) -> String {
    let mut suffix = String::new();
    let mut pending: Vec<Type> = arguments.rev().collect();
    while let Some(ty) = pending.pop() {
        let word = match module.kind(ty) {
            _ if ty == Type::UNIT => "unit",
            TypeKind::Tuple(_) => "tuple",
            TypeKind::Named(decl, _) | TypeKind::Object(decl, _) => &module[decl].name,
            TypeKind::Box(_) => "box",
            TypeKind::Ref(_) => "ref",
            TypeKind::Array(_) => "array",
            TypeKind::Slice(_) => "slice",
            TypeKind::Lazy(_) => "lazy",
            TypeKind::Fn(..) => "fn",
            _ => &module.show_type(ty, &[]),
        };
        if suffix.len() + word.len() >= SUFFIX_LENGTH {
            return suffix + ".etc";
        }
        suffix.extend([".", word]);
        pending.extend(module.type_arguments(ty).into_iter().rev());
    }
    suffix
}
