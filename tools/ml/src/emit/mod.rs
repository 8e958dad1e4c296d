//! From the typed tree to generic IR, with no optimization.
//!
//! Emission starts at the program's top level. Whatever it refers to is declared at once and built later from a queue,
//! so only what a program reaches is emitted, and no chain of definitions deepens the stack.

mod compare;
mod data;
mod expr;
mod function;
mod matching;
mod primitive;
mod recursive;
mod types;

use std::collections::VecDeque;
use std::rc::Rc;

use groat_ir::{self as ir, Block, Builder, Func, Global, GlobalDecl, Linkage, Loc, Module, Op, Symbol, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::error::{Error, Pos, Result};
use crate::typed::{FunctionId, GroupId, Head, PatternKind, Place, Program, Step, Ty, VarId};
use function::Scope;
use types::TypeCache;

/// Emits a program. `files` has the name of each source file, and `start` is where the program's own begins.
pub(crate) fn emit(program: &Program<'_>, files: &[&str], start: Pos) -> Result<Module> {
    let module = Module::new();
    let mut emitter = Emitter {
        program,
        files: files.iter().map(|file| module.symbol(file)).collect(),
        b: Builder::new(module),
        types: TypeCache::default(),
        scopes: FxHashMap::default(),
        funcs: FxHashMap::default(),
        queue: VecDeque::new(),
        globals: FxHashMap::default(),
        frame: Frame::default(),
        pos: start,
        error: None,
    };
    emitter.main();
    emitter.drop_unused_tags();
    match emitter.error {
        Some(error) => Err(error),
        None => emitter.b.finish().map_err(|error| start.error(format!("internal error: {error}"))),
    }
}

struct Emitter<'p> {
    program: &'p Program<'p>,
    files: Vec<Symbol>,
    b: Builder,
    types: TypeCache,
    scopes: FxHashMap<GroupId, Rc<Scope>>,
    funcs: FxHashMap<Code, Func>,
    /// The functions that are declared and not yet built, with the place that first needed each.
    queue: VecDeque<(Code, Func, Pos)>,
    globals: FxHashMap<VarId, Global>,
    frame: Frame,
    pos: Pos,
    /// The first fault. Like the builder, the emitter goes on after one.
    error: Option<Error>,
}

/// What an IR function is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Code {
    /// A function's code up to a number of parameters. Short of all, it returns the closure that takes the next.
    Stage(FunctionId, usize),
    /// The comparison of the types that have this head, with this many arguments.
    Comparison(Head, usize),
}

/// What the code of the current function can refer to.
#[derive(Default)]
struct Frame {
    scope: Rc<Scope>,
    values: FxHashMap<VarId, Value>,
    dictionaries: FxHashMap<Ty, Value>,
    /// The values that have a source name. The first name stays.
    named: FxHashSet<Value>,
    /// The variables of a `let rec` that have no value yet.
    undefined: FxHashSet<VarId>,
}

impl Emitter<'_> {
    fn main(&mut self) {
        let (program, start) = (self.program, self.pos);
        let main = self.declare("main", 0, &[], &[], start);
        self.b.module_mut()[main].linkage = Linkage::Main;
        self.locate(start);
        self.b.begin(main);
        let mut first = self.b.block("program");
        self.b.switch_to(first);
        for step in &program.steps {
            self.step(step);
            if let Step::Define(group, _) = *step {
                for &function in &program.groups[group].members {
                    self.whole(function);
                }
            }
        }
        self.b.ret(());
        self.drain();

        // A value of the prelude can only need earlier ones, so one backward pass finds all that must be computed.
        for step in program.prelude.iter().rev() {
            if let Step::Let(pattern, _) = step
                && matches!(pattern.kind, PatternKind::Bind(var, _) if self.globals.contains_key(&var))
            {
                let block = self.b.block("prelude");
                self.b.switch_to(block);
                self.locate(pattern.pos);
                self.step(step);
                self.b.jump(std::mem::replace(&mut first, block));
                self.drain();
            }
        }
        self.b.switch_to(Block::ENTRY);
        self.locate(start);
        self.b.jump(first);
        self.b.end();
    }

    fn drain(&mut self) {
        let outer = (std::mem::take(&mut self.frame), self.pos);
        while let Some((code, func, pos)) = self.queue.pop_front()
            && self.error.is_none()
        {
            self.frame = Frame::default();
            self.locate(pos);
            let params = self.b.begin(func);
            match code {
                Code::Stage(function, count) => self.stage_body(function, count, &params),
                Code::Comparison(head, arity) => self.comparison_body(head, arity, &params),
            }
            self.b.end();
        }
        self.frame = outer.0;
        self.locate(outer.1);
    }

    fn declare(&mut self, name: &str, type_params: usize, params: &[Type], results: &[Type], pos: Pos) -> Func {
        let mut function = ir::Function::new(name, params, results);
        (function.linkage, function.loc) = (Linkage::Internal, self.loc(pos));
        function.type_params = types::param_names(type_params);
        self.b.module_mut().add_function(function)
    }

    /// Puts a declared function in the queue.
    fn schedule(&mut self, code: Code, func: Func, pos: Pos) -> Func {
        self.funcs.insert(code, func);
        self.queue.push_back((code, func, pos));
        func
    }

    fn module(&self) -> &Module {
        self.b.module()
    }

    fn loc(&self, pos: Pos) -> Loc {
        Loc::new(self.files[usize::from(pos.file.0)], pos.line, pos.column)
    }

    /// Sets the position of the instructions that follow, and gives the previous one.
    fn locate(&mut self, pos: Pos) -> Pos {
        self.b.set_loc(self.loc(pos));
        std::mem::replace(&mut self.pos, pos)
    }

    fn fail(&mut self, message: String) {
        self.error.get_or_insert(self.pos.error(message));
    }

    fn global(&mut self, var: VarId) -> Global {
        if let Some(&global) = self.globals.get(&var) {
            return global;
        }
        let variable = &self.program.variables[var];
        let mut decl = GlobalDecl::new(&variable.name, self.ty(variable.ty), None);
        decl.loc = self.loc(variable.pos);
        *self.globals.entry(var).or_insert(self.b.module_mut().add_global(decl))
    }

    fn read(&mut self, var: VarId) -> Value {
        let variable = &self.program.variables[var];
        if self.frame.undefined.contains(&var) {
            self.fail(format!("`let rec` needs `{}` here, before it has a value", variable.name));
            return self.unit();
        }
        if variable.place == Place::Local {
            return self.frame.values[&var];
        }
        let global = self.global(var);
        let value = self.b.op(Op::GetGlobal(global), ());
        self.name(value, var)
    }

    fn write(&mut self, var: VarId, value: Value) {
        self.name(value, var);
        if self.program.variables[var].place == Place::Local {
            self.frame.values.insert(var, value);
        } else {
            let global = self.global(var);
            self.b.effect(Op::SetGlobal(global), (value,));
        }
    }

    fn name(&mut self, value: Value, var: VarId) -> Value {
        if self.frame.named.insert(value) { self.b.name(value, &self.program.variables[var].name) } else { value }
    }

    /// Ends the block with a test, and goes on where it holds.
    fn require(&mut self, condition: Value, otherwise: Block) {
        let holds = self.b.block("");
        self.b.branch(condition, holds, otherwise);
        self.b.switch_to(holds);
    }

    /// Builds code that runs if `condition` holds and ends its block, and goes on where it does not hold.
    fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let (holds, otherwise) = (self.b.block(""), self.b.block(""));
        self.b.branch(condition, holds, otherwise);
        self.b.switch_to(holds);
        build(self);
        self.b.switch_to(otherwise);
    }
}
