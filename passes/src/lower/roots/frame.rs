//! What a function's slots of the root stack hold at one point.

use crate::lower::emit::NULL;
use crate::lowered::{Local, Value};

#[derive(Clone, Copy)]
enum Content {
    /// Anything, such as a dead pointer or what a callee left.
    Stale,
    Null,
    Root {
        pointer: Local,
        /// A local that equals it and is still worth a register.
        copy: Option<Local>,
    },
}

impl Content {
    fn value(self) -> Option<Value> {
        match self {
            Self::Stale => None,
            Self::Null => Some(NULL),
            Self::Root { pointer, .. } => Some(Value::Local(pointer)),
        }
    }

    fn pointer(self) -> Option<Local> {
        self.value()?.local()
    }
}

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// Those up to the last that holds a live pointer. All later ones are stale.
    slots: Vec<Content>,
    /// How many the runtime is known to think there are.
    pub(super) published: Option<usize>,
}

impl Frame {
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn pointers(&self) -> impl Iterator<Item = Local> {
        self.slots.iter().filter_map(|content| content.pointer())
    }

    pub(super) fn stale_count(&self) -> usize {
        self.slots.iter().filter(|content| matches!(content, Content::Stale)).count()
    }

    /// Gives up the slots of dead pointers.
    pub(super) fn retain(&mut self, is_live: impl Fn(Local) -> bool) {
        let is_dead = |content: &&mut Content| content.pointer().is_some_and(|pointer| !is_live(pointer));
        self.slots.iter_mut().filter(is_dead).for_each(|content| *content = Content::Stale);
        self.trim();
    }

    fn trim(&mut self) {
        self.slots
            .truncate(self.slots.iter().rposition(|content| content.pointer().is_some()).map_or(0, |last| last + 1));
    }

    /// Gives slots to pointers. Stale ones go first, as they would have to be written anyway.
    pub(super) fn save(&mut self, pointers: impl IntoIterator<Item = Local>) {
        let mut roots = pointers.into_iter().map(|pointer| Content::Root { pointer, copy: Some(pointer) });
        for free in [None, Some(NULL)] {
            let slots = self.slots.iter_mut().filter(|content| content.value() == free);
            slots.zip(&mut roots).for_each(|(content, root)| *content = root);
        }
        self.slots.extend(roots);
    }

    pub(super) fn clear_stale(&mut self) {
        let stale = self.slots.iter_mut().filter(|content| matches!(content, Content::Stale));
        stale.for_each(|content| *content = Content::Null);
    }

    /// Keeps only what also holds in `other`.
    pub(super) fn meet(&mut self, other: &Self) {
        self.published = self.published.filter(|_| self.published == other.published);
        self.slots.truncate(other.len());
        for (own, &theirs) in self.slots.iter_mut().zip(&other.slots) {
            match (own, theirs) {
                (own, _) if own.value() != theirs.value() => *own = Content::Stale,
                (Content::Root { copy, .. }, Content::Root { copy: other, .. }) if *copy != other => *copy = None,
                _ => {}
            }
        }
        self.trim();
    }

    /// The stores, to slots by number, that make this frame hold all that `target` does.
    pub(super) fn stores_for(&self, target: &Self) -> Vec<(usize, Value)> {
        let wanted = target.slots.iter().enumerate().filter_map(|(slot, content)| Some((slot, content.value()?)));
        wanted
            .filter(|&(slot, value)| self.slots.get(slot).and_then(|content| content.value()) != Some(value))
            .collect()
    }

    /// The slot of a pointer, and its copy.
    pub(super) fn find(&mut self, wanted: Local) -> Option<(usize, &mut Option<Local>)> {
        self.slots.iter_mut().enumerate().find_map(|(slot, content)| match content {
            Content::Root { pointer, copy } if *pointer == wanted => Some((slot, copy)),
            _ => None,
        })
    }

    /// Chooses anew the copy of each pointer.
    pub(super) fn reset_copies(&mut self, choose: impl Fn(Local) -> Option<Local>) {
        for content in &mut self.slots {
            if let Content::Root { pointer, copy } = content {
                *copy = choose(*pointer);
            }
        }
    }
}
