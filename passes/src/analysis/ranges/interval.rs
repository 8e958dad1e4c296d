//! Intervals of signed integers, and what operations do to them.

use groat_ir::{BinaryOp, IntWidth, Module, Type, TypeKind};

/// No address space has room for more elements than this, unless they take none.
pub(super) const MAX_LENGTH: i64 = 1 << 56;

/// The integers from `low` to `high`, both included. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub(crate) low: i64,
    pub(crate) high: i64,
}

impl Interval {
    pub(crate) const ANY: Self = Self::new(i64::MIN, i64::MAX);

    pub(crate) const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub(crate) fn exactly(number: i64) -> Self {
        Self::new(number, number)
    }

    pub(crate) fn of_width(width: IntWidth) -> Self {
        Self::of_bits(width.bits())
    }

    /// The signed integers of so many bits.
    pub(crate) fn of_bits(bits: u32) -> Self {
        let low = -1 << (bits - 1);
        Self::new(low, !low)
    }

    /// The values of an integer type, or the lengths of a sequence type.
    pub(crate) fn of_type(module: &Module, ty: Type) -> Option<Self> {
        if ty.is_scalar() {
            return ty.int_width().map(Self::of_width);
        }
        let element = module.element_type(ty)?;
        let may_be_empty = matches!(module.kind(element), TypeKind::Tuple(_) | TypeKind::Named(..) | TypeKind::Dyn);
        let holds_scalar = || module.product_fields(element).is_some_and(|all| all.iter().any(|ty| ty.is_scalar()));
        Some(Self::new(0, if may_be_empty && !holds_scalar() { i64::MAX } else { MAX_LENGTH }))
    }

    pub(crate) fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The part from `low` to `high`. Where there is none the code cannot run, so any answer is right.
    pub(super) fn clamp(self, low: i64, high: i64) -> Self {
        let part = Self::new(self.low.max(low), self.high.min(high));
        if part.low <= part.high { part } else { self }
    }

    pub(super) fn without(self, number: i64) -> Self {
        let (low, high) = (i64::from(self.low == number), i64::from(self.high == number));
        self.clamp(self.low.saturating_add(low), self.high.saturating_sub(high))
    }

    /// An interval within `limit` that holds both, and that can grow only a few more times.
    pub(super) fn widen(self, other: Self, limit: Self) -> Self {
        let lows = [0, -1, -2 * MAX_LENGTH, limit.low + 1].into_iter().filter(|&low| low <= other.low);
        let highs = [2 * MAX_LENGTH, limit.high - 1].into_iter().filter(|&high| high >= other.high);
        let low = if other.low < self.low { lows.fold(limit.low, i64::max) } else { self.low };
        Self::new(low, if other.high > self.high { highs.fold(limit.high, i64::min) } else { self.high })
    }

    /// The results of a sum, difference, product or left shift, if none wraps.
    pub(super) fn without_wrapping(op: BinaryOp, x: Self, y: Self, width: IntWidth) -> Option<Self> {
        let exact = |x: i64, y: i64| match op {
            BinaryOp::Add => x.checked_add(y),
            BinaryOp::Sub => x.checked_sub(y),
            BinaryOp::Mul => x.checked_mul(y),
            BinaryOp::Shl if (0..i64::from(width.bits()) - 1).contains(&y) => x.checked_mul(1 << y),
            _ => None,
        };
        Self::corners(x, y, exact).filter(|&result| Self::of_width(width).contains(result))
    }

    fn corners(x: Self, y: Self, apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let along = |x| Some(Self::exactly(apply(x, y.low)?).union(Self::exactly(apply(x, y.high)?)));
        Some(along(x.low)?.union(along(x.high)?))
    }

    /// The results of an integer operation, if they are fewer than all of its width.
    pub(super) fn binary(op: BinaryOp, x: Self, y: Self, width: IntWidth) -> Option<Self> {
        use BinaryOp::*;
        let (all, counts) = (Self::of_width(width), Self::new(0, i64::from(width.bits()) - 1));
        let natural = x.low >= 0 && y.low >= 0;
        let shifts = if counts.contains(y) { y } else { counts };
        Some(match op {
            Add | Sub | Mul | Shl => return Self::without_wrapping(op, x, y, width),
            SDiv | UDiv if natural || op == SDiv && y.low >= 0 => Self::corners(x, y, |x, y| Some(x / y.max(1)))?,
            UDiv if y.low > 1 => Self::new(0, (width.unsigned(-1) / y.low as u64) as i64),
            SRem => {
                let most = (y.low.unsigned_abs().max(y.high.unsigned_abs()).max(1) - 1) as i64;
                Self::new(x.low.clamp(-most, 0), x.high.clamp(0, most))
            }
            URem if natural => Self::new(0, x.high.min(y.high.max(1) - 1)),
            URem if y.low >= 0 => Self::new(0, y.high.max(1) - 1),
            And if natural => Self::new(0, x.high.min(y.high)),
            And if y.low >= 0 => Self::new(0, y.high),
            And | UDiv | URem if x.low >= 0 => Self::new(0, x.high),
            Or | Xor if natural => Self::new(0, i64::MAX >> ((x.high | y.high).leading_zeros() - 1)),
            SShr | UShr if op == SShr || x.low >= 0 => Self::corners(x, shifts, |x, count| Some(x >> count))?,
            UShr if shifts.low > 0 => Self::new(0, all.high >> (shifts.low - 1)),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use groat_ir::{Literal, Op, arith};

    use super::*;

    #[test]
    fn every_result_lies_in_its_interval() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let width = [IntWidth::I8, IntWidth::I64][random.usize(..2)];
            let op = BinaryOp::ALL[random.usize(..13)];
            let [(x, xs), (y, ys)] = [(); 2].map(|()| {
                let mut points = [(); 3].map(|()| match random.u8(..4) {
                    0 => Interval::of_width(width).high.wrapping_add(random.i64(-2..3)),
                    1 => random.i64(..),
                    _ => random.i64(-3..70),
                });
                points = points.map(|point| width.wrap(point));
                points.sort_unstable();
                (Literal::Int(width, points[random.usize(..3)]), Interval::new(points[0], points[2]))
            });
            if let Some(Literal::Int(_, result)) = arith::evaluate(Op::Binary(op), &[x, y], x.ty()) {
                let interval = Interval::binary(op, xs, ys, width).unwrap_or(Interval::ANY);
                assert!(interval.contains(Interval::exactly(result)), "{op:?} {x:?} {y:?} {xs:?} {ys:?}");
            }
        }
    }
}
