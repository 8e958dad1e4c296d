//! The collector keeps what is live, and nothing else. `--gc-stress` makes it look at every allocation.

use groat_ir::Printer;

use crate::project::Project;

const BUILDS: [&str; 4] = ["c -O0", "c -O2", "cranelift -O0", "cranelift -O2"];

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

#[test]
fn only_what_lives_is_kept() {
    let module = groat_ml::compile("lives.ml", include_str!("../roots/lives.ml")).unwrap();
    let project = Project::new(&[("lives.groat", &Printer::new(&module).to_string())]);
    for build in BUILDS {
        project.run(&format!("groat build lives.groat --backend {build} --gc-stress --stats -o lives"));
        for (workload, result) in WORKLOADS {
            let report = project.fail(&format!("lives {workload}"), 0);
            let peak: u32 = report.rsplit(' ').next().unwrap().trim().parse().unwrap();
            assert!(report.starts_with(&format!("{result}allocations")), "{build}, {workload}: {report}");
            let expected = if workload == "hoard" { 320_000..400_000 } else { 0..30_000 };
            assert!(expected.contains(&peak), "{build}, {workload}: {report}");
        }
    }
}

#[test]
fn roots_outlast_an_extern_that_calls_back() {
    let project = Project::new(&[("sort.groat", include_str!("../roots/callbacks.groat"))]);
    for build in BUILDS {
        project.run(&format!("groat build sort.groat --backend {build} --gc-stress -o sort"));
        assert_eq!(project.run("sort"), "19");
    }
}

#[test]
fn the_c_compiler_keeps_a_large_rare_callee_out_of_a_recursion() {
    let sines: String = (0..40).map(|i| format!("let v{i} = sin (k +. {i}.) in ")).collect();
    let product = (0..40).rev().map(|i| format!("v{i}")).collect::<Vec<_>>().join(" *. ");
    let source = format!(
        "let rare k = {sines} int_of_float ({product})
         let rec down k = if k = 0 then rare (float (Array.length Sys.argv)) else (down (k - 1) * 3 + k) land 0xffff
         let () = print_int (down 200_000)"
    );
    let module = groat_ml::compile("rare.ml", &source).unwrap();
    let project = Project::new(&[("rare.groat", &Printer::new(&module).to_string())]);
    project.run("groat build rare.groat -O0 -o rare");
    assert_eq!(
        project.run("prlimit --as=200000000 ./rare"),
        project.run("groat run rare.groat --backend cranelift -O0")
    );
}

#[test]
fn running_out_of_root_stack_is_a_stack_overflow() {
    let project = Project::new(&[("deep.groat", include_str!("../roots/deep.groat"))]);
    for backend in ["c", "cranelift"] {
        project.run(&format!("groat build deep.groat --backend {backend} -o deep"));
        assert_eq!(project.fail("prlimit --as=200000000 ./deep", 2), "before trap: stack overflow\n");
    }
}
