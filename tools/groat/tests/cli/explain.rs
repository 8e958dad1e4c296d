//! `groat explain`, and `noalloc`.

use serde_json::{Value, json};

use crate::commands::HOSTILE;
use crate::{DCT, Folder, assert_has};

const SOURCE: &str =
    "type list = Nil | Cons of int * list\nlet rec up n = if n = 0 then Nil else Cons (n, up (n - 1))\n";

const LIST: &str = r#"enum List { Nil, Cons(i64, box<List>) }
export fn @up(%n: i64) -> box<List> noalloc {
  switch %n { 0 => none, _ => more }
none:
  return box(List::Nil)
more:
  %fewer = sub %n, 1
  %rest = call @up(%fewer)
  %cons = make List::Cons(%n, %rest) at "up.ml":2:39
  %list = box %cons at "up.ml":2:39
  return %list
}
fn @main() {
  %count = arg_count
  %digits = format_int %count
  print %digits
  %list = call @up(%count)
  %first = unbox %list
  %empty = is %first, Nil
  branch %empty, none, some
none:
  return
some:
  print "!"
  return
}"#;

fn list() -> Folder {
    Folder::with(&[("up.groat", LIST), ("up.ml", SOURCE)])
}

#[test]
fn text_quotes_the_frontends_line_and_names_the_recursive_type() {
    let text = list().groat("explain up.groat").success();
    assert_has(&text, &["a `box<List>` in a loop", "--> up.ml:2:39", "2 | let rec up n", "the recursive type `List`"]);
}

#[test]
fn an_allocation_free_kernel_has_nothing_in_a_loop() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    assert_has(&folder.groat("explain dct.groat").success(), &["left, none in a loop."]);
    assert_has(&folder.groat("explain dct.groat -O0").success(), &["`@add` allocates a `box<f64>` in a loop", "-O2"]);
}

#[test]
fn json_with_a_profile_is_ranked_and_apart_from_the_programs_output() {
    let outcome = list().groat("explain up.groat -O0 --format json --profile -- a b c");
    outcome.ends(0, &["3!"]);
    let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let first = &document["allocations"][0];
    assert_eq!(first["location"], json!({ "file": "up.ml", "line": 2, "column": 39 }));
    assert_eq!((&first["reason"], &first["noalloc"]), (&json!("recursive-type"), &json!("up")));
    assert_eq!((&first["profile"]["objects"], &document["profile"]["objects"]), (&json!(3), &json!(4)));
    assert_eq!(document["allocations"][1]["reason"], "dynamic-size");
}

#[test]
fn the_page_has_the_source_the_counts_and_the_ir() {
    let page = list().groat("explain up.groat -O0 --format html --profile -- a b c").success();
    assert_has(&page, &["<b>3</b><i>2</i><code>let rec up n", "IR before", "IR after", "box&lt;List&gt;"]);
    assert!(!page.contains("http") && !page.contains("src="), "the page needs nothing else");
}

#[test]
fn names_and_strings_stay_text_in_html() {
    let folder = Folder::with(&[("names.groat", HOSTILE), ("<script>.groat", HOSTILE)]);
    for file in ["names.groat", "<script>.groat"] {
        let page = folder.groat(&format!("explain {file} -O0 --format html --profile")).success();
        assert_has(&page, &["&lt;script&gt;&amp;amp;", "&lt;script&gt;&quot;*/\\.ml:1:1"]);
        assert!(!page.contains("<script") && page.matches("</pre>").count() == 2, "{page}");
    }
}

#[test]
fn noalloc_warns_or_under_deny_alloc_fails() {
    let folder = list();
    let parts = ["is `noalloc`, but allocates a `box<List>`", "2 | let rec up n", "the recursive type `List`"];
    let warned = folder.groat("opt up.groat");
    warned.ends(0, &parts);
    assert!(warned.stderr.starts_with("warning: ") && !warned.stderr.contains("format_int"), "{warned:?}");
    for level in ["-O0", "-O2"] {
        let denied = folder.groat(&format!("opt up.groat {level} --deny-alloc"));
        denied.ends(1, &parts);
        assert!(denied.stderr.starts_with("error: ") && denied.stdout.is_empty(), "{denied:?}");
    }
}

#[test]
fn noalloc_is_judged_after_optimization() {
    let promised = DCT.replace("-> box<f64> noinline {", "-> box<f64> noinline noalloc {");
    for level in ["-O0", "-O2"] {
        let outcome = Folder::with(&[("dct.groat", &promised)]).groat(&format!("opt dct.groat {level} --deny-alloc"));
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
    }
}
