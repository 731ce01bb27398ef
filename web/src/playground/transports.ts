// The three ways to reach the agent, each giving the same events. Aborting the signal only stops reading.

import { ApiError, bodyOf, eventsOf, OFFLINE, type Problem, request, worded } from "./api";
import { parseJson } from "./json";
import type { AgentResponse, Item, Wait } from "./types";

export type ToolName = { agent: string; tool: string };

export type Ask =
  /** With `tool`, the input is that tool's arguments. Only HTTP carries it. */
  | { type: "message"; input: unknown; tool?: ToolName }
  | { type: "decision"; wait: Wait; decision: "approve" | "deny" }
  | { type: "output"; wait: Wait; output: unknown };

/** How a request ended. If that is `in_progress`, the turn goes on without it. */
export type Reply = Pick<AgentResponse, "status"> & Partial<AgentResponse>;

export type Progress =
  | { type: "started"; responseId?: string }
  | { type: "item"; item: Item }
  | { type: "resumed"; output: Item[] }
  | { type: "ended"; reply: Reply }
  | { type: "failed"; error: string };

/** Throws if the request is refused. A turn that began and then failed ends with `failed`. */
type Transport = (sessionId: string, ask: Ask, signal: AbortSignal) => AsyncGenerator<Progress>;

interface Frame extends Problem {
  type: string;
  responseId?: string;
  agent?: string;
  delta?: string;
  error?: string;
  clientTool?: object;
  output?: unknown;
}

const CLOSE_REASONS: Record<number, string> = {
  1009: "The message is larger than server.limits allows.",
  4401: "A browser cannot send a bearer token on a socket. Sign in with a cookie, or choose another transport.",
  4403: "You may not use this agent's socket.",
};

function httpRequest(sessionId: string, ask: Ask, stream: boolean, signal: AbortSignal) {
  const send = (path: string, body: object) => request("POST", path, { ...body, stream }, signal);
  if (ask.type === "decision") return send(`/approvals/${ask.wait.id}`, { decision: ask.decision });
  if (ask.type === "output") return send(`/client-tools/${ask.wait.id}`, { output: ask.output });
  if (ask.tool) return send("/_harnest/tools/run", { ...ask.tool, arguments: ask.input, sessionId });
  return send("/responses", { input: ask.input, sessionId });
}

const json: Transport = async function* (sessionId, ask, signal) {
  try {
    const reply = await httpRequest(sessionId, ask, false, signal).then(bodyOf);
    yield { type: "started", responseId: reply.sessionId && reply.id };
    yield { type: "ended", reply };
  } catch (error) {
    if (!(error instanceof ApiError && error.responseId)) throw error;
    yield { type: "started", responseId: error.responseId };
    yield { type: "failed", error: error.message };
  }
};

const sse: Transport = async function* (sessionId, ask, signal) {
  for await (const frame of eventsOf<Frame>(await httpRequest(sessionId, ask, true, signal))) {
    yield* progressOf(frame);
  }
};

/** Replays a turn from its start, and follows it until it ends or waits, whoever started it. */
export async function* rejoin(responseId: string, signal: AbortSignal): AsyncGenerator<Progress> {
  const response = await request("GET", `/responses/${responseId}/events`, undefined, signal);
  yield { type: "resumed", output: [] };
  for await (const frame of eventsOf<Frame>(response)) yield* progressOf(frame);
}

const live: Transport = async function* (sessionId, ask, signal) {
  signal.throwIfAborted();
  const socket = new WebSocket(`${location.origin.replace(/^http/, "ws")}/live`);
  const send = (frame: object) => socket.send(JSON.stringify(frame));
  const frames = new ReadableStream<Frame | CloseEvent>({
    start(queue) {
      socket.onopen = () => send({ type: "connect", sessionId });
      socket.onmessage = ({ data }) => queue.enqueue(parseJson(data));
      socket.onclose = (closing) => queue.enqueue(closing);
    },
  }).getReader();
  signal.addEventListener("abort", () => socket.close());
  try {
    while (true) {
      const frame = (await frames.read()).value!;
      if (frame instanceof CloseEvent) throw new ApiError(CLOSE_REASONS[frame.code] ?? OFFLINE);
      if (frame.type === "session.connected") send(liveFrame(ask));
      else if (frame.type === "error" && !frame.responseId) throw new ApiError(worded(frame.error!, frame));
      else yield* progressOf(frame);
    }
  } finally {
    socket.close();
  }
};

function liveFrame(ask: Ask) {
  if (ask.type === "message") return { type: "response.create", input: ask.input };
  const { id, callId } = ask.wait;
  return ask.type === "decision"
    ? { type: "approval.decision", responseId: callId, approvalId: id, decision: ask.decision }
    : { type: "client_tool.result", requestId: id, output: ask.output };
}

function* progressOf(frame: Frame): Generator<Progress> {
  yield { type: "started", responseId: frame.responseId };
  const [, kind] = frame.type.split(".");
  if (frame.type === "error") {
    yield { type: "failed", error: worded(frame.error!, frame) };
  } else if (frame.type === "response.completed" || frame.type === "response.in_progress") {
    yield { type: "ended", reply: frame as unknown as Reply };
  } else if (frame.type === "response.resumed") {
    yield { type: "resumed", output: frame.output as Item[] };
  } else if (frame.type === "client_tool.requested") {
    // On a socket, nothing follows this one.
    const requiredAction = { ...frame.clientTool, type: "client_tool" } as Wait;
    yield { type: "ended", reply: { status: "requires_action", requiredAction } };
  } else if (frame.delta !== undefined) {
    const type = kind === "text" ? "message" : "thinking";
    const part = { type: kind === "text" ? "output_text" : "thinking_text", text: frame.delta } as const;
    yield { type: "item", item: { type, agent: frame.agent, content: [part] } };
  } else {
    yield { type: "item", item: { ...frame, type: kind } as Item };
  }
}

export const TRANSPORTS = {
  sse: { label: "Stream", hint: "Server-sent events", run: sse },
  json: { label: "JSON", hint: "One reply when the turn ends", run: json },
  live: { label: "Live", hint: "The /live WebSocket", run: live },
};
export type TransportName = keyof typeof TRANSPORTS;
