//! The `groat` tool.

/// A compiler makes millions of small allocations, on which the system's allocator is slow.
#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    groat::Driver::new().main()
}
