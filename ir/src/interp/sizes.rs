//! Estimates the sizes that objects have in compiled code, where lowering decides the real ones.

use rustc_hash::FxHashMap;

use crate::{Case, Module, Op, Type, TypeKind, arith};

const WORD: u64 = 8;

/// Flat types that nest deeper count as a word, which bounds the recursion through declarations.
const DEPTH: u32 = 32;

/// The size of an allocated object.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    fixed: u64,
    per_element: u64,
}

impl Size {
    pub(super) fn bytes(self, elements: usize) -> u64 {
        let unaligned = self.fixed.saturating_add(self.per_element.saturating_mul(elements as u64));
        unaligned.max(1).saturating_add(WORD - 1) & !(WORD - 1)
    }
}

#[derive(Default)]
pub(super) struct Sizes(FxHashMap<Type, u64>);

impl Sizes {
    /// The size of the object of type `result` that `op` makes of `operands`.
    pub(super) fn object(&mut self, module: &Module, op: Op, operands: &[Type], result: Type) -> Size {
        if let Some(element) = module.element_type(result) {
            return Size { fixed: WORD, per_element: self.flat(module, element, DEPTH) };
        }
        let code = if matches!(op, Op::Box | Op::New) { 0 } else { WORD };
        Size { fixed: self.total(module, operands, DEPTH).saturating_add(code), per_element: 0 }
    }

    fn total(&mut self, module: &Module, types: &[Type], depth: u32) -> u64 {
        types.iter().map(|&ty| self.flat(module, ty, depth)).fold(0, u64::saturating_add)
    }

    fn flat(&mut self, module: &Module, ty: Type, depth: u32) -> u64 {
        if let Some(&size) = self.0.get(&ty) {
            return size;
        }
        let size = match module.kind(ty) {
            TypeKind::Tuple(_) | TypeKind::Named(..) if depth > 0 => match module.product_fields(ty) {
                Some(fields) => self.total(module, &fields, depth - 1),
                None => {
                    let cases = (0..).map_while(|position| module.case_fields(ty, Case::Variant(position)));
                    cases.map(|fields| self.total(module, &fields, depth - 1)).max().unwrap_or(0).saturating_add(1)
                }
            },
            _ => u64::from(arith::width(ty).bits() / 8),
        };
        self.0.insert(ty, size);
        size
    }
}
