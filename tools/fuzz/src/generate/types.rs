//! Random types and declarations.
//!
//! Every type has a finite value: a declaration mentions itself only in a later variant, or inside an `Option`.

use groat_ir::{Decl, Field, Module, TagDecl, Type, TypeDecl, TypeDef, TypeKind, Variant};

use super::Generator;

const SCALARS: &[(u32, Type)] = &[
    (30, Type::I64),
    (10, Type::F64),
    (4, Type::BOOL),
    (4, Type::I32),
    (4, Type::I8),
    (2, Type::I16),
    (2, Type::F32),
    (1, Type::PTR),
];

/// The size past which a type is not used as a part of another.
const PART_SIZE: u32 = 7;

impl Generator {
    pub(super) fn declare_types(&mut self) {
        let boxed = self.module().box_type(Type::I64);
        self.palette.extend([Type::I64, boxed]);
        for _ in 0..self.random.usize(2..8) {
            let declare = self.weighted(&[
                (8, Self::add_compound as fn(&mut Self)),
                (3, Self::declare_enum),
                (2, Self::declare_struct),
                (1, Self::declare_family),
                (2, Self::declare_tags),
            ]);
            declare(self);
        }
    }

    fn add_compound(&mut self) {
        let ty = self.compound_type(0);
        self.palette.push(ty);
    }

    /// A type from the palette, or now and then a new one, in an item with this many type parameters.
    pub(super) fn some_type(&mut self, type_params: u32) -> Type {
        match self.random.u32(..100) {
            0..45 if type_params > 0 => match self.random.bool() {
                true => self.b.module().param_type(self.random.u32(..type_params)),
                false => self.compound_type(type_params),
            },
            45..53 => self.compound_type(type_params),
            53..63 => self.weighted(SCALARS),
            _ => self.palette[self.random.usize(..self.palette.len())],
        }
    }

    pub(super) fn some_types(&mut self, counts: &[usize], type_params: u32) -> Vec<Type> {
        (0..self.pick(counts)).map(|_| self.some_type(type_params)).collect()
    }

    /// A type that is small enough to build on.
    pub(super) fn part_type(&mut self, type_params: u32) -> Type {
        let ty = match self.random.u32(..10) {
            0..5 if type_params > 0 => self.b.module().param_type(self.random.u32(..type_params)),
            0..2 => self.weighted(SCALARS),
            2 => {
                let scalar = self.weighted(SCALARS);
                self.module().box_type(scalar)
            }
            _ => self.palette[self.random.usize(..self.palette.len())],
        };
        if self.module().type_extent(ty).size > PART_SIZE { Type::I64 } else { ty }
    }

    fn part_types(&mut self, counts: &[usize], type_params: u32) -> Vec<Type> {
        (0..self.pick(counts)).map(|_| self.part_type(type_params)).collect()
    }

    fn compound_type(&mut self, type_params: u32) -> Type {
        type Wrap = fn(&Module, Type) -> Type;
        let part = self.part_type(type_params);
        let ty = match self.weighted(&[(8, 0), (3, 1), (3, 2), (4, 3), (1, 4)]) {
            0 => {
                let wrap = self.weighted(&[
                    (4, Module::box_type as Wrap),
                    (3, Module::ref_type),
                    (4, Module::array_type),
                    (1, Module::slice_type),
                    (4, Module::lazy_type),
                ]);
                return wrap(self.module(), part);
            }
            1 => {
                let fields = self.part_types(&[0, 1, 2, 2, 2, 2, 3, 3, 5, 14], type_params);
                self.module().tuple_type(&fields)
            }
            2 => {
                let decl = self.decls[self.random.usize(..self.decls.len())];
                self.instantiate(decl, type_params)
            }
            3 => {
                let params = self.part_types(&[0, 1, 1, 1, 2, 3], type_params);
                let results = self.part_types(&[0, 1, 1, 1, 1, 1, 1, 2], type_params);
                return self.module().fn_type(&params, &results);
            }
            _ => {
                let [first, second] = [(); 2].map(|()| self.part_type(type_params));
                let inner = self.module().fn_type(&[second], &[part]);
                return self.module().fn_type(&[first], &[inner]);
            }
        };
        self.maybe_boxed(ty)
    }

    fn maybe_boxed(&mut self, ty: Type) -> Type {
        if self.chance(45) { self.module().box_type(ty) } else { ty }
    }

    fn instantiate(&mut self, decl: Decl, type_params: u32) -> Type {
        let arguments = self.part_types(&[self.module()[decl].type_params.len()], type_params);
        self.module().named_type(decl, &arguments)
    }

    pub(super) fn own_type_arguments(&self, type_params: u32) -> Vec<Type> {
        (0..type_params).map(|position| self.module().param_type(position)).collect()
    }

    /// A declaration that is yet to be filled in, and its type as seen from inside.
    fn open_decl(&mut self, prefix: &str, def: TypeDef, type_params: u32) -> (Decl, Type) {
        let mut decl = TypeDecl::new(self.name(prefix), def);
        decl.type_params = type_param_names(type_params);
        let decl = self.b.module_mut().add_decl(decl);
        (decl, self.module().named_type(decl, &self.own_type_arguments(type_params)))
    }

    fn close_decl(&mut self, decl: Decl, def: TypeDef) {
        self.b.module_mut()[decl].def = def;
        self.decls.push(decl);
        let ty = self.instantiate(decl, 0);
        let ty = self.maybe_boxed(ty);
        self.palette.push(ty);
    }

    fn indirection(&mut self, ty: Type) -> Type {
        let module = self.b.module();
        let options = [
            (12, module.box_type(ty)),
            (2, module.lazy_type(ty)),
            (2, module.ref_type(ty)),
            (1, module.array_type(ty)),
            (1, module.fn_type(&[], &[ty])),
            (1, module.box_type(module.tuple_type(&[Type::I64, ty]))),
        ];
        self.weighted(&options)
    }

    fn option(&self, ty: Type) -> Type {
        self.module().named_type(self.decls[0], &[ty])
    }

    fn declare_enum(&mut self) {
        let (type_params, recursive) = (self.pick(&[0, 0, 0, 1, 2]), self.chance(45));
        let (decl, own) = self.open_decl("Enum", TypeDef::Enum(Vec::new()), type_params);
        let variants = (0..self.pick(&[1, 2, 2, 2, 3, 3, 4, 6, 10])).map(|position| {
            let mut fields = self.part_types(&[0, 0, 1, 1, 1, 2, 3], type_params);
            for _ in 0..if recursive && position > 0 { self.pick(&[0, 1, 1, 2]) } else { 0 } {
                fields.insert(self.random.usize(..=fields.len()), self.indirection(own));
            }
            Variant::new(format!("V{position}"), &fields)
        });
        let def = TypeDef::Enum(variants.collect());
        self.close_decl(decl, def);
    }

    fn declare_struct(&mut self) {
        let type_params = self.pick(&[0, 0, 1]);
        let (decl, own) = self.open_decl("Struct", TypeDef::Struct(Vec::new()), type_params);
        let mut types = self.part_types(&[0, 1, 2, 2, 3, 3, 4, 7], type_params);
        if self.chance(15) {
            let link = self.indirection(own);
            types.push(self.option(link));
        }
        let fields = types.into_iter().map(|ty| Field::new(self.name("f"), ty)).collect();
        self.close_decl(decl, TypeDef::Struct(fields));
    }

    /// A class and its descendants. The root may have a method, directly or in a table, and a link to another object.
    fn declare_family(&mut self) {
        let type_params = self.pick(&[0, 0, 0, 1]);
        let mut family: Vec<Decl> = Vec::new();
        for _ in 0..self.random.usize(1..5) {
            let parent = self.pick_from(family.clone());
            let (class, own) = self.open_decl("Class", TypeDef::Class { parent, fields: Vec::new() }, type_params);
            let mut types = self.part_types(&[0, 1, 1, 2, 3], type_params);
            if parent.is_none() && self.chance(60) {
                let [param, result] = [(); 2].map(|()| self.part_type(type_params));
                let method = self.module().fn_type(&[own, param], &[result]);
                types.push(self.maybe_boxed(method));
            }
            if self.chance(20) {
                types.push(self.option(own));
            }
            let field =
                |ty| if self.chance(55) { Field::mutable(self.name("f"), ty) } else { Field::new(self.name("f"), ty) };
            let fields = types.into_iter().map(field).collect();
            self.b.module_mut()[class].def = TypeDef::Class { parent, fields };
            family.push(class);
        }
        self.decls.extend(&family);
        let root = self.instantiate(family[0], 0);
        self.palette.extend([root, root]);
    }

    fn declare_tags(&mut self) {
        self.palette.push(Type::DYN);
        for _ in 0..self.pick(&[0, 0, 1, 1, 2, 3, 9]) {
            let payload = self.chance(85).then(|| self.some_type(0));
            let tag = TagDecl::new(self.name("Tag"), payload);
            self.tags.push(self.b.module_mut().add_tag(tag));
        }
    }

    /// The type of a random class that descends from that of `ty`, or is it.
    pub(super) fn descendant(&mut self, ty: Type, class: Decl) -> (Decl, Type) {
        let descends = |&decl: &Decl| self.module().ancestry(decl).any(|ancestor| ancestor == class);
        let chosen = self.pick_from(self.decls.iter().copied().filter(descends).collect()).unwrap_or(class);
        (chosen, self.module().named_type(chosen, &self.module().type_arguments(ty)))
    }

    pub(super) fn kind(&self, ty: Type) -> TypeKind {
        self.module().kind(ty)
    }

    pub(super) fn is_generic(&self, ty: Type) -> bool {
        self.module().type_extent(ty).generic
    }

    pub(super) fn is_sum(&self, ty: Type) -> bool {
        ty == Type::DYN || self.module().variants(ty).is_some()
    }

    /// Whether `pattern` becomes `ty` with `arguments`, which are filled in on the way.
    pub(super) fn unify(&self, pattern: Type, ty: Type, arguments: &mut [Option<Type>]) -> bool {
        let module = self.module();
        match module.kind(pattern) {
            _ if !self.is_generic(pattern) => pattern == ty,
            TypeKind::Param(position) => {
                module.type_extent(ty).size <= PART_SIZE && *arguments[position as usize].get_or_insert(ty) == ty
            }
            _ => {
                let outline = |ty| module.map_type(ty, |_| Type::UNIT);
                let mut parts = module.type_arguments(pattern).into_iter().zip(module.type_arguments(ty));
                outline(pattern) == outline(ty) && parts.all(|(pattern, ty)| self.unify(pattern, ty, arguments))
            }
        }
    }
}

pub(super) fn type_param_names(count: u32) -> Vec<String> {
    (0..count).map(|position| format!("T{position}")).collect()
}
