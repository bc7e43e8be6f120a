//! `install --telemetry`, and that `uninstall` gives back what was there.

use std::fs;

use serde_json::Value;

use crate::support::sandbox::{Sandbox, write};

const INSTALL: &[&str] = &["install", "--telemetry"];
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

fn files(sandbox: &Sandbox) -> [Option<String>; 2] {
    [&sandbox.claude.join("settings.json"), &sandbox.config].map(|path| fs::read_to_string(path).ok())
}

fn settings(sandbox: &Sandbox) -> Value {
    files(sandbox)[0].as_ref().unwrap().parse().unwrap()
}

#[test]
fn it_turns_on_the_export_without_content_and_uninstall_gives_back_the_same_bytes() {
    let theirs = "{\r\n\t\"env\": {\"A\": \"1\", \"CLAUDE_CODE_ENABLE_TELEMETRY\": \"1\", \"OTEL_LOG_TOOL_DETAILS\": \"1\"}\r\n}";
    let routes = "\u{feff}# mine\r\n[[route]]\r\nsink = 'desktop'";
    for (before, config) in
        [(None, None), (Some(r#"{"env": {}}"#), Some("lease = '1m'\n")), (Some(theirs), Some(routes))]
    {
        let sandbox = Sandbox::new();
        before.inspect(|text| write(&sandbox.claude.join("settings.json"), text));
        config.inspect(|text| sandbox.configure(text));
        sandbox.donewatch(INSTALL).exits(0).says("http://127.0.0.1:4318");
        let (variables, installed) = (settings(&sandbox)["env"].take(), files(&sandbox));
        assert_eq!(
            [ENDPOINT, "OTEL_LOGS_EXPORTER", "OTEL_LOG_USER_PROMPTS"].map(|it| &variables[it]),
            ["http://127.0.0.1:4318", "otlp", "0"]
        );
        assert_eq!(variables["OTEL_LOG_TOOL_DETAILS"], if before == Some(theirs) { "1" } else { "0" });
        assert_eq!(sandbox.donewatch(&["status"]).stderr, "");
        for again in [INSTALL, &["install"]] {
            sandbox.donewatch(again).exits(0);
            assert_eq!(files(&sandbox), installed);
        }
        sandbox.donewatch(&["uninstall"]).exits(0).says("receiver off");
        assert_eq!(files(&sandbox), [before, config].map(|text| text.map(str::to_owned)));
    }
}

#[test]
fn uninstall_finds_its_table_after_an_editor_has_changed_the_line_ends() {
    let sandbox = Sandbox::new();
    sandbox.configure("lease = '1m'\n");
    sandbox.donewatch(INSTALL).exits(0);
    sandbox.configure(&fs::read_to_string(&sandbox.config).unwrap().replace('\n', "\r\n"));
    sandbox.donewatch(&["uninstall"]).exits(0).says("receiver off");
    assert_eq!(fs::read_to_string(&sandbox.config).unwrap(), "lease = '1m'\r\n");
}

#[test]
fn an_exporter_of_the_users_is_left_alone_whether_in_the_settings_or_the_shell() {
    let (written, mut in_shell) = (Sandbox::new(), Sandbox::new());
    write(&written.claude.join("settings.json"), r#"{"env": {"OTEL_METRICS_EXPORTER": "prometheus"}}"#);
    in_shell.variables.push((ENDPOINT.into(), "http://collector.example".into()));
    for (sandbox, count) in [(written, Some(1)), (in_shell, None)] {
        sandbox.donewatch(INSTALL).exits(0).says("left as it is").says("endpoint: http://127.0.0.1:14318");
        assert_eq!(settings(&sandbox)["env"].as_object().map(|variables| variables.len()), count);
        assert!(files(&sandbox)[1].as_ref().unwrap().contains("127.0.0.1:14318"));
    }
}

#[test]
fn an_exporter_that_the_user_has_pointed_elsewhere_is_theirs_from_then_on() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(INSTALL).exits(0);
    let mut edited = settings(&sandbox);
    edited["env"][ENDPOINT] = "http://collector.example".into();
    write(&sandbox.claude.join("settings.json"), edited.to_string());
    sandbox.donewatch(INSTALL).exits(0).says("left as it is");
    sandbox.donewatch(&["uninstall"]).exits(0);
    edited["env"].as_object_mut().unwrap().remove("DONEWATCH_TELEMETRY");
    assert_eq!(settings(&sandbox)["env"], edited["env"]);
}

#[test]
fn the_client_follows_the_users_own_table_which_stays() {
    let (sandbox, config) = (Sandbox::new(), "[telemetry]\nlisten = '0.0.0.0:5000'\ntoken = 'sesame'\n");
    sandbox.donewatch(INSTALL).exits(0);
    sandbox.configure(config);
    sandbox.donewatch(INSTALL).exits(0).says("holds the receiver's token");
    let variables = settings(&sandbox)["env"].take();
    assert_eq!(
        [ENDPOINT, "OTEL_EXPORTER_OTLP_HEADERS"].map(|it| &variables[it]),
        ["http://127.0.0.1:5000", "Authorization=Bearer sesame"]
    );
    sandbox.donewatch(&["uninstall"]).exits(0);
    assert_eq!(files(&sandbox), [None, Some(config.into())]);
}

#[test]
fn a_minimal_install_gains_the_one_event_that_starts_the_receiver_in_time() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["install", "--minimal", "--telemetry"]).exits(0).says("7 events");
    assert!(settings(&sandbox)["hooks"]["SessionStart"].is_array());
    sandbox.donewatch(&["install", "--minimal"]).exits(0).says("already in");
    sandbox.donewatch(&["install", "--project", "--telemetry"]).exits(2);
}
