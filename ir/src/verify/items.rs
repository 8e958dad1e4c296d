//! The signatures and linkage of functions, constants and globals.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Checked, Item, Verifier, ensure};
use crate::{ConstantDecl, Function, GlobalDecl, Linkage, Type, TypeKind};

impl<'a> From<&'a Function> for Item<'a> {
    fn from(item: &'a Function) -> Self {
        Self { kind: "function", sigil: "@", name: &item.name, type_params: &item.type_params, loc: item.loc }
    }
}

impl<'a> From<&'a ConstantDecl> for Item<'a> {
    fn from(item: &'a ConstantDecl) -> Self {
        Self { kind: "constant", sigil: "@", name: &item.name, type_params: &item.type_params, loc: item.loc }
    }
}

impl<'a> From<&'a GlobalDecl> for Item<'a> {
    fn from(item: &'a GlobalDecl) -> Self {
        Self { kind: "global", sigil: "@", name: &item.name, type_params: &[], loc: item.loc }
    }
}

impl<'a> Verifier<'a> {
    pub(super) fn signatures(&mut self) -> Checked {
        let module = self.module;
        let mut public = FxHashSet::default();
        let mut foreign = FxHashMap::default();
        for (_, function) in module.functions() {
            self.enter(function)?;
            self.function(function)?;
            self.public_name(function.linkage, &mut public)?;
            if let Linkage::Main | Linkage::Export | Linkage::Extern(_) = function.linkage
                && let Some(other) = foreign.insert(&function.name, function)
            {
                ensure!(
                    !function.is_root() && !other.is_root(),
                    "`main`, an export or an extern already has this name"
                );
                let agree = (&function.params, &function.results) == (&other.params, &other.results);
                ensure!(agree, "an extern of this name is already declared with another signature");
            }
        }
        for (_, constant) in module.constants() {
            self.enter(constant)?;
            self.data(constant.linkage, constant.ty, constant.value.is_some())?;
            self.public_name(constant.linkage, &mut public)?;
            ensure!(constant.value.is_some() || constant.linkage == Linkage::Import, "expected a value");
        }
        for (_, global) in module.globals() {
            self.enter(global)?;
            self.data(global.linkage, global.ty, global.initial.is_some())?;
            self.public_name(global.linkage, &mut public)?;
        }
        Ok(())
    }

    fn public_name(&self, linkage: Linkage, taken: &mut FxHashSet<&'a str>) -> Checked {
        ensure!(linkage != Linkage::Public || taken.insert(self.item.name), "another `pub` item has this name");
        Ok(())
    }

    fn data(&mut self, linkage: Linkage, ty: Type, has_value: bool) -> Checked {
        match linkage {
            Linkage::Internal | Linkage::Public => {}
            Linkage::Import => ensure!(!has_value, "an import cannot have a value"),
            Linkage::Main | Linkage::Export | Linkage::Extern(_) => {
                ensure!(false, "only a function can be `main`, an export or an extern")
            }
        }
        self.all_types(&[ty])
    }

    fn function(&mut self, function: &Function) -> Checked {
        self.all_types(&function.params)?;
        self.all_types(&function.results)?;
        match function.linkage {
            Linkage::Import | Linkage::Extern(_) => {
                ensure!(function.body.is_none(), "an import or an extern cannot have a body")
            }
            _ => ensure!(function.body.is_some(), "expected a body"),
        }
        match function.linkage {
            Linkage::Internal | Linkage::Public | Linkage::Import => {}
            Linkage::Main => {
                ensure!(function.name == "main", "the function at which the program starts must be named `main`");
                ensure!(function.params.is_empty() && function.type_params.is_empty(), "`main` takes no parameters");
                ensure!(matches!(function.results[..], [] | [Type::I32]), "`main` returns nothing or an `i32`");
            }
            Linkage::Export | Linkage::Extern(_) => self.foreign_signature(function)?,
        }
        Ok(())
    }

    fn foreign_signature(&self, function: &Function) -> Checked {
        ensure!(function.type_params.is_empty(), "an export or an extern cannot be generic");
        let results = function.results.len();
        ensure!(results <= 1, "expected at most one result in a foreign signature, found {results}");
        for &ty in function.params.iter().chain(&function.results) {
            let flat = matches!(self.module.kind(ty), TypeKind::Tuple(_) | TypeKind::Named(..));
            ensure!(
                !flat,
                "`{}` cannot cross to foreign code by value; pass its fields, a box or a `ptr`",
                self.show(ty)
            );
        }
        Ok(())
    }
}
