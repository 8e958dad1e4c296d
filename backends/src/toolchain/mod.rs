//! Runs the system's C compiler, which is also the linker.

#[cfg(feature = "c")]
mod arguments;
mod scratch;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::{Collector, Error, Options};
pub(crate) use scratch::Scratch;

/// The arguments that link what the runtime needs into an executable.
pub(crate) fn libraries(options: &Options) -> &'static [&'static str] {
    if options.collector == Collector::Boehm { &["-lm", "-pthread", "-lgc"] } else { &["-lm", "-pthread"] }
}

/// The compiler's command.
pub(crate) fn compiler(options: &Options) -> String {
    let chosen = options.c_compiler.clone().or_else(|| std::env::var("CC").ok());
    chosen.filter(|command| !command.trim().is_empty()).unwrap_or_else(|| "cc".into())
}

pub(crate) fn temporary_folder() -> Result<Scratch, Error> {
    Scratch::within(&std::env::temp_dir()).map_err(Error::io("create a temporary directory"))
}

/// Files for the compiler, in a temporary folder.
pub(crate) struct Inputs {
    folder: Scratch,
    paths: Vec<PathBuf>,
}

impl Inputs {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self { folder: temporary_folder()?, paths: Vec::new() })
    }

    pub(crate) fn add(&mut self, name: &str, contents: impl AsRef<[u8]>) -> Result<(), Error> {
        self.paths.push(self.write(name, contents.as_ref())?);
        Ok(())
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf, Error> {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).map_err(Error::io("write a temporary file")).map(|()| path)
    }

    /// Runs the compiler on the files, with `flags` and then the client's own arguments, to make `output`.
    ///
    /// A file that is already at `output` is replaced only by a whole new one.
    pub(crate) fn compile(&self, options: &Options, flags: &[&str], output: &Path) -> Result<(), Error> {
        replace(output, |product| self.compile_to(options, flags, product))
    }

    fn compile_to(&self, options: &Options, flags: &[&str], product: &Path) -> Result<(), Error> {
        let command = compiler(options);
        let mut words = command.split_whitespace();
        let mut compiler = Command::new(words.next().unwrap_or_default());
        compiler.args(words).arg("-o").arg(product).args(&self.paths).args(flags).args(&options.c_arguments);
        self.run(command, &mut compiler)
    }

    fn run(&self, command: String, tool: &mut Command) -> Result<(), Error> {
        match self.folder.adopt(tool).stdin(Stdio::null()).output() {
            Err(cause) => Err(Error::NoCompiler { command, cause }),
            Ok(ended) if ended.status.success() => Ok(()),
            Ok(ended) => {
                Err(Error::Compiler { command, diagnostics: String::from_utf8_lossy(&ended.stderr).trim_end().into() })
            }
        }
    }
}

#[cfg(feature = "c")]
impl Inputs {
    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Compiles one file by itself, in a way that `ccache` and `distcc` can follow, and gives the object's path.
    pub(crate) fn compile_unit(&self, options: &Options, unit: &crate::CUnit) -> Result<PathBuf, Error> {
        let object = self.write(&unit.file_name, unit.source.as_bytes())?.with_extension("o");
        let command = compiler(options);
        let word = |word: &str| if word.contains('/') { arguments::anchored(word.as_ref()) } else { word.into() };
        let mut words = command.split_whitespace().map(word);
        let mut compiler = Command::new(words.next().unwrap_or_default());
        compiler.args(words).args(&unit.flags).args(["-c", &unit.file_name, "-o"]).args(object.file_name());
        if options.debug_info {
            // The frontend's paths are relative to where the user is.
            let here = std::env::current_dir().map_err(Error::io("find the current directory"))?;
            compiler.arg(format!("-fdebug-prefix-map={}={}", self.folder().display(), here.display()));
            // Otherwise gcc names the folder in its preprocessed text, which ccache hashes. Clang never does.
            compiler.args(["-fno-working-directory", "-Wno-unused-command-line-argument"]);
        }
        compiler.args(arguments::for_unit(&options.c_arguments)).current_dir(self.folder()).env("PWD", self.folder());
        self.run(command, &mut compiler).map(|()| object)
    }

    pub(crate) fn add_objects(&mut self, objects: Vec<PathBuf>) {
        self.paths.extend(objects);
    }

    /// Links the objects into one, which keeps the symbols that they share to itself.
    pub(crate) fn combine(&self, options: &Options, output: &Path) -> Result<(), Error> {
        replace(output, |product| {
            self.compile_to(options, &["-r", "-nostdlib"], product)?;
            let tool = std::env::var("OBJCOPY").unwrap_or_else(|_| "objcopy".into());
            self.run(tool.clone(), Command::new(&tool).arg("--localize-hidden").arg(product)).map_err(|error| {
                match error {
                    Error::NoCompiler { cause, .. } => {
                        Error::Io { action: format!("run `{tool}`, of binutils"), cause }
                    }
                    other => other,
                }
            })
        })
    }
}

/// Has `make` write a file beside `output`, which then takes its place.
fn replace(output: &Path, make: impl FnOnce(&Path) -> Result<(), Error>) -> Result<(), Error> {
    let failed_write = || Error::io(format!("write `{}`", output.display()));
    // A device such as `/dev/null` is written to, and must not be replaced.
    let is_special = output.metadata().is_ok_and(|found| !found.is_file());
    let beside = if is_special { std::env::temp_dir() } else { Path::new(".").join(output).with_file_name("") };
    // The error of making the temporary folder would name that, which the user never asked for.
    beside.join(".").metadata().map_err(failed_write())?;
    let folder = Scratch::within(&beside).map_err(failed_write())?;
    let product = folder.path().join("product");
    make(&product)?;
    match is_special {
        true => std::fs::read(&product).and_then(|bytes| std::fs::write(output, bytes)).map_err(failed_write()),
        false => std::fs::rename(&product, output).map_err(failed_write()),
    }
}
