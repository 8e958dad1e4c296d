//! Constant bounds on each integer and each length, at each place.
//!
//! A sweep down the dominator tree assumes bounds for what back edges carry. They widen until a sweep confirms them.

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Body, Case, Cfg, Const, ConstKind, ConvertOp, Func, Global, Inst, Intrinsic, Literal, Local, Module, Op, Tag, Type,
    UnaryOp, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::interval::MAX_LENGTH;
use super::relation::Definitions;
use super::{Interval, Kind, Relation};
use crate::analysis::{Place, Scoped, direct_callee, unnamed};

/// After this many sweeps, nothing is assumed of back edges. Each bound widens only a few times.
const MAX_SWEEPS: usize = 12;

/// What the rest of the program gives a body.
#[derive(Default)]
pub(crate) struct Outside {
    /// For a function that is only called by name: the bounds of the arguments that other functions pass.
    pub(crate) arguments: FxHashMap<Func, Vec<Interval>>,
    /// The bounds of everything that a global is ever given.
    pub(crate) globals: FxHashMap<Global, Interval>,
}

pub(crate) struct Intervals<'a> {
    pub(super) module: &'a Module,
    pub(super) body: &'a Body,
    pub(super) cfg: &'a Cfg,
    pub(super) definitions: Definitions<'a>,
    defined: SecondaryMap<Local, Interval>,
    refined: Scoped<Local, Interval>,
}

/// The bounds of what some edges give to parameters.
type Arrivals = SecondaryMap<Local, Option<Interval>>;

impl<'a> Intervals<'a> {
    /// Analyses the body of `func`.
    pub(crate) fn new(module: &'a Module, func: Func, body: &'a Body, cfg: &'a Cfg, outside: &Outside) -> Self {
        let (definitions, locals) = (Definitions::new(module, body), body.locals().len());
        let mut defined = SecondaryMap::with_default(Interval::ANY);
        defined.resize(locals);
        let mut this = Self { module, body, cfg, definitions, defined, refined: Scoped::with_capacity(locals) };
        let mut assumed = Arrivals::new();
        for sweeps in 0.. {
            let carried = this.sweep(func, outside, assumed.clone());
            let mut stable = true;
            for (param, carried) in carried.iter().filter_map(|(param, carried)| Some((param, (*carried)?))) {
                let (known, limit) = (this.defined[param], this.limit(param));
                if sweeps == MAX_SWEEPS || !known.contains(carried) {
                    assumed[param] = Some(if sweeps < MAX_SWEEPS { known.widen(carried, limit) } else { limit });
                    stable = false;
                }
            }
            if stable && sweeps > 0 {
                // What was carried under sound assumptions is sound, and often tighter.
                this.sweep(func, outside, carried);
            }
            if stable {
                break;
            }
        }
        this
    }

    /// The bounds of an integer, or of the length of an array or slice.
    pub(crate) fn at(&self, value: Value, place: Place) -> Interval {
        match value {
            Value::Local(local) => *self.refined.at(self.cfg, local, place).next().unwrap_or(&self.defined[local]),
            Value::Const(constant) => magnitude(self.module, constant).map_or(Interval::ANY, Interval::exactly),
        }
    }

    fn limit(&self, local: Local) -> Interval {
        Interval::of_type(self.module, self.body[local].ty).unwrap_or(Interval::ANY)
    }

    /// Gives what the back edges and the function's calls to itself carry.
    fn sweep(&mut self, func: Func, outside: &Outside, mut arrivals: Arrivals) -> Arrivals {
        let (module, body) = (self.module, self.body);
        let arrive = |arrivals: &mut Arrivals, param: Local, new: Interval| {
            if let Some(limit) = Interval::of_type(module, body[param].ty) {
                let new = new.clamp(limit.low, limit.high);
                arrivals[param] = Some(arrivals[param].map_or(new, |old| old.union(new)));
            }
        };
        let (mut carried, arguments) = (Arrivals::new(), outside.arguments.get(&func));
        for (position, &param) in body.params().iter().enumerate() {
            arrive(&mut arrivals, param, arguments.map_or(Interval::ANY, |arguments| arguments[position]));
        }
        self.refined = Scoped::with_capacity(body.locals().len());
        for &block in self.cfg.preorder() {
            for &param in &body[block].params {
                self.defined[param] = arrivals[param].unwrap_or(Interval::ANY);
            }
            for relation in self.definitions.on_entry(self.cfg, block) {
                self.learn(relation, Place::start(block));
            }
            for (place, inst) in Place::each(body, block) {
                if let Some(relation) = Relation::of_check(module, body, inst) {
                    self.learn(relation, place.next());
                }
                if let Some(result) = inst.result
                    && let Some(limit) = Interval::of_type(module, body[result].ty)
                {
                    let bounds = self.evaluate(inst, result, place.next(), outside);
                    self.defined[result] = bounds.map_or(limit, |bounds| limit.clamp(bounds.low, bounds.high));
                }
            }
            let (terminator, end) = (&body[block].terminator, Place::end(body, block));
            for edge in terminator.edges() {
                let target = if self.cfg.is_back_edge(block, edge.block) { &mut carried } else { &mut arrivals };
                let given =
                    edge.args.iter().rev().map(|&arg| self.at(arg, end)).chain(std::iter::repeat(Interval::ANY));
                body[edge.block].params.iter().rev().zip(given).for_each(|(&param, new)| arrive(target, param, new));
            }
            if let Some(call) = terminator.call().filter(|_| direct_callee(terminator) == Some(func)) {
                body.params().iter().zip(&call.args).for_each(|(&p, &arg)| arrive(&mut carried, p, self.at(arg, end)));
            }
        }
        carried
    }

    fn learn(&mut self, Relation { kind, left, right }: Relation, from: Place) {
        let (x, y) = (self.at(left, from), self.at(right, from));
        let narrowed = match kind {
            Kind::Equal => [x.clamp(y.low, y.high), y.clamp(x.low, x.high)],
            Kind::Unequal => [y.single().map_or(x, |n| x.without(n)), x.single().map_or(y, |n| y.without(n))],
            Kind::Less { strict, signed } if signed || y.low >= 0 => {
                let x = x.clamp(if signed { i64::MIN } else { 0 }, y.high.saturating_sub(strict.into()));
                [x, y.clamp(x.low.saturating_add(strict.into()), i64::MAX)]
            }
            Kind::Less { .. } | Kind::Fits(_) => return,
        };
        for ((value, old), new) in [(left, x), (right, y)].into_iter().zip(narrowed) {
            if let Some(local) = value.local().filter(|_| new != old) {
                self.refined.push(self.cfg, local, from, new);
            }
        }
    }

    fn evaluate(&self, inst: &Inst, result: Local, place: Place, outside: &Outside) -> Option<Interval> {
        let arg = |position: usize| self.at(inst.args[position], place);
        let width = self.body[result].ty.int_width();
        match inst.op {
            Op::Binary(op) => Interval::binary(op, arg(0), arg(1), width?),
            Op::Unary(UnaryOp::Neg) => Interval::binary(groat_ir::BinaryOp::Sub, Interval::exactly(0), arg(0), width?),
            Op::Unary(UnaryOp::Not) => Some(Interval::new(!arg(0).high, !arg(0).low)),
            Op::Unary(_) => Some(Interval::new(0, width?.bits().into())),
            Op::Convert(ConvertOp::ZExt) => Some(match self.module.type_of(self.body, inst.args[0]).int_width() {
                None => Interval::new(0, 1),
                Some(from) if arg(0).low < 0 => Interval::new(0, from.unsigned(-1) as i64),
                Some(_) => arg(0),
            }),
            Op::Convert(ConvertOp::SExt | ConvertOp::Trunc) => Some(arg(0)).filter(|&x| self.limit(result).contains(x)),
            Op::Select => Some(arg(1).union(arg(2))),
            Op::Length | Op::NewArray => Some(arg(0)),
            Op::Freeze => Some(arg(2)),
            Op::ArrayOf | Op::SliceOf => Some(Interval::exactly(inst.args.len() as i64)),
            Op::GetGlobal(global) => outside.globals.get(&global).copied(),
            Op::Intrinsic(Intrinsic::ArgCount) => Some(Interval::new(0, MAX_LENGTH)),
            Op::Intrinsic(Intrinsic::ReadByte) => Some(Interval::new(-1, 255)),
            _ => None,
        }
    }
}

/// The `dyn`s that a body makes from integers which are sure to have no more than the `bits` of their tags.
pub(crate) fn small_integers(
    module: &Module,
    func: Func,
    body: &Body,
    bits: impl Fn(Tag) -> Option<u32>,
) -> FxHashSet<Local> {
    let limit = |inst: &Inst| if let Op::Make(Case::Tag(tag)) = inst.op { bits(tag) } else { None };
    if body.insts().all(|inst| limit(inst).is_none()) {
        return FxHashSet::default();
    }
    let cfg = Cfg::new(body);
    let intervals = Intervals::new(module, func, body, &cfg, &Outside::default());
    let fits = |&(place, inst): &(Place, &Inst)| {
        limit(inst).is_some_and(|bits| Interval::of_bits(bits).contains(intervals.at(inst.args[0], place)))
            && module.type_of(body, inst.args[0]) == Type::I64
    };
    let insts = cfg.preorder().iter().flat_map(|&block| Place::each(body, block));
    insts.filter(fits).filter_map(|(_, inst)| inst.result).collect()
}

/// The value of a constant integer, or the length of a constant slice or a static array.
pub(crate) fn magnitude(module: &Module, constant: Const) -> Option<i64> {
    match module.const_kind(unnamed(module, constant)) {
        &ConstKind::Literal(Literal::Int(_, number)) => Some(number),
        ConstKind::Bytes(bytes) => Some(bytes.len() as i64),
        ConstKind::Build(Op::SliceOf, elements) => Some(elements.len() as i64),
        &ConstKind::Named(object, _) => match module.const_kind(module[object].value?) {
            ConstKind::Build(Op::ArrayOf, elements) => Some(elements.len() as i64),
            _ => None,
        },
        _ => None,
    }
}
