//! Finds the instructions during which the collector may run.

use rustc_hash::FxHashMap;

use crate::lower::graphs::all_addressed;
use crate::lowered::{Body, Callee, Func, Inst, Linkage, Op, Program, Scalar, Service, Signature, Terminator, Value};

/// How an instruction may come to collect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Safepoint {
    /// An [`Op::Allocate`], on its slow path.
    Allocation,
    /// A call to a function that keeps its own roots, its arguments among them.
    Call,
    /// A call to a service that allocates.
    Service,
    /// A call to foreign code. It may call back, and it may share a collector that runs in its own allocations.
    Extern,
}

/// A function, or all those of one signature whose addresses are taken. These agree on whether they take the roots.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Target {
    One(Func),
    Any(Signature),
}

impl Target {
    fn of(body: &Body, callee: Callee, args: &[Value], results: impl Iterator<Item = Scalar>) -> Self {
        match callee {
            Callee::Direct(func) => Self::One(func),
            Callee::Indirect(_) => Self::Any(Signature {
                params: args.iter().map(|&arg| body.scalar(arg)).collect(),
                results: results.collect(),
            }),
        }
    }

    fn of_inst(body: &Body, inst: &Inst) -> Option<Self> {
        let Op::Call(callee, args) = &inst.op else { return None };
        Some(Self::of(body, *callee, args, inst.results.iter().map(|&result| body.locals[result].scalar)))
    }

    fn of_tail_call(body: &Body, terminator: &Terminator, caller: &Signature) -> Option<Self> {
        let Terminator::TailCall(callee, args) = terminator else { return None };
        Some(Self::of(body, *callee, args, caller.results.iter().copied()))
    }
}

/// What a call to each target that may collect is.
pub(super) struct Safepoints(FxHashMap<Target, Safepoint>);

fn allocates(service: Service) -> bool {
    use Service::*;
    match service {
        Allocate | NewSequence | NewHandle | Arg | FormatInt | FormatFloat => true,
        // These two start a program, whose caller holds only handles.
        Main | Enter => false,
        Trap | TrapWith | Uncaught | Exit | ShowRoots | Move | ReleaseHandle | Print | PrintError | Flush
        | ReadByte | ArgCount | Clock | ParseInt | ParseFloat => false,
    }
}

impl Safepoints {
    pub(super) fn new(program: &Program) -> Self {
        let mut spreads_to = FxHashMap::<Target, Vec<Target>>::default();
        let mut work = Vec::new();
        for (func, function) in program.functions.iter() {
            match function.linkage {
                Linkage::Extern { .. } => work.push((Target::One(func), Safepoint::Extern)),
                Linkage::Service(service) if allocates(service) => work.push((Target::One(func), Safepoint::Service)),
                _ => {}
            }
            let Some(body) = &function.body else { continue };
            for block in body.blocks.values() {
                if block.insts.iter().any(|inst| matches!(inst.op, Op::Allocate { .. })) {
                    work.push((Target::One(func), Safepoint::Call));
                }
                let calls = block.insts.iter().filter_map(|inst| Target::of_inst(body, inst));
                for callee in calls.chain(Target::of_tail_call(body, &block.terminator, &function.signature)) {
                    spreads_to.entry(callee).or_default().push(Target::One(func));
                }
            }
        }
        for func in all_addressed(program).filter(|&func| program.functions[func].linkage == Linkage::Internal) {
            let (one, any) = (Target::One(func), Target::Any(program.functions[func].signature.clone()));
            spreads_to.entry(one.clone()).or_default().push(any.clone());
            spreads_to.entry(any).or_default().push(one);
        }

        let mut collecting = FxHashMap::default();
        while let Some((target, safepoint)) = work.pop() {
            work.extend(spreads_to.remove(&target).into_iter().flatten().map(|caller| (caller, Safepoint::Call)));
            collecting.insert(target, safepoint);
        }
        Self(collecting)
    }

    pub(super) fn may_collect(&self, func: Func) -> bool {
        self.0.contains_key(&Target::One(func))
    }

    pub(super) fn at(&self, body: &Body, inst: &Inst) -> Option<Safepoint> {
        match inst.op {
            Op::Allocate { .. } => Some(Safepoint::Allocation),
            _ => self.0.get(&Target::of_inst(body, inst)?).copied(),
        }
    }

    /// Whether a terminator is a tail call to a function that takes the roots.
    pub(super) fn passes_roots(&self, body: &Body, terminator: &Terminator, caller: &Signature) -> bool {
        Target::of_tail_call(body, terminator, caller).is_some_and(|target| self.0.contains_key(&target))
    }
}
