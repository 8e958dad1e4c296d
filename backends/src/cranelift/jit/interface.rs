//! What a host needs to know of a program's exports and externs once the module is gone.

use groat_ir::host::{Extern, Failure, Host, Signature};
use groat_ir::{ExternEffects, Function, Module, Type, TypeKind};
use groat_passes::lowered::{Foreign, Func, Linkage, Program};
use rustc_hash::FxHashMap;

const ANY_EXTERN: groat_ir::Linkage = groat_ir::Linkage::Extern(ExternEffects::Any);

#[derive(Default)]
pub(super) struct Interface {
    /// The entry to `main`, and whether it gives a status.
    pub(super) main: Option<(Func, bool)>,
    exports: FxHashMap<String, Export>,
    pub(super) externs: FxHashMap<Func, Import>,
    /// Every type that a handle can have.
    pub(super) types: FxHashMap<Type, HandleType>,
}

pub(super) struct Export {
    pub(super) entry: Func,
    pub(super) signature: Signature,
    pub(super) params: Vec<Type>,
    pub(super) result: Option<Type>,
}

pub(super) struct Import {
    pub(super) function: Extern,
    pub(super) may_call_exports: bool,
    pub(super) params: Vec<(Type, Foreign)>,
    pub(super) result: Option<Type>,
}

pub(super) struct HandleType {
    pub(super) name: String,
    /// The type of its elements, if it is an array or slice of scalars.
    pub(super) element: Option<Type>,
    pub(super) is_array: bool,
}

impl Interface {
    /// `program` is the lowered form of `module`.
    pub(super) fn new(module: &Module, program: &Program, host: &Host) -> Result<Self, Failure> {
        let main = program.main.as_ref().map(|main| (main.entry, main.result.is_some()));
        let mut interface = Self { main, ..Self::default() };
        interface.describe(module, Type::STRING);
        let mut foreign = FxHashMap::<&str, &Function>::default();
        for (_, function) in module.functions() {
            if matches!(function.linkage, groat_ir::Linkage::Export | groat_ir::Linkage::Extern(_)) {
                // Of several externs with one name, the one that promises most counts.
                let known = foreign.entry(&function.name).or_insert(function);
                if known.linkage == ANY_EXTERN {
                    *known = function;
                }
                function.params.iter().chain(&function.results).for_each(|&ty| interface.describe(module, ty));
            }
        }
        for entry in &program.exports {
            let declared = foreign[&*entry.name];
            let (params, result) = (declared.params.clone(), declared.results.first().copied());
            let export = Export { entry: entry.entry, signature: Signature::of(declared), params, result };
            interface.exports.insert(entry.name.clone(), export);
        }
        for (func, lowered) in program.functions.iter() {
            let Linkage::Extern { params, .. } = &lowered.linkage else { continue };
            let (name, declared) = (&lowered.name, foreign[&*lowered.name]);
            let function = host.bind(name, &Signature::of(declared))?;
            let function = function.ok_or_else(|| Failure::Misuse(format!("the host does not provide `@{name}`")))?;
            let params = declared.params.iter().copied().zip(params.iter().copied()).collect();
            let may_call_exports = declared.linkage == ANY_EXTERN;
            let result = declared.results.first().copied();
            interface.externs.insert(func, Import { function, may_call_exports, params, result });
        }
        Ok(interface)
    }

    fn describe(&mut self, module: &Module, ty: Type) {
        self.types.entry(ty).or_insert_with(|| HandleType {
            name: module.show_type(ty, &[]).to_string(),
            element: module.element_type(ty).filter(|element| element.is_scalar()),
            is_array: matches!(module.kind(ty), TypeKind::Array(_)),
        });
    }

    pub(super) fn export(&self, name: &str) -> Result<&Export, Failure> {
        self.exports.get(name).ok_or_else(|| Failure::Misuse(format!("the program does not export `@{name}`")))
    }
}
