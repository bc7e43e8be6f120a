//! Takes the terminal, draws on it only what has changed, and gives it back as it was.
//! ratatui's own cleanup leaves the cursor hidden after an abort, and panics once the terminal has gone.

use std::io::{self, IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::panic;
use std::process::{Command, Stdio};

use anstream::adapter::{WinconBytes, strip_str};
use anstream::{AutoStream, ColorChoice};
use anstyle::Effects;
use crossterm::clipboard::CopyToClipboard;
use ratatui::DefaultTerminal;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::terminal::{Clear, ClearType, EnterAlternateScreen, enable_raw_mode};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};

use crate::platform::{copy_to_clipboard, sibling};
use crate::storage::config::variable;

pub struct Terminal {
    terminal: ManuallyDrop<DefaultTerminal>,
    shown: Buffer,
    has_colour: bool,
}

fn restore() {
    let _ = ratatui::try_restore();
    let _ = execute!(io::stdout(), cursor::Show);
}

fn enter() -> io::Result<()> {
    enable_raw_mode()?;
    execute!(io::stdout(), EnterAlternateScreen, Clear(ClearType::All))
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
        }));
        let taken = Self {
            terminal: ManuallyDrop::new(DefaultTerminal::new(CrosstermBackend::new(io::stdout()))?),
            shown: Buffer::default(),
            has_colour: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
        };
        enter()?;
        Ok(taken)
    }

    /// Lends the terminal to the user's pager. Returns a remark if that failed.
    pub fn page(&mut self, text: &str) -> io::Result<Option<String>> {
        let pager = variable("PAGER").unwrap_or("less".into());
        // Only less is known to show colours.
        let has_colour = self.has_colour && pager == "less";
        let text = if has_colour { text.to_owned() } else { strip_str(text).to_string() };
        restore();
        // Without `-+F`, less could exit at once on a short text, before the user has read it.
        let less = format!("{} -R -+F", variable("LESS").unwrap_or_default().display());
        let mut child =
            Command::new("/bin/sh").arg("-c").arg(&pager).env("LESS", less).stdin(Stdio::piped()).spawn()?;
        child.stdin.take().map(|mut input| input.write_all(text.as_bytes()));
        let ending = child.wait()?;
        self.take_back()?;
        Ok((!ending.success()).then(|| format!("The pager `{}` failed: set PAGER to another", pager.display())))
    }

    /// Lends the terminal to `donewatch review`.
    pub fn review(&mut self, session: Option<String>) -> io::Result<()> {
        restore();
        Command::new(sibling("donewatch")?).arg("review").args(session).status()?;
        print!("Press Enter to go back to the list. ");
        io::stdout().flush()?;
        io::stdin().read_line(&mut String::new())?;
        self.take_back()
    }

    fn take_back(&mut self) -> io::Result<()> {
        enter()?;
        self.terminal = ManuallyDrop::new(DefaultTerminal::new(CrosstermBackend::new(io::stdout()))?);
        self.shown = Buffer::default();
        Ok(())
    }

    /// Copies the text to the clipboard, and returns a remark for the user.
    /// It also asks the terminal to copy, which works over ssh.
    pub fn copy(&self, text: &str) -> io::Result<String> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
        let doubt = if copy_to_clipboard(text) { "" } else { ", if the terminal allows that" };
        Ok(format!("The failure is copied{doubt}: press t, and paste it"))
    }

    /// Whether the terminal is still connected. After a hangup, stdout is not recognised as a terminal.
    pub fn is_there(&self) -> bool {
        io::stdout().is_terminal()
    }

    pub fn show(&mut self, draw: impl FnOnce(Rect, &mut Buffer)) -> io::Result<()> {
        let area = Rect::from(self.terminal.size()?);
        let mut buffer = Buffer::empty(area);
        draw(area, &mut buffer);
        if !self.has_colour {
            buffer.set_style(area, Style::new().fg(Color::Reset));
        }
        if buffer != self.shown {
            self.terminal.draw(|frame| {
                // The terminal may have been resized since its size was read above.
                if frame.area() == area {
                    frame.buffer_mut().clone_from(&buffer);
                    self.shown = buffer;
                }
            })?;
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        restore();
    }
}

/// Converts text with ANSI styles to a ratatui line.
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
