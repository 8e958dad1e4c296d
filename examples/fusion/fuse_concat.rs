//! A frontend's own pass in the rounds of `-O2`: it fuses `concat(concat(a, b), c)`, once inlining has exposed that.
//!
//! ```sh
//! cargo test --test suite fusion
//! ```

use std::collections::{BTreeMap, HashMap};

use groat_ir::{BinaryOp, Block, Body, Call, Continuation, Edge, Func, Module, Op, Terminator, Type, Value};
use groat_passes::toolkit::{Cfg, Cursor, edit_bodies};
use groat_passes::{Context, Error, OptLevel, Pass, Pipeline};

/// Builds a chain of concatenations in one buffer. The runtime exports `@concat`, so no pass changes its signature.
struct FuseConcat;

impl Pass for FuseConcat {
    fn name(&self) -> &str {
        "fuse-concat"
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> Result<bool, Error> {
        let Some(concat) = module.find_function("concat") else { return Ok(false) };
        Ok(edit_bodies(module, |module, func, body| {
            let Chains { pieces, absorbed } = find_chains(body, concat);
            for &block in &absorbed {
                replace_call(&mut Cursor::new(module, body, block), module.string("").into());
            }
            for (&block, pieces) in pieces.iter().filter(|(_, pieces)| pieces.len() > 2) {
                let mut at = Cursor::new(module, body, block);
                let joined = join(&mut at, pieces);
                replace_call(&mut at, joined);
                context.done(&module[func], at.loc, format!("joined {} strings at once", pieces.len()));
            }
            !absorbed.is_empty()
        }))
    }
}

/// The calls of `@concat` in a body, each by the block that it ends.
#[derive(Default)]
struct Chains {
    /// For the last call of each chain, all the strings that it comes to join.
    pieces: BTreeMap<Block, Vec<Value>>,
    /// The calls whose results go only to another.
    absorbed: Vec<Block>,
}

/// A string never changes, so its pieces can be read later than the program did.
fn find_chains(body: &Body, concat: Func) -> Chains {
    let mut uses = HashMap::<Value, usize>::new();
    body.blocks().flat_map(|block| body[block].operands()).for_each(|value| *uses.entry(value).or_default() += 1);
    let (cfg, mut chains, mut makers) = (Cfg::new(body), Chains::default(), HashMap::new());
    for &block in cfg.reverse_postorder() {
        let Some(call) = body[block].terminator.call().filter(|call| call.callee == concat.into()) else { continue };
        let mut pieces = Vec::new();
        for &arg in &call.args {
            match makers.get(&arg).filter(|_| uses[&arg] == 1) {
                Some(inner) => {
                    pieces.extend(chains.pieces.remove(inner).into_iter().flatten());
                    chains.absorbed.push(*inner);
                }
                None => pieces.push(arg),
            }
        }
        chains.pieces.insert(block, pieces);
        if let Continuation::Next { next, .. } = &call.continuation
            && cfg.predecessors(next.block) == [block]
        {
            makers.insert(Value::from(body[next.block].params[0]), block);
        }
    }
    chains
}

/// Adds the code that copies `pieces` into one string.
fn join(at: &mut Cursor, pieces: &[Value]) -> Value {
    let (module, zero) = (at.module, Value::from(at.module.literal(0i64)));
    let (mut end, mut spans) = (zero, Vec::new());
    for &piece in pieces {
        let length = at.emit(Op::Length, [piece], Type::I64);
        spans.push((piece, end, length));
        end = at.emit(Op::Binary(BinaryOp::Add), [end, length], Type::I64);
    }
    let buffer = at.emit(Op::NewArray, [end, module.literal(0i8).into()], module.array_type(Type::I8));
    spans.into_iter().for_each(|(piece, start, length)| at.effect(Op::Copy, [buffer, start, piece, zero, length]));
    at.emit(Op::Freeze, [buffer, zero, end], Type::STRING)
}

/// Makes the cursor's block go on as if its call had given `result`.
fn replace_call(at: &mut Cursor, result: Value) {
    at.end(match &at.body[at.block].terminator {
        Terminator::Call(Call { continuation: Continuation::Next { next, .. }, .. }) => {
            Terminator::Jump(Edge::new(next.block, [result].into_iter().chain(next.args.clone())))
        }
        _ => Terminator::Return([result].into()),
    });
}

fn pipeline() -> Pipeline {
    Pipeline::new(OptLevel::O2).after("inline", FuseConcat).expect("`-O2` inlines")
}

const GREET: &str = include_str!("greet.groat");

#[test]
fn four_strings_are_joined_in_one_buffer() {
    insta::with_settings!({ prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("greet", pipeline().snapshot(GREET).unwrap());
    });
}

#[test]
fn the_program_prints_the_same_and_allocates_less() {
    for (pipeline, objects) in [(Pipeline::new(OptLevel::O2), 7), (pipeline(), 3)] {
        let mut module = groat_ir::parse("greet.groat", GREET).unwrap();
        pipeline.run(&mut module).unwrap();
        let outcome = groat_ir::interp::run(&module, groat_ir::host::Host::new().args(["world"]), Default::default());
        assert_eq!((&outcome.stdout[..], outcome.allocations.objects), (&b"Hello, world!\n"[..], objects));
    }
}
