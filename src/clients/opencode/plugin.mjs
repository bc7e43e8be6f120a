// Written by `donewatch install`. It passes OpenCode's events to donewatch-hook, and does what that answers.
import { execFile } from "node:child_process";

const COMMAND = "exec donewatch-hook --client opencode";
const EVENTS = /^(session\.(created|status|idle|error)|(permission|question)\.)/;

/** @typedef {{lead?: string, last: Promise<{reason?: string, systemMessage?: string}>}} Session */

/** @type {import("@opencode-ai/plugin").Plugin} */
export const donewatch = async ({ client, directory }) => {
  /** @type {Map<string, Session>} */
  const sessions = new Map();

  /** A session's events reach the hook in their order. @type {(name: string, id: string, fields?: object) => Promise<string | undefined>} */
  const send = async (name, id, fields) => {
    /** @type {Session} */
    const session = sessions.get(id) ?? { last: Promise.resolve({}) };
    const payload = JSON.stringify({ hook_event_name: name, session_id: id, lead: session.lead, cwd: directory, ...fields });
    sessions.set(id, session);
    session.last = session.last.then(() => run(payload)).then(JSON.parse).catch(() => ({}));
    const { reason, systemMessage: message } = await session.last;
    if (message) client.tui.showToast({ body: { message, variant: "info" } });
    return reason;
  };

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : []));
      await send("chat.message", sessionID, { prompt: typed.join("\n") });
    },
    "tool.execute.before": async ({ sessionID, tool }, { args }) => {
      const refusal = await send("tool.execute.before", sessionID, { tool_name: tool, tool_input: args });
      if (refusal) throw new Error(refusal);
    },
    "tool.execute.after": async ({ sessionID, tool, args }) => {
      await send("tool.execute.after", sessionID, { tool_name: tool, tool_input: args });
    },
    "shell.env": async ({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID;
    },
    event: async ({ event }) => {
      /** @type {{sessionID?: string, info?: {parentID?: string}}} */
      const { sessionID: id, info, ...fields } = Object(event.properties);
      if (!id || !EVENTS.test(event.type)) return;
      if (info?.parentID) sessions.set(id, { lead: sessions.get(info.parentID)?.lead ?? info.parentID, last: Promise.resolve({}) });
      const text = await send(event.type, id, fields);
      if (text) await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } });
    },
    dispose: async () => {
      await Promise.all([...sessions.keys()].map((id) => send("dispose", id)));
    },
  };
};

/** @type {(payload: string) => Promise<string>} */
const run = (payload) =>
  new Promise((resolve) => {
    const hook = execFile("/bin/sh", ["-c", COMMAND], (_, printed) => resolve(printed));
    hook.stdin?.on("error", () => {}).end(payload);
  });
