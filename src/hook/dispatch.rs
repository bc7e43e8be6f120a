//! Decides what an event asks of `donewatch`. It reads and writes nothing itself.

use super::request::RequestKind;
use crate::core::record::{Envelope, Event, Prompt, StartSource};
use crate::storage::journal::Flag;
use crate::verify::contract::TaskRef;

/// What the decision may need to know. Most events need none of it, so each answer is looked up only on demand.
pub trait Surroundings {
    /// Whether a run started the session. A run has bound its session already, and that binding never changes.
    fn is_of_a_run(&self) -> bool;

    fn has_flag(&self, flag: Flag) -> bool;

    /// Whether a contract applies with no task named, as the default one does.
    fn has_standing_contract(&self) -> bool;

    /// Whether the user has approved a contract of some package in the repository.
    fn has_packages_with_contracts(&self) -> bool;
    fn is_outside_any_repository(&self) -> bool;

    /// The tasks that the prompt or the skill names.
    fn named_tasks(&self, event: Event) -> Vec<TaskRef>;
}

#[derive(Default)]
pub struct Dispatch {
    pub request: Option<RequestKind>,
    pub named: Vec<TaskRef>,
    /// A binding is on its way: either the prompt names a task, or a contract applies at this Stop.
    pub binds: bool,
    /// A binding to the standing contract may be on its way.
    pub implies_task: bool,
    /// The repositories below the session's folder may have contracts that nothing has checked.
    pub looks_below: bool,
}

pub fn dispatch(envelope: &Envelope, around: &impl Surroundings) -> Dispatch {
    let ask = |kind| Dispatch { request: Some(kind), ..Dispatch::default() };
    let (may_bind, is_bound) = (!around.is_of_a_run(), || around.has_flag(Flag::Bound));
    match envelope.event {
        Event::SubagentStop if envelope.counts_agents && is_bound() => ask(RequestKind::Verify),
        _ if envelope.agent.is_some() => Dispatch::default(),
        Event::UserPromptSubmit if may_bind && envelope.prompt != Some(Prompt::TaskNotification) => {
            let named = around.named_tasks(envelope.event);
            let binds = named.iter().any(|task| task.markup.can_bind());
            let implies_task = !binds && around.has_standing_contract();
            let request = (!named.is_empty() || implies_task || is_bound()).then_some(RequestKind::Prompt);
            Dispatch { request, named, binds, implies_task, looks_below: false }
        }
        Event::PreToolUse if may_bind => {
            let named = around.named_tasks(envelope.event);
            Dispatch { request: (!named.is_empty()).then_some(RequestKind::Skill), named, ..Dispatch::default() }
        }
        Event::SessionStart if matches!(envelope.source, Some(StartSource::Fork | StartSource::Clear)) => {
            ask(RequestKind::Continue)
        }
        Event::Stop if !envelope.planning && is_bound() && around.has_flag(Flag::Gate) => ask(RequestKind::Stop),
        Event::Stop | Event::SessionEnd if is_bound() => ask(RequestKind::Verify),
        Event::Stop if may_bind && around.has_standing_contract() => Dispatch { binds: true, ..ask(RequestKind::Stop) },
        Event::Stop if may_bind && around.has_packages_with_contracts() => ask(RequestKind::Stop),
        Event::Stop if around.is_outside_any_repository() => Dispatch { looks_below: true, ..Dispatch::default() },
        // The verifier checks whether the files are still those of the last pass.
        Event::Stop if around.has_flag(Flag::Passed) => ask(RequestKind::Verify),
        _ => Dispatch::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A text stands in for the surroundings: each word turns on one fact, and the text is also the prompt.
    impl Surroundings for &str {
        fn is_of_a_run(&self) -> bool {
            self.contains("run")
        }

        fn has_flag(&self, flag: Flag) -> bool {
            self.contains(&flag.to_string())
        }

        fn has_standing_contract(&self) -> bool {
            self.contains("standing")
        }

        fn has_packages_with_contracts(&self) -> bool {
            self.contains("packages")
        }

        fn is_outside_any_repository(&self) -> bool {
            self.contains("outside")
        }

        fn named_tasks(&self, _: Event) -> Vec<TaskRef> {
            TaskRef::all_in(self)
        }
    }

    #[test]
    fn each_event_asks_for_what_its_surroundings_call_for() {
        for (event, around, request, binds) in [
            (Event::UserPromptSubmit, "", None, false),
            (Event::UserPromptSubmit, "done:fix", Some(RequestKind::Prompt), true),
            (Event::UserPromptSubmit, "run done:fix", None, false),
            (Event::UserPromptSubmit, "standing", Some(RequestKind::Prompt), false),
            (Event::UserPromptSubmit, "bound", Some(RequestKind::Prompt), false),
            (Event::PreToolUse, "bound standing", None, false),
            (Event::PreToolUse, "done:fix", Some(RequestKind::Skill), false),
            (Event::Stop, "", None, false),
            (Event::Stop, "bound", Some(RequestKind::Verify), false),
            (Event::Stop, "bound gate", Some(RequestKind::Stop), false),
            (Event::Stop, "standing", Some(RequestKind::Stop), true),
            (Event::Stop, "run standing", None, false),
            (Event::Stop, "passed", Some(RequestKind::Verify), false),
            (Event::Stop, "passed outside", None, false),
            (Event::SessionEnd, "bound gate", Some(RequestKind::Verify), false),
        ] {
            let found = dispatch(&Envelope::bare(event), &around);
            assert_eq!((found.request, found.binds), (request, binds), "{event} {around}");
        }
    }
}
