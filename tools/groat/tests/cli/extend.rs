//! A client's own passes and backends get every command.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use groat::Driver;
use groat_backends::{Artifact, Backend, Options};
use groat_ir::{Module, Terminator};
use groat_passes::lowered::Program;
use groat_passes::{Context, Error, Pass};

use crate::{Folder, assert_has};

/// A wrong pass, which makes `main` return this many copies of the status 3.
struct Returns(usize);

impl Pass for Returns {
    fn name(&self) -> &str {
        "returns"
    }

    fn run(&self, module: &mut Module, _: &mut Context) -> Result<bool, Error> {
        let (main, three) = (module.main().unwrap(), module.literal(3i32));
        let body = module[main].body.as_mut().unwrap();
        body[groat_ir::Block::ENTRY].terminator = Terminator::Return(vec![three.into(); self.0].into());
        Ok(true)
    }
}

/// A backend whose text is the lowered program, and whose programs all have the status 5.
struct Listing;

impl Backend for Listing {
    fn name(&self) -> &str {
        "listing"
    }

    fn emit(&self, program: &Program, _: &Options) -> Result<String, groat_backends::Error> {
        Ok(format!("listing of {program}"))
    }

    fn build(&self, _: &Program, _: &Options, _: Artifact, _: &Path) -> Result<(), groat_backends::Error> {
        Err(groat_backends::Error::Other("a listing cannot be built".into()))
    }

    fn run(&self, _: &Program, _: &Options, _: &[OsString]) -> Result<i32, groat_backends::Error> {
        Ok(5)
    }
}

const MAIN: &str = "//@ passes: returns\n//@ backends: interp\nfn @main() -> i32 { return 0i32 }";

#[test]
fn a_registered_pass_and_backend_can_be_named() {
    let folder = Folder::with(&[("a.groat", MAIN)]);
    let (input, output) = (folder.path("a.groat"), folder.path("out"));
    let (input, output) = (input.to_str().unwrap(), output.to_str().unwrap());
    let driver = Driver::new().with_pass(Returns(1)).with_backend(Listing);
    assert_eq!(driver.run(["tool", "run", input, "--passes", "returns", "--backend", "interp"]), ExitCode::from(3));
    assert_eq!(driver.run(["tool", "run", input, "--backend", "listing"]), ExitCode::from(5));
    assert_eq!(driver.run(["tool", "opt", input, "--emit", "listing", "-o", output]), ExitCode::SUCCESS);
    assert_has(&folder.read("out"), &["listing of "]);
}

#[test]
fn a_file_test_catches_a_wrong_pass_or_backend() {
    let folder = Folder::with(&[("a.groat", MAIN), ("b.groat", "//@ backends: listing\nfn @main() { return }")]);
    let fault = |driver: Driver, name| driver.check_file(&folder.path(name)).unwrap_err().to_string();
    assert_has(&fault(Driver::new().with_pass(Returns(1)), "a.groat"), &["does not behave as the unoptimized program"]);
    assert_has(&fault(Driver::new().with_pass(Returns(2)), "a.groat"), &["the pass `returns` left invalid IR"]);
    assert_has(&fault(Driver::new().with_backend(Listing), "b.groat"), &["a listing cannot be built"]);
}
