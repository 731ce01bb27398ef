import { ChevronDown, ChevronUp, CircleStop, RotateCw, Square, SquareTerminal } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button, IconButton } from "../../common/button";
import { CopyButton } from "../../common/copy";
import { Spinner, StatusIcon } from "../../common/feedback";
import { duration, plural } from "../../common/format";
import { shortcutLabel } from "../../common/keyboard";
import { ACTIONS, plainOutput } from "../state/jobs";
import { useProject } from "../state/project";
import type { JobUpdate } from "../types";
import { Problems } from "./problems";
import { begin } from "./toolbar";
import "./drawer.css";

const FILE_AND_LINE = /((?<![\w./-])[\w./-]+\.\w+:\d+)/;

/** The status bar, which opens into the problems or a job's output. */
export function Drawer() {
  const project = useProject();
  const { drawer, jobs } = project;
  const faults = project.diagnostics.value;
  const shown = drawer.value === "output" ? jobs.shown.value : undefined;
  const worst = faults.some((fault) => fault.severity === "error")
    ? "error"
    : faults.length
      ? "warning"
      : "success";
  const toggle = (page: typeof drawer.value) => (drawer.value = drawer.value === page ? undefined : page);
  return (
    <section class="drawer" aria-label="Problems and output">
      <header class="row">
        <button
          class="drawer-tab row"
          aria-pressed={drawer.value === "problems"}
          onClick={() => toggle("problems")}
        >
          <StatusIcon status={worst} />
          {faults.length ? plural(faults.length, "problem") : "No problems"}
        </button>
        {jobs.all.value.map((job) => (
          <button
            key={job.action}
            class="drawer-tab row"
            aria-pressed={job === shown}
            onClick={() => (job === shown ? toggle("output") : project.showJob(job.action))}
          >
            <JobIcon job={job} />
            {ACTIONS[job.action].name}
          </button>
        ))}
        {!jobs.all.value.length && (
          <button
            class="drawer-tab row"
            aria-pressed={drawer.value === "output"}
            onClick={() => toggle("output")}
          >
            <SquareTerminal />
            Output
          </button>
        )}
        <span class="grow" />
        <IconButton
          small
          icon={drawer.value ? ChevronDown : ChevronUp}
          label={`${drawer.value ? "Hide" : "Show"} the panel (${shortcutLabel("J")})`}
          onClick={() => toggle(drawer.value ?? "output")}
        />
      </header>
      {drawer.value && (
        <div class="drawer-body">
          {drawer.value === "problems" &&
            (faults.length ? (
              <Problems faults={faults} />
            ) : (
              <p class="drawer-note">
                Nothing is wrong that can be seen without running the agent. Build agent checks the rest.
              </p>
            ))}
          {drawer.value === "output" &&
            (shown ? (
              <Output key={shown.id} job={shown} />
            ) : (
              <p class="drawer-note">Output from Build agent and Run & test appears here.</p>
            ))}
        </div>
      )}
    </section>
  );
}

function JobIcon({ job }: { job: JobUpdate }) {
  if (job.url) return <span class="live-dot" />;
  if (job.status === "running") return <Spinner />;
  return job.status === "stopped" ? (
    <CircleStop />
  ) : (
    <StatusIcon status={job.status === "failed" ? "error" : "success"} />
  );
}

function outcome({ status, url, started, ended }: JobUpdate) {
  if (ended === null) return url ? `Serving at ${url}` : "Running…";
  return `${{ succeeded: "Succeeded in", failed: "Failed after", stopped: "Stopped after", running: "" }[status]} ${duration(ended - started)}`;
}

function Output({ job }: { job: JobUpdate }) {
  const project = useProject();
  const log = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) log.current?.scrollTo(0, log.current.scrollHeight);
  }, [job.output]);
  const onScroll = () => {
    const { scrollHeight, scrollTop, clientHeight } = log.current!;
    atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
  };
  const text = plainOutput(job);
  const linked = (piece: string, index: number) => {
    const [path = "", line] = piece.split(":");
    return index % 2 && project.hasFile(path) ? (
      <button onClick={() => project.edit(path, Number(line))}>{piece}</button>
    ) : (
      piece
    );
  };
  return (
    <>
      <div class="output-heading row">
        <code class="grow truncate muted">$ {job.command.join(" ")}</code>
        <span
          role="status"
          class="small toned"
          data-tone={
            { failed: "red", succeeded: "green", running: "neutral", stopped: "neutral" }[job.status]
          }
        >
          {outcome(job)}
        </span>
        <CopyButton text={text} label="Copy the output" />
        {job.status === "running" ? (
          <Button small icon={Square} onClick={() => project.stop(job.action)}>
            Stop
          </Button>
        ) : (
          <Button small icon={RotateCw} onClick={() => begin(project, job.action)}>
            Run again
          </Button>
        )}
      </div>
      <pre ref={log} class="output" role="log" aria-label="Output" tabIndex={0} onScroll={onScroll}>
        {text.split(FILE_AND_LINE).map(linked)}
      </pre>
    </>
  );
}
