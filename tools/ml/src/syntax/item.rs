//! Parsing the items of a module, and types.

use super::ast::{ConstructorDecl, External, FieldDecl, Item, Literal, ModuleExpr, Step, Type, TypeDecl, TypeDef};
use super::lexer::Token;
use super::parser::Parser;
use crate::error::Result;

impl<'s> Parser<'s> {
    /// Items up to the first token that starts none.
    pub(super) fn items(&mut self) -> Result<Vec<Item<'s>>> {
        let mut items = Vec::new();
        loop {
            // An expression may stand only first or after `;;`.
            let mut separated = items.is_empty();
            while self.eat(";;") {
                separated = true;
            }
            let pos = self.pos();
            items.push(if self.eat("let") {
                let step = self.definition()?;
                Item::Step(if self.eat("in") { Step::Eval(self.block(vec![step], pos)?) } else { step })
            } else if self.eat("type") {
                Item::Types(self.separated("and", Self::type_decl)?)
            } else if self.eat("exception") {
                let decl = self.constructor_decl()?;
                self.refuse("=", "exception aliases")?;
                Item::Exception(decl)
            } else if self.eat("external") {
                self.external()?
            } else if self.eat("module") {
                self.module()?
            } else if self.eat("open") {
                Item::Step(self.open()?)
            } else if self.eat("include") {
                Item::Include(self.module_expr()?)
            } else if separated && !self.at("end") && self.peek() != Token::End {
                Item::Step(Step::Eval(self.sequence()?))
            } else {
                return Ok(items);
            });
        }
    }

    fn external(&mut self) -> Result<Item<'s>> {
        let name = self.value_name()?;
        self.expect(":")?;
        let ty = self.type_expr()?;
        self.expect("=")?;
        let pos = self.pos();
        let mut primitives = Vec::new();
        while let Token::Literal(Literal::String(primitive)) = self.peek() {
            primitives.push(String::from_utf8_lossy(&primitive).into());
            self.skip(1);
        }
        if primitives.is_empty() {
            return self.unexpected("a string");
        }
        Ok(Item::External(External { name, ty, primitives, pos }))
    }

    fn module(&mut self) -> Result<Item<'s>> {
        self.refuse("type", "module signatures")?;
        self.refuse("rec", "recursive modules")?;
        let name = self.upper()?;
        self.refuse("(", "functors")?;
        self.refuse(":", "module signatures")?;
        self.expect("=")?;
        Ok(Item::Module(name, self.module_expr()?))
    }

    fn module_expr(&mut self) -> Result<ModuleExpr<'s>> {
        if self.eat("struct") {
            let items = self.nested(Self::items)?;
            self.expect("end")?;
            return Ok(ModuleExpr::Struct(items));
        }
        let path = self.path(Self::upper)?;
        self.refuse("(", "functors")?;
        Ok(ModuleExpr::Path(path))
    }

    fn type_decl(&mut self) -> Result<TypeDecl<'s>> {
        let mut params = Vec::new();
        if self.eat("(") {
            params = self.separated(",", Self::type_param)?;
            self.expect(")")?;
        } else if let Token::Symbol("'" | "_" | "+" | "-") = self.peek() {
            params.push(self.type_param()?);
        }
        let (pos, name) = (self.pos(), self.lower()?);
        self.refuse("+=", "extensible variants")?;
        let def = self.after("=", Self::type_def)?.unwrap_or(TypeDef::Variant(Vec::new()));
        self.refuse("=", "re-exported type definitions")?;
        Ok(TypeDecl { name, params, def, pos })
    }

    fn type_param(&mut self) -> Result<&'s str> {
        let _variance = self.eat("+") || self.eat("-");
        if self.eat("_") { Ok("_") } else { self.expect("'").and_then(|()| self.lower()) }
    }

    fn type_def(&mut self) -> Result<TypeDef<'s>> {
        self.refuse("..", "extensible variants")?;
        if self.eat("{") {
            if self.at("}") {
                return self.unexpected("a field");
            }
            return self.elements("}", Self::field_decl).map(TypeDef::Record);
        }
        let starts_constructor = match (self.peek(), self.ahead(1)) {
            (Token::Upper(_), next) => next != Token::Symbol("."),
            (first, next) => first == Token::Symbol("[") && next == Token::Symbol("]"),
        };
        if self.eat("|") || starts_constructor {
            return self.separated("|", Self::constructor_decl).map(TypeDef::Variant);
        }
        self.type_expr().map(TypeDef::Alias)
    }

    fn field_decl(&mut self) -> Result<FieldDecl<'s>> {
        let (mutable, name) = (self.eat("mutable"), self.lower()?);
        self.expect(":")?;
        let pos = self.pos();
        if !self.quantifiers()?.is_empty() {
            return pos.unsupported("polymorphic fields");
        }
        Ok(FieldDecl { name, mutable, ty: self.type_expr()? })
    }

    fn constructor_decl(&mut self) -> Result<ConstructorDecl<'s>> {
        let pos = self.pos();
        let name = match self.peek() {
            Token::Symbol("[") => {
                self.skip(1);
                self.expect("]").map(|()| "[]")?
            }
            Token::Symbol("(") if self.ahead(1) == Token::Symbol("::") => self.value_name()?,
            _ => self.upper()?,
        };
        self.refuse(":", "GADTs")?;
        let args = self.after("of", |this| {
            this.refuse("{", "inline records")?;
            this.separated("*", Self::applied_type)
        })?;
        Ok(ConstructorDecl { name, args: args.unwrap_or_default(), pos })
    }

    /// The `'a 'b.` in front of a type, if it is there.
    pub(super) fn quantifiers(&mut self) -> Result<Vec<&'s str>> {
        self.refuse("type", "locally abstract types")?;
        let mut names = Vec::new();
        while let (Token::Symbol("'"), Token::Lower(name)) =
            (self.ahead(2 * names.len()), self.ahead(2 * names.len() + 1))
        {
            names.push(name);
        }
        if names.is_empty() || self.ahead(2 * names.len()) != Token::Symbol(".") {
            return Ok(Vec::new());
        }
        self.skip(2 * names.len() + 1);
        Ok(names)
    }

    pub(super) fn type_expr(&mut self) -> Result<Type<'s>> {
        if let (Token::Lower(_), Token::Symbol(":")) = (self.peek(), self.ahead(1)) {
            return self.pos().unsupported("labelled and optional arguments");
        }
        let mut components = self.separated("*", Self::applied_type)?;
        let left = if components.len() == 1 { components.remove(0) } else { Type::Tuple(components) };
        Ok(match self.after("->", |this| this.nested(Self::type_expr))? {
            Some(right) => Type::Arrow(Box::new(left), Box::new(right)),
            None => left,
        })
    }

    /// A type without `*` or `->` outside parentheses.
    pub(super) fn applied_type(&mut self) -> Result<Type<'s>> {
        self.refuse("[", "polymorphic variants")?;
        self.refuse("<", "objects and classes")?;
        self.nested(|this| {
            let pos = this.pos();
            let mut args = Vec::new();
            if this.eat("'") {
                args.push(Type::Var(this.lower()?, pos));
            } else if this.eat("_") {
                args.push(Type::Any(pos));
            } else if this.eat("(") {
                args = this.separated(",", Self::type_expr)?;
                this.expect(")")?;
            }
            while let Token::Lower(_) | Token::Upper(_) = this.peek() {
                args = vec![Type::Named(this.path(Self::lower)?, args)];
                this.deepen()?;
            }
            <[Type; 1]>::try_from(args).map(|[ty]| ty).or_else(|_| this.unexpected("a type"))
        })
    }
}
