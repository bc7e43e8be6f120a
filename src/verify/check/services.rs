//! Starts a contract's services, each on a port of its own, and waits until they are ready.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::command_runner::{CommandRunner, CommandSpec, RunningService};
use super::judgement::Judgement;
use crate::core::record::CheckOutcome;
use crate::platform::{Tail, TemporaryFolder, Url, Variables};
use crate::storage::config::{CommandLine, TimeSpan};
use crate::storage::journal::Lock;
use crate::verify::contract::Service;

const DEFAULT_TIMEOUT: TimeSpan = TimeSpan::seconds(60);
const PAUSE: Duration = Duration::from_millis(20);
const ONE_TRY: Duration = Duration::from_secs(2);
/// A script that starts a service in the background.
/// `$0` is its command, and `$1` the folder for its output and exit code.
const IN_THE_BACKGROUND: &str =
    r#"{ /bin/sh -ec "$0" > "$1/output" 2>&1; echo $? > "$1/exit"; } < /dev/null > /dev/null 2>&1 &"#;

fn end_of(file: &Path) -> String {
    let mut tail = Tail::default();
    tail.push(&std::fs::read(file).unwrap_or_default());
    tail.text()
}

fn free_port(runner: &CommandRunner) -> Result<(u16, Lock)> {
    loop {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        if let Some(lock) = runner.store().locks().try_lock(&format!("port-{}", port % 256))? {
            return Ok((port, lock));
        }
    }
}

/// Returns the service's address if it is ready.
/// Both loopback addresses are tried, since some servers take `localhost` to mean only one of them.
fn ready_at(port: u16, path: Option<&str>) -> Option<String> {
    let addresses = [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), SocketAddr::from((Ipv6Addr::LOCALHOST, port))];
    let address =
        format!("http://{}", addresses.iter().find(|address| TcpStream::connect_timeout(address, ONE_TRY).is_ok())?);
    let answers = |path: &str| {
        let url = Url::try_from(format!("{address}{path}")).ok()?;
        Some(url.agent(ONE_TRY, &Variables::default()).get(url.as_uri()).call().ok()?.status().as_u16() < 400)
    };
    path.is_none_or(|path| answers(path) == Some(true)).then_some(address)
}

/// Starts a service, and waits until it is ready. The judgement is a failure if it exits, or is not ready in time.
pub fn start_service(runner: &CommandRunner, service: &Service, is_cancelled: &dyn Fn() -> bool) -> Result<Judgement> {
    let ((port, port_lock), folder, limit) =
        (free_port(runner)?, TemporaryFolder::new()?, service.timeout.unwrap_or(DEFAULT_TIMEOUT));

    let script = service.run.to_string().replace("{port}", &port.to_string());
    let may_detach = script.trim_end().ends_with('&') || script.contains(" -d");
    let line = CommandLine::of_words(
        ["/bin/sh".into(), "-c".into(), IN_THE_BACKGROUND.into(), script, folder.path.display().to_string()].into(),
    );
    let own = [
        ("PORT".to_owned(), port.to_string()),
        ("PYTHONUNBUFFERED".into(), "1".into()),
        ("PYTHONDONTWRITEBYTECODE".into(), "1".into()),
    ];
    let env = service.env.iter().chain(own.iter().map(|(name, value)| (name, value))).collect();
    runner.run(
        CommandSpec { env, cwd: service.cwd.as_deref().map(Path::new), ..CommandSpec::new(&line, limit.0) },
        &mut |_, _| {},
    )?;
    let began = Instant::now();
    let (outcome, cause) = loop {
        ensure!(!is_cancelled(), "it was cancelled");
        // Exit 0 need not be a failure, since a command that puts the server into the background exits with 0.
        match std::fs::read_to_string(folder.path.join("exit")).unwrap_or_default().trim() {
            "" => {}
            "0" if may_detach || began.elapsed() < ONE_TRY => {}
            "126" | "127" => break (CheckOutcome::Error, "it could not start".to_owned()),
            code => break (CheckOutcome::Failed, format!("it exited with {code} before it was ready")),
        }
        if let Some(address) = ready_at(port, service.ready.as_deref()) {
            runner.services.borrow_mut().push(RunningService {
                name: service.name.clone(),
                address,
                _folder: folder,
                _port: port_lock,
            });
            return Ok(Judgement::passed("it is ready"));
        } else if began.elapsed() >= limit.0 {
            break (
                CheckOutcome::Failed,
                format!("it was not ready after {limit}: it must listen on the port that it gets as PORT"),
            );
        }
        thread::sleep(PAUSE);
    };
    Ok(Judgement { tail: Some(end_of(&folder.path.join("output"))), ..Judgement::new(outcome, cause) })
}
