//! Appends instructions and blocks to the function being built.
//!
//! Operations on constants are folded and emit nothing. That is what lets the code which builds an object at run time
//! build a static one too.

use groat_ir::{self as ir, BinaryOp, CompareOp, ConvertOp, Literal, Type, arith};
use smallvec::SmallVec;

use super::Lowering;
use super::shape::integer;
use crate::lowered::{
    Address, Block, BlockData, Body, Callee, Edge, Inst, Local, LocalData, Op, Scalar, Service, Terminator, Value,
};

/// The scalars of one value, or of several in a row.
pub(super) type Parts = SmallVec<[Value; 2]>;

pub(super) const NULL: Value = Value::Bits(Scalar::Ptr, 0);
pub(super) const TRUE: Value = Value::Bits(Scalar::Bool, 1);
pub(super) const FALSE: Value = Value::Bits(Scalar::Bool, 0);

/// The scalar that has the low bits of `value`.
pub(super) fn bits(scalar: Scalar, value: u64) -> Value {
    Value::Bits(scalar, value & u64::MAX >> (64 - 8 * scalar.bytes()))
}

pub(super) fn word(value: u64) -> Value {
    Value::Bits(Scalar::I64, value)
}

/// Whether static data could hold these.
pub(super) fn is_constant(parts: &[Value]) -> bool {
    parts.iter().all(|part| matches!(part, Value::Bits(..) | Value::Data(..)))
}

pub(super) fn from_literal(literal: Literal) -> Value {
    #[deny(clippy::wildcard_enum_match_arm)]
    match literal {
        Literal::Bool(value) => bits(Scalar::Bool, value.into()),
        Literal::Int(width, value) => bits(integer(width.bits() / 8), value as u64),
        Literal::F32(value) => bits(Scalar::F32, value.into()),
        Literal::F64(value) => bits(Scalar::F64, value),
        Literal::Null | Literal::GcNull => NULL,
        _ => unreachable!("Groat's crates have one version"),
    }
}

fn literal_type(scalar: Scalar) -> Type {
    [Type::BOOL, Type::I8, Type::I16, Type::I32, Type::I64, Type::F32, Type::F64, Type::I64][scalar as usize]
}

fn to_literal(value: Value) -> Option<Literal> {
    let Value::Bits(scalar, value) = value else { return None };
    Some(match scalar {
        Scalar::Bool => Literal::Bool(value != 0),
        Scalar::F32 => Literal::F32(value as u32),
        Scalar::F64 => Literal::F64(value),
        _ => Literal::int(literal_type(scalar).int_width()?, value as i64),
    })
}

fn fold(op: ir::Op, operands: &[Value], result: Scalar) -> Option<Value> {
    let literals = operands.iter().map(|&operand| to_literal(operand)).collect::<Option<SmallVec<[_; 2]>>>()?;
    let Value::Bits(_, value) = from_literal(arith::evaluate(op, &literals, literal_type(result))?) else {
        return None;
    };
    Some(bits(result, value))
}

pub(super) fn at(base: Value, offset: i32) -> Address {
    Address { base, index: None, offset }
}

pub(super) fn edge(block: Block, args: &[Value]) -> Edge {
    Edge { block, args: args.to_vec() }
}

impl Lowering<'_> {
    /// Starts a function, and gives its parameters.
    pub(super) fn begin(&mut self, params: &[Scalar]) -> Parts {
        self.body = Body::default();
        let entry = self.new_block(params);
        self.enter(entry)
    }

    /// Adds a block. Until it is ended, control never reaches its end.
    pub(super) fn new_block(&mut self, params: &[Scalar]) -> Block {
        let params = params.iter().map(|&scalar| self.new_local(scalar)).collect();
        let terminator = Terminator::Unreachable;
        self.body.blocks.push(BlockData {
            name: None,
            params,
            insts: Vec::new(),
            terminator,
            location: None,
            cold: false,
        })
    }

    pub(super) fn new_cold_block(&mut self) -> Block {
        let block = self.new_block(&[]);
        self.body.blocks[block].cold = true;
        block
    }

    pub(super) fn new_local(&mut self, scalar: Scalar) -> Local {
        self.body.locals.push(LocalData { scalar, name: None })
    }

    /// Goes on in `block`, and gives its parameters.
    pub(super) fn enter(&mut self, block: Block) -> Parts {
        self.block = block;
        self.body.blocks[block].params.iter().copied().map(Value::Local).collect()
    }

    pub(super) fn end(&mut self, terminator: Terminator) {
        let block = &mut self.body.blocks[self.block];
        (block.terminator, block.location) = (terminator, self.location);
    }

    pub(super) fn jump(&mut self, block: Block, args: &[Value]) {
        self.end(Terminator::Jump(edge(block, args)));
    }

    pub(super) fn branch(&mut self, condition: Value, then: Edge, otherwise: Edge) {
        self.end(match condition {
            TRUE => Terminator::Jump(then),
            FALSE => Terminator::Jump(otherwise),
            _ => Terminator::Branch(condition, then, otherwise),
        });
    }

    /// Chooses by the bits of any scalar that is not a float.
    pub(super) fn switch(&mut self, key: Value, mut arms: Vec<(u64, Edge)>, default: Edge) {
        let scalar = self.scalar(key);
        if let Value::Bits(_, known) = key {
            let taken = arms.into_iter().find(|&(arm, _)| arm == known).map_or(default, |(_, edge)| edge);
            return self.end(Terminator::Jump(taken));
        }
        if arms.len() > 1 {
            let key = self.coerce(key, integer(scalar.bytes()));
            return self.end(Terminator::Switch(key, arms, default));
        }
        let Some((arm, then)) = arms.pop() else { return self.end(Terminator::Jump(default)) };
        let equal = self.compare(CompareOp::Eq, key, bits(scalar, arm));
        self.branch(equal, then, default);
    }

    /// Goes on only if `condition` holds, and otherwise leaves by `exit`.
    pub(super) fn unless(&mut self, condition: Value, exit: Block) {
        let next = self.new_block(&[]);
        self.branch(condition, edge(next, &[]), edge(exit, &[]));
        self.enter(next);
    }

    /// The value that `usual` builds if `condition` holds, and otherwise the one that `rare` builds.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        usual: impl FnOnce(&mut Self) -> Value,
        rare: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        match condition {
            TRUE => return usual(self),
            FALSE => return rare(self),
            _ => {}
        }
        let otherwise = self.new_cold_block();
        self.unless(condition, otherwise);
        let value = usual(self);
        let join = self.new_block(&[self.scalar(value)]);
        self.jump(join, &[value]);
        self.enter(otherwise);
        let value = rare(self);
        self.jump(join, &[value]);
        self.enter(join)[0]
    }

    /// Traps with `message` unless `condition` holds.
    pub(super) fn check(&mut self, condition: Value, message: &str) {
        if condition != TRUE {
            let failed = self.trap_block(message);
            self.unless(condition, failed);
        }
    }

    pub(super) fn trap_block(&mut self, message: &str) -> Block {
        let (current, failed) = (self.block, self.new_cold_block());
        self.enter(failed);
        let text = self.located_text(message);
        self.service(Service::Trap, &[text]);
        self.block = current;
        failed
    }

    pub(super) fn scalar(&self, value: Value) -> Scalar {
        self.body.scalar(value)
    }

    pub(super) fn push(&mut self, op: Op, results: &[Scalar]) -> Parts {
        let results: SmallVec<[Local; 2]> = results.iter().map(|&scalar| self.new_local(scalar)).collect();
        let values = results.iter().copied().map(Value::Local).collect();
        self.body.blocks[self.block].insts.push(Inst { op, results, location: self.location });
        values
    }

    pub(super) fn compute(&mut self, op: Op, result: Scalar) -> Value {
        self.push(op, &[result])[0]
    }

    /// Calls the runtime, and gives its result if it has one.
    pub(super) fn service(&mut self, service: Service, args: &[Value]) -> Parts {
        let func = self.declare(super::Job::Service(service));
        let args = [Value::Data(self.program.state, 0)].iter().chain(args).copied().collect();
        self.push(Op::Call(Callee::Direct(func), args), &service.signature().results)
    }

    pub(super) fn binary(&mut self, op: BinaryOp, x: Value, y: Value) -> Value {
        use BinaryOp::*;
        let scalar = self.scalar(x);
        if matches!((op, y), (Add | Sub | Or | Xor | Shl | SShr | UShr, Value::Bits(_, 0)) | (Mul, Value::Bits(_, 1))) {
            return x;
        }
        fold(ir::Op::Binary(op), &[x, y], scalar).unwrap_or_else(|| self.compute(Op::Binary(op, x, y), scalar))
    }

    /// `binary`, with a constant of the first operand's type as the second.
    pub(super) fn binary_with(&mut self, op: BinaryOp, x: Value, y: u64) -> Value {
        self.binary(op, x, bits(self.scalar(x), y))
    }

    pub(super) fn compare(&mut self, op: CompareOp, x: Value, y: Value) -> Value {
        if (op, y) == (CompareOp::Eq, TRUE) {
            return x;
        }
        fold(ir::Op::Compare(op), &[x, y], Scalar::Bool)
            .unwrap_or_else(|| self.compute(Op::Compare(op, x, y), Scalar::Bool))
    }

    /// Whether the bits of `key` are among the `count` numbers from `first` up.
    pub(super) fn within(&mut self, key: Value, first: u64, count: u64) -> Value {
        let scalar = self.scalar(key);
        if count == 1 {
            return self.compare(CompareOp::Eq, key, bits(scalar, first));
        }
        let key = self.coerce(key, integer(scalar.bytes()));
        let distance = self.binary_with(BinaryOp::Sub, key, first);
        self.compare(CompareOp::ULe, distance, bits(self.scalar(key), count - 1))
    }

    pub(super) fn select(&mut self, condition: Value, x: Value, y: Value) -> Value {
        match condition {
            FALSE => y,
            _ if condition == TRUE || x == y => x,
            _ => self.compute(Op::Select(condition, x, y), self.scalar(x)),
        }
    }

    pub(super) fn convert(&mut self, op: ConvertOp, x: Value, to: Scalar) -> Value {
        fold(ir::Op::Convert(op), &[x], to).unwrap_or_else(|| self.compute(Op::Convert(op, x), to))
    }

    /// The bits of `value` as another type, cut short or with zeros above them.
    pub(super) fn coerce(&mut self, value: Value, to: Scalar) -> Value {
        let from = self.scalar(value);
        let (own, wanted) = (integer(from.bytes()), integer(to.bytes()));
        match (value, from, to) {
            _ if from == to => value,
            (Value::Bits(_, known), ..) => bits(to, known),
            (_, Scalar::F32 | Scalar::F64 | Scalar::Ptr, _) => {
                let value = self.convert(ConvertOp::Bitcast, value, own);
                self.coerce(value, to)
            }
            (_, _, Scalar::F32 | Scalar::F64 | Scalar::Ptr) => {
                let value = self.coerce(value, wanted);
                self.convert(ConvertOp::Bitcast, value, to)
            }
            (_, _, Scalar::Bool) => {
                let byte = self.coerce(value, Scalar::I8);
                self.compare(CompareOp::Ne, byte, bits(Scalar::I8, 0))
            }
            _ => self.convert(if from < to { ConvertOp::ZExt } else { ConvertOp::Trunc }, value, to),
        }
    }

    pub(super) fn offset(&mut self, address: Address) -> Value {
        match simplified(address) {
            Address { base, index: None, offset: 0 } => base,
            address => self.compute(Op::Offset(address), Scalar::Ptr),
        }
    }
}

/// The same address, with a small constant index moved into its offset and that into a static base.
pub(super) fn simplified(mut address: Address) -> Address {
    if let Some((Value::Bits(_, index), stride)) = address.index
        && let Ok(offset) = i32::try_from(i128::from(index) * i128::from(stride) + i128::from(address.offset))
    {
        address = at(address.base, offset);
    }
    match address {
        Address { base: Value::Data(data, start), index: None, offset } => {
            start.checked_add_signed(offset).map_or(address, |start| at(Value::Data(data, start), 0))
        }
        _ => address,
    }
}
