//! The checks on what a session delivers: `file`, `markdown`, `junit` and `http`.

use std::net::TcpListener;

use crate::support::checking::{answer, checking, serve_once, utf16, verify_with};
use crate::support::sandbox::{Ran, Sandbox};

#[test]
fn a_file_must_exist_and_hold_something() {
    let sandbox = checking("file", "path = 'out.txt'");
    sandbox.donewatch(&["verify"]).exits(1).says("out.txt");
    for blank in ["", " \n", "\u{feff}\r\n"] {
        verify_with(&sandbox, "out.txt", blank).exits(1).says("is empty");
    }
    verify_with(&sandbox, "out.txt", "x").exits(0);
    verify_with(&checking("file", "path = 'marker'\nmin_bytes = 0"), "marker", "").exits(0);
}

#[test]
fn in_a_session_an_output_must_be_fresh_unless_its_check_says_otherwise() {
    let report = "<testsuite><testcase/></testsuite>";
    for (kind, content) in [("file", "a"), ("markdown", "a"), ("table", "id\n1"), ("junit", report)] {
        for (keys, rewrites, want) in
            [("", false, "outcome"), ("", true, "complete"), ("fresh = false", false, "uncertain/no_changes")]
        {
            let sandbox = Sandbox::with_repository(&[("out", content)]);
            sandbox.contract("it", &format!("[[check]]\nname = 'it'\nkind = '{kind}'\npath = 'out'\n{keys}"));
            let session = sandbox.session("s");
            session.work_on("done:it");
            if rewrites {
                sandbox.write("out", format!("{content}\n"));
            }
            session.stop();
            let state = session.verdict();
            assert!(state.starts_with(want), "{kind} {keys} {rewrites}: {state}");
        }
    }
}

#[test]
fn a_file_must_have_its_size_digest_and_texts() {
    let sandbox = checking("file", "path = 'a'\nmin_bytes = 3");
    verify_with(&sandbox, "a", "ab").exits(1).says("has only 2 bytes");
    verify_with(&sandbox, "a", "abc").exits(0);

    let sandbox =
        checking("file", "path = 'a'\nsha256 = 'BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD'");
    verify_with(&sandbox, "a", "abd").exits(1).says("has the SHA-256 a52d159f");
    verify_with(&sandbox, "a", "abc").exits(0);

    let sandbox = checking("file", "path = 'a'\ncontains = ['café', \"one\\ntwo\"]");
    verify_with(&sandbox, "a", "one\ntwo").exits(1).says("does not contain \"café\"");
    verify_with(&sandbox, "a", utf16("café one\r\ntwo")).exits(0);
    verify_with(&checking("file", "path = 'a'\ncontains = 'b'"), "a", "abc").exits(0);
}

#[test]
fn a_file_must_parse_as_its_extension_says() {
    for (path, whole, cut, place) in [
        ("a.json", "\u{feff}{\n\"a\": [1]}", "{\n\"a\": [1", "line 2"),
        ("a.JSONL", "{}\r\n\r\n{}\r\n", "{}\n\n{\"a\"", "line 3"),
        ("a.toml", "a = 1\nb = 'x'", "a = 1\nb = 'x", "line 2"),
        ("a.yml", "a: 1\n---\nb: [1]", "a: 1\nb: [1", "line 2"),
    ] {
        let sandbox = checking("file", &format!("path = '{path}'"));
        verify_with(&sandbox, path, whole).exits(0);
        verify_with(&sandbox, path, cut).exits(1).says("not valid").says(place);
    }
    verify_with(&checking("file", "path = 'a.json'\nformat = 'text'"), "a.json", "// comment\n{}").exits(0);
    verify_with(&checking("file", "path = 'a'\nformat = 'json'"), "a", "{} {").exits(1);
}

#[test]
fn every_format_is_held_to_the_schema() {
    let schema = "schema = { required = ['day'], properties = { day = { type = 'string', format = 'date' } } }";
    for (path, good, bad) in [
        ("a", r#"{"day": "2026-01-31"}"#, r#"{"day": "2026-01-32"}"#),
        ("a.jsonl", r#"{"day": "2026-01-31"}"#, "{\"day\": \"2026-01-31\"}\n{\"day\": 1}"),
        ("a.toml", "day = 2026-01-31", "day = 1"),
        ("a.yaml", "day: 2026-01-31", "day: 2026-01-31\n---\nday: no"),
    ] {
        let sandbox = checking("file", &format!("path = '{path}'\n{schema}"));
        verify_with(&sandbox, path, good).exits(0);
        verify_with(&sandbox, path, bad).exits(1).says("at /day: ");
    }
}

#[test]
fn a_schema_follows_local_references_and_no_others() {
    let sandbox = checking("file", "path = 'a.json'\nschema = 'my schemas/list.json'");
    verify_with(&sandbox, "a.json", "[1]").exits(2).says("there is no schema file my schemas/list.json");
    let list = "my schemas/list.json";
    verify_with(&sandbox, list, r#"{"items": {"$ref": "../api.yaml#/id"}}"#).exits(2).says("no schema file api.yaml");
    verify_with(&sandbox, "api.yaml", "id: {type: string}").exits(1).says("at /0: 1 is not of type");
    verify_with(&sandbox, "api.yaml", "id: {type: integer}").exits(0);
    verify_with(&sandbox, list, r#"{"$ref": "http://127.0.0.1:9/a.json"}"#).exits(2).says("outside the repository");
    verify_with(&sandbox, list, r#"{"$ref": "../../api.yaml"}"#).exits(2).says("outside the repository");
    verify_with(&sandbox, list, r#"{"type": "list"}"#).exits(2).says("not a valid JSON Schema");
    verify_with(&sandbox, list, "{}").exits(2).says("has no rules");
}

#[test]
fn a_referenced_schema_is_frozen_with_the_contract() {
    let sandbox = checking("file", "path = 'a.json'\nschema = { '$ref' = 'id.json' }");
    sandbox.write("id.json", r#"{"type": "string"}"#);
    sandbox.sh("git add -A && git commit -qm schema");
    sandbox.write("a.json", "1");
    verify_with(&sandbox, "id.json", r#"{"type": "integer"}"#).exits(0);
    sandbox.donewatch(&["verify", "--contract-from", "HEAD"]).exits(1);
}

#[test]
fn keys_that_make_no_sense_are_a_bad_contract() {
    for (kind, keys, message) in [
        ("file", "path = 'a'\nsha256 = 'abc'", "64 hex digits"),
        ("file", "path = 'a'\ncontains = ''", "`contains` is empty"),
        ("file", "path = 'a'\nformat = 'jsno'", "did you mean `json`"),
        ("file", "path = 'a[.txt'", "not a valid glob"),
        ("junit", "path = 'a'\nmin_tests = 0", "nonzero"),
        ("table", "path = 'a'\nrows = { sameas = 'b' }", "did you mean `same_as`"),
        ("table", "path = 'a'\nrows = { same_as = 'a' }", "the table itself"),
        ("table", "path = 'a'\nrows = { min = 3, max = 2 }", "`min` is over `max`"),
        ("table", "path = 'a'\ndelimiter = ';;'", "one ASCII character"),
        ("http", "url = '127.0.0.1:9/a'\nstatus = 200", "not a web address"),
        ("http", "url = 'http://127.0.0.1:9/a'", "any response would pass"),
    ] {
        checking(kind, keys).donewatch(&["verify"]).exits(2).says(message).says("default.toml:");
    }
}

#[test]
fn a_page_needs_a_body_and_its_front_matter() {
    let keys = "path = 'a.md'\nfront_matter = ['title']\nschema = { properties = { draft = { const = false } } }";
    let sandbox = checking("markdown", keys);
    for (page, found) in [
        ("---\ntitle: A\n---\n\n", "has no body"),
        ("# A", "has no front matter"),
        ("---\ntitle: A\n# A", "has no front matter"),
        ("---\ntitle: ''\n---\nA", "no value for title"),
        ("---\ntitle: A\nb: ]\n---\nA", "line 3"),
        ("---\ntitle: A\ndraft: true\n---\nA", "at /draft"),
    ] {
        verify_with(&sandbox, "a.md", page).exits(1).says(found);
    }
    for page in ["\u{feff}---\r\ntitle: no\r\n--- \r\nA", "+++\ntitle = 'A'\n+++\nA"] {
        verify_with(&sandbox, "a.md", page).exits(0);
    }
}

#[test]
fn every_local_link_must_lead_somewhere() {
    let sandbox = checking("markdown", "path = 'docs/a.md'");
    sandbox.write("src/my lib.rs", "one\ntwo\n");
    sandbox.write("README.md", "# Use `it`, now!\n## Café & co\n## Café & co\n<a id=\"Old\"></a>\n```\n# Code\n```");
    let page = |link: &str| format!("---\na: 1\n---\n# Top Part\n\n{link}\n");
    let sound = [
        "[a](#top-part) [b](../README.md#use-it-now) [c](/README.md#caf%C3%A9--co-1) [d](../#Old)",
        "![a](../src/my%20lib.rs?raw=1) [b](<../src/my lib.rs#L1-L2>) [c][r] <img src='../src'>",
        "[a](https://example.com/x) <a@example.com> `[b](gone)` rows[0][1] [word] <!-- <a href=gone> -->",
        "[r]: ../README.md",
    ];
    verify_with(&sandbox, "docs/a.md", page(&sound.join("\n\n"))).exits(0).says("8 local links");
    for broken in [
        "[a](gone.md)",
        "![a](gone.png)",
        "[a]()",
        "[a](#gone)",
        "[a](../README.md#code)",
        "[a](../README.md#café--co-2)",
        "[a](../src/my%20lib.rs#L3)",
        "[a](gone.rs:12)",
        "[a][undefined]",
        "[a][r]\n\n[r]: gone.md",
        "<img src=\"gone.png\">",
    ] {
        verify_with(&sandbox, "docs/a.md", page(broken)).exits(1).says("docs/a.md:6: ");
    }
    for miscased in ["[a](../readme.md)", "[a](../SRC/my%20lib.rs)"] {
        verify_with(&sandbox, "docs/a.md", page(miscased)).exits(1).says("letter case");
    }
    verify_with(&checking("markdown", "path = 'a.md'\nlinks = false"), "a.md", "[a](gone.md)").exits(0);
}

#[test]
fn a_test_report_passes_only_if_tests_ran_and_none_failed() {
    let sandbox = checking("junit", "path = 'r.xml'");
    for (report, found) in [
        ("", "holds no <testsuite>"),
        ("<html/>", "not a JUnit report"),
        ("<testsuite tests='5'/>", "0 tests ran"),
        ("<testsuite><testcase><skipped/></testcase><testcase status='notrun'/></testsuite>", "0 tests ran, 2 skipped"),
        ("<testsuite skipped='1'><testcase/></testsuite>", "0 tests ran, 1 skipped"),
        ("<testsuite failures='0'><testcase name='a&amp;b'><failure/></testcase></testsuite>", "failed: a&b"),
        ("<testsuite name='setup'><testcase/><error>boom</error></testsuite>", "failed: setup"),
        ("<testsuite name='s' failures='2'><testcase/></testsuite>", "failed: 2 in s"),
        ("<testsuites errors='1'><testsuite><testcase/></testsuite></testsuites>", "failed: 1 in <testsuites>"),
        ("<testsuites><testsuite><testcase/></testsuite>", "cut off inside <testsuites>"),
        ("<testsuite><testcase/>\n<testca", "line 2"),
    ] {
        verify_with(&sandbox, "r.xml", report).exits(1).says(found);
    }
    let flaky =
        "<testsuite><testcase><flakyFailure/><system-out><![CDATA[<failure/>]]></system-out></testcase></testsuite>";
    verify_with(&sandbox, "r.xml", utf16(flaky)).exits(0).says("1 test ran");
}

#[test]
fn the_tests_of_all_reports_count_together() {
    let sandbox = checking("junit", "path = 'reports/*.xml'\nmin_tests = 2");
    let report = "<testsuites skipped='1'><testsuite skipped='1'><testcase/><testcase><skipped/></testcase></testsuite></testsuites>";
    verify_with(&sandbox, "reports/a.xml", report).exits(1).says("1 test ran, 1 skipped");
    verify_with(&sandbox, "reports/b.xml", report).exits(0).says("2 tests ran, 2 skipped");
}

fn get(address: &str, keys: &str) -> Ran {
    let mut sandbox = checking("http", &format!("url = '{address}'\n{keys}"));
    sandbox.variables.push(("ALL_PROXY".into(), serve_once(answer(502, "loopback must not be proxied"))));
    sandbox.donewatch(&["verify"])
}

#[test]
fn an_answer_needs_the_status_and_a_body_that_fits() {
    let schema = "schema = { type = 'object', required = ['id'] }";
    for (answer, code, found) in [
        (answer(200, r#"{"id": 1}"#), 0, "answered 200"),
        (answer(200, "{}"), 1, "\"id\" is a required property"),
        (answer(200, "<html>"), 1, "not valid JSON"),
        (answer(500, r#"{"id": 1}"#), 1, "answered 500"),
        (answer(302, ""), 1, "answered 302"),
        (answer(200, r#"{"id": 1}   "#).trim_end().to_owned(), 1, "hung up"),
        (answer(200, &" ".repeat(17 << 20)), 3, "over the limit of 16 MiB"),
    ] {
        get(&serve_once(answer), schema).exits(code).says(found);
    }
    get(&serve_once(answer(401, "")), "status = 401").exits(0);
}

#[test]
fn a_silent_server_is_not_judged() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/", listener.local_addr().unwrap());
    get(&address, "status = 200\ntimeout = '200ms'").exits(3).says("no full answer within 200ms");
}

#[test]
fn a_server_that_is_down_fails() {
    // The near end of a connection holds a port on which nothing listens.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let held = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    get(&format!("http://{}/", held.local_addr().unwrap()), "status = 200").exits(1).says("nothing listens there");
}
