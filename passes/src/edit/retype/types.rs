//! The new type of each class.

use cranelift_entity::{EntityRef, SecondaryMap};
use groat_ir::{Case, Decl, Module, Type, TypeDecl, TypeDef, TypeKind, Variant, limits};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Alternative, Change, Plan, product};
use crate::analysis::Graph;
use crate::analysis::flow::{Class, Flow, Part};

/// A class with one alternative becomes its fields only if their type has at most this many nodes.
const LARGEST_UNNAMED: u32 = 24;

/// How a class whose type changes is represented.
#[derive(Clone)]
pub(super) enum Form {
    /// As before, around parts that have changed.
    Same,
    /// As its contents.
    Erased,
    /// As a box of its contents.
    Boxed,
    /// As the fields of its one alternative.
    Fields(Alternative),
    /// As an enum with these variants, in order.
    Enum(Vec<Alternative>),
}

impl Form {
    /// The variant that an alternative has become, if it has become one.
    pub(super) fn variant(&self, alternative: Alternative) -> Option<Case> {
        let Self::Enum(alternatives) = self else { return None };
        alternatives.binary_search(&alternative).ok().map(|position| Case::Variant(position as u32))
    }
}

/// The form and type of each class that changes.
pub(super) struct Types(SecondaryMap<Class, Option<(Form, Type)>>);

impl Types {
    /// Works out the types, and adds the declarations that they need.
    pub(super) fn new(module: &mut Module, flow: &Flow, plan: Plan) -> Self {
        let has_room = |class| {
            let extent = module.type_extent(flow.ty(class));
            extent.depth + LARGEST_UNNAMED <= limits::TYPE_DEPTH && extent.size <= limits::TYPE_SIZE / LARGEST_UNNAMED
        };
        let largest_unnamed = if flow.classes().all(has_room) { LARGEST_UNNAMED } else { 1 };
        let (types, decls, cycles) = (Self(SecondaryMap::new()), FxHashMap::default(), FxHashMap::default());
        let mut namer = Namer { module, flow, plan, types, decls, cycles, largest_unnamed };
        namer.name_all();
        namer.types
    }

    pub(super) fn get(&self, class: Class) -> Option<(&Form, Type)> {
        self.0[class].as_ref().map(|(form, ty)| (form, *ty))
    }

    /// The new type of a slot of `class` whose type was `old`.
    pub(super) fn of(&self, class: Class, old: Type) -> Type {
        self.get(class).map_or(old, |(_, ty)| ty)
    }

    pub(super) fn update(&self, ty: &mut Type, class: Class) {
        *ty = self.of(class, *ty);
    }
}

/// A part of a class on a cycle, in terms that are the same for every cycle of that shape.
#[derive(PartialEq, Eq, Hash)]
enum Link {
    Member(usize),
    Outside(Type),
}

/// For each member of a cycle: its old type, its change, and its parts.
type Cycle = Vec<(Type, Option<Change>, Vec<(Option<Part>, Link)>)>;

/// What a new declaration is made from: the old type, its change, and the types of the new fields.
type Derivation = (Type, Option<Change>, Vec<Type>);

struct Namer<'a> {
    module: &'a mut Module,
    flow: &'a Flow,
    plan: Plan,
    types: Types,
    /// The new structs and enums, so that classes which come out the same share one.
    decls: FxHashMap<Derivation, Decl>,
    /// The same for classes that contain one another: the members of the first cycle of each shape.
    cycles: FxHashMap<Cycle, Vec<Class>>,
    largest_unnamed: u32,
}

impl Namer<'_> {
    fn name_all(&mut self) {
        let flow = self.flow;
        let mut users = Graph::new(flow.bound());
        for class in flow.classes() {
            self.mentioned(class).into_iter().for_each(|(_, part)| users.add_edge(part.index(), class.index()));
        }
        let changes = users.reached(flow.classes().filter(|&class| self.plan[class].is_some()).map(Class::index));
        let mut graph = Graph::new(flow.bound());
        for class in flow.classes().filter(|class| changes[class.index()]) {
            // An enum that has to be declared anew drops the variants that are never built.
            if self.module.variants(flow.ty(class)).is_some() {
                self.plan[class] = Some(Change::close_cases(flow, class));
            }
            self.mentioned(class).into_iter().for_each(|(_, part)| graph.add_edge(class.index(), part.index()));
        }
        for component in graph.components().filter(|component| changes[component[0]]) {
            if graph.is_cyclic(&component) {
                self.name_cycle(component.into_iter().map(Class::new).collect());
            } else {
                self.name(Class::new(component[0]));
            }
        }
    }

    /// The classes whose types the new type of `class` mentions, in a canonical order.
    fn mentioned(&self, class: Class) -> Vec<(Option<Part>, Class)> {
        let mut parts = Vec::new();
        match &self.plan[class] {
            Some(Change::Close(alternatives)) => {
                alternatives
                    .iter()
                    .for_each(|&it| parts.extend(self.slots(class, it).into_iter().map(|slot| (None, slot.0))));
            }
            None if self.flow.ty(class) == Type::DYN => {}
            _ => {
                let is_built = |part| !matches!(part, Part::Payload(case, _) if !self.flow.is_built(class, case));
                parts.extend(
                    self.flow.parts(class).filter(|it| is_built(it.0)).map(|(part, class)| (Some(part), class)),
                );
                parts.sort_unstable();
            }
        }
        parts
    }

    /// The class and old type of each field or capture of an alternative.
    fn slots(&self, class: Class, alternative: Alternative) -> Vec<(Class, Type)> {
        match alternative {
            Alternative::Case(case) => {
                let fields = self.module.case_fields(self.flow.ty(class), case).into_iter().flatten();
                fields.enumerate().map(|(at, ty)| (self.flow.part(class, Part::Payload(case, at)), ty)).collect()
            }
            Alternative::Closure(func, captures) => {
                (0..captures).map(|at| (self.flow.param(func, at), self.module[func].params[at])).collect()
            }
        }
    }

    /// Gives `class` its type. Those of its parts are known, unless they lie on a cycle and need no declaration.
    fn name(&mut self, class: Class) {
        let unnamed = match self.plan[class].clone() {
            Some(Change::Close(alternatives)) => match alternatives[..] {
                [only] => {
                    let ty = product(self.module, &self.variant(class, only).fields);
                    (self.module.type_extent(ty).size <= self.largest_unnamed).then_some((Form::Fields(only), ty))
                }
                _ => None,
            },
            Some(change) => {
                let old = self.module.type_arguments(self.flow.ty(class))[0];
                let contents = self.part(class, Part::Contents, old);
                let erased = change == Change::Erase;
                Some(if erased { (Form::Erased, contents) } else { (Form::Boxed, self.module.box_type(contents)) })
            }
            None if self.is_declared(class) => None,
            None => Some((Form::Same, self.same_around_new_parts(class))),
        };
        self.types.0[class] = Some(unnamed.unwrap_or_else(|| {
            let decl = self.declaration(class);
            let key = self.derivation(class, &decl);
            let handle = *self.decls.entry(key).or_insert_with(|| self.module.add_decl(decl));
            (self.declared_form(class), self.module.named_type(handle, &[]))
        }));
    }

    fn derivation(&self, class: Class, decl: &TypeDecl) -> Derivation {
        let fields = match &decl.def {
            TypeDef::Enum(variants) => variants.iter().flat_map(|variant| &variant.fields).copied().collect(),
            TypeDef::Struct(fields) | TypeDef::Class { fields, .. } => fields.iter().map(|field| field.ty).collect(),
        };
        (self.flow.ty(class), self.plan[class].clone(), fields)
    }

    fn same_around_new_parts(&self, class: Class) -> Type {
        let old = self.flow.ty(class);
        let mut positions = 0..;
        self.module.map_type(old, |inner| {
            let at = positions.next().unwrap_or_default();
            let part = match self.module.kind(old) {
                TypeKind::Tuple(_) => Part::Field(at),
                TypeKind::Fn(params, _) => {
                    at.checked_sub(self.module.types(params).len()).map_or(Part::Param(at), Part::Result)
                }
                _ => Part::Contents,
            };
            self.part(class, part, inner)
        })
    }

    fn part(&self, class: Class, part: Part, old: Type) -> Type {
        self.types.of(self.flow.part(class, part), old)
    }

    /// Whether `class` gets a declaration when it lies on a cycle. Every cycle has such a class.
    fn is_declared(&self, class: Class) -> bool {
        matches!(self.plan[class], Some(Change::Close(_)))
            || matches!(self.module.kind(self.flow.ty(class)), TypeKind::Named(..))
    }

    fn declared_form(&self, class: Class) -> Form {
        match &self.plan[class] {
            Some(Change::Close(alternatives)) => Form::Enum(alternatives.clone()),
            _ => Form::Same,
        }
    }

    fn name_cycle(&mut self, mut members: Vec<Class>) {
        members.sort_by_key(|&class| self.module.type_extent(self.flow.ty(class)).depth);
        let (order, shape) = self.shape(&members);
        if let Some(twins) = self.cycles.get(&shape) {
            order.iter().zip(twins).for_each(|(&class, &twin)| self.types.0[class] = self.types.0[twin].clone());
            return;
        }
        self.cycles.insert(shape, order);
        let (declared, unnamed): (Vec<Class>, Vec<Class>) = members.iter().partition(|&&it| self.is_declared(it));
        let mut handles = Vec::new();
        for &class in &declared {
            let handle = self.module.add_decl(TypeDecl::new("", TypeDef::Struct(Vec::new())));
            self.types.0[class] = Some((self.declared_form(class), self.module.named_type(handle, &[])));
            handles.push(handle);
        }
        // The type of an unnamed class is deeper than those of its parts, so these come first.
        unnamed.into_iter().for_each(|class| self.name(class));
        for (class, handle) in declared.into_iter().zip(handles) {
            let decl = self.declaration(class);
            self.decls.insert(self.derivation(class, &decl), handle);
            self.module[handle] = decl;
        }
    }

    /// The members of a cycle in the order in which they are reached from the first, and their description.
    fn shape(&self, members: &[Class]) -> (Vec<Class>, Cycle) {
        let is_member = IndexSet::<Class, FxBuildHasher>::from_iter(members.iter().copied());
        let mut order = IndexSet::<Class, FxBuildHasher>::from_iter([members[0]]);
        let mut shape = Cycle::new();
        while let Some(&class) = order.get_index(shape.len()) {
            let link = |(part, to)| match is_member.contains(&to) {
                true => (part, Link::Member(order.insert_full(to).0)),
                false => (part, Link::Outside(self.types.of(to, self.flow.ty(to)))),
            };
            let links = self.mentioned(class).into_iter().map(link).collect();
            shape.push((self.flow.ty(class), self.plan[class].clone(), links));
        }
        (order.into_iter().collect(), shape)
    }

    fn declaration(&self, class: Class) -> TypeDecl {
        let mut decl = TypeDecl::new("Closure", TypeDef::Struct(Vec::new()));
        match self.module.kind(self.flow.ty(class)) {
            TypeKind::Named(old, _) => {
                let old = &self.module[old];
                // The name of an instance lists its type arguments, whose boxes may have gone.
                (decl.name, decl.loc) = (old.name.replace(".box.", "."), old.loc);
                if let TypeDef::Struct(fields) = &old.def {
                    let mut fields = fields.clone();
                    fields.iter_mut().enumerate().for_each(|(at, it)| it.ty = self.part(class, Part::Field(at), it.ty));
                    decl.def = TypeDef::Struct(fields);
                }
            }
            TypeKind::Dyn => decl.name = "Dyn".into(),
            _ => {}
        }
        if let Some(Change::Close(alternatives)) = &self.plan[class] {
            decl.def =
                TypeDef::Enum(alternatives.iter().map(|&alternative| self.variant(class, alternative)).collect());
        }
        decl
    }

    fn variant(&self, class: Class, alternative: Alternative) -> Variant {
        let slots = self.slots(class, alternative);
        let fields: Vec<Type> = slots.into_iter().map(|(slot, old)| self.types.of(slot, old)).collect();
        match alternative {
            Alternative::Case(case) => {
                Variant::new(self.module.case_name(self.flow.ty(class), case).unwrap_or_default(), &fields)
            }
            Alternative::Closure(func, 0) => Variant::new(&self.module[func].name, &[]),
            Alternative::Closure(func, _) => {
                Variant::new(&self.module[func].name, &[self.module.box_type(product(self.module, &fields))])
            }
        }
    }
}
