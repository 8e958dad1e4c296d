//! Writes a module as IR text. An invalid module prints too, with `?` for what it lacks.

mod body;
mod names;
mod term;

use std::fmt::{self, Display, Formatter};

use self::body::BodyPrinter;
use self::names::{Item, Names, label};
use self::term::{Terms, commas};
use super::lex::escape;
use super::{EXTERN_EFFECTS, FORMAT_VERSION};
use crate::{Block, Case, Decl, Field, Func, Inlining, Linkage, Loc, Module, TypeDef};

/// Lists in braces that are longer than this get a line for each element.
const LIST_WIDTH: usize = 80;

/// Prints a module, or parts of it. `module.to_string()` is the same as `Printer::new(&module).to_string()`.
///
/// Each function is numbered on its own, so a change in one leaves the text of the others alone. Blocks come in
/// reverse postorder, and unreachable ones are left out. The module need not verify, but as with indexing, a handle
/// that is not the module's is a panic.
pub struct Printer<'a> {
    module: &'a Module,
    names: Names,
    locations: bool,
}

impl<'a> Printer<'a> {
    /// A printer that leaves out source locations.
    pub fn new(module: &'a Module) -> Self {
        Self { module, names: Names::new(module), locations: false }
    }

    /// Whether each item, instruction and terminator ends with its source location.
    pub fn locations(self, locations: bool) -> Self {
        Self { locations, ..self }
    }

    /// The text of one function.
    pub fn function(&self, func: Func) -> impl Display {
        fmt::from_fn(move |f| {
            for (_, text) in self.blocks(func) {
                f.write_str(&text)?;
            }
            if self.module[func].body.is_some() { writeln!(f, "}}") } else { Ok(()) }
        })
    }

    /// The text of a function without its closing brace, cut at each label.
    ///
    /// A piece holds several blocks where calls are written as ordinary lines. The first piece has the header.
    #[doc(hidden)]
    pub fn blocks(&self, func: Func) -> Vec<(Vec<Block>, String)> {
        let function = &self.module[func];
        let terms = self.terms(&function.type_params);
        let header = |params: &dyn Display| {
            let attributes = [
                (function.attributes.inlining == Inlining::Always, " inline"),
                (function.attributes.inlining == Inlining::Never, " noinline"),
                (function.attributes.cold, " cold"),
                (function.attributes.noalloc, " noalloc"),
            ];
            format!(
                "{}fn {}{}({params}){}{}{}",
                linkage(function.linkage),
                self.names.items.of(Item::Function(func)),
                terms.params(),
                terms.results(&function.results),
                attributes.iter().filter(|(set, _)| *set).map(|(_, word)| *word).collect::<String>(),
                self.location(function.loc),
            )
        };
        match function.body.as_ref().filter(|body| body.blocks().len() > 0) {
            Some(body) => {
                let printer = BodyPrinter::new(&terms, body);
                printer.pieces(header(&printer.params(Block::ENTRY)) + " {\n")
            }
            None => vec![(Vec::new(), header(&terms.types(&function.params)) + "\n")],
        }
    }

    fn terms(&self, type_params: &[String]) -> Terms<'_> {
        Terms { printer: self, module: self.module, type_params: self.names.type_params(type_params) }
    }

    fn location(&self, loc: Loc) -> impl Display {
        fmt::from_fn(move |f| match loc.file() {
            _ if !self.locations => Ok(()),
            Some(file) => {
                write!(f, " at {}:{}:{}", escape(self.module.text(file).as_bytes(), '"'), loc.line(), loc.column())
            }
            None => f.write_str(" at ?"),
        })
    }

    fn decl(&self, decl: Decl) -> String {
        let declared = &self.module[decl];
        let terms = self.terms(&declared.type_params);
        let field = |field: &Field| {
            format!("{}{}: {}", if field.mutable { "mut " } else { "" }, label(&field.name), terms.ty(field.ty))
        };
        let (keyword, parent, parts): (_, _, Vec<String>) = match &declared.def {
            TypeDef::Struct(fields) => ("struct", None, fields.iter().map(field).collect()),
            TypeDef::Class { parent, fields } => ("class", *parent, fields.iter().map(field).collect()),
            TypeDef::Enum(variants) => {
                let variants = (0..).zip(variants).map(|(position, variant)| {
                    let name = self.names.cases.of((Some(decl), Case::Variant(position)));
                    if variant.fields.is_empty() {
                        name.into()
                    } else {
                        format!("{name}({})", terms.types(&variant.fields))
                    }
                });
                ("enum", None, variants.collect())
            }
        };
        let parent = parent
            .map_or_else(String::new, |parent| format!(" extends {}{}", self.names.decls.of(parent), terms.params()));
        let (name, location) = (self.names.decls.of(decl), self.location(declared.loc));
        format!("{keyword} {name}{}{parent} {}{location}\n", terms.params(), braces(&parts, ""))
    }

    fn tags(&self) -> String {
        let terms = self.terms(&[]);
        let lines = self.module.tags().map(|(tag, declared)| {
            let payload = declared.payload.map_or_else(String::new, |ty| format!(": {}", terms.ty(ty)));
            format!("tag {}{payload}{}\n", self.names.cases.of((None, Case::Tag(tag))), self.location(declared.loc))
        });
        lines.collect()
    }

    fn data(&self) -> String {
        let constants = self.module.constants().map(|(key, item)| {
            (item.linkage, "const", Item::Constant(key), &item.type_params[..], item.ty, item.value, item.loc)
        });
        let globals = (self.module.globals())
            .map(|(key, item)| (item.linkage, "global", Item::Global(key), &[][..], item.ty, item.initial, item.loc));
        let lines = constants.chain(globals).map(|(visibility, keyword, item, type_params, ty, value, loc)| {
            let terms = self.terms(type_params);
            let value = value.map_or_else(String::new, |value| format!(" = {}", terms.constant(value)));
            let head = format!("{}{keyword} {}{}", linkage(visibility), self.names.items.of(item), terms.params());
            format!("{head}: {}{value}{}\n", terms.ty(ty), self.location(loc))
        });
        lines.collect()
    }
}

impl Display for Printer<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "groat {FORMAT_VERSION}")?;
        let decls: String = self.module.decls().map(|(decl, _)| self.decl(decl)).collect();
        let (defined, declared): (Vec<_>, Vec<_>) = self.module.functions().partition(|(_, item)| item.body.is_some());
        let declared = declared.into_iter().map(|(func, _)| self.function(func).to_string()).collect();
        for section in [decls, self.tags(), self.data(), declared].iter().filter(|section| !section.is_empty()) {
            write!(f, "\n{section}")?;
        }
        defined.into_iter().try_for_each(|(func, _)| write!(f, "\n{}", self.function(func)))
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printer::new(self).fmt(f)
    }
}

fn linkage(linkage: Linkage) -> String {
    match linkage {
        Linkage::Internal | Linkage::Main => String::new(),
        Linkage::Public => "pub ".to_owned(),
        Linkage::Import => "import ".to_owned(),
        Linkage::Export => "export ".to_owned(),
        Linkage::Extern(effects) => EXTERN_EFFECTS
            .iter()
            .filter(|known| known.1 == effects)
            .map(|(word, _)| format!("extern {word} "))
            .collect(),
    }
}

/// `{ a, b }`, on a line that starts with `indent`.
fn braces(parts: &[String], indent: &str) -> String {
    if parts.is_empty() {
        "{}".to_owned()
    } else if parts.iter().map(|part| part.len() + 2).sum::<usize>() <= LIST_WIDTH {
        format!("{{ {} }}", commas(parts.iter()))
    } else {
        format!("{{\n{}{indent}}}", parts.iter().map(|part| format!("{indent}  {part},\n")).collect::<String>())
    }
}
