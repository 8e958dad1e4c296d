//! Which classes of `dyn` become enums.
//!
//! All those that stay must agree on the type of each tag's payload, so they are merged into the open class. That
//! merges the classes inside their payloads too, which may then have to stay in their turn.

use cranelift_entity::EntityRef;
use groat_ir::{Module, Type, TypeKind};

use crate::analysis::Graph;
use crate::analysis::flow::{CROWDED, Class, Flow, NARROW, Part, Widths};
use crate::context::{Context, DynEncoding, Options};
use crate::edit::retype::{Change, Plan};

pub(super) fn plan(module: &Module, context: &mut Context, flow: &mut Flow) -> Plan {
    let mut refused = vec![(flow.open(), "it may be thrown, or seen by an export or an extern".to_owned())];
    for round in 1.. {
        explain(module, context, flow, &refused);
        let open = flow.open();
        flow.unite(module, refused.iter().map(|&(class, _)| (class, open)));
        let links = unwanted_links(module, context.options(), flow);
        refused = match round {
            _ if round > context.repeats().end => {
                let reason = "it is nested in others that stay, deeper than the budget `repeats`";
                candidates(flow).map(|class| (class, reason.into())).collect()
            }
            _ if links.is_empty() => refusals(module, context.options(), flow),
            _ => Vec::new(),
        };
        if refused.is_empty() && links.is_empty() {
            break;
        }
        if refused.is_empty() {
            flow.unite(module, links);
        }
    }
    let (mut plan, sources) = (Plan::new(), flow.sources());
    for class in candidates(flow).filter(|&class| !flow.cases(class).is_empty()) {
        for (func, loc) in sources[class].iter().filter_map(|source| source.site) {
            context.done(&module[func], loc, "found the tags that this `dyn` can have");
        }
        plan[class] = Some(Change::close_cases(flow, class));
    }
    plan
}

/// The graph from each class to those that are linked to it, if `follows` accepts them.
fn upstream(flow: &Flow, follows: impl Fn(Class) -> bool) -> Graph {
    let mut graph = Graph::new(flow.bound());
    for from in candidates(flow).filter(|&from| flow.links(from).next().is_some() && follows(from)) {
        flow.links(from).for_each(|to| graph.add_edge(to.index(), from.index()));
    }
    graph
}

/// Leaves a remark at each wrap whose value goes to a refused class.
fn explain(module: &Module, context: &mut Context, flow: &Flow, refused: &[(Class, String)]) {
    let (sources, upstream) = (flow.sources(), upstream(flow, |_| true));
    let mut seen = vec![false; flow.bound()];
    let mut work: Vec<(usize, &String)> = refused.iter().map(|(class, reason)| (class.index(), reason)).collect();
    while let Some((index, reason)) = work.pop() {
        if !std::mem::replace(&mut seen[index], true) {
            work.extend(upstream.successors(index).map(|from| (from, reason)));
            let wraps = sources[Class::new(index)].iter().filter(|source| source.operands > 0);
            for (func, loc) in wraps.filter_map(|source| source.site) {
                context.missed(&module[func], loc, format!("this `dyn` keeps its encoding, because {reason}"));
            }
        }
    }
}

/// The links whose ends have to be united after all.
fn unwanted_links(module: &Module, options: &Options, flow: &Flow) -> Vec<(Class, Class)> {
    // A value that was wrapped once may go along a link many times, so wrapping it there must never allocate.
    let wraps_freely = |class| {
        let fits = |ty| ty != Type::DYN && !matches!(module.kind(ty), TypeKind::Tuple(_) | TypeKind::Named(..));
        let mut payloads = flow.cases(class).into_iter().flat_map(|case| module.case_fields(Type::DYN, case)).flatten();
        options.dyn_encoding == DynEncoding::Union && payloads.all(fits)
    };
    let (open, sources) = (flow.open(), flow.sources());
    let costly = upstream(flow, |class| !wraps_freely(class)).reached([open.index()]);
    let mut links = Vec::new();
    for from in candidates(flow) {
        let is_wrap = sources[from].iter().any(|source| source.site.is_some());
        let gains_nothing = is_wrap && flow.links(from).all(|to| to == open);
        if costly[from.index()] || gains_nothing || flow.cases(from).is_empty() {
            links.extend(flow.links(from).map(|to| (from, to)));
        }
    }
    links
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
                (stored && width > NARROW).then(|| {
                    format!("it would take {width} words in each slot of the heap, which is more than {NARROW}")
                })
            };
            match reason {
                Some(reason) => refused.push((class, reason)),
                None => widths.set(class, width),
            }
        }
    }
    let crowded = graph.reached(crowded);
    let widened = candidates(flow).filter(|&class| crowded[class.index()] && widths.get(class) > 2);
    refused.extend(widened.map(|class| (class, format!("it is part of a flat value of more than {CROWDED} words"))));
    refused
}
