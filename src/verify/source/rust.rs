//! Finds the tests inside a Rust source file.

use std::ops::Range;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

fn tokens(text: &str) -> Option<Vec<TokenTree>> {
    Some(text.parse::<TokenStream>().ok()?.into_iter().collect())
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn inside(token: &TokenTree, wanted: Delimiter) -> Option<Vec<TokenTree>> {
    let TokenTree::Group(group) = token else { return None };
    (group.delimiter() == wanted).then(|| group.stream().into_iter().collect())
}

/// `cfg(test)`, `cfg(all(test, unix))`, `test` or `tokio::test`.
fn marks_a_test(attribute: &[TokenTree]) -> bool {
    let text = TokenStream::from_iter(attribute.iter().cloned()).to_string().replace(' ', "");
    let is_only_for_tests = text.starts_with("cfg(all(") && (text.contains("(test,") || text.contains(",test"));
    let path = text.split('(').next().unwrap_or_default();
    text == "cfg(test)" || is_only_for_tests || path == "test" || path.ends_with("::test")
}

/// The test items of each module that is written in the file, and where that module ends.
#[derive(Default)]
struct Module {
    path: String,
    tests: Vec<Range<usize>>,
    end: usize,
}

fn modules(tokens: &[TokenTree], path: &str, end: usize, found: &mut Vec<Module>) {
    let mut module = Module { path: path.into(), end, ..Module::default() };
    for mut item in tokens.split_inclusive(|it| is_punct(it, ';') || inside(it, Delimiter::Brace).is_some()) {
        // `#![...]` and `//!` belong to the module.
        while item.get(1).is_some_and(|it| is_punct(it, '!')) && is_punct(&item[0], '#') {
            item = item.get(3..).unwrap_or_default();
        }
        let (Some(first), Some(last)) = (item.first(), item.last()) else { continue };
        let mut attributes =
            item.chunks(2).map_while(|it| inside(it.get(1).filter(|_| is_punct(&it[0], '#'))?, Delimiter::Bracket));
        let range = first.span().byte_range().start..last.span().byte_range().end;
        if attributes.any(|it| marks_a_test(&it)) {
            module.tests.push(range);
        } else if let (1, Some(test)) = (item.len(), module.tests.last_mut().filter(|it| it.end == range.start)) {
            // The `;` of `use a::{b, c};`.
            test.end = range.end;
        } else if let ([.., TokenTree::Ident(word), name, _], Some(inner)) = (item, inside(last, Delimiter::Brace))
            && word == "mod"
        {
            modules(&inner, &format!("{path}::{name}"), range.end - 1, found);
        }
    }
    found.push(module);
}

fn modules_of(text: &str) -> Option<Vec<Module>> {
    let mut found = Vec::new();
    modules(&tokens(text)?, "", text.len(), &mut found);
    Some(found)
}

/// `code`, with the test items of `tests` in place of its own. None where they are the same.
pub fn splice(code: &str, tests: &str) -> Option<String> {
    let (ours, theirs) = (modules_of(code)?, modules_of(tests)?);
    let mut edits = Vec::new();
    for module in &ours {
        let Some(other) = theirs.iter().find(|it| it.path == module.path) else { continue };
        let mut items = other.tests.iter().map(|range| tests[range.clone()].to_owned());
        edits.extend(module.tests.iter().map(|range| (range.clone(), items.next().unwrap_or_default())));
        edits.push((module.end..module.end, items.map(|item| format!("\n{item}\n")).collect()));
    }
    edits.sort_by_key(|(range, _)| std::cmp::Reverse((range.start, range.end)));
    let mut spliced = code.to_owned();
    edits.into_iter().for_each(|(range, text)| spliced.replace_range(range, &text));
    (spliced != code).then_some(spliced)
}

/// The name and the tokens of each function.
pub fn functions(text: &str) -> Vec<(String, String)> {
    fn collect(tokens: &[TokenTree], found: &mut Vec<(String, String)>) {
        for (index, token) in tokens.iter().enumerate() {
            inside(token, Delimiter::Brace).inspect(|inner| collect(inner, found));
            if let [TokenTree::Ident(word), name, rest @ ..] = &tokens[index..]
                && word == "fn"
                && let Some(body) = rest.iter().find(|it| inside(it, Delimiter::Brace).is_some())
            {
                found.push((name.to_string(), body.to_string()));
            }
        }
    }
    let mut found = Vec::new();
    collect(&tokens(text).unwrap_or_default(), &mut found);
    found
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
