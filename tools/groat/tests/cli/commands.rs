//! `opt`, `run` and `build`, and the flags that watch the passes.

use std::process::{self, Stdio};

use assert_cmd::Command;

use crate::{DCT, Folder, Outcome, assert_has};

const BACKENDS: [&str; 2] = ["interp", "c"];

const ECHO: &str = r#"fn @main() -> i32 {
  %word = arg 0
  print %word
  %byte = read_byte
  %status = trunc %byte to i32
  return %status
}"#;

/// A program whose names and strings would be code in C, dot or HTML if they were pasted in.
pub(crate) const HOSTILE: &str = r#"
tag `"); exit(7); /*`
global @`*/ </pre><script>alert(1)</script>`: box<i64>
fn @`a"b\\ */ <script>&amp;??/`(%`*/"`: i64) noinline {
  print "\"*/ \\ <script>&lt; %s ??/\n"
  %`</code>` = box %`*/"` at "<script>\"*/\\.ml":1:1
  set_global @`*/ </pre><script>alert(1)</script>`, %`</code>`
  %kept = get_global @`*/ </pre><script>alert(1)</script>`
  throw dyn::`"); exit(7); /*` at "<script>\"*/\\.ml":2:1
}
fn @main() {
  %n = arg_count
  tail call @`a"b\\ */ <script>&amp;??/`(%n)
}"#;

#[test]
fn run_passes_on_arguments_input_and_status() {
    let folder = Folder::with(&[("echo.groat", ECHO)]);
    for backend in BACKENDS {
        let mut command = folder.command(&format!("run echo.groat --native-opt 0 --backend {backend} --stats -- -x"));
        let outcome = Outcome::of(command.write_stdin("*"));
        assert_eq!((outcome.status, &*outcome.stdout), (42, "-x"), "{outcome:?}");
        assert!(outcome.stderr.starts_with("allocations: 1\nallocated bytes: "), "{outcome:?}");
        let trapped = folder.groat(&format!("run echo.groat --native-opt 0 --backend {backend}"));
        trapped.ends(2, &["trap: no such argument at echo.groat:2:3\n"]);
    }
}

#[test]
fn build_writes_a_program_that_runs_alone() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    folder.groat("build dct.groat -o dct").success();
    assert_eq!(Outcome::of(Command::new(folder.path("dct")).arg("60")).success(), "60.0000\n");
    folder.groat("build dct.groat --native-opt 0 --emit obj -o dct.o").success();
    assert!(std::fs::read(folder.path("dct.o")).unwrap().starts_with(b"\x7fELF"));
}

#[test]
fn files_are_linked_and_one_may_be_standard_input() {
    let folder = Folder::with(&[("seven.groat", "pub fn @seven() -> i32 { return 7i32 }")]);
    let main = "import fn @seven() -> i32\nfn @main() -> i32 { tail call @seven() }";
    Outcome::of(folder.command("run - seven.groat --backend interp").write_stdin(main)).ends(7, &[]);
}

#[test]
fn optimized_text_reads_back_and_keeps_its_locations() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    assert_eq!(folder.groat("opt dct.groat --locations -o fast.groat").success(), "");
    assert_has(&folder.read("fast.groat"), &[r#" at "dct.groat":"#]);
    assert_eq!(folder.groat("run fast.groat -O0 --backend interp -- 60").success(), "60.0000\n");
}

#[test]
fn each_format_is_emitted() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    for (format, part) in [("ir", "fn @main()"), ("lowered", "main"), ("c", "#include"), ("dot", " [label=true]\n")] {
        assert_has(&folder.groat(&format!("opt dct.groat --emit {format}")).success(), &[part]);
    }
}

#[test]
fn passes_can_be_watched_and_limited() {
    let text = "export fn @f(%n: i64) -> i64 {\n  %b = box %n\n  %m = unbox %b\n  return %m\n}";
    let folder = Folder::with(&[("f.groat", text)]);
    let changed = folder.groat("opt f.groat --passes simplify,simplify --print-changed");
    changed.ends(0, &["// after pass 1: simplify\n", "\n-  %b = box %n\n", "\n+  return %n\n"]);
    assert!(!changed.stderr.contains("pass 2") && !changed.stderr.contains('\x1b'), "{changed:?}");
    let all = folder.groat("opt f.groat --passes simplify,simplify --print-after-all --time-passes --verify-each");
    all.ends(0, &["// after pass 2: simplify\ngroat 1\n", "    2  simplify\n"]);
    assert_has(&folder.groat("opt f.groat --pass-limit 0").success(), &["box %n"]);
    assert_has(&folder.groat("opt --list-passes").success(), &["\nsimplify  ", "\nworker-wrapper  "]);
}

#[test]
fn a_budget_changes_what_a_pass_does() {
    let text =
        "export fn @f(%n: i64) -> i64 {\n  %a = new_array 40, %n\n  store %a, 1, 7\n  %m = load %a, 9\n  return %m\n}";
    let folder = Folder::with(&[("f.groat", text)]);
    folder.groat("opt f.groat --passes escape --remarks").ends(0, &["f.groat:2:3: missed: escape in `@f`: "]);
    assert!(!folder.groat("opt f.groat --passes escape --budget array-length=40").success().contains("new_array"));
}

#[test]
fn completions_know_the_flags() {
    assert_has(&Folder::with(&[]).groat("completions bash").success(), &["--print-changed", "explain"]);
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = Folder::with(&[
        ("dct.groat", DCT),
        ("yes.groat", "fn @main() { jump again\nagain:\nprint \"y\"\njump again }"),
    ]);
    for (words, status) in [("opt dct.groat", 0), ("explain dct.groat", 0), ("run yes.groat --backend interp", 141)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = process::Command::new(env!("CARGO_BIN_EXE_groat"));
        let output = command
            .current_dir(&folder.0)
            .args(words.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(status), ""), "{words}");
    }
}

#[test]
fn names_and_strings_stay_text_in_c() {
    let folder = Folder::with(&[("names.groat", HOSTILE)]);
    for flags in ["--backend interp", "-O0 -g --native-opt 0 --cc-arg -trigraphs --cc-arg -Werror"] {
        let outcome = folder.groat(&format!("run names.groat {flags}"));
        outcome.ends(2, &["uncaught exception: \"); exit(7); /*\n"]);
        assert_eq!(outcome.stdout, "\"*/ \\ <script>&lt; %s ??/\n");
    }
}

#[test]
fn names_and_strings_stay_text_in_dot() {
    let dot = Folder::with(&[("names.groat", HOSTILE)]).groat("opt names.groat -O0 --emit dot").success();
    assert_has(&dot, &[r#"label="a\"b\\ */ <script>&amp;amp;??/""#]);
    let unescaped = dot.replace("\\\\", "").replace("\\\"", "");
    let outside_strings: String = unescaped.split('"').step_by(2).collect();
    assert!(!outside_strings.contains(['<', '*', '\\', '&']), "{dot}");
}
