//! OCaml programs, from their source through the passes to every executor.

use std::fs;
use std::path::{Path, PathBuf};

use groat::Driver;
use groat_ir::host::Host;
use groat_ir::{Module, Printer, interp};
use groat_passes::{OptLevel, Pipeline};

const KERNELS: &str = "../tools/bench/kernels";

fn compile(source: &Path) -> Module {
    groat_ml::compile(&source.to_string_lossy(), &fs::read_to_string(source).unwrap()).unwrap()
}

/// Checks a program against the `.out` beside it, as a file test with these directives.
fn check(source: &Path, directives: &str) {
    let expected = fs::read_to_string(source.with_extension("out")).unwrap();
    let stdout: String = expected.lines().map(|line| format!("//@ stdout: {line}\n")).collect();
    let file = tempfile::Builder::new().suffix(".groat").tempfile().unwrap();
    fs::write(&file, format!("{directives}\n{stdout}{}", Printer::new(&compile(source)).locations(true))).unwrap();
    Driver::new().check_file(file.path()).unwrap();
}

/// A kernel's source and its small size.
fn kernel(name: &str) -> (PathBuf, u64) {
    let sizes = fs::read_to_string(Path::new(KERNELS).join("sizes.tsv")).unwrap();
    let row = sizes.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('\t')).unwrap();
    (Path::new(KERNELS).join(name).join(name).with_extension("ml"), row.split('\t').next().unwrap().parse().unwrap())
}

/// Defines a module with a test for each name.
macro_rules! tests {
    ($(#[$doc:meta])* $module:ident: $check:expr; $($name:ident)*) => {
        $(#[$doc])*
        mod $module {
            use super::*;
            $(
                #[test]
                fn $name() {
                    $check(stringify!($name));
                }
            )*
        }
    };
}

fn check_feature(name: &str) {
    let source = Path::new("../tools/ml/tests/programs").join(name).with_extension("ml");
    check(&source, "//@ opt: 2");
}

fn check_kernel(name: &str) {
    let (source, size) = kernel(name);
    check(&source, &format!("//@ opt: 0 2\n//@ args: {size}"));
}

fn check_style(name: &str) {
    let (source, size) = kernel(name);
    check(&source, &format!("//@ opt: 2\n//@ args: {size}"));
}

fn check_flat(name: &str) {
    let (source, size) = kernel(name);
    let mut module = compile(&source);
    Pipeline::new(OptLevel::O2).run(&mut module).unwrap();
    let [small, large] = [size, size + size / 4].map(|size| {
        let outcome = interp::run(&module, Host::new().args([size.to_string()]), Default::default());
        assert_eq!(outcome.result, Ok(0));
        outcome.allocations.objects
    });
    assert_eq!(small, large);
}

tests! {
    /// Each `.out` is what `ocamlopt` 5.3 prints.
    features: check_feature;
    compare corners cycles exceptions functions library order patterns text types
}

tests! {
    kernels: check_kernel;
    dct eval fib leibniz mandelbrot matmul nbody primes sort state streams thunks trees
}

tests! {
    styles: check_style;
    continuations duals generators ledger lenses monoids parsers sequences triples
}

tests! {
    /// At `-O2`, a larger size allocates no more.
    flat: check_flat;
    dct fib leibniz mandelbrot primes state streams eval thunks
    continuations duals generators ledger lenses monoids sequences triples
}
