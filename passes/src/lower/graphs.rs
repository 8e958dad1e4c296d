//! The graphs of a lowered program, which the steps that rework it as a whole all need.

use cranelift_entity::EntityRef;

use crate::analysis::Graph;
use crate::lowered::{BlockData, Body, Callee, Func, Op, Program, Terminator, Value};

pub(super) fn size(body: &Body) -> usize {
    body.blocks.values().map(|block| block.insts.len() + 1).sum()
}

pub(super) fn control_flow(body: &Body) -> Graph {
    let mut graph = Graph::new(body.blocks.len());
    for (block, data) in body.blocks.iter() {
        data.terminator.edges().for_each(|edge| graph.add_edge(block.index(), edge.block.index()));
    }
    graph
}

/// The functions whose addresses a block uses.
pub(super) fn addressed(block: &BlockData) -> impl Iterator<Item = Func> {
    block.operands().filter_map(|value| if let Value::Func(func) = value { Some(func) } else { None })
}

/// The functions whose addresses any code or data holds, perhaps with repeats.
pub(super) fn all_addressed(program: &Program) -> impl Iterator<Item = Func> {
    let stored = program.data.values().flat_map(|data| &data.relocations);
    let stored = stored.filter_map(|&(_, target)| if let Value::Func(func) = target { Some(func) } else { None });
    stored.chain(program.functions.values().flat_map(|function| function.blocks()).flat_map(addressed))
}

/// The functions, each after those that it mentions, and whether each is on a cycle of mentions.
pub(super) fn bottom_up(program: &Program) -> Vec<(Func, bool)> {
    let mut graph = Graph::new(program.functions.len());
    for (func, function) in program.functions.iter() {
        let mentions = function.blocks().flat_map(|block| block.callees().chain(addressed(block)));
        mentions.for_each(|mentioned| graph.add_edge(func.index(), mentioned.index()));
    }
    let members = |component: Vec<usize>| {
        let is_cyclic = graph.is_cyclic(&component);
        component.into_iter().map(move |node| (Func::new(node), is_cyclic))
    };
    graph.components().flat_map(members).collect()
}

/// Replaces each function that an operation mentions.
pub(super) fn redirect_op(op: &mut Op, replace: &impl Fn(Func) -> Func) {
    if let Op::Call(Callee::Direct(func), _) = op {
        *func = replace(*func);
    }
    op.operands_mut().for_each(|operand| redirect_value(operand, replace));
}

pub(super) fn redirect_value(value: &mut Value, replace: &impl Fn(Func) -> Func) {
    if let Value::Func(func) = value {
        *func = replace(*func);
    }
}

/// Replaces each function that the program mentions.
pub(super) fn redirect(program: &mut Program, replace: &impl Fn(Func) -> Func) {
    let bodies = program.functions.values_mut().flat_map(|function| &mut function.body);
    for BlockData { insts, terminator, .. } in bodies.flat_map(|body| body.blocks.values_mut()) {
        insts.iter_mut().for_each(|inst| redirect_op(&mut inst.op, replace));
        if let Terminator::TailCall(Callee::Direct(func), _) = terminator {
            *func = replace(*func);
        }
        terminator.operands_mut().for_each(|operand| redirect_value(operand, replace));
        terminator.edges_mut().flat_map(|edge| &mut edge.args).for_each(|arg| redirect_value(arg, replace));
    }
    let relocations = program.data.values_mut().flat_map(|data| &mut data.relocations);
    relocations.for_each(|(_, target)| redirect_value(target, replace));
    for root in program.main.iter_mut().chain(&mut program.exports) {
        (root.entry, root.wrapper) = (replace(root.entry), replace(root.wrapper));
    }
}
