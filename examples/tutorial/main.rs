//! A JIT compiler for Husk, the tiny language of `docs/tutorial.md`.

use std::error::Error;
use std::iter::Peekable;
use std::process::ExitCode;
use std::slice;

use groat_backends::Jit;
use groat_ir::host::{Export, Host};
use groat_ir::{Block, Builder, Diagnostic, Function, Linkage, Loc, Module, Symbol, Tag, TagDecl, Type, Value};

struct Expr<'s> {
    /// A number, a name, or the `(` of a list.
    word: &'s str,
    items: Vec<Expr<'s>>,
    loc: Loc,
}

fn mentions(exprs: &[Expr<'_>], name: &str) -> bool {
    exprs.iter().any(|expr| expr.word == name || mentions(&expr.items, name))
}

fn words(file: Symbol, source: &str) -> impl Iterator<Item = (&str, Loc)> {
    source.lines().zip(1..).flat_map(move |(text, line)| {
        let pieces = text.split_inclusive([' ', '\t', '(', ')']).flat_map(|piece| {
            let (word, end) = piece.split_at(piece.trim_end_matches([' ', '\t', '(', ')']).len());
            [word, end]
        });
        let placed = pieces.scan(1, move |column, word| {
            let loc = Loc::new(file, line, *column);
            *column += word.chars().count() as u32;
            Some((word, loc))
        });
        placed.filter(|(word, _)| !word.trim().is_empty())
    })
}

/// Reads up to a `)` or the end. An unbalanced list gives the place of its `(`.
fn read<'s>(words: &mut Peekable<impl Iterator<Item = (&'s str, Loc)>>) -> Result<Vec<Expr<'s>>, Loc> {
    let mut list = Vec::new();
    while let Some((word, loc)) = words.next_if(|&(word, _)| word != ")") {
        let mut items = Vec::new();
        if word == "(" {
            items = read(words)?;
            words.next().ok_or(loc)?;
        }
        list.push(Expr { word, items, loc });
    }
    Ok(list)
}

struct Compiler<'s> {
    b: Builder,
    /// The variables in scope, each with its `ref<dyn>`.
    scope: Vec<(&'s str, Value)>,
}

type Compiled = Result<Value, Diagnostic>;

fn compile(file: &str, source: &str) -> Result<Module, Box<dyn Error>> {
    let mut prelude = groat_ir::parse("prelude.groat", include_str!("prelude.groat"))?;
    // An operator's trap then names the line that used it.
    prelude.clear_code_locations();
    let mut words = words(prelude.symbol(file), source).peekable();
    let mut compiler = Compiler { b: Builder::new(prelude), scope: Vec::new() };
    let program = read(&mut words).and_then(|program| words.next().map_or(Ok(program), |(_, loc)| Err(loc)));
    let program = program.map_err(|loc| compiler.error(loc, "this parenthesis has no partner"));

    let run = compiler.b.declare(Function::new("run", &[Type::I64], &[]).with_linkage(Linkage::Export));
    let params = compiler.b.begin(run);
    let n = compiler.b.wrap(compiler.tag("Int"), params);
    compiler.bind("n", n);
    program.and_then(|program| compiler.sequence(&program)).map_err(|error| error.with_source(file, source))?;
    compiler.b.ret(());
    compiler.b.end();
    Ok(compiler.b.finish()?)
}

impl<'s> Compiler<'s> {
    fn expr(&mut self, expr: &Expr<'s>) -> Compiled {
        let outer = self.b.set_loc(expr.loc);
        let value = if let Some((head, rest)) = expr.items.split_first() {
            self.form(head, rest)?
        } else if let Ok(number) = expr.word.parse::<i64>() {
            self.b.wrap(self.tag("Int"), (number,))
        } else {
            self.b.get(self.lookup(expr)?, 0)
        };
        self.b.set_loc(outer);
        Ok(value)
    }

    fn form(&mut self, head: &Expr<'s>, rest: &[Expr<'s>]) -> Compiled {
        let nil = self.b.wrap(self.tag("Nil"), ());
        match (head.word, rest) {
            ("let", [name, value]) => {
                // The variable comes first, so that a function can call itself.
                let (cell, value) = (self.bind(name.word, nil), self.expr(value)?);
                self.b.set(cell, 0, value);
            }
            ("set", [name, value]) => {
                let value = self.expr(value)?;
                self.b.set(self.lookup(name)?, 0, value);
            }
            ("show", [value]) => {
                let value = self.expr(value)?;
                let number = self.b.unwrap(self.tag("Int"), value);
                self.b.call(self.b.module().find_function("show").unwrap(), [number]);
            }
            ("throw", [value]) => {
                let value = self.expr(value)?;
                self.b.throw(value);
                self.b.ensure_block();
            }
            ("while", [condition, body @ ..]) => self.repeat(condition, body)?,
            ("+" | "*" | "<", [left, right]) => {
                let operands = [self.expr(left)?, self.expr(right)?];
                return Ok(self.b.apply(self.b.module().find_function(head.word).unwrap(), operands));
            }
            ("if", [condition, then, otherwise]) => return self.choose(condition, [then, otherwise]),
            ("fn", [params, body @ ..]) => return self.lambda(&params.items, body),
            ("try", [body, handler]) => return self.attempt(body, handler),
            _ => {
                let callee = self.expr(head)?;
                let args = rest.iter().map(|arg| self.expr(arg)).collect::<Result<Vec<_>, _>>()?;
                return Ok(self.call(callee, &args));
            }
        }
        Ok(nil)
    }

    fn sequence(&mut self, body: &[Expr<'s>]) -> Compiled {
        let (depth, nil) = (self.scope.len(), self.b.wrap(self.tag("Nil"), ()));
        let last = body.iter().try_fold(nil, |_, expr| self.expr(expr));
        self.scope.truncate(depth);
        last
    }

    fn bind(&mut self, name: &'s str, value: Value) -> Value {
        let cell = self.b.cell(value);
        self.scope.push((name, self.b.name(cell, name)));
        cell
    }

    fn lookup(&self, name: &Expr<'s>) -> Compiled {
        let found = self.scope.iter().rfind(|&&(known, _)| known == name.word);
        found.map(|&(_, cell)| cell).ok_or_else(|| self.error(name.loc, &format!("`{}` is not defined", name.word)))
    }

    fn tag(&self, name: &str) -> Tag {
        self.b.module().find_tag(name).unwrap()
    }

    fn error(&self, loc: Loc, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(self.b.module(), loc).underline(1)
    }

    fn branch(&mut self, condition: &Expr<'s>, then: Block, otherwise: Block) -> Result<(), Diagnostic> {
        let value = self.sequence(slice::from_ref(condition))?;
        let truth = self.b.unwrap(self.tag("Bool"), value);
        self.b.branch(truth, then, otherwise);
        Ok(())
    }

    fn choose(&mut self, condition: &Expr<'s>, arms: [&Expr<'s>; 2]) -> Compiled {
        let [then, otherwise, join] = ["then", "else", "join"].map(|name| self.b.block(name));
        self.branch(condition, then, otherwise)?;
        for (block, arm) in [then, otherwise].into_iter().zip(arms) {
            self.b.switch_to(block);
            let value = self.sequence(slice::from_ref(arm))?;
            self.b.jump_with(join, [value]);
        }
        Ok(self.b.switch_to(join)[0])
    }

    fn repeat(&mut self, condition: &Expr<'s>, body: &[Expr<'s>]) -> Result<(), Diagnostic> {
        let [test, step, done] = ["test", "step", "done"].map(|name| self.b.block(name));
        self.b.jump(test);
        self.b.switch_to(test);
        self.branch(condition, step, done)?;
        self.b.switch_to(step);
        self.sequence(body)?;
        self.b.jump(test);
        self.b.switch_to(done);
        Ok(())
    }

    fn lambda(&mut self, params: &[Expr<'s>], body: &[Expr<'s>]) -> Compiled {
        let captured = self.scope.iter().copied().filter(|(name, _)| mentions(body, name));
        let (names, cells): (Vec<_>, Vec<_>) = captured.unzip();
        let mut types = vec![self.b.module().ref_type(Type::DYN); cells.len()];
        types.extend(params.iter().map(|_| Type::DYN));
        let code = self.b.declare(Function::new("lambda", &types, &[Type::DYN]));

        let values = self.b.begin(code);
        let outer = std::mem::replace(&mut self.scope, names.into_iter().zip(values.clone()).collect());
        for (param, &value) in params.iter().zip(&values[cells.len()..]) {
            self.bind(param.word, value);
        }
        let result = self.sequence(body)?;
        self.b.ret([result]);
        self.b.end();
        self.scope = outer;

        let (closure, tag) = (self.b.closure(code, cells), self.function_tag(params.len()));
        Ok(self.b.wrap(tag, [closure]))
    }

    fn call(&mut self, callee: Value, args: &[Value]) -> Value {
        let tag = self.function_tag(args.len());
        let closure = self.b.unwrap(tag, callee);
        self.b.apply(closure, args)
    }

    fn function_tag(&mut self, arity: usize) -> Tag {
        let (name, module) = (format!("Fn{arity}"), self.b.module_mut());
        let payload = module.fn_type(&vec![Type::DYN; arity], &[Type::DYN]);
        module.find_tag(&name).unwrap_or_else(|| module.add_tag(TagDecl::new(name, Some(payload))))
    }

    fn attempt(&mut self, body: &Expr<'s>, handler: &Expr<'s>) -> Compiled {
        let [caught, join] = ["caught", "join"].map(|name| self.b.block(name));
        let outer = self.b.set_handler(Some(caught));
        let value = self.sequence(slice::from_ref(body))?;
        self.b.set_handler(outer);
        self.b.jump_with(join, [value]);

        let exception = self.b.switch_to(caught);
        let handler = self.sequence(slice::from_ref(handler))?;
        let value = self.call(handler, &exception);
        self.b.jump_with(join, [value]);
        Ok(self.b.switch_to(join)[0])
    }
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}

fn run() -> Result<(), Box<dyn Error>> {
    let [_, file, n] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("usage: husk FILE N|ir".into()) };
    let module = compile(file, &std::fs::read_to_string(file)?)?;
    if n == "ir" {
        print!("{}", groat_ir::Printer::new(&module).locations(true));
        return Ok(());
    }
    let host = Host::new().function("show", |_, (number,): (i64,)| {
        println!("{number}");
        Ok(())
    });
    let mut jit = Jit::new(module, host)?;
    let run = Export::<(i64,), ()>::find(&jit, "run")?;
    Ok(run.call(&mut jit, (n.parse()?,))?)
}
