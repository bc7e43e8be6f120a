//! One launch of the client, watched until it exits or must be ended.

use std::cell::RefCell;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::supervisor::Supervisor;
use crate::clients::{CHECKOUT_VARIABLE, Conversation, TurnEnd, WORKTREE_VARIABLE};
use crate::core::record::{
    Body, Consumption, Envelope, ErrorClass, Event, Halt, Intervention, Millis, Presence, Signal, Stamp, UsageLimit,
};
use crate::core::state::{Reason, State};
use crate::observe::sessions::SessionView;
use crate::platform::{Ending, Job, RUN_VARIABLE, Stream, Tail, top_of};
use crate::view::plain;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// However short the lease, the client has this long to start.
const STARTUP: Millis = 30_000;

/// A client is ended only after it has been stalled, or has stayed on after its work, for this long.
const RECHECK: Millis = 1_000;

struct Attempt<'a, 'b> {
    run: &'a mut Supervisor<'b>,
    conversation: Conversation,
    /// How many prompts the session had before this one.
    prompts: u32,
    began: Stamp,
    looked: Instant,
    resting_since: Option<Stamp>,
    fault: Option<anyhow::Error>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the client no longer has this conversation. A new session would not check the work so far, so review that first"
)]
pub struct LostConversation;

impl Supervisor<'_> {
    pub(super) fn attempt(&mut self, prompt: &str) -> Result<Conversation> {
        let (client, launch) = (self.context.client, &self.launch);
        let (program, title) = (launch.command.program.display().to_string(), client.facts().title);
        let mut command = Command::new(client.launcher().program(launch)?);
        command
            .current_dir(&launch.folder)
            .env("PWD", &launch.folder)
            .env(RUN_VARIABLE, launch.tag(client.facts()))
            .env("DONEWATCH_HOME", self.store().root());
        if let Some(checkout) = self.context.checkout {
            command.env(WORKTREE_VARIABLE, top_of(&launch.folder)).env(CHECKOUT_VARIABLE, checkout);
        }
        client.launcher().add_arguments(&mut command, launch, self.store())?;
        let SessionView { session, at: began, .. } = self.read()?;
        let attempt = RefCell::new(Attempt {
            run: self,
            conversation: Conversation::default(),
            prompts: session.counts.prompts(),
            began,
            looked: Instant::now(),
            resting_since: None,
            fault: None,
        });
        let is_cancelled = &|| attempt.borrow_mut().must_end();
        // On standard input, the prompt cannot be taken for a flag and has no length limit.
        let job = Job { input: prompt.into(), is_cancelled, ..Job::new(command, Duration::MAX) };
        let mut complaints = Tail::default();
        let ran = job.run(&mut |stream, chunk| match stream {
            Stream::Out => {
                attempt.borrow_mut().conversation.push(chunk, |it, line| client.launcher().read_line(it, line))
            }
            Stream::Err => complaints.push(chunk),
        });
        let (ending, _) =
            ran.with_context(|| format!("cannot start `{program}`: install {title}, or name it with --client"))?;
        attempt.into_inner().finish(ending, &complaints.text())
    }
}

impl Attempt<'_, '_> {
    fn must_end(&mut self) -> bool {
        self.inspect().unwrap_or_else(|fault| {
            self.fault = Some(fault);
            true
        })
    }

    fn inspect(&mut self) -> Result<bool> {
        if self.run.halt_at_cutoff()? {
            return Ok(true);
        }
        if self.conversation.has_reply {
            self.run.pause.lift()?;
        }
        if self.looked.elapsed() < LOOK_EVERY {
            return Ok(false);
        }
        self.looked = Instant::now();
        let view = self.run.read()?;
        let SessionView { session, status, at, .. } = &view;
        let (policy, leases) = (session.policy(), self.run.context.reader.leases);
        if session.counts.prompts() == self.prompts {
            // The prompt's hook runs before the model is asked, so a reply with no prompt in the journal is work that
            // donewatch cannot follow.
            let patience = policy.lease.unwrap_or(leases.turn).max(STARTUP);
            return Ok(self.conversation.has_reply || at.awake_since(self.began) > patience);
        }
        self.run.context.progress.show(&view);
        let patience = match status.state {
            State::Stalled => Some(RECHECK),
            _ if status.is_still_going() || self.conversation.turn_end.is_none() => None,
            // The client is about to exit, and its exit code may tell the class of the error.
            _ if self.conversation.turn_end == Some(TurnEnd::ApiError(ErrorClass::Unknown))
                && status.state != State::Failed =>
            {
                Some(STARTUP)
            }
            // The client may be staying for background work, and after an API error there is no Stop to list that work.
            State::Failed if !policy.ignores_background => Some(policy.background_lease.unwrap_or(leases.background)),
            _ => Some(RECHECK),
        };
        self.resting_since = patience.and(self.resting_since.or(Some(*at)));
        if patience.zip(self.resting_since).is_none_or(|(patience, since)| at.awake_since(since) < patience) {
            return Ok(false);
        }
        match status.reason {
            Some(Reason::Silent) => self.run.intervene(Intervention::Halt(Halt::Silent))?,
            Some(Reason::Tool) => self.run.intervene(Intervention::Halt(Halt::Tool))?,
            Some(Reason::Background) => self.run.intervene(Intervention::Halt(Halt::Background))?,
            _ => {}
        }
        Ok(true)
    }

    /// Journals what the client's exit and output show, where no hook has reported it.
    fn finish(self, ending: Ending, complaints: &str) -> Result<Conversation> {
        let Self { run, mut conversation, prompts, fault, .. } = self;
        let facts = run.context.client.facts();
        // The client's last line may lack its newline.
        conversation.push(b"\n", |it, line| run.context.client.launcher().read_line(it, line));
        fault.map_or(Ok(()), Err)?;
        if let Ending::Exited(code) = ending {
            run.context.client.launcher().read_exit(&mut conversation, code);
        }
        if !conversation.consumed.is_empty() {
            let (mut added, signal, meter) = (conversation.consumed.clone(), Signal::Result, run.read()?.session.meter);
            // A client that was killed may not have saved its totals, and then counts from zero again.
            for (measure, amount) in added.iter_mut().filter(|_| conversation.is_cumulative) {
                *amount = amount.checked_sub(meter.by_results(*measure)).unwrap_or(*amount);
            }
            let usage = Consumption { signal, added, last_request: None, samples: Vec::new(), series: Vec::new() };
            run.store().append(run.journal_reader.id, Body::Usage(usage))?;
        }
        let SessionView { id, session, status, at, .. } =
            run.context.reader.read_and_record(&mut run.journal_reader)?;
        if session.counts.prompts() == prompts && !run.is_cut_off {
            match ending {
                Ending::Exited(code @ 1..) if !conversation.has_reply => {
                    let words = conversation.last_words.as_deref().unwrap_or(complaints);
                    ensure!(!run.context.client.launcher().has_lost_the_conversation(words), LostConversation);
                    bail!("the client exited {code} before it took the prompt: {}", plain(words))
                }
                _ if !facts.run_brings_hooks => {
                    bail!(
                        "the client sent no event for the prompt, so donewatch cannot follow the work: run `donewatch doctor`"
                    )
                }
                _ => bail!(
                    "the client sent no event for the prompt, so donewatch cannot follow the work: \
                     see whether the client's settings have `disableAllHooks` or `allowManagedHooksOnly`"
                ),
            }
        }
        match conversation.turn_end {
            _ if matches!(status.reason, Some(Reason::Api(_))) => {}
            // Under `-p` the client may kill its StopFailure hook.
            Some(TurnEnd::ApiError(class)) => {
                let limit = conversation.resets_at.map(|at| UsageLimit { resets_at: Some(at) });
                let limit = limit.filter(|_| class == ErrorClass::RateLimit);
                let failure =
                    Envelope { error: Some(class), limit, unattended: true, ..Envelope::bare(Event::StopFailure) };
                run.store().append(id, Body::Event(failure))?;
            }
            Some(TurnEnd::CutShort) if ending != Ending::Cancelled => run.intervene(Intervention::Halt(Halt::Limit))?,
            _ => {}
        }
        if session.is_open() {
            run.store().append(id, Body::Presence(Presence { alive: false, since: at, ..Presence::default() }))?;
        }
        if conversation.has_reply {
            run.pause.lift()?;
        }
        Ok(conversation)
    }
}
