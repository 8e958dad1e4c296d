//! What `explain` says of whole programs at `-O2`.

use std::fs;
use std::path::Path;

use groat_ir::Module;
use groat_passes::{Allocation, LowerOptions, OptLevel, Pipeline, Reason, explain};

fn explained(mut module: Module) -> Option<(Module, Vec<Allocation>)> {
    let report = Pipeline::new(OptLevel::O2).run(&mut module).ok()?;
    let allocations = explain(&module, &report, &LowerOptions::default()).ok()?;
    Some((module, allocations))
}

fn kernel(name: &str) -> (String, Vec<Allocation>) {
    let source = fs::read_to_string(format!("../tools/bench/kernels/{name}/{name}.ml")).unwrap();
    let (_, mut allocations) = explained(groat_ml::compile(name, &source).unwrap()).unwrap();
    allocations.retain(|allocation| allocation.in_loop);
    (source, allocations)
}

#[test]
fn trees_allocates_its_nodes_because_their_type_is_recursive() {
    let (source, allocations) = kernel("trees");
    let [node] = &allocations[..] else { panic!("{allocations:?}") };
    let line = source.lines().nth(node.loc.line() as usize - 1).unwrap();
    assert!(line[node.loc.column() as usize - 1..].starts_with("Node ("), "{line}");
    assert!(node.reason == Reason::RecursiveType && node.message.contains("`tree`"), "{node:?}");
}

#[test]
fn allocation_free_kernels_have_nothing_in_a_loop() {
    for name in ["dct", "fib", "leibniz", "mandelbrot", "primes", "state", "streams", "thunks"] {
        assert_eq!(kernel(name).1, [], "{name}");
    }
}

/// These reasons say only that no pass acted, so a pass must say why.
fn needs_a_remark(reason: Reason) -> bool {
    matches!(reason, Reason::Crosses | Reason::Forced | Reason::Local | Reason::Unused)
}

#[test]
fn every_allocation_in_a_test_program_has_a_specific_reason() {
    let mut count = 0;
    for path in groat::test_files(Path::new("files")).unwrap() {
        let text = fs::read_to_string(&path).unwrap();
        let links =
            text.lines().filter_map(|line| line.strip_prefix("//@ link: ")).map(|link| path.with_file_name(link));
        let parse = |path: &Path| groat_ir::parse(&path.display().to_string(), &fs::read_to_string(path).unwrap());
        let modules: Result<Vec<Module>, _> =
            [path.clone()].into_iter().chain(links).map(|path| parse(&path)).collect();
        // Some files test errors, and some are parts of other programs.
        let Some((module, allocations)) = modules.and_then(groat_ir::link).ok().and_then(explained) else { continue };
        for allocation in &allocations {
            let is_vague = needs_a_remark(allocation.reason) && allocation.remarks.is_empty();
            assert!(!is_vague, "{:?}: {:#?}", module.show_loc(allocation.loc), allocation.details(&module));
        }
        count += allocations.len();
    }
    assert!(count > 100, "{count}");
}
