//! Every scalar operation, on awkward operands that are literals or are not, against the interpreter.

use std::fmt::Write;

use groat_ir::{BinaryOp, CompareOp, ConvertOp, Module, Op, Type, Typing, UnaryOp};

use crate::project::Project;

const TYPES: [(Type, &str); 7] = [
    (Type::BOOL, "bool"),
    (Type::I8, "i8"),
    (Type::I16, "i16"),
    (Type::I32, "i32"),
    (Type::I64, "i64"),
    (Type::F32, "f32"),
    (Type::F64, "f64"),
];

/// The first two of each type are also written as literal operands.
fn operands(ty: Type, name: &str) -> Vec<String> {
    let Some(width) = ty.int_width() else {
        if ty == Type::BOOL {
            return vec!["true".into(), "false".into()];
        }
        let finite = "0.0 -2.5 -0.0 0.1 0.5 1.5 -0.9 127.5 -129.0 65536.0 2147483648.0 -2147483904.0 9.223372036854775808e18 3e38";
        let (suffix, separator) = if ty == Type::F32 { ("f32", "_") } else { ("", "") };
        let others = ["inf", "-inf", "nan"].map(|word| format!("{word}{separator}{suffix}"));
        return finite.split(' ').map(|number| format!("{number}{suffix}")).chain(others).collect();
    };
    let (bits, least) = (i64::from(width.bits()), -1i64 << (width.bits() - 1));
    [-1, least, 0, 1, 3, bits - 1, bits, bits + 1, -7, least + 1, !least].iter().map(|n| format!("{n}{name}")).collect()
}

/// A function that hashes the results of one operation, with each mixture of its parameters and literals.
fn probe(op: Op, arity: usize, (ty, name): (Type, &str), (result, result_name): (Type, &str)) -> String {
    let literals = operands(ty, name);
    let divides = matches!(op, Op::Binary(BinaryOp::SDiv | BinaryOp::UDiv | BinaryOp::SRem | BinaryOp::URem));
    let mut text = format!("(%x: {name}, %other: {name}) -> i64 {{\n");
    // The sign of a NaN is not defined, and a zero divisor would end the run.
    text += &match op {
        _ if divides => format!("%is_zero = eq %other, 0{name}\n%y = select %is_zero, 5{name}, %other\n"),
        Op::Binary(BinaryOp::CopySign) => "%is_nan = fne %other, %other\n%y = select %is_nan, %x, %other\n".into(),
        _ => "%y = select true, %other, %other\n".into(),
    };
    let (first, second) = (&*literals[0], &*literals[1]);
    let pairs = [["%x", "%y"], [first, "%y"], [second, first], ["%x", first], ["%x", second], [second, "%y"]];
    let mut hash = "0".to_owned();
    for (i, pair) in pairs.iter().enumerate().take(if arity == 1 { 3 } else { pairs.len() }) {
        let to = if matches!(op, Op::Convert(_)) { format!(" to {result_name}") } else { String::new() };
        writeln!(text, "%r{i} = {} {}{to}", op.name(), pair[..arity].join(", ")).unwrap();
        text += &match result {
            Type::I64 => format!("%w{i} = or %r{i}, 0\n"),
            _ if result.is_float() => format!("%w{i} = call @bits_{result_name}(%r{i})\n"),
            _ => format!("%w{i} = zext %r{i} to i64\n"),
        };
        writeln!(text, "%m{i} = mul {hash}, 1000003\n%h{i} = add %m{i}, %w{i}").unwrap();
        hash = format!("%h{i}");
    }
    text + &format!("return {hash}\n}}\n")
}

const SWEEP: &str = r#"
fn @bits_f64(%x: f64) -> i64 {
  %bits = bitcast %x to i64
  %is_nan = fne %x, %x
  %word = select %is_nan, 1, %bits
  return %word
}

fn @bits_f32(%x: f32) -> i64 {
  %wide = fconv %x to f64
  tail call @bits_f64(%wide)
}

fn @sweep<T>(%name: slice<i8>, %values: slice<T>, %probe: fn(T, T) -> i64) {
  %count = length %values
  %pairs = mul %count, %count
  jump step(0, 0)
step(%i: i64, %hash: i64):
  %row = sdiv %i, %count
  %column = srem %i, %count
  %x = load %values, %row
  %y = load %values, %column
  %own = call %probe(%x, %y)
  %high = ushr %hash, 29
  %mixed = xor %hash, %high
  %scaled = mul %mixed, 1000003
  %sum = add %scaled, %own
  %next = add %i, 1
  %more = slt %next, %pairs
  branch %more, step(%next, %sum), done
done:
  %text = format_int %sum
  print %name
  print %text
  print "\n"
  return
}
"#;

fn program() -> String {
    let module = Module::new();
    let unary = UnaryOp::ALL.iter().map(|&op| Op::Unary(op)).chain(ConvertOp::ALL.iter().map(|&op| Op::Convert(op)));
    let binary = BinaryOp::ALL.iter().map(|&op| Op::Binary(op)).chain(CompareOp::ALL.iter().map(|&op| Op::Compare(op)));
    let (mut text, mut main) = (SWEEP.to_owned(), "fn @main() {\n".to_owned());
    for (ty, name) in TYPES {
        writeln!(text, "const @all_{name}: slice<{name}> = [{}]", operands(ty, name).join(", ")).unwrap();
    }
    for (op, arity) in unary.map(|op| (op, 1)).chain(binary.map(|op| (op, 2))) {
        for (from, to) in TYPES.into_iter().flat_map(|from| TYPES.map(|to| (from, to))) {
            if Typing::new(&module, &[]).result(op, &vec![from.0; arity], Some(to.0)).is_ok() {
                let name = format!("{}_{}_{}", op.name(), from.1, to.1);
                text += &format!("fn @{name}{}", probe(op, arity, from, to));
                writeln!(main, "call @sweep<{0}>(\"{name} \", @all_{0}, @{name})", from.1).unwrap();
            }
        }
    }
    text + &main + "return\n}\n"
}

/// Checks what `run` prints for `all.groat`.
fn agrees(run: impl FnOnce(&Project) -> String) {
    let project = Project::new(&[("all.groat", &program())]);
    let (expected, found) = (project.run("groat run all.groat -O0 --backend interp"), run(&project));
    assert!(expected.lines().count() > 200);
    let wrong: Vec<_> = found.lines().zip(expected.lines()).filter(|(found, expected)| found != expected).collect();
    assert_eq!((wrong, found.len()), (vec![], expected.len()));
}

pub(crate) fn cranelift_agrees() {
    agrees(|project| project.run("groat run all.groat -O0 --backend cranelift"));
}

pub(crate) fn c_agrees(compiler: &str) {
    let strict = "-Wall -Wextra -Werror -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error";
    agrees(|project| {
        project.run("groat opt all.groat -O0 --emit c -o all.c");
        project.run(&format!("{compiler} {strict} all.c -lm -o all"));
        project.run("all")
    });
}

/// The file is compiled here without Groat's flags, and for a processor that may fuse a product with a sum.
pub(crate) fn nothing_is_fused_or_folded(compiler: &str) {
    let program = r#"
fn @show(%x: f64) {
  %text = format_general %x, 17
  print %text
  print " "
  return
}

fn @alternate(%a: array<f64>, %b: array<f64>, %c: array<f64>) noinline {
  %a0 = unchecked load %a, 0
  %a1 = unchecked load %a, 1
  %b0 = unchecked load %b, 0
  %b1 = unchecked load %b, 1
  %c0 = unchecked load %c, 0
  %c1 = unchecked load %c, 1
  %p0 = fmul %a0, %b0
  %p1 = fmul %a1, %b1
  %difference = fsub %p0, %c0
  %sum = fadd %p1, %c1
  unchecked store %c, 0, %difference
  unchecked store %c, 1, %sum
  return
}

fn @main() {
  %none = arg_count
  %zero = utof %none to f64
  %negated = fsub 0.0, %zero
  call @show(%negated)
  %x = fadd %zero, 1.0000000074505806
  %square = fmul %x, %x
  %rest = fsub %square, 1.0000000149011612
  call @show(%rest)
  %factors = array_of %x, %x
  %terms = array_of 1.0000000149011612, -1.0000000149011612
  call @alternate(%factors, %factors, %terms)
  %second = load %terms, 1
  call @show(%second)
  %cosine = cos 0.5
  call @show(%cosine)
  %power = pow %x, 2.0
  tail call @show(%power)
}"#;
    let project = Project::new(&[("exact.groat", program)]);
    let expected = project.run("groat run exact.groat -O0 --backend interp");
    assert!(expected.starts_with("0 0 0 0.877"), "{expected}");
    project.run("groat opt exact.groat -O0 --emit c -o exact.c");
    project.run(&format!("{compiler} -O2 -march=native -Wall -Wextra -Werror -S exact.c"));
    let assembly = project.read("exact.s").unwrap();
    let calls = |name| assembly.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    assert!(calls("cos") && calls("pow"), "{compiler} folded a call");
    project.run(&format!("{compiler} exact.s -lm -o exact"));
    assert_eq!(project.run("exact"), expected);
}
