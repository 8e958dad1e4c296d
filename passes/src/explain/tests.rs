use groat_ir::Module;

use super::{Allocation, Reason, explain};
use crate::context::{DynEncoding, Report};
use crate::lower::LowerOptions;
use crate::pipeline::{OptLevel, Pipeline};

const PRELUDE: &str = "
enum List { Nil, Cons(i64, box<List>) }
tag Boxed: box<i64>
global @kept: box<i64>
extern io fn @consume(box<i64>)
fn @open(%b: box<i64>) -> i64 {
  %n = unbox %b
  return %n
}
fn @pass(%b: box<i64>) -> box<i64> { return %b }
fn @same(%n: i64) -> i64 { return %n }
fn @apply(%f: fn() -> i64) -> i64 { tail call %f() }
";

/// Explains a program as it is written, so that the findings do not depend on what the passes can do.
fn unoptimized(text: &str) -> (Module, Vec<Allocation>) {
    let mut module = groat_ir::parse("t", &format!("{text}{PRELUDE}")).unwrap();
    let report = Pipeline::new(OptLevel::O0).run(&mut module).unwrap();
    let allocations = explain(&module, &report, &LowerOptions::default()).unwrap();
    (module, allocations)
}

/// The first allocation in an export with this body.
fn first(body: &str) -> Allocation {
    let params = "%n: i64, %f: fn(box<i64>), %cell: ref<box<i64>>, %other: ref<i64>";
    unoptimized(&format!("export fn @test({params}) {{\n{body}\nreturn\n}}")).1.remove(0)
}

#[test]
fn each_use_gives_its_reason() {
    use Reason::*;
    let cases = [
        ("%a = new_array %n, 0", DynamicSize, "its length is known only at run time"),
        ("%s = format_int %n", DynamicSize, "its length is known only at run time"),
        ("%a = box List::Nil\n%c = make List::Cons(%n, %a)\n%b = box %c", RecursiveType, "the recursive type `List`"),
        ("%b = box %n\ncall @consume(%b)", Foreign, "passed to the extern `@consume`"),
        ("%b = box %n\nset_global @kept, %b", Stored, "stored in the global `@kept`"),
        ("%b = box %n\nset %cell, %b", Stored, "stored in a `ref<box<i64>>`"),
        ("%b = box %n\n%t = lazy @open(%b)", Stored, "captured for a later call of `@open`"),
        ("%b = box %n\n%d = make dyn::Boxed(%b)", Dynamic, "with the tag `Boxed`"),
        ("%r = new %n\n%same = eq %r, %other", Identity, "compared by identity"),
        ("%b = box %n\ncall %f(%b)", UnknownCallee, "passed to a closure whose function is not known"),
        ("%c = closure @same(%n)\ncall @apply(%c)", UnknownCallee, "called where its function is not known"),
        ("%t = lazy @same(%n)\nforce %t", Forced, "forced later"),
        ("%a = array_of 1, 2\n%x = load %a, %n", Sequence, "indexed by a number"),
        ("%b = box %n\n%x = unbox %b\ncall @open(%b)", Crosses, "it is passed to `@open` whole"),
        ("%b = box %n\n%x = unbox %b", Local, "only used where it is made"),
        ("%b = box %n", Unused, "nothing uses it"),
    ];
    for (body, reason, message) in cases {
        let allocation = first(body);
        assert_eq!(allocation.reason, reason, "{body}");
        assert!(allocation.message.contains(message), "{body}: {}", allocation.message);
    }
}

#[test]
fn the_chain_leads_to_the_firmest_use_not_the_nearest() {
    let allocation = first("%b = box %n\n%x = unbox %b\n%again = call @pass(%b)\ncall @consume(%again)");
    let chain: Vec<_> = allocation.chain.iter().map(|step| (step.loc.line(), &*step.message)).collect();
    assert_eq!(
        chain,
        [(4, "passed to `@pass`"), (16, "returned from `@pass`"), (5, "passed to the extern `@consume`")]
    );
}

#[test]
fn objects_in_one_tuple_are_told_apart() {
    let body = "%a = box 1.0\n%b = box %n\n%t = pack (%a, %b)\n%x = field %t, 0\n%y = field %t, 1\n%z = unbox %x";
    assert_eq!(first(&format!("{body}\ncall @consume(%y)")).reason, Reason::Local);
}

#[test]
fn loops_and_noalloc_reach_through_calls_and_closures() {
    let (module, allocations) = unoptimized(
        "fn @make() -> i64 {
           %b = box 1
           return 0
         }
         fn @spin() noalloc {
           jump loop
         loop:
           %n = call @apply(@make)
           switch %n { 0 => done, _ => loop }
         done:
           return
         }
         fn @main() {
           %once = box 2
           tail call @spin()
         }",
    );
    let facts = allocations.iter().map(|it| (it.loc.line(), it.in_loop, it.noalloc.map(|func| &*module[func].name)));
    assert_eq!(facts.collect::<Vec<_>>(), [(2, true, Some("spin")), (14, false, None)]);
    let warning = allocations[0].violation(&module, false).unwrap();
    assert_eq!(warning.message(), "`@spin` is `noalloc`, but allocates a `box<i64>` in `@make`");
}

#[test]
fn a_refusal_is_joined_and_names_its_budget() {
    let text = "export fn @second(%n: i64) -> i64 {
      %a = new_array 40, %n
      store %a, 1, 7
      %x = load %a, 39
      return %x
    }";
    let mut module = groat_ir::parse("t", text).unwrap();
    let report = Pipeline::parse("escape").unwrap().run(&mut module).unwrap();
    let allocation = explain(&module, &report, &LowerOptions::default()).unwrap().remove(0);
    assert_eq!(allocation.remarks[0].pass, "escape");
    assert_eq!(allocation.hints, ["raise the limit with `--budget array-length=N`"]);
}

#[test]
fn a_dyn_allocates_where_its_encoding_has_no_room() {
    let text = "tag Int: i64
    tag Pair: (i64, i64)
    export fn @wrap(%n: i64, %pair: bool) -> dyn {
      %int = make dyn::Int(%n)
      %both = make dyn::Pair((1, 2))
      %either = select %pair, %both, %int
      return %either
    }";
    let module = groat_ir::parse("t", text).unwrap();
    let cells = |dyn_encoding| {
        let lowering = LowerOptions { dyn_encoding, small_int_bits: 29, ..LowerOptions::default() };
        explain(&module, &Report::default(), &lowering).unwrap()
    };
    assert_eq!(cells(DynEncoding::Union).iter().map(|it| &*it.object).collect::<Vec<_>>(), ["a cell for `dyn::Pair`"]);
    let tagged = cells(DynEncoding::Tagged);
    assert_eq!((tagged.len(), tagged[0].reason), (2, Reason::Encoding));
    assert!(tagged[0].message.contains("more than 29 bits"), "{tagged:?}");
}

#[test]
fn a_long_chain_is_cut_short() {
    let link =
        |i| format!("fn @f{i}(%b: box<i64>) {{\n%own = box 1\ncall @f{0}(%own)\ntail call @f{0}(%b)\n}}\n", i + 1);
    let links: String = (0..5000).map(link).collect();
    let ends = "fn @f5000(%b: box<i64>) { tail call @consume(%b) }\nfn @main() { tail call @f0(box(0)) }";
    let (_, allocations) = unoptimized(&format!("{links}{ends}"));
    assert_eq!(allocations.len(), 5000);
    assert!(allocations.iter().all(|it| it.reason == Reason::Foreign && it.chain.len() <= 7));
}
