//! The optional packages that tests need. `.ci/run` installs them all.

use std::process::Command;

use libtest_mimic::{Completion, Trial};

/// Set this variable to make a missing package a failure.
const NO_SKIPS: &str = "GROAT_NO_SKIPS";

#[derive(Clone, Copy)]
pub(crate) struct Package {
    /// Its name in Debian.
    name: &'static str,
    /// A shell command that succeeds if it is installed.
    probe: &'static str,
}

pub(crate) const CLANG: Package = Package { name: "clang-19", probe: "clang-19 --version" };
pub(crate) const BOEHM: Package = Package { name: "libgc-dev", probe: "echo '#include <gc.h>' | cc -E -" };
pub(crate) const LOCALES: Package = Package { name: "locales", probe: "test -f /usr/share/i18n/locales/tr_TR" };
pub(crate) const BINUTILS: Package = Package { name: "binutils", probe: "objcopy --version && nm --version" };
pub(crate) const MAKE: Package = Package { name: "make", probe: "make --version" };
pub(crate) const CCACHE: Package = Package { name: "ccache", probe: "ccache --version" };
pub(crate) const DISTCC: Package = Package { name: "distcc", probe: "distccd --version && gcc --version" };

impl Package {
    fn is_installed(self) -> bool {
        Command::new("/bin/sh").args(["-c", self.probe]).output().unwrap().status.success()
    }
}

/// A test that is skipped unless all these packages are installed.
pub(crate) fn trial(name: &str, needs: &'static [Package], test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::ignorable_test(name, move || match needs.iter().find(|package| !package.is_installed()) {
        Some(missing) if std::env::var_os(NO_SKIPS).is_some() => Err(format!("install {}", missing.name).into()),
        Some(missing) => Ok(Completion::ignored_with(format!("skipped: install {}", missing.name))),
        None => {
            test();
            Ok(Completion::Completed)
        }
    })
}
