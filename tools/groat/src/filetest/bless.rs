//! Rewrites a test's expectations to match what it did.

use super::check::{Observed, Test};
use super::directives::split;

/// The test's text with new expectations. Those that still hold stay as they are written.
pub(super) fn blessed(test: &Test<'_>, observed: &Observed) -> String {
    let mut text = test.text.clone();
    if let Some(behaviour) = observed.behaviour.clone().filter(|behaviour| !test.expects(behaviour)) {
        text = replace(&text, &["stdout", "stderr", "status"], &behaviour.without_place().directives());
    }
    if let Some(found) = observed.allocations {
        let [before, after] = [0, 1].map(|side| match &test.directives.allocations {
            Some(expected) if expected[side].allowed.contains(&found[side]) => expected[side].text.clone(),
            _ => found[side].to_string(),
        });
        text = replace(&text, &["allocations"], &format!("//@ allocations: {before} -> {after}\n"));
    }
    text
}

/// Puts `directives` in place of those with these names, or else after the comments that open the file.
fn replace(text: &str, names: &[&str], directives: &str) -> String {
    let (mark, text) = text.strip_prefix('\u{feff}').map_or(("", text), |text| ("\u{feff}", text));
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let is_replaced = |line: &&str| split(line).is_some_and(|(name, _)| names.contains(&name));
    let mut lines: Vec<&str> = text.lines().collect();
    let opening = || lines.iter().take_while(|line| line.starts_with("//")).count();
    let position = lines.iter().position(is_replaced).unwrap_or_else(opening);
    lines.retain(|line| !is_replaced(line));
    lines.splice(position..position, directives.lines());
    format!("{mark}{}{newline}", lines.join(newline))
}
