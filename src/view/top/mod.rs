//! The live view. This thread only draws: reading, keys, signals and slow actions each send it news from their own.

mod actions;
mod app;
mod feed;
mod list;
mod screen;
mod terminal;
#[cfg(test)]
mod tests;

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::Dossier;
use crate::process::{local_zone, now};
use crate::record::SessionId;
use crate::survey::Survey;
use app::{App, Order};
use terminal::Terminal;

/// Ages are shown in seconds.
const TICK: Duration = Duration::from_secs(1);

enum News {
    /// The sessions to list, and those of them that have changed.
    Sessions(Vec<SessionId>, Vec<Dossier>),
    Input(Event),
    Remark(String),
    Quit,
}

pub fn top(survey: Survey, remark: Option<String>) -> Result<()> {
    let (sender, inbox) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let mut terminal = Terminal::take()?;
    relay(&sender, move || signals.forever().next().map(|_| News::Quit));
    relay(&sender, || event::read().ok().map(News::Input));
    feed::start(survey.clone(), sender.clone());
    let mut app = App::new(local_zone(), remark);
    while terminal.is_there() {
        app.pass_time(now());
        match terminal.show(|area, buffer| screen::draw(&mut app, area, buffer)) {
            Err(_) if !terminal.is_there() => break,
            drawn => drawn?,
        }
        for news in inbox.recv_timeout(TICK).into_iter().chain(inbox.try_iter()) {
            match news {
                News::Sessions(listed, changed) => app.update(&listed, changed),
                News::Remark(text) => app.remark = Some(text),
                News::Input(Event::Key(key)) => match app.press(key) {
                    Some(Order::Quit) => return Ok(()),
                    Some(Order::Act(action)) => action.start(survey.clone(), sender.clone()),
                    None => {}
                },
                News::Input(_) => {}
                News::Quit => return Ok(()),
            }
        }
    }
    Ok(())
}

/// Passes on what a blocking source gives. When it fails, the view ends.
fn relay(sender: &Sender<News>, mut source: impl FnMut() -> Option<News> + Send + 'static) {
    let sender = sender.clone();
    thread::spawn(move || {
        while source().is_some_and(|news| sender.send(news).is_ok()) {}
        let _ = sender.send(News::Quit);
    });
}
