//! Reads the input files, and quotes them in diagnostics.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use groat_ir::limits::TEXT_BYTES;
use groat_ir::{Diagnostic, Module};

use crate::output;

/// The text of each file that has been read, by the name that locations give it.
#[derive(Default)]
pub(crate) struct Sources {
    texts: BTreeMap<String, Option<String>>,
}

impl Sources {
    /// Parses, verifies and links IR files.
    pub(crate) fn load(&mut self, paths: &[PathBuf]) -> Result<Module, Diagnostic> {
        let mut modules = Vec::new();
        for path in paths {
            let (name, text) = read(path)?;
            modules.push(groat_ir::parse(&name, &text)?);
            self.texts.insert(name, Some(text));
        }
        groat_ir::link(modules)
    }

    /// The text of an input, or of a frontend's source that a location names, if it can be read.
    pub(crate) fn text(&mut self, file: &str) -> Option<&str> {
        // A location may name anything, and reading a pipe or a device might never end.
        let read = || Path::new(file).is_file().then(|| fs::read(file).ok()).flatten();
        let decode = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        self.texts
            .entry(file.to_owned())
            .or_insert_with(|| read().map(decode))
            .as_deref()
            .map(|text| text.trim_start_matches('\u{feff}'))
    }

    /// Adds the lines that a diagnostic points at.
    pub(crate) fn quote(&mut self, diagnostic: Diagnostic) -> Diagnostic {
        let files: Vec<String> = diagnostic.files().map(str::to_owned).collect();
        files.iter().fold(diagnostic, |diagnostic, file| match self.text(file) {
            Some(text) => diagnostic.with_source(file, text),
            None => diagnostic,
        })
    }

    /// Prints a diagnostic on standard error.
    pub(crate) fn report(&mut self, diagnostic: Diagnostic) {
        output::log(self.quote(diagnostic).render(output::wants_colour(&io::stderr())));
    }
}

/// The name and the text of a file, or of standard input for `-`.
pub(crate) fn read(path: &Path) -> Result<(String, String), Diagnostic> {
    let (name, bytes) = if path == Path::new("-") {
        ("<stdin>".to_owned(), read_within_limit(io::stdin()))
    } else {
        (path.display().to_string(), File::open(path).and_then(read_within_limit))
    };
    let bytes = bytes.map_err(|cause| Diagnostic::error(format!("cannot read `{name}`: {cause}")))?;
    match String::from_utf8(bytes) {
        Ok(text) => Ok((name, text)),
        Err(error) => {
            let (bytes, offset) = (error.as_bytes(), error.utf8_error().valid_up_to());
            let valid = String::from_utf8_lossy(&bytes[..offset]);
            let (line, column) =
                (valid.split('\n').count(), valid.chars().rev().take_while(|&c| c != '\n').count() + 1);
            let message = format!("`{name}` is not UTF-8 text: it has the byte {:#04x}", bytes[offset]);
            Err(Diagnostic::error(message).at_position(&name, line as u32, column as u32))
        }
    }
}

fn read_within_limit(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input.take(TEXT_BYTES as u64 + 1).read_to_end(&mut bytes)? > TEXT_BYTES {
        return Err(io::Error::other(format!("it is past the limit of {} MiB of IR text", TEXT_BYTES >> 20)));
    }
    Ok(bytes)
}
