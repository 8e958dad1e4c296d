//! Where a seed's program comes from: the generator, or one of the user's files.

use std::io;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use groat_bril::Values;
use groat_ir::{Diagnostic, Module};

use crate::{generate, mutate};

/// A program's text. The name's extension gives its language.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) text: String,
}

impl Source {
    pub(crate) fn compile(&self, seed: u64) -> Result<Module, Diagnostic> {
        let Self { name, text } = self;
        match Path::new(name).extension().and_then(|extension| extension.to_str()) {
            Some("ml") => groat_ml::compile(name, text),
            Some("bril") => {
                let values = [Values::Raw, Values::Boxed, Values::Dyn][Rng::with_seed(seed).usize(..3)];
                groat_bril::compile(name, text, values)
            }
            _ => groat_ir::parse(name, text).and_then(|module| groat_ir::link([module])),
        }
    }
}

/// The files that the seeds take in turn. Without any, each seed has a generated program.
pub(crate) struct Corpus {
    files: Vec<Source>,
}

impl Corpus {
    pub(crate) fn read(paths: &[PathBuf]) -> io::Result<Self> {
        let read = |path: &PathBuf| {
            let name = path.display().to_string();
            match std::fs::read_to_string(path) {
                Ok(text) => Ok(Source { name, text }),
                Err(cause) => Err(io::Error::other(format!("cannot read `{name}`: {cause}"))),
            }
        };
        Ok(Self { files: paths.iter().map(read).collect::<io::Result<_>>()? })
    }

    /// Refuses a file that is not a whole program.
    pub(crate) fn validate(&self) -> io::Result<()> {
        self.files.iter().try_for_each(|file| {
            let module = file.compile(0).map_err(|error| io::Error::other(error.to_string()))?;
            module.main().map(drop).ok_or_else(|| io::Error::other(format!("`{}` has no `main`", file.name)))
        })
    }

    pub(crate) fn file(&self, seed: u64) -> Option<&Source> {
        self.files.get(seed.checked_rem(self.files.len() as u64)? as usize)
    }

    pub(crate) fn program(&self, seed: u64) -> Result<Module, Diagnostic> {
        self.file(seed).map_or_else(|| Ok(generate::program(seed)), |file| file.compile(seed))
    }

    pub(crate) fn damaged(&self, seed: u64) -> Source {
        let generated = || Source { name: "fuzz.groat".into(), text: generate::program(seed).to_string() };
        let Source { name, text } = self.file(seed).cloned().unwrap_or_else(generated);
        Source { name, text: mutate::mutant(&text, &mut Rng::with_seed(seed)) }
    }
}
