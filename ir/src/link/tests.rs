use crate::host::Host;
use crate::interp::{self, Limits};
use crate::{Diagnostic, Module, link, parse, verify};

fn linked(texts: &[&str]) -> Result<Module, Diagnostic> {
    link(texts.iter().enumerate().map(|(i, text)| parse(&format!("m{i}"), text).unwrap()))
}

const PRELUDE: &str = "
enum Tree<T> { Leaf(T), Node(box<Forest<T>>) }
enum Forest<T> { Empty, More(Tree<T>, box<Forest<T>>) }
tag Unused
tag Code: i32
pub global @calls: i32 = 0i32
pub const @empty<T>: Forest<T> = Forest<T>::Empty
fn @helper() -> i32 { return 30i32 }
pub fn @leaf<T>(%tree: Tree<T>) -> T {
  %value = unwrap %tree, Leaf
  return %value
}
pub fn @fail() {
  %code = call @helper()
  set_global @calls, 4i32
  %error = make dyn::Code(%code)
  throw %error
}";

const PROGRAM: &str = "
enum Forest<U> { Empty, More(Tree<U>, box<Forest<U>>) }
enum Tree<U> { Leaf(U), Node(box<Forest<U>>) }
tag Code: i32
import global @calls: i32
import const @empty<U>: Forest<U>
import fn @leaf<U>(Tree<U>) -> U
import fn @fail()
fn @helper() -> i32 { return 100i32 }
fn @main() -> i32 {
  %unused = is @empty<i8>, Empty
  call @fail() catch failed
  return 0i32
failed(%error: dyn):
  %code = unwrap %error, Code
  %calls = get_global @calls
  %own = call @helper()
  %leaf = call @leaf<i32>(Tree<i32>::Leaf(2000i32))
  %a = add %code, %calls
  %b = add %own, %leaf
  %sum = add %a, %b
  return %sum
}";

#[test]
fn imports_types_and_tags_are_shared_in_either_order() {
    for texts in [[PRELUDE, PROGRAM], [PROGRAM, PRELUDE]] {
        let module = linked(&texts).unwrap();
        verify(&module).unwrap();
        assert_eq!(interp::run(&module, Host::new(), Limits::default()).result, Ok(2134));
        assert_eq!((module.decls().count(), module.tags().count()), (2, 2));
        let text = module.to_string();
        assert!(!text.contains("pub ") && !text.contains("import ") && text.contains("@helper.1"), "{text}");
    }
}

#[test]
fn types_that_share_only_a_name_stay_apart() {
    let with = |element| format!("struct Element {{ value: {element} }}\nstruct Pair {{ first: Element }}");
    let module = linked(&[&with("i8"), &with("f64"), &with("f64")]).unwrap();
    assert_eq!(module.decls().count(), 4);
}

#[test]
fn externs_are_merged_and_exports_satisfy_imports() {
    let first = "extern pure fn @abs(i32) -> i32\nexport fn @run() { return }";
    let module = linked(&[first, "extern pure fn @abs(i32) -> i32\nimport fn @run()"]).unwrap();
    assert_eq!(module.functions().count(), 2);
}

#[test]
fn conflicts_name_their_cause_and_place() {
    let cases = [
        ("", "import fn @f()", "`@f` is imported, but no module has it as a `pub` item"),
        ("fn @f() { return }", "import fn @f()", "`@f` is imported, but no module has it as a `pub` item"),
        ("pub fn @f() { return }", "pub const @f: i64 = 1", "`@f` is defined in two modules"),
        ("fn @main() { return }", "fn @main() { return }", "`@main` is defined in two modules"),
        ("pub fn @f() { return }", "import fn @f(i8)", "but it is a function of type `fn()`"),
        ("pub global @f: i8", "import const @f: i8", "but it is a global of type `i8`"),
        ("pub fn @f<T>() { return }", "import fn @f()", "but it is a generic function"),
        ("struct S {}\npub global @g: S", "import global @g: S\nenum S {}", "define one of these names differently"),
        ("tag T: i8", "tag T", "the tag `T` carries nothing here"),
        ("extern io fn @f()", "extern pure fn @f()", "declared with different effects"),
        ("extern io fn @f()", "extern io fn @f(i8)", "`@f` is declared as a function of type `fn(i8)`"),
        ("", "fn @f() -> i8 { return }", "expected 1 result"),
    ];
    for (first, second, expected) in cases {
        let error = linked(&[first, second]).unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
        assert!(matches!(error.position(), Some(("m1", 1, _))), "{error}");
    }
}
