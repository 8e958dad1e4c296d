use crate::{Printer, link, parse};

const EVERY_CONSTRUCT: &str = include_str!("every-construct.groat");

fn reprint(text: &str) -> String {
    parse("test.groat", text).unwrap().to_string()
}

#[test]
fn every_construct_prints_as_it_was_written() {
    let (_comment, text) = EVERY_CONSTRUCT.split_once('\n').unwrap();
    let printed = reprint(EVERY_CONSTRUCT);
    printed.lines().zip(text.lines()).for_each(|(printed, written)| assert_eq!(printed, written));
    assert_eq!(printed, text);
}

#[test]
fn locations_round_trip() {
    let located = |file, text| Printer::new(&parse(file, text).unwrap()).locations(true).to_string();
    let first = located("a \"b\".groat", EVERY_CONSTRUCT);
    assert!(first.contains(r#"  %0 = add %a, %b at "a \"b\".groat":29:3"#), "{first}");
    assert_eq!(located("other.groat", &first), first);
}

#[test]
fn linking_copies_every_construct() {
    let module = parse("test.groat", EVERY_CONSTRUCT).unwrap();
    let lines = |text: String| text.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>();
    let copied = link([crate::Module::new(), module.clone()]).unwrap();
    assert_eq!(lines(copied.to_string()), lines(link([module]).unwrap().to_string()));
}
