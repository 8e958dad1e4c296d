//! The `groat` tool with a pass and a backend of a client's own.
//!
//! ```sh
//! cargo run --bin example-plugin -- run FILE --passes double-by-adding --backend llvm
//! ```

mod llvm;

use groat_ir::{BinaryOp, Func, Module, Op, Value};
use groat_passes::{Context, Error, Pass};

/// Turns `mul %x, 2` into `add %x, %x`.
struct DoubleByAdding;

impl Pass for DoubleByAdding {
    fn name(&self) -> &str {
        "double-by-adding"
    }

    fn run(&self, module: &mut Module, context: &mut Context) -> Result<bool, Error> {
        let two = Value::Const(module.literal(2i64));
        let mut changed = false;
        for func in module.functions().map(|(func, _)| func).collect::<Vec<Func>>() {
            let Some(mut body) = module[func].body.take() else { continue };
            for block in body.blocks() {
                for inst in &mut body[block].insts {
                    if inst.op == Op::Binary(BinaryOp::Mul) && inst.args[1] == two {
                        (inst.op, inst.args[1]) = (Op::Binary(BinaryOp::Add), inst.args[0]);
                        context.done(&module[func], inst.loc, "doubled by adding");
                        changed = true;
                    }
                }
            }
            module[func].body = Some(body);
        }
        Ok(changed)
    }
}

fn main() -> std::process::ExitCode {
    groat::Driver::new().with_pass(DoubleByAdding).with_backend(llvm::Llvm).main()
}
