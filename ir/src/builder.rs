//! Builds function bodies for a frontend: it infers types, checks each step and turns variables into SSA.

mod constants;
mod control;
mod instructions;
mod locals;
mod operand;
#[cfg(test)]
mod tests;
mod variables;

use std::panic::Location;

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

pub use operand::{Operand, Operands};

use crate::{
    Block, Body, Func, Function, Literal, Loc, Local, Module, Symbol, Type, TypeError, Types, Typing, Value, Values,
};
use locals::Locals;
use variables::Variables;

/// The frontend's call that is being served.
type Caller = &'static Location<'static>;

/// Builds the functions of a module, which it owns until [`finish`](Builder::finish).
///
/// No method fails or panics. The first mistake is kept, with the call that made it, and `finish` returns it. The
/// builder checks types and arities; dominance and the module's declarations are left to the verifier. As everywhere,
/// a type or a constant means something only in the module that made it.
///
/// Functions nest: between [`begin`](Builder::begin) and [`end`](Builder::end) a frontend may declare items and
/// build other functions, and then go on where it was.
///
/// ```
/// use groat_ir::{BinaryOp, Builder, CompareOp, Function, Module, Type};
///
/// let mut b = Builder::new(Module::new());
/// let triangle = b.declare(Function::new("triangle", &[Type::I64], &[Type::I64]));
/// let params = b.begin(triangle);
/// let (n, sum) = (b.variable("n", Type::I64), b.variable("sum", Type::I64));
/// let (test, step, done) = (b.block("test"), b.block("step"), b.block("done"));
/// b.assign(n, params[0]);
/// b.assign(sum, 0);
/// b.jump(test);
///
/// b.switch_to(test);
/// let more = b.compare(CompareOp::SGt, n, 0);
/// b.branch(more, step, done);
///
/// b.switch_to(step);
/// let (larger, less) = (b.binary(BinaryOp::Add, sum, n), b.binary(BinaryOp::Sub, n, 1));
/// b.assign(sum, larger);
/// b.assign(n, less);
/// b.jump(test);
///
/// b.switch_to(done);
/// b.ret((sum,));
/// b.end();
/// let module = b.finish()?;
/// # Ok::<(), groat_ir::BuildError>(())
/// ```
pub struct Builder {
    module: Module,
    /// The functions that have been begun and not ended, innermost last.
    drafts: Vec<Draft>,
    locals: Locals,
    loc: Loc,
    error: Option<BuildError>,
}

/// A mutable variable of one function. As an [`Operand`], it stands for its current value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var {
    owner: Option<Func>,
    index: u32,
}

/// A frontend's mistake in using a [`Builder`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{caller}: {message}")]
pub struct BuildError {
    message: String,
    caller: Caller,
}

impl BuildError {
    /// What was wrong, with the function being built and the current source location.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The call, in the frontend's own code, that made the mistake.
    pub fn caller(&self) -> &'static Location<'static> {
        self.caller
    }
}

/// A mistake that has not been given its place yet.
struct Mistake(String);

type Built<T> = Result<T, Mistake>;

impl From<TypeError> for Mistake {
    fn from(error: TypeError) -> Self {
        Self(error.to_string())
    }
}

fn fail<T>(message: impl Into<String>) -> Built<T> {
    Err(Mistake(message.into()))
}

/// A function that is being built.
struct Draft {
    func: Func,
    name: String,
    type_params: Vec<String>,
    results: Types,
    /// Its blocks. Its locals are the builder's.
    body: Body,
    /// One for each block of the body.
    progress: Vec<Progress>,
    current: Block,
    handler: Option<Block>,
    group: Option<Group>,
    variables: Variables,
    /// What each stand-in local turned out to be.
    aliases: FxHashMap<Local, Value>,
    /// The source location to go back to at the end.
    outer_loc: Loc,
}

/// How far a block has come.
struct Progress {
    /// Whether its parameters are settled.
    shaped: bool,
    ended: bool,
    creator: Caller,
}

/// A `rec` group that is being built.
struct Group {
    stand_ins: Vec<Local>,
    /// The position of its first member in the current block.
    start: usize,
}

/// A draft with its module, for the length of one call.
struct Cursor<'a> {
    module: &'a Module,
    draft: &'a mut Draft,
    locals: &'a mut Locals,
    loc: Loc,
    caller: Caller,
}

impl Builder {
    /// A builder that adds to `module`.
    pub fn new(module: Module) -> Self {
        Self { module, drafts: Vec::new(), locals: Locals::default(), loc: Loc::UNKNOWN, error: None }
    }

    /// The module, in which to name types and constants.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The module, in which to declare functions, types, tags, constants and globals at any time.
    pub fn module_mut(&mut self) -> &mut Module {
        &mut self.module
    }

    /// The module, or else the first mistake.
    #[track_caller]
    pub fn finish(mut self) -> Result<Module, BuildError> {
        if !self.drafts.is_empty() {
            self.report(Mistake("the function was begun but never ended".into()), Location::caller());
        }
        self.error.map_or(Ok(self.module), Err)
    }

    /// Adds a function to the module. Unless it has a source location, it gets the current one.
    pub fn declare(&mut self, function: Function) -> Func {
        self.module.add_function(Function { loc: function.loc.or(self.loc), ..function })
    }

    /// Starts the body of a declared function, in its entry block, and gives its parameters.
    #[track_caller]
    pub fn begin(&mut self, func: Func) -> Values {
        let caller = Location::caller();
        let Some(function) = self.module.function(func) else {
            self.report(Mistake("the function is not in this module".into()), caller);
            return Values::new();
        };
        let mut body = Body::new();
        let entry = body.add_block();
        body[entry].params = function.params.iter().map(|&ty| self.locals.add(func, ty, None)).collect();
        let params = body.params().iter().map(|&param| param.into()).collect();
        let defined = function.body.is_some() || self.drafts.iter().any(|draft| draft.func == func);
        self.drafts.push(Draft {
            func,
            name: function.name.clone(),
            type_params: function.type_params.clone(),
            results: function.results[..].into(),
            body,
            progress: vec![Progress { shaped: true, ended: false, creator: caller }],
            current: entry,
            handler: None,
            group: None,
            variables: Variables::default(),
            aliases: FxHashMap::default(),
            outer_loc: self.loc,
        });
        if defined {
            self.report(Mistake("the function already has a body".into()), caller);
        }
        params
    }

    /// Ends the innermost function, and goes back to the block and source location at which it was begun.
    ///
    /// Every block that can be reached must have ended. The others are dropped.
    #[track_caller]
    pub fn end(&mut self) {
        let built = self.at(|cursor| Ok(variables::complete(cursor)));
        match built {
            Some(Ok((func, body))) if self.module.function(func).is_some() => self.module[func].body = Some(body),
            Some(Err((mistake, caller))) => self.report(mistake, caller),
            _ => {}
        }
        if let Some(draft) = self.drafts.pop() {
            self.loc = draft.outer_loc;
        }
    }

    /// Sets the source location of what is built from now on, and gives the previous one.
    pub fn set_loc(&mut self, loc: Loc) -> Loc {
        std::mem::replace(&mut self.loc, loc)
    }

    /// Names a value for readers of the IR, and gives it back. A constant takes no name.
    #[track_caller]
    pub fn name(&mut self, value: Value, name: &str) -> Value {
        self.at(|cursor| {
            if let Value::Local(local) = cursor.operand(value)? {
                cursor.locals[local].name = cursor.symbol(name);
            }
            Ok(())
        });
        value
    }

    /// An operand as a value: the constant for a Rust literal, or what a variable holds at this point.
    #[track_caller]
    pub fn value(&mut self, operand: impl Operand) -> Value {
        self.give(|cursor| cursor.operand(operand))
    }

    /// The type of a value.
    pub fn type_of(&self, value: Value) -> Type {
        self.locals.type_of(&self.module, value)
    }

    /// Declares a variable. On every path, it must be assigned before it is read.
    #[track_caller]
    pub fn variable(&mut self, name: &str, ty: Type) -> Var {
        let declared = self.at(|cursor| {
            let local = cursor.locals.add(cursor.draft.func, ty, cursor.symbol(name));
            Ok(Var { owner: Some(cursor.draft.func), index: cursor.draft.variables.declare(local) })
        });
        declared.unwrap_or(Var { owner: None, index: 0 })
    }

    /// Gives a variable a new value. A handler sees the values that variables had at the call that threw.
    #[track_caller]
    pub fn assign(&mut self, var: Var, value: impl Operand) {
        self.at(|cursor| {
            let (index, value) = (cursor.variable(var)?, cursor.operand(value)?);
            cursor.check("value", &[cursor.locals[cursor.draft.variables.local(index)].ty], &[value])?;
            let block = cursor.open_block()?;
            cursor.draft.variables.write(cursor.locals, block, index, value);
            Ok(())
        });
    }

    /// Runs one step in the innermost function, and keeps its mistake.
    #[track_caller]
    fn at<T>(&mut self, step: impl FnOnce(&mut Cursor<'_>) -> Built<T>) -> Option<T> {
        let caller = Location::caller();
        let outcome = match self.drafts.last_mut() {
            Some(draft) => {
                step(&mut Cursor { module: &self.module, draft, locals: &mut self.locals, loc: self.loc, caller })
            }
            None => fail("no function has been begun"),
        };
        outcome.map_err(|mistake| self.report(mistake, caller)).ok()
    }

    /// Runs a step that gives a value.
    #[track_caller]
    fn give(&mut self, step: impl FnOnce(&mut Cursor<'_>) -> Built<Value>) -> Value {
        self.at(step).unwrap_or_else(|| self.poison())
    }

    /// What a step gives after a mistake, so that the frontend can go on to `finish`.
    fn poison(&self) -> Value {
        self.module.literal(Literal::Null).into()
    }

    fn report(&mut self, Mistake(mut message): Mistake, caller: Caller) {
        if self.error.is_some() {
            return;
        }
        if let Some(draft) = self.drafts.last() {
            let place = self.module.show_loc(self.loc).map(|loc| format!(" at {loc}")).unwrap_or_default();
            message = format!("{message} (in `@{}`{place})", draft.name);
        }
        self.error = Some(BuildError { message, caller });
    }
}

impl Cursor<'_> {
    fn typing(&self) -> Typing<'_> {
        Typing::new(self.module, &self.draft.type_params)
    }

    fn symbol(&self, name: &str) -> Option<Symbol> {
        (!name.is_empty()).then(|| self.module.symbol(name))
    }

    fn type_of(&self, value: Value) -> Type {
        self.locals.type_of(self.module, value)
    }

    fn local(&mut self, ty: Type) -> Local {
        self.locals.add(self.draft.func, ty, None)
    }

    fn types_of(&self, values: &[Value]) -> Types {
        values.iter().map(|&value| self.type_of(value)).collect()
    }

    fn check(&self, noun: &str, expected: &[Type], values: &[Value]) -> Built<()> {
        Ok(self.typing().check(noun, expected, &self.types_of(values))?)
    }

    fn variable(&self, var: Var) -> Built<u32> {
        if var.owner == Some(self.draft.func) && self.draft.variables.has(var.index) {
            Ok(var.index)
        } else {
            fail("the variable belongs to another function")
        }
    }

    /// The current block, provided that it can still take code.
    fn open_block(&self) -> Built<Block> {
        if self.draft.progress[self.draft.current.index()].ended {
            return fail("the current block has already ended; call `switch_to` or `ensure_block`");
        }
        Ok(self.draft.current)
    }
}
