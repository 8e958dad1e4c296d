//! Times whole builds of large programs, from their source to an executable.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use groat_bench::Bulk;

use crate::measure::measure;
use crate::report::aligned;
use crate::variant::Workshop;
use crate::{Result, cannot};

const SMALL_APPLICATION: usize = 2000;
const BACKENDS: [&str; 2] = ["c", "cranelift"];

#[derive(clap::Args)]
pub(crate) struct Build {
    /// The kinds of program [default: all]
    #[arg(value_name = "KIND")]
    kinds: Vec<Bulk>,
    /// The size of each. It is a quarter of that for `branches`, and each is also built at a tenth
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    size: usize,
    /// How many times each build runs. The quickest counts
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

#[derive(Clone)]
struct Cost {
    seconds: f64,
    /// That of the largest process.
    peak_bytes: u64,
    /// What the executable prints.
    output: String,
}

struct Timer<'a> {
    workshop: &'a Workshop<'a>,
    rounds: u32,
}

impl Build {
    pub(crate) fn run(&self, workshop: &Workshop) -> Result<()> {
        fs::create_dir_all(&workshop.folder).map_err(cannot("create", &workshop.folder))?;
        let timer = Timer { workshop, rounds: self.rounds };
        let is_wanted = |kind: &Bulk| self.kinds.is_empty() || self.kinds.contains(kind);
        if is_wanted(&Bulk::Application) {
            println!("{}", timer.applications(self.size)?);
        }
        let kinds: Vec<Bulk> =
            [Bulk::Integers, Bulk::Records, Bulk::Quoted, Bulk::Branches].into_iter().filter(is_wanted).collect();
        if !kinds.is_empty() {
            print!("{}", timer.tables(&kinds, self.size)?);
        }
        Ok(())
    }
}

impl Cost {
    fn cells(&self, reference: &Self) -> [String; 3] {
        let megabytes = self.peak_bytes as f64 / 1e6;
        [format!("{:.2}", self.seconds), format!("{:.2}", self.seconds / reference.seconds), format!("{megabytes:.0}")]
    }

    fn require_output(self, of: &Self) -> Result<Self> {
        if self.output == of.output { Ok(self) } else { Err("two builds of one program print different things".into()) }
    }
}

impl Timer<'_> {
    fn applications(&self, size: usize) -> Result<String> {
        let mut rows = Vec::new();
        for lines in [size / 10, size] {
            let source = self.write(Bulk::Application, lines)?;
            let executable = source.with_extension("ocaml");
            let peer =
                self.time(&mut [command("ocamlopt".as_ref(), &["-w", "-a"], &source, &executable)], &executable)?;
            let mut row = |name: String, cost: &Cost| {
                let [seconds, ratio, megabytes] = cost.cells(&peer);
                rows.push([lines.to_string(), name, seconds, ratio, megabytes]);
            };
            row("`ocamlopt`".into(), &peer);
            for backend in BACKENDS {
                row(format!("Groat, {backend}"), &self.groat(&source, "-O2", backend, &[])?.require_output(&peer)?);
            }
            if lines == size {
                let (cost, hits, units) = self.after_edit(&source)?;
                row(format!("Groat, c, after an edit: {hits} of {units} units from ccache"), &cost);
            }
        }
        Ok(aligned(["Lines", "Compiler", "Seconds", "Over `ocamlopt`", "Peak MB"], rows.into_iter()))
    }

    /// Fills a cache, adds a line to one function, and builds again. Also gives how many units were hits, of how many.
    fn after_edit(&self, source: &Path) -> Result<(Cost, u32, u32)> {
        let cache = tempfile::tempdir()?;
        let settings = [("CC", Path::new("ccache cc")), ("CCACHE_DIR", cache.path())];
        let (once, ccache) =
            (Self { rounds: 1, ..*self }, |flag| measure(Command::new("ccache").arg(flag).envs(settings)));
        once.groat(source, "-O2", "c", &settings)?;
        ccache("--zero-stats")?;

        let mut text = fs::read_to_string(source)?;
        let middle =
            text.len() / 2 + text[text.len() / 2..].find("    | Num n -> n\n").ok_or("the program is too small")?;
        text.insert_str(middle, "    | Num 1000 -> print_string \"a thousand\"; 0\n");
        fs::write(source, text).map_err(cannot("write", source))?;
        let cost = once.groat(source, "-O2", "c", &settings)?;
        let stats = ccache("--print-stats")?.stdout;
        let count = |name| stats.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok()).unwrap_or(0);
        let hits = count("direct_cache_hit") + count("preprocessed_cache_hit");
        Ok((cost, hits, hits + count("cache_miss")))
    }

    fn tables(&self, kinds: &[Bulk], size: usize) -> Result<String> {
        let reference = self.groat(&self.write(Bulk::Application, SMALL_APPLICATION)?, "-O2", "c", &[])?;
        let mut rows = Vec::new();
        for &kind in kinds {
            let size = if kind == Bulk::Branches { size / 4 } else { size };
            let (small, large, mut first) = (self.write(kind, size / 10)?, self.write(kind, size)?, None);
            for (level, backend) in
                ["-O0", "-O2"].into_iter().flat_map(|level| BACKENDS.map(|backend| (level, backend)))
            {
                let (tenth, cost) =
                    (self.groat(&small, level, backend, &[])?, self.groat(&large, level, backend, &[])?);
                let cost = cost.clone().require_output(first.get_or_insert(cost))?;
                let [seconds, ratio, megabytes] = cost.cells(&reference);
                let (name, growth) =
                    (format!("{kind:?} {size}").to_lowercase(), format!("{:.1}", cost.seconds / tenth.seconds));
                rows.push([name, format!("{level}, {backend}"), seconds, ratio, megabytes, growth]);
            }
        }
        let over = format!("Over {SMALL_APPLICATION} lines through C, {:.2} s", reference.seconds);
        Ok(aligned(["Program", "Build", "Seconds", &over, "Peak MB", "Over a tenth of the size"], rows.into_iter()))
    }

    fn write(&self, kind: Bulk, size: usize) -> Result<PathBuf> {
        let path = self.workshop.folder.join(format!("{kind:?}{size}.{}", kind.extension()).to_lowercase());
        fs::write(&path, kind.program(size)).map_err(cannot("write", &path))?;
        Ok(path)
    }

    fn groat(&self, source: &Path, level: &str, backend: &str, settings: &[(&str, &Path)]) -> Result<Cost> {
        eprintln!("{} {level} {backend}", source.file_name().unwrap_or_default().display());
        let (tools, ir, executable) =
            (&self.workshop.tools, source.with_extension("groat"), source.with_extension("exe"));
        let mut steps = Vec::from_iter((source != ir).then(|| command(&tools.join("groat-ml"), &[], source, &ir)));
        steps.push(command(&tools.join("groat"), &["build", level, "--backend", backend], &ir, &executable));
        steps.iter_mut().for_each(|step| _ = step.envs(settings.iter().copied()));
        self.time(&mut steps, &executable)
    }

    fn time(&self, steps: &mut [Command], executable: &Path) -> Result<Cost> {
        let (mut seconds, mut peak_bytes) = (f64::INFINITY, 0);
        for _ in 0..self.rounds {
            let runs = steps.iter_mut().map(measure).collect::<Result<Vec<_>>>()?;
            seconds = seconds.min(runs.iter().map(|run| run.elapsed_seconds).sum());
            peak_bytes = runs.iter().map(|run| run.peak_bytes).fold(peak_bytes, u64::max);
        }
        Ok(Cost { seconds, peak_bytes, output: measure(&mut Command::new(executable))?.stdout })
    }
}

fn command(tool: &Path, flags: &[&str], input: &Path, output: &Path) -> Command {
    let mut command = Command::new(tool);
    command.args(flags).arg(input).arg("-o").arg(output);
    command
}
