//! Flow classes: the sets of slots between which values move, and which must therefore agree on a representation.
//!
//! A slot is a local, a result, a global, a field of a class of objects, or a [`Part`] of another slot. Each use of a
//! value unites two classes, and with them their parts. A part exists only once code has built or read it, so the work
//! is linear in the code however large the types are, and a type that contains itself needs no special care.
//!
//! The analysis is optimistic: it enters an arm of a `match` only once that case has been built in the subject's class.
//! So a counter that starts as an integer is not made a float by the arm that would add one to a float.
//!
//! A `dyn` with one tag is the exception to uniting. It is only *linked* to the slots that it goes to, since its tag can
//! be put back on the way. So an array of integers does not become mixed because one of them is printed.

mod classes;
mod layout;
mod walk;

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Block, Body, Case, Const, Constant, Decl, Func, Global, Inst, Loc, Local, Module, Op, Type};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use classes::Classes;
pub(crate) use classes::{Class, Part};
pub(crate) use layout::{CROWDED, NARROW, Widths};

/// An instruction or a constant that makes a value of some class.
#[derive(Clone, Copy)]
pub(crate) struct Source {
    class: Class,
    pub(crate) op: Op,
    pub(crate) operands: usize,
    /// Where the instruction is. A constant is nowhere.
    pub(crate) site: Option<(Func, Loc)>,
    pub(crate) rec: bool,
}

pub(crate) type Sources = SecondaryMap<Class, Vec<Source>>;

/// The classes of one function's slots.
#[derive(Clone, Default)]
struct Slots {
    params: Vec<Class>,
    results: Vec<Class>,
    locals: Vec<Class>,
    /// For each block that can run, a class for each of its operands.
    operands: Vec<Option<Vec<Class>>>,
}

/// The flow classes of a module in normal form.
pub(crate) struct Flow {
    classes: Classes,
    functions: IndexMap<Func, Slots, FxBuildHasher>,
    globals: IndexMap<Global, Class, FxBuildHasher>,
    constants: IndexMap<Constant, Class, FxBuildHasher>,
    /// The unnamed constants that are too large to be walked at each use.
    tables: FxHashMap<Const, Class>,
    /// The values of the named constants that are small enough to be.
    expansions: FxHashMap<Const, Const>,
    /// By the class of objects that declares the field, and its position among that class's own.
    fields: IndexMap<(Decl, usize), Class, FxBuildHasher>,
    sources: Vec<Source>,
}

impl Flow {
    /// Analyses a module in which every `dyn` is to stay one.
    pub(crate) fn new(module: &Module) -> Self {
        Self::solve(module, Classes::new(true))
    }

    /// Analyses a module as if `dyn` were an enum: only those that are thrown or foreign are in the [open](Self::open)
    /// class.
    pub(crate) fn with_separate_dyns(module: &Module) -> Self {
        Self::solve(module, Classes::new(false))
    }

    fn solve(module: &Module, classes: Classes) -> Self {
        let (functions, globals, constants, tables, expansions, fields, sources) = Default::default();
        let mut flow = Self { classes, functions, globals, constants, tables, expansions, fields, sources };
        walk::from_roots(module, &mut flow);
        flow
    }

    /// Unites pairs of classes, and draws the consequences.
    pub(crate) fn unite(&mut self, module: &Module, pairs: impl IntoIterator<Item = (Class, Class)>) {
        pairs.into_iter().for_each(|(one, other)| self.classes.unite(one, other));
        walk::resume(module, self);
    }

    /// The other classes to which the values of a class of `dyn` go. If there are any, it has at most one tag.
    pub(crate) fn links(&self, class: Class) -> impl Iterator<Item = Class> {
        self.classes.links(class).filter(move |&to| to != class)
    }

    /// The class of every `dyn` that stays one. Its parts are the payloads of the module's tags.
    pub(crate) fn open(&self) -> Class {
        self.classes.find(Class::OPEN)
    }

    /// Every class but [`Class::PLAIN`].
    pub(crate) fn classes(&self) -> impl Iterator<Item = Class> {
        (1..self.bound()).map(Class::new).filter(|&class| self.is_class(class))
    }

    /// Whether an index below [`Flow::bound`] is that of one of the [classes](Self::classes).
    pub(crate) fn is_class(&self, class: Class) -> bool {
        class != Class::PLAIN && self.classes.find(class) == class
    }

    /// A number above the index of every class.
    pub(crate) fn bound(&self) -> usize {
        self.classes.len()
    }

    /// The type of the slots of `class`.
    pub(crate) fn ty(&self, class: Class) -> Type {
        self.classes.ty(class)
    }

    /// Whether foreign code can see the slots of `class`, so that they must keep their type and may hold anything.
    pub(crate) fn is_pinned(&self, class: Class) -> bool {
        self.classes.is_pinned(class)
    }

    /// The class of a part. It is [`Class::PLAIN`] for one that is never built or read.
    pub(crate) fn part(&self, class: Class, part: Part) -> Class {
        self.classes.part(class, part)
    }

    /// The parts that are not plain.
    pub(crate) fn parts(&self, class: Class) -> impl Iterator<Item = (Part, Class)> {
        self.classes.parts(class)
    }

    /// The cases of an enum or `dyn` that are built in `class`, in order.
    pub(crate) fn cases(&self, class: Class) -> Vec<Case> {
        let mut cases = Vec::from_iter(self.classes.cases(class));
        cases.sort_unstable();
        cases
    }

    pub(crate) fn is_built(&self, class: Class, case: Case) -> bool {
        self.classes.is_built(class, case)
    }

    /// What makes the values of each class.
    pub(crate) fn sources(&self) -> Sources {
        let mut sources = Sources::new();
        self.sources.iter().for_each(|&source| sources[self.classes.find(source.class)].push(source));
        sources
    }

    /// The functions with code that can run.
    pub(crate) fn bodies<'a>(&self, module: &'a Module) -> impl Iterator<Item = (Func, &'a Body)> {
        self.functions.keys().filter_map(|&func| Some((func, module[func].body.as_ref()?)))
    }

    pub(crate) fn can_run(&self, func: Func, block: Block) -> bool {
        self.functions[&func].operands[block.index()].is_some()
    }

    /// The blocks of `func` that can run.
    pub(crate) fn blocks(&self, func: Func) -> impl Iterator<Item = Block> {
        let operands = self.functions[&func].operands.iter().enumerate();
        operands.filter(|(_, classes)| classes.is_some()).map(|(index, _)| Block::new(index))
    }

    pub(crate) fn local(&self, func: Func, local: Local) -> Class {
        self.classes.find(self.functions[&func].locals[local.index()])
    }

    pub(crate) fn param(&self, func: Func, position: usize) -> Class {
        self.classes.find(self.functions[&func].params[position])
    }

    pub(crate) fn result(&self, func: Func, position: usize) -> Class {
        self.classes.find(self.functions[&func].results[position])
    }

    /// The classes of the [operands](groat_ir::BlockData::operands) of a block that can run.
    ///
    /// A local has its own class as an operand too, or one to which that is [linked](Self::links).
    pub(crate) fn operands(&self, func: Func, block: Block) -> impl Iterator<Item = Class> {
        self.functions[&func].operands[block.index()].iter().flatten().map(|&class| self.classes.find(class))
    }

    /// The class of the first operand of the terminator of a block that can run: what it matches, calls or forces.
    pub(crate) fn subject(&self, func: Func, body: &Body, block: Block) -> Class {
        let before = body[block].insts.iter().map(|inst: &Inst| inst.args.len()).sum();
        self.operands(func, block).nth(before).unwrap_or(Class::PLAIN)
    }

    /// The class of the operand at `position` of an operation that builds a value of `class`.
    pub(crate) fn operand_of(&self, op: Op, class: Class, position: usize) -> Class {
        match op.instance() {
            Some(instance) => self.param(instance.func, position),
            None => self.part(class, Part::built_by(op, position)),
        }
    }

    pub(crate) fn globals(&self) -> impl Iterator<Item = (Global, Class)> {
        self.globals.iter().map(|(&global, &class)| (global, self.classes.find(class)))
    }

    /// The named constants whose uses all share a class.
    pub(crate) fn constants(&self) -> impl Iterator<Item = (Constant, Class)> {
        self.constants.iter().map(|(&constant, &class)| (constant, self.classes.find(class)))
    }

    /// The value of `constant`, if that is a name which was looked through at each use.
    pub(crate) fn expansion(&self, constant: Const) -> Option<Const> {
        self.expansions.get(&constant).copied()
    }

    /// The flow class of a field of an object.
    pub(crate) fn field(&self, module: &Module, object: Decl, position: usize) -> Class {
        let known = self.fields.get(&walk::declared_field(module, object, position));
        known.map_or(Class::PLAIN, |&class| self.classes.find(class))
    }

    /// The fields of objects: the class that declares each, its position among that class's own, and its flow class.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (Decl, usize, Class)> {
        self.fields.iter().map(|(&(decl, position), &class)| (decl, position, self.classes.find(class)))
    }
}

/// Whether `holds` is true of the type of any local. It lets a pass skip the analysis when there is nothing to find.
pub(crate) fn any_local(module: &Module, holds: impl Fn(Type) -> bool) -> bool {
    super::bodies(module).any(|(_, body)| body.locals().map(|local| body[local].ty).any(&holds))
}
