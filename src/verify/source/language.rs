//! Tells the language of a file, and whether a change to the file needs a test.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::core::words::pattern;

/// Languages that share their test runners count as one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Language {
    C,
    Dotnet,
    Go,
    Java,
    JavaScript,
    Php,
    Python,
    Ruby,
    Rust,
    /// A language for which no runner is known.
    Other,
}

const ENDINGS: [(Language, &str); 10] = [
    (Language::C, "c cc cpp cxx h hh hpp m mm"),
    (Language::Dotnet, "cs fs vb"),
    (Language::Go, "go"),
    (Language::Java, "groovy java kt scala"),
    (Language::JavaScript, "cjs cts js jsx mjs mts svelte ts tsx vue"),
    (Language::Php, "php"),
    (Language::Python, "py pyx"),
    (Language::Ruby, "rb"),
    (Language::Rust, "rs"),
    (Language::Other, "clj cr dart elm erl ex exs hs jl lua ml nim pl pm r sol swift zig"),
];

/// Matches the definition of a test in Python, Go, Rust or JavaScript, and captures the test's name.
pub static TEST_DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?m)^\s*(?:(?:async )?def (test\w*)|func (Test\w+)\(\w+ \*testing\.T|#\[test\]\s*fn (\w+)|(?:it|test)\(\s*["'`]([^"'`\\$]+)["'`]\s*,)"#,
    )
});

pub fn language_of(path: &Path) -> Option<Language> {
    let ending = path.extension()?.to_str()?.to_lowercase();
    ENDINGS.iter().find(|(_, endings)| endings.split(' ').any(|known| known == ending)).map(|(language, _)| *language)
}

/// Whether a change to the file needs a test. Source files do, except in docs, settings and hidden folders such as
/// CI's. `path` is relative to the top of the work tree.
pub fn needs_a_test(path: &Path) -> bool {
    static EXEMPT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(^|/)(\.[^/]+|docs?)(/|$)|[.-](config|conf)\.\w+$|(^|/)(setup|noxfile|conanfile)\.py$|\.d\.ts$")
    });
    language_of(path).is_some() && !EXEMPT.is_match(&path.to_string_lossy())
}

pub fn holds_tests(file: &Path) -> bool {
    std::fs::read_to_string(file).is_ok_and(|text| TEST_DEFINITION.is_match(&text))
}

/// Returns `new` with the matches of `mark` removed from its new lines, or None if it has no more matches than `old`.
pub fn without_new_marks(old: &str, new: &str, mark: &Regex) -> Option<String> {
    let old_lines = HashSet::<_>::from_iter(old.lines().map(str::trim));
    let without =
        |line| if old_lines.contains(str::trim(line)) { Cow::Borrowed(line) } else { mark.replace_all(line, "") };
    let all_without = || mark.replace_all(new, "").into_owned();
    // A duplicated line cannot be told from its original, so if no new line has a mark, all marks are removed.
    let has_more = mark.find_iter(new).count() > mark.find_iter(old).count();
    has_more.then(|| {
        Some(String::from_iter(new.split_inclusive('\n').map(without)))
            .filter(|text| text != new)
            .unwrap_or_else(all_without)
    })
}
