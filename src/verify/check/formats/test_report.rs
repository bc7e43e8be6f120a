//! Reads the tests in a JUnit XML report. If its totals and its test cases disagree, the worse result counts.

use anyhow::Result;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::text::excerpt;
use crate::verify::check::judgement::Unmet;
use crate::verify::check::require;

#[derive(Default)]
pub struct TestReport {
    pub ran: u64,
    pub skipped: u64,
    /// The tests that failed, and each suite that reports failures but lists no failed test.
    pub failures: Vec<String>,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// The names of the suites that enclose the case, the outermost first.
    pub suites: Vec<String>,
    pub class: String,
    pub name: String,
    /// The failure's message, if the case failed.
    pub failure: Option<String>,
    pub is_skipped: bool,
}

/// An XML element whose end tag has not been read yet.
#[derive(Default)]
struct Element {
    tag: String,
    name: String,
    class: String,
    /// The failure's message, both in a failure element and in the case that holds it.
    message: String,
    text: String,
    has_failed: bool,
    is_skipped: bool,
    declared_failures: u64,
    declared_skips: u64,
    cases: u64,
    skips: u64,
    failures_before: usize,
}

impl TestReport {
    pub fn parse(text: &str) -> Result<Self> {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let (mut report, mut open) = (Self::default(), Vec::<Element>::new());
        let mut has_root = false;
        loop {
            let malformed = |at: u64, error: quick_xml::Error| {
                let line = text.bytes().take(at as usize).filter(|&byte| byte == b'\n').count() + 1;
                Unmet(format!("not valid XML: {error} at line {line}"))
            };
            match reader.read_event().map_err(|error| malformed(reader.error_position(), error))? {
                Event::Start(start) => {
                    let element = Element::of(&start).map_err(|error| malformed(reader.buffer_position(), error))?;
                    let is_suite = element.tag.starts_with("testsuite");
                    require!(is_suite || !open.is_empty(), "not a JUnit report: it holds <{}>", excerpt(&element.tag));
                    open.push(Element { failures_before: report.failures.len(), ..element });
                    has_root = true;
                }
                Event::End(_) => {
                    if let Some(element) = open.pop() {
                        if element.tag == "testcase" {
                            report.cases.push(Case {
                                suites: open
                                    .iter()
                                    .filter(|it| it.tag == "testsuite")
                                    .map(|it| it.name.clone())
                                    .collect(),
                                class: element.class.clone(),
                                name: element.name.clone(),
                                failure: element.has_failed.then(|| element.message.clone()),
                                is_skipped: element.is_skipped,
                            });
                        }
                        report.close(element, open.last_mut());
                    }
                }
                Event::Text(text) => add_text(&mut open, &String::from_utf8_lossy(&text)),
                Event::CData(text) => add_text(&mut open, &String::from_utf8_lossy(&text)),
                Event::GeneralRef(name) => {
                    let entity = format!("&{};", String::from_utf8_lossy(&name));
                    add_text(&mut open, &quick_xml::escape::unescape(&entity).unwrap_or_default());
                }
                Event::Eof => break,
                _ => {}
            }
        }
        if let Some(element) = open.last() {
            return Err(Unmet(format!("is cut off inside <{}>", excerpt(&element.tag))).into());
        }
        require!(has_root, "holds no <testsuite>");
        Ok(report)
    }

    fn close(&mut self, mut element: Element, parent: Option<&mut Element>) {
        if element.tag == "testcase" {
            (element.cases, element.skips) = (1, element.is_skipped.into());
        }
        if element.has_failed {
            self.failures.push(excerpt(&element.name));
        } else if element.declared_failures > 0 && self.failures.len() == element.failures_before {
            self.failures.push(format!("{} in {}", element.declared_failures, excerpt(&element.name)));
        }
        let skips = element.skips.max(element.declared_skips).min(element.cases);
        match parent {
            Some(parent) => {
                if element.is_a_failure() {
                    parent.has_failed = true;
                    parent.message += if element.text.trim().is_empty() { &element.message } else { &element.text };
                }
                // CTest puts the cause of a failure only in `system-out`.
                if element.tag == "system-out" && parent.has_failed {
                    parent.message += &format!("\n{}", element.text);
                }
                parent.is_skipped |= element.tag == "skipped";
                parent.cases += element.cases;
                parent.skips += skips;
            }
            None => {
                self.ran += element.cases - skips;
                self.skipped += skips;
            }
        }
    }
}

fn add_text(open: &mut [Element], text: &str) {
    open.last_mut()
        .filter(|element| element.is_a_failure() || element.tag == "system-out")
        .into_iter()
        .for_each(|it| it.text += text);
}

impl Element {
    fn is_a_failure(&self) -> bool {
        matches!(self.tag.as_str(), "failure" | "error")
    }

    fn of(start: &BytesStart) -> quick_xml::Result<Self> {
        let tag = String::from_utf8_lossy(start.local_name().as_ref()).to_lowercase();
        let mut element = Self { name: format!("<{tag}>"), tag, ..Self::default() };
        if !element.tag.starts_with("test") {
            let message = start.try_get_attribute("message").ok().flatten();
            element.message.extend(message.and_then(|it| it.normalized_value(XmlVersion::Implicit1_0).ok()));
            return Ok(element);
        }
        for attribute in start.attributes() {
            let attribute = attribute?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0)?;
            // A total that is not a number counts as 1, so that it cannot be taken for zero.
            let count = || if value.trim().is_empty() { 0 } else { value.trim().parse::<u32>().map_or(1, u64::from) };
            match attribute.key.as_ref().to_ascii_lowercase().as_slice() {
                b"name" => element.name = value.into(),
                b"classname" => element.class = value.into(),
                b"failures" | b"errors" => element.declared_failures += count(),
                b"skipped" | b"skips" | b"disabled" => element.declared_skips += count(),
                b"status" | b"result" => match value.to_lowercase().as_str() {
                    "fail" | "failed" | "failure" | "error" => element.has_failed = true,
                    "skipped" | "notrun" | "disabled" | "ignored" | "pending" => element.is_skipped = true,
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(element)
    }
}
