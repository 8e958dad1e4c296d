//! Walks the code that can run, and unites the slots between which it moves values.

use std::iter::{repeat, repeat_n};

use cranelift_entity::EntityRef;
use groat_ir::{
    Block, Call, Callee, Const, ConstKind, Continuation, Decl, Edge, Func, Global, Inst, Linkage, Module, Op,
    Terminator, Type, TypeDef, TypeKind, Value,
};

use super::{Class, Flow, Part, Slots, Source};

/// A constant of up to this many nodes gets new classes at each use, so that `None` does not unite all its users.
const SMALL_CONSTANT: u32 = 16;

struct Walk<'a> {
    module: &'a Module,
    flow: &'a mut Flow,
    /// The values of named constants and globals that have yet to be walked.
    values: Vec<(Const, Class)>,
}

pub(super) fn from_roots(module: &Module, flow: &mut Flow) {
    let mut walk = Walk { module, flow, values: Vec::new() };
    for (func, _) in module.functions().filter(|(_, function)| function.is_root()) {
        walk.function(func);
    }
    walk.finish();
}

pub(super) fn resume(module: &Module, flow: &mut Flow) {
    Walk { module, flow, values: Vec::new() }.finish();
}

/// The value of `constant`, if that is a name which is looked through at each use.
fn expansion(module: &Module, constant: Const) -> Option<Const> {
    fn is_tree(module: &Module, constant: Const) -> bool {
        match module.const_kind(constant) {
            ConstKind::Literal(_) | ConstKind::Bytes(_) => true,
            ConstKind::Build(op, parts) => op.is_constant() && parts.iter().all(|&part| is_tree(module, part)),
            ConstKind::Named(..) => false,
        }
    }
    let &ConstKind::Named(named, _) = module.const_kind(constant) else { return None };
    module[named].value.filter(|&value| module.const_extent(value).size <= SMALL_CONSTANT && is_tree(module, value))
}

/// The class that declares a field of an object, and the field's position among that class's own.
pub(super) fn declared_field(module: &Module, object: Decl, position: usize) -> (Decl, usize) {
    let own = |decl: Decl| match &module[decl].def {
        TypeDef::Class { fields, .. } => fields.len(),
        TypeDef::Struct(_) | TypeDef::Enum(_) => 0,
    };
    let mut first: usize = module.ancestry(object).map(own).sum();
    let declarer = module.ancestry(object).find(|&decl| {
        first -= own(decl);
        first <= position
    });
    (declarer.unwrap_or(object), position - first)
}

impl Walk<'_> {
    fn finish(&mut self) {
        loop {
            self.flow.classes.settle();
            if let Some((func, block)) = self.flow.classes.woken.pop() {
                self.block(func, block);
            } else if let Some((value, class)) = self.values.pop() {
                let found = self.constant(value);
                self.unite(class, found);
            } else {
                break;
            }
        }
    }

    fn slot(&mut self, ty: Type) -> Class {
        let plain = ty.is_scalar()
            || ty == Type::UNIT
            || matches!(self.module.kind(ty), TypeKind::Object(..))
            || self.module.element_type(ty).is_some_and(Type::is_scalar);
        if plain { Class::PLAIN } else { self.flow.classes.add(ty) }
    }

    fn unite(&mut self, one: Class, other: Class) {
        self.flow.classes.unite(one, other);
    }

    fn unite_each(&mut self, these: &[Class], those: &[Class]) {
        these.iter().zip(those).for_each(|(&one, &other)| self.unite(one, other));
    }

    fn set_parts(&mut self, whole: Class, part: impl Fn(usize) -> Part, classes: &[Class]) {
        classes.iter().enumerate().for_each(|(at, &class)| self.flow.classes.set_part(whole, part(at), class));
    }

    fn set_contents(&mut self, whole: Class, class: Class) {
        self.flow.classes.set_part(whole, Part::Contents, class);
    }

    /// The classes of the parameters and of the results of `func`, which can now run.
    fn function(&mut self, func: Func) -> (Vec<Class>, Vec<Class>) {
        if !self.flow.functions.contains_key(&func) {
            let function = &self.module[func];
            let mut slots = Slots::default();
            slots.results.extend(function.results.iter().map(|&ty| self.slot(ty)));
            if let Some(body) = &function.body {
                slots.locals.extend(body.locals().map(|local| self.slot(body[local].ty)));
                slots.params.extend(body.params().iter().map(|param| slots.locals[param.index()]));
                slots.operands.resize(body.blocks().len(), None);
                self.flow.classes.woken.push((func, Block::ENTRY));
            } else {
                slots.params.extend(function.params.iter().map(|&ty| self.slot(ty)));
            }
            if !matches!(function.linkage, Linkage::Internal | Linkage::Public) {
                slots.params.iter().chain(&slots.results).for_each(|&class| self.flow.classes.pin(class));
            }
            self.flow.functions.insert(func, slots);
        }
        let slots = &self.flow.functions[&func];
        (slots.params.clone(), slots.results.clone())
    }

    fn global(&mut self, global: Global) -> Class {
        if !self.flow.globals.contains_key(&global) {
            let class = self.slot(self.module[global].ty);
            self.flow.globals.insert(global, class);
            self.values.extend(self.module[global].initial.map(|initial| (initial, class)));
        }
        self.flow.globals[&global]
    }

    fn constant(&mut self, constant: Const) -> Class {
        let module = self.module;
        if let Some(value) = expansion(module, constant) {
            self.flow.expansions.insert(constant, value);
            return self.constant(value);
        }
        match *module.const_kind(constant) {
            ConstKind::Literal(_) | ConstKind::Bytes(_) => Class::PLAIN,
            ConstKind::Named(named, _) => {
                if !self.flow.constants.contains_key(&named) {
                    let class = self.slot(module[named].ty);
                    self.flow.constants.insert(named, class);
                    self.values.extend(module[named].value.map(|value| (value, class)));
                }
                self.flow.constants[&named]
            }
            ConstKind::Build(op, ref parts) => {
                if let Some(&class) = self.flow.tables.get(&constant) {
                    return class;
                }
                let class = self.slot(module.const_type(constant));
                if module.const_extent(constant).size > SMALL_CONSTANT {
                    self.flow.tables.insert(constant, class);
                }
                let parts: Vec<Class> = parts.iter().map(|&part| self.constant(part)).collect();
                if op == Op::New {
                    let ty = Some(module.const_type(constant));
                    parts.iter().enumerate().for_each(|(position, &part)| self.access(ty, class, position, part));
                } else {
                    self.construct(Source { class, op, operands: parts.len(), site: None, rec: false }, &parts);
                }
                class
            }
        }
    }

    fn construct(&mut self, source: Source, operands: &[Class]) {
        let Source { class, op, .. } = source;
        if let Some(instance) = op.instance() {
            let (params, results) = self.function(instance.func);
            self.unite_each(operands, &params);
            self.set_parts(class, Part::Param, &params[operands.len()..]);
            let lazy = matches!(op, Op::Lazy(..));
            self.set_parts(class, |at| if lazy { Part::Contents } else { Part::Result(at) }, &results);
        } else {
            self.set_parts(class, |at| Part::built_by(op, at), operands);
        }
        if let Op::Make(case) = op {
            self.flow.classes.build(class, case);
        }
        if op != Op::Pack && class != Class::PLAIN {
            self.flow.sources.push(source);
        }
    }

    fn block(&mut self, func: Func, block: Block) {
        let Some(body) = self.module[func].body.as_ref().filter(|_| !self.flow.can_run(func, block)) else { return };
        // A tag cannot be put back inside a `rec` group, and need not be for a `match`.
        let linkable = body[block].insts.iter().flat_map(|inst| repeat_n(!inst.rec, inst.args.len()));
        let linkable = linkable.chain(repeat(!matches!(body[block].terminator, Terminator::Match { .. })));
        let class_of = |(value, linkable)| match value {
            Value::Local(local) if linkable && body[local].ty == Type::DYN => {
                let operand = self.slot(Type::DYN);
                self.flow.classes.link(self.flow.local(func, local), operand);
                operand
            }
            Value::Local(local) => self.flow.local(func, local),
            Value::Const(constant) => self.constant(constant),
        };
        let operands: Vec<Class> = body[block].operands().zip(linkable).map(class_of).collect();
        let mut rest = &operands[..];
        for inst in &body[block].insts {
            let (args, later) = rest.split_at(inst.args.len());
            let first_type = inst.args.first().map(|&first| self.module.type_of(body, first));
            let object_type = if inst.op == Op::New { inst.result.map(|result| body[result].ty) } else { first_type };
            self.inst(func, inst, args, object_type);
            rest = later;
        }
        self.terminator(func, &body[block].terminator, rest);
        self.flow.functions[&func].operands[block.index()] = Some(operands);
    }

    /// `accessed` is the type of the ref that the instruction makes, reads or writes, if it does.
    fn inst(&mut self, func: Func, inst: &Inst, args: &[Class], accessed: Option<Type>) {
        let result = inst.result.map_or(Class::PLAIN, |result| self.flow.local(func, result));
        let mut access = |reference, position, class| self.access(accessed, reference, position, class);
        #[deny(clippy::wildcard_enum_match_arm)]
        match inst.op {
            Op::Unary(_) | Op::Binary(_) | Op::Convert(_) | Op::Math(_) | Op::Length | Op::Intrinsic(_) => {}
            Op::Upcast | Op::Downcast | Op::InstanceOf(_) | Op::PtrLoad | Op::PtrStore | Op::Address(_) => {}
            Op::Is(_) | Op::Unwrap(..) => unreachable!("the normal form has `match` instead"),
            Op::Compare(_) => self.unite(args[0], args[1]),
            Op::Select => self.unite_each(&[result; 2], &args[1..]),
            Op::Pack
            | Op::Make(_)
            | Op::Box
            | Op::SliceOf
            | Op::ArrayOf
            | Op::Ready
            | Op::Closure(_)
            | Op::Lazy(..) => {
                let site = Some((func, inst.loc));
                self.construct(Source { class: result, op: inst.op, operands: args.len(), site, rec: inst.rec }, args);
            }
            Op::Field(position) => self.flow.classes.set_part(args[0], Part::Field(position as usize), result),
            Op::New => args.iter().enumerate().for_each(|(position, &class)| access(result, position, class)),
            Op::Get(position) => access(args[0], position as usize, result),
            Op::Set(position) => access(args[0], position as usize, args[1]),
            Op::Unbox | Op::Load => self.set_contents(args[0], result),
            Op::NewArray => self.set_contents(result, args[1]),
            Op::Store | Op::Fill => self.set_contents(args[0], args[args.len() - 1]),
            Op::Freeze => self.share_elements(args[0], result),
            Op::Copy => self.share_elements(args[0], args[2]),
            Op::GetGlobal(global) | Op::SetGlobal(global) => {
                let class = self.global(global);
                self.unite(class, args.first().copied().unwrap_or(result));
            }
            _ => unreachable!("Groat's crates have one version"),
        }
    }

    fn share_elements(&mut self, one: Class, other: Class) {
        if let Some(ty) = self.module.element_type(self.flow.ty(one)) {
            let element = self.slot(ty);
            self.set_contents(one, element);
            self.set_contents(other, element);
        }
    }

    /// Notes that a field of `reference`, which has type `ty`, holds values of `class`.
    fn access(&mut self, ty: Option<Type>, reference: Class, position: usize, class: Class) {
        match ty.map(|ty| self.module.kind(ty)) {
            _ if class == Class::PLAIN => {}
            Some(TypeKind::Object(object, _)) => {
                let known = *self.flow.fields.entry(declared_field(self.module, object, position)).or_insert(class);
                self.unite(known, class);
            }
            _ => self.set_contents(reference, class),
        }
    }

    /// The classes of the parameters of the target of `edge`.
    fn params(&self, func: Func, edge: &Edge) -> Vec<Class> {
        let params = self.module[func].body.iter().flat_map(|body| &body[edge.block].params);
        params.map(|&param| self.flow.local(func, param)).collect()
    }

    fn terminator(&mut self, func: Func, terminator: &Terminator, operands: &[Class]) {
        #[deny(clippy::wildcard_enum_match_arm)]
        match terminator {
            Terminator::Branch { .. } | Terminator::Switch { .. } | Terminator::Trap(_) => {}
            Terminator::Jump(edge) => self.unite_each(operands, &self.params(func, edge)),
            Terminator::Return(_) => self.unite_each(operands, &self.flow.functions[&func].results.clone()),
            Terminator::Throw(_) => self.unite(operands[0], Class::OPEN),
            Terminator::Call(call) => self.call(func, call, operands),
            Terminator::Match { arms, default, .. } => {
                for &(case, ref edge) in arms {
                    self.set_parts(operands[0], |at| Part::Payload(case, at), &self.params(func, edge));
                    self.flow.classes.wait_for(operands[0], case, (func, edge.block));
                }
                if let Some(edge) = default {
                    let listed = arms.iter().map(|&(case, _)| case).collect();
                    self.flow.classes.wait_for_other(operands[0], listed, (func, edge.block));
                }
                return;
            }
            _ => unreachable!("Groat's crates have one version"),
        }
        self.flow.classes.woken.extend(terminator.edges().map(|edge| (func, edge.block)));
    }

    fn call(&mut self, func: Func, call: &Call, operands: &[Class]) {
        let receivers = match &call.continuation {
            Continuation::Tail => self.flow.functions[&func].results.clone(),
            Continuation::Next { next, handler } => {
                handler.iter().for_each(|handler| self.unite(self.params(func, handler)[0], Class::OPEN));
                self.params(func, next)
            }
        };
        match call.callee {
            Callee::Direct(instance) => {
                let (params, results) = self.function(instance.func);
                self.unite_each(operands, &params);
                self.unite_each(&receivers, &results);
            }
            Callee::Closure(_) => {
                self.set_parts(operands[0], Part::Param, &operands[1..]);
                self.set_parts(operands[0], Part::Result, &receivers);
            }
            Callee::Force(_) => self.set_contents(operands[0], receivers[0]),
        }
    }
}
