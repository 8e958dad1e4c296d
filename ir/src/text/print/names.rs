//! Gives everything a name that is unique where it is used and that the lexer reads back.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::is_reserved;
use crate::text::lex::{continues_word, escape, starts_word};
use crate::{Case, Constant, Decl, Func, Global, Linkage, Module, TypeDef};

/// One set of names that must differ.
#[derive(Default)]
pub(super) struct Namespace {
    taken: FxHashSet<String>,
    /// The last suffix tried for each name, which keeps many copies of one name linear.
    suffixes: FxHashMap<String, u32>,
}

impl Namespace {
    /// Names each key. The first to ask for a name gets it, and the others get `name.1`, `name.2` and so on.
    pub(super) fn assign<K: Hash + Eq>(&mut self, wanted: Vec<(K, &str)>, spell: fn(&str) -> String) -> Spellings<K> {
        let granted: Vec<bool> = wanted.iter().map(|&(_, name)| self.taken.insert(name.to_owned())).collect();
        let named = wanted.into_iter().zip(granted);
        Spellings(
            named
                .map(|((key, name), granted)| (key, if granted { spell(name) } else { spell(&self.vary(name)) }))
                .collect(),
        )
    }

    fn vary(&mut self, name: &str) -> String {
        let suffix = self.suffixes.entry(name.to_owned()).or_default();
        loop {
            *suffix += 1;
            let varied = format!("{name}.{suffix}");
            if self.taken.insert(varied.clone()) {
                return varied;
            }
        }
    }
}

/// How each key is written.
pub(super) struct Spellings<K>(FxHashMap<K, String>);

impl<K: Hash + Eq> Spellings<K> {
    /// Numbers those of `keys` that have no name yet.
    pub(super) fn number(&mut self, keys: impl Iterator<Item = K>, prefix: &str, first: u32) {
        let unnamed: Vec<K> = keys.filter(|key| !self.0.contains_key(key)).collect();
        self.0.extend(unnamed.into_iter().zip(first..).map(|(key, number)| (key, format!("{prefix}{number}"))));
    }

    /// Only an invalid module refers to something that has no name. It still prints, so that it can be debugged.
    pub(super) fn of(&self, key: K) -> &str {
        self.0.get(&key).map_or("?", String::as_str)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Function(Func),
    Constant(Constant),
    Global(Global),
}

/// The names of a module's items.
pub(super) struct Names {
    pub(super) items: Spellings<Item>,
    pub(super) decls: Spellings<Decl>,
    /// The variants of each enum, and under `None` the tags.
    pub(super) cases: Spellings<(Option<Decl>, Case)>,
    types: Namespace,
}

impl Names {
    pub(super) fn new(module: &Module) -> Self {
        let functions = module.functions().map(|(key, item)| (Item::Function(key), &*item.name, item.linkage));
        let constants = module.constants().map(|(key, item)| (Item::Constant(key), &*item.name, item.linkage));
        let globals = module.globals().map(|(key, item)| (Item::Global(key), &*item.name, item.linkage));
        let (mut internal, mut visible) = (Vec::new(), Vec::new());
        for (item, name, linkage) in functions.chain(constants).chain(globals) {
            if linkage == Linkage::Internal { &mut internal } else { &mut visible }.push((item, name));
        }
        // Other code knows the visible items by name, and a function called `main` is read as the entry point.
        let mut namespace = Namespace::default();
        let mut items = namespace.assign(visible, |name| after_sigil('@', name));
        namespace.taken.insert("main".to_owned());
        items.0.extend(namespace.assign(internal, |name| after_sigil('@', name)).0);

        let tags = module.tags().map(|(tag, decl)| ((None, Case::Tag(tag)), &*decl.name));
        let mut cases = Namespace::default().assign(tags.collect(), word);
        for (decl, declared) in module.decls() {
            if let TypeDef::Enum(variants) = &declared.def {
                let variants = (0..).zip(variants).map(|(i, variant)| ((Some(decl), Case::Variant(i)), &*variant.name));
                cases.0.extend(Namespace::default().assign(variants.collect(), word).0);
            }
        }

        let mut types = Namespace::default();
        let decls = types.assign(module.decls().map(|(decl, declared)| (decl, &*declared.name)).collect(), word);
        Self { items, decls, cases, types }
    }

    /// Names an item's type parameters, so that none hides a declared type.
    pub(super) fn type_params(&self, wanted: &[String]) -> Vec<String> {
        let mut own = Namespace::default();
        let name = |wanted: &String| {
            let mut name = if own.taken.insert(wanted.clone()) { wanted.clone() } else { own.vary(wanted) };
            while self.types.taken.contains(&name) {
                name = own.vary(wanted);
            }
            word(&name)
        };
        wanted.iter().map(name).collect()
    }
}

pub(super) fn after_sigil(sigil: char, name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(continues_word);
    format!("{sigil}{}", if is_plain { name.to_owned() } else { escape(name.as_bytes(), '`') })
}

/// The name of a label or a field, which may be a keyword.
pub(super) fn label(name: &str) -> String {
    let is_plain = name.starts_with(starts_word) && name.chars().all(continues_word);
    if is_plain { name.to_owned() } else { escape(name.as_bytes(), '`') }
}

/// The name of a type or a case.
fn word(name: &str) -> String {
    if is_reserved(name) || name == "_" { escape(name.as_bytes(), '`') } else { label(name) }
}
