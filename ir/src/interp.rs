//! The interpreter, which is the reference semantics of the IR.
//!
//! It runs any module, generic or not. Its stack and its collected heap are its own, so deep recursion, long
//! lists and cycles cost the host's stack nothing. [`run`] suits a test; an [`Interpreter`] is a full
//! [`Guest`].

mod code;
mod constants;
mod control;
mod foreign;
mod heap;
mod intrinsics;
mod live;
mod ops;
mod sizes;
#[cfg(test)]
mod tests;

use std::time::Instant;

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use crate::host::{Capture, Failure, Guest, Host};
use crate::{Func, Global, Linkage, Loc, Module};
use code::Code;
use control::Stack;
use foreign::Boundary;
use heap::{Heap, Word};
use live::Gauge;

/// What a run may use up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// How many instructions and terminators it may run, where a bulk operation costs one more for each element. The
    /// default is `u64::MAX`.
    pub fuel: u64,
    /// The size of its stack, past which it traps. The default is 512 MiB.
    pub stack_bytes: usize,
    /// The size of its live data, past which it traps. The default is 4 GiB.
    pub heap_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: u64::MAX, stack_bytes: 1 << 29, heap_bytes: 1 << 32 }
    }
}

impl Limits {
    /// The defaults, with this much fuel.
    pub fn with_fuel(fuel: u64) -> Self {
        Self { fuel, ..Self::default() }
    }
}

/// A count of allocations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Allocations {
    /// The objects, exactly as [`Op::allocates`](crate::Op::allocates) counts them.
    pub objects: u64,
    /// Their size in compiled code, which the interpreter estimates.
    pub bytes: u64,
}

impl Allocations {
    fn plus(self, other: Self) -> Self {
        Self { objects: self.objects + other.objects, bytes: self.bytes.saturating_add(other.bytes) }
    }
}

/// What was allocated at one source location, in one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// The function.
    pub func: Func,
    /// The location.
    pub loc: Loc,
    /// What was allocated there.
    pub allocations: Allocations,
}

/// Everything that a run of `main` did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Its exit status, or why it has none.
    pub result: Result<i32, Failure>,
    /// What it wrote to standard output.
    pub stdout: Vec<u8>,
    /// What it wrote to standard error.
    pub stderr: Vec<u8>,
    /// What it allocated.
    pub allocations: Allocations,
}

/// Runs `main` with its output captured. `host` gives the arguments, the input and the externs.
pub fn run(module: &Module, host: Host, limits: Limits) -> Outcome {
    let (stdout, stderr, mut allocations) = (Capture::new(), Capture::new(), Allocations::default());
    let result = Interpreter::new(module, host.stdout(stdout.clone()).stderr(stderr.clone())).and_then(|mut guest| {
        guest.set_limits(limits);
        let result = guest.run_main();
        allocations = guest.allocations();
        result
    });
    Outcome { result, stdout: stdout.take(), stderr: stderr.take(), allocations }
}

/// An instance of a module. Run it through its [`Guest`] methods.
pub struct Interpreter<'m> {
    module: &'m Module,
    host: Host,
    /// Its fuel is what remains.
    limits: Limits,
    code: Code,
    stack: Stack,
    heap: Heap,
    globals: SecondaryMap<Global, Option<Word>>,
    boundary: Boundary<'m>,
    started: Instant,
    gauge: Option<Box<Gauge>>,
}

impl<'m> Interpreter<'m> {
    /// An instance of a module. Fails if that is invalid or unlinked, or if an extern and the host disagree.
    pub fn new(module: &'m Module, host: Host) -> Result<Self, Failure> {
        crate::verify(module).map_err(|error| Failure::Misuse(error.to_string()))?;
        if let Some(name) = first_import(module) {
            let message = format!("`@{name}` is imported but never defined: link the module that defines it");
            return Err(Failure::Misuse(message));
        }
        let (mut code, mut heap, mut globals) = (Code::default(), Heap::default(), SecondaryMap::new());
        for (global, decl) in module.globals() {
            globals[global] = decl.initial.map(|value| code.constants.word(module, &mut heap, value));
        }
        let (boundary, stack) = (Boundary::new(module, &host)?, Stack::default());
        Ok(Self {
            module,
            host,
            limits: Limits::default(),
            code,
            stack,
            heap,
            globals,
            boundary,
            started: Instant::now(),
            gauge: None,
        })
    }

    /// The limits, with the fuel that remains.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Sets the limits, and so refuels.
    pub fn set_limits(&mut self, limits: Limits) {
        self.limits = limits;
    }

    /// Lets the program load and store through foreign addresses, which otherwise fails.
    ///
    /// # Safety
    /// Every such access that the program makes must be valid.
    pub unsafe fn allow_foreign_memory(&mut self) {
        self.boundary.foreign_memory = true;
    }

    /// What has been allocated so far.
    pub fn allocations(&self) -> Allocations {
        self.code.origins.iter().map(|origin| origin.site.allocations).fold(Allocations::default(), Allocations::plus)
    }

    /// Starts to measure [`peak_live_bytes`](Self::peak_live_bytes), which slows allocation. Older objects do not count.
    pub fn measure_live_bytes(&mut self) {
        self.gauge.get_or_insert_default();
    }

    /// The most bytes that live variables, globals, constants and handles have reached at once, if that is being
    /// measured. Sizes are those of [`Allocations::bytes`], and the figure may be up to 3% low.
    pub fn peak_live_bytes(&self) -> Option<u64> {
        self.gauge.as_ref().map(|gauge| gauge.peak)
    }

    /// The places that have allocated so far, from the most objects to the fewest.
    pub fn profile(&self) -> Vec<Site> {
        let mut totals = IndexMap::<(Func, Loc), Allocations, FxBuildHasher>::default();
        for site in self.code.origins.iter().map(|origin| origin.site).filter(|site| site.allocations.objects > 0) {
            let total = totals.entry((site.func, site.loc)).or_default();
            *total = total.plus(site.allocations);
        }
        totals.sort_by_cached_key(|_, total| std::cmp::Reverse((total.objects, total.bytes)));
        totals.into_iter().map(|((func, loc), allocations)| Site { func, loc, allocations }).collect()
    }
}

fn first_import(module: &Module) -> Option<&String> {
    let functions = module.functions().map(|(_, item)| (item.linkage, &item.name));
    let constants = module.constants().map(|(_, item)| (item.linkage, &item.name));
    let globals = module.globals().map(|(_, item)| (item.linkage, &item.name));
    functions.chain(constants).chain(globals).find(|&(linkage, _)| linkage == Linkage::Import).map(|(_, name)| name)
}
