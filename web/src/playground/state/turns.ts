// A turn as the chat shows it, built from live events or from a stored transcript.

import { type JsonObject, parsedOrText } from "../json";
import type { Progress, Reply } from "../transports";
import type {
  Decision,
  FileInput,
  Item,
  Message,
  Part,
  Status,
  TurnNotes,
  UiItem,
  Usage,
  Wait,
} from "../types";

export type ToolBlock = { type: "tool"; id: string; name: string; arguments: unknown; output?: unknown };
export type Block = { agent?: string } & (
  { type: "message" | "thinking"; text: string } | { type: "handoff"; target: string } | ToolBlock | UiItem
);

export interface Turn {
  /** Of the stored message, for a turn that this page did not start. */
  messageId?: string;
  responseId?: string;
  input: unknown;
  files: ChatFile[];
  blocks: Block[];
  status: Status;
  decisions: Decision[];
  /** The tools whose calls were open when the turn waited. */
  waitedFor: string[];
  wait?: Wait;
  result?: unknown;
  usage?: Usage;
  error?: string;
}

/** A file that the page shows: one that is about to be sent, or one that the server holds. */
export type ChatFile = FileInput & { url: string };

export const newTurn = (input: unknown, files: ChatFile[]): Turn => ({
  input,
  files,
  blocks: [],
  status: "in_progress",
  decisions: [],
  waitedFor: [],
});

export const toolsOf = (turn: Turn) => turn.blocks.filter((block) => block.type === "tool");

export function withItem(blocks: Block[], item: Item): Block[] {
  const agent = "agent" in item ? item.agent : undefined;
  switch (item.type) {
    case "message":
    case "thinking": {
      const text = item.content.map((part) => part.text).join("");
      const last = blocks.at(-1);
      return last?.type === item.type && last.agent === agent
        ? blocks.with(-1, { ...last, text: last.text + text })
        : [...blocks, { type: item.type, agent, text }];
    }
    case "tool_call":
      return [...blocks, { type: "tool", agent, id: item.id, name: item.name, arguments: item.arguments }];
    case "tool_result":
      return blocks.map((block) =>
        block.type === "tool" && block.id === item.callId ? { ...block, output: item.output ?? null } : block,
      );
    case "ui_event": {
      // Progress comes many times under one name, so an event replaces its like since the last other block.
      const since = blocks.findLastIndex((block) => block.type !== "ui_event");
      const at = blocks.findLastIndex((block) => block.type === "ui_event" && block.name === item.name);
      const event = { type: item.type, agent, name: item.name, value: item.value };
      return at > since ? blocks.with(at, event) : [...blocks, event];
    }
    case "agent_activity":
      return item.activity === "handoff" ? [...blocks, { type: "handoff", target: item.target! }] : blocks;
    default:
      return blocks;
  }
}

/** A completed reply has the whole turn as hooks left it, so it replaces what was streamed. */
export function withReply(turn: Turn, { status, output, result, usage, requiredAction: wait }: Reply): Turn {
  const blocks = output?.length ? output.reduce(withItem, []) : turn.blocks;
  const open = wait ? toolsOf(turn).filter((tool) => tool.output === undefined) : [];
  const waitedFor = [...turn.waitedFor, ...open.map((tool) => tool.name)];
  return { ...turn, status, blocks, result, usage, wait, waitedFor };
}

export function withProgress(turn: Turn, progress: Progress): Turn {
  switch (progress.type) {
    case "started":
      return { ...turn, responseId: progress.responseId ?? turn.responseId, wait: undefined };
    case "item":
      return { ...turn, blocks: withItem(turn.blocks, progress.item) };
    case "resumed":
      return { ...turn, blocks: progress.output.reduce(withItem, []) };
    case "ended":
      return withReply(turn, progress.reply);
    case "failed":
      return { ...turn, status: "failed", error: progress.error, wait: undefined };
  }
}

/** A stored session's turns. If the last is open, it is `in_progress` until it has been rejoined. */
export function storedTurns(messages: Message[], notes: TurnNotes[]) {
  const byMessage = new Map(notes.map((each) => [each.messageId, each]));
  const open = notes.find(({ status }) => status === "in_progress" || status === "requires_action");
  const turns = turnsOf(messages).map((turn) => {
    const { responseId = turn.responseId, decisions = [], result } = byMessage.get(turn.messageId!) ?? {};
    return { ...turn, responseId, decisions, result: result ?? undefined } as Turn;
  });
  if (!open) return turns;
  // The transcript gets the user's message only once hooks have passed it.
  const last = turns.at(-1);
  const isStored = last?.responseId ? last.responseId === open.responseId : messages.at(-1)?.role === "user";
  const turn = isStored ? turns.pop()! : newTurn(open.input, []);
  return [...turns, { ...turn, responseId: open.responseId, status: "in_progress" } as Turn];
}

function turnsOf(messages: Message[]) {
  const turns: Turn[] = [];
  for (const message of messages) {
    if (message.role === "user" || !turns.length) {
      const { input, files } = sentIn(message);
      turns.push({ ...newTurn(input, files), messageId: message.id, status: "completed" });
    }
    const turn = turns.at(-1)!;
    turn.blocks = itemsOf(message).reduce(withItem, turn.blocks);
    const { status, responseId, errorId } = message.metadata;
    if (status)
      Object.assign(turn, { status, responseId, error: errorId && `${message.content} (${errorId})` });
  }
  return turns;
}

export function sentIn({ role, content }: Message) {
  if (role !== "user") return { input: "", files: [] };
  if (!Array.isArray(content)) return { input: content ?? "", files: [] };
  const parts = content as Part[];
  const said = parts.find((part) => part.type === "text" || part.type === "data");
  const files = parts.filter((part): part is ChatFile => "url" in part);
  return { input: said?.type === "data" ? said.data : (said?.text ?? ""), files };
}

function itemsOf({ role, content, metadata: { agent, callId, name, toolCalls = [] } }: Message): Item[] {
  if (role === "tool") return [{ type: "tool_result", callId: callId!, name: name!, output: content }];
  if (role !== "assistant") return [];
  const text = typeof content === "string" ? content : JSON.stringify(content);
  const calls = toolCalls.map((call): Item => ({
    type: "tool_call",
    agent,
    ...call,
    arguments: parsedOrText(call.arguments) as JsonObject,
  }));
  return content === null
    ? calls
    : [{ type: "message", agent, content: [{ type: "output_text", text }] }, ...calls];
}
