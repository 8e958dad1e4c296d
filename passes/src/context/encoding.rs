//! The encodings of `dyn`, which passes weigh and lowering carries out.

use std::fmt;

/// How a `dyn` is represented. All encodings mean the same, and differ in size and in what they allocate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DynEncoding {
    /// A tag and a payload, in two words.
    #[default]
    Union,
    /// A pointer to a cell that holds the tag and the payload.
    Heap,
    /// One word with a 3-bit low tag.
    Tagged,
    /// A tag and an address. A small integer is an address in a reserved range.
    Range,
    /// One word, in which doubles are offset and pointers are plain.
    NanBox,
}

impl DynEncoding {
    /// Every encoding.
    pub const ALL: &[Self] = &[Self::Union, Self::Heap, Self::Tagged, Self::Range, Self::NanBox];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Union => "union",
            Self::Heap => "heap",
            Self::Tagged => "tagged",
            Self::Range => "range",
            Self::NanBox => "nanbox",
        }
    }
}

impl fmt::Display for DynEncoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
