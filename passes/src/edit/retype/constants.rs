//! Rewrites constants to their classes' new types.

use groat_ir::{Const, ConstKind, ConstantDecl, Module, Op, TypeKind, limits};
use rustc_hash::FxHashMap;

use super::construct;
use super::types::{Form, Types};
use crate::analysis::flow::{Class, Flow};

/// The most levels and nodes that replace one node: a closure becomes a variant around a box around a tuple.
const GROWTH: u32 = 3;

pub(super) struct Constants<'a> {
    flow: &'a Flow,
    types: &'a Types,
    rewritten: FxHashMap<(Const, Class), Const>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(flow: &'a Flow, types: &'a Types) -> Self {
        Self { flow, types, rewritten: FxHashMap::default() }
    }

    /// What `constant` becomes in a slot of `class`.
    pub(super) fn rewrite(&mut self, module: &mut Module, constant: Const, class: Class) -> Const {
        // An object has no class of its own, but its fields have.
        let object = match (module.const_kind(constant), module.kind(module.const_type(constant))) {
            (ConstKind::Build(..), TypeKind::Object(object, _)) => Some(object),
            _ => None,
        };
        if class == Class::PLAIN && object.is_none() {
            return constant;
        }
        if let Some(&known) = self.rewritten.get(&(constant, class)) {
            return known;
        }
        let ty = self.types.of(class, module.const_type(constant));
        let new = match module.const_kind(constant).clone() {
            ConstKind::Build(op, parts) => {
                let large = module.const_extent(constant).size > limits::CONST_SIZE / GROWTH;
                let mut operands = Vec::with_capacity(parts.len());
                for (position, &old) in parts.iter().enumerate() {
                    let own = object.map(|object| self.flow.field(module, object, position));
                    let mut part =
                        self.rewrite(module, old, own.unwrap_or_else(|| self.flow.operand_of(op, class, position)));
                    let (before, after) = (module.const_extent(old), module.const_extent(part));
                    if after.depth + GROWTH > limits::CONST_DEPTH || large && after.size > before.size {
                        let named = module.add_constant(ConstantDecl::new("part", module.const_type(part), Some(part)));
                        part = module.named_const(named, &[]);
                    }
                    operands.push((part, module.const_type(part)));
                }
                let build = |op: Op, parts: &[Const], ty| module.intern_const(ty, ConstKind::Build(op, parts.into()));
                construct(module, self.types.get(class).unwrap_or((&Form::Same, ty)), op, &operands, build)
            }
            kind => match self.flow.expansion(constant) {
                Some(value) => Some(self.rewrite(module, value, class)).filter(|&new| new != value).unwrap_or(constant),
                None => module.intern_const(ty, kind),
            },
        };
        self.rewritten.insert((constant, class), new);
        new
    }
}
