//! A line that shows what is going on. It is drawn on standard error, and only on a terminal.

use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

pub fn spinner() -> ProgressBar {
    spinner_among(&MultiProgress::new())
}

pub fn spinner_among(others: &MultiProgress) -> ProgressBar {
    let style = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}").expect("the template is valid");
    let spinner = others.add(ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear));
    if !spinner.is_hidden() {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}
