//! The boundary with foreign code: calls to externs, and the entries and wrappers of roots.

use groat_ir::{self as ir, Case, Type};

use super::emit::{Parts, at};
use super::enums::Held;
use super::layout::Word;
use super::shape::scalar_of;
use super::{Job, LowerError, Lowering};
use crate::analysis::Effects;
use crate::lowered::{Callee, DataKind, Foreign, Op, Scalar, Service, Signature, Terminator, Value};

/// Fails unless C can link a function by this name.
pub(super) fn check_symbol(name: &str) -> Result<(), LowerError> {
    let is_identifier =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_identifier && name != "main" && !name.starts_with("groat_") {
        Ok(())
    } else {
        Err(LowerError::Symbol(name.into()))
    }
}

pub(super) fn c_signature(params: &[Foreign], result: Option<Foreign>) -> Signature {
    let params = params.iter().map(|param| param.scalar()).collect();
    Signature { params, results: result.map(Foreign::scalar).into_iter().collect() }
}

impl Lowering<'_> {
    /// How the parameters and the result of an extern or a root cross.
    pub(super) fn crossings(&self, func: ir::Func) -> (Vec<Foreign>, Option<Foreign>) {
        let function = &self.module[func];
        let plain = |ty| scalar_of(ty).map_or(Foreign::Handle(ty), Foreign::Scalar);
        let param = |&ty: &Type| match self.module.element_type(ty).and_then(scalar_of) {
            Some(element) if !function.is_root() => Foreign::Elements(element),
            _ => plain(ty),
        };
        (function.params.iter().map(param).collect(), function.results.first().copied().map(plain))
    }

    fn export_value(&mut self, crossing: Foreign, parts: &[Value]) -> Value {
        match crossing {
            Foreign::Scalar(_) => parts[0],
            Foreign::Elements(_) => self.offset(at(parts[0], 8)),
            Foreign::Handle(ty) => {
                let word = self.pack_word(ty, parts);
                self.service(Service::NewHandle, &[word])[0]
            }
        }
    }

    fn import_value(&mut self, crossing: Foreign, value: Value) -> Parts {
        let Foreign::Handle(ty) = crossing else { return Parts::from_slice(&[value]) };
        let word = self.load_word(at(value, 0), Word::Foreign(Scalar::Ptr));
        self.unpack_word(ty, word)
    }

    pub(super) fn call_extern(&mut self, func: ir::Func, args: &[Parts]) -> Parts {
        let (params, result) = self.crossings(func);
        let args: Vec<Value> = params.iter().zip(args).map(|(&param, arg)| self.export_value(param, arg)).collect();
        let callee = Callee::Direct(self.declare(Job::Function(func)));
        let returned = self.push(Op::Call(callee, args.clone()), result.map(Foreign::scalar).as_slice());
        let value = result.map(|result| self.import_value(result, returned[0])).unwrap_or_default();
        for (crossing, &handle) in params.iter().chain(&result).zip(args.iter().chain(&returned)) {
            if let Foreign::Handle(_) = crossing {
                self.service(Service::ReleaseHandle, &[handle]);
            }
        }
        value
    }

    pub(super) fn entry_code(&mut self, func: ir::Func, slots: Value) {
        self.name(&[slots], "slots");
        let (params, result) = self.crossings(func);
        let mut args = Vec::new();
        for (position, param) in params.into_iter().enumerate() {
            let passed = self.load_word(at(slots, 8 * position as i32), Word::Foreign(param.scalar()));
            args.extend(self.import_value(param, passed));
        }
        let callee = Callee::Direct(self.declare(Job::Function(func)));
        let value = self.call(callee, args, &self.module[func].results);
        if self.summaries.function(func).any(Effects::THROWS) {
            self.on_throw(|this| {
                let report = Callee::Direct(this.declare(Job::Uncaught));
                this.call(report, Vec::new(), &[]);
                this.unwind();
            });
        }
        if let Some(result) = result {
            let value = self.export_value(result, &value);
            self.store_word(at(slots, 0), Word::Foreign(result.scalar()), value);
        }
        self.give(&[]);
    }

    /// Tells the runtime the tag of the exception that has reached an entry.
    pub(super) fn uncaught_code(&mut self) {
        let module = self.module;
        let exception = Held::Parts(self.catch());
        let cases: Vec<Case> = module.tags().map(|(tag, _)| Case::Tag(tag)).collect();
        for (block, (_, tag)) in self.dispatch(&exception, Type::DYN, &cases, None).into_iter().zip(module.tags()) {
            self.enter(block);
            let name = self.text(tag.name.clone());
            self.service(Service::Uncaught, &[name]);
            self.give(&[]);
        }
    }

    /// The slots can be static even though an export may be entered again: they are read as soon as they are written.
    pub(super) fn wrapper_code(&mut self, func: ir::Func, args: &[Value]) {
        let (settings, entry) = (Value::Data(self.program.settings, 0), Value::Func(self.declare(Job::Entry(func))));
        if self.module[func].linkage == ir::Linkage::Main {
            self.name(&args[..1], "argc");
            self.name(&args[1..], "argv");
            let status = self.service(Service::Main, &[settings, entry, args[0], args[1]]);
            return self.give(&status);
        }
        let slots = Value::Data(self.shared_data("slots", DataKind::Mutable, 8 * args.len().max(1)), 0);
        for (position, &arg) in args.iter().enumerate() {
            self.store_word(at(slots, 8 * position as i32), Word::Foreign(self.scalar(arg)), arg);
        }
        self.service(Service::Enter, &[settings, entry, slots]);
        let result = self.crossings(func).1.map(|result| self.load_word(at(slots, 0), Word::Foreign(result.scalar())));
        self.end(Terminator::Return(result.into_iter().collect()));
    }
}
