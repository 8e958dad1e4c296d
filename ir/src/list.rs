//! Short lists, which need no allocation.

use std::ops::{Deref, DerefMut};
use std::{fmt, slice};

use smallvec::SmallVec;

use crate::{Type, Value};

/// Wraps a `SmallVec`, to keep that type and its inline capacity out of the public API.
macro_rules! short_list {
    ($(#[$doc:meta])* $name:ident, $iterator:ident, [$item:ty; $inline:literal]) => {
        $(#[$doc])*
        #[derive(Clone, Default, PartialEq, Eq, Hash)]
        pub struct $name(SmallVec<[$item; $inline]>);

        #[doc = concat!("The members of [`", stringify!($name), "`], by value.")]
        #[derive(Clone, Debug)]
        pub struct $iterator(smallvec::IntoIter<[$item; $inline]>);

        impl $name {
            /// An empty list.
            #[inline]
            pub fn new() -> Self {
                Self::default()
            }

            /// Adds a last member.
            #[inline]
            pub fn push(&mut self, member: $item) {
                self.0.push(member);
            }

            /// Removes and gives the last member.
            pub fn pop(&mut self) -> Option<$item> {
                self.0.pop()
            }

            /// Removes and gives the member at `position`. As with a `Vec`, it panics if there is none.
            pub fn remove(&mut self, position: usize) -> $item {
                self.0.remove(position)
            }

            /// Removes every member.
            pub fn clear(&mut self) {
                self.0.clear();
            }

            /// Keeps the members that `keep` accepts, which sees each once and in order.
            pub fn retain(&mut self, mut keep: impl FnMut(&$item) -> bool) {
                self.0.retain(|member| keep(member));
            }
        }

        impl Deref for $name {
            type Target = [$item];

            #[inline]
            fn deref(&self) -> &[$item] {
                &self.0
            }
        }

        impl DerefMut for $name {
            #[inline]
            fn deref_mut(&mut self) -> &mut [$item] {
                &mut self.0
            }
        }

        impl From<&[$item]> for $name {
            #[inline]
            fn from(members: &[$item]) -> Self {
                Self(SmallVec::from_slice(members))
            }
        }

        impl<const N: usize> From<[$item; N]> for $name {
            fn from(members: [$item; N]) -> Self {
                members[..].into()
            }
        }

        impl From<Vec<$item>> for $name {
            fn from(members: Vec<$item>) -> Self {
                Self(members.into())
            }
        }

        impl FromIterator<$item> for $name {
            fn from_iter<I: IntoIterator<Item = $item>>(members: I) -> Self {
                Self(members.into_iter().collect())
            }
        }

        impl Extend<$item> for $name {
            fn extend<I: IntoIterator<Item = $item>>(&mut self, members: I) {
                self.0.extend(members);
            }
        }

        impl IntoIterator for $name {
            type Item = $item;
            type IntoIter = $iterator;

            #[inline]
            fn into_iter(self) -> $iterator {
                $iterator(self.0.into_iter())
            }
        }

        impl<'a> IntoIterator for &'a $name {
            type Item = &'a $item;
            type IntoIter = slice::Iter<'a, $item>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                self.iter()
            }
        }

        impl<'a> IntoIterator for &'a mut $name {
            type Item = &'a mut $item;
            type IntoIter = slice::IterMut<'a, $item>;

            #[inline]
            fn into_iter(self) -> Self::IntoIter {
                self.iter_mut()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl Iterator for $iterator {
            type Item = $item;

            #[inline]
            fn next(&mut self) -> Option<$item> {
                self.0.next()
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.0.size_hint()
            }
        }

        impl DoubleEndedIterator for $iterator {
            #[inline]
            fn next_back(&mut self) -> Option<$item> {
                self.0.next_back()
            }
        }

        impl ExactSizeIterator for $iterator {}
    };
}

short_list! {
    /// A few operands. It dereferences to a slice.
    Values, ValuesIter, [Value; 2]
}

short_list! {
    /// A few types, by value. It dereferences to a slice.
    Types, TypesIter, [Type; 4]
}
