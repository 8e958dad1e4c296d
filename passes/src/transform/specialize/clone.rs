//! Makes the copy of a function that a request asks for.
//!
//! # Note: twins
//!
//! A copy rebuilds each argument from its parts, so that `simplify` can see into it. If the copy then stored that
//! argument, it would allocate what the caller had already. So it is also passed the original, and uses a *twin* of the
//! two: a select that is sure to choose the original. Only the analyses that this pass hands its [`Twins`] know it as the
//! rebuilt value. To any other it folds as it reads, and where the original then goes unused, it is a dead argument.

use groat_ir::{
    Block, Body, Call, Callee, ConstKind, Continuation, Func, Function, Linkage, Literal, Module, Op, Terminator, Type,
    TypeKind, Value,
};
use rustc_hash::FxHashMap;

use super::pattern::Pattern;
use crate::analysis::Twins;
use crate::edit::{Cursor, jump, splice};

/// How many things that are known are listed in a copy's name.
const MAX_NAME_PARTS: usize = 2;
/// A longer name gets no such list.
const MAX_BASE_NAME: usize = 48;

/// What a copy does with the original's result.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Sequel {
    /// Calls it, on more arguments.
    Apply,
    Force,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Request {
    pub(super) callee: Func,
    pub(super) patterns: Vec<Pattern>,
    pub(super) sequel: Option<Sequel>,
}

impl Request {
    fn nodes(&self) -> impl Iterator<Item = &Pattern> {
        self.patterns.iter().flat_map(Pattern::nodes)
    }

    /// Whether it has at least as many of each constructor as `earlier`, counting all numbers as one constructor.
    pub(super) fn grows_from(&self, earlier: &Self) -> bool {
        let label = |node: &Pattern| match *node {
            Pattern::Any(_) => None,
            Pattern::Literal(literal @ Literal::Bool(_)) => Some(Pattern::Literal(literal)),
            Pattern::Literal(number) => Some(Pattern::Any(number.ty())),
            Pattern::Named(constant) => Some(Pattern::Named(constant)),
            Pattern::Built(op, ty, _) => Some(Pattern::Built(op, ty, Vec::new())),
        };
        let mut surplus = FxHashMap::<Pattern, isize>::default();
        self.nodes().filter_map(label).for_each(|label| *surplus.entry(label).or_default() += 1);
        earlier.nodes().filter_map(label).for_each(|label| *surplus.entry(label).or_default() -= 1);
        surplus.values().all(|&count| count >= 0)
    }

    /// Whether the copy may call directly what the original calls through a closure.
    pub(super) fn knows_code(&self) -> bool {
        self.sequel.is_some() || self.nodes().any(Pattern::is_code)
    }

    pub(super) fn saves_allocation(&self) -> bool {
        self.nodes().any(Pattern::needs_original)
    }

    pub(super) fn instantiate(&self, module: &Module, base_name: &str, twins: Twins) -> Function {
        let mut function = module[self.callee].clone();
        let code = function.body.take().expect("only a function with code is copied");
        let mut body = Body::new();
        body.add_block();
        let mut at = Cursor::new(module, &mut body, Block::ENTRY);
        at.loc = function.loc;
        let mut args = Vec::new();
        for (pattern, &param) in self.patterns.iter().zip(code.params()) {
            let first = at.body.params().len();
            args.push(rebuild(&mut at, pattern, twins));
            for position in first..at.body.params().len() {
                let part = at.body.params()[position];
                at.body[part].name = code[param].name;
            }
        }
        let continuation = self.sequel.map_or(Continuation::Tail, |_| finish(&mut at, &mut function.results));
        body[Block::ENTRY].terminator = jump(splice(&mut body, &code, &continuation), args);
        function.params = body.params().iter().map(|&param| body[param].ty).collect();
        (function.name, function.linkage, function.body) =
            (self.name(module, base_name), Linkage::Internal, Some(body));
        function
    }

    fn name(&self, module: &Module, base: &str) -> String {
        let describe = |node: &Pattern| match *node {
            Pattern::Built(Op::Make(case), ty, _) => module.case_name(ty, case),
            Pattern::Built(Op::Closure(code), ..) => module[code.func].name.split('.').next(),
            Pattern::Named(constant) => Some(module[constant].name.as_str()),
            _ => None,
        };
        let sequel = self.sequel.map(|sequel| if sequel == Sequel::Apply { "apply" } else { "force" });
        let mut parts: Vec<&str> = self.nodes().filter_map(describe).take(MAX_NAME_PARTS).chain(sequel).collect();
        parts.extend(parts.is_empty().then_some("known"));
        if base.len() > MAX_BASE_NAME { base.to_owned() } else { format!("{base}.{}", parts.join(".")) }
    }
}

/// Adds the parameters for a pattern, in the order in which a candidate passes them, and gives the argument.
fn rebuild(at: &mut Cursor, pattern: &Pattern, twins: Twins) -> Value {
    match *pattern {
        Pattern::Any(ty) => at.body.add_param(Block::ENTRY, ty, None).into(),
        Pattern::Literal(literal) => at.module.literal(literal).into(),
        Pattern::Named(constant) => at.module.named_const(constant, &[]).into(),
        Pattern::Built(op, ty, ref parts) => {
            let parts: Vec<Value> = parts.iter().map(|part| rebuild(at, part, twins)).collect();
            if let Some(constants) = parts.iter().map(|part| part.constant()).collect::<Option<_>>() {
                return at.module.intern_const(ty, ConstKind::Build(op, constants)).into();
            }
            let rebuilt = at.emit(op, parts, ty);
            if !pattern.needs_original() {
                return rebuilt;
            }
            let original = at.body.add_param(Block::ENTRY, ty, None);
            twins.0.map_or(original.into(), |never| at.emit(Op::Select, [never.into(), rebuilt, original.into()], ty))
        }
    }
}

/// Adds the block that calls or forces the one result, and the parameters that it needs. Updates `results` to match.
fn finish(at: &mut Cursor, results: &mut Vec<Type>) -> Continuation {
    let module = at.module;
    let (next, received) = at.new_block(results);
    let (callee, params, gives) = match module.kind(results[0]) {
        TypeKind::Fn(params, gives) => {
            (Callee::Closure(received[0]), module.types(params), module.types(gives).to_vec())
        }
        _ => (Callee::Force(received[0]), &[][..], module.type_arguments(results[0]).to_vec()),
    };
    let args = params.iter().map(|&ty| at.body.add_param(Block::ENTRY, ty, None).into()).collect();
    at.body[next].terminator = Terminator::Call(Call { callee, args, continuation: Continuation::Tail });
    *results = gives;
    Continuation::Next { next: next.into(), handler: None }
}
