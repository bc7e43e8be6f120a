//! Lists the commands in groups, with the daily ones first. clap itself has only one list.

use std::fmt::Write;

use clap::Command;

pub const GROUPS: [(&str, &[&str]); 6] = [
    ("Every day", &["setup", "top", "status", "show", "review", "pr"]),
    ("Sessions", &["next", "accept", "ack", "wait", "report", "proof"]),
    ("Contracts", &["init", "allow", "contracts", "verify"]),
    ("Unattended work", &["run", "batch", "nudge", "board"]),
    ("Installation", &["demo", "install", "doctor", "completions", "man", "uninstall"]),
    ("Upkeep", &["watch", "gc", "replay", "statusline"]),
];

pub fn grouped(all: Command) -> Command {
    let (header, literal) = (*all.get_styles().get_header(), *all.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (title, names) in GROUPS {
        let _ = writeln!(template, "\n{header}{title}:{header:#}");
        for command in names.iter().filter_map(|name| all.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let _ = writeln!(template, "  {literal}{:<12}{literal:#} {about}", command.get_name());
        }
    }
    all.help_template(format!("{template}\n{header}Options:{header:#}\n{{options}}{{after-help}}"))
}
