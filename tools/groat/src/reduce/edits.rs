//! The edits that the reducer tries.

use std::collections::BTreeSet;

use groat_ir::{
    Block, BlockData, Body, Callee, Cfg, Continuation, Edge, Func, Linkage, Local, Module, Terminator, Value,
};

use super::stand_in;
use super::unused::{Entity, remove_unreachable_blocks};

#[derive(Clone, Copy)]
pub(super) enum Edit {
    Remove(Entity),
    /// Drops a function's attributes, and makes an export internal.
    Plain(Func),
    /// Removes a parameter from a function, and from its calls and closures.
    Param(Func, usize),
    /// Removes a result from a function and from its calls.
    Result(Func, usize),
    /// Changes a block. The number is that of an edge, an instruction, a parameter or an operand.
    Block(Func, Block, usize, Change),
}

type Change = fn(&mut Site) -> Option<()>;

pub(super) struct Site<'a> {
    module: &'a Module,
    func: Func,
    body: &'a mut Body,
    block: Block,
    index: usize,
}

/// Each finds the sites of one kind of edit. Those that remove the most come first.
pub(super) const KINDS: &[fn(&Module) -> Vec<Edit>] = &[
    |module| sites(module, |block| usize::from(block.terminator.edges().count() > 0), return_early),
    |module| sites(module, |block| usize::from(block.terminator.call().is_some()), skip_call),
    |module| sites(module, |block| Some(block.terminator.edges().count()).filter(|&n| n > 1).unwrap_or(0), take_edge),
    |module| sites(module, |block| usize::from(matches!(block.terminator, Terminator::Jump(_))), absorb_successor),
    |module| sites(module, |block| block.insts.len(), drop_inst),
    |module| sites(module, |block| block.params.len(), drop_block_param),
    |module| sites(module, |block| block.insts.len(), forward_operand),
    |module| sites(module, |block| usize::from(block.terminator.call().is_some()), bypass_callee),
    |module| each_function(module, |func| module[func].params.len(), Edit::Param),
    |module| each_function(module, |func| module[func].results.len(), Edit::Result),
    |module| sites(module, |block| Some(block.terminator.edges().count()).filter(|&n| n > 1).unwrap_or(0), drop_edge),
    |module| sites(module, |block| block.operands().filter_map(Value::constant).count(), simplify_constant),
    |module| each_function(module, |_| 1, |func, _| Edit::Plain(func)),
    |module| Entity::items(module).map(Edit::Remove).collect(),
];

fn sites(module: &Module, count: fn(&BlockData) -> usize, change: Change) -> Vec<Edit> {
    let bodies = module.functions().filter_map(|(func, function)| Some((func, function.body.as_ref()?)));
    let blocks = bodies.flat_map(|(func, body)| body.blocks().map(move |block| (func, block, count(&body[block]))));
    blocks
        .flat_map(|(func, block, count)| (0..count).map(move |index| Edit::Block(func, block, index, change)))
        .collect()
}

fn each_function(module: &Module, count: impl Fn(Func) -> usize, edit: fn(Func, usize) -> Edit) -> Vec<Edit> {
    module.functions().flat_map(|(func, _)| (0..count(func)).map(move |index| edit(func, index))).collect()
}

/// Makes the edits, last first so that the positions of the others hold. One that cannot be made is left out.
pub(super) fn apply(module: &mut Module, edits: &[Edit]) {
    let mut changed = BTreeSet::new();
    for &edit in edits.iter().rev() {
        match edit {
            Edit::Remove(entity) => entity.remove(module),
            Edit::Plain(func) => {
                let function = &mut module[func];
                function.attributes = Default::default();
                if function.linkage == Linkage::Export {
                    function.linkage = Linkage::Internal;
                }
            }
            Edit::Param(func, index) => _ = drop_param(module, func, index),
            Edit::Result(func, index) => drop_result(module, func, index),
            Edit::Block(func, block, index, change) => {
                with_body(module, func, |module, body| _ = change(&mut Site { module, func, body, block, index }));
                changed.insert(func);
            }
        }
    }
    changed.into_iter().for_each(|func| with_body(module, func, |_, body| remove_unreachable_blocks(body)));
}

fn with_body(module: &mut Module, func: Func, change: impl FnOnce(&Module, &mut Body)) {
    if let Some(mut body) = module[func].body.take() {
        change(module, &mut body);
        module[func].body = Some(body);
    }
}

fn replace_uses(body: &mut Body, local: Local, value: Value) {
    for block in body.blocks() {
        body[block].operands_mut().filter(|operand| **operand == local.into()).for_each(|operand| *operand = value);
    }
}

/// Replaces the uses of a local, which is about to lose its definition before instruction `index` of `block`.
fn retire(module: &Module, body: &mut Body, block: Block, index: usize, local: Local) -> Option<()> {
    if body.blocks().any(|block| body[block].operands().any(|operand| operand == local.into())) {
        let value =
            stand_in::value(module, body, block, index, body[local].ty).filter(|&value| value != local.into())?;
        replace_uses(body, local, value);
    }
    Some(())
}

impl Site<'_> {
    fn data(&mut self) -> &mut BlockData {
        &mut self.body[self.block]
    }

    fn stand_in(&self, ty: groat_ir::Type) -> Option<Value> {
        stand_in::value(self.module, self.body, self.block, usize::MAX, ty)
    }

    /// Jumps along an edge, with stand-ins for what it yields.
    fn follow(&mut self, index: usize) -> Option<()> {
        let edge = self.body[self.block].terminator.edges().nth(index)?;
        let params = &self.body[edge.block].params;
        let yielded = params[..params.len().checked_sub(edge.args.len())?]
            .iter()
            .map(|&param| self.stand_in(self.body[param].ty));
        let args: Vec<Value> = yielded.chain(edge.args.iter().copied().map(Some)).collect::<Option<_>>()?;
        self.data().terminator = Terminator::Jump(Edge::new(edge.block, args));
        Some(())
    }
}

/// Returns stand-ins, or traps if there are none.
fn return_early(site: &mut Site) -> Option<()> {
    let results = site.module[site.func].results.iter().map(|&ty| site.stand_in(ty)).collect::<Option<_>>();
    site.data().terminator =
        results.map_or_else(|| Terminator::Trap(site.module.string("a").into()), Terminator::Return);
    Some(())
}

fn skip_call(site: &mut Site) -> Option<()> {
    if site.data().terminator.call()?.continuation == Continuation::Tail { return_early(site) } else { site.follow(0) }
}

/// Makes the call that the callee starts with, which shortens a chain of calls.
fn bypass_callee(site: &mut Site) -> Option<()> {
    let module = site.module;
    let Terminator::Call(call) = &mut site.data().terminator else { return None };
    let Callee::Direct(instance) = call.callee else { return None };
    let entry = &module[instance.func].body.as_ref()?[Block::ENTRY];
    let inner = entry.terminator.call().filter(|inner| matches!(inner.callee, Callee::Direct(_)))?;
    let translate = |&arg: &Value| match arg {
        Value::Local(local) => Some(call.args[entry.params.iter().position(|&param| param == local)?]),
        constant => Some(constant),
    };
    (call.args, call.callee) = (inner.args.iter().map(translate).collect::<Option<_>>()?, inner.callee);
    Some(())
}

fn take_edge(site: &mut Site) -> Option<()> {
    site.follow(site.index)
}

fn drop_edge(site: &mut Site) -> Option<()> {
    let index = site.index;
    match &mut site.data().terminator {
        Terminator::Switch { arms, .. } if index < arms.len() => drop(arms.remove(index)),
        Terminator::Match { arms, default: Some(_), .. } if index < arms.len() => drop(arms.remove(index)),
        Terminator::Call(groat_ir::Call { continuation: Continuation::Next { handler, .. }, .. }) => *handler = None,
        _ => {}
    }
    Some(())
}

fn absorb_successor(site: &mut Site) -> Option<()> {
    let Terminator::Jump(edge) = site.data().terminator.clone() else { return None };
    if Cfg::new(site.body).predecessors(edge.block) != [site.block] {
        return None;
    }
    for (param, arg) in std::mem::take(&mut site.body[edge.block].params).into_iter().zip(edge.args) {
        replace_uses(site.body, param, arg);
    }
    let (insts, next) = (std::mem::take(&mut site.body[edge.block].insts), site.body[edge.block].clone());
    site.data().insts.extend(insts);
    (site.data().terminator, site.data().loc) = (next.terminator, next.loc);
    Some(())
}

fn drop_inst(site: &mut Site) -> Option<()> {
    let index = site.index;
    if let Some(result) = site.data().insts[index].result {
        retire(site.module, site.body, site.block, index, result)?;
    }
    site.data().insts.remove(index);
    Some(())
}

/// Replaces an instruction by one of its operands, which keeps the flow of data through it.
fn forward_operand(site: &mut Site) -> Option<()> {
    let (body, index) = (&*site.body, site.index);
    let inst = &body[site.block].insts[index];
    let result = inst.result?;
    let locals = inst.args.iter().filter_map(|arg| arg.local());
    let operand = locals.rev().find(|&local| body[local].ty == body[result].ty)?;
    site.data().insts.remove(index);
    replace_uses(site.body, result, operand.into());
    Some(())
}

/// Removes a parameter that every edge passes as an argument.
fn drop_block_param(site: &mut Site) -> Option<()> {
    let (body, block) = (&mut *site.body, site.block);
    let (param, from_end) = (body[block].params[site.index], body[block].params.len() - site.index);
    let edges = body.blocks().flat_map(|from| body[from].terminator.edges()).filter(|edge| edge.block == block);
    let passed: Vec<Value> =
        edges.map(|edge| Some(edge.args[edge.args.len().checked_sub(from_end)?])).collect::<Option<_>>()?;
    let first = *passed.iter().find(|&&value| value != param.into())?;
    if passed.iter().all(|&value| value == first || value == param.into()) {
        replace_uses(body, param, first);
    } else {
        retire(site.module, body, block, 0, param)?;
    }
    body[block].params.remove(site.index);
    for from in body.blocks() {
        let edges = body[from].terminator.edges_mut().filter(|edge| edge.block == block);
        edges.for_each(|edge| _ = edge.args.remove(edge.args.len() - from_end));
    }
    Some(())
}

fn simplify_constant(site: &mut Site) -> Option<()> {
    let (module, index) = (site.module, site.index);
    let operand = site.data().operands_mut().filter(|operand| operand.constant().is_some()).nth(index)?;
    *operand = stand_in::constant(module, module.const_type(operand.constant()?))?.into();
    Some(())
}

/// Shows `visit` each block of the module, and its body.
fn each_block(module: &mut Module, mut visit: impl FnMut(&Module, &mut Body, Block)) {
    for func in module.functions().map(|(func, _)| func).collect::<Vec<_>>() {
        with_body(module, func, |module, body| body.blocks().for_each(|block| visit(module, body, block)));
    }
}

fn calls(terminator: &Terminator, func: Func) -> bool {
    matches!(terminator.call().map(|call| call.callee), Some(Callee::Direct(instance)) if instance.func == func)
}

fn drop_param(module: &mut Module, func: Func, index: usize) -> Option<()> {
    let mut body = module[func].body.clone()?;
    let param = body[Block::ENTRY].params.remove(index);
    retire(module, &mut body, Block::ENTRY, 0, param)?;
    module[func].body = Some(body);
    module[func].params.remove(index);
    each_block(module, |_, body, block| {
        let BlockData { insts, terminator, .. } = &mut body[block];
        let holders = insts.iter_mut().filter(|inst| inst.op.instance().is_some_and(|instance| instance.func == func));
        let is_call = calls(terminator, func);
        let call = if let (Terminator::Call(call), true) = (terminator, is_call) { Some(&mut call.args) } else { None };
        let lists = holders.map(|inst| &mut inst.args).chain(call);
        lists.filter(|args| index < args.len()).for_each(|args| _ = args.remove(index));
    });
    Some(())
}

fn drop_result(module: &mut Module, func: Func, index: usize) {
    module[func].results.remove(index);
    with_body(module, func, |_, body| {
        for block in body.blocks() {
            if let Terminator::Return(results) = &mut body[block].terminator {
                results.remove(index);
            }
        }
    });
    each_block(module, |module, body, block| {
        let terminator = &body[block].terminator;
        let next = terminator.edges().next().filter(|_| calls(terminator, func)).map(|edge| edge.block);
        if let Some(next) = next
            && index < body[next].params.len()
        {
            let param = body[next].params.remove(index);
            retire(module, body, next, 0, param);
        }
    });
}
