//! Works out from the text of a test file which tests a change to it can affect.
//! A change that is not recognised is assumed to affect them all.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::core::record::sha256_hex;
use crate::core::words::pattern;

/// Matches the first line of a definition in Python, Go, Rust or JavaScript, and captures its name.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let of_a_name = r"\s*(?:(?:pub\S*|export|async) )*(?:def|class|func|fn|function|mod|struct|type) (\w+)";
    let of_a_value = r"(?:const |let |var |static )?(\w+)(?::[^=]+)? = ";
    pattern(&format!(r#"^(?:{of_a_name}|{of_a_value}|\s*(?:it|test|describe)\(\s*["'`]([^"'`\\$]+)["'`]\s*,)"#))
});
static TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bdef test|\bfunc Test|#\[(\w+::)?test\b|(?m)^\s*(it|test)\("));
/// Matches the hooks that a runner calls by itself. Adding one can affect the existing tests.
static HOOK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"autouse|(?i:\b(set_?up|tear_?down))|\bpytest(_|mark)|\bcollect_ignore|\bTestMain\b|\binit\b|\b__\w+__\b")
});
static IMPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(import |from \S+ import |use |const .*= require\()"));
/// The part of an import that says where its names come from.
static ORIGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\s*from \S+ import |\sfrom\s+["'].*|= require\(.*|^\s*use [\w:]*::|^\s*(?:import|use|const) "#)
});
/// Matches a one-line statement that does nothing but assert.
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(?:(?:self\.)?assert|expect\()[^;]*[^;\\];?$"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)\s(?:#|//).*$"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));

/// The existing tests that a change to one file can affect.
#[derive(Debug, PartialEq)]
pub enum Bearing {
    /// Only the listed tests. Each entry holds a test's name or title, its text, and whether that is the new text.
    Named(BTreeSet<(String, String, bool)>),
    All,
}

impl Bearing {
    /// Returns digests of the test's old and new text, or None if the change cannot affect the test.
    /// An empty `test` means the whole suite. `whole` is returned for a change that affects all tests.
    pub fn on(&self, test: &str, whole: &[String; 2]) -> Option<[String; 2]> {
        let is_its_name = |name: &String| match words(name).contains(name.as_str()) {
            true => words(test).contains(name.as_str()),
            false => test.contains(name),
        };
        match self {
            Self::Named(changed) => {
                let its_own = Vec::from_iter(changed.iter().filter(|(name, ..)| test.is_empty() || is_its_name(name)));
                let digest = |side| {
                    its_own.iter().filter(|(.., is_new)| *is_new == side).map(|(_, text, _)| sha256_hex(text)).collect()
                };
                (!its_own.is_empty()).then(|| [false, true].map(digest))
            }
            Self::All => Some(whole.clone()),
        }
    }
}

/// Works out which tests a change affects. It affects only the tests that it edits if its other edits just add
/// definitions and imports with new names. Otherwise it affects all of them.
pub fn bearing(file: &Path, old: &str, new: &str) -> Bearing {
    let long_quotes: &[&str] = match file.extension().and_then(|ending| ending.to_str()) {
        _ if old == new => return Bearing::Named(BTreeSet::new()),
        Some("py") => &["\"\"\"", "'''"],
        Some("rs") => &["\""],
        Some("go" | "js" | "cjs" | "mjs" | "jsx" | "ts" | "cts" | "mts" | "tsx") => &["`"],
        _ => return Bearing::All,
    };
    let old_words = words(old);
    let is_new = |name: &str| if words(name).contains(name) { !old_words.contains(name) } else { !old.contains(name) };
    let (Some(old_lines), Some(new_lines)) = (statements(old, long_quotes), statements(new, long_quotes)) else {
        return Bearing::All;
    };
    let (before, after) = (Parts::of(&old_lines, &|_| false), Parts::of(&new_lines, &is_new));
    let is_used_in = |parts: &Parts, (_, item): &(String, String)| {
        item.ends_with('*') || parts.rest.iter().chain(&parts.tests).any(|code| words(code).contains(bound_name(item)))
    };
    let hides_a_name = after.imports.difference(&before.imports).any(|added| is_used_in(&before, added));
    let loses_a_name = before.imports.difference(&after.imports).any(|removed| is_used_in(&after, removed));
    if before.rest != after.rest || hides_a_name || loses_a_name {
        return Bearing::All;
    }
    let gone = before.tests.iter().filter(|old| !after.tests.iter().any(|new| only_gains_assertions(old, new)));
    // An added test counts if it reuses an old name, since the second definition replaces the first.
    let added = after.tests.iter().filter(|new| !before.tests.iter().any(|old| only_gains_assertions(old, new)));
    let mut changed = BTreeSet::new();
    for (text, is_new) in gone.map(|text| (text, false)).chain(added.map(|text| (text, true))) {
        // A stray quote can make the definitions below a test look like a part of it.
        let mut definitions = text.lines().filter(|line| depth(line) <= depth(text)).filter_map(defined_name);
        let (Some(name), None) = (definitions.next(), definitions.next()) else { return Bearing::All };
        changed.insert((name.to_owned(), text.clone(), is_new));
    }
    Bearing::Named(changed)
}

/// Whether `new` is `old` with nothing added but assertions. This is also true of an unchanged test.
fn only_gains_assertions(old: &str, new: &str) -> bool {
    let mut old_lines = old.lines().peekable();
    new.lines().all(|line| old_lines.next_if_eq(&line).is_some() || ASSERTION.is_match(line))
        && old_lines.peek().is_none()
}

/// The name by which code knows an imported item. Go puts it before the quoted path, and other languages put it last.
fn bound_name(item: &str) -> &str {
    let mut names = WORD.find_iter(item).map(|word| word.as_str());
    if item.ends_with('"') && !item.starts_with('"') { names.next() } else { names.last() }.unwrap_or_default()
}

fn depth(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn words(text: &str) -> HashSet<&str> {
    WORD.find_iter(text).map(|word| word.as_str()).collect()
}

fn defined_name(line: &str) -> Option<&str> {
    DEFINITION.captures(line).map(|found| found.extract::<1>().1[0])
}

/// Lists the lines that are neither blank nor comments. A multi-line string stays with the line that opens it.
/// Returns None if a string never seems to end.
fn statements(text: &str, long_quotes: &[&str]) -> Option<Vec<String>> {
    let (mut all, mut is_in_a_string) = (Vec::<String>::new(), false);
    for line in text.lines() {
        let code = line.trim_start();
        match all.last_mut() {
            Some(open) if is_in_a_string => *open += &format!("\n{line}"),
            _ if code.is_empty() || code.starts_with("//") || code.starts_with("# ") => continue,
            _ => all.push(line.trim_end().into()),
        }
        let unescaped = line.replace("'\"'", "").replace(r"\\", "").replace("\\\"", "").replace("\\`", "");
        is_in_a_string ^= long_quotes.iter().map(|quote| unescaped.matches(quote).count()).sum::<usize>() % 2 == 1;
    }
    (!is_in_a_string).then_some(all)
}

/// The parts of a test file, without the new definitions, which no old test can use.
#[derive(Default)]
struct Parts {
    /// The whole text of each test.
    tests: Vec<String>,
    /// Each import, as its origin and the imported name with any `as` clause.
    imports: BTreeSet<(String, String)>,
    rest: Vec<String>,
}

impl Parts {
    fn of(lines: &[String], is_new: &dyn Fn(&str) -> bool) -> Self {
        let is_an_attribute = |line: &String| line.trim_start().starts_with('@') || line.trim_start().starts_with("#[");
        let (mut parts, mut next) = (Self::default(), 0);
        while next < lines.len() {
            let mut first = next;
            while lines.get(first).is_some_and(is_an_attribute) {
                first = end_of_block(lines, first);
            }
            let first = first.min(lines.len() - 1);
            let (head, mut end) = (lines[next..=first].join("\n"), end_of_block(lines, first));
            let is_a_test = TEST.is_match(&head) && !head.contains("fixture") && !head.contains("func TestMain(");
            let whole = || lines[next..end].join("\n");
            match defined_name(&lines[first]) {
                _ if IMPORT.is_match(&lines[next]) => parts.add_import(&COMMENT.replace_all(&whole(), "")),
                Some(name) if is_new(name) && (is_a_test || !HOOK.is_match(&head)) => {}
                Some(_) if is_a_test => parts.tests.push(whole()),
                _ => {
                    parts.rest.push(head);
                    end = first + 1;
                }
            }
            next = end;
        }
        parts
    }

    fn add_import(&mut self, import: &str) {
        let origin: String = ORIGIN.find_iter(import).map(|part| part.as_str().trim()).collect();
        let names = ORIGIN.replace_all(import, "");
        let items = names.split([',', ';', '\n', '{', '}', '(', ')']).map(str::trim).filter(|item| !item.is_empty());
        self.imports.extend(items.map(|item| (origin.clone(), item.to_owned())));
    }
}

/// Returns the index after the block that starts at `first`.
/// A block is that line, the lines after it that are indented further, and those at its own depth that close a bracket.
fn end_of_block(lines: &[String], first: usize) -> usize {
    let belongs = |line: &&String| {
        depth(line) > depth(&lines[first])
            || (depth(line) == depth(&lines[first]) && line.trim_start().starts_with([')', ']', '}']))
    };
    first + 1 + lines[first + 1..].iter().take_while(belongs).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "from shop import double\n\nWANT = 4\n\n@fixture\ndef test_db():\n    return 1\n\n@mark(\n  1,\n)\ndef test_stored():\n    connect()\n    \
        assert double(2) == WANT, \"\"\"\n# Total 4\n\"\"\"\n\ndef test_store():\n    assert 1\n";
    const RUST: &str =
        "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn stored() {\n        f(4);\n    }\n}\n";
    const JS: &str = "const { double } = require('a');\ndescribe('db', () => {\n  it('is stored', () => {\n    double(4);\n  });\n});\n";
    const STRAY_QUOTES: &str =
        "it('other', () => {\n  f(/`/);\n});\nfunction want() {\n  return 4;\n}\nit('last', () => {\n  f(/`/);\n});\n";
    const GOLDEN: &str = "# Total 4\nnet = 4\n";

    #[test]
    fn a_test_is_untouched_only_beside_changes_that_cannot_reach_it() {
        for (old, from, to, is_untouched) in [
            (PYTHON, "assert 1\n", "assert 2\n\n@mark(2)\ndef test_new():\n    assert total()\n", true),
            (PYTHON, "import double", "import double, total\nimport os", true),
            (PYTHON, "WANT = 4\n", "WANT = 4\nLIMIT = 3\n# Why.\ndef helper(\n  a,\n):\n    pass\n", true),
            (PYTHON, "import double", "import double\nfrom shop import total", true),
            (PYTHON, "assert 1\n", "assert 1\ndef test_new():\n    f(\"\"\"\n1\n\"\"\")\n", true),
            (PYTHON, "    connect()", "    connect()\n    assert double(3) == 6", true),
            (PYTHON, "== WANT", "== 6", false),
            (PYTHON, "shop import double", "legacy import double  # noqa", false),
            (PYTHON, "return 1", "return 2", false),
            (PYTHON, "# Total 4", "# Total 6", false),
            (PYTHON, "import double", "import old_double as double", false),
            (PYTHON, "import double", "import double\nfrom legacy import *", false),
            (PYTHON, "WANT = 4", "WANT = 6", false),
            (PYTHON, "WANT = 4", "WANT = 4\nWANT = 6", false),
            (PYTHON, "    connect()", "    return\n    connect()", false),
            (PYTHON, "    assert double", "def test_new():\n    assert double", false),
            (PYTHON, "def test_stored", "@skip\ndef test_stored", false),
            (PYTHON, "import double", "import double\nfrom fake import double", false),
            (PYTHON, "WANT = 4", "WANT = 4\n@fixture(autouse=True)\ndef patched():\n    pass", false),
            (PYTHON, "WANT = 4", "WANT = 4\npytestmark = skip", false),
            (PYTHON, "WANT = 4", "WANT = 4\nshop.double = len", false),
            (PYTHON, "assert 1\n", "assert 1\ndef test_stored():\n    pass\n", false),
            (RUST, "    }\n}", "    }\n    #[test]\n    fn new() {\n        g();\n    }\n}", true),
            (RUST, "use super::*;", "use super::*;\n    use std::fs::{self, File};", true),
            (RUST, "    }\n}", "    }\n    #[test]\n    fn new() {\n        g('\"');\n    }\n}", true),
            (RUST, "f(4)", "f(6)", false),
            (STRAY_QUOTES, "return 4", "return 6", false),
            (RUST, "#[test]", "#[test]\n    #[ignore]", false),
            (JS, "  });\n", "  });\n  it('is new', () => {\n    g();\n  });\n", true),
            (JS, "  });\n", "  });\n  beforeEach(() => {\n    g();\n  });\n", false),
            (JS, "{ double }", "{ double, total }", true),
            (JS, "it(", "it.skip(", false),
            (JS, "require('a')", "require('b')", false),
            (GOLDEN, "# Total 4", "# Total 6", false),
            (GOLDEN, "net = 4\n", "net = 4\ndebug = 1\n", false),
        ] {
            let (file, test) = match old {
                PYTHON => ("a.py", "test_stored[1]"),
                RUST => ("a.rs", "tests::stored"),
                JS | STRAY_QUOTES => ("a.js", "db is stored"),
                _ => ("a.md", "any"),
            };
            let bearing = bearing(Path::new(file), old, &old.replace(from, to));
            assert_eq!(bearing.on(test, &Default::default()).is_none(), is_untouched, "{to}");
        }
    }
}
