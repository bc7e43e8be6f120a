//! Secrets and variables stay with those they belong to.

use serde_json::json;

use crate::support::sandbox::{Client, DONEWATCH, Sandbox, eventually, feed, write};
use crate::support::suite::{self, FIX};
use crate::support::watching::{Server, TO_FILE};
use crate::support::work::{MISSING, VERIFIED, command, holding, idle_project, note, project, src_changed};

const SECRET: &str = "tok-0123456789-not-a-real-one";

#[test]
fn what_a_command_printed_is_in_show_and_in_no_text_that_leaves_the_machine() {
    for ending in ["exit 1", "exit 127"] {
        let sandbox = project("task", &command("pay", &format!("cat ~/token; {ending}")));
        write(&sandbox.root.join("home/token"), SECRET);
        let client = sandbox.session("s");
        client.prompt("done:task");
        client.finish();
        sandbox.donewatch(&["show", "s"]).says(SECRET);
        let formats = ["proof", "markdown", "junit"].map(|format| vec!["verify", "task", "--format", format]);
        for arguments in formats.into_iter().chain([vec!["proof", "s"]]) {
            let text = sandbox.donewatch(&arguments).says("pay").stdout;
            assert!(!text.contains(SECRET), "{text}");
        }
    }
}

#[test]
fn a_secret_in_the_name_of_a_test_is_hidden() {
    let mut sandbox = suite::project("echo \"export DATABASE='db://me:from-the-file@host'\" > .env.local", "");
    sandbox.variables.push(("PAYMENT_TOKEN".into(), SECRET.into()));
    sandbox.sh("echo false | tee tests/pay-$PAYMENT_TOKEN tests/db-from-the-file");
    sandbox.donewatch(&["verify", "task", "--format", "proof"]).exits(1);
    let found = sandbox.donewatch(&["verify", "task", "--json"]).json()["checks"][0]["found"].take();
    assert_eq!(found, "these tests fail: tests/db-[secret]::it, tests/pay-[secret]::it");
}

#[test]
fn the_copy_of_an_untracked_file_goes_with_a_finished_task_and_stays_for_one_that_can_be_resumed() {
    for (work, copies) in [(FIX, 0), ("echo 7 > src/one", 1)] {
        let sandbox = suite::project("echo private-words > credentials; echo '# draft-words' >> run.sh", "");
        let mut client = sandbox.session("s");
        client.prompt("done:task");
        client.bash(work);
        suite::stop(&client);
        // No SessionEnd tells of this.
        client.kill();
        sandbox.donewatch(&["gc"]).exits(0);
        let count = |words| holding(&sandbox.state.join("tasks"), words).len();
        assert_eq!([count("private-words"), count("draft-words")], [copies, 1]);
    }
    let sandbox = suite::project("echo private-words > credentials", "");
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.bash(FIX);
    assert_eq!(suite::stop(&client).0, VERIFIED);
    client.leave();
    let kept = || sandbox.sh("cat ../state/tasks/*/kept/* 2>/dev/null || true").stdout;
    eventually("the copy is gone", || kept().is_empty().then_some(()));
}

#[test]
fn a_check_gets_the_providers_keys_and_not_the_clients_login() {
    let line =
        "[ $ANTHROPIC_API_KEY$OPENAI_API_KEY$CLAUDE_MODEL$CLAUDE_CODE_OAUTH_TOKEN$CODEX_API_KEY = sk-test-secretab ]";
    let mut sandbox = idle_project("task", &command("keys", line));
    let variables =
        [("OPENAI_API_KEY", "a"), ("CLAUDE_MODEL", "b"), ("CLAUDE_CODE_OAUTH_TOKEN", "c"), ("CODEX_API_KEY", "d")];
    sandbox.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), VERIFIED);
}

/// An event of a session whose hooks have this variable, and start a watcher.
fn fire_with(client: &Client, (name, value): (&str, &str), event: &str, fields: serde_json::Value) {
    feed(client.hook().env_remove("DONEWATCH_WATCH").env(name, value), &client.payload(event, fields)).exits(0);
}

#[test]
fn each_alert_goes_to_the_address_of_its_own_session() {
    let (sandbox, server) = (Sandbox::with_repository(&[]), Server::answering(&["204 No Content"]));
    sandbox.configure("[[route]]\nsink = 'slack'\nurl = { env = 'SLACK' }\n");
    let paths = ["/first", "/second", "/third"];
    let sessions = paths.map(|path| (sandbox.session(path), format!("{}{path}", server.url)));
    let lacking = sandbox.session("lacking");
    for (client, address) in sessions.iter().map(|(client, it)| (client, it.as_str())).chain([(&lacking, "")]) {
        fire_with(client, ("SLACK", address), "UserPromptSubmit", json!({"prompt": "Go"}));
    }
    fire_with(&lacking, ("SLACK", ""), "StopFailure", json!({"error": "billing_error"}));
    eventually("the alert with no address has been tried", || (lacking.deliveries() > 0).then_some(()));
    // One rate limit gives one message only to sessions that share the address.
    for (client, address) in &sessions[1..] {
        fire_with(client, ("SLACK", address), "StopFailure", json!({"error": "rate_limit"}));
    }
    let mut requests = Vec::from_iter(server.await_requests(2).into_iter().map(|request| request.head[0].clone()));
    requests.sort();
    assert_eq!(requests, ["POST /second HTTP/1.1", "POST /third HTTP/1.1"]);
    assert!(holding(&sandbox.state, "/second").is_empty());
}

#[test]
fn the_watcher_checks_a_session_again_with_that_sessions_variables() {
    let sandbox = project("task", &(src_changed() + &command("migrate", "echo $DATABASE >> ~/used")));
    let (other, client) = (sandbox.session("other"), sandbox.session("s"));
    fire_with(&other, ("DATABASE", "production"), "UserPromptSubmit", json!({"prompt": "Go"}));
    fire_with(&client, ("DATABASE", "scratch"), "UserPromptSubmit", json!({"prompt": "done:task"}));
    client.edit("src/lib.txt", "new");
    fire_with(&client, ("DATABASE", "scratch"), "Stop", json!({"background_tasks": [], "session_crons": []}));
    assert_eq!(client.verdict(), VERIFIED);
    sandbox.write("NOTES.md", "later");
    client.report("idle", None);
    sandbox.configure(&format!("{TO_FILE}states = ['complete']"));
    assert_eq!(sandbox.await_alerts(1), [VERIFIED]);
    assert_eq!(note(&sandbox, "used"), "scratch\nscratch\n");
}

#[test]
fn an_agent_cannot_acknowledge_an_alert() {
    let sandbox = project("task", &command("never", "false"));
    let client = sandbox.session("s");
    client.prompt("done:task");
    assert_eq!(client.finish(), MISSING);
    let by_the_agent = feed(sandbox.command(DONEWATCH).args(["ack", "s"]).env("CLAUDE_CODE_SESSION_ID", "s"), b"");
    by_the_agent.exits(2).says("only a person");
    assert_eq!(client.status()["seen"], false);
}

#[test]
fn the_last_good_settings_are_not_beside_the_config_and_a_copy_that_was_there_still_serves() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.configure("oops");
    write(&sandbox.config.with_added_extension("last-good"), TO_FILE);
    let (_watcher, client) = (sandbox.watch(), sandbox.session("s"));
    client.fail("billing_error");
    sandbox.await_alerts(1);
    assert_eq!(sandbox.sh("ls ../config").stdout, "alerts.jsonl\nconfig.toml\n");
    assert_eq!(sandbox.sh("cd ..; git init -q; git status --porcelain state/settings").stdout, "");
}
