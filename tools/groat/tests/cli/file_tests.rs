//! `groat test`: each kind of expectation can fail, and `--bless` mends those that it should.

use crate::{Folder, assert_has};

const PROGRAM: &str = r#"
fn @main() {
  %count = arg_count
  %boxed = box %count
  %zero = unbox %boxed
  print "one\n\ntwo\n"
  %quotient = sdiv 1, %zero
  return
}
"#;

const BEHAVIOUR: &str =
    "//@ stdout: one\n//@ stdout:\n//@ stdout: two\n//@ stderr: trap: division by zero\n//@ status: 2\n";

const HEADER: &str = "// A test.\n//@ backends: interp\n";

#[test]
fn each_wrong_expectation_fails() {
    let cases = [
        (BEHAVIOUR.replace("two", "three"), "-//@ stdout: three"),
        (BEHAVIOUR.replace("status: 2", "status: 0"), "+//@ status: 2"),
        (BEHAVIOUR.replace("by zero", "by zero at a.groat:1:1"), "+//@ stderr: trap: division by zero\n"),
        (format!("{BEHAVIOUR}//@ allocations: <=0 -> _"), "expected allocations: <=0 -> _, found 1 -> 0"),
        (format!("{BEHAVIOUR}//@ allocations: 1 -> 1"), "found 1 -> 0"),
        (format!("{BEHAVIOUR}//@ contains: unbox"), "the optimized IR lacks `unbox`"),
        (format!("{BEHAVIOUR}//@ lacks: print"), "the optimized IR contains `print`"),
        (format!("{BEHAVIOUR}//@ remark: vectorized"), "no remark has `vectorized`"),
        (format!("{BEHAVIOUR}//@ snapshot"), "differs from `./a.snap`"),
        ("//@ error: anything".to_owned(), "expected an error with `anything`"),
        ("//@ passes: absent\n//@ error: other".to_owned(), "unknown pass `absent`"),
        ("//@ backends: absent".to_owned(), "unknown backend `absent`"),
        ("//@ stdot: one".to_owned(), "unknown directive `stdot`"),
    ];
    for (directives, message) in cases {
        let outcome = Folder::with(&[("a.groat", &format!("{HEADER}{directives}{PROGRAM}"))]).groat("test .");
        assert_eq!(outcome.status, 1, "{directives}");
        assert_has(&outcome.stdout, &["FAILED ./a.groat\n", message, "0 passed, 1 failed\n"]);
    }
}

#[test]
fn an_expected_error_is_not_met_by_the_line_that_it_quotes() {
    let folder = Folder::with(&[("a.groat", "//@ error: no instruction `retrun`\nfn @f() { retrun }")]);
    assert_eq!(folder.groat("test a.groat").success(), "1 passed, 0 failed\n");
    folder.write("a.groat", "//@ error: fn @f()\nfn @f() { retrun }");
    assert_eq!(folder.groat("test a.groat").status, 1);
}

#[test]
fn bless_writes_what_the_program_does() {
    let folder = Folder::with(&[("a.groat", &format!("{HEADER}//@ snapshot\n{PROGRAM}"))]);
    folder.groat("test . --bless").success();
    assert_eq!(folder.read("a.groat"), format!("{HEADER}//@ snapshot\n{BEHAVIOUR}//@ allocations: 1 -> 0\n{PROGRAM}"));
    assert_has(&folder.read("a.snap"), &["\n---\ngroat 1\n"]);
    assert_eq!(folder.groat("test .").success(), "1 passed, 0 failed\n");
}

#[test]
fn bless_keeps_line_ends_and_bounds_that_hold() {
    let file = |allocations| {
        format!("\u{feff}{HEADER}//@ allocations: {allocations}\n{BEHAVIOUR}{PROGRAM}").replace('\n', "\r\n")
    };
    let folder = Folder::with(&[("a.groat", &file("7 -> <=3"))]);
    folder.groat("test a.groat --bless").success();
    assert_eq!(folder.read("a.groat"), file("1 -> <=3"));
}

#[test]
fn nothing_to_test_is_an_error() {
    let folder = Folder::with(&[]);
    folder.groat("test .").ends(1, &["no `.groat` files"]);
    folder.groat("test absent").ends(1, &["cannot read `absent`"]);
}
