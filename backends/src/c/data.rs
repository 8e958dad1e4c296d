//! Static data.

use std::fmt::Write;

use groat_passes::lowered::{DataKind, DataObject, Scalar, Value};

use super::names::quoted;
use super::unit::Unit;

impl Unit<'_> {
    /// Data that holds addresses is declared first and defined last, since it may refer to itself.
    pub(super) fn static_data(&self) -> String {
        let (mut first, mut last) = (String::new(), String::new());
        let (declared, defined) =
            if self.symbols.is_split { ("extern GROAT_API", "GROAT_API") } else { ("static", "static") };
        let constant = |object: &DataObject| if object.kind == DataKind::Constant { "const " } else { "" };
        for &data in self.uses.data.iter().filter(|&data| !self.contents.data.contains(data)) {
            let (constant, name) = (constant(&self.program.data[data]), &self.symbols.data[data]);
            _ = writeln!(first, "{declared} {constant}ELSEWHERE({name});");
        }
        for &data in &self.contents.data {
            let (object, name) = (&self.program.data[data], &self.symbols.data[data]);
            let (constant, words) = (constant(object), object.bytes.len() / 8);
            if let Some(string) = as_string(object) {
                let (capacity, length) = (object.bytes.len() - 7, string.len());
                _ = writeln!(first, "{defined} const STRING({name}, {capacity}) = {{{length}, {}}};", quoted(string));
            } else if object.relocations.is_empty() {
                let initializer = self.initializer(object, Scalar::I64);
                _ = writeln!(first, "{defined} {constant}WORDS({name}, u64, {words}) = {{{initializer}}};");
            } else {
                let initializer = self.initializer(object, Scalar::Ptr);
                _ = writeln!(first, "{declared} {constant}WORDS({name}, ptr, {words});");
                _ = writeln!(last, "{defined} {constant}union {name} {name} = {{{initializer}}};");
            }
        }
        first + &last
    }

    fn initializer(&self, object: &DataObject, scalar: Scalar) -> String {
        let mut words: Vec<Value> =
            object.bytes.as_chunks().0.iter().map(|&word| Value::Bits(scalar, u64::from_le_bytes(word))).collect();
        object.relocations.iter().for_each(|&(offset, target)| words[offset as usize / 8] = target);
        let line = |words: &[Value]| words.iter().map(|&word| self.constant(word).0).collect::<Vec<_>>().join(", ");
        let lines: Vec<String> = words.chunks(8).map(line).collect();
        if let [only] = &lines[..] { format!("{{{only}}}") } else { format!("{{\n  {}\n}}", lines.join(",\n  ")) }
    }
}

/// The bytes of constant data that is a length, so many bytes, and padding.
fn as_string(object: &DataObject) -> Option<&[u8]> {
    let (length, rest) = object.bytes.split_first_chunk()?;
    let (string, padding) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    let is_plain = object.kind == DataKind::Constant && object.relocations.is_empty();
    (is_plain && padding.len() < 8 && padding.iter().all(|&byte| byte == 0)).then_some(string)
}
