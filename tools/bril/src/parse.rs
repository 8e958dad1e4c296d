//! Reads the text form of Bril.

use logos::Logos;

use crate::syntax::{Binding, Block, Function, Inst, Result, Scalar, Type, Word};

/// How deeply `ptr` may nest, which keeps the IR's types well inside their limit.
const MAX_POINTERS: usize = 32;

/// How many tokens a file may have. They are all kept before the parser can refuse anything.
const MAX_TOKENS: usize = 10_000_000;

#[derive(Clone, Copy, PartialEq, Logos)]
#[logos(skip r"[ \t\r\n\f]+|#[^\r\n]*")]
#[logos(subpattern name = r"[_%a-zA-Z][_%.a-zA-Z0-9]*")]
enum Token {
    #[regex("(?&name)")]
    Name,
    #[regex("@(?&name)")]
    Function,
    #[regex(r"\.(?&name)")]
    Label,
    #[regex(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    #[regex(r"'[^\n]'|'\\[0abtnvfr]'")]
    Literal,
    #[regex("[(){}<>,:;=]")]
    Mark,
    End,
}

pub(crate) fn program(source: &str) -> Result<'_, Vec<Function<'_>>> {
    let mut tokens = tokens(source.strip_prefix('\u{feff}').unwrap_or(source))?;
    tokens.reverse();
    let (mut parser, mut functions) = (Parser { tokens }, Vec::new());
    while parser.peek().0 != Token::End {
        functions.push(parser.function()?);
    }
    Ok(functions)
}

fn tokens(source: &str) -> Result<'_, Vec<(Token, Word<'_>)>> {
    let (mut tokens, mut seen, mut line, mut column) = (Vec::new(), 0, 1, 1);
    for (token, span) in Token::lexer(source).spanned().chain([(Ok(Token::End), source.len()..source.len())]) {
        for character in source[seen..span.start].chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        seen = span.start;
        let Ok(token) = token else {
            let character = source[seen..].chars().next().unwrap_or_default();
            let word = Word { text: &source[seen..seen + character.len_utf8()], line, column };
            return word.fail(format!("unexpected character {character:?}"));
        };
        let word = Word { text: &source[span], line, column };
        if tokens.len() == MAX_TOKENS && token != Token::End {
            return word.fail(format!("this file has more than {MAX_TOKENS} tokens"));
        }
        tokens.push((token, word));
    }
    Ok(tokens)
}

struct Parser<'s> {
    /// Those that remain, with the next one last. `End` is never taken.
    tokens: Vec<(Token, Word<'s>)>,
}

impl<'s> Parser<'s> {
    fn function(&mut self) -> Result<'s, Function<'s>> {
        let (name, mut params) = (self.expect(Token::Function, "a function")?, Vec::new());
        if self.eat("(") {
            while !self.eat(")") {
                if !params.is_empty() {
                    self.mark(",")?;
                }
                let name = self.expect(Token::Name, "a parameter")?;
                params.push(self.binding(name)?);
            }
        }
        let result = if self.eat(":") { Some(self.ty()?) } else { None };
        self.mark("{")?;
        let (mut blocks, mut block) = (Vec::new(), Block::default());
        while self.peek().1.text != "}" {
            if let Some(label) = self.take(Token::Label) {
                self.mark(":")?;
                blocks.push(std::mem::replace(&mut block, Block { label: Some(label), insts: Vec::new() }));
            } else {
                block.insts.push(self.inst()?);
            }
        }
        blocks.push(block);
        Ok(Function { name, params, result, blocks, end: self.expect(Token::Mark, "`}`")? })
    }

    fn inst(&mut self) -> Result<'s, Inst<'s>> {
        let (mut op, mut dest) = (self.expect(Token::Name, "an instruction, a label or `}`")?, None);
        if self.peek().1.text == "=" {
            return op.fail(format!("{op} needs a type, as in `{}: int = ...`", op.text));
        }
        if self.peek().1.text == ":" {
            dest = Some(self.binding(op)?);
            self.mark("=")?;
            op = self.expect(Token::Name, "an operation")?;
        }
        let mut inst = Inst { dest, op, literal: None, args: Vec::new(), functions: Vec::new(), labels: Vec::new() };
        if op.text == "const" {
            inst.literal = Some(self.take(Token::Name).map_or_else(|| self.expect(Token::Literal, "a literal"), Ok)?);
        }
        while !self.eat(";") {
            let (token, word) = self.peek();
            match token {
                Token::Name => inst.args.push(word),
                Token::Function => inst.functions.push(word),
                Token::Label => inst.labels.push(word),
                Token::Literal | Token::Mark | Token::End => return self.unexpected("a name or `;`"),
            }
            self.tokens.pop();
        }
        Ok(inst)
    }

    fn binding(&mut self, name: Word<'s>) -> Result<'s, Binding<'s>> {
        self.mark(":")?;
        Ok(Binding { name, ty: self.ty()? })
    }

    fn ty(&mut self) -> Result<'s, Type> {
        let mut pointers = 0;
        while self.eat("ptr") {
            self.mark("<")?;
            pointers += 1;
        }
        let name = self.expect(Token::Name, "a type")?;
        let Some(scalar) = Scalar::ALL.into_iter().find(|scalar| scalar.name() == name.text) else {
            return name.fail(format!("unknown type {name}: expected `int`, `bool`, `float`, `char` or `ptr<...>`"));
        };
        if pointers > MAX_POINTERS {
            return name.fail(format!("`ptr` may nest at most {MAX_POINTERS} deep"));
        }
        (0..pointers).try_for_each(|_| self.mark(">"))?;
        Ok(Type { scalar, pointers })
    }

    fn peek(&self) -> (Token, Word<'s>) {
        self.tokens[self.tokens.len() - 1]
    }

    fn take(&mut self, token: Token) -> Option<Word<'s>> {
        self.tokens.pop_if(|next| next.0 == token).map(|(_, word)| word)
    }

    fn eat(&mut self, text: &str) -> bool {
        self.tokens.pop_if(|(_, word)| word.text == text).is_some()
    }

    fn expect(&mut self, token: Token, expected: &str) -> Result<'s, Word<'s>> {
        self.take(token).map_or_else(|| self.unexpected(expected), Ok)
    }

    fn mark(&mut self, mark: &str) -> Result<'s, ()> {
        if self.eat(mark) { Ok(()) } else { self.unexpected(&format!("`{mark}`")) }
    }

    fn unexpected<T>(&self, expected: &str) -> Result<'s, T> {
        let (_, found) = self.peek();
        found.fail(format!("expected {expected}, found {found}"))
    }
}

/// The value of a literal. A `char` is its code point.
pub(crate) fn literal(word: Word<'_>, ty: Type) -> Result<'_, groat_ir::Literal> {
    let text = word.text;
    let value = match ty.scalar {
        _ if ty.pointers > 0 => None,
        Scalar::Int => text.parse::<i64>().ok().map(Into::into),
        Scalar::Bool => text.parse::<bool>().ok().map(Into::into),
        Scalar::Float => text.parse::<f64>().ok().map(Into::into),
        Scalar::Char => match text.chars().collect::<Vec<_>>()[..] {
            ['\'', character, '\''] => Some(i64::from(u32::from(character)).into()),
            ['\'', '\\', letter, '\''] => Some("abtnvfr".find(letter).map_or(0, |index| 7 + index as i64).into()),
            _ => None,
        },
    };
    value.map_or_else(|| word.fail(format!("{word} is not a value of type {ty}")), Ok)
}
