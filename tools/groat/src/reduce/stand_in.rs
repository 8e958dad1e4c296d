//! Simple values to put in place of those that an edit removes.

use groat_ir::{Block, Body, Case, Cfg, Const, ConstKind, Literal, Module, Op, Type, TypeKind, Value};

/// How deeply a stand-in constant may nest.
const DEPTH: u32 = 5;

/// A simple constant of `ty`. Numbers are 1, which keeps more loops, arrays and divisions working than 0 would.
pub(super) fn constant(module: &Module, ty: Type) -> Option<Const> {
    constant_within(module, ty, DEPTH)
}

fn constant_within(module: &Module, ty: Type, depth: u32) -> Option<Const> {
    let depth = depth.checked_sub(1)?;
    let build = |op, parts: &[Type]| {
        let parts = parts.iter().map(|&part| constant_within(module, part, depth)).collect::<Option<_>>()?;
        Some(module.intern_const(ty, ConstKind::Build(op, parts)))
    };
    let make = |case| build(Op::Make(case), &module.case_fields(ty, case)?);
    #[deny(clippy::wildcard_enum_match_arm)]
    match module.kind(ty) {
        TypeKind::Bool => Some(module.literal(true)),
        TypeKind::Int(width) => Some(module.literal(Literal::int(width, 1))),
        TypeKind::Float(_) => Some(if ty == Type::F32 { module.literal(1f32) } else { module.literal(1f64) }),
        TypeKind::Ptr => Some(module.literal(Literal::Null)),
        TypeKind::GcPtr => Some(module.literal(Literal::GcNull)),
        TypeKind::Dyn => make(Case::Tag(module.tags().next()?.0)),
        TypeKind::Tuple(_) | TypeKind::Named(..) => match module.variants(ty) {
            Some(variants) => {
                make(Case::Variant((0..).zip(variants).min_by_key(|(_, variant)| variant.fields.len())?.0))
            }
            None => build(Op::Pack, &module.product_fields(ty)?),
        },
        TypeKind::Box(contents) => build(Op::Box, &[contents]),
        TypeKind::Lazy(value) => build(Op::Ready, &[value]),
        TypeKind::Slice(_) if ty == Type::STRING => Some(module.string("a")),
        TypeKind::Slice(element) => build(Op::SliceOf, &[element]),
        TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Array(_) | TypeKind::Fn(..) | TypeKind::Param(_) => None,
        _ => unreachable!("Groat's crates have one version"),
    }
}

pub(super) fn is_plain(module: &Module, constant: Const) -> bool {
    module.as_literal(constant.into()).is_some()
        && self::constant(module, module.const_type(constant)) == Some(constant)
}

/// A value of `ty` that is available before instruction `index` of `block`: a constant, or else the nearest local.
pub(super) fn value(module: &Module, body: &Body, block: Block, index: usize, ty: Type) -> Option<Value> {
    constant(module, ty).map(Value::Const).or_else(|| {
        let cfg = Cfg::new(body);
        std::iter::successors(Some(block), |&block| cfg.immediate_dominator(block)).find_map(|above| {
            let insts = body[above].insts.iter().take(if above == block { index } else { usize::MAX });
            let mut defined = body[above].params.iter().copied().chain(insts.filter_map(|inst| inst.result));
            defined.rfind(|&local| body[local].ty == ty).map(Value::Local)
        })
    })
}
