//! Programs that are slow to build for their size alone.

use std::fmt::Write;

use clap::ValueEnum;
use fastrand::Rng;

/// A kind of large program. Each prints one short result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Bulk {
    /// OCaml in modules of 40 lines, each with its own records, variants and exception
    Application,
    /// An OCaml array of integers
    Integers,
    /// An OCaml array of nested records
    Records,
    /// One OCaml function of conditionals
    Branches,
    /// IR text whose `main` builds a list of mutable pairs
    Quoted,
}

/// The name, the type and the value of each field that an application's record may have.
const FIELDS: [[&str; 3]; 6] = [
    ["w", "float", "float i"],
    ["tag", "string", "\"t\""],
    ["ok", "bool", "i > 2"],
    ["up", "int option", "Some i"],
    ["xs", "int list", "[i]"],
    ["at", "int * int", "(i, n)"],
];

const RESHAPES: [&str; 4] = [
    "List.sort (fun a b -> compare a.id b.id)",
    "List.rev",
    "List.filter (fun it -> it.cost > 0)",
    "List.map (fun it -> { it with cost = it.cost + 1 })",
];

const PAIRS: &str = "class Pair { mut car: dyn, mut cdr: dyn }
tag Int: i64
tag Nil
tag Pair: ref<Pair>

fn @cons(%car: dyn, %cdr: dyn) -> dyn {
  %pair = new Pair(%car, %cdr)
  %value = make dyn::Pair(%pair)
  return %value
}

fn @length(%list: dyn, %n: i64) -> i64 {
  match %list { Pair => more, _ => done }
more(%pair: ref<Pair>):
  %rest = get %pair, cdr
  %m = add %n, 1
  tail call @length(%rest, %m)
done:
  return %n
}
";

impl Bulk {
    /// The extension of its language's files.
    pub fn extension(self) -> &'static str {
        if self == Self::Quoted { "groat" } else { "ml" }
    }

    /// The program of this many lines, or elements.
    pub fn program(self, size: usize) -> String {
        let rows = |row: fn(usize) -> String| (0..size).map(row).collect::<String>();
        match self {
            Self::Application => application(size),
            Self::Integers => format!(
                "let table = [|{}|]\nlet () = print_int table.(Array.length Sys.argv)\n",
                rows(|i| format!("{}; ", i * 7919 % 100_003))
            ),
            Self::Records => format!(
                "type row = {{ id : int; name : string; at : float * float; tags : int list }}\n\
                 let table = [|\n{}|]\nlet () = print_string table.(Array.length Sys.argv).name\n",
                rows(|i| format!("  {{ id = {i}; name = \"n{i}\"; at = ({i}.5, 1.0); tags = [{}; {i}] }};\n", i % 7))
            ),
            Self::Branches => format!(
                "let f k =\n  let s = ref 0 in\n{}  !s\nlet () = print_int (f (Array.length Sys.argv))\n",
                rows(|i| format!("  if (k + !s) land {} = 0 then s := !s + {i} else s := !s lxor k;\n", i % 13 + 1))
            ),
            Self::Quoted => format!(
                "{PAIRS}\nfn @main() {{\n  %l0 = make dyn::Nil\n{}  %n = call @length(%l{size}, 0)\n  \
                 %text = format_int %n\n  print %text\n  return\n}}\n",
                rows(|i| format!("  %l{} = call @cons(dyn::Int({i}), %l{i})\n", i + 1))
            ),
        }
    }
}

fn application(lines: usize) -> String {
    const MODULE: &str = include_str!("ocaml/application.ml");
    let (mut random, mut text) = (Rng::with_seed(1), include_str!("ocaml/application_start.ml").to_owned());
    let mut calls = String::new();
    for number in 1..=lines / (MODULE.lines().count() + 1) {
        let (key, count) = (random.u32(3..97), random.usize(1..4));
        let fields = random.choose_multiple(FIELDS, count);
        let list = |write: fn(&[&str; 3]) -> String| fields.iter().map(write).collect::<Vec<_>>().join("; ");
        let holes = [
            ("$OWN", number.to_string()),
            ("$EARLIER", random.usize(..number).to_string()),
            ("$KEY", key.to_string()),
            ("$FACTOR", (key % 7 + 2).to_string()),
            ("$LIMIT", (key + 200).to_string()),
            ("$MUTABLE", if random.f64() < 0.4 { "mutable " } else { "" }.into()),
            ("$FIELDS", list(|[name, ty, _]| format!("{name} : {ty}"))),
            ("$VALUES", list(|[name, _, value]| format!("{name} = {value}"))),
            ("$RESHAPE", RESHAPES[random.usize(..RESHAPES.len())].into()),
        ];
        text += &holes.iter().fold(MODULE.to_owned(), |module, (hole, filling)| module.replace(hole, filling));
        _ = writeln!(calls, "  s := !s + M{number}.run n;");
    }
    format!(
        "{text}let all n =\n  let s = ref 0 in\n{calls}  !s\nlet () = print_int (all (40 + Array.length Sys.argv))\n"
    )
}
