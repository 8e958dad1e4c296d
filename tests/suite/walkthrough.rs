//! Writes `docs/walkthrough.md`, or checks that it is up to date.

use std::fmt::Write;
use std::fs;

use groat_ir::host::Host;
use groat_ir::{Module, interp};
use groat_passes::{OptLevel, Pipeline, Registry};

const PAGE: &str = "../docs/walkthrough.md";

const SOURCE: &str = "\
let rec fold f acc i n =
  if i > n then acc else fold f (f acc i) (i + 1) n

let mean n =
  let count = ref 0 in
  let add sum i = count := !count + 1; sum +. float i in
  let sum = fold add 0. 1 n in
  sum /. float !count

let () = exit (truncate (mean 100))
";

/// Runs the program, and gives how many objects it allocates.
fn allocations(module: &Module) -> u64 {
    let outcome = interp::run(module, Host::new(), Default::default());
    assert_eq!(outcome.result, Ok(50));
    outcome.allocations.objects
}

fn functions(module: &Module) -> Vec<String> {
    module.to_string().split("\n\n").filter(|item| item.starts_with("fn ")).map(|it| it.trim_end().into()).collect()
}

fn page() -> String {
    let (mut module, registry) = (groat_ml::compile("mean.ml", SOURCE).unwrap(), Registry::new());
    let (mut shown, mut idle) = (functions(&module), 0);
    let mut page = format!(
        "# One program through -O2

This page follows a small OCaml program through each pass that changes it, and shows the functions that are new or
different. `groat-ml mean.ml | groat opt - --print-changed` does the same for a program of your own. A test writes the
page: `INSTA_UPDATE=always cargo test --test suite walkthrough`.

```ocaml
{SOURCE}```

## The frontend's IR

Each number is in a box, and each closure takes one argument. Objects allocated by a run: {}.

```text
{}
```
",
        allocations(&module),
        shown.join("\n\n"),
    );
    let observe = |run: &groat_passes::PassRun, module: &Module| {
        if !run.changed {
            return idle += 1;
        }
        let summary = registry.passes().find(|pass| pass.name() == run.name).unwrap().summary();
        let (now, objects) = (functions(module), allocations(module));
        let new = Vec::from_iter(now.iter().filter(|function| !shown.contains(function)).map(String::as_str));
        _ = writeln!(page, "\n## {}\n\n{summary}.\nFunctions: {}. Objects allocated: {objects}.", run.name, now.len());
        _ = writeln!(page, "\n```text\n{}\n```", new.join("\n\n"));
        shown = now;
    };
    Pipeline::new(OptLevel::O2).run_observed(&mut module, observe).unwrap();
    assert_eq!(allocations(&module), 0);
    page + &format!("\nThe other {idle} runs of a pass find nothing to change.\n")
}

#[test]
fn the_page_shows_what_the_passes_do() {
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        fs::write(PAGE, page()).unwrap();
    }
    assert!(fs::read_to_string(PAGE).unwrap() == page(), "run this with `INSTA_UPDATE=always`, and read the change");
}
