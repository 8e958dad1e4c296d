//! Turns code that only builds data into that data.
//!
//! ```text
//! %last = call @cons(2, dyn::Nil)           const @last: ref<Pair> = new Pair(2, dyn::Nil)
//! %list = call @cons(1, %last)      =>      const @list: ref<Pair> = new Pair(1, dyn::Pair(@last))
//! ```
//!
//! An object is made static only if its type is [frozen](frozen). Then nobody can tell one object from two, however often
//! the code runs, and it keeps nothing alive but other constants. This pass comes late, since it is better still for an
//! object to vanish into registers.

mod frozen;

use cranelift_entity::SecondaryMap;
use groat_ir::{
    Block, Body, Call, Const, ConstKind, ConstantDecl, Continuation, Func, Inst, Local, Module, Terminator, Type,
    Value, limits,
};

use crate::analysis::{direct_callee, functions};
use crate::context::Context;
use crate::edit::jump;
use frozen::Frozen;

/// The fewest constants that a function must build into values. A few stores cost less than data that needs relocating.
const MIN_CONSTANTS: usize = 16;

/// The most nodes of a constant that has no name. Each use of such a one is walked in full.
const MAX_UNNAMED_SIZE: u32 = 64;

/// The constant that each local is known to be.
type Values = SecondaryMap<Local, Option<Const>>;

pub(crate) fn run(module: &mut Module, context: &mut Context) {
    let frozen = Frozen::new(module);
    let mut is_constructor = SecondaryMap::<Func, bool>::new();
    for func in functions(module) {
        is_constructor[func] = module[func].body.as_ref().is_some_and(|body| {
            let only_builds = body.insts().all(|inst| frozen.builds_data(module, body, inst));
            body.blocks().len() == 1 && matches!(body[Block::ENTRY].terminator, Terminator::Return(_)) && only_builds
        });
    }
    for func in functions(module) {
        let is_bulky = |body: &&Body| count_constants(module, body, &frozen, &is_constructor) >= MIN_CONSTANTS;
        let Some(mut body) = module[func].body.as_ref().filter(is_bulky).cloned() else { continue };
        let mut builder =
            Preallocator { module, frozen: &frozen, is_constructor: &is_constructor, owner: func, made: 0 };
        builder.body(&mut body);
        if let made @ 1.. = builder.made {
            context.done(&module[func], module[func].loc, format!("made {made} objects static"));
            module[func].body = Some(body);
            context.touch(func);
        }
    }
}

fn count_constants(module: &Module, body: &Body, frozen: &Frozen, is_constructor: &SecondaryMap<Func, bool>) -> usize {
    let built = body.insts().filter(|inst| frozen.builds_data(module, body, inst)).flat_map(|inst| &inst.args);
    let calls = body.blocks().filter_map(|block| constructor_call(&body[block].terminator, is_constructor));
    built.chain(calls.flat_map(|(_, call)| &call.args)).filter(|arg| arg.constant().is_some()).count()
}

fn constructor_call<'t>(
    terminator: &'t Terminator,
    is_constructor: &SecondaryMap<Func, bool>,
) -> Option<(Func, &'t Call)> {
    direct_callee(terminator).filter(|&callee| is_constructor[callee]).zip(terminator.call())
}

fn known(values: &Values, operands: &[Value]) -> Option<Vec<Const>> {
    operands.iter().map(|operand| operand.constant().or_else(|| values[operand.local()?])).collect()
}

struct Preallocator<'a> {
    module: &'a mut Module,
    frozen: &'a Frozen,
    /// Whether a function only builds its results from its parameters.
    is_constructor: &'a SecondaryMap<Func, bool>,
    owner: Func,
    /// How many allocations have become data.
    made: usize,
}

impl Preallocator<'_> {
    fn body(&mut self, body: &mut Body) {
        let mut values = Values::new();
        for block in body.blocks() {
            let mut insts = std::mem::take(&mut body[block].insts);
            insts.retain(|inst| self.evaluate(body, inst, &mut values).is_none());
            body[block].insts = insts;
            if let Some((continuation, results)) = self.call(&body[block].terminator, &values) {
                let operands = results.iter().copied().map(Value::Const).collect();
                body[block].terminator = match continuation {
                    Continuation::Tail => Terminator::Return(operands),
                    Continuation::Next { next, .. } => {
                        body[next.block].params.iter().zip(results).for_each(|(&param, it)| values[param] = Some(it));
                        jump(next.block, operands)
                    }
                };
            }
            for operand in body[block].operands_mut() {
                *operand = operand.local().and_then(|local| values[local]).map_or(*operand, Value::Const);
            }
        }
    }

    /// What follows a call to a constructor, and its results, if the arguments are known.
    fn call(&mut self, terminator: &Terminator, values: &Values) -> Option<(Continuation, Vec<Const>)> {
        let (callee, call) = constructor_call(terminator, self.is_constructor)?;
        let (args, code, mut own) = (known(values, &call.args)?, self.module[callee].body.clone()?, Values::new());
        code.params().iter().zip(args).for_each(|(&param, arg)| own[param] = Some(arg));
        code.insts().try_for_each(|inst| self.evaluate(&code, inst, &mut own))?;
        let Terminator::Return(results) = &code[Block::ENTRY].terminator else { return None };
        Some((call.continuation.clone(), known(&own, results)?))
    }

    /// Notes the constant that an instruction gives, if it gives one.
    fn evaluate(&mut self, body: &Body, inst: &Inst, values: &mut Values) -> Option<()> {
        let result = inst.result.filter(|_| self.frozen.builds_data(self.module, body, inst))?;
        let (mut parts, ty) = (known(values, &inst.args)?, body[result].ty);
        let size = |module: &Module, parts: &[Const]| {
            parts.iter().map(|&it| u64::from(module.const_extent(it).size)).sum::<u64>()
        };
        let limit = u64::from(limits::CONST_SIZE);
        if parts.len() as u64 >= limit {
            return None;
        }
        for part in &mut parts {
            if self.module.const_extent(*part).depth >= limits::CONST_DEPTH / 2 {
                *part = self.name(*part, self.module.const_type(*part));
            }
        }
        if size(self.module, &parts) >= limit {
            parts.iter_mut().for_each(|part| *part = self.name(*part, self.module.const_type(*part)));
        }
        let built = self.module.intern_const(ty, ConstKind::Build(inst.op, parts.into()));
        let needs_name = inst.op.is_static_object() || self.module.const_extent(built).size > MAX_UNNAMED_SIZE;
        values[result] = Some(if needs_name { self.name(built, ty) } else { built });
        self.made += usize::from(inst.op.allocates(inst.args.len()));
        Some(())
    }

    fn name(&mut self, value: Const, ty: Type) -> Const {
        let mut decl = ConstantDecl::new(format!("{}.data", self.module[self.owner].name), ty, Some(value));
        decl.loc = self.module[self.owner].loc;
        let named = self.module.add_constant(decl);
        self.module.named_const(named, &[])
    }
}
