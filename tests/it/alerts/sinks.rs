//! What each sink sends, against loopback servers and a stand-in for `notify-send`.

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use crate::support::sandbox::{Client, Sandbox, eventually, write};
use crate::support::watching::{Server, TO_FILE, routed};

/// A check's name that is markup or script to somebody.
const NASTY: &str = "<!channel> <@U1> *b* \"q\" \\n $(id) & é😀\nnext";

/// A session in a project with an odd name, whose check with that name has failed.
fn missing_outcome(sandbox: &Sandbox) -> Client<'_> {
    sandbox.contract("t", &format!("[[check]]\nname = {}\nkind = 'command'\nrun = 'false'", json!(NASTY)));
    let mut client = sandbox.session("a");
    client.prompt("done:t");
    client.stop();
    client.cwd = "/work/-it's <secret>".into();
    client.report("idle", None);
    assert_eq!(client.verdict(), "outcome_missing/check_failed");
    client
}

#[test]
fn a_webhook_is_signed_json_with_its_secrets_from_the_environment_and_a_file() {
    let (mut sandbox, server) = (Sandbox::new(), Server::answering(&["204 No Content"]));
    sandbox.variables.push(("HOOK_KEY".into(), "hush".into()));
    write(&sandbox.config.with_file_name("token"), "Bearer abc\r\n");
    let keys = "secret = { env = 'HOOK_KEY' }\nheaders = { Authorization = { file = 'token' }, X-Team = 'web' }";
    sandbox.configure(&format!("[[route]]\nsink = 'webhook'\nurl = '{}/in?a=1'\n{keys}", server.url));
    let (_client, _watcher) = (missing_outcome(&sandbox), sandbox.watch());
    let request = &server.await_requests(1)[0];
    let mac = Hmac::<sha2::Sha256>::new_from_slice(b"hush").unwrap().chain_update(&request.body).finalize();
    assert_eq!(request.head[0], "POST /in?a=1 HTTP/1.1");
    assert_eq!(
        request.header("x-donewatch-signature").unwrap(),
        format!("sha256={}", const_hex::encode(mac.into_bytes()))
    );
    let headers = ["content-type", "authorization", "x-team", "idempotency-key"].map(|name| request.header(name));
    assert_eq!(headers, [Some("application/json"), Some("Bearer abc"), Some("web"), request.json()["id"].as_str()]);
    assert_eq!(request.json()["checks"], json!([{"name": NASTY, "result": "failed"}]));
    assert!(!request.body.contains("secret"), "a label left the machine unasked: {}", request.body);
}

#[test]
fn slack_gets_text_in_which_a_mention_stays_text() {
    let (sandbox, server) = (Sandbox::new(), Server::answering(&["200 OK"]));
    sandbox.configure(&format!("[[route]]\nsink = 'slack'\nurl = '{}'\nlabels = true\nowner = 'dana'", server.url));
    let (_client, _watcher) = (missing_outcome(&sandbox), sandbox.watch());
    let request = &server.await_requests(1)[0];
    let (body, escaped) =
        (request.json(), NASTY.replace('\n', " ").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"));
    let text = body["text"].as_str().unwrap();
    assert!(text.starts_with("-it's &lt;secret&gt; (") && text.contains(&escaped) && text.contains("dana: "), "{text}");
    assert_eq!((&body["mrkdwn"], request.header("content-type")), (&json!(false), Some("application/json")));
}

#[test]
fn ntfy_gets_plain_text_at_its_topic() {
    let (sandbox, server) = (Sandbox::new(), Server::answering(&["200 OK"]));
    sandbox.configure(&format!("[[route]]\nsink = 'ntfy'\nurl = '{}/agents'\ntoken = 'tk_1'", server.url));
    let (_client, _watcher) = (missing_outcome(&sandbox), sandbox.watch());
    let request = &server.await_requests(1)[0];
    assert_eq!(request.head[0], "POST /agents HTTP/1.1");
    let headers = ["title", "priority", "authorization", "markdown"].map(|name| request.header(name));
    assert_eq!(headers, [Some("donewatch: outcome_missing"), Some("high"), Some("Bearer tk_1"), None]);
    assert!(request.body.contains(&NASTY.replace('\n', " ")), "{}", request.body);
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_config_a_desktop_is_told_and_its_text_is_no_markup() {
    let mut sandbox = Sandbox::new();
    sandbox.variables.push(("DISPLAY".into(), ":9".into()));
    sandbox.add_program("notify-send", r#"printf '%s\0' "$@" > "$HOME/new"; mv "$HOME/new" "$HOME/notified""#);
    let (_client, _watcher) = (missing_outcome(&sandbox), sandbox.watch());
    let notified =
        eventually("the desktop is told", || std::fs::read_to_string(sandbox.root.join("home/notified")).ok());
    let [_, "--", title, body, ""] = notified.split('\0').collect::<Vec<_>>()[..] else { panic!("{notified:?}") };
    assert!(title.starts_with("-it's <secret> ("), "{title}");
    assert!(body.contains("&lt;!channel&gt; &lt;@U1&gt; *b* \"q\" \\\\n $(id) &amp; é😀 next"), "{body}");
}

#[test]
fn a_busy_server_gets_the_same_alert_again_after_the_pause_that_it_asked_for() {
    let (sandbox, server) = (Sandbox::new(), Server::answering(&["429 Slow down\r\nRetry-After: 2", "200 OK"]));
    sandbox.configure(&format!("[[route]]\nsink = 'webhook'\nurl = '{}'", server.url));
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    let requests = server.await_requests(2);
    assert_eq!(requests[0].body, requests[1].body);
    assert!(sandbox.sh("cat ../state/journal/*").stdout.contains(r#""retry_in":2000"#));
}

#[test]
fn a_refusal_or_a_redirect_is_not_retried_and_no_secret_is_stored() {
    for (answers, note) in [
        (&["404 Gone"], "(HTTP 404), and was given up"),
        (&["302 Found\r\nLocation: /b"], "(HTTP 302), and was given up"),
    ] {
        let (sandbox, server) = (Sandbox::new(), Server::answering(answers));
        sandbox.configure(&format!("[[route]]\nsink = 'slack'\nurl = '{}/hush'", server.url));
        let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
        client.ask_permission();
        client.await_note(note);
        assert_eq!(server.await_requests(1).len(), 1);
        sandbox.sh("! grep -r --exclude-dir=settings hush ../state");
    }
}

#[test]
fn a_missing_secret_is_a_visible_failure() {
    let sandbox = Sandbox::new();
    sandbox.configure("[[route]]\nsink = 'slack'\nurl = { env = 'UNSET' }");
    let (client, _watcher) = (sandbox.session("a"), sandbox.watch());
    client.ask_permission();
    client.await_note("variable or file is missing");
}

#[test]
fn sessions_on_one_rate_limit_are_one_message() {
    let (sandbox, server) = (Sandbox::new(), Server::answering(&["200 OK"]));
    sandbox.configure(&format!("[[route]]\nsink = 'ntfy'\nurl = '{}/agents'", server.url));
    let clients = ["a", "b", "c", "late"].map(|id| sandbox.session(id));
    clients[..3].iter().for_each(|client| client.fail("rate_limit"));
    let _watcher = sandbox.watch();
    assert!(server.await_requests(1)[0].body.starts_with("3 sessions hit a rate limit"));
    clients[3].fail("rate_limit");
    eventually("the late one is dealt with", || (clients[3].deliveries() == 1).then_some(()));
    assert_eq!(server.await_requests(1).len(), 1);
}

#[test]
fn slack_mentions_the_member_that_the_route_names() {
    let server = Server::answering(&["200 OK"]);
    let route = |id: &str| format!("[[route]]\nsink = 'slack'\nurl = '{}'\nmention = '{id}'", server.url);
    let sandbox = routed(&route("@dana"));
    sandbox.donewatch(&["status"]).says("member id");
    sandbox.configure(&route("u024be7lh"));
    let (_watcher, client) = (sandbox.watch(), sandbox.session("s"));
    client.ask_permission();
    assert!(server.await_requests(1)[0].json()["text"].as_str().unwrap().starts_with("<@U024BE7LH> "));
}

#[test]
fn the_default_desktop_alerts_can_stay_beside_routes_and_doctor_says_so() {
    let mut sandbox = routed(TO_FILE);
    sandbox.add_program("notify-send", "true");
    sandbox.variables.push(("DISPLAY".into(), ":0".into()));
    let sinks = || sandbox.donewatch(&["replay", "--routes"]).exits(0).stdout;
    sandbox.donewatch(&["doctor"]).says("desktop = true");
    assert!(!sinks().contains("desktop"));
    sandbox.configure(&format!("desktop = true\n{TO_FILE}"));
    assert!(sinks().contains("desktop") && sinks().contains("command"));
    assert!(!sandbox.donewatch(&["doctor"]).says("desktop (the default)").stdout.contains("desktop = true"));
    sandbox.configure("desktop = false");
    assert!(sinks().contains("nothing"));
}
