//! Where the scalars of each kind of object lie in memory.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use cranelift_entity::SecondaryMap;
use groat_ir::{self as ir, Case, Decl, Module, Tag, Type, TypeDef, TypeKind};

use super::emit::{NULL, TRUE, bits};
use super::shape::{Keys, SMALL_KEYS};
use super::{Job, Lowering};
use crate::lowered::{Aliasing, ObjectKind, Region, RegionData, Scalar, Value};

/// A kind of object. Two different ones never share memory, apart from thunks and the inherited fields of classes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Container {
    /// A cell that holds all the scalars of a value: a box of anything but an enum, or what a handle points to.
    Cell(Type),
    /// A box of an enum in a variant.
    Variant(Type, u32),
    /// What a `ref` of this type points to.
    Ref(Type),
    /// One element of an array or slice of this type.
    Element(Type),
    /// A closure over a function's first so many parameters.
    Closure(ir::Func, usize),
    /// A thunk that has yet to call this function.
    Thunk(ir::Func),
    /// A thunk that has its value, of this type.
    Ready(Type),
    /// The cell of a `dyn`.
    Payload(Tag),
    Global(ir::Global),
    /// The exception that is being thrown.
    Exception,
}

/// A word that many kinds of object start with, or that has a region to itself.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Word {
    Length,
    Class,
    Variant,
    Tag,
    Code,
    /// Null once a thunk has its value, 1 while it runs, and otherwise the function that forces it.
    State,
    /// The rest of a thunk: first its captures, then its value or its exception.
    Thunk,
    Written,
    Thrown,
    /// A result that is returned in static data.
    Result,
    Runtime,
    /// The cursor or the limit of a run of free objects.
    Run,
    /// A slot of the root stack.
    Root,
    /// The address after the last slot that is in use.
    Top,
    Foreign(Scalar),
}

/// Where one scalar lies. The region's type may be wider than the scalar's.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) offset: u32,
    pub(super) region: Region,
    pub(super) scalar: Scalar,
}

/// The layout of a [`Container`].
#[derive(Clone)]
pub(super) struct Record {
    /// What is stored at offset 0, if not a field.
    pub(super) header: Option<(Word, Value)>,
    pub(super) slots: Vec<Placement>,
    /// The slots of each field.
    pub(super) fields: Vec<Range<usize>>,
    /// Its size, without padding at the end.
    pub(super) bytes: u32,
    pub(super) kind: ObjectKind,
    /// What is added to its address to give the pointer.
    pub(super) low_bits: u32,
}

impl Record {
    fn new(header: Option<(Word, Value)>) -> Self {
        let bytes = header.map_or(0, |(word, _)| word.region().scalar.bytes());
        Self { header, slots: Vec::new(), fields: Vec::new(), bytes, kind: ObjectKind::Plain, low_bits: 0 }
    }

    /// The distance between two in a row.
    pub(super) fn stride(&self) -> u32 {
        self.bytes.next_multiple_of(self.slots.iter().map(|slot| slot.scalar.bytes()).max().unwrap_or(1))
    }
}

impl Word {
    fn region(self) -> RegionData {
        use Aliasing::*;
        let (name, scalar, aliasing) = match self {
            Self::Length => ("length", Scalar::I64, Immutable),
            Self::Class => ("class", Scalar::I32, Immutable),
            Self::Variant => ("variant", Scalar::I32, Immutable),
            Self::Tag => ("tag", Scalar::I32, Immutable),
            Self::Code => ("code", Scalar::Ptr, Immutable),
            Self::State => ("state", Scalar::Ptr, Mutable),
            Self::Thunk => ("thunk", Scalar::Ptr, Mutable),
            Self::Written => ("written", Scalar::Bool, Mutable),
            Self::Thrown => ("thrown", Scalar::Bool, Mutable),
            Self::Result => ("result", Scalar::Ptr, Mutable),
            Self::Runtime => ("runtime", Scalar::I64, Mutable),
            Self::Run => ("run", Scalar::I64, Mutable),
            Self::Root => ("root", Scalar::Ptr, Mutable),
            Self::Top => ("top", Scalar::Ptr, Mutable),
            Self::Foreign(scalar) => {
                return RegionData { name: format!("foreign_{scalar}").into(), scalar, aliasing: Any };
            }
        };
        RegionData { name: name.into(), scalar, aliasing }
    }
}

/// Where a box of an enum keeps its key. Each variant's object has only that variant's fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Boxing {
    /// The pointer is the key: one variant is an address, and those without fields are small numbers.
    Pointer,
    /// The three low bits of the pointer. A variant without fields is those bits alone.
    LowBits,
    /// A number at the start of the object. A variant without fields is a static object.
    Header,
}

/// Numbers the classes so that each one's descendants follow it. A class that has no relatives gets no numbers.
pub(super) fn number_classes(module: &Module) -> SecondaryMap<Decl, Range<u32>> {
    let mut children = SecondaryMap::<Decl, Vec<Decl>>::new();
    let mut work = Vec::new();
    for (class, decl) in module.decls() {
        match decl.def {
            TypeDef::Class { parent: Some(parent), .. } => children[parent].push(class),
            TypeDef::Class { parent: None, .. } => work.push((class, false)),
            TypeDef::Struct(_) | TypeDef::Enum(_) => {}
        }
    }
    work.retain(|&(root, _)| !children[root].is_empty());
    let (mut numbers, mut next) = (SecondaryMap::<Decl, Range<u32>>::new(), 0);
    while let Some((class, leaving)) = work.pop() {
        if leaving {
            numbers[class].end = next;
        } else {
            numbers[class].start = next;
            next += 1;
            work.push((class, true));
            work.extend(children[class].iter().rev().map(|&child| (child, false)));
        }
    }
    numbers
}

/// A field to be laid out: its name, its type, and whether it is written after it has been initialized.
type Member = (String, Type, bool);

impl Lowering<'_> {
    pub(super) fn region(&mut self, word: Word) -> Region {
        *self.words.entry(word).or_insert_with(|| self.program.regions.push(word.region()))
    }

    pub(super) fn boxing(&mut self, ty: Type) -> Rc<(Boxing, Keys)> {
        let shape = self.shapes.of(ty);
        let choose = || {
            let count = shape.variants.len();
            let filled: Vec<u32> = (0..count as u32).filter(|&v| !shape.variants[v as usize].is_empty()).collect();
            Rc::new(match filled[..] {
                [] | [_] if count as u64 <= SMALL_KEYS => {
                    (Boxing::Pointer, Keys::numbered(count, 0, filled.first().copied()))
                }
                _ if count <= 8 => (Boxing::LowBits, Keys::numbered(count, 0, None)),
                _ => (Boxing::Header, Keys::numbered(count, 0, None)),
            })
        };
        self.boxings.entry(ty).or_insert_with(choose).clone()
    }

    pub(super) fn record(&mut self, place: Container) -> Rc<Record> {
        if let Some(record) = self.records.get(&place) {
            return record.clone();
        }
        let record = Rc::new(self.lay_out(place));
        self.records.insert(place, record.clone());
        record
    }

    fn lay_out(&mut self, place: Container) -> Record {
        let module = self.module;
        let numbered = |owner: &str, types: &[Type]| -> Vec<Member> {
            types.iter().enumerate().map(|(position, &ty)| (format!("{owner}_{position}"), ty, false)).collect()
        };
        let named = |owner: &str, ty, mutable| vec![(format!("{owner}_{}", short_name(module, ty)), ty, mutable)];
        let (mut header, mut low_bits) = (None, 0);
        let members = match place {
            Container::Cell(ty) => match (module.kind(ty), module.product_fields(ty)) {
                (TypeKind::Named(decl, _), Some(types)) => {
                    let names = module.declared_fields(decl).into_iter().map(|field| &field.name);
                    names.zip(types).map(|(name, ty)| (format!("{}_{name}", module[decl].name), ty, false)).collect()
                }
                _ => named("box", ty, false),
            },
            Container::Variant(ty, variant) => {
                match self.boxing(ty).0 {
                    Boxing::Pointer => {}
                    Boxing::LowBits => low_bits = variant,
                    Boxing::Header => header = Some((Word::Variant, bits(Scalar::I32, variant.into()))),
                }
                let case = Case::Variant(variant);
                numbered(
                    module.case_name(ty, case).unwrap_or_default(),
                    &module.case_fields(ty, case).unwrap_or_default(),
                )
            }
            Container::Ref(ty) => match module.kind(ty) {
                TypeKind::Object(class, arguments) => return self.lay_out_class(class, arguments),
                _ => named("ref", module.type_arguments(ty)[0], true),
            },
            Container::Element(ty) => {
                let is_array = matches!(module.kind(ty), TypeKind::Array(_));
                named(short_name(module, ty), module.type_arguments(ty)[0], is_array)
            }
            Container::Closure(func, captures) => {
                header = Some((Word::Code, Value::Func(self.declare(Job::Closure(func, captures)))));
                numbered(&module[func].name, &module[func].params[..captures])
            }
            Container::Thunk(func) => {
                let code = Value::Func(self.declare(Job::Thunk(func)));
                let record = self.lay_out_thunk(code, &module[func].params);
                let outcome = self.shapes.scalars(&module[func].results).len().max(1) as u32;
                return Record { bytes: record.bytes.max(8 + 8 * outcome), kind: ObjectKind::Mutable, ..record };
            }
            Container::Ready(ty) => return self.lay_out_thunk(NULL, &[ty]),
            Container::Payload(tag) => {
                (header, low_bits) = self.cell_marks(tag);
                numbered(&module[tag].name, module[tag].payload.as_slice())
            }
            Container::Global(global) => {
                header = module[global].initial.is_none().then_some((Word::Written, TRUE));
                vec![(module[global].name.clone(), module[global].ty, true)]
            }
            Container::Exception => {
                header = Some((Word::Thrown, TRUE));
                vec![("exception".into(), Type::DYN, true)]
            }
        };
        self.extend_record(Record { low_bits, ..Record::new(header) }, members)
    }

    /// An object starts with the layout of its parent, so that an upcast is free.
    fn lay_out_class(&mut self, class: Decl, arguments: ir::TypeList) -> Record {
        let module = self.module;
        let place = |class| Container::Ref(module.ty(TypeKind::Object(class, arguments)));
        let mut ancestors = module.ancestry(class).peekable();
        let unknown: Vec<Decl> =
            std::iter::from_fn(|| ancestors.next_if(|&class| !self.records.contains_key(&place(class)))).collect();
        let mut record = ancestors.next().map(|parent| Record::clone(&self.records[&place(parent)]));
        for class in unknown.into_iter().rev() {
            let numbers = &self.classes[class];
            let header = (!numbers.is_empty()).then(|| (Word::Class, bits(Scalar::I32, numbers.start.into())));
            let TypeDef::Class { fields, .. } = &module[class].def else { continue };
            let member = |field: &ir::Field| {
                (
                    format!("{}_{}", module[class].name, field.name),
                    module.substitute(field.ty, arguments),
                    field.mutable,
                )
            };
            let inherited = Record { header, ..record.unwrap_or_else(|| Record::new(header)) };
            let own = self.extend_record(inherited, fields.iter().map(member).collect());
            self.records.insert(place(class), Rc::new(own.clone()));
            record = Some(own);
        }
        record.unwrap_or_else(|| Record::new(None))
    }

    /// A thunk's value overwrites its captures, so both take whole words of one region.
    fn lay_out_thunk(&mut self, state: Value, types: &[Type]) -> Record {
        let (mut record, region) = (Record::new(Some((Word::State, state))), self.region(Word::Thunk));
        for &ty in types {
            for part in &self.shapes.of(ty).parts {
                record.slots.push(Placement { offset: record.bytes, region, scalar: part.scalar });
                record.bytes += 8;
                if part.traced {
                    record.kind = ObjectKind::Frozen;
                }
            }
        }
        record
    }

    /// Adds fields, with the widest scalars first. Narrow ones also fill the gap up to the next whole word.
    fn extend_record(&mut self, mut record: Record, members: Vec<Member>) -> Record {
        let inherited = record.slots.len();
        for (name, ty, mutable) in members {
            let (start, name) = (record.slots.len(), std::sync::Arc::<str>::from(name));
            let (aliasing, kind) = if mutable {
                (Aliasing::Mutable, ObjectKind::Mutable)
            } else {
                (Aliasing::Immutable, ObjectKind::Frozen)
            };
            for part in &self.shapes.of(ty).parts {
                let region =
                    self.program.regions.push(RegionData { name: name.clone(), scalar: part.scalar, aliasing });
                record.slots.push(Placement { offset: 0, region, scalar: part.scalar });
                record.kind = record.kind.max(if part.traced { kind } else { ObjectKind::Plain });
            }
            record.fields.push(start..record.slots.len());
        }
        let mut order: Vec<&mut Placement> = record.slots[inherited..].iter_mut().collect();
        order.sort_by_key(|slot| Reverse(slot.scalar.bytes()));
        let mut gap = record.bytes..record.bytes.next_multiple_of(8);
        let mut end = gap.end;
        for slot in order {
            let size = slot.scalar.bytes();
            let next = if gap.start.next_multiple_of(size) + size <= gap.end { &mut gap.start } else { &mut end };
            slot.offset = next.next_multiple_of(size);
            *next = slot.offset + size;
            record.bytes = record.bytes.max(*next);
        }
        record
    }
}

/// A word for a type, to name things by.
pub(super) fn short_name(module: &Module, ty: Type) -> &str {
    use TypeKind::*;
    #[deny(clippy::wildcard_enum_match_arm)]
    match module.kind(ty) {
        Bool => "bool",
        Int(width) => ["i8", "i16", "i32", "i64"][width as usize],
        Float(width) => ["f32", "f64"][width as usize],
        Ptr | GcPtr => "ptr",
        Dyn => "dyn",
        Tuple(_) => "tuple",
        Named(decl, _) | Object(decl, _) => &module[decl].name,
        Box(_) => "box",
        Ref(_) => "ref",
        Array(_) => "array",
        Slice(_) => "slice",
        Lazy(_) => "lazy",
        Fn(..) => "fn",
        Param(_) => "parameter",
        _ => unreachable!("Groat's crates have one version"),
    }
}
