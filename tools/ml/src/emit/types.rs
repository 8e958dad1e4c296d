//! How each type is represented.

use groat_ir::{self as ir, Case, Op, Tag, TagDecl, Terminator, Type, TypeDecl, TypeDef, Variant, limits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Emitter;
use crate::typed::{Builtin, Con, Decl, Def, Head, Ty, View};

#[derive(Default)]
pub(super) struct TypeCache {
    /// A type parameter has one position wherever it is in scope, since an inner function's follow the outer one's.
    types: FxHashMap<Ty, Type>,
    decls: FxHashMap<Con, ir::Decl>,
    /// The declarations whose parts are still to be filled in.
    hollow: Vec<(Con, ir::Decl)>,
    tags: FxHashMap<u32, Tag>,
    /// How many tags each name has been wanted for.
    tag_names: FxHashMap<String, u32>,
    /// The enum that says which kind of comparison is wanted.
    pub(super) mode: Option<Type>,
}

pub(super) fn param_names(count: usize) -> Vec<String> {
    (0..count).map(|n| if n < 26 { char::from(b'A' + n as u8).into() } else { format!("T{n}") }).collect()
}

/// The scalar in the box, for a number or a character.
pub(super) fn boxed_scalar(head: Option<Head>) -> Option<Type> {
    match head? {
        Head::Builtin(Builtin::Char) => Some(Type::I8),
        Head::Builtin(Builtin::Int32) => Some(Type::I32),
        Head::Builtin(Builtin::Int | Builtin::Int64) => Some(Type::I64),
        Head::Builtin(Builtin::Float) => Some(Type::F64),
        _ => None,
    }
}

/// Whether a record has the form of `'a ref`, so that it needs no class.
fn is_cell(decl: &Decl<'_>) -> bool {
    matches!(decl.fields(), [field] if field.mutable && decl.params == [field.ty])
}

impl Emitter<'_> {
    /// Gives type parameters their positions.
    pub(super) fn number_params(&mut self, params: &[Ty], first: usize) {
        for (&param, position) in params.iter().zip(first as u32..) {
            self.types.types.insert(param, self.b.module().param_type(position));
        }
    }

    pub(super) fn ty(&mut self, ty: Ty) -> Type {
        let converted = self.convert(ty, 0);
        self.fill_decls();
        converted
    }

    pub(super) fn tys(&mut self, types: impl IntoIterator<Item = Ty>) -> Vec<Type> {
        types.into_iter().map(|ty| self.ty(ty)).collect()
    }

    /// The type with this head and these arguments.
    pub(super) fn applied_type(&mut self, head: Head, args: &[Type]) -> Type {
        let ty = self.assemble(head, args);
        self.fill_decls();
        ty
    }

    fn convert(&mut self, ty: Ty, depth: u32) -> Type {
        let ty = self.program.types.find(ty);
        if let Some(&known) = self.types.types.get(&ty) {
            return known;
        }
        // No value has a type that nothing determines, so any type will do.
        let View::App(head, args) = self.program.types.view(ty) else { return Type::UNIT };
        if depth > limits::TYPE_DEPTH || self.error.is_some() {
            return self.too_large();
        }
        let args: Vec<Type> = args.iter().map(|&arg| self.convert(arg, depth + 1)).collect();
        let converted = self.assemble(*head, &args);
        let converted = self.within_limits(converted);
        self.types.types.insert(ty, converted);
        converted
    }

    pub(super) fn within_limits(&mut self, ty: Type) -> Type {
        let extent = self.module().type_extent(ty);
        if extent.depth > limits::TYPE_DEPTH || extent.size > limits::TYPE_SIZE { self.too_large() } else { ty }
    }

    fn too_large(&mut self) -> Type {
        let (depth, size) = (limits::TYPE_DEPTH, limits::TYPE_SIZE);
        self.fail(format!("a type here is too large for the IR, which allows {depth} levels and {size} parts"));
        Type::UNIT
    }

    fn assemble(&mut self, head: Head, args: &[Type]) -> Type {
        let module = self.b.module();
        match head {
            Head::Arrow => module.fn_type(&args[..1], &args[1..]),
            Head::Tuple => module.box_type(module.tuple_type(args)),
            Head::Builtin(Builtin::Bool) => Type::BOOL,
            Head::Builtin(Builtin::String) => Type::STRING,
            Head::Builtin(Builtin::Bytes) => module.array_type(Type::I8),
            Head::Builtin(Builtin::Array) => module.array_type(args[0]),
            Head::Builtin(Builtin::Lazy) => module.lazy_type(args[0]),
            Head::Builtin(_) => boxed_scalar(Some(head)).map_or(Type::UNIT, |scalar| module.box_type(scalar)),
            Head::Declared(Con::EXN) => Type::DYN,
            Head::Declared(con) if is_cell(&self.program.types.decls[con]) => module.ref_type(args[0]),
            Head::Declared(con) => {
                let decl = self.decl(con);
                let named = self.module().named_type(decl, args);
                if self.program.types.decls[con].is_mutable() { named } else { self.module().box_type(named) }
            }
        }
    }

    /// The declaration of `con`. A new one is hollow at first, so that types may refer to one another.
    fn decl(&mut self, con: Con) -> ir::Decl {
        if let Some(&decl) = self.types.decls.get(&con) {
            return decl;
        }
        let source = &self.program.types.decls[con];
        let def = match source.def {
            Def::Record(_) if source.is_mutable() => TypeDef::Class { parent: None, fields: Vec::new() },
            Def::Record(_) => TypeDef::Struct(Vec::new()),
            Def::Variant(_) | Def::Alias(_) => TypeDef::Enum(Vec::new()),
        };
        let mut decl = TypeDecl::new(&source.name, def);
        (decl.type_params, decl.loc) = (param_names(source.params.len()), self.loc(source.pos));
        let decl = self.b.module_mut().add_decl(decl);
        self.number_params(&source.params, 0);
        self.types.decls.insert(con, decl);
        self.types.hollow.push((con, decl));
        decl
    }

    fn fill_decls(&mut self) {
        while let Some((con, decl)) = self.types.hollow.pop() {
            let source = &self.program.types.decls[con];
            let fields = source.fields().iter().map(|field| {
                let make = if field.mutable { ir::Field::mutable } else { ir::Field::new };
                make(field.name, self.convert(field.ty, 0))
            });
            let fields = fields.collect();
            let variants = source.constructors().iter().map(|constructor| {
                let args: Vec<Type> = constructor.args.iter().map(|&arg| self.convert(arg, 0)).collect();
                Variant::new(
                    match constructor.name {
                        "[]" => "Nil",
                        "::" => "Cons",
                        name => name,
                    },
                    &args,
                )
            });
            let variants = variants.collect();
            match &mut self.b.module_mut()[decl].def {
                TypeDef::Struct(hollow) | TypeDef::Class { fields: hollow, .. } => *hollow = fields,
                TypeDef::Enum(hollow) => *hollow = variants,
            }
        }
    }

    /// The case for a constructor. An exception is a tag of `dyn`, with its arguments in one flat tuple.
    pub(super) fn case(&mut self, con: Option<Con>, position: u32) -> Case {
        if con != Some(Con::EXN) {
            return Case::Variant(position);
        }
        if let Some(&tag) = self.types.tags.get(&position) {
            return Case::Tag(tag);
        }
        let exception = &self.program.types.decls[Con::EXN].constructors()[position as usize];
        let payload = match &self.tys(exception.args.iter().copied())[..] {
            [] => None,
            &[only] => Some(only),
            several => Some(self.module().tuple_type(several)),
        };
        // Linking merges the tags of one name, while exceptions of one name stay apart.
        let uses = self.types.tag_names.entry(exception.name.into()).or_default();
        *uses += 1;
        let name = if *uses == 1 { exception.name.into() } else { format!("{}.{uses}", exception.name) };
        let mut decl = TagDecl::new(name, payload);
        decl.loc = self.loc(exception.pos);
        Case::Tag(*self.types.tags.entry(position).or_insert(self.b.module_mut().add_tag(decl)))
    }

    /// Every match ends by throwing `Match_failure`, but the builder has dropped that code where it cannot run.
    pub(super) fn drop_unused_tags(&mut self) {
        let mut unused: FxHashSet<Case> = self.types.tags.values().map(|&tag| Case::Tag(tag)).collect();
        for body in self.b.module().functions().filter_map(|(_, function)| function.body.as_ref()) {
            for block in body.blocks().map(|block| &body[block]) {
                if let Terminator::Match { arms, .. } = &block.terminator {
                    arms.iter().for_each(|(case, _)| _ = unused.remove(case));
                }
                for inst in &block.insts {
                    if let Op::Make(case) = inst.op {
                        unused.remove(&case);
                    }
                }
            }
        }
        for &tag in self.types.tags.values().filter(|&&tag| unused.contains(&Case::Tag(tag))) {
            self.b.module_mut().remove_tag(tag);
        }
    }
}
