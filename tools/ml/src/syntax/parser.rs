//! The parser's state, and the pieces that every part of the grammar uses.

use super::ast::Path;
use super::lexer::Token;
use crate::error::{NESTING_LIMIT, Pos, Result};

pub(super) struct Parser<'s> {
    tokens: Vec<(Token<'s>, Pos)>,
    next: usize,
    /// How many calls of [`Parser::nested`] are under way.
    depth: u32,
    /// The height of the tallest tree that the innermost of them has built.
    height: u32,
}

/// How tightly an infix operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Assign,
    Comma,
    Or,
    And,
    Compare,
    Concat,
    Cons,
    Add,
    Multiply,
    Power,
    Negate,
}

impl Level {
    pub(super) fn of(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "->" | "|" | "|]" => return None,
            "<-" | ":=" => Self::Assign,
            "," => Self::Comma,
            "||" | "or" => Self::Or,
            "&&" | "&" => Self::And,
            "!=" => Self::Compare,
            "::" => Self::Cons,
            "mod" | "land" | "lor" | "lxor" => Self::Multiply,
            "lsl" | "lsr" | "asr" => Self::Power,
            _ if symbol.starts_with("**") => Self::Power,
            _ => match symbol.chars().next()? {
                '=' | '<' | '>' | '|' | '&' | '$' => Self::Compare,
                '@' | '^' => Self::Concat,
                '+' | '-' => Self::Add,
                '*' | '/' | '%' => Self::Multiply,
                _ => return None,
            },
        })
    }

    /// The loosest operators that the right operand may hold, which is how associativity is expressed.
    pub(super) fn right(self) -> Self {
        match self {
            Self::Comma => Self::Or,
            Self::Compare => Self::Concat,
            Self::Cons => Self::Add,
            Self::Add => Self::Multiply,
            Self::Multiply => Self::Power,
            Self::Assign | Self::Or | Self::And | Self::Concat | Self::Power | Self::Negate => self,
        }
    }
}

pub(super) fn is_prefix_operator(symbol: &str) -> bool {
    symbol.starts_with('!') && symbol != "!=" || symbol.starts_with(['~', '?']) && symbol.len() > 1
}

/// Whether `symbol` is `keyword` with an operator attached, as `let*` is.
pub(super) fn is_binding_operator(symbol: &str, keyword: &str) -> bool {
    symbol.strip_prefix(keyword).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_punctuation()))
}

/// The part of OCaml that a symbol gives away, if the subset has no use for that symbol where it stands.
fn unsupported_feature(symbol: &str) -> Option<&'static str> {
    Some(match symbol {
        "~" | "?" => "labelled and optional arguments",
        "`" => "polymorphic variants",
        "object" | "class" | "new" | "method" | "#" => "objects and classes",
        "functor" => "functors",
        "sig" | "val" => "module signatures",
        ":>" => "coercions",
        "[%" => "extension nodes",
        "private" => "private types",
        "nonrec" => "`nonrec` types",
        "constraint" => "type constraints",
        _ => return None,
    })
}

impl<'s> Parser<'s> {
    pub(super) fn new(tokens: Vec<(Token<'s>, Pos)>) -> Self {
        Self { tokens, next: 0, depth: 0, height: 0 }
    }

    pub(super) fn peek(&self) -> Token<'s> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'s> {
        self.tokens.get(self.next + distance).map_or(Token::End, |(token, _)| token.clone())
    }

    pub(super) fn pos(&self) -> Pos {
        self.tokens[self.next].1
    }

    pub(super) fn skip(&mut self, count: usize) {
        self.next = (self.next + count).min(self.tokens.len() - 1);
    }

    pub(super) fn at(&self, symbol: &str) -> bool {
        self.tokens[self.next].0 == Token::Symbol(symbol)
    }

    pub(super) fn eat(&mut self, symbol: &str) -> bool {
        let found = self.at(symbol);
        self.skip(found.into());
        found
    }

    pub(super) fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { self.unexpected(&format!("`{symbol}`")) }
    }

    /// Fails if the next token is `symbol`, which would start one of `features`.
    pub(super) fn refuse(&self, symbol: &str, features: &str) -> Result<()> {
        if self.at(symbol) { self.pos().unsupported(features) } else { Ok(()) }
    }

    pub(super) fn unexpected<T>(&self, expected: &str) -> Result<T> {
        let found = match self.peek() {
            Token::Symbol(symbol) if let Some(features) = unsupported_feature(symbol) => {
                return self.pos().unsupported(features);
            }
            Token::Lower(text) | Token::Upper(text) | Token::Symbol(text) => format!("`{text}`"),
            Token::Literal(_) => "a literal".into(),
            Token::End => "the end of the file".into(),
        };
        self.pos().fail(format!("expected {expected}, found {found}"))
    }

    /// Parses a subtree. Every cycle in the grammar passes through here.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let siblings = std::mem::take(&mut self.height);
        self.depth += 1;
        self.deepen()?;
        let tree = parse(self)?;
        self.depth -= 1;
        self.height = siblings.max(self.height + 1);
        Ok(tree)
    }

    /// Accounts for a node that a loop builds on top of what it has parsed so far, as in `a + b + c`.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.height += 1;
        if self.depth + self.height > NESTING_LIMIT {
            return self.pos().fail(format!("this nests more than {NESTING_LIMIT} levels deep"));
        }
        Ok(())
    }

    /// One or more of `parse`, with `separator` between them.
    pub(super) fn separated<T>(
        &mut self,
        separator: &str,
        mut parse: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = vec![parse(self)?];
        while self.eat(separator) {
            all.push(parse(self)?);
        }
        Ok(all)
    }

    /// Any number of `parse` up to `close`, with `;` between them and perhaps after the last.
    pub(super) fn elements<T>(&mut self, close: &str, mut parse: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut all = Vec::new();
        while !self.at(close) {
            all.push(parse(self)?);
            if !self.eat(";") {
                break;
            }
        }
        self.expect(close)?;
        Ok(all)
    }

    /// `parse`, if `symbol` comes first.
    pub(super) fn after<T>(&mut self, symbol: &str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(symbol).then(|| parse(self)).transpose()
    }

    pub(super) fn lower(&mut self) -> Result<&'s str> {
        let Token::Lower(name) = self.peek() else { return self.unexpected("a lowercase name") };
        self.skip(1);
        Ok(name)
    }

    pub(super) fn upper(&mut self) -> Result<&'s str> {
        let Token::Upper(name) = self.peek() else { return self.unexpected("a capitalized name") };
        self.skip(1);
        Ok(name)
    }

    /// The name of a value, if one is next, and how many tokens it takes: a word, or an operator in parentheses.
    pub(super) fn peek_value_name(&self) -> Option<(&'s str, usize)> {
        match self.peek() {
            Token::Lower(name) => Some((name, 1)),
            Token::Symbol("(") => match (self.ahead(1), self.ahead(2)) {
                (Token::Symbol(operator), Token::Symbol(")")) => {
                    let binds = is_binding_operator(operator, "let") || is_binding_operator(operator, "and");
                    (Level::of(operator).is_some() || is_prefix_operator(operator) || binds).then_some((operator, 3))
                }
                _ => None,
            },
            _ => None,
        }
    }

    pub(super) fn value_name(&mut self) -> Result<&'s str> {
        let Some((name, length)) = self.peek_value_name() else { return self.unexpected("a name") };
        self.skip(length);
        Ok(name)
    }

    /// The `A.B.` in front of a name.
    pub(super) fn qualifiers(&mut self) -> Vec<&'s str> {
        let mut modules = Vec::new();
        while let (Token::Upper(module), Token::Symbol(".")) = (self.peek(), self.ahead(1)) {
            modules.push(module);
            self.skip(2);
        }
        modules
    }

    pub(super) fn path(&mut self, name: fn(&mut Self) -> Result<&'s str>) -> Result<Path<'s>> {
        Ok(Path { pos: self.pos(), modules: self.qualifiers(), name: name(self)? })
    }
}
