//! For each function that the work changed, builds a version of its file with only that change reverted.

use std::sync::LazyLock;

use regex::Regex;

use super::edit::Edit;
use super::renames::Renames;
use crate::core::words::pattern;
use crate::verify::source::language::Language;
use crate::verify::source::syntax::{Part, PartKind, Source, contains};

/// The number of tokens that a function may gain when its body is replaced by a call.
const DELEGATION: usize = 4;

pub struct Reversal {
    /// The function's name, without its class.
    pub name: String,
    /// The function's name with its class and its file, as a finding shows it.
    pub title: String,
    /// The text of the whole file, with the change reverted.
    pub text: String,
    /// Whether an existing function calls a newly added one. If its code only moved there, no test can notice.
    pub may_only_delegate: bool,
}

/// Lists the outermost functions, each named with its class. A nested function counts as part of the outer one.
fn outermost(source: &Source) -> Vec<(String, &Part)> {
    let functions = source
        .parts(PartKind::Function, &source.all())
        .filter(|function| source.around(PartKind::Function, &function.whole).is_none());
    let owner = |function: &Part| match source.language {
        Language::Go => source
            .at(&(function.whole.start..function.head.start))
            .split([' ', '*', ')'])
            .rfind(|word| !word.is_empty() && *word != "func")
            .map(String::from),
        _ => source.around(PartKind::Class, &function.whole).map(|class| source.name_of(class).to_owned()),
    };
    functions
        .map(|function| {
            (owner(function).map(|owner| owner + ".").unwrap_or_default() + source.name_of(function), function)
        })
        .collect()
}

/// Returns the tokens that decide what a function does: its default values and its body, without comments or logging.
fn behaviour<'a>(source: &'a Source, function: &Part) -> Vec<&'a str> {
    static LOGS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^((self|this)\.)?_?(log(ger|ging)?|slog|console|tracing)(\.|::)\w+$|^(trace|debug|info|warn)$")
    });
    let logs = Vec::from_iter(
        source.parts(PartKind::Call, &function.body).filter(|call| LOGS.is_match(source.at(&call.head))),
    );
    let parameters = source
        .tokens(&(function.head.end..function.body.start))
        .into_iter()
        .filter(|(token, _)| source.parts(PartKind::Literal, token).next().is_some());
    let tokens = parameters
        .chain(source.tokens(&function.body))
        .filter(|(token, _)| logs.iter().all(|call| !contains(&call.whole, token)));
    tokens
        .map(|(token, _)| source.at(&token).trim_matches(['"', '\'']))
        .filter(|token| ![";", ",", "{", "}", "pass", "..."].contains(token))
        .collect()
}

/// Returns a body for the function that does nothing.
/// In Rust and Go the real body stays after an early return, so that what it uses is still used.
fn doing_nothing(source: &Source, function: &Part) -> String {
    let (signature, body) = (source.at(&(function.head.end..function.body.start)), source.at(&function.body));
    match source.language {
        Language::Python => "pass".into(),
        Language::Rust if signature.contains("-> Result") || signature.contains("::Result") => {
            format!("{{ if true {{ return Ok(Default::default()); }} {body} }}")
        }
        Language::Rust => format!("{{ if true {{ return Default::default(); }} {body} }}"),
        Language::Go => {
            let mut depth = 0;
            let is_the_end = |letter: char| {
                depth += i32::from(letter == '(') - i32::from(letter == ')');
                letter == ')' && depth == 0
            };
            let results = signature
                .split_once(is_the_end)
                .unwrap_or_default()
                .1
                .trim()
                .trim_start_matches('(')
                .trim_end_matches(')');
            let zeros = Vec::from_iter(
                results.split(',').filter(|result| !result.is_empty()).map(|result| format!("*new({})", result.trim())),
            );
            let are_named = results.split(',').any(|result| result.trim().contains(' '));
            format!(
                "{{ if true {{ return {} }}\n{}",
                if are_named { String::new() } else { zeros.join(", ") },
                &body[1..]
            )
        }
        _ => "{}".into(),
    }
}

/// Builds a reversal for each function that `edit` changed.
/// `edits` must hold all the work's edits, since a function may only have moved from another file.
pub fn reversals(edit: &Edit, edits: &[Edit], renames: &Renames) -> Vec<Reversal> {
    let renamed =
        |edit: &Edit| Source::parse(&edit.path, renames.applied_to(&edit.old).unwrap_or_else(|| edit.old.text.clone()));
    let (Some(old), new) = (renamed(edit), &edit.new) else { return Vec::new() };
    let (before, others) =
        (outermost(&old), Vec::from_iter(edits.iter().filter(|other| other.path != edit.path).filter_map(renamed)));
    let reversal = |(title, function): (String, &Part)| {
        let (now, namesakes) =
            (behaviour(new, function), Vec::from_iter(before.iter().filter(|(other, _)| *other == title)));
        let has_moved = others
            .iter()
            .any(|other| outermost(other).iter().any(|(name, there)| *name == title && behaviour(other, there) == now));
        let is_the_same = namesakes.iter().any(|(_, then)| behaviour(&old, then) == now)
            || (namesakes.is_empty() && (has_moved || now.is_empty()));
        let mut text = (!is_the_same && edit.is_product(&function.whole)).then(|| new.text.clone())?;
        match &namesakes[..] {
            // The old signature is restored only if its names are unchanged.
            // Otherwise the callers would break, which would prove nothing.
            [(_, then)]
                if old
                    .names(&(then.head.end..then.body.start))
                    .eq(new.names(&(function.head.end..function.body.start))) =>
            {
                text.replace_range(function.whole.clone(), old.at(&then.whole))
            }
            [(_, then)] => text.replace_range(function.body.clone(), old.at(&then.body)),
            _ => text.replace_range(function.body.clone(), &doing_nothing(new, function)),
        }
        let is_new = |name: &str| edits.iter().any(|edit| defines(&edit.new, name) && !defines(&edit.old, name));
        Some(Reversal {
            may_only_delegate: !namesakes.is_empty()
                && behaviour(new, function).len() <= behaviour(&old, namesakes[0].1).len() + DELEGATION
                && new.parts(PartKind::Call, &function.body).any(|call| is_new(new.name_of(call))),
            name: new.name_of(function).into(),
            title: format!("{title} in {}", edit.path.display()),
            text,
        })
    };
    outermost(new).into_iter().filter_map(reversal).collect()
}

fn defines(source: &Source, name: &str) -> bool {
    source.parts(PartKind::Function, &source.all()).any(|function| source.name_of(function) == name)
}
