//! One lowered function as CLIF.

mod arithmetic;
mod control;
mod memory;
mod overflow;
mod select;

use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use groat_ir::BinaryOp;
use groat_passes::lowered::{Block, Body, Callee, Func, Inst, Linkage, Local, Op, Program, Scalar, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::memory::Regions;
use self::overflow::Operation;
use super::symbol::Symbol;
use super::target::{Target, WORD, internal_signature, machine_type};

/// Fills the empty function `clif` with the code of `func`.
pub(super) fn translate(
    program: &Program,
    target: &Target,
    (func, body): (Func, &Body),
    clif: &mut ir::Function,
    scratch: &mut FunctionBuilderContext,
) {
    clif.name = ir::UserFuncName::User(Symbol::Func(func).encode());
    clif.signature = target.signature(&program.functions[func]);
    let mut predecessors = SecondaryMap::<Block, (u32, Option<Block>)>::new();
    for (block, data) in body.blocks.iter() {
        data.terminator
            .edges()
            .for_each(|edge| predecessors[edge.block] = (predecessors[edge.block].0 + 1, Some(block)));
    }
    let mut translator = Translator {
        program,
        target,
        func,
        body,
        builder: FunctionBuilder::new(clif, scratch),
        callees: FxHashMap::default(),
        globals: FxHashMap::default(),
        regions: Regions::new(program, body),
        predecessors,
        indices: select::indices(body),
        tested: overflow::tested_operations(body),
        blocks: SecondaryMap::new(),
        locals: FxHashMap::default(),
        current: None,
        overflowing: FxHashMap::default(),
    };
    body.blocks.keys().for_each(|block| translator.declare_block(block));
    translator.translate_blocks();
    translator.builder.seal_all_blocks();
    translator.builder.finalize(target.isa.frontend_config());
}

struct Translator<'a> {
    program: &'a Program,
    target: &'a Target,
    func: Func,
    body: &'a Body,
    builder: FunctionBuilder<'a>,
    callees: FxHashMap<Symbol, ir::FuncRef>,
    globals: FxHashMap<Symbol, ir::GlobalValue>,
    regions: Regions,
    /// How many edges lead to each block, and where one of them is from.
    predecessors: SecondaryMap<Block, (u32, Option<Block>)>,
    indices: FxHashSet<Local>,
    /// The operations whose overflow the body tests.
    tested: FxHashSet<Operation>,
    /// A block that has been folded into its predecessor has none.
    blocks: SecondaryMap<Block, PackedOption<ir::Block>>,
    locals: FxHashMap<Local, ir::Value>,
    current: Option<Block>,
    /// Where each tested operation was last done, with its result and its flag.
    overflowing: FxHashMap<Operation, (Option<Block>, (ir::Value, ir::Value))>,
}

impl Translator<'_> {
    fn declare_block(&mut self, block: Block) {
        let (data, clif) = (&self.body.blocks[block], self.builder.create_block());
        if data.cold && block != Block::ENTRY {
            self.builder.set_cold_block(clif);
        }
        for &param in &data.params {
            let ty = machine_type(self.body.locals[param].scalar);
            self.locals.insert(param, self.builder.append_block_param(clif, ty));
        }
        self.blocks[block] = clif.into();
    }

    fn translate_blocks(&mut self) {
        for (block, data) in self.body.blocks.iter() {
            let Some(clif) = self.blocks[block].expand() else { continue };
            self.current = Some(block);
            self.builder.switch_to_block(clif);
            data.insts.iter().for_each(|inst| self.instruction(inst));
            self.terminator(&data.terminator);
        }
    }

    fn sole_predecessor(&self, block: Block) -> Option<Block> {
        let (count, predecessor) = self.predecessors[block];
        predecessor.filter(|_| count == 1)
    }

    fn is_cold(&self) -> bool {
        self.builder.current_block().is_some_and(|current| self.builder.func.layout.is_cold(current))
    }

    fn instruction(&mut self, inst: &Inst) {
        let result_scalar = || self.body.locals[inst.results()[0]].scalar;
        let result = match inst.op {
            Op::Unary(op, x) => {
                let operand = self.value(x);
                arithmetic::unary(&mut self.builder, op, self.body.scalar(x), operand)
            }
            Op::Binary(op, x, y) if self.tested.contains(&(op, x, y)) => self.overflowing((op, x, y)).0,
            Op::Compare(..) if let Some(operation) = overflow::tested_by(&inst.op) => self.overflowing(operation).1,
            Op::Binary(BinaryOp::FDiv, x, Value::Bits(scalar, bits))
                if let Some(bits) = arithmetic::reciprocal(scalar, bits) =>
            {
                let (x, y) = (self.value(x), self.value(Value::Bits(scalar, bits)));
                self.builder.ins().fmul(x, y)
            }
            Op::Binary(op, x, y) => {
                let (x, y) = (self.value(x), self.value(y));
                arithmetic::binary(&mut self.builder, op, x, y)
            }
            Op::Compare(op, x, y) => {
                let (x, y) = (self.value(x), self.value(y));
                arithmetic::compare(&mut self.builder, op, x, y)
            }
            Op::Convert(op, x) => {
                let (to, x) = (result_scalar(), self.value(x));
                arithmetic::convert(&mut self.builder, op, to, x)
            }
            Op::Math(function, x, y) => {
                let target = self.target;
                let args: Vec<_> = [x].into_iter().chain(y).map(|arg| self.value(arg)).collect();
                let signature = || target.c_signature(&[Scalar::F64; 2][..args.len()], &[Scalar::F64]);
                let callee = self.import(Symbol::Math(function), false, signature);
                let call = self.builder.ins().call(callee, &args);
                self.builder.inst_results(call)[0]
            }
            Op::Select(condition, x, y) => {
                let (condition, x, y) = (self.value(condition), self.value(x), self.value(y));
                self.builder.ins().select(condition, x, y)
            }
            Op::Offset(address) => {
                let base = self.indexed(address);
                self.builder.ins().iadd_imm_s(base, i64::from(address.offset))
            }
            Op::Load { address, region, .. } => self.load(address, region),
            Op::Store { address, region, value } => return self.store(address, region, value),
            Op::Allocate { bytes, kind } => self.allocate(bytes, kind),
            Op::Call(callee, ref args) => return self.call(callee, args, inst.results()),
        };
        self.locals.insert(inst.results()[0], result);
    }

    fn call(&mut self, callee: Callee, args: &[Value], results: &[Local]) {
        let passed = self.values(args);
        let call = match callee {
            Callee::Direct(func) => {
                let callee = self.function(func);
                self.builder.ins().call(callee, &passed)
            }
            Callee::Indirect(code) => {
                let scalars: Vec<_> = results.iter().map(|&result| self.body.locals[result].scalar).collect();
                let (signature, code) = (self.indirect_signature(args, &scalars), self.value(code));
                self.builder.ins().call_indirect(signature, code, &passed)
            }
        };
        self.locals.extend(results.iter().copied().zip(self.builder.inst_results(call).iter().copied()));
    }

    fn indirect_signature(&mut self, args: &[Value], results: &[Scalar]) -> ir::SigRef {
        let params: Vec<_> = args.iter().map(|&arg| self.body.scalar(arg)).collect();
        self.builder.import_signature(internal_signature(&params, results))
    }

    fn value(&mut self, value: Value) -> ir::Value {
        match value {
            Value::Local(local) => self.locals[&local],
            Value::Bits(scalar, bits) => arithmetic::constant(&mut self.builder, scalar, bits),
            Value::Data(data, 0) => self.address_of(Symbol::Data(data)),
            // An addition folds into the access that uses it, which a symbol's own offset does not.
            Value::Data(data, offset) => {
                let start = self.address_of(Symbol::Data(data));
                self.builder.ins().iadd_imm_u(start, i64::from(offset))
            }
            Value::Func(func) => {
                let function = self.function(func);
                self.builder.ins().func_addr(WORD, function)
            }
        }
    }

    fn values(&mut self, values: &[Value]) -> Vec<ir::Value> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn address_of(&mut self, data: Symbol) -> ir::Value {
        let global = *self.globals.entry(data).or_insert_with(|| data.global(self.builder.func));
        self.builder.ins().symbol_value(WORD, global)
    }

    fn function(&mut self, func: Func) -> ir::FuncRef {
        let (function, target) = (&self.program.functions[func], self.target);
        let is_near = !matches!(function.linkage, Linkage::Extern { .. } | Linkage::Service(_));
        self.import(Symbol::Func(func), is_near, || target.signature(function))
    }

    fn import(&mut self, symbol: Symbol, is_near: bool, signature: impl FnOnce() -> ir::Signature) -> ir::FuncRef {
        *self.callees.entry(symbol).or_insert_with(|| symbol.import(self.builder.func, signature(), is_near))
    }
}
