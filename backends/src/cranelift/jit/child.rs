//! Runs `main` in a copy of this process, which needs no linker.
//!
//! A lowered program may do anything, as nothing verifies it and its checks may be gone. So it must not run in the
//! caller's memory. Another thread may hold any of Rust's locks at the fork, so the child runs only the program and the
//! runtime, as an executable would. The C library makes its own locks usable there.

use std::ffi::{CString, OsString, c_char};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr;

use groat_passes::lowered::Program;

use super::image::Image;
use crate::{Error, Options};

type Main = unsafe extern "C" fn(i32, *const *const c_char) -> i32;

pub(in crate::cranelift) fn run(program: &Program, options: &Options, args: &[OsString]) -> Result<ExitStatus, Error> {
    let failed = || Error::io("run the compiled program");
    let wrapper = program.main.as_ref().ok_or(Error::NoMain)?.wrapper;
    let image = Image::load(program, options)?;
    let args: Result<Vec<_>, _> = args.iter().map(|arg| CString::new(arg.as_bytes())).collect();
    let args = args.map_err(io::Error::from).map_err(failed())?;
    let argv: Vec<_> = [c"program".as_ptr()].into_iter().chain(args.iter().map(|arg| arg.as_ptr())).collect();
    let main = image.address(wrapper);
    io::stdout().flush().map_err(Error::io("write to standard output"))?;

    // SAFETY: the child never returns, and `main` is C's `main`.
    unsafe {
        // The child would write C's pending output a second time.
        libc::fflush(ptr::null_mut());
        match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                // Rust ignores this signal, and `Command` too restores it.
                libc::signal(libc::SIGPIPE, libc::SIG_DFL);
                libc::_exit(std::mem::transmute::<*const u8, Main>(main)(argv.len() as i32, argv.as_ptr()))
            }
            child => wait(child),
        }
    }
    .map_err(failed())
}

fn wait(child: libc::pid_t) -> io::Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: it writes only the status.
    while unsafe { libc::waitpid(child, &mut status, 0) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(ExitStatus::from_raw(status))
}
