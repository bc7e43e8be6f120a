//! `donewatch top`, in a tmux server of the test's own.

use std::fs;
use std::path::PathBuf;

use serde_json::json;

use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, feed};

struct Tmux<'a> {
    sandbox: &'a Sandbox,
    socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// Runs `top` in a shell that outlives it, and that records the terminal's modes before and after.
    fn top(sandbox: &'a Sandbox, prelude: &str) -> Self {
        let top = format!("sh -c 'echo $$ > pid; {prelude} exec \"$0\" top' '{DONEWATCH}'");
        let line = format!("cd ..; stty -g > before; {top}; code=$?; stty -g > after; echo exit $code; cat");
        let tmux = Self { sandbox, socket: sandbox.root.join("tmux") };
        tmux.run(&["new-session", "-d", "-x", "80", "-y", "24", "/bin/sh", "-c", &line]);
        tmux.see("q quit");
        tmux
    }

    fn run(&self, arguments: &[&str]) -> String {
        let mut command = self.sandbox.command("tmux");
        feed(command.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments), b"").stdout
    }

    #[track_caller]
    fn see(&self, text: &str) -> String {
        eventually(text, || Some(self.run(&["capture-pane", "-p"])).filter(|screen| screen.contains(text)))
    }

    fn key(&self, key: &str) {
        self.run(&["send-keys", key]);
    }

    fn note(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.root.join(name)).unwrap().trim().to_owned()
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        self.run(&["kill-server"]);
    }
}

#[test]
fn without_a_terminal_it_points_to_status() {
    Sandbox::new().donewatch(&["top"]).exits(2).says("donewatch status");
}

#[test]
fn it_follows_a_session_from_its_start_to_its_death() {
    let sandbox = Sandbox::new();
    let tmux = Tmux::top(&sandbox, "");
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
fn checks_that_it_starts_hold_up_no_key_and_outlive_it() {
    let sandbox = Sandbox::with_repository(&[]);
    let run = "test -e ../fixed && until test -e ../go || ! test -e ../fixed; do sleep 0.05; done";
    sandbox.contract("job", &format!("[[check]]\nname = \"slow\"\nkind = \"command\"\nrun = \"{run}\"\n"));
    let client = sandbox.session("one");
    client.prompt("done:job");
    client.stop();
    let tmux = Tmux::top(&sandbox, "");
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
fn the_terminal_is_given_back_however_it_is_ended() {
    for ending in ["q", "C-c", "-TERM", "-HUP", "-INT"] {
        let sandbox = Sandbox::new();
        let tmux = Tmux::top(&sandbox, "");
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
fn it_has_colour_unless_that_is_unwanted() {
    for (prelude, has_colour) in [("", true), ("NO_COLOR=1", false)] {
        let sandbox = Sandbox::new();
        let client = sandbox.session("one");
        client.prompt("Build it");
        let tmux = Tmux::top(&sandbox, prelude);
        tmux.see("1 working");
        assert_eq!(tmux.run(&["capture-pane", "-p", "-e"]).contains("38;5;"), has_colour);
    }
}
