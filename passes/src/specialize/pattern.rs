//! What a caller knows about an argument, as far as the callee cares.

use groat_ir::{Block, Body, ConstKind, Constant, Literal, Module, Op, Type, Value};

use super::interest::{Interest, Interests};
use crate::analysis::{Known, TypeFacts};

/// How many values are looked at in one argument, and how deep.
const MAX_VISITS: usize = 512;
const MAX_DEPTH: usize = 24;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Pattern {
    Any(Type),
    Literal(Literal),
    Named(Constant),
    Built(Op, Type, Vec<Pattern>),
}

impl Pattern {
    /// Itself and all within it.
    pub(super) fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let node = stack.pop()?;
            if let Self::Built(_, _, parts) = node {
                stack.extend(parts.iter().rev());
            }
            Some(node)
        })
    }

    pub(super) fn is_any(&self) -> bool {
        matches!(self, Self::Any(_))
    }

    /// Whether building it anew would allocate, so that the copy is passed the original as well as the parts.
    pub(super) fn needs_original(&self) -> bool {
        matches!(*self, Self::Built(op, ty, _) if (op.allocates(1) || ty == Type::DYN) && self.nodes().any(Self::is_any))
    }
}

/// How much of what is known goes into a pattern.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Everything,
    /// Nothing of which a recursion could make ever more: no numbers, and nothing that can hold its own type.
    Bounded,
}

/// Reads patterns off the arguments of the call that ends `block`.
pub(super) struct Reader<'a> {
    pub(super) module: &'a Module,
    pub(super) body: &'a Body,
    pub(super) known: &'a Known<'a>,
    pub(super) interests: &'a Interests,
    pub(super) types: &'a mut TypeFacts,
    pub(super) block: Block,
    pub(super) reach: Reach,
}

/// The state of the walk over one argument.
struct Walk<'a> {
    interest: Interest,
    visits: usize,
    /// The types of the values round the current one.
    enclosing: Vec<Type>,
    passed: &'a mut Vec<Value>,
}

impl Reader<'_> {
    /// The pattern of `value`. Adds to `passed` the values that a copy takes in its place.
    pub(super) fn read(&mut self, value: Value, interest: Interest, passed: &mut Vec<Value>) -> Pattern {
        self.visit(value, &mut Walk { interest, visits: 0, enclosing: Vec::new(), passed })
    }

    fn visit(&mut self, value: Value, walk: &mut Walk) -> Pattern {
        let ty = self.module.type_of(self.body, value);
        let start = walk.passed.len();
        walk.visits += 1;
        let in_reach =
            walk.visits <= MAX_VISITS && walk.enclosing.len() < MAX_DEPTH && walk.interest != Interest::default();
        let pattern = if in_reach { self.describe(value, ty, walk) } else { None };
        if !matches!(pattern, Some(Pattern::Built(..))) {
            walk.passed.truncate(start);
        }
        let pattern = pattern.unwrap_or(Pattern::Any(ty));
        if pattern.is_any() || pattern.needs_original() {
            walk.passed.push(value);
        }
        pattern
    }

    fn describe(&mut self, value: Value, ty: Type, walk: &mut Walk) -> Option<Pattern> {
        let is_wanted = self.interests.includes(walk.interest, ty);
        if ty.is_scalar() {
            let literal = self
                .module
                .as_literal(value)
                .filter(|_| is_wanted && (ty == Type::BOOL || self.reach == Reach::Everything))?;
            return Some(Pattern::Literal(literal));
        }
        // To copy a function for each node of a recursive type that a test has looked at would unroll every traversal.
        let is_direct =
            value.constant().is_some() || self.known.definition(value).is_some_and(|def| def.op.is_constant());
        let built = self.known.construction(value, self.block).filter(|built| built.op != Op::SliceOf)?;
        let is_code = matches!(built.op, Op::Closure(_));
        let nests = if is_code {
            self.reach == Reach::Bounded
                && built.args.iter().any(|&capture| self.module.type_of(self.body, capture) == ty)
        } else {
            let may_repeat = self.reach == Reach::Bounded || !is_direct || walk.enclosing.contains(&ty);
            may_repeat && self.types.is_recursive(self.module, ty)
        };
        if nests || self.reach == Reach::Bounded && walk.enclosing.contains(&ty) {
            return None;
        }
        let outer = walk.interest;
        walk.enclosing.push(ty);
        let mut parts = Vec::new();
        for (position, &part) in built.args.iter().enumerate() {
            // What matters in a capture is up to the closure's own function.
            if let Op::Closure(code) = built.op {
                walk.interest = if is_wanted { self.interests.of(code.func, position) } else { Interest::default() };
            }
            parts.push(self.visit(part, walk));
        }
        walk.enclosing.pop();
        walk.interest = outer;
        if !is_wanted && parts.iter().all(Pattern::is_any) {
            return None;
        }
        match value.constant().map(|constant| self.module.const_kind(constant)) {
            Some(&ConstKind::Named(constant, _)) => Some(Pattern::Named(constant)),
            _ => Some(Pattern::Built(built.op, ty, parts)),
        }
    }
}
