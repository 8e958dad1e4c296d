//! Copies of functions that take the contents of cells, and hand back what they write.
//!
//! A variant's parameters are the original's without the cells, then the fields. Its results are the original's, then
//! the fields that it hands back. Where a handler needs those too, it returns `Threw` in place of throwing.

use groat_ir::{Body, Func, Linkage, Module, Type, TypeDecl, TypeDef, Variant as Case};
use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::lending::Lending;
use super::plan::Plan;
use super::rewrite::Rewriter;
use crate::analysis::size;
use crate::context::Context;

/// A field of the cell that one parameter refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct LentField {
    pub(super) param: usize,
    pub(super) field: usize,
    pub(super) ty: Type,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub(super) original: Func,
    pub(super) lent: Vec<usize>,
    pub(super) inputs: Vec<LentField>,
    pub(super) outputs: Vec<LentField>,
    pub(super) catches: bool,
}

#[derive(Default)]
pub(super) struct Variants {
    made: IndexMap<Variant, Func, FxBuildHasher>,
    outcomes: FxHashMap<Vec<Type>, Type>,
    /// The functions whose copies did not fit the budget, which are not tried again.
    refused: FxHashSet<Func>,
}

impl Variants {
    /// The function for a variant. A new one has no body until [`Variants::rewrite`] gets to it.
    pub(super) fn request(&mut self, module: &mut Module, variant: Variant) -> Func {
        if let Some(&func) = self.made.get(&variant) {
            return func;
        }
        let original = &module[variant.original];
        let kept = original.params.iter().enumerate().filter(|(position, _)| !variant.lent.contains(position));
        let params: Vec<Type> = kept.map(|(_, &ty)| ty).chain(variant.inputs.iter().map(|part| part.ty)).collect();
        let mut results = match variant.catches {
            true => vec![self.outcome(module, variant.original)],
            false => original.results.clone(),
        };
        results.extend(variant.outputs.iter().map(|part| part.ty));
        let original = &module[variant.original];
        let mut function = groat_ir::Function::new(format!("{}.lent", original.name), &params, &results);
        (function.linkage, function.attributes, function.loc) = (Linkage::Internal, original.attributes, original.loc);
        *self.made.entry(variant).or_insert(module.add_function(function))
    }

    /// The enum of `Returned`, with the results of `func`, and `Threw`.
    pub(super) fn outcome(&mut self, module: &mut Module, func: Func) -> Type {
        *self.outcomes.entry(module[func].results.clone()).or_insert_with_key(|results| {
            let cases = vec![Case::new("Returned", results), Case::new("Threw", &[Type::DYN])];
            let decl = module.add_decl(TypeDecl::new("Outcome", TypeDef::Enum(cases)));
            module.named_type(decl, &[])
        })
    }

    /// Carries out `plan` on a copy of the body of `owner`, and gives it with the bodies of the new variants that it
    /// needs. Gives nothing if those do not fit the budget.
    pub(super) fn rewrite(
        &mut self,
        module: &mut Module,
        context: &mut Context,
        lending: &Lending,
        owner: Func,
        mut body: Body,
        plan: Plan,
    ) -> Option<Vec<(Func, Body)>> {
        let first = self.made.len();
        Rewriter::new(module, self, lending, &plan, &mut body).run(None);
        let mut bodies = vec![(owner, body)];
        while let Some((variant, &func)) = self.made.get_index(first + bodies.len() - 1) {
            let variant = variant.clone();
            let original = module[variant.original].body.as_ref().expect("only a function with code borrows");
            if self.refused.contains(&variant.original) || !context.growth.spend(variant.original, size(original)) {
                for (variant, func) in self.made.drain(first..) {
                    self.refused.insert(variant.original);
                    module.remove_function(func);
                }
                return None;
            }
            let (plan, mut body) = (Plan::for_borrower(module, original, &variant.lent), original.clone());
            Rewriter::new(module, self, lending, &plan, &mut body).run(Some(&variant));
            bodies.push((func, body));
        }
        Some(bodies)
    }

    /// Forgets the functions that have gone.
    pub(super) fn forget_removed(&mut self, module: &Module) {
        self.made.retain(|_, func| module.function(*func).is_some());
    }
}
