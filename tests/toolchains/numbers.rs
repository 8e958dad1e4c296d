//! A library gives the same digits, whatever its host has done to the C library.

use crate::project::{BACKENDS, Project};

const LIBRARY: &str = r#"
export fn @show_third(%text: slice<i8>) {
  %parsed = parse_float %text
  %number = field %parsed, 1
  %third = fdiv %number, 3.0
  %digits = format_general %third, 17
  print %digits
  print " "
  return
}"#;

/// Runs a host that starts with `setup`, and afterwards prints a third itself, as `own`.
fn check(prepare: impl Fn(&Project), setup: &str, own: &str) {
    let main = format!(
        r#"#include <fenv.h>
        #include <locale.h>
        #include <stdio.h>
        #include "a.h"
        int main(void) {{
          {setup};
          show_third(groat_a_make_string("1.0", 3));
          show_third(groat_a_make_string("0.3", 3));
          show_third(groat_a_make_string("INF", 3));
          printf("%.2f", 1.0 / 3);
        }}"#
    );
    let project = Project::new(&[("a.groat", LIBRARY), ("main.c", &main)]);
    prepare(&project);
    for backend in BACKENDS {
        project.run(&format!("groat build a.groat --backend {backend} --emit obj -o a.o"));
        project.run("cc main.c a.o -lm -o main");
        assert_eq!(project.run("LOCPATH=. main"), format!("0.33333333333333331 0.099999999999999992 inf {own}"));
    }
}

pub(crate) fn ignore_the_hosts_rounding() {
    check(|_| {}, "fesetround(FE_UPWARD)", "0.34");
}

/// Turkish has a decimal comma, and an `I` that is not the capital of `i`.
pub(crate) fn ignore_the_hosts_locale() {
    let define = |project: &Project| drop(project.run("localedef -i tr_TR -f ISO-8859-9 ./comma"));
    check(define, r#"setlocale(LC_ALL, "comma")"#, "0,33");
}
