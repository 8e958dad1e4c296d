//! `main` may run many times on one instance, even from inside itself, and gives the same results at every level.

use groat_backends::{Jit, JitOptions};
use groat_ir::host::{Failure, Guest, Host};
use groat_ir::interp::Interpreter;
use groat_passes::{OptLevel, Pipeline};

/// Runs `main` again and again. `None` stands for a trap.
fn check(text: &str, expected: &[Option<i32>]) {
    let original = groat_ir::parse("entries.groat", text).unwrap();
    let host = || Host::new().function("again", |guest, ()| guest.run_main());
    let run = |guest: &mut dyn Guest| match guest.run_main() {
        Err(Failure::Trap(_)) => None,
        status => Some(status.unwrap()),
    };
    for level in [OptLevel::O0, OptLevel::O1, OptLevel::O2] {
        let (mut module, mut options) = (original.clone(), JitOptions::default());
        options.pipeline = Pipeline::new(level);
        options.pipeline.run(&mut module).unwrap();
        let mut interpreter = Interpreter::new(&module, host()).unwrap();
        let mut jit = Jit::with_options(original.clone(), host(), &options).unwrap();
        for guest in [&mut interpreter as &mut dyn Guest, &mut jit] {
            assert_eq!(Vec::from_iter(expected.iter().map(|_| run(guest))), expected, "at {level:?}:\n{module}");
        }
    }
}

#[test]
fn a_global_keeps_what_the_last_run_left() {
    let text = "global @count: i32 = 0i32
        fn @main() -> i32 {
          jump loop(0)
        loop(%i: i64):
          %old = get_global @count
          %new = add %old, 1i32
          set_global @count, %new
          %next = add %i, 1
          switch %next { 3 => done, _ => loop(%next) }
        done:
          return %new
        }";
    check(text, &[Some(3), Some(6), Some(9)]);
}

#[test]
fn a_run_inside_another_overwrites_its_globals() {
    let text = "global @depth: i32 = 0i32
        global @latest: i32
        global @cell: ref<i32>
        extern any fn @again() -> i32
        fn @main() -> i32 {
          %old = get_global @depth
          %depth = add %old, 1i32
          set_global @depth, %depth
          set_global @latest, %depth
          %cell = new %depth
          set_global @cell, %cell
          switch %depth { 1 => outer, _ => done }
        outer:
          %status = call @again()
          jump done
        done:
          %latest = get_global @latest
          %own = get %cell
          %tens = mul %latest, 10i32
          %both = add %tens, %own
          return %both
        }";
    check(text, &[Some(21), Some(33)]);
}

#[test]
fn a_closure_that_a_failed_run_left_behind_finds_a_global_unwritten() {
    let text = "global @hook: fn() -> i32 = @nothing
        global @late: i32
        fn @nothing() -> i32 { return 0i32 }
        fn @read() -> i32 {
          %late = get_global @late
          return %late
        }
        fn @main() -> i32 {
          %hook = get_global @hook
          %result = call %hook()
          switch %result { 0 => install, _ => done }
        install:
          set_global @hook, @read
          %none = arg_count
          %quotient = sdiv 1, %none
          set_global @late, 7i32
          return 0i32
        done:
          return %result
        }";
    check(text, &[None, None]);
}

#[test]
fn a_recursive_main_still_checks_its_first_read() {
    let text = "global @late: i32
        fn @main() -> i32 {
          %late = get_global @late
          switch %late { 0 => again, _ => done }
        again:
          set_global @late, 1i32
          %status = call @main()
          %more = add %status, 1i32
          return %more
        done:
          return %late
        }";
    check(text, &[None]);
}
