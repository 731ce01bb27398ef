import { computed, signal } from "@preact/signals";
import {
  ClipboardCheck,
  FlaskConical,
  Hammer,
  MessageSquare,
  MonitorPlay,
  Radio,
  RefreshCw,
} from "lucide-preact";
import type { Icon } from "../../common/icons";
import { toast } from "../../common/toast";
import type { Action, Job } from "../types";

const MAX_OUTPUT = 200_000;

export const ACTIONS: Record<Action, { icon: Icon; name: string; label: string; hint: string }> = {
  preview: {
    icon: MonitorPlay,
    name: "Preview",
    label: "Start preview",
    hint: "Serve the agent and chat in the Playground",
  },
  run: {
    icon: MessageSquare,
    name: "Message",
    label: "Send a message…",
    hint: "One turn, with its answer in the output",
  },
  test: { icon: FlaskConical, name: "Unit tests", label: "Run unit tests", hint: "Offline, from tests/unit" },
  smoke: {
    icon: Radio,
    name: "Smoke tests",
    label: "Run smoke tests",
    hint: "Live: may use real models and credentials",
  },
  evals: { icon: ClipboardCheck, name: "Evals", label: "Run evals", hint: "Live: scores the sets in evals/" },
  sync: {
    icon: RefreshCw,
    name: "Environment",
    label: "Sync environment",
    hint: "Lock and install the dependencies",
  },
  build: { icon: Hammer, name: "Build", label: "Build agent", hint: "Compile into .harnest/build" },
};

/** The latest job of each action. */
export class Jobs {
  readonly all = signal<Job[]>([]);
  readonly chosen = signal<Action | undefined>(undefined);
  readonly shown = computed(() => this.of(this.chosen.value) ?? this.all.value.at(-1));

  of = (action: Action | undefined) => this.all.value.find((job) => job.action === action);
  isRunning = (action: Action) => this.of(action)?.status === "running";

  hear(news: Job) {
    const before = this.all.value.find((job) => job.id === news.id);
    const job = { ...news, output: ((before?.output ?? "") + news.output).slice(-MAX_OUTPUT) };
    const others = this.all.value.filter((each) => each.action !== news.action);
    this.all.value = [...others, job].sort((first, second) => first.id - second.id);

    const { url } = job;
    if (before && url && !before.url) {
      toast("The preview is ready.", "success", {
        label: "Open Playground",
        run: () => open(url, "_blank", "noopener"),
      });
    }
  }
}
