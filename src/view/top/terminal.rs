//! Takes the terminal, draws on it only what has changed, and gives it back as it was.
//! ratatui's own way back leaves the cursor hidden after an abort, and panics once the terminal has gone.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::panic;

use anstream::{AutoStream, ColorChoice};
use ratatui::DefaultTerminal;
use ratatui::backend::CrosstermBackend;
use ratatui::buffer::Buffer;
use ratatui::crossterm::terminal::{EnterAlternateScreen, enable_raw_mode};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

pub struct Terminal {
    terminal: ManuallyDrop<DefaultTerminal>,
    shown: Buffer,
    has_colour: bool,
}

fn restore() {
    let _ = ratatui::try_restore();
    let _ = execute!(io::stdout(), cursor::Show);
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
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen)?;
        Ok(taken)
    }

    /// A terminal that has hung up answers no question about itself.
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
                // The size can have changed again since it was asked for.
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
