//! A repository whose program doubles a number, with tests in shell and the default contract.

use crate::support::sandbox::{Client, Sandbox};

pub const SUITE: &str = r#"echo >> ~/runs; mkdir -p out; exec > out/junit.xml; echo '<testsuite>'
for test in tests/*; do
    echo "<testcase classname='$test' name='it'>$(sh "$test" > /dev/null 2>&1 || echo '<failure>it is wrong</failure>')</testcase>"
done; echo '</testsuite>'"#;
pub const BUGFIX: &str =
    "[[check]]\nname = 'tests'\nkind = 'tests'\nprove = true\nrun = 'sh run.sh'\nreport = 'out/*.xml'\n";
const DEFAULT: &str = "[[check]]\nname = 'something changed'\nkind = 'changed'\npaths = ['**', '!.donewatch/**']\n\
    [[check]]\nname = 'tests'\nkind = 'tests'\nrun = 'sh run.sh'\nreport = 'out/*.xml'\n";

/// A meant change of behaviour, with its test.
pub const MEANT: &str = "echo 'echo 6' > double; echo 'sh double | grep 6' > tests/double";

pub fn doubling(more: &[(&str, &str)]) -> Sandbox {
    let files = [
        ("run.sh", SUITE),
        (".gitignore", "out"),
        ("double", "echo 4\n"),
        ("tests/double", "sh double | grep 4\n"),
        (".donewatch/default.toml", DEFAULT),
        (".donewatch/bugfix.toml", BUGFIX),
    ];
    let sandbox = Sandbox::with_repository(&[&files, more].concat());
    sandbox.donewatch(&["allow"]).exits(0);
    sandbox
}

pub fn turn(client: &Client, prompt: &str, line: &str) -> String {
    client.prompt(prompt);
    client.bash(line);
    client.finish()
}
