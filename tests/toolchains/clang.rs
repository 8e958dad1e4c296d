//! What only clang shows.

use crate::project::{BACKENDS, Project, fixture};

/// gcc's code widens a narrow argument again, so it would not notice.
pub(crate) fn gets_narrow_arguments_widened() {
    let project = Project::new(&[("abi.groat", &fixture("abi.groat")), ("abi.c", &fixture("abi.c"))]);
    project.run("clang-19 -O2 -c abi.c");
    for backend in BACKENDS {
        assert_eq!(project.fail(&format!("groat run abi.groat abi.o --backend {backend}"), 2), fixture("abi.out"));
    }
}

pub(crate) fn reads_a_header_as_cpp() {
    let main = "#include \"a.h\"\nint main() { groat_export_class(); return groat_a_exception() != nullptr; }";
    let project = Project::new(&[("a.groat", "export fn @class() { return }"), ("main.cc", main)]);
    project.run("groat build a.groat --backend cranelift --emit obj -o a.o");
    project.run("clang-19 -Wall main.cc a.o -lm -o main");
    project.run("main");
}

pub(crate) fn builds_the_plugins_code() {
    let project = Project::new(&[("double.groat", include_str!("../plugin/double.groat"))]);
    assert_eq!(project.run("plugin test double.groat"), "1 passed, 0 failed\n");
}

/// Only clang's run has the macro `__clang__`, by which a header on `CPATH` makes it fail.
pub(crate) fn compiles_file_tests_too() {
    let header = "#ifdef __clang__\n#error this is clang\n#endif\n#include_next <setjmp.h>\n";
    let project = Project::new(&[("a.groat", "//@ backends: c\nfn @main() { return }"), ("setjmp.h", header)]);
    let report = project.fail("CPATH=. groat test a.groat", 1);
    assert!(report.contains("this is clang") && report.contains("--backend c` and `CC=clang"), "{report}");
}
