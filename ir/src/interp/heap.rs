//! The interpreter's values, and their collector.
//!
//! Every value is one word, which is why generic code runs as it is. A scalar is the word that [`arith`](crate::arith)
//! makes of it, and anything else, flat or not, refers to an [`Object`]. The collector is conservative: a scalar that
//! looks like a reference keeps garbage, and does no other harm.

use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use crate::{Decl, Func};

pub(super) type Word = i64;

pub(super) type Words = SmallVec<[Word; 3]>;

/// The reference to object 0. Few numbers are near it.
const FIRST: Word = 0x7ff6_a3c5_0000_0000;

/// How much may be allocated between collections, at least.
const NURSERY_BYTES: usize = 1 << 20;

/// What an object knows apart from its words.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Header {
    /// A product, box, cell or sequence.
    #[default]
    Plain,
    /// An enum or a `dyn`, with the number of its variant or tag.
    Case(u32),
    Instance(Decl),
    /// A closure or an unforced thunk, whose words are its captures.
    Suspended(Func),
    Forcing,
    /// A thunk whose word is its value.
    Evaluated,
    /// A thunk whose word is its exception.
    Failed,
}

#[derive(Default)]
pub(super) struct Object {
    pub(super) header: Header,
    pub(super) words: Words,
}

impl Object {
    pub(super) fn new(header: Header, words: impl IntoIterator<Item = Word>) -> Self {
        Self { header, words: words.into_iter().collect() }
    }

    pub(super) fn string(bytes: &[u8]) -> Self {
        Self::new(Header::Plain, bytes.iter().map(|&byte| Word::from(byte as i8)))
    }

    pub(super) fn bytes(&self) -> Vec<u8> {
        self.words.iter().map(|&word| word as u8).collect()
    }

    fn footprint(&self) -> usize {
        size_of::<Self>() + if self.words.spilled() { size_of_val(&self.words[..]) } else { 0 }
    }
}

#[derive(Default)]
pub(super) struct Heap {
    objects: Vec<Object>,
    /// The sizes of the first so many objects in compiled code, where those have been recorded.
    weights: Vec<u64>,
    free: Vec<u32>,
    /// The bytes that survived the last collection.
    pub(super) live: usize,
    /// The bytes that have been allocated since.
    fresh: usize,
    /// What the last collection cost, in bytes.
    effort: usize,
}

impl Heap {
    /// It never collects, so the caller's words need not be roots.
    #[inline]
    pub(super) fn add(&mut self, object: Object) -> Word {
        self.fresh += object.footprint();
        let Some(index) = self.free.pop() else {
            self.objects.push(object);
            return FIRST + self.objects.len() as Word - 1;
        };
        self.objects[index as usize] = object;
        FIRST + Word::from(index)
    }

    /// Whether allocating `bytes` more would pay for a collection.
    #[inline]
    pub(super) fn is_due(&self, bytes: usize) -> bool {
        self.fresh.saturating_add(bytes) > self.effort + NURSERY_BYTES
    }

    /// Calls `found` on each object that the roots reach, and gives a mark for each.
    fn trace(&self, roots: impl Iterator<Item = Word>, mut found: impl FnMut(usize)) -> Vec<bool> {
        let (mut marked, mut work) = (vec![false; self.objects.len()], Vec::new());
        let mut visit = |word: Word, work: &mut Vec<usize>| {
            let index = word.wrapping_sub(FIRST) as usize;
            if let Some(mark @ false) = marked.get_mut(index) {
                *mark = true;
                work.push(index);
            }
        };
        roots.for_each(|root| visit(root, &mut work));
        while let Some(index) = work.pop() {
            found(index);
            self.objects[index].words.iter().for_each(|&part| visit(part, &mut work));
        }
        marked
    }

    /// Records the size that an object has in compiled code.
    pub(super) fn weigh(&mut self, object: Word, bytes: u64) {
        self.weights.resize(self.objects.len(), 0);
        self.weights[object.wrapping_sub(FIRST) as usize] = bytes;
    }

    /// The sum of those sizes, over all that the roots reach.
    pub(super) fn weight_from(&self, roots: impl Iterator<Item = Word>) -> u64 {
        let mut total = 0u64;
        self.trace(roots, |index| total = total.saturating_add(self.weights.get(index).copied().unwrap_or(0)));
        total
    }

    pub(super) fn collect(&mut self, roots: impl Iterator<Item = Word>) {
        let (mut root_count, mut live) = (0, 0);
        let marked = self.trace(roots.inspect(|_| root_count += 1), |index| live += self.objects[index].footprint());
        self.live = live;
        self.weights.iter_mut().zip(&marked).filter(|&(_, &mark)| !mark).for_each(|(weight, _)| *weight = 0);
        self.objects.truncate(marked.iter().rposition(|&mark| mark).map_or(0, |last| last + 1));
        self.free.clear();
        for (index, object) in self.objects.iter_mut().enumerate().rev().filter(|&(index, _)| !marked[index]) {
            *object = Object::default();
            self.free.push(index as u32);
        }
        (self.fresh, self.effort) = (0, self.live + size_of::<Word>() * (root_count + self.free.len()));
    }
}

impl Index<Word> for Heap {
    type Output = Object;

    #[inline]
    fn index(&self, word: Word) -> &Object {
        &self.objects[word.wrapping_sub(FIRST) as usize]
    }
}

impl IndexMut<Word> for Heap {
    #[inline]
    fn index_mut(&mut self, word: Word) -> &mut Object {
        &mut self.objects[word.wrapping_sub(FIRST) as usize]
    }
}
