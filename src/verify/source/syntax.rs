//! Parses a source file with tree-sitter. A query for each language picks out the parts that the rules look at.

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use tree_sitter::{Node, Parser, Query, QueryCursor, StreamingIterator, Tree};

use super::language::{Language, language_of};

/// The size of the largest file that is parsed. A larger one is assumed to be generated or bundled.
const MAX_BYTES: usize = 1 << 20;

pub type Span = Range<usize>;

/// The kind of a part. Each variant, in snake case, is the name of a capture in the queries.
#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum PartKind {
    Assertion,
    Attribute,
    /// A conditional branch. Its head is the condition, and its body is the result.
    Branch,
    Call,
    Class,
    Comment,
    /// An entry of a table. Its head is the key, and its body is the value.
    Entry,
    Function,
    Import,
    Literal,
    Module,
    Return,
    /// A test that is written as a call with a title, as in JavaScript.
    Test,
}

#[derive(Debug, Clone)]
pub struct Part {
    pub kind: PartKind,
    pub whole: Span,
    /// The part's name, unless its `PartKind` says otherwise.
    pub head: Span,
    pub body: Span,
}

pub struct Source {
    pub text: String,
    pub language: Language,
    tree: Tree,
    /// The parts, sorted by where they start in the text.
    parts: Vec<Part>,
}

pub fn contains(outer: &Span, inner: &Span) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Returns the file's grammar and query. A query is slow to compile, so each is compiled once, on first use.
fn grammar_of(path: &Path) -> Option<(tree_sitter::Language, &'static Query)> {
    static QUERIES: [OnceLock<Query>; 6] = [const { OnceLock::new() }; 6];
    let of_javascript = include_str!("queries/javascript.scm");
    let (place, grammar, query) = match path.extension()?.to_str()? {
        "py" => (0, tree_sitter_python::LANGUAGE, include_str!("queries/python.scm")),
        "js" | "cjs" | "mjs" | "jsx" => (1, tree_sitter_javascript::LANGUAGE, of_javascript),
        "ts" | "cts" | "mts" => (2, tree_sitter_typescript::LANGUAGE_TYPESCRIPT, of_javascript),
        "tsx" => (3, tree_sitter_typescript::LANGUAGE_TSX, of_javascript),
        "rs" => (4, tree_sitter_rust::LANGUAGE, include_str!("queries/rust.scm")),
        "go" => (5, tree_sitter_go::LANGUAGE, include_str!("queries/go.scm")),
        _ => return None,
    };
    Some((
        grammar.into(),
        QUERIES[place].get_or_init(|| Query::new(&grammar.into(), query).expect("the embedded query is valid")),
    ))
}

impl Source {
    /// Parses `text` in the language that `path` implies. Returns None if that has no query or the text is too large.
    pub fn parse(path: &Path, text: String) -> Option<Self> {
        let ((grammar, query), mut parser) = (grammar_of(path).filter(|_| text.len() <= MAX_BYTES)?, Parser::new());
        parser.set_language(&grammar).ok()?;
        let (tree, mut cursor, mut parts) = (parser.parse(&text, None)?, QueryCursor::new(), Vec::new());
        cursor.matches(query, tree.root_node(), text.as_bytes()).for_each(|found| {
            let named = || {
                found
                    .captures()
                    .iter()
                    .map(|capture| (query.capture_names()[capture.index as usize], capture.node.byte_range()))
            };
            let span_of = |wanted| named().find(|(name, _)| *name == wanted).map(|(_, span)| span);
            parts.extend(named().find_map(|(name, whole)| {
                let (head, body) = (span_of("head").unwrap_or(whole.clone()), span_of("body").unwrap_or(whole.clone()));
                Some(Part { kind: name.parse().ok()?, whole: whole.start.min(head.start)..whole.end, head, body })
            }));
        });
        parts.sort_by_key(|part: &Part| part.whole.start);
        Some(Self { language: language_of(path)?, text, tree, parts })
    }

    pub fn read(file: &Path) -> Option<Self> {
        Self::parse(file, std::fs::read_to_string(file).ok()?)
    }

    pub fn is_well_formed(&self) -> bool {
        !self.tree.root_node().has_error()
    }

    pub fn all(&self) -> Span {
        0..self.text.len()
    }

    pub fn at(&self, span: &Span) -> &str {
        &self.text[span.clone()]
    }

    /// Lists the parts of this kind that lie wholly inside the span.
    pub fn parts(&self, kind: PartKind, span: &Span) -> impl Iterator<Item = &Part> + Clone + use<'_> {
        let (first, span) = (self.parts.partition_point(|part| part.whole.start < span.start), span.clone());
        self.parts[first..]
            .iter()
            .take_while(move |part| part.whole.start < span.end)
            .filter(move |part| part.kind == kind && part.whole.end <= span.end)
    }

    /// Returns the innermost part of this kind whose body contains the span.
    pub fn around(&self, kind: PartKind, span: &Span) -> Option<&Part> {
        self.parts.iter().rfind(|part| part.kind == kind && contains(&part.body, span))
    }

    /// Returns the last name in the part's head, such as `total` for `shop.total`, or a title without its quotes.
    pub fn name_of(&self, part: &Part) -> &str {
        match self.at(&part.head) {
            title if title.starts_with(['"', '\'']) => &title[1..title.len() - 1],
            name => name.rsplit(['.', ':']).next().unwrap_or(name),
        }
    }

    /// Lists the literals in the span, in a normalised spelling. Leaves out those inside a comment or another literal.
    pub fn literals(&self, span: &Span) -> Vec<String> {
        let (comments, mut end) = (self.parts(PartKind::Comment, span), 0);
        let outermost = self.parts(PartKind::Literal, span).filter(|part| {
            let is_outside_the_last = part.whole.start >= end;
            end = end.max(part.whole.end);
            is_outside_the_last
        });
        let value = |part: &Part| {
            let (text, before) = (self.at(&part.whole), &self.text[..part.whole.start]);
            let is_negative = before.strip_suffix('-').is_some_and(|rest| {
                !rest.trim_end().ends_with(|last: char| last.is_alphanumeric() || ")]".contains(last))
                    || rest.ends_with("return ")
            });
            match (text.find(['"', '\'', '`']), text.replace('_', "").parse::<f64>()) {
                (Some(quote), _) => format!("\"{}", text[quote..].trim_matches(['"', '\'', '`', '#'])),
                (_, Ok(number)) => format!("{}{number}", if is_negative { "-" } else { "" }),
                _ => text.to_lowercase(),
            }
        };
        outermost
            .filter(|part| comments.clone().all(|comment| !contains(&comment.whole, &part.whole)))
            .map(value)
            .collect()
    }

    /// Lists the tokens in the span, without comments. Each comes with whether it is an identifier.
    pub fn tokens(&self, span: &Span) -> Vec<(Span, bool)> {
        fn collect(source: &Source, node: Node, span: &Span, tokens: &mut Vec<(Span, bool)>) {
            let own = node.byte_range();
            if own.end <= span.start
                || own.start >= span.end
                || source.parts(PartKind::Comment, &own).take(1).any(|comment| comment.whole == own)
            {
                return;
            }
            if node.child_count() == 0
                || (node.kind().contains("string")
                    && node
                        .named_children(&mut node.walk())
                        .all(|child| !["interpolation", "template_substitution"].contains(&child.kind())))
            {
                return tokens.push((own, node.kind().ends_with("identifier")));
            }
            node.children(&mut node.walk()).for_each(|child| collect(source, child, span, tokens));
        }
        let mut tokens = Vec::new();
        collect(self, self.tree.root_node(), span, &mut tokens);
        tokens
    }

    pub fn names(&self, span: &Span) -> impl Iterator<Item = &str> + use<'_> {
        self.tokens(span).into_iter().filter(|(_, is_a_name)| *is_a_name).map(|(token, _)| self.at(&token))
    }

    /// Returns the span of the item that the attribute applies to, including the item's attributes.
    pub fn item_below(&self, attribute: &Part) -> Option<Span> {
        let node = self.tree.root_node().descendant_for_byte_range(attribute.whole.start, attribute.whole.end)?;
        let is_a_preamble = |node: &Node| node.kind() == "attribute_item" || node.kind().ends_with("comment");
        let first = std::iter::successors(Some(node), |node| {
            node.prev_sibling().filter(|above| above.kind() == "attribute_item")
        })
        .last()?;
        let item = std::iter::successors(Some(node), Node::next_sibling).find(|node| !is_a_preamble(node))?;
        Some(first.start_byte()..item.end_byte())
    }

    /// Lists the file's tests: the calls with a title, and the functions that are named or marked as tests.
    pub fn tests(&self) -> Vec<&Part> {
        let marked = Vec::from_iter(
            self.parts(PartKind::Attribute, &self.all())
                .filter(|mark| self.at(&mark.head).split('(').next().is_some_and(|name| name.ends_with("test")))
                .filter_map(|mark| self.item_below(mark)),
        );
        let is_a_test = |function: &&Part| match self.language {
            Language::Python => {
                self.name_of(function).starts_with("test") && !self.decorators_of(function).contains("fixture")
            }
            Language::Go => self.name_of(function).starts_with("Test") && self.name_of(function) != "TestMain",
            _ => marked.iter().any(|item| item.end == function.whole.end),
        };
        self.parts(PartKind::Test, &self.all())
            .chain(self.parts(PartKind::Function, &self.all()).filter(is_a_test))
            .collect()
    }

    /// Returns the text above the part, from the first `@` or `#` after the nearest blank line.
    pub fn decorators_of(&self, part: &Part) -> &str {
        let above = &self.text[..part.whole.start];
        let block = &above[above.rfind("\n\n").unwrap_or(0)..];
        block.find(['@', '#']).map_or("", |start| &block[start..])
    }

    /// Returns the number and the trimmed text of the line that holds the offset.
    pub fn line_at(&self, offset: usize) -> (usize, &str) {
        let start = self.text[..offset].rfind('\n').map_or(0, |end| end + 1);
        (self.text[..offset].matches('\n').count() + 1, self.text[start..].lines().next().unwrap_or_default().trim())
    }
}
