//! Translates a verified, monomorphic module to the [lowered form](crate::lowered).
//!
//! Each type has a [shape](shape), a row of scalars, and each kind of object a [layout](layout). Functions are lowered
//! one at a time as they are first mentioned, starting from `main` and the exports. Then equal ones are
//! [merged](merge) and huge ones [cut](cut). Last of all, they are made to keep their live pointers where the collector
//! [finds](roots) them.

mod calls;
mod constants;
mod control;
mod cut;
mod dynamic;
mod emit;
mod enums;
mod foreign;
mod graphs;
mod hints;
mod instructions;
mod layout;
mod memory;
mod merge;
mod options;
mod roots;
mod scalars;
mod sequences;
mod shape;
mod tidy;

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{self as ir, Attributes, Loc, Module, Symbol, Type, TypeKind};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::analysis::Summaries;
use crate::lowered::{
    Block, Body, Data, DataKind, Effort, Entry, File, Func, Function, Linkage, Location, Program, Region, Scalar,
    Service, Signature, Table, Value, state,
};
use dynamic::Form;
use enums::Held;
use layout::{Boxing, Container, Record, Word, short_name};
use shape::{Keys, Shapes};

pub(crate) use dynamic::{Cells, dyn_cells};
pub use options::{LowerError, LowerOptions};

/// Verifies a module, and lowers what its roots reach. None of that may be generic or imported.
pub fn lower(module: &Module, options: &LowerOptions) -> Result<Program, LowerError> {
    ir::verify(module)?;
    let mut lowering = Lowering::with_forms(module, options)?;
    for (func, _) in module.functions().filter(|(_, function)| function.is_root()) {
        lowering.add_root(func)?;
    }
    let mut done = 0;
    while let Some((&job, &func)) = lowering.jobs.get_index(done) {
        lowering.define_function(func, job)?;
        done += 1;
    }
    if options.merge_functions {
        lowering.merge_functions();
    }
    let mut rare = hints::find_rare(&lowering.program);
    cut::cut_huge_functions(&mut lowering.program, &mut rare);
    hints::add_hints(&mut lowering.program, &mut rare);
    lowering.keep_roots(&rare);
    Ok(lowering.finish())
}

/// What a lowered function is for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Job {
    Function(ir::Func),
    /// The code of a closure over a function's first so many parameters.
    Closure(ir::Func, usize),
    Thunk(ir::Func),
    /// The code of a thunk for a value of this type, once it has thrown.
    Rethrow(Type),
    /// Boxes an enum.
    Box(Type),
    Unbox(Type),
    Entry(ir::Func),
    Wrapper(ir::Func),
    Uncaught,
    Service(Service),
}

struct Lowering<'m> {
    module: &'m Module,
    options: &'m LowerOptions,
    summaries: Summaries,
    program: Program,
    /// The function that does each job, in the order in which they were first needed.
    jobs: IndexMap<Job, Func, FxBuildHasher>,

    shapes: Shapes<'m>,
    admitted: FxHashSet<Type>,
    records: FxHashMap<Container, Rc<Record>>,
    boxings: FxHashMap<Type, Rc<(Boxing, Keys)>>,
    words: FxHashMap<Word, Region>,
    classes: SecondaryMap<ir::Decl, Range<u32>>,
    forms: SecondaryMap<ir::Tag, Option<Form>>,
    uses_range: bool,

    constants: FxHashMap<ir::Const, Held>,
    /// The places of which there is only one.
    statics: FxHashMap<Container, Value>,
    shared: FxHashMap<&'static str, Data>,
    texts: FxHashMap<String, Data>,
    roots: IndexSet<Data, FxBuildHasher>,
    names: FxHashMap<Symbol, Arc<str>>,
    files: FxHashMap<Symbol, File>,

    /// The function being built, and where in it the next instruction goes.
    func: Func,
    body: Body,
    block: Block,
    location: Option<Location>,
    /// Whether new objects go into static data.
    is_static: bool,
    /// The data to which static objects are being added: the constant, and the mutable.
    pools: [Option<Data>; 2],
    /// Whether the function is so large that it is likely to be mostly data.
    is_bulky: bool,
}

impl<'m> Lowering<'m> {
    /// A lowering that has settled how each tag is kept.
    fn with_forms(module: &'m Module, options: &'m LowerOptions) -> Result<Self, LowerError> {
        if !(2..=61).contains(&options.small_int_bits) {
            return Err(LowerError::SmallIntBits(options.small_int_bits));
        }
        let mut lowering = Self::new(module, options);
        module.tags().filter_map(|(_, tag)| tag.payload).try_for_each(|payload| lowering.admit_type(payload))?;
        lowering.forms = dynamic::assign_forms(module, options.dyn_encoding, &mut lowering.shapes);
        Ok(lowering)
    }

    fn new(module: &'m Module, options: &'m LowerOptions) -> Self {
        let program = Program {
            functions: Table::new(),
            data: Table::new(),
            regions: Table::new(),
            files: Table::new(),
            state: Data::new(0),
            settings: Data::new(0),
            main: None,
            exports: Vec::new(),
        };
        let mut this = Self {
            module,
            options,
            summaries: Summaries::new(module),
            program,
            jobs: IndexMap::default(),
            shapes: Shapes::new(module, options.dyn_encoding.parts()),
            admitted: FxHashSet::default(),
            records: FxHashMap::default(),
            boxings: FxHashMap::default(),
            words: FxHashMap::default(),
            classes: layout::number_classes(module),
            forms: SecondaryMap::new(),
            uses_range: false,
            constants: FxHashMap::default(),
            statics: FxHashMap::default(),
            shared: FxHashMap::default(),
            texts: FxHashMap::default(),
            roots: IndexSet::default(),
            names: FxHashMap::default(),
            files: FxHashMap::default(),
            func: Func::new(0),
            body: Body::default(),
            block: Block::ENTRY,
            location: None,
            is_static: false,
            pools: [None; 2],
            is_bulky: false,
        };
        this.program.state = this.new_data("runtime", DataKind::Mutable, vec![0; state::BYTES as usize]);
        this.program.settings = this.new_data("settings", DataKind::Constant, Vec::new());
        this
    }

    /// Fails if a value of `ty`, or what it points to, is too wide.
    fn admit_type(&mut self, ty: Type) -> Result<(), LowerError> {
        if ty.is_scalar() || !self.admitted.insert(ty) {
            return Ok(());
        }
        let behind = match self.module.kind(ty) {
            TypeKind::Tuple(_) | TypeKind::Named(..) => ir::Types::new(),
            _ => self.module.ref_fields(ty).unwrap_or_else(|| self.module.type_arguments(ty)),
        };
        behind.into_iter().chain([ty]).for_each(|ty| drop(self.shapes.of(ty)));
        let too_wide = |ty| LowerError::TooWide { ty: self.module.show_type(ty, &[]), limit: shape::MAX_PARTS };
        self.shapes.too_wide.map(too_wide).map_or(Ok(()), Err)
    }

    fn admit_function(&mut self, func: ir::Func) -> Result<(), LowerError> {
        let function = &self.module[func];
        match function.linkage {
            _ if !function.type_params.is_empty() => return Err(LowerError::Generic(function.name.clone())),
            ir::Linkage::Export | ir::Linkage::Extern(_) => foreign::check_symbol(&function.name)?,
            _ if function.body.is_none() => return Err(LowerError::Undefined(function.name.clone())),
            _ => {}
        }
        function.params.iter().chain(&function.results).try_for_each(|&ty| self.admit_type(ty))
    }

    fn admit_op(&mut self, op: ir::Op) -> Result<(), LowerError> {
        match op {
            ir::Op::GetGlobal(global) | ir::Op::SetGlobal(global) => self.admit_global(global),
            _ => op.instance().map_or(Ok(()), |instance| self.admit_function(instance.func)),
        }
    }

    fn add_root(&mut self, func: ir::Func) -> Result<(), LowerError> {
        self.admit_function(func)?;
        self.declare(Job::Function(func));
        let (function, (params, result)) = (&self.module[func], self.crossings(func));
        let (entry, wrapper) = (self.declare(Job::Entry(func)), self.declare(Job::Wrapper(func)));
        let root = Entry { name: function.name.clone(), params, result, entry, wrapper };
        if function.linkage == ir::Linkage::Main {
            self.program.main = Some(root)
        } else {
            self.program.exports.push(root)
        }
        Ok(())
    }

    /// The function that does a job. If it is new, it will be defined in its turn.
    fn declare(&mut self, job: Job) -> Func {
        if let Some(&func) = self.jobs.get(&job) {
            return func;
        }
        let (name, linkage, signature) = self.describe(job);
        let (mut attributes, mut location) = (Attributes::default(), None);
        attributes.cold = matches!(job, Job::Rethrow(_) | Job::Uncaught);
        if let Job::Function(func) = job {
            (attributes, location) = (self.module[func].attributes, self.location_of(self.module[func].loc));
        }
        let function = Function { name, linkage, signature, attributes, body: None, location, effort: Effort::Usual };
        *self.jobs.entry(job).or_insert(self.program.functions.push(function))
    }

    fn describe(&mut self, job: Job) -> (String, Linkage, Signature) {
        const POINTER: Type = Type::GC_PTR;
        let module = self.module;
        let mut internal =
            |name, params: &[Type], results: &[Type]| (name, Linkage::Internal, self.signature(params, results));
        match job {
            Job::Function(func) if module[func].body.is_some() => {
                internal(module[func].name.clone(), &module[func].params, &module[func].results)
            }
            Job::Closure(func, captures) => {
                let params = [&[POINTER], &module[func].params[captures..]].concat();
                internal(format!("{}.closure", module[func].name), &params, &module[func].results)
            }
            Job::Thunk(func) => internal(format!("{}.thunk", module[func].name), &[POINTER], &module[func].results),
            Job::Rethrow(ty) => internal("rethrow".into(), &[POINTER], &[ty]),
            Job::Box(ty) => internal(format!("box.{}", short_name(module, ty)), &[ty], &[POINTER]),
            Job::Unbox(ty) => internal(format!("unbox.{}", short_name(module, ty)), &[POINTER], &[ty]),
            Job::Uncaught => internal("uncaught".into(), &[], &[]),
            Job::Entry(func) => {
                (format!("{}.entry", module[func].name), Linkage::Entry, self.signature(&[POINTER], &[]))
            }
            Job::Wrapper(func) if module[func].linkage == ir::Linkage::Main => (
                "main".into(),
                Linkage::Export,
                Signature { params: vec![Scalar::I32, Scalar::Ptr], results: vec![Scalar::I32] },
            ),
            Job::Wrapper(func) | Job::Function(func) => {
                let (params, result) = self.crossings(func);
                let signature = foreign::c_signature(&params, result);
                let linkage =
                    if job == Job::Wrapper(func) { Linkage::Export } else { Linkage::Extern { params, result } };
                (module[func].name.clone(), linkage, signature)
            }
            Job::Service(service) => (service.symbol().into(), Linkage::Service(service), service.signature()),
        }
    }

    fn define_function(&mut self, func: Func, job: Job) -> Result<(), LowerError> {
        (self.func, self.location) = (func, self.program.functions[func].location);
        (self.pools, self.is_bulky) = ([None; 2], false);
        let params = self.begin(&self.program.functions[func].signature.params.clone());
        match job {
            Job::Function(func) => match &self.module[func].body {
                Some(body) => self.function_code(func, body, &params)?,
                None => return Ok(()),
            },
            Job::Closure(func, captures) => self.closure_code(func, captures, &params),
            Job::Thunk(func) => self.thunk_code(func, params[0]),
            Job::Rethrow(_) => self.rethrow_code(params[0]),
            Job::Box(ty) => {
                let pointer = self.box_each_variant(ty, &Held::Parts(params));
                self.give(&[pointer]);
            }
            Job::Unbox(ty) => {
                let parts = self.unbox_enum(ty, params[0]);
                self.give(&parts);
            }
            Job::Entry(func) => self.entry_code(func, params[0]),
            Job::Wrapper(func) => self.wrapper_code(func, &params),
            Job::Uncaught => self.uncaught_code(),
            Job::Service(_) => return Ok(()),
        }
        tidy::tidy(&mut self.body);
        self.program.functions[func].body = Some(std::mem::take(&mut self.body));
        Ok(())
    }

    /// Writes the `groat_settings`.
    fn finish(self) -> Program {
        let range_bits = if self.uses_range { self.integer_bits() } else { 0 };
        let (mut program, options) = (self.program, self.options);
        let flags = [options.count_allocations, options.stress_collector].map(u64::from);
        let mut words = vec![options.stack_bytes, flags[0], flags[1], range_bits.into(), self.roots.len() as u64];
        for root in self.roots {
            program.data[program.settings].relocations.push((8 * words.len() as u32, Value::Data(root, 0)));
            words.extend([0, program.data[root].bytes.len() as u64]);
        }
        program.data[program.settings].bytes = words.into_iter().flat_map(u64::to_le_bytes).collect();
        program.data.values_mut().for_each(|data| data.relocations.sort_unstable_by_key(|&(offset, _)| offset));
        program
    }

    fn location_of(&mut self, loc: Loc) -> Option<Location> {
        let path = loc.file()?;
        let file = *self.files.entry(path).or_insert_with(|| self.program.files.push(self.module.text(path).into()));
        Some(Location { file, line: loc.line(), column: loc.column() })
    }

    fn locate(&mut self, loc: Loc) {
        self.location = self.location_of(loc);
    }

    fn shared_name(&mut self, name: Symbol) -> Arc<str> {
        self.names.entry(name).or_insert_with(|| self.module.text(name).into()).clone()
    }

    fn name(&mut self, values: &[Value], name: &str) {
        for local in values.iter().filter_map(|value| value.local()) {
            self.body.locals[local].name = Some(name.into());
        }
    }
}
