//! The C that the backend writes, as people and debuggers read it.

use std::fmt::Write;

use crate::project::Project;

const SAMPLE: &str = r#"
enum Tree { Leaf, Node(box<Tree>, i64, box<Tree>) }

fn @fib(%n: i64) -> i64 {
  %small = sle %n, 1 at "fib.src":2:3
  branch %small, base, step at "fib.src":2:3
base:
  return %n at "fib.src":3:5
step:
  %one = sub %n, 1 at "fib.src":4:3
  %two = sub %n, 2 at "fib.src":5:3
  %a = call @fib(%one) at "fib.src":6:3
  %b = call @fib(%two) at "fib.src":7:3
  %sum = add %a, %b at "fib.src":8:3
  return %sum at "fib.src":8:3
}

fn @total(%values: array<f64>) -> f64 {
  %length = length %values
  jump test(0, 0.0)
test(%i: i64, %sum: f64):
  %more = slt %i, %length
  branch %more, step, done
step:
  %x = unchecked load %values, %i
  %negative = flt %x, 0.0
  branch %negative, next(%sum), add
add:
  %grown = fadd %sum, %x
  jump next(%grown)
next(%kept: f64):
  %after = add %i, 1
  jump test(%after, %kept)
done:
  return %sum
}

fn @mirror(%tree: box<Tree>) -> box<Tree> {
  %node = unbox %tree
  match %node { Leaf => leaf, Node => node }
leaf:
  return %tree
node(%left: box<Tree>, %value: i64, %right: box<Tree>):
  %new_left = call @mirror(%right)
  %new_right = call @mirror(%left)
  %made = make Tree::Node(%new_left, %value, %new_right)
  %mirrored = box %made
  return %mirrored
}

fn @main() {
  %values = array_of 1.0, -2.0
  call @fib(5)
  call @total(%values)
  call @mirror(box(Tree::Leaf))
  return
}"#;

#[test]
fn reads_as_if_written_by_hand() {
    let c = Project::new(&[("sample.groat", SAMPLE)]).run("groat opt sample.groat -O0 --emit c");
    let program = &c[c.find("/* The program. */").unwrap()..c.find("/* What the runtime's own files").unwrap()];
    insta::assert_snapshot!(program);
}

#[test]
fn every_line_of_the_source_has_a_statement_for_the_debugger() {
    let project = Project::new(&[("sample.groat", SAMPLE)]);
    project.run("groat opt sample.groat -O0 -g --emit c -o sample.c");
    project.run("cc -g -Wall -Wextra -Werror -S sample.c");
    let assembly = project.read("sample.s").unwrap();
    let directives: Vec<Vec<&str>> = assembly.lines().map(|line| line.split_whitespace().collect()).collect();
    let file = directives.iter().find(|words| matches!(words[..], [".file", _, "\"fib.src\""])).unwrap()[1];
    let mut lines: Vec<&str> =
        directives.iter().filter(|words| words.starts_with(&[".loc", file])).map(|words| words[2]).collect();
    lines.dedup();
    assert_eq!(lines, ["2", "3", "4", "5", "6", "7", "8"]);
}

#[test]
fn code_that_has_no_source_keeps_the_lines_of_the_c_file() {
    let c = Project::new(&[("sample.groat", SAMPLE)]).run("groat opt sample.groat -O0 -g --emit c");
    let before_main = &c[..c.find("\ni32 main(").unwrap()];
    let directives = before_main.lines().zip(1..).filter(|(line, _)| line.starts_with("#line "));
    let (directive, number) = directives.last().unwrap();
    assert_eq!(directive, format!("#line {} \"program.c\"", number + 1));
}

/// Tests run on a stack of 2 MB, which a recursion as deep as these graphs would not fit.
#[test]
fn deep_graphs_nest_only_so_far() {
    const DEPTH: usize = 5000;
    let mut text = "fn @main() {\n%n = arg_count\n%c = eq %n, 0\njump loop0\n".to_owned();
    for (i, next) in (0..DEPTH).zip(1..) {
        let outer = if i == 0 { "end".into() } else { format!("join{}", i - 1) };
        writeln!(text, "loop{i}:\nflush\nbranch %c, pick{i}, join{i}").unwrap();
        writeln!(text, "pick{i}:\nswitch %n {{ 0 => loop{next}, 1 => join{i}, 2 => end, _ => join{i} }}").unwrap();
        writeln!(text, "join{i}:\nflush\nbranch %c, {outer}, loop{i}").unwrap();
    }
    text += &format!("loop{DEPTH}:\njump join{}\nend:\nreturn\n}}", DEPTH - 1);
    let module = groat_ir::parse("deep.groat", &text).unwrap();
    let program = groat_passes::lower(&module, &Default::default()).unwrap();
    let c = groat_backends::Backend::emit(&groat_backends::C, &program, &Default::default()).unwrap();
    let indent = c.lines().map(|line| line.len() - line.trim_start().len()).max().unwrap();
    assert!(indent < 100, "{indent}");
}
