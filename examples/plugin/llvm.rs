//! A whole backend: it prints LLVM IR, and has clang compile that with Groat's runtime.
//!
//! It is as plain as can be. Each local is a stack slot, a `Bool` is an `i8`, a `Ptr` is an `i64`, and an internal
//! function leaves its results in a global.

use std::path::Path;
use std::process::Command;

use groat_backends::{Artifact, Backend, Error, Options, runtime_source};
use groat_ir::{BinaryOp, CompareOp, ConvertOp, UnaryOp};
use groat_passes::lowered::{
    Address, Block, Body, Callee, DataObject, Edge, Func, Inst, Linkage, Local, MAX_RESULTS, Op, Program, Scalar,
    Service, Terminator, Value,
};

pub(crate) struct Llvm;

impl Backend for Llvm {
    fn name(&self) -> &str {
        "llvm"
    }

    fn emit(&self, program: &Program, _: &Options) -> Result<String, Error> {
        let lines = vec![format!("@.results = private global [{MAX_RESULTS} x i64] zeroinitializer")];
        let mut printer = Printer { program, body: &Body::default(), lines, declarations: Default::default() };
        program.data.iter().for_each(|(data, object)| printer.data(&data.to_string(), object));
        program.functions.keys().for_each(|func| printer.function(func));
        Ok(printer.lines.into_iter().chain(printer.declarations).map(|line| line + "\n").collect())
    }

    fn build(&self, program: &Program, options: &Options, artifact: Artifact, output: &Path) -> Result<(), Error> {
        let failed = |cause| Error::Other(format!("cannot compile with clang: {cause}"));
        let directory = tempfile::tempdir().map_err(failed)?;
        let [code, runtime, product] = ["program.ll", "runtime.c", "product"].map(|name| directory.path().join(name));
        std::fs::write(&code, self.emit(program, options)?).map_err(failed)?;
        std::fs::write(&runtime, runtime_source(options.collector)).map_err(failed)?;
        let mut clang = Command::new(options.c_compiler.as_deref().unwrap_or("clang-19"));
        clang.args([&code, &runtime]).arg("-o").arg(&product).args(["-w", "-fno-builtin"]);
        clang.arg(format!("-O{}", options.native_opt_level));
        clang.arg(if artifact == Artifact::Executable { "-lm" } else { "-r" }).args(&options.c_arguments);
        let outcome = clang.output().map_err(failed)?;
        if !outcome.status.success() {
            return Err(Error::Other(String::from_utf8_lossy(&outcome.stderr).into_owned()));
        }
        std::fs::copy(product, output).map(drop).map_err(failed)
    }
}

fn llvm_type(scalar: Scalar) -> String {
    match scalar {
        Scalar::F32 => "float".into(),
        Scalar::F64 => "double".into(),
        _ => format!("i{}", 8 * scalar.bytes()),
    }
}

struct Printer<'a> {
    program: &'a Program,
    body: &'a Body,
    lines: Vec<String>,
    declarations: std::collections::BTreeSet<String>,
}

impl Printer<'_> {
    fn data(&mut self, name: &str, object: &DataObject) {
        let mut words: Vec<_> = object.bytes.chunks(8).map(|word| format!("i64 {}", little_endian(word))).collect();
        for &(offset, target) in &object.relocations {
            words[offset as usize / 8] = self.typed(target);
        }
        self.lines.push(format!("@.{name} = private global [{} x i64] [{}]", words.len(), words.join(", ")));
    }

    fn symbol(&self, func: Func) -> String {
        match self.program.functions[func].linkage {
            Linkage::Internal | Linkage::Entry => format!("@.{func}"),
            _ => format!("@{}", self.program.functions[func].name),
        }
    }

    fn function(&mut self, func: Func) {
        let function = &self.program.functions[func];
        let (symbol, signature) = (self.symbol(func), &function.signature);
        let Some(body) = &function.body else {
            // A call states its own signature.
            self.declarations.insert(format!("declare void {symbol}(...)"));
            return;
        };
        let is_internal = function.linkage == Linkage::Internal;
        let result = signature.results.first().map_or("void".into(), |&result| llvm_type(result));
        let result = if is_internal { "internal tailcc void" } else { &result };
        let params = signature.params.iter().enumerate().map(|(i, &param)| format!("{} %p{i}", llvm_type(param)));
        let params = params.collect::<Vec<_>>().join(", ");
        self.lines.push(format!("define {result} {symbol}({params}) \"probe-stack\"=\"inline-asm\" {{"));

        let (lines, declarations) = (std::mem::take(&mut self.lines), std::mem::take(&mut self.declarations));
        let mut inner = Printer { program: self.program, body, lines, declarations };
        inner.lines.extend(body.locals.keys().map(|local| format!("%{local} = alloca i64")));
        for (block, data) in body.blocks.iter() {
            if block == Block::ENTRY {
                data.params.iter().enumerate().for_each(|(i, &param)| inner.set(param, &format!("%p{i}")));
            } else {
                inner.lines.push(format!("{block}:"));
            }
            data.insts.iter().for_each(|inst| inner.instruction(inst));
            inner.terminator(&data.terminator, is_internal);
        }
        inner.lines.push("}".into());
        (self.lines, self.declarations) = (inner.lines, inner.declarations);
    }

    /// Prints an instruction, and gives the name of its result.
    fn compute(&mut self, instruction: String) -> String {
        let name = format!("%t{}", self.lines.len());
        self.lines.push(format!("{name} = {instruction}"));
        name
    }

    fn value(&mut self, value: Value) -> String {
        let ty = llvm_type(self.body.scalar(value));
        match value {
            Value::Local(local) => self.compute(format!("load {ty}, ptr %{local}")),
            Value::Bits(scalar, bits) => format!("bitcast (i{} {} to {ty})", 8 * scalar.bytes(), scalar.signed(bits)),
            Value::Data(data, offset) => {
                format!("ptrtoint (ptr getelementptr (i8, ptr @.{data}, i64 {offset}) to i64)")
            }
            Value::Func(func) => format!("ptrtoint (ptr {} to i64)", self.symbol(func)),
        }
    }

    fn typed(&mut self, value: Value) -> String {
        format!("{} {}", llvm_type(self.body.scalar(value)), self.value(value))
    }

    fn c_argument(&mut self, value: Value) -> String {
        let scalar = self.body.scalar(value);
        format!("{} {}{}", llvm_type(scalar), if scalar.bytes() < 4 { "signext " } else { "" }, self.value(value))
    }

    fn set(&mut self, local: Local, value: &str) {
        self.lines.push(format!("store {} {value}, ptr %{local}", llvm_type(self.body.locals[local].scalar)));
    }

    fn test(&mut self, condition: Value) -> String {
        let condition = self.typed(condition);
        self.compute(format!("trunc {condition} to i1"))
    }

    fn address(&mut self, Address { base, index, offset }: Address) -> String {
        let (index, stride) = index.unwrap_or((Value::Bits(Scalar::I64, 0), 0));
        let (base, index) = (self.typed(base), self.typed(index));
        let base = self.compute(format!("inttoptr {base} to ptr"));
        self.compute(format!("getelementptr [{stride} x i8], ptr {base}, {index}, i64 {offset}"))
    }

    /// A call to a function that the program has not declared.
    fn library(&mut self, result: &str, name: &str, args: &[String]) -> String {
        // LLVM declares its own intrinsics.
        if !name.starts_with("llvm.") {
            self.declarations.insert(format!("declare void @{name}(...)"));
        }
        format!("call {result} @{name}({})", args.join(", "))
    }

    fn instruction(&mut self, inst: &Inst) {
        let ty = inst.results().first().map_or("void".into(), |&result| llvm_type(self.body.locals[result].scalar));
        let instruction = match inst.op {
            Op::Unary(op, x) => self.unary(op, x, &ty),
            Op::Binary(op, x, y) => self.binary(op, x, y, &ty),
            Op::Compare(op, x, y) => format!("zext i1 {} to i8", self.compare(op, x, y)),
            Op::Convert(op, x) => self.convert(op, x, &ty),
            Op::Math(function, ..) => {
                let args: Vec<_> = inst.op.operands().map(|arg| self.typed(arg)).collect();
                self.library(&ty, function.name(), &args)
            }
            Op::Select(condition, x, y) => {
                format!("select i1 {}, {}, {}", self.test(condition), self.typed(x), self.typed(y))
            }
            Op::Offset(address) => format!("ptrtoint ptr {} to i64", self.address(address)),
            Op::Load { address, .. } => format!("load {ty}, ptr {}, align 1", self.address(address)),
            Op::Store { address, value, .. } => {
                format!("store {}, ptr {}, align 1", self.typed(value), self.address(address))
            }
            Op::Allocate { bytes, kind } => {
                let state = self.typed(Value::Data(self.program.state, 0));
                let args = [state, format!("i64 {bytes}"), format!("i32 {}", kind as i32)];
                self.library(&ty, Service::Allocate.symbol(), &args)
            }
            Op::Call(Callee::Direct(func), ref args) if self.program.functions[func].linkage != Linkage::Internal => {
                let args: Vec<_> = args.iter().map(|&arg| self.c_argument(arg)).collect();
                format!("call {ty} {}({})", self.symbol(func), args.join(", "))
            }
            Op::Call(callee, ref args) => return self.call_internal("", callee, args, inst.results()),
        };
        match inst.results().first() {
            Some(&result) => {
                let value = self.compute(instruction);
                self.set(result, &value)
            }
            None => self.lines.push(instruction),
        }
    }

    fn unary(&mut self, op: UnaryOp, x: Value, ty: &str) -> String {
        let (scalar, operand) = (self.body.scalar(x), self.typed(x));
        let name = match op {
            UnaryOp::Neg => return format!("mul {operand}, -1"),
            UnaryOp::Not => return format!("xor {operand}, {}", if scalar == Scalar::Bool { 1 } else { -1 }),
            UnaryOp::FNeg => return format!("fneg {operand}"),
            UnaryOp::Clz => return self.library(ty, "llvm.ctlz", &[operand, "i1 false".into()]),
            UnaryOp::Ctz => return self.library(ty, "llvm.cttz", &[operand, "i1 false".into()]),
            UnaryOp::Popcount => "ctpop",
            UnaryOp::FTrunc => "trunc",
            UnaryOp::Nearest => "rint",
            _ => op.name(),
        };
        self.library(ty, &format!("llvm.{name}"), &[operand])
    }

    fn binary(&mut self, op: BinaryOp, x: Value, y: Value, ty: &str) -> String {
        let (bits, x, y) = (8 * self.body.scalar(x).bytes(), self.typed(x), self.value(y));
        let shift = match op {
            BinaryOp::CopySign => return self.library(ty, "llvm.copysign", &[x, format!("{ty} {y}")]),
            BinaryOp::Shl => "shl",
            BinaryOp::SShr => "ashr",
            BinaryOp::UShr => "lshr",
            _ => return format!("{} {x}, {y}", op.name()),
        };
        format!("{shift} {x}, {}", self.compute(format!("and {ty} {y}, {}", bits - 1)))
    }

    fn compare(&mut self, op: CompareOp, x: Value, y: Value) -> String {
        let (ty, x) = (llvm_type(self.body.scalar(x)), self.typed(x));
        let instruction = if let Some(operation) = op.name().strip_suffix("_overflows") {
            let (pair, y) = (format!("{{{ty}, i1}}"), self.typed(y));
            let call = self.library(&pair, &format!("llvm.{operation}.with.overflow"), &[x, y]);
            format!("extractvalue {pair} {}, 1", self.compute(call))
        } else if let Some(relation) = op.name().strip_prefix('f') {
            format!("fcmp {}{relation} {x}, {}", if op == CompareOp::FNe { 'u' } else { 'o' }, self.value(y))
        } else {
            format!("icmp {} {x}, {}", op.name(), self.value(y))
        };
        self.compute(instruction)
    }

    fn convert(&mut self, op: ConvertOp, x: Value, ty: &str) -> String {
        let (from, x) = (llvm_type(self.body.scalar(x)), self.typed(x));
        let name = match op {
            _ if from == ty => "bitcast",
            ConvertOp::FToS => return self.library(ty, "llvm.fptosi.sat", &[x]),
            ConvertOp::FToU => return self.library(ty, "llvm.fptoui.sat", &[x]),
            ConvertOp::SToF => "sitofp",
            ConvertOp::UToF => "uitofp",
            ConvertOp::FConv if ty == "double" => "fpext",
            ConvertOp::FConv => "fptrunc",
            _ => op.name(),
        };
        format!("{name} {x} to {ty}")
    }

    fn call_internal(&mut self, marker: &str, callee: Callee, args: &[Value], results: &[Local]) {
        let code = match callee {
            Callee::Direct(func) => self.typed(Value::Func(func)),
            Callee::Indirect(code) => self.typed(code),
        };
        let code = self.compute(format!("inttoptr {code} to ptr"));
        let args: Vec<_> = args.iter().map(|&arg| self.typed(arg)).collect();
        self.lines.push(format!("{marker}call tailcc void {code}({})", args.join(", ")));
        for (i, &result) in results.iter().enumerate() {
            let value =
                self.compute(format!("load {}, {}", llvm_type(self.body.locals[result].scalar), result_slot(i)));
            self.set(result, &value);
        }
    }

    fn terminator(&mut self, terminator: &Terminator, is_internal: bool) {
        // Each edge has a block of its own, which passes its arguments.
        let here = self.lines.len();
        let label = |edge: usize| format!("label %edge{here}.{edge}");
        let instruction = match terminator {
            Terminator::Jump(_) => format!("br {}", label(0)),
            Terminator::Branch(condition, ..) => format!("br i1 {}, {}, {}", self.test(*condition), label(0), label(1)),
            Terminator::Switch(subject, arms, _) => {
                let scalar = self.body.scalar(*subject);
                let arm = |(i, &(key, _))| format!("{}, {} ", self.typed(Value::Bits(scalar, key)), label(i));
                let cases: String = arms.iter().enumerate().map(arm).collect();
                format!("switch {}, {} [{cases}]", self.typed(*subject), label(arms.len()))
            }
            Terminator::Return(results) if is_internal => {
                for (i, &result) in results.iter().enumerate() {
                    let store = format!("store {}, {}", self.typed(result), result_slot(i));
                    self.lines.push(store);
                }
                "ret void".into()
            }
            Terminator::Return(results) => format!("ret {}", results.first().map_or("void".into(), |&x| self.typed(x))),
            Terminator::TailCall(callee, args) => {
                self.call_internal("musttail ", *callee, args, &[]);
                "ret void".into()
            }
            Terminator::Unreachable => "unreachable".into(),
        };
        self.lines.push(instruction);
        for (i, Edge { block, args }) in terminator.edges().enumerate() {
            self.lines.push(format!("edge{here}.{i}:"));
            let args: Vec<_> = args.iter().map(|&arg| self.value(arg)).collect();
            self.body.blocks[*block].params.iter().zip(args).for_each(|(&param, arg)| self.set(param, &arg));
            self.lines.push(format!("br label %{block}"));
        }
    }
}

fn result_slot(position: usize) -> String {
    format!("ptr getelementptr (i64, ptr @.results, i64 {position})")
}

fn little_endian(bytes: &[u8]) -> i64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte))
}
