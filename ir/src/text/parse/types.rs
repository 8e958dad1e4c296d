//! Types, and the names of their parts.

use super::cursor::quote;
use super::{Parsed, Parser};
use crate::limits::{TYPE_DEPTH, TYPE_SIZE};
use crate::text::lex::{Kind, Token};
use crate::text::{BASIC_TYPES, is_reserved};
use crate::{Case, Decl, Type, TypeDef, TypeKind};

impl Parser<'_> {
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        self.nested_type(1)
    }

    /// Reads `-> R` or `-> [A, B]`, if it is there.
    pub(super) fn results(&mut self, depth: u32) -> Parsed<Vec<Type>> {
        if !self.eat("->") {
            Ok(Vec::new())
        } else if self.eat("[") {
            self.list("]", |parser| parser.nested_type(depth))
        } else {
            Ok(vec![self.nested_type(depth)?])
        }
    }

    /// Reads `<A, B>`, if it is there, for the item that was just named, which takes `count` type arguments.
    pub(super) fn type_arguments(&mut self, count: usize, depth: u32) -> Parsed<Vec<Type>> {
        let name = self.tokens[self.position - 1];
        let types = if self.eat("<") { self.list(">", |parser| parser.nested_type(depth))? } else { Vec::new() };
        if types.len() != count {
            let plural = if count == 1 { "" } else { "s" };
            return self
                .fail(name, format!("{} takes {count} type argument{plural}, found {}", quote(name), types.len()));
        }
        Ok(types)
    }

    /// Refuses an inferred type that is past the limits. Each line of text can double one.
    pub(super) fn within_limits(&self, token: Token<'_>, ty: Type) -> Parsed<Type> {
        match self.module.type_extent(ty) {
            extent if extent.depth > TYPE_DEPTH => self.too_deep(token),
            extent if extent.size > TYPE_SIZE => {
                self.fail(token, format!("this type has more than the limit of {TYPE_SIZE} nodes"))
            }
            _ => Ok(ty),
        }
    }

    fn too_deep(&self, token: Token<'_>) -> Parsed<Type> {
        self.fail(token, format!("this type nests deeper than the limit of {TYPE_DEPTH}"))
    }

    fn nested_type(&mut self, depth: u32) -> Parsed<Type> {
        let token = self.peek();
        if depth > TYPE_DEPTH {
            return self.too_deep(token);
        }
        if let Some(&(_, ty)) = BASIC_TYPES.iter().find(|(name, _)| self.eat(name)) {
            return Ok(ty);
        }
        let inner = |parser: &mut Self| parser.nested_type(depth + 1);
        let wrapper = match token.text {
            "box" => TypeKind::Box,
            "ref" => TypeKind::Ref,
            "array" => TypeKind::Array,
            "slice" => TypeKind::Slice,
            "lazy" => TypeKind::Lazy,
            "fn" => {
                self.advance();
                self.expect("(")?;
                let (params, results) = (self.list(")", inner)?, self.results(depth + 1)?);
                return Ok(self.module.fn_type(&params, &results));
            }
            "(" => {
                self.advance();
                let fields = self.list(")", inner)?;
                return Ok(if self.closed_group(fields.len()) { fields[0] } else { self.module.tuple_type(&fields) });
            }
            _ if self.at_class() => {
                return self.fail(token, format!("a class is not a type; write `ref<{}>`", token.text));
            }
            _ => return self.named_type(depth),
        };
        self.advance();
        self.expect("<")?;
        let ty = if token.text == "ref" && self.at_class() {
            self.named_type(depth)?
        } else {
            let contents = inner(self)?;
            self.module.ty(wrapper(contents))
        };
        self.expect(">")?;
        Ok(ty)
    }

    /// Whether the parentheses that just closed around `count` elements only group, as in `(x)` but not `(x,)`.
    pub(super) fn closed_group(&self, count: usize) -> bool {
        count == 1 && self.tokens[self.position - 2].text != ","
    }

    /// Reads a type parameter or a declared type. A class gives its `ref`.
    pub(super) fn named_type(&mut self, depth: u32) -> Parsed<Type> {
        let (token, name) = self.name(Kind::Word, "a type")?;
        if let Some(position) = self.type_params.iter().position(|param| *param == name) {
            return Ok(self.module.param_type(position as u32));
        }
        let Some(&decl) = self.decls.get(&name) else {
            return self.fail(token, format!("there is no type {}", quote(token)));
        };
        let arguments = self.type_arguments(self.module[decl].type_params.len(), depth + 1)?;
        Ok(self.module.named_type(decl, &arguments))
    }

    pub(super) fn at_class(&mut self) -> bool {
        let start = self.position;
        let found = self.peek().kind == Kind::Word && !is_reserved(self.peek().text) && {
            self.name(Kind::Word, "a class").is_ok_and(|(_, name)| self.find_class(&name).is_some())
        };
        self.position = start;
        found
    }

    pub(super) fn class(&mut self) -> Parsed<Decl> {
        let (token, name) = self.name(Kind::Word, "a class")?;
        self.find_class(&name).map_or_else(|| self.fail(token, format!("there is no class {}", quote(token))), Ok)
    }

    fn find_class(&self, name: &str) -> Option<Decl> {
        let decl = *self.decls.get(name)?;
        let shadowed = self.type_params.iter().any(|param| param == name);
        (matches!(self.module[decl].def, TypeDef::Class { .. }) && !shadowed).then_some(decl)
    }

    /// Reads the name of a variant of `ty`, or of a tag if `ty` is `dyn`.
    pub(super) fn case(&mut self, ty: Type) -> Parsed<Case> {
        let (token, name) = self.name(Kind::Word, "the name of a variant or tag")?;
        let (owner, noun) = match self.module.kind(ty) {
            TypeKind::Dyn => (None, "tag"),
            TypeKind::Named(decl, _) => (Some(decl), "variant"),
            _ => return self.fail(token, format!("expected an enum or `dyn`, found {}", self.quote_type(ty))),
        };
        match self.cases.get(&(owner, name)) {
            Some(&case) => Ok(case),
            None => self.fail(token, format!("{} has no {noun} {}", self.quote_type(ty), quote(token))),
        }
    }

    /// Reads a field of `ty`, by name or position. Of two fields with one name, the name means the later.
    pub(super) fn field(&mut self, ty: Type) -> Parsed<u32> {
        if self.peek().kind == Kind::Number {
            return self.index("a field");
        }
        let (token, name) = self.name(Kind::Word, "the name or position of a field")?;
        let fields = match self.module.kind(ty) {
            TypeKind::Named(decl, _) | TypeKind::Object(decl, _) => self.module.declared_fields(decl),
            _ => Vec::new(),
        };
        match fields.iter().rposition(|field| field.name == name) {
            Some(position) => Ok(position as u32),
            None => self.fail(token, format!("{} has no field {}", self.quote_type(ty), quote(token))),
        }
    }

    pub(super) fn quote_type(&self, ty: Type) -> String {
        format!("`{}`", self.module.show_type(ty, &self.type_params))
    }
}
