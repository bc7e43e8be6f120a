//! Which of the client's tools can write files, and where.

use crate::clients::hooks::WriteScope;
use crate::clients::payload::Payload;

/// A tool that is not listed, such as an MCP server's, may write. A subagent's calls fire hooks of their own.
const WRITE_NOTHING: &str = "Agent AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode \
    ExitPlanMode Glob Grep KillShell LS LSP ListMcpResourcesTool Read ReadMcpResourceTool ScheduleWakeup SendMessage \
    Skill StructuredOutput Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch \
    WebFetch WebSearch Workflow";

/// What its tool can write. None for one that only reads.
pub fn write_scope<'a>(payload: &Payload<'a>) -> Option<WriteScope<'a>> {
    let editors =
        [("Edit", "file_path"), ("MultiEdit", "file_path"), ("Write", "file_path"), ("NotebookEdit", "notebook_path")];
    WriteScope::of(payload, &editors, WRITE_NOTHING)
}

pub fn leaves_a_shell_running(payload: &Payload) -> bool {
    payload.text("tool_name").is_some_and(|tool| tool == "Bash") && payload.tool_flag("run_in_background")
}
