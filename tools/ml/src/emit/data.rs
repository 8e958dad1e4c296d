//! Building data, and taking it apart.

use groat_ir::{self as ir, Case, ConstKind, Op, Type, TypeKind, Value};

use super::Emitter;
use crate::syntax::ast::Literal;
use crate::typed::{Con, Shape, Ty};

/// The scalar of a number, a character or a `bool`.
pub(super) fn scalar(literal: &Literal) -> Option<ir::Literal> {
    match *literal {
        Literal::Bool(truth) => Some(truth.into()),
        Literal::Char(byte) => Some(byte.cast_signed().into()),
        Literal::Int32(number) => Some(number.into()),
        Literal::Int(number) | Literal::Int64(number) => Some(number.into()),
        Literal::Float(number) => Some(number.into()),
        Literal::Unit | Literal::String(_) => None,
    }
}

impl Emitter<'_> {
    pub(super) fn unit(&self) -> Value {
        self.module().intern_const(Type::UNIT, ConstKind::Build(Op::Pack, [].into())).into()
    }

    pub(super) fn literal(&self, literal: &Literal) -> Value {
        let module = self.module();
        match (literal, scalar(literal)) {
            (Literal::String(bytes), _) => module.string(bytes).into(),
            (_, None) => self.unit(),
            (Literal::Bool(_), Some(truth)) => module.literal(truth).into(),
            (_, Some(number)) => {
                let contents = ConstKind::Build(Op::Box, [module.literal(number)].into());
                module.intern_const(module.box_type(number.ty()), contents).into()
            }
        }
    }

    pub(super) fn build(&mut self, shape: Shape, ty: Ty, operands: &[Value]) -> Value {
        let op = match shape {
            Shape::Array => Op::ArrayOf,
            Shape::Product if self.program.types.is_mutable_record(ty) => Op::New,
            Shape::Product => Op::Pack,
            Shape::Constructor(position) => match self.case(self.program.types.con(ty), position) {
                case @ Case::Variant(_) => Op::Make(case),
                case @ Case::Tag(_) => return self.exception(case, operands),
            },
        };
        let ty = self.ty(ty);
        let TypeKind::Box(contents) = self.module().kind(ty) else { return self.b.op_as(op, ty, operands) };
        let contents = self.b.op_as(op, contents, operands);
        self.b.boxed(contents)
    }

    fn exception(&mut self, case: Case, args: &[Value]) -> Value {
        if args.len() <= 1 {
            return self.b.op(Op::Make(case), args);
        }
        let payload = self.b.tuple(args);
        self.b.op(Op::Make(case), (payload,))
    }

    /// What is in `value` if it is a box, and otherwise `value`.
    pub(super) fn contents(&mut self, value: Value) -> Value {
        if let TypeKind::Box(_) = self.module().kind(self.b.type_of(value)) { self.b.unbox(value) } else { value }
    }

    /// A field of the [contents](Self::contents) of a tuple or a record.
    pub(super) fn field(&mut self, contents: Value, position: u32) -> Value {
        match self.module().kind(self.b.type_of(contents)) {
            TypeKind::Ref(_) | TypeKind::Object(..) => self.b.op(Op::Get(position), (contents,)),
            _ => self.b.field(contents, position),
        }
    }

    /// The `arity` arguments of a constructor, from the fields of its case.
    pub(super) fn arguments(&mut self, fields: &[Value], arity: usize) -> Vec<Value> {
        match *fields {
            [payload] if arity > 1 => (0..arity as u32).map(|position| self.b.field(payload, position)).collect(),
            _ => fields.to_vec(),
        }
    }

    /// Ends the block by throwing one of the prelude's exceptions.
    pub(super) fn throw(&mut self, name: &str, args: &[Value]) {
        let exceptions = self.program.types.decls[Con::EXN].constructors();
        let position = exceptions.iter().position(|exception| exception.name == name).expect("the prelude declares it");
        let case = self.case(Some(Con::EXN), position as u32);
        let exception = self.exception(case, args);
        self.b.throw(exception);
    }

    pub(super) fn throw_message(&mut self, name: &str, message: &str) {
        self.throw(name, &[self.module().string(message).into()]);
    }

    /// Throws an exception that says where it was thrown. As in OCaml, its column counts from 0.
    pub(super) fn throw_position(&mut self, name: &str) {
        let file = self.module().string(self.module().text(self.files[usize::from(self.pos.file.0)]));
        let [line, column] = [self.pos.line, self.pos.column - 1].map(|n| self.literal(&Literal::Int(n.into())));
        let position = self.b.tuple((file, line, column));
        let position = self.b.boxed(position);
        self.throw(name, &[position]);
    }
}
