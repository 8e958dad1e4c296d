//! Linear forms over locals, in exact arithmetic.

use groat_ir::Local;
use smallvec::SmallVec;

use super::Interval;

/// An index into a matrix has three terms, and a bound adds one. Longer forms are seldom proved.
const MAX_TERMS: usize = 4;

/// With a few terms and factors up to this, no sum here outgrows 128 bits.
const MAX_FACTOR: i64 = 1 << 32;

/// A sum of multiples of locals, and a constant. As a fact or a goal, it says that the sum is not negative.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct Linear {
    /// In the order of the locals, and never with a factor of zero.
    terms: SmallVec<[(Local, i64); 2]>,
    constant: i128,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant: constant.into() }
    }
}

impl From<Local> for Linear {
    fn from(local: Local) -> Self {
        Self { terms: SmallVec::from_slice(&[(local, 1)]), constant: 0 }
    }
}

impl Linear {
    pub(crate) fn terms(&self) -> &[(Local, i64)] {
        &self.terms
    }

    pub(crate) fn constant(&self) -> i128 {
        self.constant
    }

    pub(super) fn factor(&self, local: Local) -> i64 {
        self.terms.iter().find(|term| term.0 == local).map_or(0, |term| term.1)
    }

    pub(super) fn offset(mut self, by: i64) -> Self {
        self.constant += i128::from(by);
        self
    }

    /// `self + factor * other`, unless that is too large a form.
    pub(super) fn plus(mut self, factor: i64, other: &Self) -> Option<Self> {
        for &(local, times) in &other.terms {
            let added = times.checked_mul(factor)?;
            match self.terms.binary_search_by_key(&local, |term| term.0) {
                Ok(found) => self.terms[found].1 = self.terms[found].1.checked_add(added)?,
                Err(gap) => self.terms.insert(gap, (local, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.constant = self.constant.checked_add(other.constant.checked_mul(factor.into())?)?;
        let small = self.terms.iter().all(|term| (-MAX_FACTOR..=MAX_FACTOR).contains(&term.1));
        (small && self.terms.len() <= MAX_TERMS && self.constant.unsigned_abs() >> 100 == 0).then_some(self)
    }

    pub(super) fn minus(self, other: &Self) -> Option<Self> {
        self.plus(-1, other)
    }

    pub(super) fn times(&self, factor: i64) -> Option<Self> {
        Self::default().plus(factor, self)
    }

    /// The form with each local replaced, all at once.
    pub(super) fn substitute(&self, replace: impl Fn(Local) -> Option<Self>) -> Option<Self> {
        let constant = Self { terms: SmallVec::new(), constant: self.constant };
        self.terms.iter().try_fold(constant, |sum, &(local, factor)| sum.plus(factor, &replace(local)?))
    }

    /// A goal without `local` from which, given `fact`, this one follows.
    pub(super) fn eliminate(&self, local: Local, fact: &Self) -> Option<Self> {
        let (wanted, known) = (self.factor(local), fact.factor(local));
        if wanted.signum() != known.signum() {
            return None;
        }
        // Over the integers, `k * goal > -k` is enough.
        let scaled = if known.abs() == 1 { self.clone() } else { self.times(known.abs())?.offset(known.abs() - 1) };
        scaled.plus(-wanted.abs(), fact).map(Self::reduced)
    }

    /// The same inequality over the integers, with the smallest factors.
    fn reduced(mut self) -> Self {
        let divisor = self.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1.abs())).max(1);
        if divisor > 1 {
            self.terms.iter_mut().for_each(|term| term.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor.into());
        }
        self
    }

    /// Its least and greatest values.
    pub(crate) fn extremes(&self, bounds: impl Fn(Local) -> Interval) -> (i128, i128) {
        self.terms.iter().fold((self.constant, self.constant), |(least, greatest), &(local, factor)| {
            let Interval { low, high } = bounds(local);
            let [one, other] = [low, high].map(|bound| i128::from(bound) * i128::from(factor));
            (least + one.min(other), greatest + one.max(other))
        })
    }
}

fn gcd(mut x: i64, mut y: i64) -> i64 {
    while y != 0 {
        (x, y) = (y, x % y);
    }
    x
}
