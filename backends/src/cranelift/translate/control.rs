//! Terminators in CLIF.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, TrapCode};
use cranelift_frontend::Switch;
use groat_passes::lowered::{Callee, Edge, Terminator, Value};

use super::Translator;
use crate::cranelift::target::WORD;

/// Up to this many tests in a row are quicker than a jump through a table.
const MAX_TESTED_ARMS: usize = 4;

impl<'a> Translator<'a> {
    pub(super) fn terminator(&mut self, terminator: &'a Terminator) {
        match terminator {
            Terminator::Jump(edge) => self.jump(edge),
            Terminator::Branch(condition, then, otherwise) => {
                let condition = self.value(*condition);
                if self.target.optimizer.is_some() && self.select_edges(condition, then, otherwise) {
                    return;
                }
                let ((then, then_args), (otherwise, otherwise_args)) = (self.edge(then), self.edge(otherwise));
                self.builder.ins().brif(condition, then, &then_args, otherwise, &otherwise_args);
            }
            Terminator::Switch(subject, arms, default) if arms.len() <= MAX_TESTED_ARMS => {
                self.test_arms(*subject, arms, default)
            }
            Terminator::Switch(subject, arms, default) => self.search_arms(*subject, arms, default),
            Terminator::Return(results) => {
                let results = self.values(results);
                self.builder.ins().return_(&results);
            }
            Terminator::TailCall(callee, args) => self.tail_call(*callee, args),
            Terminator::Unreachable => {
                self.builder.ins().trap(TrapCode::unwrap_user(1));
            }
        }
    }

    fn tail_call(&mut self, callee: Callee, args: &[Value]) {
        let results = &self.program.functions[self.func].signature.results;
        let passed = self.values(args);
        match callee {
            Callee::Direct(func) => {
                let callee = self.function(func);
                self.builder.ins().return_call(callee, &passed)
            }
            Callee::Indirect(code) => {
                let (signature, code) = (self.indirect_signature(args, results), self.value(code));
                self.builder.ins().return_call_indirect(signature, code, &passed)
            }
        };
    }

    fn jump(&mut self, edge: &Edge) {
        let (block, args) = self.edge(edge);
        self.builder.ins().jump(block, &args);
    }

    fn edge(&mut self, edge: &Edge) -> (ir::Block, Vec<BlockArg>) {
        (self.blocks[edge.block].unwrap(), edge.args.iter().map(|&arg| self.value(arg).into()).collect())
    }

    fn test_arms(&mut self, subject: Value, arms: &[(u64, Edge)], default: &Edge) {
        let subject = self.value(subject);
        for (key, edge) in arms {
            let matches = self.builder.ins().icmp_imm_u(IntCC::Equal, subject, *key as i64);
            let ((block, args), next) = (self.edge(edge), self.follower());
            self.builder.ins().brif(matches, block, &args, next, &[]);
            self.builder.switch_to_block(next);
        }
        self.jump(default);
    }

    fn search_arms(&mut self, subject: Value, arms: &'a [(u64, Edge)], default: &'a Edge) {
        let mut subject = self.value(subject);
        if self.builder.func.dfg.value_type(subject) != WORD {
            subject = self.builder.ins().uextend(WORD, subject);
        }
        // A table's entries pass no arguments, so an edge that has some goes by way of a block of its own.
        let mut detours = Vec::new();
        let mut target = |edge: &'a Edge| {
            if edge.args.is_empty() {
                return self.edge(edge).0;
            }
            let detour = self.follower();
            detours.push((detour, edge));
            detour
        };
        let mut switch = Switch::new();
        for (key, edge) in arms {
            switch.set_entry((*key).into(), target(edge));
        }
        let default = target(default);
        switch.emit(&mut self.builder, subject, default);
        for (detour, edge) in detours {
            self.builder.switch_to_block(detour);
            self.jump(edge);
        }
    }

    /// A new block that is as cold as the current one.
    pub(super) fn follower(&mut self) -> ir::Block {
        let block = self.builder.create_block();
        if self.is_cold() {
            self.builder.set_cold_block(block);
        }
        block
    }
}
