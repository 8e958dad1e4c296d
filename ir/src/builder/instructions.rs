//! The builder's instructions: three general methods, shorthands for the frequent operations, and `rec` groups.

use super::{Builder, Built, Cursor, Group, Operand, Operands, fail};
use crate::{BinaryOp, Case, CompareOp, ConvertOp, Inst, Instance, Op, Tag, Type, UnaryOp, Value, Values};

impl Builder {
    /// Any operation that has a result whose type follows from the operands.
    #[track_caller]
    pub fn op(&mut self, op: Op, operands: impl Operands) -> Value {
        self.give(|cursor| cursor.computed(op, operands, None))
    }

    /// Any operation, with the type of its result stated. Conversions, casts, structs, enums, objects, empty
    /// sequences and foreign loads need that.
    #[track_caller]
    pub fn op_as(&mut self, op: Op, ty: Type, operands: impl Operands) -> Value {
        self.give(|cursor| cursor.computed(op, operands, Some(ty)))
    }

    /// Any operation, for its effect alone: a store or a print, say.
    #[track_caller]
    pub fn effect(&mut self, op: Op, operands: impl Operands) {
        self.at(|cursor| cursor.inst(op, operands, None));
    }

    /// [`Op::Unary`].
    #[track_caller]
    pub fn unary(&mut self, op: UnaryOp, x: impl Operand) -> Value {
        self.op(Op::Unary(op), (x,))
    }

    /// [`Op::Binary`].
    #[track_caller]
    pub fn binary(&mut self, op: BinaryOp, x: impl Operand, y: impl Operand) -> Value {
        self.op(Op::Binary(op), (x, y))
    }

    /// [`Op::Compare`].
    #[track_caller]
    pub fn compare(&mut self, op: CompareOp, x: impl Operand, y: impl Operand) -> Value {
        self.op(Op::Compare(op), (x, y))
    }

    /// [`Op::Convert`].
    #[track_caller]
    pub fn convert(&mut self, op: ConvertOp, to: Type, x: impl Operand) -> Value {
        self.op_as(Op::Convert(op), to, (x,))
    }

    /// [`Op::Box`].
    #[track_caller]
    pub fn boxed(&mut self, contents: impl Operand) -> Value {
        self.op(Op::Box, (contents,))
    }

    /// [`Op::Unbox`].
    #[track_caller]
    pub fn unbox(&mut self, cell: impl Operand) -> Value {
        self.op(Op::Unbox, (cell,))
    }

    /// The tuple of `fields`.
    #[track_caller]
    pub fn tuple(&mut self, fields: impl Operands) -> Value {
        self.op(Op::Pack, fields)
    }

    /// [`Op::Field`].
    #[track_caller]
    pub fn field(&mut self, product: impl Operand, position: u32) -> Value {
        self.op(Op::Field(position), (product,))
    }

    /// The variant at a position of the enum `ty`.
    #[track_caller]
    pub fn variant(&mut self, ty: Type, position: u32, fields: impl Operands) -> Value {
        self.op_as(Op::Make(Case::Variant(position)), ty, fields)
    }

    /// A `dyn` with a tag, and the tag's payload if it has one.
    #[track_caller]
    pub fn wrap(&mut self, tag: Tag, payload: impl Operands) -> Value {
        self.op(Op::Make(Case::Tag(tag)), payload)
    }

    /// The payload of a `dyn`, which traps unless it has the tag.
    #[track_caller]
    pub fn unwrap(&mut self, tag: Tag, value: impl Operand) -> Value {
        self.op(Op::Unwrap(Case::Tag(tag), 0), (value,))
    }

    /// A new mutable cell, whose contents are its field 0.
    #[track_caller]
    pub fn cell(&mut self, contents: impl Operand) -> Value {
        self.op(Op::New, (contents,))
    }

    /// [`Op::Get`].
    #[track_caller]
    pub fn get(&mut self, reference: impl Operand, position: u32) -> Value {
        self.op(Op::Get(position), (reference,))
    }

    /// [`Op::Set`].
    #[track_caller]
    pub fn set(&mut self, reference: impl Operand, position: u32, value: impl Operand) {
        self.effect(Op::Set(position), (reference, value));
    }

    /// [`Op::Closure`].
    #[track_caller]
    pub fn closure(&mut self, function: impl Into<Instance>, captures: impl Operands) -> Value {
        self.op(Op::Closure(function.into()), captures)
    }

    /// Starts a `rec` group, and gives a stand-in of each type for a member that is yet to be built.
    ///
    /// Until [`end_rec`](Builder::end_rec), only what [may be a member](Inst::rec) can be built in this function.
    #[track_caller]
    pub fn begin_rec(&mut self, types: &[Type]) -> Values {
        let stand_ins = self.at(|cursor| {
            let block = cursor.open_block()?;
            if cursor.draft.group.is_some() {
                return fail("`rec` groups do not nest");
            }
            let stand_ins: Vec<_> = types.iter().map(|&ty| cursor.local(ty)).collect();
            let values = stand_ins.iter().map(|&local| local.into()).collect();
            cursor.draft.group = Some(Group { stand_ins, start: cursor.draft.body[block].insts.len() });
            Ok(values)
        });
        stand_ins.unwrap_or_else(|| Values::from(vec![self.poison(); types.len()]))
    }

    /// Ends a `rec` group by saying which member each stand-in is. The stand-ins stay usable.
    #[track_caller]
    pub fn end_rec(&mut self, members: impl Operands) {
        self.at(|cursor| {
            let Some(group) = cursor.draft.group.take() else { return fail("no `rec` group has been begun") };
            let members = cursor.operands(members)?;
            let expected: Vec<_> = group.stand_ins.iter().map(|&local| cursor.type_of(local.into())).collect();
            cursor.check("member", &expected, &members)?;
            let draft = &mut *cursor.draft;
            // Locals are numbered as they are made, so these are sorted.
            let insts = &draft.body[draft.current].insts[group.start..];
            let built = |member: &Value| insts.binary_search_by_key(&member.local(), |inst| inst.result).is_ok();
            if !members.iter().all(built) {
                return fail("a member must be built inside its `rec` group");
            }
            draft.aliases.extend(group.stand_ins.into_iter().zip(members));
            Ok(())
        });
    }
}

impl Cursor<'_> {
    fn computed(&mut self, op: Op, operands: impl Operands, wanted: Option<Type>) -> Built<Value> {
        self.inst(op, operands, wanted)?.map_or_else(|| fail("this operation has no result; use `effect`"), Ok)
    }

    fn inst(&mut self, op: Op, operands: impl Operands, wanted: Option<Type>) -> Built<Option<Value>> {
        let (block, args) = (self.open_block()?, self.operands(operands)?);
        let rec = self.draft.group.is_some();
        if rec && !op.is_cell() && !matches!(op, Op::Pack | Op::Make(_) | Op::Upcast) {
            return fail("this operation cannot be in a `rec` group");
        }
        let ty = self.typing().result(op, &self.types_of(&args), wanted)?;
        let result = ty.map(|ty| self.local(ty));
        self.draft.body[block].insts.push(Inst { rec, ..Inst::new(op, args, result, self.loc) });
        Ok(result.map(Value::Local))
    }
}
