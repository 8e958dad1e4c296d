//! The typing rules of operations and calls. The builder, the parser and the verifier all ask here.

use crate::{
    BinaryOp, Case, CompareOp, ConvertOp, Decl, Function, Instance, Intrinsic, Linkage, Module, Op, Type, TypeKind,
    Types, UnaryOp,
};

/// A broken typing rule, worded for the author of the code.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct TypeError(String);

type Typed<T> = Result<T, TypeError>;

/// The typing rules, inside one item of a module.
#[derive(Clone, Copy)]
pub struct Typing<'a> {
    module: &'a Module,
    type_params: &'a [String],
}

/// What a callee takes and gives.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signature {
    /// The types of its parameters.
    pub params: Types,
    /// The types of its results.
    pub results: Types,
}

fn fail<T>(message: impl Into<String>) -> Typed<T> {
    Err(TypeError(message.into()))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn exactly<const N: usize>(operands: &[Type]) -> Typed<[Type; N]> {
    operands.try_into().or_else(|_| fail(format!("expected {}, found {}", counted(N, "operand"), operands.len())))
}

fn at(fields: &[Type], position: u32) -> Typed<Type> {
    match fields.get(position as usize) {
        Some(&ty) => Ok(ty),
        None => fail(format!("there is no field {position} among {}", counted(fields.len(), "field"))),
    }
}

impl<'a> Typing<'a> {
    /// The rules inside an item whose type parameters have these names.
    pub fn new(module: &'a Module, type_params: &'a [String]) -> Self {
        Self { module, type_params }
    }

    /// The type of the result of `op`, if it has one.
    ///
    /// `wanted` is the result's type where it has been stated. It is always checked, and it is needed where the
    /// operands do not decide: for conversions, casts, structs, enums, objects, empty sequences and foreign loads.
    pub fn result(self, op: Op, operands: &[Type], wanted: Option<Type>) -> Result<Option<Type>, TypeError> {
        match (self.infer(op, operands, wanted)?, wanted) {
            (Some(found), Some(wanted)) if found != wanted => self.mismatch("the result", &self.quote(wanted), found),
            (None, Some(_)) => fail("this operation has no result"),
            (result, _) => Ok(result),
        }
    }

    /// The signature of a function at its type arguments.
    pub fn direct(self, instance: Instance) -> Result<Signature, TypeError> {
        let function = self.function(instance)?;
        let params = self.module.substitute_all(&function.params, instance.types);
        Ok(Signature { params, results: self.module.substitute_all(&function.results, instance.types) })
    }

    /// The signature of a closure of type `ty`.
    pub fn closure(self, ty: Type) -> Result<Signature, TypeError> {
        let TypeKind::Fn(params, results) = self.module.kind(ty) else {
            return self.mismatch("the callee", "a closure", ty);
        };
        Ok(Signature { params: self.module.types(params).into(), results: self.module.types(results).into() })
    }

    /// The signature of forcing a thunk of type `ty`.
    pub fn force(self, ty: Type) -> Result<Signature, TypeError> {
        let TypeKind::Lazy(value) = self.module.kind(ty) else { return self.mismatch("the operand", "a thunk", ty) };
        Ok(Signature { params: Types::new(), results: Types::from([value]) })
    }

    /// The types that `case` of `ty` carries.
    pub fn case(self, ty: Type, case: Case) -> Result<Types, TypeError> {
        let expected = if matches!(case, Case::Tag(_)) { "`dyn`" } else { "an enum with this variant" };
        self.module.case_fields(ty, case).map_or_else(|| self.mismatch("the type", expected, ty), Ok)
    }

    /// Checks a list of types against those `expected`. `noun` is what one of them is called, such as `argument`.
    pub fn check(self, noun: &str, expected: &[Type], found: &[Type]) -> Result<(), TypeError> {
        if expected.len() != found.len() {
            return fail(format!("expected {}, found {}", counted(expected.len(), noun), found.len()));
        }
        match expected.iter().zip(found).position(|(expected, found)| expected != found) {
            Some(0) if found.len() == 1 => self.mismatch(&format!("the {noun}"), &self.quote(expected[0]), found[0]),
            Some(i) => self.mismatch(&format!("{noun} {}", i + 1), &self.quote(expected[i]), found[i]),
            None => Ok(()),
        }
    }

    fn infer(self, op: Op, operands: &[Type], wanted: Option<Type>) -> Typed<Option<Type>> {
        const INDEX: Type = Type::I64;
        let module = self.module;
        let stated = || wanted.map_or_else(|| fail("the result's type cannot be inferred here, so state it"), Ok);
        let takes = |expected: &[Type], result| self.check("operand", expected, operands).map(|()| result);
        let gives = |expected: &[Type], result| takes(expected, Some(result));
        let first = || operands.first().map_or_else(|| fail("expected an operand"), |&ty| Ok(ty));
        match op {
            Op::Unary(op) => gives(&[first()?], self.unary(op, first()?)?),
            Op::Binary(op) => gives(&[first()?; 2], self.binary(op, first()?)?),
            Op::Compare(op) => gives(&[self.compared(op, first()?)?; 2], Type::BOOL),
            Op::Convert(op) => gives(&[first()?], self.convert(op, first()?, stated()?)?),
            Op::Math(function) => gives(&[Type::F64; 2][..function.arity()], Type::F64),
            Op::Select => {
                let [_, ty, _] = exactly(operands)?;
                gives(&[Type::BOOL, ty, ty], ty)
            }
            Op::Pack => match wanted {
                Some(ty) => gives(&self.product(ty)?, ty),
                None => Ok(Some(module.tuple_type(operands))),
            },
            Op::Field(position) => gives(&[first()?], at(&self.product(first()?)?, position)?),
            Op::Make(case) => {
                let ty = if let Case::Tag(_) = case { Type::DYN } else { stated()? };
                gives(&self.case(ty, case)?, ty)
            }
            Op::Is(case) => self.case(first()?, case).and_then(|_| gives(&[first()?], Type::BOOL)),
            Op::Unwrap(case, position) => gives(&[first()?], at(&self.case(first()?, case)?, position)?),
            Op::Box => gives(&[first()?], module.box_type(first()?)),
            Op::Unbox => match module.kind(first()?) {
                TypeKind::Box(contents) => gives(&[first()?], contents),
                _ => self.mismatch("the operand", "a box", first()?),
            },
            Op::New => {
                let ty = wanted.map_or_else(|| first().map(|contents| module.ref_type(contents)), Ok)?;
                gives(&self.reference(ty)?, ty)
            }
            Op::Get(position) => gives(&[first()?], at(&self.reference(first()?)?, position)?),
            Op::Set(position) => {
                let field = at(&self.reference(first()?)?, position)?;
                if !module.is_mutable_field(first()?, position) {
                    return fail(format!("this field of {} is not declared `mut`", self.quote(first()?)));
                }
                takes(&[first()?, field], None)
            }
            Op::Upcast => self.descends(first()?, stated()?).and_then(|()| gives(&[first()?], stated()?)),
            Op::Downcast => self.descends(stated()?, first()?).and_then(|()| gives(&[first()?], stated()?)),
            Op::InstanceOf(class) => {
                self.descends(self.relative(first()?, class)?, first()?).and_then(|()| gives(&[first()?], Type::BOOL))
            }
            Op::NewArray => {
                let [_, element] = exactly(operands)?;
                gives(&[INDEX, element], module.array_type(element))
            }
            Op::ArrayOf | Op::SliceOf => {
                let element = first().or_else(|_| self.element(stated()?))?;
                let ty = if op == Op::ArrayOf { module.array_type(element) } else { module.slice_type(element) };
                gives(&vec![element; operands.len()], ty)
            }
            Op::Freeze => gives(&[first()?, INDEX, INDEX], module.slice_type(self.element(first()?)?)),
            Op::Length => self.element(first()?).and_then(|_| gives(&[first()?], INDEX)),
            Op::Load => gives(&[first()?, INDEX], self.element(first()?)?),
            Op::Store => takes(&[first()?, INDEX, self.writable(first()?)?], None),
            Op::Fill => takes(&[first()?, INDEX, INDEX, self.writable(first()?)?], None),
            Op::Copy => {
                let [target, _, source, _, _] = exactly(operands)?;
                let slice = module.slice_type(self.writable(target)?);
                takes(&[target, INDEX, if source == slice { slice } else { target }, INDEX, INDEX], None)
            }
            Op::Closure(instance) => {
                let Signature { params, results } = self.suspended(instance)?;
                let (captures, rest) = params.split_at(operands.len().min(params.len()));
                gives(captures, module.fn_type(rest, &results))
            }
            Op::Lazy(instance, _) => {
                let Signature { params, results } = self.suspended(instance)?;
                let [value] = results[..] else { return fail("a thunk's function must have exactly one result") };
                gives(&params, module.lazy_type(value))
            }
            Op::Ready => gives(&[first()?], module.lazy_type(first()?)),
            Op::GetGlobal(global) | Op::SetGlobal(global) => match module.global(global) {
                Some(global) if matches!(op, Op::GetGlobal(_)) => gives(&[], global.ty),
                Some(global) => takes(&[global.ty], None),
                None => fail("the global is not in this module"),
            },
            Op::Intrinsic(intrinsic) => {
                let (params, result) = self.intrinsic(intrinsic);
                takes(params, result)
            }
            Op::PtrLoad => gives(&[self.address(first()?)?, INDEX], self.scalar(stated()?)?),
            Op::PtrStore => {
                let [address, _, value] = exactly(operands)?;
                takes(&[self.address(address)?, INDEX, self.scalar(value)?], None)
            }
            Op::Address(func) => match self.function(func.into())? {
                Function { linkage: Linkage::Export, .. } => gives(&[], Type::PTR),
                Function { name, .. } => fail(format!("`@{name}` has no address, since it is not exported")),
            },
        }
    }

    fn unary(self, op: UnaryOp, ty: Type) -> Typed<Type> {
        use UnaryOp::*;
        match op {
            Neg | Clz | Ctz | Popcount => self.integer(ty),
            Not => self.bits(ty),
            FNeg | FAbs | Sqrt | Floor | Ceil | FTrunc | Nearest => self.float(ty),
        }
    }

    fn binary(self, op: BinaryOp, ty: Type) -> Typed<Type> {
        use BinaryOp::*;
        match op {
            Add | Sub | Mul | SDiv | UDiv | SRem | URem | Shl | SShr | UShr => self.integer(ty),
            And | Or | Xor => self.bits(ty),
            FAdd | FSub | FMul | FDiv | CopySign => self.float(ty),
        }
    }

    fn compared(self, op: CompareOp, ty: Type) -> Typed<Type> {
        use CompareOp::*;
        match op {
            Eq | Ne => {
                let identity =
                    matches!(self.module.kind(ty), TypeKind::Ref(_) | TypeKind::Object(..) | TypeKind::Array(_));
                self.require(
                    ty,
                    identity || ty.is_scalar() && !ty.is_float(),
                    "an integer, `bool`, address, ref or array",
                )
            }
            SLt | SLe | SGt | SGe | ULt | ULe | UGt | UGe => self.integer(ty),
            SAddOverflows | SSubOverflows | SMulOverflows | UAddOverflows | USubOverflows | UMulOverflows => {
                self.integer(ty)
            }
            FEq | FNe | FLt | FLe | FGt | FGe => self.float(ty),
        }
    }

    fn convert(self, op: ConvertOp, from: Type, to: Type) -> Typed<Type> {
        use ConvertOp::*;
        let (from_width, to_width) = (from.int_width(), to.int_width());
        let both = |group: &[Type]| from != to && group.contains(&from) && group.contains(&to);
        let legal = match op {
            SExt => from_width.is_some() && from_width < to_width,
            ZExt => (from_width.is_some() || from == Type::BOOL) && from_width < to_width,
            Trunc => to_width.is_some() && to_width < from_width,
            SToF | UToF => from_width.is_some() && to.is_float(),
            FToS | FToU => from.is_float() && to_width.is_some(),
            FConv => both(&[Type::F32, Type::F64]),
            Bitcast => {
                both(&[Type::I32, Type::F32])
                    || both(&[Type::I64, Type::F64])
                    || both(&[Type::I64, Type::PTR, Type::GC_PTR])
            }
        };
        if legal {
            Ok(to)
        } else {
            fail(format!("`{}` cannot convert {} to {}", op.name(), self.quote(from), self.quote(to)))
        }
    }

    fn intrinsic(self, intrinsic: Intrinsic) -> (&'static [Type], Option<Type>) {
        use Intrinsic::*;
        match intrinsic {
            Print | PrintError => (&[Type::STRING], None),
            Flush => (&[], None),
            ReadByte | ArgCount => (&[], Some(Type::I64)),
            Arg | FormatInt => (&[Type::I64], Some(Type::STRING)),
            Exit => (&[Type::I32], None),
            Clock => (&[], Some(Type::F64)),
            FormatFixed | FormatExponent | FormatGeneral => (&[Type::F64, Type::I64], Some(Type::STRING)),
            ParseInt => (&[Type::STRING], Some(self.module.tuple_type(&[Type::BOOL, Type::I64]))),
            ParseFloat => (&[Type::STRING], Some(self.module.tuple_type(&[Type::BOOL, Type::F64]))),
        }
    }

    fn function(self, instance: Instance) -> Typed<&'a Function> {
        let Some(function) = self.module.function(instance.func) else {
            return fail("the function is not in this module");
        };
        let (expected, found) = (function.type_params.len(), self.module.types(instance.types).len());
        if expected != found {
            return fail(format!("`@{}` takes {}, found {found}", function.name, counted(expected, "type argument")));
        }
        Ok(function)
    }

    /// The signature of a function that a closure or thunk holds.
    fn suspended(self, instance: Instance) -> Typed<Signature> {
        match self.function(instance)? {
            Function { linkage: Linkage::Extern(_), name, .. } => {
                fail(format!("the extern `@{name}` can only be called directly; wrap it in a function"))
            }
            _ => self.direct(instance),
        }
    }

    /// The type of a reference to `class`, at the type arguments of the object type `ty`.
    fn relative(self, ty: Type, class: Decl) -> Typed<Type> {
        let TypeKind::Object(_, arguments) = self.module.kind(ty) else {
            return self.mismatch("the operand", "an object", ty);
        };
        if self.module.decl(class).is_none() {
            return fail("the class is not in this module");
        }
        Ok(self.module.ty(TypeKind::Object(class, arguments)))
    }

    fn descends(self, lower: Type, upper: Type) -> Typed<()> {
        match (self.module.kind(lower), self.module.kind(upper)) {
            (TypeKind::Object(child, these), TypeKind::Object(ancestor, those))
                if these == those && self.module.ancestry(child).any(|class| class == ancestor) =>
            {
                Ok(())
            }
            _ => fail(format!("{} does not extend {}", self.quote(lower), self.quote(upper))),
        }
    }

    fn product(self, ty: Type) -> Typed<Types> {
        self.module.product_fields(ty).map_or_else(|| self.mismatch("the type", "a tuple or struct", ty), Ok)
    }

    fn reference(self, ty: Type) -> Typed<Types> {
        self.module.ref_fields(ty).map_or_else(|| self.mismatch("the type", "a ref", ty), Ok)
    }

    fn element(self, ty: Type) -> Typed<Type> {
        self.module.element_type(ty).map_or_else(|| self.mismatch("the type", "an array or slice", ty), Ok)
    }

    fn writable(self, ty: Type) -> Typed<Type> {
        self.element(self.require(ty, matches!(self.module.kind(ty), TypeKind::Array(_)), "an array")?)
    }

    fn integer(self, ty: Type) -> Typed<Type> {
        self.require(ty, ty.int_width().is_some(), "an integer")
    }

    fn bits(self, ty: Type) -> Typed<Type> {
        self.require(ty, ty.int_width().is_some() || ty == Type::BOOL, "an integer or `bool`")
    }

    fn float(self, ty: Type) -> Typed<Type> {
        self.require(ty, ty.is_float(), "a float")
    }

    fn scalar(self, ty: Type) -> Typed<Type> {
        self.require(ty, ty.is_scalar(), "a scalar")
    }

    fn address(self, ty: Type) -> Typed<Type> {
        self.require(ty, ty == Type::PTR || ty == Type::GC_PTR, "`ptr` or `gcptr`")
    }

    fn require(self, ty: Type, holds: bool, expected: &str) -> Typed<Type> {
        if holds { Ok(ty) } else { self.mismatch("the operand", expected, ty) }
    }

    fn mismatch<T>(self, what: &str, expected: &str, found: Type) -> Typed<T> {
        fail(format!("expected {what} to be {expected}, found {}", self.quote(found)))
    }

    fn quote(self, ty: Type) -> String {
        format!("`{}`", self.module.show_type(ty, self.type_params))
    }
}
