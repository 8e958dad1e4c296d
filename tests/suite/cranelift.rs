//! What the Cranelift backend promises beyond the file tests, which all run on it.

use std::num::NonZeroUsize;

use groat_backends::{Artifact, Backend, Cranelift, Jit, JitOptions, Options};
use groat_ir::MathFn;
use groat_ir::host::{Export, Failure, Host};
use groat_passes::lowered::Program;
use groat_passes::{LowerOptions, Pipeline, lower};

use crate::project::Project;

fn lowered(text: &str) -> Program {
    lower(&groat_ir::parse("test.groat", text).unwrap(), &LowerOptions::default()).unwrap()
}

#[test]
fn clif_has_tail_calls_and_inline_allocation() {
    let program = lowered(
        "fn @wrap(%n: i64) -> box<i64> { %boxed = box %n\n return %boxed }
         fn @next(%n: i64) -> box<i64> { %next = add %n, 1\n tail call @wrap(%next) }
         export fn @first() -> box<i64> { tail call @next(1) }",
    );
    let text = Cranelift.emit(&program, &Options::default()).unwrap();
    let function = |name| text.split("; @").find(|function| function.starts_with(name)).unwrap();
    assert!(function("next\n").contains("return_call fn0"), "{text}");
    let (fast, slow) = function("wrap\n").split_once(" cold:").unwrap();
    assert!(!fast.contains("call fn") && slow.contains("call fn"), "{text}");
}

#[test]
fn an_object_is_the_same_for_any_number_of_threads() {
    let function = |i: usize| {
        let steps: String = (0..i % 40).map(|step| format!("%{} = mul %{step}, %0\n", step + 1)).collect();
        format!("export fn @f{i}(%0: i64) -> box<i64> {{ {steps} %boxed = box %{}\n return %boxed }}\n", i % 40)
    };
    let program = lowered(&(0..120).map(function).collect::<String>());
    let directory = tempfile::tempdir().unwrap();
    let [first, others @ ..] = [1, 2, 4].map(|threads| {
        let mut options = Options::default();
        options.threads = NonZeroUsize::new(threads);
        let object = directory.path().join(format!("{threads}.o"));
        Cranelift.build(&program, &options, Artifact::Object, &object).unwrap();
        std::fs::read(object).unwrap()
    });
    assert!(others.iter().all(|other| *other == first));
}

#[test]
fn a_frame_larger_than_a_page_overflows_cleanly() {
    let each = |line: fn(usize) -> String| (1..=700).map(line).collect::<String>();
    let text = format!(
        "export fn @deep(%n: i64) -> i64 {{
           %last = eq %n, 0
           branch %last, bottom, deeper
         bottom:
           return 0
         deeper:
           {}
           %next = sub %n, 1
           %sum0 = call @deep(%next)
           {}
           return %sum700
         }}",
        each(|i| format!("%live{i} = arg_count\n")),
        each(|i| format!("%sum{i} = add %sum{}, %live{i}\n", i - 1)),
    );
    let mut options = JitOptions::default();
    (options.pipeline, options.lower.stack_bytes) = (Pipeline::empty(), 4 << 20);
    let module = groat_ir::parse("deep.groat", &text).unwrap();
    let mut jit = Jit::with_options(module, Host::new().args(["one"]), &options).unwrap();
    let deep = Export::<(i64,), i64>::find(&jit, "deep").unwrap();
    assert_eq!(deep.call(&mut jit, (-1,)), Err(Failure::trap("stack overflow")));
    assert_eq!(deep.call(&mut jit, (3,)), Ok(2100));
}

/// Rust's own `cbrt` rounds about half of these the other way.
#[test]
fn every_executor_has_the_same_libm() {
    let calls = MathFn::ALL.iter().enumerate().map(|(i, function)| {
        let operands = ["%x", "%x, 0.7"][function.arity() - 1];
        format!("%{i} = {} {operands}\n %text{i} = format_exponent %{i}, 17\n print %text{i}\n", function.name())
    });
    let text = format!(
        "fn @main() {{
           jump loop(0.01)
         loop(%x: f64):
           {}
           %next = fadd %x, 0.037
           %again = flt %next, 3.0
           branch %again, loop(%next), done
         done:
           return
         }}",
        calls.collect::<String>()
    );
    let project = Project::new(&[("libm.groat", &text)]);
    let [c, jit, interpreter] = ["c", "cranelift", "interp"]
        .map(|backend| project.run(&format!("groat run libm.groat --backend {backend} --native-opt 0")));
    assert!(c.len() > 1000 && c == jit && c == interpreter);
}
