//! Facts about a monomorphic module, which several passes ask for.

mod calls;
mod digest;
mod effects;
pub(crate) mod flow;
mod frame;
mod graph;
mod initialization;
mod known;
mod loops;
mod place;
mod ranges;
mod references;
mod types;

use cranelift_entity::SecondaryMap;
use groat_ir::{BlockData, Body, Call, Callee, Func, Function, Local, Module, Op, Terminator, Value};

pub use calls::CallGraph;
pub(crate) use calls::{TailCycles, Target};
use digest::Digest;
pub use effects::{Effects, Summaries};
pub(crate) use frame::{Frame, Kept};
pub(crate) use graph::Graph;
pub(crate) use initialization::{Access, Accesses, Initialization, accesses};
pub(crate) use known::{Construction, Known, Twins, unnamed};
pub(crate) use loops::latches;
pub use loops::{Loop, Loops};
pub(crate) use place::{Place, Scoped};
pub(crate) use ranges::{Interval, Intervals, Kind, Linear, Outside, Ranges, Relation, magnitude, small_integers};
pub(crate) use references::{Item, References};
pub(crate) use types::{TypeFacts, reaches_type};

/// The functions that have code.
pub(crate) fn functions(module: &Module) -> Vec<Func> {
    bodies(module).map(|(func, _)| func).collect()
}

/// The functions that have code, with that code.
pub(crate) fn bodies(module: &Module) -> impl Iterator<Item = (Func, &Body)> {
    module.functions().filter_map(|(func, function)| Some((func, function.body.as_ref()?)))
}

/// Roughly how much code a body becomes. Jumps, and the packing and unpacking of flat values, are free.
pub(crate) fn size(body: &Body) -> usize {
    body.blocks().map(|block| block_size(&body[block])).sum()
}

pub(crate) fn block_size(block: &BlockData) -> usize {
    let insts = block.insts.iter().filter(|inst| !matches!(inst.op, Op::Pack | Op::Field(_) | Op::Upcast)).count();
    insts
        + match &block.terminator {
            Terminator::Jump(_) => 0,
            Terminator::Call(call) => call_size(call),
            other => other.edges().count().saturating_sub(1).max(1),
        }
}

pub(crate) fn call_size(call: &Call) -> usize {
    2 + call.args.len() / 2
}

/// How many operands each local is.
pub(crate) fn count_uses(body: &Body) -> SecondaryMap<Local, usize> {
    let mut uses = SecondaryMap::with_capacity(body.locals().len());
    body.blocks().flat_map(|block| body[block].operands()).filter_map(Value::local).for_each(|local| uses[local] += 1);
    uses
}

/// The function that a terminator calls by name.
pub(crate) fn direct_callee(terminator: &Terminator) -> Option<Func> {
    match terminator.call()?.callee {
        Callee::Direct(instance) => Some(instance.func),
        Callee::Closure(_) | Callee::Force(_) => None,
    }
}

/// Whether a function runs so rarely that nothing is to be copied for its sake.
pub(crate) fn spares_code(function: &Function) -> bool {
    function.attributes.cold && !function.attributes.noalloc
}
