//! Loads, stores and allocation in CLIF.

use cranelift_codegen::ir::{self, AliasRegionData, InstBuilder, MemFlagsData};
use groat_passes::lowered::{Address, Aliasing, Body, ObjectKind, Op, Program, Region, Value};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::cranelift::stubs::refill_signature;
use crate::cranelift::symbol::Symbol;
use crate::cranelift::target::{WORD, machine_type};

/// Cranelift keeps a table of its regions at every block, so a function's regions share this many.
const MAX_REGIONS: usize = 32;

/// Tells Cranelift which accesses of one function cannot overlap.
pub(super) struct Regions {
    /// Whether the function has no [`Aliasing::Any`] access. Cranelift has no way to say that a load overlaps every
    /// region, so a function that has one does without regions.
    are_disjoint: bool,
    numbers: FxHashMap<Region, u32>,
}

impl Regions {
    pub(super) fn new(program: &Program, body: &Body) -> Self {
        let are_disjoint = body.blocks.values().flat_map(|block| &block.insts).all(|inst| match inst.op {
            Op::Load { region, .. } | Op::Store { region, .. } => program.regions[region].aliasing != Aliasing::Any,
            _ => true,
        });
        Self { are_disjoint, numbers: FxHashMap::default() }
    }

    fn flags(&mut self, clif: &mut ir::Function, region: Region) -> MemFlagsData {
        if !self.are_disjoint {
            return MemFlagsData::new().with_notrap();
        }
        let next = (self.numbers.len() % MAX_REGIONS) as u32;
        let user_id = *self.numbers.entry(region).or_insert(next);
        let region = clif.dfg.alias_regions.insert(AliasRegionData { user_id, description: "".into() });
        MemFlagsData::trusted().with_alias_region(Some(region))
    }
}

impl Translator<'_> {
    /// An address without its offset.
    pub(super) fn indexed(&mut self, address: Address) -> ir::Value {
        let base = self.value(address.base);
        let Some((index, stride)) = address.index else { return base };
        let index = self.value(index);
        let distance = if stride.is_power_of_two() {
            self.builder.ins().ishl_imm_u(index, i64::from(stride.ilog2()))
        } else {
            self.builder.ins().imul_imm_u(index, i64::from(stride))
        };
        self.builder.ins().iadd(base, distance)
    }

    pub(super) fn load(&mut self, address: Address, region: Region) -> ir::Value {
        let base = self.indexed(address);
        let flags = self.regions.flags(self.builder.func, region);
        self.builder.ins().load(machine_type(self.program.regions[region].scalar), flags, base, address.offset)
    }

    pub(super) fn store(&mut self, address: Address, region: Region, value: Value) {
        let (base, value) = (self.indexed(address), self.value(value));
        let flags = self.regions.flags(self.builder.func, region);
        self.builder.ins().store(flags, value, base, address.offset);
    }

    /// Calls the collector. See Note [Refills keep every register].
    pub(super) fn allocate(&mut self, bytes: u32, kind: ObjectKind) -> ir::Value {
        let refill = self.import(Symbol::Refill(bytes, kind), true, refill_signature);
        self.builder.ins().call(refill, &[]);
        let refilled = self.address_of(Symbol::Refilled);
        self.builder.ins().load(WORD, MemFlagsData::trusted(), refilled, 0)
    }
}
