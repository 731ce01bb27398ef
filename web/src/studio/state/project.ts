import { batch, computed, signal } from "@preact/signals";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { toastError } from "../../common/toast";
import { Api } from "../api";
import type { DeletedCapability, Diagnostic, JobAction, ProjectView, SourceFile } from "../types";
import { Buffers } from "./buffers";
import { type Item, itemsOf } from "./items";
import { Jobs } from "./jobs";
import { Thread } from "./thread";

const RECONNECT_MS = 1500;

/** One project in this tab. It outlives a switch to another, so unsaved edits do too. */
export class Project {
  readonly api: Api;
  readonly buffers: Buffers;
  readonly thread: Thread;
  readonly jobs = new Jobs();

  readonly view = signal<ProjectView | undefined>(undefined);
  readonly deleted = signal<DeletedCapability[]>([]);
  readonly failure = signal<Error | undefined>(undefined);
  /** The faults with unsaved edits taken into account, while there are any. */
  readonly draftDiagnostics = signal<Diagnostic[] | undefined>(undefined);
  readonly diagnostics = computed(() => this.draftDiagnostics.value ?? this.view.value?.diagnostics ?? []);
  readonly items = computed(() =>
    this.view.value ? itemsOf(this.view.value.root) : new Map<string, Item>(),
  );

  readonly screen = signal<"canvas" | "code">("canvas");
  readonly selected = signal<string | undefined>(undefined);
  readonly expanded = signal<Record<string, boolean>>({});
  readonly assistantOpen = signal(false);
  readonly chatOpen = signal(false);
  readonly drawer = signal<"output" | "problems" | undefined>(undefined);
  /** The saves that would undo the canvas's edits, the latest last. */
  readonly graphUndos = signal<SourceFile[]>([]);
  private refreshes = 0;
  private latestRefresh = Promise.resolve();

  constructor(readonly id: string) {
    this.api = new Api({ project: id });
    this.buffers = new Buffers(this.api);
    this.thread = new Thread(this.api);
  }

  /** Follows the project's files and jobs until `stop`, connecting again whenever the server drops. */
  async follow(stop: AbortSignal) {
    while (!stop.aborted) {
      try {
        let heard = false;
        for await (const event of this.api.lines("GET events", stop)) {
          if (!heard) this.jobs.all.value = []; // the server starts by telling every job again
          heard = true;
          if (event.type === "job") this.jobs.update(event.job);
          else void this.refresh();
        }
      } catch (error) {
        if (!stop.aborted) this.failure.value = error as Error;
      }
      await new Promise((resume) => setTimeout(resume, RECONNECT_MS));
    }
  }

  /** Reads the project again. Once this resolves, the view is no older than the call. */
  refresh = () => (this.latestRefresh = this.read());

  private async read(): Promise<void> {
    const turn = ++this.refreshes;
    try {
      const [view, deleted] = await Promise.all([this.api.get("project"), this.api.get("deleted")]);
      // A newer read has begun, so this one is dropped. Its caller still needs a fresh view.
      if (turn !== this.refreshes) return this.latestRefresh;
      batch(() => {
        this.view.value = view;
        this.deleted.value = deleted;
        this.failure.value = undefined;
        this.buffers.sync(view.files);
      });
    } catch (error) {
      this.failure.value = error as Error;
    }
  }

  hasFile = (path: string) => Object.hasOwn(this.view.value?.files ?? {}, path);

  edit(path: string, line?: number | null) {
    this.buffers.open(path, line ?? undefined);
    this.screen.value = "code";
  }

  /** Selects it on the canvas, opening the categories that lead to it. */
  reveal(id: string) {
    const leadingTo = (each: string): string[] => {
      const category = this.items.value.get(each)?.category;
      return category ? [category, ...leadingTo(category.split("#")[0]!)] : [];
    };
    batch(() => {
      leadingTo(id).forEach((category) => this.expand(category, true));
      this.screen.value = "canvas";
      this.select(id);
    });
  }

  select(id: string) {
    this.selected.value = id;
    this.assistantOpen.value = false;
  }

  expand(category: string, open: boolean) {
    this.expanded.value = { ...this.expanded.value, [category]: open };
  }

  /** Saves first, so that what runs is what the editor shows. A `quiet` start leaves the drawer as it is. */
  async start(action: JobAction, { message, quiet }: { message?: string; quiet?: boolean } = {}) {
    try {
      await this.buffers.saveAll();
      await this.api.post("jobs/start", { action, message });
      if (!quiet) this.showJob(action);
    } catch (error) {
      toastError(error);
    }
  }

  /** Saves first, as this edits the agent's file. */
  async switchMemory(path: string, on: boolean) {
    await this.buffers.saveAll();
    await this.api.post("memory", { path, on });
    await this.refresh();
  }

  stop = (action: JobAction) => this.api.post("jobs/stop", { action }).catch(toastError);

  showJob(action: JobAction) {
    this.jobs.chosen.value = action;
    this.drawer.value = "output";
  }
}

export const ProjectContext = createContext<Project | undefined>(undefined);
export const useProject = () => useContext(ProjectContext)!;
/** For components that are shown only once the project has loaded. */
export const useView = () => useProject().view.value!;
