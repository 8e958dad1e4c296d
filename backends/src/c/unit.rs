//! One file's share of a program: what it defines, after the declarations of just what that uses.

use std::fmt::Write;

use cranelift_entity::SecondaryMap;
use groat_ir::{Inlining, MathFn};
use groat_passes::lowered::{
    Aliasing, Callee, Data, DataKind, Func, Inst, Linkage, Op, Program, Region, Scalar, Service, Signature, Value,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::expression::{Binding, Expression, literal, tight};
use super::function::define;
use super::names::{Names, c_type, parameter_list, quoted, result_type, signed_type};
use super::symbols::Symbols;
use super::trampolines::trampolines;

type Set<T> = IndexSet<T, FxBuildHasher>;

/// What the functions rely on being declared before them.
#[derive(Default)]
pub(super) struct Needs {
    /// The structs of several results.
    pub(super) results: Set<Vec<Scalar>>,
    /// The signatures of the tail calls that may be deferred.
    pub(super) deferred: Set<Signature>,
    /// The results of the calls after which one may have to be settled.
    pub(super) settled: Set<Vec<Scalar>>,
}

/// What a unit defines.
#[derive(Default)]
pub(super) struct Contents {
    /// A C identifier.
    pub(super) name: String,
    pub(super) functions: Vec<Func>,
    pub(super) data: Set<Data>,
}

/// What that mentions, in order of first use.
#[derive(Default)]
pub(super) struct Uses {
    functions: Set<Func>,
    pub(super) data: Set<Data>,
    pub(super) texts: Set<Data>,
    regions: Set<Region>,
    math: Set<MathFn>,
}

pub(super) struct Unit<'a> {
    pub(super) program: &'a Program,
    pub(super) symbols: &'a Symbols<'a>,
    pub(super) contents: &'a Contents,
    pub(super) uses: Uses,
    pub(super) regions: SecondaryMap<Region, String>,
}

impl Uses {
    pub(super) fn of(program: &Program, contents: &Contents) -> Self {
        let mut uses = Self { functions: contents.functions.iter().copied().collect(), ..Self::default() };
        for block in contents.functions.iter().flat_map(|&func| program.functions[func].blocks()) {
            uses.functions.extend(block.callees());
            block.operands().for_each(|operand| uses.add(program, operand));
            for inst in &block.insts {
                match inst.op {
                    Op::Load { region, .. } | Op::Store { region, .. } => _ = uses.regions.insert(region),
                    Op::Math(function, ..) => _ = uses.math.insert(function),
                    _ => {}
                }
            }
        }
        let relocations = contents.data.iter().flat_map(|&data| &program.data[data].relocations);
        relocations.for_each(|&(_, target)| uses.add(program, target));
        uses
    }

    fn add(&mut self, program: &Program, value: Value) {
        match value {
            Value::Func(func) => _ = self.functions.insert(func),
            Value::Data(data, _) if program.data[data].kind == DataKind::Text => _ = self.texts.insert(data),
            Value::Data(data, _) if data != program.state => _ = self.data.insert(data),
            _ => {}
        }
    }
}

impl Contents {
    /// The name of the table that holds this unit's texts, once the program is split. Those give source locations.
    pub(super) fn text_table(&self) -> String {
        format!("groat_texts_{}", self.name)
    }
}

impl<'a> Unit<'a> {
    pub(super) fn new(symbols: &'a Symbols<'a>, contents: &'a Contents) -> Self {
        let program = symbols.program;
        let (uses, mut names, mut regions) = (Uses::of(program, contents), Names::default(), SecondaryMap::new());
        for &region in &uses.regions {
            let name = &program.regions[region].name;
            regions[region] =
                names.prefixed(if name.starts_with(|c: char| c.is_ascii_alphabetic()) { "" } else { "r" }, name);
        }
        Self { program, symbols, contents, uses, regions }
    }

    pub(super) fn write(&self) -> String {
        let functions = &self.program.functions;
        let mut needs = Needs::default();
        needs.results.extend(self.uses.functions.iter().map(|&func| functions[func].signature.results.clone()));
        let bodies = self.contents.functions.iter().filter_map(|&func| Some((func, functions[func].body.as_ref()?)));
        let definitions: Vec<String> = bodies.map(|(func, body)| define(self, func, body, &mut needs)).collect();
        let sections = [self.types(&needs), self.prototypes(), self.static_data(), trampolines(&needs)];
        let sections = sections.into_iter().filter(|section| !section.is_empty()).chain(definitions);
        sections.fold("\n/* The program. */\n".into(), |text, section| text + "\n" + &section)
    }

    /// An operand that is not a local.
    pub(super) fn constant(&self, value: Value) -> Expression {
        let (base, offset) = match value {
            Value::Bits(scalar, bits) => return literal(scalar, bits),
            Value::Data(data, offset) if data == self.program.state => ("RT".into(), offset),
            Value::Data(data, offset) => match self.uses.texts.get_index_of(&data) {
                Some(index) if self.symbols.is_split => (format!("{}[{index}]", self.contents.text_table()), offset),
                Some(_) => (self.symbols.data[data].clone(), offset),
                None => (format!("(ptr)&{}", self.symbols.data[data]), offset),
            },
            Value::Func(func) => (format!("(ptr){}", self.symbols.functions[func]), 0),
            Value::Local(local) => unreachable!("{local} is not a constant"),
        };
        if offset == 0 { tight(base) } else { Expression(format!("{base} + {offset}"), Binding::Sum) }
    }

    /// Whether an instruction is a call that the compiler knows not to return.
    pub(super) fn stops(&self, inst: &Inst) -> bool {
        let Op::Call(Callee::Direct(func), _) = inst.op else { return false };
        matches!(
            self.program.functions[func].linkage,
            Linkage::Service(Service::Trap | Service::TrapWith | Service::Exit)
        )
    }

    /// A function's attributes, result, name and parameters. Those past the end of `names` have none.
    pub(super) fn head(&self, func: Func, names: &[&str]) -> String {
        let (function, name) = (&self.program.functions[func], &self.symbols.functions[func]);
        let is_internal = function.linkage == Linkage::Internal;
        let param = |(position, &scalar): (usize, &Scalar)| {
            let ty = match scalar {
                _ if is_internal => c_type(scalar),
                Scalar::Ptr if name == "main" => "char **",
                Scalar::Ptr if function.linkage == Linkage::Entry => "void *",
                _ => signed_type(scalar),
            };
            names
                .get(position)
                .map_or(ty.into(), |name| format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " }))
        };
        let params = parameter_list(function.signature.params.iter().enumerate().map(param));
        let result = match function.signature.results[..] {
            [scalar] if !is_internal => signed_type(scalar).into(),
            ref results => result_type(results),
        };
        let storage = match function.linkage {
            Linkage::Internal | Linkage::Entry if self.symbols.is_split => "GROAT_API ",
            Linkage::Internal | Linkage::Entry => "static ",
            _ => "",
        };
        format!("{storage}{result} {name}({params})")
    }

    fn types(&self, needs: &Needs) -> String {
        let mut text = String::new();
        for &region in &self.uses.regions {
            let data = &self.program.regions[region];
            let kind = if data.aliasing == Aliasing::Any { "ANY_REGION" } else { "REGION" };
            _ = writeln!(text, "{kind}({}, {});", c_type(data.scalar), self.regions[region]);
        }
        for results in needs.results.iter().filter(|results| results.len() > 1) {
            let fields: String =
                results.iter().enumerate().map(|(i, &scalar)| format!("{} r{i}; ", c_type(scalar))).collect();
            _ = writeln!(text, "typedef struct {{ {fields}}} {};", result_type(results));
        }
        text
    }

    fn prototypes(&self) -> String {
        let mut text = String::new();
        for function in &self.uses.math {
            let params = parameter_list(vec!["double"; function.arity()]);
            _ = writeln!(text, "double groat_{0}({params}) GROAT_MATH({0});", function.name());
        }
        if self.symbols.is_split && !self.uses.texts.is_empty() {
            _ = writeln!(text, "extern GROAT_API char *const {}[];", self.contents.text_table());
        }
        for &func in &self.uses.functions {
            let function = &self.program.functions[func];
            let suffix = match (&function.linkage, function.attributes.inlining, function.attributes.cold) {
                (Linkage::Service(_), ..) => continue,
                (Linkage::Export | Linkage::Extern { .. }, ..) if function.name == "main" => continue,
                (Linkage::Export | Linkage::Extern { .. }, ..) => {
                    format!(" __asm__({})", quoted(function.name.as_bytes()))
                }
                (_, _, true) => " GROAT_COLD".into(),
                (_, Inlining::Never, _) => " __attribute__((noinline))".into(),
                _ => String::new(),
            };
            _ = writeln!(text, "{}{suffix};", self.head(func, &[]));
        }
        text
    }
}
