//! Compares each published crate's public API with its listing in `listings/`. `docs/stability.md` gives the rules.

use std::collections::BTreeSet;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::Parser;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const CRATES: [&str; 6] = ["groat-ir", "groat-passes", "groat-backends", "groat", "groat-bril", "groat-ml"];

/// Checks that the public API of Groat's crates is as listed
#[derive(Parser)]
struct Cli {
    /// Add new items to the listings. An item that is gone is still an error
    #[arg(long)]
    bless: bool,
}

fn main() -> ExitCode {
    let Err(error) = run(&Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(cli: &Cli) -> Result<()> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = document(&here.join("../.."))?;
    let mut faults = Vec::new();
    for name in CRATES {
        let path = here.join(format!("listings/{name}.txt"));
        let listed = fs::read_to_string(&path).map_err(|cause| format!("cannot read `{}`: {cause}", path.display()))?;
        let current = listing(&docs.join(name.replace('-', "_")).with_extension("json"))?;
        let found = differences(&listed, &current, cli.bless);
        if cli.bless && found.is_empty() {
            fs::write(&path, current)?;
        }
        faults.extend(found);
    }
    if faults.is_empty() { Ok(()) } else { Err(format!("the public API changed\n{}", faults.join("\n")).into()) }
}

/// Has rustdoc describe the crates in JSON, and gives the folder of the files.
fn document(workspace: &Path) -> Result<PathBuf> {
    // JSON output is unstable. Unlocking it makes Cargo build everything again, so it gets a folder of its own.
    let target = workspace.join("target/api");
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .current_dir(workspace)
        .args(["doc", "--quiet", "--locked", "--no-deps", "--lib", "--target-dir"])
        .arg(&target);
    cargo.args(CRATES.iter().flat_map(|name| ["--package", name]));
    cargo.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", "-Z unstable-options --output-format json");
    if cargo.status()?.success() { Ok(target.join("doc")) } else { Err("`cargo doc` failed".into()) }
}

/// One line for each item. Of the automatic traits only `Send` and `Sync` are promised, and none of a dependency's.
fn listing(json: &Path) -> Result<String> {
    let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?;
    let incidental =
        [" !", "Freeze for ", "Unpin for ", "UnwindSafe for ", "StructuralPartialEq for ", " cranelift_", " clap_"];
    let lines = api.items().map(|item| format!("{item}\n"));
    Ok(lines.filter(|line| !(line.starts_with("impl") && incidental.iter().any(|text| line.contains(text)))).collect())
}

fn differences(listed: &str, current: &str, may_grow: bool) -> Vec<String> {
    let [listed, current] = [listed, current].map(|text| text.lines().collect::<BTreeSet<_>>());
    let gone = listed.difference(&current).map(|line| format!("gone, which breaks clients: {line}"));
    let added = current.difference(&listed).filter(|_| !may_grow).map(|line| format!("new, needs `--bless`: {line}"));
    gone.chain(added).collect()
}

#[cfg(test)]
mod tests {
    use super::differences;

    #[test]
    fn blessing_accepts_new_items_but_not_lost_ones() {
        let gone = "gone, which breaks clients: pub fn a()";
        assert_eq!(differences("pub fn a()\n", "pub fn b()\n", false), [gone, "new, needs `--bless`: pub fn b()"]);
        assert_eq!(differences("pub fn a()\n", "pub fn b()\n", true), [gone]);
    }
}
