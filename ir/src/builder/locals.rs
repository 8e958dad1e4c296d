//! The locals of all the functions that a builder has begun.
//!
//! They are numbered together, so that a value which strays into another function is never taken for one of its own.
//! A finished body gets numbers of its own.

use std::ops::{Index, IndexMut};

use cranelift_entity::PrimaryMap;

use crate::{Func, Local, LocalData, Module, Symbol, Type, Value};

#[derive(Default)]
pub(super) struct Locals(PrimaryMap<Local, (Func, LocalData)>);

impl Locals {
    pub(super) fn add(&mut self, owner: Func, ty: Type, name: Option<Symbol>) -> Local {
        self.0.push((owner, LocalData { ty, name }))
    }

    /// Another local of the same function, type and name.
    pub(super) fn add_like(&mut self, local: Local) -> Local {
        self.0.push(self.0[local])
    }

    pub(super) fn owner(&self, local: Local) -> Option<Func> {
        self.0.get(local).map(|&(owner, _)| owner)
    }

    /// A local of some other builder is reported where it is used, so any type will do for it.
    pub(super) fn type_of(&self, module: &Module, value: Value) -> Type {
        match value {
            Value::Const(constant) => module.const_type(constant),
            Value::Local(local) => self.0.get(local).map_or(Type::UNIT, |(_, data)| data.ty),
        }
    }
}

impl Index<Local> for Locals {
    type Output = LocalData;

    fn index(&self, local: Local) -> &LocalData {
        &self.0[local].1
    }
}

impl IndexMut<Local> for Locals {
    fn index_mut(&mut self, local: Local) -> &mut LocalData {
        &mut self.0[local].1
    }
}
