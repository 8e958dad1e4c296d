//! The standard library, which is written in the subset itself.

use crate::error::{FileId, Result};
use crate::syntax::ast::Item;
use crate::syntax::parse;

macro_rules! files {
    ($($name:literal),* $(,)?) => {
        [$((concat!("<prelude>/", $name, ".ml"), include_str!(concat!("../prelude/", $name, ".ml")))),*]
    };
}

/// The name and the text of each file. One may use those before it.
pub(crate) const FILES: &[(&str, &str)] = &files![
    "core",
    "conversions",
    "seq",
    "list",
    "array",
    "sys",
    "string",
    "numbers",
    "option",
    "digits",
    "printf",
    "collections"
];

pub(crate) fn items() -> Result<Vec<Item<'static>>> {
    let mut items = Vec::new();
    for (&(_, text), index) in FILES.iter().zip(0..) {
        items.extend(parse(FileId(index), text)?);
    }
    Ok(items)
}
