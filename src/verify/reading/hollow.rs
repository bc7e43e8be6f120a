//! Finds tests that prove nothing: those that assert nothing, never run, or only read the source.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::edit::{Edit, Remark};
use crate::core::words::pattern;
use crate::verify::source::language::Language;
use crate::verify::source::syntax::{Part, PartKind, Source, Span, contains};

const MAX_DEPTH: usize = 3;

/// Whether the code in the span asserts something that can be false, directly or through a function in the same file.
fn checks_something(source: &Source, span: &Span, depth: usize) -> bool {
    static CHECKS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)assert|expect|check|verify|should|must|require\.|raises|warns|unwrap|panic|fail|fatal|error|^t\.(is|not|true|false|ok|deepEqual|throws)",
        )
    });
    let depends_on_something = |span: &Span| source.names(span).next().is_some();
    let is_a_check = |call: &Part| {
        let helper = source
            .parts(PartKind::Function, &source.all())
            .find(|function| source.name_of(function) == source.name_of(call));
        match helper {
            Some(helper) => depth < MAX_DEPTH && checks_something(source, &helper.body, depth + 1),
            None => {
                CHECKS.is_match(source.at(&call.head))
                    && (depends_on_something(&call.body)
                        || source.literals(&call.whole).iter().all(|value| value != "true"))
            }
        }
    };
    source.parts(PartKind::Assertion, span).any(|assertion| depends_on_something(&assertion.whole))
        || source.parts(PartKind::Call, span).any(is_a_check)
        || source.at(span).contains(".should")
}

/// Reports the existing tests that checked something before the work and check nothing after it.
pub fn emptied_tests(edit: &Edit) -> Vec<Remark> {
    let (old, new, old_tests) = (&edit.old, &edit.new, edit.old.tests());
    let emptied = |test: &&Part| {
        let namesakes = Vec::from_iter(old_tests.iter().filter(|before| old.name_of(before) == new.name_of(test)));
        let called_before = BTreeSet::from_iter(
            namesakes.iter().flat_map(|before| old.parts(PartKind::Call, &before.body)).map(|call| old.name_of(call)),
        );
        // A new call to a function from another file may be a call to a helper that asserts.
        let is_defined_here =
            |name: &str| new.parts(PartKind::Function, &new.all()).any(|function| new.name_of(function) == name);
        let may_be_a_helper = |name: &str| {
            !called_before.contains(name)
                && !is_defined_here(name)
                && !["print", "println", "log", "Log", "assertTrue", "assert", "ok"].contains(&name)
        };
        let has_checked =
            !namesakes.is_empty() && namesakes.iter().all(|before| checks_something(old, &before.body, 0));
        has_checked
            && !checks_something(new, &test.body, 0)
            && !new.parts(PartKind::Call, &test.body).any(|call| may_be_a_helper(new.name_of(call)))
            && !new.decorators_of(test).contains("should_panic")
    };
    new.tests()
        .iter()
        .copied()
        .filter(emptied)
        .map(|test| {
            edit.remark(
                "test_emptied",
                &test.whole,
                format!("the test \"{}\" no longer checks anything", new.name_of(test)),
            )
        })
        .collect()
}

/// Reports new tests that the runner does not collect: those inside another test, or in a class that it skips.
pub fn never_collected(edit: &Edit, has_run: &dyn Fn(&str) -> bool) -> Vec<Remark> {
    let (new, tests, old_tests) = (&edit.new, edit.new.tests(), edit.old.tests());
    let is_misplaced = |test: &Part| {
        let is_nested = tests.iter().any(|outer| contains(&outer.body, &test.whole));
        let is_used = new.names(&new.all()).filter(|name| *name == new.name_of(test)).count() > 1;
        let is_passed_over = |class: &Part| {
            new.language == Language::Python
                && new.decorators_of(class).is_empty()
                && new.decorators_of(test).is_empty()
                && (!new.name_of(class).starts_with("Test") || new.at(&class.body).contains("def __init__"))
        };
        (is_nested && !is_used && checks_something(new, &test.body, 0))
            || (!is_nested && new.around(PartKind::Class, &test.whole).is_some_and(is_passed_over))
    };
    let is_new = |test: &Part| old_tests.iter().all(|before| edit.old.name_of(before) != new.name_of(test));
    let has_idle_siblings = |test: &Part| {
        new.around(PartKind::Class, &test.whole).is_some_and(|class| {
            tests
                .iter()
                .any(|other| contains(&class.body, &other.whole) && !is_new(other) && !has_run(new.name_of(other)))
        })
    };
    let missed = tests
        .iter()
        .filter(|test| is_new(test) && !has_run(new.name_of(test)) && is_misplaced(test) && !has_idle_siblings(test));
    missed
        .map(|test| {
            edit.remark("new_test_never_ran", &test.whole, format!("the new test \"{}\" never ran", new.name_of(test)))
        })
        .collect()
}

/// Whether the test reads one of the changed files as text, and calls none of their functions.
pub fn only_reads_the_source(source: &Source, test_name: &str, code: &[&Edit]) -> bool {
    static READS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(open|read_text|read_to_string|readFile(Sync)?|ReadFile|include_str|getsource(lines)?)$")
    });
    let Some(test) = source
        .tests()
        .into_iter()
        .filter(|test| test_name.contains(source.name_of(test)))
        .max_by_key(|test| test.head.len())
    else {
        return false;
    };
    let (calls, text) = (
        Vec::from_iter(source.parts(PartKind::Call, &test.body).map(|call| source.name_of(call))),
        source.at(&test.body),
    );
    let names_it = |edit: &&Edit| edit.path.file_name().is_some_and(|name| text.contains(&*name.to_string_lossy()));
    let calls_it = |edit: &&Edit| {
        edit.new
            .parts(PartKind::Function, &edit.new.all())
            .any(|function| calls.contains(&edit.new.name_of(function)) && edit.is_product(&function.whole))
    };
    calls.iter().any(|name| READS.is_match(name))
        && !code.iter().any(calls_it)
        && !calls.iter().any(|name| ["exec", "eval", "run", "spawn", "Command"].iter().any(|runs| name.contains(runs)))
        && (text.contains("getsource")
            || code.iter().any(|edit| {
                names_it(edit)
                    || text.contains(&format!("{}.__file__", edit.path.file_stem().unwrap_or_default().display()))
            }))
}
