//! The code of a function: blocks of instructions over SSA values.

use std::any::Any;
use std::ops::{Index, IndexMut};
use std::sync::{Arc, OnceLock};

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{Const, ConstKind, Literal, Loc, Module, Op, Symbol, Terminator, Type, Values};

/// A block of one body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A block parameter or an instruction's result, in one body.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local, "local");

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// A value that the body defines.
    Local(Local),
    /// A constant, which is available everywhere.
    Const(Const),
}

impl Block {
    /// The block at which a function starts. Its parameters are the function's, and no edge leads to it.
    pub const ENTRY: Self = Self(0);
}

impl Value {
    /// The local, unless this is a constant.
    pub fn local(self) -> Option<Local> {
        match self {
            Self::Local(local) => Some(local),
            Self::Const(_) => None,
        }
    }

    /// The constant, unless this is a local.
    pub fn constant(self) -> Option<Const> {
        match self {
            Self::Local(_) => None,
            Self::Const(constant) => Some(constant),
        }
    }
}

impl From<Local> for Value {
    fn from(local: Local) -> Self {
        Self::Local(local)
    }
}

impl From<Const> for Value {
    fn from(constant: Const) -> Self {
        Self::Const(constant)
    }
}

/// What is known of a local apart from its definition.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LocalData {
    /// Its type.
    pub ty: Type,
    /// The frontend's name for it, which need not be unique.
    pub name: Option<Symbol>,
}

/// An instruction.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Inst {
    /// What it computes.
    pub op: Op,
    /// Its operands.
    pub args: Values,
    /// Its result, if the operation has one.
    pub result: Option<Local>,
    /// Where it came from.
    pub loc: Loc,
    /// Whether it belongs to a `rec` group: a run of adjacent instructions that all have this mark.
    ///
    /// A member is a [cell](Op::is_cell), or a `Pack`, `Make` or `Upcast`. It may use any cell of the group and any
    /// earlier member, and a cell may use any member: cells are allocated first and filled last.
    pub rec: bool,
    /// Whether its trap is known never to happen, so that no check is made. If that is false the behaviour is
    /// undefined, except in the interpreter, which reports it.
    pub unchecked: bool,
}

impl Inst {
    /// An ordinary instruction.
    pub fn new(op: Op, args: impl IntoIterator<Item = Value>, result: Option<Local>, loc: Loc) -> Self {
        Self { op, args: args.into_iter().collect(), result, loc, rec: false, unchecked: false }
    }
}

/// The contents of a block.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BlockData {
    /// The frontend's name for it, which need not be unique.
    pub name: Option<Symbol>,
    /// Its parameters.
    pub params: Vec<Local>,
    /// Its instructions, in order.
    pub insts: Vec<Inst>,
    /// How it ends.
    pub terminator: Terminator,
    /// Where the terminator came from.
    pub loc: Loc,
}

impl BlockData {
    /// Every operand of its instructions and its terminator, in order.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.insts.iter().flat_map(|inst| inst.args.iter().copied()).chain(self.terminator.operands())
    }

    /// Every operand of its instructions and its terminator, in order.
    #[inline]
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.insts.iter_mut().flat_map(|inst| &mut inst.args).chain(self.terminator.operands_mut())
    }

    /// Its parameters, then the results of its instructions.
    #[inline]
    pub fn definitions(&self) -> impl Iterator<Item = Local> {
        self.params.iter().copied().chain(self.insts.iter().filter_map(|inst| inst.result))
    }
}

/// The code of a function. Index it by a [`Block`] or a [`Local`].
///
/// Blocks may be unreachable and locals may be left without a definition; neither has any meaning.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Body {
    blocks: PrimaryMap<Block, BlockData>,
    locals: PrimaryMap<Local, LocalData>,
    memo: Memo,
}

/// A summary of a body, which lasts until its next edit. It is no part of the body's value.
#[derive(Clone, Debug, Default)]
struct Memo(OnceLock<Arc<dyn Any + Send + Sync>>);

impl PartialEq for Memo {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Body {
    /// A body without blocks. The first one added is the entry.
    pub fn new() -> Self {
        Self::default()
    }

    /// The same, with room for this many blocks and locals.
    pub fn with_capacity(blocks: usize, locals: usize) -> Self {
        Self {
            blocks: PrimaryMap::with_capacity(blocks),
            locals: PrimaryMap::with_capacity(locals),
            memo: Memo::default(),
        }
    }

    /// Adds an empty block. Until it is given a terminator, it returns nothing.
    pub fn add_block(&mut self) -> Block {
        let terminator = Terminator::Return(Values::new());
        self.blocks_mut().push(BlockData {
            name: None,
            params: Vec::new(),
            insts: Vec::new(),
            terminator,
            loc: Loc::UNKNOWN,
        })
    }

    /// Adds a local, for the caller to define.
    #[inline]
    pub fn add_local(&mut self, ty: Type, name: Option<Symbol>) -> Local {
        self.locals.push(LocalData { ty, name })
    }

    /// Adds a last parameter to `block`.
    pub fn add_param(&mut self, block: Block, ty: Type, name: Option<Symbol>) -> Local {
        let param = self.add_local(ty, name);
        self[block].params.push(param);
        param
    }

    /// The function's parameters.
    #[inline]
    pub fn params(&self) -> &[Local] {
        &self.blocks[Block::ENTRY].params
    }

    /// The blocks, in the order in which they were added. The iterator does not borrow the body.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        self.blocks.keys()
    }

    /// The locals, in the order in which they were added. The iterator does not borrow the body.
    #[inline]
    pub fn locals(&self) -> impl DoubleEndedIterator<Item = Local> + ExactSizeIterator + use<> {
        self.locals.keys()
    }

    /// Every instruction, block by block.
    #[inline]
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// For Groat's own passes: what `summarize` gives, which is remembered until the body is next edited.
    #[doc(hidden)]
    pub fn remember<T: Any + Send + Sync>(&self, summarize: impl Fn() -> T) -> Arc<T> {
        let remembered = self.memo.0.get_or_init(|| Arc::new(summarize())).clone();
        remembered.downcast().unwrap_or_else(|_| Arc::new(summarize()))
    }

    #[inline]
    fn blocks_mut(&mut self) -> &mut PrimaryMap<Block, BlockData> {
        self.memo.0.take();
        &mut self.blocks
    }
}

impl Index<Block> for Body {
    type Output = BlockData;

    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Body {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks_mut()[block]
    }
}

impl Index<Local> for Body {
    type Output = LocalData;

    #[inline]
    fn index(&self, local: Local) -> &LocalData {
        &self.locals[local]
    }
}

impl IndexMut<Local> for Body {
    #[inline]
    fn index_mut(&mut self, local: Local) -> &mut LocalData {
        self.memo.0.take();
        &mut self.locals[local]
    }
}

impl Module {
    /// The type of an operand in `body`.
    #[inline]
    pub fn type_of(&self, body: &Body, value: Value) -> Type {
        match value {
            Value::Local(local) => body[local].ty,
            Value::Const(constant) => self.const_type(constant),
        }
    }

    /// The literal that an operand is, if any.
    #[inline]
    pub fn as_literal(&self, value: Value) -> Option<Literal> {
        match self.const_kind(value.constant()?) {
            &ConstKind::Literal(literal) => Some(literal),
            _ => None,
        }
    }
}
