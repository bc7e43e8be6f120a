//! A small project, and checks for it.

use crate::support::work::{check, command};

pub const FILES: &[(&str, &str)] = &[
    (".gitignore", "out/\n.claude/\n"),
    ("README.md", "# Shop\n"),
    ("src/total.txt", "wrong\n"),
    ("src/tax.txt", "tax\n"),
    ("data/orders.csv", "id,total\n1,10\n2,20\n3,30\n"),
    ("tests/total.sh", "grep -qx right src/total.txt\n"),
    ("run-tests", "n=0; for t in tests/*.sh; do [ -e $t ] || break; sh $t || exit 1; n=$((n+1)); done; echo $n passed"),
];

pub const FIX: &str = "echo right > src/total.txt";

pub fn tests() -> String {
    command("tests", "sh run-tests")
}

pub fn protected(paths: &str) -> String {
    unchanged(paths) + &tests()
}

pub fn unchanged(paths: &str) -> String {
    check("unchanged", &format!("paths = {paths}"))
}
