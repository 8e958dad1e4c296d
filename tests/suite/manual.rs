//! The code in the manual is real.

use std::fs;
use std::process::Command;

use groat::Driver;
use groat_passes::{Budgets, OptLevel, Pipeline, Registry};

const TUTORIAL: &str = include_str!("../../docs/tutorial.md");
const SQUARES: &str = "../examples/tutorial/squares.husk";

/// The contents of each fence of a language.
fn fences<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |fence| fence.strip_prefix(language)?.strip_prefix('\n'))
}

/// The output of the tutorial's compiler, then its messages.
fn husk(file: &str, argument: &str) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_husk")).args([file, argument]).output().unwrap();
    assert_eq!(output.status.success(), output.stderr.is_empty());
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn each_recipe_passes_as_a_file_test() {
    let recipes: Vec<_> = fences(include_str!("../../docs/recipes.md"), "groat").collect();
    assert!(!recipes.is_empty());
    for recipe in recipes {
        let file = tempfile::Builder::new().suffix(".groat").tempfile().unwrap();
        fs::write(&file, recipe).unwrap();
        Driver::new().check_file(file.path()).unwrap();
    }
}

#[test]
fn the_tutorial_quotes_its_program() {
    let unindented = |text: &str| text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    for (language, file) in [("rust", "../examples/tutorial/main.rs"), ("lisp", SQUARES)] {
        let source = unindented(&fs::read_to_string(file).unwrap());
        assert!(fences(TUTORIAL, language).count() > 0);
        for fence in fences(TUTORIAL, language) {
            assert!(source.contains(&unindented(fence)), "{file} lacks:\n{fence}");
        }
    }
    assert!(
        include_str!("../../examples/tutorial/prelude.groat").starts_with(fences(TUTORIAL, "groat").next().unwrap())
    );
}

#[test]
fn the_tutorial_runs_as_it_says_and_allocates_nothing() {
    assert_eq!(husk(SQUARES, "1000"), fences(TUTORIAL, "console").next().unwrap().split_once('\n').unwrap().1);
    let mut module = groat_ir::parse("squares.groat", &husk(SQUARES, "ir")).unwrap();
    Pipeline::new(OptLevel::O2).run(&mut module).unwrap();
    let mut insts = module.functions().flat_map(|(_, function)| &function.body).flat_map(|body| body.insts());
    assert!(!insts.any(|inst| inst.op.allocates(inst.args.len())), "{module}");
}

#[test]
fn the_tutorial_language_recurs_and_reports_mistakes() {
    for (source, expected) in [
        ("(let f (fn (k) (if (< k 1) 1 (* k (f (+ k -1)))))) (show (f n))", "120\n"),
        ("(let make (fn (k) (fn () (set k (+ k 1)) k))) (let next (make n)) (next) (show (next))", "7\n"),
        ("(show (try (try (throw 1) (fn (e) (throw (+ e n)))) (fn (e) e)))", "6\n"),
        ("(throw n)", "uncaught exception: Int\n"),
        ("\n  ((fn () 1) 2)", "trap: unwrap of the wrong case at FILE:2:3\n"),
        ("(show (+ n (< n 1)))", "trap: unwrap of the wrong case at FILE:1:7\n"),
        ("(show m)", "error: `m` is not defined\n --> FILE:1:7\n"),
        ("(show 1))", "error: this parenthesis has no partner\n --> FILE:1:9\n"),
    ] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, source).unwrap();
        let path = file.path().to_str().unwrap();
        let printed = husk(path, "5").replace(path, "FILE");
        assert!(printed.starts_with(expected), "{source} gave {printed}");
    }
}

#[test]
fn each_pass_does_what_its_page_shows() {
    let page = include_str!("../../docs/passes.md");
    let examples: Vec<_> = fences(page, "groat").collect();
    for pair in examples.chunks(2) {
        let (passes, after) = pair[1].strip_prefix("// After ").unwrap().split_once('\n').unwrap();
        assert_eq!(Pipeline::parse(passes).unwrap().snapshot(pair[0]).unwrap(), format!("groat 1\n\n{after}"));
    }
    for pass in Registry::new().passes() {
        assert!(page.contains(&format!("\n## {}\n", pass.name())), "{}", pass.name());
    }
    for (name, _) in Budgets::NAMES {
        let default = *Budgets::default().by_name(name).unwrap();
        assert!(page.contains(&format!("| `{name}` | {default} |")), "{name}");
    }
}

#[test]
fn the_readme_shows_the_example_before_and_after() {
    let source = include_str!("../../examples/dct.groat");
    let optimized = Pipeline::new(OptLevel::O2).snapshot(source).unwrap();
    let readme = include_str!("../../README.md");
    let shown: Vec<_> = fences(readme, "text").collect();
    assert!(source.contains(shown[0]) && optimized.contains(shown[1]), "{optimized}");
    let (_, counts) = source.split_once("//@ allocations: ").unwrap();
    let (before, after) = counts.lines().next().unwrap().split_once(" -> ").unwrap();
    assert!([before, after].iter().all(|count| readme.contains(&format!("# allocations: {count}\n"))));
}

#[test]
fn all_ir_in_the_manual_verifies() {
    let docs = fs::read_dir("../docs").unwrap().map(|entry| entry.unwrap().path());
    let top = fs::read_dir("..").unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for path in docs.chain(top).filter(|path| path.extension().is_some_and(|extension| extension == "md")) {
        for fence in fences(&fs::read_to_string(&path).unwrap(), "groat") {
            let module = groat_ir::parse(&path.display().to_string(), fence).unwrap();
            groat_ir::verify(&module).unwrap_or_else(|error| panic!("{error}, in:\n{fence}"));
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn the_example_of_a_file_test_passes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, fences(include_str!("../../docs/testing.md"), "groat").next().unwrap()).unwrap();
    Driver::new().check_file(file.path()).unwrap();
}

#[test]
fn the_reference_names_every_scalar_operation_and_intrinsic() {
    use groat_ir::{BinaryOp, CompareOp, ConvertOp, Intrinsic, MathFn, UnaryOp};
    let names = (UnaryOp::ALL.iter().map(|op| op.name()))
        .chain(BinaryOp::ALL.iter().map(|op| op.name()))
        .chain(CompareOp::ALL.iter().map(|op| op.name()))
        .chain(ConvertOp::ALL.iter().map(|op| op.name()))
        .chain(MathFn::ALL.iter().map(|op| op.name()))
        .chain(Intrinsic::ALL.iter().map(|op| op.name()));
    let page = include_str!("../../docs/ir.md");
    for name in names {
        assert!(page.contains(&format!("`{name}`")) || page.contains(&format!("`{name} ")), "`{name}`");
    }
}
