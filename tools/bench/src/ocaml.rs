//! A large OCaml program, made of modules in the everyday styles of the language.
//!
//! Each module is one of the texts in `ocaml/`, with its holes filled at random: `#` by a digit, and `?(a b)` by
//! arithmetic on those variables. All values stay far below 63 bits, so the width of `int` does not show.

use fastrand::Rng;

macro_rules! texts {
    ($($name:literal),*) => { [$(include_str!(concat!("ocaml/", $name, ".ml"))),*] };
}

const SHARED: &str = include_str!("ocaml/shared.ml");

/// Each defines `run : int -> int`, which uses all the rest.
const MODULES: &[&str] = &texts!["evaluator", "tree", "particles", "scanner", "graph", "ledger", "tables", "machine"];

/// An OCaml program of at least this many lines. It runs each module on the result of the last, and prints each result.
pub fn ocaml_program(lines: usize) -> String {
    let mut random = Rng::with_seed(1);
    let mut text = SHARED.to_owned();
    let mut main = String::from("\nlet () =\n  let seed = Array.length Sys.argv in\n");
    let mut written = SHARED.lines().count();
    for (number, module) in MODULES.iter().cycle().enumerate() {
        if written >= lines {
            break;
        }
        text += &format!("\nmodule M{number} = struct\n{}end\n", fill(module, &mut random));
        main += &format!("  let seed = Check.mix seed (M{number}.run seed) in\n  Printf.printf \"%d\\n\" seed;\n");
        written += module.lines().count() + 5;
    }
    text + &main + "  ()\n"
}

fn fill(template: &str, random: &mut Rng) -> String {
    let mut pieces = template.split("?(");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (variables, rest) in pieces.filter_map(|piece| piece.split_once(')')) {
        let variables: Vec<&str> = variables.split(' ').collect();
        text += &format!("({} land 1023){rest}", arithmetic(&variables, random));
    }
    text.chars().map(|c| if c == '#' { random.char('2'..='9') } else { c }).collect()
}

/// An expression that uses each of `variables`.
fn arithmetic(variables: &[&str], random: &mut Rng) -> String {
    if let [first, rest @ ..] = variables
        && !rest.is_empty()
    {
        let operator = ["+", "-", "lxor", "lor"][random.usize(..4)];
        return format!("({} {operator} {})", arithmetic(&[first], random), arithmetic(rest, random));
    }
    let forms = ["x", "(x * # + #)", "(x / #)", "(x mod #1)", "(x lsl #)", "(if x > #00 then x - # else #)"];
    forms[random.usize(..forms.len())].replace('x', variables[0])
}
