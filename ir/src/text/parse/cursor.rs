//! Moving over tokens: punctuation, names, lists and locations.

use std::fmt::Display;

use super::{Name, Parsed, Parser};
use crate::text::lex::{Kind, Token, unescape};
use crate::{Diagnostic, Loc};

impl<'a> Parser<'a> {
    pub(super) fn peek(&self) -> Token<'a> {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, distance: usize) -> Token<'a> {
        self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    pub(super) fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += usize::from(token.kind != Kind::End);
        token
    }

    /// Whether the next token is this keyword or punctuation.
    pub(super) fn at(&self, text: &str) -> bool {
        self.peek().text == text
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.position += usize::from(found);
        found
    }

    /// Whether a statement that could end here does.
    pub(super) fn at_line_end(&self) -> bool {
        let next = self.peek();
        next.kind == Kind::End || next.text == "}" || self.tokens[self.position - 1].line != next.line
    }

    /// Eats a word that could also be a label on the next line.
    pub(super) fn eat_on_line(&mut self, text: &str) -> bool {
        !self.at_line_end() && self.eat(text)
    }

    pub(super) fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// Skips a token, or everything up to its partner if it is an opening bracket.
    pub(super) fn skip_tree(&mut self) {
        let mut depth = 0;
        loop {
            match self.advance().text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return;
            }
        }
    }

    /// Reads elements separated by commas, up to and including `closer`.
    pub(super) fn list<T>(&mut self, closer: &str, mut element: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(closer) {
            elements.push(element(self)?);
            if !self.eat(",") && !self.at(closer) {
                return self.expected(&format!("`,` or `{closer}`"));
            }
        }
        Ok(elements)
    }

    /// Reads a name of the given kind. `what` describes it in an error.
    pub(super) fn name(&mut self, kind: Kind, what: &str) -> Parsed<(Token<'a>, Name<'a>)> {
        if self.peek().kind != kind {
            return self.expected(what);
        }
        let token = self.advance();
        let text = &token.text[usize::from(kind != Kind::Word)..];
        Ok((token, if text.starts_with('`') { self.quoted_text(token, text)?.into() } else { text.into() }))
    }

    /// The bytes inside `quoted`, which is all or most of `token`.
    pub(super) fn quoted_bytes(&self, token: Token<'a>, quoted: &str) -> Parsed<Vec<u8>> {
        let message = r#"unknown escape; the escapes are \n, \r, \t, \0, \\, \", \` and \x with two hex digits"#;
        unescape(&quoted[1..quoted.len() - 1]).map_or_else(|| self.fail(token, message), Ok)
    }

    fn quoted_text(&self, token: Token<'a>, quoted: &str) -> Parsed<String> {
        String::from_utf8(self.quoted_bytes(token, quoted)?).or_else(|_| self.fail(token, "a name must be UTF-8"))
    }

    pub(super) fn index(&mut self, what: &str) -> Parsed<u32> {
        let Ok(index) = self.peek().text.parse() else { return self.expected(what) };
        self.advance();
        Ok(index)
    }

    /// Reads `at "file":line:column` or `at ?`. Without either, the location is that of `start`.
    pub(super) fn location(&mut self, start: Token<'a>) -> Parsed<Loc> {
        if !self.eat_on_line("at") {
            return Ok(Loc::new(self.file, start.line, start.column));
        }
        if self.eat("?") {
            return Ok(Loc::UNKNOWN);
        }
        if self.peek().kind != Kind::String {
            return self.expected("a location, as in `at \"main.ml\":3:7`");
        }
        let token = self.advance();
        let file = self.module.symbol(&self.quoted_text(token, token.text)?);
        self.expect(":")?;
        let line = self.index("a line number")?;
        self.expect(":")?;
        Ok(Loc::new(file, line, self.index("a column number")?))
    }

    pub(super) fn expected<T>(&self, what: &str) -> Parsed<T> {
        let token = self.peek();
        match token.kind {
            Kind::End => self.fail(token, format!("expected {what}, found the end of the file")),
            Kind::String => self.fail(token, format!("expected {what}, found a string")),
            _ => self.fail(token, format!("expected {what}, found {}", quote(token))),
        }
    }

    pub(super) fn fail<T>(&self, token: Token<'_>, message: impl Display) -> Parsed<T> {
        let error = Diagnostic::error(message).at_position(self.module.text(self.file), token.line, token.column);
        Err(error.underline(token.text.chars().count()))
    }
}

/// A token as a message shows it.
pub(super) fn quote(token: Token<'_>) -> String {
    if token.text.ends_with('`') { token.text.to_owned() } else { format!("`{}`", token.text) }
}
