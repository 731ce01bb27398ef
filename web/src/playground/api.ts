import { signal } from "@preact/signals";
import { linesOf } from "../common/lines";
import { parseJson } from "./json";
import type { ErrorReply } from "./types";

/** In this page's memory and nowhere else: a reload forgets it. */
export const token = signal("");
export const askingForToken = signal(false);

/** How requests reach the agent. Studio, which shows the chat too, sends them through its own server. */
export const server = { fetch: (path: string, init: RequestInit) => fetch(path, init) };

export const OFFLINE = "The agent is not answering. Is harnest serve still running?";

export class ApiError extends Error {
  constructor(
    message: string,
    /** HTTP's, or 0 if there was no reply. */
    readonly status = 0,
    /** Given if a turn was accepted, and then failed. */
    readonly responseId?: string,
  ) {
    super(message);
  }
}

export type Problem = Pick<ErrorReply, "errors" | "errorId" | "retryAfter">;

function tryAgainIn(seconds: number) {
  const words = new Intl.RelativeTimeFormat("en");
  if (seconds < 90) return `Try again ${words.format(seconds, "second")}.`;
  if (seconds < 90 * 60) return `Try again ${words.format(Math.ceil(seconds / 60), "minute")}.`;
  return `Try again ${words.format(Math.ceil(seconds / 3600), "hour")}.`;
}

/** An error with the fields that it names, and the id under which the server's log has its cause. */
export function worded(detail: string, { errors = [], errorId, retryAfter }: Problem) {
  const faults = errors.filter(({ msg }) => msg !== detail).map(({ loc, msg }) => `${loc.join(".")}: ${msg}`);
  const cause = errorId ? `${detail} (${errorId})` : detail;
  return [retryAfter ? `${cause}. ${tryAgainIn(retryAfter)}` : cause, ...faults].join("\n");
}

export async function request(method: string, path: string, body?: object, signal?: AbortSignal) {
  const sent = token.peek();
  const response = await server
    .fetch(path, {
      method,
      headers: { "Content-Type": "application/json", ...(sent && { Authorization: `Bearer ${sent}` }) },
      body: body && JSON.stringify(body),
      signal,
    })
    .catch(() => {
      throw new ApiError(OFFLINE);
    });
  if (response.ok) return response;
  askingForToken.value ||= response.status === 401 && sent === token.peek();
  const problem = await response.json().catch(() => ({}));
  const given = problem.detail ?? problem.message;
  const detail = typeof given === "string" ? given : `The server answered ${response.status}`;
  throw new ApiError(worded(detail, problem), response.status, problem.responseId);
}

export const bodyOf = async (response: Response) => parseJson(await response.text());
export const get = <Answer>(path: string): Promise<Answer> => request("GET", path).then(bodyOf);
export const post = <Answer>(path: string, body: object): Promise<Answer> =>
  request("POST", path, body).then(bodyOf);

/** The items under `key` of every page, or of the first `maxPages`. */
export async function getPages<Item>(path: string, key: string, maxPages = Infinity) {
  const items: Item[] = [];
  let cursor: string | null = "";
  for (let pages = 0; cursor !== null && pages < maxPages; pages++) {
    const page: Record<string, unknown> = await get(cursor ? `${path}?cursor=${cursor}` : path);
    items.push(...(page[key] as Item[]));
    cursor = page.nextCursor as string | null;
  }
  return { items, complete: cursor === null };
}

/** Server-sent events. Harnest writes each one's JSON on a single line. */
export async function* eventsOf<Event>(response: Response): AsyncGenerator<Event> {
  for await (const line of linesOf(response)) {
    if (line.startsWith("data: ")) yield parseJson(line.slice("data: ".length)) as Event;
  }
}

export const sessionPath = (id: string) => `/sessions/${encodeURIComponent(id)}`;
