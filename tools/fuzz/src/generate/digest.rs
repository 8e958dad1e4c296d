//! Folds values into the function's hash, so that a wrong one shows in the output.

use groat_ir::{BinaryOp, Callee, CompareOp, ConvertOp, Func, Intrinsic, Op, Type, TypeKind, Value};

use super::{Effects, Generator};

/// How far a digest looks.
#[derive(Clone, Copy)]
enum Reach {
    /// This many more levels, in line.
    Inline(u32),
    /// In a function that digests one type. It passes nested sums and objects on to others, with this count.
    Counted(Value),
}

impl Generator {
    pub(super) fn hash(&mut self) -> Value {
        self.b.value(self.frame().hash)
    }

    pub(super) fn mix(&mut self, word: Value) {
        let hash = self.frame().hash;
        let scaled = self.b.binary(BinaryOp::Mul, hash, 31);
        let mixed = self.b.binary(BinaryOp::Add, scaled, word);
        self.b.assign(hash, mixed);
    }

    pub(super) fn return_hash(&mut self) {
        let hash = self.hash();
        self.b.ret([hash]);
    }

    pub(super) fn print_hash(&mut self) {
        let text = self.b.op(Op::Intrinsic(Intrinsic::FormatInt), (self.frame().hash,));
        self.b.effect(Op::Intrinsic(Intrinsic::Print), [text]);
        self.b.effect(Op::Intrinsic(Intrinsic::Print), ("\n",));
    }

    /// Digests a value to `depth` levels, or all of it that a count allows if that is a call away.
    pub(super) fn digest(&mut self, value: Value, depth: u32) {
        self.digest_within(value, Reach::Inline(depth));
    }

    fn digest_within(&mut self, value: Value, reach: Reach) {
        let ty = self.b.type_of(value);
        let may_recur = matches!(self.kind(ty), TypeKind::Dyn | TypeKind::Named(..) | TypeKind::Object(..));
        let count = match reach {
            _ if ty.is_scalar() => return self.digest_scalar(value, ty),
            Reach::Inline(0) => return,
            Reach::Counted(count) if may_recur => count,
            Reach::Counted(_) => return self.digest_parts(value, ty, reach),
            Reach::Inline(2..)
                if may_recur && !self.is_generic(ty) && self.may(Effects::INDIRECT) && self.chance(40) =>
            {
                self.b.value(3)
            }
            Reach::Inline(depth) => return self.digest_parts(value, ty, Reach::Inline(depth - 1)),
        };
        let digester = self.digester(ty);
        let word = self.b.apply(digester, [count, value]);
        self.mix(word);
    }

    fn digest_scalar(&mut self, value: Value, ty: Type) {
        let word = match ty {
            Type::I64 => value,
            Type::F32 => {
                let wide = self.b.convert(ConvertOp::FConv, Type::F64, value);
                return self.digest_scalar(wide, Type::F64);
            }
            Type::F64 => {
                let canonical = self.canonical(value);
                self.b.convert(ConvertOp::Bitcast, Type::I64, canonical)
            }
            Type::PTR | Type::GC_PTR => self.b.convert(ConvertOp::Bitcast, Type::I64, value),
            _ if ty == Type::BOOL || self.random.bool() => self.b.convert(ConvertOp::ZExt, Type::I64, value),
            _ => self.b.convert(ConvertOp::SExt, Type::I64, value),
        };
        self.mix(word);
    }

    fn digest_parts(&mut self, value: Value, ty: Type, reach: Reach) {
        let mut digest_all = |this: &mut Self, parts: &[Value]| {
            // Leaving some out gives the passes dead fields.
            let share = if parts.len() > 4 { 40 } else { 90 };
            for &part in parts {
                if parts.len() == 1 || this.chance(share) {
                    this.digest_within(part, reach);
                }
            }
        };
        match self.kind(ty) {
            _ if self.is_sum(ty) => self.digest_sum(value, ty, &mut digest_all),
            TypeKind::Array(_) | TypeKind::Slice(_) => {
                self.each_element(value, |this, element| digest_all(this, &[element]))
            }
            TypeKind::Object(class, _) if self.chance(60) => {
                let fields = self.parts(value, ty);
                digest_all(self, &fields);
                let (class, lower) = self.descendant(ty, class);
                let is = self.b.op(Op::InstanceOf(class), [value]);
                self.when(is, |this| {
                    let object = this.b.op_as(Op::Downcast, lower, [value]);
                    let own = this.parts(object, lower).split_off(fields.len());
                    this.digest_scalar(is, Type::BOOL);
                    digest_all(this, &own);
                });
            }
            _ => {
                let parts = self.parts(value, ty);
                digest_all(self, &parts);
            }
        }
    }

    fn digest_sum(&mut self, value: Value, ty: Type, digest_all: &mut dyn FnMut(&mut Self, &[Value])) {
        let (join, mut position) = (self.b.block("digested"), 0);
        self.match_on(value, ty, &mut |this, fields| {
            position += 1;
            let word = this.b.value(position);
            this.mix(word);
            digest_all(this, fields);
            this.b.jump(join);
        });
        self.b.switch_to(join);
    }

    /// What a value gives without a branch: its fields or contents, or the results of calling or forcing it.
    pub(super) fn parts(&mut self, value: Value, ty: Type) -> Vec<Value> {
        let (fields, op): (_, fn(u32) -> Op) = match self.kind(ty) {
            TypeKind::Box(_) => return vec![self.b.unbox(value)],
            TypeKind::Lazy(_) if self.may(Effects::INDIRECT) => return vec![self.b.force(value)],
            TypeKind::Fn(params, _) if self.may(Effects::INDIRECT) => {
                let params = self.module().types(params).to_vec();
                let args = self.values(&params);
                return self.b.call(Callee::Closure(value), args).to_vec();
            }
            TypeKind::Ref(_) | TypeKind::Object(..) => (self.module().ref_fields(ty), Op::Get),
            _ => (self.module().product_fields(ty), Op::Field),
        };
        (0..fields.unwrap_or_default().len() as u32).map(|position| self.b.op(op(position), [value])).collect()
    }

    fn digester(&mut self, ty: Type) -> Func {
        if let Some(&func) = self.digests.get(&ty) {
            return func;
        }
        let func = self.declare_function("digest", 0, &[Type::I64, ty], &[Type::I64]);
        self.digests.insert(ty, func);
        self.define(func, Effects::INDIRECT, 0, |this, params| {
            let more = this.b.compare(CompareOp::SGt, params[0], 0);
            this.when(more, |this| {
                let left = this.b.binary(BinaryOp::Sub, params[0], 1);
                this.keep(params[1]);
                this.digest_parts(params[1], ty, Reach::Counted(left));
            });
            this.return_hash();
        });
        func
    }
}
