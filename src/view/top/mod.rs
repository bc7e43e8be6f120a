//! The live view. The main thread only draws.
//! Reading sessions, keys, signals and slow actions each have their own thread, which sends it updates.

mod actions;
mod app;
mod feed;
mod list;
mod screen;
mod terminal;
mod update;

#[cfg(test)]
mod tests;

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use app::{App, AppCommand};
use ratatui::crossterm::event::{self, Event};
pub use screen::KEYS;
use terminal::Terminal;
use update::Update;

use super::checks::styled_diff;
use crate::observe::sessions::SessionReader;
use crate::platform::{local_zone, now, signals};

/// The longest time between two redraws. It is one second because ages are shown in seconds.
const TICK: Duration = Duration::from_secs(1);

pub fn top(reader: SessionReader, hosts: Vec<String>, remark: Option<String>) -> Result<()> {
    let (sender, inbox) = mpsc::channel();
    let mut next_request = signals::requests_to_quit()?;
    let mut terminal = Terminal::take()?;
    relay(&sender, move || next_request().map(|()| Update::Quit));
    let mut last_input: Option<Receiver<()>> = None;
    relay(&sender, move || {
        let (handled, is_handled) = mpsc::channel();
        last_input.replace(is_handled).map(|it| it.recv());
        event::read().ok().map(|event| Update::Input(event, handled))
    });
    feed::start(reader, sender.clone());
    hosts.into_iter().for_each(|host| feed::start_for_host(host, sender.clone()));
    let (mut app, panes) = (App::new(local_zone(), remark), feed::start_for_panes(sender.clone()));
    while terminal.is_there() {
        app.pass_time(now());
        app.pane_to_read().map(|wanted| panes.try_send(wanted));
        match terminal.show(|area, buffer| screen::draw(&mut app, area, buffer)) {
            Err(_) if !terminal.is_there() => break,
            drawn => drawn?,
        }
        for news in inbox.recv_timeout(TICK).into_iter().chain(inbox.try_iter()) {
            match news {
                Update::Sessions(listed, changed) => app.update(&listed, changed),
                Update::Pane(id, lines) => app.pane = Some((id, lines)),
                Update::Remark(text) => app.remark = Some(text),
                Update::Host(host, rows) => app.update_host(&host, rows),
                Update::Page(diff, _keys) => app.remark = terminal.page(&styled_diff(&diff, ""))?,
                Update::Copy(text) => app.remark = Some(terminal.copy(&text)?),
                Update::Input(Event::Key(key), keys) => match app.press(key) {
                    Some(AppCommand::Quit) => return Ok(()),
                    Some(AppCommand::Review(session)) => terminal.review(session)?,
                    Some(AppCommand::Act(action)) => action.start(sender.clone(), keys),
                    None => {}
                },
                Update::Input(..) => {}
                Update::Quit => return Ok(()),
            }
        }
    }
    Ok(())
}

/// Forwards the updates of a blocking source from a new thread. When the source fails, the view quits.
fn relay(sender: &Sender<Update>, mut source: impl FnMut() -> Option<Update> + Send + 'static) {
    let sender = sender.clone();
    thread::spawn(move || {
        while source().is_some_and(|news| sender.send(news).is_ok()) {}
        let _ = sender.send(Update::Quit);
    });
}
