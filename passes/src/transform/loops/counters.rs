//! Counts in an integer where an innermost loop counts in a double, as in a language whose numbers are all doubles.
//!
//! ```text
//! jump loop(0.0)                     jump loop(0)
//! loop(%x: f64):                     loop(%k: i64):
//!   ...                        =>      %x = stof %k to f64
//!   %next = fadd %x, 1.0               ...
//!   jump loop(%next)                   jump loop(min(%k + 1, 2^53))
//! ```
//!
//! Each turn then no longer waits for the last one's addition. Adding 1.0 to 2^53 gives 2^53, so the integer stops
//! there too.

use groat_ir::{BinaryOp, Block, Body, Cfg, CompareOp, ConvertOp, Inst, Literal, Local, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Remarks;
use crate::analysis::Loops;
use crate::edit::Cursor;

const LAST_EXACT: i64 = 1 << 53;

/// Takes a body in normal form, and says whether it changed. If so, its locals are no longer in order.
pub(super) fn narrow(module: &Module, body: &mut Body, remarks: &mut Remarks) -> bool {
    let increments: FxHashMap<Local, Local> = body.insts().filter_map(|inst| increment(module, inst)).collect();
    if increments.is_empty() {
        return false;
    }
    let (cfg, mut changed) = (Cfg::new(body), false);
    let loops = Loops::new(&cfg);
    for this in loops.inside_out().filter(|&this| loops.is_innermost(this)) {
        let header = loops.header(this);
        // A call takes longer than the wait that this saves.
        if loops.blocks(this).iter().any(|&block| body[block].terminator.call().is_some()) {
            continue;
        }
        for (position, counter) in body[header].params.clone().into_iter().enumerate() {
            let arrival = |&from: &Block| match body[from].terminator.operands().nth(position)? {
                Value::Local(next) => (increments.get(&next) == Some(&counter)).then_some((from, None)),
                start => Some((from, Some(whole_number(module, start)?))),
            };
            if let Some(arrivals) = cfg.predecessors(header).iter().map(arrival).collect::<Option<Vec<_>>>() {
                replace(module, body, header, position, &arrivals);
                remarks.done.push((body[header].loc, "made this loop count in an integer".into()));
                changed = true;
            }
        }
    }
    changed
}

/// The result and the other operand of an instruction that adds 1.0.
fn increment(module: &Module, inst: &Inst) -> Option<(Local, Local)> {
    match (inst.op, &inst.args[..]) {
        (Op::Binary(BinaryOp::FAdd), &[Value::Local(x), one] | &[one, Value::Local(x)]) => {
            inst.result.zip((module.as_literal(one)? == Literal::from(1.0)).then_some(x))
        }
        _ => None,
    }
}

/// The integer that converts to exactly this constant, which for -0.0 is none.
fn whole_number(module: &Module, value: Value) -> Option<i64> {
    let Literal::F64(bits) = module.as_literal(value)? else { return None };
    let number = (f64::from_bits(bits) as i64).clamp(-LAST_EXACT, LAST_EXACT);
    ((number as f64).to_bits() == bits).then_some(number)
}

/// Each of `arrivals` is a block that jumps to `header`, with the number that it starts the count at, if it does.
fn replace(module: &Module, body: &mut Body, header: Block, position: usize, arrivals: &[(Block, Option<i64>)]) {
    let number = |number: i64| Value::from(module.literal(number));
    let count = body.add_local(Type::I64, None);
    let counter = std::mem::replace(&mut body[header].params[position], count);
    let conversion = Inst::new(Op::Convert(ConvertOp::SToF), [count.into()], Some(counter), body[header].loc);
    body[header].insts.insert(0, conversion);
    for &(from, start) in arrivals {
        let passed = start.map(number).unwrap_or_else(|| {
            let mut cursor = Cursor::new(module, body, from);
            let next = cursor.emit(Op::Binary(BinaryOp::Add), [count.into(), number(1)], Type::I64);
            let is_exact = cursor.emit(Op::Compare(CompareOp::SLt), [next, number(LAST_EXACT)], Type::BOOL);
            cursor.emit(Op::Select, [is_exact, next, number(LAST_EXACT)], Type::I64)
        });
        body[from].terminator.edges_mut().for_each(|edge| edge.args[position] = passed);
    }
}
