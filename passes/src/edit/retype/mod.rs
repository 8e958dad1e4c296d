//! Changes the representation of whole [flow classes](crate::analysis::flow) at once.
//!
//! A pass decides on a [`Change`] for some classes. Every slot that holds one then gets a new type, and every
//! instruction and constant that builds or inspects one is rewritten. Values do not leave their class, so nothing is
//! converted, except that a tag is put back along a [link](Flow::links). Code that the analysis found unable to run is dropped.

mod code;
mod constants;
mod types;

use cranelift_entity::SecondaryMap;
use groat_ir::{Case, Func, Module, Op, Type, TypeDef};

use crate::analysis::flow::{Class, Flow, Part};
use crate::context::Context;
use constants::Constants;
use types::{Form, Types};

/// What becomes of the values of a class.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Change {
    /// A box, or a thunk that is always ready, becomes its contents.
    Erase,
    /// A thunk that is always ready becomes a box.
    Box,
    /// An enum, a `dyn` or a closure becomes an enum of these, in order. If there is only one, it becomes its fields.
    Close(Vec<Alternative>),
}

/// One way to build a value of a closed class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Alternative {
    Case(Case),
    /// A function and the number of its captures, which go in one box.
    Closure(Func, usize),
}

impl Change {
    /// Closes an enum or a `dyn` over the cases that are built.
    pub(crate) fn close_cases(flow: &Flow, class: Class) -> Self {
        Self::Close(flow.cases(class).into_iter().map(Alternative::Case).collect())
    }
}

/// The decisions of a pass. A pinned class has none, and a `dyn` without one must be open, or never
/// built and without links.
pub(crate) type Plan = SecondaryMap<Class, Option<Change>>;

/// Drops the variants that are never built, where that saves a tag or a payload.
pub(crate) fn narrow_enums(module: &Module, flow: &Flow, classes: impl Iterator<Item = Class>, plan: &mut Plan) {
    let mut carriers = rustc_hash::FxHashMap::default();
    for class in classes.filter(|&class| !flow.is_pinned(class)) {
        let ty = flow.ty(class);
        let (Some(variants), built) = (module.variants(ty), flow.cases(class)) else { continue };
        let declared =
            *carriers.entry(ty).or_insert_with(|| variants.iter().filter(|it| !it.fields.is_empty()).count());
        let carries = |&&case: &&_| module.case_fields(ty, case).is_some_and(|fields| !fields.is_empty());
        let saves_tag = built.len() == 1 && variants.len() > 1;
        if saves_tag || !built.is_empty() && built.iter().filter(carries).count() < declared {
            plan[class] = Some(Change::close_cases(flow, class));
        }
    }
}

/// Carries out a plan.
pub(crate) fn retype(module: &mut Module, context: &mut Context, flow: &Flow, plan: Plan) {
    let types = Types::new(module, flow, plan);
    let mut constants = Constants::new(flow, &types);
    let functions: Vec<Func> = flow.bodies(module).map(|(func, _)| func).collect();
    for func in functions {
        let mut body = module[func].body.take().expect("these functions have code");
        let changed = code::rewrite(module, func, &mut body, flow, &types, &mut constants);
        let function = &mut module[func];
        function.body = Some(body);
        function.params.iter_mut().enumerate().for_each(|(at, ty)| types.update(ty, flow.param(func, at)));
        function.results.iter_mut().enumerate().for_each(|(at, ty)| types.update(ty, flow.result(func, at)));
        if changed {
            context.touch(func);
        }
    }
    for (global, class) in flow.globals() {
        module[global].initial = module[global].initial.map(|initial| constants.rewrite(module, initial, class));
        types.update(&mut module[global].ty, class);
    }
    for (named, class) in flow.constants() {
        module[named].value = module[named].value.map(|value| constants.rewrite(module, value, class));
        types.update(&mut module[named].ty, class);
    }
    for (decl, position, class) in flow.fields() {
        if let TypeDef::Class { fields, .. } = &mut module[decl].def {
            types.update(&mut fields[position].ty, class);
        }
    }
    for (part, class) in flow.parts(flow.open()) {
        if let Part::Payload(Case::Tag(tag), _) = part {
            module[tag].payload.iter_mut().for_each(|payload| types.update(payload, class));
        }
    }
    context.note_change();
}

/// Builds, by `emit`, what a constructor of a changed class becomes. It serves instructions and constants alike.
///
/// Each operand comes with its new type.
fn construct<V: Copy>(
    module: &Module,
    (form, ty): (&Form, Type),
    op: Op,
    operands: &[(V, Type)],
    mut emit: impl FnMut(Op, &[V], Type) -> V,
) -> V {
    let (mut values, mut types): (Vec<V>, Vec<Type>) = operands.iter().copied().unzip();
    let alternative = match (form, op) {
        (Form::Erased, _) => return values[0],
        (Form::Boxed, _) => return emit(Op::Box, &values, ty),
        (Form::Fields(_) | Form::Enum(_), Op::Make(case)) => Alternative::Case(case),
        (Form::Fields(_) | Form::Enum(_), Op::Closure(instance)) => Alternative::Closure(instance.func, values.len()),
        _ => return emit(op, &values, ty),
    };
    if op.allocates(values.len()) {
        let contents = if values.len() == 1 { values[0] } else { emit(Op::Pack, &values, product(module, &types)) };
        types = vec![module.box_type(product(module, &types))];
        values = vec![emit(Op::Box, &[contents], types[0])];
    }
    match form.variant(alternative) {
        Some(variant) => emit(Op::Make(variant), &values, ty),
        None if values.len() == 1 => values[0],
        None => emit(Op::Pack, &values, ty),
    }
}

/// The type that holds `fields`: a tuple, unless there is exactly one.
fn product(module: &Module, fields: &[Type]) -> Type {
    if let [only] = fields { *only } else { module.tuple_type(fields) }
}
