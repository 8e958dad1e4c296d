//! The tables of a lowered program.

use std::ops::{Index, IndexMut};

use cranelift_entity::{EntityRef, PrimaryMap};

/// A handle that indexes a [`Table`]. Those of one table are numbered from 0, without gaps.
pub trait Key: Copy + sealed::Entity {}

impl<K: EntityRef> Key for K {}

mod sealed {
    pub trait Entity: super::EntityRef {}

    impl<K: super::EntityRef> Entity for K {}
}

/// A sequence of items, indexed by their handles. Indexing panics on a handle that is not there.
#[derive(Clone, Debug)]
pub struct Table<K: Key, V>(PrimaryMap<K, V>);

impl<K: Key, V> Table<K, V> {
    /// The number of items.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no items.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The handles, in order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        self.0.keys()
    }

    /// The items, in order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + ExactSizeIterator + Clone {
        self.0.values()
    }

    /// The items with their handles, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> + ExactSizeIterator {
        self.0.iter()
    }

    pub(crate) fn new() -> Self {
        Self(PrimaryMap::new())
    }

    pub(crate) fn of(items: impl IntoIterator<Item = V>) -> Self {
        Self(items.into_iter().collect())
    }

    pub(crate) fn push(&mut self, item: V) -> K {
        self.0.push(item)
    }

    pub(crate) fn values_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut V> {
        self.0.values_mut()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (K, &mut V)> {
        self.0.iter_mut()
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = V> {
        self.0.into_iter().map(|(_, item)| item)
    }
}

impl<K: Key, V> Default for Table<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Key, V> Index<K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.0[key]
    }
}

impl<K: Key, V> IndexMut<K> for Table<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key]
    }
}
