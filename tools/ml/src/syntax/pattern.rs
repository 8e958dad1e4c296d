//! Parsing patterns.

use super::ast::{Literal, Path, Pattern, PatternKind};
use super::lexer::Token;
use super::parser::Parser;
use crate::error::Result;

fn cons<'s>(head: Pattern<'s>, tail: Pattern<'s>) -> Pattern<'s> {
    let pos = head.pos;
    let pair = Pattern { kind: PatternKind::Tuple(vec![head, tail]), pos };
    Pattern { kind: PatternKind::Construct(Path::plain("::", pos), Some(Box::new(pair))), pos }
}

impl<'s> Parser<'s> {
    pub(super) fn pattern(&mut self) -> Result<Pattern<'s>> {
        self.nested(|this| {
            let mut pattern = this.constructed_pattern()?;
            loop {
                pattern = this.alternatives(pattern)?;
                if !this.eat("as") {
                    return Ok(pattern);
                }
                pattern = Pattern { pos: pattern.pos, kind: PatternKind::Alias(Box::new(pattern), this.value_name()?) };
                this.deepen()?;
            }
        })
    }

    // The next three take their first operand as parsed, since it may be an alias: `p as x, q` is a pair.

    fn alternatives(&mut self, first: Pattern<'s>) -> Result<Pattern<'s>> {
        self.joined(first, "|", Self::components, PatternKind::Or)
    }

    fn components(&mut self, first: Pattern<'s>) -> Result<Pattern<'s>> {
        self.joined(first, ",", Self::conses, PatternKind::Tuple)
    }

    fn conses(&mut self, head: Pattern<'s>) -> Result<Pattern<'s>> {
        if !self.eat("::") {
            return Ok(head);
        }
        let next = self.constructed_pattern()?;
        Ok(cons(head, self.nested(|this| this.conses(next))?))
    }

    fn joined(
        &mut self,
        first: Pattern<'s>,
        separator: &str,
        tighter: fn(&mut Self, Pattern<'s>) -> Result<Pattern<'s>>,
        join: fn(Vec<Pattern<'s>>) -> PatternKind<'s>,
    ) -> Result<Pattern<'s>> {
        let first = tighter(self, first)?;
        if !self.at(separator) {
            return Ok(first);
        }
        let (pos, mut all) = (first.pos, vec![first]);
        while self.eat(separator) {
            let next = self.constructed_pattern()?;
            all.push(tighter(self, next)?);
        }
        Ok(Pattern { kind: join(all), pos })
    }

    fn constructed_pattern(&mut self) -> Result<Pattern<'s>> {
        let pos = self.pos();
        self.refuse("exception", "`exception` patterns inside other patterns")?;
        if self.eat("lazy") {
            return Ok(Pattern { kind: PatternKind::Lazy(Box::new(self.simple_pattern()?)), pos });
        }
        let takes_argument = matches!(self.peek(), Token::Upper(_));
        let mut pattern = self.simple_pattern()?;
        if let PatternKind::Construct(_, arg) = &mut pattern.kind
            && takes_argument
            && self.starts_pattern()
        {
            *arg = Some(Box::new(self.nested(Self::constructed_pattern)?));
        }
        Ok(pattern)
    }

    pub(super) fn starts_pattern(&self) -> bool {
        matches!(
            self.peek(),
            Token::Lower(_) | Token::Upper(_) | Token::Literal(_) | Token::Symbol("_" | "(" | "[" | "[|" | "{" | "-")
        )
    }

    pub(super) fn simple_pattern(&mut self) -> Result<Pattern<'s>> {
        let pos = self.pos();
        let kind = if self.peek_value_name().is_some() {
            PatternKind::Var(self.value_name()?)
        } else if let Token::Upper(_) = self.peek() {
            PatternKind::Construct(self.path(Self::upper)?, None)
        } else if self.eat("_") {
            PatternKind::Any
        } else if self.eat("(") {
            self.parenthesized_pattern()?
        } else if self.eat("[") {
            let nil = Pattern { kind: PatternKind::Construct(Path::plain("[]", pos), None), pos };
            let elements = self.elements("]", |this| this.deepen().and_then(|()| this.pattern()))?;
            elements.into_iter().rfold(nil, |tail, head| cons(head, tail)).kind
        } else if self.eat("[|") {
            PatternKind::Array(self.elements("|]", Self::pattern)?)
        } else if self.eat("{") {
            PatternKind::Record(self.elements("}", Self::field_pattern)?.into_iter().flatten().collect())
        } else {
            let literal = self.literal_pattern()?;
            match (literal, self.after("..", Self::literal_pattern)?) {
                (literal, None) => PatternKind::Literal(literal),
                (Literal::Char(a), Some(Literal::Char(b))) => PatternKind::Range(a.min(b), a.max(b)),
                _ => return pos.fail("only characters can form a range"),
            }
        };
        Ok(Pattern { kind, pos })
    }

    fn parenthesized_pattern(&mut self) -> Result<PatternKind<'s>> {
        self.refuse("type", "locally abstract types")?;
        self.refuse("module", "first-class modules")?;
        if self.eat(")") {
            return Ok(PatternKind::Literal(Literal::Unit));
        }
        let inner = self.pattern()?;
        let kind = match self.after(":", Self::type_expr)? {
            Some(ty) => PatternKind::Annotated(Box::new(inner), ty),
            None => inner.kind,
        };
        self.expect(")")?;
        Ok(kind)
    }

    /// A field of a record pattern, or the `_` that stands for the others.
    fn field_pattern(&mut self) -> Result<Option<(Path<'s>, Pattern<'s>)>> {
        if self.eat("_") {
            return Ok(None);
        }
        let label = self.path(Self::lower)?;
        let pun = Pattern { kind: PatternKind::Var(label.name), pos: label.pos };
        Ok(Some((label, self.after("=", Self::pattern)?.unwrap_or(pun))))
    }

    fn literal_pattern(&mut self) -> Result<Literal> {
        let negative = self.eat("-");
        let literal = match self.peek() {
            Token::Literal(literal) if negative => literal.negated(),
            Token::Literal(literal) => Some(literal),
            _ => None,
        };
        let Some(literal) = literal else { return self.unexpected(if negative { "a number" } else { "a pattern" }) };
        self.skip(1);
        Ok(literal)
    }
}
