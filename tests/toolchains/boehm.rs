//! Programs whose collector is Boehm's.

use crate::project::{BACKENDS, Project, fixture};

pub(crate) fn collects_and_sees_both_stacks() {
    let project = Project::new(&[
        ("churn.groat", &fixture("churn.groat")),
        ("print.groat", &fixture("print.groat")),
        ("main.c", &fixture("boehm.c")),
    ]);
    for backend in BACKENDS {
        project.run(&format!("groat build churn.groat --backend {backend} --gc boehm --emit obj -o churn.o"));
        project.run("cc -O2 main.c churn.o -lgc -lm -o main");
        assert_eq!(project.run("main"), "499500 kept small\n");
        assert_eq!(
            project.run(&format!("groat run churn.groat print.groat --backend {backend} --gc boehm")),
            "499500\n"
        );
    }
}

pub(crate) fn takes_a_million_handles_and_outlives_a_library() {
    let project = Project::new(&[("churn.groat", &fixture("churn.groat")), ("main.c", &fixture("handles.c"))]);
    project.run("cc main.c -lgc -ldl -o main");
    for backend in BACKENDS {
        project.run(&format!("groat build churn.groat --backend {backend} --gc boehm --emit obj -o churn.o"));
        project.run("cc -shared churn.o -lgc -lm -o churn.so");
        assert_eq!(project.run("main"), "499500 first\n");
    }
}
