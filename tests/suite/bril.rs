//! The Bril kernels, from their source through the passes to the executors.

use std::fs;

use groat::Driver;
use groat_bril::Values;
use groat_ir::host::Host;
use groat_ir::{Module, interp};
use groat_passes::{OptLevel, Pipeline};

fn compile(kernel: &str, values: Values) -> Module {
    let path = format!("../tools/bench/kernels/{kernel}/{kernel}.bril");
    groat_bril::compile(&path, &fs::read_to_string(&path).unwrap(), values).unwrap()
}

/// Checks the kernel's output everywhere, and that `-O2` leaves only the `objects` that raw code needs.
fn check(kernel: &str, size: &str, expected: &str, objects: u64) {
    for (values, stages) in
        [(Values::Raw, "//@ opt: 2"), (Values::Boxed, "//@ opt: 0 2"), (Values::Dyn, "//@ dyn: all")]
    {
        let mut module = compile(kernel, values);
        let file = tempfile::Builder::new().suffix(".groat").tempfile().unwrap();
        fs::write(&file, format!("{stages}\n//@ args: {size}\n//@ stdout: {expected}\n{module}")).unwrap();
        Driver::new().check_file(file.path()).unwrap();

        Pipeline::new(OptLevel::O2).run(&mut module).unwrap();
        let allocations = interp::run(&module, Host::new().args([size]), Default::default()).allocations;
        assert!(allocations.objects <= objects, "{values:?}: {allocations:?}");
    }
}

/// The argument, and the result's digits.
const STRINGS: u64 = 2;

#[test]
fn fib() {
    check("fib", "15", "610", STRINGS);
}

#[test]
fn primes() {
    check("primes", "1000", "168", STRINGS);
}

#[test]
fn leibniz() {
    check("leibniz", "3", "3.46666666666666679", STRINGS);
}

#[test]
fn mandelbrot() {
    check("mandelbrot", "30", include_str!("../../tools/bench/kernels/mandelbrot/mandelbrot.out").trim(), STRINGS);
}

#[test]
fn matmul() {
    // Each of three matrices has its rows, the array of those, and an empty array for that one to start with.
    check("matmul", "20", "48040.00000000000000000", STRINGS + 3 * (20 + 2));
}
