//! Groat code and C code in one program, through each backend.

use groat_backends::{Collector, runtime_source};

use crate::project::{BACKENDS, Project, fixture};

#[test]
fn the_example_library_links() {
    let library = include_str!("../../examples/c-library/geometry.groat");
    let project =
        Project::new(&[("geometry.groat", library), ("main.c", include_str!("../../examples/c-library/main.c"))]);
    for backend in BACKENDS {
        project.run(&format!("groat build geometry.groat --backend {backend} --gc-stress --emit obj -o geometry.o"));
        project.run("cc -std=c99 -Wall -Wextra -pedantic main.c geometry.o -lm -o main");
        assert_eq!(project.run("main"), "2\n18\nuncaught exception: Negative\n");
    }
}

#[test]
fn calls_follow_the_c_abi() {
    let project = Project::new(&[("abi.groat", &fixture("abi.groat")), ("abi.c", &fixture("abi.c"))]);
    project.run("cc -O2 -c abi.c");
    project.run("ar rc libabi.a abi.o");
    for (backend, inputs) in [("c", "abi.o"), ("cranelift", "abi.c"), ("cranelift", "-L . -l abi")] {
        project.run(&format!("groat build abi.groat {inputs} --backend {backend} --gc-stress -o abi"));
        assert_eq!(project.fail("abi", 2), fixture("abi.out"), "{backend}");
    }
    assert_eq!(project.fail("groat run abi.groat abi.o -O0 --backend cranelift", 2), fixture("abi.out"));
}

#[test]
fn a_missing_extern_is_named_and_leaves_the_output_whole() {
    let text = "extern io fn @nowhere() fn @main() { call @nowhere()\n return }";
    let project = Project::new(&[("a.groat", text), ("out", "before")]);
    for backend in BACKENDS {
        assert!(project.fail(&format!("groat build a.groat --backend {backend} -o out"), 1).contains("nowhere"));
        assert_eq!(project.read("out").unwrap(), "before");
    }
}

#[test]
fn an_aggregate_by_value_is_refused() {
    let project = Project::new(&[("a.groat", "export fn @three() -> (i64, i64, i64) { return (1, 2, 3) }")]);
    assert!(project.fail("groat build a.groat --backend cranelift --emit obj -o a.o", 1).contains("@three"));
    assert!(project.read("a.o").is_none());
}

#[test]
fn several_libraries_keep_their_own_state() {
    let library = |name: &str| {
        format!(
            "global @last: slice<i8> = \"{name}\"
             export fn @{name}(%new: slice<i8>) -> slice<i8> {{
               %old = get_global @last
               set_global @last, %new
               return %old
             }}"
        )
    };
    let main = r#"
        #include <stdio.h>
        #include "one.h"
        #include "two-b.h"
        #include "three.h"
        #define SWAP(library, export, text) do { \
          size_t length; \
          groat_handle *lent = library##_make_string(text, 1), *old = export(lent), *kept = library##_keep(old); \
          library##_release(lent), library##_release(old), library##_release(library##_make_string("?", 1)); \
          const char *bytes = (const char *)library##_elements(kept, &length); \
          printf("%.*s ", (int)length, bytes); \
        } while (0)
        int main(void) {
          for (int i = 0; i < 2; i++) {
            SWAP(groat_one, first, "a");
            SWAP(groat_two_b, groat_export_double, "b");
            SWAP(groat_three, groat_export_class, "c");
          }
        }"#;
    let (one, two, three) = (library("first"), library("double"), library("class"));
    let project = Project::new(&[("1.groat", &one), ("2.groat", &two), ("3.groat", &three), ("main.c", main)]);
    project.run("groat build 1.groat --gc-stress --emit obj --backend cranelift -o one.o");
    project.run("groat build 2.groat --gc-stress --emit obj --backend c -o two-b.o");
    project.run("groat build 3.groat --gc-stress --emit obj --backend cranelift -o three.o");
    project.run("cc -Wall -Wextra main.c one.o two-b.o three.o -lm -o main");
    assert_eq!(project.run("main"), "first double class a b c ");
}

#[test]
fn a_header_that_groat_did_not_write_is_kept() {
    let project = Project::new(&[("a.groat", "export fn @f() { return }"), ("a.h", "int mine;")]);
    assert!(project.fail("groat build a.groat --emit obj -o a.o", 1).contains("`a.h`"));
    assert_eq!(project.read("a.h").unwrap(), "int mine;");
}

#[test]
fn a_missing_boehm_says_what_to_install() {
    let source = runtime_source(Collector::Boehm).replace("<gc.h>", "<absent/gc.h>");
    let message = Project::new(&[("runtime.c", &source)]).fail("cc -E runtime.c -o runtime.i", 1);
    assert!(message.contains("install libgc-dev"), "{message}");
}

#[test]
fn a_custom_collector_gets_every_allocation() {
    let project = Project::new(&[
        ("churn.groat", &fixture("churn.groat")),
        ("print.groat", &fixture("print.groat")),
        ("gc.c", &fixture("custom.c")),
    ]);
    for backend in BACKENDS {
        project.run(&format!("groat build churn.groat print.groat gc.c --backend {backend} --gc custom -o churn"));
        assert_eq!(project.fail("churn", 2), "5000 objects, with roots\ntrap: out of memory\n");
    }
    assert!(
        project
            .fail("groat run churn.groat print.groat --backend cranelift --gc custom", 1)
            .contains("groat_gc_allocate")
    );
}
