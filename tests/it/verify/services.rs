//! The servers that a contract owns, and those that it only finds running.

use std::process::Stdio;

use crate::support::run_double::Running;
use crate::support::sandbox::{DONEWATCH, Sandbox, eventually};
use crate::support::work::{await_end_of, await_note, check, command, holding, let_time_pass};

/// Answers a POST with what it was sent.
const SERVER: &str = r#"import http.server, json, os
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path == "/health" else 404), self.end_headers()
    def do_POST(self):
        sent = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(201), self.end_headers()
        self.wfile.write(json.dumps({"total": sum(sent["prices"]), "who": self.headers["Authorization"]}).encode())
server = http.server.HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Echo)
print(os.getpid(), server.server_port, file=open(os.path.expanduser("~/server"), "w"), flush=True)
server.serve_forever()
"#;
const TOKEN: &str = "tok-not-a-real-one";

fn shop(service_keys: &str, checks: &str) -> Sandbox {
    let mut sandbox = Sandbox::with_repository(&[("server.py", SERVER)]);
    sandbox.variables.push(("SHOP".into(), TOKEN.into()));
    sandbox.write(
        ".donewatch/api.toml",
        format!("[[service]]\nname = 'the-shop'\nrun = 'python3 server.py'\n{service_keys}\n{checks}"),
    );
    sandbox
}

fn order(schema: &str) -> String {
    let request =
        "service = 'the-shop'\npath = '/orders'\nmethod = 'post'\nheaders = { Authorization = 'Bearer ${SHOP}' }";
    check(
        "http",
        &format!("{request}\njson = {{ prices = [1, 2] }}\nstatus = 201\nschema = {{ properties = {schema} }}"),
    )
}

#[test]
#[ignore = "needs Python"]
fn a_service_runs_the_files_as_they_stand_and_ends_with_the_checks() {
    let reaches_it = command(
        "own tests",
        "python3 -c \"import urllib.request as web; web.urlopen('$DONEWATCH_SERVICE_THE_SHOP/health')\"",
    );
    let sandbox = shop("ready = '/health'", &(order("{ total = { const = 3 } }") + &reaches_it));
    sandbox.donewatch(&["allow"]).says("python3 server.py").says("POST /orders of the-shop, with ${SHOP}");
    sandbox.donewatch(&["verify", "api"]).exits(0);
    await_end_of(await_note(&sandbox, "server").split(' ').next().unwrap());
    sandbox.sh("sed -i s/sum/len/ server.py");
    sandbox.donewatch(&["verify", "api"]).exits(1).says("at /total");
    sandbox.sh("sed -i '1i import no_such_thing' server.py");
    sandbox.donewatch(&["verify", "api"]).exits(1).says("exited with 1").says("no_such_thing");
    shop("ready = '/never'\ntimeout = '1s'", &reaches_it)
        .donewatch(&["verify", "api"])
        .exits(1)
        .says("not ready after 1s");
}

#[test]
#[ignore = "needs Python"]
fn a_variables_value_is_neither_shown_nor_stored_even_where_the_answer_repeats_it() {
    let sandbox = shop("", &order("{ who = { type = 'number' } }"));
    sandbox.donewatch(&["allow"]).exits(0);
    let client = sandbox.session("s");
    client.prompt("done:api");
    client.finish();
    sandbox.donewatch(&["show", "s"]).says("Bearer [secret]");
    assert!(holding(&sandbox.state, TOKEN).is_empty());
}

#[test]
fn a_check_must_name_a_service_that_the_contract_has() {
    shop("", &check("http", "service = 'other'\nstatus = 200"))
        .donewatch(&["verify", "api"])
        .exits(2)
        .says("no service \"other\"");
}

#[test]
#[ignore = "needs Python"]
fn an_answer_from_an_older_process_or_another_checkout_needs_a_review() {
    let sandbox = Sandbox::with_repository(&[("server.py", SERVER)]);
    let _server =
        Running(sandbox.command("python3").arg("server.py").env("PORT", "0").stderr(Stdio::null()).spawn().unwrap());
    let port = eventually("it listens", || Some(await_note(&sandbox, "server").split_once(' ')?.1.to_owned()));
    sandbox
        .write(".donewatch/api.toml", check("http", &format!("url = 'http://127.0.0.1:{port}/health'\nstatus = 200")));
    sandbox.donewatch(&["verify", "api"]).exits(0);
    let_time_pass(&sandbox);
    sandbox.sh("echo '# new' >> server.py; git worktree add -q ../other; cp -r .donewatch ../other");
    sandbox.donewatch(&["verify", "api"]).exits(3).says("older than the change of server.py");
    sandbox.sh(&format!("cd ../other; {} verify api || true", DONEWATCH)).says("another checkout");
}
