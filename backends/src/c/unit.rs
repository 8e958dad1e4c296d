//! The declarations of a program: its types, its static data and the heads of its functions.

use std::fmt::Write;

use cranelift_entity::PrimaryMap;
use groat_ir::{Inlining, MathFn};
use groat_passes::lowered::{
    Aliasing, Callee, Data, DataKind, DataObject, Func, Inst, Linkage, Op, Program, Region, Scalar, Service, Signature,
    Value,
};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::expression::{Binding, Expression, function_pointer, literal, tight};
use super::function::define;
use super::names::{Names, c_type, parameter_list, quoted, result_type, signed_type};
use super::tails::Tails;
use crate::Options;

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

/// A program, and the C names of its parts.
pub(super) struct Unit<'a> {
    pub(super) program: &'a Program,
    pub(super) debug_info: bool,
    pub(super) tails: Tails,
    pub(super) functions: PrimaryMap<Func, String>,
    pub(super) regions: PrimaryMap<Region, String>,
    data: PrimaryMap<Data, String>,
}

impl<'a> Unit<'a> {
    pub(super) fn new(program: &'a Program, options: &Options) -> Self {
        let (mut names, mut region_names) = (Names::default(), Names::default());
        // The assembler sees static names and foreign symbols together.
        for function in program.functions.values() {
            if matches!(function.linkage, Linkage::Export | Linkage::Extern { .. }) {
                names.reserve(&function.name);
            }
        }
        let is_main = |func| program.main.as_ref().is_some_and(|main| main.wrapper == func);
        let functions = program.functions.iter().map(|(func, function)| match function.linkage {
            Linkage::Internal | Linkage::Entry => names.prefixed("fn_", &function.name),
            Linkage::Export | Linkage::Extern { .. } if !is_main(func) => names.prefixed("c_", &function.name),
            _ => function.name.clone(),
        });
        let functions = functions.collect();
        let data = program.data.values().map(|data| match data.kind {
            DataKind::Text => quoted(data.bytes.strip_suffix(&[0]).unwrap_or(&data.bytes)),
            DataKind::Constant | DataKind::Mutable => names.prefixed("data_", &data.name),
        });
        let regions = program.regions.values().map(|region| {
            let is_word = region.name.starts_with(|c: char| c.is_ascii_alphabetic());
            region_names.prefixed(if is_word { "" } else { "r" }, &region.name)
        });
        let (data, regions) = (data.collect(), regions.collect());
        Self { program, debug_info: options.debug_info, tails: Tails::new(program), functions, regions, data }
    }

    pub(super) fn write(&self) -> String {
        let program = self.program;
        let mut needs = Needs::default();
        needs.results.extend(program.functions.values().map(|function| function.signature.results.clone()));
        let bodies = program.functions.iter().filter_map(|(func, function)| Some((func, function.body.as_ref()?)));
        let mut bodies: Vec<_> = bodies.collect();
        bodies.sort_by_key(|&(func, _)| program.functions[func].linkage != Linkage::Internal);
        let definitions: Vec<String> =
            bodies.into_iter().map(|(func, body)| define(self, func, body, &mut needs)).collect();
        let sections = [self.types(&needs), self.prototypes(), self.static_data(), trampolines(&needs)];
        let sections = sections.into_iter().filter(|section| !section.is_empty()).chain(definitions);
        sections.fold("\n/* The program. */\n".into(), |text, section| text + "\n" + &section)
    }

    /// An operand that is not a local.
    pub(super) fn constant(&self, value: Value) -> Expression {
        let (base, offset) = match value {
            Value::Bits(scalar, bits) => return literal(scalar, bits),
            Value::Data(data, offset) if data == self.program.state => ("RT".into(), offset),
            Value::Data(data, offset) if self.program.data[data].kind == DataKind::Text => {
                (self.data[data].clone(), offset)
            }
            Value::Data(data, offset) => (format!("(ptr)&{}", self.data[data]), offset),
            Value::Func(func) => (format!("(ptr){}", self.functions[func]), 0),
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
        let (function, name) = (&self.program.functions[func], &self.functions[func]);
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
            Linkage::Internal | Linkage::Entry => "static ",
            _ => "",
        };
        format!("{storage}{result} {name}({params})")
    }

    fn types(&self, needs: &Needs) -> String {
        let mut text = String::new();
        for (region, data) in self.program.regions.iter() {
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
        let blocks =
            self.program.functions.values().flat_map(|function| &function.body).flat_map(|body| body.blocks.values());
        let math = |inst: &Inst| if let Op::Math(function, ..) = inst.op { Some(function) } else { None };
        for function in blocks.flat_map(|block| &block.insts).filter_map(math).collect::<Set<MathFn>>() {
            let params = parameter_list(vec!["double"; function.arity()]);
            _ = writeln!(text, "double groat_{0}({params}) GROAT_MATH({0});", function.name());
        }
        for (func, function) in self.program.functions.iter() {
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

    /// Data that holds addresses is declared first and defined last, since it may refer to itself.
    fn static_data(&self) -> String {
        let (mut first, mut last) = (String::new(), String::new());
        for (data, object) in self.program.data.iter() {
            if object.kind == DataKind::Text || data == self.program.state {
                continue;
            }
            let constant = if object.kind == DataKind::Constant { "const " } else { "" };
            let (name, words) = (&self.data[data], object.bytes.len() / 8);
            if let Some(string) = as_string(object) {
                let (capacity, length) = (object.bytes.len() - 7, string.len());
                _ = writeln!(first, "static const STRING({name}, {capacity}) = {{{length}, {}}};", quoted(string));
            } else if !object.relocations.is_empty() {
                _ = writeln!(first, "static {constant}WORDS({name}, ptr, {words});");
                _ = writeln!(
                    last,
                    "static {constant}union {name} {name} = {{{}}};",
                    self.initializer(object, Scalar::Ptr)
                );
            } else {
                _ = writeln!(
                    first,
                    "static {constant}WORDS({name}, u64, {words}) = {{{}}};",
                    self.initializer(object, Scalar::I64)
                );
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

/// The functions that defer and settle tail calls. Nothing is allocated in between, so the arguments are not roots.
fn trampolines(needs: &Needs) -> String {
    let mut text = String::new();
    for (number, signature) in needs.deferred.iter().enumerate() {
        let (result, code) = (result_type(&signature.results), function_pointer(signature, "code"));
        let each = |write: fn(&str, usize) -> String| -> Vec<String> {
            signature.params.iter().enumerate().map(|(position, &param)| write(c_type(param), position)).collect()
        };
        let params = each(|ty, position| format!(", {ty} a{position}")).concat();
        let fields = each(|ty, position| format!(" {ty} a{position};")).concat();
        let args = each(|_, position| format!(", a{position}")).concat();
        let saved = each(|_, position| format!("call.a{position}")).join(", ");
        let (give, zero) = if signature.results.is_empty() {
            ("", String::new())
        } else {
            ("return ", format!("  return ({result}){{0}};\n"))
        };
        _ = write!(
            text,
            "static struct groat_call{number} {{ {code};{fields} }} groat_call{number};\n\
             static {result} groat_resume{number}(void) {{\n  \
               struct groat_call{number} call = groat_call{number};\n  \
               groat_deferred = 0;\n  \
               {give}call.code({saved});\n\
             }}\n\
             static GROAT_COLD {result} groat_defer{number}({code}{params}) {{\n  \
               groat_call{number} = (struct groat_call{number}){{code{args}}};\n  \
               groat_deferred = (void (*)(void))groat_resume{number};\n\
             {zero}}}\n"
        );
    }
    for (number, results) in needs.settled.iter().enumerate() {
        let result = result_type(results);
        let body = match results[..] {
            [] => "GROAT_SETTLE(groat_deferred());".into(),
            _ => format!(
                "{result} result;\n  GROAT_SETTLE(result = (({result} (*)(void))groat_deferred)());\n  return result;"
            ),
        };
        _ = writeln!(text, "static GROAT_COLD {result} groat_settle{number}(void) {{\n  {body}\n}}");
    }
    text
}
