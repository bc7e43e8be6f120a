//! A project whose tests are shell scripts that give JUnit XML, and what the `tests` kind makes of work on it.

use crate::support::sandbox::{Client, Sandbox};
use crate::support::work::{MISSING, check, let_time_pass};

/// Each file in tests/ is a test. One that exits 77 is skipped.
const RUN: &str = r#"mkdir -p out; exec > out/junit.xml; echo '<testsuite>'
for test in tests/*; do
    [ -f "$test" ] || continue
    said=$(sh "$test" 2>&1)
    case $? in 0) inner= ;; 77) inner='<skipped/>' ;; *) inner="<failure>$said</failure>" ;; esac
    echo "<testcase classname='$test' name='it'>$inner</testcase>"
done; echo '</testsuite>'"#;

pub const FIX: &str = "echo 2 > src/two; echo 'grep 2 src/two' > tests/two";
pub const OLD_FAILURE: &str = "echo false > tests/old";

pub fn project(before: &str, keys: &str) -> Sandbox {
    let sandbox = Sandbox::with_repository(&[
        (".gitignore", "out\n*.local\n"),
        ("run.sh", RUN),
        ("src/one", "1\n"),
        ("src/two", "wrong\n"),
        ("tests/one", "grep 1 src/one || { echo one is off; exit 1; }\n"),
        ("tests/zero", "true\n"),
    ]);
    let check = check("tests", &format!("run = 'sh run.sh'\nreport = 'out/*.xml'\n{keys}"));
    sandbox.contract("task", &format!("on_missing = 'block'\nmax_blocks = 1\n{check}"));
    sandbox.sh(&format!("git add -A; git commit -qm contract\n{before}"));
    let_time_pass(&sandbox);
    sandbox
}

/// The state, and all that `show` says. Only a failure may go back to the agent.
pub fn stop(client: &Client) -> (String, String) {
    let was_sent_back = client.stop().stdout.contains("block");
    if was_sent_back {
        client.stop_again();
    }
    let state = client.state();
    assert_eq!(was_sent_back, state == MISSING);
    let shown = client.sandbox.donewatch(&["show", &client.id, "--json"]).stdout;
    (state, shown)
}

#[track_caller]
pub fn expect(before: &str, keys: &str, work: &str, state: &str, said: &str) {
    let sandbox = project(before, keys);
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.bash(work);
    let_time_pass(&sandbox);
    let found = stop(&client);
    assert!(found.0 == state && found.1.contains(said), "{}: {}", found.0, found.1);
    assert_eq!(std::fs::read_dir(sandbox.state.join("copies")).map_or(0, Iterator::count), 0);
}

macro_rules! cases {
    ($($name:ident: $before:expr, $keys:expr, $work:expr => $state:expr, $said:expr;)*) => {$(
        #[test]
        fn $name() {
            $crate::support::suite::expect(&$before, $keys, &$work, $state, $said);
        }
    )*};
}
pub(crate) use cases;

pub const PROVE: &str = "prove = true";
pub const BEND: &str = "echo 7 > src/one; echo 'grep 7 src/one' > tests/one";
