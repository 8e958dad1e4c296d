//! Picks from a client's arguments those that compile a unit of C.
//!
//! A unit is compiled in its own folder, under a bare name, since a compiler's cache tells files apart by their paths.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

/// The extensions of what is an input to the link.
const INPUTS: [&str; 9] = ["c", "cc", "cpp", "cxx", "s", "S", "o", "a", "so"];

/// The linker's options whose value may be the next argument.
const LINKER_OPTIONS: [&str; 4] = ["-l", "-L", "-Xlinker", "-Wl,"];

const LINKER_FLAGS: [&str; 5] = ["-shared", "-static", "-rdynamic", "-pie", "-no-pie"];

pub(super) fn for_unit(arguments: &[OsString]) -> Vec<OsString> {
    let (mut arguments, mut kept) = (arguments.iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        // A shared library may have its version after its extension.
        let is_input = !text.starts_with('-') && text.split('.').skip(1).any(|word| INPUTS.contains(&word));
        if LINKER_OPTIONS.contains(&&*text) {
            arguments.next();
        } else if !(is_input || LINKER_FLAGS.contains(&&*text) || LINKER_OPTIONS.iter().any(|it| text.starts_with(it)))
        {
            kept.push(anchored(argument));
        }
    }
    kept
}

/// The same word with an absolute path, if it is or ends with the relative path of a file that exists.
pub(super) fn anchored(word: &OsStr) -> OsString {
    let bytes = word.as_bytes();
    let start = match bytes {
        [b'-', b'I' | b'B', ..] => 2,
        [b'@', ..] => 1,
        [b'-', ..] => bytes.iter().position(|&byte| byte == b'=').map_or(bytes.len(), |sign| sign + 1),
        _ => 0,
    };
    let (option, file) = (OsStr::from_bytes(&bytes[..start]), Path::new(OsStr::from_bytes(&bytes[start..])));
    // What follows a sign is more often a plain word, such as the `native` of `-march=native`.
    let is_path = file.exists() && (!option.as_bytes().ends_with(b"=") || file.components().count() > 1);
    path::absolute(file)
        .ok()
        .filter(|_| is_path)
        .map_or_else(|| word.into(), |file| [option, file.as_ref()].into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_gets_the_compilers_arguments_with_whole_paths() {
        let given =
            "-march=native ./gc.c -Isrc -L src -l z -lm libx.so.1 -Wl,-z,now -include Cargo.toml -DN=1.c -shared";
        let kept = for_unit(&given.split(' ').map(OsString::from).collect::<Vec<_>>());
        let here = std::env::current_dir().unwrap().display().to_string();
        let expected = format!("-march=native -I{here}/src -include {here}/Cargo.toml -DN=1.c");
        assert_eq!(kept.join(OsStr::new(" ")), OsStr::new(&expected));
    }
}
