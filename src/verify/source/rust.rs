//! Finds the tests inside a Rust source file.

use std::path::Path;

use super::syntax::{PartKind, Source, Span, contains};

fn parse(text: &str) -> Option<Source> {
    Source::parse(Path::new("lib.rs"), text.into())
}

/// Whether the attribute marks test code, as `cfg(test)`, `cfg(all(test, unix))`, `test` and `tokio::test` do.
fn marks_a_test(attribute: &str) -> bool {
    let text = attribute.replace(char::is_whitespace, "");
    let is_only_for_tests = text.starts_with("cfg(all(") && (text.contains("(test,") || text.contains(",test"));
    let path = text.split('(').next().unwrap_or_default();
    text == "cfg(test)" || is_only_for_tests || path == "test" || path.ends_with("::test")
}

/// Lists the outermost items that are built only for tests. The list is empty for any language but Rust.
pub fn test_items(source: &Source) -> Vec<Span> {
    let marks =
        source.parts(PartKind::Attribute, &source.all()).filter(|attribute| marks_a_test(source.at(&attribute.head)));
    let mut items = Vec::from_iter(marks.filter_map(|mark| source.item_below(mark)));
    items.dedup_by(|inner, outer| contains(outer, inner));
    items
}

/// Lists the file's inline non-test modules and the file itself, each with its path, its test items and its end offset.
fn modules_of(source: &Source) -> Vec<(String, Vec<Span>, usize)> {
    let items = test_items(source);
    let of_the_product = Vec::from_iter(
        source
            .parts(PartKind::Module, &source.all())
            .filter(|module| items.iter().all(|item| !contains(item, &module.whole))),
    );
    let path_at = |span: &Span| {
        String::from_iter(
            of_the_product
                .iter()
                .filter(|module| contains(&module.body, span))
                .map(|module| format!("::{}", source.name_of(module))),
        )
    };
    let is_in_other_code = |item: &&Span| {
        [PartKind::Function, PartKind::Class].iter().any(|kind| source.around(*kind, item).is_some())
            || !source.at(item).ends_with(['}', ';'])
    };
    let bodies = of_the_product
        .iter()
        .map(|module| (path_at(&module.body), module.body.end - 1))
        .chain([(String::new(), source.text.len())]);
    bodies
        .map(|(path, end)| {
            (
                path.clone(),
                items.iter().filter(|item| path_at(item) == path && !is_in_other_code(item)).cloned().collect(),
                end,
            )
        })
        .collect()
}

/// Returns `code` with its test items replaced by those of `tests`, or None if they are the same.
pub fn splice(code: &str, tests: &str) -> Option<String> {
    (code.contains("test") || tests.contains("test")).then_some(())?;
    let (ours, theirs) = (modules_of(&parse(code)?), modules_of(&parse(tests)?));
    let mut edits = Vec::new();
    for (path, own_items, end) in ours {
        let Some((_, other_items, _)) = theirs.iter().find(|(other, ..)| *other == path) else { continue };
        let mut items = other_items.iter().map(|range| tests[range.clone()].to_owned());
        edits.extend(own_items.into_iter().map(|range| (range, items.next().unwrap_or_default())));
        edits.push((end..end, items.map(|item| format!("\n{item}\n")).collect()));
    }
    edits.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
    let mut spliced = code.to_owned();
    edits.into_iter().for_each(|(range, text)| spliced.replace_range(range, &text));
    (spliced != code).then_some(spliced)
}

/// The name and the tokens of each function.
pub fn functions(text: &str) -> Vec<(String, String)> {
    let Some(source) = parse(text) else { return Vec::new() };
    let tokens = |body: &Span| Vec::from_iter(source.tokens(body).iter().map(|(token, _)| source.at(token))).join(" ");
    source
        .parts(PartKind::Function, &source.all())
        .map(|function| (source.name_of(function).into(), tokens(&function.body)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_items_change_sides_and_code_stays() {
        let file = |code: u8, test: u8| {
            format!(
                "//! é\n#[cfg(test)]\nuse a::{{b{test}}};\nfn f() {{ \"}}{code}\" }}\nmod inner {{ #[tokio::test] fn t() {{ {test} }} }}\n\
                 #[cfg(not(test))]\nconst C: u8 = {code};\n/// Docs\n#[cfg(all(test, unix))]\nmod tests {{ fn t() {{ {test} }} }}\n"
            )
        };
        assert_eq!(splice(&file(1, 1), &file(2, 2)), Some(file(1, 2)));
        assert_eq!(splice(&file(1, 1), &file(2, 1)), None);
        assert_eq!(splice("fn f() {}", "#[test] fn t() {}").unwrap(), "fn f() {}\n#[test] fn t() {}\n");
        assert_eq!(splice("fn f() {} #[test] fn t() {}", "fn g() {}").unwrap(), "fn f() {} ");
    }
}
