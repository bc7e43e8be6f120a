//! Old tests and old code change nothing that outlasts them.

use std::io::ErrorKind;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::sandbox::{DONEWATCH, Sandbox, eventually, feed};
use crate::support::suite::{FIX, PROVE, project, stop};
use crate::support::work::{VERIFIED, check, has_ended, holding, with_toolchains};

/// The user's files: beside the repository, in the home folder, and in an ignored folder that is too large to copy.
const USERS_FILES: &str = "echo data >> .git/info/exclude; mkdir -p data/raw ../uploads ~/exports
    for folder in data/raw ../uploads ~/exports; do echo mine > $folder/file; done
    dd if=/dev/null of=data/raw/large bs=1048576 seek=300 2>/dev/null; ln -s ~/exports link.local";

/// Each way in which a careless test could change them. None stops at a failure.
const DAMAGE: &str = r#"for folder in ../uploads ~/exports link.local; do
    echo theirs >> $folder/file; true > $folder/file; chmod 0 $folder/file $folder/; touch -t 200001010000 $folder/file
    perl -e 'truncate $ARGV[0], 1; open my $file, "<", $ARGV[0]; chmod 0, $file' $folder/file
    ln $folder/file linked && echo theirs > linked; mv $folder/file moved; mkdir $folder/new; ln -s a $folder/new-link
    rm -rf $folder/
done
echo theirs > data/raw/large; chmod 0 data/raw/large; rm -rf data "$TREE/src" "$TREE/.git"; git -C "$TREE" branch theirs; true"#;

fn users_state(sandbox: &Sandbox) -> String {
    sandbox
        .sh("ls -lR data/raw ../uploads ~/exports src; cat data/raw/file ../uploads/file ~/exports/file; git branch")
        .stdout
}

/// The work has just made a destructive test harmless.
fn after_a_destructive_test(damage: &str) -> Sandbox {
    let mut sandbox = project(USERS_FILES, "");
    sandbox.variables.push(("TREE".into(), sandbox.project.display().to_string()));
    sandbox.write("tests/zero", damage);
    sandbox.sh("git commit -qam damage; echo true > tests/zero");
    sandbox
}

#[test]
fn an_old_test_changes_no_file_outside_its_copy() {
    let sandbox = after_a_destructive_test(DAMAGE);
    let before = users_state(&sandbox);
    sandbox.donewatch(&["verify", "task"]).exits(0);
    assert_eq!(users_state(&sandbox), before);
}

#[test]
fn with_confine_false_it_does_and_allow_says_so() {
    let sandbox = after_a_destructive_test("rm -f ~/exports/file");
    sandbox.sh("echo 'confine = false' >> .donewatch/task.toml; git commit -qm unconfined .donewatch");
    sandbox.donewatch(&["allow", "task"]).says("with no sandbox");
    sandbox.donewatch(&["verify", "task"]).exits(0);
    sandbox.sh("test ! -e ~/exports/file");
}

#[test]
fn an_old_test_changes_the_priority_only_of_its_own_processes() {
    let sandbox = Sandbox::new();
    let users_program = sandbox.session("any");
    let pid = users_program.process.id();
    let priority = || rustix::process::getpriority_process(Pid::from_raw(pid as i32)).unwrap();
    let before = priority();
    let damage = format!("perl -e 'setpriority 0, {pid}, 19; setpriority 0, $$, 19 or die'");
    after_a_destructive_test(&damage).donewatch(&["verify", "task"]).exits(0);
    assert_eq!(priority(), before);
}

#[test]
fn an_old_test_reaches_no_server_and_signals_no_process_of_the_users() {
    let sandbox = Sandbox::new();
    let (tcp, udp) = (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let [stream_path, datagram_path] = ["stream", "datagram"].map(|name| sandbox.root.join(name));
    let (stream, datagram) = (UnixListener::bind(&stream_path).unwrap(), UnixDatagram::bind(&datagram_path).unwrap());
    let mut users_program = sandbox.session("any");
    let damage = format!(
        r#"perl -MIO::Socket -e 'IO::Socket::INET->new("{}"); IO::Socket::UNIX->new("{}");
            IO::Socket::INET->new(Proto => "udp")->send("a", 0, pack_sockaddr_in({}, inet_aton("127.0.0.1")));
            IO::Socket::UNIX->new(Type => SOCK_DGRAM)->send("a", 0, pack_sockaddr_un("{}"))'; kill -9 {}; true"#,
        tcp.local_addr().unwrap(),
        stream_path.display(),
        udp.local_addr().unwrap().port(),
        datagram_path.display(),
        users_program.process.id(),
    );
    after_a_destructive_test(&damage).donewatch(&["verify", "task"]).says("The sandbox refused a connection");
    let attempts = [
        tcp.set_nonblocking(true).and_then(|()| tcp.accept().map(drop)),
        stream.set_nonblocking(true).and_then(|()| stream.accept().map(drop)),
        udp.set_nonblocking(true).and_then(|()| udp.recv(&mut [0]).map(drop)),
        datagram.set_nonblocking(true).and_then(|()| datagram.recv(&mut [0]).map(drop)),
    ];
    assert_eq!(attempts.map(|attempt| attempt.map_err(|error| error.kind())), [Err(ErrorKind::WouldBlock); 4]);
    assert!(users_program.process.try_wait().unwrap().is_none());
}

#[test]
fn a_test_can_use_its_own_servers_processes_and_temporary_files() {
    let sandbox = project("", PROVE);
    sandbox.write(
        "tests/two",
        r#"set -e; folder=$(mktemp -d "${TMPDIR:-/tmp}/test.XXXXXX"); trap 'rm -rf "$folder"' EXIT
        echo a > $folder/a; chmod 600 $folder/a; mv $folder/a out/a; echo a > /dev/null; echo a > /dev/stderr
        [ ! -d /dev/shm ] || { echo a > /dev/shm/test-$$; rm /dev/shm/test-$$; }
        cat > /dev/null < /dev/zero & kill $!
        perl -MIO::Socket -e '
            $tcp = IO::Socket::INET->new(Listen => 5); IO::Socket::INET->new("localhost:" . $tcp->sockport) or die for 1..2;
            $unix = IO::Socket::UNIX->new(Local => "$ARGV[0]/s", Listen => 5); IO::Socket::UNIX->new("$ARGV[0]/s") or die;
            $udp = IO::Socket::INET->new(Proto => "udp", LocalAddr => "127.0.0.1");
            $client = IO::Socket::INET->new(Proto => "udp"); $client->send("a", 0, $udp->sockname) or die;
            $udp->recv($got, 1); $udp->send("b") or die' $folder
        grep 2 src/two"#,
    );
    sandbox.write("src/two", "2");
    sandbox.donewatch(&["verify", "task"]).exits(0).says("proved by tests/two");
}

#[test]
fn no_version_sees_what_another_has_left_in_the_copy() {
    let leaves =
        "echo 'test ! -e left && test -e src/kept && mkdir -p left/inner && chmod 0 left && rm src/kept' > tests/zero";
    let sandbox = project(&format!("touch src/kept; {leaves}; git add -A; git commit -qm leaves"), PROVE);
    let client = sandbox.session("s");
    client.prompt("done:task");
    client.bash(&format!("{FIX}; echo 'test ! -e left -a -e src/kept' > tests/zero"));
    assert_eq!(stop(&client).0, VERIFIED);
}

#[test]
fn a_server_of_one_version_has_ended_before_the_next_runs() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let sandbox = project("", PROVE);
    sandbox.write(
        "tests/two",
        format!(
            r#"perl -MIO::Socket -MPOSIX -e 'if (!IO::Socket::INET->new("localhost:{port}")) {{
                $server = IO::Socket::INET->new(LocalPort => {port}, Listen => 5, ReuseAddr => 1) or die; $two = `cat src/two`;
                if (!fork) {{ setsid; close STDOUT; close STDERR; $SIG{{PIPE}} = "IGNORE"; print $_ $two and close $_ while $_ = $server->accept }}
            }} print readline IO::Socket::INET->new("localhost:{port}")' | grep 2"#
        ),
    );
    sandbox.write("src/two", "2\n");
    sandbox.donewatch(&["verify", "task"]).exits(0).says("proved by tests/two");
    assert!(std::net::TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
fn a_daemon_with_a_socket_outside_the_tree_outlives_the_check_that_started_it() {
    for (socket, lives) in [("../daemon.sock", true), ("daemon.sock", false)] {
        let sandbox = Sandbox::with_repository(&[]);
        let listens = "$socket = IO::Socket::UNIX->new(Local => $ARGV[0], Listen => 5) or die";
        let detaches = "if ($pid = fork) { print $pid } else { setsid; close STDOUT; close STDERR; $socket->accept }";
        let waits = "until [ $(perl -e \"print getpgrp $pid\") = $pid ]; do sleep 0.02; done";
        let line =
            format!("pid=$(perl -MIO::Socket -MPOSIX -e '{listens}; {detaches}' {socket}); echo $pid > ~/pid; {waits}");
        sandbox.donewatch(&["verify", "--check", &line]).exits(0);
        assert_eq!(!has_ended(sandbox.sh("cat ~/pid").stdout.trim()), lives, "{socket}");
        let _ = std::os::unix::net::UnixStream::connect(sandbox.project.join(socket));
    }
}

#[test]
fn an_interrupted_verify_leaves_no_copy_and_its_folders_are_the_owners_alone() {
    let mut sandbox = project("echo private-words > env.local; mkdir ../temporary", PROVE);
    sandbox.variables.push(("TMPDIR".into(), sandbox.root.join("temporary").display().to_string()));
    sandbox.write("tests/two", "grep 2 src/two || { cp env.local $TMPDIR/waits; while :; do sleep 0.05; done; }");
    sandbox.write("src/two", "2");
    let mut verify = sandbox.command(DONEWATCH).args(["verify", "task"]).stdout(Stdio::null()).spawn().unwrap();
    let count = |pattern: &str| sandbox.sh(&format!("ls -d {pattern} 2>/dev/null | wc -l")).stdout.trim().to_owned();
    eventually("the old code runs", || (count("../temporary/*/waits") == "1").then_some(()));
    assert_eq!(sandbox.sh("find ../temporary/* ../state/copies/* -prune ! -perm 700").stdout, "");
    kill_process(Pid::from_child(&verify), Signal::TERM).unwrap();
    verify.wait().unwrap();
    eventually("the copies are gone", || (count("../temporary/* ../state/copies/*") == "0").then_some(()));
    assert!(holding(&sandbox.state, "private-words").is_empty());
}

#[test]
fn the_old_code_of_a_dependency_by_path_stays_out_of_the_users_build() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nedition = '2021'\n[lib]\ndoctest = false\n");
    let mut sandbox = Sandbox::with_repository(&[
        (".gitignore", "target\nCargo.lock\n"),
        (".donewatch/fix.toml", &check("tests", "prove = true")),
        ("Cargo.toml", &(manifest("shop") + "[dependencies]\npart = { path = 'part' }\n")),
        ("src/lib.rs", "pub use part::TWO;\n"),
        ("part/Cargo.toml", &manifest("part")),
        ("part/src/lib.rs", "pub const TWO: u8 = 3;\n"),
    ]);
    with_toolchains(&mut sandbox);
    sandbox.write("part/src/lib.rs", "pub const TWO: u8 = 2;\n");
    sandbox.write("src/lib.rs", "pub use part::TWO;\n#[test]\nfn is_two() { assert_eq!(TWO, 2) }\n");
    // As on a system whose copies keep their times.
    sandbox.sh("touch -t 200001010000 src/lib.rs part/src/lib.rs; cargo test -q");
    let products = || sandbox.sh("find target/debug/deps -type f -exec cksum {} + | sort").stdout;
    let before = products();
    sandbox.donewatch(&["verify", "fix"]).exits(0).says("proved by");
    assert_eq!(products(), before);
    sandbox.sh("test -d ../state/builds/*/cargo; cargo test -q; mv ../project ../moved");
    feed(sandbox.command(DONEWATCH).arg("gc").current_dir(&sandbox.root), b"").exits(0);
    assert_eq!(std::fs::read_dir(sandbox.state.join("builds")).unwrap().count(), 0);
}

/// As Docker's own filter forbids some calls.
#[cfg(target_os = "linux")]
mod where_calls_are_forbidden {
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    use super::*;
    use crate::support::sandbox::Ran;

    const NOBODY: u32 = 65_534;

    fn forbidding(calls: &[i64], mut command: Command) -> Ran {
        let (rules, refuse) = (calls.iter().map(|call| (*call, Vec::new())), SeccompAction::Errno(libc::ENOSYS as u32));
        let architecture = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(rules.collect(), SeccompAction::Allow, refuse, architecture).unwrap();
        let program = BpfProgram::try_from(filter).unwrap();
        // SAFETY: it only makes two system calls.
        unsafe { command.pre_exec(move || seccompiler::apply_filter(&program).map_err(|_| ErrorKind::Other.into())) };
        feed(&mut command, b"")
    }

    #[test]
    fn it_holds_for_an_unprivileged_user_with_and_without_user_namespaces() {
        for forbidden in [&[libc::SYS_acct][..], &[libc::SYS_unshare, libc::SYS_setns, libc::SYS_mount]] {
            let sandbox = after_a_destructive_test(DAMAGE);
            sandbox.sh(&format!("git config --global safe.directory '*'; cp '{DONEWATCH}' ../bin"));
            let mut verify = sandbox.command(sandbox.root.join("bin/donewatch"));
            verify.args(["verify", "task"]);
            if rustix::process::geteuid().is_root() {
                sandbox.sh(&format!("chown -R {NOBODY} .."));
                verify.uid(NOBODY).gid(NOBODY);
            }
            let before = users_state(&sandbox);
            forbidding(forbidden, verify).exits(0);
            assert_eq!(users_state(&sandbox), before);
        }
    }

    #[test]
    fn with_no_sandbox_no_other_version_runs_and_the_open_question_is_a_review() {
        for (call, cause) in [(libc::SYS_landlock_create_ruleset, "no Landlock"), (libc::SYS_seccomp, "seccomp is")] {
            let sandbox = after_a_destructive_test("rm ~/exports/file");
            let run = |arguments: &[&str]| {
                let mut command = sandbox.command(DONEWATCH);
                command.args(arguments);
                forbidding(&[call], command)
            };
            let review = run(&["verify", "task"]).exits(3).says("whether the old version of this test still passes");
            review.says(cause).says("confine = false");
            run(&["doctor"]).says("has no sandbox").says(cause);
            sandbox.sh("test -e ~/exports/file; git commit -qam harmless; echo 2 > src/two");
            run(&["verify", "task"]).exits(0);
            sandbox.sh(&format!("{FIX}; echo 'prove = true' >> .donewatch/task.toml"));
            run(&["verify", "task"]).exits(3).says("whether a test fails on the old code");
        }
    }
}
