//! Copies the blocks of a loop for the cases that its variables are known to be in.
//!
//! ```text
//! loop(%n: dyn):                                   fast(%i: i64):
//!   match %n { Int => int, _ => other }              %next = add %i, 1
//! int(%i: i64):                             =>       branch %overflowed, slow, fast(%next)
//!   ...                                            slow:
//!   jump loop(%sum)                                  ...
//! ```
//!
//! Each copy of a block has a *context*: the cases of those values that a later match in the loop will look at. A match
//! on such a value becomes a jump. A join has only a few copies, which go to the likeliest contexts: those reached
//! through the first arms of matches, and without overflow. Any other path joins a copy that assumes less.
//!
//! Running it again would copy the least specific copy again, so a standard pipeline runs it once.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Block, Body, Case, Cfg, CompareOp, Edge, Func, Local, Module, Op, Terminator, Value, Values, repair_ssa,
};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::analysis::{Known, Loop, Loops, functions, size};
use crate::context::Context;
use crate::edit::{afford_versions, copy_blocks, edit, jump, loop_size};

/// How many copies of one join may assume something: enough for two variables with two cases each.
const MAX_VERSIONS: usize = 4;

/// Cases by local, in the order of the locals.
type Cases = Vec<(Local, Case)>;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    for func in functions(module) {
        if edit(module, func, |module, body| version_loops(module, context, func, body)) {
            context.touch(func);
        }
    }
}

/// Versions the outermost loops that the budgets allow, and says whether there were any.
fn version_loops(module: &Module, context: &mut Context, func: Func, body: &mut Body) -> bool {
    if !body.blocks().any(|block| matches!(body[block].terminator, Terminator::Match { .. })) {
        return false;
    }
    let cfg = Cfg::new(body);
    let (loops, known) = (Loops::new(&cfg), Known::new(module, body, &cfg));
    let (mut total, mut changed) = (size(body), false);
    let mut is_covered = SecondaryMap::<Loop, bool>::new();
    for this in loops.inside_out().rev() {
        let (blocks, loc) = (loops.blocks(this), body[loops.header(this)].loc);
        is_covered[this] = loops.parent(this).is_some_and(|parent| is_covered[parent]);
        if is_covered[this] || blocks.len() > context.budgets().clone_size {
            continue;
        }
        let versions = Versions::plan(body, &cfg, &known, &loops, this);
        is_covered[this] = true;
        if !versions.decides_a_match(body) {
            continue;
        }
        let growth = loop_size(body, versions.originals()).saturating_sub(loop_size(body, blocks));
        let verdict = match total + growth <= context.budgets().function_size {
            true => afford_versions(context, (func, body), blocks, growth),
            false => Err("its function would be too large; raise `function-size`"),
        };
        if let Err(reason) = verdict {
            context.missed(&module[func], loc, format!("the loop is not copied: {reason}"));
            is_covered[this] = false;
            continue;
        }
        context.done(&module[func], loc, "copied the loop for the cases of its variables");
        versions.emit(module, body);
        (total, changed) = (total + growth, true);
    }
    if changed {
        repair_ssa(body);
    }
    changed
}

/// An edge whose target has yet to be chosen: its unlikelihood, the copy that it leaves (if any), its block and index.
type Pending = Reverse<(u32, Option<usize>, Block, usize)>;

/// The copies of one loop's blocks.
struct Versions<'a> {
    known: &'a Known<'a>,
    /// The locals whose case is worth knowing at the start of a block.
    wanted: FxHashSet<(Block, Local)>,
    copies: IndexSet<(Block, Cases), FxBuildHasher>,
    /// The copy that each edge leads to, if it stays in the loop or enters it.
    targets: Vec<(CopiedEdge, usize)>,
}

/// The copy that an edge leaves, if any, then that block's original and the edge's position in its terminator.
type CopiedEdge = (Option<usize>, Block, usize);

/// How the case of a local becomes known along an edge.
enum Evidence {
    /// It is built from, or was matched into, these fields.
    Fields(Values),
    /// It is a copy of this local, whose case the context holds.
    Same(Local),
    /// The edge is the arm for its case.
    Arm,
}

impl<'a> Versions<'a> {
    fn plan(body: &Body, cfg: &Cfg, known: &'a Known<'a>, loops: &Loops, this: Loop) -> Self {
        let mut versions =
            Self { known, wanted: wanted(body, cfg, loops, this), copies: IndexSet::default(), targets: Vec::new() };
        let entries = cfg.predecessors(loops.header(this)).iter().filter(|&&from| !loops.contains(this, from));
        let mut pending: BinaryHeap<Pending> = entries.map(|&from| Reverse((0, None, from, 0))).collect();
        let mut copies_of = FxHashMap::<Block, Vec<usize>>::default();
        while let Some(Reverse((cost, from, block, index))) = pending.pop() {
            let Some(target) = body[block].terminator.edges().nth(index).map(|edge| edge.block) else { continue };
            if !loops.contains(this, target) {
                continue;
            }
            let mut cases = versions.cases_after(body, from, block, index);
            let existing = copies_of.entry(target).or_default();
            if cfg.predecessors(target).len() > 1 && existing.len() >= MAX_VERSIONS {
                let assumed = existing.iter().map(|&copy| &versions.copies[copy].1);
                let compatible = assumed.filter(|assumed| assumed.iter().all(|fact| cases.contains(fact)));
                cases = compatible.max_by_key(|assumed| assumed.len()).cloned().unwrap_or_default();
            }
            let (copy, is_new) = versions.copies.insert_full((target, cases));
            versions.targets.push(((from, block, index), copy));
            if is_new {
                existing.push(copy);
                let decided = versions.decided(body, copy);
                let edges = (0..body[target].terminator.edges().count())
                    .filter(|&edge| decided.is_none_or(|only| only == edge));
                let step = |edge| u32::from(decided.is_none() && is_unlikely(known, &body[target].terminator, edge));
                pending.extend(edges.map(|edge| Reverse((cost + step(edge), Some(copy), target, edge))));
            }
        }
        versions
    }

    fn cases(&self, copy: Option<usize>) -> &[(Local, Case)] {
        copy.map_or(&[], |copy| &self.copies[copy].1)
    }

    fn case(&self, copy: Option<usize>, value: Value) -> Option<Case> {
        self.cases(copy).iter().find(|&&(local, _)| value == local.into()).map(|&(_, case)| case)
    }

    /// The index of the edge that the match at the end of a copy must take.
    fn decided(&self, body: &Body, copy: usize) -> Option<usize> {
        let Terminator::Match { value, arms, .. } = &body[self.copies[copy].0].terminator else { return None };
        let case = self.case(Some(copy), *value)?;
        Some(arms.iter().position(|&(arm, _)| arm == case).unwrap_or(arms.len()))
    }

    /// The cases that an edge newly shows.
    fn learned(&self, body: &Body, from: Option<usize>, block: Block, index: usize) -> Vec<(Local, Case, Evidence)> {
        match &body[block].terminator {
            Terminator::Jump(edge) => {
                let passed = body[edge.block].params.iter().zip(&edge.args);
                let learn = |(&param, &arg): (&Local, &Value)| match self.known.construction(arg, block) {
                    Some(built) => Some((param, self.known.case(arg, block)?, Evidence::Fields(built.args))),
                    None => Some((param, self.case(from, arg)?, Evidence::Same(arg.local()?))),
                };
                passed.filter(|&(&param, _)| self.wanted.contains(&(edge.block, param))).filter_map(learn).collect()
            }
            &Terminator::Match { value: value @ Value::Local(local), ref arms, .. }
                if self.case(from, value).is_none() =>
            {
                arms.get(index).map(|&(case, _)| (local, case, Evidence::Arm)).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn cases_after(&self, body: &Body, from: Option<usize>, block: Block, index: usize) -> Cases {
        let target = body[block].terminator.edges().nth(index).map_or(block, |edge| edge.block);
        let kept = self.cases(from).iter().copied().filter(|(local, _)| !body[target].params.contains(local));
        let learned = self.learned(body, from, block, index).into_iter().map(|(local, case, _)| (local, case));
        let mut cases: Cases =
            kept.chain(learned).filter(|&(local, _)| self.wanted.contains(&(target, local))).collect();
        cases.sort_unstable();
        cases
    }

    fn decides_a_match(&self, body: &Body) -> bool {
        (0..self.copies.len()).any(|copy| self.decided(body, copy).is_some())
    }

    fn originals(&self) -> impl Iterator<Item = &Block> {
        self.copies.iter().map(|(block, _)| block)
    }

    /// Adds the copies, without renaming. The fields of each known case are variables too.
    fn emit(&self, module: &Module, body: &mut Body) {
        let mut variables = FxHashMap::<(Local, Case), Vec<Local>>::default();
        let mut fields_of = |body: &mut Body, local: Local, case: Case| {
            let (types, name) = (module.case_fields(body[local].ty, case).unwrap_or_default(), body[local].name);
            variables
                .entry((local, case))
                .or_insert_with(|| types.iter().map(|&ty| body.add_local(ty, name)).collect())
                .clone()
        };
        let values = |locals: Vec<Local>| locals.into_iter().map(Value::Local);
        let blocks = copy_blocks(body, self.originals());
        for (copy, (&original, &block)) in self.originals().zip(&blocks).enumerate() {
            if let (Some(index), Terminator::Match { value, arms, .. }) =
                (self.decided(body, copy), &body[original].terminator)
            {
                let (arm, local) = (arms.get(index).map(|&(case, _)| case), value.local());
                let target = body[original].terminator.edges().nth(index).map_or(original, |edge| edge.block);
                let fields = local.zip(arm).map(|(local, case)| fields_of(body, local, case));
                body[block].terminator = jump(target, values(fields.unwrap_or_default()));
            }
        }
        for &((from, original, index), copy) in &self.targets {
            let (source, target) = (from.map_or(original, |from| blocks[from]), self.copies[copy].0);
            let position = if matches!(body[source].terminator, Terminator::Jump(_)) { 0 } else { index };
            // The edge lands in a block that takes the target's arguments, and the next sets all the fields at once.
            let (landing, setting) = (body.add_block(), body.add_block());
            let received: Vec<Value> = body[target]
                .params
                .clone()
                .into_iter()
                .map(|p| body.add_param(landing, body[p].ty, body[p].name).into())
                .collect();
            let mut sources = Vec::new();
            for (local, case, evidence) in self.learned(body, from, original, index) {
                let set = fields_of(body, local, case);
                body[setting].params.extend(set);
                match evidence {
                    Evidence::Fields(fields) => sources.extend(fields),
                    Evidence::Same(other) => sources.extend(values(fields_of(body, other, case))),
                    Evidence::Arm => sources.extend(&received),
                }
            }
            body[landing].terminator = jump(setting, sources);
            body[setting].terminator = Terminator::Jump(Edge::new(blocks[copy], received));
            body[source].terminator.edges_mut().skip(position).take(1).for_each(|edge| edge.block = landing);
        }
    }
}

/// The locals whose case at the start of a block would decide a later match in the loop.
fn wanted(body: &Body, cfg: &Cfg, loops: &Loops, this: Loop) -> FxHashSet<(Block, Local)> {
    let subject = |&block: &Block| match body[block].terminator {
        Terminator::Match { value, .. } => Some((block, value)),
        _ => None,
    };
    let mut work: Vec<(Block, Value)> = loops.blocks(this).iter().filter_map(subject).collect();
    let mut wanted = FxHashSet::default();
    while let Some((block, value)) = work.pop() {
        let Value::Local(local) = value else { continue };
        if body[block].insts.iter().any(|inst| inst.result == Some(local)) || !wanted.insert((block, local)) {
            continue;
        }
        let position = body[block].params.iter().position(|&param| param == local);
        for &from in cfg.predecessors(block).iter().filter(|&&from| loops.contains(this, from)) {
            match (position, &body[from].terminator) {
                (None, _) => work.push((from, value)),
                (Some(position), Terminator::Jump(edge)) => work.push((from, edge.args[position])),
                (Some(_), _) => {}
            }
        }
    }
    wanted
}

fn is_unlikely(known: &Known, terminator: &Terminator, edge: usize) -> bool {
    use CompareOp::*;
    match terminator {
        Terminator::Branch { condition, .. } => known.definition(*condition).is_some_and(|test| {
            let overflows = [SAddOverflows, SSubOverflows, SMulOverflows, UAddOverflows, USubOverflows, UMulOverflows];
            edge == 0 && overflows.map(Op::Compare).contains(&test.op)
        }),
        Terminator::Match { .. } | Terminator::Call(_) => edge > 0,
        _ => false,
    }
}
