//! Help, completions and man pages.

use std::fs;

use crate::support::sandbox::{DONEWATCH, Sandbox};

/// Every command and subcommand that help lists, with its help.
fn help_pages(sandbox: &Sandbox, words: &[&str]) -> Vec<(String, String)> {
    let help = sandbox.donewatch(&[words, &["--help"]].concat()).exits(0).stdout;
    let first = if words.is_empty() { "Every day:" } else { "Commands:" };
    let listed =
        help.lines().skip_while(|line| *line != first).take_while(|line| !["Arguments:", "Options:"].contains(line));
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let below = names.filter(|name| !["", "help"].contains(name));
    let mut pages: Vec<_> = below.flat_map(|name| help_pages(sandbox, &[words, &[name]].concat())).collect();
    pages.push(([&["donewatch"], words].concat().join(" "), help));
    pages
}

#[test]
fn every_command_shows_an_example_of_itself_and_has_a_man_page() {
    let sandbox = Sandbox::new();
    sandbox.donewatch(&["man", "new/man1"]).exits(0);
    let pages = help_pages(&sandbox, &[]);
    assert!(pages.iter().any(|(command, _)| command == "donewatch board claim"));
    for (command, help) in &pages {
        assert!(help.split_once("Example:").is_some_and(|(_, example)| example.contains(command)), "{command}");
        let page = fs::read_to_string(sandbox.project.join(format!("new/man1/{}.1", command.replace(' ', "-"))));
        assert!(page.unwrap().contains("Example:"), "{command}");
    }
    assert_eq!(fs::read_dir(sandbox.project.join("new/man1")).unwrap().count(), pages.len());
}

#[test]
fn bash_completes_commands_for_people_and_flags_and_sessions() {
    let sandbox = Sandbox::with_repository(&[]);
    sandbox.add_program("donewatch", &format!("exec '{DONEWATCH}' \"$@\""));
    let client = sandbox.session("one");
    client.prompt("Go");
    client.report("busy", None);
    client.entitle("My $(dates)", "user");
    let complete = |words: &str| {
        let steps = format!(
            ". <(donewatch completions bash); COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); \
             _clap_complete_donewatch donewatch \"${{COMP_WORDS[COMP_CWORD]}}\"; echo \"${{COMPREPLY[@]}}\""
        );
        sandbox.sh(&format!("bash -c '{steps}'")).stdout
    };
    assert_eq!(complete("donewatch doc"), "doctor\n");
    assert_eq!(complete("donewatch doctor --se"), "--send-test\n");
    assert_eq!(complete("donewatch err"), "\n");
    assert_eq!(complete("donewatch show M"), "My-dates\n");
    assert_eq!(complete("donewatch verify --session ma"), "main\n");
    sandbox.donewatch(&["show", "My-dates"]).exits(0);
}
