//! Copies the contents of one module into another, whose handles all differ.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::{
    Body, Callee, Case, Const, ConstKind, Constant, ConstantDecl, Decl, Field, Func, Function, Global, GlobalDecl,
    Instance, Loc, Module, Op, Symbol, Tag, Terminator, Type, TypeDef, TypeKind, TypeList, Value, Variant,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Function(Func),
    Constant(Constant),
    Global(Global),
}

/// What the handles of `source` have become.
pub(super) struct Translator<'a> {
    pub(super) source: &'a Module,
    pub(super) tags: FxHashMap<Tag, Tag>,
    pub(super) items: FxHashMap<Item, Item>,
    decls: FxHashMap<Decl, Decl>,
    types: RefCell<FxHashMap<Type, Type>>,
    consts: RefCell<FxHashMap<Const, Const>>,
}

impl<'a> Translator<'a> {
    pub(super) fn new(source: &'a Module) -> Self {
        let (tags, items, decls, types, consts) = Default::default();
        Self { source, tags, items, decls, types, consts }
    }

    pub(super) fn bind_decls(&mut self, old: &[Decl], new: impl Iterator<Item = Decl>) {
        self.decls.extend(old.iter().copied().zip(new));
        self.types = RefCell::default();
    }

    /// Adds an item to `to`, without its body or value.
    pub(super) fn declare(&mut self, to: &mut Module, item: Item) -> Item {
        let added = match item {
            Item::Function(func) => {
                let old = &self.source[func];
                Item::Function(to.add_function(Function {
                    name: old.name.clone(),
                    type_params: old.type_params.clone(),
                    params: self.types(to, &old.params),
                    results: self.types(to, &old.results),
                    body: None,
                    loc: self.loc(to, old.loc),
                    ..*old
                }))
            }
            Item::Constant(constant) => {
                let old = self.source[constant].clone();
                let (ty, loc) = (self.ty(to, old.ty), self.loc(to, old.loc));
                Item::Constant(to.add_constant(ConstantDecl { ty, value: None, loc, ..old }))
            }
            Item::Global(global) => {
                let old = self.source[global].clone();
                let (ty, loc) = (self.ty(to, old.ty), self.loc(to, old.loc));
                Item::Global(to.add_global(GlobalDecl { ty, initial: None, loc, ..old }))
            }
        };
        self.items.insert(item, added);
        added
    }

    /// Copies every body and value. Each item has been declared or resolved by now.
    pub(super) fn definitions(&self, to: &mut Module) {
        for (func, body) in self.source.functions().filter_map(|(func, old)| Some((func, old.body.clone()?))) {
            to[self.func(func)].body = Some(self.body(to, body));
        }
        for (constant, value) in self.source.constants().filter_map(|(constant, old)| Some((constant, old.value?))) {
            to[self.named(constant)].value = Some(self.constant(to, value));
        }
        for (global, value) in self.source.globals().filter_map(|(global, old)| Some((global, old.initial?))) {
            to[self.global(global)].initial = Some(self.constant(to, value));
        }
    }

    pub(super) fn def(&self, to: &Module, def: &TypeDef) -> TypeDef {
        let fields = |old: &[Field]| old.iter().map(|old| Field { ty: self.ty(to, old.ty), ..old.clone() }).collect();
        match def {
            TypeDef::Struct(old) => TypeDef::Struct(fields(old)),
            TypeDef::Class { parent, fields: old } => {
                TypeDef::Class { parent: parent.map(|parent| self.decls[&parent]), fields: fields(old) }
            }
            TypeDef::Enum(old) => {
                TypeDef::Enum(old.iter().map(|old| Variant::new(&old.name, &self.types(to, &old.fields))).collect())
            }
        }
    }

    pub(super) fn ty(&self, to: &Module, ty: Type) -> Type {
        if let Some(&known) = self.types.borrow().get(&ty) {
            return known;
        }
        use TypeKind::*;
        let new = to.ty(match self.source.kind(ty) {
            leaf @ (Bool | Int(_) | Float(_) | Ptr | GcPtr | Dyn | Param(_)) => leaf,
            Tuple(fields) => Tuple(self.list(to, fields)),
            Named(decl, arguments) => Named(self.decls[&decl], self.list(to, arguments)),
            Object(class, arguments) => Object(self.decls[&class], self.list(to, arguments)),
            Box(inner) => Box(self.ty(to, inner)),
            Ref(inner) => Ref(self.ty(to, inner)),
            Array(inner) => Array(self.ty(to, inner)),
            Slice(inner) => Slice(self.ty(to, inner)),
            Lazy(inner) => Lazy(self.ty(to, inner)),
            Fn(params, results) => Fn(self.list(to, params), self.list(to, results)),
        });
        self.types.borrow_mut().insert(ty, new);
        new
    }

    pub(super) fn loc(&self, to: &Module, loc: Loc) -> Loc {
        loc.file().map_or(loc, |file| Loc::new(self.symbol(to, file), loc.line(), loc.column()))
    }

    fn symbol(&self, to: &Module, symbol: Symbol) -> Symbol {
        to.symbol(self.source.text(symbol))
    }

    fn types(&self, to: &Module, types: &[Type]) -> Vec<Type> {
        types.iter().map(|&ty| self.ty(to, ty)).collect()
    }

    fn list(&self, to: &Module, list: TypeList) -> TypeList {
        to.type_list(&self.types(to, self.source.types(list)))
    }

    fn func(&self, func: Func) -> Func {
        let Item::Function(func) = self.items[&Item::Function(func)] else { unreachable!("an item keeps its kind") };
        func
    }

    fn named(&self, named: Constant) -> Constant {
        let Item::Constant(named) = self.items[&Item::Constant(named)] else { unreachable!("an item keeps its kind") };
        named
    }

    fn global(&self, global: Global) -> Global {
        let Item::Global(global) = self.items[&Item::Global(global)] else { unreachable!("an item keeps its kind") };
        global
    }

    fn instance(&self, to: &Module, instance: Instance) -> Instance {
        Instance { func: self.func(instance.func), types: self.list(to, instance.types) }
    }

    fn case(&self, case: Case) -> Case {
        match case {
            Case::Variant(_) => case,
            Case::Tag(tag) => Case::Tag(self.tags[&tag]),
        }
    }

    fn op(&self, to: &Module, op: Op) -> Op {
        match op {
            Op::Make(case) => Op::Make(self.case(case)),
            Op::Is(case) => Op::Is(self.case(case)),
            Op::Unwrap(case, position) => Op::Unwrap(self.case(case), position),
            Op::InstanceOf(class) => Op::InstanceOf(self.decls[&class]),
            Op::GetGlobal(global) => Op::GetGlobal(self.global(global)),
            Op::SetGlobal(global) => Op::SetGlobal(self.global(global)),
            _ => op.map_instance(|instance| self.instance(to, instance)),
        }
    }

    fn constant(&self, to: &Module, constant: Const) -> Const {
        if let Some(&known) = self.consts.borrow().get(&constant) {
            return known;
        }
        let kind = match self.source.const_kind(constant) {
            leaf @ (ConstKind::Literal(_) | ConstKind::Bytes(_)) => leaf.clone(),
            ConstKind::Build(op, parts) => {
                ConstKind::Build(self.op(to, *op), parts.iter().map(|&part| self.constant(to, part)).collect())
            }
            &ConstKind::Named(named, arguments) => ConstKind::Named(self.named(named), self.list(to, arguments)),
        };
        let new = to.intern_const(self.ty(to, self.source.const_type(constant)), kind);
        self.consts.borrow_mut().insert(constant, new);
        new
    }

    fn body(&self, to: &Module, mut body: Body) -> Body {
        for local in body.locals() {
            body[local].ty = self.ty(to, body[local].ty);
            body[local].name = body[local].name.map(|name| self.symbol(to, name));
        }
        for block in body.blocks() {
            let data = &mut body[block];
            data.name = data.name.map(|name| self.symbol(to, name));
            data.loc = self.loc(to, data.loc);
            for inst in &mut data.insts {
                (inst.op, inst.loc) = (self.op(to, inst.op), self.loc(to, inst.loc));
            }
            for operand in data.operands_mut() {
                if let Value::Const(constant) = operand {
                    *constant = self.constant(to, *constant);
                }
            }
            match &mut data.terminator {
                Terminator::Match { arms, .. } => arms.iter_mut().for_each(|(case, _)| *case = self.case(*case)),
                Terminator::Call(call) => {
                    if let Callee::Direct(instance) = &mut call.callee {
                        *instance = self.instance(to, *instance);
                    }
                }
                _ => {}
            }
        }
        body
    }
}
