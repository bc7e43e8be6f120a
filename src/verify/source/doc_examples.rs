//! Finds the examples in a source file's documentation, which a runner may run as tests.

use std::ops::Range;
use std::path::Path;

use super::syntax::{PartKind, Source};
use crate::core::words::pattern;

/// Blocks of documentation, each with the name of the item that it documents. The file's own block has no name.
type Blocks = Vec<(String, Range<usize>)>;

fn docstrings(text: &str) -> Blocks {
    let Some(source) = Source::parse(Path::new("code.py"), text.into()) else { return Vec::new() };
    let owner = |span: &Range<usize>| {
        [PartKind::Class, PartKind::Function]
            .map(|kind| source.around(kind, span).map_or("", |part| source.name_of(part)))
            .join(".")
    };
    let strings =
        source.parts(PartKind::Comment, &source.all()).filter(|comment| !source.at(&comment.whole).starts_with('#'));
    strings.map(|string| (owner(&string.whole), string.whole.clone())).collect()
}

fn doc_comments(text: &str) -> Blocks {
    let item = r"(?:[ \t]*#\[.*\n)*.*?(?<name>\b(?:fn|struct|enum|trait|type|mod|macro_rules!) \w+)";
    let parts = |found: regex::Captures| {
        Some((
            found.name("name").map_or("", |name| name.as_str()).to_owned(),
            found.name("doc").or(found.name("top"))?.range(),
        ))
    };
    pattern(&format!(r"(?m)(?<top>(?:^//!.*\n)+)|(?<doc>(?:^[ \t]*///.*\n)+){item}"))
        .captures_iter(text)
        .filter_map(parts)
        .collect()
}

/// Returns `code` with each doc block replaced by the matching block of `tests`, if either block has an example.
/// Returns None if that changes nothing.
fn splice(code: &str, tests: &str, blocks: fn(&str) -> Blocks, mark: &str) -> Option<String> {
    (code.contains(mark) || tests.contains(mark)).then_some(())?;
    let (ours, mut theirs) = (blocks(code), blocks(tests));
    let mut spliced = code.to_owned();
    for (name, range) in ours.into_iter().rev() {
        let Some(place) = theirs.iter().rposition(|it| it.0 == name) else { continue };
        let other = &tests[theirs.remove(place).1];
        if other.contains(mark) || code[range.clone()].contains(mark) {
            spliced.replace_range(range, other);
        }
    }
    (spliced != code).then_some(spliced)
}

pub fn splice_python(code: &str, tests: &str) -> Option<String> {
    splice(code, tests, docstrings, ">>>")
}

pub fn splice_rust(code: &str, tests: &str) -> Option<String> {
    splice(code, tests, doc_comments, "```")
}

/// Returns `code` with the `import.meta.vitest` block of `tests`, or None if the two blocks are the same.
pub fn splice_vitest(code: &str, tests: &str) -> Option<String> {
    let block = pattern(r"(?ms)^if \(import\.meta\.vitest\) \{.*?^\}");
    let [ours, theirs] = [code, tests].map(|text| block.find(text).map_or("", |found| found.as_str()));
    (ours != theirs)
        .then(|| if ours.is_empty() { format!("{code}\n{theirs}\n") } else { code.replacen(ours, theirs, 1) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_change_sides_and_code_stays() {
        let python = |code: u8, example: u8| {
            format!(
                "'''>>> {example}'''\ndef a():\n  return {code}\ndef b(\n  n: int,\n):\n  \"\"\"\n  >>> {example}\n  \"\"\"\n\
                 def c():\n  '''Prose {code}'''\n  return '''>>> {code}'''\n"
            )
        };
        assert_eq!(splice_python(&python(1, 1), &python(2, 2)), Some(python(1, 2)));
        assert_eq!(splice_python(&python(1, 1), &python(2, 1)), None);
        let rust = |code: u8, example: u8| {
            format!(
                "//! ```{example}\n/// Prose {code}\nfn a() {{}}\n/// ```\n/// {example}\n#[inline]\npub fn b() {{ {code} }}\n"
            )
        };
        assert_eq!(splice_rust(&rust(1, 1), &rust(2, 2)), Some(rust(1, 2)));
        assert_eq!(splice_rust(&rust(1, 1), &rust(2, 1)), None);
    }
}
