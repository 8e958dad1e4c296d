//! Compiles a module into this process, and runs it for a [`Host`].

pub(super) mod child;
mod guest;
mod image;
mod instance;
mod interface;
mod runtime;
mod safety;

use std::fmt;
use std::rc::Rc;

use groat_ir::Module;
use groat_ir::host::Host;
use groat_ir::interp::Allocations;
use groat_passes::{LowerOptions, OptLevel, Pipeline, lower};

use self::image::Image;
use self::instance::Instance;
use self::interface::Interface;
use crate::{Error, Options};

/// A module that has been compiled into this process: a [`Guest`](groat_ir::host::Guest), as the interpreter is.
///
/// Each has its own globals, heap and stack, so several may run at once on different threads. Dropping it frees all of
/// those and its code. A panic in the host's functions or streams goes on from the call that entered the program.
///
/// ```
/// use groat_backends::Jit;
/// use groat_ir::host::{Export, Host};
///
/// let text = "
///     extern pure fn @offset() -> i64
///     export fn @shift(%n: i64) -> i64 {
///       %offset = call @offset()
///       %sum = add %n, %offset
///       return %sum
///     }";
/// let host = Host::new().function("offset", |_, ()| Ok(40i64));
/// let mut jit = Jit::new(groat_ir::parse("shift.groat", text)?, host)?;
/// let shift = Export::<(i64,), i64>::find(&jit, "shift")?;
/// assert_eq!(shift.call(&mut jit, (2,))?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Jit {
    instance: Rc<Instance>,
}

/// How a [`Jit`] compiles its module.
#[derive(Clone, Debug)]
pub struct JitOptions {
    /// The passes to run. The default is `-O2`. They are told the encoding that is in `lower`.
    pub pipeline: Pipeline,
    /// How to lower the result.
    pub lower: LowerOptions,
    /// How to generate code. The JIT runs no C compiler, and always has the built-in collector.
    pub backend: Options,
    trusted: bool,
}

impl Default for JitOptions {
    fn default() -> Self {
        let pipeline = Pipeline::new(OptLevel::O2);
        Self { pipeline, lower: LowerOptions::default(), backend: Options::default(), trusted: false }
    }
}

impl JitOptions {
    /// Accepts modules that use `ptr_load`, `ptr_store` or `unchecked`, which are otherwise refused. It also keeps
    /// the `unchecked` marks that a pipeline with a client's pass leaves, which are otherwise removed.
    ///
    /// # Safety
    ///
    /// In any module compiled with these options, and after each of the client's passes, each foreign address that is
    /// accessed must be valid for that, and each `unchecked` mark must be true.
    pub unsafe fn trust(&mut self) {
        self.trusted = true;
    }
}

impl Jit {
    /// Verifies a whole, linked module, optimizes it at `-O2` and compiles it. `host` provides the externs that it uses.
    pub fn new(module: Module, host: Host) -> Result<Self, Error> {
        Self::with_options(module, host, &JitOptions::default())
    }

    /// [`new`](Jit::new), with other options.
    pub fn with_options(mut module: Module, host: Host, options: &JitOptions) -> Result<Self, Error> {
        if !options.trusted {
            safety::check(&module)?;
        }
        // The passes prove their marks for one encoding.
        let mut pipeline = options.pipeline.clone();
        pipeline.options_mut().dyn_encoding = options.lower.dyn_encoding;
        pipeline.options_mut().small_int_bits = options.lower.small_int_bits;
        pipeline.run(&mut module).map_err(|error| Error::Pipeline(error.diagnostic(&module)))?;
        if !options.trusted && !pipeline.is_builtin() {
            safety::restore_checks(&mut module);
            safety::check(&module)?;
        }
        let program = lower(&module, &options.lower)?;
        let interface = Interface::new(&module, &program, &host)?;
        Ok(Self { instance: Instance::new(Image::load(&program, &options.backend)?, interface, host)? })
    }

    /// What it has allocated so far, if [`LowerOptions::count_allocations`] was set.
    pub fn allocations(&self) -> Option<Allocations> {
        let (image, mut total) = (&self.instance.image, Allocations::default());
        // SAFETY: both addresses are the image's.
        unsafe {
            total.objects = runtime::groat_allocations(image.state, &mut total.bytes);
            ((*image.settings).count_allocations != 0).then_some(total)
        }
    }

    /// The most bytes that a full collection has found alive. Under [`LowerOptions::stress_collector`] there is one at
    /// each allocation, so this is then the true peak.
    pub fn peak_live_bytes(&self) -> u64 {
        // SAFETY: the address is the image's.
        unsafe { runtime::groat_peak_live_bytes(self.instance.image.state) }
    }
}

impl fmt::Debug for Jit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jit").finish_non_exhaustive()
    }
}
