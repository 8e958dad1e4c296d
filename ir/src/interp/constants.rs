//! Builds each constant once, as it is first needed.

use rustc_hash::FxHashMap;

use super::code::header;
use super::heap::{Heap, Object, Word};
use crate::{Const, ConstKind, Constant, Module, arith};

#[derive(Default)]
pub(super) struct Constants {
    unnamed: FxHashMap<Const, Word>,
    /// Kept apart, since two names for equal thunks are two thunks. Type arguments make no difference.
    named: FxHashMap<Constant, Word>,
}

/// Objects that still lack their parts.
type Unfilled<'m> = Vec<(Word, &'m [Const])>;

impl Constants {
    pub(super) fn word(&mut self, module: &Module, heap: &mut Heap, constant: Const) -> Word {
        let mut unfilled = Vec::new();
        let word = self.outermost(module, heap, constant, &mut unfilled);
        while let Some((object, parts)) = unfilled.pop() {
            let words = parts.iter().map(|&part| self.outermost(module, heap, part, &mut unfilled));
            heap[object].words = words.collect();
        }
        word
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = Word> {
        self.unnamed.values().chain(self.named.values()).copied()
    }

    fn outermost<'m>(
        &mut self,
        module: &'m Module,
        heap: &mut Heap,
        constant: Const,
        unfilled: &mut Unfilled<'m>,
    ) -> Word {
        if let Some(&word) = self.unnamed.get(&constant) {
            return word;
        }
        let (mut value, mut names) = (constant, Vec::new());
        let word = loop {
            match module.const_kind(value) {
                &ConstKind::Literal(literal) => break arith::to_word(literal),
                ConstKind::Bytes(bytes) => break heap.add(Object::string(bytes)),
                ConstKind::Build(op, parts) => {
                    let object = heap.add(Object::new(header(module, *op, module.const_type(value)), []));
                    unfilled.push((object, parts));
                    break object;
                }
                ConstKind::Named(name, _) if self.named.contains_key(name) => break self.named[name],
                &ConstKind::Named(name, _) => {
                    value = module[name].value.expect("an interpreter's module has no imports");
                    names.push(name);
                }
            }
        };
        self.named.extend(names.into_iter().map(|name| (name, word)));
        self.unnamed.insert(constant, word);
        word
    }
}
