//! Expansions that are too large to write out. The other tests are IR files.

use groat_ir::{Module, parse, verify};

use super::run;

/// Functions `f0` to `f{length}`, each of which calls the next at the type arguments that `calls` lists.
fn chain(length: usize, calls: &[&str]) -> Module {
    let mut text =
        format!("fn @main() {{ tail call @f0<i64>() }}\nfn @f{length}<T>() {{\n%a: array<T> = array_of\nreturn\n}}\n");
    for link in 0..length {
        let calls: String = calls.iter().map(|argument| format!("call @f{}<{argument}>()\n", link + 1)).collect();
        text += &format!("fn @f{link}<T>() {{\n{calls}return\n}}\n");
    }
    parse("chain.groat", &text).unwrap()
}

fn refusal(mut module: Module) -> String {
    run(&mut module).unwrap_err().to_string()
}

#[test]
fn an_exponential_number_of_copies_meets_a_limit() {
    assert!(refusal(chain(60, &["box<T>", "ref<T>"])).contains("limit of 100000 extra copies"));
}

#[test]
fn a_type_that_doubles_or_deepens_meets_a_limit() {
    assert!(refusal(chain(60, &["(T, T)"])).contains("limit of 100000 nodes in a type"));
    assert!(refusal(chain(200, &["box<T>"])).contains("nested 128 deep"));
}

#[test]
fn names_stay_short() {
    let mut module = chain(12, &["(T, T)"]);
    run(&mut module).unwrap();
    let names: Vec<_> = module.functions().map(|(_, function)| &function.name).collect();
    assert_eq!(names[..3], ["main", "f0.i64", "f1.tuple.i64.i64"]);
    assert!(names.iter().all(|name| name.len() < 70) && names[13].ends_with(".etc"));
}

#[test]
fn a_long_chain_needs_no_stack() {
    let mut module = chain(10_000, &["T"]);
    assert_eq!(run(&mut module), Ok(true));
    assert_eq!((module.functions().count(), verify(&module)), (10_002, Ok(())));
}
