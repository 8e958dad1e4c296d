//! Which classes of `dyn` become enums.
//!
//! All those that stay must agree on the type of each tag's payload, so they are merged into the open class. That
//! merges the classes inside their payloads too, which may then have to stay in their turn.

use cranelift_entity::EntityRef;
use groat_ir::{Module, Type, TypeKind};

use crate::flow::{CROWDED, Class, Flow, NARROW, Part, Source, Widths};
use crate::retype::{Change, Plan};
use crate::{Context, DynEncoding, Options};

/// How many times refusals may lead to more, before every `dyn` stays.
const ROUNDS: usize = 8;

pub(super) fn plan(module: &Module, context: &mut Context, flow: &mut Flow) -> Plan {
    let mut sources = flow.sources();
    explain(module, context, &sources[flow.open()], "it may be thrown, or seen by an export or an extern");
    for round in 1.. {
        let refused = match round {
            ..ROUNDS => refusals(module, context.options(), flow),
            _ => candidates(flow).map(|class| (class, "it is nested deep in others that stay".into())).collect(),
        };
        if refused.is_empty() {
            break;
        }
        refused.iter().for_each(|(class, reason)| explain(module, context, &sources[*class], reason));
        flow.keep_open(module, refused.into_iter().map(|(class, _)| class));
        sources = flow.sources();
    }
    let mut plan = Plan::new();
    for class in candidates(flow).filter(|&class| !sources[class].is_empty()) {
        for (func, loc) in sources[class].iter().filter_map(|source| source.site) {
            context.done(&module[func], loc, "found the tags that this `dyn` can have");
        }
        plan[class] = Some(Change::close_cases(flow, class));
    }
    plan
}

fn explain(module: &Module, context: &mut Context, sources: &[Source], reason: &str) {
    for (func, loc) in sources.iter().filter(|source| source.operands > 0).filter_map(|source| source.site) {
        context.missed(&module[func], loc, format!("this `dyn` keeps its encoding, because {reason}"));
    }
}

fn candidates(flow: &Flow) -> impl Iterator<Item = Class> {
    flow.classes().filter(|&class| flow.ty(class) == Type::DYN && class != flow.open())
}

fn refusals(module: &Module, options: &Options, flow: &Flow) -> Vec<(Class, String)> {
    if candidates(flow).next().is_none() {
        return Vec::new();
    }
    let is_candidate = |class| flow.ty(class) == Type::DYN && class != flow.open();
    let graph = flow.containment(module, is_candidate);
    let boxes = flow.classes().filter(|&class| matches!(module.kind(flow.ty(class)), TypeKind::Box(_)));
    let heap = boxes.map(|class| flow.part(class, Part::Contents)).chain(flow.heap_slots(module));
    let stored = graph.reached(heap.map(Class::index));
    // These encodings are chosen to keep each slot to one word. Under `heap` a slot also costs a cell, so it gains nothing.
    let is_compact = matches!(options.dyn_encoding, DynEncoding::Tagged | DynEncoding::NanBox);

    let mut widths = Widths::new(module, flow);
    let mut refused = Vec::new();
    let mut crowded = Vec::new();
    for component in graph.components() {
        let is_recursive = graph.is_cyclic(&component);
        for class in component.into_iter().map(Class::new).filter(|&class| flow.is_class(class) && class != flow.open())
        {
            let (width, tags, stored) = (widths.opened(class), flow.cases(class).len(), stored[class.index()]);
            let reason = if !is_candidate(class) {
                crowded.extend((width > CROWDED.max(options.budgets.unboxed_width)).then_some(class.index()));
                None
            } else if is_recursive {
                Some("its payload holds another like it with no box in between".into())
            } else if tags > options.budgets.closed_cases {
                Some(format!("it meets {tags} tags in one slot, which is more than the budget `closed-cases`"))
            } else if width > options.budgets.unboxed_width {
                Some(format!("it would take {width} words, which is more than the budget `unboxed-width`"))
            } else if stored && is_compact && tags > 1 {
                Some(format!(
                    "it is stored in the heap with other tags, where `{}` takes one word",
                    options.dyn_encoding
                ))
            } else {
                (stored && width > NARROW).then(|| format!("it would take {width} words in each slot of the heap"))
            };
            match reason {
                Some(reason) => refused.push((class, reason)),
                None => widths.set(class, width),
            }
        }
    }
    let crowded = graph.reached(crowded);
    let widened = candidates(flow).filter(|&class| crowded[class.index()] && widths.get(class) > 2);
    refused.extend(widened.map(|class| (class, "it is part of a flat value that is already very wide".into())));
    refused
}
