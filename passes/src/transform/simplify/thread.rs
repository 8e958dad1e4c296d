//! Jump threading: a predecessor that knows how a join's test comes out goes straight there, through its own copy
//! of the join's few instructions.
//!
//! A loop's header is threaded only when every back edge knows the answer. The test then leaves the loop for good,
//! so a loop whose state moves between constructors becomes one loop for each, and no loop is peeled without end.

use groat_ir::{
    Block, Body, Call, Callee, Cfg, Edge, Literal, Local, Module, Op, Terminator, Value, arith, repair_ssa,
};
use rustc_hash::FxHashMap;

use super::Change;
use super::fold::decide;
use crate::analysis::{Known, Twins};
use crate::edit::jump;

/// How many instructions may be copied for one join, unless it has hardly any. No budget pays for them.
const MAX_COPIED: usize = 48;
const FEW: usize = 3;

enum Outcome {
    /// The test takes this edge.
    Takes(Edge),
    /// The call has a known callee, which `fold` will see in the copy.
    KnowsCallee,
}

pub(super) fn thread(module: &Module, body: &mut Body, cfg: &Cfg, twins: Twins) -> Change {
    let is_candidate = |&join: &Block| {
        let (insts, entries) = (&body[join].insts, cfg.predecessors(join).len());
        let cheap = insts.len() <= FEW || insts.len() * entries <= MAX_COPIED;
        entries > 1 && cheap && subject(&body[join].terminator).is_some() && !insts.iter().any(|inst| inst.rec)
    };
    let joins: Vec<Block> = cfg.preorder().iter().copied().filter(is_candidate).collect();
    if joins.is_empty() {
        return Change::Nothing;
    }
    let known = Known::with_twins(module, body, cfg, twins);
    let mut threads = Vec::new();
    for join in joins {
        let outcomes: Vec<_> =
            cfg.predecessors(join).iter().map(|&from| (from, outcome(module, body, &known, from, join))).collect();
        let stays_in_loop =
            |(from, outcome): &(Block, _)| cfg.is_back_edge(*from, join) && !matches!(outcome, Some(Outcome::Takes(_)));
        if !outcomes.iter().any(stays_in_loop) {
            threads.extend(outcomes.into_iter().filter_map(|(from, outcome)| Some((from, join, outcome?))));
        }
    }
    if threads.is_empty() {
        return Change::Nothing;
    }
    for (from, join, outcome) in threads {
        redirect(module, body, from, join, outcome);
    }
    repair_ssa(body);
    Change::Graph
}

fn subject(terminator: &Terminator) -> Option<Value> {
    match *terminator {
        Terminator::Branch { condition: value, .. }
        | Terminator::Switch { value, .. }
        | Terminator::Match { value, .. }
        | Terminator::Call(Call { callee: Callee::Closure(value) | Callee::Force(value), .. }) => Some(value),
        _ => None,
    }
}

fn outcome(module: &Module, body: &Body, known: &Known, from: Block, join: Block) -> Option<Outcome> {
    let Terminator::Jump(edge) = &body[from].terminator else { return None };
    // What each of the join's locals would be, in terms of what is in scope at the end of `from`.
    let mut values: FxHashMap<Local, Option<Value>> =
        body[join].params.iter().zip(&edge.args).map(|(&param, &arg)| (param, Some(arg))).collect();
    let translate = |values: &FxHashMap<Local, Option<Value>>, value: Value| {
        value.local().and_then(|local| values.get(&local).copied()).unwrap_or(Some(value))
    };
    for inst in &body[join].insts {
        let Some(result) = inst.result else { continue };
        let args = inst.args.iter().map(|&arg| translate(&values, arg));
        let value = match inst.op {
            Op::Unbox | Op::Field(_) => translate(&values, inst.args[0]).and_then(|x| known.project(inst.op, x, from)),
            _ => args.map(|arg| known.literal(arg?, from)).collect::<Option<Vec<Literal>>>().and_then(|literals| {
                Some(module.literal(arith::evaluate(inst.op, &literals, body[result].ty)?).into())
            }),
        };
        values.insert(result, value);
    }
    match &body[join].terminator {
        call @ Terminator::Call(_) => {
            known.construction(translate(&values, subject(call)?)?, from).map(|_| Outcome::KnowsCallee)
        }
        test => decide(known, test, from, |value| translate(&values, value)).map(Outcome::Takes),
    }
}

fn redirect(module: &Module, body: &mut Body, from: Block, join: Block, outcome: Outcome) {
    let copy = body.add_block();
    let original = &body[join];
    let (params, insts, loc) = (original.params.clone(), original.insts.clone(), original.loc);
    (body[copy].params, body[copy].insts, body[copy].loc) = (params, insts, loc);
    let mut fields = Vec::new();
    body[copy].terminator = match outcome {
        Outcome::KnowsCallee => body[join].terminator.clone(),
        // The fields travel as arguments: in a loop they may be the old values of the locals that the copy defines.
        Outcome::Takes(edge) => {
            fields = edge.args;
            let carried: Vec<Value> =
                fields.iter().map(|&field| body.add_param(copy, module.type_of(body, field), None).into()).collect();
            jump(edge.block, carried)
        }
    };
    if let Terminator::Jump(edge) = &mut body[from].terminator {
        edge.block = copy;
        edge.args.extend(fields);
    }
}
