//! Runs part of a test in a process of its own, which is this binary with only that test selected.

use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};

const ARGUMENT: &str = "ESKER_TEST_CHILD";

/// What the parent passed, if this process is a child.
pub fn argument() -> Option<OsString> {
    std::env::var_os(ARGUMENT)
}

pub fn command(test: &str, argument: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture", "--quiet"]).env(ARGUMENT, argument).stdout(Stdio::piped());
    command
}

/// Runs the child to its end, and gives what it printed.
pub fn run(test: &str, argument: impl AsRef<OsStr>) -> String {
    let output = command(test, argument).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "the child failed: {printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}
