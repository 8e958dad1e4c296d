//! What names mean at a point in the program. A module is a scope too.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::format::Sink;
use crate::error::Result;
use crate::syntax::ast::Path;
use crate::typed::{Builtin, Con, FunctionId, Ty, VarId};

#[derive(Clone)]
pub(super) enum Value {
    Var(VarId),
    /// A function, its type, and the variables that each use replaces in that type.
    Function(FunctionId, Ty, Rc<[Ty]>),
    /// `printf` or one of its relatives, whose type depends on the format.
    Format(Sink),
}

#[derive(Clone, Copy)]
pub(super) enum TypeName {
    Builtin(Builtin, usize),
    Declared(Con),
}

/// A constructor or a field, by its type and its position there.
pub(super) type Member = (Con, u32);

#[derive(Default)]
pub(super) struct Scope<'s> {
    pub(super) values: Names<'s, Value>,
    pub(super) constructors: Names<'s, Member>,
    pub(super) fields: Names<'s, Member>,
    pub(super) types: Names<'s, TypeName>,
    pub(super) modules: Names<'s, Rc<Scope<'s>>>,
}

/// A point to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark([usize; 5]);

/// Whether a name becomes part of the module around it. Those that `open` brings do not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    Exported,
    Private,
}

/// The names of one kind, as a stack.
pub(super) struct Names<'s, T> {
    latest: FxHashMap<&'s str, usize>,
    entries: Vec<Entry<'s, T>>,
}

struct Entry<'s, T> {
    name: &'s str,
    meaning: T,
    visibility: Visibility,
    shadowed: Option<usize>,
}

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self { latest: FxHashMap::default(), entries: Vec::new() }
    }
}

impl<'s, T: Clone> Names<'s, T> {
    pub(super) fn define(&mut self, name: &'s str, meaning: T) {
        self.push(name, meaning, Visibility::Exported);
    }

    fn push(&mut self, name: &'s str, meaning: T, visibility: Visibility) {
        let shadowed = self.latest.insert(name, self.entries.len());
        self.entries.push(Entry { name, meaning, visibility, shadowed });
    }

    /// The meanings of a name, latest first.
    pub(super) fn meanings(&self, name: &str) -> impl Iterator<Item = &T> + use<'_, 's, T> {
        let indices = std::iter::successors(self.latest.get(name).copied(), |&index| self.entries[index].shadowed);
        indices.map(|index| &self.entries[index].meaning)
    }

    /// What `path` ends in. `kind` is what such a name is called.
    pub(super) fn find(&self, path: &Path<'_>, kind: &str) -> Result<&T> {
        self.meanings(path.name).next().ok_or_else(|| path.pos.error(format!("unknown {kind} `{path}`")))
    }

    fn open(&mut self, other: &Self, visibility: Visibility) {
        other.entries.iter().for_each(|entry| self.push(entry.name, entry.meaning.clone(), visibility));
    }

    fn exports(&self, from: usize) -> Self {
        let mut exports = Self::default();
        for entry in self.entries[from..].iter().filter(|entry| entry.visibility == Visibility::Exported) {
            exports.define(entry.name, entry.meaning.clone());
        }
        exports
    }

    fn truncate(&mut self, length: usize) {
        for entry in self.entries.drain(length..).rev() {
            match entry.shadowed {
                Some(index) => self.latest.insert(entry.name, index),
                None => self.latest.remove(entry.name),
            };
        }
    }
}

impl<'s> Scope<'s> {
    /// The module in which to look for the last name of `path`.
    pub(super) fn owner(&self, path: &Path<'_>) -> Result<&Self> {
        path.modules.iter().try_fold(self, |scope, name| {
            scope.modules.find(&Path::plain(name, path.pos), "module").map(|module| &**module)
        })
    }

    pub(super) fn module(&self, path: &Path<'_>) -> Result<Rc<Self>> {
        self.owner(path)?.modules.find(path, "module").cloned()
    }

    pub(super) fn open(&mut self, module: &Self, visibility: Visibility) {
        self.values.open(&module.values, visibility);
        self.constructors.open(&module.constructors, visibility);
        self.fields.open(&module.fields, visibility);
        self.types.open(&module.types, visibility);
        self.modules.open(&module.modules, visibility);
    }

    pub(super) fn mark(&self) -> Mark {
        Mark([
            self.values.entries.len(),
            self.constructors.entries.len(),
            self.fields.entries.len(),
            self.types.entries.len(),
            self.modules.entries.len(),
        ])
    }

    /// The module of what has been defined since a mark.
    pub(super) fn exports(&self, Mark([values, constructors, fields, types, modules]): Mark) -> Self {
        Self {
            values: self.values.exports(values),
            constructors: self.constructors.exports(constructors),
            fields: self.fields.exports(fields),
            types: self.types.exports(types),
            modules: self.modules.exports(modules),
        }
    }

    /// Forgets what has been defined since a mark.
    pub(super) fn restore(&mut self, Mark([values, constructors, fields, types, modules]): Mark) {
        self.values.truncate(values);
        self.constructors.truncate(constructors);
        self.fields.truncate(fields);
        self.types.truncate(types);
        self.modules.truncate(modules);
    }
}
