//! What a client's pass can know and do, and where it can run.

use groat_ir::host::Host;
use groat_ir::{BinaryOp, Block, Module, Op, Terminator, Type, interp};
use groat_passes::toolkit::{Cfg, Cursor, Effects, Loops, Summaries, edit_bodies, repair_ssa};
use groat_passes::{Context, Error, OptLevel, Pass, Pipeline};

const PROGRAM: &str = r#"
fn @loud(%n: i64) -> i64 {
  print "."
  return %n
}
fn @even(%n: i32) -> bool { tail call @odd(%n) }
fn @odd(%n: i32) -> bool { tail call @even(%n) }
fn @apply(%f: fn(i64) -> i64) -> i64 noinline { tail call %f(6) }
fn @main() -> i32 {
  %count = call @apply(@loud)
  jump loop(0, 0)
loop(%i: i64, %sum: i64):
  %more = slt %i, %count
  branch %more, step, done
step:
  %total = add %sum, %i
  %next = add %i, 1
  jump loop(%next, %total)
done:
  %status = trunc %sum to i32
  return %status
}"#;

struct Client(fn(&mut Module) -> bool);

impl Pass for Client {
    fn name(&self) -> &str {
        "client"
    }

    fn run(&self, module: &mut Module, _: &mut Context) -> Result<bool, Error> {
        Ok(self.0(module))
    }
}

fn program() -> Module {
    groat_ir::parse("toolkit.groat", PROGRAM).unwrap()
}

#[test]
fn the_analyses_see_through_closures() {
    let module = program();
    let [loud, even, apply, main] = ["loud", "even", "apply", "main"].map(|name| module.find_function(name).unwrap());
    let summaries = Summaries::new(&module);
    assert_eq!(summaries.calls().callees(apply), [loud]);
    assert!(summaries.calls().is_recursive(even) && !summaries.calls().is_recursive(apply));
    assert_eq!(summaries.function(apply), Effects::IO | Effects::RETURNS);
    assert_eq!(summaries.function(even), Effects::DIVERGES);

    let body = module[main].body.as_ref().unwrap();
    let loops = Loops::new(&Cfg::new(body));
    let label = |&block: &Block| module.text(body[block].name.unwrap());
    let found: Vec<Vec<_>> = loops.inside_out().map(|this| loops.blocks(this).iter().map(label).collect()).collect();
    assert_eq!(found, [["loop", "step"]]);
}

#[test]
fn a_closure_may_do_anything_until_the_program_is_linked() {
    let module = groat_ir::parse("part.groat", &format!("import fn @other(){PROGRAM}")).unwrap();
    assert!(Summaries::new(&module).function(module.find_function("apply").unwrap()).any(Effects::THROWS));
}

#[test]
fn a_variable_that_a_cursor_assigns_becomes_a_parameter() {
    // Makes `main` return how many additions it has run.
    let count_additions = Client(|module| {
        let main = module.main();
        edit_bodies(module, |module, func, body| {
            let count = body.add_local(Type::I32, None);
            Cursor::new(module, body, Block::ENTRY).assign(count, module.literal(0i32).into());
            for block in body.blocks().filter(|_| Some(func) == main) {
                for index in (0..body[block].insts.len()).rev() {
                    if body[block].insts[index].op == Op::Binary(BinaryOp::Add) {
                        let mut at = Cursor::new(module, body, block);
                        at.split(index);
                        let more =
                            at.emit(Op::Binary(BinaryOp::Add), [count.into(), module.literal(1i32).into()], Type::I32);
                        at.assign(count, more);
                    }
                }
                if let Terminator::Return(status) = &mut body[block].terminator {
                    status[0] = count.into();
                }
            }
            repair_ssa(body);
            true
        })
    });
    let mut module = program();
    Pipeline::new(OptLevel::O2).before("simplify", count_additions).unwrap().run(&mut module).unwrap();
    assert_eq!(interp::run(&module, Host::new(), Default::default()).result, Ok(12));
}

#[test]
fn a_pass_runs_beside_the_named_one_in_each_round() {
    let pipeline = Pipeline::new(OptLevel::O2).before("close", Client(|_| true)).unwrap();
    let report = pipeline.run(&mut program()).unwrap();
    let names = Vec::from_iter(report.runs().iter().map(|run| run.name.as_str()));
    assert_eq!(names.windows(2).filter(|pair| *pair == ["client", "close"]).count(), 8, "{names:?}");

    let unknown = Pipeline::new(OptLevel::O2).after("inlin", Client(|_| false)).unwrap_err();
    assert_eq!(unknown.to_string(), "unknown pass `inlin`; did you mean `inline`?");
}

#[test]
fn a_pass_that_reads_a_variable_too_early_is_named() {
    let careless = Client(|module| {
        edit_bodies(module, |module, _, body| {
            let (variable, last) = (body.add_local(Type::I64, None), body.blocks().last().unwrap());
            Cursor::new(module, body, Block::ENTRY).emit(Op::Binary(BinaryOp::Add), [variable.into(); 2], Type::I64);
            (1..3i64).for_each(|n| Cursor::new(module, body, last).assign(variable, module.literal(n).into()));
            repair_ssa(body);
            true
        })
    });
    let error = Pipeline::new(OptLevel::O2).after("inline", careless).unwrap().run(&mut program()).unwrap_err();
    assert!(error.to_string().starts_with("the pass `client` left invalid IR"), "{error}");
}
