//! The C runtime that is linked into this crate, as `groat.h` declares it, and `libm`.

use std::ffi::{CString, c_char, c_void};

use groat_ir::MathFn;

/// A `groat_runtime *`.
pub(super) type State = *mut c_void;

/// A `groat_handle`.
#[repr(C)]
pub(super) struct Root {
    pub(super) word: u64,
}

/// The start of a `groat_settings`.
#[repr(C)]
pub(super) struct Settings {
    stack_bytes: u64,
    pub(super) count_allocations: u64,
}

/// A `groat_host`.
#[repr(C)]
pub(super) struct Callbacks {
    pub(super) context: *const c_void,
    pub(super) write: unsafe extern "C" fn(*const c_void, i32, *const u8, usize),
    pub(super) flush: unsafe extern "C" fn(*const c_void),
    pub(super) read: unsafe extern "C" fn(*const c_void) -> i32,
    pub(super) call: unsafe extern "C" fn(*const c_void, u32, *mut u64),
}

/// Three of the values of a `groat_status`. The other is for a trap.
pub(super) const RETURNED: i32 = 0;
pub(super) const THREW: i32 = 1;
pub(super) const EXITED: i32 = 3;

unsafe extern "C" {
    pub(super) fn groat_attach(state: State, host: *const Callbacks);
    pub(super) fn groat_set_args(state: State, count: usize, args: *const *const c_char);
    pub(super) fn groat_enter(state: State, settings: *const Settings, entry: *const u8, slots: *mut u64) -> i32;
    pub(super) fn groat_last_message(state: State, length: *mut usize) -> *const u8;
    pub(super) fn groat_exit_status(state: State) -> i32;
    pub(super) fn groat_allocations(state: State, bytes: *mut u64) -> u64;
    pub(super) fn groat_peak_live_bytes(state: State) -> u64;
    pub(super) fn groat_fail(state: State, message: *const u8, length: usize);
    pub(super) fn groat_destroy(state: State);
    pub(super) fn groat_new_sequence(state: State, length: u64, stride: u64, kind: i32) -> u64;
    pub(super) fn groat_new_handle(state: State, word: u64) -> *mut Root;
    pub(super) fn groat_release_handle(state: State, handle: *mut Root);
    fn groat_service(name: *const c_char) -> *const u8;
}

/// The address of a service or a function of `libm`. A search of the process would miss both: the runtime's symbols
/// are hidden, and a linker drops a library that nothing names.
pub(super) fn address(name: &str) -> Option<*const u8> {
    if let Some(&function) = MathFn::ALL.iter().find(|function| function.name() == name) {
        return Some(math_address(function));
    }
    let name = CString::new(name).ok()?;
    // SAFETY: it only reads the string.
    Some(unsafe { groat_service(name.as_ptr()) }).filter(|address| !address.is_null())
}

macro_rules! libm {
    ($($variant:ident = $(#[$link:meta])? $name:ident($($param:ident),*),)*) => {
        fn math_address(function: MathFn) -> *const u8 {
            unsafe extern "C" {
                $($(#[$link])? fn $name($($param: f64),*) -> f64;)*
            }
            #[deny(clippy::wildcard_enum_match_arm)]
            match function {
                $(MathFn::$variant => $name as *const u8,)*
                _ => unreachable!("Groat's crates have one version"),
            }
        }
    };
}

libm! {
    Sin = sin(x), Cos = cos(x), Tan = tan(x), Asin = asin(x), Acos = acos(x), Atan = atan(x),
    Sinh = sinh(x), Cosh = cosh(x), Tanh = tanh(x), Exp = exp(x), Expm1 = expm1(x),
    Log = log(x), Log1p = log1p(x), Log2 = log2(x), Log10 = log10(x),
    // Rust links a `cbrt` of its own, which rounds differently. This is the C library's other name for it.
    Cbrt = #[cfg_attr(target_env = "gnu", link_name = "cbrtf64")] cbrt(x),
    Round = round(x),
    Atan2 = atan2(y, x), Pow = pow(x, y), Hypot = hypot(x, y), Fmod = fmod(x, y),
}
