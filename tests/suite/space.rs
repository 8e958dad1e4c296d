//! No pass makes an object live for longer, or a recursion's frames much larger.

use groat_backends::{Jit, JitOptions};
use groat_ir::Module;
use groat_ir::host::{Export, Guest, Host};
use groat_ir::interp::Interpreter;
use groat_passes::{OptLevel, Pipeline};

fn optimized(module: &Module, level: OptLevel) -> Module {
    let mut module = module.clone();
    Pipeline::new(level).run(&mut module).unwrap();
    module
}

#[test]
fn what_is_dead_during_a_call_stays_dead() {
    const ARRAY_BYTES: u64 = 8000;
    let original = groat_ir::parse("lives.groat", include_str!("../space/lives.groat")).unwrap();
    let modules = [OptLevel::O0, OptLevel::O1, OptLevel::O2].map(|level| optimized(&original, level));
    for name in ["shared", "split", "captured", "forwarded", "delayed", "lent"] {
        let runs = modules.each_ref().map(|module| {
            let mut guest = Interpreter::new(module, Host::new()).unwrap();
            guest.measure_live_bytes();
            let result = Export::<(i64,), i64>::find(&guest, name).unwrap().call(&mut guest, (30,)).unwrap();
            (result, guest.allocations().objects, guest.peak_live_bytes().unwrap())
        });
        let [(expected, allocated, _), ..] = runs;
        for (result, objects, peak) in runs {
            assert!(result == expected && objects <= allocated && peak < 4 * ARRAY_BYTES, "{name}: {runs:?}");
        }
    }
}

/// Code that holds 40 doubles across calls, from `k`.
fn demanding() -> String {
    let sines: String = (0..40).map(|i| format!("let v{i} = sin (float k +. {i}.) in ")).collect();
    format!("({sines} int_of_float ({}))", Vec::from_iter((0..40).rev().map(|i| format!("v{i}"))).join(" *. "))
}

#[test]
fn a_rare_path_does_not_enlarge_the_frames_of_a_recursion() {
    let rare = format!("let rare k = {}", demanding());
    let chain = (0..20)
        .map(|i| format!("let rare k = let x, y = sin (float k), cos {i}. in rare (k + 1) + truncate (x *. y)\n"));
    let globals: String = (0..40).map(|i| format!("let g{i} = ref (Array.length Sys.argv + {i})\n")).collect();
    let updates: String = (1..40).map(|i| format!("g0 := !g0 * i + !g{i};")).collect();
    let deeper = "(down (k - 1) * 3 + k) land 0xffff";
    for (shape, definitions) in [
        ("a tail call", format!("{rare} let rec down k = if k = 0 then rare (Array.length Sys.argv) else {deeper}")),
        ("a call", format!("{rare} let rec down k = if k = 0 then 1 + rare (Array.length Sys.argv) else {deeper}")),
        (
            "a chain of calls",
            format!(
                "let rare k = k {} let rec down k = if k = 0 then 1 + rare (Array.length Sys.argv) else {deeper}",
                chain.collect::<String>()
            ),
        ),
        ("a caller", format!("let rec down k = if k < 1 then {} else step k and step k = {deeper}", demanding())),
        (
            "a loop's invariants",
            format!(
                "{globals} let rec down k = let sum = ref 0 in
                 for i = 1 to min k 1 do sum := {deeper}; if !sum = 0x10000 - i + k then ({updates} ()) done; !sum"
            ),
        ),
    ] {
        let module =
            groat_ml::compile("deep.ml", &format!("{definitions} let () = exit (down 100_000 land 1)")).unwrap();
        let statuses = [OptLevel::O0, OptLevel::O2].map(|level| {
            let mut options = JitOptions::default();
            (options.pipeline, options.lower.stack_bytes) = (Pipeline::new(level), 100_000 * 256);
            Jit::with_options(module.clone(), Host::new(), &options).unwrap().run_main()
        });
        assert!(statuses[0].is_ok() && statuses[0] == statuses[1], "{shape}: {statuses:?}");
    }
}
