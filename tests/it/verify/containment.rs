//! A check ends whole, and its text stays text.

use crate::support::checking::checking;
use crate::support::sandbox::{DONEWATCH, Sandbox};

#[test]
fn a_child_in_a_session_of_its_own_ends_with_the_checks() {
    let sandbox = Sandbox::with_repository(&[]);
    // Not `sleep`: macOS hides the variables of its own programs.
    let stray = format!("DONEWATCH_HOME=other perl -MPOSIX -e 'setsid; exec @ARGV' '{DONEWATCH}' watch");
    let wait = "until [ -s other/watcher.json ]; do sleep 0.02; done";
    let line = format!("{stray} > /dev/null 2>&1 & echo $! > ~/stray; {wait}");
    sandbox.donewatch(&["verify", "--check", &line]).exits(0);
    assert!(!sandbox.is_running("stray"));
}

#[test]
#[ignore = "needs util-linux's script"]
fn a_check_cannot_wait_for_the_terminal() {
    let sandbox = checking("command", "run = 'read answer < /dev/tty || exit 9'\ntimeout = '20s'");
    sandbox.sh(&format!("script -qc 'true < /dev/tty && {DONEWATCH} verify' /dev/null")).says("exit 9");
}

#[test]
fn junit_has_no_character_that_xml_forbids() {
    let sandbox = checking("command", r#"run = "false a\uFFFF\uFFFE\u0001b""#);
    sandbox.donewatch(&["verify", "--format", "junit"]).exits(1).says("a\u{fffd}\u{fffd}b");
}

#[test]
fn a_name_in_an_error_moves_no_cursor_and_starts_no_line() {
    let sandbox = Sandbox::with_repository(&[("bad\u{9b}2J\nname.toml", "x = \u{9b}")]);
    for file in ["bad\u{9b}2J\nname.toml", "no\u{9b}2J\nname.toml"] {
        let said = sandbox.donewatch(&["batch", file]).exits(2).says("2J name.toml").stderr;
        assert!(!said.contains('\u{9b}'), "{said}");
    }
}
