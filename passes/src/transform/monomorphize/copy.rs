//! Makes the copies. An item that is not generic is its own one copy, and keeps its handle.

use std::collections::VecDeque;

use groat_ir::{
    Body, Callee, Const, ConstKind, Constant, ConstantDecl, Decl, Func, Function, Global, Instance, Linkage, Module,
    Op, Terminator, Type, TypeDecl, TypeDef, TypeKind, TypeList, Types, Value, limits,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::params::{Params, tested_type};
use super::{COPIED_CODE, COPIES, Item, name};
use crate::context::Error;

type Copied<T = ()> = Result<T, Error>;

/// A copy that has a handle and a name, but no definition yet.
#[derive(Clone, Copy)]
struct Job {
    original: Item,
    arguments: TypeList,
    copy: Item,
}

struct Copier<'a> {
    module: &'a mut Module,
    params: &'a Params,
    copies: FxHashMap<(Item, TypeList), Item>,
    jobs: VecDeque<Job>,
    /// The item whose definition is being copied, and the arguments for its parameters.
    original: Option<Item>,
    arguments: TypeList,
    types: FxHashMap<(Type, TypeList), Type>,
    consts: FxHashMap<(Const, TypeList), Const>,
    /// The size of each generic item that has been copied.
    sizes: FxHashMap<Item, usize>,
    extra_copies: usize,
    extra_code: usize,
}

pub(super) fn from_roots(module: &mut Module, params: &Params) -> Copied {
    let roots: Vec<Func> =
        module.functions().filter(|(_, function)| function.is_root()).map(|(func, _)| func).collect();
    let payloads: Vec<_> = module.tags().filter_map(|(tag, decl)| Some((tag, decl.payload?))).collect();
    let (copies, jobs, original, types, consts, sizes, extra_copies, extra_code) = Default::default();
    let arguments = TypeList::EMPTY;
    let mut copier =
        Copier { module, params, copies, jobs, original, arguments, types, consts, sizes, extra_copies, extra_code };
    for root in roots {
        copier.instance(root.into())?;
    }
    for (tag, payload) in payloads {
        copier.module[tag].payload = Some(copier.ty(payload)?);
    }
    while let Some(job) = copier.jobs.pop_front() {
        copier.define(job)?;
    }

    let kept: FxHashSet<Item> = copier.copies.into_values().collect();
    for item in Item::all(module).filter(|item| !kept.contains(item)).collect::<Vec<_>>() {
        match item {
            Item::Func(func) => drop(module.remove_function(func)),
            Item::Constant(constant) => drop(module.remove_constant(constant)),
            Item::Global(global) => drop(module.remove_global(global)),
            Item::Decl(decl) => drop(module.remove_decl(decl)),
        }
    }
    Ok(())
}

impl Copier<'_> {
    /// The copy of `original` at `arguments`, which are written in the current item.
    fn request(&mut self, original: Item, arguments: TypeList) -> Copied<Item> {
        let mut concrete = Types::from(self.module.types(arguments));
        for (position, ty) in concrete.iter_mut().enumerate() {
            *ty = if self.params.matters(original, position) { self.ty(*ty)? } else { Type::UNIT };
        }
        let arguments = self.module.type_list(&concrete);
        if let Some(&copy) = self.copies.get(&(original, arguments)) {
            return Ok(copy);
        }
        let copy = if concrete.is_empty() { original } else { self.declare(original, &concrete)? };
        self.copies.insert((original, arguments), copy);
        self.jobs.push_back(Job { original, arguments, copy });
        Ok(copy)
    }

    fn declare(&mut self, original: Item, arguments: &[Type]) -> Copied<Item> {
        self.params.check_growth(self.module, original)?;
        self.charge(original)?;
        let module = &mut *self.module;
        let mattering = arguments.iter().enumerate().filter(|&(position, _)| self.params.matters(original, position));
        let suffix = name::suffix(module, mattering.map(|(_, &ty)| ty));
        // An import that is still there is reported later, under the name that its author knows.
        let identity = |name: &str, linkage| match linkage {
            Linkage::Import => (name.to_owned(), linkage),
            _ => (format!("{name}{suffix}"), Linkage::Internal),
        };
        Ok(match original {
            Item::Func(func) => {
                let (source, mut copy) = (&module[func], Function::new("", &[], &[]));
                (copy.name, copy.linkage) = identity(&source.name, source.linkage);
                (copy.attributes, copy.loc) = (source.attributes, source.loc);
                Item::Func(module.add_function(copy))
            }
            Item::Constant(constant) => {
                let (source, mut copy) = (&module[constant], ConstantDecl::new("", Type::UNIT, None));
                (copy.name, copy.linkage) = identity(&source.name, source.linkage);
                copy.loc = source.loc;
                Item::Constant(module.add_constant(copy))
            }
            Item::Global(_) => original,
            Item::Decl(decl) => {
                let mut copy = TypeDecl::new(format!("{}{suffix}", module[decl].name), TypeDef::Struct(Vec::new()));
                copy.loc = module[decl].loc;
                Item::Decl(module.add_decl(copy))
            }
        })
    }

    /// Counts a copy against the limits. That is done before it is made, so that a blow-up is refused early.
    fn charge(&mut self, original: Item) -> Copied {
        let Some(&size) = self.sizes.get(&original) else {
            self.sizes.insert(original, size(self.module, original));
            return Ok(());
        };
        self.extra_copies += 1;
        self.extra_code += size;
        match (self.extra_copies > COPIES, self.extra_code > COPIED_CODE) {
            (false, false) => Ok(()),
            (true, _) => Err(self.past_limit(Some(original), format!("{COPIES} extra copies"))),
            (_, true) => Err(self.past_limit(Some(original), format!("{COPIED_CODE} copied instructions"))),
        }
    }

    fn past_limit(&self, item: Option<Item>, limit: String) -> Error {
        let (name, loc) = item.map_or_else(|| ("dyn".into(), Default::default()), |item| item.origin(self.module));
        let message =
            format!("monomorphizing `{name}` passes the limit of {limit}; erase some type parameters to `dyn`");
        Error::Refused { message, loc }
    }

    fn define(&mut self, Job { original, arguments, copy }: Job) -> Copied {
        (self.original, self.arguments) = (Some(original), arguments);
        match (original, copy) {
            (Item::Func(original), Item::Func(copy)) => self.define_function(original, copy),
            (Item::Constant(original), Item::Constant(copy)) => self.define_constant(original, copy),
            (Item::Global(global), _) => self.define_global(global),
            (Item::Decl(original), Item::Decl(copy)) => self.define_decl(original, copy),
            _ => unreachable!("a copy is of its original's kind"),
        }
    }

    fn define_function(&mut self, original: Func, copy: Func) -> Copied {
        let source = &mut self.module[original];
        let mut body = if original == copy { source.body.take() } else { source.body.clone() };
        let (mut params, mut results) = (source.params.clone(), source.results.clone());
        self.retype(params.iter_mut().chain(&mut results))?;
        body.iter_mut().try_for_each(|body| self.body(body))?;
        let function = &mut self.module[copy];
        (function.params, function.results, function.body) = (params, results, body);
        Ok(())
    }

    fn define_constant(&mut self, original: Constant, copy: Constant) -> Copied {
        self.module[copy].ty = self.ty(self.module[original].ty)?;
        self.module[copy].value = self.module[original].value.map(|value| self.constant(value)).transpose()?;
        Ok(())
    }

    fn define_global(&mut self, global: Global) -> Copied {
        self.module[global].ty = self.ty(self.module[global].ty)?;
        self.module[global].initial = self.module[global].initial.map(|value| self.constant(value)).transpose()?;
        Ok(())
    }

    fn define_decl(&mut self, original: Decl, copy: Decl) -> Copied {
        let mut def = self.module[original].def.clone();
        match &mut def {
            TypeDef::Struct(fields) => self.retype(fields.iter_mut().map(|field| &mut field.ty))?,
            TypeDef::Enum(variants) => self.retype(variants.iter_mut().flat_map(|variant| &mut variant.fields))?,
            TypeDef::Class { parent, fields } => {
                self.retype(fields.iter_mut().map(|field| &mut field.ty))?;
                let count = self.module.types(self.arguments).len() as u32;
                let own: Types = (0..count).map(|position| self.module.param_type(position)).collect();
                *parent = parent.map(|parent| self.decl(parent, self.module.type_list(&own))).transpose()?;
            }
        }
        self.module[copy].def = def;
        Ok(())
    }

    fn body(&mut self, body: &mut Body) -> Copied {
        for block in body.blocks() {
            for index in 0..body[block].insts.len() {
                let inst = &body[block].insts[index];
                body[block].insts[index].op = match inst.op {
                    Op::InstanceOf(class) => self.class_test(tested_type(self.module, body, class, inst.args[0]))?,
                    op => self.op(op)?,
                };
            }
            if let Terminator::Call(call) = &mut body[block].terminator
                && let Callee::Direct(instance) = &mut call.callee
            {
                *instance = self.instance(*instance)?;
            }
            for operand in body[block].operands_mut() {
                if let Value::Const(constant) = operand {
                    *constant = self.constant(*constant)?;
                }
            }
        }
        for local in body.locals() {
            body[local].ty = self.ty(body[local].ty)?;
        }
        Ok(())
    }

    fn class_test(&mut self, tested: Type) -> Copied<Op> {
        let tested = self.ty(tested)?;
        let TypeKind::Object(class, _) = self.module.kind(tested) else { unreachable!("only a class is tested for") };
        Ok(Op::InstanceOf(class))
    }

    fn op(&mut self, op: Op) -> Copied<Op> {
        if let Op::GetGlobal(global) | Op::SetGlobal(global) = op {
            self.request(Item::Global(global), TypeList::EMPTY)?;
        }
        let Some(instance) = op.instance() else { return Ok(op) };
        let copy = self.instance(instance)?;
        Ok(op.map_instance(|_| copy))
    }

    fn instance(&mut self, instance: Instance) -> Copied<Instance> {
        let Item::Func(func) = self.request(Item::Func(instance.func), instance.types)? else { unreachable!() };
        Ok(func.into())
    }

    fn decl(&mut self, decl: Decl, arguments: TypeList) -> Copied<Decl> {
        let Item::Decl(decl) = self.request(Item::Decl(decl), arguments)? else { unreachable!() };
        Ok(decl)
    }

    fn constant(&mut self, constant: Const) -> Copied<Const> {
        if let ConstKind::Literal(_) | ConstKind::Bytes(_) = self.module.const_kind(constant) {
            return Ok(constant);
        }
        let key = (constant, if self.module.const_extent(constant).generic { self.arguments } else { TypeList::EMPTY });
        if let Some(&copy) = self.consts.get(&key) {
            return Ok(copy);
        }
        let kind = match self.module.const_kind(constant).clone() {
            ConstKind::Build(op, parts) => {
                ConstKind::Build(self.op(op)?, parts.iter().map(|&part| self.constant(part)).collect::<Copied<_>>()?)
            }
            ConstKind::Named(named, arguments) => {
                let Item::Constant(named) = self.request(Item::Constant(named), arguments)? else { unreachable!() };
                ConstKind::Named(named, TypeList::EMPTY)
            }
            leaf => leaf,
        };
        let ty = self.ty(self.module.const_type(constant))?;
        let copy = self.module.intern_const(ty, kind);
        self.consts.insert(key, copy);
        Ok(copy)
    }

    fn retype<'t>(&mut self, types: impl IntoIterator<Item = &'t mut Type>) -> Copied {
        types.into_iter().try_for_each(|ty| self.ty(*ty).map(|copy| *ty = copy))
    }

    fn ty(&mut self, ty: Type) -> Copied<Type> {
        if ty.is_scalar() {
            return Ok(ty);
        }
        let key = (ty, if self.module.type_extent(ty).generic { self.arguments } else { TypeList::EMPTY });
        if let Some(&copy) = self.types.get(&key) {
            return Ok(copy);
        }
        let kind = match self.module.kind(ty) {
            TypeKind::Param(position) => return Ok(self.module.types(self.arguments)[position as usize]),
            TypeKind::Named(decl, arguments) => TypeKind::Named(self.decl(decl, arguments)?, TypeList::EMPTY),
            TypeKind::Object(class, arguments) => TypeKind::Object(self.decl(class, arguments)?, TypeList::EMPTY),
            _ => {
                let mut parts = self.module.type_arguments(ty);
                self.retype(&mut parts)?;
                let mut parts = parts.into_iter();
                self.module.kind(self.module.map_type(ty, |part| parts.next().unwrap_or(part)))
            }
        };
        let copy = self.module.ty(kind);
        let extent = self.module.type_extent(copy);
        if extent.depth > limits::TYPE_DEPTH || extent.size > limits::TYPE_SIZE {
            let limit = format!("{} nodes in a type, nested {} deep", limits::TYPE_SIZE, limits::TYPE_DEPTH);
            return Err(self.past_limit(self.original, limit));
        }
        self.types.insert(key, copy);
        Ok(copy)
    }
}

fn size(module: &Module, item: Item) -> usize {
    match item {
        Item::Func(func) => module[func].body.as_ref().map_or(0, |body| body.blocks().len() + body.insts().count()),
        Item::Constant(constant) => module[constant].value.map_or(0, |value| module.const_extent(value).size as usize),
        Item::Global(_) => 0,
        Item::Decl(decl) => match &module[decl].def {
            TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => fields.len(),
            TypeDef::Enum(variants) => variants.iter().map(|variant| 1 + variant.fields.len()).sum(),
        },
    }
}
