//! A Bril program as it is written.

use std::fmt;

/// A token, with its place.
#[derive(Clone, Copy)]
pub(crate) struct Word<'s> {
    pub(crate) text: &'s str,
    pub(crate) line: u32,
    pub(crate) column: u32,
}

pub(crate) struct Error<'s> {
    pub(crate) message: String,
    pub(crate) at: Word<'s>,
}

pub(crate) type Result<'s, T> = std::result::Result<T, Error<'s>>;

impl<'s> Word<'s> {
    pub(crate) fn fail<T>(self, message: impl Into<String>) -> Result<'s, T> {
        Err(Error { message: message.into(), at: self })
    }
}

impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.text.is_empty() { f.write_str("the end of the file") } else { write!(f, "`{}`", self.text) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scalar {
    Int,
    Bool,
    Float,
    Char,
}

impl Scalar {
    pub(crate) const ALL: [Self; 4] = [Self::Int, Self::Bool, Self::Float, Self::Char];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::Bool => "bool",
            Self::Float => "float",
            Self::Char => "char",
        }
    }
}

/// A scalar inside some number of `ptr<...>`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Type {
    pub(crate) scalar: Scalar,
    pub(crate) pointers: usize,
}

impl Type {
    pub(crate) fn pointee(self) -> Option<Self> {
        Some(Self { pointers: self.pointers.checked_sub(1)?, ..self })
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, pointers: 0 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}{}{}`", "ptr<".repeat(self.pointers), self.scalar.name(), ">".repeat(self.pointers))
    }
}

/// A parameter, or the variable that an instruction assigns.
#[derive(Clone, Copy)]
pub(crate) struct Binding<'s> {
    pub(crate) name: Word<'s>,
    pub(crate) ty: Type,
}

pub(crate) struct Function<'s> {
    /// It starts with `@`.
    pub(crate) name: Word<'s>,
    pub(crate) params: Vec<Binding<'s>>,
    pub(crate) result: Option<Type>,
    /// Only the first has no label. One without a jump falls into the next.
    pub(crate) blocks: Vec<Block<'s>>,
    /// The closing brace.
    pub(crate) end: Word<'s>,
}

#[derive(Default)]
pub(crate) struct Block<'s> {
    /// It starts with `.`.
    pub(crate) label: Option<Word<'s>>,
    pub(crate) insts: Vec<Inst<'s>>,
}

pub(crate) struct Inst<'s> {
    pub(crate) dest: Option<Binding<'s>>,
    pub(crate) op: Word<'s>,
    /// The operand of `const`.
    pub(crate) literal: Option<Word<'s>>,
    pub(crate) args: Vec<Word<'s>>,
    pub(crate) functions: Vec<Word<'s>>,
    pub(crate) labels: Vec<Word<'s>>,
}

impl Inst<'_> {
    pub(crate) fn is_jump(&self) -> bool {
        matches!(self.op.text, "jmp" | "br" | "ret")
    }
}
