//! The findings as text for a terminal.

use std::collections::HashMap;

use groat_ir::{Diagnostic, Loc, Module, Symbol};

use super::{Findings, amount};
use crate::sources::Sources;

pub(super) fn render(findings: &Findings<'_>, sources: &mut Sources, colour: bool) -> String {
    let module = findings.module;
    let mut lines = Lines { module, sources, files: HashMap::new() };
    let mut text = String::new();
    for allocation in &findings.allocations {
        let counts = findings.counts(allocation).map(|counts| ("profile", amount(counts)));
        let remark = Diagnostic::remark(findings.headline(allocation)).at(module, allocation.loc).underline(1);
        let remark = lines.at(allocation.loc).into_iter().fold(remark, Diagnostic::with_line);
        let details = counts.into_iter().chain(allocation.details(module));
        text += &details.fold(remark, |remark, (label, text)| remark.labelled_note(label, text)).render(colour);
        text += "\n\n";
    }
    text + &findings.summary() + "\n"
}

/// Finds source lines without reading a file from its start each time.
struct Lines<'a> {
    module: &'a Module,
    sources: &'a mut Sources,
    files: HashMap<Symbol, Vec<String>>,
}

impl Lines<'_> {
    fn at(&mut self, loc: Loc) -> Option<&str> {
        let file = loc.file()?;
        let split = || self.sources.text(self.module.text(file)).unwrap_or("").lines().map(str::to_owned).collect();
        Some(self.files.entry(file).or_insert_with(split).get(loc.line().checked_sub(1)? as usize)?)
    }
}
