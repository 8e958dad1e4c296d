//! Finds the cells of a body, and what each use does with them.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use groat_ir::{
    Block, Body, CompareOp, Continuation, Func, Global, Inst, Literal, Loc, Local, Module, Op, Terminator, Type,
    TypeKind, Types, Value,
};
use smallvec::SmallVec;

use crate::analysis::{Place, direct_callee};

/// The most fields that a cell can have here, so that a set of them is one word.
pub(super) const MAX_FIELDS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell(u32);
entity_impl!(Cell, "cell");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Allocated(Loc),
    /// A parameter of a join, on the hope that every jump hands it a virtual cell of exactly its type.
    Joined,
    /// A parameter of the function.
    Received(usize),
    Loaded(Global),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Read(usize),
    Write(usize),
    /// Asks about its identity, class or length, or renames it by a cast.
    Inspect,
    /// Is one argument of a direct call, and no other.
    Pass {
        callee: Func,
        position: usize,
        tail: bool,
    },
    /// Is one argument of a jump, and no other.
    Move(Local),
    Escape(Escape),
}

/// Why a cell has to be on the heap.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Escape {
    Returned,
    Stored,
    Captured,
    Indexed,
    Merged,
    PassedTwice,
    PassedToUnknown,
    Cast,
    /// Handing its contents back would cost a tail call in a cycle.
    TailCall,
    TooWide,
    OverBudget,
    /// These two are limits of the search, and the cell escapes on some path anyway.
    TooOften,
    TooFar,
}

impl Escape {
    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Returned => "is returned",
            Self::Stored => "is stored in another value or a global",
            Self::Captured => "is captured by a closure or thunk",
            Self::Indexed => "is used as a whole, or at an index that is not a constant within its bounds",
            Self::Merged => "meets another reference at a join",
            Self::PassedTwice => "is passed twice to one call",
            Self::PassedToUnknown => "is passed to a closure or to foreign code",
            Self::Cast => "is tested for a class that cannot be known",
            Self::TailCall => "is written before a tail call that could not hand its contents back",
            Self::TooWide => "is passed to a call that uses too many of its fields; raise `unboxed-width`",
            Self::TooOften => "escapes at more places than the pass will allocate it at",
            Self::TooFar => "escapes on some path, in a function with too many cells to follow them all",
            Self::OverBudget => "is passed to a call whose copy would be too large; raise `clone-size` or `growth`",
        }
    }
}

pub(super) struct CellData {
    pub(super) local: Local,
    pub(super) block: Block,
    pub(super) origin: Origin,
    /// Empty for an array whose length is not known.
    pub(super) fields: Types,
    /// The results of its casts.
    pub(super) aliases: Vec<Local>,
    /// In the order of the body.
    pub(super) uses: Vec<(Place, Use)>,
}

impl CellData {
    /// Whether its class or length is known.
    fn is_exact(&self) -> bool {
        matches!(self.origin, Origin::Allocated(_) | Origin::Joined)
    }
}

#[derive(Default)]
pub(super) struct Cells {
    pub(super) all: PrimaryMap<Cell, CellData>,
    named: SecondaryMap<Local, Option<Cell>>,
}

impl Cells {
    /// Follows the cells of a body in normal form whose origin is `wanted`.
    pub(super) fn new(module: &Module, body: &Body, max_length: usize, wanted: impl Fn(Origin) -> bool) -> Self {
        let mut cells = Self::default();
        for block in body.blocks() {
            let define = |cells: &mut Self, local: Local, origin, fields: Option<Types>| {
                if let Some(fields) = fields.filter(|fields| fields.len() <= MAX_FIELDS && wanted(origin)) {
                    let data = CellData { local, block, origin, fields, aliases: Vec::new(), uses: Vec::new() };
                    cells.named[local] = Some(cells.all.push(data));
                }
            };
            for (position, &param) in body[block].params.iter().enumerate() {
                let fields = module.ref_fields(body[param].ty);
                if block == Block::ENTRY {
                    let array = matches!(module.kind(body[param].ty), TypeKind::Array(_)).then(Types::new);
                    define(&mut cells, param, Origin::Received(position), fields.or(array));
                } else {
                    define(&mut cells, param, Origin::Joined, fields);
                }
            }
            for (index, inst) in body[block].insts.iter().enumerate() {
                cells.note_inst(module, body, inst, Place { block, index });
                let Some(result) = inst.result.filter(|_| !inst.rec) else { continue };
                let (ty, allocated) = (body[result].ty, Origin::Allocated(inst.loc));
                let elements = |length: Option<usize>| {
                    Some(Types::from(vec![module.element_type(ty)?; length.filter(|&length| length <= max_length)?]))
                };
                match inst.op {
                    Op::New => define(&mut cells, result, allocated, module.ref_fields(ty)),
                    Op::ArrayOf => define(&mut cells, result, allocated, elements(Some(inst.args.len()))),
                    Op::NewArray => define(&mut cells, result, allocated, elements(as_index(module, inst.args[0]))),
                    Op::GetGlobal(global) => define(&mut cells, result, Origin::Loaded(global), module.ref_fields(ty)),
                    _ => {}
                }
            }
            cells.note_terminator(module, body, Place { block, index: body[block].insts.len() });
        }
        cells
    }

    /// The cell that an operand refers to.
    pub(super) fn of(&self, value: Value) -> Option<Cell> {
        self.named[value.local()?]
    }

    fn note_inst(&mut self, module: &Module, body: &Body, inst: &Inst, place: Place) {
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some(cell) = self.of(arg) else { continue };
            let data = &mut self.all[cell];
            let limit = if data.is_exact() { data.fields.len() } else { MAX_FIELDS };
            let index = || as_index(module, inst.args[1]).filter(|&index| index < limit);
            let indexed = Use::Escape(Escape::Indexed);
            let used = match (inst.op, position) {
                _ if inst.rec => Use::Escape(Escape::Stored),
                (Op::Get(field), 0) => Use::Read(field as usize),
                (Op::Set(field), 0) => Use::Write(field as usize),
                (Op::Load, 0) => index().map_or(indexed, Use::Read),
                (Op::Store, 0) => index().map_or(indexed, Use::Write),
                (Op::Compare(CompareOp::Eq | CompareOp::Ne), _) => Use::Inspect,
                (Op::Length | Op::InstanceOf(_), _) if data.is_exact() => Use::Inspect,
                (Op::Upcast | Op::Downcast, _) => match inst.result {
                    Some(result) if is_instance(module, body[data.local].ty, class_of(module, body[result].ty)) => {
                        data.aliases.push(result);
                        self.named[result] = Some(cell);
                        Use::Inspect
                    }
                    _ => Use::Escape(Escape::Cast),
                },
                (Op::InstanceOf(_), _) => Use::Escape(Escape::Cast),
                (Op::Length | Op::Freeze | Op::Copy, _) | (Op::Fill, 0) => indexed,
                (Op::Closure(_) | Op::Lazy(..), _) => Use::Escape(Escape::Captured),
                _ => Use::Escape(Escape::Stored),
            };
            data.uses.push((place, used));
        }
    }

    fn note_terminator(&mut self, module: &Module, body: &Body, place: Place) {
        let terminator = &body[place.block].terminator;
        let passed: SmallVec<[(usize, Cell); 4]> =
            terminator.operands().enumerate().filter_map(|(position, arg)| Some((position, self.of(arg)?))).collect();
        for (position, cell) in passed {
            let (used, twice) = match (terminator, direct_callee(terminator)) {
                (Terminator::Jump(edge), _) => (Use::Move(body[edge.block].params[position]), Escape::Merged),
                (Terminator::Call(call), Some(callee)) if module[callee].body.is_some() => {
                    (Use::Pass { callee, position, tail: call.continuation == Continuation::Tail }, Escape::PassedTwice)
                }
                (Terminator::Call(_), _) => (Use::Escape(Escape::PassedToUnknown), Escape::PassedToUnknown),
                _ => (Use::Escape(Escape::Returned), Escape::Returned),
            };
            match self.all[cell].uses.last_mut() {
                Some((last, used)) if *last == place => *used = Use::Escape(twice),
                _ => self.all[cell].uses.push((place, used)),
            }
        }
    }
}

/// The value of a constant length or index, unless it is negative.
pub(super) fn as_index(module: &Module, value: Value) -> Option<usize> {
    match module.as_literal(value)? {
        Literal::Int(_, index) => index.try_into().ok(),
        _ => None,
    }
}

fn class_of(module: &Module, ty: Type) -> Option<groat_ir::Decl> {
    match module.kind(ty) {
        TypeKind::Object(class, _) => Some(class),
        _ => None,
    }
}

/// Whether every object of type `ty` is of `class`.
pub(super) fn is_instance(module: &Module, ty: Type, class: Option<groat_ir::Decl>) -> bool {
    class_of(module, ty).is_some_and(|own| module.ancestry(own).any(|ancestor| Some(ancestor) == class))
}
