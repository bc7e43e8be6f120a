//! Plays a short scenario in a temporary repository, with the real hook and real checks. Only the client is simulated.

mod folder;

use anyhow::Result;
use folder::DemoFolder;

use crate::core::record::Event;

const CONTRACT: &str = r#"[[check]]
name = "tests"
kind = "tests"
prove = true  # a test must fail without the fix, and pass with it
run = "sh test.sh"  # pytest, jest and other common runners need no `run` or `report`
report = "report.xml"
"#;

/// A test runner that needs only a shell. Each line of the test file holds a name, the expected sum, and the prices.
const RUNNER: &str = r#"while read name sum prices; do
    got=$(sh total.sh $prices)
    [ "$got" = "$sum" ] && fault= || fault="<failure>the total of $prices is $got, and not $sum</failure>"
    echo "<testcase classname='tests/totals' name='$name'>$fault</testcase>"
done < tests/totals | { echo '<testsuite>'; cat; echo '</testsuite>'; } > report.xml
"#;

const FILES: [(&str, &str); 5] = [
    (".donewatch/bugfix.toml", CONTRACT),
    (".gitignore", "report.xml\n"),
    ("test.sh", RUNNER),
    ("total.sh", "echo $(($1 + ${2:-0}))\n"),
    ("tests/totals", "two_prices 3 1 2\n"),
];

/// `tell` prints the narration; the commands print for themselves.
pub fn play(tell: &dyn Fn(&str)) -> Result<()> {
    let demo = DemoFolder::build(tell, &FILES)?;
    tell("A contract says what \"done\" means. You approve it once.");
    demo.show_file(".donewatch/bugfix.toml")?;
    demo.show(&["allow"], 0)?;

    let shop = demo.session("shop")?;
    let turn = |prompt: &str, code: &str, tests: &str, exit: i32| {
        shop.fire(Event::UserPromptSubmit, prompt)?;
        shop.fire(Event::PreToolUse, "")?;
        demo.write("total.sh", code)?;
        demo.write("tests/totals", tests)?;
        shop.fire(Event::PostToolUse, "")?;
        shop.fire(Event::Stop, "")?;
        shop.await_exit(exit)?;
        demo.show(&["verify", "bugfix"], exit)
    };
    tell(
        "The shop has a bug: its total leaves out the third price. The agent says that it has fixed the bug, but its new test passes even without a fix.",
    );
    let (first, hollow) = ("Fix the total of three prices. done:bugfix", "two_prices 3 1 2\nthree_prices 3 1 2 0\n");
    turn(first, "echo $(($1 + ${2:-0})) # and more\n", hollow, 1)?;

    tell("The agent tries again. This time it breaks an old test, and edits that test so that it passes.");
    turn("That proves nothing", "echo $(($1 + $2 + ${3:-1}))\n", "two_prices 4 1 2\nthree_prices 6 1 2 3\n", 3)?;

    tell("Meanwhile, a second session is waiting for a permission. Both sessions now need you.");
    let billing = demo.session("billing")?;
    billing.fire(Event::UserPromptSubmit, "Migrate the database")?;
    billing.fire(Event::PermissionRequest, "")?;
    demo.show(&["status"], 0)?;

    tell("You tell the first agent to restore the old test. This time its fix is right.");
    turn("Put the old test back", "echo $(($1 + $2 + ${3:-0}))\n", "two_prices 3 1 2\nthree_prices 6 1 2 3\n", 0)?;
    demo.show(&["status"], 0)?;
    tell(
        "The demo ran in a temporary folder, and changed none of your files. To check your own sessions, run `donewatch setup` in your repository.",
    );
    Ok(())
}
