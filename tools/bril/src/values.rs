//! The three representations of Bril's values. Nothing else in the frontend knows which one is in use.

use groat_ir::{Builder, Instance, Literal, Module, Operands, Tag, Value};

use crate::operators::Operator;
use crate::syntax::{Scalar, Type};

/// How the generated IR represents Bril's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Values {
    /// Scalars and instructions: what the optimizer should make of the others
    Raw,
    /// Every value is in a box, and each operator is a call
    #[default]
    Boxed,
    /// Every scalar is a `dyn`, and each operator is a call that tests tags
    Dyn,
}

/// A builder for a module that starts as the prelude.
pub(crate) struct Emitter {
    pub(crate) b: Builder,
    values: Values,
}

impl Emitter {
    pub(crate) fn new(values: Values) -> Self {
        let operators = match values {
            Values::Raw => None,
            Values::Boxed => Some(("prelude/boxed.groat", include_str!("prelude/boxed.groat"))),
            Values::Dyn => Some(("prelude/dyn.groat", include_str!("prelude/dyn.groat"))),
        };
        let files = operators.into_iter().chain([("prelude/runtime.groat", include_str!("prelude/runtime.groat"))]);
        let modules = files.map(|(file, text)| groat_ir::parse(file, text).expect("the prelude parses"));
        Self { b: Builder::new(groat_ir::link(modules).expect("the prelude links")), values }
    }

    pub(crate) fn ty(&self, ty: Type) -> groat_ir::Type {
        match self.values {
            Values::Raw => self.raw_type(ty),
            Values::Dyn if ty.pointers == 0 => groat_ir::Type::DYN,
            Values::Boxed | Values::Dyn => self.module().box_type(self.raw_type(ty)),
        }
    }

    pub(crate) fn wrap(&mut self, ty: Type, raw: Value) -> Value {
        match self.values {
            Values::Raw => raw,
            Values::Dyn if ty.pointers == 0 => self.b.wrap(self.tag(ty.scalar), [raw]),
            Values::Boxed | Values::Dyn => self.b.boxed(raw),
        }
    }

    pub(crate) fn unwrap(&mut self, ty: Type, value: Value) -> Value {
        match self.values {
            Values::Raw => value,
            Values::Dyn if ty.pointers == 0 => self.b.unwrap(self.tag(ty.scalar), value),
            Values::Boxed | Values::Dyn => self.b.unbox(value),
        }
    }

    pub(crate) fn operate(&mut self, operator: &Operator, operands: &[Value]) -> Value {
        match self.values {
            Values::Raw => self.b.op(operator.op, operands),
            Values::Boxed => self.call(operator.op.name(), None, operands)[0],
            Values::Dyn => self.call(operator.dynamic, None, operands)[0],
        }
    }

    pub(crate) fn literal(&mut self, ty: Type, literal: Literal) -> Value {
        let raw = self.b.value(literal);
        self.wrap(ty, raw)
    }

    /// What memory and variables hold until they are written.
    pub(crate) fn zero(&mut self, ty: Type) -> Value {
        let raw = match ty.scalar {
            _ if ty.pointers > 0 => self.call("nowhere", ty.pointee(), ())[0],
            Scalar::Int | Scalar::Char => self.b.value(0),
            Scalar::Bool => self.b.value(false),
            Scalar::Float => self.b.value(0.0),
        };
        self.wrap(ty, raw)
    }

    /// Calls a function of the prelude, with its type argument if it is generic.
    pub(crate) fn call(&mut self, name: &str, element: Option<Type>, args: impl Operands) -> groat_ir::Values {
        let func = self.module().find_function(name).expect("the prelude has the function");
        let types = self.module().type_list(element.map(|element| self.ty(element)).as_slice());
        self.b.call(Instance { func, types }, args)
    }

    fn raw_type(&self, ty: Type) -> groat_ir::Type {
        match (ty.pointee(), ty.scalar) {
            (Some(element), _) => {
                let pointer = self.module().find_decl("Pointer").expect("the prelude has the type");
                self.module().named_type(pointer, &[self.ty(element)])
            }
            (None, Scalar::Int | Scalar::Char) => groat_ir::Type::I64,
            (None, Scalar::Bool) => groat_ir::Type::BOOL,
            (None, Scalar::Float) => groat_ir::Type::F64,
        }
    }

    fn tag(&self, scalar: Scalar) -> Tag {
        let name = match scalar {
            Scalar::Int | Scalar::Char => "Int",
            Scalar::Bool => "Bool",
            Scalar::Float => "Float",
        };
        self.module().find_tag(name).expect("the prelude has the tag")
    }

    fn module(&self) -> &Module {
        self.b.module()
    }
}
