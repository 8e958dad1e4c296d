//! Generates well-typed programs whose output depends on most of what they compute.
//!
//! Generation is directed by types: [`values`] makes a value of a given type out of what is in scope, and
//! [`statements`] takes values apart, writes to them and branches on them. Each function keeps a running hash, into
//! which [`digest`] folds values, and which flows into its results and its output. Loops and recursion count down.

mod arithmetic;
mod constants;
mod control;
mod cycles;
mod digest;
mod dressing;
mod functions;
mod memory;
mod probes;
mod sequences;
mod statements;
mod types;
mod values;

use std::collections::HashMap;
use std::sync::LazyLock;

use fastrand::Rng;
use groat_ir::{Block, Builder, Const, Decl, Func, Global, Loc, Module, Symbol, Tag, Type, Value, Var};

use functions::{Callable, Recursion};

/// How deeply statements, values and functions may nest.
const DEPTH: u32 = 9;

static PRELUDE: LazyLock<Module> =
    LazyLock::new(|| groat_ir::parse("prelude.groat", include_str!("prelude.groat")).expect("the prelude parses"));

/// The program of a seed.
pub(crate) fn program(seed: u64) -> Module {
    let mut generator = Generator::new(seed);
    generator.declare_types();
    generator.adopt_prelude();
    generator.main();
    let Generator { b, mut random, style, .. } = generator;
    let mut module = b.finish().unwrap_or_else(|error| panic!("{}: {error}", error.caller()));
    groat::reduce::remove_unused(&mut module);
    if random.u8(..4) == 0 {
        dressing::rename(&mut module, &mut random);
    }
    if random.u8(..4) == 0 {
        dressing::mark(&mut module, &mut random, !style.effects.has(Effects::TRAP));
    }
    dressing::shadow_library(&mut module, &mut random);
    module
}

/// What a function may do besides computing. Most get only some of these, so that the passes have facts to prove.
#[derive(Clone, Copy, PartialEq)]
struct Effects(u8);

impl Effects {
    const NONE: Self = Self(0);
    const PRINT: Self = Self(1);
    const WRITE: Self = Self(2);
    const THROW: Self = Self(4);
    const TRAP: Self = Self(8);
    /// Calling a closure or forcing a thunk, which may do anything.
    const INDIRECT: Self = Self(16);

    fn has(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

/// What one program favours. A feature that is in every program would crowd the others out.
struct Style {
    effects: Effects,
    movable_thunks: bool,
    empty_sequences: bool,
    externs: bool,
    exports: bool,
    static_objects: bool,
    /// The percentage of scalars that come from the input, where the folder cannot see them.
    hidden: u32,
    /// The percentage of functions that are `noinline`.
    noinline: u32,
    /// Scales the weight of each option of each weighted choice.
    bias: u64,
}

/// A function that is being generated.
struct Frame {
    type_params: u32,
    results: Vec<Type>,
    effects: Effects,
    /// The values that dominate this point, oldest first.
    scope: Vec<(Value, Type)>,
    variables: Vec<(Var, Type)>,
    hash: Var,
    /// Where `break` and `continue` go, in each enclosing loop.
    loops: Vec<[Block; 2]>,
    /// Whether a handler is in force, which rules out tail calls.
    handled: bool,
    recursion: Option<Recursion>,
}

struct Generator {
    random: Rng,
    b: Builder,
    style: Style,
    /// The few monomorphic types that this program mostly uses, so that its values fit one another.
    palette: Vec<Type>,
    decls: Vec<Decl>,
    tags: Vec<Tag>,
    callables: Vec<Callable>,
    constants: Vec<Const>,
    globals: Vec<Global>,
    digests: HashMap<Type, Func>,
    frames: Vec<Frame>,
    /// How many more statements and compound values the current function may have.
    budget: u32,
    depth: u32,
    file: Symbol,
    serial: u32,
}

impl Generator {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut chance = |percent| random.u32(..100) < percent;
        let mut effects = Effects(31);
        for (effect, percent) in [(Effects::WRITE, 85), (Effects::THROW, 45), (Effects::TRAP, 35)] {
            effects = if chance(percent) { effects } else { effects.without(effect) };
        }
        let style = Style {
            effects,
            movable_thunks: chance(20),
            empty_sequences: chance(30),
            externs: chance(10),
            exports: chance(20),
            static_objects: chance(30),
            hidden: [5, 30, 60][random.usize(..3)],
            noinline: [0, 25, 50, 100][random.usize(..4)],
            bias: random.u64(..),
        };
        let module = PRELUDE.clone();
        let (decls, tags) =
            (module.decls().map(|(decl, _)| decl).collect(), module.tags().map(|(tag, _)| tag).collect());
        let (palette, callables, constants, globals, digests, frames, budget, depth, serial) = Default::default();
        let (file, b) = (module.symbol("fuzz"), Builder::new(module));
        Self {
            random,
            b,
            style,
            palette,
            decls,
            tags,
            callables,
            constants,
            globals,
            digests,
            frames,
            budget,
            depth,
            file,
            serial,
        }
    }

    fn module(&self) -> &Module {
        self.b.module()
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("code is generated inside a function")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code is generated inside a function")
    }

    fn may(&self, effect: Effects) -> bool {
        self.frame().effects.has(effect)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    /// Whether to leave out a guard, or get it slightly wrong. That is rare, since a trap ends the program.
    fn slips(&mut self) -> bool {
        self.may(Effects::TRAP) && self.chance(12)
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn pick_from<T: Copy>(&mut self, options: Vec<T>) -> Option<T> {
        self.random.choice(options)
    }

    /// A choice by weight, in which each program has its own favourites.
    fn weighted<T: Copy>(&mut self, options: &[(u32, T)]) -> T {
        let bias = self.style.bias.rotate_left(7 * options.len() as u32);
        let weight = |index: usize| options[index].0 * [1, 3, 3, 9][(bias.rotate_right(2 * index as u32) & 3) as usize];
        let mut left = self.random.u32(..(0..options.len()).map(weight).sum::<u32>());
        let chosen =
            (0..options.len()).find(|&index| left.checked_sub(weight(index)).map(|rest| left = rest).is_none());
        options[chosen.unwrap_or(0)].1
    }

    /// Takes one from the budget, if there is room for something more than the simplest code.
    fn spend(&mut self) -> bool {
        let room = self.budget > 0 && self.depth < DEPTH;
        self.budget -= u32::from(room);
        room
    }

    fn deeper<R>(&mut self, generate: impl FnOnce(&mut Self) -> R) -> R {
        self.depth += 1;
        let result = generate(self);
        self.depth -= 1;
        result
    }

    /// Generates code whose values do not dominate what follows it.
    fn scoped<R>(&mut self, generate: impl FnOnce(&mut Self) -> R) -> R {
        let (values, variables) = (self.frame().scope.len(), self.frame().variables.len());
        let result = self.deeper(generate);
        self.frame_mut().scope.truncate(values);
        self.frame_mut().variables.truncate(variables);
        result
    }

    /// Brings a value into scope.
    fn keep(&mut self, value: Value) -> Value {
        let ty = self.b.type_of(value);
        self.frame_mut().scope.push((value, ty));
        value
    }

    fn name(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    /// Moves on to a new source line, so that a trap tells which check failed.
    fn advance(&mut self) {
        self.serial += 1;
        self.b.set_loc(Loc::new(self.file, self.serial, 1));
    }
}
