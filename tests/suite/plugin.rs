//! A client's pass and backend, from `examples/plugin`, under the driver's commands.

use crate::project::Project;

const PLUGIN: &str = env!("CARGO_BIN_EXE_example-plugin");

const DOUBLING: &str = include_str!("../plugin/double.groat");

#[test]
fn they_run_by_name() {
    let project = Project::new(&[("double.groat", DOUBLING)]);
    assert!(project.run("plugin opt double.groat --passes double-by-adding").contains("add %count, %count"));
    assert!(project.run("plugin opt double.groat --emit llvm").contains("define i32 @main("));
}

#[test]
fn reduce_finds_what_makes_the_pass_fire() {
    let test = format!("'{PLUGIN}' opt \"$1\" --passes double-by-adding --remarks 2>&1 | grep -q doubled");
    let mut reduce = assert_cmd::Command::new(PLUGIN);
    let output = reduce.args(["reduce", "-", "--test", &test]).write_stdin(DOUBLING).unwrap();
    let reduced = String::from_utf8(output.stdout).unwrap();
    assert!(reduced.contains("mul 1, 2") && !reduced.contains("print") && !reduced.contains("arg_count"), "{reduced}");
}
