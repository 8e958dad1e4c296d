//! Which thunks are sure to be forced before anything that must come first.
//!
//! A binding is *strict* if every path from its definition forces it, or hands it to a strict binding, before any effect in
//! its class's [barrier](Latent::barrier). A capture of a strict thunk counts, if that thunk's function is strict in it.
//!
//! A path that goes round a loop or a recursion for ever forces nothing. That is harmless if the thunk can at worst
//! diverge too, or is movable, so such bindings are strict until a path shows otherwise. The others must be shown strict.
//!
//! A thunk that builds a large value also waits for any call that may allocate much. A recursion that made one at each
//! level, and forced it on the way back, would otherwise hold all their values at once.

use groat_ir::{Block, Body, Callee, Continuation, Func, Inst, Loc, Local, Module, Op, Terminator, TypeKind, Value};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Binding;
use super::effects::Latent;
use crate::analysis::flow::{Class, Flow};
use crate::analysis::{Effects, Graph};
use crate::context::{Budgets, Context};

/// Why a binding is not strict.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Doubt {
    Unforced,
    Crosses(Effects),
    Caught,
    Bulky,
    Far,
    Cyclic,
}

struct Entry {
    /// Where the search starts: a block, and the position of an instruction in it.
    start: (Block, usize),
    /// The location of the `lazy` instruction, if it is the result of one.
    made: Option<Loc>,
    doubt: Option<Doubt>,
    /// The bindings whose searches have asked about this one.
    dependents: Vec<usize>,
    /// Those that its own last search asked about.
    asked: Vec<usize>,
}

pub(super) struct Demand(IndexMap<Binding, Entry, FxBuildHasher>);

impl Demand {
    pub(super) fn new(module: &Module, budgets: &Budgets, flow: &Flow) -> Self {
        let mut bindings = IndexMap::default();
        for (func, body) in flow.bodies(module) {
            let mut add = |local: Local, start, made, doubt| {
                if matches!(module.kind(body[local].ty), TypeKind::Lazy(_)) {
                    bindings.insert(
                        (func, local),
                        Entry { start, made, doubt: Some(doubt), dependents: Vec::new(), asked: Vec::new() },
                    );
                }
            };
            for block in flow.blocks(func) {
                body[block].params.iter().for_each(|&param| add(param, (block, 0), None, Doubt::Unforced));
                for (next, inst) in (1..).zip(&body[block].insts) {
                    if let (Op::Lazy(..), Some(thunk)) = (inst.op, inst.result) {
                        add(
                            thunk,
                            (block, next),
                            Some(inst.loc),
                            if inst.rec { Doubt::Cyclic } else { Doubt::Unforced },
                        );
                    }
                }
            }
        }
        let (mut demand, latent) = (Self(bindings), Latent::new(module, flow));
        for assumed in [false, true] {
            demand.solve(module, flow, &latent, assumed, budgets.search_length);
        }
        demand
    }

    /// Finds the bindings that may be assumed strict, or else the others. Each changes its answer at most once.
    fn solve(&mut self, module: &Module, flow: &Flow, latent: &Latent, assumed: bool, fuel: usize) {
        let takes_part = |(&(func, local), entry): (&Binding, &Entry)| {
            entry.doubt != Some(Doubt::Cyclic)
                && latent.barrier(flow.local(func, local)).any(Effects::DIVERGES) != assumed
        };
        let mut undecided: Vec<bool> = self.0.iter().map(takes_part).collect();
        let mut work: Vec<usize> = (0..undecided.len()).filter(|&index| undecided[index]).collect();
        work.iter().filter(|_| assumed).for_each(|&index| self.0[index].doubt = None);
        while let Some(index) = work.pop() {
            let Some((&(func, thunk), entry)) = self.0.get_index(index).filter(|_| undecided[index]) else { continue };
            let Some(body) = &module[func].body else { continue };
            let (class, start, asked) = (flow.local(func, thunk), entry.start, Vec::new());
            let mut search = Search { module, flow, latent, demand: self, func, body, thunk, class, asked };
            let doubt = search.run(start, fuel).err();
            let asked = search.asked;
            asked.iter().for_each(|&other| self.0[other].dependents.push(index));
            (self.0[index].doubt, self.0[index].asked) = (doubt, asked);
            if doubt.is_none() != assumed {
                undecided[index] = false;
                let mut dependents = std::mem::take(&mut self.0[index].dependents);
                dependents.sort_unstable();
                dependents.dedup();
                work.extend(dependents);
            }
        }
    }

    pub(super) fn is_strict(&self, binding: Binding) -> bool {
        self.0.get(&binding).is_some_and(|entry| entry.doubt.is_none())
    }

    pub(super) fn explain(&self, module: &Module, context: &mut Context) {
        // A search that was cut short is also why those that relied on it found no force.
        let mut relied_on = Graph::new(self.0.len());
        for (index, entry) in self.0.values().enumerate().filter(|(_, entry)| entry.doubt == Some(Doubt::Unforced)) {
            entry.asked.iter().for_each(|&other| relied_on.add_edge(other, index));
        }
        let is_far = relied_on.reached((0..self.0.len()).filter(|&index| self.0[index].doubt == Some(Doubt::Far)));
        for ((&(func, _), entry), is_far) in self.0.iter().zip(is_far) {
            let (Some(loc), Some(doubt)) = (entry.made, entry.doubt) else { continue };
            let reason = match if is_far { Doubt::Far } else { doubt } {
                Doubt::Unforced => "some path may not force it",
                Doubt::Crosses(effects) if effects.any(Effects::IO) => "input or output may come before it is forced",
                Doubt::Crosses(effects) if effects.any(Effects::TRAPS | Effects::THROWS) => {
                    "a trap or an exception may come before it is forced"
                }
                Doubt::Crosses(Effects::DIVERGES) => {
                    "it is not `movable`, and an endless loop may come before it is forced"
                }
                Doubt::Crosses(_) => "mutable memory may be used before it is forced",
                Doubt::Caught => "it may throw to a handler that does not cover the place where it is made",
                Doubt::Bulky => {
                    "its value may be large, and would stay alive during a call that comes before the force"
                }
                Doubt::Far => "any force is further from where it is made than the budget `search-length`",
                Doubt::Cyclic => "it is part of a `rec` group",
            };
            let cheap = "it is not known to be total and within the budget `speculation-size`";
            context.missed(&module[func], loc, format!("this thunk stays, because {reason}, and {cheap}"));
        }
    }
}

/// Follows every path from the definition of one binding.
struct Search<'a> {
    module: &'a Module,
    flow: &'a Flow,
    latent: &'a Latent<'a>,
    demand: &'a Demand,
    func: Func,
    body: &'a Body,
    thunk: Local,
    class: Class,
    asked: Vec<usize>,
}

impl Search<'_> {
    fn run(&mut self, start: (Block, usize), mut fuel: usize) -> Result<(), Doubt> {
        let body = self.body;
        let (mut work, mut seen) = (vec![start], FxHashSet::default());
        let mut spend = || fuel.checked_sub(1).map(|left| fuel = left).ok_or(Doubt::Far);
        'paths: while let Some((block, first)) = work.pop() {
            for inst in &body[block].insts[first..] {
                spend()?;
                if self.is_forced_by(inst) {
                    continue 'paths;
                }
                self.cross(Effects::of(self.module, inst))?;
            }
            if self.ends_by_forcing(block)? {
                continue;
            }
            for edge in body[block].terminator.edges().filter(|edge| self.flow.can_run(self.func, edge.block)) {
                spend()?;
                if edge.block == start.0 {
                    return Err(Doubt::Unforced);
                }
                if edge.block <= block {
                    self.cross(Effects::DIVERGES)?;
                }
                work.extend(seen.insert(edge.block).then_some((edge.block, 0)));
            }
        }
        Ok(())
    }

    fn cross(&self, effects: Effects) -> Result<(), Doubt> {
        match effects & self.latent.barrier(self.class) {
            Effects::NONE => Ok(()),
            crossed => Err(Doubt::Crosses(crossed)),
        }
    }

    fn is_strict(&mut self, binding: Binding) -> bool {
        self.asked.extend(self.demand.0.get_index_of(&binding));
        self.demand.is_strict(binding)
    }

    /// Whether the thunk is among `args`, and goes to a strict one of the `params` of a block of `func`.
    fn is_handed_on(&mut self, args: &[Value], func: Func, params: &[Local]) -> bool {
        args.iter().zip(params).any(|(&arg, &param)| arg == self.thunk.into() && self.is_strict((func, param)))
    }

    fn is_passed(&mut self, args: &[Value], callee: Func) -> bool {
        self.module[callee].body.as_ref().is_some_and(|code| self.is_handed_on(args, callee, code.params()))
    }

    fn is_forced_by(&mut self, inst: &Inst) -> bool {
        let (Op::Lazy(function, _), Some(outer)) = (inst.op, inst.result) else { return false };
        self.is_passed(&inst.args, function.func) && self.is_strict((self.func, outer))
    }

    /// Whether the terminator of `block` forces the thunk. If not, the search goes on along its edges.
    fn ends_by_forcing(&mut self, block: Block) -> Result<bool, Doubt> {
        let body = self.body;
        #[deny(clippy::wildcard_enum_match_arm)]
        match &body[block].terminator {
            Terminator::Jump(edge) => Ok(self.is_handed_on(&edge.args, self.func, &body[edge.block].params)),
            Terminator::Branch { .. } | Terminator::Switch { .. } | Terminator::Match { .. } => Ok(false),
            Terminator::Return(_) | Terminator::Throw(_) | Terminator::Trap(_) => Err(Doubt::Unforced),
            Terminator::Call(call) => {
                let forces = match call.callee {
                    Callee::Force(forced) => forced == self.thunk.into(),
                    Callee::Direct(callee) => self.is_passed(&call.args, callee.func),
                    Callee::Closure(_) => false,
                };
                let caught = matches!(call.continuation, Continuation::Next { handler: Some(_), .. });
                let effects = || self.latent.call(self.func, body, block, self.class);
                match call.continuation {
                    _ if forces && caught && self.latent.may_throw(self.class) => Err(Doubt::Caught),
                    _ if forces => Ok(true),
                    Continuation::Tail => Err(Doubt::Unforced),
                    _ if self.latent.bulky[self.class] && effects().is_bulky() => Err(Doubt::Bulky),
                    _ if caught => self.cross(effects().without(Effects::THROWS)).map(|()| false),
                    _ => self.cross(effects()).map(|()| false),
                }
            }
            _ => unreachable!("Groat's crates have one version"),
        }
    }
}
