//! Constants and their cycles.

use rustc_hash::FxHashSet;

use super::{Checked, Fault, Verifier, ensure, on_cycles};
use crate::{Const, ConstKind, Literal, Module, Op, Type, TypeKind, Types, limits};

impl Verifier<'_> {
    pub(super) fn constants(&mut self) -> Checked {
        let module = self.module;
        for (_, constant) in module.constants() {
            let Some(value) = constant.value else { continue };
            self.enter(constant)?;
            let needed = self.needed_by_const(value, constant.type_params.is_empty())?;
            self.in_scope(needed)?;
            if !is_descendant(module, value, constant.ty) {
                self.typing().check("value", &[constant.ty], &[module.const_type(value)])?;
            }
        }
        for (_, global) in module.globals() {
            let Some(initial) = global.initial else { continue };
            self.enter(global)?;
            let found = self.constant(initial)?;
            self.typing().check("value", &[global.ty], &[found])?;
        }

        let cyclic = on_cycles(flat_parts(module)).into_iter().filter_map(|part| match module.const_kind(part) {
            &ConstKind::Named(constant, _) => Some(constant),
            _ => None,
        });
        let Some(constant) = cyclic.min() else { return Ok(()) };
        self.enter(&module[constant])?;
        Err(Fault("it holds itself with no box, slice, closure or thunk in between".into()))
    }

    /// Checks a constant that is written in the current item, and gives its type.
    pub(super) fn constant(&mut self, constant: Const) -> Checked<Type> {
        let needed = self.needed_by_const(constant, false)?;
        self.in_scope(needed)?;
        Ok(self.module.const_type(constant))
    }

    /// Checks a constant, and gives how many type parameters it needs in scope.
    fn needed_by_const(&mut self, constant: Const, is_named: bool) -> Checked<u32> {
        let module = self.module;
        ensure!(module.has_const(constant), "a constant belongs to another module");
        let (kind, ty) = (module.const_kind(constant), module.const_type(constant));
        if let ConstKind::Build(op, _) = *kind {
            let noun = if op.is_static_object() { "static object" } else { "constant thunk" };
            ensure!(
                is_named || !op.needs_name(),
                "a {noun} must be the whole value of a named constant without type parameters"
            );
        }
        if let Some(&needed) = self.consts.get(&constant) {
            return Ok(needed);
        }
        let (extent, depth, size) = (module.const_extent(constant), limits::CONST_DEPTH, limits::CONST_SIZE);
        ensure!(extent.depth <= depth, "a constant nests deeper than the limit of {depth}; name some of its parts");
        ensure!(extent.size <= size, "a constant has more than the limit of {size} nodes; name some of its parts");

        let mut needed = self.needed_by_types(&[ty])?;
        let found = match *kind {
            ConstKind::Literal(literal) => {
                if let Literal::Int(width, value) = literal {
                    ensure!(width.wrap(value) == value, "{value} does not fit in `i{}`", width.bits());
                }
                literal.ty()
            }
            ConstKind::Bytes(_) => Type::STRING,
            ConstKind::Build(op, ref parts) => {
                ensure!(op.is_constant() || op.needs_name(), "this operation cannot build a constant");
                if let Some(instance) = op.instance() {
                    needed = needed.max(self.needed_by_list(instance.types)?);
                }
                for &part in parts.iter() {
                    needed = needed.max(self.needed_by_const(part, false)?);
                }
                let operands: Types = parts.iter().map(|&part| module.const_type(part)).collect();
                self.typing().result(op, &operands, Some(ty))?;
                ty
            }
            ConstKind::Named(named, arguments) => {
                let named = module.constant(named).ok_or_else(|| Fault("a constant is not in this module".into()))?;
                needed = needed.max(self.needed_by_list(arguments)?);
                let (expected, found) = (named.type_params.len(), module.types(arguments).len());
                ensure!(expected == found, "expected type arguments for `@{}`: {expected}, found {found}", named.name);
                module.substitute(named.ty, arguments)
            }
        };
        self.typing().check("constant", &[ty], &[found])?;
        self.consts.insert(constant, needed);
        Ok(needed)
    }
}

/// Whether a constant is a new object that `upcast` could take to `ty`. No constant can do that, so its name may.
fn is_descendant(module: &Module, value: Const, ty: Type) -> bool {
    match (module.const_kind(value), module.kind(module.const_type(value)), module.kind(ty)) {
        (ConstKind::Build(..), TypeKind::Object(class, own), TypeKind::Object(ancestor, theirs)) => {
            own == theirs && module.ancestry(class).any(|class| class == ancestor)
        }
        _ => false,
    }
}

/// The pairs of a constant and one that it is, or holds with no indirection.
fn flat_parts(module: &Module) -> Vec<(Const, Const)> {
    let mut pending: Vec<Const> = module.constants().filter_map(|(_, constant)| constant.value).collect();
    let mut seen = FxHashSet::default();
    let mut edges = Vec::new();
    while let Some(whole) = pending.pop() {
        let parts = match module.const_kind(whole) {
            ConstKind::Build(Op::Pack | Op::Make(_), parts) => parts,
            &ConstKind::Named(constant, _) => module[constant].value.as_slice(),
            _ => continue,
        };
        if seen.insert(whole) {
            edges.extend(parts.iter().map(|&part| (whole, part)));
            pending.extend(parts);
        }
    }
    edges
}
