//! Measures how Groat's own cost grows with its input, and compares it with LLVM's and OCaml's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::ValueEnum;
use groat_bench::{Shape, ocaml_program};

use crate::measure::{Run, measure, measure_within};
use crate::report::aligned;
use crate::variant::Workshop;
use crate::{Result, cannot};

const OCAML_LINES: usize = 10_000;
const OCAML_ROUNDS: usize = 3;

/// `opt-19` would take hours over some shapes, so it is stopped at about this many times Groat's time.
const LLVM_PATIENCE: f64 = 20.0;

/// A pass that takes less than this share of the time is not named for its growth, which is mostly noise.
const NOTABLE_SHARE: f64 = 0.05;

#[derive(clap::Args)]
pub(crate) struct Scale {
    /// The shapes of program [default: all]
    #[arg(value_name = "SHAPE")]
    shapes: Vec<Shape>,
    /// The sizes, in instructions, from small to large
    #[arg(long, value_delimiter = ',', default_value = "10000,100000,1000000")]
    sizes: Vec<usize>,
    /// Count executed instructions with callgrind, up to this size
    #[arg(long, value_name = "SIZE", default_value_t = 0)]
    callgrind: usize,
    /// Time `opt-19 -O2` on the same programs, up to this size
    #[arg(long, value_name = "SIZE", default_value_t = 0)]
    llvm: usize,
    /// Time Groat and `ocamlopt` from an OCaml file of 10,000 lines to an executable
    #[arg(long)]
    ocaml: bool,
}

/// What `groat opt -O2` cost on one program.
struct Cost {
    shape: Shape,
    size: usize,
    run: Run,
    /// The milliseconds of each pass.
    passes: Vec<(String, f64)>,
    executed: Option<f64>,
    llvm: Option<Lead>,
}

/// How many times as long another tool took.
enum Lead {
    Exactly(f64),
    MoreThan(f64),
}

impl Scale {
    pub(crate) fn run(&self, workshop: &Workshop) -> Result<()> {
        fs::create_dir_all(&workshop.folder).map_err(cannot("create", &workshop.folder))?;
        let shapes = if self.shapes.is_empty() { Shape::value_variants() } else { &self.shapes };
        let mut costs = Vec::new();
        // A child's peak memory starts at this process's, so the largest programs are generated last.
        for &size in &self.sizes {
            for &shape in shapes {
                eprintln!("{shape} {size}");
                costs.push(self.cost(workshop, shape, size).map_err(|error| format!("{shape} {size}: {error}"))?);
            }
        }
        costs.sort_by_key(|cost| cost.shape as usize);
        let rows = costs
            .chunk_by(|one, next| one.shape == next.shape)
            .flat_map(|costs| costs.iter().enumerate().map(|(position, cost)| cost.row(costs[..position].last())));
        let heading =
            ["Shape", "Pass that grows most", "Size", "CPU seconds", "Peak MB", "Millions executed", "opt-19 / Groat"];
        print!("{}", aligned(heading, rows));
        if self.ocaml {
            print!("\n{}", compare_with_ocaml(workshop)?);
        }
        Ok(())
    }

    fn cost(&self, workshop: &Workshop, shape: Shape, size: usize) -> Result<Cost> {
        let file = write(workshop, &format!("{shape}-{size}.groat"), shape.program(size.div_ceil(shape.unit_size())))?;
        let groat = workshop.tools.join("groat");
        let optimize = |command: &mut Command| {
            measure(command.arg("opt").arg(&file).arg("-o").arg(file.with_extension("out")).arg("--time-passes"))
        };
        let run = optimize(&mut Command::new(&groat))?;
        let pass = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [time, _, name] if name != "total" => Some((name.to_owned(), time.parse().ok()?)),
            _ => None,
        };
        let executed = (size <= self.callgrind).then(|| -> Result<f64> {
            let profile = format!("--callgrind-out-file={}", file.with_extension("callgrind").display());
            let log = optimize(Command::new("valgrind").args(["--tool=callgrind", &profile]).arg(&groat))?.stderr;
            let count = log.lines().find_map(|line| line.split_once("Collected : "));
            Ok(count.ok_or("callgrind printed no count")?.1.trim().parse()?)
        });
        let llvm = (size <= self.llvm).then(|| compare_with_llvm(&groat, &file, run.seconds)).transpose()?;
        let passes = run.stderr.lines().filter_map(pass).collect();
        Ok(Cost { shape, size, run, passes, executed: executed.transpose()?, llvm })
    }
}

impl Cost {
    /// Each figure is followed by its ratio to that of the `smaller` program.
    fn row(&self, smaller: Option<&Self>) -> [String; 7] {
        let grown =
            |figure: &dyn Fn(&Self) -> Option<f64>, digits: usize| match (figure(self), smaller.and_then(figure)) {
                (Some(now), Some(before)) => format!("{now:.digits$} (×{:.1})", now / before),
                (Some(now), None) => format!("{now:.digits$}"),
                (None, _) => String::new(),
            };
        let total: f64 = self.passes.iter().map(|(_, time)| time).sum();
        let growths =
            self.passes.iter().filter(|(_, time)| *time > total * NOTABLE_SHARE).filter_map(|(name, time)| {
                Some((name, time / smaller?.passes.iter().find(|(other, _)| other == name)?.1))
            });
        let fastest = growths.max_by(|one, other| one.1.total_cmp(&other.1));
        [
            self.shape.to_string(),
            fastest.map(|(name, growth)| format!("{name} (×{growth:.1})")).unwrap_or_default(),
            self.size.to_string(),
            grown(&|cost| Some(cost.run.seconds), 2),
            grown(&|cost| Some(cost.run.peak_bytes as f64 / 1e6), 0),
            grown(&|cost| Some(cost.executed? / 1e6), 0),
            match self.llvm {
                Some(Lead::Exactly(ratio)) => format!("{ratio:.1}"),
                Some(Lead::MoreThan(ratio)) => format!("over {}", ratio.floor()),
                None => String::new(),
            },
        ]
    }
}

fn write(workshop: &Workshop, name: &str, text: String) -> Result<PathBuf> {
    let path = workshop.folder.join(name);
    fs::write(&path, text).map_err(cannot("write", &path))?;
    Ok(path)
}

/// Times `opt-19` alone, on Groat's unoptimized C as clang would hand it to its own optimizer.
fn compare_with_llvm(groat: &Path, file: &Path, groat_seconds: f64) -> Result<Lead> {
    let [c, bitcode, optimized] = ["c", "bc", "opt.bc"].map(|extension| file.with_extension(extension));
    measure(Command::new(groat).args(["opt", "-O0", "--emit", "c"]).arg(file).arg("-o").arg(&c))?;
    let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-w", "-o"];
    measure(Command::new("clang-19").args(flags).args([&bitcode, &c]))?;
    let limit = (groat_seconds * LLVM_PATIENCE).ceil();
    let run = measure_within(Command::new("opt-19").args(["-O2", "-o"]).args([&optimized, &bitcode]), limit as u64)?;
    Ok(run.map_or(Lead::MoreThan(limit / groat_seconds), |run| Lead::Exactly(run.seconds / groat_seconds)))
}

/// A table of what Groat, through Cranelift, and `ocamlopt` take to build one program. The best round counts.
fn compare_with_ocaml(workshop: &Workshop) -> Result<String> {
    let source = write(workshop, "large.ml", ocaml_program(OCAML_LINES))?;
    let [ir, ours, theirs] = ["groat", "ours", "theirs"].map(|extension| source.with_extension(extension));
    let tool = |name| Command::new(workshop.tools.join(name));
    let mut steps = [
        ("`groat-ml`", "IR", tool("groat-ml")),
        ("`groat build --backend cranelift`", "An executable", tool("groat")),
        ("`ocamlopt`", "An executable", Command::new("ocamlopt")),
    ];
    steps[0].2.arg("-o").args([&ir, &source]);
    steps[1].2.args(["build", "--backend", "cranelift", "-o"]).args([&ours, &ir]);
    steps[2].2.args(["-w", "-a", "-o"]).args([&theirs, &source]);
    let mut best = [[f64::INFINITY; 2]; 3];
    for _ in 0..OCAML_ROUNDS {
        for ((.., command), [elapsed, cpu]) in steps.iter_mut().zip(&mut best) {
            let run = measure(command)?;
            (*elapsed, *cpu) = (run.elapsed_seconds.min(*elapsed), run.seconds.min(*cpu));
        }
    }
    if measure(&mut Command::new(ours))?.stdout != measure(&mut Command::new(theirs))?.stdout {
        return Err("the two executables print different things".into());
    }
    let [frontend, build, peer] = best;
    let ratios = [0, 1].map(|clock| (frontend[clock] + build[clock]) / peer[clock]);
    let labels = steps.iter().map(|&(step, product, _)| (step, product)).chain([("Groat's two / `ocamlopt`", "")]);
    let rows = labels.zip(best.into_iter().chain([ratios])).map(|((step, product), [elapsed, cpu])| {
        [step.into(), product.into(), format!("{elapsed:.2}"), format!("{cpu:.2}")]
    });
    Ok(aligned([&format!("From {OCAML_LINES} lines of OCaml"), "To", "Elapsed seconds", "CPU seconds"], rows))
}
