//! The shape of the IR, which passes and readers rely on.

use crate::compile;

#[test]
fn conventions() {
    let source = "
        type 'a shape = Dot | Line of 'a * float
        type counter = { mutable hits : int }
        let tally = { hits = 0 }
        let find key step shapes =
          let matches shape = match shape with Line (k, _) -> k = key | Dot -> false in
          matches shapes.(tally.hits / step)
        let finder = find 1";
    insta::assert_snapshot!(compile(source));
}

#[test]
fn only_what_is_reached_is_emitted() {
    let module = compile("let () = print_int (List.length [ max_int ])");
    let functions: Vec<&str> = module.functions().map(|(_, function)| &*function.name).collect();
    assert_eq!(functions, ["main", "List.length", "print_int", "List.length.count"]);
    assert_eq!((module.globals().count(), module.decls().count(), module.tags().count()), (1, 1, 0));
}

#[test]
fn every_instruction_has_a_location() {
    let module = compile(include_str!("../programs/compare.ml"));
    for body in module.functions().filter_map(|(_, function)| function.body.as_ref()) {
        let terminators = body.blocks().map(|block| body[block].loc);
        assert!(body.insts().map(|inst| inst.loc).chain(terminators).all(|loc| loc.file().is_some()));
    }
}
