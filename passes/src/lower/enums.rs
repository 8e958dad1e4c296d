//! Builds and takes apart enums, flat or boxed.

use groat_ir::{BinaryOp, Case, Type, UnaryOp};

use super::emit::{Parts, TRUE, at, bits, edge, word};
use super::layout::{Boxing, Container, Word};
use super::memory::Filled;
use super::shape::{Home, Keys};
use super::{Job, Lowering};
use crate::lowered::{Block, Callee, Op, Scalar, Value};

/// Boxing or unboxing an enum of unknown variant takes code for each. With more than this many, it is a call.
const MAX_INLINE_VARIANTS: usize = 4;

/// A value as lowering holds it. An enum is not put into its flat shape until something needs it so.
#[derive(Clone)]
pub(super) enum Held {
    Parts(Parts),
    /// The enum in this box.
    Boxed(Value),
    /// This variant, with the scalars of its fields.
    Variant(u32, Parts),
}

impl Default for Held {
    fn default() -> Self {
        Self::Parts(Parts::new())
    }
}

impl Lowering<'_> {
    pub(super) fn flatten(&mut self, held: Held, ty: Type) -> Parts {
        match held {
            Held::Parts(parts) => parts,
            Held::Variant(variant, fields) => self.make_variant(ty, variant, &fields),
            Held::Boxed(pointer) if self.shapes.of(ty).variants.len() <= MAX_INLINE_VARIANTS => {
                self.unbox_enum(ty, pointer)
            }
            Held::Boxed(pointer) => {
                let unbox = self.declare(Job::Unbox(ty));
                self.call(Callee::Direct(unbox), vec![pointer], &[ty])
            }
        }
    }

    fn make_variant(&mut self, ty: Type, variant: u32, fields: &[Value]) -> Parts {
        let shape = self.shapes.of(ty);
        let mut parts: Parts = shape.scalars().map(|scalar| bits(scalar, 0)).collect();
        let first = shape.keys.ranges[variant as usize].start;
        if let Some(key) = shape.key {
            parts[key] = bits(shape.parts[key].scalar, first);
        }
        for (&home, &field) in shape.variants[variant as usize].iter().zip(fields) {
            match home {
                Home::Part(part, _) => parts[part] = self.coerce(field, shape.parts[part].scalar),
                Home::Key => parts[0] = self.binary_with(BinaryOp::Add, field, first),
            }
        }
        parts
    }

    /// The scalars of the fields of an enum that is in this variant.
    pub(super) fn variant_fields(&mut self, held: &Held, ty: Type, variant: u32) -> Parts {
        let shape = self.shapes.of(ty);
        let field = |&home: &Home| match (held, home) {
            (Held::Parts(parts), Home::Part(part, scalar)) => self.coerce(parts[part], scalar),
            (Held::Parts(parts), Home::Key) => {
                self.binary_with(BinaryOp::Sub, parts[0], shape.keys.ranges[variant as usize].start)
            }
            // This is another variant, so the code that asks is unreachable.
            (_, Home::Part(_, scalar)) => bits(scalar, 0),
            (_, Home::Key) => bits(Scalar::I8, 0),
        };
        match *held {
            Held::Boxed(pointer) => self.read(Container::Variant(ty, variant), pointer),
            Held::Variant(made, ref fields) if made == variant => fields.clone(),
            _ => shape.variants[variant as usize].iter().map(field).collect(),
        }
    }

    /// Gives `with` the key of an enum, and what its values mean.
    fn with_key<T>(&mut self, held: &Held, ty: Type, with: impl FnOnce(&mut Self, Value, &Keys) -> T) -> T {
        if let Held::Boxed(pointer) = *held {
            let boxing = self.boxing(ty);
            let key = match boxing.0 {
                Boxing::Pointer => pointer,
                Boxing::LowBits => {
                    let address = self.coerce(pointer, Scalar::I64);
                    self.binary_with(BinaryOp::And, address, 7)
                }
                Boxing::Header => self.load_word(at(pointer, 0), Word::Variant),
            };
            return with(self, key, &boxing.1);
        }
        let (shape, parts) = (self.shapes.of(ty), self.flatten(held.clone(), ty));
        with(self, shape.key.map_or(word(0), |key| parts[key]), &shape.keys)
    }

    pub(super) fn is_variant(&mut self, held: &Held, ty: Type, variant: u32) -> Value {
        self.with_key(held, ty, |this, key, keys| {
            let own = &keys.ranges[variant as usize];
            match keys.ranges.len() as u64 - 1 {
                0 => TRUE,
                others if keys.rest == Some(variant) => {
                    let is_other = this.within(key, keys.ranges[0].start, others);
                    this.compute(Op::Unary(UnaryOp::Not, is_other), Scalar::Bool)
                }
                _ => this.within(key, own.start, own.end - own.start),
            }
        })
    }

    /// Ends the block by going to the block for the enum's variant, or else to `default`.
    pub(super) fn switch_variant(&mut self, held: &Held, ty: Type, arms: &[(u32, Block)], default: Option<Block>) {
        self.with_key(held, ty, |this, key, keys| {
            let default = default.filter(|_| arms.len() < keys.ranges.len());
            let rest = arms.iter().find(|&&(variant, _)| keys.rest == Some(variant)).map(|&(_, block)| block);
            let Some(otherwise) = rest.or(default).or(arms.last().map(|&(_, block)| block)) else { return };
            let mut arms = arms.to_vec();
            if let (Some(_), Some(default)) = (rest, default) {
                let unlisted = (0..keys.ranges.len() as u32).filter(|&v| arms.iter().all(|&(listed, _)| listed != v));
                arms.extend(unlisted.map(|variant| (variant, default)).collect::<Vec<_>>());
            }
            let keyed = |&(variant, block): &(u32, Block)| {
                keys.ranges[variant as usize].clone().map(move |key| (key, edge(block, &[])))
            };
            let keyed = arms.iter().filter(|&&(_, block)| block != otherwise).flat_map(keyed).collect();
            this.switch(key, keyed, edge(otherwise, &[]));
        });
    }

    /// What `build` makes of the enum's variant and fields.
    fn map_variants(
        &mut self,
        held: &Held,
        ty: Type,
        results: &[Scalar],
        build: impl Fn(&mut Self, u32, &[Value]) -> Parts,
    ) -> Parts {
        let variants = 0..self.shapes.of(ty).variants.len() as u32;
        let arms: Vec<(u32, Block)> = variants.map(|variant| (variant, self.new_block(&[]))).collect();
        let join = self.new_block(results);
        self.switch_variant(held, ty, &arms, None);
        for (variant, block) in arms {
            self.enter(block);
            let fields = self.variant_fields(held, ty, variant);
            let built = build(self, variant, &fields);
            self.jump(join, &built);
        }
        self.enter(join)
    }

    pub(super) fn unbox_enum(&mut self, ty: Type, pointer: Value) -> Parts {
        let scalars = self.shapes.scalars(&[ty]);
        self.map_variants(&Held::Boxed(pointer), ty, &scalars, |this, variant, fields| {
            this.make_variant(ty, variant, fields)
        })
    }

    pub(super) fn box_each_variant(&mut self, ty: Type, held: &Held) -> Value {
        let build =
            |this: &mut Self, variant, fields: &[Value]| Parts::from_slice(&[this.box_variant(ty, variant, fields)]);
        self.map_variants(held, ty, &[Scalar::Ptr], build)[0]
    }

    pub(super) fn box_enum(&mut self, ty: Type, held: Held) -> Value {
        match held {
            Held::Variant(variant, fields) => self.box_variant(ty, variant, &fields),
            _ if self.shapes.of(ty).variants.len() <= MAX_INLINE_VARIANTS => self.box_each_variant(ty, &held),
            _ => {
                let (parts, function) = (self.flatten(held, ty), self.declare(Job::Box(ty)));
                self.call(Callee::Direct(function), parts.to_vec(), &[self.module.box_type(ty)])[0]
            }
        }
    }

    fn box_variant(&mut self, ty: Type, variant: u32, fields: &[Value]) -> Value {
        let place = Container::Variant(ty, variant);
        let pointer = self.reserve_cell(place, Filled::AtOnce);
        self.fill(place, pointer, fields);
        pointer
    }

    /// [`Self::reserve`] for an operation that [allocates](groat_ir::Op::allocates). One that needs no memory is still
    /// counted, with no bytes, so that every executor gives the same number.
    pub(super) fn reserve_cell(&mut self, place: Container, filled: Filled) -> Value {
        if self.is_shared(place) && !matches!(place, Container::Closure(_, 0)) {
            self.count(word(0));
            if let Container::Variant(ty, variant) = place
                && let (Boxing::Pointer | Boxing::LowBits, keys) = &*self.boxing(ty)
            {
                return bits(Scalar::Ptr, keys.ranges[variant as usize].start);
            }
        }
        self.reserve(place, filled)
    }

    /// Ends the block by choosing among cases of an enum or a `dyn`. For each arm, it gives a block whose parameters
    /// are the scalars of the fields.
    pub(super) fn dispatch(&mut self, held: &Held, ty: Type, cases: &[Case], default: Option<Block>) -> Vec<Block> {
        let (mut variants, mut tags, mut targets) = (Vec::new(), Vec::new(), Vec::new());
        for &case in cases {
            let scalars = self.shapes.scalars(&self.module.case_fields(ty, case).unwrap_or_default());
            let target = self.new_block(&scalars);
            targets.push(target);
            match case {
                Case::Variant(variant) => variants.push((variant, self.new_block(&[]))),
                Case::Tag(tag) => tags.push((tag, target)),
            }
        }
        if ty == Type::DYN {
            let (value, default) = (self.flatten(held.clone(), ty), default.unwrap_or_else(|| self.new_cold_block()));
            self.switch_tag(&value, &tags, default);
            return targets;
        }
        self.switch_variant(held, ty, &variants, default);
        for (&(variant, block), &target) in variants.iter().zip(&targets) {
            self.enter(block);
            let fields = self.variant_fields(held, ty, variant);
            self.jump(target, &fields);
        }
        targets
    }
}
