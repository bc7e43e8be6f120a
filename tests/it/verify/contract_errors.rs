//! A mistake in a contract is an error at its line, with the nearest valid word.

use crate::support::sandbox::Sandbox;
use crate::support::work::{check, command, src_changed};

#[test]
fn a_mistake_is_shown_at_its_line_with_a_way_out() {
    let header = |line: &str| format!("\n{line}\n{}", src_changed());
    let cases = [
        (header("leese = '5m'"), 2, "did you mean `lease`?"),
        (header("lease = 15"), 2, "write \"15s\" or \"15m\""),
        (header("on_missing = 'blok'"), 2, "did you mean `block`?"),
        (header("max_blocks = -1"), 2, "-1"),
        (header("extends = 'task'"), 2, "cycle"),
        (header("extends = 'absent'"), 2, "there is no contract `absent`"),
        (header("description = 'open"), 2, "expected `'`"),
        (src_changed().replace("[[check]]", "[[checks]]"), 1, "did you mean `check`?"),
        (src_changed().replace("[[check]]", "[check]"), 1, "write `[[check]]`"),
        (src_changed().replace("name", "nmae"), 2, "did you mean `name`?"),
        (src_changed() + &src_changed(), 5, "rename one"),
        (src_changed() + "on_missing = 'block'", 5, "above the first `[[check]]`"),
        (check("comand", "run = 'true'"), 3, "did you mean `command`?"),
        (check("changed", "path = 'src'"), 4, "did you mean `paths`?"),
        (check("changed", ""), 1, "missing key `paths`"),
        (check("changed", "paths = ['src/[a']"), 4, "not a valid glob"),
        (check("unchanged", "paths = []"), 4, "only exclusions"),
        (check("unchanged", "paths = ['/tests']"), 4, "relative to the root"),
        (check("unchanged", "paths = ['tests\\unit']"), 4, "write `/`"),
        (check("diff", "adds = ['(']"), 4, "not a valid regular expression"),
        (check("diff", "paths = 'src'"), 1, "could never fail"),
        (check("command", "run = ' '"), 4, "the command is empty"),
        (command("a", "true") + "timeout = '90'", 5, "no unit"),
    ];
    let sandbox = Sandbox::with_repository(&[]);
    for (contract, line, advice) in cases {
        sandbox.write(".donewatch/task.toml", contract);
        sandbox.donewatch(&["verify", "task"]).exits(2).says(&format!(".donewatch/task.toml:{line}:")).says(advice);
    }
}

#[test]
fn a_contract_as_another_editor_saves_it_reads_the_same() {
    let contract = check("Command", "run = '''\nsh -c true\nsh -c true\n'''\ntimeout = '5M'").replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{contract}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let sandbox = Sandbox::with_repository(&[]);
    for bytes in [format!("\u{feff}{contract}").into_bytes(), utf16] {
        sandbox.write(".donewatch/default.toml", bytes);
        sandbox.donewatch(&["verify"]).exits(0);
    }
}
