//! A loaded program with its host: the way in, and the runtime's ways back out.
//!
//! Note [No jumps over Rust]: a trap leaves by `longjmp`, which must not pass a frame that has anything to drop. So a
//! callback that fails only records why, and the runtime jumps after it has returned. For the same reason Rust calls a
//! service that can trap only from an entry of its own.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::slice;

use groat_ir::host::{Failure, Host, Streams};

use super::Jit;
use super::image::Image;
use super::interface::Interface;
use super::runtime::{self, Callbacks};

pub(super) struct Instance {
    pub(super) image: Image,
    pub(super) interface: Interface,
    host: RefCell<Host>,
    /// The runtime borrows the addresses, which point into the strings.
    args: (Vec<CString>, Vec<*const c_char>),
    /// How many entries are running.
    depth: Cell<u32>,
    /// Whether an extern is running that promised to call no export. The passes have relied on that.
    pub(super) is_closed: Cell<bool>,
    /// What stopped a callback or a nested entry, and so stops every entry that is running.
    failure: RefCell<Option<Failure>>,
    /// A callback's panic, on its way to the host's frames.
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

impl Instance {
    pub(super) fn new(image: Image, interface: Interface, host: Host) -> Result<Rc<Self>, Failure> {
        let args: Result<Vec<_>, _> = host.arguments().iter().cloned().map(CString::new).collect();
        let args = args.map_err(|_| Failure::Misuse("an argument holds a zero byte".into()))?;
        let addresses = args.iter().map(|arg| arg.as_ptr()).collect();
        let instance = Rc::new(Self {
            image,
            interface,
            host: RefCell::new(host),
            args: (args, addresses),
            depth: Cell::new(0),
            is_closed: Cell::new(false),
            failure: RefCell::new(None),
            panic: Cell::new(None),
        });
        let callbacks = Callbacks { context: Rc::as_ptr(&instance).cast(), write, flush, read, call };
        // SAFETY: the instance owns the image, so it and its arguments last as long as the state does.
        unsafe {
            runtime::groat_attach(instance.image.state, &callbacks);
            runtime::groat_set_args(instance.image.state, instance.args.1.len(), instance.args.1.as_ptr());
        }
        Ok(instance)
    }

    /// Runs `entry(slots)` on the program's stack, and gives the first slot.
    ///
    /// # Safety
    ///
    /// `entry` is the address of a C function to which these slots are right, and there is at least one.
    pub(super) unsafe fn enter(&self, entry: *const u8, slots: &mut [u64]) -> Result<u64, Failure> {
        self.depth.update(|depth| depth + 1);
        // SAFETY: the caller's promise.
        let status = unsafe { runtime::groat_enter(self.image.state, self.image.settings, entry, slots.as_mut_ptr()) };
        self.depth.update(|depth| depth - 1);
        let outcome = match status {
            runtime::RETURNED => Ok(slots[0]),
            runtime::THREW => Err(Failure::Uncaught(self.message("uncaught exception: "))),
            _ => Err(self.stop(status)),
        };
        if let Some(panic) = self.panic.take() {
            panic::resume_unwind(panic);
        }
        outcome
    }

    /// Flushes the output, unless a call from the host is still running.
    pub(super) fn settle<T>(&self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        if self.depth.get() == 0 { self.host.borrow_mut().streams().settle(outcome) } else { outcome }
    }

    /// Why an entry trapped or exited.
    fn stop(&self, status: i32) -> Failure {
        let failure = self.failure.take().unwrap_or_else(|| match status {
            // SAFETY: the state is the image's.
            runtime::EXITED => Failure::Exit(unsafe { runtime::groat_exit_status(self.image.state) }),
            _ => Failure::Trap(self.message("trap: ")),
        });
        self.failure.replace((self.depth.get() > 0).then(|| failure.clone()));
        failure
    }

    fn message(&self, prefix: &str) -> String {
        let mut length = 0;
        // SAFETY: the runtime gives that many bytes, which last until it next fails.
        let line = unsafe { slice::from_raw_parts(runtime::groat_last_message(self.image.state, &mut length), length) };
        String::from_utf8_lossy(line.strip_prefix(prefix.as_bytes()).unwrap_or(line)).into_owned()
    }

    /// Runs a callback for the runtime. See Note [No jumps over Rust].
    fn guard<T>(&self, callback: impl FnOnce() -> Result<T, Failure>) -> Option<T> {
        let failure = match panic::catch_unwind(AssertUnwindSafe(callback)) {
            Ok(Ok(result)) => return Some(result),
            Ok(Err(failure)) => failure,
            Err(panic) => {
                self.panic.set(Some(panic));
                Failure::trap("the host panicked")
            }
        };
        self.failure.borrow_mut().get_or_insert(failure);
        // SAFETY: the state is the image's. The message is empty, as `failure` stands for it.
        unsafe { runtime::groat_fail(self.image.state, [].as_ptr(), 0) };
        None
    }
}

/// # Safety
///
/// `context` is the one that [`Instance::new`] attached, here and in the callbacks below.
unsafe fn with_streams<T>(
    context: *const c_void,
    action: impl FnOnce(&mut Streams) -> std::io::Result<T>,
) -> Option<T> {
    // SAFETY: the instance is running, so it is alive.
    let instance = unsafe { &*context.cast::<Instance>() };
    instance.guard(|| Ok(action(instance.host.borrow_mut().streams())?))
}

unsafe extern "C" fn write(context: *const c_void, stream: i32, bytes: *const u8, length: usize) {
    let print = if stream == 1 { Streams::print } else { Streams::print_error };
    // SAFETY: the runtime passes a string's bytes and its length.
    unsafe { with_streams(context, |streams| print(streams, slice::from_raw_parts(bytes, length))) };
}

unsafe extern "C" fn flush(context: *const c_void) {
    // SAFETY: the runtime passes the context back.
    unsafe { with_streams(context, Streams::flush) };
}

unsafe extern "C" fn read(context: *const c_void) -> i32 {
    // SAFETY: the runtime passes the context back.
    unsafe { with_streams(context, Streams::read_byte) }.flatten().map_or(-1, i32::from)
}

unsafe extern "C" fn call(context: *const c_void, index: u32, slots: *mut u64) {
    // SAFETY: the context came from a live `Rc`, and this counts the new reference to it.
    let instance = unsafe {
        Rc::increment_strong_count(context.cast::<Instance>());
        Rc::from_raw(context.cast::<Instance>())
    };
    // SAFETY: the stub of extern `index` has filled the slots.
    instance.guard(|| unsafe { Jit { instance: instance.clone() }.call_extern(index, slots) });
    instance.is_closed.set(false);
}
