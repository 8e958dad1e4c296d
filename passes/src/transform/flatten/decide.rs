//! Which boxes stay.
//!
//! Width is known from the inside out, and where a value is kept from the outside in. So each box is first erased if
//! it fits, and then put back if its surroundings object.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Module, Type, TypeKind};

use super::sharing::shared_classes;
use crate::analysis::Graph;
use crate::analysis::flow::{CROWDED, Class, Flow, NARROW, Part, Sources, Widths};
use crate::context::{DynEncoding, Options};

/// How many classes are searched to see whether a box holds another of its class directly. It only ranks the boxes.
const NEARBY: usize = 32;

/// The claim of a box to be the one that stays on a cycle of types. The greatest wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// A thin wrapper such as an option goes, so that a node holds its scalars inline.
    Holds { words: usize, is_enum: bool },
    /// It is the only box on some cycle.
    Alone,
}

/// Which boxes may be erased.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Registers,
    Everywhere,
}

/// Why a class of boxes stays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refusal {
    Foreign,
    Recursive,
    /// It was still on a cycle when the search for the best boxes to keep had to stop.
    Tangled,
    Wide(usize),
    Shared(usize),
    Payload,
    Crowded,
    Static,
    Stored,
}

pub(super) type Refusals = SecondaryMap<Class, Option<Refusal>>;

/// What holds the values of a class with no box in between.
#[derive(Clone, Copy, Default)]
struct Surroundings {
    heap: bool,
    shared: bool,
    /// A `dyn`.
    payload: bool,
    /// An enum in a `dyn`, which may fit in a word only because it has a pointer.
    variant_of_payload: bool,
    crowded: bool,
}

struct Decider<'a> {
    module: &'a Module,
    options: &'a Options,
    flow: &'a Flow,
    sources: &'a Sources,
    scope: Scope,
    refusals: Refusals,
}

pub(super) fn decide(module: &Module, options: &Options, flow: &Flow, sources: &Sources, scope: Scope) -> Refusals {
    let mut decider = Decider { module, options, flow, sources, scope, refusals: Refusals::new() };
    for class in flow.classes().filter(|&class| flow.is_pinned(class)) {
        decider.refusals[class] = Some(Refusal::Foreign);
    }
    let graph = decider.break_cycles();
    if !flow.classes().any(|class| decider.is_erased(class)) {
        return decider.refusals;
    }
    let inside_out: Vec<Class> = graph.components().flatten().map(Class::new).collect();
    let surroundings = decider.outermost_surroundings();
    // A box that is put back leaves room in those around it, so they get a second chance.
    for _ in 0..2 {
        let mut widths = decider.refuse_wide(&inside_out);
        decider.refuse_misplaced(&inside_out, &graph, &mut widths, surroundings.clone());
    }
    decider.refusals
}

impl<'a> Decider<'a> {
    fn contents(&self, class: Class) -> Option<Type> {
        if let TypeKind::Box(contents) = self.module.kind(self.flow.ty(class)) { Some(contents) } else { None }
    }

    fn is_erased(&self, class: Class) -> bool {
        self.refusals[class].is_none() && self.contents(class).is_some()
    }

    /// Keeps a box on each cycle of types, and gives the graph of what then holds what.
    fn break_cycles(&mut self) -> Graph {
        let mut widths = Widths::new(self.module, self.flow);
        let mut round = 0;
        loop {
            let graph = self.flow.containment(self.module, |class| self.is_erased(class));
            let cycles: Vec<Vec<usize>> = graph.components().filter(|component| graph.is_cyclic(component)).collect();
            if cycles.is_empty() {
                return graph;
            }
            round += 1;
            let is_last = round >= self.options.budgets.repeats;
            for cycle in cycles {
                let boxes = cycle.into_iter().map(Class::new).filter(|&class| self.is_erased(class));
                let ranked: Vec<_> = boxes.map(|class| (self.rank(class, &graph, &mut widths), class)).collect();
                let best = ranked.iter().map(|&(rank, _)| rank).max();
                for (rank, class) in ranked.into_iter().filter(|&(rank, _)| is_last || Some(rank) == best) {
                    self.refusals[class] = Some(if Some(rank) == best { Refusal::Recursive } else { Refusal::Tangled });
                }
            }
        }
    }

    fn rank(&self, class: Class, graph: &Graph, widths: &mut Widths) -> Rank {
        let mut flat = vec![class.index()];
        for next in 0..NEARBY {
            let Some(&whole) = flat.get(next) else { break };
            if next == 0 || self.contents(Class::new(whole)).is_none() {
                flat.extend(graph.successors(whole).take(NEARBY));
            }
        }
        if flat[1..].contains(&class.index()) {
            return Rank::Alone;
        }
        let contents = self.flow.part(class, Part::Contents);
        let is_enum = self.flow.cases(contents).len() > 1;
        let width = if self.contents(contents).is_some() { 1 } else { widths.opened(contents) };
        Rank::Holds { words: width - usize::from(is_enum), is_enum }
    }

    fn outermost_surroundings(&self) -> SecondaryMap<Class, Surroundings> {
        let mut surroundings = SecondaryMap::<Class, Surroundings>::new();
        self.flow.heap_slots(self.module).into_iter().for_each(|class| surroundings[class].heap = true);
        self.flow.parts(self.flow.open()).for_each(|(_, class)| surroundings[class].payload = true);
        for class in self.flow.classes().filter(|&class| self.contents(class).is_some() && !self.is_erased(class)) {
            surroundings[self.flow.part(class, Part::Contents)].heap = true;
        }
        if self.scope == Scope::Everywhere {
            shared_classes(self.module, self.flow).into_iter().for_each(|class| surroundings[class].shared = true);
        }
        surroundings
    }

    fn refuse_wide(&mut self, inside_out: &[Class]) -> Widths<'a> {
        let mut widths = Widths::new(self.module, self.flow);
        for &class in inside_out.iter().filter(|&&class| self.flow.is_class(class) && class != self.flow.open()) {
            self.refusals[class].take_if(|refusal| matches!(refusal, Refusal::Wide(_)));
            if self.refusals[class].is_none() {
                let width = widths.opened(class);
                if self.is_erased(class) && width > self.options.budgets.unboxed_width {
                    self.refusals[class] = Some(Refusal::Wide(width));
                } else {
                    widths.set(class, width);
                }
            }
        }
        widths
    }

    fn refuse_misplaced(
        &mut self,
        inside_out: &[Class],
        graph: &Graph,
        widths: &mut Widths,
        mut surroundings: SecondaryMap<Class, Surroundings>,
    ) {
        for &class in inside_out.iter().rev().filter(|&&class| self.flow.is_class(class)) {
            let (mut around, width) = (surroundings[class], widths.get(class));
            if self.is_erased(class) {
                self.refusals[class] = self.objection(class, width, around);
            }
            if self.contents(class).is_some() && !self.is_erased(class) {
                around = Surroundings { heap: true, ..Surroundings::default() };
            } else {
                around.crowded |= width > CROWDED.max(self.options.budgets.unboxed_width);
                around.variant_of_payload |= around.payload && self.module.variants(self.flow.ty(class)).is_some();
            }
            for part in graph.successors(class.index()).map(Class::new) {
                let inner = &mut surroundings[part];
                inner.heap |= around.heap;
                inner.shared |= around.shared;
                inner.payload |= around.payload;
                inner.variant_of_payload |= around.variant_of_payload;
                inner.crowded |= around.crowded;
            }
        }
    }

    fn objection(&self, class: Class, width: usize, around: Surroundings) -> Option<Refusal> {
        let is_static = self.sources[class].iter().all(|source| source.site.is_none());
        // Where some scalars need a cell, wrapping one many times would allocate more than sharing its box did.
        let holds_any_scalar = matches!(self.options.dyn_encoding, DynEncoding::Union | DynEncoding::Heap);
        let fits_in_dyn = self.contents(class).is_some_and(Type::is_scalar) && (holds_any_scalar || !around.shared);
        let needs_cell = around.variant_of_payload || around.payload && !fits_in_dyn;
        let is_worth_sharing = if around.heap { around.shared } else { width > NARROW };
        let multiplies = around.heap && around.shared && width > NARROW;
        if around.heap && self.scope == Scope::Registers {
            Some(Refusal::Stored)
        } else if needs_cell {
            Some(Refusal::Payload)
        } else if width <= 1 {
            None
        } else if around.crowded {
            Some(Refusal::Crowded)
        } else if is_static && is_worth_sharing {
            Some(Refusal::Static)
        } else {
            multiplies.then_some(Refusal::Shared(width))
        }
    }
}
