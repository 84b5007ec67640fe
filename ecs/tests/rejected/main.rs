//! Programs that must not compile, each for the reason in its `.stderr` file. Most would let two references to one
//! value overlap. `TRYBUILD=overwrite` writes those files anew.

use std::path::Path;
use std::process::Command;

#[test]
fn each_is_rejected_for_its_own_reason() {
    let cases = trybuild::TestCases::new();
    // With a program that passes, trybuild builds the others too, which a failing `const` assertion needs.
    cases.pass("examples/change_detection.rs");
    cases.compile_fail("tests/rejected/programs/*.rs");
    // A failed `const` assertion cites the standard library, and is laid out otherwise where its source is installed.
    if !has_rust_src() {
        cases.compile_fail("tests/rejected/assertions/*.rs");
    }
}

fn has_rust_src() -> bool {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().expect("rustc runs").stdout;
    Path::new(String::from_utf8_lossy(&sysroot).trim()).join("lib/rustlib/src/rust").exists()
}
