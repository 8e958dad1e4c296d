//! One lowered function as CLIF.

mod arithmetic;
mod control;
mod memory;

use cranelift_codegen::ir::{self, InstBuilder};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, SecondaryMap};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use groat_passes::lowered::{Block, Body, Callee, Func, Inst, Linkage, Local, Op, Program, Scalar, Service, Value};
use rustc_hash::FxHashMap;

use self::memory::Regions;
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
    let mut translator = Translator {
        program,
        target,
        body,
        builder: FunctionBuilder::new(clif, scratch),
        blocks: PrimaryMap::new(),
        locals: SecondaryMap::new(),
        callees: FxHashMap::default(),
        regions: Regions::new(program, body),
    };
    translator.declare_blocks();
    for (block, data) in &body.blocks {
        translator.builder.switch_to_block(translator.blocks[block]);
        data.insts.iter().for_each(|inst| translator.instruction(inst));
        translator.terminator(&data.terminator);
    }
    translator.builder.seal_all_blocks();
    translator.builder.finalize(target.isa.frontend_config());
}

struct Translator<'a> {
    program: &'a Program,
    target: &'a Target,
    body: &'a Body,
    builder: FunctionBuilder<'a>,
    blocks: PrimaryMap<Block, ir::Block>,
    locals: SecondaryMap<Local, PackedOption<ir::Value>>,
    callees: FxHashMap<Symbol, ir::FuncRef>,
    regions: Regions,
}

impl Translator<'_> {
    fn declare_blocks(&mut self) {
        for (block, data) in &self.body.blocks {
            let clif = self.builder.create_block();
            if data.cold && block != Block::ENTRY {
                self.builder.set_cold_block(clif);
            }
            for &param in &data.params {
                let ty = machine_type(self.body.locals[param].scalar);
                self.locals[param] = self.builder.append_block_param(clif, ty).into();
            }
            self.blocks.push(clif);
        }
    }

    fn instruction(&mut self, inst: &Inst) {
        let result_scalar = || self.body.locals[inst.results[0]].scalar;
        let result = match inst.op {
            Op::Unary(op, x) => {
                let operand = self.value(x);
                arithmetic::unary(&mut self.builder, op, self.body.scalar(x), operand)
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
                let args: Vec<_> = [x].into_iter().chain(y).map(|arg| self.value(arg)).collect();
                let signature = |this: &Self| this.target.c_signature(&[Scalar::F64; 2][..args.len()], &[Scalar::F64]);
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
            Op::Call(callee, ref args) => return self.call(callee, args, &inst.results),
        };
        self.locals[inst.results[0]] = result.into();
    }

    fn call(&mut self, callee: Callee, args: &[Value], results: &[Local]) {
        let passed = self.values(args);
        let call = match callee {
            Callee::Direct(func) => {
                let callee = self.function(func);
                self.builder.ins().call(callee, &passed)
            }
            Callee::Indirect(code) => {
                let params: Vec<_> = args.iter().map(|&arg| self.body.scalar(arg)).collect();
                let results: Vec<_> = results.iter().map(|&result| self.body.locals[result].scalar).collect();
                let signature = self.builder.import_signature(internal_signature(&params, &results));
                let code = self.value(code);
                self.builder.ins().call_indirect(signature, code, &passed)
            }
        };
        for (&local, &result) in results.iter().zip(self.builder.inst_results(call)) {
            self.locals[local] = result.into();
        }
    }

    fn value(&mut self, value: Value) -> ir::Value {
        match value {
            Value::Local(local) => self.locals[local].expect("a definition comes before its uses"),
            Value::Bits(scalar, bits) => arithmetic::constant(&mut self.builder, scalar, bits),
            // Each use has a global value of its own. Cranelift would otherwise keep the address in a register, or
            // spill it, where one instruction makes it again.
            Value::Data(data, offset) => {
                let name = self.name(Symbol::Data(data));
                let offset = i64::from(offset).into();
                let symbol = ir::GlobalValueData::Symbol { name, offset, colocated: true, tls: false };
                let global = self.builder.create_global_value(symbol);
                self.builder.ins().symbol_value(WORD, global)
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

    fn function(&mut self, func: Func) -> ir::FuncRef {
        let function = &self.program.functions[func];
        let is_near = !matches!(function.linkage, Linkage::Extern { .. } | Linkage::Service(_));
        self.import(Symbol::Func(func), is_near, |this| this.target.signature(function))
    }

    fn allocator(&mut self) -> ir::FuncRef {
        self.import(Symbol::Allocate, false, |this| {
            let signature = Service::Allocate.signature();
            this.target.c_signature(&signature.params, &signature.results)
        })
    }

    fn import(&mut self, symbol: Symbol, colocated: bool, signature: impl Fn(&Self) -> ir::Signature) -> ir::FuncRef {
        if let Some(&known) = self.callees.get(&symbol) {
            return known;
        }
        let signature = self.builder.import_signature(signature(self));
        let name = self.name(symbol);
        let callee = self.builder.import_function(ir::ExtFuncData { name, signature, colocated, patchable: false });
        self.callees.insert(symbol, callee);
        callee
    }

    fn name(&mut self, symbol: Symbol) -> ir::ExternalName {
        ir::ExternalName::user(self.builder.func.declare_imported_user_function(symbol.encode()))
    }
}
