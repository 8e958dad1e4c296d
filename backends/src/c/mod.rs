//! The C backend.
//!
//! A small program becomes one [file](source). A large one is [split](split) into units, which are compiled at once.

mod data;
mod expression;
mod function;
mod names;
mod nesting;
mod reuse;
mod source;
mod split;
mod structure;
mod symbols;
mod tails;
mod trampolines;
mod unit;

use std::cmp::Reverse;
use std::path::Path;

use groat_passes::lowered::Program;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::toolchain::Inputs;
use crate::{Artifact, Backend, Error, Options, exports, parallel, toolchain};
use source::{Runtime, source};
use split::Plan;
use symbols::Symbols;

/// The backend that writes C for gcc or clang. It gives the fastest programs.
#[derive(Clone, Copy, Debug, Default)]
pub struct C;

/// One of the files of C into which a program is split. Each is compiled by itself, and all are then linked.
///
/// An edit to one function changes few of them, so a build system or a compiler's cache can keep the rest.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CUnit {
    /// A name that ends in `.c`, and stays with the same part of the program from one build to the next.
    pub file_name: String,
    /// Its text, which includes no other unit.
    pub source: String,
    /// The flags to compile it with, which say how much optimization it is worth.
    pub flags: Vec<&'static str>,
}

impl C {
    /// The program as units, for a client with a build system of its own.
    pub fn units(&self, program: &Program, options: &Options) -> Result<Vec<CUnit>, Error> {
        let program = &*exports::arrange(program, options, None)?;
        let symbols = Symbols::new(program, options, true);
        let plan = Plan::new(&symbols, Runtime::Included);
        Ok(plan.parts.iter().map(|part| plan.write(part)).collect())
    }

    /// The arguments that link the libraries which the units need.
    pub fn libraries(&self, options: &Options) -> &'static [&'static str] {
        toolchain::libraries(options)
    }

    /// How the C compiler is to generate code. The benchmark gives its baseline the same.
    #[doc(hidden)]
    pub fn flags(options: &Options) -> Vec<&'static str> {
        let level = ["-O0", "-O1", "-O2", "-O3"][usize::from(options.native_opt_level.min(3))];
        // Stack-clash protection makes a frame of any size touch the guard page.
        let mut flags = vec![level, "-ffp-contract=off", "-fno-math-errno", "-fstack-clash-protection"];
        // A short loop that straddles two cache lines can take half as long again.
        flags.extend((options.native_opt_level >= 2).then_some("-falign-loops=64"));
        flags.extend(options.debug_info.then_some("-g"));
        flags
    }
}

impl Backend for C {
    fn name(&self) -> &str {
        "c"
    }

    fn has_debug_info(&self) -> bool {
        true
    }

    fn emit(&self, program: &Program, options: &Options) -> Result<String, Error> {
        Ok(one_file(&*exports::arrange(program, options, None)?, options, Runtime::Included))
    }

    fn build(&self, program: &Program, options: &Options, artifact: Artifact, output: &Path) -> Result<(), Error> {
        if artifact == Artifact::Executable && program.main.is_none() {
            return Err(Error::NoMain);
        }
        let program = &*exports::arrange(program, options, Some(artifact))?;
        let mut inputs = Inputs::new()?;
        let is_reused = options.reuse_runtime && artifact == Artifact::Executable;
        let runtime = if is_reused { Runtime::Linked } else { Runtime::Included };
        let is_split = !options.one_unit && split::is_worthwhile(program);
        match is_split {
            true => compile_units(&Symbols::new(program, options, true), runtime, artifact, &mut inputs)?,
            false => inputs.add("program.c", one_file(program, options, runtime))?,
        }
        if is_reused {
            inputs.add("runtime.o", reuse::runtime_object(options)?)?;
        }
        let product = match artifact {
            Artifact::Object if is_split => return inputs.combine(options, output),
            Artifact::Object => &["-c", "-fPIC"],
            Artifact::Executable => toolchain::libraries(options),
        };
        inputs.compile(options, &[&Self::flags(options), product].concat(), output)
    }
}

fn one_file(program: &Program, options: &Options, runtime: Runtime) -> String {
    source(&Symbols::new(program, options, false), &split::whole(program), runtime)
}

fn compile_units(symbols: &Symbols, runtime: Runtime, artifact: Artifact, inputs: &mut Inputs) -> Result<(), Error> {
    let (options, plan) = (symbols.options, Plan::new(symbols, runtime));
    // The slowest go first, so that no processor is left with one at the end.
    let mut parts: Vec<_> = plan.parts.iter().collect();
    parts.sort_by_key(|part| Reverse(part.cost));
    let bar = if options.progress { ProgressBar::new(parts.len() as u64) } else { ProgressBar::hidden() };
    let style = ProgressStyle::with_template("Compiling C {wide_bar} {pos}/{len}").expect("the template is valid");
    let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);
    bar.tick();
    let mut objects = parallel::run(
        options,
        parts.len(),
        &parts,
        || (),
        |(), part| {
            let mut unit = plan.write(part);
            unit.flags.extend((artifact == Artifact::Object).then_some("-fPIC"));
            inputs.compile_unit(options, &unit).inspect(|_| bar.inc(1))
        },
    )?;
    objects.sort();
    inputs.add_objects(objects);
    Ok(())
}
