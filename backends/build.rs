//! Compiles the runtime once for the Cranelift backend: into this crate for the JIT, and as objects for the linker.

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src/runtime");
    #[cfg(feature = "cranelift")]
    compile_runtime()?;
    Ok(())
}

#[cfg(feature = "cranelift")]
fn compile_runtime() -> std::io::Result<()> {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    let mut build = cc::Build::new();
    // Weak symbols let one C program link several Groat objects.
    let linkage = r#"__attribute__((weak, visibility("hidden")))"#;
    println!("cargo::rustc-env=GROAT_API={linkage}");
    build.opt_level(2).debug(false).define("GROAT_API", linkage);
    let mut objects = Vec::new();
    for name in ["entry", "signals", "streams", "services", "collector"] {
        let compiled = build.clone().file(format!("src/runtime/{name}.c")).compile_intermediates();
        std::fs::copy(&compiled[0], out.join(format!("{name}.o")))?;
        objects.extend(compiled);
    }
    // A weak reference does not draw an object from an archive.
    build.objects(objects).link_lib_modifier("+whole-archive").compile("groat_runtime");
    Ok(())
}
