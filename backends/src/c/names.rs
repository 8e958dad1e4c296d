//! Identifiers, types and string literals in C.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use groat_passes::lowered::Scalar;
use rustc_hash::FxHashMap;

const MAX_LENGTH: usize = 48;

/// The lower-case words that mean something before the system's headers are included.
const RESERVED: &str = "alignas alignof asm auto bool break case char const constexpr continue default defined do \
    double else enum extern false float for goto i16 i32 i64 i8 if inline int linux long main nullptr ptr register \
    restrict return short signed sizeof static static_assert struct switch thread_local true typedef typeof \
    typeof_unqual u16 u32 u64 u8 union unix unsigned void volatile while";

/// What the names of functions, foreign functions, static data and the runtime start with.
const PREFIXES: [&str; 4] = ["fn_", "c_", "data_", "groat_"];

/// Hands out distinct identifiers.
#[derive(Default)]
pub(super) struct Names {
    /// For each identifier that is taken, the last number that was put after it.
    taken: FxHashMap<String, u32>,
}

impl Names {
    pub(super) fn reserve(&mut self, name: &str) {
        self.taken.insert(name.into(), 1);
    }

    /// `prefix` and then as much of `name` as C allows.
    pub(super) fn prefixed(&mut self, prefix: &str, name: &str) -> String {
        let letters = name.chars().take(MAX_LENGTH).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
        let mut base: String = prefix.chars().chain(letters).collect();
        // Numbering the names that start alike would make each depend on all the others.
        if name.chars().nth(MAX_LENGTH).is_some() {
            _ = write!(base, "_{:06x}", fingerprint(name) >> 40);
        }
        let mut unique = base.clone();
        while self.taken.contains_key(&unique) {
            let last = self.taken.entry(base.clone()).and_modify(|last| *last += 1).or_default();
            unique = format!("{base}_{last}");
        }
        self.reserve(&unique);
        unique
    }

    /// An identifier for a variable or a label. Macros are in upper case, so it starts in lower case.
    pub(super) fn local(&mut self, name: &str) -> String {
        let shadows = |prefix: &&str| {
            let stem = &prefix[..prefix.len() - 1];
            name.strip_prefix(stem).is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_alphanumeric()))
        };
        let is_plain = name.starts_with(|c: char| c.is_ascii_lowercase()) && !PREFIXES.iter().any(shadows);
        self.prefixed(if is_plain && !is_reserved(name) { "" } else { "v" }, name)
    }
}

/// A hash that is the same in every run.
pub(super) fn fingerprint(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

fn is_reserved(name: &str) -> bool {
    let same = |(word, own): (u8, u8)| word == own || word == b'_' && !own.is_ascii_alphanumeric();
    RESERVED.split(' ').any(|word| word.len() == name.len() && word.bytes().zip(name.bytes()).all(same))
}

/// The type of a variable. An integer is unsigned.
pub(super) fn c_type(scalar: Scalar) -> &'static str {
    ["_Bool", "u8", "u16", "u32", "u64", "float", "double", "ptr"][scalar as usize]
}

/// The same, with signed integers.
pub(super) fn signed_type(scalar: Scalar) -> &'static str {
    ["_Bool", "i8", "i16", "i32", "i64", "float", "double", "ptr"][scalar as usize]
}

/// The type in which a function returns these results.
pub(super) fn result_type(results: &[Scalar]) -> String {
    match *results {
        [] => "void".into(),
        [scalar] => c_type(scalar).into(),
        _ => format!("groat_{}", results.iter().map(Scalar::to_string).collect::<Vec<_>>().join("_")),
    }
}

/// A list of parameters, which C wants to be `void` if it is empty.
pub(super) fn parameter_list(params: impl IntoIterator<Item = impl Into<String>>) -> String {
    let params: Vec<String> = params.into_iter().map(Into::into).collect();
    if params.is_empty() { "void".into() } else { params.join(", ") }
}

/// A string literal. Escaping the second of two question marks keeps it from holding a trigraph.
pub(super) fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b'?' if text.ends_with('?') => text += "\\?",
            b' '..=b'~' => text.push(byte.into()),
            _ => drop(write!(text, "\\{byte:03o}")),
        }
    }
    text + "\""
}
