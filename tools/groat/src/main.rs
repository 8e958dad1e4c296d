//! The `groat` tool.

fn main() -> std::process::ExitCode {
    groat::Driver::new().main()
}
