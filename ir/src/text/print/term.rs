//! Types and constants.

use std::fmt::{self, Display};

use super::Printer;
use super::names::Item;
use crate::text::lex::escape;
use crate::{Case, Const, ConstKind, Instance, IntWidth, Laziness, Literal, Module, Op, Type, TypeKind, TypeList};

/// Prints the terms inside one item.
pub(super) struct Terms<'a> {
    pub(super) printer: &'a Printer<'a>,
    pub(super) module: &'a Module,
    pub(super) type_params: Vec<String>,
}

pub(super) fn commas(parts: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        parts.clone().enumerate().try_for_each(|(i, part)| write!(f, "{}{part}", if i == 0 { "" } else { ", " }))
    })
}

/// The parts between two brackets, or nothing if there are none.
pub(super) fn bracketed(open: char, parts: impl Iterator<Item = impl Display> + Clone, close: char) -> impl Display {
    fmt::from_fn(move |f| match parts.clone().next() {
        Some(_) => write!(f, "{open}{}{close}", commas(parts.clone())),
        None => Ok(()),
    })
}

fn tuple(parts: impl ExactSizeIterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |f| write!(f, "({}{})", commas(parts.clone()), if parts.len() == 1 { "," } else { "" }))
}

impl Terms<'_> {
    pub(super) fn params(&self) -> impl Display {
        bracketed('<', self.type_params.iter(), '>')
    }

    pub(super) fn types(&self, types: &[Type]) -> impl Display {
        commas(types.iter().map(|&ty| self.ty(ty)))
    }

    pub(super) fn results(&self, results: &[Type]) -> impl Display {
        fmt::from_fn(move |f| match results {
            [] => Ok(()),
            &[only] => write!(f, " -> {}", self.ty(only)),
            _ => write!(f, " -> [{}]", self.types(results)),
        })
    }

    /// `name<arguments>`.
    pub(super) fn applied(&self, name: &str, arguments: TypeList) -> impl Display {
        let arguments = bracketed('<', self.module.types(arguments).iter().map(|&ty| self.ty(ty)), '>');
        fmt::from_fn(move |f| write!(f, "{name}{arguments}"))
    }

    pub(super) fn instance(&self, instance: Instance) -> impl Display {
        self.applied(self.printer.names.items.of(Item::Function(instance.func)), instance.types)
    }

    pub(super) fn ty(&self, ty: Type) -> impl Display {
        fmt::from_fn(move |f| self.write_type(f, ty))
    }

    fn write_type(&self, f: &mut fmt::Formatter<'_>, ty: Type) -> fmt::Result {
        let (module, decls) = (self.module, &self.printer.names.decls);
        match module.kind(ty) {
            TypeKind::Tuple(fields) => tuple(module.types(fields).iter().map(|&ty| self.ty(ty))).fmt(f),
            TypeKind::Named(decl, arguments) => self.applied(decls.of(decl), arguments).fmt(f),
            TypeKind::Object(class, arguments) => write!(f, "ref<{}>", self.applied(decls.of(class), arguments)),
            TypeKind::Box(inner) => write!(f, "box<{}>", self.ty(inner)),
            TypeKind::Ref(inner) => write!(f, "ref<{}>", self.ty(inner)),
            TypeKind::Array(inner) => write!(f, "array<{}>", self.ty(inner)),
            TypeKind::Slice(inner) => write!(f, "slice<{}>", self.ty(inner)),
            TypeKind::Lazy(inner) => write!(f, "lazy<{}>", self.ty(inner)),
            TypeKind::Fn(params, results) => {
                write!(f, "fn({}){}", self.types(module.types(params)), self.results(module.types(results)))
            }
            _ => f.write_str(&module.show_type(ty, &self.type_params)),
        }
    }

    pub(super) fn case(&self, ty: Type, case: Case) -> &str {
        let owner = match self.module.kind(ty) {
            TypeKind::Named(decl, _) => Some(decl),
            _ => None,
        };
        self.printer.names.cases.of((owner, case))
    }

    /// What follows the name of a `pack`, `make`, `closure` or `lazy` whose result has type `ty`.
    pub(super) fn construction(
        &self,
        op: Op,
        ty: Type,
        args: impl ExactSizeIterator<Item = impl Display> + Clone,
    ) -> impl Display {
        fmt::from_fn(move |f| {
            let optional = bracketed('(', args.clone(), ')');
            match op {
                Op::Make(case) => write!(f, "{}::{}{optional}", self.ty(ty), self.case(ty, case)),
                Op::Lazy(instance, Laziness::Movable) => write!(f, "movable {}{optional}", self.instance(instance)),
                Op::Closure(instance) | Op::Lazy(instance, _) => write!(f, "{}{optional}", self.instance(instance)),
                _ if matches!(self.module.kind(ty), TypeKind::Tuple(_)) => tuple(args.clone()).fmt(f),
                _ => write!(f, "{}({})", self.ty(ty), commas(args.clone())),
            }
        })
    }

    pub(super) fn constant(&self, constant: Const) -> impl Display {
        fmt::from_fn(move |f| self.write_constant(f, constant))
    }

    fn write_constant(&self, f: &mut fmt::Formatter<'_>, constant: Const) -> fmt::Result {
        let (op, parts) = match self.module.const_kind(constant) {
            &ConstKind::Literal(literal) => return write_literal(f, literal),
            ConstKind::Bytes(bytes) => return f.write_str(&escape(bytes, '"')),
            &ConstKind::Named(named, arguments) => {
                return self.applied(self.printer.names.items.of(Item::Constant(named)), arguments).fmt(f);
            }
            ConstKind::Build(op, parts) => (*op, parts.iter().map(|&part| self.constant(part))),
        };
        let ty = self.module.const_type(constant);
        match op {
            Op::Pack | Op::Make(_) => self.construction(op, ty, parts).fmt(f),
            Op::Closure(instance) if parts.len() == 0 => self.instance(instance).fmt(f),
            Op::Closure(_) | Op::Lazy(..) => write!(f, "{} {}", op.name(), self.construction(op, ty, parts)),
            Op::New if let TypeKind::Object(class, arguments) = self.module.kind(ty) => {
                write!(f, "new {}({})", self.applied(self.printer.names.decls.of(class), arguments), commas(parts))
            }
            Op::New | Op::ArrayOf => write!(f, "new {}({})", self.ty(ty), commas(parts)),
            Op::SliceOf if parts.len() == 0 => write!(f, "{}[]", self.ty(ty)),
            Op::SliceOf => write!(f, "[{}]", commas(parts)),
            _ => write!(f, "{}({})", op.name(), commas(parts)),
        }
    }
}

fn write_literal(f: &mut fmt::Formatter<'_>, literal: Literal) -> fmt::Result {
    match literal {
        Literal::Bool(value) => write!(f, "{value}"),
        Literal::Int(IntWidth::I64, value) => write!(f, "{value}"),
        Literal::Int(width, value) => write!(f, "{value}i{}", width.bits()),
        Literal::F32(bits) => match f32::from_bits(bits) {
            _ if bits == f32::NAN.to_bits() => f.write_str("nan_f32"),
            value if value.is_nan() => write!(f, "nan_f32({bits:#x})"),
            value if value.is_infinite() => write!(f, "{value}_f32"),
            value => write!(f, "{value:?}f32"),
        },
        Literal::F64(bits) => match f64::from_bits(bits) {
            _ if bits == f64::NAN.to_bits() => f.write_str("nan"),
            value if value.is_nan() => write!(f, "nan({bits:#x})"),
            value => write!(f, "{value:?}"),
        },
        Literal::Null => f.write_str("null"),
        Literal::GcNull => f.write_str("gcnull"),
    }
}
