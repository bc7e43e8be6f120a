//! Ordinary large inputs are read, hostile ones are refused, and what saves time changes no answer.

use std::fs;

use serde_json::json;

use crate::support::checking::{checking, verify_with};
use crate::support::exporting::{JSON, PROTOBUF, api_request, logs};
use crate::support::sandbox::{Sandbox, eventually};
use crate::support::work::{MISSING, VERIFIED, all_in, check, let_time_pass, project};

#[test]
fn yaml_is_bounded_by_its_size_and_by_what_its_aliases_repeat() {
    let sandbox = checking("file", "path = 'o.yaml'");
    let jobs: String = (0..11_000).map(|number| format!("job{number}: {{<<: *base}}\n")).collect();
    let text = format!(
        "base: &base {{image: rust}}\n{jobs}{}---\n[{}]",
        "---\nkind: Pod\n".repeat(1_500),
        "1,".repeat(260_000)
    );
    verify_with(&sandbox, "o.yaml", text).exits(0);
    let level = |number: u32| format!("l{number}: &l{number} [{}]\n", format!("*l{},", number - 1).repeat(9));
    let bomb = format!("l0: &l0 {}\n{}", "x".repeat(10_000), (1..12).map(level).collect::<String>());
    verify_with(&sandbox, "o.yaml", bomb).exits(3).says("over a limit");
}

#[test]
fn valid_data_that_json_values_cannot_hold_is_never_called_invalid() {
    let sandbox = checking("file", "path = 'o.yaml'");
    verify_with(&sandbox, "o.yaml", "most: .inf\nnone: .nan\n").exits(0);
    verify_with(&sandbox, "o.yaml", format!("id: {}\n", "9".repeat(30))).exits(3).says("over a limit");
    let sandbox = checking("file", "path = 'o.json'\nschema = { type = 'array' }");
    verify_with(&sandbox, "o.json", "[".repeat(200) + &"]".repeat(200)).exits(3).says("over a limit");
}

#[test]
fn a_schema_with_references_still_names_the_fault_and_ends_where_its_cost_has_no_end() {
    let sandbox = checking("file", "path = 'o.json'\nschema = 's.json'");
    let nested = |depth| (0..depth).fold(json!(1), |child, _| json!({"k0": 1, "child": child})).to_string();
    let branch =
        |number| json!({"type": "object", "properties": {"child": {"$ref": "#"}}, "required": [format!("k{number}")]});
    sandbox.write("s.json", branch(0).to_string());
    verify_with(&sandbox, "o.json", nested(2)).exits(1).says("at /child/child");
    sandbox.write("s.json", json!({"oneOf": [branch(0), branch(1), branch(2), branch(3)]}).to_string());
    verify_with(&sandbox, "o.json", nested(40)).exits(3).says("too much time or memory");
}

#[test]
fn a_count_that_prints_for_ever_is_ended() {
    let sandbox = checking("table", "path = 'o.csv'\nrows = { command = 'yes' }");
    verify_with(&sandbox, "o.csv", "id\n1\n").exits(3).says("over 64 KiB");
}

#[test]
fn an_export_of_countless_empty_records_is_refused_before_it_is_decoded() {
    let (_sandbox, receiver) = Sandbox::receiving("");
    let empty = logs(&vec![json!({}); 300_000]).to_string();
    for (kind, body) in [(JSON, empty.into_bytes()), (PROTOBUF, b"\x0a\x00".repeat(100_000))] {
        assert_eq!(receiver.ask("POST /v1/logs", &[kind], &body).status, 413);
    }
    receiver.export(&logs(&Vec::from_iter((0..2_000).map(|ms| api_request("a", ms, 1.0)))));
}

#[test]
fn a_file_that_a_baseline_read_later_is_work_only_if_its_content_changed() {
    for (is_read, work, state) in [
        (true, "true", MISSING),
        (true, "touch data/big", MISSING),
        (true, "printf x | dd of=data/big conv=notrunc", VERIFIED),
        (false, "touch data/big", MISSING),
        (false, "echo >> data/big", VERIFIED),
        (false, "git stash --quiet --include-untracked -- data", MISSING),
    ] {
        let sandbox = project("task", &check("changed", "paths = ['data/*']"));
        sandbox.sh("mkdir data; head -c 17000000 /dev/zero > data/big");
        let_time_pass(&sandbox);
        let_time_pass(&sandbox);
        let client = sandbox.session("s");
        client.prompt("done:task");
        let hashes = eventually("the file is read", || {
            all_in(&sandbox.state).into_iter().find(|it| it.ends_with("hashes.json"))
        });
        (!is_read).then(|| fs::remove_file(hashes).unwrap());
        client.bash(work);
        assert_eq!(client.finish(), state, "{is_read} {work}");
    }
}

#[test]
fn a_snapshot_gives_what_the_whole_journal_gives_and_one_of_another_journal_is_ignored() {
    let sandbox = project("task", &check("changed", "paths = ['out/*']"));
    let (client, neighbour) = (sandbox.session("s"), sandbox.session("neighbour"));
    client.prompt("done:task");
    client.call("Read", json!({}), || ());
    let journal = sandbox.state.join(format!("journal/{}.jsonl", client.status()["session"].as_str().unwrap()));
    let short = fs::read_to_string(&journal).unwrap();
    let call: String = short.lines().filter(|line| line.contains("Read")).map(|line| format!("{line}\n")).collect();
    fs::write(&journal, format!("{short}{}", call.repeat(1_000))).unwrap();
    neighbour.bash("mkdir out; touch out/theirs");
    let_time_pass(&sandbox);
    assert_eq!(client.finish(), MISSING);
    let snapshots = sandbox.state.join("snapshots");
    assert_eq!(fs::read_dir(&snapshots).unwrap().count(), 2);

    client.prompt("Go on");
    client.edit("out/mine", "work");
    assert_eq!(client.finish(), VERIFIED);
    let resumed = client.status();
    fs::remove_dir_all(&snapshots).unwrap();
    assert_eq!(client.status(), resumed);

    fs::write(&journal, format!("{short}{}", call.repeat(2_000))).unwrap();
    assert_eq!(client.state(), "working");
}
