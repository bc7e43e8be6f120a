//! Which of the client's tools can write files, and where.

use std::borrow::Cow;

use super::Payload;

/// A tool that is not listed, such as an MCP server's, may write. A subagent's calls fire hooks of their own.
const WRITE_NOTHING: &str = "Agent AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode \
    ExitPlanMode Glob Grep KillShell LS LSP ListMcpResourcesTool Read ReadMcpResourceTool ScheduleWakeup SendMessage \
    Skill StructuredOutput Task TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch \
    WebFetch WebSearch Workflow";

pub enum Reach<'a> {
    File(Cow<'a, str>),
    AnyFile,
}

impl<'a> Payload<'a> {
    /// What its tool can write. None for one that only reads.
    pub fn reach(&self) -> Option<Reach<'a>> {
        let field = match &*self.text("tool_name")? {
            "Edit" | "MultiEdit" | "Write" => "file_path",
            "NotebookEdit" => "notebook_path",
            tool => return (!WRITE_NOTHING.split(' ').any(|it| it == tool)).then_some(Reach::AnyFile),
        };
        Some(self.tool_input(field).map_or(Reach::AnyFile, Reach::File))
    }

    pub fn leaves_a_shell_running(&self) -> bool {
        self.text("tool_name").is_some_and(|tool| tool == "Bash") && self.tool_flag("run_in_background")
    }
}
