//! The `opt`, `run` and `build` commands.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use groat_backends::{Artifact, Backend};
use groat_ir::host::{Failure, Guest, Host};
use groat_ir::interp::Interpreter;
use groat_ir::{Diagnostic, Loc, Module, Printer};
use groat_passes::lowered::Program;
use groat_passes::{LowerOptions, OptLevel, Pipeline};

use crate::cli::{Build, Generate, Opt, Optimize, Product, Run};
use crate::sources::Sources;
use crate::{Driver, dot, foreign, output};

/// The name by which `--backend` knows the interpreter.
pub(crate) const INTERPRETER: &str = "interp";

const TRAPPED: u8 = 2;

/// What a shell reports for a program that wrote to a closed pipe.
const PIPE_CLOSED: u8 = 128 + 13;

impl Driver {
    pub(crate) fn opt_command(&self, args: &Opt, sources: &mut Sources) -> Result<(), Diagnostic> {
        if args.emit != "ir" {
            output::spare_inputs(args.output.as_deref(), &args.optimize.files)?;
        }
        let mut load = || self.load(&args.optimize, sources);
        let lowered = |module: &Module| lower(module, &lower_options(&args.optimize, &args.generate));
        let text = match &*args.emit {
            _ if args.list_passes => self.list_passes(),
            "ir" => Printer::new(&load()?).locations(args.optimize.watch.locations).to_string(),
            "dot" => dot::control_flow(&load()?),
            "lowered" => lowered(&load()?)?.to_string(),
            format => {
                let backend =
                    self.find_backend("format", format, |backend| backend.text_format(), &["ir", "lowered", "dot"])?;
                let (module, options) = (load()?, backend_options(&args.optimize, &args.generate));
                backend.emit(&lowered(&module)?, &options).map_err(|error| locate(error, &module))?
            }
        };
        output::write(args.output.as_deref(), text.as_bytes())
    }

    pub(crate) fn run_command(&self, mut args: Run, sources: &mut Sources) -> Result<u8, Diagnostic> {
        args.generate.c_arguments.extend(args.link.arguments(&mut args.optimize.files));
        let backend = (args.backend != INTERPRETER).then(|| self.backend(&args.backend, &[INTERPRETER])).transpose()?;
        match backend {
            Some(backend) => check_debug_info(backend, &args.generate)?,
            None if args.generate.c_arguments.is_empty() => {}
            None => return Err(Diagnostic::error("the interpreter cannot link C files or libraries")),
        }
        let is_misplaced = |file: &PathBuf| file.extension().is_none() && file != "-" && !file.exists();
        let has_misplaced = args.optimize.files.iter().skip(1).any(is_misplaced);
        let module = self.load(&args.optimize, sources).map_err(|error| match has_misplaced {
            true => error.labelled_note("help", "the program's arguments go after `--`"),
            false => error,
        })?;
        require_main(&module)?;
        let Some(backend) = backend else { return interpret(&module, &args.args, args.generate.stats) };
        let program = lower(&module, &lower_options(&args.optimize, &args.generate))?;
        let status = backend
            .run(&program, &backend_options(&args.optimize, &args.generate), &args.args)
            .map_err(|error| locate(error, &module))?;
        Ok(status as u8)
    }

    pub(crate) fn build_command(&self, mut args: Build, sources: &mut Sources) -> Result<(), Diagnostic> {
        let backend = self.backend(&args.backend, &[])?;
        check_debug_info(backend, &args.generate)?;
        output::spare_inputs(Some(&args.output), &args.optimize.files)?;
        let linked = args.link.arguments(&mut args.optimize.files);
        if !matches!(args.emit, Product::Exe) && !linked.is_empty() {
            let kind = if matches!(args.emit, Product::Obj) { "obj" } else { "units" };
            let message = format!("only an executable is linked with C files and libraries, not `--emit {kind}`");
            return Err(Diagnostic::error(message));
        }
        args.generate.c_arguments.extend(linked);
        let module = self.load(&args.optimize, sources)?;
        let program = lower(&module, &lower_options(&args.optimize, &args.generate))?;
        let options = backend_options(&args.optimize, &args.generate);
        match args.emit {
            Product::Exe => backend
                .build(&program, &options, Artifact::Executable, &args.output)
                .map_err(|error| locate(error, &module)),
            Product::Obj => foreign::build_library(backend, &module, &program, options, &args.output),
            #[cfg(feature = "c")]
            Product::Units if args.backend == "c" => crate::units::write(&module, &program, &options, &args.output),
            #[cfg(feature = "c")]
            Product::Units => Err(Diagnostic::error("only the backend `c` has units")),
        }
    }

    /// The backend of this name. `others` are the names that the caller handles itself.
    pub(crate) fn backend(&self, name: &str, others: &[&str]) -> Result<&dyn Backend, Diagnostic> {
        self.find_backend("backend", name, |backend| backend.name(), others)
    }

    fn find_backend(
        &self,
        noun: &str,
        wanted: &str,
        key: fn(&dyn Backend) -> &str,
        others: &[&str],
    ) -> Result<&dyn Backend, Diagnostic> {
        if let Some(backend) = self.backends.iter().find(|backend| key(backend.as_ref()) == wanted) {
            return Ok(backend.as_ref());
        }
        let known: Vec<&str> =
            self.backends.iter().map(|backend| key(backend.as_ref())).chain(others.iter().copied()).collect();
        Err(Diagnostic::error(format!("unknown {noun} `{wanted}`; the choices are {}", known.join(", "))))
    }
}

/// A backend's error, at the export that it names if it does.
pub(crate) fn locate(error: groat_backends::Error, module: &Module) -> Diagnostic {
    let groat_backends::Error::ExportName(name) = &error else { return Diagnostic::error(error) };
    let export = module.functions().find(|(_, function)| function.is_root() && function.name == *name);
    Diagnostic::error(&error).at(module, export.map_or(Loc::UNKNOWN, |(_, function)| function.loc))
}

fn check_debug_info(backend: &dyn Backend, generate: &Generate) -> Result<(), Diagnostic> {
    if generate.debug_info && !backend.has_debug_info() {
        let message = format!("the backend `{}` cannot show source lines to a debugger", backend.name());
        return Err(Diagnostic::error(message).labelled_note("help", "use `--backend c`, or leave `-g` out"));
    }
    Ok(())
}

pub(crate) fn require_main(module: &Module) -> Result<(), Diagnostic> {
    module.main().map(drop).ok_or_else(|| Diagnostic::error("the program has no `main`"))
}

/// Lowers a module, after `monomorphize` if a chosen list of passes has left it generic.
pub(crate) fn lower(module: &Module, options: &LowerOptions) -> Result<Program, Diagnostic> {
    let mut module = Cow::Borrowed(module);
    if module.functions().any(|(_, function)| !function.type_params.is_empty())
        || module.constants().any(|(_, constant)| !constant.type_params.is_empty())
    {
        let run = Pipeline::new(OptLevel::O0).run(module.to_mut());
        run.map_err(|error| error.diagnostic(&module))?;
    }
    groat_passes::lower(&module, options).map_err(Diagnostic::error)
}

fn lower_options(optimize: &Optimize, generate: &Generate) -> LowerOptions {
    let mut options = optimize.lower_options();
    options.count_allocations = generate.stats;
    options.stress_collector = generate.gc_stress;
    options.merge_functions = !generate.debug_info;
    options
}

fn backend_options(optimize: &Optimize, generate: &Generate) -> groat_backends::Options {
    let mut options = groat_backends::Options::default();
    options.debug_info = generate.debug_info;
    options.native_opt_level = generate.native_opt;
    options.threads = optimize.threads;
    (options.one_unit, options.progress) = (generate.one_unit, true);
    options.collector = generate.collector;
    options.c_arguments.clone_from(&generate.c_arguments);
    options
}

fn interpret(module: &Module, args: &[OsString], stats: bool) -> Result<u8, Diagnostic> {
    let host = Host::new().args(args.iter().map(|arg| arg.as_encoded_bytes())).inherit_streams();
    let mut interpreter = Interpreter::new(module, host).map_err(Diagnostic::error)?;
    let (status, message) = ending(interpreter.run_main())?;
    message.into_iter().for_each(output::log);
    if stats {
        let allocations = interpreter.allocations();
        output::log(format!("allocations: {}\nallocated bytes: {}", allocations.objects, allocations.bytes));
    }
    Ok(status)
}

/// The status and the last words that a compiled program would have had, for a run in the interpreter.
pub(crate) fn ending(result: Result<i32, Failure>) -> Result<(u8, Option<String>), Diagnostic> {
    match result {
        Ok(status) => Ok((status as u8, None)),
        Err(Failure::Stream(io::ErrorKind::BrokenPipe)) => Ok((PIPE_CLOSED, None)),
        Err(failure @ Failure::Stream(_)) => Ok((TRAPPED, Some(format!("trap: {failure}")))),
        Err(failure @ (Failure::Trap(_) | Failure::Uncaught(_))) => Ok((TRAPPED, Some(failure.to_string()))),
        Err(failure) => Err(Diagnostic::error(failure)),
    }
}
