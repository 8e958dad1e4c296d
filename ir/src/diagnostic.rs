//! Messages about a place in a source file.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Loc, Module};

/// An error, a warning or a remark, with the places that it is about. It outlives the module that it came from.
///
/// It displays as a compiler's message, and quotes each place whose file has been [given](Diagnostic::with_source).
#[derive(Clone, PartialEq, Eq)]
pub struct Diagnostic {
    severity: Severity,
    /// The message, then the notes.
    parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Severity {
    Error,
    Warning,
    Remark,
}

#[derive(Clone, PartialEq, Eq)]
struct Part {
    label: &'static str,
    message: String,
    place: Option<Excerpt>,
}

#[derive(Clone, PartialEq, Eq)]
struct Excerpt {
    file: String,
    line: u32,
    column: u32,
    /// How many characters to underline. Without it, the rest of the line is.
    width: Option<usize>,
    line_text: Option<String>,
}

impl Diagnostic {
    /// An error that has no place yet.
    pub fn error(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Error, parts: Vec::new() }.note(message)
    }

    /// A warning that has no place yet.
    pub fn warning(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, parts: Vec::new() }.note(message)
    }

    /// A remark that has no place yet.
    pub fn remark(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Remark, parts: Vec::new() }.note(message)
    }

    /// Adds a note.
    pub fn note(self, message: impl fmt::Display) -> Self {
        self.labelled_note("note", message)
    }

    /// Adds a note that is introduced by another word, such as `help`.
    pub fn labelled_note(mut self, label: &'static str, message: impl fmt::Display) -> Self {
        self.parts.push(Part { label, message: message.to_string(), place: None });
        self
    }

    /// Places the last note, or the message if there is none, at a location of `module`.
    pub fn at(self, module: &Module, loc: Loc) -> Self {
        match loc.file() {
            Some(file) => self.at_position(module.text(file), loc.line(), loc.column()),
            None => self,
        }
    }

    /// Places the last note, or the message if there is none. Lines and columns count from 1.
    pub fn at_position(mut self, file: &str, line: u32, column: u32) -> Self {
        self.last().place = Some(Excerpt { file: file.to_owned(), line, column, width: None, line_text: None });
        self
    }

    /// Underlines `width` characters of the place that was given last, instead of the rest of its line.
    pub fn underline(mut self, width: usize) -> Self {
        if let Some(place) = &mut self.last().place {
            place.width = Some(width);
        }
        self
    }

    /// Supplies the line of the place that was given last, for a caller that has it at hand.
    pub fn with_line(mut self, text: &str) -> Self {
        if let Some(place) = &mut self.last().place {
            place.line_text = Some(text.to_owned());
        }
        self
    }

    /// Supplies the text of `file`, so that places in it are quoted.
    pub fn with_source(mut self, file: &str, text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        for place in self.parts.iter_mut().filter_map(|part| part.place.as_mut()).filter(|place| place.file == file) {
            let line = place.line.checked_sub(1).and_then(|index| text.lines().nth(index as usize));
            place.line_text = line.map(str::to_owned);
        }
        self
    }

    /// The message alone.
    pub fn message(&self) -> &str {
        &self.parts[0].message
    }

    /// The file, line and column of the message.
    pub fn position(&self) -> Option<(&str, u32, u32)> {
        self.parts[0].place.as_ref().map(|place| (&*place.file, place.line, place.column))
    }

    /// The file of each of its places.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| Some(&*part.place.as_ref()?.file))
    }

    /// The whole text, without a final newline. With `colour` it holds a terminal's escape codes.
    pub fn render(&self, colour: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Remark => Level::INFO.with_name("remark"),
        };
        let mut groups = Vec::new();
        let mut group = Group::with_title(level.primary_title(self.message()));
        for (index, part) in self.parts.iter().enumerate() {
            if index > 0 && part.place.is_some() {
                groups.push(group);
                group = Group::with_title(Level::NOTE.with_name(part.label).primary_title(&part.message));
            }
            group = match &part.place {
                Some(place) => place.show_in(group),
                None if index > 0 => group.element(Level::NOTE.with_name(part.label).message(&part.message)),
                None => group,
            };
        }
        groups.push(group);
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }

    fn last(&mut self) -> &mut Part {
        self.parts.last_mut().expect("a diagnostic starts with its message")
    }
}

impl Excerpt {
    fn show_in<'a>(&'a self, group: Group<'a>) -> Group<'a> {
        let Some(text) = &self.line_text else {
            return group.element(Origin::path(&self.file).line(self.line as usize).char_column(self.column as usize));
        };
        let offset = |characters| text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset);
        let skipped = self.column.saturating_sub(1) as usize;
        let start = offset(skipped);
        let end = self.width.map_or(text.trim_end().len().max(start), |width| offset(skipped.saturating_add(width)));
        let snippet = Snippet::source(text).path(&self.file).line_start(self.line as usize);
        group.element(snippet.annotation(AnnotationKind::Primary.span(start..end)))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` show the message.
impl fmt::Debug for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Diagnostic {}
