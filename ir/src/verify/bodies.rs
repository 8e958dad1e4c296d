//! Function bodies: definitions and dominance, instructions, `rec` groups, terminators and edges.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::{Checked, Fault, Verifier, ensure};
use crate::{
    Block, Body, Call, Callee, Case, Cfg, Continuation, Edge, Function, Inst, Local, Op, Symbol, Terminator, Type,
    TypeList, Types, Value,
};

/// A place in a body. Parameters are at step 0, and the instruction at index `i` is at step `i + 1`.
#[derive(Clone, Copy)]
struct Point {
    block: Block,
    step: usize,
}

struct BodyVerifier<'v, 'a> {
    verifier: &'v mut Verifier<'a>,
    results: &'a [Type],
    body: &'a Body,
    cfg: &'v Cfg,
    definitions: SecondaryMap<Local, Option<Point>>,
    here: Point,
    /// The last step of the `rec` group that `here` is in, or else 0.
    group_end: usize,
}

impl<'a> Verifier<'a> {
    pub(super) fn body(&mut self, function: &'a Function, body: &'a Body) -> Checked {
        ensure!(body.blocks().len() > 0, "expected an entry block");
        self.handles(body)?;
        let cfg = Cfg::new(body);
        let reachable: Vec<Block> = body.blocks().filter(|&block| cfg.is_reachable(block)).collect();
        let mut checker = BodyVerifier {
            verifier: self,
            results: &function.results,
            body,
            cfg: &cfg,
            definitions: SecondaryMap::with_capacity(body.locals().len()),
            here: Point { block: Block::ENTRY, step: 0 },
            group_end: 0,
        };
        reachable.iter().try_for_each(|&block| checker.define_all(block))?;
        checker.verifier.loc = function.loc;
        checker.verifier.typing().check("entry parameter", &function.params, &checker.param_types(Block::ENTRY))?;
        reachable.iter().try_for_each(|&block| checker.block(block))
    }

    /// Checks what must hold before a body can even be walked.
    fn handles(&mut self, body: &Body) -> Checked {
        let module = self.module;
        let named = |name: Option<Symbol>| name.is_none_or(|name| module.has_symbol(name));
        for local in body.locals() {
            ensure!(named(body[local].name), "a value's name belongs to another module");
            ensure!(module.has_type(body[local].ty), "a type belongs to another module");
        }
        for data in body.blocks().map(|block| &body[block]) {
            data.insts.iter().try_for_each(|inst| self.locate(inst.loc))?;
            self.locate(data.loc)?;
            ensure!(named(data.name), "a block's name belongs to another module");
            for value in data.operands().chain(data.definitions().map(Value::Local)) {
                match value {
                    Value::Local(local) => {
                        ensure!(local.index() < body.locals().len(), "a value is not in this function")
                    }
                    Value::Const(constant) => {
                        ensure!(module.has_const(constant), "a constant belongs to another module")
                    }
                }
            }
            for edge in data.terminator.edges() {
                ensure!(
                    edge.block.index() < body.blocks().len(),
                    "an edge leads to a block that is not in this function"
                );
                ensure!(edge.block != Block::ENTRY, "no edge can lead to the entry block");
            }
        }
        Ok(())
    }
}

impl BodyVerifier<'_, '_> {
    fn define_all(&mut self, block: Block) -> Checked {
        let data = &self.body[block];
        self.verifier.loc = data.insts.first().map_or(data.loc, |inst| inst.loc);
        data.params.iter().try_for_each(|&param| self.define(param, Point { block, step: 0 }))?;
        for (step, inst) in (1..).zip(&data.insts) {
            self.verifier.loc = inst.loc;
            inst.result.into_iter().try_for_each(|result| self.define(result, Point { block, step }))?;
        }
        Ok(())
    }

    fn define(&mut self, local: Local, point: Point) -> Checked {
        ensure!(self.definitions[local].replace(point).is_none(), "{} is defined twice", self.local_name(local));
        self.verifier.all_types(&[self.body[local].ty])
    }

    fn block(&mut self, block: Block) -> Checked {
        let data = &self.body[block];
        self.here = Point { block, step: 0 };
        for run in data.insts.chunk_by(|a, b| a.rec == b.rec) {
            self.group_end = if run[0].rec { self.here.step + run.len() } else { 0 };
            for inst in run {
                self.here.step += 1;
                self.verifier.loc = inst.loc;
                self.inst(inst)?;
            }
        }
        self.here.step += 1;
        self.group_end = 0;
        self.verifier.loc = data.loc;
        self.terminator(&data.terminator)
    }

    fn inst(&mut self, inst: &Inst) -> Checked {
        let member = inst.op.is_cell() || matches!(inst.op, Op::Pack | Op::Make(_) | Op::Upcast);
        ensure!(
            member || !inst.rec,
            "a `rec` group can only build boxes, refs, closures, thunks, tuples, structs and cases, and upcast"
        );
        if let Some(instance) = inst.op.instance() {
            self.type_arguments(instance.types)?;
        }
        let operands = self.operands(&inst.args)?;
        let wanted = inst.result.map(|result| self.body[result].ty);
        let found = self.verifier.typing().result(inst.op, &operands, wanted)?;
        ensure!(found.is_some() == wanted.is_some(), "expected a value to be defined by this operation's result");
        Ok(())
    }

    fn type_arguments(&mut self, arguments: TypeList) -> Checked {
        let needed = self.verifier.needed_by_list(arguments)?;
        self.verifier.in_scope(needed)
    }

    fn operands(&mut self, values: &[Value]) -> Checked<Types> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    /// Checks that `value` is available here, and gives its type.
    fn operand(&mut self, value: Value) -> Checked<Type> {
        let local = match value {
            Value::Local(local) => local,
            Value::Const(constant) => return self.verifier.constant(constant),
        };
        let name = || self.local_name(local);
        let Some(Point { block, step }) = self.definitions[local] else {
            return Err(Fault(format!("{} is used, but no reachable block defines it", name())));
        };
        if block != self.here.block {
            let dominates = self.cfg.dominates(block, self.here.block);
            ensure!(dominates, "{} is not defined on every path to this use; pass it as a block argument", name());
        } else if step >= self.here.step {
            ensure!(step <= self.group_end, "{} is used before its definition", name());
            let is_cell = |step: usize| self.body[block].insts[step - 1].op.is_cell();
            ensure!(
                is_cell(step) || is_cell(self.here.step),
                "{} is used before its definition, which a `rec` group allows only for or by a heap cell",
                name()
            );
        }
        Ok(self.body[local].ty)
    }

    fn expect(&mut self, noun: &str, expected: &[Type], values: &[Value]) -> Checked {
        let found = self.operands(values)?;
        Ok(self.verifier.typing().check(noun, expected, &found)?)
    }

    fn terminator(&mut self, terminator: &Terminator) -> Checked {
        match terminator {
            Terminator::Jump(edge) => self.edge(edge, &[]),
            Terminator::Branch { condition, then, otherwise } => {
                self.expect("condition", &[Type::BOOL], &[*condition])?;
                self.edge(then, &[])?;
                self.edge(otherwise, &[])
            }
            Terminator::Switch { value, arms, default } => self.switch(*value, arms, default),
            Terminator::Match { value, arms, default } => self.match_cases(*value, arms, default.as_ref()),
            Terminator::Call(call) => self.call(call),
            Terminator::Return(values) => self.expect("result", self.results, values),
            Terminator::Throw(value) => self.expect("exception", &[Type::DYN], &[*value]),
            Terminator::Trap(value) => self.expect("message", &[Type::STRING], &[*value]),
        }
    }

    fn switch(&mut self, value: Value, arms: &[(i64, Edge)], default: &Edge) -> Checked {
        let ty = self.operand(value)?;
        let Some(width) = ty.int_width() else {
            return Err(Fault(format!("expected to switch on an integer, found `{}`", self.verifier.show(ty))));
        };
        let mut seen = FxHashSet::default();
        for &(key, ref edge) in arms {
            ensure!(width.wrap(key) == key, "the arm {key} does not fit in `i{}`", width.bits());
            ensure!(seen.insert(key), "{key} has two arms");
            self.edge(edge, &[])?;
        }
        self.edge(default, &[])
    }

    fn match_cases(&mut self, value: Value, arms: &[(Case, Edge)], default: Option<&Edge>) -> Checked {
        let module = self.verifier.module;
        let ty = self.operand(value)?;
        let variants = module.variants(ty);
        let is_sum = variants.is_some() || ty == Type::DYN;
        ensure!(is_sum, "expected to match on an enum or `dyn`, found `{}`", self.verifier.show(ty));
        let mut seen = FxHashSet::default();
        for &(case, ref edge) in arms {
            let fields = self.verifier.typing().case(ty, case)?;
            ensure!(seen.insert(case), "`{}` has two arms", module.case_name(ty, case).unwrap_or_default());
            self.edge(edge, &fields)?;
        }
        if let Some(default) = default {
            return self.edge(default, &[]);
        }
        let variants = variants.ok_or_else(|| Fault("`dyn` is open, so a match on it needs a default arm".into()))?;
        for (position, variant) in (0..).zip(variants) {
            ensure!(seen.contains(&Case::Variant(position)), "expected an arm for `{}`, or a default", variant.name);
        }
        Ok(())
    }

    fn call(&mut self, call: &Call) -> Checked {
        let typing = self.verifier.typing();
        let signature = match call.callee {
            Callee::Direct(instance) => {
                self.type_arguments(instance.types)?;
                typing.direct(instance)?
            }
            Callee::Closure(closure) => typing.closure(self.operand(closure)?)?,
            Callee::Force(thunk) => typing.force(self.operand(thunk)?)?,
        };
        self.expect("argument", &signature.params, &call.args)?;
        match &call.continuation {
            Continuation::Tail => (typing.check("result", self.results, &signature.results))
                .map_err(|error| Fault(format!("a tail call must give this function's results: {error}"))),
            Continuation::Next { next, handler } => {
                self.edge(next, &signature.results)?;
                handler.iter().try_for_each(|handler| self.edge(handler, &[Type::DYN]))
            }
        }
    }

    fn edge(&mut self, edge: &Edge, yielded: &[Type]) -> Checked {
        let found: Types = yielded.iter().copied().chain(self.operands(&edge.args)?).collect();
        self.verifier.typing().check("argument", &self.param_types(edge.block), &found).map_err(|error| {
            let name = self.name("", self.body[edge.block].name, edge.block);
            let note = if yielded.is_empty() {
                String::new()
            } else {
                format!(" (the edge yields the first {})", yielded.len())
            };
            Fault(format!("on the edge to {name}: {error}{note}"))
        })
    }

    fn param_types(&self, block: Block) -> Types {
        self.body[block].params.iter().map(|&param| self.body[param].ty).collect()
    }

    fn local_name(&self, local: Local) -> String {
        self.name("%", self.body[local].name, local)
    }

    fn name(&self, sigil: &str, name: Option<Symbol>, handle: impl std::fmt::Display) -> String {
        match name {
            Some(name) => format!("`{sigil}{}`", self.verifier.module.text(name)),
            None => format!("`{sigil}{handle}`"),
        }
    }
}
