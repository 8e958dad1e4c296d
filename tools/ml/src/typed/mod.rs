//! A program after inference: names are resolved, every node has a type, and functions stand in a table.

mod primitive;
mod show;
mod types;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashSet;

use crate::error::Pos;
use crate::syntax::ast::{Direction, Literal};
pub(crate) use primitive::{Primitive, Relation};
pub(crate) use show::Printer;
pub(crate) use types::{Builtin, Clash, Con, Constructor, Decl, Def, Field, Head, TYPE_LIMIT, Ty, Types, View};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct VarId(u32);
entity_impl!(VarId, "var");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FunctionId(u32);
entity_impl!(FunctionId, "function");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct GroupId(u32);
entity_impl!(GroupId, "group");

pub(crate) struct Program<'s> {
    pub(crate) types: Types<'s>,
    pub(crate) variables: PrimaryMap<VarId, Variable>,
    pub(crate) functions: PrimaryMap<FunctionId, Function>,
    pub(crate) groups: PrimaryMap<GroupId, Group>,
    /// The type parameters whose values get compared, so that a dictionary comes with each.
    pub(crate) compared: FxHashSet<Ty>,
    /// The prelude's top-level values.
    pub(crate) prelude: Vec<Step>,
    /// The program's own top level.
    pub(crate) steps: Vec<Step>,
}

/// A name for a value of one type.
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) ty: Ty,
    pub(crate) place: Place,
    pub(crate) uses: u32,
    pub(crate) pos: Pos,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    TopLevel,
    Local,
}

/// A function, the body of a `lazy`, or a polymorphic value.
///
/// The last two have no parameters. A polymorphic value is computed again at each use, which nothing can observe,
/// since the value restriction leaves it no effect.
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) group: GroupId,
    pub(crate) params: Vec<Pattern>,
    pub(crate) body: Expr,
    /// What a call with all its arguments does, in place of running the body.
    pub(crate) primitive: Option<Primitive>,
    pub(crate) pos: Pos,
}

/// Functions that are defined together, and share their type parameters and captures.
pub(crate) struct Group {
    pub(crate) members: Vec<FunctionId>,
    pub(crate) generics: Vec<Ty>,
    /// The local definitions outside the group that it refers to.
    pub(crate) free: Vec<Free>,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Free {
    Var(VarId),
    Group(GroupId),
}

/// The types that one use gives to type parameters. Any other parameter stands for itself.
pub(crate) type Instantiation = Vec<(Ty, Ty)>;

pub(crate) struct Expr {
    pub(crate) kind: ExprKind,
    pub(crate) ty: Ty,
    pub(crate) pos: Pos,
}

pub(crate) enum ExprKind {
    Literal(Literal),
    Var(VarId),
    Function(FunctionId, Instantiation),
    Lazy(FunctionId),
    Apply(Box<Expr>, Vec<Expr>),
    Build(Shape, Vec<Expr>),
    /// Elements in front of a tail.
    List(Vec<Expr>, Box<Expr>),
    Field(Box<Expr>, u32),
    SetField(Box<Expr>, u32, Box<Expr>),
    /// `assert false`.
    Absurd,
    Block(Vec<Step>, Box<Expr>),
    If(Box<[Expr; 3]>),
    /// With no clauses, the scrutinee's value is the result.
    Match {
        scrutinee: Box<Expr>,
        clauses: Vec<Clause>,
        handlers: Vec<Clause>,
    },
    While(Box<Expr>, Box<Expr>),
    For {
        index: Pattern,
        bounds: Box<[Expr; 2]>,
        direction: Direction,
        body: Box<Expr>,
    },
}

/// What is built from operands. The expression's type says the rest.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Shape {
    /// A tuple or a record.
    Product,
    Constructor(u32),
    Array,
}

impl Shape {
    pub(crate) const NIL: Self = Self::Constructor(0);
    pub(crate) const CONS: Self = Self::Constructor(1);
}

pub(crate) enum Step {
    Let(Pattern, Expr),
    /// Functions, and the values that a `let rec` defines along with them.
    Define(GroupId, Vec<(VarId, Expr)>),
}

pub(crate) struct Clause {
    pub(crate) pattern: Pattern,
    pub(crate) guard: Option<Expr>,
    pub(crate) body: Expr,
}

pub(crate) struct Pattern {
    pub(crate) kind: PatternKind,
    pub(crate) ty: Ty,
    pub(crate) pos: Pos,
}

pub(crate) enum PatternKind {
    Any,
    Bind(VarId, Option<Box<Pattern>>),
    Literal(Literal),
    Range(u8, u8),
    /// Some fields of a tuple or a record, by position.
    Product(Vec<(u32, Pattern)>),
    /// A constructor, with patterns for all its arguments or for none.
    Constructor(u32, Vec<Pattern>),
    Array(Vec<Pattern>),
    Lazy(Box<Pattern>),
    Or(Vec<Pattern>),
}

impl Expr {
    pub(crate) fn literal(literal: Literal, pos: Pos) -> Self {
        Self { ty: Ty::of(&literal), kind: ExprKind::Literal(literal), pos }
    }
}

impl Pattern {
    pub(crate) fn variable(var: VarId, ty: Ty, pos: Pos) -> Self {
        Self { kind: PatternKind::Bind(var, None), ty, pos }
    }
}

impl Step {
    /// Evaluates an expression for its effects.
    pub(crate) fn eval(expr: Expr) -> Self {
        Self::Let(Pattern { kind: PatternKind::Any, ty: expr.ty, pos: expr.pos }, expr)
    }
}
