//! Reads IR text straight into a module.
//!
//! Items may come in any order, so the tokens are read three times: for the names of types, for every item's
//! header, and for bodies and values. A local is defined above its uses, so each result is typed as it is read.

mod body;
mod cursor;
mod inst;
mod item;
mod operand;
mod types;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use self::body::Scope;
use super::lex::{Kind, Token, tokenize};
use super::{FORMAT_VERSION, plain_ops};
use crate::limits::{LINE_COMMAS, TEXT_BYTES, TOKEN_RUN};
use crate::{Case, Constant, Decl, Diagnostic, Func, Global, Module, Op, Symbol, TypeError, Typing};

type Parsed<T> = Result<T, Diagnostic>;

type Name<'a> = Cow<'a, str>;

/// What an `@name` stands for.
#[derive(Clone, Copy)]
enum Item {
    Function(Func),
    Constant(Constant),
    Global(Global),
}

struct Parser<'a> {
    module: Module,
    file: Symbol,
    tokens: Vec<Token<'a>>,
    position: usize,
    plain_ops: FxHashMap<&'static str, Op>,
    decls: FxHashMap<Name<'a>, Decl>,
    /// The variants of each enum, and under `None` the tags.
    cases: FxHashMap<(Option<Decl>, Name<'a>), Case>,
    items: FxHashMap<Name<'a>, Item>,
    /// Those of the item that is being read.
    type_params: Vec<String>,
    scope: Scope<'a>,
}

/// Reads a module from IR text. `file` names the text in errors and in locations.
///
/// It checks names and the types of instructions. The rest is the verifier's job.
///
/// ```
/// let module = groat_ir::parse("one.groat", "fn @one() -> i64 { return 1 }")?;
/// assert_eq!(module.to_string(), "groat 1\n\nfn @one() -> i64 {\n  return 1\n}\n");
/// # Ok::<(), groat_ir::Diagnostic>(())
/// ```
pub fn parse(file: &str, text: &str) -> Result<Module, Diagnostic> {
    if text.len() > TEXT_BYTES {
        return Err(Diagnostic::error(format!("`{file}` is past the limit of {} MiB of IR text", TEXT_BYTES >> 20)));
    }
    let module = Module::new();
    let mut parser = Parser {
        file: module.symbol(file),
        module,
        tokens: tokenize(text),
        position: 0,
        plain_ops: plain_ops().map(|op| (op.name(), op)).collect(),
        decls: FxHashMap::default(),
        cases: FxHashMap::default(),
        items: FxHashMap::default(),
        type_params: Vec::new(),
        scope: Scope::default(),
    };
    match parser.file() {
        Ok(()) => Ok(parser.module),
        Err(error) => Err(error.with_source(file, text)),
    }
}

impl<'a> Parser<'a> {
    fn file(&mut self) -> Parsed<()> {
        self.version()?;
        self.check_tokens()?;
        self.declare_types()?;
        let mut definitions = Vec::new();
        while self.peek().kind != Kind::End {
            definitions.extend(self.header()?);
        }
        definitions.into_iter().try_for_each(|definition| self.define(definition))
    }

    fn version(&mut self) -> Parsed<()> {
        if self.eat("groat") {
            let token = self.peek();
            let version = self.index("the format's version")?;
            if version != FORMAT_VERSION {
                return self.fail(token, format!("this text has version {version}, and Groat reads {FORMAT_VERSION}"));
            }
        }
        Ok(())
    }

    /// Finds bad tokens and unbalanced brackets first, since they would mislead the skipping of bodies.
    fn check_tokens(&self) -> Parsed<()> {
        let mut open = Vec::new();
        for &token in &self.tokens {
            match (token.kind, token.text) {
                (Kind::Stray, "%" | "@") => return self.fail(token, format!("expected a name after `{}`", token.text)),
                (Kind::Stray, "\r") => return self.fail(token, "a line ends with CR alone; use LF or CRLF"),
                (Kind::Stray, text) => {
                    return self.fail(token, format!("unexpected character `{}`", text.escape_debug()));
                }
                (Kind::Unclosed, _) => return self.fail(token, "this quote is not closed on its line"),
                (Kind::Excess, ",") => {
                    return self.fail(token, format!("this line passes the limit of {LINE_COMMAS} commas"));
                }
                (Kind::Excess, _) => {
                    return self.fail(token, format!("this line passes the limit of {TOKEN_RUN} tokens with no comma"));
                }
                (_, "(" | "[" | "{") => open.push(token),
                (_, closer @ (")" | "]" | "}")) => match open.pop() {
                    Some(opener) if matches!((opener.text, closer), ("(", ")") | ("[", "]") | ("{", "}")) => {}
                    Some(opener) => {
                        return self.fail(opener, format!("this `{}` is closed by `{closer}`", opener.text));
                    }
                    None => return self.fail(token, format!("this `{closer}` closes nothing")),
                },
                _ => {}
            }
        }
        open.pop().map_or(Ok(()), |opener| self.fail(opener, format!("this `{}` is never closed", opener.text)))
    }

    /// Applies a typing rule, and blames `token` if it is broken.
    fn typed<T>(&self, token: Token<'a>, rule: impl FnOnce(Typing<'_>) -> Result<T, TypeError>) -> Parsed<T> {
        rule(Typing::new(&self.module, &self.type_params)).or_else(|error| self.fail(token, error))
    }
}
