//! Names and source locations.

use std::num::NonZeroU32;

use crate::Module;

/// An interned name: of a value, a block or a source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(NonZeroU32);

/// A position in a frontend's source, or in IR text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc {
    file: Option<Symbol>,
    line: u32,
    column: u32,
}

impl Loc {
    /// No position.
    pub const UNKNOWN: Self = Self { file: None, line: 0, column: 0 };

    /// A position in `file`. Lines and columns count from 1, and columns count characters.
    pub fn new(file: Symbol, line: u32, column: u32) -> Self {
        Self { file: Some(file), line, column }
    }

    /// The file, unless the position is unknown.
    pub fn file(self) -> Option<Symbol> {
        self.file
    }

    /// The line.
    pub fn line(self) -> u32 {
        self.line
    }

    /// The column.
    pub fn column(self) -> u32 {
        self.column
    }

    /// This position if it is known, else `other`.
    pub fn or(self, other: Self) -> Self {
        if self.file.is_some() { self } else { other }
    }
}

impl Module {
    /// Interns a name.
    pub fn symbol(&self, text: &str) -> Symbol {
        Symbol(NonZeroU32::MIN.saturating_add(self.symbols.intern(text, |_| ())))
    }

    pub(crate) fn has_symbol(&self, symbol: Symbol) -> bool {
        self.symbols.has(symbol.0.get() - 1)
    }

    /// The text of a name.
    pub fn text(&self, symbol: Symbol) -> &str {
        self.symbols.key(symbol.0.get() - 1)
    }

    /// Removes the locations from the code of every function.
    ///
    /// Code without a location takes that of the call at which it is inlined. So once this is done to a prelude, traps and
    /// explanations name the line that used an operator, and not the one that defines it.
    pub fn clear_code_locations(&mut self) {
        for func in self.functions().map(|(func, _)| func).collect::<Vec<_>>() {
            let Some(body) = &mut self[func].body else { continue };
            for block in body.blocks() {
                body[block].loc = Loc::UNKNOWN;
                body[block].insts.iter_mut().for_each(|inst| inst.loc = Loc::UNKNOWN);
            }
        }
    }

    /// `file:line:column`, unless the position is unknown.
    pub fn show_loc(&self, loc: Loc) -> Option<String> {
        loc.file.map(|file| format!("{}:{}:{}", self.text(file), loc.line, loc.column))
    }
}
