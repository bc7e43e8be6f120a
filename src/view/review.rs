//! Formats one finding for a reviewer. The finding itself comes last, since a short terminal shows only the end.

use super::checks::styled_diff;
use super::text::plain;
use super::tone::{BOLD, DIM, Tone, paint};
use crate::verify::check::Finding;

const CODE_LINES: usize = 60;
const OUTPUT_LINES: usize = 12;

/// `code` is the diff of the agent's change to the code, and `more` is the command that shows all of that diff.
pub fn review_text(heading: &str, finding: &Finding, code: &str, more: &str) -> String {
    let block =
        |title: &str, text: String| if text.is_empty() { text } else { format!("{}\n{text}\n", paint(BOLD, title)) };
    let (lines, output) =
        (Vec::from_iter(code.lines()), Vec::from_iter(finding.output.iter().flat_map(|output| output.trim().lines())));
    let (shown, rest) = lines.split_at(lines.len().min(CODE_LINES));
    let cut = if rest.is_empty() {
        String::new()
    } else {
        paint(DIM, format_args!("  {} more lines are in `{more}`.\n", rest.len()))
    };
    let failure = output[output.len().saturating_sub(OUTPUT_LINES)..].iter().map(|line| format!("  {}\n", plain(line)));
    [
        format!("\n{}\n\n", paint(BOLD, format_args!("── {}", plain(heading)))),
        block("The agent's change to the code", styled_diff(&shown.join("\n"), "  ") + &cut),
        block(
            "The change that needs your review",
            finding.excerpt.as_ref().map(|excerpt| styled_diff(&excerpt.text, "  ")).unwrap_or_default(),
        ),
        block("The test's output", failure.collect()),
        format!(
            "{}\n{}",
            Tone::Doubtful.paint(format_args!("Finding: {}", plain(&finding.message))),
            paint(DIM, format_args!("The id of this finding is {}.", finding.id))
        ),
    ]
    .concat()
}
