//! Renders a report as text for a terminal, and as Markdown.

use chrono::FixedOffset;
use textwrap::core::display_width;

use super::PeriodReport;
use super::sections::{Cell, NO_SESSIONS, Section, batch_section, closing_section, files_section, passed_over_section};
use crate::core::record::dollars;
use crate::view::batch::BatchSummary;
use crate::view::text::{markdown_text, plain};
use crate::view::tone::{BOLD, DIM, paint};

impl PeriodReport {
    pub fn text(&self, zone: FixedOffset) -> String {
        let figures: Vec<_> =
            self.figures().iter().map(|it| it.tone.paint(format!("{} {}", it.value, it.name))).collect();
        let head = format!("{}\n{}", paint(BOLD, plain(&self.period(zone))), self.or_nothing(figures.join("\n")));
        [head].into_iter().chain(self.sections().map(|section| text(&section))).collect::<Vec<_>>().join("\n\n")
    }

    pub fn markdown(&self, zone: FixedOffset) -> String {
        let figures: Vec<_> =
            self.figures().iter().map(|it| format!("- **{}** {}", markdown_text(&it.value), it.name)).collect();
        let head =
            ["# donewatch report".into(), markdown_text(&self.period(zone)), self.or_nothing(figures.join("\n"))];
        head.into_iter().chain(self.sections().map(|section| markdown(&section))).collect::<Vec<_>>().join("\n\n")
    }

    fn or_nothing(&self, figures: String) -> String {
        if self.sessions.is_empty() { NO_SESSIONS.into() } else { figures }
    }

    fn sections(&self) -> impl Iterator<Item = Section> {
        self.summaries().into_iter().chain(self.session_lists())
    }
}

impl BatchSummary {
    pub fn text(&self) -> String {
        let cost = self.cost_usd.map(|usd| format!(", for {}", dollars(usd))).unwrap_or_default();
        let table = String::from_iter(
            [batch_section(self), files_section(self), closing_section(self), passed_over_section(self)]
                .iter()
                .flatten()
                .map(|section| text(section) + "\n\n"),
        );
        format!("{table}{}{cost}.", self.count())
    }
}

fn text(section: &Section) -> String {
    let headings = section.columns.iter().map(|column| paint(DIM, column.heading.to_uppercase())).collect();
    let cell = |cell: &Cell| cell.iter().map(|(tone, text)| tone.paint(plain(text))).collect::<Vec<_>>().join(", ");
    let body = section.rows.iter().map(|row| row.iter().map(cell).collect());
    let rows: Vec<Vec<String>> = [headings].into_iter().chain(body).collect();
    let widest = |index: usize| rows.iter().map(|row| display_width(&row[index])).max().unwrap_or(0);
    let widths: Vec<_> = (0..section.columns.len()).map(widest).collect();
    let line = |row: &Vec<String>| {
        let padded = row.iter().zip(&widths).zip(&section.columns).map(|((text, width), column)| {
            let padding = " ".repeat(width - display_width(text));
            if column.is_number { format!("  {padding}{text}") } else { format!("  {text}{padding}") }
        });
        padded.collect::<String>().trim_end().to_owned()
    };
    [paint(BOLD, section.title)].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n")
}

fn markdown(section: &Section) -> String {
    let line = |cells: Vec<String>| format!("\n| {} |", cells.join(" | "));
    let cell = |cell: &Cell| cell.iter().map(|(_, text)| markdown_text(text)).collect::<Vec<_>>().join(", ");
    let headings = section.columns.iter().map(|column| column.heading.into()).collect();
    let rules = section.columns.iter().map(|column| if column.is_number { "--:" } else { "---" }.into()).collect();
    let body = section.rows.iter().map(|row| row.iter().map(cell).collect());
    format!("## {}\n{}", section.title, [headings, rules].into_iter().chain(body).map(line).collect::<String>())
}
