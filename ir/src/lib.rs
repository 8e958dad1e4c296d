//! Groat's typed SSA IR.
//!
//! A [`Module`] holds declarations and [`Function`]s. A function's [`Body`] is a set of blocks with parameters; each
//! has [`Inst`]ructions that compute an [`Op`], and ends in a [`Terminator`].

pub mod arith;
mod body;
mod builder;
mod cfg;
mod constant;
mod decl;
mod diagnostic;
pub mod host;
mod intern;
pub mod interp;
mod item;
pub mod limits;
mod link;
mod list;
mod module;
mod op;
mod show;
mod source;
mod ssa;
mod terminator;
mod text;
mod types;
mod typing;
mod verify;

pub use body::{Block, BlockData, Body, Inst, Local, LocalData, Value};
pub use builder::{BuildError, Builder, Operand, Operands, Var};
pub use cfg::Cfg;
pub use constant::{Const, ConstKind, Literal};
pub use decl::{Case, Decl, Field, Tag, TagDecl, TypeDecl, TypeDef, Variant};
pub use diagnostic::Diagnostic;
pub use intern::Extent;
pub use item::{
    Attributes, Constant, ConstantDecl, ExternEffects, Func, Function, Global, GlobalDecl, Inlining, Linkage,
};
pub use link::link;
pub use list::{Types, TypesIter, Values, ValuesIter};
pub use module::Module;
pub use op::{BinaryOp, CompareOp, ConvertOp, Instance, Intrinsic, Laziness, MathFn, Op, UnaryOp};
pub use source::{Loc, Symbol};
pub use ssa::repair_ssa;
pub use terminator::{Call, Callee, Continuation, Edge, Terminator};
pub use text::{FORMAT_VERSION, Printer, parse};
pub use types::{FloatWidth, IntWidth, Type, TypeKind, TypeList};
pub use typing::{Signature, TypeError, Typing};
pub use verify::{VerifyError, verify};
