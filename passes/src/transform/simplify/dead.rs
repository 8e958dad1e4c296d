//! Removes what no effect depends on: instructions, calls and the parameters of joins within a function, and
//! arguments and results across the module.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Call, Continuation, Func, Inst, Local, Module, Op, Terminator, Value};
use rustc_hash::FxHashSet;

use super::Change;
use crate::analysis::{Effects, Graph, References, Summaries, bodies, direct_callee, functions};
use crate::context::Context;
use crate::edit::{edit, jump};

/// The node of the demand graph that is always live.
const OUTSIDE: usize = 0;

/// Where the nodes of one function lie in the demand graph.
#[derive(Clone, Copy, Default)]
struct Nodes {
    first_local: usize,
    /// One for the call that ends each block.
    first_call: usize,
    /// One for each parameter and then for each result, unless the signature is fixed.
    signature: Option<(usize, usize)>,
}

impl Nodes {
    fn add(graph: &mut Graph, body: &Body, flexible_results: Option<usize>) -> Self {
        let first_local = graph.size();
        let first_call = first_local + body.locals().len();
        let first_param = first_call + body.blocks().len();
        let first_result = first_param + body.params().len();
        graph.grow(first_result + flexible_results.unwrap_or(0));
        Self { first_local, first_call, signature: flexible_results.map(|_| (first_param, first_result)) }
    }

    fn local(self, local: Local) -> usize {
        self.first_local + local.index()
    }

    fn call(self, block: Block) -> usize {
        self.first_call + block.index()
    }

    fn param(self, position: usize) -> Option<usize> {
        self.signature.map(|(first, _)| first + position)
    }

    fn result(self, position: usize) -> usize {
        self.signature.map_or(OUTSIDE, |(_, first)| first + position)
    }
}

pub(super) fn remove_dead_code(module: &Module, body: &mut Body, summaries: &Summaries) -> Change {
    let mut graph = Graph::new(1);
    graph.reserve(2 * (body.locals().len() + body.blocks().len()));
    let own = Nodes::add(&mut graph, body, None);
    add_demands(&mut graph, module, body, summaries, own, |_| Nodes::default());
    sweep(module, body, own, &graph.reached([OUTSIDE]))
}

/// Removes the arguments that no callee uses and the results that no caller uses, where the signature is not fixed.
pub(crate) fn remove_dead_signatures(module: &mut Module, context: &mut Context) {
    let (references, summaries) = (References::new(module), Summaries::new(module));
    let mut graph = Graph::new(1);
    let mut nodes = SecondaryMap::<Func, Nodes>::new();
    for (func, body) in bodies(module) {
        nodes[func] = Nodes::add(&mut graph, body, (!references.escapes(func)).then(|| module[func].results.len()));
    }
    for (func, body) in bodies(module) {
        add_demands(&mut graph, module, body, &summaries, nodes[func], |callee| nodes[callee]);
        for (position, &param) in body.params().iter().enumerate() {
            graph.add_edge(nodes[func].local(param), nodes[func].param(position).unwrap_or(OUTSIDE));
        }
        // A tail call stays one only if both sides keep the same results.
        let terminators = body.blocks().map(|block| &body[block].terminator);
        for tail in terminators.filter(|end| end.call().is_some_and(|call| call.continuation == Continuation::Tail)) {
            let callee = direct_callee(tail).map_or_else(Nodes::default, |callee| nodes[callee]);
            for position in 0..module[func].results.len() {
                graph.add_edge(nodes[func].result(position), callee.result(position));
                graph.add_edge(callee.result(position), nodes[func].result(position));
            }
        }
    }
    let live = graph.reached([OUTSIDE]);
    for func in functions(module) {
        let own = nodes[func];
        let trimmed = edit(module, func, |module, body| {
            let swept = sweep(module, body, own, &live) > Change::Nothing;
            trim_calls(body, own, &nodes, &live) | swept
        });
        let function = &mut module[func];
        let dropped = retain(&mut function.params, |position| own.param(position).is_none_or(|node| live[node]))
            | retain(&mut function.results, |position| live[own.result(position)]);
        if dropped {
            context.done(&module[func], module[func].loc, "removed unused arguments or results");
        }
        if trimmed || dropped {
            context.touch(func);
        }
    }
}

/// Adds an edge from each thing to those that it needs.
fn add_demands(
    graph: &mut Graph,
    module: &Module,
    body: &Body,
    summaries: &Summaries,
    own: Nodes,
    nodes_of: impl Fn(Func) -> Nodes,
) {
    let demand = |graph: &mut Graph, from: usize, value: Value| {
        if let Value::Local(local) = value {
            graph.add_edge(from, own.local(local));
        }
    };
    let mut made = FxHashSet::default();
    for block in body.blocks() {
        for inst in &body[block].insts {
            made.extend(inst.result.filter(|_| inst.op == Op::New));
            // A write to a new cell matters only if the cell does.
            let result = inst.result.filter(|_| Effects::of(module, inst).is_removable());
            let result = result.or_else(|| written_cell(inst).filter(|cell| made.contains(cell)));
            inst.args.iter().for_each(|&arg| demand(graph, result.map_or(OUTSIDE, |result| own.local(result)), arg));
        }
        match &body[block].terminator {
            Terminator::Jump(edge) => {
                body[edge.block]
                    .params
                    .iter()
                    .zip(&edge.args)
                    .for_each(|(&to, &arg)| demand(graph, own.local(to), arg));
            }
            Terminator::Return(results) => {
                results.iter().enumerate().for_each(|(position, &value)| demand(graph, own.result(position), value));
            }
            terminator @ Terminator::Call(call) => {
                let callee = direct_callee(terminator).map_or_else(Nodes::default, &nodes_of);
                for (position, operand) in terminator.operands().enumerate() {
                    demand(graph, callee.param(position).unwrap_or(own.call(block)), operand);
                }
                if call.continuation == Continuation::Tail || !summaries.call(module, body, call.callee).is_removable()
                {
                    graph.add_edge(OUTSIDE, own.call(block));
                }
                if let Continuation::Next { next, .. } = &call.continuation {
                    for (position, &result) in body[next.block].params.iter().enumerate() {
                        graph.add_edge(own.local(result), own.call(block));
                        graph.add_edge(own.local(result), callee.result(position));
                    }
                }
            }
            other => other.operands().for_each(|operand| demand(graph, OUTSIDE, operand)),
        }
    }
}

fn written_cell(inst: &Inst) -> Option<Local> {
    if let Op::Set(_) = inst.op { inst.args[0].local() } else { None }
}

fn sweep(module: &Module, body: &mut Body, own: Nodes, live: &[bool]) -> Change {
    let mut change = Change::Nothing;
    let mut jumped_to = Vec::new();
    for block in body.blocks() {
        let is_live = |local| live[own.local(local)];
        let stays = |inst: &Inst| match inst.result {
            Some(result) => is_live(result) || !Effects::of(module, inst).is_removable(),
            None => written_cell(inst).is_none_or(is_live),
        };
        if !body[block].insts.iter().all(stays) {
            body[block].insts.retain(stays);
            change.raise(Change::Code);
        }
        match &body[block].terminator {
            Terminator::Jump(edge) if !body[edge.block].params.iter().copied().all(is_live) => {
                let passed = body[edge.block].params.iter().zip(&edge.args).filter(|&(&param, _)| is_live(param));
                jumped_to.push(edge.block);
                body[block].terminator = jump(edge.block, passed.map(|(_, &arg)| arg));
                change.raise(Change::Code);
            }
            Terminator::Call(call) if !live[own.call(block)] => {
                if let Continuation::Next { next, .. } = &call.continuation {
                    jumped_to.push(next.block);
                    body[block].terminator = jump(next.block, []);
                    change.raise(Change::Graph);
                }
            }
            _ => {}
        }
    }
    jumped_to.sort_unstable();
    jumped_to.dedup();
    jumped_to.into_iter().for_each(|block| body[block].params.retain(|&param| live[own.local(param)]));
    change
}

/// Makes a body agree with the smaller signatures, and says whether it had to change.
fn trim_calls(body: &mut Body, own: Nodes, nodes: &SecondaryMap<Func, Nodes>, live: &[bool]) -> bool {
    let keeps_param = |of: Nodes, position| of.param(position).is_none_or(|node| live[node]);
    let trim_params = |body: &mut Body, block: Block, keeps: &dyn Fn(usize) -> bool| {
        !(0..body[block].params.len()).all(keeps) && retain(&mut body[block].params, keeps)
    };
    let mut changed = trim_params(body, Block::ENTRY, &|position| keeps_param(own, position));
    for block in body.blocks() {
        let terminator = &body[block].terminator;
        let callee = direct_callee(terminator).map_or_else(Nodes::default, |callee| nodes[callee]);
        let (Terminator::Return(values) | Terminator::Call(Call { args: values, .. })) = terminator else { continue };
        let (is_call, next) = (terminator.call().is_some(), terminator.edges().next().map(|edge| edge.block));
        let keeps = |position| if is_call { keeps_param(callee, position) } else { live[own.result(position)] };
        if !(0..values.len()).all(keeps)
            && let Terminator::Return(values) | Terminator::Call(Call { args: values, .. }) =
                &mut body[block].terminator
        {
            *values = values.iter().enumerate().filter(|&(position, _)| keeps(position)).map(|(_, &v)| v).collect();
            changed = true;
        }
        changed |= next.is_some_and(|next| trim_params(body, next, &|position| live[callee.result(position)]));
    }
    changed
}

/// Keeps the items at some positions, and says whether any went.
fn retain<T>(items: &mut Vec<T>, keeps: impl Fn(usize) -> bool) -> bool {
    let mut positions = 0..;
    items.retain(|_| positions.next().is_some_and(&keeps));
    positions.start > items.len()
}
