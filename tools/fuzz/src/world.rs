//! What every program is given: the same arguments, input and externs.

use std::cell::Cell;
use std::rc::Rc;

use groat_ir::host::Host;

pub(crate) const ARGS: [&str; 4] = ["3", "-7", "2.5e1", "9223372036854775807"];

pub(crate) const STDIN: &str = "groat\n";

/// The externs are the C library's, so that an executable links with nothing more.
pub(crate) fn host() -> Host {
    let seeded = Rc::new(Cell::new(0i64));
    let drawn = seeded.clone();
    (Host::new().args(ARGS).stdin(STDIN.as_bytes()))
        .function("ffsll", |_, (bits,): (i64,)| Ok(if bits == 0 { 0 } else { bits.trailing_zeros() as i32 + 1 }))
        .function("srand48", move |_, (seed,): (i64,)| {
            seeded.set((seed & 0xffff_ffff) << 16 | 0x330e);
            Ok(())
        })
        .function("lrand48", move |_, ()| {
            drawn.set(drawn.get().wrapping_mul(0x5_deec_e66d).wrapping_add(0xb) & ((1 << 48) - 1));
            Ok(drawn.get() >> 17)
        })
}
