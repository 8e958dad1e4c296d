//! `groat reduce`.

use crate::{DCT, Folder, Outcome, assert_has};

fn reduce(folder: &Folder, words: &str, test: &str) -> Outcome {
    Outcome::of(folder.command(words).args(["--test", test]))
}

#[test]
fn it_keeps_only_what_the_command_needs() {
    let folder = Folder::with(&[("dct.groat", DCT)]);
    reduce(&folder, "reduce dct.groat -o small.groat", "grep -q ' cos '").ends(0, &["reduced from"]);
    let small = folder.read("small.groat");
    assert!(small.contains(" cos ") && small.lines().count() < 15, "{small}");
    folder.groat("opt small.groat").success();
}

#[test]
fn it_shrinks_a_library_without_roots() {
    let library = "
        pub fn @first<T>(%pair: (T, T)) -> T {
          %first = field %pair, 0
          return %first
        }
        pub fn @root(%x: f64, %y: f64) -> f64 {
          %sum = fadd %x, %y
          %root = sqrt %sum
          return %root
        }";
    let folder = Folder::with(&[("library.groat", library)]);
    let small = reduce(&folder, "reduce library.groat", "grep -q sqrt \"$1\" && true").success();
    assert_has(&small, &["sqrt 1.0"]);
    assert!(!small.contains("first") && !small.contains("fadd"), "{small}");
}

#[test]
fn it_refuses_a_command_that_fails_from_the_start() {
    let folder = Folder::with(&[("dct.groat", DCT), ("small.groat", "earlier")]);
    reduce(&folder, "reduce dct.groat -o small.groat", "false").ends(1, &["`false` fails on the original program"]);
    assert_eq!(folder.read("small.groat"), "earlier");
}
