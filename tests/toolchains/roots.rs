//! The collector keeps what is live, and nothing else. `--gc-stress` makes it look at every allocation.

use groat_ir::Printer;

use crate::project::Project;

/// The workloads of `lives.ml`, with what OCaml prints.
const WORKLOADS: [(&str, u32); 9] = [
    ("offset", 47),
    ("remap", 4170),
    ("stream", 780),
    ("capture", 860),
    ("thunk", 860),
    ("handler", 820),
    ("branch", 41),
    ("field", 1638),
    ("hoard", 780),
];

fn project() -> Project {
    let module = groat_ml::compile("lives.ml", include_str!("../roots/lives.ml")).unwrap();
    Project::new(&[("lives.groat", &Printer::new(&module).to_string())])
}

pub(crate) fn keep_only_what_lives(compiler: &str, backend: &str) {
    let project = project();
    for build in ["-O0", "-O2"] {
        project.run(&format!(
            "CC={compiler} groat build lives.groat --backend {backend} {build} --gc-stress --stats -o lives"
        ));
        for (workload, result) in WORKLOADS {
            let report = project.fail(&format!("lives {workload}"), 0);
            let peak: u32 = report.rsplit(' ').next().unwrap().trim().parse().unwrap();
            assert!(report.starts_with(&format!("{result}allocations")), "{build}, {workload}: {report}");
            let expected = if workload == "hoard" { 320_000..400_000 } else { 0..30_000 };
            assert!(expected.contains(&peak), "{build}, {workload}: {report}");
        }
    }
}

/// With so small a heap, Boehm's collector runs every few arrays.
pub(crate) fn show_boehm_an_array_that_only_an_offset_reaches() {
    let project = project();
    project.run("groat build lives.groat --gc boehm -o lives");
    assert_eq!(project.run("GC_FREE_SPACE_DIVISOR=100 GC_INITIAL_HEAP_SIZE=65536 lives offset"), "47");
}
