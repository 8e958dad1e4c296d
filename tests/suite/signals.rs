//! A library leaves its C host's signals and memory as it found them. The scenes are in `faults.c`.

use std::os::unix::process::ExitStatusExt;

use groat_backends::{Artifact, Backend, C, Cranelift, Options};
use groat_passes::LowerOptions;

use crate::project::{Project, fixture};

const SIGSEGV: i32 = 11;

fn check(backend: &dyn Backend) {
    let project = Project::new(&[("faults.c", &fixture("faults.c"))]);
    let module = groat_ir::parse("deep.groat", &fixture("deep.groat")).unwrap();
    for (name, stack_bytes) in [("a", 0), ("large", 64 << 20)] {
        let mut options = LowerOptions::default();
        options.stack_bytes = stack_bytes;
        let program = groat_passes::lower(&module, &options).unwrap();
        backend.build(&program, &Options::default(), Artifact::Object, &project.path("library.o")).unwrap();
        project.run(&format!("cc -shared library.o -lm -o {name}.so"));
    }
    project.run("cp a.so b.so");
    project.run("cc faults.c -ldl -pthread -o faults");
    for scene in ["shrink", "interleave", "block", "ignore", "reload"] {
        project.run(&format!("faults {scene}"));
    }
    let once = project.attempt("prlimit --core=0 ./faults once");
    assert_eq!((once.status.signal(), &*once.stdout), (Some(SIGSEGV), &b"survived\n"[..]), "{once:?}");
}

#[test]
fn a_library_through_c_spares_its_host() {
    check(&C);
}

#[test]
fn a_library_through_cranelift_spares_its_host() {
    check(&Cranelift);
}
