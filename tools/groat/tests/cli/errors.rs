//! Bad input and a bad environment get a message that names the cause.

use crate::{DCT, Folder, Outcome};

#[test]
fn a_missing_c_compiler_is_named() {
    let folder = Folder::with(&[("dct.groat", DCT), ("out", "kept")]);
    for words in ["run dct.groat", "build dct.groat -o out"] {
        Outcome::of(folder.command(words).env("CC", "./no-such-cc")).ends(1, &["C compiler `./no-such-cc`", "CC"]);
    }
    assert_eq!(folder.read("out"), "kept");
}

#[test]
fn an_unwritable_output_is_named() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    for command in ["opt", "explain", "build"] {
        folder.groat(&format!("{command} dct.groat -o absent/out")).ends(1, &["`absent/out`", "No such file"]);
        folder.groat(&format!("{command} dct.groat -o dct.groat/out")).ends(1, &["`dct.groat/out`", "Not a directory"]);
    }
    folder.groat("opt dct.groat -o .").ends(1, &["cannot write `.`", "Is a directory"]);
    for command in ["build", "explain", "opt --emit c"] {
        folder.groat(&format!("{command} dct.groat -o ./dct.groat")).ends(1, &["is also an input"]);
    }
    assert!(!folder.groat("build dct.groat -o absent/out").stderr.contains(".groat"));
    assert_eq!(folder.read("dct.groat"), DCT);
}

#[test]
fn an_unreadable_input_is_named() {
    let folder = Folder::with(&[]);
    folder.write("latin1.groat", b"groat 1\n// caf\xe9\n");
    folder.groat("opt latin1.groat").ends(1, &["`latin1.groat` is not UTF-8", "0xe9", "latin1.groat:2:7"]);
    folder.groat("run absent.groat").ends(1, &["cannot read `absent.groat`", "No such file"]);
    folder.groat("opt .").ends(1, &["cannot read `.`", "Is a directory"]);
}

#[test]
fn a_bad_module_is_quoted_and_leaves_the_output_whole() {
    let folder = Folder::with(&[
        ("syntax.groat", "fn @main() {\n  retrun\n}"),
        ("types.groat", "fn @main() {\n  return 1.5\n}"),
        ("frontend.groat", "fn @main() {\n  return 1.5 at \"main.toy\":1:8\n}"),
        ("main.toy", "main = 1.5\n"),
        ("import.groat", "import fn @absent()"),
        ("out", "kept"),
    ]);
    folder.groat("opt syntax.groat -o out").ends(1, &["--> syntax.groat:2:3", "2 |   retrun\n", "^^^^^^"]);
    folder.groat("opt types.groat -o out").ends(1, &["--> types.groat:2:3", "2 |   return 1.5\n"]);
    folder.groat("opt frontend.groat -o out").ends(1, &["--> main.toy:1:8", "1 | main = 1.5\n"]);
    folder.groat("build import.groat -o out").ends(1, &["`@absent` is imported", "1 | import fn @absent()\n"]);
    assert_eq!(folder.read("out"), "kept");
}

#[test]
fn a_wrong_choice_gets_the_right_ones() {
    let folder = Folder::with(&[("dct.groat", DCT), ("empty.groat", "")]);
    folder.groat("opt dct.groat --passes inline,simplfy").ends(1, &["did you mean `simplify`?"]);
    folder.groat("opt dct.groat --emit llvm").ends(1, &["unknown format `llvm`", "lowered"]);
    folder.groat("run dct.groat --backend gcc").ends(1, &["unknown backend `gcc`", "interp"]);
    folder.groat("run empty.groat").ends(1, &["no `main`"]);
    folder.groat("opt dct.groat -O3").ends(2, &["the levels are 0, 1 and 2"]);
    folder.groat("opt dct.groat --budget size=1").ends(2, &["inline-size"]);
    folder.groat("opt dct.groat -O1 --passes inline").ends(2, &["cannot be used with"]);
}

#[test]
fn a_word_that_would_have_no_effect_is_refused() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    folder.groat("run dct.groat 60").ends(1, &["cannot read `60`", "go after `--`"]);
    folder.groat("explain dct.groat -- 60").ends(2, &["--profile"]);
    folder.groat("run dct.groat --backend interp -l z").ends(1, &["the interpreter cannot link"]);
    folder.groat("opt dct.groat --small-int-bits 62").ends(2, &["2..=61"]);
    #[cfg(feature = "cranelift")]
    folder.groat("build dct.groat --backend cranelift -g -o out").ends(1, &["debugger", "`--backend c`"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let table = |length: usize| format!("const @table: slice<i64> = [{}]", "1,\n".repeat(length));
    let folder = Folder::with(&[("long.groat", &table(1_000_000)), ("longer.groat", &table(2_000_001))]);
    folder.groat("opt long.groat").ends(1, &["limit of 1000000 nodes", "long.groat:1:1"]);
    folder.groat("opt longer.groat").ends(1, &["limit of 2000000 commas", "longer.groat:2000001:2"]);
    folder.groat("opt /dev/zero").ends(1, &["`/dev/zero`", "limit of 256 MiB"]);
}
