import { signal } from "@preact/signals";
import { linesOf } from "../common/lines";
import { remembered } from "../common/storage";
import type { Routes } from "./types";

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

/** In a terminal a message follows `harnest:`. One that starts with a name keeps that name's case. */
const asSentence = (message: string) =>
  message.replace(/^(the|an?|no) /, (word) => word[0]!.toUpperCase() + word.slice(1));

type Query = Record<string, string>;
type PathOf<Method extends string, Route = keyof Routes> = Route extends `${Method} ${infer Path}`
  ? Path
  : never;
/** The type of a route's `body`, its `answer`, or each `line` that it streams. */
type Part<Route, Name extends string> =
  Routes[Route & keyof Routes] extends Record<Name, infer Type> ? Type : never;

export class Api {
  constructor(private readonly scope: Query = {}) {}

  async get<Path extends PathOf<"GET">>(path: Path, query?: Query): Promise<Part<`GET ${Path}`, "answer">> {
    return (await this.send("GET", path, { query })).json();
  }

  async post<Path extends PathOf<"POST">>(
    path: Path,
    body: Part<`POST ${Path}`, "body">,
  ): Promise<Part<`POST ${Path}`, "answer">> {
    return (await this.send("POST", path, { body })).json();
  }

  async put<Path extends PathOf<"PUT">>(
    path: Path,
    body: Part<`PUT ${Path}`, "body">,
  ): Promise<Part<`PUT ${Path}`, "answer">> {
    return (await this.send("PUT", path, { body })).json();
  }

  /** Yields each line of a streamed answer. */
  async *lines<Route extends keyof Routes>(
    route: Route,
    signal: AbortSignal,
    body?: Part<Route, "body">,
  ): AsyncGenerator<Part<Route, "line">> {
    const [method, path] = route.split(" ") as [string, string];
    for await (const line of linesOf(await this.send(method, path, { body, signal }))) yield JSON.parse(line);
  }

  /** Sends a request to the project's preview, and returns its response whatever the status. */
  preview(request: { method?: string; path: string; body?: unknown }, signal?: AbortSignal | null) {
    return this.fetch("POST", "preview", { body: request, signal: signal ?? undefined });
  }

  private fetch(
    method: string,
    path: string,
    options: { query?: Query; body?: unknown; signal?: AbortSignal },
  ) {
    return fetch(`/api/${path}?${new URLSearchParams({ ...this.scope, ...options.query })}`, {
      method,
      headers: { Authorization: `Bearer ${token.peek()}`, "Content-Type": "application/json" },
      body: options.body ? JSON.stringify(options.body) : undefined,
      signal: options.signal,
    }).catch(() => {
      throw new ApiError("Studio's server is not answering. Is harnest studio still running?", "offline");
    });
  }

  private async send(...request: Parameters<Api["fetch"]>) {
    const sent = token.peek();
    const response = await this.fetch(...request);
    if (response.ok) return response;
    locked.value ||= response.status === 401 && sent === token.peek();
    const { message, kind } = await response.json();
    throw new ApiError(asSentence(unindented(message)), kind);
  }
}

export const api = new Api();
