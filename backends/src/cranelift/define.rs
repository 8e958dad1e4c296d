//! Puts a program's code and data in a Cranelift module, which is an object file or the JIT's memory.

use cranelift_codegen::ir;
use cranelift_entity::PrimaryMap;
use cranelift_module::{DataDescription, DataId, FuncId, Linkage, Module, ModuleRelocTarget};
use groat_passes::lowered::{self, Data, DataKind, Function, Program, Value};
use rustc_hash::FxHashMap;

use super::compile::Code;
use super::failed;
use super::symbol::Symbol;
use super::target::Destination;
use crate::Error;

/// What a module calls a program's items.
pub(super) struct Ids {
    pub(super) code: FxHashMap<Symbol, FuncId>,
    pub(super) data: PrimaryMap<Data, DataId>,
}

/// Defines all of `code` and all the program's data. Any other function that they use is imported by its name.
pub(super) fn define(
    module: &mut impl Module,
    destination: Destination,
    program: &Program,
    code: Vec<Code>,
) -> Result<Ids, Error> {
    let ids = Ids { code: FxHashMap::default(), data: PrimaryMap::new() };
    let refilled = module.declare_anonymous_data(true, false).map_err(failed)?;
    let mut definer = Definer { signature: module.make_signature(), module, destination, program, ids, refilled };
    for code in &code {
        definer.declare(code.symbol)?;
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
    let mut word = DataDescription::new();
    word.set_align(8);
    word.define_zeroinit(8);
    definer.module.define_data(refilled, &word).map_err(failed)?;
    Ok(definer.ids)
}

struct Definer<'a, M> {
    module: &'a mut M,
    destination: Destination,
    program: &'a Program,
    ids: Ids,
    refilled: DataId,
    /// Calls are compiled already, so one empty signature serves every declaration. A program may then declare an
    /// extern such as `sin` in its own way.
    signature: ir::Signature,
}

impl<M: Module> Definer<'_, M> {
    fn declare(&mut self, symbol: Symbol) -> Result<(), Error> {
        // Local names are for profilers and debuggers. A dot keeps them apart from every name in C. In memory
        // nothing looks an export up by its name.
        let (name, linkage) = match symbol {
            Symbol::Func(func) => match &self.program.functions[func] {
                Function { name, linkage: lowered::Linkage::Export, .. } if self.destination == Destination::File => {
                    (name.clone(), Linkage::Export)
                }
                Function { name, .. } => {
                    (format!("{}.{}", name.replace(is_not_word, "_"), func.as_u32()), Linkage::Local)
                }
            },
            _ => (format!("groat.refill.{}", symbol.encode().index), Linkage::Local),
        };
        let id = self.module.declare_function(&name, linkage, &self.signature).map_err(failed)?;
        self.ids.code.insert(symbol, id);
        Ok(())
    }

    fn resolve(&mut self, symbol: Symbol) -> Result<ModuleRelocTarget, Error> {
        if let Some(&id) = self.ids.code.get(&symbol) {
            return Ok(id.into());
        }
        let name = match symbol {
            Symbol::Data(data) => return Ok(self.ids.data[data].into()),
            Symbol::Refilled => return Ok(self.refilled.into()),
            Symbol::Func(func) => &self.program.functions[func].name,
            Symbol::Math(function) => function.name(),
            Symbol::Allocate => lowered::Service::Allocate.symbol(),
            Symbol::CallHost => "groat_call_host",
            Symbol::Refill(..) => unreachable!("each refill that is used has code"),
        };
        Ok(self.module.declare_function(name, Linkage::Import, &self.signature).map_err(failed)?.into())
    }

    fn define_code(&mut self, mut code: Code) -> Result<(), Error> {
        for relocation in &mut code.relocations {
            if let Some(symbol) = Symbol::decode(&relocation.name) {
                relocation.name = self.resolve(symbol)?;
            }
        }
        let id = self.ids.code[&code.symbol];
        self.module.define_function_bytes(id, code.alignment, &code.bytes, &code.relocations).map_err(failed)
    }

    fn define_data(&mut self, data: Data) -> Result<(), Error> {
        let object = &self.program.data[data];
        let mut description = DataDescription::new();
        description.set_align(if object.kind == DataKind::Text { 1 } else { 8 });
        description.define(object.bytes.as_slice().into());
        for &(offset, target) in &object.relocations {
            // The JIT writes it unchecked, in the caller's process.
            if offset as usize + 8 > object.bytes.len() {
                return Err(failed("a relocation is outside its data"));
            }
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
