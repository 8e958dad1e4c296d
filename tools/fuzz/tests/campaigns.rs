//! Runs `groat-fuzz`: a quick seeded slice, and programs on which it must fail.

use std::process::Command;

use groat_passes::Registry;

/// Whether the tool succeeded, and what it printed.
fn fuzz(words: &str, input: Option<&str>) -> (bool, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_groat-fuzz"));
    command.args(words.split(' '));
    if let Some(text) = input {
        std::fs::write(&file, text).unwrap();
        command.arg("--input").arg(file.path());
    }
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn generated_programs_agree_in_the_jit_and_in_batches_of_c() {
    let (agreed, report) = fuzz("--seed 50 --programs 28 --shrink-seconds 20", None);
    assert!(agreed && report.contains("runs on: c 2") && report.contains("--gc-stress"), "{report}");
}

#[test]
fn generated_programs_agree_and_give_each_pass_work() {
    let (agreed, report) = fuzz("--seed 0 --programs 160 --executors interp --shrink-seconds 20", None);
    assert!(agreed && report.contains("160 programs from seed 0"), "{report}");
    let fired = report.lines().find(|line| line.starts_with("pipelines changed by")).unwrap();
    for pass in Registry::new().passes() {
        assert!(fired.contains(&format!(" {} ", pass.name())), "{} never fired: {report}", pass.name());
    }
}

#[test]
fn generated_programs_agree_as_executables() {
    let (agreed, report) = fuzz("--seed 100 --programs 3 --executors c,cranelift --shrink-seconds 0", None);
    assert!(agreed && report.contains("runs on: c 3, cranelift 3"), "{report}");
}

#[test]
fn no_parser_panics_on_damaged_text() {
    let kernel = |name| format!(" --input ../bench/kernels/{name}");
    for input in [String::new(), kernel("matmul/matmul.bril"), kernel("eval/eval.ml")] {
        let (agreed, report) = fuzz(&format!("--damage --seed 0 --programs 40{input}"), None);
        assert!(agreed && report.contains("refused") && report.contains("still valid"), "{report}");
    }
}

#[test]
fn a_seed_decides_its_program() {
    let [first, again, other] = [1, 1, 2].map(|seed| fuzz(&format!("--seed {seed} --print"), None).1);
    assert!(first.contains("fn @main") && first == again && first != other);
}

#[test]
fn a_failure_is_reported_with_its_seed_and_shrunk() {
    let text = "
        fn @main() {
          print \"before\"
          %count = arg_count
          %array = new_array %count, 2.5
          %sum = add %count, 7
          %element = unchecked load %array, %sum
          %text = format_fixed %element, 1
          print %text
          return
        }";
    let (agreed, report) = fuzz("--seed 5 --programs 1", Some(text));
    assert!(!agreed && report.contains("// seed 5: undefined behaviour"), "{report}");
    assert!(report.contains("unchecked load") && !report.contains("print") && !report.contains("add"), "{report}");
}

#[test]
fn a_failure_in_a_batch_is_repeated_alone() {
    let text = "
        fn @main() {
          %count = arg_count
          %zeros = ctz %count
          %text = format_int %zeros
          print %text
          return
        }";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_groat-fuzz"));
    command.args("--seed 0 --programs 3 --shrink-seconds 0 --executors c --input".split(' ')).arg(file.path());
    let output = command.args(["--compilers", "cc -include tests/wrong_ctz.h"]).output().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    assert!(report.contains("// seed 0: wrong behaviour in") && report.contains("CC='cc -include"), "{report}");
}

#[test]
fn bad_input_is_named() {
    let (agreed, report) = fuzz("--programs 1", Some("fn @main() { jump nowhere }"));
    assert!(!agreed && report.starts_with("error: ") && report.contains("nowhere"), "{report}");
}
