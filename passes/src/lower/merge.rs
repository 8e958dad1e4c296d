//! Merges the functions that have lowered to the same code.
//!
//! Copies of a generic function often do, as all boxes look alike. They differ only in their regions, so those are
//! merged too: accesses that the one function now makes for both must still be seen to overlap their users'.
//!
//! Callees are merged before their callers. Functions that call one another are left apart.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::Inlining;
use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::Lowering;
use super::graphs::{bottom_up, redirect, redirect_op, redirect_value};
use crate::lowered::{
    Aliasing, Body, Callee, Func, Function, Linkage, Local, Op, Program, Region, Scalar, Terminator, Value,
};

/// Equal rows of these mean equal code.
#[derive(PartialEq, Eq, Hash)]
enum Token {
    Attributes { cold: bool, noinline: bool },
    Scalar(Scalar),
    Region(Scalar, Aliasing),
    Op(Op),
    Value(Value),
    Number(u64),
    Jump,
    Branch,
    Switch,
    Return,
    TailCall,
    Unreachable,
    Edge,
    Block { cold: bool },
}

/// A function's code, in which its locals and regions are numbered as they appear.
struct Outline<'a> {
    program: &'a Program,
    /// The regions that have a meaning of their own, such as lengths. Merging one would slow every loop.
    fixed: &'a FxHashSet<Region>,
    locals: SecondaryMap<Local, usize>,
    defined: usize,
    regions: IndexSet<Region, FxBuildHasher>,
    tokens: Vec<Token>,
}

impl Lowering<'_> {
    pub(super) fn merge_functions(&mut self) {
        let program = &self.program;
        let fixed = self.words.values().copied().collect();
        let mut kept: Vec<Func> = program.functions.keys().collect();
        let (mut seen, mut regions) = (FxHashMap::default(), UnionFind::<usize>::new(program.regions.len()));
        for (func, _) in bottom_up(program) {
            let function = &program.functions[func];
            let (Linkage::Internal, Some(body)) = (&function.linkage, &function.body) else { continue };
            let itself = Func::new(kept.len());
            let (locals, defined, own, tokens) = Default::default();
            let mut outline = Outline { program, fixed: &fixed, locals, defined, regions: own, tokens };
            outline.function(function, body, &|other| if other == func { itself } else { kept[other.index()] });
            let (first, theirs) = seen.entry(outline.tokens).or_insert_with(|| (func, outline.regions.clone()));
            outline.regions.iter().zip(&*theirs).for_each(|(own, their)| _ = regions.union(their.index(), own.index()));
            kept[func.index()] = *first;
        }
        drop(seen);

        let program = &mut self.program;
        let bodies = program.functions.values_mut().flat_map(|function| &mut function.body);
        for inst in bodies.flat_map(|body| body.blocks.values_mut()).flat_map(|block| &mut block.insts) {
            if let Op::Load { region, .. } | Op::Store { region, .. } = &mut inst.op {
                *region = Region::new(regions.find_mut(region.index()));
            }
        }
        for func in program.functions.keys().filter(|&func| kept[func.index()] != func) {
            let name = std::mem::take(&mut program.functions[func].name);
            share_name(&mut program.functions[kept[func.index()]].name, &name);
        }
        let mut numbers = vec![Func::new(0); kept.len()];
        for (index, function) in std::mem::take(&mut program.functions).into_values().enumerate() {
            if kept[index].index() == index {
                numbers[index] = program.functions.push(function);
            }
        }
        let replace = |func: Func| numbers[kept[func.index()].index()];
        redirect(program, &replace);
        self.jobs.values_mut().for_each(|func| *func = replace(*func));
    }
}

/// Keeps the words that two names share, if any. The result then does not depend on which function came first.
fn share_name(name: &mut String, other: &str) {
    let shared: Vec<&str> = name.split('.').filter(|word| other.split('.').any(|theirs| theirs == *word)).collect();
    if !shared.is_empty() {
        *name = shared.join(".");
    }
}

impl Outline<'_> {
    fn function(&mut self, function: &Function, body: &Body, replace: &impl Fn(Func) -> Func) {
        let attributes = function.attributes;
        self.tokens.push(Token::Attributes { cold: attributes.cold, noinline: attributes.inlining == Inlining::Never });
        self.tokens.extend(function.signature.results.iter().copied().map(Token::Scalar));
        for block in body.blocks.values() {
            self.tokens.push(Token::Block { cold: block.cold });
            self.define(body, &block.params);
            for inst in &block.insts {
                self.op(inst.op.clone(), replace);
                self.define(body, &inst.results);
            }
            self.terminator(&block.terminator, replace);
        }
    }

    fn define(&mut self, body: &Body, locals: &[Local]) {
        for &local in locals {
            (self.locals[local], self.defined) = (self.defined, self.defined + 1);
            self.tokens.push(Token::Scalar(body.locals[local].scalar));
        }
    }

    fn renumber(&self, value: &mut Value) {
        if let Value::Local(local) = value {
            *local = Local::new(self.locals[*local]);
        }
    }

    fn op(&mut self, mut op: Op, replace: &impl Fn(Func) -> Func) {
        redirect_op(&mut op, replace);
        op.operands_mut().for_each(|operand| self.renumber(operand));
        if let Op::Load { region, .. } | Op::Store { region, .. } = &mut op
            && !self.fixed.contains(region)
        {
            let data = &self.program.regions[*region];
            self.tokens.push(Token::Region(data.scalar, data.aliasing));
            *region = Region::new(self.program.regions.len() + self.regions.insert_full(*region).0);
        }
        self.tokens.push(Token::Op(op));
    }

    fn values(&mut self, values: impl Iterator<Item = Value>, replace: &impl Fn(Func) -> Func) {
        for mut value in values {
            redirect_value(&mut value, replace);
            self.renumber(&mut value);
            self.tokens.push(Token::Value(value));
        }
    }

    fn terminator(&mut self, terminator: &Terminator, replace: &impl Fn(Func) -> Func) {
        self.tokens.push(match terminator {
            Terminator::Jump(_) => Token::Jump,
            Terminator::Branch(..) => Token::Branch,
            Terminator::Switch(..) => Token::Switch,
            Terminator::Return(_) => Token::Return,
            Terminator::TailCall(..) => Token::TailCall,
            Terminator::Unreachable => Token::Unreachable,
        });
        match terminator {
            Terminator::Switch(_, arms, _) => self.tokens.extend(arms.iter().map(|&(key, _)| Token::Number(key))),
            &Terminator::TailCall(Callee::Direct(func), _) => {
                self.tokens.push(Token::Number(replace(func).index() as u64))
            }
            _ => {}
        }
        self.values(terminator.operands(), replace);
        for edge in terminator.edges() {
            self.tokens.extend([Token::Edge, Token::Number(edge.block.index() as u64)]);
            self.values(edge.args.iter().copied(), replace);
        }
    }
}
