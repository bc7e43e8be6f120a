//! Turns styled text into what ratatui draws.

use anstream::adapter::WinconBytes;
use anstyle::Effects;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

/// Text that was styled for printing, as ratatui wants it.
pub fn styled(text: &str) -> Line<'static> {
    let span = |(printed, text): (anstyle::Style, String)| {
        let effects = [(Effects::BOLD, Modifier::BOLD), (Effects::DIMMED, Modifier::DIM)].into_iter();
        let modifiers = effects.filter(|(effect, _)| printed.get_effects().contains(*effect)).map(|it| it.1).collect();
        let fg = match printed.get_fg_color() {
            Some(anstyle::Color::Ansi(colour)) => Some(Color::Indexed(colour as u8)),
            _ => None,
        };
        Span::styled(text, Style { fg, ..Style::new().add_modifier(modifiers) })
    };
    WinconBytes::new().extract_next(text.as_bytes()).map(span).collect()
}
