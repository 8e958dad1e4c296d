use groat_ir::host::{Failure, Host};
use groat_ir::interp::{self, Limits, Outcome};

use crate::{Values, compile};

fn outcome(source: &str, values: Values, args: &[&str]) -> Outcome {
    interp::run(&compile("test.bril", source, values).unwrap(), Host::new().args(args), Limits::with_fuel(100_000))
}

/// The output, then the message of any trap, on which all the representations agree.
fn run(source: &str, args: &[&str]) -> String {
    let [raw, boxed, dynamic] = [Values::Raw, Values::Boxed, Values::Dyn].map(|values| {
        let Outcome { stdout, result, .. } = outcome(source, values, args);
        String::from_utf8(stdout).unwrap()
            + match &result {
                Err(Failure::Trap(message)) => message.rsplit_once(" at ").unwrap().0,
                other => {
                    assert_eq!(other, &Ok(0));
                    ""
                }
            }
    });
    assert_eq!([&raw, &raw], [&boxed, &dynamic]);
    raw
}

/// A program that applies each of `operators` to two arguments of type `ty`.
fn operators(ty: &str, arithmetic: &str, comparisons: &str) -> String {
    let apply = |names: &str, result: &str| -> String {
        names.split_whitespace().map(|op| format!("{op}_: {result} = {op} a b;")).collect()
    };
    let results: String =
        format!("{arithmetic} {comparisons}").split_whitespace().map(|op| format!(" {op}_")).collect();
    format!("@main(a: {ty}, b: {ty}) {{ {} {} print{results}; }}", apply(arithmetic, ty), apply(comparisons, "bool"))
}

#[test]
fn integers_wrap() {
    let source = operators("int", "add sub mul div", "eq lt le gt ge");
    assert_eq!(run(&source, &["-7", "2"]), "-5 -9 -14 -3 false true true false false\n");
    assert_eq!(run(&source, &["3", "3"]), "6 0 9 1 true false true false true\n");
    let (min, max) = (i64::MIN.to_string(), i64::MAX);
    assert_eq!(run(&source, &[&min, "-1"]), format!("{max} -{max} {min} {min} false true true false false\n"));
    assert_eq!(run(&source, &["1", "0"]), "division by zero");
}

#[test]
fn floats_follow_ieee() {
    let source = operators("float", "fadd fsub fmul fdiv", "feq flt fle fgt fge");
    let expected = "2.50000000000000000 1.50000000000000000 1.00000000000000000 4.00000000000000000";
    assert_eq!(run(&source, &["2", ".5"]), format!("{expected} false false false true true\n"));
    assert_eq!(run(&source, &["nan", "1"]), "NaN NaN NaN NaN false false false false false\n");
}

#[test]
fn floats_print_in_three_forms() {
    for (argument, printed) in [
        ("-0", "-0.00000000000000000"),
        ("9999999999", "9999999999.00000000000000000"),
        ("1e10", "1.00000000000000000e+10"),
        ("-1e-10", "-1.00000000000000004e-10"),
        ("inf", "Infinity"),
        ("-inf", "-Infinity"),
    ] {
        assert_eq!(run("@main(x: float) { print x; }", &[argument]), format!("{printed}\n"));
    }
}

#[test]
fn logic_and_bit_casts() {
    assert_eq!(run(&operators("bool", "and or", ""), &["true", "false"]), "false true\n");
    let source = "@main(a: bool) { b: bool = not a; x: float = const -2; n: int = float2bits x;
        y: float = bits2float n; print b n y; }";
    assert_eq!(run(source, &["false"]), "true -4611686018427387904 -2.00000000000000000\n");
}

#[test]
fn characters_are_unicode() {
    assert_eq!(run(&operators("char", "", "ceq clt cle cgt cge"), &["z", "é"]), "false true true false false\n");
    let source = r"@main(c: char) { n: int = char2int c; d: char = int2char n; t: char = const '\t';
        h: char = const '#'; e: char = const '€'; print n d t h e; }";
    for c in ['\x7f', '\u{80}', '\u{7ff}', '\u{800}', '\u{ffff}', '\u{10000}', char::MAX] {
        assert_eq!(run(source, &[&c.to_string()]), format!("{} {c} \t # €\n", u32::from(c)));
    }
    for code in ["-1", "55296", "57343", "1114112"] {
        assert_eq!(run("@main(n: int) { c: char = int2char n; }", &[code]), "the integer is not a character");
    }
}

#[test]
fn arguments_are_checked() {
    for (ty, argument) in [("int", "1.5"), ("float", "x"), ("bool", "truly"), ("char", "ab"), ("char", "")] {
        let message = run(&format!("@main(x: {ty}) {{}}"), &[argument]);
        assert!(message.starts_with("an argument is not") && message.contains(ty), "{message}");
    }
    assert_eq!(run("@main {}", &["1"]), "`@main` takes another number of arguments");
}

#[test]
fn a_pointer_may_leave_its_array_if_it_is_not_used_there() {
    let source = "@main(out: int, back: int) { two: int = const 2; rows: ptr<ptr<int>> = alloc two;
        row: ptr<int> = alloc two; store rows row; p: ptr<int> = load rows; p: ptr<int> = ptradd p out;
        p: ptr<int> = ptradd p back; print p; store p out; x: int = load row; print x; free row; free rows; }";
    assert_eq!(run(source, &["-9", "9"]), "ptr+0\n-9\n");
    assert_eq!(run(source, &["9", "-7"]), "ptr+2\nindex out of bounds");
    assert_eq!(run("@main(n: int) { p: ptr<bool> = alloc n; }", &["0"]), "`alloc` needs a positive size");
}

#[test]
fn an_unset_variable_fails_only_when_it_is_read() {
    let source = "@main(set: bool, use: bool) { br set .set .test; .set: x: int = const 1;
        .test: br use .use .end; .use: print x; ret; print x; .never: print nothing; .end: }";
    assert_eq!(run(source, &["true", "true"]), "1\n");
    assert_eq!(run(source, &["false", "false"]), "");
    assert_eq!(run(source, &["false", "true"]), "`x` is not set");
    assert_eq!(run("@main { print; x: int = id y; print x; }", &[]), "\n`y` is not set");
    assert_eq!(run("@f: int {} @main { x: int = call @f; }", &[]), "`@f` ended without a result");
}

const COUNT: &str = "# The names are the prelude's too.
@add(n: int) {
  one: int = const 1;
.load:
  n: int = sub n one;
  more: bool = gt n one;
  br more .load .done;
.done:
}
@main(n: int) { call @add n; nop; print n; }
";

#[test]
fn boxed_code_allocates_at_each_operator_and_raw_code_does_not() {
    let growth = |values| {
        let [few, many] = ["10", "20"].map(|n| outcome(COUNT, values, &[n]).allocations.objects);
        many - few
    };
    assert_eq!([growth(Values::Raw), growth(Values::Boxed)], [0, 20]);
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", COUNT.trim_end().replace('\n', "\r\n").replace("  ", "\t"));
    let [clean, saved] = [COUNT, &saved].map(|source| compile("a.bril", source, Values::Boxed).unwrap().to_string());
    assert_eq!(clean, saved);
}

#[test]
fn mistakes_are_located() {
    let deep = format!("@f(p: {}$int", "ptr<".repeat(10_000));
    let long = format!("{}$;", ";".repeat(10_000_000));
    for (source, expected) in [
        (&long[..], "this file has more than 10000000 tokens"),
        ("$", "the program has no `@main`"),
        ("@main { print; $", "expected an instruction, a label or `}`, found the end of the file"),
        ("@main { c: char = const 'é'; $π; }", "unexpected character 'π'"),
        ("@main { $x = const 1; }", "`x` needs a type, as in `x: int = ...`"),
        ("@main { x: int = add $1 2; }", "expected a name or `;`, found `1`"),
        ("@main { x: int = const $9223372036854775808; }", "`9223372036854775808` is not a value of type `int`"),
        ("@main(x: $any) {}", "unknown type `any`"),
        (&deep, "`ptr` may nest at most 32 deep"),
        ("@main($p: ptr<int>) {}", "`@main` cannot take a pointer"),
        ("@main {} $@main {}", "`@main` is defined twice"),
        ("@main { .a: $.a: }", "`.a` is defined twice"),
        ("@main(a: int, $a: int) {}", "`a` is defined twice"),
        ("@main(a: int) { $a: bool = const true; }", "`a` has type `int` above, so it cannot have type `bool`"),
        ("@main(a: int) { $b: bool = id a; }", "`b` has type `bool`, but this `id` gives `int`"),
        ("@main(a: int) { br $a .x .x; .x: }", "expected `bool`, but `a` has type `int`"),
        ("@main(a: int) { free $a; }", "expected a pointer, but `a` has type `int`"),
        ("@main(a: int) { b: int = $add a; }", "this `add` takes 2 arguments, not 1"),
        ("@main(a: int) { $ret a; }", "this `ret` takes 0 arguments, not 1"),
        ("@main(a: int) { $add a a; }", "the result of this `add` must be assigned"),
        ("@main { a: int = $call @main; }", "this `call` has no result"),
        ("@main { $jmp; }", "this `jmp` takes 1 label, not 0"),
        ("@main { jmp $.away; }", "there is no label `.away`"),
        ("@main { call $@f; }", "there is no function `@f`"),
        ("@main { $speculate; }", "unknown operation `speculate`"),
    ] {
        let column = source.chars().position(|c| c == '$').unwrap() as u32 + 1;
        let error = compile("a.bril", &source.replace('$', ""), Values::Boxed).unwrap_err();
        assert!(error.message().starts_with(expected), "{error}");
        assert_eq!(error.position(), Some(("a.bril", 1, column)), "{error}");
    }
}

#[test]
fn a_program_with_a_word_replaced_is_refused_or_compiles_to_valid_code() {
    let source = "@f ( p : ptr<int> ) : int { x : int = load p ; ret x ; } @main ( b : bool ) { n : int = const 1 ;
        .a : p : ptr<int> = alloc n ; store p n ; br b .a .b ; .b : n : int = call @f p ; print n ; }";
    let words: Vec<_> = source.split_whitespace().collect();
    let mut compiled = 0;
    for position in 0..words.len() {
        for replacement in ["", "b", "unset", "ret", "float", ".b"] {
            let changed = [&words[..position], &[replacement], &words[position + 1..]].concat().join(" ");
            if let Ok(module) = compile("a.bril", &changed, Values::Raw) {
                groat_ir::verify(&module).unwrap();
                compiled += 1;
            }
        }
    }
    assert!(compiled > 10);
}
