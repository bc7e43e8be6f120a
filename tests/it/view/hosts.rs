//! `--host`: the sessions of other machines.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::support::run_double::Running;
use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, write};
use crate::support::tmux::Tmux;

#[test]
fn a_chatty_shell_is_understood_and_a_host_that_is_down_is_one_row() {
    let sandbox = Sandbox::new();
    let entry = json!({
        "session": "3fa9c2d17b04e6a8", "project": "shop\u{1b}[2J", "state": "failed", "reason": "crashed",
        "since": "2026-12-01T11:52:03.120Z", "next_action": "resume it", "open": false,
        "group": "needs_you", "seen": true, "checks": [], "notes": [],
    });
    write(&sandbox.root.join("home/list"), format!("Welcome\n[x] backups\n{:#}\n", json!([entry])));
    sandbox.add_program(
        "ssh",
        r#"case "$*" in *"-- old "*) cat ~/list ;; *) echo 'No route to host' >&2; exit 255 ;; esac"#,
    );
    let status =
        |flags: &[&str]| sandbox.donewatch(&[&["status", "--host", "down", "--host", "old"], flags].concat()).exits(0);
    let table = status(&[]).stdout;
    let lines: Vec<_> = table.lines().collect();
    assert!(lines.len() == 3 && lines[1].contains("old:shop[2J") && lines[2].contains("No route to host"), "{table}");
    let list = status(&["--json"]).json();
    assert_eq!(json!([list[0]["host"], list[0]["reason"], list[1]["host"]]), json!(["down", "host_down", "old"]));
    assert_eq!(status(&["--line"]).stdout, "1 needs you, 1 uncertain\n");
    sandbox.donewatch(&["status", "--host=-oProxyCommand=x"]).exits(2);
}

/// Serves `far` on loopback, as the host `far` of `near`.
fn sshd(far: &Sandbox, near: &Sandbox) -> Running {
    let (root, port) = (far.root.display(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    far.sh("cd ..; for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done; mkdir -p /run/sshd || true");
    far.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    let variables =
        format!("HOME={root}/home DONEWATCH_HOME={root}/state CLAUDE_CONFIG_DIR={root}/claude DONEWATCH_WATCH=off");
    let server = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {root}/host\nAuthorizedKeysFile {root}/user.pub\nStrictModes no\nPidFile none\nPermitUserRC no\n\
         ForceCommand env -i {variables} PATH={root}/bin:/usr/bin:/bin sh -c \"$SSH_ORIGINAL_COMMAND\"\nSetEnv HOME={root}/home\n"
    );
    let client = format!(
        "Host far\nHostName 127.0.0.1\nPort {port}\nIdentityFile {root}/user\nUserKnownHostsFile {root}/known\nStrictHostKeyChecking no\n"
    );
    write(&far.root.join("sshd_config"), server);
    write(&far.root.join("ssh_config"), client);
    near.add_program("ssh", &format!("exec /usr/bin/ssh -F {root}/ssh_config \"$@\""));
    let running =
        Running(far.command("/usr/sbin/sshd").args(["-D", "-f", &format!("{root}/sshd_config")]).spawn().unwrap());
    eventually("sshd listens", || TcpStream::connect(("127.0.0.1", port)).ok());
    running
}

#[test]
#[ignore = "needs sshd"]
fn status_and_top_follow_and_act_on_a_real_host() {
    let (far, near) = (Sandbox::with_repository(&[]), Sandbox::new());
    let (server, client) = (sshd(&far, &near), far.session("one"));
    client.prompt("Go");
    client.report("busy", None);
    let listed = |project| near.donewatch(&["status", "--host", "far", "--json", "--project", project]).json();
    assert_eq!(json!([listed("project")[0]["host"], listed("project")[0]["state"]]), json!(["far", "working"]));
    assert_eq!(listed("it's $(other)"), json!([]));

    let tmux = Tmux::top(&near, "", "--host far");
    tmux.see("far:project · main");
    client.fail("billing_error");
    tmux.see("1 needs you");
    tmux.key("a");
    eventually("it is acknowledged there", || (client.status()["seen"] == true).then_some(()));
    tmux.key("q");
    tmux.see("exit 0");

    drop(server);
    near.donewatch(&["status", "--host", "far"]).exits(0).says("host_down").says("Connection refused");
}
