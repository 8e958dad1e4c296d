//! Expressions and control flow.

use groat_ir::{BinaryOp, Block, Callee, CompareOp, Edge, Op, Type, Value};

use super::Emitter;
use crate::syntax::ast::Direction;
use crate::typed::{Clause, Expr, ExprKind, Head, Pattern, PatternKind, Shape, Step, Ty};

/// Where the value of an expression goes.
#[derive(Clone, Copy)]
pub(super) enum Exit {
    /// Out of the function, so that a last call is a tail call.
    Return,
    Jump(Block),
}

/// A value, or the last call that computes it.
pub(super) enum Outcome {
    Value(Value),
    Call(Callee, Vec<Value>),
}

impl Emitter<'_> {
    pub(super) fn step(&mut self, step: &Step) {
        match step {
            Step::Let(pattern, value) => {
                let (value, outer) = (self.value(value), self.locate(pattern.pos));
                self.bind(pattern, value);
                self.locate(outer);
            }
            Step::Define(group, values) => {
                self.scope(*group);
                self.recursive_values(values);
            }
        }
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Value {
        let outer = self.locate(expr.pos);
        let outcome = self.outcome(expr);
        let value = self.result(outcome);
        self.locate(outer);
        value
    }

    /// Evaluates from right to left, as `ocamlopt` does.
    pub(super) fn values(&mut self, exprs: &[Expr]) -> Vec<Value> {
        let mut values: Vec<Value> = exprs.iter().rev().map(|expr| self.value(expr)).collect();
        values.reverse();
        values
    }

    pub(super) fn result(&mut self, outcome: Outcome) -> Value {
        match outcome {
            Outcome::Value(value) => value,
            Outcome::Call(callee, args) => self.b.apply(callee, args),
        }
    }

    /// Evaluates `expr`, and ends the block by sending its value to `exit`.
    pub(super) fn deliver(&mut self, expr: &Expr, exit: Exit) {
        let outer = self.locate(expr.pos);
        match &expr.kind {
            ExprKind::Block(steps, last) => {
                steps.iter().for_each(|step| self.step(step));
                self.deliver(last, exit);
            }
            ExprKind::If(parts) => {
                let [condition, then, otherwise] = &**parts;
                let condition = self.value(condition);
                self.when(condition, |this| this.deliver(then, exit));
                self.deliver(otherwise, exit);
            }
            ExprKind::Match { scrutinee, clauses, handlers } => self.matching(scrutinee, clauses, handlers, exit),
            ExprKind::Absurd => self.throw_position("Assert_failure"),
            _ => {
                let outcome = self.outcome(expr);
                self.leave(outcome, exit);
            }
        }
        self.locate(outer);
    }

    pub(super) fn leave(&mut self, outcome: Outcome, exit: Exit) {
        match (outcome, exit) {
            (Outcome::Call(callee, args), Exit::Return) => self.b.tail_call(callee, args),
            (Outcome::Value(value), Exit::Return) => self.b.ret((value,)),
            (outcome, Exit::Jump(block)) => {
                let value = self.result(outcome);
                self.b.jump_with(block, (value,));
            }
        }
    }

    fn outcome(&mut self, expr: &Expr) -> Outcome {
        Outcome::Value(match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal),
            ExprKind::Var(var) => self.read(*var),
            ExprKind::Function(function, given) => return self.apply_known(*function, given, &[]),
            ExprKind::Apply(function, args) => return self.apply(function, args),
            ExprKind::Lazy(function) => self.thunk(*function),
            ExprKind::Build(shape, operands) => {
                let operands = self.values(operands);
                self.build(*shape, expr.ty, &operands)
            }
            ExprKind::List(elements, tail) => elements.iter().rfold(self.value(tail), |tail, element| {
                let head = self.value(element);
                self.build(Shape::CONS, expr.ty, &[head, tail])
            }),
            ExprKind::Field(record, position) => {
                let record = self.value(record);
                let contents = self.contents(record);
                self.field(contents, *position)
            }
            ExprKind::SetField(record, position, value) => {
                let (value, record) = (self.value(value), self.value(record));
                self.b.effect(Op::Set(*position), (record, value));
                self.unit()
            }
            ExprKind::While(condition, body) => self.while_loop(condition, body),
            ExprKind::For { index, bounds, direction, body } => self.for_loop(index, bounds, *direction, body),
            ExprKind::Block(steps, last) => {
                steps.iter().for_each(|step| self.step(step));
                self.value(last)
            }
            ExprKind::If(_) | ExprKind::Match { .. } | ExprKind::Absurd => {
                self.joined(expr.ty, |this, join| this.deliver(expr, Exit::Jump(join)))
            }
        })
    }

    /// The value of type `ty` with which the code that `build` makes jumps to the block that it is given.
    pub(super) fn joined(&mut self, ty: Ty, build: impl FnOnce(&mut Self, Block)) -> Value {
        let ty = self.ty(ty);
        let join = self.b.block_with("", &[ty]);
        build(self, join);
        self.b.switch_to(join)[0]
    }

    fn matching(&mut self, scrutinee: &Expr, clauses: &[Clause], handlers: &[Clause], exit: Exit) {
        let value = match &scrutinee.kind {
            _ if !handlers.is_empty() => self.protected(scrutinee, handlers, exit),
            // Here alone, `ocamlopt` evaluates a tuple from left to right.
            ExprKind::Build(Shape::Product, parts) if self.program.types.head(scrutinee.ty) == Some(Head::Tuple) => {
                let parts: Vec<Value> = parts.iter().map(|part| self.value(part)).collect();
                self.build(Shape::Product, scrutinee.ty, &parts)
            }
            _ => self.value(scrutinee),
        };
        if clauses.is_empty() {
            return self.leave(Outcome::Value(value), exit);
        }
        self.clauses(value, clauses, exit);
        self.throw_position("Match_failure");
    }

    /// Evaluates `body`. If it throws, `handlers` send their value to `exit`.
    fn protected(&mut self, body: &Expr, handlers: &[Clause], exit: Exit) -> Value {
        self.joined(body.ty, |this, done| {
            let handler = this.b.block("handler");
            let outer = this.b.set_handler(Some(handler));
            this.deliver(body, Exit::Jump(done));
            this.b.set_handler(outer);
            let exception = this.b.switch_to(handler)[0];
            this.clauses(exception, handlers, exit);
            this.b.throw(exception);
        })
    }

    fn while_loop(&mut self, condition: &Expr, body: &Expr) -> Value {
        let (test, done) = (self.b.block("while"), self.b.block("done"));
        self.b.jump(test);
        self.b.switch_to(test);
        let condition = self.value(condition);
        self.require(condition, done);
        self.value(body);
        self.b.jump(test);
        self.b.switch_to(done);
        self.unit()
    }

    /// The test comes before the increment, so that a loop up to `max_int` ends.
    fn for_loop(&mut self, index: &Pattern, bounds: &[Expr; 2], direction: Direction, body: &Expr) -> Value {
        let (reaches, before, advance) = match direction {
            Direction::Up => (CompareOp::SLe, CompareOp::SLt, BinaryOp::Add),
            Direction::Down => (CompareOp::SGe, CompareOp::SGt, BinaryOp::Sub),
        };
        let [first, last] = bounds.each_ref().map(|bound| self.value(bound)).map(|bound| self.b.unbox(bound));
        let (each, done) = (self.b.block_with("for", &[Type::I64]), self.b.block("done"));
        let any = self.b.compare(reaches, first, last);
        self.b.branch(any, Edge::new(each, [first]), done);
        let counter = self.b.switch_to(each)[0];
        let boxed = self.b.boxed(counter);
        self.bind(index, boxed);
        if let PatternKind::Bind(var, _) = index.kind {
            self.name(counter, var);
        }
        self.value(body);
        let more = self.b.compare(before, counter, last);
        self.require(more, done);
        let next = self.b.binary(advance, counter, 1);
        self.b.jump_with(each, (next,));
        self.b.switch_to(done);
        self.unit()
    }
}
