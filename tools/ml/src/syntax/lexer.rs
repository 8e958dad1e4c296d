//! From text to tokens. Comments and attributes are dropped.

use logos::Logos;

use super::ast::Literal;
use crate::error::{FileId, Pos, Result};

/// How many tokens a file may have. They are all kept before the parser can refuse anything.
const TOKEN_LIMIT: usize = 8_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'s> {
    Lower(&'s str),
    Upper(&'s str),
    /// A keyword, an operator or punctuation.
    Symbol(&'s str),
    Literal(Literal),
    End,
}

#[derive(Logos, Clone, Copy)]
#[logos(skip r"([ \t\n\f\u{feff}]|\r+\n)+")]
#[logos(subpattern rest = r"[A-Za-z0-9_'À-ÖØ-öø-ÿ]*")]
#[logos(subpattern digits = r"[0-9][0-9_]*")]
enum Lexeme {
    #[regex(r"[a-z_ß-öø-ÿ](?&rest)")]
    Lower,
    #[regex(r"[A-ZÀ-ÖØ-Þ](?&rest)")]
    Upper,
    #[regex(r"((?&digits)|0[xX][0-9a-fA-F][0-9a-fA-F_]*|0[oO][0-7][0-7_]*|0[bB][01][01_]*)[lLn]?", priority = 4)]
    Int,
    #[regex(r"(?&digits)(\.[0-9_]*)?([eE][+-]?(?&digits))?", priority = 3)]
    Float,
    #[regex(r"[!$%&*+\-/<=>?@^|~][!$%&*+\-./:<=>?@^|~]*")]
    #[regex(r"(let|and)[$&*+\-/<=>@^|][!$%&*+\-/:=>?@^|]*")]
    #[regex(r"[()\[\]{},;:.`#]|;;|::|:=|:>|\.\.|\[\||\|\]|\[%")]
    Symbol,
    #[token("'")]
    Quote,
    #[token("\"")]
    String,
    #[token("(*")]
    Comment,
    #[regex(r"\[@+")]
    Attribute,
}

#[rustfmt::skip]
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "_" | "and" | "as" | "asr" | "assert" | "begin" | "class" | "constraint" | "do" | "done" | "downto" | "else"
            | "end" | "exception" | "external" | "for" | "fun" | "function" | "functor" | "if" | "in" | "include"
            | "inherit" | "initializer" | "land" | "lazy" | "let" | "lor" | "lsl" | "lsr" | "lxor" | "match"
            | "method" | "mod" | "module" | "mutable" | "new" | "nonrec" | "object" | "of" | "open" | "or"
            | "private" | "rec" | "sig" | "struct" | "then" | "to" | "try" | "type" | "val" | "virtual" | "when"
            | "while" | "with"
    )
}

/// The tokens of a file, of which the last is [`Token::End`].
pub(super) fn tokenize(file: FileId, text: &str) -> Result<Vec<(Token<'_>, Pos)>> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut lexer = Lexeme::lexer(text);
    let mut tokens = Vec::new();
    let (mut pos, mut offset) = (Pos { file, line: 1, column: 1 }, 0);
    while let Some(lexeme) = lexer.next() {
        pos = advance(pos, &text[offset..lexer.span().start]);
        offset = lexer.span().start;
        let lexeme = lexeme.map_err(|()| {
            pos.error(format!("unexpected character {:?}", text[offset..].chars().next().unwrap_or_default()))
        })?;
        let mut rest = Cursor(lexer.remainder().as_bytes());
        let token = rest.finish(lexeme, lexer.slice()).map_err(|message| pos.error(message))?;
        lexer.bump(lexer.remainder().len() - rest.0.len());
        tokens.extend(token.map(|token| (token, pos)));
        if tokens.len() > TOKEN_LIMIT {
            return pos.fail(format!("this file has more than {TOKEN_LIMIT} tokens"));
        }
    }
    tokens.push((Token::End, advance(pos, text[offset..].trim_end())));
    Ok(tokens)
}

fn advance(pos: Pos, over: &str) -> Pos {
    over.chars().fold(pos, |pos, c| match c {
        '\n' => Pos { line: pos.line + 1, column: 1, ..pos },
        _ => Pos { column: pos.column + 1, ..pos },
    })
}

type Scanned<T> = std::result::Result<T, &'static str>;

fn integer(text: &str) -> Scanned<Literal> {
    let digits = text.trim_end_matches(['l', 'L']).replace('_', "");
    let (radix, digits) = match digits.get(..2) {
        Some("0x" | "0X") => (16, &digits[2..]),
        Some("0o" | "0O") => (8, &digits[2..]),
        Some("0b" | "0B") => (2, &digits[2..]),
        _ => (10, &digits[..]),
    };
    // A decimal literal may be one past the maximum, so that its negation is the minimum. Others may fill every bit.
    let within = |bits: u32| {
        let most = if radix == 10 { 1 << (bits - 1) } else { u64::MAX >> (64 - bits) };
        u64::from_str_radix(digits, radix).ok().filter(|&n| n <= most).ok_or("this integer is too large for its type")
    };
    match text.chars().last() {
        Some('n') => Err("native integers are not supported"),
        Some('l') => Ok(Literal::Int32(within(32)? as i32)),
        Some('L') => Ok(Literal::Int64(within(64)? as i64)),
        _ => Ok(Literal::Int(within(64)? as i64)),
    }
}

/// The text after a lexeme, for the tokens that no regular expression describes.
#[derive(Clone, Copy)]
struct Cursor<'s>(&'s [u8]);

impl Cursor<'_> {
    /// Reads the rest of the token that `text` starts.
    fn finish<'s>(&mut self, lexeme: Lexeme, text: &'s str) -> Scanned<Option<Token<'s>>> {
        let string = |bytes: Vec<u8>| Token::Literal(Literal::String(bytes.into()));
        Ok(Some(match lexeme {
            Lexeme::Lower if text == "true" || text == "false" => Token::Literal(Literal::Bool(text == "true")),
            Lexeme::Lower if is_keyword(text) => Token::Symbol(text),
            Lexeme::Lower => Token::Lower(text),
            Lexeme::Upper => Token::Upper(text),
            Lexeme::Int if text.contains(['x', 'X']) && matches!(self.0, [b'.' | b'p' | b'P', ..]) => {
                return Err("hexadecimal floats are not supported");
            }
            Lexeme::Int => Token::Literal(integer(text)?),
            Lexeme::Float => {
                Token::Literal(Literal::Float(text.replace('_', "").parse().map_err(|_| "malformed float")?))
            }
            Lexeme::Symbol if text == "{" => self.quoted_string()?.map_or(Token::Symbol(text), string),
            Lexeme::Symbol => Token::Symbol(text),
            Lexeme::Quote => match self.character() {
                Some(byte) => Token::Literal(Literal::Char(byte)),
                None if self.0.starts_with(b"\\") => return Err("malformed character literal"),
                None => Token::Symbol(text),
            },
            Lexeme::String => string(self.string()?),
            Lexeme::Comment => return self.skip_nested(b"(*", b"*)", "this comment is not closed").map(|()| None),
            Lexeme::Attribute => return self.skip_nested(b"[", b"]", "this attribute is not closed").map(|()| None),
        }))
    }

    fn eat(&mut self, prefix: &[u8]) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    /// The next byte, with CRLF read as a line feed.
    fn next(&mut self) -> Option<u8> {
        if self.eat(b"\r\n") { Some(b'\n') } else { self.0.split_off_first().copied() }
    }

    fn number(&mut self, digits: usize, radix: u32) -> Option<u32> {
        let push = |n: u32, &digit: &u8| n.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?);
        self.0.split_off(..digits)?.iter().try_fold(0, push)
    }

    /// Runs `scan`, and stays in place if it fails.
    fn attempt<T>(&mut self, scan: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        scan(&mut ahead).inspect(|_| *self = ahead)
    }

    /// What follows a backslash.
    fn escape(&mut self) -> Option<u8> {
        if self.0.first()?.is_ascii_digit() {
            return self.number(3, 10)?.try_into().ok();
        }
        match self.next()? {
            b'n' => Some(b'\n'),
            b't' => Some(b'\t'),
            b'r' => Some(b'\r'),
            b'b' => Some(8),
            b'x' => self.number(2, 16)?.try_into().ok(),
            b'o' => self.number(3, 8)?.try_into().ok(),
            byte @ (b'\\' | b'\'' | b'"' | b' ') => Some(byte),
            _ => None,
        }
    }

    fn unicode_escape(&mut self) -> Option<char> {
        self.eat(b"u{").then_some(())?;
        let code = self.number(self.0.iter().take(7).position(|&byte| byte == b'}')?, 16)?;
        self.next().and(char::from_u32(code))
    }

    /// What follows a quote, unless that starts a type variable.
    fn character(&mut self) -> Option<u8> {
        self.attempt(|ahead| {
            let byte = if ahead.eat(b"\\") { ahead.escape()? } else { ahead.next()? };
            ahead.eat(b"'").then_some(byte)
        })
    }

    /// What follows a double quote. As in OCaml, a backslash that starts no escape stands for itself.
    fn string(&mut self) -> Scanned<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            match self.next().ok_or("this string is not closed")? {
                b'"' => return Ok(bytes),
                b'\\' if self.eat(b"\n") || self.eat(b"\r\n") => while self.eat(b" ") || self.eat(b"\t") {},
                b'\\' => match self.attempt(Self::unicode_escape) {
                    Some(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
                    None => bytes.push(self.attempt(Self::escape).unwrap_or(b'\\')),
                },
                byte => bytes.push(byte),
            }
        }
    }

    /// What follows a brace, if that starts `{name|...|name}`.
    fn quoted_string(&mut self) -> Scanned<Option<Vec<u8>>> {
        let name = &self.0[..self.0.iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'_').count()];
        if !self.eat(&[name, b"|"].concat()) {
            return Ok(None);
        }
        let (close, mut bytes) = ([b"|", name, b"}"].concat(), Vec::new());
        while !self.eat(&close) {
            bytes.push(self.next().ok_or("this string is not closed")?);
        }
        Ok(Some(bytes))
    }

    /// Skips to the matching `close`. One inside a string or a character literal does not count.
    fn skip_nested(&mut self, open: &[u8], close: &[u8], unclosed: &'static str) -> Scanned<()> {
        let mut depth = 1usize;
        while depth > 0 {
            if self.eat(open) {
                depth += 1;
            } else if self.eat(close) {
                depth -= 1;
            } else {
                match self.next().ok_or(unclosed)? {
                    b'"' => drop(self.string().or(Err("this holds a string that is not closed"))?),
                    b'\'' => drop(self.character()),
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
