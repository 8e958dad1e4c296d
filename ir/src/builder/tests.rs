use crate::host::Host;
use crate::interp::{self, Limits};
use crate::*;

/// A module with `prelude`'s items and a `main` that `build` leaves open.
fn program(prelude: &str, build: impl FnOnce(&mut Builder)) -> Result<Module, BuildError> {
    let mut b = Builder::new(parse("prelude", prelude).unwrap());
    let main = b.declare(Function::new("main", &[], &[]));
    b.begin(main);
    build(&mut b);
    b.ret(());
    b.end();
    b.finish()
}

fn show(b: &mut Builder, number: impl Operand) {
    let text = b.op(Op::Intrinsic(Intrinsic::FormatInt), (number,));
    b.effect(Op::Intrinsic(Intrinsic::Print), [text]);
}

fn output(module: Result<Module, BuildError>) -> String {
    let outcome = interp::run(&module.unwrap(), Host::new(), Limits::default());
    assert_eq!(outcome.result, Ok(0));
    String::from_utf8(outcome.stdout).unwrap()
}

#[test]
fn variables_hold_what_was_assigned_last_on_random_graphs() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        // A node adds two variables into a third, then goes one of three ways by its low bits.
        let size = random.usize(1..10);
        let nodes: Vec<_> =
            (0..size).map(|_| ([(); 3].map(|()| random.usize(..5)), [(); 3].map(|()| random.usize(..size)))).collect();
        let (mut values, mut at) = ([1i64, 2, 4, 7, 12], 0);
        for _ in 0..40 {
            let ([sum, x, y], ways) = nodes[at];
            values[sum] = values[x] + values[y];
            at = ways[(values[sum] & 3).min(2) as usize];
        }
        let module = program("", |b| {
            let [steps, vars @ ..] = [40, 1, 2, 4, 7, 12].map(|first| {
                let var = b.variable("v", Type::I64);
                b.assign(var, first);
                var
            });
            let (blocks, done): (Vec<_>, _) = (nodes.iter().map(|_| b.block("")).collect(), b.block("done"));
            b.jump(blocks[0]);
            for (&block, &([sum, x, y], ways)) in blocks.iter().zip(&nodes).rev() {
                b.switch_to(block);
                let (total, left) = (b.binary(BinaryOp::Add, vars[x], vars[y]), b.binary(BinaryOp::Sub, steps, 1));
                b.assign(vars[sum], total);
                b.assign(steps, left);
                let (more, choose) = (b.compare(CompareOp::SGt, left, 0), b.block(""));
                b.branch(more, choose, done);
                b.switch_to(choose);
                let way = b.binary(BinaryOp::And, vars[sum], 3);
                b.switch(way, [(0, blocks[ways[0]]), (1, blocks[ways[1]])], blocks[ways[2]]);
            }
            b.switch_to(done);
            vars.into_iter().for_each(|var| show(b, var));
        });
        assert_eq!(output(module), values.map(|value| value.to_string()).concat());
    }
}

#[test]
fn only_a_variable_that_changes_and_is_read_becomes_a_parameter() {
    let module = program("", |b| {
        let [counter, fixed, unread] = ["counter", "fixed", "unread"].map(|name| b.variable(name, Type::I64));
        [counter, fixed, unread].into_iter().for_each(|var| b.assign(var, 1));
        let (again, done) = (b.block("again"), b.block("done"));
        b.jump(again);
        b.switch_to(again);
        let next = b.binary(BinaryOp::Add, counter, fixed);
        b.assign(counter, next);
        b.assign(fixed, fixed);
        b.assign(unread, next);
        b.branch(false, again, done);
        b.switch_to(done);
    });
    assert!(module.unwrap().to_string().contains("again(%counter: i64):"));
}

#[test]
fn a_handler_sees_variables_as_they_were_at_the_throw() {
    let module = program("tag Oops fn @fail() { throw dyn::Oops }", |b| {
        let (x, handler, fail) = (b.variable("x", Type::I64), b.block("handler"), b.module().find_function("fail"));
        b.set_handler(Some(handler));
        b.assign(x, 1);
        b.call(fail.unwrap(), ());
        b.assign(x, 2);
        let exception = b.wrap(b.module().find_tag("Oops").unwrap(), ());
        b.throw(exception);
        assert_eq!(b.set_handler(None), Some(handler));
        b.switch_to(handler);
        show(b, x);
    });
    assert_eq!(output(module), "1");
}

#[test]
fn a_generic_closure_is_built_inside_another_function_and_captures_itself() {
    let module = program("", |b| {
        let kept = b.binary(BinaryOp::Add, 40, 2);
        let t = b.module().param_type(0);
        let function = Function::new("again", &[b.module().fn_type(&[Type::BOOL], &[t]), t, Type::BOOL], &[t]);
        let func = b.declare(function.with_type_params(["T"]));
        let params = b.begin(func);
        let (recur, stop) = (b.block("recur"), b.block("stop"));
        b.branch(params[2], recur, stop);
        b.switch_to(recur);
        b.tail_call(params[0], (false,));
        b.switch_to(stop);
        b.ret([params[1]]);
        b.end();

        let itself = b.begin_rec(&[b.module().fn_type(&[Type::BOOL], &[Type::I64])])[0];
        let closure = b.closure(Instance { func, types: b.module().type_list(&[Type::I64]) }, [itself, kept]);
        b.end_rec([closure]);
        let result = b.apply(itself, (true,));
        show(b, result);
    });
    assert_eq!(output(module), "42");
}

#[test]
fn a_mistake_is_reported_at_the_call_that_made_it() {
    type Slip = fn(&mut Builder);
    let cases: [(Slip, u32, &str); 6] = [
        (|b| _ = b.binary(BinaryOp::Add, 1, 2.0), line!(), "expected operand 2 to be `i64`, found `f64`"),
        (|b| b.ret((1,)), line!(), "expected 0 results, found 1"),
        (|b| b.jump(Block::ENTRY), line!(), "no edge may lead to the entry block"),
        (|b| [(); 2].into_iter().for_each(|()| b.ret(())), line!(), "the current block has already ended"),
        (|b| _ = [b.variable("x", Type::I64)].map(|x| b.value(x)), line!(), "the variable `x` may be read before"),
        (|b| b.end_rec(()), line!(), "no `rec` group has been begun"),
    ];
    for (mistake, line, expected) in cases {
        let error = program("", |b| {
            b.set_loc(Loc::new(b.module().symbol("user.src"), 3, 7));
            mistake(b);
        });
        let error = error.unwrap_err();
        assert!(error.message().starts_with(expected), "{error}");
        assert!(error.message().ends_with("(in `@main` at user.src:3:7)"), "{error}");
        assert_eq!((error.caller().file(), error.caller().line()), (file!(), line));
    }
}

#[test]
fn a_value_cannot_stray_into_a_nested_function() {
    let error = program("", |b| {
        let outer = b.binary(BinaryOp::Add, 1, 2);
        let inner = b.declare(Function::new("inner", &[Type::I64], &[Type::I64]));
        b.begin(inner);
        b.ret([outer]);
        b.end();
    });
    assert!(error.unwrap_err().message().starts_with("the value belongs to another function"));
}

#[test]
fn many_variables_and_diamonds_in_a_row_are_built() {
    let module = program("", |b| {
        let mut last = b.value(0);
        for _ in 0..30_000 {
            let (var, side, join) = (b.variable("", Type::I64), b.block(""), b.block(""));
            b.assign(var, last);
            b.branch(true, side, join);
            b.switch_to(side);
            let next = b.binary(BinaryOp::Add, var, 1);
            b.assign(var, next);
            b.jump(join);
            b.switch_to(join);
            last = b.value(var);
        }
        show(b, last);
    });
    assert_eq!(output(module), "30000");
}

#[test]
fn constants_are_typed_and_shared_between_functions() {
    let module = program("tag Int: i64\nstruct Row { key: i64, value: dyn }\nglobal @row: Row", |b| {
        let (int, row) = (b.module().find_tag("Int").unwrap(), b.module().find_decl("Row").unwrap());
        let (global, position) = (b.module().find_global("row").unwrap(), b.module().find_field(row, "value").unwrap());
        let seven = b.constant(Op::Make(int.into()), (7,));
        b.module_mut()[global].initial = Some(b.constant_as(Op::Pack, b.module().named_type(row, &[]), (1, seven)));
        let row = b.op(Op::GetGlobal(global), ());
        let value = b.field(row, position);
        let number = b.unwrap(int, value);
        show(b, number);
    });
    assert_eq!(output(module), "7");
}

#[test]
fn a_wrong_constant_is_a_mistake() {
    let message = |build: fn(&mut Builder) -> Const| program("", |b| _ = build(b)).unwrap_err().message().to_owned();
    assert!(message(|b| b.constant(Op::NewArray, (1, 1))).starts_with("`new_array` does not make a constant"));
    assert!(message(|b| b.constant(Op::SliceOf, (1, 2.0))).contains("f64"));
    assert!(message(|b| b.constant(Op::Box, (Module::new().literal(1i64),))).contains("another module"));
    let of_a_local = |b: &mut Builder| {
        let cell = b.cell(1);
        b.constant(Op::Box, [cell])
    };
    assert!(message(of_a_local).starts_with("the parts of a constant must be constants"));
}

#[test]
fn a_block_can_be_indexed_after_the_mistake_that_lost_its_edge() {
    let module = program("tag Int: i64", |b| {
        let (int, arm) = (b.module().find_tag("Int").unwrap(), b.block("arm"));
        b.match_on(1, [(int.into(), arm)], None);
        let payload = b.switch_to(arm)[0];
        show(b, payload);
    });
    assert!(module.unwrap_err().message().contains("i64"));
}
