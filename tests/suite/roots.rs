//! The root stack stays right across foreign calls, and stays small. `--gc-stress` makes it look at every allocation.

use groat_ir::Printer;

use crate::project::Project;

const BUILDS: [&str; 4] = ["c -O0", "c -O2", "cranelift -O0", "cranelift -O2"];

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
