//! Each encoding of `dyn` gives back what it was given, and allocates just where `docs/dynamic-values.md` says.

use groat_backends::{Jit, JitOptions};
use groat_ir::host::{Guest, Host, Value};
use groat_passes::DynEncoding::{self, *};
use groat_passes::{OptLevel, Pipeline};

use crate::project::Project;

/// Each export wraps its argument, passes it through memory and unwraps it again.
const TAGS: &str = "
tag Int: i64
tag Float: f64
tag OtherInt: i64
tag OtherFloat: f64
tag Short: i16
tag Word: i32
tag Single: f32
tag Flag: bool
tag Nil
tag Pair: (i64, i64)
tag Address: ptr
tag Variant: box<Option>
tag Text1: slice<i8>
tag Text2: slice<i8>
tag Text3: slice<i8>
tag Text4: slice<i8>
tag Text5: slice<i8>
tag Text6: slice<i8>
tag Text7: slice<i8>
tag Text8: slice<i8>
enum Option { None, Some(i64) }
global @kept: dyn = dyn::Nil
";

const SCALARS: [(&str, &str); 8] = [
    ("Int", "i64"),
    ("Float", "f64"),
    ("OtherInt", "i64"),
    ("OtherFloat", "f64"),
    ("Short", "i16"),
    ("Word", "i32"),
    ("Single", "f32"),
    ("Flag", "bool"),
];

const OTHERS: [(&str, &str); 8] = [
    ("Nil", ""),
    ("Pair", "((1, 2))"),
    ("Address", "(null)"),
    ("Variant", "(box(Option::None))"),
    ("Text4", "(\"\")"),
    ("Text5", "(\"\")"),
    ("Text7", "(\"\")"),
    ("Text8", "(\"\")"),
];

fn load(encoding: DynEncoding, small_int_bits: u32) -> Jit {
    let mut text = TAGS.to_owned();
    let keep = "set_global @kept, %made\n%kept = get_global @kept";
    let tags = || SCALARS.iter().chain(&OTHERS).map(|(tag, _)| *tag);
    let refute = |own: &str| -> String {
        let test = |tag| format!("%is_{tag} = is %kept, {tag}\nbranch %is_{tag}, wrong, not_{tag}\nnot_{tag}:\n");
        tags().filter(|&tag| tag != own).map(test).collect()
    };
    let wrong = "wrong:\ntrap \"the wrong tag\"";
    for (tag, ty) in SCALARS {
        let body = format!("%made = make dyn::{tag}(%x)\n{keep}\n{}%y = unwrap %kept, {tag}\nreturn %y", refute(tag));
        text += &format!("export fn @{tag}(%x: {ty}) -> {ty} {{\n{body}\n{wrong}\n}}\n");
    }
    for (tag, payload) in OTHERS {
        let body =
            format!("%made = make dyn::{tag}{payload}\n{keep}\n{}%is = is %kept, {tag}\nreturn %is", refute(tag));
        text += &format!("export fn @{tag}() -> bool {{\n{body}\n{wrong}\n}}\n");
    }
    let mut options = JitOptions::default();
    options.pipeline = Pipeline::new(OptLevel::O0);
    options.lower.dyn_encoding = encoding;
    options.lower.small_int_bits = small_int_bits;
    options.lower.count_allocations = true;
    Jit::with_options(groat_ir::parse("tags.groat", &text).unwrap(), Host::new(), &options).unwrap()
}

/// The result of an export, and whether it allocated.
fn call(jit: &mut Jit, tag: &str, args: &[Value]) -> (Value, bool) {
    let count = |jit: &Jit| jit.allocations().unwrap().objects;
    let before = count(jit);
    let result = jit.call(tag, args).unwrap().unwrap();
    assert!(count(jit) - before <= 1);
    (result, count(jit) > before)
}

/// Words with all patterns in their top 16 bits that an encoding could mistake, and many more at random.
fn words() -> impl Iterator<Item = u64> {
    let mut random = fastrand::Rng::with_seed(7);
    let tops = [0, 1, 0x3ff0, 0x7ff0, 0x7ff4, 0x7ff8, 0x7fff, 0x8000, 0xfff0, 0xfff1, 0xfff8, 0xfffd, 0xfffe, 0xffff];
    let marked = tops.into_iter().flat_map(|top: u64| [0, 1, 3, 8, (1 << 48) - 1].map(|low| top << 48 | low));
    let exponents = (0..4096u64).map(|exponent| exponent << 52);
    marked.chain(exponents).chain((0..2000).map(move |_| random.u64(..)))
}

/// The integers that `range` has addresses for: a sixteenth of this process's, if those are capped.
fn reserved_range() -> std::ops::Range<i64> {
    let limits = std::fs::read_to_string("/proc/self/limits").unwrap();
    let cap = limits.split_once("Max address space").unwrap().1.split_whitespace().next().unwrap();
    let half = cap.parse::<i64>().map_or(i64::MAX, |cap| cap / 16 / 2);
    -half..half
}

#[test]
fn integers_allocate_just_past_the_limit() {
    let limits = [
        (Union, 61, 64),
        (Heap, 61, 0),
        (Tagged, 61, 61),
        (Tagged, 29, 29),
        (Tagged, 2, 2),
        (Range, 61, 32),
        (Range, 12, 12),
        (NanBox, 61, 48),
        (NanBox, 29, 29),
    ];
    for (encoding, small_int_bits, bits) in limits {
        let (mut jit, reserved) = (load(encoding, small_int_bits), reserved_range());
        let near_powers = (0..64).flat_map(|power| (-2..=2).map(move |step| (1i64 << power).wrapping_add(step)));
        for n in near_powers.flat_map(|n| [n, n.wrapping_neg()]).chain(words().map(|word| word as i64)) {
            let needed = 65 - if n < 0 { n.leading_ones() } else { n.leading_zeros() };
            assert_eq!(
                call(&mut jit, "Int", &[n.into()]),
                (n.into(), needed > bits || encoding == Range && !reserved.contains(&n)),
                "{n} under {encoding}, {bits} bits"
            );
        }
    }
}

#[test]
fn doubles_keep_their_bits() {
    for &encoding in DynEncoding::ALL {
        let mut jit = load(encoding, 61);
        for x in words().map(f64::from_bits) {
            let is_common =
                [0.0..2f64.powi(-959), 2f64.powi(-63)..2f64.powi(65)].iter().any(|range| range.contains(&x.abs()))
                    || x.abs() >= 2f64.powi(961)
                    || x.is_nan();
            let (Value::F64(y), allocated) = call(&mut jit, "Float", &[x.into()]) else { panic!("not a double") };
            assert!(
                y.to_bits() == x.to_bits() || encoding == NanBox && x.is_nan() && y.is_nan(),
                "{x:e} under {encoding}"
            );
            assert_eq!(
                allocated,
                matches!(encoding, Heap | Range) || encoding == Tagged && !is_common,
                "{x:e} under {encoding}"
            );
        }
    }
}

#[test]
fn other_payloads_allocate_as_the_table_says() {
    let word = reserved_range().start.max(i32::MIN.into()) as i32;
    let table: [(&str, Option<Value>, &[DynEncoding]); 14] = [
        ("OtherInt", Some(5i64.into()), &[Heap, Tagged, NanBox]),
        ("OtherFloat", Some(0.5f64.into()), &[Heap, Tagged, Range, NanBox]),
        ("Short", Some(i16::MIN.into()), &[Heap]),
        ("Word", Some(word.into()), &[Heap]),
        ("Single", Some((-1.5f32).into()), &[Heap, Range]),
        ("Flag", Some(true.into()), &[Heap]),
        ("Nil", None, &[]),
        ("Pair", None, DynEncoding::ALL),
        ("Address", None, &[Heap, Tagged, Range, NanBox]),
        ("Variant", None, &[Heap, Tagged, NanBox]),
        ("Text4", None, &[Heap]),
        ("Text5", None, &[Heap, Tagged]),
        ("Text7", None, &[Heap, Tagged]),
        ("Text8", None, &[Heap, Tagged, NanBox]),
    ];
    for &encoding in DynEncoding::ALL {
        let mut jit = load(encoding, 61);
        for (tag, payload, allocating) in &table {
            let expected = (payload.clone().unwrap_or(true.into()), allocating.contains(&encoding));
            assert_eq!(call(&mut jit, tag, payload.as_slice()), expected, "{tag} under {encoding}");
        }
    }
}

const WRAPS: &str = "
tag Int: i64

fn @main() -> i32 {
  %none = arg_count
  %small = add %none, 1000
  %large = add %none, 100000000
  %a = make dyn::Int(%small)
  %b = make dyn::Int(%large)
  %x = unwrap %a, Int
  %y = unwrap %b, Int
  %sum = add %x, %y
  %wrong = ne %sum, 100001000
  %status = zext %wrong to i32
  return %status
}";

#[test]
fn the_range_shrinks_when_addresses_are_capped() {
    let project = Project::new(&[("wraps.groat", WRAPS)]);
    for backend in ["c", "cranelift"] {
        project.run(&format!(
            "groat build wraps.groat -O0 --backend {backend} --native-opt 0 --dyn range --stats -o wraps"
        ));
        assert!(project.fail("wraps", 0).starts_with("allocations: 0\n"));
        assert!(project.fail("prlimit --as=1000000000 ./wraps", 0).starts_with("allocations: 1\n"));
    }
}

#[test]
fn a_known_range_needs_neither_a_test_nor_a_remark() {
    let program = |limit: u64| {
        format!(
            "tag Int: i64\nexport fn @fill(%slots: array<dyn>) {{\njump test(0)\ntest(%i: i64):\n%more = slt %i, {limit}\n\
             branch %more, step, done\nstep:\n%d = make dyn::Int(%i)\nstore %slots, 0, %d\n%next = add %i, 1\n\
             jump test(%next)\ndone:\nreturn\n}}"
        )
    };
    let project = Project::new(&[("fits.groat", &program(1 << 28)), ("grows.groat", &program((1 << 28) + 1))]);
    for (file, may_outgrow) in [("fits", false), ("grows", true)] {
        let shown = project
            .fail(&format!("groat opt {file}.groat --dyn tagged --small-int-bits 29 --remarks --emit lowered"), 0);
        assert_eq!(
            [shown.contains("allocate 16"), shown.contains("may outgrow the 29 bits")],
            [may_outgrow; 2],
            "{shown}"
        );
    }
}
