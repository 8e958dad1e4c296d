//! The sizes of objects, and constants as static data.

use groat_passes::lowered::{ObjectKind, Op, Program};
use groat_passes::{LowerError, LowerOptions};

use crate::project::Project;

fn lower(text: &str) -> Result<Program, LowerError> {
    let module = groat_ir::parse("layout.groat", text).unwrap();
    groat_ir::verify(&module).unwrap();
    groat_passes::lower(&module, &LowerOptions::default())
}

const TYPES: &str = "
enum Tree { Leaf, Node(box<Tree>, i64, box<Tree>) }
enum Shape { Dot, Circle(f64), Rect(f64, f64, f64, f64), Label(slice<i8>) }
enum Option<T> { None, Some(T) }
enum Number { Int(i64), Real(f64) }
struct Padded { a: i8, b: i64, c: i16, d: i32, e: bool }
class Alone { mut next: Option<ref<Alone>>, key: i64 }
class Base { id: i32 }
class Derived extends Base { mut weight: f64, name: slice<i8> }
global @kept: dyn
";

#[test]
fn objects_are_as_small_as_their_fields() {
    use ObjectKind::*;
    let cases = [
        ("box<Tree>", "%v = make Tree::Node(box(Tree::Leaf), 1, box(Tree::Leaf))\n%o = box %v", Some((24, Frozen))),
        ("box<Tree>", "%v = make Tree::Leaf\n%o = box %v", None),
        ("box<Shape>", "%o = box Shape::Dot", None),
        ("box<Shape>", "%o = box Shape::Circle(1.0)", Some((8, Plain))),
        ("box<Shape>", "%o = box Shape::Label(\"\")", Some((8, Frozen))),
        ("box<Padded>", "%o = box Padded(1i8, 2, 3i16, 4i32, true)", Some((16, Plain))),
        ("ref<Number>", "%o = new Number::Int(1)", Some((16, Plain))),
        ("ref<Option<Option<Number>>>", "%o = new Option<Option<Number>>::None", Some((16, Plain))),
        ("ref<Option<Option<box<Tree>>>>", "%o = new Option<Option<box<Tree>>>::None", Some((8, Mutable))),
        ("ref<Alone>", "%o = new Alone(Option<ref<Alone>>::None, 1)", Some((16, Mutable))),
        ("ref<Base>", "%o = new Base(1i32)", Some((8, Plain))),
        ("ref<Derived>", "%o = new Derived(1i32, 1.0, \"\")", Some((24, Frozen))),
        ("ref<ptr>", "%o = new null", Some((8, Plain))),
        ("ref<gcptr>", "%o = new gcnull", Some((8, Mutable))),
        ("array<(i8, i16)>", "%o = new_array 6, (1i8, 2i16)", Some((32, Plain))),
    ];
    for (ty, code, expected) in cases {
        let program = lower(&format!("{TYPES}export fn @make() -> {ty} {{\n{code}\nreturn %o\n}}")).unwrap();
        let body = program.functions.values().find_map(|function| function.body.as_ref()).unwrap();
        let allocation = |op: &Op| if let Op::Allocate { bytes, kind } = *op { Some((bytes, kind)) } else { None };
        let found: Vec<_> =
            body.blocks.values().flat_map(|block| &block.insts).filter_map(|inst| allocation(&inst.op)).collect();
        assert_eq!(found, Vec::from_iter(expected), "{code}");
    }
}

#[test]
fn matching_a_box_loads_only_what_the_arm_uses() {
    let code = "export fn @size(%shape: box<Shape>) -> f64 {
      %open = unbox %shape
      match %open { Circle => circle, Rect => rect, _ => other }
    circle(%radius: f64):
      return %radius
    rect(%x: f64, %y: f64, %width: f64, %height: f64):
      return %width
    other:
      return 0.0
    }";
    let program = lower(&format!("{TYPES}{code}")).unwrap();
    let body = program.functions.values().find_map(|function| function.body.as_ref()).unwrap();
    let loads =
        body.blocks.values().map(|block| block.insts.iter().filter(|inst| matches!(inst.op, Op::Load { .. })).count());
    assert_eq!(loads.collect::<Vec<_>>(), [0, 1, 1, 0]);
}

#[test]
fn refuses_what_it_cannot_lower() {
    let doubling: String =
        (0..20).map(|level| format!("struct S{} {{ a: S{level}, b: S{level} }}\n", level + 1)).collect();
    let wide = format!("struct S0 {{ x: i64 }}\n{doubling}export fn @f(%b: box<S20>) {{\n%s = unbox %b\nreturn\n}}");
    assert!(matches!(lower(&wide), Err(LowerError::TooWide { ty, .. }) if ty == "S15"));
    let generic = "fn @id<T>(%x: T) -> T {\nreturn %x\n}\nfn @main() {\ncall @id<i64>(1)\nreturn\n}";
    assert_eq!(lower(generic).unwrap_err(), LowerError::Generic("id".into()));
    let imported = "import const @k: i32\nfn @main() -> i32 {\nreturn @k\n}";
    assert_eq!(lower(imported).unwrap_err(), LowerError::Undefined("k".into()));
    assert_eq!(lower("export fn @groat_trap() {\nreturn\n}").unwrap_err(), LowerError::Symbol("groat_trap".into()));
}

#[test]
fn a_table_of_nested_records_is_compact_static_data() {
    const ROWS: i64 = 20_000;
    let rows: Vec<String> = (0..ROWS).map(|i| format!("Row({i}, box((0.5, box({}))))", 3 * i)).collect();
    let links: String =
        (1..ROWS).map(|i| format!("const @l{i}: box<List> = box(List::Cons({i}, @l{}))\n", i - 1)).collect();
    let text = format!(
        "struct Row {{ key: i64, rest: box<(f64, box<i64>)> }}
        enum List {{ Nil, Cons(i64, box<List>) }}
        const @table: slice<Row> = [{}]
        const @l0: box<List> = box(List::Nil)
        {links}
        fn @main() {{
          jump step(0, @l{})
        step(%sum: i64, %list: box<List>):
          %node = unbox %list
          match %node {{ Cons => cons, Nil => done }}
        cons(%i: i64, %tail: box<List>):
          %row = load @table, %i
          %rest = field %row, rest
          %pair = unbox %rest
          %cell = field %pair, 1
          %n = unbox %cell
          %more = add %sum, %n
          jump step(%more, %tail)
        done:
          %text = format_int %sum
          print %text
          return
        }}",
        rows.join(", "),
        ROWS - 1
    );
    let program = lower(&text).unwrap();
    assert!(program.data.len() < 20);
    assert!(program.data.values().map(|data| data.bytes.len()).sum::<usize>() < ROWS as usize * 57);
    let project = Project::new(&[("table.groat", &text)]);
    for how in ["-O0 --native-opt 0", "-O2 --backend cranelift"] {
        assert_eq!(project.run(&format!("groat run table.groat {how}")), (3 * ROWS * (ROWS - 1) / 2).to_string());
    }
}
