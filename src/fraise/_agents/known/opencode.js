// Fraise's memory for OpenCode. `fraise setup opencode` writes this file, and overwrites any edit.
import { execFile } from "node:child_process";

const FRAISE = {};

// The hook gives up after 5 s by itself. This is for a machine on which Python is slow to start.
const HOOK_MILLISECONDS = 15000;
const START_MILLISECONDS = 30000;

const spoken = (parts) =>
  parts
    .filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
    .map((part) => part.text)
    .join("\n\n");

// Keeps what Fraise reads of a message: its words, the paths that it edited and the user's replies.
// Tools' output and files' contents are not sent.
const outline = ({ info: { role, time }, parts }) => ({
  info: { role, time },
  parts: parts.flatMap(({ type, text, synthetic, ignored, tool, state }) => {
    if (type === "text") return { type, text, synthetic, ignored };
    if (type !== "tool") return [];
    const { filePath, patchText, questions } = state.input ?? {};
    const headers = String(patchText ?? "").match(/^\*\*\* \w+ File: .*\n/gm)?.join("");
    const input = { filePath, patchText: headers, questions };
    const error = /^(Error: )?The user rejected/.test(state.error) ? state.error : undefined;
    const metadata = { answers: state.metadata?.answers };
    return { type, tool, state: { status: state.status, input, metadata, error } };
  }),
});

export const Fraise = async ({ client, directory }) => {
  // With a copy for the user and one for the project, only the one that is loaded last acts.
  const copies = (globalThis[Symbol.for("fraise")] ??= new Map());
  const copy = {};
  copies.set(directory, copy);
  const acts = () => copies.get(directory) === copy;

  // By session: the `source` of the start that is due, or null once the brief has been given.
  const starts = new Map();
  // By session: the ids of the assistant's messages since the last prompt was answered.
  const answers = new Map();
  // By session: the slash command that is being run, as the user typed it.
  const commands = new Map();
  let capturing = Promise.resolve();

  // Gives the text to add, which is "" if there is none or anything fails.
  const hook = (session_id, hook_event_name, more) =>
    new Promise((resolve) => {
      const [program, ...args] = FRAISE.hook;
      const options = { timeout: HOOK_MILLISECONDS, killSignal: "SIGKILL", windowsHide: true };
      const child = execFile(program, args, options, (_, output) => {
        try {
          const { hookSpecificOutput, systemMessage: message } = JSON.parse(output);
          resolve(hookSpecificOutput.additionalContext ?? "");
          if (message) client.tui.showToast({ body: { message, variant: "info" } }).catch(() => {});
        } catch {
          resolve("");
        }
      });
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ session_id, hook_event_name, cwd: directory, ...more }));
    }).catch(() => "");

  // In a subagent's session the "user" is the model.
  const isUsers = async (id) => !(await client.session.get({ path: { id } })).data?.parentID;

  const prompted = async (id, { message, parts }) => {
    // The parts of a slash command hold its whole template, which the user did not write.
    const prompt = commands.get(id) ?? spoken(parts);
    commands.delete(id);
    if (!(await isUsers(id))) return;
    await capturing;
    const source = starts.has(id) ? starts.get(id) : "resume";
    starts.set(id, null);
    const brief = source && (await hook(id, "SessionStart", { source }));
    const memories = prompt && (await hook(id, "UserPromptSubmit", { prompt }));
    const text = [brief, memories].filter(Boolean).join("\n\n");
    if (!text) return;
    // Parts are ordered by id, and this one is to follow the user's.
    const partID = `${parts.at(-1)?.id ?? `prt_${message.id}`}m`;
    const place = { id: partID, sessionID: id, messageID: message.id };
    parts.push({ ...place, type: "text", text, synthetic: true });
  };

  const stopped = async (id) => {
    const ids = [...(answers.get(id) ?? [])];
    if (!answers.delete(id)) return;
    const read = (messageID) => client.session.message({ path: { id, messageID } });
    const [users, ...found] = await Promise.all([isUsers(id), ...ids.map(read)]);
    const messages = found.map(({ data }) => data).filter(Boolean);
    if (!users || !messages.length) return;
    const last = messages.at(-1);
    await hook(id, "Stop", {
      transcript: { info: { id, directory }, messages: messages.map(outline) },
      last_assistant_message: last.info.error ? "" : spoken(last.parts),
    });
  };

  return {
    config: async (config) => {
      const server = { type: "local", command: FRAISE.server };
      const { enabled = true, timeout = START_MILLISECONDS, environment } = config.mcp?.fraise ?? {};
      config.mcp = { ...config.mcp, fraise: { ...server, enabled, timeout, environment } };
    },
    "command.execute.before": async ({ sessionID, command, arguments: words }) => {
      commands.set(sessionID, `/${command} ${words ?? ""}`.trim());
    },
    // An error here would fail the user's prompt.
    "chat.message": async ({ sessionID }, output) => {
      if (acts()) await prompted(sessionID, output).catch(() => {});
    },
    event: async ({ event: { type, properties } }) => {
      const info = properties?.info;
      if (type === "message.updated" && info.role === "assistant" && !info.summary) {
        answers.set(info.sessionID, (answers.get(info.sessionID) ?? new Set()).add(info.id));
      }
      if (type === "session.error") commands.delete(properties.sessionID);
      if (type === "session.created") starts.set(info.id, "startup");
      if (type === "session.compacted") starts.set(properties.sessionID, "compact");
      if (type === "session.idle" && acts()) {
        capturing = Promise.all([capturing, stopped(properties.sessionID).catch(() => {})]);
      }
    },
    // `opencode run` ends as soon as the session is idle, and waits only for this.
    dispose: async () => {
      await capturing;
    },
  };
};
