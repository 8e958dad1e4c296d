//! Probes of the collector's roots: one loses an object if a pointer is hidden, and one grows if a dead one is kept.

use groat_ir::{BinaryOp, Callee, CompareOp, Func, Laziness, Op, Type, Value};

use super::{Effects, Generator};

/// The elements of an array that is large enough to show in the live bytes.
const BALLAST: i64 = 256;

/// How many of those a recursion makes. All of them together must be well past what the check of space allows.
const LEVELS: i64 = 24;

/// A way to hold a value.
#[derive(Clone, Copy)]
enum Wrapping {
    /// With a number beside it, which is needed for longer.
    Pair,
    Box,
    Cell,
    Array,
    Closure,
    Thunk,
}

impl Generator {
    /// Walks an array by an index far from its own, in a loop that allocates. A compiler would fold the offset into the
    /// array's address, and keep no pointer to the array itself.
    pub(super) fn probe_offsets(&mut self) {
        use BinaryOp::*;
        let func = self.declare_function("walk", 0, &[Type::I64; 3], &[Type::I64]);
        self.define(func, Effects::NONE, 0, |this, params| {
            let &[low, count, fill] = params else { return };
            let stride = this.pick(&[1, 1, 2, 3]);
            let (length, end) = (this.b.binary(Mul, count, stride), this.b.binary(Add, low, count));
            let (array, is_mirrored) = (this.b.op(Op::NewArray, [length, fill]), this.chance(25));
            this.range_loop(low, end, &mut |this, index| {
                let other = this.b.op(Op::NewArray, [length, index]);
                let last = this.b.binary(Sub, end, 1);
                let step = if is_mirrored { this.b.binary(Sub, last, index) } else { this.b.binary(Sub, index, low) };
                let position = this.b.binary(Mul, step, stride);
                for place in [[array, position], [other, this.b.value(0)]] {
                    let element = this.b.op(Op::Load, place);
                    this.mix(element);
                }
            });
            this.return_hash();
        });
        let (low, count) = (self.pick(&[-900, 70, 1900, 1 << 40]), self.random.i64(3..12));
        let args = [self.disguised(low), self.disguised(count), self.hash()];
        let result = self.b.apply(func, args);
        self.mix(result);
    }

    /// A recursion whose every level is handed a wrapped array, and has finished with it before going deeper.
    pub(super) fn probe_space(&mut self) {
        use Wrapping::*;
        let layers = (0..self.random.usize(..4)).map(|_| self.pick(&[Pair, Pair, Box, Cell, Array, Closure, Thunk]));
        let layers: Vec<Wrapping> = layers.collect();
        let first = self.ballast(&layers);
        let func = self.declare_function("level", 0, &[Type::I64, self.b.type_of(first)], &[Type::I64]);
        self.define(func, Effects::INDIRECT, 0, |this, params| {
            let (mut held, mut numbers) = (params[1], Vec::new());
            for &layer in layers.iter().rev() {
                numbers.extend(matches!(layer, Pair).then(|| this.b.field(held, 1)));
                held = this.unwrapped(held, layer);
            }
            let element = this.b.op(Op::Load, [held, params[0]]);
            numbers.push(element);
            let more = this.b.compare(CompareOp::SGt, params[0], 0);
            this.when(more, |this| {
                let args = [this.b.binary(BinaryOp::Sub, params[0], 1), this.ballast(&layers)];
                let result = this.call_somehow(func, &args);
                this.mix(result);
            });
            numbers.into_iter().for_each(|number| this.mix(number));
            this.return_hash();
        });
        let levels = self.number(LEVELS);
        let result = self.call_somehow(func, &[levels, first]);
        self.mix(result);
    }

    fn ballast(&mut self, layers: &[Wrapping]) -> Value {
        let (length, fill) = (self.number(BALLAST), self.hash());
        let array = self.b.op(Op::NewArray, [length, fill]);
        layers.iter().fold(array, |inner, &layer| self.wrapped(inner, layer))
    }

    fn wrapped(&mut self, inner: Value, layer: Wrapping) -> Value {
        let op = match layer {
            Wrapping::Pair => return self.b.tuple((inner, self.frame().hash)),
            Wrapping::Box => Op::Box,
            Wrapping::Cell => Op::New,
            Wrapping::Array => Op::ArrayOf,
            Wrapping::Closure => Op::Closure(self.identity(self.b.type_of(inner)).into()),
            Wrapping::Thunk => Op::Lazy(self.identity(self.b.type_of(inner)).into(), Laziness::Exact),
        };
        self.b.op(op, [inner])
    }

    fn unwrapped(&mut self, outer: Value, layer: Wrapping) -> Value {
        match layer {
            Wrapping::Pair => self.b.field(outer, 0),
            Wrapping::Box => self.b.unbox(outer),
            Wrapping::Cell => self.b.get(outer, 0),
            Wrapping::Array => self.b.op(Op::Load, (outer, 0)),
            Wrapping::Closure => self.b.apply(Callee::Closure(outer), ()),
            Wrapping::Thunk => self.b.force(outer),
        }
    }

    pub(super) fn identity(&mut self, ty: Type) -> Func {
        let func = self.declare_function("identity", 0, &[ty], &[ty]);
        self.define(func, Effects::NONE, 0, |this, params| this.b.ret(params));
        func
    }

    /// Calls directly, or through a closure or a thunk that captures the arguments.
    fn call_somehow(&mut self, func: Func, args: &[Value]) -> Value {
        match self.random.u8(..4) {
            0 => {
                let closure = self.b.closure(func, args);
                self.b.apply(Callee::Closure(closure), ())
            }
            1 => {
                let thunk = self.b.op(Op::Lazy(func.into(), Laziness::Exact), args);
                self.b.force(thunk)
            }
            _ => self.b.apply(func, args),
        }
    }
}
