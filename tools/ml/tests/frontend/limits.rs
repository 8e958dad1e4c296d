//! Long programs compile, and those that nest too deeply or whose types explode are refused.

use crate::{compile, output, refusal};

const LONG: usize = 5_000;

fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[test]
fn long_lists_sequences_and_chains_of_lets() {
    let (list, conses) = ("1; ".repeat(LONG), "1 :: ".repeat(LONG));
    let (lets, steps) = ("let n = n + 1 in ".repeat(LONG), "total := !total + 1; ".repeat(LONG));
    let source = format!(
        "let total = ref (List.length [{list}] + Array.length [|{list}|] + List.length ({conses} []))
         let () = let n = 0 in {lets} {steps} print_int (n + !total)"
    );
    assert_eq!(output(&source), (5 * LONG).to_string());
}

#[test]
fn many_definitions_and_clauses() {
    let functions = repeat(LONG, |n| format!("let f{} x = f{n} x\n", n + 1));
    let types = repeat(LONG, |n| format!("type t{} = T{n} of t{n} option\n", n + 1));
    let clauses = repeat(LONG, |n| format!("| {n} -> {n}\n"));
    let source = format!(
        "type t0 = int {types} let f0 x = x {functions} let pick = function {clauses}
         let () = ignore (T{} None); print_int (f{LONG} (pick 77))",
        LONG - 1
    );
    assert_eq!(output(&source), "77");
}

#[test]
fn alternatives_do_not_multiply() {
    let (pattern, value) = (["(1 | 2)"; 60].join(", "), ["2"; 60].join(", "));
    assert_eq!(output(&format!("let () = match {value} with {pattern} -> print_int 1 | _ -> ()")), "1");
}

/// Each form of nesting, as the start, what opens a level, the innermost part and what closes a level.
const NESTINGS: [(&str, &str, &str, &str); 9] = [
    ("let x = ", "(", "1", ")"),
    ("let x = ", "1 + ", "1", ""),
    ("let x = ", "\"\" ^ ", "\"\"", ""),
    ("let x = ", "if true then 1 else ", "1", ""),
    ("let x = ", "match 1 with 0 -> 0 | _ -> ", "1", ""),
    ("let x = ", "let y = ", "1", " in y"),
    ("let x = ", "1 |> fun y -> ", "y", ""),
    ("let x = ", "for _ = 1 to 1 do ", "()", " done"),
    ("", "module M = struct ", "", " end"),
];

#[test]
fn nesting_has_a_limit() {
    for (start, open, innermost, close) in NESTINGS {
        let nested = |depth| format!("{start}{}{innermost}{}", open.repeat(depth), close.repeat(depth));
        compile(&nested(1_300));
        assert_eq!(refusal(&nested(5_000)).message(), "this nests more than 4096 levels deep", "{open}");
    }
}

#[test]
fn a_file_has_a_limit() {
    assert_eq!(refusal(&"(".repeat(8_000_001)).message(), "this file has more than 8000000 tokens");
}

#[test]
fn types_have_limits() {
    let squared = repeat(20, |n| format!("let f{} x = f{n} (f{n} x)\n", n + 1));
    assert_eq!(refusal(&format!("let f0 x = (x, x)\n{squared}")).message(), "a type here has more than 10000 parts");
    let too_large = "a type here is too large for the IR, which allows 128 levels and 100000 parts";
    assert_eq!(refusal(&format!("let x = 1 {}", "let x = (x, x) ".repeat(40))).message(), too_large);
    assert_eq!(refusal(&format!("let x = 1 {}", "let x = [ x ] ".repeat(200))).message(), too_large);
}
