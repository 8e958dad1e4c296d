//! Checks a Bril program and builds its IR, one instruction at a time.

use std::collections::HashMap;

use groat_ir::{Block, Func, Intrinsic, Loc, Module, Op, Symbol, Value, Var};

use crate::syntax::{Binding, Function, Inst, Result, Scalar, Type, Word};
use crate::values::{Emitter, Values};
use crate::{operators, parse, unset};

pub(crate) fn program<'s>(file: &str, functions: &[Function<'s>], values: Values) -> Result<'s, Module> {
    let e = Emitter::new(values);
    let file = e.b.module().symbol(file);
    let mut translator =
        Translator { e, file, functions: HashMap::new(), variables: HashMap::new(), labels: HashMap::new() };
    functions.iter().try_for_each(|function| translator.declare(function))?;
    functions.iter().try_for_each(|function| translator.define(function))?;
    translator.start()?;
    Ok(translator.e.b.finish().expect("a checked program is well typed"))
}

struct Translator<'p, 's> {
    e: Emitter,
    file: Symbol,
    functions: HashMap<&'s str, (Func, &'p Function<'s>)>,
    /// Those of the current function.
    variables: HashMap<&'s str, Variable>,
    labels: HashMap<&'s str, Block>,
}

#[derive(Clone, Copy)]
struct Variable {
    ty: Type,
    var: Var,
    /// Whether it has been set, where that is in doubt.
    is_set: Option<Var>,
}

impl<'p, 's> Translator<'p, 's> {
    fn declare(&mut self, function: &'p Function<'s>) -> Result<'s, ()> {
        let params: Vec<_> = function.params.iter().map(|param| self.e.ty(param.ty)).collect();
        let result = function.result.map(|ty| self.e.ty(ty));
        let name = if function.name.text == "@main" { "bril.main" } else { &function.name.text[1..] };
        self.locate(function.name);
        let func = self.e.b.declare(groat_ir::Function::new(name, &params, result.as_slice()));
        match self.functions.insert(function.name.text, (func, function)) {
            Some(_) => function.name.fail(format!("{} is defined twice", function.name)),
            None => Ok(()),
        }
    }

    /// Builds the IR's `main`, which reads the arguments of Bril's.
    fn start(&mut self) -> Result<'s, ()> {
        let Some(&(func, main)) = self.functions.get("@main") else {
            return Word { text: "", line: 1, column: 1 }.fail("the program has no `@main`");
        };
        self.locate(main.name);
        let start = self.e.b.declare(groat_ir::Function::new("main", &[], &[]));
        self.e.b.begin(start);
        self.e.call("expect_arguments", None, (main.params.len() as i64,));
        let mut args = Vec::new();
        for (&Binding { name, ty }, position) in main.params.iter().zip(0..) {
            if ty.pointers > 0 {
                return name.fail("`@main` cannot take a pointer");
            }
            let raw = self.e.call(&format!("read_{}", ty.scalar.name()), None, (position,))[0];
            args.push(self.e.wrap(ty, raw));
        }
        self.e.b.call(func, args);
        self.e.b.ret(());
        self.e.b.end();
        Ok(())
    }

    fn define(&mut self, function: &Function<'s>) -> Result<'s, ()> {
        let params = self.e.b.begin(self.functions[function.name.text].0);
        self.locate(function.name);
        self.declare_variables(function)?;
        for (param, value) in function.params.iter().zip(params) {
            self.e.b.assign(self.variables[param.name.text].var, value);
        }
        self.labels = HashMap::new();
        for label in function.blocks.iter().filter_map(|block| block.label) {
            if self.labels.insert(label.text, self.e.b.block(&label.text[1..])).is_some() {
                return label.fail(format!("{label} is defined twice"));
            }
        }
        for block in &function.blocks {
            if let Some(label) = block.label {
                self.locate(label);
                self.e.b.jump(self.labels[label.text]);
                self.e.b.switch_to(self.labels[label.text]);
            }
            block.insts.iter().try_for_each(|inst| self.statement(function, inst))?;
        }
        self.locate(function.end);
        match function.result {
            Some(_) => self.e.b.trap(&*format!("{} ended without a result", function.name)),
            None => self.e.b.ret(()),
        }
        self.e.b.end();
        Ok(())
    }

    fn declare_variables(&mut self, function: &Function<'s>) -> Result<'s, ()> {
        let doubtful = unset::doubtful(function);
        let dests = function.blocks.iter().flat_map(|block| &block.insts).filter_map(|inst| inst.dest);
        self.variables = HashMap::new();
        for (position, Binding { name, ty }) in function.params.iter().copied().chain(dests).enumerate() {
            match self.variables.get(name.text) {
                Some(_) if position < function.params.len() => return name.fail(format!("{name} is defined twice")),
                Some(earlier) if earlier.ty != ty => {
                    return name.fail(format!("{name} has type {} above, so it cannot have type {ty}", earlier.ty));
                }
                Some(_) => continue,
                None => {}
            }
            let var = self.e.b.variable(name.text, self.e.ty(ty));
            let is_set = doubtful.contains(name.text).then(|| {
                let (is_set, zero) = (self.e.b.variable("is_set", groat_ir::Type::BOOL), self.e.zero(ty));
                self.e.b.assign(var, zero);
                self.e.b.assign(is_set, false);
                is_set
            });
            self.variables.insert(name.text, Variable { ty, var, is_set });
        }
        Ok(())
    }

    fn statement(&mut self, function: &Function<'s>, inst: &Inst<'s>) -> Result<'s, ()> {
        let op = inst.op;
        self.locate(inst.dest.map_or(op, |dest| dest.name));
        if let Some(unknown) = inst.args.iter().find(|arg| !self.variables.contains_key(arg.text)) {
            self.e.b.trap(&*format!("{unknown} is not set"));
        } else {
            count(op, "function", usize::from(op.text == "call"), &inst.functions)?;
            count(
                op,
                "label",
                ["jmp", "br"].iter().position(|&jump| jump == op.text).map_or(0, |at| at + 1),
                &inst.labels,
            )?;
            match (inst.dest, self.operation(function, inst)?) {
                (None, None) => {}
                (Some(Binding { name, ty }), Some((found, value))) if found == ty => {
                    let Variable { var, is_set, .. } = self.variables[name.text];
                    self.e.b.assign(var, value);
                    is_set.inspect(|&is_set| self.e.b.assign(is_set, true));
                }
                (Some(Binding { name, ty }), Some((found, _))) => {
                    return name.fail(format!("{name} has type {ty}, but this {op} gives {found}"));
                }
                (Some(_), None) => return op.fail(format!("this {op} has no result")),
                (None, Some(_)) => return op.fail(format!("the result of this {op} must be assigned")),
            }
        }
        self.e.b.ensure_block();
        Ok(())
    }

    fn operation(&mut self, function: &Function<'s>, inst: &Inst<'s>) -> Result<'s, Option<(Type, Value)>> {
        let op = inst.op;
        match op.text {
            "nop" => count(op, "argument", 0, &inst.args)?,
            "print" => self.print(&inst.args),
            "jmp" => {
                count(op, "argument", 0, &inst.args)?;
                self.e.b.jump(self.label(inst.labels[0])?);
            }
            "br" => {
                let [condition] = self.raw_arguments(inst, [Scalar::Bool.into()])?;
                self.e.b.branch(condition, self.label(inst.labels[0])?, self.label(inst.labels[1])?);
            }
            "ret" => {
                let results = self.arguments(inst, function.result.as_slice())?;
                self.e.b.ret(results);
            }
            "call" => {
                let name = inst.functions[0];
                let Some(&(func, callee)) = self.functions.get(name.text) else {
                    return name.fail(format!("there is no function {name}"));
                };
                let args = self.arguments(inst, &callee.params.iter().map(|param| param.ty).collect::<Vec<_>>())?;
                return Ok(callee.result.zip(self.e.b.call(func, args).pop()));
            }
            "store" => {
                let (pointer, element) = self.pointer(inst)?;
                let args = self.arguments(inst, &[pointer, element])?;
                let target = self.e.unwrap(pointer, args[0]);
                self.e.call("store", Some(element), [target, args[1]]);
            }
            // The collector frees memory.
            "free" => _ = self.arguments(inst, &[self.pointer(inst)?.0])?,
            _ => return self.expression(inst).map(Some),
        }
        Ok(None)
    }

    fn expression(&mut self, inst: &Inst<'s>) -> Result<'s, (Type, Value)> {
        let op = inst.op;
        let wanted = inst.dest.map_or(Scalar::Int.into(), |dest| dest.ty);
        if let Some(literal) = inst.literal {
            count(op, "argument", 0, &inst.args)?;
            return Ok((wanted, self.e.literal(wanted, parse::literal(literal, wanted)?)));
        }
        if let Some(operator) = operators::find(op.text) {
            let args =
                self.arguments(inst, &operator.operands.iter().map(|&scalar| scalar.into()).collect::<Vec<_>>())?;
            return Ok((operator.result.into(), self.e.operate(&operator, &args)));
        }
        let (ty, raw) = match op.text {
            "id" => {
                count(op, "argument", 1, &inst.args)?;
                return Ok(self.read(inst.args[0]));
            }
            "load" => {
                let (pointer, element) = self.pointer(inst)?;
                let args = self.raw_arguments(inst, [pointer])?;
                return Ok((element, self.e.call("load", Some(element), args)[0]));
            }
            "alloc" => {
                let Some(element) = wanted.pointee() else { return op.fail("`alloc` must be assigned to a pointer") };
                let ([length], zero) = (self.raw_arguments(inst, [Scalar::Int.into()])?, self.e.zero(element));
                (wanted, self.e.call("alloc", Some(element), [length, zero]))
            }
            "ptradd" => {
                let (pointer, element) = self.pointer(inst)?;
                let args = self.raw_arguments(inst, [pointer, Scalar::Int.into()])?;
                (pointer, self.e.call("ptradd", Some(element), args))
            }
            name => {
                let Some((from, to)) = operators::conversion(name) else {
                    return op.fail(format!(
                        "unknown operation {op}: only core, float, memory, char and bit casts are supported"
                    ));
                };
                let args = self.raw_arguments(inst, [from.into()])?;
                (to.into(), self.e.call(name, None, args))
            }
        };
        Ok((ty, self.e.wrap(ty, raw[0])))
    }

    fn print(&mut self, args: &[Word<'s>]) {
        let values: Vec<_> = args.iter().map(|&arg| self.read(arg)).collect();
        for (position, (ty, value)) in values.into_iter().enumerate() {
            if position > 0 {
                self.e.b.effect(Op::Intrinsic(Intrinsic::Print), (" ",));
            }
            let (kind, raw) = (if ty.pointers > 0 { "pointer" } else { ty.scalar.name() }, self.e.unwrap(ty, value));
            self.e.call(&format!("print_{kind}"), ty.pointee(), [raw]);
        }
        self.e.b.effect(Op::Intrinsic(Intrinsic::Print), ("\n",));
    }

    fn arguments(&mut self, inst: &Inst<'s>, types: &[Type]) -> Result<'s, Vec<Value>> {
        count(inst.op, "argument", types.len(), &inst.args)?;
        let checked = inst.args.iter().zip(types).map(|(&arg, &expected)| match self.read(arg) {
            (found, value) if found == expected => Ok(value),
            (found, _) => arg.fail(format!("expected {expected}, but {arg} has type {found}")),
        });
        checked.collect()
    }

    fn raw_arguments<const N: usize>(&mut self, inst: &Inst<'s>, types: [Type; N]) -> Result<'s, [Value; N]> {
        let args = self.arguments(inst, &types)?;
        Ok(std::array::from_fn(|at| self.e.unwrap(types[at], args[at])))
    }

    /// The type of the first argument, and the type that it points to.
    fn pointer(&self, inst: &Inst<'s>) -> Result<'s, (Type, Type)> {
        let Some(&arg) = inst.args.first() else { return inst.op.fail(format!("{} needs a pointer", inst.op)) };
        let ty = self.variables[arg.text].ty;
        ty.pointee().map_or_else(|| arg.fail(format!("expected a pointer, but {arg} has type {ty}")), |to| Ok((ty, to)))
    }

    fn read(&mut self, name: Word<'s>) -> (Type, Value) {
        let (Variable { ty, var, is_set }, b) = (self.variables[name.text], &mut self.e.b);
        if let Some(is_set) = is_set {
            let (set, unset) = (b.block("set"), b.block("unset"));
            b.branch(is_set, set, unset);
            b.switch_to(unset);
            b.trap(&*format!("{name} is not set"));
            b.switch_to(set);
        }
        (ty, b.value(var))
    }

    fn label(&self, label: Word<'s>) -> Result<'s, Block> {
        self.labels.get(label.text).map_or_else(|| label.fail(format!("there is no label {label}")), |&block| Ok(block))
    }

    fn locate(&mut self, at: Word<'s>) {
        self.e.b.set_loc(Loc::new(self.file, at.line, at.column));
    }
}

fn count<'s>(op: Word<'s>, noun: &str, expected: usize, found: &[Word<'s>]) -> Result<'s, ()> {
    if found.len() == expected {
        return Ok(());
    }
    let plural = if expected == 1 { "" } else { "s" };
    op.fail(format!("this {op} takes {expected} {noun}{plural}, not {}", found.len()))
}
