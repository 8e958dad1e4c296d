//! Items: type declarations, tags, constants, globals and the headers of functions.

use super::cursor::quote;
use super::{Item, Name, Parsed, Parser};
use crate::text::lex::{Kind, Token};
use crate::text::{EXTERN_EFFECTS, ITEM_WORDS, is_reserved};
use crate::{
    Attributes, Case, Const, ConstantDecl, Decl, Field, Function, GlobalDecl, Inlining, Linkage, TagDecl, TypeDecl,
    TypeDef, Variant,
};

/// The part of an item that waits until every item has been declared.
pub(super) struct Definition<'a> {
    item: Item,
    start: Token<'a>,
    /// Where a function's parameters start, or where the type of a constant or global ends.
    position: usize,
}

impl<'a> Parser<'a> {
    /// Declares every type with an empty definition, and comes back.
    pub(super) fn declare_types(&mut self) -> Parsed<()> {
        let start = self.position;
        while self.peek().kind != Kind::End {
            let def = match self.peek().text {
                "struct" => TypeDef::Struct(Vec::new()),
                "enum" => TypeDef::Enum(Vec::new()),
                "class" => TypeDef::Class { parent: None, fields: Vec::new() },
                _ => {
                    self.skip_tree();
                    continue;
                }
            };
            self.advance();
            let (token, name) = self.type_name()?;
            let mut decl = TypeDecl::new(&*name, def);
            decl.type_params = self.declare_type_params()?;
            if self.decls.insert(name, self.module.add_decl(decl)).is_some() {
                return self.defined_twice(token);
            }
        }
        self.position = start;
        Ok(())
    }

    /// Reads an item, but skips its body or value.
    pub(super) fn header(&mut self) -> Parsed<Option<Definition<'a>>> {
        let start = self.peek();
        self.type_params.clear();
        match start.text {
            "struct" | "enum" | "class" => self.type_decl().map(|()| None),
            "tag" => self.tag().map(|()| None),
            _ => match (self.linkage()?, self.peek().text) {
                (linkage, "fn") => self.function_header(start, linkage),
                (Linkage::Export | Linkage::Extern(_), _) => self.expected("`fn`"),
                (linkage, "const" | "global") => self.data_header(start, linkage).map(Some),
                (Linkage::Internal, _) => self.expected("an item, such as `fn`, `struct`, `enum` or `const`"),
                _ => self.expected("`fn`, `const` or `global`"),
            },
        }
    }

    pub(super) fn define(&mut self, Definition { item, start, position }: Definition<'a>) -> Parsed<()> {
        self.position = position;
        self.scope = Default::default();
        match item {
            Item::Function(func) => {
                self.type_params = self.module[func].type_params.clone();
                self.module[func].body = Some(self.body()?);
                return Ok(());
            }
            Item::Constant(constant) => {
                self.type_params = self.module[constant].type_params.clone();
                if self.module[constant].linkage != Linkage::Import {
                    self.expect("=")?;
                    self.module[constant].value = Some(self.constant()?);
                }
                self.module[constant].loc = self.location(start)?;
            }
            Item::Global(global) => {
                self.type_params.clear();
                self.module[global].initial = self.initial_value()?;
                self.module[global].loc = self.location(start)?;
            }
        }
        if self.at_item() { Ok(()) } else { self.expected("the next item") }
    }

    fn initial_value(&mut self) -> Parsed<Option<Const>> {
        self.eat("=").then(|| self.constant()).transpose()
    }

    fn at_item(&self) -> bool {
        self.peek().kind == Kind::End
            || ITEM_WORDS.contains(&self.peek().text)
            || self.at("fn") && self.ahead(1).kind == Kind::Item
    }

    fn linkage(&mut self) -> Parsed<Linkage> {
        if self.eat("extern") {
            let effects = EXTERN_EFFECTS.iter().find(|(name, _)| self.eat(name));
            return effects
                .map_or_else(|| self.expected("`pure`, `io` or `any`"), |found| Ok(Linkage::Extern(found.1)));
        }
        let linkages = [("pub", Linkage::Public), ("import", Linkage::Import), ("export", Linkage::Export)];
        Ok(linkages.iter().find(|(name, _)| self.eat(name)).map_or(Linkage::Internal, |found| found.1))
    }

    fn type_name(&mut self) -> Parsed<(Token<'a>, Name<'a>)> {
        let (token, name) = self.name(Kind::Word, "a name for the type")?;
        if is_reserved(token.text) {
            return self.fail(token, format!("`{name}` is a keyword; to name a type so, put it in backticks"));
        }
        Ok((token, name))
    }

    /// Reads `<T, U>`, if it is there, and brings the names into scope.
    fn declare_type_params(&mut self) -> Parsed<Vec<String>> {
        self.type_params.clear();
        if self.eat("<") {
            self.list(">", |parser| {
                let (token, name) = parser.type_name()?;
                if parser.type_params.iter().any(|param| *param == name) {
                    return parser.defined_twice(token);
                }
                parser.type_params.push(name.into_owned());
                Ok(())
            })?;
        }
        Ok(self.type_params.clone())
    }

    fn type_decl(&mut self) -> Parsed<()> {
        let start = self.advance();
        let (_, name) = self.type_name()?;
        let decl = self.decls[&name];
        self.declare_type_params()?;
        let parent = (start.text == "class" && self.eat("extends")).then(|| self.parent()).transpose()?;
        self.expect("{")?;
        self.module[decl].def = match start.text {
            "struct" => TypeDef::Struct(self.list("}", Self::field_decl)?),
            "class" => TypeDef::Class { parent, fields: self.list("}", Self::field_decl)? },
            _ => TypeDef::Enum(self.variants(decl)?),
        };
        self.module[decl].loc = self.location(start)?;
        Ok(())
    }

    /// Reads the class after `extends`. Its type arguments can only be the child's parameters, so may be left out.
    fn parent(&mut self) -> Parsed<Decl> {
        let token = self.peek();
        let parent = self.class()?;
        if self.at("<") {
            let arguments = self.type_arguments(self.module[parent].type_params.len(), 1)?;
            if !(0..).zip(arguments).all(|(position, ty)| ty == self.module.param_type(position)) {
                return self.fail(token, "a class passes its own type parameters to its parent, in order");
            }
        }
        Ok(parent)
    }

    fn field_decl(&mut self) -> Parsed<Field> {
        let mutable = self.ahead(1).kind == Kind::Word && self.eat("mut");
        let (_, name) = self.name(Kind::Word, "the name of a field")?;
        self.expect(":")?;
        Ok(Field { name: name.into_owned(), ty: self.ty()?, mutable })
    }

    fn variants(&mut self, decl: Decl) -> Parsed<Vec<Variant>> {
        let mut count = 0;
        self.list("}", |parser| {
            let (token, name) = parser.name(Kind::Word, "the name of a variant")?;
            if parser.cases.insert((Some(decl), name.clone()), Case::Variant(count)).is_some() {
                return parser.defined_twice(token);
            }
            count += 1;
            let fields = if parser.eat("(") { parser.list(")", Self::ty)? } else { Vec::new() };
            Ok(Variant::new(name, &fields))
        })
    }

    fn tag(&mut self) -> Parsed<()> {
        let start = self.advance();
        let (token, name) = self.name(Kind::Word, "the name of a tag")?;
        let mut tag = TagDecl::new(&*name, self.eat(":").then(|| self.ty()).transpose()?);
        tag.loc = self.location(start)?;
        match self.cases.insert((None, name), Case::Tag(self.module.add_tag(tag))) {
            Some(_) => self.defined_twice(token),
            None => Ok(()),
        }
    }

    fn data_header(&mut self, start: Token<'a>, linkage: Linkage) -> Parsed<Definition<'a>> {
        let is_constant = self.advance().text == "const";
        let (token, name) = self.name(Kind::Item, "a name that starts with `@`")?;
        let type_params = if is_constant { self.declare_type_params()? } else { Vec::new() };
        self.expect(":")?;
        let ty = self.ty()?;
        let item = if is_constant {
            let constant = ConstantDecl { linkage, type_params, ..ConstantDecl::new(&*name, ty, None) };
            Item::Constant(self.module.add_constant(constant))
        } else {
            Item::Global(self.module.add_global(GlobalDecl { linkage, ..GlobalDecl::new(&*name, ty, None) }))
        };
        self.declare_item(token, name, item)?;
        let position = self.position;
        while !self.at_item() {
            self.skip_tree();
        }
        Ok(Definition { item, start, position })
    }

    fn function_header(&mut self, start: Token<'a>, linkage: Linkage) -> Parsed<Option<Definition<'a>>> {
        self.advance();
        let (token, name) = self.name(Kind::Item, "a name that starts with `@`")?;
        let type_params = self.declare_type_params()?;
        let position = self.position;
        self.expect("(")?;
        let params = self.list(")", |parser| {
            if parser.peek().kind == Kind::Local {
                parser.advance();
                parser.expect(":")?;
            }
            parser.ty()
        })?;
        let mut function = Function { type_params, ..Function::new(&*name, &params, &self.results(1)?) };
        if linkage != Linkage::Internal {
            function.linkage = linkage;
        }
        function.attributes = self.attributes()?;
        function.loc = self.location(start)?;
        let item = Item::Function(self.module.add_function(function));
        self.declare_item(token, name, item)?;
        match (matches!(linkage, Linkage::Import | Linkage::Extern(_)), self.at("{")) {
            (true, true) => self.fail(self.peek(), "an import or extern has no body"),
            (true, false) => Ok(None),
            (false, true) => {
                self.skip_tree();
                Ok(Some(Definition { item, start, position }))
            }
            (false, false) => self.expected("an attribute or `{`"),
        }
    }

    fn attributes(&mut self) -> Parsed<Attributes> {
        let mut attributes = Attributes::default();
        loop {
            match self.peek().text {
                "inline" | "noinline" if attributes.inlining != Inlining::Auto => {
                    return self.fail(self.peek(), "a function takes only one of `inline` and `noinline`");
                }
                "inline" => attributes.inlining = Inlining::Always,
                "noinline" => attributes.inlining = Inlining::Never,
                "cold" => attributes.cold = true,
                "noalloc" => attributes.noalloc = true,
                _ => return Ok(attributes),
            }
            self.advance();
        }
    }

    fn declare_item(&mut self, token: Token<'a>, name: Name<'a>, item: Item) -> Parsed<()> {
        self.items.insert(name, item).map_or(Ok(()), |_| self.defined_twice(token))
    }

    pub(super) fn defined_twice<T>(&self, token: Token<'a>) -> Parsed<T> {
        self.fail(token, format!("{} is defined twice", quote(token)))
    }
}
