//! Divides a program into units, in such a way that an edit changes few of them.
//!
//! Each function and each piece of data is placed by the hash of its name. A unit holds all those whose hashes start
//! with the same bits, and is halved by one more bit while it is too large. So a function that grows may split its own
//! unit, but moves nothing in any other.

use groat_passes::lowered::{Data, DataKind, Effort, Func, Function, Linkage, Program};

use super::names::fingerprint;
use super::source::{Runtime, locations, source};
use super::symbols::Symbols;
use super::unit::Contents;
use super::{C, CUnit};
use crate::Options;

/// The most work that a unit should be, in lowered instructions at full optimization. That is about half a second, beside
/// which starting the compiler costs little.
const UNIT_COST: usize = 2000;

/// The work up to which a program stays in one file, where the compiler sees all of it and optimizes all of it fully.
const ONE_FILE_COST: usize = 8000;

/// How many times over an instruction counts towards that, if optimizing it would be a waste.
const RARE_WEIGHT: usize = 5;

/// The words that a piece of data costs for having a name.
const SYMBOL_WORDS: usize = 16;

/// The cost of the runtime itself.
const RUNTIME_COST: usize = 3000;

/// The flags that matter most of those that `-O2` adds to `-O1`, and that cost next to nothing.
const LIGHT_FLAGS: [&str; 2] = ["-foptimize-sibling-calls", "-fstrict-aliasing"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Code(Effort),
    Data,
    Locations,
    Runtime,
}

impl Kind {
    /// How many of its instructions, or words, take as long as ten instructions at full optimization.
    fn pace(self) -> usize {
        match self {
            Self::Code(Effort::None) => 40,
            Self::Code(Effort::Light) => 18,
            Self::Code(Effort::Usual) => 15,
            Self::Code(Effort::Full) | Self::Runtime => 10,
            Self::Data | Self::Locations => 160,
        }
    }

    fn cost(self, size: usize) -> usize {
        10 * size / self.pace()
    }

    fn most_optimization(self) -> u8 {
        match self {
            Self::Code(Effort::None) | Self::Data | Self::Locations => 0,
            Self::Code(Effort::Light) => 1,
            Self::Code(Effort::Usual) | Self::Runtime => 2,
            Self::Code(Effort::Full) => 3,
        }
    }
}

pub(super) struct Part {
    kind: Kind,
    contents: Contents,
    pub(super) cost: usize,
}

pub(super) struct Plan<'a> {
    symbols: &'a Symbols<'a>,
    runtime: Runtime,
    pub(super) parts: Vec<Part>,
}

#[derive(Clone, Copy)]
enum Member {
    Function(Func),
    Data(Data),
}

struct Placed {
    hash: u64,
    size: usize,
    member: Member,
}

fn size(function: &Function) -> usize {
    function.blocks().map(|block| block.insts.len() + 1).sum()
}

fn defined_functions(program: &Program) -> impl Iterator<Item = (Func, &Function)> {
    program.functions.iter().filter(|(_, function)| function.body.is_some())
}

/// The data that has a definition of its own, with its size.
fn defined_data(program: &Program) -> impl Iterator<Item = (Data, usize)> {
    let defined = program.data.iter().filter(|&(data, object)| object.kind != DataKind::Text && data != program.state);
    defined.map(|(data, object)| (data, SYMBOL_WORDS + object.bytes.len() / 8))
}

pub(super) fn is_worthwhile(program: &Program) -> bool {
    let weight = |function: &Function| size(function) * if function.effort == Effort::None { RARE_WEIGHT } else { 1 };
    let code: usize = program.functions.values().map(weight).sum();
    code + Kind::Data.cost(defined_data(program).map(|(_, size)| size).sum()) > ONE_FILE_COST
}

/// All of a program, with its own functions before those that lead in to them.
pub(super) fn whole(program: &Program) -> Contents {
    let mut functions: Vec<Func> = defined_functions(program).map(|(func, _)| func).collect();
    functions.sort_by_key(|&func| program.functions[func].linkage != Linkage::Internal);
    Contents { name: "program".into(), functions, data: defined_data(program).map(|(data, _)| data).collect() }
}

impl<'a> Plan<'a> {
    pub(super) fn new(symbols: &'a Symbols<'a>, runtime: Runtime) -> Self {
        let (program, mut plan) = (symbols.program, Self { symbols, runtime, parts: Vec::new() });
        let efforts = [Effort::None, Effort::Light, Effort::Usual, Effort::Full];
        for (effort, name) in efforts.into_iter().zip(["rare_", "setup_", "code_", "loops_"]) {
            let functions = defined_functions(program).filter(|(_, function)| function.effort == effort);
            let place = |(func, function): (Func, &Function)| {
                // The code of a closure or a thunk does little but call its function, which may then be inlined.
                let name = symbols.functions[func].trim_end_matches("_closure").trim_end_matches("_thunk");
                Placed { hash: fingerprint(name), size: size(function), member: Member::Function(func) }
            };
            plan.divide(Kind::Code(effort), name.into(), functions.map(place).collect(), 0);
        }
        let place = |(data, size)| Placed { hash: fingerprint(&symbols.data[data]), size, member: Member::Data(data) };
        plan.divide(
            Kind::Data,
            "data_".into(),
            defined_data(program).filter(|&(data, _)| data != program.settings).map(place).collect(),
            0,
        );

        let named = |name: &str| Contents { name: name.into(), ..Contents::default() };
        plan.parts.push(Part { kind: Kind::Locations, contents: named("locations"), cost: 0 });
        let contents = Contents { data: [program.settings].into_iter().collect(), ..named("support") };
        plan.parts.push(Part { kind: Kind::Runtime, contents, cost: RUNTIME_COST });
        plan
    }

    fn divide(&mut self, kind: Kind, name: String, mut members: Vec<Placed>, depth: u32) {
        // A member that is too large by itself would otherwise shed the others in many small units.
        let limit = UNIT_COST * kind.pace() / 10;
        if depth < u64::BITS && members.iter().map(|it| it.size.min(limit / 2)).sum::<usize>() > limit {
            let (ones, zeros) = members.into_iter().partition(|it| it.hash >> depth & 1 == 1);
            self.divide(kind, format!("{name}0"), zeros, depth + 1);
            return self.divide(kind, format!("{name}1"), ones, depth + 1);
        }
        members.sort_by_key(|it| it.hash);
        let mut contents = Contents { name: name.trim_end_matches('_').into(), ..Contents::default() };
        for Placed { member, .. } in &members {
            match *member {
                Member::Function(func) => contents.functions.push(func),
                Member::Data(data) => _ = contents.data.insert(data),
            }
        }
        let cost = kind.cost(members.iter().map(|it| it.size).sum());
        self.parts.extend((!members.is_empty()).then_some(Part { kind, contents, cost }));
    }

    pub(super) fn write(&self, part: &Part) -> CUnit {
        let (symbols, options) = (self.symbols, self.symbols.options);
        let native_opt_level = options.native_opt_level.min(part.kind.most_optimization());
        let mut flags = C::flags(&Options { native_opt_level, ..options.clone() });
        flags.extend(LIGHT_FLAGS.into_iter().filter(|_| native_opt_level == 1));
        let source = match part.kind {
            Kind::Code(_) | Kind::Data => source(symbols, &part.contents, Runtime::Elsewhere),
            Kind::Runtime => source(symbols, &part.contents, self.runtime),
            Kind::Locations => {
                let code = self.parts.iter().filter(|part| matches!(part.kind, Kind::Code(_)));
                locations(symbols, code.map(|part| &part.contents))
            }
        };
        CUnit { file_name: format!("{}.c", part.contents.name), source, flags }
    }
}
