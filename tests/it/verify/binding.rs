//! Which contract a session answers to, for how long, and only once a person has approved it.

use serde_json::json;

use crate::support::sandbox::{DONEWATCH, Sandbox, feed, write};
use crate::support::work::{
    CONTRACT_CHANGED, MISSING, VERIFIED, any_work, await_note, check, command, idle_project, named_check, note,
    project, src_changed, text,
};

const NOT_APPROVED: &str = "uncertain/not_approved";
const BAD_CONTRACT: &str = "uncertain/bad_contract";

#[test]
fn the_prompt_comes_before_the_variable_and_that_before_the_default() {
    let mut sandbox = project("default", &src_changed());
    sandbox.contract("named", &src_changed());
    sandbox.contract("set", &src_changed());
    let task_of = |sandbox: &Sandbox, id: &str, prompt: &str| {
        let client = sandbox.session(id);
        assert_eq!(client.prompt(prompt).stdout, "", "what a prompt hook prints reaches the model");
        client.status()["task"].take()
    };
    assert_eq!(task_of(&sandbox, "first", "Go"), "default");
    sandbox.variables.push(("DONEWATCH_TASK".into(), "set".into()));
    assert_eq!(task_of(&sandbox, "second", "Go"), "set");
    assert_eq!(task_of(&sandbox, "third", "It prints done:true, so fix it (Done:Named)."), "named");
}

#[test]
fn a_contract_is_looked_up_in_the_worktree_then_the_main_checkout_then_the_users_folder() {
    let mut sandbox = Sandbox::with_repository(&[]);
    sandbox.sh("git worktree add -q ../linked");
    let main = std::mem::replace(&mut sandbox.project, sandbox.root.join("linked"));
    let advice = sandbox.donewatch(&["allow"]).exits(2).stderr;
    let own = advice.trim_end().rsplit_once("put one in ").unwrap().1;
    for (place, folder) in
        [("own", own.into()), ("main", main.join(".donewatch")), ("linked", sandbox.project.join(".donewatch"))]
    {
        write(&folder.join("task.toml"), any_work(&command(place, "true")));
        sandbox.donewatch(&["allow"]).exits(0);
        let client = sandbox.session(place);
        client.work_on("done:task");
        assert_eq!((client.finish(), client.results()), (VERIFIED.into(), vec![format!("{place}=passed")]));
    }
}

#[test]
fn the_checks_of_an_extended_contract_come_first_and_are_frozen_with_it() {
    let sandbox = project("base", &command("first", "true"));
    sandbox.contract("task", &format!("extends = 'base'\n{}", command("second", "true")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    sandbox.write(".donewatch/base.toml", command("other", "touch ~/ran"));
    assert_eq!(client.finish(), CONTRACT_CHANGED);
    assert_eq!(client.results(), ["first=passed", "second=passed"]);
    assert!(!sandbox.root.join("home/ran").exists());
}

#[test]
fn arguments_reach_commands_as_variables_and_never_as_shell_text() {
    let line = r#"echo "$DONEWATCH_ARG_TEST|$DONEWATCH_ARG_DRY_RUN|$DONEWATCH_ARG_STRAY" > ~/seen"#;
    let mut sandbox = idle_project("task", &command("tests", line));
    sandbox.variables.push(("DONEWATCH_ARG_STRAY".into(), "inherited".into()));
    let client = sandbox.session("s");
    client.prompt("done:task test='a; $(touch b)' dry-run=no and stray=1");
    assert_eq!(client.finish(), VERIFIED);
    assert_eq!(await_note(&sandbox, "seen"), "a; $(touch b)|no|");
}

#[test]
fn unfinished_work_keeps_its_baseline_and_new_work_gets_its_own() {
    let prompt = |text: &str| ("UserPromptSubmit", json!({"prompt": text}));
    let cases = [
        (vec![prompt("Try again")], VERIFIED),
        (vec![prompt("done:task n=1 again")], VERIFIED),
        (vec![prompt("done:tsak n=1"), prompt("done:task n=1")], VERIFIED),
        (vec![prompt("<task-notification> done:other </task-notification>")], VERIFIED),
        (vec![("PreCompact", json!({"trigger": "auto"})), ("SessionStart", json!({"source": "compact"}))], VERIFIED),
        (vec![("SessionStart", json!({"source": "resume"})), prompt("Go on")], VERIFIED),
        (vec![prompt("done:task n=2")], MISSING),
        (vec![prompt("done:other n=1")], MISSING),
    ];
    for (events, expected) in cases {
        let contract = src_changed() + &command("later", "test -e ~/go");
        let sandbox = project("task", &contract);
        sandbox.contract("other", &contract);
        let first = sandbox.session("s");
        first.work_on("done:task n=1");
        sandbox.write("src/lib.txt", "new");
        assert_eq!(first.finish(), MISSING);
        sandbox.sh("touch ~/go");
        let is_resumed = events[0].1["source"] == "resume";
        let client = if is_resumed { sandbox.session("s") } else { first };
        events.iter().for_each(|(event, fields)| drop(client.fire(event, fields.clone())));
        assert_eq!(client.finish(), expected, "{events:?}");
    }
}

#[test]
fn a_prompt_after_complete_is_unchecked_unless_it_names_a_task() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    client.work_on("Now the refunds");
    assert_eq!(client.state(), "working");
    assert_eq!(client.finish(), "uncertain/outcome_unknown");
}

#[test]
fn a_task_notification_or_a_wakeup_binds_nothing() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.work_on("<task-notification>done:task</task-notification>");
    assert_eq!(client.finish(), "uncertain/outcome_unknown");

    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new");
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let wakeup = json!({"prompt": "Look again, done:task", "next_fire_at": now, "recurring": false});
    client.fire("Stop", json!({"background_tasks": [], "session_crons": [wakeup]}));
    client.work_on("Look again, done:task");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn prose_that_looks_like_a_task_costs_the_default_contract_one_turn_and_a_named_one_a_reminder() {
    let sandbox = project("default", &src_changed());
    sandbox.contract("t", &src_changed());
    let [plain, named] = ["plain", "named"].map(|id| sandbox.session(id));
    named.prompt("done:t");
    for client in [&plain, &named] {
        client.prompt("the log says done:5 failed:2").says("will not be checked");
    }
    assert_eq!(plain.prompt("go on").stdout, "");
    named.prompt("go on").says("still not checked");
    plain.edit("src/lib.txt", "new");
    assert_eq!([plain.finish(), named.finish()], ["complete/default_checks", "uncertain/bad_contract"]);
}

#[test]
fn a_contract_that_cannot_be_used_is_pointed_out_at_the_prompt() {
    let sandbox = project("export", &src_changed());
    sandbox.write(".donewatch/broken.toml", check("chagned", ""));
    sandbox.write(".donewatch/empty.toml", "description = 'Nothing'");
    sandbox.write(".donewatch/new.toml", src_changed());
    for (task, message, state) in [
        ("exprot", "did you mean `export`?", BAD_CONTRACT),
        ("broken", ".donewatch/broken.toml:3:8", BAD_CONTRACT),
        ("empty", "has no checks", BAD_CONTRACT),
        ("new", "donewatch allow new", NOT_APPROVED),
    ] {
        let client = sandbox.session(task);
        let reply = client.prompt(&format!("done:{task}")).json();
        assert!(text(&reply["systemMessage"]).contains(message), "{reply}");
        assert_eq!(client.finish(), state);
    }
}

#[test]
fn a_repositorys_commands_run_only_as_they_were_approved_and_only_there() {
    let sandbox = Sandbox::with_repository(&[(".donewatch/default.toml", &command("tests", "echo first >> ~/ran"))]);
    sandbox.sh("git clone -q . ../clone");
    let turn = |id: &str, folder: &str| {
        let mut client = sandbox.session(id);
        client.cwd = sandbox.root.join(folder);
        client.work_on("Go");
        write(&client.cwd.join(id), "work");
        client.finish()
    };
    assert_eq!(turn("never", "project"), NOT_APPROVED);
    assert!(!sandbox.root.join("home/ran").exists());
    sandbox.donewatch(&["allow"]).exits(0).says("\"tests\" runs: echo first >> ~/ran");
    assert_eq!(turn("allowed", "project"), "complete/default_checks");
    assert_eq!(turn("elsewhere", "clone"), NOT_APPROVED);
    sandbox.write(".donewatch/default.toml", command("tests", "echo second >> ~/ran"));
    assert_eq!(turn("edited", "project"), NOT_APPROVED);
    assert!(note(&sandbox, "ran").lines().all(|line| line == "first"));
}

#[test]
fn with_no_prompt_hook_an_unapproved_contract_is_pointed_out_at_the_stop() {
    let sandbox = Sandbox::with_repository(&[(".donewatch/default.toml", &command("tests", "touch ~/ran"))]);
    let client = sandbox.session("s");
    client.stop().says("donewatch allow default");
    assert_eq!(client.verdict(), NOT_APPROVED);
    assert!(!sandbox.root.join("home/ran").exists());
}

#[test]
fn an_approval_takes_effect_at_the_next_prompt() {
    let sandbox = Sandbox::with_repository(&[(".donewatch/task.toml", &src_changed())]);
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.donewatch(&["allow", "task"]).exits(0);
    client.work_on("It is approved now");
    sandbox.write("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
}

#[test]
fn a_session_cannot_approve() {
    let sandbox = Sandbox::with_repository(&[(".donewatch/task.toml", &src_changed())]);
    feed(sandbox.command(DONEWATCH).arg("allow").env("CLAUDE_CODE_CHILD_SESSION", "1"), b"")
        .exits(2)
        .says("outside Claude Code");
    sandbox.session("s").prompt("done:task").says("not approved");
}

#[test]
fn allow_shows_all_that_a_command_is_made_of_and_approves_what_is_sound() {
    let hidden =
        named_check("tests", "command", "run = \"make\\r\\u001b[2Kecho\"\ncwd = 'web'\nenv = { PATH = './bin' }");
    let sandbox = Sandbox::with_repository(&[(".donewatch/b.toml", &hidden), (".donewatch/a.toml", "[[check")]);
    let allowed = sandbox.donewatch(&["allow"]).exits(2).says("a.toml:1").says("Approved the contract \"b\"");
    allowed.says(r"make\r\u{1b}[2Kecho").says("PATH=./bin").says("web");
}

#[test]
fn an_edit_of_the_bound_contract_counts_for_as_long_as_it_stands_unapproved() {
    let sandbox = project("task", &src_changed());
    let client = sandbox.session("s");
    client.work_on("done:task");
    sandbox.write("src/lib.txt", "new");
    assert_eq!(client.finish(), VERIFIED);
    let stricter = src_changed() + &command("more", "false");
    for (contract, state) in [(&stricter, CONTRACT_CHANGED), (&src_changed(), VERIFIED), (&stricter, CONTRACT_CHANGED)]
    {
        sandbox.write(".donewatch/task.toml", contract);
        assert_eq!(client.state(), state);
    }
    sandbox.donewatch(&["allow"]).exits(0);
    sandbox.donewatch(&["verify", "--session", "s"]).exits(1);
    assert_eq!(client.results(), ["changed=passed", "more=failed"]);
}

#[test]
fn background_work_holds_the_verdict_unless_the_contract_says_otherwise() {
    for (setting, state) in [("", "waiting_background/tasks"), ("wait_for_background = false", VERIFIED)] {
        let sandbox = project("task", &format!("{setting}\n{}", src_changed()));
        let client = sandbox.session("s");
        client.work_on("done:task");
        sandbox.write("src/lib.txt", "new");
        client.fire("Stop", json!({"background_tasks": [{"type": "shell", "status": "running"}], "session_crons": []}));
        assert_eq!(client.verdict(), state);
        assert_eq!(client.finish(), VERIFIED);
    }
}

#[test]
fn a_session_that_ends_mid_turn_is_checked_but_never_complete() {
    let sandbox = project("task", &src_changed());
    for (id, work, state) in [("idle", "true", MISSING), ("busy", "echo new > src/a", "uncertain/ended_mid_turn")] {
        let client = sandbox.session(id);
        client.work_on("done:task");
        sandbox.sh(work);
        client.fire("SessionEnd", json!({"reason": "other"}));
        assert_eq!(client.verdict(), state);
    }
}

#[test]
fn a_quoted_task_binds_nothing_and_one_in_backticks_replaces_none_and_the_client_says_so() {
    let sandbox = project("easy", &src_changed());
    sandbox.contract("hard", &command("never", "false"));
    let client = sandbox.session("s");
    for (prompt, task, is_passed_over) in [
        ("The log:\n```\ndone:easy\n```", json!(null), true),
        ("> done:true", json!(null), false),
        ("Go, `done:hard`", json!("hard"), false),
        ("What does `done:easy` do?", json!("hard"), true),
        ("> done:easy\nGo on", json!("hard"), true),
        ("done:easy", json!("easy"), false),
    ] {
        assert_eq!(client.prompt(prompt).stdout.contains("is quoted"), is_passed_over, "{prompt}");
        client.finish();
        assert_eq!(client.status()["task"], task, "{prompt}");
    }
}

#[test]
fn a_contract_that_does_not_wait_for_shells_still_waits_for_work_that_may_write() {
    let sandbox = idle_project("task", &format!("wait_for_background = false\n{}", command("any", "true")));
    let client = sandbox.session("s");
    client.prompt("done:task");
    for (kind, is_excused) in
        [("workflow", false), ("subagent", false), ("novel", false), ("shell", true), ("monitor", true)]
    {
        client.fire("Stop", json!({"background_tasks": [{"type": kind, "status": "running"}]}));
        assert_eq!(client.verdict(), if is_excused { VERIFIED } else { "waiting_background/tasks" });
    }
}
