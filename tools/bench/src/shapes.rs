//! Programs that are large in one way each. All take their input at run time, so that little of them folds away.

use std::fmt;

/// The way in which a generated program is large.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Shape {
    /// Many small functions over boxes, options, closures, cells and arrays
    Functions,
    /// One function with all the same code
    Huge,
    /// Blocks in a row, each of which may leave for one exit
    Blocks,
    /// Functions that each call the next
    Chain,
    /// Functions that all reach one another
    Group,
    /// An enum with very many variants, made and matched in one place each
    Enum,
    /// Structs that each hold the last in a box
    Types,
    /// A constant list
    List,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// What every program shares. `@start` is the shape's own.
const FRAME: &str = r#"
enum Option<T> { None, Some(T) }
fn @plus(%a: box<i64>, %b: box<i64>) -> box<i64> {
  %x = unbox %a
  %y = unbox %b
  %sum = add %x, %y
  %boxed = box %sum
  return %boxed
}
fn @twice<T>(%f: fn(T) -> T, %x: T) -> T {
  %once = call %f(%x)
  tail call %f(%once)
}
fn @half(%a: box<i64>) -> Option<box<i64>> {
  %x = unbox %a
  %low = and %x, 1
  %odd = eq %low, 1
  branch %odd, none, some
none:
  return Option<box<i64>>::None
some:
  %half = sshr %x, 1
  %boxed = box %half
  %some = make Option<box<i64>>::Some(%boxed)
  return %some
}
fn @main() {
  %count = arg_count
  %result = call @start(%count)
  %text = format_int %result
  print %text
  print "\n"
  return
}
"#;

/// Typical frontend code, from `%in#` to `%out#`, over `%cells`. `#` stands for a number.
const WORK: &str = "
  %add# = closure @plus(box(#))
  %sum# = call @twice<box<i64>>(%add#, %in#)
  %option# = call @half(%sum#)
  match %option# { Some => join#, None => none# }
none#:
  %raw# = unbox %sum#
  %triple# = mul %raw#, 3
  %other# = box %triple#
  jump join#(%other#)
join#(%value#: box<i64>):
  %total# = new %value#
  %length# = length %cells
  jump loop#(0)
loop#(%i#: i64):
  %more# = slt %i#, %length#
  branch %more#, step#, done#
step#:
  %cell# = load %cells, %i#
  %old# = get %total#
  %new# = call @plus(%old#, %cell#)
  set %total#, %new#
  store %cells, %i#, %old#
  %next# = add %i#, 1
  jump loop#(%next#)
done#:
  %out# = get %total#
";

/// The start of an `@start` that works on `%cells` and `%in0`.
const SET_UP: &str = "fn @start(%n: i64) -> i64 {
  %size = add %n, 3
  %cells = new_array %size, box(1)
  %in0 = box %n
";

/// `template` once for each number below `count`, with `#` as that number, `$` as the next, and `^` as a far one.
fn repeat(count: usize, template: &str) -> String {
    let copy = |number: usize| {
        let [this, next, far] = [number, number + 1, (number * 7919 + 13) % count].map(|number| number.to_string());
        template.replace('#', &this).replace('$', &next).replace('^', &far)
    };
    (0..count).map(copy).collect()
}

impl Shape {
    /// How many instructions and terminators one unit of the shape has. A constant's cell counts as three.
    pub fn unit_size(self) -> usize {
        match self {
            Self::Functions => 26,
            Self::Huge => 21,
            Self::Blocks => 4,
            Self::Chain => 5,
            Self::Group => 11,
            Self::Enum => 6,
            Self::Types => 10,
            Self::List => 3,
        }
    }

    /// The text of a program of `units` units, which prints one number.
    pub fn program(self, units: usize) -> String {
        let each = |template: &str| repeat(units, template);
        let own = match self {
            Self::Functions => functions(units),
            Self::Huge => {
                let work = each(&WORK.replace("%out#", "%in$"));
                format!("{SET_UP}{work}  %result = unbox %in{units}\n  return %result\n}}\n")
            }
            Self::Blocks => {
                let blocks = each(
                    "  %mixed# = mul %x#, 31\n  %x$ = add %mixed#, #\n  %stop# = eq %x$, -1\n  \
                     branch %stop#, done(%x#), next#\nnext#:\n",
                );
                format!(
                    "fn @start(%x0: i64) -> i64 {{\n{blocks}  jump done(%x{units})\ndone(%x: i64):\n  return %x\n}}\n"
                )
            }
            Self::Chain => {
                let links = each(
                    "fn @f#(%a: box<i64>) -> box<i64> {\n  %x = unbox %a\n  %y = xor %x, #\n  %b = box %y\n  \
                     %c = call @f$(%b)\n  tail call @plus(%a, %c)\n}\n",
                );
                format!("{links}fn @f{units}(%a: box<i64>) -> box<i64> {{ return %a }}\n{}", start_boxed("@f0(%a)"))
            }
            Self::Group => {
                let members = each(
                    "fn @f#(%a: box<i64>, %fuel: i64) -> box<i64> {\n  %empty = sle %fuel, 0\n  \
                     branch %empty, done, more\nmore:\n  %x = unbox %a\n  %y = xor %x, #\n  %b = box %y\n  \
                     %left = sub %fuel, 1\n  %c = call @f$(%b, %left)\n  %d = call @plus(%c, %a)\n  \
                     tail call @f^(%d, %left)\ndone:\n  return %a\n}\n",
                );
                members.replace(&format!("@f{units}("), "@f0(") + &start_boxed("@f0(%a, 10)")
            }
            Self::Enum => format!(
                "enum Wide {{ {}Last }}\n\
                 fn @make(%n: i64) -> Wide noinline {{\n  switch %n {{ {}_ => last }}\n{}last:\n  return Wide::Last\n}}\n\
                 fn @start(%n: i64) -> i64 {{\n  %wide = call @make(%n)\n  match %wide {{ {}Last => last }}\n\
                 {}last:\n  return 0\n}}\n",
                each("V#(box<i64>), "),
                each("# => v#, "),
                each("v#:\n  %b# = box %n\n  %w# = make Wide::V#(%b#)\n  return %w#\n"),
                each("V# => v#, "),
                each("v#(%b#: box<i64>):\n  %x# = unbox %b#\n  %y# = add %x#, #\n  return %y#\n"),
            ),
            Self::Types => {
                let levels = each(
                    "struct S$ { inner: box<S#>, value: box<i64> }\n\
                     fn @make$(%n: box<i64>) -> box<S$> {\n  %inner = call @make#(%n)\n  %s = pack S$(%inner, %n)\n  \
                     %boxed = box %s\n  return %boxed\n}\n\
                     fn @sum$(%boxed: box<S$>) -> box<i64> {\n  %s = unbox %boxed\n  %inner = field %s, inner\n  \
                     %value = field %s, value\n  %rest = call @sum#(%inner)\n  tail call @plus(%rest, %value)\n}\n",
                );
                format!(
                    "struct S0 {{ value: i64 }}\nfn @make0(%n: box<i64>) -> box<S0> {{ return box(S0(0)) }}\n\
                     fn @sum0(%s: box<S0>) -> box<i64> {{ return box(1) }}\n{levels}\
                     fn @both(%a: box<i64>) -> box<i64> {{\n  %s = call @make{units}(%a)\n  tail call @sum{units}(%s)\n}}\n{}",
                    start_boxed("@both(%a)")
                )
            }
            Self::List => format!(
                "enum List {{ Nil, Cons(box<i64>, box<List>) }}\n{}const @cell{units}: box<List> = box(List::Nil)\n\
                 fn @sum(%list: box<List>, %sum: box<i64>) -> box<i64> {{\n  %cell = unbox %list\n  \
                 match %cell {{ Nil => done, Cons => more }}\nmore(%head: box<i64>, %tail: box<List>):\n  \
                 %next = call @plus(%sum, %head)\n  tail call @sum(%tail, %next)\ndone:\n  return %sum\n}}\n{}",
                each("const @cell#: box<List> = box(List::Cons(box(#), @cell$))\n"),
                start_boxed("@sum(@cell0, %a)")
            ),
        };
        own + FRAME
    }
}

/// An `@start` that makes `call` on its argument, which is boxed as `%a`.
fn start_boxed(call: &str) -> String {
    format!("fn @start(%n: i64) -> i64 {{\n  %a = box %n\n  %b = call {call}\n  %x = unbox %b\n  return %x\n}}\n")
}

/// Each function does some work and calls its two children in a binary tree. It has two calls of the second, so that
/// not every function can be inlined for free.
fn functions(count: usize) -> String {
    let function = |number: usize| {
        let work = WORK.replace("box(#)", &format!("box({number})")).replace('#', "");
        let [left, right] = [1, 2].map(|child| (2 * number + child).min(count));
        format!(
            "fn @f{number}(%cells: array<box<i64>>, %in: box<i64>) -> box<i64> {{{work}  \
             %left = call @f{left}(%cells, %out)\n  %rare = eq %length, {number}\n  branch %rare, again(%left), last(%left)\n\
             again(%first: box<i64>):\n  call @f{right}(%cells, %first) => last\n\
             last(%second: box<i64>):\n  tail call @f{right}(%cells, %second)\n}}\n"
        )
    };
    let all: String = (0..count).map(function).collect();
    format!(
        "{all}fn @f{count}(%cells: array<box<i64>>, %in: box<i64>) -> box<i64> {{ return %in }}\n\
         {SET_UP}  %out = call @f0(%cells, %in0)\n  %result = unbox %out\n  return %result\n}}\n"
    )
}
