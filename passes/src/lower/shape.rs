//! The scalars that stand for a value of each type.
//!
//! ```text
//! (i64, (bool, f64))             i64, bool, f64
//! enum { Int(i64), Real(f64) }   i8, i64          the payloads overlap
//! Option<Option<f64>>            i8, f64          the outer `None` is a spare value of the inner tag
//! Option<ref<Node>>              ptr              `None` is a number that no address is
//! ```

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use groat_ir::{Case, Module, Type, TypeKind, Types};
use rustc_hash::FxHashMap;

use crate::lowered::Scalar;

/// The most scalars that a value may have.
pub(super) const MAX_PARTS: usize = 1 << 14;

/// How many values a one-byte tag has. No object's address is below this either.
pub(super) const SMALL_KEYS: u64 = 256;

/// One scalar of a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Part {
    pub(super) scalar: Scalar,
    /// Whether it may point into the collected heap.
    pub(super) traced: bool,
}

impl Part {
    pub(super) const POINTER: Self = Self { scalar: Scalar::Ptr, traced: true };

    pub(super) const fn plain(scalar: Scalar) -> Self {
        Self { scalar, traced: false }
    }

    /// A part that can hold the bits of either.
    fn merge(self, other: Self) -> Self {
        let scalar = match (self.scalar, other.scalar) {
            (this, that) if this == that => this,
            (Scalar::Ptr, _) | (_, Scalar::Ptr) => Scalar::Ptr,
            (this, that) => integer(this.bytes().max(that.bytes())),
        };
        Self { scalar, traced: self.traced || other.traced }
    }
}

/// The integer type of a size.
pub(super) fn integer(bytes: u32) -> Scalar {
    match bytes {
        1 => Scalar::I8,
        2 => Scalar::I16,
        4 => Scalar::I32,
        _ => Scalar::I64,
    }
}

/// The one scalar that a value of `ty` is, if `ty` has literals.
pub(super) fn scalar_of(ty: Type) -> Option<Scalar> {
    match ty {
        Type::BOOL => Some(Scalar::Bool),
        Type::F32 => Some(Scalar::F32),
        Type::F64 => Some(Scalar::F64),
        Type::PTR | Type::GC_PTR => Some(Scalar::Ptr),
        _ => ty.int_width().map(|width| integer(width.bits() / 8)),
    }
}

/// A tag or a pointer that never has the values from `used` up to [`SMALL_KEYS`].
#[derive(Clone, Copy)]
struct Niche {
    part: usize,
    used: u64,
}

/// How the value of one scalar, the key, tells an enum's variants apart.
#[derive(Default)]
pub(super) struct Keys {
    /// The keys of each variant.
    pub(super) ranges: Vec<Range<u64>>,
    /// The variant, with an empty range, that has all other keys.
    pub(super) rest: Option<u32>,
}

impl Keys {
    /// Numbers `count` variants from `first` up, passing over `rest`.
    pub(super) fn numbered(count: usize, first: u64, rest: Option<u32>) -> Self {
        let mut next = first;
        let ranges = (0..count as u32).map(|variant| {
            let start = next;
            next += u64::from(Some(variant) != rest);
            start..next
        });
        Self { ranges: ranges.collect(), rest }
    }
}

/// Where an enum keeps one scalar of a variant's fields.
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// The bits of the scalar are in this part.
    Part(usize, Scalar),
    /// It is a nested tag: the key less the first of the variant's range.
    Key,
}

/// The scalars of a type.
#[derive(Default)]
pub(super) struct Shape {
    pub(super) parts: Vec<Part>,
    /// For a product, the parts of each field.
    pub(super) fields: Vec<Range<usize>>,
    /// For an enum, the homes of each variant's scalars.
    pub(super) variants: Vec<Vec<Home>>,
    /// For an enum of several variants, the part that is its key.
    pub(super) key: Option<usize>,
    pub(super) keys: Keys,
    niche: Option<Niche>,
}

impl Shape {
    fn of_parts(parts: &[Part], used: Option<u64>) -> Self {
        Self { parts: parts.to_vec(), niche: used.map(|used| Niche { part: 0, used }), ..Self::default() }
    }

    pub(super) fn scalars(&self) -> impl Iterator<Item = Scalar> {
        self.parts.iter().map(|part| part.scalar)
    }
}

/// The shapes of a module's types, each worked out once.
pub(super) struct Shapes<'m> {
    module: &'m Module,
    dynamic: &'static [Part],
    known: FxHashMap<Type, Rc<Shape>>,
    /// The first type met that has more than [`MAX_PARTS`] scalars. Its shape is wrong, so nothing may be built on it.
    pub(super) too_wide: Option<Type>,
}

impl<'m> Shapes<'m> {
    pub(super) fn new(module: &'m Module, dynamic: &'static [Part]) -> Self {
        Self { module, dynamic, known: FxHashMap::default(), too_wide: None }
    }

    pub(super) fn of(&mut self, ty: Type) -> Rc<Shape> {
        if let Some(shape) = self.known.get(&ty) {
            return shape.clone();
        }
        let mut work = vec![(ty, false)];
        while let Some((next, ready)) = work.pop() {
            if self.known.contains_key(&next) {
                continue;
            }
            let groups = self.flat_contents(next);
            if ready {
                let shape = self.build(next, &groups).unwrap_or_else(|| {
                    self.too_wide.get_or_insert(next);
                    Shape::default()
                });
                self.known.insert(next, Rc::new(shape));
            } else {
                work.push((next, true));
                work.extend(groups.iter().flatten().map(|&inner| (inner, false)));
            }
        }
        self.known[&ty].clone()
    }

    /// The scalars of several values in a row.
    pub(super) fn scalars(&mut self, types: &[Type]) -> Vec<Scalar> {
        let mut scalars = Vec::new();
        for &ty in types {
            scalars.extend(self.of(ty).scalars());
        }
        scalars
    }

    /// The fields of a product, or of each variant of an enum.
    fn flat_contents(&self, ty: Type) -> Vec<Types> {
        match self.module.variants(ty) {
            Some(all) => (0..all.len() as u32).filter_map(|v| self.module.case_fields(ty, Case::Variant(v))).collect(),
            None => self.module.product_fields(ty).into_iter().collect(),
        }
    }

    fn build(&self, ty: Type, groups: &[Types]) -> Option<Shape> {
        use TypeKind::*;
        #[deny(clippy::wildcard_enum_match_arm)]
        Some(match self.module.kind(ty) {
            Bool | Int(_) | Float(_) | Ptr => Shape::of_parts(&[Part::plain(scalar_of(ty)?)], None),
            GcPtr => Shape::of_parts(&[Part::POINTER], None),
            Dyn => Shape::of_parts(self.dynamic, None),
            // A boxed enum's variants without fields may be small numbers.
            Box(inner) => {
                Shape::of_parts(&[Part::POINTER], Some(self.module.variants(inner).map_or(0, <[_]>::len) as u64))
            }
            Object(..) | Ref(_) | Array(_) | Slice(_) | Lazy(_) | Fn(..) => Shape::of_parts(&[Part::POINTER], Some(0)),
            Param(_) => Shape::default(),
            Named(..) if self.module.variants(ty).is_some() => {
                let variants = groups.iter().map(|fields| self.product(fields)).collect::<Option<Vec<_>>>()?;
                niche_enum(&variants).unwrap_or_else(|| tagged_enum(&variants))
            }
            Tuple(_) | Named(..) => self.product(groups.first()?)?,
            _ => unreachable!("Groat's crates have one version"),
        })
    }

    fn product(&self, fields: &[Type]) -> Option<Shape> {
        let mut shape = Shape::default();
        for field in fields.iter().map(|field| &self.known[field]) {
            let start = shape.parts.len();
            if start + field.parts.len() > MAX_PARTS {
                return None;
            }
            shape.niche = shape.niche.or(field.niche.map(|niche| Niche { part: start + niche.part, ..niche }));
            shape.parts.extend(&field.parts);
            shape.fields.push(start..shape.parts.len());
        }
        Some(shape)
    }
}

/// An enum that needs no tag of its own: it has one variant, or one that has a niche for all the others.
fn niche_enum(variants: &[Shape]) -> Option<Shape> {
    let Some(others) = variants.len().checked_sub(1) else { return Some(Shape::default()) };
    let mut filled = (0..variants.len()).filter(|&variant| !variants[variant].parts.is_empty() || others == 0);
    let rest = filled.next().filter(|_| filled.next().is_none())?;
    let Shape { parts, niche, .. } = &variants[rest];
    let room = niche.filter(|niche| niche.used + others as u64 <= SMALL_KEYS);
    if others > 0 && room.is_none() {
        return None;
    }
    let homes =
        |variant: &Shape| variant.scalars().enumerate().map(|(part, scalar)| Home::Part(part, scalar)).collect();
    Some(Shape {
        parts: parts.clone(),
        fields: Vec::new(),
        variants: variants.iter().map(homes).collect(),
        key: room.filter(|_| others > 0).map(|niche| niche.part),
        keys: Keys::numbered(variants.len(), room.map_or(0, |niche| niche.used), Some(rest as u32)),
        niche: room.map(|niche| Niche { used: niche.used + others as u64, ..niche }),
    })
}

/// An enum whose first part is its tag. A variant that holds a tag takes one key for each of that tag's values.
fn tagged_enum(variants: &[Shape]) -> Shape {
    let small = variants.len() as u64 <= SMALL_KEYS;
    let mut shape = Shape::of_parts(&[Part::plain(if small { Scalar::I8 } else { Scalar::I32 })], None);
    let (mut next, mut spare) = (0, SMALL_KEYS.saturating_sub(variants.len() as u64));
    for variant in variants {
        let is_tag = |niche: &Niche| small && variant.parts[niche.part].scalar == Scalar::I8;
        let nested = variant.niche.filter(|niche| is_tag(niche) && niche.used - 1 <= spare);
        let keys = nested.map_or(1, |niche| niche.used);
        shape.keys.ranges.push(next..next + keys);
        (next, spare) = (next + keys, spare - (keys - 1));
        shape.variants.push(overlap(&mut shape.parts, &variant.parts, nested.map(|niche| niche.part)));
    }
    Shape { key: Some(0), niche: small.then_some(Niche { part: 0, used: next }), ..shape }
}

/// Finds a home among an enum's `parts` for each of a variant's: of the same type if it can, and a new one if it must.
fn overlap(parts: &mut Vec<Part>, variant: &[Part], nested_tag: Option<usize>) -> Vec<Home> {
    let mut homes = vec![Home::Key; variant.len()];
    let mut free: Vec<usize> = (1..parts.len()).rev().collect();
    let mut homeless = Vec::new();
    for (position, part) in variant.iter().enumerate().filter(|&(position, _)| Some(position) != nested_tag) {
        match free.iter().rposition(|&home| parts[home] == *part) {
            Some(found) => homes[position] = Home::Part(free.remove(found), part.scalar),
            None => homeless.push(position),
        }
    }
    homeless.sort_by_key(|&position| Reverse(variant[position].scalar.bytes()));
    free.sort_by_key(|&home| parts[home].scalar.bytes());
    for position in homeless {
        let part = variant[position];
        let home = free.pop().unwrap_or_else(|| {
            parts.push(part);
            parts.len() - 1
        });
        parts[home] = parts[home].merge(part);
        homes[position] = Home::Part(home, part.scalar);
    }
    homes
}
