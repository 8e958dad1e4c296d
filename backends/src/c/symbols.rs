//! What all the units of a program agree on: the names of its functions and data, and which tail calls are tested.
//!
//! Once a program is split, a name must not depend on much of the rest of it, or an edit would change every unit.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use groat_passes::lowered::{BlockData, Data, DataKind, Func, Linkage, Program, Value};

use super::names::{Names, fingerprint, quoted};
use super::tails::Tails;
use crate::Options;

pub(super) struct Symbols<'a> {
    pub(super) program: &'a Program,
    pub(super) options: &'a Options,
    /// Whether there are several units, whose symbols the linker sees.
    pub(super) is_split: bool,
    pub(super) tails: Tails,
    pub(super) functions: PrimaryMap<Func, String>,
    /// For a text, this is its literal.
    pub(super) data: PrimaryMap<Data, String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Users {
    #[default]
    None,
    One(Func),
    Many,
}

impl<'a> Symbols<'a> {
    pub(super) fn new(program: &'a Program, options: &'a Options, is_split: bool) -> Self {
        let mut names = Names::default();
        // The assembler sees static names and foreign symbols together.
        for function in program.functions.values() {
            if matches!(function.linkage, Linkage::Export | Linkage::Extern { .. }) {
                names.reserve(&function.name);
            }
        }
        let (code_prefix, data_prefix) = if is_split { ("groat_fn_", "groat_data_") } else { ("fn_", "data_") };
        let is_main = |func| program.main.as_ref().is_some_and(|main| main.wrapper == func);
        let functions = program.functions.iter().map(|(func, function)| match function.linkage {
            Linkage::Internal | Linkage::Entry => names.prefixed(code_prefix, &function.name),
            Linkage::Export | Linkage::Extern { .. } if !is_main(func) => names.prefixed("c_", &function.name),
            _ => function.name.clone(),
        });
        let functions: PrimaryMap<Func, String> = functions.collect();
        let users = if is_split { find_users(program) } else { SecondaryMap::new() };
        let data = program.data.iter().map(|(data, object)| match (object.kind, users[data]) {
            (DataKind::Text, _) => quoted(object.bytes.strip_suffix(&[0]).unwrap_or(&object.bytes)),
            _ if !is_split || data == program.settings => names.prefixed(data_prefix, &object.name),
            // A constant that holds a line number changes with any edit above it, so its user gives the better name.
            (DataKind::Constant, Users::One(user)) => {
                names.prefixed(data_prefix, &format!("{}_{:08x}", object.name, fingerprint(&functions[user]) as u32))
            }
            _ => {
                let contents = |value: Value| {
                    if let Value::Data(to, _) = value { program.data[to].bytes.first_chunk::<16>() } else { None }
                };
                let nearby: Vec<_> = object.relocations.iter().map(|&(_, target)| contents(target)).collect();
                names.prefixed(
                    data_prefix,
                    &format!("{}_{:08x}", object.name, fingerprint((&object.bytes, nearby)) as u32),
                )
            }
        });
        Self { program, options, is_split, tails: Tails::new(program), data: data.collect(), functions }
    }
}

fn find_users(program: &Program) -> SecondaryMap<Data, Users> {
    let mut users = SecondaryMap::new();
    for (func, function) in program.functions.iter() {
        for operand in function.blocks().flat_map(BlockData::operands) {
            if let Value::Data(data, _) = operand {
                let is_alone = [Users::None, Users::One(func)].contains(&users[data]);
                users[data] = if is_alone { Users::One(func) } else { Users::Many };
            }
        }
    }
    users
}
