//! Types as a graph with union-find, their declarations, and unification.
//!
//! Each variable has a level: the number of `let`s around the outermost place where it occurs. A `let` may generalize
//! the variables that are deeper than itself.

use std::cell::Cell;
use std::rc::Rc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::Pos;
use crate::syntax::ast::Literal;

/// How many distinct parts one type may have. It bounds the time and the stack that any operation on a type takes.
pub(crate) const TYPE_LIMIT: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Ty(u32);
entity_impl!(Ty, "ty");

/// A type constructor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Con(u32);
entity_impl!(Con, "con");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    Unit,
    Bool,
    Char,
    Int,
    Int32,
    Int64,
    Float,
    String,
    Bytes,
    Array,
    Lazy,
}

/// The outermost constructor of a type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    Arrow,
    Tuple,
    Builtin(Builtin),
    Declared(Con),
}

#[derive(Clone)]
pub(crate) enum View {
    Var { level: u32 },
    App(Head, Rc<[Ty]>),
}

pub(crate) struct Decl<'s> {
    pub(crate) name: String,
    pub(crate) params: Vec<Ty>,
    pub(crate) def: Def<'s>,
    pub(crate) pos: Pos,
}

pub(crate) enum Def<'s> {
    Alias(Ty),
    Record(Vec<Field<'s>>),
    Variant(Vec<Constructor<'s>>),
}

#[derive(Clone, Copy)]
pub(crate) struct Field<'s> {
    pub(crate) name: &'s str,
    pub(crate) mutable: bool,
    pub(crate) ty: Ty,
}

pub(crate) struct Constructor<'s> {
    pub(crate) name: &'s str,
    pub(crate) args: Vec<Ty>,
    pub(crate) pos: Pos,
}

/// Why two types do not unify.
pub(crate) enum Clash {
    Mismatch,
    Cycle,
}

struct Node {
    /// The node itself, or one that it has been unified with.
    parent: Cell<Ty>,
    view: View,
}

pub(crate) struct Types<'s> {
    nodes: PrimaryMap<Ty, Node>,
    pub(crate) decls: PrimaryMap<Con, Decl<'s>>,
    /// Whether an operation stopped short at [`TYPE_LIMIT`].
    overflowed: Cell<bool>,
}

impl Builtin {
    /// Each with its name and its number of parameters, in the order of declaration.
    pub(crate) const ALL: [(Self, &str, usize); 11] = [
        (Self::Unit, "unit", 0),
        (Self::Bool, "bool", 0),
        (Self::Char, "char", 0),
        (Self::Int, "int", 0),
        (Self::Int32, "int32", 0),
        (Self::Int64, "int64", 0),
        (Self::Float, "float", 0),
        (Self::String, "string", 0),
        (Self::Bytes, "bytes", 0),
        (Self::Array, "array", 1),
        (Self::Lazy, "lazy_t", 1),
    ];

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

/// The prelude starts with these two declarations.
impl Con {
    /// A variant that gains a constructor with each `exception`.
    pub(crate) const EXN: Self = Self(0);
    pub(crate) const LIST: Self = Self(1);
}

impl Ty {
    pub(crate) const UNIT: Self = Self(Builtin::Unit as u32);
    pub(crate) const BOOL: Self = Self(Builtin::Bool as u32);
    pub(crate) const CHAR: Self = Self(Builtin::Char as u32);
    pub(crate) const INT: Self = Self(Builtin::Int as u32);
    pub(crate) const STRING: Self = Self(Builtin::String as u32);

    pub(crate) fn of(literal: &Literal) -> Self {
        Self(match literal {
            Literal::Unit => Builtin::Unit,
            Literal::Bool(_) => Builtin::Bool,
            Literal::Char(_) => Builtin::Char,
            Literal::Int(_) => Builtin::Int,
            Literal::Int32(_) => Builtin::Int32,
            Literal::Int64(_) => Builtin::Int64,
            Literal::Float(_) => Builtin::Float,
            Literal::String(_) => Builtin::String,
        } as u32)
    }
}

impl<'s> Decl<'s> {
    pub(crate) fn fields(&self) -> &[Field<'s>] {
        if let Def::Record(fields) = &self.def { fields } else { &[] }
    }

    pub(crate) fn constructors(&self) -> &[Constructor<'s>] {
        if let Def::Variant(constructors) = &self.def { constructors } else { &[] }
    }

    pub(crate) fn is_mutable(&self) -> bool {
        self.fields().iter().any(|field| field.mutable)
    }
}

impl<'s> Types<'s> {
    pub(crate) fn new() -> Self {
        let mut types = Self { nodes: PrimaryMap::new(), decls: PrimaryMap::new(), overflowed: Cell::new(false) };
        for (builtin, ..) in Builtin::ALL.into_iter().filter(|&(.., arity)| arity == 0) {
            types.app(Head::Builtin(builtin), []);
        }
        types
    }

    fn add(&mut self, view: View) -> Ty {
        self.nodes.push(Node { parent: Cell::new(self.nodes.next_key()), view })
    }

    pub(crate) fn var(&mut self, level: u32) -> Ty {
        self.add(View::Var { level })
    }

    pub(crate) fn app(&mut self, head: Head, args: impl Into<Rc<[Ty]>>) -> Ty {
        self.add(View::App(head, args.into()))
    }

    /// The representative of the types that have been unified with `ty`.
    pub(crate) fn find(&self, mut ty: Ty) -> Ty {
        loop {
            let parent = self.nodes[ty].parent.get();
            if parent == ty {
                return ty;
            }
            self.nodes[ty].parent.set(self.nodes[parent].parent.get());
            ty = parent;
        }
    }

    pub(crate) fn view(&self, ty: Ty) -> &View {
        &self.nodes[self.find(ty)].view
    }

    pub(crate) fn head(&self, ty: Ty) -> Option<Head> {
        if let View::App(head, _) = self.view(ty) { Some(*head) } else { None }
    }

    /// The declaration that `ty` applies, if any.
    pub(crate) fn con(&self, ty: Ty) -> Option<Con> {
        if let Head::Declared(con) = self.head(ty)? { Some(con) } else { None }
    }

    /// Whether `ty` is a record with a mutable field.
    pub(crate) fn is_mutable_record(&self, ty: Ty) -> bool {
        self.con(ty).is_some_and(|con| self.decls[con].is_mutable())
    }

    pub(crate) fn overflowed(&self) -> bool {
        self.overflowed.get()
    }

    fn exceeds_limit(&self, size: usize) -> bool {
        self.overflowed.set(self.overflowed() || size > TYPE_LIMIT);
        self.overflowed()
    }

    /// The variables of `ty`, each once, from left to right.
    pub(crate) fn variables(&self, ty: Ty) -> Vec<Ty> {
        if matches!(self.view(ty), View::App(_, args) if args.is_empty()) {
            return Vec::new();
        }
        let (mut variables, mut seen, mut work) = (Vec::new(), FxHashSet::default(), vec![ty]);
        while let Some(ty) = work.pop().map(|ty| self.find(ty))
            && !self.exceeds_limit(seen.len())
        {
            match self.view(ty) {
                _ if !seen.insert(ty) => {}
                View::Var { .. } => variables.push(ty),
                View::App(_, args) => work.extend(args.iter().rev()),
            }
        }
        variables
    }

    /// The variables of `ty` that a `let` at `level` may generalize.
    pub(crate) fn deeper_than(&self, level: u32, ty: Ty) -> Vec<Ty> {
        let mut variables = self.variables(ty);
        variables.retain(|&var| matches!(self.view(var), View::Var { level: own } if *own > level));
        variables
    }

    /// Records that `variables` occur at `level`.
    pub(crate) fn hoist(&mut self, variables: &[Ty], level: u32) {
        for &var in variables {
            if let View::Var { level: own } = &mut self.nodes[var].view {
                *own = level.min(*own);
            }
        }
    }

    pub(crate) fn unify(&mut self, a: Ty, b: Ty) -> Result<(), Clash> {
        self.unify_at(a, b, 0)
    }

    fn unify_at(&mut self, a: Ty, b: Ty, depth: usize) -> Result<(), Clash> {
        let (a, b) = (self.find(a), self.find(b));
        if a == b || self.exceeds_limit(depth) {
            return Ok(());
        }
        match (self.view(a).clone(), self.view(b).clone()) {
            (View::Var { level }, _) => {
                let variables = self.variables(b);
                if variables.contains(&a) {
                    return Err(Clash::Cycle);
                }
                self.hoist(&variables, level);
            }
            (_, View::Var { .. }) => return self.unify_at(b, a, depth),
            (View::App(this, these), View::App(that, those)) => {
                if this != that || these.len() != those.len() {
                    return Err(Clash::Mismatch);
                }
                these.iter().zip(those.iter()).try_for_each(|(&a, &b)| self.unify_at(a, b, depth + 1))?;
            }
        }
        // Linking two applications as well keeps unification linear on types that share parts.
        self.nodes[a].parent.set(b);
        Ok(())
    }

    /// `ty` with each pair's second type in place of its first.
    pub(crate) fn substitute(&mut self, ty: Ty, pairs: &[(Ty, Ty)]) -> Ty {
        if pairs.is_empty() {
            return ty;
        }
        let mut copies = pairs.iter().map(|&(from, to)| (self.find(from), to)).collect();
        self.copy(ty, &mut copies)
    }

    fn copy(&mut self, ty: Ty, copies: &mut FxHashMap<Ty, Ty>) -> Ty {
        let ty = self.find(ty);
        if let Some(&copy) = copies.get(&ty) {
            return copy;
        }
        let View::App(head, args) = self.view(ty).clone() else { return ty };
        copies.insert(ty, ty);
        if args.is_empty() || self.exceeds_limit(copies.len()) {
            return ty;
        }
        let args: Rc<[Ty]> = args.iter().map(|&arg| self.copy(arg, copies)).collect();
        let copy = self.app(head, args);
        copies.insert(ty, copy);
        copy
    }
}
