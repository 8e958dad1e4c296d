//! Tests of the frontend alone. The workspace's suite also runs `../programs` through the passes and the backends.

mod command;
mod errors;
mod ir;
mod limits;
mod mutation;
mod running;

use groat_ir::host::Host;
use groat_ir::{Diagnostic, Module, interp};

/// Compiles a program that must be valid, and verifies its IR.
#[track_caller]
fn compile(source: &str) -> Module {
    let module = groat_ml::compile("test.ml", source).unwrap();
    groat_ir::verify(&module).unwrap();
    module
}

/// What a program prints. It must end normally.
#[track_caller]
fn output(source: &str) -> String {
    let outcome = interp::run(&compile(source), Host::new(), Default::default());
    assert_eq!(outcome.result, Ok(0));
    String::from_utf8(outcome.stdout).unwrap()
}

#[track_caller]
fn refusal(source: &str) -> Diagnostic {
    groat_ml::compile("test.ml", source).expect_err(source.get(..200).unwrap_or(source))
}
