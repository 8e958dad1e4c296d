//! A client's names never capture Groat's own.

use groat_backends::{Backend, C, Collector, Error, Jit, Options, runtime_source};
use groat_ir::host::{Capture, Guest, Host};

use crate::project::{BACKENDS, Project};

/// Prints `1024.0 2.0`, by way of `libm` and much of the runtime.
const MAIN: &str = r#"
fn @main() {
  %count = arg_count
  %more = add %count, 2
  %two = stof %more to f64
  %power = pow %two, 10.0
  %root = sqrt %power
  %ratio = fdiv %root, 15.0
  %whole = floor %ratio
  %first = format_fixed %power, 1
  %second = format_fixed %whole, 1
  print %first
  print " "
  print %second
  return
}"#;

const TAKEN: [&str; 9] = ["pow", "floor", "malloc", "calloc", "memcpy", "mmap", "snprintf", "stdout", "_start"];

fn exports(names: &[&str]) -> String {
    names.iter().map(|name| format!("export fn @{name}() -> i32 {{ return 7i32 }}\n")).collect()
}

#[test]
fn an_export_may_have_any_name_where_nothing_links_to_it() {
    let text = exports(&TAKEN) + &exports(&["data_settings", "fn_main", "environ", "data_start"]) + MAIN;
    let project = Project::new(&[("a.groat", &text)]);
    for backend in BACKENDS {
        assert_eq!(project.run(&format!("groat run a.groat --backend {backend}")), "1024.0 2.0");
        project.run(&format!("groat build a.groat -O0 --backend {backend} -o a"));
        assert_eq!(project.run("a"), "1024.0 2.0");
    }
    let output = Capture::new();
    let mut jit = Jit::new(groat_ir::parse("a.groat", &text).unwrap(), Host::new().stdout(output.clone())).unwrap();
    assert_eq!((jit.run_main(), &*output.take_text()), (Ok(0), "1024.0 2.0"));
    for name in TAKEN {
        assert_eq!(jit.call(name, &[]), Ok(Some(7i32.into())));
    }
}

#[test]
fn emitted_c_that_is_a_whole_program_keeps_its_library() {
    let project = Project::new(&[("a.groat", &(exports(&TAKEN) + MAIN))]);
    project.run("groat opt a.groat --emit c -o a.c");
    project.run("cc a.c -lm -o a");
    assert_eq!(project.run("a"), "1024.0 2.0");
}

#[test]
fn a_name_that_c_would_see_twice_is_refused() {
    let calls_out = "extern io fn @other()\nexport fn @go() { call @other()\n return }";
    for (name, flags) in [("pow", "--emit obj"), ("free", "other.c"), ("read", "--emit obj --gc boehm")] {
        let project = Project::new(&[("a.groat", &(exports(&[name]) + calls_out + MAIN)), ("out", "before")]);
        for backend in BACKENDS {
            let message = project.fail(&format!("groat build a.groat {flags} --backend {backend} -o out"), 1);
            assert!(
                message.contains(&format!("`@{name}` would replace")) && message.contains("a.groat:1:"),
                "{message}"
            );
            assert_eq!(project.read("out").unwrap(), "before");
        }
    }
}

#[test]
fn any_other_name_of_the_c_library_is_the_clients() {
    let main =
        "int pow(void), read(void), data_settings(void);\nint main(void) { return pow() + read() + data_settings(); }";
    let project = Project::new(&[("a.groat", &exports(&["pow", "read", "data_settings"])), ("main.c", main)]);
    for backend in BACKENDS {
        project.run(&format!("groat build a.groat --backend {backend} --emit obj -o a.o"));
        project.run("cc -fno-builtin main.c a.o -lm -o main");
        project.fail("main", 21);
    }
}

#[test]
fn every_symbol_that_the_runtime_uses_is_refused() {
    let project = Project::new(&[("runtime.c", &runtime_source(Collector::Builtin))]);
    for flags in ["-O0", "-O2 -fPIC -fstack-protector-all -D_FORTIFY_SOURCE=2"] {
        project.run(&format!("cc {flags} -c runtime.c"));
        let symbols = project.run("nm --undefined-only runtime.o");
        let is_accepted = |name: &&str| {
            let module = groat_ir::parse("a.groat", &exports(&[name])).unwrap();
            let program = groat_passes::lower(&module, &Default::default()).unwrap();
            !matches!(C.emit(&program, &Options::default()), Err(Error::ExportName(_)))
        };
        let accepted: Vec<_> =
            symbols.lines().flat_map(|line| line.split(' ').next_back()).filter(is_accepted).collect();
        assert!(symbols.contains("mmap") && accepted.is_empty(), "add {accepted:?} to symbols.txt");
    }
}
