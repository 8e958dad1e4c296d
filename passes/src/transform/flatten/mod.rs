//! Erases boxes, a whole [flow class](crate::analysis::flow) at a time: in fields, elements, captures, globals and registers.
//!
//! ```text
//! %x = box 1.5                                 %row = new_array %n, 1.5    // array<f64>
//! %row = new_array %n, %x                 =>   %y = load %row, %i
//! %b = load %row, %i
//! %y = unbox %b
//! ```
//!
//! No value leaves its class, so nothing is boxed again and no allocation is added. A box stays if foreign code can see
//! it, if a type would contain itself without it, if its contents are wider than `unboxed-width`, or if they are wider
//! than three words and may be [shared](sharing) between slots of the heap.

mod decide;
mod sharing;

use cranelift_entity::EntityRef;
use groat_ir::{Module, Op, TypeKind};
use rustc_hash::FxHashSet;

use crate::analysis::flow::{CROWDED, Class, Flow, any_local};
use crate::analysis::{TypeFacts, bodies};
use crate::context::Context;
use crate::edit::retype::{Change, Plan, narrow_enums, retype};
use decide::{Refusal, Scope, decide};

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    flatten(module, context, Scope::Everywhere);
}

/// Erases only the boxes that are never stored in the heap, and leaves no remark about the rest.
pub(crate) fn in_registers(module: &mut Module, context: &mut Context) {
    if !context.is_flat && passes_boxed_payload(module) {
        flatten(module, context, Scope::Registers);
    }
}

/// Whether some parameter holds an enum with a box inside, which only a new enum can do without.
fn passes_boxed_payload(module: &Module) -> bool {
    let params = bodies(module).flat_map(|(_, body)| body.blocks().flat_map(|b| &body[b].params).map(|&p| body[p].ty));
    let (types, mut facts) = (FxHashSet::from_iter(params), TypeFacts::default());
    let mut fields = types.into_iter().filter_map(|ty| module.variants(ty)).flatten().flat_map(|it| &it.fields);
    fields.any(|&field| !field.is_scalar() && !facts.is_recursive(module, field))
}

fn flatten(module: &mut Module, context: &mut Context, scope: Scope) {
    if !any_local(module, |ty| matches!(module.kind(ty), TypeKind::Box(_))) {
        return;
    }
    let flow = Flow::new(module);
    let sources = flow.sources();
    let refusals = decide(module, context.options(), &flow, &sources, scope);
    let mut plan = Plan::new();
    for class in flow.classes().filter(|&class| matches!(module.kind(flow.ty(class)), TypeKind::Box(_))) {
        let allocations = sources[class].iter().filter(|source| source.op == Op::Box).filter_map(|source| source.site);
        match refusals[class] {
            None => {
                allocations.for_each(|(func, loc)| context.done(&module[func], loc, "erased this box"));
                plan[class] = Some(Change::Erase);
            }
            Some(refusal) if scope == Scope::Everywhere => {
                allocations.for_each(|(func, loc)| context.missed(&module[func], loc, explain(refusal)));
            }
            Some(_) => {}
        }
    }
    context.is_flat |= plan.is_empty() && scope == Scope::Everywhere;
    if !plan.is_empty() {
        // The width of an enum was judged by the variants that are built.
        let erased = |class| plan[class].is_some();
        let inside =
            flow.containment(module, erased).reached(flow.classes().filter(|&it| erased(it)).map(Class::index));
        narrow_enums(module, &flow, flow.classes().filter(|class| inside[class.index()]), &mut plan);
        retype(module, context, &flow, plan);
    }
}

fn explain(refusal: Refusal) -> String {
    let reason = match refusal {
        Refusal::Foreign => "an export or an extern can see it".into(),
        Refusal::Recursive => "it is a node of a recursive type".into(),
        Refusal::Tangled => "it was still on a cycle of types when the budget `repeats` ran out".into(),
        Refusal::Wide(words) => format!("it holds {words} words, which is more than the budget `unboxed-width`"),
        Refusal::Shared(words) => format!("it holds {words} words, and several slots of the heap may share it"),
        Refusal::Payload => "it is carried by a `dyn`, which would need a cell for its contents".into(),
        Refusal::Crowded => format!("it is part of a flat value of more than {CROWDED} words"),
        Refusal::Static => "it is only ever a constant".into(),
        Refusal::Stored => "it is stored in the heap".into(),
    };
    format!("this box stays, because {reason}")
}
