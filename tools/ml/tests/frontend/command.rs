//! The `groat-ml` command.

use std::fs;

use assert_cmd::cargo::cargo_bin_cmd;

#[test]
fn it_prints_ir_that_parses() {
    let run = cargo_bin_cmd!("groat-ml").arg("-").write_stdin("let ( +! ) x' é = x' + é").assert().success();
    let module = groat_ir::parse("out.groat", str::from_utf8(&run.get_output().stdout).unwrap()).unwrap();
    assert_eq!(module.show_loc(module[module.find_function("+!").unwrap()].loc).unwrap(), "<stdin>:1:5");
}

#[test]
fn an_error_quotes_the_source_and_leaves_the_output_alone() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.ml"), "let x = 1\nlet y = x ^ \"\"\n").unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    cargo_bin_cmd!("groat-ml").current_dir(&folder).args(["bad.ml", "-o", "out"]).assert().code(1).stderr(
        "error: this expression has type `int`, but `string` is expected
 --> bad.ml:2:9
  |
2 | let y = x ^ \"\"
  |         ^
",
    );
    assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "old");
}

#[test]
fn the_source_is_not_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("one.ml"), "let x = 1").unwrap();
    cargo_bin_cmd!("groat-ml").current_dir(&folder).args(["one.ml", "-o", "./one.ml"]).assert().code(1);
    assert_eq!(fs::read_to_string(folder.path().join("one.ml")).unwrap(), "let x = 1");
}
