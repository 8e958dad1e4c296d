//! IR text that a release wrote still opens, whole. The file tests check that the same files still do what they did.

use std::fs;

use groat_ir::{FORMAT_VERSION, Printer};

#[test]
fn each_stored_file_prints_as_it_was_stored() {
    for version in 1..=FORMAT_VERSION {
        let paths = groat::test_files(format!("files/released/{version}").as_ref()).unwrap();
        assert!(!paths.is_empty(), "no file of version {version} is stored");
        for path in paths {
            let text = fs::read_to_string(&path).unwrap();
            let module = groat_ir::parse("stored.groat", &text).unwrap();
            groat_ir::verify(&module).unwrap();
            let stored: Vec<_> = text.lines().skip_while(|line| line.starts_with("//")).collect();
            let printed = Printer::new(&module).locations(text.contains(" at \"")).to_string();
            assert_eq!(Vec::from_iter(printed.lines()), stored, "{}", path.display());
        }
    }
}
