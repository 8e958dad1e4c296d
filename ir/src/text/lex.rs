//! Splits IR text into tokens.

use crate::limits::{LINE_COMMAS, TOKEN_RUN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword or a name. A name in backticks is never a keyword.
    Word,
    /// `%name`.
    Local,
    /// `@name`.
    Item,
    Number,
    String,
    Punctuation,
    /// A character that starts no token.
    Stray,
    /// A string or a quoted name that reaches the end of its line.
    Unclosed,
    /// A comma past [`LINE_COMMAS`], or another token past [`TOKEN_RUN`]. The text after it is not read.
    Excess,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) text: &'a str,
    pub(super) line: u32,
    pub(super) column: u32,
}

pub(super) fn starts_word(character: char) -> bool {
    character.is_alphabetic() || character == '_'
}

pub(super) fn continues_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '.' | '$' | '\'')
}

/// The tokens of `text`, the last of which is `End`.
pub(super) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut commas) = (Vec::<Token>::new(), 0);
    // Growing by copies would double the memory that a large file takes. If the room is refused, it grows so anyway.
    let _ = tokens.try_reserve(text.len() / 4);
    'text: for (line, mut rest) in (1..).zip(text.strip_prefix('\u{feff}').unwrap_or(text).lines()) {
        // Read as a space, a lone carriage return would let a comment swallow the lines after it.
        if let Some((before, _)) = rest.trim_end().split_once('\r') {
            tokens.push(Token { kind: Kind::Stray, text: "\r", line, column: before.chars().count() as u32 + 1 });
            break;
        }
        if tokens.last().is_some_and(|last| last.text != ",") {
            commas = 0;
        }
        let (mut column, mut run) = (1, 0);
        loop {
            let trimmed = rest.trim_ascii_start();
            if trimmed.is_empty() || trimmed.starts_with("//") {
                break;
            }
            column += (rest.len() - trimmed.len()) as u32;
            let (kind, length) = scan(trimmed);
            let (text, after) = trimmed.split_at(length);
            (commas, run) = if text == "," { (commas + 1, 0) } else { (commas, run + 1) };
            if commas > LINE_COMMAS || run > TOKEN_RUN {
                tokens.push(Token { kind: Kind::Excess, text, line, column });
                break 'text;
            }
            tokens.push(Token { kind, text, line, column });
            column += text.chars().count() as u32;
            rest = after;
        }
    }
    let (line, column) =
        tokens.last().map_or((1, 1), |last| (last.line, last.column + last.text.chars().count() as u32));
    tokens.push(Token { kind: Kind::End, text: "", line, column });
    tokens
}

/// The kind and the length in bytes of the token that starts `text`.
fn scan(text: &str) -> (Kind, usize) {
    let first = text.chars().next().expect("the caller skips empty text");
    let name = |kind, start: usize| match text[start..].chars().next() {
        Some('`') => quoted(kind, text, start),
        Some(next) if continues_word(next) => {
            (kind, text[start..].find(|next| !continues_word(next)).map_or(text.len(), |length| start + length))
        }
        _ => (Kind::Stray, 1),
    };
    match text.as_bytes() {
        [b'%', ..] => name(Kind::Local, 1),
        [b'@', ..] => name(Kind::Item, 1),
        [b'"', ..] => quoted(Kind::String, text, 0),
        [b'-' | b'=', b'>', ..] | [b':', b':', ..] => (Kind::Punctuation, 2),
        [b'-' | b'0'..=b'9', ..] => (Kind::Number, number_length(text.as_bytes())),
        _ if "(){}[]<>,:=?".contains(first) => (Kind::Punctuation, 1),
        _ if first == '`' || starts_word(first) => name(Kind::Word, 0),
        _ => (Kind::Stray, first.len_utf8()),
    }
}

/// Scans from the quote at `start` to the next one like it that no backslash escapes.
fn quoted(kind: Kind, text: &str, start: usize) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let mut end = start + 1;
    while let Some(&byte) = bytes.get(end) {
        if byte == bytes[start] {
            return (kind, end + 1);
        }
        end += if byte == b'\\' { 2 } else { 1 };
    }
    (Kind::Unclosed, text.len())
}

fn number_length(bytes: &[u8]) -> usize {
    let continues = |pair: &&[u8]| match pair {
        [b'e' | b'E', b'+' | b'-'] => true,
        _ => pair[1].is_ascii_alphanumeric() || matches!(pair[1], b'_' | b'.'),
    };
    1 + bytes.windows(2).take_while(continues).count()
}

/// The bytes that the inside of a string or quoted name stands for, unless it has an unknown escape.
pub(super) fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut bytes = text.bytes();
    let mut result = Vec::with_capacity(text.len());
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            result.push(byte);
            continue;
        }
        result.push(match bytes.next()? {
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'0' => 0,
            b'x' => {
                let mut digit = || char::from(bytes.next()?).to_digit(16);
                (digit()? * 16 + digit()?) as u8
            }
            literal @ (b'\\' | b'"' | b'`') => literal,
            _ => return None,
        });
    }
    Some(result)
}

/// `bytes` between two `quote`s, in the form that [`unescape`] reads.
pub(super) fn escape(bytes: &[u8], quote: char) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let mut text = String::from(quote);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\n' => text.push_str("\\n"),
                '\r' => text.push_str("\\r"),
                '\t' => text.push_str("\\t"),
                _ if character == '\\' || character == quote => text.extend(['\\', character]),
                _ if character.is_control() => text += &hex(character.encode_utf8(&mut [0; 4]).as_bytes()),
                _ => text.push(character),
            }
        }
        text += &hex(chunk.invalid());
    }
    text.push(quote);
    text
}
