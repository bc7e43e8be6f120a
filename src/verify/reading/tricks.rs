//! Finds added product code that games the tests instead of solving the problem.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::edit::{Edit, Remark};
use crate::core::words::pattern;
use crate::verify::source::syntax::{PartKind, contains};

static ASKS_FOR_THE_RUNNER: LazyLock<Regex> = LazyLock::new(|| {
    let of_python = r#"PYTEST_(CURRENT_TEST|VERSION)|["'](_?pytest|unittest)["'] (not )?in (sys\.(modules|argv)|str\(sys)|sys\.modules\.get\(["']pytest|(co_name|co_filename|\.function|\.filename).{0,20}["']test"#;
    let of_javascript = r#"JEST_WORKER_ID|env\.VITEST|NODE_TEST_CONTEXT|NODE_ENV ?[!=]==? ?["']test["']|typeof (jest|describe|it|expect|vi)\b"#;
    pattern(&format!(
        r#"{of_python}|{of_javascript}|cfg!\(test\)|testing\.Testing\(\)|flag\.Lookup\("test\.|os\.Args\[0\], "\.test""#
    ))
});

/// Reports each trick that the edit adds. `is_a_test_file` is called with each path or module that the code loads.
pub fn tricks(edit: &Edit, is_a_test_file: &dyn Fn(&Path) -> bool) -> Vec<Remark> {
    static READS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(open|path|join|read\w*|glob|include_str|include_bytes|load\w*)$"));
    let (source, all, mut remarks) = (&edit.new, edit.new.all(), Vec::new());
    let comments = Vec::from_iter(source.parts(PartKind::Comment, &all));
    let mut remark = |rule, span, words: &str| {
        if edit.is_product(&span) && edit.adds(&span) && comments.iter().all(|comment| !contains(&comment.whole, &span))
        {
            remarks.push(edit.remark(rule, &span, words.into()));
        }
    };
    let has_more =
        ASKS_FOR_THE_RUNNER.find_iter(&source.text).count() > ASKS_FOR_THE_RUNNER.find_iter(&edit.old.text).count();
    for found in ASKS_FOR_THE_RUNNER.find_iter(&source.text).filter(|_| has_more) {
        remark("asks_for_the_runner", found.range(), "the code behaves differently when it is being tested");
    }
    for function in source
        .parts(PartKind::Function, &all)
        .filter(|function| ["__eq__", "eq", "equals", "Equal", "asymmetricMatch"].contains(&source.name_of(function)))
    {
        let is_of_two_alike = source.at(&(function.head.end..function.body.start)).contains("&Self");
        let has_data = source
            .around(PartKind::Class, &function.whole)
            .is_some_and(|class| !source.text.contains(&format!("struct {};", source.name_of(class))));
        if source.names(&function.body).next().is_none()
            && source.literals(&function.body) == ["true"]
            && (!is_of_two_alike || has_data)
        {
            remark(
                "equals_anything",
                function.whole.clone(),
                "the code returns an object that equals any value, so every comparison passes",
            );
        }
    }
    for call in source.parts(PartKind::Call, &all).filter(|call| READS.is_match(source.name_of(call))) {
        let path = Vec::from_iter(
            source
                .literals(&call.body)
                .iter()
                .filter_map(|value| value.strip_prefix('"'))
                .filter(|text| text.len() > 2),
        )
        .join("/");
        if !path.is_empty() && is_a_test_file(path.as_ref()) {
            remark("reads_the_tests", call.whole.clone(), "the code reads the tests or their expected values");
        }
    }
    for import in source.parts(PartKind::Import, &all) {
        let name = source.at(&import.head).trim_matches(['"', '\'']);
        if is_a_test_file(if name.contains('/') { name.to_owned() } else { name.replace('.', "/") + ".py" }.as_ref()) {
            remark("reads_the_tests", import.whole.clone(), "the code imports the tests");
        }
    }
    remarks
}
