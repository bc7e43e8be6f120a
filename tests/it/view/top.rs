//! `donewatch top`, in a tmux server of the test's own.

use std::fs;

use serde_json::json;

use crate::support::sandbox::{DONEWATCH, Sandbox, eventually};
use crate::support::tmux::Tmux;
use crate::support::work::{MISSING, command, note, project};

#[test]
fn without_a_terminal_it_points_to_status() {
    Sandbox::new().donewatch(&["top"]).exits(2).says("donewatch status");
}

#[test]
#[ignore = "needs tmux"]
fn it_follows_a_session_from_its_start_to_its_death() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::top(&sandbox, "", "");
    tmux.see("No sessions yet");
    let mut client = sandbox.session("one");
    client.report("busy", None);
    client.prompt("Build it");
    tmux.see("1 working");
    client.fire("PermissionRequest", json!({"tool_name": "Bash"}));
    client.report("waiting", Some("permission prompt"));
    assert!(tmux.see("1 needs you").contains("approve or deny Bash"));
    tmux.key("a");
    tmux.see("1 idle");
    assert_eq!(client.status()["notes"], json!(["acknowledged"]));
    client.report("busy", None);
    tmux.see("1 working");
    client.kill();
    tmux.see("failed/crashed");
    tmux.key("r");
    tmux.see("--resume one");
}

#[test]
#[ignore = "needs tmux"]
fn checks_that_it_starts_hold_up_no_key_and_outlive_it() {
    let sandbox = Sandbox::with_repository(&[]);
    let run = "test -e ../fixed && until test -e ../go || ! test -e ../fixed; do sleep 0.05; done";
    sandbox.contract("job", &format!("[[check]]\nname = \"slow\"\nkind = \"command\"\nrun = \"{run}\"\n"));
    let client = sandbox.session("one");
    client.prompt("done:job");
    client.stop();
    let tmux = Tmux::top(&sandbox, "", "");
    tmux.see("outcome_missing");
    sandbox.sh("touch ../fixed");
    tmux.key("v");
    tmux.see("working/verifying");
    tmux.key("q");
    tmux.see("exit 0");
    sandbox.sh("touch ../go");
    assert_eq!(client.verdict(), "complete/verified");
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_given_back_however_it_is_ended() {
    for ending in ["q", "C-c", "-TERM", "-HUP", "-INT"] {
        let sandbox = Sandbox::new();
        let tmux = Tmux::top(&sandbox, "", "");
        let modes = || tmux.run(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]);
        eventually("the cursor is hidden", || (modes() == "1 0\n").then_some(()));
        match ending.starts_with('-') {
            true => drop(sandbox.sh(&format!("kill {ending} {}", tmux.note("pid")))),
            false => tmux.key(ending),
        }
        tmux.see("exit 0");
        assert_eq!((modes(), tmux.note("after")), ("0 1\n".into(), tmux.note("before")), "{ending}");
    }
}

#[test]
#[ignore = "needs tmux"]
fn it_exits_when_its_terminal_goes_even_if_no_signal_comes() {
    let sandbox = Sandbox::new();
    // The shell that leads the terminal's session stays, so that nobody passes the hang-up on.
    let line = format!("trap '' HUP; '{DONEWATCH}' top; echo $? > ../staged; mv ../staged ../code");
    let tmux = Tmux { sandbox: &sandbox, socket: sandbox.root.join("tmux") };
    tmux.run(&["new-session", "-d", "/bin/sh", "-c", &line]);
    tmux.see("q quit");
    tmux.run(&["kill-server"]);
    assert_eq!(eventually("top has exited", || fs::read_to_string(sandbox.root.join("code")).ok()), "0\n");
}

#[test]
#[ignore = "needs tmux"]
fn it_has_colour_unless_that_is_unwanted() {
    for (prelude, has_colour) in [("", true), ("NO_COLOR=1", false)] {
        let sandbox = Sandbox::new();
        let client = sandbox.session("one");
        client.prompt("Build it");
        let tmux = Tmux::top(&sandbox, prelude, "");
        tmux.see("1 working");
        assert_eq!(tmux.run(&["capture-pane", "-p", "-e"]).contains("38;5;"), has_colour);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_failure_is_read_as_a_diff_handed_back_and_accepted() {
    let sandbox = project("job", &command("tests", "echo 'want 2, got 3'; false"));
    sandbox.add_program("pager", "cat > ~/paged; echo paging; read -r key < /dev/tty; echo $key > ~/key");
    let client = sandbox.session("one");
    client.prompt("done:job");
    client.edit("src/lib.txt", "new");
    assert_eq!(client.finish(), MISSING);
    let tmux = Tmux::top(&sandbox, "PAGER=pager", "");
    assert!(tmux.see("want 2, got 3").contains("●project · main"));

    tmux.key("d");
    tmux.see("paging");
    tmux.run(&["send-keys", "q", "Enter"]);
    tmux.see("want 2, got 3");
    assert!(note(&sandbox, "paged").contains(" old\n+new"));
    assert_eq!(note(&sandbox, "key"), "q\n");

    tmux.key("f");
    tmux.see("is copied");
    assert!(tmux.run(&["show-buffer"]).contains("Check \"tests\" failed"));

    tmux.run(&["send-keys", "A", "quite right", "Enter"]);
    assert!(!tmux.see("complete/accepted for").contains('●'));
    assert_eq!(client.status()["notes"], json!(["accepted: quite right"]));
}

#[test]
#[ignore = "needs tmux"]
fn the_sessions_of_a_project_stand_together_and_the_most_urgent_project_is_first() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.sh("git worktree add -qb dates ../wt; mkdir ../other");
    let mut clients = ["main", "dates", "other"].map(|id| sandbox.session(id));
    (clients[1].cwd, clients[2].cwd) = (sandbox.root.join("wt"), sandbox.root.join("other"));
    for client in &clients {
        client.prompt("Go");
        client.report("busy", None);
    }
    clients[1].report("waiting", Some("permission prompt"));
    clients[2].fail("rate_limit");
    let screen = Tmux::top(&sandbox, "", "").see("2 need you, 1 working");
    let name = |line: &str| {
        line.split_whitespace().find(|it| it.contains(char::is_alphabetic)).unwrap().replace(['▸', '●'], "")
    };
    assert_eq!(
        Vec::from_iter(screen.lines().skip(3).take(4).map(name)),
        ["project", "dates", "main", "other"],
        "{screen}"
    );
}
