//! From text to a syntax tree.

pub(crate) mod ast;
mod expr;
mod item;
mod lexer;
mod parser;
mod pattern;

use crate::error::{FileId, Result};

/// Parses a whole file.
pub(crate) fn parse(file: FileId, text: &str) -> Result<Vec<ast::Item<'_>>> {
    let mut parser = parser::Parser::new(lexer::tokenize(file, text)?);
    let items = parser.items()?;
    match parser.peek() {
        lexer::Token::End => Ok(items),
        _ => parser.unexpected("a definition"),
    }
}
