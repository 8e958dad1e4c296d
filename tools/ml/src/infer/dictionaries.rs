//! Finds the type parameters that need a comparison dictionary.
//!
//! No instruction can inspect a value of a type parameter, so code that compares one is handed a function that can.
//! The need starts at the comparison primitives, and spreads to the variables of each type that a needy parameter is
//! given.

use cranelift_entity::PrimaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::typed::{Function, FunctionId, Group, GroupId, Primitive, Ty, Types};

pub(super) fn compared(
    types: &Types<'_>,
    functions: &PrimaryMap<FunctionId, Function>,
    groups: &PrimaryMap<GroupId, Group>,
    instantiations: &[(Ty, Ty)],
) -> FxHashSet<Ty> {
    let mut arguments = FxHashMap::<Ty, Vec<Ty>>::default();
    for &(param, argument) in instantiations {
        arguments.entry(types.find(param)).or_default().push(argument);
    }
    let comparisons = functions.values().filter(|function| function.primitive.is_some_and(Primitive::compares));
    let mut work: Vec<Ty> = comparisons.flat_map(|function| &groups[function.group].generics).copied().collect();
    let mut compared = FxHashSet::default();
    while let Some(param) = work.pop() {
        if compared.insert(param) {
            work.extend(arguments.get(&param).into_iter().flatten().flat_map(|&ty| types.variables(ty)));
        }
    }
    compared
}
