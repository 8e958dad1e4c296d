//! Reads the `//@` comments of a test file.

use std::ops::RangeInclusive;

use groat_ir::Diagnostic;
use groat_passes::{DynEncoding, OptLevel};

use crate::cli::{parse_budget, parse_level};

/// What a test runs, and what it expects.
#[derive(Default)]
pub(super) struct Directives {
    pub(super) stages: Vec<Stage>,
    pub(super) budgets: Vec<(String, usize)>,
    pub(super) links: Vec<String>,
    pub(super) backends: Option<Vec<String>>,
    pub(super) encodings: Vec<DynEncoding>,
    pub(super) small_int_bits: Option<u32>,
    pub(super) gc_stress: bool,
    pub(super) args: Vec<String>,
    pub(super) stdin: String,
    pub(super) behaviour: Behaviour,
    /// Before the pipeline and after it.
    pub(super) allocations: Option<[Count; 2]>,
    pub(super) snapshot: bool,
    pub(super) contains: Vec<String>,
    pub(super) lacks: Vec<String>,
    pub(super) remarks: Vec<String>,
    pub(super) error: Option<String>,
    /// Whether there is no directive at all.
    pub(super) is_empty: bool,
}

/// One way to optimize the module.
pub(super) enum Stage {
    Level(OptLevel),
    Passes(String),
}

/// What can be seen of a run. Each stream is its lines, without spaces at their ends.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Behaviour {
    pub(super) stdout: Vec<String>,
    pub(super) stderr: Vec<String>,
    pub(super) status: u8,
}

pub(super) struct Count {
    pub(super) text: String,
    pub(super) allowed: RangeInclusive<u64>,
}

/// The name and the value of the directive on a line.
pub(super) fn split(line: &str) -> Option<(&str, &str)> {
    let directive = line.trim_start_matches('\u{feff}').trim().strip_prefix("//@")?;
    let (name, value) = directive.split_once(':').unwrap_or((directive, ""));
    Some((name.trim(), value.strip_prefix(' ').unwrap_or(value)))
}

impl Directives {
    pub(super) fn parse(file: &str, text: &str) -> Result<Self, Diagnostic> {
        let mut directives = Self { is_empty: true, ..Self::default() };
        for (number, (name, value)) in (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, split(line)?)))
        {
            let located = |message| Diagnostic::error(message).at_position(file, number, 1).with_source(file, text);
            directives.add(name, value).map_err(located)?;
            directives.is_empty = false;
        }
        if directives.stages.is_empty() {
            directives.stages.push(Stage::Level(OptLevel::O2));
        }
        if directives.encodings.is_empty() {
            directives.encodings.push(DynEncoding::default());
        }
        Ok(directives)
    }

    fn add(&mut self, name: &str, value: &str) -> Result<(), String> {
        let words = || value.split([' ', '\t', ',']).filter(|word| !word.is_empty());
        let text = || match value.trim() {
            "" => Err(format!("`{name}` needs a value")),
            text => Ok(text.to_owned()),
        };
        match name {
            "passes" => self.stages.push(Stage::Passes(value.trim().to_owned())),
            "opt" => self.stages.extend(all(words().map(parse_level))?.into_iter().map(Stage::Level)),
            "budget" => self.budgets.extend(all(words().map(parse_budget))?),
            "link" => self.links.push(text()?),
            "backends" => self.backends = Some(words().map(str::to_owned).collect()),
            "dyn" if value.trim() == "all" => self.encodings.extend(DynEncoding::ALL),
            "dyn" => self.encodings.extend(all(words().map(str::parse::<DynEncoding>))?),
            "small-int-bits" => self.small_int_bits = Some(number(value)?),
            "gc-stress" => self.gc_stress = true,
            "args" => self.args.extend(value.split_whitespace().map(str::to_owned)),
            "stdin" => self.stdin += &format!("{value}\n"),
            "stdout" => self.behaviour.stdout.push(value.to_owned()),
            "stderr" => self.behaviour.stderr.push(value.to_owned()),
            "status" => self.behaviour.status = number(value)?,
            "allocations" => {
                let (before, after) = value.split_once("->").ok_or("expected `BEFORE -> AFTER`")?;
                self.allocations = Some([Count::parse(before.trim())?, Count::parse(after.trim())?]);
            }
            "snapshot" => self.snapshot = true,
            "contains" => self.contains.push(text()?),
            "lacks" => self.lacks.push(text()?),
            "remark" => self.remarks.push(text()?),
            "error" => self.error = Some(text()?),
            _ => return Err(format!("unknown directive `{name}`")),
        }
        Ok(())
    }

    pub(super) fn runs_on(&self, backend: &str) -> bool {
        self.backends.as_ref().is_none_or(|backends| backends.iter().any(|name| name == backend))
    }
}

fn all<T>(results: impl Iterator<Item = Result<T, impl ToString>>) -> Result<Vec<T>, String> {
    results.collect::<Result<_, _>>().map_err(|error| error.to_string())
}

fn number<T: std::str::FromStr>(text: &str) -> Result<T, String> {
    text.trim().parse().map_err(|_| format!("`{text}` is not a number in range"))
}

impl Count {
    fn parse(text: &str) -> Result<Self, String> {
        let allowed = match text.strip_prefix("<=") {
            Some(bound) => 0..=number(bound)?,
            None if text == "_" => 0..=u64::MAX,
            None => number(text)?..=number(text)?,
        };
        Ok(Self { text: text.to_owned(), allowed })
    }
}

impl Behaviour {
    pub(super) fn new(stdout: &[u8], stderr: &[u8], status: u8) -> Self {
        let lines = |bytes| String::from_utf8_lossy(bytes).lines().map(|line| line.trim_end().to_owned()).collect();
        Self { stdout: lines(stdout), stderr: lines(stderr), status }
    }

    /// The same without the place of a trap, which changes whenever a line is added to the file.
    pub(super) fn without_place(mut self) -> Self {
        if let Some(last) = self.stderr.last_mut()
            && last.contains("trap: ")
            && let Some((message, place)) = last.rsplit_once(" at ")
            && place.rsplit(':').take(2).all(|number| number.parse::<u32>().is_ok())
        {
            last.truncate(message.len());
        }
        self
    }

    /// The directives that expect this.
    pub(super) fn directives(&self) -> String {
        let stdout = self.stdout.iter().map(|line| format!("stdout: {line}"));
        let stderr = self.stderr.iter().map(|line| format!("stderr: {line}"));
        let status = (self.status != 0).then(|| format!("status: {}", self.status));
        stdout.chain(stderr).chain(status).map(|directive| format!("//@ {}\n", directive.trim_end())).collect()
    }
}
