//! Recognises test files by their names, and builds patterns that match the names of tests.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::runner::Role;
use crate::core::words::pattern;

/// Tells tests from code by the names that projects in any language give their tests and golden files.
pub fn usual_role(path: &Path) -> Role {
    static TESTS: LazyLock<Regex> = LazyLock::new(|| {
        let folders = r"(unit_?|integration_|e2e_)?tests?|__(tests?|mocks|snapshots|fixtures)__|test_?data|goldens?";
        let files = r"(^|/)(test[-_][^/]*|tests?\.\w+)$|[-_.](tests?|spec)\.\w+$|\.(snap|golden|ambr|expected)$";
        pattern(&format!("(^|/)({folders})/|{files}"))
    });
    // These folders count only at the top, and not for Python, Go or Rust. Elsewhere they often hold product code.
    static AT_THE_TOP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^((packages|apps)/[^/]+/)?(specs?|fixtures|snapshots|expected)/"));
    let text = path.to_string_lossy();
    let has_the_habit = ![".py", ".go", ".rs"].iter().any(|ending| text.ends_with(ending));
    if TESTS.is_match(&text) || (has_the_habit && AT_THE_TOP.is_match(&text)) { Role::Test } else { Role::Code }
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A regular expression, for Go or JavaScript, that matches any of the texts.
pub fn any_of<'a>(texts: impl Iterator<Item = &'a str>) -> Option<String> {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\\^$.*+?()\[\]{}|]"));
    let escaped: Vec<_> = texts.map(|text| SPECIAL.replace_all(text, r"\$0")).collect();
    (!escaped.is_empty()).then(|| format!("({})", escaped.join("|")))
}

pub fn is_a_test_file(path: &Path) -> bool {
    matches!(usual_role(path), Role::Test)
}

/// Returns a stack trace without the frames of the runner and of Node.
pub fn without_frames(message: &str) -> String {
    pattern(r"(?m)^\s+at .*(node_modules|node:|<anonymous>\)).*\n?").replace_all(message, "").into()
}
