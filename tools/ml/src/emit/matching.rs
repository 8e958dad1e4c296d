//! Pattern matching, as a backtracking automaton: its code is linear in the size of the patterns.
//!
//! A row is what one clause still has to test. The rows at the top that test the same value share one switch, and each
//! arm goes on with the rows that agree with it. If they all fail, the rows below have their turn.

use std::collections::VecDeque;

use groat_ir::{self as ir, BinaryOp, Block, CompareOp, Op, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Emitter;
use super::data::scalar;
use super::expr::Exit;
use crate::syntax::ast::Literal;
use crate::typed::{Clause, Pattern, PatternKind, Relation, VarId};

#[derive(Clone)]
struct Row<'t> {
    clause: usize,
    guarded: bool,
    /// The last is tested first.
    tests: Vec<(Value, &'t Pattern)>,
    bound: Vec<(VarId, Value)>,
}

/// Rows to try in a block, and where to go if none matches.
struct Job<'t> {
    block: Block,
    rows: VecDeque<Row<'t>>,
    failure: Block,
}

/// A block that has not ended, in which a clause's pattern has matched.
struct Arrival {
    block: Block,
    bound: Vec<(VarId, Value)>,
    /// Where to go if the clause's guard fails.
    failure: Block,
}

/// Rows that test one value, each with the pattern that it has for it.
type Run<'t> = Vec<(Row<'t>, &'t Pattern)>;

impl<'t> Row<'t> {
    fn new(clause: usize, guarded: bool, value: Value, pattern: &'t Pattern) -> Self {
        Self { clause, guarded, tests: Vec::new(), bound: Vec::new() }.with([(value, pattern)])
    }

    /// Puts tests in front of the others.
    fn with(mut self, tests: impl IntoIterator<Item = (Value, &'t Pattern), IntoIter: DoubleEndedIterator>) -> Self {
        for (value, pattern) in tests.into_iter().rev() {
            let mut rest = Some(pattern);
            while let Some(Pattern { kind: PatternKind::Bind(var, inner), .. }) = rest {
                self.bound.push((*var, value));
                rest = inner.as_deref();
            }
            self.tests.extend(rest.filter(|rest| !matches!(rest.kind, PatternKind::Any)).map(|rest| (value, rest)));
        }
        self
    }
}

/// What a pattern asks of a switch, unless it needs a test of its own.
fn key(pattern: &Pattern) -> Option<i64> {
    match &pattern.kind {
        PatternKind::Product(_) | PatternKind::Lazy(_) => Some(0),
        PatternKind::Constructor(position, _) => Some((*position).into()),
        PatternKind::Array(elements) => Some(elements.len() as i64),
        PatternKind::Literal(literal) => match scalar(literal)? {
            ir::Literal::Bool(truth) => Some(truth.into()),
            ir::Literal::Int(_, number) => Some(number),
            _ => None,
        },
        PatternKind::Any | PatternKind::Bind(..) | PatternKind::Range(..) | PatternKind::Or(_) => None,
    }
}

/// Takes the rows at the top that can share a switch on `subject`, or else the first row alone.
fn take_run<'t>(rows: &mut VecDeque<Row<'t>>, subject: Value) -> Run<'t> {
    let mut run = Run::new();
    while let Some(index) = rows.front().and_then(|row| row.tests.iter().rposition(|&(value, _)| value == subject))
        && let Some(mut row) = rows.pop_front()
    {
        let (_, pattern) = row.tests.remove(index);
        match &pattern.kind {
            // Alternatives become rows of their own only where that repeats no test and no guard.
            PatternKind::Or(choices) if row.tests.is_empty() && !row.guarded => {
                choices.iter().rev().for_each(|choice| rows.push_front(row.clone().with([(subject, choice)])));
            }
            _ if key(pattern).is_some() => run.push((row, pattern)),
            _ if run.is_empty() => return vec![(row, pattern)],
            _ => {
                rows.push_front(row.with([(subject, pattern)]));
                break;
            }
        }
    }
    run
}

impl Emitter<'_> {
    /// Binds the variables of a pattern that is expected to match.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Value) {
        match pattern.kind {
            PatternKind::Any => {}
            PatternKind::Bind(var, None) => self.write(var, value),
            _ => {
                let (outer, failure) = (self.locate(pattern.pos), self.b.block("unmatched"));
                let arrivals = self.decide([Row::new(0, false, value, pattern)].into(), 1, failure).remove(0);
                self.b.switch_to(failure);
                self.throw_position("Match_failure");
                self.merge(&arrivals).into_iter().for_each(|(var, value)| self.write(var, value));
                self.locate(outer);
            }
        }
    }

    /// Sends the value of the first clause that matches to `exit`, and goes on where none does.
    pub(super) fn clauses(&mut self, value: Value, clauses: &[Clause], exit: Exit) {
        let rows =
            clauses.iter().enumerate().map(|(n, clause)| Row::new(n, clause.guard.is_some(), value, &clause.pattern));
        let failure = self.b.block("unmatched");
        for (clause, arrivals) in clauses.iter().zip(self.decide(rows.collect(), clauses.len(), failure)) {
            let Some(first) = arrivals.first() else { continue };
            self.merge(&arrivals).into_iter().for_each(|(var, value)| self.write(var, value));
            if let Some(guard) = &clause.guard {
                let holds = self.value(guard);
                self.require(holds, first.failure);
            }
            self.deliver(&clause.body, exit);
        }
        self.b.switch_to(failure);
    }

    /// Goes on where all the arrivals of one clause meet, and gives its variables' values there.
    fn merge(&mut self, arrivals: &[Arrival]) -> Vec<(VarId, Value)> {
        if let [only] = arrivals {
            self.b.switch_to(only.block);
            return only.bound.clone();
        }
        let (join, mut bound) = (self.b.block(""), Vec::new());
        for arrival in arrivals {
            bound.clone_from(&arrival.bound);
            bound.sort_unstable_by_key(|&(var, _)| var);
            self.b.switch_to(arrival.block);
            self.b.jump_with(join, bound.iter().map(|&(_, value)| value).collect::<Vec<_>>());
        }
        bound.into_iter().map(|(var, _)| var).zip(self.b.switch_to(join)).collect()
    }

    /// Emits the tests of `rows` from the current block on, and gives the arrivals of each clause.
    fn decide(&mut self, rows: VecDeque<Row<'_>>, clauses: usize, failure: Block) -> Vec<Vec<Arrival>> {
        let mut arrivals: Vec<Vec<Arrival>> = (0..clauses).map(|_| Vec::new()).collect();
        let mut jobs = vec![Job { block: self.open_block(), rows, failure }];
        while let Some(Job { block, mut rows, failure }) = jobs.pop() {
            self.b.switch_to(block);
            let Some(subject) = rows[0].tests.last().map(|&(subject, _)| subject) else {
                let Some(Row { clause, guarded, bound, .. }) = rows.pop_front() else { continue };
                let failure = if guarded { self.fallback(rows, failure, &mut jobs) } else { failure };
                arrivals[clause].push(Arrival { block, bound, failure });
                continue;
            };
            let run = take_run(&mut rows, subject);
            let Some(&(_, pattern)) = run.first() else {
                // The first alternative of the first row matches anything.
                jobs.push(Job { block, rows, failure });
                continue;
            };
            let (outer, failure) = (self.locate(pattern.pos), self.fallback(rows, failure, &mut jobs));
            let arms = self.test(subject, pattern, run, failure);
            jobs.extend(arms.into_iter().map(|(block, rows)| Job { block, rows, failure }));
            self.locate(outer);
        }
        arrivals
    }

    fn open_block(&mut self) -> Block {
        self.b.current_block().unwrap_or_else(|| self.b.block(""))
    }

    /// A block that tries `rows`, and then `failure`.
    fn fallback<'t>(&mut self, rows: VecDeque<Row<'t>>, failure: Block, jobs: &mut Vec<Job<'t>>) -> Block {
        if rows.is_empty() {
            return failure;
        }
        let block = self.b.block("");
        jobs.push(Job { block, rows, failure });
        block
    }

    /// Emits the test of a run that starts with `first`. Gives the blocks in which rows go on.
    fn test<'t>(
        &mut self,
        subject: Value,
        first: &Pattern,
        run: Run<'t>,
        failure: Block,
    ) -> Vec<(Block, VecDeque<Row<'t>>)> {
        let mut rows: VecDeque<Row<'t>> = match &first.kind {
            PatternKind::Product(_) => self.unpack(subject, run),
            PatternKind::Lazy(_) => {
                let value = self.b.force(subject);
                run.into_iter()
                    .map(|(row, pattern)| row.with(parts(pattern).iter().map(|part| (value, part))))
                    .collect()
            }
            _ if key(first).is_some() => return self.switch(subject, first, run, failure),
            _ => run.into_iter().map(|(row, _)| row).collect(),
        };
        match first.kind {
            PatternKind::Or(ref choices) => {
                let choices = choices.iter().map(|choice| Row::new(0, false, subject, choice)).collect();
                let arrivals = self.decide(choices, 1, failure).remove(0);
                rows[0].bound.extend(self.merge(&arrivals));
            }
            PatternKind::Range(low, high) => {
                let code = self.b.unbox(subject);
                let offset = self.b.binary(BinaryOp::Sub, code, ir::Literal::from(low.cast_signed()));
                let within = self.b.compare(CompareOp::ULe, offset, ir::Literal::from((high - low).cast_signed()));
                self.require(within, failure);
            }
            PatternKind::Literal(ref literal) => {
                let equal = self.relation(Relation::Equal, first.ty, subject, self.literal(literal));
                self.require(equal, failure);
            }
            _ => {}
        }
        vec![(self.open_block(), rows)]
    }

    /// Reads the fields of a tuple or a record that any row looks at.
    fn unpack<'t>(&mut self, subject: Value, run: Run<'t>) -> VecDeque<Row<'t>> {
        let (contents, mut fields) = (self.contents(subject), FxHashMap::default());
        let rows = run.into_iter().map(|(row, pattern)| {
            let PatternKind::Product(parts) = &pattern.kind else { return row };
            let parts = parts.iter().filter(|(_, part)| !matches!(part.kind, PatternKind::Any));
            let mut field = |position| *fields.entry(position).or_insert_with(|| self.field(contents, position));
            row.with(parts.map(|(position, part)| (field(*position), part)).collect::<Vec<_>>())
        });
        rows.collect()
    }

    fn switch<'t>(
        &mut self,
        subject: Value,
        first: &Pattern,
        run: Run<'t>,
        failure: Block,
    ) -> Vec<(Block, VecDeque<Row<'t>>)> {
        let mut arms = IndexMap::<i64, (Block, Run<'t>)>::new();
        for (row, pattern) in run {
            let arm = arms.entry(key(pattern).unwrap_or_default());
            arm.or_insert_with(|| (self.b.block(""), Run::new())).1.push((row, pattern));
        }
        let (contents, con) = (self.contents(subject), self.program.types.con(first.ty));
        let constructors = con.map_or(&[][..], |con| self.program.types.decls[con].constructors());
        let targets = arms.iter().map(|(&key, &(block, _))| (key, block));
        match first.kind {
            PatternKind::Constructor(..) => {
                let cases: Vec<_> = targets.map(|(key, block)| (self.case(con, key as u32), block)).collect();
                let covered = cases.len() == constructors.len() && matches!(cases[0].0, ir::Case::Variant(_));
                self.b.match_on(contents, cases, (!covered).then_some(failure));
            }
            PatternKind::Literal(Literal::Bool(_)) => {
                let [otherwise, then] = [0, 1].map(|key| arms.get(&key).map_or(failure, |&(block, _)| block));
                self.b.branch(contents, then, otherwise);
            }
            PatternKind::Array(_) => {
                let length = self.b.op(Op::Length, (contents,));
                self.b.switch(length, targets, failure);
            }
            _ => self.b.switch(contents, targets, failure),
        }
        let arms = arms.into_iter().map(|(key, (block, run))| {
            let fields = self.b.switch_to(block);
            let mut values = self.arguments(&fields, constructors.get(key as usize).map_or(0, |case| case.args.len()));
            if let PatternKind::Array(_) = first.kind {
                values.extend((0..key).map(|index| self.b.op(Op::Load, (contents, index))));
            }
            let rows = run.into_iter().map(|(row, pattern)| row.with(values.iter().copied().zip(parts(pattern))));
            (block, rows.collect())
        });
        arms.collect()
    }
}

/// The patterns directly inside a constructor, an array or a `lazy`.
fn parts(pattern: &Pattern) -> &[Pattern] {
    match &pattern.kind {
        PatternKind::Constructor(_, parts) | PatternKind::Array(parts) => parts,
        PatternKind::Lazy(inner) => std::slice::from_ref(inner),
        _ => &[],
    }
}
