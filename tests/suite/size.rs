//! What lowering does so that a backend has less to compile: merging, cutting, static tables and hints.

use groat::Driver;
use groat_bench::Bulk;
use groat_ir::{Module, Printer, interp};
use groat_passes::lowered::{Effort, Function, Program};
use groat_passes::{LowerOptions, OptLevel, Pipeline, lower};

fn lowered(module: &Module, level: OptLevel, options: &LowerOptions) -> Program {
    let mut module = module.clone();
    Pipeline::new(level).run(&mut module).unwrap();
    lower(&module, options).unwrap()
}

fn size(function: &Function) -> usize {
    function.blocks().map(|block| block.insts.len() + 1).sum()
}

/// Runs a module on every executor, where it must print what it does in the interpreter.
fn check(module: &Module, directives: &str) {
    let printed = interp::run(module, groat_ir::host::Host::new(), Default::default()).stdout;
    let file = tempfile::Builder::new().suffix(".groat").tempfile().unwrap();
    let stdout = String::from_utf8(printed).unwrap();
    std::fs::write(&file, format!("{directives}\n//@ stdout: {stdout}\n{}", Printer::new(module))).unwrap();
    Driver::new().check_file(file.path()).unwrap();
}

#[test]
fn copies_that_lower_alike_become_one_function() {
    let source = r#"
        type a = { x : int; mutable y : string } and b = { mutable p : string; q : float; r : int }
        let rec reverse done_ = function [] -> done_ | item :: rest -> keep (item :: done_) rest
        and keep done_ rest = reverse done_ rest
        let rec append front back = match front with [] -> back | item :: rest -> item :: append rest back
        let () =
          let some = List.init 3 (fun x -> { x; y = "a" }) and others = List.init 2 (fun r -> { p = "b"; q = 0.5; r }) in
          List.iter (fun it -> it.y <- it.y ^ "c"; print_string it.y) (reverse [] (append some some));
          List.iter (fun it -> it.p <- it.p ^ "d"; print_string it.p) (append others others)"#;
    let module = groat_ml::compile("twins.ml", source).unwrap();
    let mut options = LowerOptions::default();
    for (merge_functions, copies) in [(true, 1), (false, 2)] {
        options.merge_functions = merge_functions;
        let program = lowered(&module, OptLevel::O2, &options);
        assert_eq!(program.functions.values().filter(|it| it.name.starts_with("append")).count(), copies);
    }
    check(&module, "//@ opt: 0 2");
}

/// Its pieces hand on a sum and an array, and share a handler, an early return and a loop.
#[test]
fn a_huge_function_is_cut_into_pieces_that_do_the_same() {
    let step = |i: usize| {
        let detour = match i % 50 {
            10 => "%k = call @risky(%t) catch caught\n jump join(%k)",
            20 => "switch %t { 1 => early, _ => join(%t) }",
            30 => {
                "jump spin(%t)\nspin(%v: i64):\n %w = sdiv %v, 2\n %far = sgt %w, 9\n branch %far, spin(%w), join(%w)"
            }
            _ => "jump join(%t)",
        };
        let text = format!(
            "%x = load %cells, {}\n %t = add %s, %x\n %odd = trunc %t to i8\n switch %odd {{ 0 => join({i}), _ => on }}
             on:\n {detour}\njoin(%r: i64):\n store %cells, {}, %r\n",
            i % 7,
            i % 5
        );
        let names = ["%x", "%t", "%odd", "%k", "%v", "%w", "%far", "%r", "join", "spin"];
        let text = names.iter().fold(text, |text, name| text.replace(name, &format!("{name}_{i}")));
        text.replace("%s", &format!("%r_{}", i - 1))
            .replace("=> on", &format!("=> on{i}"))
            .replace(" on:", &format!(" on{i}:"))
    };
    let steps: String = (1..=600).map(step).collect();
    let text = format!(
        "tag Stop: i64
         fn @risky(%n: i64) -> i64 noinline {{
           %low = srem %n, 11\n switch %low {{ 0 => stop, _ => fine }}
         stop:\n %e = make dyn::Stop(%n)\n throw %e
         fine:\n return %low
         }}
         fn @long(%r_0: i64) -> i64 noinline {{
           %cells = new_array 7, %r_0\n {steps} return %r_600
         early:\n %first = load %cells, 0\n return %first
         caught(%e: dyn):\n %n = unwrap %e, Stop\n %second = load %cells, 1\n %both = xor %n, %second\n return %both
         }}
         fn @main() {{
           jump turn(1)
         turn(%i: i64):
           %result = call @long(%i)\n %text = format_int %result\n print %text\n %next = add %i, 1
           switch %next {{ 20 => done, _ => turn(%next) }}
         done:\n return
         }}"
    );
    let module = groat_ir::parse("long.groat", &text).unwrap();
    let program = lowered(&module, OptLevel::O0, &LowerOptions::default());
    let sizes: Vec<usize> = program.functions.values().map(size).collect();
    assert!(sizes.iter().sum::<usize>() > 5000 && sizes.iter().all(|&size| size < 1500), "{sizes:?}");
    check(&module, "//@ opt: 0\n//@ gc-stress");
}

#[test]
fn tables_take_no_code_at_any_level() {
    for (shape, rows) in [(Bulk::Integers, 6000), (Bulk::Records, 300)] {
        let module = groat_ml::compile("table.ml", &shape.program(rows)).unwrap();
        for level in [OptLevel::O0, OptLevel::O2] {
            let program = lowered(&module, level, &LowerOptions::default());
            let main = program.functions.values().filter(|it| it.name.starts_with("main")).map(size).sum::<usize>();
            assert!(main < 200, "{shape:?} at {level:?} has {main} instructions");
        }
        check(&module, "//@ opt: 0 2\n//@ backends: c");
    }
}

#[test]
fn effort_goes_to_what_may_run_often() {
    let text = "
        fn @once() noinline { print \"a\"\n return }
        fn @often() noinline { print \"b\"\n return }
        fn @squares(%n: i64) -> i64 noinline {
          jump turn(%n, 1)
        turn(%i: i64, %product: i64):
          call @often()
          %more = mul %product, %i
          %less = sub %i, 1
          switch %less { 0 => done, _ => turn(%less, %more) }
        done:
          return %more
        }
        fn @main() { call @once()\n call @once()\n call @squares(3)\n return }";
    let program = lowered(&groat_ir::parse("t", text).unwrap(), OptLevel::O0, &LowerOptions::default());
    let effort = |name| program.functions.values().find(|function| function.name == name).unwrap().effort;
    assert_eq!(["once", "often", "squares"].map(effort), [Effort::None, Effort::Usual, Effort::Full]);
}

/// The first function wants more copies than any budget allows, and the second gets its own all the same.
#[test]
fn one_function_cannot_spend_the_growth_of_another() {
    let optimized = |greed: usize| {
        let steps: String = (0..10).map(|i| format!("%{} = mul %{i}, %0\n", i + 1)).collect();
        let calls = |count| (0..count).map(|i| format!("%{} = call @power(%{i})\n", i + 1)).collect::<String>();
        let text = format!(
            "fn @power(%0: i64) -> i64 {{ {steps} return %10 }}
             export fn @greedy(%0: i64) -> i64 {{ {} return %{greed} }}
             export fn @modest(%0: i64) -> i64 {{ {} return %9 }}
             export fn @rare(%0: i64) -> i64 cold {{ {} return %2 }}",
            calls(greed),
            calls(9),
            calls(2)
        );
        let mut pipeline = Pipeline::parse("inline").unwrap();
        pipeline.options_mut().budgets.growth = 10;
        let text = pipeline.snapshot(&*text).unwrap();
        ["greedy", "modest", "rare"].map(|name| {
            text.split("fn @").find(|function| function.starts_with(name)).unwrap().matches("call @power").count()
        })
    };
    assert_eq!(optimized(1), [0, 0, 2]);
    assert!(matches!(optimized(100), [50..100, 0, 2]), "{:?}", optimized(100));
}
