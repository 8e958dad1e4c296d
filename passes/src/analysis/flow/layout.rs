//! Which classes lie inside which, and how wide that makes them.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Module, Type, TypeKind};

use super::{Class, Flow, Part};
use crate::analysis::{Graph, TypeFacts};

/// Up to this many words, a copy costs no more than a pointer to a shared one.
pub(crate) const NARROW: usize = 3;

/// The parts of a value of more than this many words are not widened further, or nested types could double at each level.
pub(crate) const CROWDED: usize = 128;

impl Flow {
    /// The graph from each class to the parts that it holds with no indirection.
    ///
    /// Tuples, structs and enums always hold theirs so. `opened` says which boxes and `dyn`s would.
    pub(crate) fn containment(&self, module: &Module, opened: impl Fn(Class) -> bool) -> Graph {
        let mut graph = Graph::new(self.bound());
        let is_flat = |class| matches!(module.kind(self.ty(class)), TypeKind::Tuple(_) | TypeKind::Named(..));
        for class in self.classes().filter(|&class| is_flat(class) || opened(class)) {
            self.parts(class).for_each(|(_, part)| graph.add_edge(class.index(), part.index()));
        }
        graph
    }

    /// The classes that objects, cells, sequences, closures, thunks and open `dyn`s hold: all the heap but boxes.
    pub(crate) fn heap_slots(&self, module: &Module) -> Vec<Class> {
        use TypeKind::{Array, Lazy, Ref, Slice};
        let is_container =
            |&class: &Class| matches!(module.kind(self.ty(class)), Ref(_) | Array(_) | Slice(_) | Lazy(_));
        let containers = self.classes().filter(is_container).chain([self.open()]);
        let mut slots: Vec<Class> = containers.flat_map(|class| self.parts(class)).map(|(_, part)| part).collect();
        slots.extend(self.fields().map(|(_, _, class)| class));
        for source in self.sources.iter().filter(|source| source.op.instance().is_some()) {
            slots.extend((0..source.operands).map(|position| self.operand_of(source.op, source.class, position)));
        }
        slots
    }
}

/// Roughly how many words the values of each class will take. One that has not been set keeps its type's width.
pub(crate) struct Widths<'a> {
    module: &'a Module,
    flow: &'a Flow,
    types: TypeFacts,
    widths: SecondaryMap<Class, Option<usize>>,
}

impl<'a> Widths<'a> {
    pub(crate) fn new(module: &'a Module, flow: &'a Flow) -> Self {
        Self { module, flow, types: TypeFacts::default(), widths: SecondaryMap::new() }
    }

    pub(crate) fn set(&mut self, class: Class, width: usize) {
        self.widths[class] = Some(width);
    }

    pub(crate) fn get(&mut self, class: Class) -> usize {
        self.widths[class].unwrap_or_else(|| self.types.width(self.module, self.flow.ty(class)))
    }

    /// The width of `class` if it held its parts with no indirection, at their present widths.
    pub(crate) fn opened(&mut self, class: Class) -> usize {
        let (module, ty) = (self.module, self.flow.ty(class));
        if let TypeKind::Box(contents) = module.kind(ty) {
            self.sum(class, &[contents], |_| Part::Contents)
        } else if let Some(fields) = module.product_fields(ty) {
            self.sum(class, &fields, Part::Field)
        } else if ty == Type::DYN || module.variants(ty).is_some() {
            let cases = self.flow.cases(class);
            let payload = |&case| {
                self.sum(class, &module.case_fields(ty, case).unwrap_or_default(), |at| Part::Payload(case, at))
            };
            cases.iter().map(payload).max().map_or_else(
                || self.types.width(module, ty),
                |widest| widest.saturating_add(usize::from(cases.len() > 1)),
            )
        } else {
            1
        }
    }

    fn sum(&mut self, class: Class, types: &[Type], part: impl Fn(usize) -> Part) -> usize {
        let width = |(at, &ty)| {
            self.widths[self.flow.part(class, part(at))].unwrap_or_else(|| self.types.width(self.module, ty))
        };
        types.iter().enumerate().map(width).fold(0, usize::saturating_add)
    }
}
