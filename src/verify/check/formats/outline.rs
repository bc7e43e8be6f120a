//! What a Markdown page holds: front matter, the targets that it cites, and the anchors that it offers.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde_json::Value;

use super::document::Format;
use super::text::read_text;
use crate::core::words::pattern;

static NOT_IN_SLUG: LazyLock<Regex> = LazyLock::new(|| pattern(r"[^\w\- ]"));
static HEADING_ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\s*#([\w\-]+)\s*\}\s*$"));
static COMMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?s)<!--.*?-->"));
static HTML_ATTRIBUTE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?is)<!--.*?-->|\s(href|src|id|name)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))"#));

#[derive(Default)]
pub struct Outline {
    /// The front matter's format and text.
    /// The opening fence is a blank line, so a parser's line numbers are the page's.
    front_matter: Option<(Format, String)>,
    pub has_body: bool,
    /// The targets of the page's links and images, each with its line number.
    pub targets: Vec<(usize, String)>,
    pub undefined_references: Vec<(usize, String)>,
    /// The anchors that the page offers, in lower case.
    pub anchors: HashSet<String>,
    headings: HashMap<String, usize>,
}

impl Outline {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::of(&read_text(path)?))
    }

    pub fn of(text: &str) -> Self {
        let (front_matter, start) = split_front_matter(text).unzip();
        let (start, mut outline) = (start.unwrap_or(0), Self { front_matter, ..Self::default() });
        let body = &text[start..];
        let breaks: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        let line_at = |offset: usize| breaks.partition_point(|&at| at < start + offset) + 1;

        let mut undefined = Vec::new();
        let note_undefined = |link: BrokenLink| {
            // `[word]`, `[1][2]` and `rows[0][1]` are prose, and not broken links.
            let is_index = body[..link.span.start].ends_with(|it: char| it.is_alphanumeric() || "_])".contains(it));
            let is_citation = body[link.span.clone()].chars().all(|it| it.is_ascii_digit() || "[]".contains(it));
            if link.link_type != LinkType::Shortcut && !is_index && !is_citation {
                undefined.push((line_at(link.span.start), link.reference.to_string()));
            }
            None
        };
        let options =
            Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_TASKLISTS | Options::ENABLE_MATH;
        let mut heading: Option<String> = None;
        for (event, span) in
            Parser::new_with_broken_link_callback(body, options, Some(note_undefined)).into_offset_iter()
        {
            match event {
                Event::Start(Tag::Link { link_type: LinkType::Email, .. }) => {}
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    outline.targets.push((line_at(span.start), dest_url.into_string()));
                }
                Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                    outline.add_html(&body[span.clone()], |offset| line_at(span.start + offset));
                }
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::Text(text) | Event::Code(text) => heading.iter_mut().for_each(|it| it.push_str(&text)),
                Event::End(TagEnd::Heading(_)) => outline.add_heading(&heading.take().unwrap_or_default()),
                _ => {}
            }
        }
        undefined.dedup();
        Self { has_body: !COMMENT.replace_all(body, "").trim().is_empty(), undefined_references: undefined, ..outline }
    }

    pub fn front_matter(&self) -> Result<Option<Value>> {
        let Some((format, text)) = &self.front_matter else { return Ok(None) };
        Ok(format.parse(text).context("front matter")?.pop())
    }

    /// Adds the heading's anchor, made as GitHub makes it: a repeated anchor gets `-1`, `-2` and so on.
    fn add_heading(&mut self, heading: &str) {
        let slug = NOT_IN_SLUG.replace_all(&heading.to_lowercase(), "").replace(' ', "-");
        let repeats = self.headings.entry(slug.clone()).and_modify(|count| *count += 1).or_default();
        self.anchors.insert(if *repeats == 0 { slug } else { format!("{slug}-{repeats}") });
        self.anchors.extend(HEADING_ID.captures(heading).map(|id| id[1].to_lowercase()));
    }

    fn add_html(&mut self, html: &str, line_at: impl Fn(usize) -> usize) {
        for found in HTML_ATTRIBUTE.captures_iter(html) {
            let (Some(key), Some(value)) = (found.get(1), found.iter().skip(2).flatten().next()) else { continue };
            match key.as_str().to_lowercase().as_str() {
                "href" | "src" => self.targets.push((line_at(value.start()), value.as_str().to_owned())),
                _ => self.anchors.extend([value.as_str().to_lowercase()]),
            }
        }
    }
}

/// Returns the front matter, and the offset at which the body starts.
fn split_front_matter(text: &str) -> Option<((Format, String), usize)> {
    let mut end = 0;
    let mut lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len(), end)
    });
    let (fence, _, start) = lines.find(|(line, ..)| !line.is_empty())?;
    let format = match fence {
        "---" => Format::Yaml,
        "+++" => Format::Toml,
        _ => return None,
    };
    let (_, stop, body) = lines.find(|&(line, ..)| line == fence || line == "...")?;
    Some(((format, "\n".repeat(text[..start].lines().count()) + &text[start..stop]), body))
}

/// Returns the page with spaces in place of its code, so that each line keeps its number.
pub fn without_code(text: &str) -> Vec<u8> {
    let mut prose = text.as_bytes().to_vec();
    for (_, span) in Parser::new(text)
        .into_offset_iter()
        .filter(|(event, _)| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))))
    {
        prose[span].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    }
    prose
}
