//! Which calls may throw. Only after those is the exception flag tested.

use groat_ir::{Body, Callee, ConstKind, Continuation, Func, Module, Op, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A function, or all the closures or thunks of one type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    Func(Func),
    Any(Type),
}

pub(super) struct Throws<'m> {
    module: &'m Module,
    throwing: FxHashSet<Source>,
}

fn source(module: &Module, body: &Body, callee: Callee) -> Source {
    match callee {
        Callee::Direct(instance) => Source::Func(instance.func),
        Callee::Closure(value) | Callee::Force(value) => Source::Any(module.type_of(body, value)),
    }
}

impl<'m> Throws<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let mut passes_to = FxHashMap::<Source, Vec<Source>>::default();
        let mut suspended = Vec::new();
        let mut work = Vec::new();
        let mut constants: Vec<_> = module.constants().filter_map(|(_, constant)| constant.value).collect();
        constants.extend(module.globals().filter_map(|(_, global)| global.initial));
        for (func, body) in module.functions().filter_map(|(func, function)| Some((func, function.body.as_ref()?))) {
            suspended.extend(body.insts().filter_map(|inst| Some((inst.op.instance()?, body[inst.result?].ty))));
            for block in body.blocks().map(|block| &body[block]) {
                let is_compound = |&constant: &_| matches!(module.const_kind(constant), ConstKind::Build(..));
                constants.extend(block.operands().filter_map(Value::constant).filter(is_compound));
                match &block.terminator {
                    Terminator::Throw(_) => work.push(Source::Func(func)),
                    Terminator::Call(call)
                        if !matches!(call.continuation, Continuation::Next { handler: Some(_), .. }) =>
                    {
                        passes_to.entry(source(module, body, call.callee)).or_default().push(Source::Func(func));
                    }
                    _ => {}
                }
            }
        }
        let mut seen = FxHashSet::default();
        while let Some(constant) = constants.pop() {
            if let ConstKind::Build(op, operands) = module.const_kind(constant)
                && seen.insert(constant)
            {
                suspended.extend(Op::instance(*op).map(|instance| (instance, module.const_type(constant))));
                constants.extend(operands.iter());
            }
        }
        for (instance, ty) in suspended {
            passes_to.entry(Source::Func(instance.func)).or_default().push(Source::Any(ty));
        }
        let mut throwing = FxHashSet::default();
        while let Some(source) = work.pop() {
            throwing.insert(source);
            work.extend(passes_to.remove(&source).unwrap_or_default());
        }
        Self { module, throwing }
    }

    pub(super) fn function(&self, func: Func) -> bool {
        self.throwing.contains(&Source::Func(func))
    }

    pub(super) fn callee(&self, body: &Body, callee: Callee) -> bool {
        self.throwing.contains(&source(self.module, body, callee))
    }
}
