//! A stream that fails ends the program, and one that is interrupted does not.

use crate::project::{BACKENDS, DRIVER, Project, fixture};

const FAILED: &str = "trap: cannot use a standard stream: ";

/// Does what its number of arguments chooses.
const PROGRAM: &str = r#"
fn @main() {
  %choice = arg_count
  switch %choice { 0 => short, 1 => endless, 2 => exiting, 3 => reading, _ => complaining }
short:
  print "y"
  return
endless:
  print "y"
  jump endless
exiting:
  print "y"
  exit 0i32
  return
reading:
  %byte = read_byte
  return
complaining:
  print_error "y"
  return
}"#;

/// Runs a line of the shell, and gives all that it prints.
fn shell(project: &Project, line: &str) -> String {
    std::fs::write(project.path("line.sh"), format!("exec 2>&1\n{line}")).unwrap();
    project.run("sh line.sh")
}

#[track_caller]
fn assert_failed(printed: &str) {
    let lines: Vec<_> = printed.lines().collect();
    assert!(matches!(lines[..], [message, "2"] if message.starts_with(FAILED)), "{printed}");
}

#[test]
fn a_failed_stream_is_a_trap() {
    let project = Project::new(&[("a.groat", PROGRAM)]);
    project.run("groat build a.groat --backend c -o c");
    project.run("groat build a.groat --backend cranelift -o cranelift");
    let [interp, jit] = ["interp", "cranelift"].map(|backend| format!("'{DRIVER}' run a.groat --backend {backend} --"));
    for command in ["./c", "./cranelift", &interp, &jit] {
        for rest in ["> /dev/full", "1 > /dev/full", "1 2 > /dev/full", "1 2 3 < ."] {
            assert_failed(&shell(&project, &format!("{command} {rest}; echo $?")));
        }
        assert_eq!(shell(&project, &format!("{command} 1 2 3 4 2> /dev/full; echo $?")), "2\n");
    }
    for command in BACKENDS {
        assert_failed(&shell(&project, &format!("trap '' PIPE; (./{command} 1; echo $? >&2) | true")));
    }
}

#[test]
fn the_driver_reports_output_that_is_lost() {
    let project = Project::new(&[("a.groat", PROGRAM)]);
    for words in ["opt a.groat", "explain a.groat", "--help", "completions bash"] {
        let printed = shell(&project, &format!("'{DRIVER}' {words} > /dev/full; echo $?"));
        assert!(
            printed.starts_with("error: cannot write to standard output") && printed.ends_with("\n1\n"),
            "{printed}"
        );
    }
}

#[test]
fn an_interrupted_call_is_tried_again() {
    let text = r#"
        extern io fn @pester()
        fn @main() {
          call @pester()
          %byte = read_byte
          %count = mul %byte, 250
          jump test(%count)
        test(%left: i64):
          %more = sgt %left, 0
          branch %more, step, done
        step:
          print "0123456789"
          %less = sub %left, 1
          jump test(%less)
        done:
          return
        }"#;
    let project = Project::new(&[("a.groat", text), ("pester.c", &fixture("interrupts.c"))]);
    for backend in BACKENDS {
        assert_eq!(project.run(&format!("groat run a.groat pester.c --backend {backend}")), "300000\n");
    }
}
