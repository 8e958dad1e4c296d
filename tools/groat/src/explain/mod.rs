//! The `explain` command, and the check of `noalloc` functions.

mod html;
mod json;
mod text;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ffi::OsString;
use std::io;

use groat_ir::host::{Guest, Host};
use groat_ir::interp::{Allocations, Interpreter};
use groat_ir::{Diagnostic, Func, Loc, Module};
use groat_passes::{Allocation, Reason, Report};

use crate::cli::{Explain, Format, Optimize};
use crate::compile::{ending, require_main};
use crate::sources::Sources;
use crate::{Driver, output};

/// How many broken promises of `noalloc` are shown in full.
const VIOLATIONS: usize = 20;

/// What `explain` found, for a format to show.
struct Findings<'a> {
    module: &'a Module,
    report: &'a Report,
    /// With a profile, the busiest come first.
    allocations: Vec<Allocation>,
    profile: Option<Profile>,
}

struct Profile {
    sites: HashMap<(Func, Loc), Allocations>,
    total: Allocations,
}

impl Findings<'_> {
    /// What the run allocated at this allocation's place in its function. The interpreter has no cells for `dyn`.
    fn counts(&self, allocation: &Allocation) -> Option<Allocations> {
        let profile = self.profile.as_ref().filter(|_| allocation.reason != Reason::Encoding)?;
        Some(profile.sites.get(&(allocation.func, allocation.loc)).copied().unwrap_or_default())
    }

    /// As in "`@build` allocates a `box<tree>` in a loop".
    fn headline(&self, allocation: &Allocation) -> String {
        let repeats = if allocation.in_loop { " in a loop" } else { "" };
        format!("`@{}` allocates {}{repeats}", self.module[allocation.func].name, allocation.object)
    }

    fn summary(&self) -> String {
        let in_loops = self.allocations.iter().filter(|allocation| allocation.in_loop).count();
        let sites = match (self.allocations.len(), in_loops) {
            (0, _) => "No allocation is left.".to_owned(),
            (count, 0) => format!("{} left, none in a loop.", counted(count as u64, "allocation site")),
            (count, _) => format!("{} left, {in_loops} in a loop.", counted(count as u64, "allocation site")),
        };
        match &self.profile {
            Some(profile) => format!("{sites} The run allocated {}.", amount(profile.total)),
            None => sites,
        }
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn amount(allocations: Allocations) -> String {
    format!("{}, {}", counted(allocations.objects, "object"), counted(allocations.bytes, "byte"))
}

impl Driver {
    pub(crate) fn explain_command(&self, args: &Explain, sources: &mut Sources) -> Result<(), Diagnostic> {
        output::spare_inputs(args.output.as_deref(), &args.optimize.files)?;
        let pipeline = self.pipeline(&args.optimize)?;
        let mut module = sources.load(&args.optimize.files)?;
        let before = matches!(args.format, Format::Html).then(|| module.to_string());
        let report = crate::optimize::run(&pipeline, &args.optimize, &mut module, sources)?;
        let allocations = groat_passes::explain(&module, &report, &args.optimize.lower_options())
            .map_err(|error| error.diagnostic(&module))?;
        let profile = args.profile.then(|| profile(&module, &args.args)).transpose()?;
        let mut findings = Findings { module: &module, report: &report, allocations: Vec::new(), profile };
        let mut ranked = allocations;
        ranked.sort_by_cached_key(|allocation| Reverse(findings.counts(allocation).map(|it| (it.objects, it.bytes))));
        findings.allocations = ranked;
        let text = match args.format {
            Format::Text => {
                text::render(&findings, sources, args.output.is_none() && output::wants_colour(&io::stdout()))
            }
            Format::Json => json::render(&findings),
            Format::Html => html::render(&findings, sources, &before.unwrap_or_default()),
        };
        output::write(args.output.as_deref(), text.as_bytes())
    }
}

/// Runs `main` in the interpreter. Standard output is for the findings, so the program's goes to standard error.
fn profile(module: &Module, args: &[OsString]) -> Result<Profile, Diagnostic> {
    require_main(module)?;
    let host = Host::new().args(args.iter().map(|arg| arg.as_encoded_bytes())).inherit_streams();
    let mut interpreter =
        Interpreter::new(module, host.stdout(io::BufWriter::new(io::stderr()))).map_err(Diagnostic::error)?;
    let (_, message) =
        ending(interpreter.run_main()).map_err(|error| error.note("`--profile` uses the interpreter"))?;
    message.into_iter().for_each(output::log);
    let sites = interpreter.profile().into_iter().map(|it| ((it.func, it.loc.or(module[it.func].loc)), it.allocations));
    Ok(Profile { sites: sites.collect(), total: interpreter.allocations() })
}

/// Reports each allocation that a `noalloc` function can reach. With `--deny-alloc`, fails if there is one.
pub(crate) fn check_noalloc(
    module: &Module,
    report: &Report,
    args: &Optimize,
    sources: &mut Sources,
) -> Result<(), Diagnostic> {
    if module.functions().all(|(_, function)| !function.attributes.noalloc) {
        return Ok(());
    }
    let mut allocations =
        groat_passes::explain(module, report, &args.lower_options()).map_err(|error| error.diagnostic(module))?;
    allocations.retain(|allocation| allocation.noalloc.is_some());
    for violation in
        allocations.iter().take(VIOLATIONS).filter_map(|allocation| allocation.violation(module, args.deny_alloc))
    {
        sources.report(violation);
    }
    let summary = format!("`noalloc` functions reach {}", counted(allocations.len() as u64, "allocation site"));
    if args.deny_alloc && !allocations.is_empty() {
        return Err(Diagnostic::error(format!("{summary}, which `--deny-alloc` forbids")));
    }
    if allocations.len() > VIOLATIONS {
        sources.report(Diagnostic::warning(summary).note("`groat explain` lists them all"));
    }
    Ok(())
}
