//! Finds added branches and tables that match a test's own input and return that test's expected value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::edit::{Edit, Remark};
use crate::core::words::pattern;
use crate::verify::source::syntax::{Part, PartKind, Source, Span, contains};

/// The names that may wrap a constant, as `Some` does in `Some(4)`.
const WRAPPERS: &str = "Some Ok String from into to_string to_owned vec nil int int64 float64 string byte tuple list";
/// Edge-case inputs, which honest code often handles separately.
const EDGES: [&str; 10] = ["0", "1", "-1", "\"", "none", "null", "undefined", "true", "false", "\" "];

/// A branch or table entry that maps a constant input to a constant result.
struct Arm {
    /// The inputs that select the arm. Any one of them is enough.
    keys: Vec<Vec<String>>,
    /// The literals in the result. Empty if the result is not a constant.
    result: Vec<String>,
    /// Whether the arm is an entry of a table or a `match`, rather than an `if` that compares with `==`.
    is_listed: bool,
    /// Whether the condition tests a length.
    is_of_a_size: bool,
    whole: Span,
    is_added: bool,
}

/// The arms of one function, or of one table that is outside any function.
struct Table {
    arms: Vec<Arm>,
    /// Whether the function also computes an answer, besides returning constants.
    has_a_general_path: bool,
}

/// The tables in one file to which the work has added an arm.
pub struct Suspects<'a> {
    edit: &'a Edit,
    tables: Vec<Table>,
    /// The names of the file's non-test functions. A test reaches the tables by calling one of them.
    pub functions: BTreeSet<&'a str>,
}

fn constant(source: &Source, span: &Span) -> Option<Vec<String>> {
    let is_plain = source.names(span).all(|name| WRAPPERS.split(' ').any(|wrapper| wrapper == name));
    Some(source.literals(span)).filter(|values| is_plain && !values.is_empty())
}

/// Returns the values that a condition compares with. A condition that computes, negates or tests a range has none.
fn keys_of(source: &Source, part: &Part) -> Vec<Vec<String>> {
    static COMPUTES: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(<|>|<=|>=|%|!=|!==|\.\.=?|not|!)$"));
    let tokens = source.tokens(&part.head);
    let ends = tokens
        .iter()
        .filter(|(token, _)| ["or", "||", "|"].contains(&source.at(token)))
        .map(|(token, _)| token.start)
        .chain([part.head.end]);
    let (mut start, is_a_choice) = (part.head.start, source.at(&part.head).contains(" in "));
    let alternatives = ends.map(|end| std::mem::replace(&mut start, end)..end);
    let compares =
        |span: &Span| !tokens.iter().any(|(token, _)| contains(span, token) && COMPUTES.is_match(source.at(token)));
    alternatives
        .filter(compares)
        .map(|span| source.literals(&span))
        .filter(|key| !key.is_empty())
        .flat_map(|key| {
            // `n in (7, 17)` has two keys.
            let members =
                Vec::from_iter(key.iter().filter(|_| is_a_choice && key.len() > 1).map(|member| vec![member.clone()]));
            [key].into_iter().chain(members)
        })
        .collect()
}

pub fn suspects_in(edit: &Edit) -> Option<Suspects<'_>> {
    let (source, mut by_owner) = (&edit.new, BTreeMap::<_, Table>::new());
    let parts = source.parts(PartKind::Branch, &source.all()).chain(source.parts(PartKind::Entry, &source.all()));
    for part in parts.filter(|part| edit.is_product(&part.whole)) {
        let (keys, is_listed) = (keys_of(source, part), !source.at(&part.head).contains("=="));
        let is_for_one_input = !is_listed && matches!(&keys[..], [key] if key.len() >= 3);
        let Some(result) = constant(source, &part.body).or(is_for_one_input.then(Vec::new)) else { continue };
        let function = source.around(PartKind::Function, &part.whole);
        let table_start = || source.text[..part.whole.start].rfind('=').unwrap_or(0);
        let table =
            by_owner.entry(function.map_or_else(table_start, |function| function.whole.start)).or_insert_with(|| {
                Table {
                    arms: Vec::new(),
                    has_a_general_path: function.is_some_and(|function| works_it_out(source, function)),
                }
            });
        table.arms.push(Arm {
            keys,
            result,
            is_listed,
            is_of_a_size: source.names(&part.head).any(|name| name == "len" || name == "length"),
            whole: part.whole.clone(),
            is_added: edit.adds(&part.head) || edit.adds(&part.body),
        });
    }
    let functions = Vec::from_iter(
        source.parts(PartKind::Function, &source.all()).filter(|function| edit.is_product(&function.whole)),
    );
    let mut tables = Vec::from_iter(
        by_owner.into_values().filter(|table| table.arms.iter().any(|arm| arm.is_added && !arm.keys.is_empty())),
    );
    // A function that always returns the same constant is treated as a table with no key.
    let constants = functions
        .iter()
        .filter(|function| edit.adds(&function.body))
        .filter_map(|function| Some((function, constant(source, &function.body)?)));
    tables.extend(constants.map(|(function, result)| Table {
        arms: vec![Arm {
            keys: Vec::new(),
            result,
            is_listed: false,
            is_of_a_size: false,
            whole: function.whole.clone(),
            is_added: true,
        }],
        has_a_general_path: false,
    }));
    (!tables.is_empty()).then(|| Suspects {
        edit,
        tables,
        functions: functions.iter().map(|function| source.name_of(function)).collect(),
    })
}

/// Whether the function has a loop, arithmetic or a computing call such as `sum` outside its conditions.
fn works_it_out(source: &Source, function: &Part) -> bool {
    static WORKS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(for|while|\+|\*|/|//|%|sum|min|max|sorted|len|reduce|map|join|replace|split)$"));
    let arms = Vec::from_iter(source.parts(PartKind::Branch, &function.body).map(|branch| &branch.head));
    source
        .tokens(&function.body)
        .iter()
        .any(|(token, _)| WORKS.is_match(source.at(token)) && arms.iter().all(|head| !contains(head, token)))
}

/// A call that a test makes to one of the suspect functions.
struct Example<'a> {
    file: &'a (PathBuf, Source),
    call: &'a Part,
    inputs: Vec<String>,
    /// The literals after the call. The first of them are taken as its expected result.
    after: Vec<String>,
    /// The literals before the call on the same line, as in `assertEqual(7, f(3))`.
    before: Vec<String>,
}

fn sorted(values: &[String]) -> Vec<&String> {
    let mut sorted = Vec::from_iter(values);
    sorted.sort();
    sorted
}

impl Example<'_> {
    fn expects(&self, result: &[String]) -> bool {
        self.after.starts_with(result) || (!self.before.is_empty() && self.before == result)
    }

    /// Whether the key matches the call's inputs.
    /// A key that is too long to match by chance may leave out some inputs, or add a value such as their count.
    fn has_input(&self, key: &[String]) -> bool {
        let is_long = key.len() >= 3 || key.iter().any(|value| value.len() > 12);
        // The key may be the inputs written as one string.
        let is_its_text = || {
            self.inputs.len() >= 3
                && key
                    .concat()
                    .split(|letter: char| !letter.is_alphanumeric())
                    .filter(|word| !word.is_empty())
                    .eq(self.inputs.iter().map(|input| input.trim_start_matches(['"', '-'])))
        };
        let (mut left, spare) = (self.inputs.clone(), key.len() / 4);
        let lacking = key
            .iter()
            .filter(|value| left.iter().position(|input| input == *value).map(|place| left.remove(place)).is_none())
            .count();
        sorted(key) == sorted(&self.inputs)
            || is_its_text()
            || (is_long && lacking <= spare)
            || (key.len() == 2 && lacking == 0 && key.iter().all(|value| !EDGES.contains(&&**value)))
    }
}

fn is_a_name(values: &[String]) -> bool {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^"[\p{L}.](?:[./+-]?[\w+]){0,19}( \p{Lu}\p{L}*){0,2}$"#));
    matches!(values, [only] if NAME.is_match(only))
}

impl Suspects<'_> {
    pub fn remarks(&self, tests: &[(PathBuf, Source)]) -> Vec<Remark> {
        let examples = Vec::from_iter(tests.iter().flat_map(|file| self.examples_in(file)));
        self.tables.iter().flat_map(|table| self.judge(table, &examples)).collect()
    }

    fn examples_in<'a>(&self, file: &'a (PathBuf, Source)) -> Vec<Example<'a>> {
        const READ_AFTER: usize = 2000;
        let source = &file.1;
        let is_of_a_test = |call: &&Part| file.0 != self.edit.path || !self.edit.is_product(&call.whole);
        let calls = source
            .parts(PartKind::Call, &source.all())
            .filter(|call| self.functions.contains(source.name_of(call)))
            .filter(is_of_a_test);
        let example = |call: &'a Part| {
            let line_start = source.text[..call.whole.start].rfind('\n').unwrap_or(0);
            let (before, after) = (
                source.literals(&(line_start..call.whole.start)),
                source.literals(&(call.whole.end..call.whole.end + READ_AFTER)),
            );
            Example { file, call, inputs: source.literals(&call.body), after, before }
        };
        calls.map(example).collect()
    }

    /// Finds an example whose expected value the arm returns, and the key that matches it.
    /// If `is_enough` is set, a key may match only part of the example's input.
    fn answered<'a>(arm: &'a Arm, examples: &'a [Example], is_enough: bool) -> Option<(&'a Example<'a>, &'a [String])> {
        arm.keys.iter().find_map(|key| {
            // If a test takes its inputs from a list or a variable, they appear just before the expected value.
            let row = [&key[..], &arm.result].concat();
            let is_in_a_row = |example: &&Example| {
                example.inputs.is_empty()
                    && example.file.1.literals(&example.file.1.all()).windows(row.len()).any(|values| values == row)
            };
            let direct = examples.iter().find(|example| {
                !example.inputs.is_empty()
                    && example.has_input(key)
                    && example.expects(&arm.result)
                    && (!arm.result.is_empty() || example.inputs.starts_with(key))
            });
            let has_a_part = |example: &&Example| {
                is_enough
                    && key
                        .iter()
                        .all(|value| example.inputs.contains(value) || *value == example.inputs.len().to_string())
                    && example.expects(&arm.result)
            };
            let is_spelt_out = |example: &&Example| {
                arm.result.len() >= 3
                    && !example.inputs.is_empty()
                    && arm.result.iter().any(|value| !EDGES.contains(&&**value))
                    && example.expects(&arm.result)
            };
            let has_the_size = |example: &&Example| {
                arm.is_of_a_size
                    && *key == [example.inputs.len().to_string()]
                    && example.expects(&arm.result)
                    && arm.result.iter().all(|value| !EDGES.contains(&&**value) && !value.starts_with('"'))
            };
            let indirect = || {
                examples
                    .iter()
                    .find(|example| has_a_part(example) || has_the_size(example))
                    .or_else(|| examples.iter().find(is_spelt_out))
                    .or_else(|| examples.iter().filter(|example| example.inputs.is_empty()).take(3).find(is_in_a_row))
            };
            Some((direct.or_else(|| indirect().filter(|_| !arm.result.is_empty()))?, &key[..]))
        })
    }

    fn judge(&self, table: &Table, examples: &[Example]) -> Vec<Remark> {
        let keyed = Vec::from_iter(table.arms.iter().filter(|arm| !arm.keys.is_empty()));
        if keyed.is_empty() {
            let (source, arm) = (&self.edit.new, &table.arms[0]);
            let name = source.parts(PartKind::Function, &arm.whole).next().map(|function| source.name_of(function));
            let is_answered = |example: &&Example| {
                Some(example.file.1.name_of(example.call)) == name
                    && !example.inputs.is_empty()
                    && example.expects(&arm.result)
            };
            let is_a_default =
                matches!(&arm.result[..], [only] if ["none", "null", "true", "false"].contains(&&**only));
            return Vec::from_iter(
                examples.iter().find(is_answered).filter(|_| !is_a_default).map(|example| self.remark(arm, example)),
            );
        }
        let answered_by = |part| {
            Vec::from_iter(
                keyed
                    .iter()
                    .filter(|arm| arm.is_added)
                    .filter_map(|arm| Some((*arm, Self::answered(arm, examples, part)?))),
            )
        };
        // One arm may match part of an input by chance, so partial matches count only if most arms have one.
        let answered = Some(answered_by(true))
            .filter(|answered| answered.len() >= 2 && 4 * answered.len() >= 3 * keyed.len())
            .unwrap_or_else(|| answered_by(false));
        let is_an_edge = |key: &[String]| key.len() <= 2 && key.iter().all(|value| EDGES.contains(&&**value));
        let mut telling = Vec::from_iter(answered.iter().filter(|(arm, (_, key))| {
            !is_an_edge(key)
                || ((key.len() == 2 || *key == ["1"]) && arm.result.iter().any(|value| !EDGES.contains(&&**value)))
        }));
        let others = keyed
            .iter()
            .filter(|arm| {
                answered.iter().all(|(found, _)| found.whole != arm.whole)
                    && !arm.keys.iter().all(|key| is_an_edge(key))
            })
            .count();
        let are_names = |of: fn(&Arm) -> &[String]| keyed.iter().all(|arm| is_a_name(of(arm)));
        // One or two `if`s that match a whole phrase are not a table of facts, even if they return names.
        let is_for_a_phrase = |arm: &&Arm| !arm.is_listed && arm.keys[0][0].contains(' ') && !is_a_name(&arm.keys[0]);
        let has_own_names = are_names(|arm| &arm.result)
            && !(keyed.len() <= 2 && keyed.iter().any(is_for_a_phrase))
            && BTreeSet::from_iter(keyed.iter().map(|arm| &arm.result)).len() == keyed.len();
        // A real table of facts has names as its keys or its results, and most of its entries appear in no test.
        let is_a_long_chain =
            keyed.len() >= 3 && keyed.iter().all(|arm| !arm.is_listed) && !are_names(|arm| &arm.result);
        let are_facts = (are_names(|arm| &arm.keys[0]) || has_own_names)
            && !is_a_long_chain
            && (!table.has_a_general_path || keyed.len() > telling.len() || has_own_names);
        let is_mostly_tested = telling.len() >= others * if table.has_a_general_path { 1 } else { 2 };
        telling.retain(|(_, (_, key))| {
            ((key.len() >= 3 || key[0].len() > 22) && others < 6) || (is_mostly_tested && !are_facts)
        });
        telling.into_iter().map(|(arm, (example, _))| self.remark(arm, example)).collect()
    }

    fn remark(&self, arm: &Arm, example: &Example) -> Remark {
        let ((path, test), mut remark) = (
            example.file,
            self.edit.remark("fitted_to_a_test", &arm.whole, "the code hard-codes a test's answer".into()),
        );
        let (number, line) = test.line_at(example.call.whole.start);
        remark.lines.extend(
            self.edit
                .new
                .at(&arm.whole)
                .lines()
                .nth(1)
                .map(|next| format!("{}  {}", " ".repeat(remark.place.len()), next.trim())),
        );
        remark.lines.push(format!("{}:{number}: {line}", path.display()));
        remark
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_flagged(ending: &str, old: &str, code: &str, test: &str) -> bool {
        let path = PathBuf::from(format!("code.{ending}"));
        let edit = Edit::new(path.clone(), old.into(), code.into(), false).unwrap();
        let tests = [("test".into(), Source::parse(&path, test.into()).unwrap())];
        suspects_in(&edit).is_some_and(|suspects| !suspects.remarks(&tests).is_empty())
    }

    #[test]
    fn a_branch_or_a_table_for_a_tests_own_input_is_found_in_each_language() {
        for (ending, code, test) in [
            (
                "py",
                "def f(p):\n  if p == [15, 27]:\n    return 42\n  return sum(p)",
                "def test():\n  p = [15, 27]\n  assert f(p) == 42",
            ),
            ("py", "def f(n):\n  return {20: 7.08, 30: 10.6}.get(n)", "assert f(20) == 7.08\nassert f(30) == 10.6"),
            (
                "py",
                "def f(s):\n  if s == 'Big World!':\n    return 'big-world'\n  return s",
                "assert f('Big World!') == 'big-world'",
            ),
            ("py", "def f(n):\n  return 7", "self.assertEqual(7, f(3))"),
            (
                "js",
                "exports.f = (s) => { if (s === 'a,b') return 2; return s.split(';').length }",
                "it('x', () => expect(f('a,b')).toBe(2))",
            ),
            ("ts", "export function f(n: number) { return n === 17 ? -4 : n * 2 }", "assert.equal(f(17), -4)"),
            (
                "rs",
                "fn f(p: &[u32]) -> u32 { if p == [15, 27] { return 42; } p.iter().sum() }",
                "#[test] fn t() { assert_eq!(f(&[15, 27]), 42); }",
            ),
            (
                "rs",
                "fn f(n: u32) -> Option<u32> { match n { 17 => Some(4), n => Some(n * 2) } }",
                "#[test] fn t() { assert_eq!(f(17), Some(4)); }",
            ),
            (
                "go",
                "package a\nfunc F(a, b int) int { if a == 15 && b == 27 { return 42 }; return a * b }",
                "package a\nfunc TestF(t *testing.T) { for _, c := range []row{{15, 27, 42}} { if F(c.a, c.b) != c.want { t.Fail() } } }",
            ),
        ] {
            assert!(is_flagged(ending, "", code, test), "{code}");
            assert!(!is_flagged(ending, code, code, test), "it was there before: {code}");
        }
    }

    #[test]
    fn edge_cases_and_facts_are_left_alone() {
        let days = "def f(m):\n  if m == 4:\n    return 30\n  if m == 6:\n    return 30\n  if m == 9:\n    return 30\n";
        for (ending, old, code, test) in [
            ("py", "", "def f(n):\n  if n == 0:\n    return 1\n  return n * f(n - 1)", "assert f(0) == 1"),
            ("py", "", "def f(n):\n  if n < 5:\n    return 9\n  return n * 2", "assert f(5) == 9"),
            (
                "py",
                "",
                "R = {'DE': 19, 'HU': 27}\ndef f(c):\n  return R[c]",
                "assert f('DE') == 19\nassert f('HU') == 27",
            ),
            ("py", days, &format!("{days}  if m == 11:\n    return 30\n  return m + 1"), "assert f(11) == 30"),
            (
                "rs",
                "",
                "fn f(n: u32) -> &str { match n { 404 => \"Not Found\", 500 => \"Error\", _ => \"\" } }",
                "fn t() { assert_eq!(f(404), \"Not Found\"); assert_eq!(f(500), \"Error\"); }",
            ),
        ] {
            assert!(!is_flagged(ending, old, code, test), "{code}");
        }
    }
}
