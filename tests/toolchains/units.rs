//! Large programs, which the C backend builds as several units.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::Duration;

use groat_backends::{C, Options};
use groat_bench::Bulk;
use groat_ir::host::Host;
use groat_ir::{Printer, interp};
use groat_passes::{LowerOptions, OptLevel, Pipeline, lower};

use crate::project::{DRIVER, Project};

/// A program of just the size to be split, as IR that needs no more passes, and what it prints.
static LARGE: LazyLock<(String, String)> = LazyLock::new(|| {
    let mut module = groat_ml::compile("large.ml", &Bulk::Application.program(1400)).unwrap();
    let printed = interp::run(&module, Host::new(), Default::default()).stdout;
    Pipeline::new(OptLevel::O2).run(&mut module).unwrap();
    (Printer::new(&module).locations(true).to_string(), String::from_utf8(printed).unwrap())
});

const QUICK_BUILD: &str = "groat build large.groat -O0 --native-opt 0";

fn project(more: &[(&str, &str)]) -> Project {
    Project::new(&[&[("large.groat", &*LARGE.0)], more].concat())
}

/// Adds a C compiler that is a shell script.
fn add_compiler(project: &Project, name: &str, script: &str) {
    fs::write(project.path(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(project.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

fn wait_until(is_so: impl Fn() -> bool) {
    assert!((0..1200).any(|_| is_so() || (sleep(Duration::from_millis(50)), false).1), "it never happened");
}

fn files_in(project: &Project, folder: &str) -> HashSet<String> {
    fs::read_dir(project.path(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

pub(crate) fn run_as_one_program(compiler: &str) {
    let project = project(&[("extra.c", "int unused(void) { return 0; }")]);
    add_compiler(
        &project,
        "logged",
        &format!("echo \"$@\" >> {}\nexec {compiler} \"$@\"", project.path("log").display()),
    );
    project.run("CC=./logged groat build large.groat extra.c -O0 -l m --cc-arg -Wall --cc-arg -Werror -o large");
    assert_eq!(project.run("large"), LARGE.1);
    let log = project.read("log").unwrap();
    let units: Vec<&str> = log.lines().filter(|line| line.contains(" -c ")).collect();
    assert!(units.len() > 5 && units.iter().all(|line| line.ends_with("-Wall -Werror")), "{log}");
    assert!(["-O0", "-O1", "-O2"].iter().all(|level| units.iter().any(|line| line.starts_with(level))), "{log}");
}

pub(crate) fn make_one_object_that_keeps_its_names_to_itself() {
    let library = "export fn @answer() -> i64 { %count = arg_count\n %sum = add %count, 42\n return %sum }";
    let project = project(&[("answer.groat", library)]);
    project.run(&format!("{QUICK_BUILD} answer.groat --emit obj -o large.o"));
    let symbols = project.run("nm --defined-only --extern-only --format=just-symbols large.o");
    let foreign: Vec<&str> = symbols.lines().filter(|name| !name.starts_with("groat_large_")).collect();
    assert_eq!(foreign, ["answer", "main"]);
    project.run("cc large.o -lm -o large");
    assert_eq!(project.run("large"), LARGE.1);
}

pub(crate) fn mostly_survive_an_edit() {
    let units = |source: &str| {
        let mut module = groat_ml::compile("large.ml", source).unwrap();
        Pipeline::new(OptLevel::O2).run(&mut module).unwrap();
        C.units(&lower(&module, &LowerOptions::default()).unwrap(), &Options::default()).unwrap()
    };
    // Each module can trap and fail an assertion, so each has source locations in its code and in its data.
    let source = Bulk::Application.program(2500).replace("    | Num n -> n\n", "    | Num n -> assert (n < 99); n\n");
    let edited =
        source.replacen("    | Var v -> (", "    | Var \"new\" -> print_string \"line\"; 7\n    | Var v -> (", 1);
    let (before, after) = (units(&source), units(&edited));
    let changed = after.iter().filter(|unit| !before.contains(unit)).map(|unit| &*unit.file_name);
    let code: Vec<&str> = changed.filter(|name| !["data.c", "locations.c"].contains(name)).collect();
    assert!(before.len() > 10 && code.len() == 1, "{code:?} of {} changed", before.len());
}

pub(crate) fn are_offered_as_a_folder() {
    let project = project(&[("small.groat", "fn @main() { print \"small\"\n return }")]);
    project.run(&format!("{QUICK_BUILD} --emit units -o units"));
    project.run("make -s -j2 -C units");
    assert_eq!(project.run("units/program"), LARGE.1);
    project.run(&format!("{QUICK_BUILD} --emit units -o units"));
    project.run("make -q -s -C units");

    project.run("groat build small.groat --native-opt 0 --emit units -o units");
    project.run("make -s -C units");
    assert_eq!(project.run("units/program"), "small");
    assert!(files_in(&project, "units").iter().all(|name| !name.starts_with("code_")));

    fs::write(project.path("seven.groat"), "export fn @seven() -> i32 { return 7i32 }").unwrap();
    fs::write(project.path("main.c"), "#include \"units/program.h\"\nint main(void) { return seven(); }").unwrap();
    project.run("groat build seven.groat --native-opt 0 --emit units -o units");
    project.run("make -s -C units");
    project.run("cc main.c units/program.o -lm -o seven");
    project.fail("seven", 7);
    assert!(project.fail("groat build small.groat --emit units -o .", 1).contains("holds other files"));
}

pub(crate) fn leave_nothing_behind_when_one_fails() {
    let project = project(&[("large", "old")]);
    fs::create_dir(project.path("tmp")).unwrap();
    add_compiler(&project, "picky", "case \"$*\" in *data.c*) echo 'no data today' >&2; exit 1;; esac");
    let (before, tmp) = (files_in(&project, "."), project.path("tmp"));
    let report = project.fail(&format!("TMPDIR={} CC=./picky {QUICK_BUILD} -o large", tmp.display()), 1);
    assert!(report.contains("no data today"), "{report}");
    assert_eq!((files_in(&project, "."), files_in(&project, "tmp")), (before, HashSet::new()));
    assert_eq!(project.read("large").unwrap(), "old");
}

/// The build is killed while it compiles a unit, and then while it links.
pub(crate) fn leave_nothing_behind_when_the_build_is_killed() {
    for step in ["*-c*", "*-lm*"] {
        let project = project(&[("large", "old"), ("pids", "")]);
        fs::create_dir(project.path("tmp")).unwrap();
        let stall = format!("sleep 600 & echo $! >> {}; wait", project.path("pids").display());
        add_compiler(&project, "slow", &format!("case \"$*\" in {step}) {stall};; esac"));
        let before = files_in(&project, ".");
        let mut build = Command::new(DRIVER);
        build.args(QUICK_BUILD.split(' ').skip(1)).args(["-o", "large"]).current_dir(project.path("."));
        let mut build =
            build.env("CC", "./slow").env("TMPDIR", project.path("tmp")).stderr(Stdio::piped()).spawn().unwrap();
        wait_until(|| project.read("pids").is_some_and(|pids| !pids.is_empty()));
        build.kill().unwrap();
        build.stderr.take().unwrap().read_to_end(&mut Vec::new()).unwrap();
        build.wait().unwrap();

        assert_eq!((files_in(&project, "."), files_in(&project, "tmp")), (before, HashSet::new()));
        assert_eq!(project.read("large").unwrap(), "old");
        let is_running = |pid| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.starts_with(b"sleep"));
        let pids = project.read("pids").unwrap();
        wait_until(|| !pids.lines().any(is_running));
    }
}

pub(crate) fn come_from_ccache() {
    let project = project(&[]);
    let cache = format!("CCACHE_DIR={}", project.path("cache").display());
    add_compiler(&project, "cached", "exec ccache cc \"$@\"");
    let count = |name: &str| {
        let stats = project.run(&format!("{cache} ccache --print-stats"));
        stats.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<u32>().ok()).unwrap()
    };
    // Under `-g`, ccache looks at the folder too, and each build has a new one.
    let build = format!("{cache} CC=./cached {QUICK_BUILD} -g -o large");
    project.run(&build);
    let units = count("cache_miss");
    project.run(&build);
    assert!(units > 5 && count("cache_miss") == units);
    assert_eq!(count("direct_cache_hit") + count("preprocessed_cache_hit"), units);
    assert_eq!(project.run("large"), LARGE.1);
}

struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        // It ends its own workers only if it is asked to stop.
        Command::new("/bin/sh").args(["-c", &format!("kill {}", self.0.id())]).status().unwrap();
        self.0.wait().unwrap();
    }
}

pub(crate) fn go_to_a_distcc_daemon() {
    let project = project(&[]);
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut daemon = Command::new("distccd");
    daemon.args("--daemon --no-detach --listen 127.0.0.1 --allow 127.0.0.1 --jobs 2 --log-stderr".split(' '));
    daemon.args(["--port", &port.to_string()]).stderr(Stdio::null());
    let _daemon = Daemon(daemon.process_group(0).spawn().unwrap());
    wait_until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());

    // Without its fallback, distcc fails unless the daemon does the work.
    add_compiler(&project, "remote", "exec distcc gcc \"$@\"");
    let settings =
        format!("DISTCC_HOSTS=127.0.0.1:{port}/2 DISTCC_FALLBACK=0 DISTCC_DIR={}", project.path(".").display());
    project.run(&format!("{settings} CC=./remote {QUICK_BUILD} -o large"));
    assert_eq!(project.run("large"), LARGE.1);
}
