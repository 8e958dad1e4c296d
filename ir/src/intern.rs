//! Hash-consing behind a shared reference, so that code which only reads a module can still name new types.

use std::borrow::Borrow;
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

/// Numbers distinct keys, and keeps facts `V` about each. Reading takes no lock.
pub(crate) struct Interner<K: ?Sized, V = ()> {
    keys: Mutex<IndexSet<Arc<K>, FxBuildHasher>>,
    entries: boxcar::Vec<(Arc<K>, V)>,
}

impl<K: ?Sized + Hash + Eq, V> Interner<K, V> {
    pub(crate) fn new() -> Self {
        Self { keys: Mutex::default(), entries: boxcar::Vec::new() }
    }

    /// The number of `key`. `facts` runs only for a new key, and must not intern into `self`.
    pub(crate) fn intern(&self, key: impl Borrow<K> + Into<Arc<K>>, facts: impl FnOnce(&K) -> V) -> u32 {
        let mut keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        let index = keys.get_index_of::<K>(key.borrow()).unwrap_or_else(|| {
            let key: Arc<K> = key.into();
            self.entries.push((key.clone(), facts(&key)));
            keys.insert_full(key).0
        });
        index as u32
    }

    pub(crate) fn has(&self, index: u32) -> bool {
        self.entries.get(index as usize).is_some()
    }

    pub(crate) fn key(&self, index: u32) -> &K {
        &self.entries[index as usize].0
    }

    pub(crate) fn facts(&self, index: u32) -> &V {
        &self.entries[index as usize].1
    }
}

impl<K: ?Sized, V: Clone> Clone for Interner<K, V> {
    fn clone(&self) -> Self {
        let keys = self.keys.lock().unwrap_or_else(PoisonError::into_inner);
        Self { keys: Mutex::new(keys.clone()), entries: self.entries.clone() }
    }
}

/// How large an interned term is when written out as a tree, which sharing would otherwise hide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Extent {
    /// The number of nodes. It saturates.
    pub size: u32,
    /// The number of nodes on the longest path from the root.
    pub depth: u32,
    /// Whether a type parameter occurs.
    pub generic: bool,
    /// For a constant: whether a function or a named constant occurs.
    pub mentions_items: bool,
}

impl Extent {
    pub(crate) fn above(children: impl IntoIterator<Item = Extent>) -> Self {
        children.into_iter().fold(Self { size: 1, depth: 1, generic: false, mentions_items: false }, |all, child| {
            Self {
                size: all.size.saturating_add(child.size),
                depth: all.depth.max(child.depth + 1),
                generic: all.generic || child.generic,
                mentions_items: all.mentions_items || child.mentions_items,
            }
        })
    }
}
