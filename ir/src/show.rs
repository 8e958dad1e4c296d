//! Types as they are written in messages.

use crate::{FloatWidth, Module, Type, TypeKind, TypeList};

impl Module {
    /// A type as IR text spells it. `type_params` names the parameters of the enclosing item.
    pub fn show_type(&self, ty: Type, type_params: &[String]) -> String {
        let list =
            |list| self.types(list).iter().map(|&ty| self.show_type(ty, type_params)).collect::<Vec<_>>().join(", ");
        let around = |name: &str, inner| format!("{name}<{}>", self.show_type(inner, type_params));
        let named = |decl, arguments| {
            let name = self.decl(decl).map_or("?", |decl| &decl.name);
            if arguments == TypeList::EMPTY { name.to_owned() } else { format!("{name}<{}>", list(arguments)) }
        };
        match self.kind(ty) {
            TypeKind::Bool => "bool".into(),
            TypeKind::Int(width) => format!("i{}", width.bits()),
            TypeKind::Float(FloatWidth::F32) => "f32".into(),
            TypeKind::Float(FloatWidth::F64) => "f64".into(),
            TypeKind::Ptr => "ptr".into(),
            TypeKind::GcPtr => "gcptr".into(),
            TypeKind::Dyn => "dyn".into(),
            TypeKind::Tuple(fields) if self.types(fields).len() == 1 => format!("({},)", list(fields)),
            TypeKind::Tuple(fields) => format!("({})", list(fields)),
            TypeKind::Named(decl, arguments) => named(decl, arguments),
            TypeKind::Object(class, arguments) => format!("ref<{}>", named(class, arguments)),
            TypeKind::Box(inner) => around("box", inner),
            TypeKind::Ref(inner) => around("ref", inner),
            TypeKind::Array(inner) => around("array", inner),
            TypeKind::Slice(inner) => around("slice", inner),
            TypeKind::Lazy(inner) => around("lazy", inner),
            TypeKind::Fn(params, results) => match self.types(results).len() {
                0 => format!("fn({})", list(params)),
                1 => format!("fn({}) -> {}", list(params), list(results)),
                _ => format!("fn({}) -> [{}]", list(params), list(results)),
            },
            TypeKind::Param(position) => {
                type_params.get(position as usize).cloned().unwrap_or_else(|| format!("T{position}"))
            }
        }
    }
}
