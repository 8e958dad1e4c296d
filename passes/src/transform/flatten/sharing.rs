//! Which classes have values that may be kept in several slots of the heap at once.
//!
//! This only weighs a choice, so it may err either way. A value is *kept* if it may be stored, or passed on to a slot
//! that is kept. It is shared if it is kept after being read from somewhere else, or kept twice, or kept by a loop that
//! did not make it.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Callee, Cfg, Continuation, Func, Local, Module, Op, Terminator, Value};

use crate::analysis::Graph;
use crate::analysis::flow::{Class, Flow};

/// The node that stands for the heap.
const HEAP: usize = 0;

/// A value going to a slot.
struct Move {
    class: Class,
    /// The node of the local. A constant has none.
    from: Option<usize>,
    to: usize,
    /// Whether the value is still held elsewhere, or this move can repeat it.
    copies: bool,
}

struct Moves<'a> {
    module: &'a Module,
    flow: &'a Flow,
    /// For each function, its first node: those of its results come first, then those of its locals.
    first: SecondaryMap<Func, usize>,
    moves: Vec<Move>,
    /// The edges from each slot to those whose values it receives.
    receives: Graph,
    /// The classes with which arrays are filled, and those that loops store into arrays.
    fills: Vec<Class>,
    overwritten: SecondaryMap<Class, bool>,
}

pub(super) fn shared_classes(module: &Module, flow: &Flow) -> Vec<Class> {
    let mut first = SecondaryMap::new();
    let mut count = HEAP + 1;
    for (func, body) in flow.bodies(module) {
        first[func] = count;
        count += module[func].results.len() + body.locals().len();
    }
    let (moves, fills, overwritten) = Default::default();
    let mut all = Moves { module, flow, first, moves, receives: Graph::new(count), fills, overwritten };
    flow.bodies(module).for_each(|(func, body)| all.add_function(func, body));

    let kept = all.receives.reached([HEAP]);
    let mut moved = vec![false; count];
    let mut repeats = |step: &Move| step.from.is_none_or(|from| std::mem::replace(&mut moved[from], true));
    let copied = all.moves.iter().filter(|step| kept[step.to] && (step.copies || repeats(step))).map(|step| step.class);
    // An array that a loop goes on to overwrite was only filled because it had to start with something.
    copied.chain(all.fills.iter().copied().filter(|&class| !all.overwritten[class])).collect()
}

/// For each block, the innermost loop header that dominates it, or else the entry.
fn headers(body: &Body) -> SecondaryMap<Block, Block> {
    let cfg = Cfg::new(body);
    let mut headers = SecondaryMap::with_default(Block::ENTRY);
    for &block in cfg.preorder() {
        let above = cfg.immediate_dominator(block).filter(|_| !cfg.is_header(block));
        headers[block] = above.map_or(block, |above| headers[above]);
    }
    headers
}

impl Moves<'_> {
    fn local(&self, func: Func, local: Local) -> usize {
        self.first[func] + self.module[func].results.len() + local.index()
    }

    fn add_function(&mut self, func: Func, body: &Body) {
        let headers = headers(body);
        // For each local that holds a value of its own, the header under which it gets it.
        let mut owned = SecondaryMap::<Local, Option<Block>>::new();
        body.params().iter().for_each(|&param| owned[param] = Some(Block::ENTRY));
        for block in self.flow.blocks(func) {
            let mut targets = Vec::new();
            for inst in &body[block].insts {
                let result = inst.result.filter(|_| inst.op.is_constant() || inst.op == Op::Select);
                result.into_iter().for_each(|result| owned[result] = Some(headers[block]));
                targets.extend((0..inst.args.len()).map(|position| match (inst.op, result) {
                    (Op::Pack | Op::Make(_), Some(result)) => Target::Slot(self.local(func, result)),
                    (Op::Select, Some(result)) if position == 1 => Target::Slot(self.local(func, result)),
                    (Op::NewArray, _) | (Op::Fill, _) if position > 0 => Target::Fill,
                    (Op::Store, _) if position > 0 => Target::Element,
                    (Op::Set(_), _) if position > 0 => Target::Slot(HEAP),
                    (op, _) if op.allocates(1) && op != Op::Freeze => Target::Slot(HEAP),
                    _ => Target::Nowhere,
                }));
            }
            targets.extend(self.terminator_targets(func, body, block));
            for ((value, class), target) in body[block].operands().zip(self.flow.operands(func, block)).zip(targets) {
                let to = match target {
                    _ if class == Class::PLAIN => continue,
                    Target::Nowhere => continue,
                    Target::Fill => {
                        self.fills.push(class);
                        continue;
                    }
                    Target::Element => {
                        self.overwritten[class] |= headers[block] != Block::ENTRY;
                        HEAP
                    }
                    Target::Slot(to) => to,
                };
                let from = value.local().map(|local| self.local(func, local));
                from.into_iter().for_each(|from| self.receives.add_edge(to, from));
                let copies = !matches!(value, Value::Local(local) if owned[local] == Some(headers[block]));
                self.moves.push(Move { class, from, to, copies });
            }
            let receiver = match &body[block].terminator {
                Terminator::Jump(edge) => Some(edge.block),
                Terminator::Call(call) if !matches!(call.callee, Callee::Force(_)) => {
                    body[block].terminator.edges().next().map(|next| next.block)
                }
                _ => None,
            };
            if let Some(receiver) = receiver {
                body[receiver].params.iter().for_each(|&param| owned[param] = Some(headers[receiver]));
            }
        }
    }

    /// Where the operands of a terminator go. For a call, also notes where its results go.
    fn terminator_targets(&mut self, func: Func, body: &Body, block: Block) -> Vec<Target> {
        let locals = |func, locals: &[Local]| locals.iter().map(|&local| self.local(func, local)).collect::<Vec<_>>();
        let results = |func| (self.first[func]..).take(self.module[func].results.len()).collect::<Vec<_>>();
        let slots = match &body[block].terminator {
            Terminator::Jump(edge) => locals(func, &body[edge.block].params),
            Terminator::Return(_) => results(func),
            Terminator::Call(call) => {
                let Callee::Direct(callee) = call.callee else { return Vec::new() };
                let Some(code) = &self.module[callee.func].body else { return Vec::new() };
                let receivers = match &call.continuation {
                    Continuation::Tail => results(func),
                    Continuation::Next { next, .. } => locals(func, &body[next.block].params),
                };
                let (params, results) = (locals(callee.func, code.params()), results(callee.func));
                receivers.into_iter().zip(results).for_each(|(to, from)| self.receives.add_edge(to, from));
                params
            }
            _ => Vec::new(),
        };
        slots.into_iter().map(Target::Slot).collect()
    }
}

/// Where an operand goes.
enum Target {
    Nowhere,
    Slot(usize),
    /// One element of an array.
    Element,
    /// Many elements of an array.
    Fill,
}
