import { computed, signal } from "@preact/signals";
import { FlaskConical, Hammer, MessageSquare, MonitorPlay, Radio, RefreshCw } from "lucide-preact";
import type { Icon } from "../../common/icons";
import { toast } from "../../common/toast";
import type { JobAction, JobUpdate } from "../types";

const MAX_OUTPUT = 200_000;
/** `compile` prints this line for programs. People have the summary above it, and the file in the build. */
const MANIFEST = /^\{"apiVersion".*"CompiledAgent".*\n/m;
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]/g;

export const plainOutput = (job: JobUpdate) => job.output.replace(TERMINAL_CODES, "").replace(MANIFEST, "");

export const ACTIONS: Record<JobAction, { icon: Icon; name: string; label: string; hint: string }> = {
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
  readonly all = signal<JobUpdate[]>([]);
  readonly chosen = signal<JobAction | undefined>(undefined);
  readonly shown = computed(() => this.of(this.chosen.value) ?? this.all.value.at(-1));

  of = (action: JobAction | undefined) => this.all.value.find((job) => job.action === action);
  isRunning = (action: JobAction) => this.of(action)?.status === "running";

  update(latest: JobUpdate) {
    const before = this.all.value.find((job) => job.id === latest.id);
    const job = { ...latest, output: ((before?.output ?? "") + latest.output).slice(-MAX_OUTPUT) };
    const others = this.all.value.filter((each) => each.action !== latest.action);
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
