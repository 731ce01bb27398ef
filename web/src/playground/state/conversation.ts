import { computed, signal } from "@preact/signals";
import { toastError } from "../../common/toast";
import { ApiError, bodyOf, get, getPages, post, request, sessionPath } from "../api";
import type { JsonObject } from "../json";
import { type Ask, type Progress, rejoin, type ToolName, TRANSPORTS } from "../transports";
import type { AgentResponse, Message, Session, TurnList, Wait } from "../types";
import { transport } from "./agent";
import { noteSession } from "./sessions";
import { refreshTraces } from "./traces";
import { type ChatFile, newTurn, storedTurns, type Turn, withProgress } from "./turns";

const REJOIN_MS = 1000;
const STOP_AGAIN_MS = 100;
/** Events are drawn together, since a replay brings thousands at once. */
const DRAW_MS = 16;

/** Carries the id of a session whose turn has just started or gone on, to this browser's other tabs. */
export const otherTabs = new BroadcastChannel("harnest.turns");

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const isRefusal = (error: unknown) =>
  error instanceof ApiError && error.status >= 400 && error.status < 500 && error.status !== 429;

/** A stored file is named by its id, as its address is one that only this server knows. */
const partOf = ({ type, url, name, assetId }: ChatFile) =>
  assetId ? { type, name, assetId } : { type, name, url };

/** One session. It goes on running while another is on the screen. */
export class Conversation {
  readonly id = signal<string | undefined>(undefined);
  readonly session = signal<Session | undefined>(undefined);
  readonly turns = signal<Turn[]>([]);
  readonly loading = signal(false);
  readonly error = signal<Error | undefined>(undefined);
  readonly draft = signal<string | undefined>(undefined);
  readonly files = signal<ChatFile[]>([]);
  /** Why the last message was refused. */
  readonly refusal = signal<Error | undefined>(undefined);
  /** The position of the turn whose trace is shown; the last, if none is chosen. */
  readonly inspected = signal<number | undefined>(undefined);
  readonly running = computed(() => this.turns.value.at(-1)?.status === "in_progress");
  readonly stopping = signal(false);
  /** The running turn's connection is lost, and the page is trying to rejoin it. */
  readonly reconnecting = signal(false);
  /** Unknown unless this page started the session. */
  stateAtStart: JsonObject = {};
  /** Ends the reading of the running turn, but not the turn. */
  private reader?: AbortController;
  /** Counts loads and exchanges, so that a load that has been overtaken is dropped. */
  private round = 0;
  private closed = false;

  /** With `tool`, each input is the arguments of a call to it, and no message. */
  constructor(
    id?: string,
    private readonly tool?: ToolName,
  ) {
    this.id.value = id;
  }

  /** Reads the session, and rejoins its turn if one is running or waiting. */
  async load() {
    const id = this.id.peek();
    if (!id || this.reader) return;
    this.loading.value = !this.session.peek();
    try {
      await this.read(id);
      this.error.value = undefined;
    } catch (error) {
      if (!this.session.peek() || isRefusal(error)) this.error.value = error as Error;
    }
    this.loading.value = false;
  }

  /** Loads again if the wait on the screen has expired, or was answered somewhere else. */
  async checkWait() {
    const wait = this.turns.peek().at(-1)?.wait;
    if (!wait || this.reader) return;
    const path = `/responses/${wait.callId}?sessionId=${encodeURIComponent(this.id.peek()!)}`;
    const isOpen = await get<AgentResponse>(path).then(
      (reply) => reply.requiredAction?.id === wait.id,
      (error) => !isRefusal(error),
    );
    if (!isOpen) await this.load();
  }

  /** If it is refused, the message goes back into the box. */
  async send(input: string | JsonObject) {
    const [draft, files] = [this.draft.value, this.files.value];
    this.draft.value = undefined;
    this.files.value = [];
    if (await this.begin(input, files)) return;
    this.draft.value = [draft, this.draft.value].filter(Boolean).join("\n") || undefined;
    this.files.value = [...files, ...this.files.value];
  }

  /** Sends a turn's message again, as a new turn. */
  retry({ input, files }: Turn) {
    return this.begin(input, files);
  }

  decide(wait: Wait, question: string, approved: boolean) {
    const decision = { question, outcome: approved ? "approved" : "denied", byApprover: false } as const;
    const decisions = [...this.turns.value.at(-1)!.decisions, decision];
    return this.resume({ type: "decision", wait, decision: approved ? "approve" : "deny" }, { decisions });
  }

  submit(wait: Wait, output: unknown) {
    return this.resume({ type: "output", wait, output });
  }

  /** A turn outlives its connection, so it is cancelled by its id, and runs until the server says otherwise. */
  async stop() {
    const reader = this.reader;
    if (!reader || this.stopping.value) return;
    this.stopping.value = true;
    try {
      // The server may not have accepted the turn yet.
      for (; this.reader === reader; await pause(STOP_AGAIN_MS)) {
        const id = this.turns.value.at(-1)?.responseId ?? (await this.openResponseId());
        if (id && this.reader === reader) await post(`/responses/${id}/cancel`, {});
      }
    } catch (error) {
      this.stopping.value = false;
      toastError(error as Error);
    }
  }

  /** Stops reading for good. A running turn goes on in the server. */
  close() {
    this.closed = true;
    this.reader?.abort();
  }

  async changeState(stateDelta: JsonObject) {
    const response = await request("PATCH", sessionPath(await this.opened()), { stateDelta });
    this.keep(await bodyOf(response));
  }

  private async read(id: string) {
    const round = ++this.round;
    // The notes come first, so that a turn that ends meanwhile is rejoined, and not shown half done.
    const [session, notes] = await Promise.all([
      get<Session>(sessionPath(id)),
      get<TurnList>(`/_harnest${sessionPath(id)}/turns`),
    ]);
    const messages = (await getPages<Message>(`${sessionPath(id)}/messages`, "messages")).items;
    if (round !== this.round || this.closed) return;
    this.turns.value = storedTurns(messages, notes.turns);
    this.keep(session);
    void (this.running.value ? this.exchange() : refreshTraces());
  }

  /** Says whether the turn was accepted. */
  private async begin(input: unknown, files: ChatFile[]) {
    const before = this.turns.value;
    const said = typeof input === "string" ? { type: "text", text: input } : { type: "data", data: input };
    const withdrawn = (turn: Turn): Turn =>
      turn.wait ? { ...turn, wait: undefined, status: "cancelled" } : turn;
    if (!before.length) this.stateAtStart = this.session.value?.state ?? {};
    this.turns.value = [...before.map(withdrawn), newTurn(input, files)];
    this.refusal.value = this.inspected.value = undefined;
    try {
      await this.exchange({
        type: "message",
        tool: this.tool,
        input: files.length ? [...(input ? [said] : []), ...files.map(partOf)] : input,
      });
      return true;
    } catch (error) {
      this.turns.value = before;
      this.refusal.value = error as Error;
      if (!isRefusal(error)) void this.load(); // The server may have the message all the same.
      return false;
    }
  }

  private async resume(ask: Ask, changes: Partial<Turn> = {}) {
    const before = this.turns.value;
    this.show({ ...before.at(-1)!, ...changes, status: "in_progress" });
    try {
      await this.exchange(ask);
    } catch (error) {
      this.turns.value = before;
      await this.checkWait();
      // The card would have shown the error.
      if (this.turns.value !== before) toastError(error as Error);
      throw error;
    }
  }

  /** Follows the last turn until it ends or waits. Throws only if `ask` did not start it. */
  private async exchange(ask?: Ask) {
    const { signal } = (this.reader = new AbortController());
    this.round++;
    try {
      if (ask) await this.follow(TRANSPORTS[transport.value].run(await this.opened(), ask, signal), true);
      await this.rejoinUntilOver(signal);
    } finally {
      this.reader = undefined;
      this.stopping.value = this.reconnecting.value = false;
    }
    if (this.closed) return;
    if (ask) otherTabs.postMessage(this.id.value);
    refreshTraces();
    get<Session>(sessionPath(this.id.value!)).then(
      (session) => this.keep(session),
      () => undefined, // The turn itself has said what is wrong.
    );
  }

  /** A stream can end before its turn: for a durable wait, a restart or a lost connection. */
  private async rejoinUntilOver(signal: AbortSignal) {
    while (this.running.value && !signal.aborted) {
      const turn = this.turns.value.at(-1)!;
      try {
        await this.follow(rejoin(turn.responseId!, signal));
      } catch (error) {
        if (isRefusal(error))
          this.show(withProgress(turn, { type: "failed", error: (error as Error).message }));
        this.reconnecting.value = true;
      }
      if (this.running.value) await pause(REJOIN_MS);
    }
  }

  /** Shows one stream's events. Throws only if it gave none. */
  private async follow(events: AsyncGenerator<Progress>, announce = false) {
    const before = this.turns.value.at(-1)!;
    let [turn, timer] = [before, 0];
    const draw = () => {
      timer = 0;
      this.show(turn);
    };
    try {
      for await (const progress of events) {
        if (announce && turn === before) otherTabs.postMessage(this.id.value);
        this.reconnecting.value = false;
        turn = withProgress(turn, progress);
        if (progress.type === "ended" || progress.type === "failed") break;
        timer ||= setTimeout(draw, DRAW_MS);
      }
    } catch (error) {
      if (turn === before) throw error;
    }
    clearTimeout(timer);
    draw();
  }

  private async openResponseId() {
    const id = this.id.value;
    return id && (await get<Session>(sessionPath(id))).metadata.openResponseId;
  }

  private async opened() {
    if (!this.id.value) this.keep(await post<Session>("/sessions", {}));
    return this.id.value!;
  }

  private keep(session: Session) {
    if (this.closed) return;
    this.id.value = session.id;
    this.session.value = session;
    noteSession(session, this.turns.value[0]);
  }

  private show(last: Turn) {
    this.turns.value = this.turns.value.with(-1, last);
  }
}
