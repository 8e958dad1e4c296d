//! Puts a program's code and data in a Cranelift module, which is an object file or the JIT's memory.

use cranelift_codegen::ir;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module, ModuleRelocTarget};
use groat_passes::lowered::{self, Data, DataKind, Func, Program, Value};

use super::compile::Code;
use super::failed;
use super::symbol::Symbol;
use crate::Error;

/// What a module calls a program's items.
pub(super) struct Ids {
    pub(super) functions: SecondaryMap<Func, Option<FuncId>>,
    pub(super) data: PrimaryMap<Data, DataId>,
}

/// Defines all of `code` and all the program's data. Any other function that they use is imported by its name.
pub(super) fn define(module: &mut impl Module, program: &Program, code: Vec<Code>) -> Result<Ids, Error> {
    let ids = Ids { functions: SecondaryMap::new(), data: PrimaryMap::new() };
    let mut definer = Definer { signature: module.make_signature(), module, program, ids };
    for code in &code {
        definer.declare(code.func)?;
    }
    for object in program.data.values() {
        let id = definer.module.declare_anonymous_data(object.kind == DataKind::Mutable, false).map_err(failed)?;
        definer.ids.data.push(id);
    }
    for code in code {
        definer.define_code(code)?;
    }
    // The JIT starts new pages whenever it changes between constant and mutable data.
    let (mutable, constant): (Vec<_>, _) =
        program.data.keys().partition(|&d| program.data[d].kind == DataKind::Mutable);
    for data in constant.into_iter().chain(mutable) {
        definer.define_data(data)?;
    }
    Ok(definer.ids)
}

struct Definer<'a, M> {
    module: &'a mut M,
    program: &'a Program,
    ids: Ids,
    /// Calls are compiled already, so one empty signature serves every declaration. A program may then declare an
    /// extern such as `sin` in its own way.
    signature: ir::Signature,
}

impl<M: Module> Definer<'_, M> {
    fn declare(&mut self, func: Func) -> Result<(), Error> {
        let function = &self.program.functions[func];
        let (name, linkage) = match function.linkage {
            lowered::Linkage::Export => (function.name.clone(), Linkage::Export),
            // For profilers and debuggers. The dot keeps it apart from every name in C.
            _ => (format!("{}.{}", function.name.replace(is_not_word, "_"), func.as_u32()), Linkage::Local),
        };
        let id = self.module.declare_function(&name, linkage, &self.signature).map_err(failed)?;
        self.ids.functions[func] = Some(id);
        Ok(())
    }

    fn resolve(&mut self, symbol: Symbol) -> Result<ModuleRelocTarget, Error> {
        let name = match symbol {
            Symbol::Data(data) => return Ok(self.ids.data[data].into()),
            Symbol::Func(func) => match self.ids.functions[func] {
                Some(id) => return Ok(id.into()),
                None => &self.program.functions[func].name,
            },
            Symbol::Math(function) => function.name(),
            Symbol::Allocate => lowered::Service::Allocate.symbol(),
            Symbol::CallHost => "groat_call_host",
        };
        Ok(self.module.declare_function(name, Linkage::Import, &self.signature).map_err(failed)?.into())
    }

    fn define_code(&mut self, mut code: Code) -> Result<(), Error> {
        for relocation in &mut code.relocations {
            if let ModuleRelocTarget::User { namespace, index } = relocation.name {
                relocation.name = self.resolve(Symbol::decode(namespace, index))?;
            }
        }
        let id = self.ids.functions[code.func].expect("all code is declared first");
        self.module.define_function_bytes(id, code.alignment, &code.bytes, &code.relocations).map_err(failed)
    }

    fn define_data(&mut self, data: Data) -> Result<(), Error> {
        let object = &self.program.data[data];
        let mut description = DataDescription::new();
        description.set_align(if object.kind == DataKind::Text { 1 } else { 8 });
        description.define(object.bytes.as_slice().into());
        for &(offset, target) in &object.relocations {
            match target {
                Value::Data(data, addend) => {
                    let target = description.import_global_value(self.ids.data[data].into());
                    description.write_data_addr(offset, target, addend.into());
                }
                Value::Func(func) => {
                    let target = description.import_function(self.resolve(Symbol::Func(func))?);
                    description.write_function_addr(offset, target);
                }
                Value::Local(_) | Value::Bits(..) => return Err(failed("a relocation is not an address")),
            }
        }
        self.module.define_data(self.ids.data[data], &description).map_err(failed)
    }
}

fn is_not_word(c: char) -> bool {
    !c.is_alphanumeric()
}
