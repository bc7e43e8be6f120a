//! Tells from the text of the test files whether the work has left certain tests alone.
//! It is asked only for tests whose old version cannot be run, and what it does not recognise counts as a change.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::results::{TestId, TestResults};
use super::runners::pattern;
use super::runs::SuiteRuns;

/// The first line of a definition in Python, Go, Rust or JavaScript, with its name.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let of_a_name = r"\s*(?:(?:pub\S*|export|async) )*(?:def|class|func|fn|function|mod|struct|type) (\w+)";
    let of_a_value = r"(?:const |let |var |static )?(\w+)(?::[^=]+)? = ";
    pattern(&format!(r#"^(?:{of_a_name}|{of_a_value}|\s*(?:it|test|describe)\(\s*["'`]([^"'`\\$]+)["'`]\s*,)"#))
});
static TEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bdef test|\bfunc Test|#\[(\w+::)?test\b|(?m)^\s*(it|test)\("));
/// A runner calls these by itself, so a new one bears on the old tests.
static HOOK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"autouse|(?i:\b(set_?up|tear_?down))|\bpytest(_|mark)|\bcollect_ignore|\bTestMain\b|\binit\b|\b__\w+__\b")
});
static IMPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\s*(import |from \S+ import |use |const .*= require\()"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\w+"));

/// The tests among these on which the changes of test files can bear.
pub fn touched_tests(runs: &SuiteRuns, tests: &[TestId], known: [&TestResults; 2]) -> Result<Vec<TestId>> {
    if tests.is_empty() {
        return Ok(Vec::new());
    }
    let is_one_of_them = |name: &str| tests.iter().any(|id| id.is_a_suite() || id.name.contains(name));
    let mut altered: Vec<PathBuf> = Vec::new();
    for (file, content) in &runs.versions.old_tests {
        let is_settings = runs.versions.settings_files.contains(file);
        // A manifest can only leave tests out, which the run with the old settings shows.
        let is_a_manifest = is_settings && file.extension().is_some_and(|ending| ending == "json" || ending == "toml");
        let old = content.bytes(&runs.context.place.kept())?;
        if is_a_manifest || (old.is_none() && !is_settings) {
            continue;
        }
        let texts = String::from_utf8(old.unwrap_or_default()).ok().zip(std::fs::read_to_string(file).ok());
        if !texts.is_some_and(|(old, new)| is_same_for(&old, &new, &is_one_of_them)) {
            altered.push(file.clone());
        }
    }
    let suites = runs.affected(&altered, known);
    let is_affected = |id: &&TestId| {
        let is_among = |suites: &Vec<TestId>| id.suite.is_empty() || suites.iter().any(|it| it.suite == id.suite);
        !altered.is_empty() && suites.as_ref().is_none_or(is_among)
    };
    Ok(tests.iter().filter(is_affected).cloned().collect())
}

/// Whether two texts differ only in other tests, in definitions with new names, and in imports that hide no old name.
fn is_same_for(old: &str, new: &str, is_watched_test: &dyn Fn(&str) -> bool) -> bool {
    let old_words = words(old);
    let is_another_test = |name: &str, head: &str| TEST.is_match(head) && !is_watched_test(name);
    let is_new = |name: &str, head: &str| {
        let was_there = if words(name).contains(name) { old_words.contains(name) } else { old.contains(name) };
        !was_there && (TEST.is_match(head) || !HOOK.is_match(head))
    };
    let (old_rest, old_imports) = without_definitions(old, &is_another_test);
    let (new_rest, new_imports) =
        without_definitions(new, &|name, head| is_another_test(name, head) || is_new(name, head));
    let old_code = old_rest.join("\n");
    let in_use = &words(&old_code) - &["import", "from", "use", "as", "const", "require"].into();
    let hides_nothing = |import: &String| {
        words(import).iter().all(|word| !in_use.contains(*word))
            || old_imports.iter().any(|earlier| words(earlier).is_subset(&words(import)))
    };
    old_rest == new_rest && new_imports.iter().all(hides_nothing)
}

fn words(text: &str) -> HashSet<&str> {
    WORD.find_iter(text).map(|word| word.as_str()).collect()
}

/// The lines that say something, less the definitions that `is_dropped` chooses by name and head. The imports come apart.
fn without_definitions<'a>(text: &'a str, is_dropped: &dyn Fn(&str, &str) -> bool) -> (Vec<&'a str>, Vec<String>) {
    let is_a_comment = |line: &str| line.starts_with("//") || line.starts_with("# ");
    let lines: Vec<_> =
        text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !is_a_comment(line.trim_start())).collect();
    let (mut rest, mut imports, mut next) = (Vec::new(), Vec::new(), 0);
    while next < lines.len() {
        let is_an_attribute = |line: &str| line.trim_start().starts_with('@') || line.trim_start().starts_with("#[");
        let mut first = next;
        while lines.get(first).is_some_and(|line| is_an_attribute(line)) {
            first = end_of_block(&lines, first);
        }
        let name = lines.get(first).and_then(|line| DEFINITION.captures(line)).map(|found| found.extract::<1>().1[0]);
        if IMPORT.is_match(lines[next]) {
            let end = end_of_block(&lines, next);
            imports.push(lines[std::mem::replace(&mut next, end)..end].join("\n"));
        } else if name.is_some_and(|name| is_dropped(name, &lines[next..=first].join("\n"))) {
            next = end_of_block(&lines, first);
        } else {
            let end = lines.len().min(first + 1);
            rest.extend(&lines[std::mem::replace(&mut next, end)..end]);
        }
    }
    (rest, imports)
}

/// A block is a line, those after it that are indented further, and those at its own depth that close a bracket.
fn end_of_block(lines: &[&str], first: usize) -> usize {
    let depth = |line: &str| line.len() - line.trim_start().len();
    let belongs = |line: &&&str| {
        depth(line) > depth(lines[first])
            || (depth(line) == depth(lines[first]) && line.trim_start().starts_with([')', ']', '}']))
    };
    first + 1 + lines[first + 1..].iter().take_while(belongs).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYTHON: &str = "from shop import double\n\nWANT = 4\n\n@mark(\n  1,\n)\ndef test_stored():\n    connect()\n    \
        assert double(2) == WANT\n\ndef test_other():\n    assert 1\n";
    const RUST: &str =
        "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn stored() {\n        f(4);\n    }\n}\n";
    const JS: &str =
        "const { double } = require('a');\ndescribe('db', () => {\n  it('is stored', () => {\n    f(4);\n  });\n});\n";

    #[test]
    fn a_test_is_untouched_only_beside_changes_that_cannot_reach_it() {
        for (old, from, to, is_untouched) in [
            (PYTHON, "assert 1\n", "assert 2\n\n@mark(2)\ndef test_new():\n    assert total()\n", true),
            (PYTHON, "import double", "import double, total\nimport os", true),
            (PYTHON, "WANT = 4\n", "WANT = 4\nLIMIT = 3\n# Why.\ndef helper(\n  a,\n):\n    pass\n", true),
            (PYTHON, "== WANT", "== 6", false),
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
            (RUST, "f(4)", "f(6)", false),
            (RUST, "#[test]", "#[test]\n    #[ignore]", false),
            (JS, "  });\n", "  });\n  it('is new', () => {\n    g();\n  });\n", true),
            (JS, "  });\n", "  });\n  beforeEach(() => {\n    g();\n  });\n", false),
            (JS, "it(", "it.skip(", false),
        ] {
            let is_watched = |name: &str| "db is stored test_stored".contains(name);
            assert_eq!(is_same_for(old, &old.replace(from, to), &is_watched), is_untouched, "{to}");
        }
    }
}
