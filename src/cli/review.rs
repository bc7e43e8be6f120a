//! `donewatch review`: goes through the findings that wait for a person, one key for each.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::Command;

use anyhow::Result;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyModifiers};
use ratatui::crossterm::terminal::{disable_raw_mode, enable_raw_mode};

use super::exit::Exit;
use super::{accept, output, session_argument};
use crate::core::state::Reason;
use crate::core::words::pattern;
use crate::observe::sessions::{SessionReader, SessionView};
use crate::platform::{WorkTree, copy_to_clipboard, sibling};
use crate::ship::{BranchWork, stored_branch_report};
use crate::verify::check::Finding;
use crate::verify::suite::is_a_test_file;
use crate::verify::task::{Acceptances, TaskFolder, task_diff};
use crate::view::{plain, review_text};

/// Go through the agent's doubtful changes, and accept or reject each one
#[derive(clap::Args)]
#[command(
    after_help = "Outside an interactive terminal, this command only prints the findings.\n\nExample:\n  donewatch review\n  donewatch review fix-dates -- --permission-mode acceptEdits"
)]
pub struct Args {
    /// Review only this session [default: every session that needs a review, and the current branch]
    #[arg(add = session_argument::candidates())]
    session: Option<String>,
    /// Pass these arguments to the client, if sending work back has to resume the session
    #[arg(last = true, value_name = "CLIENT_ARGS")]
    client_args: Vec<OsString>,
}

/// The work of a session, or of a whole branch, with its findings.
struct Waiting {
    session: Option<SessionView>,
    tree: WorkTree,
    title: String,
    findings: Vec<Finding>,
}

enum Choice {
    Accept,
    SendBack,
    Skip,
    Quit,
}

pub fn run(args: Args) -> Result<Exit> {
    let (reader, is_attended) = (SessionReader::locate()?, io::stdin().is_terminal() && io::stdout().is_terminal());
    is_attended.then(|| accept::require_a_person("review")).transpose()?;
    let all = waiting(&reader, args.session.as_deref())?;
    let (count, mut number) = (all.iter().map(|work| work.findings.len()).sum::<usize>(), 0);
    if count == 0 {
        output::print("No session has a finding to review.")?;
    }
    let (mut accepted, mut has_quit) = (BTreeSet::new(), false);
    for Waiting { session, tree, title, findings } in &all {
        let (mut code, mut remarks) = (code_of(&reader, session.as_ref()).unwrap_or_default(), Vec::new());
        let more =
            session.as_ref().map_or("git diff".into(), |view| format!("donewatch show {} --diff", view.id.short()));
        for finding in findings {
            number += 1;
            if has_quit || accepted.contains(&(&tree.repository, &finding.id)) {
                continue;
            }
            output::print(review_text(
                &format!("Finding {number} of {count}, in {title}"),
                finding,
                &std::mem::take(&mut code),
                &more,
            ))?;
            match if is_attended {
                choose(session.as_ref().is_some_and(SessionView::can_be_resumed))?
            } else {
                Choice::Skip
            } {
                Choice::Accept => {
                    Acceptances::of(&reader.store, tree).remember(finding, "")?;
                    accepted.insert((&tree.repository, &finding.id));
                    output::print("Accepted. You will not be asked about this finding again unless it changes.")?;
                }
                Choice::SendBack => remarks.push(remark_on(finding, &output::ask("What should the agent do?")?)),
                Choice::Skip => {}
                Choice::Quit => has_quit = true,
            }
        }
        if let Some(view) = session.as_ref().filter(|_| !remarks.is_empty()) {
            send_back(&reader, view, &remarks.join(" "), &args.client_args)?;
        }
    }
    if !is_attended {
        (count > 0).then(|| {
            output::remark("To accept a finding or send it back, run `donewatch review` in an interactive terminal.")
        });
        return Ok(Exit::SUCCESS);
    }
    let settled = reader.apply_acceptances()?;
    accept::tell_the_watcher(&reader, &settled)?;
    accept::deliver(&reader, &settled, None)
}

fn waiting(reader: &SessionReader, name: Option<&str>) -> Result<Vec<Waiting>> {
    let mut views =
        name.map_or_else(|| Ok(reader.current()?), |name| anyhow::Ok(reader.labelled(&[reader.find(name)?])?))?;
    views.retain(|view| {
        view.status.reason == Some(Reason::NeedsReview)
            && (name.is_some() || view.session.is_open() || !view.is_acknowledged())
    });
    let of_session = |view: SessionView| {
        let folder = TaskFolder::of(&reader.store, view.id);
        let (tree, mut report) = (folder.latest_task()?.tree(), folder.report(view.session.verdict()?)?);
        Acceptances::of(&reader.store, &tree).apply_to(&mut report);
        Some(Waiting {
            title: format!(
                "session {}{}",
                view.id.short(),
                view.names.branch.as_ref().map(|branch| format!(", on the branch {branch}")).unwrap_or_default()
            ),
            session: Some(view),
            tree,
            findings: report.reviews().cloned().collect(),
        })
    };
    let (mut all, tree) = (Vec::from_iter(views.into_iter().filter_map(of_session)), WorkTree::current()?);
    if let Some(report) = stored_branch_report(&reader.store, &tree).filter(|_| name.is_none()) {
        let is_new =
            |finding: &&Finding| all.iter().flat_map(|work| &work.findings).all(|other| other.id != finding.id);
        let findings = report.reviews().filter(is_new).cloned().collect();
        all.push(Waiting { session: None, tree, title: "the current branch".into(), findings });
    }
    Ok(all)
}

fn code_of(reader: &SessionReader, session: Option<&SessionView>) -> Result<String> {
    match session {
        Some(view) => task_diff(&TaskFolder::of(&reader.store, view.id), |path| !is_a_test_file(path)),
        None => BranchWork::named(reader, None)?.diff(reader, |path| !is_a_test_file(path)),
    }
}

fn choose(has_an_agent: bool) -> Result<Choice> {
    enable_raw_mode()?;
    let choice = (|| {
        output::print(format_args!(
            "[a] accept  {}[s] decide later  [q] quit\r",
            if has_an_agent { "[b] send back  " } else { "" }
        ))?;
        loop {
            let Event::Key(KeyEvent { code, modifiers, .. }) = event::read()? else { continue };
            return Ok(match code {
                _ if modifiers.contains(KeyModifiers::CONTROL) => Choice::Quit,
                KeyCode::Char('a') => Choice::Accept,
                KeyCode::Char('b') if has_an_agent => Choice::SendBack,
                KeyCode::Char('s') => Choice::Skip,
                KeyCode::Char('q') | KeyCode::Esc => Choice::Quit,
                _ => continue,
            });
        }
    })();
    disable_raw_mode()?;
    choice
}

/// Words the reply that rejects a finding. The agent chose the names in the finding, so any `done:` there loses its
/// colon, or it would select a contract in the person's prompt.
fn remark_on(finding: &Finding, wish: &str) -> String {
    let finding = pattern("(?i)(done ?):").replace_all(&finding.message, "$1 ");
    format!("I do not accept this ({finding}). {wish}").trim().into()
}

fn send_back(reader: &SessionReader, view: &SessionView, text: &str, client_args: &[OsString]) -> Result<()> {
    let id = view.id.short();
    if !view.session.is_open() {
        let mut nudge = Command::new(sibling("donewatch")?);
        output::print(format_args!("Resuming session {id} with your reply."))?;
        nudge.args(["nudge", &view.id.to_string(), text, "--"]).args(client_args).status()?;
    } else if reader.type_into(view.id, text) {
        output::print(format_args!("Typed your reply into session {id}."))?;
    } else {
        let is_copied = if copy_to_clipboard(text) { ". It is on the clipboard" } else { "" };
        output::print(format_args!("Paste this into session {id}{is_copied}:\n{}", plain(text)))?;
    }
    Ok(())
}
