//! What is known of a value at a place in a body: how it was computed, and what the tests that lead there showed.

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Block, Body, Call, Callee, Case, Cfg, Const, ConstKind, Continuation, Inst, Literal, Local, Module, Op, Terminator,
    Value, Values,
};

/// An operation with its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Construction {
    pub(crate) op: Op,
    pub(crate) args: Values,
}

#[derive(Clone)]
enum Fact {
    Built(Construction),
    Equals(Literal),
}

/// Tells the twins of one run of `specialize` from other selects. See Note: twins, there.
///
/// It holds their condition: a constant `false` that was declared for that run, and that no other code can mention.
#[derive(Clone, Copy, Default)]
pub(crate) struct Twins(pub(crate) Option<Const>);

impl Twins {
    pub(crate) fn include(self, inst: &Inst) -> bool {
        inst.op == Op::Select && self.0.is_some_and(|condition| inst.args[0] == condition.into())
    }
}

/// What is known of the values of a body in normal form.
pub(crate) struct Known<'a> {
    module: &'a Module,
    cfg: &'a Cfg,
    twins: Twins,
    definitions: SecondaryMap<Local, Option<Construction>>,
    /// What holds in a block and those that it dominates, in the order of the blocks.
    facts: SecondaryMap<Local, Vec<(Block, Fact)>>,
}

impl<'a> Known<'a> {
    /// Knows nothing yet. Show it the blocks in order, through `enter` and `define`.
    pub(crate) fn empty(module: &'a Module, body: &Body, cfg: &'a Cfg, twins: Twins) -> Self {
        let locals = body.locals().len();
        let (definitions, facts) = (SecondaryMap::with_capacity(locals), SecondaryMap::with_capacity(locals));
        Self { module, cfg, twins, definitions, facts }
    }

    /// Knows a whole body. Its answers hold at the end of a block.
    pub(crate) fn new(module: &'a Module, body: &Body, cfg: &'a Cfg) -> Self {
        Self::with_twins(module, body, cfg, Twins::default())
    }

    pub(crate) fn with_twins(module: &'a Module, body: &Body, cfg: &'a Cfg, twins: Twins) -> Self {
        let mut known = Self::empty(module, body, cfg, twins);
        for &block in cfg.preorder() {
            known.enter(body, block);
            body[block].insts.iter().for_each(|inst| known.define(inst, block));
        }
        known
    }

    /// Learns from the one edge into `block`.
    pub(crate) fn enter(&mut self, body: &Body, block: Block) {
        let &[from] = self.cfg.predecessors(block) else { return };
        let built = |op| Fact::Built(Construction { op, args: body[block].params.iter().map(|&p| p.into()).collect() });
        let (value, fact) = match &body[from].terminator {
            Terminator::Branch { condition, then, .. } => (condition, Some(Fact::Equals((then.block == block).into()))),
            Terminator::Switch { value, arms, .. } => {
                let width = self.module.type_of(body, *value).int_width();
                (value, arm_to(arms, block).zip(width).map(|(number, width)| Fact::Equals(Literal::Int(width, number))))
            }
            Terminator::Match { value, arms, .. } => (value, arm_to(arms, block).map(|case| built(Op::Make(case)))),
            Terminator::Call(Call {
                callee: Callee::Force(thunk),
                continuation: Continuation::Next { next, .. },
                ..
            }) => (thunk, (next.block == block).then(|| built(Op::Ready))),
            _ => return,
        };
        if let (&Value::Local(local), Some(fact)) = (value, fact) {
            self.facts[local].push((block, fact));
        }
    }

    /// Learns from an instruction of `block`.
    pub(crate) fn define(&mut self, inst: &Inst, block: Block) {
        let Some(result) = inst.result else { return };
        self.definitions[result] = match (inst.op, &inst.args[..]) {
            (_, &[_, rebuilt, _]) if self.twins.include(inst) => self.construction(rebuilt, block),
            _ => Some(Construction { op: inst.op, args: inst.args.clone() }),
        };
        if let (Op::Unbox, &[Value::Local(boxed)]) = (inst.op, &inst.args[..]) {
            let args = Values::from([result.into()]);
            self.facts[boxed].push((block, Fact::Built(Construction { op: Op::Box, args })));
        }
    }

    /// The instruction that computed `value`.
    pub(crate) fn definition(&self, value: Value) -> Option<&Construction> {
        self.definitions[value.local()?].as_ref()
    }

    /// A [constant operation](Op::is_constant) that would give `value`, from operands that are in scope in `block`.
    pub(crate) fn construction(&self, value: Value, block: Block) -> Option<Construction> {
        match value {
            Value::Const(constant) => match self.module.const_kind(unnamed(self.module, constant)) {
                ConstKind::Build(op, parts) if op.is_constant() => {
                    Some(Construction { op: *op, args: parts.iter().map(|&part| part.into()).collect() })
                }
                _ => None,
            },
            Value::Local(local) => match (self.fact(local, block), &self.definitions[local]) {
                (_, Some(built)) if built.op.is_constant() => Some(built.clone()),
                (Some(Fact::Built(built)), _) => Some(built.clone()),
                _ => None,
            },
        }
    }

    /// The case that an enum or a `dyn` is in, in `block`.
    pub(crate) fn case(&self, value: Value, block: Block) -> Option<Case> {
        if let Op::Make(case) = self.construction(value, block)?.op { Some(case) } else { None }
    }

    /// The literal that `value` equals in `block`.
    pub(crate) fn literal(&self, value: Value, block: Block) -> Option<Literal> {
        match value {
            Value::Const(constant) => self.module.as_literal(unnamed(self.module, constant).into()),
            Value::Local(local) => match self.fact(local, block)? {
                Fact::Equals(literal) => Some(*literal),
                Fact::Built(_) => None,
            },
        }
    }

    /// The result of taking `whole` apart by `Unbox` or `Field`, if it is in scope in `block`.
    pub(crate) fn project(&self, op: Op, whole: Value, block: Block) -> Option<Value> {
        let position = match op {
            Op::Unbox => 0,
            Op::Field(position) => position as usize,
            _ => return None,
        };
        match whole {
            Value::Const(constant) => match self.module.const_kind(unnamed(self.module, constant)) {
                ConstKind::Build(_, parts) => Some(parts[position].into()),
                _ => None,
            },
            Value::Local(_) => Some(self.construction(whole, block)?.args[position]),
        }
    }

    fn fact(&self, local: Local, block: Block) -> Option<&Fact> {
        let facts = &self.facts[local];
        let before = facts.partition_point(|&(from, _)| self.cfg.position(from) <= self.cfg.position(block));
        facts[..before].last().filter(|&&(from, _)| self.cfg.dominates(from, block)).map(|(_, fact)| fact)
    }
}

/// The key of the arm that leads to `block`. In normal form the targets mostly ascend, which keeps this logarithmic.
fn arm_to<K: Copy>(arms: &[(K, groat_ir::Edge)], block: Block) -> Option<K> {
    let found = arms.binary_search_by_key(&block, |(_, edge)| edge.block).ok();
    found.or_else(|| arms.iter().position(|(_, edge)| edge.block == block)).map(|arm| arms[arm].0)
}

/// The value behind any names. A cycle of constants always passes through a constructor.
///
/// An object keeps its own name: that is its identity, and what it started with is not what it holds.
pub(crate) fn unnamed(module: &Module, mut constant: Const) -> Const {
    while let &ConstKind::Named(named, _) = module.const_kind(constant)
        && let Some(value) = module[named].value
        && !matches!(module.const_kind(value), ConstKind::Build(op, _) if op.is_static_object())
    {
        constant = value;
    }
    constant
}
