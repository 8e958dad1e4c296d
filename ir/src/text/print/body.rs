//! Blocks, instructions and terminators.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::{EntityRef, EntitySet, SecondaryMap};

use super::braces;
use super::names::{Item, Namespace, Spellings, after_sigil, label};
use super::term::{Terms, bracketed, commas};
use crate::text::is_numbered;
use crate::{
    Block, Body, Call, Callee, ConstKind, Continuation, Edge, Inst, Local, Op, Terminator, Type, TypeKind, Value,
};

pub(super) struct BodyPrinter<'a> {
    terms: &'a Terms<'a>,
    body: &'a Body,
    order: Vec<Block>,
    /// The blocks that have no label, since they only go on from the call above them.
    unlabelled: EntitySet<Block>,
    labels: Spellings<Block>,
    locals: Spellings<Local>,
}

/// The reachable blocks. A block's first successor comes right after it, unless another block leads there too.
fn reverse_postorder(body: &Body) -> Vec<Block> {
    let successors = |block: Block| body[block].terminator.edges().rev().map(|edge| edge.block);
    let (mut order, mut seen) = (Vec::new(), EntitySet::new());
    let mut stack = vec![(Block::ENTRY, successors(Block::ENTRY))];
    seen.insert(Block::ENTRY);
    while let Some((block, rest)) = stack.last_mut() {
        match rest.find(|&next| next.index() < body.blocks().len() && seen.insert(next)) {
            Some(next) => stack.push((next, successors(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

fn unlabelled_blocks(body: &Body, order: &[Block]) -> EntitySet<Block> {
    let mut predecessors = SecondaryMap::<Block, u32>::new();
    predecessors[Block::ENTRY] = 1;
    for edge in order.iter().flat_map(|&block| body[block].terminator.edges()) {
        predecessors[edge.block] += 1;
    }
    let mut unlabelled = EntitySet::new();
    for pair in order.windows(2) {
        if let Some(Call { continuation: Continuation::Next { next, .. }, .. }) = body[pair[0]].terminator.call()
            && next.block == pair[1]
            && next.args.is_empty()
            && predecessors[next.block] == 1
        {
            unlabelled.insert(next.block);
        }
    }
    unlabelled
}

impl<'a> BodyPrinter<'a> {
    pub(super) fn new(terms: &'a Terms<'a>, body: &'a Body) -> Self {
        let module = terms.module;
        let order = reverse_postorder(body);
        let unlabelled = unlabelled_blocks(body, &order);

        let labelled = order[1..].iter().copied().filter(|&block| !unlabelled.contains(block));
        let named = labelled.clone().filter_map(|block| Some((block, module.text(body[block].name?))));
        let mut labels =
            Namespace::default().assign(named.filter(|(_, name)| !is_numbered("b", name)).collect(), label);
        labels.number(labelled, "b", 1);

        let defined = || order.iter().flat_map(|&block| body[block].definitions());
        let named = defined().filter_map(|local| Some((local, module.text(body[local].name?))));
        let named = named.filter(|(_, name)| !is_numbered("", name));
        let mut locals = Namespace::default().assign(named.collect(), |name| after_sigil('%', name));
        locals.number(defined(), "%", 0);
        Self { terms, body, order, unlabelled, labels, locals }
    }

    /// The text from each label to the next, with its blocks. The first piece starts with `header`.
    pub(super) fn pieces(&self, header: String) -> Vec<(Vec<Block>, String)> {
        let mut header = Some(header);
        let pieces = self.order.chunk_by(|_, &next| self.unlabelled.contains(next)).map(|blocks| {
            let head = header.take().unwrap_or_else(|| {
                let params = self.body[blocks[0]].params.iter().map(|&param| self.typed(param));
                format!("{}{}:\n", self.labels.of(blocks[0]), bracketed('(', params, ')'))
            });
            let lines = fmt::from_fn(|f| blocks.iter().try_for_each(|&block| self.write_block(f, block)));
            (blocks.to_vec(), format!("{head}{lines}"))
        });
        pieces.collect()
    }

    pub(super) fn params(&self, block: Block) -> impl Display {
        commas(self.body[block].params.iter().map(|&param| self.typed(param)))
    }

    fn typed(&self, local: Local) -> impl Display {
        fmt::from_fn(move |f| write!(f, "{}: {}", self.locals.of(local), self.terms.ty(self.body[local].ty)))
    }

    fn value(&self, value: Value) -> impl Display {
        fmt::from_fn(move |f| match value {
            Value::Local(local) => f.write_str(self.locals.of(local)),
            Value::Const(constant) => self.terms.constant(constant).fmt(f),
        })
    }

    fn values(&self, values: &[Value]) -> impl ExactSizeIterator<Item = impl Display> + Clone {
        values.iter().map(|&value| self.value(value))
    }

    /// The operands that follow an operation's name.
    fn operands(&self, values: &[Value]) -> impl Display {
        fmt::from_fn(move |f| if values.is_empty() { Ok(()) } else { write!(f, " {}", commas(self.values(values))) })
    }

    fn type_of(&self, value: Value) -> Type {
        self.terms.module.type_of(self.body, value)
    }

    fn write_block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let data = &self.body[block];
        for run in data.insts.chunk_by(|a, b| a.rec == b.rec) {
            let (open, indent, close) = if run[0].rec { ("  rec {\n", "    ", "  }\n") } else { ("", "  ", "") };
            f.write_str(open)?;
            for inst in run {
                f.write_str(indent)?;
                self.write_inst(f, inst)?;
                writeln!(f, "{}", self.terms.printer.location(inst.loc))?;
            }
            f.write_str(close)?;
        }
        f.write_str("  ")?;
        self.write_terminator(f, &data.terminator)?;
        writeln!(f, "{}", self.terms.printer.location(data.loc))
    }

    fn write_inst(&self, f: &mut Formatter<'_>, inst: &Inst) -> fmt::Result {
        let (terms, names, op) = (self.terms, &self.terms.printer.names, inst.op);
        let is_empty_sequence = matches!(op, Op::ArrayOf | Op::SliceOf) && inst.args.is_empty();
        match inst.result {
            Some(result) if inst.rec || op == Op::PtrLoad || is_empty_sequence => {
                write!(f, "{} = ", self.typed(result))?
            }
            Some(result) => write!(f, "{} = ", self.locals.of(result))?,
            None => {}
        }
        write!(f, "{}{}", if inst.unchecked { "unchecked " } else { "" }, op.name())?;

        let result = inst.result.map_or(Type::UNIT, |result| self.body[result].ty);
        let subject = inst.args.first().map_or(Type::UNIT, |&value| self.type_of(value));
        let (first, rest) = inst.args.split_at(inst.args.len().min(1));
        let (first, all) = (self.operands(first), self.operands(&inst.args));
        match op {
            Op::Pack | Op::Make(_) | Op::Closure(_) | Op::Lazy(..) => {
                write!(f, " {}", terms.construction(op, result, self.values(&inst.args)))
            }
            Op::New if let TypeKind::Object(class, arguments) = terms.module.kind(result) => {
                write!(f, " {}({})", terms.applied(names.decls.of(class), arguments), commas(self.values(&inst.args)))
            }
            Op::Convert(_) | Op::Upcast | Op::Downcast => write!(f, "{all} to {}", terms.ty(result)),
            Op::Get(0) | Op::Set(0) if matches!(terms.module.kind(subject), TypeKind::Ref(_)) => all.fmt(f),
            Op::Field(position) | Op::Get(position) => write!(f, "{all}, {}", self.field(subject, position)),
            Op::Set(position) => write!(f, "{first}, {},{}", self.field(subject, position), self.operands(rest)),
            Op::Is(case) | Op::Unwrap(case, 0) => write!(f, "{all}, {}", terms.case(subject, case)),
            Op::Unwrap(case, position) => write!(f, "{all}, {}, {position}", terms.case(subject, case)),
            Op::InstanceOf(class) => write!(f, "{all}, {}", names.decls.of(class)),
            Op::GetGlobal(global) => write!(f, " {}", names.items.of(Item::Global(global))),
            Op::SetGlobal(global) => write!(f, " {},{all}", names.items.of(Item::Global(global))),
            Op::Address(func) => write!(f, " {}", terms.instance(func.into())),
            _ => all.fmt(f),
        }
    }

    /// The name of a field, or its position if it has none or a later field hides it.
    fn field(&self, ty: Type, position: u32) -> String {
        let module = self.terms.module;
        if let TypeKind::Named(decl, _) | TypeKind::Object(decl, _) = module.kind(ty)
            && module.decl(decl).is_some()
            && let Some([field, later @ ..]) = module.declared_fields(decl).get(position as usize..)
            && later.iter().all(|other| other.name != field.name)
        {
            return label(&field.name);
        }
        position.to_string()
    }

    fn edge(&self, edge: &Edge) -> impl Display {
        fmt::from_fn(|f| write!(f, "{}{}", self.labels.of(edge.block), bracketed('(', self.values(&edge.args), ')')))
    }

    fn arms<'e>(&self, arms: impl Iterator<Item = (String, &'e Edge)>, default: Option<&'e Edge>) -> String {
        let arms = arms.chain(default.map(|edge| ("_".to_owned(), edge)));
        braces(&arms.map(|(key, edge)| format!("{key} => {}", self.edge(edge))).collect::<Vec<_>>(), "  ")
    }

    fn write_terminator(&self, f: &mut Formatter<'_>, terminator: &Terminator) -> fmt::Result {
        match terminator {
            Terminator::Jump(edge) => write!(f, "jump {}", self.edge(edge)),
            Terminator::Branch { condition, then, otherwise } => {
                write!(f, "branch {}, {}, {}", self.value(*condition), self.edge(then), self.edge(otherwise))
            }
            Terminator::Switch { value, arms, default } => {
                let arms = arms.iter().map(|(key, edge)| (key.to_string(), edge));
                write!(f, "switch {} {}", self.value(*value), self.arms(arms, Some(default)))
            }
            Terminator::Match { value, arms, default } => {
                let arms = arms.iter().map(|(case, edge)| (self.terms.case(self.type_of(*value), *case).into(), edge));
                write!(f, "match {} {}", self.value(*value), self.arms(arms, default.as_ref()))
            }
            Terminator::Call(call) => self.write_call(f, call),
            Terminator::Return(results) => write!(f, "return{}", self.operands(results)),
            Terminator::Throw(value) => write!(f, "throw {}", self.value(*value)),
            Terminator::Trap(value) => write!(f, "trap {}", self.value(*value)),
        }
    }

    fn write_call(&self, f: &mut Formatter<'_>, call: &Call) -> fmt::Result {
        let args = commas(self.values(&call.args));
        let core = fmt::from_fn(|f| match call.callee {
            Callee::Direct(instance) => write!(f, "call {}({args})", self.terms.instance(instance)),
            Callee::Closure(Value::Const(closure))
                if !matches!(self.terms.module.const_kind(closure), ConstKind::Named(..)) =>
            {
                write!(f, "call ({})({args})", self.terms.constant(closure))
            }
            Callee::Closure(closure) => write!(f, "call {}({args})", self.value(closure)),
            Callee::Force(thunk) => write!(f, "force {}", self.value(thunk)),
        });
        let Continuation::Next { next, handler } = &call.continuation else { return write!(f, "tail {core}") };
        if !self.unlabelled.contains(next.block) {
            write!(f, "{core} => {}", self.edge(next))?;
        } else if let results @ [_, ..] = &self.body[next.block].params[..] {
            write!(f, "{} = {core}", commas(results.iter().map(|&result| self.locals.of(result))))?;
        } else {
            core.fmt(f)?;
        }
        handler.iter().try_for_each(|handler| write!(f, " catch {}", self.edge(handler)))
    }
}
