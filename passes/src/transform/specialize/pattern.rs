//! What a caller knows about an argument, as far as the callee cares.

use groat_ir::{Block, Body, ConstKind, Constant, Literal, Module, Op, Type, Value};

use super::interest::{Interest, Interests};
use crate::analysis::{Construction, Known, TypeFacts};

/// How many values are looked at in one argument, and how deep. Values share parts, so a whole one may be exponential.
const MAX_VISITS: usize = 512;
const MAX_DEPTH: usize = 24;

/// How many are looked at in all the arguments of a call. A copy has a parameter for each part, and would otherwise
/// multiply them at each step of a recursion.
pub(super) const MAX_CALL_VISITS: usize = 2 * MAX_VISITS;

pub(super) fn cut_short() -> String {
    format!("no copy knows more of an argument than {MAX_VISITS} values, nested {MAX_DEPTH} deep")
}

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

    /// Whether it is a closure, or a named constant, which is likely to hold some.
    pub(super) fn is_code(&self) -> bool {
        matches!(self, Self::Built(Op::Closure(_), ..) | Self::Named(_))
    }

    /// Whether building it anew would allocate, so that the copy is passed the original as well as the parts.
    pub(super) fn needs_original(&self) -> bool {
        let may_allocate = matches!(*self, Self::Built(op, ty, _) if op.allocates(1) || ty == Type::DYN);
        may_allocate && self.nodes().any(Self::is_any)
    }
}

/// How much of what is known goes into a pattern.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    Everything,
    /// What an earlier pattern had in the same place. Beyond that, nothing of which a recursion could make ever more:
    /// no numbers, and nothing that can hold its own type.
    Like(Option<&'a Pattern>),
}

impl<'a> Reach<'a> {
    /// The reach for the part at `position` of a value that is built by `op`.
    fn inside(self, op: Op, position: usize) -> Self {
        match self {
            Self::Like(Some(Pattern::Built(same, _, parts))) if *same == op => Self::Like(parts.get(position)),
            Self::Everything | Self::Like(Some(Pattern::Named(_))) => self,
            Self::Like(_) => Self::Like(None),
        }
    }

    fn allows(self, is_same: impl FnOnce(&Pattern) -> bool) -> bool {
        matches!(self, Self::Everything) || matches!(self, Self::Like(Some(earlier)) if is_same(earlier))
    }
}

/// Reads patterns off the arguments of the call that ends `block`.
pub(super) struct Reader<'a> {
    pub(super) module: &'a Module,
    pub(super) body: &'a Body,
    pub(super) known: &'a Known<'a>,
    pub(super) interests: &'a Interests,
    pub(super) types: &'a mut TypeFacts,
    pub(super) block: Block,
    /// Whether constructors of recursive types count. Each run in which they do could peel one more off a list.
    pub(super) enters_recursive_types: bool,
    pub(super) visits_left: usize,
    /// Whether a limit hid something that the callee has an interest in.
    pub(super) was_cut_short: bool,
}

/// The state of the walk over one argument.
struct Walk<'a> {
    visits_left: usize,
    /// The values round the current one.
    enclosing: Vec<(Value, Op, Type)>,
    passed: &'a mut Vec<Value>,
}

impl Reader<'_> {
    /// The pattern of `value`. Adds to `passed` the values that a copy takes in its place.
    pub(super) fn read(&mut self, value: Value, interest: Interest, reach: Reach, passed: &mut Vec<Value>) -> Pattern {
        let allowed = self.visits_left.min(MAX_VISITS);
        let mut walk = Walk { visits_left: allowed, enclosing: Vec::new(), passed };
        let pattern = self.visit(value, interest, reach, &mut walk);
        self.visits_left -= allowed - walk.visits_left;
        pattern
    }

    fn visit(&mut self, value: Value, interest: Interest, reach: Reach, walk: &mut Walk) -> Pattern {
        let ty = self.module.type_of(self.body, value);
        let start = walk.passed.len();
        let is_spent = walk.visits_left == 0;
        walk.visits_left -= usize::from(!is_spent);
        let pattern = match self.module.as_literal(value) {
            _ if interest == Interest::default() => None,
            _ if is_spent || walk.enclosing.len() == MAX_DEPTH => {
                self.was_cut_short = true;
                None
            }
            Some(literal) => {
                // A captured number is often a counter, and seldom worth a copy of its own.
                let is_captured = walk.enclosing.iter().any(|(_, op, _)| matches!(op, Op::Closure(_)));
                let is_steady = !is_captured && reach.allows(|earlier| *earlier == Pattern::Literal(literal));
                (self.interests.includes(interest, ty) && (ty == Type::BOOL || is_steady))
                    .then_some(Pattern::Literal(literal))
            }
            None => self.construction(value, ty, interest, reach, walk),
        };
        if !matches!(pattern, Some(Pattern::Built(..))) {
            walk.passed.truncate(start);
        }
        let pattern = pattern.unwrap_or(Pattern::Any(ty));
        if pattern.is_any() || pattern.needs_original() {
            walk.passed.push(value);
        }
        pattern
    }

    /// Whether to look into `value` could lead to ever more copies.
    fn may_grow(&mut self, value: Value, built: &Construction, reach: Reach, walk: &Walk) -> bool {
        let type_of = |value| self.module.type_of(self.body, value);
        let is_new = !reach.allows(|earlier| match *earlier {
            Pattern::Built(op, ..) => op == built.op,
            Pattern::Named(_) => true,
            Pattern::Any(_) | Pattern::Literal(_) => false,
        });
        let is_nested = walk.enclosing.iter().any(|&(.., outer)| outer == type_of(value));
        if let Op::Closure(_) = built.op {
            let wraps_its_like = built.args.iter().any(|&capture| type_of(capture) == type_of(value));
            return is_new && (is_nested || wraps_its_like);
        }
        // A copy for each node of a recursive type that a test has looked at would unroll every traversal.
        let is_built_here = self.known.definition(value).is_some_and(|definition| definition.op.is_constant());
        let is_only_tested = value.local().is_some() && !is_built_here;
        let may_peel = is_new || is_nested || is_only_tested || !self.enters_recursive_types;
        is_new && is_nested || may_peel && self.types.is_recursive(self.module, type_of(value))
    }

    fn construction(
        &mut self,
        value: Value,
        ty: Type,
        interest: Interest,
        reach: Reach,
        walk: &mut Walk,
    ) -> Option<Pattern> {
        let built = self.known.construction(value, self.block).filter(|built| built.op != Op::SliceOf)?;
        let op = built.op;
        let is_wanted = self.interests.includes(interest, ty);
        let is_cyclic = value.local().is_some() && walk.enclosing.iter().any(|&(outer, ..)| outer == value);
        let is_idle_closure = matches!(op, Op::Closure(_)) && !is_wanted;
        if is_cyclic || is_idle_closure || self.may_grow(value, &built, reach, walk) {
            return None;
        }
        walk.enclosing.push((value, op, ty));
        let mut parts = Vec::new();
        for (position, &part) in built.args.iter().enumerate() {
            // What matters in a capture is up to the closure's own function.
            let interest = op.instance().map_or(interest, |code| self.interests.of(code.func, position));
            parts.push(self.visit(part, interest, reach.inside(op, position), walk));
        }
        walk.enclosing.pop();
        // To copy a traversal for the first node of constant data would save nothing.
        let is_data = || op.instance().is_none() && !parts.iter().flat_map(Pattern::nodes).any(Pattern::is_code);
        match value.constant().map(|constant| self.module.const_kind(constant)) {
            Some(_) if is_data() && self.types.is_recursive(self.module, ty) => None,
            _ if !is_wanted && parts.iter().all(Pattern::is_any) => None,
            Some(&ConstKind::Named(constant, _)) => Some(Pattern::Named(constant)),
            _ => Some(Pattern::Built(op, ty, parts)),
        }
    }
}
