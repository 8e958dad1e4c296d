//! The syntax tree. Operators and indexing are already applications here.
//!
//! What is long in real programs (lists, sequences and chains of `let`) is a vector, so that it is never deep.

use std::fmt;
use std::rc::Rc;

use crate::error::Pos;

/// A name, perhaps inside modules.
#[derive(Clone, Debug)]
pub(crate) struct Path<'s> {
    pub(crate) modules: Vec<&'s str>,
    pub(crate) name: &'s str,
    pub(crate) pos: Pos,
}

impl<'s> Path<'s> {
    pub(crate) fn plain(name: &'s str, pos: Pos) -> Self {
        Self { modules: Vec::new(), name, pos }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.modules.iter().try_for_each(|module| write!(f, "{module}."))?;
        f.write_str(self.name)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    Unit,
    Bool(bool),
    Int(i64),
    Int32(i32),
    Int64(i64),
    Float(f64),
    Char(u8),
    String(Rc<[u8]>),
}

impl Literal {
    /// The negation, if this is a number.
    pub(crate) fn negated(&self) -> Option<Self> {
        match *self {
            Self::Int(n) => Some(Self::Int(n.wrapping_neg())),
            Self::Int32(n) => Some(Self::Int32(n.wrapping_neg())),
            Self::Int64(n) => Some(Self::Int64(n.wrapping_neg())),
            Self::Float(x) => Some(Self::Float(-x)),
            Self::Unit | Self::Bool(_) | Self::Char(_) | Self::String(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Up,
    Down,
}

#[derive(Debug)]
pub(crate) struct Expr<'s> {
    pub(crate) kind: ExprKind<'s>,
    pub(crate) pos: Pos,
}

#[derive(Debug)]
pub(crate) enum ExprKind<'s> {
    Literal(Literal),
    Var(Path<'s>),
    Fun(Vec<Pattern<'s>>, Box<Expr<'s>>),
    /// Parameters, then one more that `function` matches.
    Function(Vec<Pattern<'s>>, Vec<Clause<'s>>),
    Apply(Box<Expr<'s>>, Vec<Expr<'s>>),
    Tuple(Vec<Expr<'s>>),
    Construct(Path<'s>, Option<Box<Expr<'s>>>),
    /// Elements in front of a tail, which is empty if it is not given.
    List(Vec<Expr<'s>>, Option<Box<Expr<'s>>>),
    Array(Vec<Expr<'s>>),
    /// The record before `with`, if any, and the fields.
    Record(Option<Box<Expr<'s>>>, Vec<(Path<'s>, Expr<'s>)>),
    Field(Box<Expr<'s>>, Path<'s>),
    SetField(Box<Expr<'s>>, Path<'s>, Box<Expr<'s>>),
    Lazy(Box<Expr<'s>>),
    Assert(Box<Expr<'s>>),
    Annotated(Box<Expr<'s>>, Type<'s>),
    Block(Vec<Step<'s>>, Box<Expr<'s>>),
    If(Box<Expr<'s>>, Box<Expr<'s>>, Option<Box<Expr<'s>>>),
    /// `try` is a match whose clauses are all for exceptions.
    Match {
        scrutinee: Box<Expr<'s>>,
        clauses: Vec<Clause<'s>>,
        handlers: Vec<Clause<'s>>,
    },
    While(Box<Expr<'s>>, Box<Expr<'s>>),
    For {
        index: Pattern<'s>,
        first: Box<Expr<'s>>,
        direction: Direction,
        last: Box<Expr<'s>>,
        body: Box<Expr<'s>>,
    },
}

/// What comes before a `;` or an `in`, or stands alone in a module.
#[derive(Debug)]
pub(crate) enum Step<'s> {
    Eval(Expr<'s>),
    Let(Vec<Binding<'s>>),
    LetRec(Vec<Binding<'s>>),
    Open(Path<'s>),
}

#[derive(Debug)]
pub(crate) struct Binding<'s> {
    pub(crate) pattern: Pattern<'s>,
    /// The variables of `'a 'b.`, if the annotation starts so.
    pub(crate) quantified: Vec<&'s str>,
    pub(crate) ty: Option<Type<'s>>,
    pub(crate) value: Expr<'s>,
}

#[derive(Debug)]
pub(crate) struct Clause<'s> {
    pub(crate) pattern: Pattern<'s>,
    pub(crate) guard: Option<Expr<'s>>,
    pub(crate) body: Expr<'s>,
}

#[derive(Debug)]
pub(crate) struct Pattern<'s> {
    pub(crate) kind: PatternKind<'s>,
    pub(crate) pos: Pos,
}

#[derive(Debug)]
pub(crate) enum PatternKind<'s> {
    Any,
    Var(&'s str),
    Alias(Box<Pattern<'s>>, &'s str),
    Literal(Literal),
    Range(u8, u8),
    Tuple(Vec<Pattern<'s>>),
    Construct(Path<'s>, Option<Box<Pattern<'s>>>),
    Array(Vec<Pattern<'s>>),
    Record(Vec<(Path<'s>, Pattern<'s>)>),
    Lazy(Box<Pattern<'s>>),
    Or(Vec<Pattern<'s>>),
    Annotated(Box<Pattern<'s>>, Type<'s>),
}

#[derive(Debug)]
pub(crate) enum Type<'s> {
    Any(Pos),
    Var(&'s str, Pos),
    Named(Path<'s>, Vec<Type<'s>>),
    Tuple(Vec<Type<'s>>),
    Arrow(Box<Type<'s>>, Box<Type<'s>>),
}

#[derive(Debug)]
pub(crate) enum Item<'s> {
    Step(Step<'s>),
    Types(Vec<TypeDecl<'s>>),
    Exception(ConstructorDecl<'s>),
    External(External<'s>),
    Module(&'s str, ModuleExpr<'s>),
    Include(ModuleExpr<'s>),
}

#[derive(Debug)]
pub(crate) struct External<'s> {
    pub(crate) name: &'s str,
    pub(crate) ty: Type<'s>,
    /// The strings after `=`, of which there is at least one.
    pub(crate) primitives: Vec<String>,
    pub(crate) pos: Pos,
}

#[derive(Debug)]
pub(crate) enum ModuleExpr<'s> {
    Struct(Vec<Item<'s>>),
    Path(Path<'s>),
}

#[derive(Debug)]
pub(crate) struct TypeDecl<'s> {
    pub(crate) name: &'s str,
    pub(crate) params: Vec<&'s str>,
    pub(crate) def: TypeDef<'s>,
    pub(crate) pos: Pos,
}

#[derive(Debug)]
pub(crate) enum TypeDef<'s> {
    Alias(Type<'s>),
    Record(Vec<FieldDecl<'s>>),
    /// An abstract type has no constructors.
    Variant(Vec<ConstructorDecl<'s>>),
}

#[derive(Debug)]
pub(crate) struct FieldDecl<'s> {
    pub(crate) name: &'s str,
    pub(crate) mutable: bool,
    pub(crate) ty: Type<'s>,
}

#[derive(Debug)]
pub(crate) struct ConstructorDecl<'s> {
    pub(crate) name: &'s str,
    pub(crate) args: Vec<Type<'s>>,
    pub(crate) pos: Pos,
}
