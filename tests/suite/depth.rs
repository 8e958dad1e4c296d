//! Long chains of blocks, calls and constants go through every stage on a small stack.

use std::thread;

use groat_backends::{Backend, C, Cranelift};
use groat_bench::Shape;
use groat_ir::host::Host;
use groat_ir::interp;
use groat_passes::{LowerOptions, OptLevel, Pipeline};

/// An unoptimized build would take minutes over the full length, so it has a shorter chain on a shorter stack.
const SCALE: usize = if cfg!(debug_assertions) { 8 } else { 1 };
const LENGTH: usize = 100_000 / SCALE;
const STACK_BYTES: usize = (2 << 20) / SCALE;

fn through_every_stage(shape: Shape) {
    let mut module = groat_ir::link([groat_ir::parse("deep.groat", &shape.program(LENGTH)).unwrap()]).unwrap();
    let lowering = LowerOptions::default();
    let [before, after] = [OptLevel::O0, OptLevel::O2].map(|level| {
        let report = Pipeline::new(level).run(&mut module).unwrap();
        let program = groat_passes::lower(&module, &lowering).unwrap();
        assert!(C.emit(&program, &Default::default()).unwrap().contains("main"));
        if level == OptLevel::O2 {
            assert!(Cranelift.emit(&program, &Default::default()).unwrap().contains("function"));
            groat_passes::explain(&module, &report, &lowering).unwrap();
            assert!(module.to_string().contains("fn @main"));
        }
        let outcome = interp::run(&module, Host::new(), Default::default());
        assert_eq!(outcome.result, Ok(0));
        outcome.stdout
    });
    assert_eq!(before, after);
}

fn check(shape: Shape) {
    thread::Builder::new().stack_size(STACK_BYTES).spawn(move || through_every_stage(shape)).unwrap().join().unwrap();
}

#[test]
fn blocks_in_a_row() {
    check(Shape::Blocks);
}

#[test]
fn a_chain_of_calls() {
    check(Shape::Chain);
}

#[test]
fn a_constant_list() {
    check(Shape::List);
}
