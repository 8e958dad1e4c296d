//! Tests that need an optional tool or library, and those that do the same with `cc`.
//!
//! Rust's own harness cannot skip a test once it is running, so these are listed here, each with what it needs.

mod arithmetic;
mod boehm;
mod clang;
mod numbers;
mod packages;
#[path = "../suite/project.rs"]
mod project;
mod roots;
mod units;

use std::process::ExitCode;

use libtest_mimic::Arguments;
use packages::{BINUTILS, BOEHM, CCACHE, CLANG, DISTCC, LOCALES, MAKE};

/// A list of tests, each of which is a call and the packages that it needs.
macro_rules! trials {
    ($($call:expr $(; needs $($package:ident)+)?),* $(,)?) => {
        vec![$(packages::trial(stringify!($call).trim_end_matches("()"), &[$($($package),+)?], || $call)),*]
    };
}

fn main() -> ExitCode {
    let trials = trials![
        arithmetic::cranelift_agrees(),
        arithmetic::c_agrees("cc -O1"),
        arithmetic::c_agrees("clang-19 -O0"); needs CLANG,
        arithmetic::nothing_is_fused_or_folded("cc"),
        arithmetic::nothing_is_fused_or_folded("clang-19"); needs CLANG,
        boehm::collects_and_sees_both_stacks(); needs BOEHM,
        boehm::takes_a_million_handles_and_outlives_a_library(); needs BOEHM,
        clang::gets_narrow_arguments_widened(); needs CLANG,
        clang::reads_a_header_as_cpp(); needs CLANG,
        clang::builds_the_plugins_code(); needs CLANG,
        clang::compiles_file_tests_too(); needs CLANG,
        numbers::ignore_the_hosts_rounding(),
        numbers::ignore_the_hosts_locale(); needs LOCALES,
        roots::keep_only_what_lives("cc", "c"),
        roots::keep_only_what_lives("cc", "cranelift"),
        roots::keep_only_what_lives("clang-19", "c"); needs CLANG,
        roots::show_boehm_an_array_that_only_an_offset_reaches(); needs BOEHM,
        units::run_as_one_program("cc"),
        units::run_as_one_program("clang-19"); needs CLANG,
        units::make_one_object_that_keeps_its_names_to_itself(); needs BINUTILS,
        units::mostly_survive_an_edit(),
        units::are_offered_as_a_folder(); needs MAKE,
        units::leave_nothing_behind_when_one_fails(),
        units::leave_nothing_behind_when_the_build_is_killed(),
        units::come_from_ccache(); needs CCACHE,
        units::go_to_a_distcc_daemon(); needs DISTCC,
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
