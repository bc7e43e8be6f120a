//! Codex CLI.

mod daemon;
mod facts;
mod trust;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use facts::{EVENTS, FACTS, HOOKS, THREAD_VARIABLE};
use serde_json::Value;
use walkdir::WalkDir;

use super::facts::Facts;
use super::hooks::{Caller, WriteScope, common_envelope};
use super::interface::{Client, Hooks, Installer, IsWanted, Launcher, Sessions};
use super::launch::{ClientCommand, Conversation, Launch};
use super::payload::Payload;
use super::process::{CommandLine, caller, client_pid, session_in, title_of, tool_shells};
use super::session::{Label, OpenSession, Sign};
use super::setup::{Component, InstallMessage, InstallOptions, Scope, Setup};
use crate::clients::launch::TurnEnd;
use crate::core::record::{Envelope, Event, Notice, ProcessId};
use crate::platform::{Variables, all_pids, folder_of, variables_of};
use crate::storage::journal::{Key, Store};

const WRITE_NOTHING: &str = "request_user_input spawn_agent update_plan view_image wait_agent web_search";
const HEADLESS: &[&str] = &["exec", "e"];
const UUID_LENGTH: usize = 36;

pub struct Codex;

/// Whether the process is Codex's daemon, which runs the turns and the hooks of all terminals.
fn is_the_daemon(pid: u32) -> bool {
    CommandLine::of(pid).has("--managed-daemon")
}

impl Hooks for Codex {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn folder(&self) -> Option<PathBuf> {
        facts::home()
    }

    fn envelope(&self, payload: &Payload, key: &Key) -> Option<Envelope> {
        let envelope = common_envelope(EVENTS, payload, key)?;
        Some(match envelope.event {
            Event::Stop => Envelope {
                counts_agents: true,
                ..envelope.with_shells(tool_shells(THREAD_VARIABLE, &payload.session_id()?))
            },
            Event::SubagentStop => Envelope { counts_agents: true, ..envelope },
            // This tool asks the user a question, but no event announces its dialog.
            Event::PreToolUse if payload.text("tool_name").is_some_and(|tool| tool == "request_user_input") => {
                Envelope { notice: Some(Notice::ElicitationDialog), ..envelope }
            }
            _ => envelope,
        })
    }

    /// A patch can name many files, so it counts as able to write any file, like a shell.
    fn write_scope<'a>(&self, payload: &Payload<'a>) -> Option<WriteScope<'a>> {
        WriteScope::of(payload, &[], WRITE_NOTHING)
    }

    fn leaves_a_shell_running(&self, _payload: &Payload) -> bool {
        false
    }

    fn has_sent(&self, payload: &Payload) -> bool {
        payload.has("turn_id") || payload.text("transcript_path").is_some_and(|path| path.contains("/rollout-"))
    }

    /// Under the daemon, a hook has the variables of the terminal that started the daemon.
    /// This takes those of the session's own terminal, which is known if no other terminal runs Codex in that folder.
    fn own_variables(&self, payload: &Payload) -> Option<Variables> {
        let is_of_a_tool = payload.text("tool_name").is_some();
        let daemon = client_pid().filter(|pid| !is_of_a_tool && is_the_daemon(*pid))?;
        let (cwd, hooks) = (payload.cwd().unwrap_or_default(), Variables::of_this_process());
        let is_a_terminal = |pid: &u32| {
            let line = CommandLine::of(*pid);
            line.runs(FACTS.name)
                && !line.has("app-server")
                && !line.has("--no-daemon")
                && HEADLESS.iter().all(|word| !line.has(word))
                && *pid != daemon
        };
        let there = all_pids()
            .into_iter()
            .filter(|pid| folder_of(*pid).is_some_and(|folder| folder == Path::new(&*cwd)))
            .filter(is_a_terminal);
        let is_ours = |name: &OsStr| {
            name.as_encoded_bytes().starts_with(b"DONEWATCH_")
                || ["HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "CODEX_HOME"].iter().any(|own| name == *own)
        };
        let terminals = Vec::from_iter(
            there
                .filter_map(variables_of)
                .filter(|variables| ["HOME", "CODEX_HOME"].iter().all(|name| variables.get(name) == hooks.get(name))),
        );
        let mut variables = if let [only] = &terminals[..] { only.clone().without(is_ours) } else { hooks.clone() };
        variables.0.extend(hooks.without(|name| !is_ours(name)).0);
        Some(variables.without(|name| name == "DONEWATCH_TASK"))
    }

    fn caller(&self, _payload: &Payload) -> Caller {
        let caller = caller(HEADLESS);
        Caller { is_detached: caller.pid.is_some_and(is_the_daemon), ..caller }
    }
}

impl Client for Codex {
    fn installer(&self) -> &dyn Installer {
        self
    }

    fn sessions(&self) -> &dyn Sessions {
        self
    }

    fn launcher(&self) -> &dyn Launcher {
        self
    }
}

impl Installer for Codex {
    fn install(&self, options: &InstallOptions, say: &dyn Fn(InstallMessage)) -> Result<()> {
        HOOKS.install(options, say)?;
        say(InstallMessage::Remark(format!("note: {}; {}", trust::RULE, trust::FIX)));
        Ok(())
    }

    fn uninstall(&self, scope: Scope) -> Result<String> {
        HOOKS.uninstall(scope)
    }

    fn inspect(&self, project: &Path) -> Setup {
        let (mut setup, check) = (HOOKS.inspect(project), Component(FACTS.name));
        if !setup.hooks.is_empty() {
            setup.diagnoses.push(match trust::fault(FACTS.name.as_ref(), project) {
                Ok(None) => check.ok("its hooks are approved"),
                Ok(Some(fault)) => check.broken(fault, trust::FIX),
                Err(error) => {
                    check.warning(format!("cannot tell whether its hooks are approved: {error:#}"), trust::FIX)
                }
            });
        }
        setup
    }

    fn stop_timeout(&self, project: &Path) -> Option<u64> {
        HOOKS.stop_timeout(project)
    }

    fn has_other_stop_hook(&self, project: &Path) -> bool {
        HOOKS.has_other_stop_hook(project)
    }

    fn check_ready(&self, command: &ClientCommand, folder: &Path) -> Result<()> {
        HOOKS.check_ready(command, folder)?;
        let needs_approval = !command.has_flag("--dangerously-bypass-hook-trust");
        // If Codex cannot say here whether the hooks are approved, the run finds out at the first reply.
        if let Some(Ok(Some(fault))) = needs_approval.then(|| trust::fault(&command.program, folder)) {
            bail!("{fault}: {}", trust::FIX);
        }
        Ok(())
    }
}

impl Sessions for Codex {
    /// Codex's transcripts are called `rollout-TIME-ID.jsonl`, so their names give an id but no project.
    fn labels(&self, home: &Path) -> Vec<Label> {
        let label = |name: &str| {
            let stem = name.strip_prefix("rollout-")?.split('.').next()?;
            Some(Label::in_folder(&FACTS, stem.get(stem.len().checked_sub(UUID_LENGTH)?..)?, None))
        };
        WalkDir::new(home.join("sessions"))
            .into_iter()
            .flatten()
            .filter_map(|it| label(it.file_name().to_str()?))
            .collect()
    }

    /// Codex can resume a session from any folder.
    fn can_resume(&self, client_id: &str, _folder: &Path) -> bool {
        self.folder().is_some_and(|home| self.labels(&home).iter().any(|label| label.client_id == client_id))
    }

    fn resume_command(&self, client_id: &str) -> String {
        format!("codex resume {client_id}")
    }

    fn session_of(&self, home: &Path, process: ProcessId, is_wanted: IsWanted) -> Option<OpenSession> {
        if is_the_daemon(process.pid) {
            return daemon::session(home, process, is_wanted);
        }
        // A plain title proves nothing, since the user may have turned title updates off.
        session_in(&FACTS, process, || match title_of(process, HEADLESS)? {
            title if title.starts_with(|it| ('\u{2800}'..='\u{28ff}').contains(&it)) => Some(Sign::Busy),
            title => title.contains("] Action Required").then_some(Sign::Permission),
        })
    }
}

impl Launcher for Codex {
    fn add_arguments(&self, command: &mut Command, launch: &Launch, _store: &Store) -> Result<()> {
        // The variable is removed because the hook takes it as the sign of a client that the run's agent has started.
        command.env_remove(THREAD_VARIABLE).args(["exec", "--json"]).args(&launch.command.arguments);
        command.args(launch.resumes.then(|| ["resume", launch.id_to_resume()]).into_iter().flatten()).arg("-");
        Ok(())
    }

    fn read_line(&self, conversation: &mut Conversation, line: &[u8]) {
        read_line(conversation, line)
    }
}

pub fn read_line(conversation: &mut Conversation, line: &[u8]) {
    let message: Value = serde_json::from_slice(line).unwrap_or_default();
    let item = &message["item"];
    match message["type"].as_str().unwrap_or_default() {
        "thread.started" => conversation.own_id = message["thread_id"].as_str().map(Into::into),
        // An item of type `error` is only a warning, and does not count as a reply.
        "item.started" | "item.completed" if item["type"] != "error" => {
            conversation.has_reply = true;
            if item["type"] == "agent_message" {
                conversation.last_words = item["text"].as_str().map(Into::into);
            }
        }
        "turn.completed" => {
            (conversation.turn_end, conversation.is_cumulative) = (Some(TurnEnd::Finished), true);
            conversation.note_tokens(&message["usage"], ["input_tokens", "cached_input_tokens", "output_tokens"]);
        }
        "turn.failed" => conversation.fail(message["error"]["message"].as_str().unwrap_or_default()),
        _ => {}
    }
}
