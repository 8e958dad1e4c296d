//! The C source of the runtime.

/// The runtime's interface, `groat.h`. It includes no other header.
pub(crate) const HEADER: &str = include_str!("groat.h");

/// The built-in collector, for [`implementation`].
pub(crate) const COLLECTOR: &str = include_str!("collector.c");

/// The rest of a self-contained file that starts with [`HEADER`]: the runtime, with the source of a collector.
pub(crate) fn implementation(collector: &str) -> String {
    let files = [include_str!("system.h"), include_str!("entry.c"), include_str!("services.c"), collector];
    let lines = files.iter().flat_map(|file| file.lines().chain([""]));
    lines.filter(|line| !line.starts_with("#include \"")).flat_map(|line| [line, "\n"]).collect()
}
