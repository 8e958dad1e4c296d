//! The ways to build a kernel.

use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use clap::{Args, ValueEnum};
use groat_backends::{C, Options};

use crate::kernel::Kernel;
use crate::{Result, cannot};

/// Which variants to compare with C. Each list is separated by commas.
#[derive(Args)]
pub(crate) struct Choice {
    /// What Groat compiles: `.ml` files, `.bril` files with raw, boxed or dyn values, or `.groat` files
    #[arg(long, value_delimiter = ',', default_value = "ml,raw,boxed,dyn,groat")]
    source: Vec<Source>,
    /// Groat's backends
    #[arg(long, value_delimiter = ',', default_value = "c,cranelift")]
    backend: Vec<String>,
    /// The encodings, for the sources dyn and groat
    #[arg(
        long = "dyn",
        value_name = "ENCODING",
        value_delimiter = ',',
        default_value = "union,heap,tagged,range,nanbox"
    )]
    encodings: Vec<String>,
    /// Groat's levels
    #[arg(short = 'O', value_name = "LEVEL", value_delimiter = ',', default_value = "2")]
    levels: Vec<u8>,
    /// Leave out ocamlopt and GHC
    #[arg(long)]
    no_peers: bool,
    /// More arguments for `groat build`
    #[arg(last = true, value_name = "FLAG")]
    pub(crate) flags: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Source {
    Ml,
    Raw,
    Boxed,
    Dyn,
    Groat,
}

#[derive(Clone, PartialEq)]
pub(crate) enum Variant {
    C,
    OCaml,
    Ghc,
    Groat { source: Source, backend: String, level: u8, encoding: Option<String> },
}

impl Choice {
    pub(crate) fn variants(&self) -> Vec<Variant> {
        let mut variants = Vec::new();
        for &source in &self.source {
            let encodings = match source {
                Source::Dyn | Source::Groat => self.encodings.iter().cloned().map(Some).collect(),
                Source::Ml | Source::Raw | Source::Boxed => vec![None],
            };
            for backend in &self.backend {
                for encoding in &encodings {
                    let at =
                        |&level| Variant::Groat { source, backend: backend.clone(), level, encoding: encoding.clone() };
                    variants.extend(self.levels.iter().map(at));
                }
            }
            if source == Source::Ml && !self.no_peers {
                variants.extend([Variant::OCaml, Variant::Ghc]);
            }
        }
        variants
    }
}

impl Source {
    /// The argument of `groat-bril --values`, if this is Bril.
    fn values(self) -> Option<&'static str> {
        match self {
            Self::Raw => Some("raw"),
            Self::Boxed => Some("boxed"),
            Self::Dyn => Some("dyn"),
            Self::Ml | Self::Groat => None,
        }
    }
}

impl Variant {
    pub(crate) fn source(&self, kernel: &Kernel) -> PathBuf {
        kernel.file(self.extension())
    }

    pub(crate) fn is_installed(&self) -> bool {
        !matches!(self, Self::OCaml | Self::Ghc) || Command::new(self.to_string()).arg("--version").output().is_ok()
    }

    /// What a reader of the figures should know of a peer's compiler.
    pub(crate) fn setup(&self) -> Option<String> {
        let ask = |args: &[&str]| {
            let output = Command::new(self.to_string()).args(args).output().ok()?;
            Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        };
        let (version, details) = match self {
            Self::C => (ask(&["-dumpfullversion"])?, format!("{}, for Groat's C too", c_flags().join(" "))),
            Self::OCaml if ask(&["-config-var", "flambda"])? == "true" => (ask(&["-version"])?, "with flambda".into()),
            Self::OCaml => (ask(&["-version"])?, "without flambda".into()),
            Self::Ghc => (ask(&["--numeric-version"])?, "-O2".into()),
            Self::Groat { .. } => return None,
        };
        Some(format!("{self} {version}: {details}"))
    }

    /// Compares its output with C's. Bril prints more digits, so its numbers are rounded to as many as C's have.
    pub(crate) fn check(&self, output: &str, expected: &str) -> Result<()> {
        let rounded = || {
            let decimals = expected.trim_end().split_once('.')?.1.len();
            Some(format!("{:.decimals$}\n", output.trim_end().parse::<f64>().ok()?))
        };
        if output == expected || self.extension() == "bril" && rounded().is_some_and(|rounded| rounded == expected) {
            return Ok(());
        }
        Err(format!("it printed {output:?} instead of {expected:?}").into())
    }

    fn extension(&self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Ghc => "hs",
            Self::OCaml | Self::Groat { source: Source::Ml, .. } => "ml",
            Self::Groat { source: Source::Groat, .. } => "groat",
            Self::Groat { .. } => "bril",
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::C => f.write_str("gcc"),
            Self::OCaml => f.write_str("ocamlopt"),
            Self::Ghc => f.write_str("ghc"),
            Self::Groat { source, backend, level, encoding } => {
                let details = source.values().into_iter().chain(encoding.as_deref()).map(|word| format!(" {word}"));
                write!(f, "groat -O{level} {backend} from .{}{}", self.extension(), details.collect::<String>())
            }
        }
    }
}

/// Where programs are built, and with what.
pub(crate) struct Workshop<'a> {
    pub(crate) tools: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) flags: &'a [String],
}

impl Workshop<'_> {
    /// Builds an executable, which counts its allocations if it is Groat's and `counting`.
    pub(crate) fn build(&self, kernel: &Kernel, variant: &Variant, counting: bool) -> Result<PathBuf> {
        let words: Vec<_> =
            variant.to_string().split([' ', '-', '.']).filter(|word| !word.is_empty()).map(String::from).collect();
        let folder = self.folder.join(words.join("-"));
        fs::create_dir_all(&folder).map_err(cannot("create", &folder))?;
        // OCaml and GHC leave files beside their input.
        let source = folder.join(format!("{}.{}", kernel.name, variant.extension()));
        fs::write(&source, fs::read(variant.source(kernel)).map_err(cannot("read", &variant.source(kernel)))?)?;
        let executable = folder.join(&kernel.name).with_extension(if counting { "counting" } else { "" });
        let mut compiler = match variant {
            Variant::Groat { .. } => Command::new(self.tools.join("groat")),
            peer => Command::new(peer.to_string()),
        };
        match variant {
            Variant::C => compiler.args(c_flags()).arg(variant.source(kernel)).arg("-lm"),
            Variant::OCaml => compiler.args(["-O3", "-inline", "200"]).arg(source),
            Variant::Ghc => compiler.arg("-O2").arg(source),
            Variant::Groat { source: language, backend, level, encoding } => compiler
                .env("CC", Variant::C.to_string())
                .arg("build")
                .args(self.ir_files(kernel, *language, source)?)
                .args([&format!("-O{level}"), "--backend", backend])
                .args(encoding.iter().flat_map(|encoding| ["--dyn", encoding]))
                .args(counting.then_some("--stats"))
                .args(self.flags),
        };
        execute(compiler.arg("-o").arg(&executable)).map(|()| executable)
    }

    fn ir_files(&self, kernel: &Kernel, language: Source, source: PathBuf) -> Result<Vec<PathBuf>> {
        if language == Source::Groat {
            return Ok(vec![source, kernel.root.join("numbers.groat")]);
        }
        let ir = source.with_extension("groat");
        let mut frontend =
            Command::new(self.tools.join(if language == Source::Ml { "groat-ml" } else { "groat-bril" }));
        frontend.args(language.values().into_iter().flat_map(|values| ["--values", values]));
        execute(frontend.arg(source).arg("-o").arg(&ir)).map(|()| vec![ir])
    }
}

/// The flags that Groat gives to the C compiler.
fn c_flags() -> Vec<&'static str> {
    C::flags(&Options::default())
}

fn execute(command: &mut Command) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    let output = command.output().map_err(cannot("run", &program))?;
    if output.status.success() {
        return Ok(());
    }
    Err(format!("`{}` failed:\n{}", program.display(), String::from_utf8_lossy(&output.stderr).trim_end()).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bril_may_print_more_digits() {
        let bril = Variant::Groat { source: Source::Boxed, backend: "c".into(), level: 2, encoding: None };
        assert!(bril.check("3.14159265358979312\n", "3.1416\n").is_ok());
        assert!(bril.check("3.14149265358979312\n", "3.1416\n").is_err());
        assert!(bril.check("3.00000000000000000\n", "3\n").is_err());
        assert!(Variant::OCaml.check("3.14159265358979312\n", "3.1416\n").is_err());
    }
}
