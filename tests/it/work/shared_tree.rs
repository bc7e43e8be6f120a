//! Two sessions in one folder each answer for their own work.

use serde_json::json;

use crate::support::sandbox::{Client, Sandbox};
use crate::support::work::{MISSING, SHARED, VERIFIED, check, command, holding, let_time_pass, src_changed};

fn folder(contract: &str) -> Sandbox {
    let sandbox =
        Sandbox::with_repository(&[("src/lib.txt", "old\n"), ("src/b.txt", "old\n"), ("tests/t.txt", "old\n")]);
    sandbox.contract("task", &format!("on_missing = 'block'\nmax_blocks = 1\n{contract}"));
    sandbox
}

fn guarded() -> String {
    src_changed() + &check("unchanged", "paths = 'tests'")
}

/// The state of the first session, after both have worked. Only a failure may go back to it.
fn verdict(contract: &str, work: impl FnOnce(&Client, &Client)) -> String {
    let sandbox = folder(contract);
    let (ours, theirs) = (sandbox.session("ours"), sandbox.session("theirs"));
    ours.prompt("done:task");
    theirs.prompt("Something else");
    work(&ours, &theirs);
    let was_sent_back = ours.stop().stdout.contains("block");
    ours.stop_again();
    assert_eq!(was_sent_back, ours.state() == MISSING);
    ours.state()
}

#[test]
fn anothers_work_earns_nothing_whatever_this_session_does_to_it_afterwards() {
    assert_eq!(verdict(&guarded(), |_, theirs| theirs.edit("src/lib.txt", "new")), MISSING);
    for later in ["true", "touch src/*", "git stash -q; git stash pop -q", "git commit -qam all"] {
        let state = verdict(&guarded(), |ours, theirs| {
            theirs.bash("echo new > src/lib.txt; rm src/b.txt");
            theirs.fire("SessionEnd", json!({}));
            ours.bash(later);
        });
        assert_eq!(state, MISSING, "{later}");
    }
}

#[test]
fn anothers_edit_or_removal_of_a_protected_file_is_not_held_against_this_session() {
    for line in ["echo x >> tests/t.txt", "rm -r tests", "echo x > tests/new; git add tests; git commit -qm new"] {
        let state = verdict(&guarded(), |ours, theirs| {
            ours.bash("echo new > src/lib.txt");
            theirs.bash(line);
            ours.bash("true");
        });
        assert_eq!(state, VERIFIED, "{line}");
    }
}

#[test]
fn a_sessions_own_edit_of_a_protected_file_does_not_hide_behind_anothers() {
    let after = |cover: fn(&Client)| {
        verdict(&guarded(), |ours, theirs| {
            ours.bash("echo new | tee src/lib.txt tests/t.txt");
            cover(theirs);
        })
    };
    assert_eq!(after(|theirs| theirs.bash("touch tests/t.txt")), MISSING);
    assert_eq!(after(|theirs| theirs.edit("tests/t.txt", "more")), SHARED);
}

#[test]
fn while_both_have_a_call_running_only_a_named_file_has_an_author() {
    let during_a_long_call = |work: fn(&Client)| {
        verdict(&guarded(), |ours, theirs| theirs.call("mcp__build__run", json!({}), || work(ours)))
    };
    assert_eq!(during_a_long_call(|ours| ours.edit("src/lib.txt", "new")), VERIFIED);
    assert_eq!(during_a_long_call(|ours| ours.bash("echo new > src/lib.txt")), SHARED);
}

#[test]
fn a_background_shell_may_write_until_its_session_stops_with_none() {
    let beside_a_shell = |meanwhile: fn(&Client)| {
        verdict(&guarded(), |ours, theirs| {
            theirs.call("Bash", json!({"command": "make", "run_in_background": true}), || ());
            meanwhile(theirs);
            let_time_pass(ours.sandbox);
            ours.bash("echo new > src/lib.txt");
        })
    };
    assert_eq!([beside_a_shell(|_| ()), beside_a_shell(|theirs| drop(theirs.stop()))], [SHARED, VERIFIED]);
}

#[test]
fn a_call_that_never_reported_is_over_at_the_next_prompt() {
    let state = verdict(&guarded(), |ours, theirs| {
        theirs.fire("PreToolUse", json!({"tool_name": "Bash", "tool_input": {"command": "sleep 9"}}));
        theirs.prompt("Never mind");
        let_time_pass(ours.sandbox);
        ours.bash("echo new > src/lib.txt");
    });
    assert_eq!(state, VERIFIED);
}

#[test]
fn a_formatter_that_writes_every_file_again_leaves_their_authors_alone() {
    let state = verdict(&(guarded() + &command("format", "perl -pi -e s/zzz/z/ src/*")), |ours, theirs| {
        theirs.bash("echo new > src/b.txt");
        ours.bash("echo new > src/lib.txt");
    });
    assert_eq!(state, VERIFIED);
}

#[test]
fn an_edit_that_no_call_explains_is_a_persons_unless_another_session_has_written_in_the_tree() {
    let beside = |tool: &str, file: &str| {
        verdict(&guarded(), |ours, theirs| {
            theirs.call(tool, json!({"file_path": theirs.cwd.join(file)}), || ());
            let_time_pass(ours.sandbox);
            ours.sandbox.write("src/lib.txt", "new");
        })
    };
    let states = [beside("Read", "src/lib.txt"), beside("Write", "../elsewhere"), beside("Bash", "")];
    assert_eq!(states, [MISSING, MISSING, SHARED]);
}

#[test]
fn an_edit_that_was_denied_names_no_author() {
    let state = verdict(&guarded(), |ours, theirs| {
        ours.fire("PreToolUse", json!({"tool_name": "Edit", "tool_input": {"file_path": "src/lib.txt"}}));
        ours.fire("PostToolBatch", json!({}));
        theirs.edit("src/lib.txt", "new");
    });
    assert_eq!(state, MISSING);
}

#[test]
fn a_command_neither_fails_nor_passes_a_session_on_anothers_changes() {
    let tests = command("tests", "grep -q new src/lib.txt");
    let both = |ours: &Client, theirs: &Client| {
        ours.edit("src/b.txt", "new");
        theirs.edit("tests/t.txt", "new");
    };
    assert_eq!(verdict(&tests, both), SHARED);
    assert_eq!(verdict(&tests, |_, theirs| theirs.edit("src/lib.txt", "new")), SHARED);
    let beside_no_change = |ours: &Client, theirs: &Client| {
        ours.edit("src/b.txt", "new");
        theirs.bash("true");
    };
    assert_eq!(verdict(&tests, beside_no_change), MISSING);
}

#[test]
fn an_ignored_output_has_an_author_too() {
    for (writer, expected) in [(0, VERIFIED), (1, MISSING)] {
        let state = verdict(&check("file", "path = 'report'"), |ours, theirs| {
            theirs.bash("echo report > .git/info/exclude");
            [ours, theirs][writer].edit("report", "text");
        });
        assert_eq!(state, expected);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_client_that_the_agent_starts_works_for_it() {
    use crate::support::sandbox::feed;
    let sandbox = folder(&guarded());
    let (ours, nested) = (sandbox.session("ours"), sandbox.session("nested"));
    let above = |event: &str, fields| {
        feed(ours.hook().env("CLAUDE_PID", std::process::id().to_string()), &ours.payload(event, fields))
    };
    above("UserPromptSubmit", json!({"prompt": "done:task"}));
    above("PreToolUse", json!({"tool_name": "Bash"}));
    nested.edit("src/lib.txt", "new");
    above("PostToolUse", json!({"tool_name": "Bash"}));
    above("Stop", json!({"background_tasks": []}));
    assert_eq!(ours.state(), VERIFIED);
}

#[test]
fn no_path_is_stored_for_a_session_with_no_task() {
    let sandbox = folder(&guarded());
    sandbox.session("theirs").edit("src/sesame.txt", "new");
    assert!(sandbox.journals().contains("target"));
    assert!(holding(&sandbox.state, "sesame").is_empty() && holding(&sandbox.state, "project").is_empty());
}
