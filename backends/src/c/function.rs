//! The statements of one function.

use std::fmt::{Display, Write};

use cranelift_entity::SecondaryMap;
use groat_passes::lowered::{
    Block, Body, Callee, Edge, Func, Inst, Local, Location, Op, Scalar, Signature, Terminator, Value,
};
use rustc_hash::FxHashMap;

use super::expression::literal;
use super::names::{Names, c_type, quoted, result_type};
use super::nesting::Nesting;
use super::structure::{Node, structure};
use super::tails::signature_of;
use super::unit::{Needs, Unit};

pub(super) struct Writer<'a, 'n> {
    pub(super) unit: &'a Unit<'a>,
    pub(super) body: &'a Body,
    pub(super) nesting: Nesting<'a>,
    pub(super) names: SecondaryMap<Local, String>,
    func: Func,
    needs: &'n mut Needs,
    identifiers: Names,
    labels: SecondaryMap<Block, Option<String>>,
    text: String,
    depth: usize,
    /// The block whose statements are being written, and where in the source they came from.
    block: Block,
    location: Option<Location>,
}

/// The definition of a function.
pub(super) fn define<'a>(unit: &'a Unit<'a>, func: Func, body: &'a Body, needs: &mut Needs) -> String {
    let (nodes, labelled) = structure(body);
    let line = |location: Option<Location>| location.map(|location| (location.file, location.line));
    let nesting = Nesting::new(body, &nodes, |inst, location| {
        // A debugger can stop only at a line that has a statement.
        (!unit.symbols.options.debug_info || line(inst.location) == line(location))
            && settled_results(unit, body, inst).is_none()
    });
    let mut label_names = Names::default();
    let mut labels = SecondaryMap::new();
    for (block, data) in body.blocks.iter().filter(|&(block, _)| labelled[block]) {
        labels[block] = Some(label_names.local(data.name.as_deref().unwrap_or("next")));
    }
    let (names, identifiers, text) = Default::default();
    let location = unit.program.functions[func].location;
    let mut writer = Writer {
        unit,
        body,
        nesting,
        names,
        func,
        needs,
        identifiers,
        labels,
        text,
        depth: 0,
        block: Block::ENTRY,
        location,
    };
    writer.open();
    if unit.program.exports.iter().any(|export| export.entry == func) {
        // The last entry may have overflowed between deferring a call and settling it.
        writer.line("groat_deferred = 0;");
    }
    writer.sequence(&nodes);
    if writer.text.ends_with("\n  return;\n") && !unit.symbols.options.debug_info {
        writer.text.truncate(writer.text.len() - "  return;\n".len());
    }
    writer.close("}");
    writer.text
}

/// The results of a call that may come back with a deferred tail call to settle.
fn settled_results(unit: &Unit, body: &Body, inst: &Inst) -> Option<Vec<Scalar>> {
    let Op::Call(callee, args) = &inst.op else { return None };
    let signature = signature_of(body, args, inst.results().iter().map(|&result| body.locals[result].scalar));
    unit.symbols.tails.may_defer(*callee, &signature).then_some(signature.results)
}

impl Writer<'_, '_> {
    fn line(&mut self, line: impl Display) {
        if let Some(location) = self.location.filter(|_| self.unit.symbols.options.debug_info) {
            let path = quoted(self.unit.program.files[location.file].as_bytes());
            _ = writeln!(self.text, "#line {} {path}", location.line.clamp(1, i32::MAX as u32));
        }
        _ = writeln!(self.text, "{:indent$}{line}", "", indent = 2 * self.depth);
    }

    fn indent(&mut self, line: impl Display) {
        self.line(line);
        self.depth += 1;
    }

    fn close(&mut self, line: impl Display) {
        self.depth -= 1;
        self.line(line);
    }

    /// Names the variables, and writes the function's head and the declarations that have no better place.
    fn open(&mut self) {
        let (body, mut unnamed, mut early) = (self.body, 0, Vec::new());
        for (block, data) in body.blocks.iter() {
            for (position, &local) in
                data.params.iter().chain(data.insts.iter().flat_map(|inst| inst.results())).enumerate()
            {
                let is_param = block == Block::ENTRY && position < data.params.len();
                if self.nesting.nested[local].is_some() || self.nesting.uses[local] == 0 && !is_param {
                    continue;
                }
                self.names[local] = match &body.locals[local].name {
                    Some(name) => self.identifiers.local(name),
                    None => {
                        unnamed += 1;
                        self.identifiers.prefixed("t", &unnamed.to_string())
                    }
                };
                if self.nesting.declared_in[local].is_none() && !is_param {
                    early.push(local);
                }
            }
        }
        let params: Vec<&str> = body.blocks[Block::ENTRY].params.iter().map(|&param| &*self.names[param]).collect();
        self.indent(format!("{} {{", self.unit.head(self.func, &params)));
        early.sort_by_key(|&local| body.locals[local].scalar);
        for group in early.chunk_by(|&a, &b| body.locals[a].scalar == body.locals[b].scalar).flat_map(|g| g.chunks(12))
        {
            let names: Vec<&str> = group.iter().map(|&local| &*self.names[local]).collect();
            self.line(format!("{} {};", c_type(body.locals[group[0]].scalar), names.join(", ")));
        }
    }

    fn assign(&mut self, local: Local, value: impl Display) {
        let is_first = self.nesting.declared_in[local] == Some(self.block);
        let ty = if is_first { format!("{} ", c_type(self.body.locals[local].scalar)) } else { String::new() };
        self.line(format!("{ty}{} = {value};", self.names[local]));
    }

    fn is_statement(&self, inst: &Inst) -> bool {
        inst.results().first().is_none_or(|&result| self.nesting.nested[result].is_none())
    }

    /// Whether a block writes nothing before its branch.
    fn is_bare(&self, block: Block) -> bool {
        !self.body.blocks[block].insts.iter().any(|inst| self.is_statement(inst))
    }

    fn sequence(&mut self, nodes: &[Node]) {
        for node in nodes {
            match *node {
                Node::Block(block) => self.statements(block),
                Node::Pass(edge) => self.pass(edge),
                Node::Goto(_) | Node::Break | Node::Continue => self.line(self.transfer(node).unwrap_or_default()),
                Node::If { block, sense, ref then, ref otherwise } => self.branch(block, sense, then, otherwise),
                Node::Switch(block, ref arms) => self.switch(block, arms),
                Node::Loop(header, ref body) => self.repeat(header, body),
            }
        }
    }

    fn transfer(&self, node: &Node) -> Option<String> {
        match *node {
            Node::Goto(target) => Some(format!("goto {};", self.labels[target].as_deref()?)),
            Node::Break => Some("break;".into()),
            Node::Continue => Some("continue;".into()),
            _ => None,
        }
    }

    fn enter(&mut self, block: Block) {
        self.block = block;
        self.location = self.body.blocks[block].location.or(self.location);
    }

    fn statements(&mut self, block: Block) {
        let data = &self.body.blocks[block];
        if let Some(label) = &self.labels[block] {
            _ = writeln!(self.text, "{:indent$}{label}:;", "", indent = 2 * (self.depth - 1));
        }
        self.block = block;
        for inst in &data.insts {
            if self.is_statement(inst) {
                self.location = inst.location.or(self.location);
                self.statement(inst);
            }
        }
        self.enter(block);
        if let Terminator::TailCall(callee, args) = &data.terminator {
            self.tail_call(*callee, args);
        } else if let Some(exit) = self.exit(block) {
            self.line(exit);
        }
    }

    /// The statement for a terminator that returns or is never reached, unless none is needed.
    fn exit(&self, block: Block) -> Option<String> {
        let data = &self.body.blocks[block];
        match &data.terminator {
            Terminator::Return(values) => Some(match values.len() {
                0 => "return;".into(),
                1 => format!("return {};", self.values(values)),
                _ => format!("return ({}){{{}}};", result_type(self.results()), self.values(values)),
            }),
            Terminator::Unreachable if !data.insts.last().is_some_and(|inst| self.unit.stops(inst)) => {
                Some("__builtin_unreachable();".into())
            }
            _ => None,
        }
    }

    fn results(&self) -> &[Scalar] {
        &self.unit.program.functions[self.func].signature.results
    }

    fn statement(&mut self, inst: &Inst) {
        let expression = self.inst(inst);
        let used: Vec<(usize, Local)> =
            inst.results().iter().copied().enumerate().filter(|&(_, result)| self.nesting.uses[result] > 0).collect();
        let types: Vec<Scalar> = inst.results().iter().map(|&result| self.body.locals[result].scalar).collect();
        let holder = match used[..] {
            [] => {
                self.line(format!("{expression};"));
                None
            }
            [(_, result)] if types.len() == 1 => {
                self.assign(result, expression);
                Some(self.names[result].clone())
            }
            _ => {
                let holder = self.identifiers.local("results");
                self.line(format!("{} {holder} = {expression};", result_type(&types)));
                Some(holder)
            }
        };
        if let Some(results) = settled_results(self.unit, self.body, inst) {
            let target = holder.as_ref().map_or(String::new(), |holder| format!("{holder} = "));
            let number = self.needs.settled.insert_full(results).0;
            self.line(format!("if (DEFERRED) {target}groat_settle{number}();"));
        }
        if types.len() > 1 {
            self.needs.results.insert(types);
            for (position, result) in used {
                self.assign(result, format!("{}.r{position}", holder.as_deref().unwrap_or_default()));
            }
        }
    }

    fn tail_call(&mut self, callee: Callee, args: &[Value]) {
        let signature: Signature = signature_of(self.body, args, self.results().iter().copied());
        let leave = |call| {
            if signature.results.is_empty() { format!("{{ {call}; return; }}") } else { format!("return {call};") }
        };
        if self.unit.symbols.tails.is_tested(self.func, callee, &signature) {
            let number = self.needs.deferred.insert_full(signature.clone()).0;
            let comma = if args.is_empty() { "" } else { ", " };
            let defer = format!("groat_defer{number}({}{comma}{})", self.callee(callee, &signature), self.values(args));
            self.line(format!("if (DEEP) {}", leave(defer)));
        }
        let call = self.call(callee, args, &signature);
        if signature.results.is_empty() {
            self.line(format!("{call};"));
            self.line("return;");
        } else {
            self.line(leave(call.0));
        }
    }

    /// Assigns a block's parameters as if all at once: one that a later argument still reads is set last.
    fn pass(&mut self, edge: &Edge) {
        let params = self.body.blocks[edge.block].params.iter().copied();
        let moves: Vec<(Local, Value)> =
            params.zip(edge.args.iter().copied()).filter(|&(to, from)| from.local() != Some(to)).collect();
        let mut last_reader = FxHashMap::default();
        for (position, &(_, from)) in moves.iter().enumerate() {
            let mut work = vec![from];
            while let Some(value) = work.pop() {
                let Some(local) = value.local() else { continue };
                last_reader.insert(local, position);
                work.extend(self.nesting.nested[local].iter().flat_map(|inst| inst.op.operands()));
            }
        }
        let mut late = Vec::new();
        for (position, &(to, from)) in moves.iter().enumerate() {
            if last_reader.get(&to).is_some_and(|&reader| reader > position) {
                late.push((to, self.identifiers.prefixed("next_", &self.names[to])));
                let (ty, name) = (c_type(self.body.locals[to].scalar), &late[late.len() - 1].1);
                self.line(format!("{ty} {name} = {};", self.argument(to, from)));
            } else {
                self.assign(to, self.argument(to, from));
            }
        }
        late.into_iter().for_each(|(to, name)| self.assign(to, name));
    }

    /// The test for the branch that ends `block` to go the way of `sense`.
    fn test(&self, block: Block, sense: bool) -> String {
        let Terminator::Branch(condition, then, otherwise) = &self.body.blocks[block].terminator else {
            return "1".into();
        };
        let [taken, other] =
            if sense { [then, otherwise] } else { [otherwise, then] }.map(|edge| &self.body.blocks[edge.block]);
        let test = self.condition(*condition, sense);
        // The compiler knows without a hint that a trap is rare.
        let stops = [taken, other].iter().any(|side| matches!(side.terminator, Terminator::Unreachable));
        match (taken.cold, other.cold) {
            (true, false) if !stops => format!("UNLIKELY({test})"),
            (false, true) if !stops => format!("LIKELY({test})"),
            _ => test.0,
        }
    }

    /// The one short statement that some nodes come to, if they do.
    fn single_statement(&self, nodes: &[Node]) -> Option<String> {
        match *nodes {
            [Node::Block(block)] if self.labels[block].is_none() && !self.unit.symbols.options.debug_info => {
                let mut statements = self.body.blocks[block].insts.iter().filter(|inst| self.is_statement(inst));
                match (statements.next(), statements.next()) {
                    (None, _) => self.exit(block),
                    (Some(inst), None) if self.unit.stops(inst) => Some(format!("{};", self.inst(inst))),
                    _ => None,
                }
            }
            [ref node] => self.transfer(node),
            _ => None,
        }
    }

    fn branch<'t>(
        &mut self,
        mut block: Block,
        mut sense: bool,
        mut then: &'t [Node<'t>],
        mut otherwise: &'t [Node<'t>],
    ) {
        if let Some(statement) = self.single_statement(then).filter(|_| otherwise.is_empty()) {
            return self.line(format!("if ({}) {statement}", self.test(block, sense)));
        }
        let mut start = "if";
        loop {
            self.enter(block);
            self.indent(format!("{start} ({}) {{", self.test(block, sense)));
            self.sequence(then);
            self.depth -= 1;
            match *otherwise {
                [Node::Block(next), Node::If { sense: its_sense, then: ref its_then, otherwise: ref rest, .. }]
                    if self.is_bare(next) && self.labels[next].is_none() =>
                {
                    (start, block, sense, then, otherwise) = ("} else if", next, its_sense, its_then, rest);
                }
                [] => return self.line("}"),
                _ => break,
            }
        }
        self.enter(block);
        self.indent("} else {");
        self.sequence(otherwise);
        self.close("}");
    }

    fn switch(&mut self, block: Block, arms: &[(Vec<u64>, Vec<Node>)]) {
        let Terminator::Switch(key, ..) = self.body.blocks[block].terminator else { return };
        self.line(format!("switch ({}) {{", self.typed(key)));
        for (keys, arm) in arms {
            let cases: Vec<String> =
                keys.iter().map(|&bits| format!("case {}:", literal(self.body.scalar(key), bits))).collect();
            self.enter(block);
            self.indent(format!("{} {{", if keys.is_empty() { "default:".into() } else { cases.join(" ") }));
            self.sequence(arm);
            self.close("}");
        }
        self.line("}");
    }

    fn repeat(&mut self, header: Block, body: &[Node]) {
        match *body {
            [Node::Block(_), Node::If { sense, ref then, ref otherwise, .. }, ref rest @ ..]
                if self.is_bare(header)
                    && self.labels[header].is_none()
                    && otherwise.is_empty()
                    && matches!(then[..], [Node::Break]) =>
            {
                self.enter(header);
                self.indent(format!("while ({}) {{", self.test(header, !sense)));
                self.sequence(rest);
            }
            _ => {
                self.indent("for (;;) {");
                self.sequence(body);
            }
        }
        self.close("}");
    }
}
