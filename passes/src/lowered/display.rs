//! A plain listing of a lowered program, for people to read. Nothing parses it.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;

use super::{Address, Body, Callee, DataKind, Edge, Function, Linkage, Local, Op, Program, Scalar, Terminator, Value};

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let listing = Listing { program: self, body: &Body::default() };
        for (data, object) in self.data.iter() {
            write!(f, "{data} {:?}: {:?}, {} bytes", object.name, object.kind, object.bytes.len())?;
            if object.kind == DataKind::Text {
                write!(f, " \"{}\"", object.bytes.escape_ascii())?;
            }
            for &(offset, target) in &object.relocations {
                write!(f, ", {offset}: {}", listing.value(target))?;
            }
            writeln!(f)?;
        }
        self.functions.values().try_for_each(|function| write_function(f, self, function))
    }
}

fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn write_function(f: &mut Formatter<'_>, program: &Program, function: &Function) -> fmt::Result {
    let linkage = match function.linkage {
        Linkage::Internal => "",
        Linkage::Entry => "entry ",
        Linkage::Export => "export ",
        Linkage::Extern { .. } => "extern ",
        Linkage::Service(_) => "service ",
    };
    let (params, results) = (list(&function.signature.params), list(&function.signature.results));
    write!(f, "\n{linkage}fn @{}({params}) -> ({results})", function.name)?;
    let Some(body) = &function.body else { return writeln!(f) };
    let listing = Listing { program, body };
    writeln!(f, " {{")?;
    for (block, data) in body.blocks.iter() {
        writeln!(f, "{block}({}):{}", listing.definitions(&data.params), if data.cold { " cold" } else { "" })?;
        for inst in &data.insts {
            let equals = if inst.results.is_empty() { "" } else { " = " };
            writeln!(f, "  {}{equals}{}", listing.definitions(&inst.results), listing.op(&inst.op))?;
        }
        writeln!(f, "  {}", listing.terminator(&data.terminator))?;
    }
    writeln!(f, "}}")
}

struct Listing<'a> {
    program: &'a Program,
    body: &'a Body,
}

impl Listing<'_> {
    fn value(&self, value: Value) -> String {
        match value {
            Value::Local(local) => match &self.body.locals[local].name {
                Some(name) => format!("%{name}.{}", local.index()),
                None => format!("%{}", local.index()),
            },
            Value::Bits(Scalar::Bool, bits) => (bits != 0).to_string(),
            Value::Bits(Scalar::F32, bits) => format!("{:?}f32", f32::from_bits(bits as u32)),
            Value::Bits(Scalar::F64, bits) => format!("{:?}", f64::from_bits(bits)),
            Value::Bits(Scalar::I64, bits) => (bits as i64).to_string(),
            Value::Bits(scalar, bits) => format!("{}{scalar}", scalar.signed(bits)),
            Value::Data(data, 0) => data.to_string(),
            Value::Data(data, offset) => format!("{data}+{offset}"),
            Value::Func(func) => format!("@{}", self.program.functions[func].name),
        }
    }

    fn values(&self, values: impl IntoIterator<Item = Value>) -> String {
        list(values.into_iter().map(|value| self.value(value)))
    }

    fn definitions(&self, locals: &[Local]) -> String {
        list(locals.iter().map(|&l| format!("{}: {}", self.value(Value::Local(l)), self.body.locals[l].scalar)))
    }

    fn address(&self, Address { base, index, offset }: Address) -> String {
        let index = index.map_or(String::new(), |(index, stride)| format!(" + {} * {stride}", self.value(index)));
        format!("[{}{index} + {offset}]", self.value(base))
    }

    fn call(&self, callee: Callee, args: &[Value]) -> String {
        let callee = match callee {
            Callee::Direct(func) => Value::Func(func),
            Callee::Indirect(code) => code,
        };
        format!("call {}({})", self.value(callee), self.values(args.iter().copied()))
    }

    fn op(&self, op: &Op) -> String {
        let plain = |name| format!("{name} {}", self.values(op.operands()));
        match *op {
            Op::Unary(op, _) => plain(op.name()),
            Op::Binary(op, ..) => plain(op.name()),
            Op::Compare(op, ..) => plain(op.name()),
            Op::Convert(op, _) => plain(op.name()),
            Op::Math(function, ..) => plain(function.name()),
            Op::Select(..) => plain("select"),
            Op::Offset(address) => format!("offset {}", self.address(address)),
            Op::Load { address, region } => {
                format!("load {} {}", self.program.regions[region].name, self.address(address))
            }
            Op::Store { address, region, value } => {
                format!("store {} {}, {}", self.program.regions[region].name, self.address(address), self.value(value))
            }
            Op::Allocate { bytes, kind } => format!("allocate {bytes} {kind:?}"),
            Op::Call(callee, ref args) => self.call(callee, args),
        }
    }

    fn terminator(&self, terminator: &Terminator) -> String {
        let edge = |edge: &Edge| format!("{}({})", edge.block, self.values(edge.args.iter().copied()));
        match terminator {
            Terminator::Jump(target) => format!("jump {}", edge(target)),
            Terminator::Branch(condition, then, otherwise) => {
                format!("branch {}, {}, {}", self.value(*condition), edge(then), edge(otherwise))
            }
            Terminator::Switch(value, arms, default) => {
                let arms = list(arms.iter().map(|(key, target)| format!("{key} => {}", edge(target))));
                format!("switch {} {{ {arms}, _ => {} }}", self.value(*value), edge(default))
            }
            Terminator::Return(values) => format!("return ({})", self.values(values.iter().copied())),
            Terminator::TailCall(callee, args) => format!("tail {}", self.call(*callee, args)),
            Terminator::Unreachable => "unreachable".into(),
        }
    }
}
