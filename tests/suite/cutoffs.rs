//! When a limit of the passes costs an allocation, `explain` names it.

use groat_ir::host::Host;
use groat_ir::interp;
use groat_passes::{LowerOptions, OptLevel, Pipeline, explain};

/// Checks that a program allocates nothing by default, and something that is blamed on `budget` once that is `value`.
fn blames(budget: &str, value: usize, level: OptLevel, text: &str) {
    let original = groat_ir::parse("cutoff.groat", text).unwrap();
    let before = interp::run(&original, Host::new(), Default::default());
    for is_limited in [false, true] {
        let (mut module, mut pipeline) = (original.clone(), Pipeline::new(level));
        if is_limited {
            *pipeline.options_mut().budgets.by_name(budget).unwrap() = value;
        }
        let report = pipeline.run(&mut module).unwrap();
        let after = interp::run(&module, Host::new(), Default::default());
        assert_eq!((&after.result, after.allocations.objects > 0), (&before.result, is_limited), "{module}");
        let allocations = explain(&module, &report, &LowerOptions::default()).unwrap();
        let mut hints = allocations.iter().flat_map(|allocation| &allocation.hints);
        assert_eq!(hints.any(|hint| hint.contains(&format!("--budget {budget}=N"))), is_limited, "{allocations:?}");
    }
}

#[test]
fn repeats() {
    let text = "fn @main() -> i32 {
          %inner = new 1i32
          %middle = new %inner
          %outer = new %middle
          %first = get %outer
          %second = get %first
          %status = get %second
          return %status
        }";
    blames("repeats", 1, OptLevel::O1, text);
}

#[test]
fn rounds() {
    let text = "fn @narrow(%n: i64) -> i32 {
          %narrow = trunc %n to i32
          return %narrow
        }
        fn @apply(%f: fn() -> i32) -> i32 noinline { tail call %f() }
        fn @main() -> i32 {
          %count = arg_count
          %f = closure @narrow(%count)
          tail call @apply(%f)
        }";
    blames("rounds", 0, OptLevel::O2, text);
}

#[test]
fn search_length() {
    let text = "fn @slow(%n: i64) -> i64 {
          switch %n { 0 => done, _ => more }
        done:
          return 7
        more:
          %less = sub %n, 1
          tail call @slow(%less)
        }
        fn @use(%later: lazy<i64>, %n: i64) -> i32 noinline {
          %square = mul %n, %n
          %cube = mul %square, %n
          %value = force %later
          %sum = add %value, %cube
          %status = trunc %sum to i32
          return %status
        }
        fn @main() -> i32 {
          %count = arg_count
          %later = lazy @slow(%count)
          tail call @use(%later, %count)
        }";
    blames("search-length", 1, OptLevel::O2, text);
}
