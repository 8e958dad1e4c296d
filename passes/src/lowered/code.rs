//! The code of a lowered function: blocks of instructions over scalar SSA values.

use std::sync::Arc;

use cranelift_entity::entity_impl;
use groat_ir::{BinaryOp, CompareOp, ConvertOp, MathFn, UnaryOp};
use smallvec::SmallVec;

use super::{Data, File, Func, ObjectKind, Region, Table};

/// A block of one body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A block parameter or an instruction's result, in one body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local, "local");

impl Block {
    /// The block at which a function starts. Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Self = Self(0);
}

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Scalar {
    /// A byte that is 0 or 1.
    Bool,
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
    /// A word that may be an address. It may also hold any other 64 bits.
    Ptr,
}

impl Scalar {
    /// Its size, which is also its alignment.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool | Self::I8 => 1,
            Self::I16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 | Self::Ptr => 8,
        }
    }

    /// Whether it is `F32` or `F64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The signed number that the low bits of `bits` are, at this size.
    pub fn signed(self, bits: u64) -> i64 {
        let spare = 64 - 8 * self.bytes();
        (bits as i64) << spare >> spare
    }
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A value that the body defines.
    Local(Local),
    /// The scalar with these bits, which are zero past its size.
    Bits(Scalar, u64),
    /// The address of static data, plus an offset in bytes.
    Data(Data, u32),
    /// The address of a function.
    Func(Func),
}

impl Value {
    /// The local, if it is one.
    pub fn local(self) -> Option<Local> {
        match self {
            Self::Local(local) => Some(local),
            _ => None,
        }
    }
}

/// A position in a source file. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Location {
    pub file: File,
    pub line: u32,
    pub column: u32,
}

/// The address `base + index * stride + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A `Ptr`.
    pub base: Value,
    /// An `I64` and its stride in bytes.
    pub index: Option<(Value, u32)>,
    /// A number of bytes.
    pub offset: i32,
}

/// What a call runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A function of any linkage.
    Direct(Func),
    /// The address of an internal function, whose signature is that of the call's arguments and results.
    Indirect(Value),
}

/// What an instruction does. None traps. Arithmetic means what it does in the IR, except as noted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// As in the IR.
    Unary(UnaryOp, Value),
    /// A divisor is never 0, and a signed division never overflows.
    Binary(BinaryOp, Value, Value),
    /// A `Ptr` is only compared by `Eq` and `Ne`.
    Compare(CompareOp, Value, Value),
    /// To the result's type. `FToS` and `FToU` give `I32` or `I64`, and `SToF` and `UToF` take them.
    /// `Bitcast` is between `I32` and `F32`, or between `I64` and one of `F64` and `Ptr`.
    Convert(ConvertOp, Value),
    /// A call to `libm`, which must not be folded. It has no effect.
    Math(MathFn, Value, Option<Value>),
    /// The second operand if the first is true, else the third.
    Select(Value, Value, Value),
    /// The address itself, as a `Ptr`. It lies in or just past the object that its base points into.
    Offset(Address),
    /// Reads a scalar of the region's type.
    Load {
        /// Where.
        address: Address,
        /// What it may alias.
        region: Region,
    },
    /// Writes a scalar of the region's type.
    Store {
        /// Where.
        address: Address,
        /// What it may alias.
        region: Region,
        /// What.
        value: Value,
    },
    /// The address of uninitialized, collected memory, aligned to 8 bytes. It is what [`Service::Allocate`] gives.
    /// Lowering has tried the inline path that [`state::run`] describes just before, where that pays.
    ///
    /// [`Service::Allocate`]: super::Service::Allocate
    /// [`state::run`]: super::state::run
    Allocate {
        /// A multiple of 8, from 8 to [`state::MAX_INLINE_BYTES`](super::state::MAX_INLINE_BYTES).
        bytes: u32,
        /// What the collector may assume of it.
        kind: ObjectKind,
    },
    /// A call, with any number of results.
    Call(Callee, Vec<Value>),
}

/// An instruction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inst {
    /// What it does.
    pub op: Op,
    pub(crate) results: SmallVec<[Local; 2]>,
    /// Where it came from.
    pub location: Option<Location>,
}

impl Inst {
    /// Its results: none for a store, any number for a call, else one.
    pub fn results(&self) -> &[Local] {
        &self.results
    }
}

/// A transfer to a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The target.
    pub block: Block,
    /// The values of its parameters.
    pub args: Vec<Value>,
}

/// How a block ends.
#[derive(Clone, Debug)]
pub enum Terminator {
    /// Goes to a block.
    Jump(Edge),
    /// Takes the first edge if the `Bool` is true, else the second.
    Branch(Value, Edge, Edge),
    /// Chooses by an integer's bits. The arms are distinct, and the last edge is the default.
    Switch(Value, Vec<(u64, Edge)>, Edge),
    /// Leaves the function with its results.
    Return(Vec<Value>),
    /// Calls an internal function that has the same results as this one. A chain of these runs in constant stack.
    TailCall(Callee, Vec<Value>),
    /// Control never gets here, for instance after a service that does not return.
    Unreachable,
}

/// The contents of a block.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BlockData {
    /// The frontend's name for it, which need not be unique.
    pub name: Option<Arc<str>>,
    /// Its parameters.
    pub params: Vec<Local>,
    /// Its instructions, in order.
    pub insts: Vec<Inst>,
    /// How it ends.
    pub terminator: Terminator,
    /// Where the terminator came from.
    pub location: Option<Location>,
    /// Whether it rarely runs.
    pub cold: bool,
}

impl BlockData {
    /// The functions that it calls directly, by a tail call too.
    pub fn callees(&self) -> impl Iterator<Item = Func> {
        let calls =
            self.insts.iter().filter_map(|inst| if let Op::Call(callee, _) = inst.op { Some(callee) } else { None });
        let tail_call = if let Terminator::TailCall(callee, _) = self.terminator { Some(callee) } else { None };
        calls.chain(tail_call).filter_map(|callee| if let Callee::Direct(func) = callee { Some(func) } else { None })
    }

    /// Every value that it uses, the arguments of its edges included.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let passed = self.terminator.edges().flat_map(|edge| edge.args.iter().copied());
        self.insts.iter().flat_map(|inst| inst.op.operands()).chain(self.terminator.operands()).chain(passed)
    }
}

/// What is known of a local apart from its definition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LocalData {
    /// Its type.
    pub scalar: Scalar,
    /// The frontend's name for it, which need not be unique.
    pub name: Option<Arc<str>>,
}

/// The code of a function.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Body {
    /// Its blocks. All are reachable and they are in reverse postorder, so a definition comes before its uses.
    pub blocks: Table<Block, BlockData>,
    /// Its locals. Some have no definition and no use.
    pub locals: Table<Local, LocalData>,
}

impl Body {
    /// The type of an operand.
    pub fn scalar(&self, value: Value) -> Scalar {
        match value {
            Value::Local(local) => self.locals[local].scalar,
            Value::Bits(scalar, _) => scalar,
            Value::Data(..) | Value::Func(_) => Scalar::Ptr,
        }
    }
}

/// Lists the operands of an operation, by `&` or by `&mut`.
macro_rules! op_operands {
    ($op:expr, $as_ref:ident $(, $mut:tt)?) => {{
        let mut args: &$($mut)? [Value] = &$($mut)? [];
        let own = match $op {
            Op::Unary(_, x) | Op::Convert(_, x) => [Some(x), None, None],
            Op::Binary(_, x, y) | Op::Compare(_, x, y) => [Some(x), Some(y), None],
            Op::Math(_, x, y) => [Some(x), y.$as_ref(), None],
            Op::Select(condition, x, y) => [Some(condition), Some(x), Some(y)],
            Op::Offset(Address { base, index, .. }) | Op::Load { address: Address { base, index, .. }, .. } => {
                [Some(base), index.$as_ref().map(|(index, _)| index), None]
            }
            Op::Store { address: Address { base, index, .. }, value, .. } => {
                [Some(base), index.$as_ref().map(|(index, _)| index), Some(value)]
            }
            Op::Allocate { .. } => [None, None, None],
            Op::Call(callee, passed) => {
                args = passed;
                [if let Callee::Indirect(code) = callee { Some(code) } else { None }, None, None]
            }
        };
        own.into_iter().flatten().chain(args)
    }};
}

impl Op {
    /// Every value that it uses.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = Value> {
        op_operands!(self, as_ref).copied()
    }

    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        op_operands!(self, as_mut, mut)
    }
}

/// Takes a terminator apart into its own operands and its edges, by `&` or by `&mut`.
macro_rules! terminator_parts {
    ($terminator:expr, $iter:ident $(, $mut:tt)?) => {{
        let mut args: &$($mut)? [Value] = &$($mut)? [];
        let mut arms: &$($mut)? [(u64, Edge)] = &$($mut)? [];
        let (mut subject, mut last) = (None, [None, None]);
        match $terminator {
            Terminator::Jump(edge) => last[0] = Some(edge),
            Terminator::Branch(condition, then, otherwise) => {
                (subject, last) = (Some(condition), [Some(then), Some(otherwise)]);
            }
            Terminator::Switch(value, cases, default) => (subject, arms, last[0]) = (Some(value), cases, Some(default)),
            Terminator::Return(values) | Terminator::TailCall(Callee::Direct(_), values) => args = values,
            Terminator::TailCall(Callee::Indirect(code), values) => (subject, args) = (Some(code), values),
            Terminator::Unreachable => {}
        }
        (subject.into_iter().chain(args), arms.$iter().map(|(_, edge)| edge).chain(last.into_iter().flatten()))
    }};
}

impl Terminator {
    /// Its edges, in the order in which they are written.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = &Edge> {
        terminator_parts!(self, iter).1
    }

    /// The values that it uses, apart from the arguments of its edges.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = Value> {
        terminator_parts!(self, iter).0.copied()
    }

    pub(crate) fn edges_mut(&mut self) -> impl Iterator<Item = &mut Edge> {
        terminator_parts!(self, iter_mut, mut).1
    }

    pub(crate) fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        terminator_parts!(self, iter_mut, mut).0
    }
}
