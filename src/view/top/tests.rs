//! Tests the screen and the keys, using the seven sessions of the example recording.

use std::collections::BTreeMap;

use chrono::{Offset, Utc};
use insta::assert_snapshot;
use ratatui::buffer::Buffer;
use ratatui::crossterm::event::KeyCode;
use ratatui::layout::Rect;

use super::actions::{Action, Verb};
use super::app::{App, AppCommand};
use super::screen::draw;
use crate::core::record::Line;
use crate::core::state::{Leases, Session, fold};
use crate::observe::replay;
use crate::observe::replay::{EXAMPLE, StepReader, view_of};
use crate::storage::journal::Store;
use crate::view::detail::SessionDetail;
use crate::view::timeline::Timeline;

fn details(file: &str) -> Vec<SessionDetail> {
    let (mut reader, leases) = (StepReader::new(file.as_bytes()), Leases::default());
    let (mut sessions, mut now) = (BTreeMap::new(), None);
    while let Some(step) = reader.next_step().unwrap() {
        now = Some(step.at);
        let replay::Action::Append(records) = step.action else { continue };
        let (session, timeline) = sessions.entry(step.session).or_insert((Session::default(), Timeline::new(leases)));
        for line in records.into_iter().map(Line::Record) {
            fold::apply(session, &line);
            timeline.follow(&line, session);
        }
    }
    let store = Store::at("/nonexistent".into());
    let detail = |(name, (session, timeline))| {
        SessionDetail::new(view_of(name, session, now.unwrap(), leases), timeline, &store)
    };
    sessions.into_iter().map(detail).collect()
}

fn app_of(file: &str) -> App {
    let mut app = App::new(Utc.fix(), None);
    let details = details(file);
    app.now = details.first().map(|it| it.view.at).unwrap_or_default();
    app.update(&[], details);
    app
}

fn screen(app: &mut App, width: u16, height: u16) -> String {
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
    draw(app, buffer.area, &mut buffer);
    let line = |y| (0..width).map(|x| buffer[(x, y)].symbol()).collect::<String>().trim_end().to_owned() + "\n";
    (0..height).map(line).collect()
}

fn press(app: &mut App, keys: &str) -> Option<AppCommand> {
    let code = |key| match key {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        letter => KeyCode::Char(letter),
    };
    keys.chars().fold(None, |_, key| app.press(code(key).into()))
}

fn selected(app: &App) -> String {
    app.selected().unwrap().row.project().unwrap()
}

#[test]
fn it_fits_80_by_24() {
    assert_snapshot!(screen(&mut app_of(EXAMPLE), 80, 24));
}

#[test]
fn a_wide_terminal_has_more_columns() {
    let mut app = app_of(EXAMPLE);
    press(&mut app, "jj");
    assert_snapshot!(screen(&mut app, 140, 36));
}

#[test]
fn a_list_that_is_too_long_scrolls_and_says_so() {
    let mut app = app_of(EXAMPLE);
    press(&mut app, "G");
    assert_snapshot!(screen(&mut app, 60, 9));
}

#[test]
fn enter_gives_one_session_the_whole_screen() {
    let mut app = app_of(EXAMPLE);
    press(&mut app, "\n");
    assert_snapshot!(screen(&mut app, 80, 24));
    press(&mut app, "G");
    assert!(screen(&mut app, 80, 8).contains("a dialog opened (Bash)"), "the last line cannot be reached");
}

#[test]
fn no_size_and_no_key_makes_it_panic() {
    for mut app in [app_of(EXAMPLE), app_of("")] {
        for keys in ["", "G", "r", "\n", "G", "\x1b/世界", "\n\n", "jkatvdfA", "\x1b"] {
            press(&mut app, keys);
            for (width, height) in [(0, 0), (1, 1), (5, 30), (12, 4), (30, 15), (300, 2)] {
                assert_eq!(screen(&mut app, width, height).lines().count(), usize::from(height));
            }
        }
    }
}

#[test]
fn the_filter_narrows_the_list_and_its_letters_are_no_commands() {
    let mut app = app_of(EXAMPLE);
    assert_eq!(press(&mut app, "/STALLED q"), None);
    assert_eq!((app.visible().len(), selected(&app)), (1, "gone-quiet".into()));
    press(&mut app, "z\n");
    assert!(screen(&mut app, 80, 24).contains("No session matches"));
    press(&mut app, "\x1b");
    assert_eq!((app.visible().len(), press(&mut app, "q")), (7, Some(AppCommand::Quit)));
}

#[test]
fn the_cursor_stays_with_its_session_when_the_list_changes() {
    let mut app = app_of(EXAMPLE);
    press(&mut app, "jj");
    let (name, id) = (selected(&app), app.selected().unwrap().row.session.clone().unwrap());
    let all_but_the_first: Vec<_> = app.visible()[1..].iter().map(|it| it.detail.as_ref().unwrap().view.id).collect();
    app.update(&all_but_the_first, Vec::new());
    assert_eq!((app.cursor(), selected(&app)), (1, name));
    assert_eq!(
        press(&mut app, "a"),
        Some(AppCommand::Act(Action { verb: Verb::Acknowledge, host: None, session: id }))
    );
}

#[test]
fn a_session_with_no_contract_is_not_verified() {
    let mut app = app_of(EXAMPLE);
    assert_eq!(press(&mut app, "v"), None);
    assert!(screen(&mut app, 80, 24).ends_with("so there is nothing to check\n"));
}
