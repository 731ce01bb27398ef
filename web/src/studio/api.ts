import { signal } from "@preact/signals";
import { linesOf } from "../common/lines";
import { remembered } from "../common/storage";

/** The launch token. It dies with the server, and no other port can read this origin's storage. */
export const token = remembered("launch", "");
export const locked = signal(false);

/** Takes the token out of the address bar.  */
export function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    token.value = given;
    history.replaceState(null, "", location.pathname + location.search);
  }
}

export class ApiError extends Error {
  constructor(
    message: string,
    readonly kind: string,
  ) {
    super(message);
  }
}

export const failedWith = (error: unknown, kind: string) => error instanceof ApiError && error.kind === kind;

/** Messages are indented for a terminal. */
export const unindented = (message: string) => message.replace(/\n +/g, "\n");

type Query = Record<string, string>;

export class Api {
  constructor(private readonly scope: Query = {}) {}

  get = async <Answer>(path: string, query?: Query): Promise<Answer> =>
    (await this.send("GET", path, { query })).json();
  post = async <Answer = null>(path: string, body?: object): Promise<Answer> =>
    (await this.send("POST", path, { body })).json();
  put = async <Answer>(path: string, body: object): Promise<Answer> =>
    (await this.send("PUT", path, { body })).json();

  /** Each line of a streamed answer. */
  async *lines<Line>(path: string, signal: AbortSignal, body?: object): AsyncGenerator<Line> {
    const response = await this.send(body ? "POST" : "GET", path, { body, signal });
    for await (const line of linesOf(response)) yield JSON.parse(line) as Line;
  }

  private async send(
    method: string,
    path: string,
    options: { query?: Query; body?: object; signal?: AbortSignal },
  ) {
    const sent = token.peek();
    const response = await fetch(`/api/${path}?${new URLSearchParams({ ...this.scope, ...options.query })}`, {
      method,
      headers: { Authorization: `Bearer ${sent}`, "Content-Type": "application/json" },
      body: options.body && JSON.stringify(options.body),
      signal: options.signal,
    }).catch(() => {
      throw new ApiError("Studio's server is not answering. Is harnest studio still running?", "offline");
    });
    if (response.ok) return response;
    locked.value ||= response.status === 401 && sent === token.peek();
    const { message, kind } = await response.json();
    throw new ApiError(unindented(message), kind);
  }
}

export const api = new Api();
