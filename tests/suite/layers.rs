//! Inside `groat-passes`, imports run one way.

use std::fs;
use std::path::{Path, PathBuf};

const SOURCES: &str = "../passes/src";

/// Each may use those after it.
const LAYERS: [&str; 8] = ["pipeline", "explain", "lower", "transform", "edit", "analysis", "context", "lowered"];

/// The files in and under `folder`, apart from unit tests.
fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| !path.ends_with("tests.rs"));
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// The word after each `prefix` in the code of a file. It is empty where a list follows.
fn words_after(prefix: &str, file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let word = |rest: &str| rest.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    code.flat_map(|line| line.split(prefix).skip(1).map(word)).collect()
}

#[test]
fn a_pass_uses_no_other_but_simplify() {
    for file in files(&Path::new(SOURCES).join("transform")) {
        let used = [words_after("crate::transform::", &file), words_after("super::super::", &file)].concat();
        assert!(used.iter().all(|pass| pass == "simplify"), "{} uses {used:?}", file.display());
    }
}

#[test]
fn each_layer_uses_only_those_below_it() {
    let mut modules = words_after("mod ", &Path::new(SOURCES).join("lib.rs"));
    // The toolkit only exports.
    modules.retain(|module| module != "toolkit" && !LAYERS.contains(&module.as_str()));
    assert!(modules.is_empty(), "{modules:?} have no place among the layers");
    for (height, layer) in LAYERS.iter().enumerate() {
        for file in files(&Path::new(SOURCES).join(layer)) {
            // The crate's own exports do not count as a layer, since they would hide where a name comes from.
            for used in words_after("crate::", &file) {
                assert!(LAYERS[height..].contains(&used.as_str()), "{} uses `crate::{used}`", file.display());
            }
        }
    }
}
