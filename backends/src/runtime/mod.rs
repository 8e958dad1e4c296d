//! The C source of the runtime.

use crate::Collector;

/// The runtime's interface, `groat.h`. It includes no other header.
pub(crate) const HEADER: &str = include_str!("groat.h");

/// What the runtime's own files start with.
pub(crate) const SYSTEM: &str = include_str!("system.h");

/// The runtime as one file of C, which defines every [`Service`](groat_passes::lowered::Service) that a backend calls.
pub fn runtime_source(collector: Collector) -> String {
    [HEADER, &implementation(collector)].join("\n")
}

/// The rest of a self-contained file that starts with [`HEADER`].
pub(crate) fn implementation(collector: Collector) -> String {
    paste(&[
        SYSTEM,
        include_str!("entry.c"),
        include_str!("signals.c"),
        include_str!("streams.c"),
        include_str!("services.c"),
    ]) + &paste(collector_files(collector))
}

pub(crate) fn collector_files(collector: Collector) -> &'static [&'static str] {
    const CUSTOM: &str = include_str!("custom.c");
    match collector {
        Collector::Builtin => &[include_str!("collector.c")],
        Collector::Boehm => &[CUSTOM, include_str!("boehm.c")],
        Collector::Custom => &[CUSTOM],
    }
}

/// Joins files of the runtime, without their includes of one another.
pub(crate) fn paste(files: &[&str]) -> String {
    let lines = files.iter().flat_map(|file| file.lines().chain([""]));
    lines.filter(|line| !line.starts_with("#include \"")).flat_map(|line| [line, "\n"]).collect()
}
