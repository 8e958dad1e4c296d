//! Structural comparison.
//!
//! Each type constructor gets one generic function `(dictionaries..., a, b, mode) -> i64`, and the dictionary of a type
//! is that function's closure over the dictionaries of the type's arguments. A last field is compared by a tail call, so
//! lists take no stack.

use groat_ir::{
    BinaryOp, Block, Callee, Case, CompareOp, ConvertOp, Func, Instance, Op, Type, TypeDecl, TypeDef, UnaryOp, Value,
    Variant,
};

use super::types::boxed_scalar;
use super::{Code, Emitter};
use crate::typed::{Builtin, Con, Def, Head, Relation, Ty, View};

// What a comparison returns.
const LESS: i64 = -1;
const EQUAL: i64 = 0;
const GREATER: i64 = 1;
/// A NaN was met, or the values are not the same object.
const UNORDERED: i64 = 2;

/// Which comparison is wanted: the variants of the enum `Comparison`.
#[derive(Clone, Copy)]
enum Mode {
    /// `=` and `<`, for which a NaN is unordered.
    Partial,
    /// `compare`, for which a NaN is equal to itself, and so is any mutable object.
    Total,
    /// `==`, which stops at mutable objects.
    Physical,
}

/// A callee that compares two values, with the operands that come before them.
type Method = (Callee, Vec<Value>);

/// The parameters of a comparison function.
#[derive(Clone, Copy)]
struct Operands {
    a: Value,
    b: Value,
    mode: Value,
}

impl Relation {
    /// The instruction that decides it for a scalar type.
    fn instruction(self, builtin: Builtin) -> CompareOp {
        use CompareOp::*;
        let [signed, unsigned, float] = match self {
            Self::Equal | Self::Same => [Eq, Eq, FEq],
            Self::Unequal | Self::Distinct => [Ne, Ne, FNe],
            Self::Less => [SLt, ULt, FLt],
            Self::AtMost => [SLe, ULe, FLe],
            Self::Greater => [SGt, UGt, FGt],
            Self::AtLeast => [SGe, UGe, FGe],
        };
        match builtin {
            Builtin::Float => float,
            Builtin::Char => unsigned,
            _ => signed,
        }
    }
}

impl Emitter<'_> {
    pub(super) fn relation(&mut self, relation: Relation, ty: Ty, a: Value, b: Value) -> Value {
        let (head, physical) = (self.program.types.head(ty), matches!(relation, Relation::Same | Relation::Distinct));
        if let Some(Head::Builtin(builtin)) = head
            && boxed_scalar(head).is_some()
            && !(physical && builtin == Builtin::Float)
        {
            let (a, b) = (self.b.unbox(a), self.b.unbox(b));
            return self.b.compare(relation.instruction(builtin), a, b);
        }
        let order = self.order(ty, a, b, if physical { Mode::Physical } else { Mode::Partial });
        let (op, bound) = match relation {
            Relation::Greater => (CompareOp::Eq, GREATER),
            Relation::AtLeast => (CompareOp::ULe, GREATER),
            _ => (relation.instruction(Builtin::Int), EQUAL),
        };
        self.b.compare(op, order, bound)
    }

    pub(super) fn total_order(&mut self, ty: Ty, a: Value, b: Value) -> Value {
        let order = self.order(ty, a, b, Mode::Total);
        self.b.boxed(order)
    }

    fn order(&mut self, ty: Ty, a: Value, b: Value, mode: Mode) -> Value {
        let ((callee, mut args), mode_type) = (self.method(ty), self.mode_type());
        args.extend([a, b, self.b.variant(mode_type, mode as u32, ())]);
        self.b.apply(callee, args)
    }

    fn mode_type(&mut self) -> Type {
        *self.types.mode.get_or_insert_with(|| {
            let variants = ["Partial", "Total", "Physical"].map(|name| Variant::new(name, &[]));
            let decl = self.b.module_mut().add_decl(TypeDecl::new("Comparison", TypeDef::Enum(variants.into())));
            self.b.module().named_type(decl, &[])
        })
    }

    fn is_mode(&mut self, operands: Operands, mode: Mode) -> Value {
        self.b.op(Op::Is(Case::Variant(mode as u32)), (operands.mode,))
    }

    pub(super) fn dictionary_type(&mut self, ty: Type) -> Type {
        let mode = self.mode_type();
        self.module().fn_type(&[ty, ty, mode], &[Type::I64])
    }

    pub(super) fn dictionary(&mut self, ty: Ty) -> Value {
        match self.method(ty) {
            (Callee::Direct(instance), dictionaries) => self.b.closure(instance, dictionaries),
            (Callee::Closure(dictionary) | Callee::Force(dictionary), _) => dictionary,
        }
    }

    fn method(&mut self, ty: Ty) -> Method {
        if let Some(&dictionary) = self.frame.dictionaries.get(&self.program.types.find(ty)) {
            return (Callee::Closure(dictionary), Vec::new());
        }
        // This checks the size of the type, which bounds the recursion.
        self.ty(ty);
        let (head, args) = match self.program.types.view(ty) {
            View::App(head, args) if self.error.is_none() => (*head, &args[..]),
            _ => (Head::Builtin(Builtin::Unit), &[][..]),
        };
        let (func, types) = (self.comparison(head, args.len()), self.tys(args.iter().copied()));
        let instance = Instance { func, types: self.module().type_list(&types) };
        (instance.into(), args.iter().map(|&arg| self.dictionary(arg)).collect())
    }

    fn comparison(&mut self, head: Head, arity: usize) -> Func {
        if let Some(&func) = self.funcs.get(&Code::Comparison(head, arity)) {
            return func;
        }
        let name = match head {
            Head::Arrow => "function",
            Head::Tuple => "tuple",
            Head::Builtin(builtin) => builtin.name(),
            Head::Declared(con) => &self.program.types.decls[con].name,
        };
        let args: Vec<Type> = (0..arity as u32).map(|position| self.module().param_type(position)).collect();
        let ty = self.applied_type(head, &args);
        let mut params: Vec<Type> = args.into_iter().map(|arg| self.dictionary_type(arg)).collect();
        params.extend([ty, ty, self.mode_type()]);
        let func = self.declare(&format!("compare.{name}"), arity, &params, &[Type::I64], self.pos);
        self.schedule(Code::Comparison(head, arity), func, self.pos)
    }

    pub(super) fn comparison_body(&mut self, head: Head, arity: usize, params: &[Value]) {
        let dictionaries: Vec<Value> = params[..arity].iter().map(|&param| self.b.name(param, "compare")).collect();
        let [a, b, mode] = [(0, "a"), (1, "b"), (2, "mode")].map(|(n, name)| self.b.name(params[arity + n], name));
        let operands = Operands { a: self.contents(a), b: self.contents(b), mode };
        let methods = dictionaries.iter().map(|&dictionary| (Callee::Closure(dictionary), Vec::new()));
        match head {
            Head::Tuple => self.compare_fields(methods.collect(), operands),
            Head::Arrow | Head::Builtin(Builtin::Lazy) => {
                let physical = self.is_mode(operands, Mode::Physical);
                self.return_if(physical, UNORDERED);
                self.throw_message("Invalid_argument", "compare: functional value");
            }
            Head::Builtin(Builtin::Unit) => self.b.ret((EQUAL,)),
            Head::Builtin(Builtin::Bool) => {
                let [a, b] = [a, b].map(|truth| self.b.convert(ConvertOp::ZExt, Type::I64, truth));
                let difference = self.b.binary(BinaryOp::Sub, a, b);
                self.b.ret((difference,));
            }
            Head::Builtin(builtin @ (Builtin::Char | Builtin::Int | Builtin::Int32 | Builtin::Int64)) => {
                self.return_unless_equal(builtin, operands.a, operands.b);
                self.b.ret((EQUAL,));
            }
            Head::Builtin(Builtin::Float) => self.compare_floats(operands),
            Head::Builtin(Builtin::String) => self.compare_strings(operands),
            Head::Builtin(Builtin::Bytes) => {
                self.compare_identities(operands);
                self.compare_strings(operands);
            }
            Head::Builtin(Builtin::Array) => self.compare_arrays(dictionaries[0], operands),
            Head::Declared(con) => {
                let decl = &self.program.types.decls[con];
                self.frame.dictionaries.extend(decl.params.iter().copied().zip(dictionaries));
                self.number_params(&decl.params, 0);
                let Def::Record(fields) = &decl.def else { return self.compare_variants(con, operands) };
                if decl.is_mutable() {
                    self.compare_identities(operands);
                }
                let methods = fields.iter().map(|field| self.method(field.ty)).collect();
                self.compare_fields(methods, operands);
            }
        }
    }

    fn return_if(&mut self, condition: Value, order: i64) {
        self.when(condition, |this| this.b.ret((order,)));
    }

    fn return_unless_equal(&mut self, builtin: Builtin, a: Value, b: Value) {
        for (relation, order) in [(Relation::Less, LESS), (Relation::Greater, GREATER)] {
            let holds = self.b.compare(relation.instruction(builtin), a, b);
            self.return_if(holds, order);
        }
    }

    /// Calls a method, and returns its result unless that is `EQUAL`.
    fn return_if_different(&mut self, (callee, mut args): Method, Operands { a, b, mode }: Operands) {
        args.extend([a, b, mode]);
        let order = self.b.apply(callee, args);
        let differs = self.b.compare(CompareOp::Ne, order, EQUAL);
        self.when(differs, |this| this.b.ret((order,)));
    }

    /// Returns if the identities of two mutable objects settle the comparison.
    fn compare_identities(&mut self, operands: Operands) {
        let (same, partial) =
            (self.b.compare(CompareOp::Eq, operands.a, operands.b), self.is_mode(operands, Mode::Partial));
        let reflexive = self.b.unary(UnaryOp::Not, partial);
        let equal = self.b.binary(BinaryOp::And, same, reflexive);
        self.return_if(equal, EQUAL);
        let physical = self.is_mode(operands, Mode::Physical);
        self.return_if(physical, UNORDERED);
    }

    fn compare_floats(&mut self, operands @ Operands { a, b, .. }: Operands) {
        self.return_unless_equal(Builtin::Float, a, b);
        let equal = self.b.compare(CompareOp::FEq, a, b);
        self.return_if(equal, EQUAL);
        let partial = self.is_mode(operands, Mode::Partial);
        self.return_if(partial, UNORDERED);
        let [a, b] = [a, b].map(|x| {
            let is_number = self.b.compare(CompareOp::FEq, x, x);
            self.b.convert(ConvertOp::ZExt, Type::I64, is_number)
        });
        let nan_first = self.b.binary(BinaryOp::Sub, a, b);
        self.b.ret((nan_first,));
    }

    fn compare_strings(&mut self, operands: Operands) {
        let [a, b] = [operands.a, operands.b].map(|string| self.b.op(Op::Length, (string,)));
        let shorter = self.b.compare(CompareOp::SLt, a, b);
        let common = self.b.op(Op::Select, (shorter, a, b));
        self.each_element(operands, common, |this, Operands { a, b, .. }| {
            this.return_unless_equal(Builtin::Char, a, b)
        });
        self.return_unless_equal(Builtin::Int, a, b);
        self.b.ret((EQUAL,));
    }

    fn compare_arrays(&mut self, dictionary: Value, operands: Operands) {
        self.compare_identities(operands);
        let [a, b] = [operands.a, operands.b].map(|array| self.b.op(Op::Length, (array,)));
        self.return_unless_equal(Builtin::Int, a, b);
        self.each_element(operands, a, |this, pair| this.return_if_different((dictionary.into(), Vec::new()), pair));
        self.b.ret((EQUAL,));
    }

    /// Loops over the first `count` pairs of elements.
    fn each_element(&mut self, operands: Operands, count: Value, compare: impl FnOnce(&mut Self, Operands)) {
        let (each, done) = (self.b.block_with("each", &[Type::I64]), self.b.block("done"));
        self.b.jump_with(each, (0,));
        let index = self.b.switch_to(each)[0];
        let more = self.b.compare(CompareOp::SLt, index, count);
        self.require(more, done);
        let [a, b] = [operands.a, operands.b].map(|sequence| self.b.op(Op::Load, (sequence, index)));
        compare(self, Operands { a, b, ..operands });
        let next = self.b.binary(BinaryOp::Add, index, 1);
        self.b.jump_with(each, (next,));
        self.b.switch_to(done);
    }

    fn compare_fields(&mut self, methods: Vec<Method>, operands: Operands) {
        let positions = 0..methods.len() as u32;
        let [these, those] =
            [operands.a, operands.b].map(|product| positions.clone().map(|n| self.field(product, n)).collect());
        self.compare_in_turn(methods, these, those, operands.mode);
    }

    fn compare_in_turn(&mut self, methods: Vec<Method>, these: Vec<Value>, those: Vec<Value>, mode: Value) {
        let mut pairs = methods.into_iter().zip(these.into_iter().zip(those));
        let Some(((callee, mut args), (a, b))) = pairs.next_back() else { return self.b.ret((EQUAL,)) };
        pairs.for_each(|(method, (a, b))| self.return_if_different(method, Operands { a, b, mode }));
        args.extend([a, b, mode]);
        self.b.tail_call(callee, args);
    }

    fn compare_variants(&mut self, con: Con, Operands { a, b, mode }: Operands) {
        let constructors = self.program.types.decls[con].constructors();
        // As in OCaml, the constructors without arguments come first. Exceptions go by their number of arguments,
        // and those without any come last.
        let group = |arguments: usize| match arguments {
            0 if con == Con::EXN => u32::MAX as usize,
            _ if con == Con::EXN => arguments,
            _ => arguments.min(1),
        };
        let [rank_a, rank_b] = [a, b].map(|value| {
            let ranked = self.b.block_with("", &[Type::I64]);
            for (position, (_, arm)) in self.every_case(con, value).into_iter().enumerate() {
                let offset = group(constructors[position].args.len()) * constructors.len();
                self.b.switch_to(arm);
                self.b.jump_with(ranked, ((offset + position) as i64,));
            }
            self.b.switch_to(ranked)[0]
        });
        self.return_unless_equal(Builtin::Int, rank_a, rank_b);
        for (constructor, (case, arm)) in constructors.iter().zip(self.every_case(con, a)) {
            let these = self.b.switch_to(arm);
            let those = (0..these.len() as u32).map(|position| self.b.op(Op::Unwrap(case, position), (b,))).collect();
            let [these, those] = [these, those].map(|fields| self.arguments(&fields, constructor.args.len()));
            let methods = constructor.args.iter().map(|&arg| self.method(arg)).collect();
            self.compare_in_turn(methods, these, those, mode);
        }
    }

    /// Ends the block with a match that has an arm for each constructor.
    fn every_case(&mut self, con: Con, value: Value) -> Vec<(Case, Block)> {
        let count = self.program.types.decls[con].constructors().len() as u32;
        let arms: Vec<_> = (0..count).map(|position| (self.case(Some(con), position), self.b.block(""))).collect();
        // An exception from another frontend's module equals nothing.
        let foreign = (con == Con::EXN).then(|| self.b.block("foreign"));
        self.b.match_on(value, arms.iter().copied(), foreign);
        if let Some(foreign) = foreign {
            self.b.switch_to(foreign);
            self.b.ret((GREATER,));
        }
        arms
    }
}
