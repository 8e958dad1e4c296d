//! The findings as one self-contained page, which has no script.

use std::collections::BTreeMap;

use groat_ir::{Loc, Module};

use super::{Findings, amount, counted};
use crate::sources::Sources;

const STYLE: &str = include_str!("page.css");

/// The numbers of the allocations on each line of a file.
type Marks = BTreeMap<u32, Vec<usize>>;

pub(super) fn render(findings: &Findings<'_>, sources: &mut Sources, before: &str) -> String {
    let module = findings.module;
    let mut files = BTreeMap::<&str, Marks>::new();
    for file in module.functions().filter(|(_, function)| function.is_root()).filter_map(|(_, root)| root.loc.file()) {
        files.entry(module.text(file)).or_default();
    }
    for (number, allocation) in findings.allocations.iter().enumerate() {
        if let Some(file) = allocation.loc.file() {
            files.entry(module.text(file)).or_default().entry(allocation.loc.line()).or_default().push(number);
        }
    }
    let title = escape(
        &module
            .main()
            .and_then(|main| module[main].loc.file())
            .map_or_else(|| "Allocations".to_owned(), |file| format!("Allocations in {}", module.text(file))),
    );
    let mut shown = vec![false; findings.allocations.len()];
    let mut listings = String::new();
    for (file, marks) in &files {
        if let Some(text) = sources.text(file) {
            listings += &format!("<h2>{}</h2>\n{}", escape(file), listing(findings, text, marks, &mut shown));
        }
    }
    let elsewhere: String =
        (0..shown.len()).filter(|&number| !shown[number]).map(|number| card(findings, number)).collect();
    if !elsewhere.is_empty() {
        listings += &format!("<h2>In source that could not be read</h2>\n{elsewhere}");
    }
    format!(
        r##"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
{STYLE}</style>
<h1>{title}</h1>
<p class="summary">{summary} <a href="#ir">See the IR before and after.</a></p>
{table}{listings}<div id="ir">
<section><h2>IR before</h2><pre>{before}</pre></section>
<section><h2>IR after</h2><pre>{after}</pre></section>
</div>
</html>
"##,
        summary = findings.summary(),
        table = table(findings),
        before = escape(before),
        after = escape(&module.to_string()),
    )
}

fn table(findings: &Findings<'_>) -> String {
    if findings.allocations.is_empty() {
        return String::new();
    }
    let rows = findings.allocations.iter().enumerate().map(|(number, allocation)| {
        let counts = match findings.counts(allocation) {
            Some(counts) => format!(r#"<td class="count">{}<td class="count">{}"#, counts.objects, counts.bytes),
            None => "<td><td>".repeat(usize::from(findings.profile.is_some())),
        };
        let (place, what) = (place(findings.module, allocation.loc), prose(&findings.headline(allocation)));
        format!("<tr>{counts}<td><a href=\"#site{number}\">{place}</a><td>{what}<td>{}\n", prose(&allocation.message))
    });
    let counts = if findings.profile.is_some() { r#"<th class="count">Objects<th class="count">Bytes"# } else { "" };
    format!("<table>\n<tr>{counts}<th>Where<th>What<th>Why\n{}</table>\n", rows.collect::<String>())
}

/// A source file, with what each line allocates in the margin and the explanations below the line.
fn listing(findings: &Findings<'_>, text: &str, marks: &Marks, shown: &mut [bool]) -> String {
    let mut html = String::from("<div class=\"source\">\n");
    for (line, code) in (1..).zip(text.lines()) {
        let numbers = marks.get(&line).map_or(&[][..], Vec::as_slice);
        let (class, margin) =
            if numbers.is_empty() { ("", String::new()) } else { (" marked", margin(findings, numbers)) };
        html +=
            &format!("<div class=\"line{class}\"><b>{margin}</b><i>{line}</i><code>{}</code></div>\n", escape(code));
        for &number in numbers {
            shown[number] = true;
            html += &card(findings, number);
        }
    }
    html + "</div>\n"
}

fn margin(findings: &Findings<'_>, numbers: &[usize]) -> String {
    let allocations = numbers.iter().map(|&number| &findings.allocations[number]);
    // Allocations at one place in one function share a count.
    let sites: Option<BTreeMap<_, _>> =
        allocations.map(|it| Some(((it.func, it.loc.column()), findings.counts(it)?.objects))).collect();
    sites.map_or_else(|| counted(numbers.len() as u64, "site"), |sites| sites.values().sum::<u64>().to_string())
}

fn card(findings: &Findings<'_>, number: usize) -> String {
    let allocation = &findings.allocations[number];
    let counts = findings.counts(allocation).map(|counts| ("profile", amount(counts)));
    let details = counts.into_iter().chain(allocation.details(findings.module));
    let details: String = details.map(|(label, text)| format!("<dt>{label}<dd>{}", prose(&text))).collect();
    let (headline, place) = (prose(&findings.headline(allocation)), place(findings.module, allocation.loc));
    format!("<article id=\"site{number}\"><h3>{headline} <small>{place}</small></h3><dl>{details}</dl></article>\n")
}

fn place(module: &Module, loc: Loc) -> String {
    escape(&module.show_loc(loc).unwrap_or_else(|| "no location".to_owned()))
}

/// A message, with what it has in backticks set as code.
fn prose(message: &str) -> String {
    let piece = |(index, text): (usize, &str)| {
        if index % 2 == 1 { format!("<code>{}</code>", escape(text)) } else { escape(text) }
    };
    message.split('`').enumerate().map(piece).collect()
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
