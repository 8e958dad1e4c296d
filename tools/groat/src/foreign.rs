//! The C side of a program: the code that it is linked with, and the header of its object file.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use groat_backends::{Artifact, Backend, Options, c_header};
use groat_ir::{Diagnostic, Module};
use groat_passes::lowered::Program;

use crate::compile::locate;
use crate::output;

/// The foreign code that an executable is linked with.
#[derive(Args)]
#[command(next_help_heading = "Linking (a FILE that ends in .c, .o, .a or .so is linked too)")]
pub(crate) struct Link {
    /// Link a library
    #[arg(short = 'l', value_name = "NAME")]
    libraries: Vec<OsString>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "FOLDER")]
    folders: Vec<OsString>,
}

impl Link {
    /// Takes the foreign files out of `files`, and gives the C compiler's arguments for them and for the libraries.
    pub(crate) fn arguments(&self, files: &mut Vec<PathBuf>) -> Vec<OsString> {
        let is_foreign =
            |file: &mut PathBuf| ["c", "o", "a", "so"].iter().any(|end| file.extension() == Some(end.as_ref()));
        // The leading folder keeps a name from being read as an option.
        let mut arguments: Vec<_> =
            files.extract_if(.., is_foreign).map(|file| Path::new(".").join(file).into()).collect();
        for (flag, values) in [("-L", &self.folders), ("-l", &self.libraries)] {
            arguments.extend(values.iter().flat_map(|value| [flag.into(), value.clone()]));
        }
        // A library serves only the files that come before it.
        arguments.extend((!arguments.is_empty()).then(|| "-lm".into()));
        arguments
    }
}

/// Writes an object file, and beside it a header of the same name.
pub(crate) fn build_library(
    backend: &dyn Backend,
    module: &Module,
    program: &Program,
    mut options: Options,
    object: &Path,
) -> Result<(), Diagnostic> {
    options.library_name = object.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let (path, header) = (object.with_extension("h"), c_header(program, &options));
    let is_generated = |old: Vec<u8>| String::from_utf8_lossy(&old).lines().next() == header.lines().next();
    if path == object || !fs::read(&path).map_or(true, is_generated) {
        let message = format!("the header would replace `{}`: give the object another name", path.display());
        return Err(Diagnostic::error(message));
    }
    backend.build(program, &options, Artifact::Object, object).map_err(|error| locate(error, module))?;
    output::write(Some(&path), header.as_bytes())
}
